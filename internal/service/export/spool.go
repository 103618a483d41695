package export

import (
	"cmp"
	"context"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/deed/deed/internal/base/files"
)

// Making evidence takes a connection to the database, a core and tens of megabytes, all of which
// decisions need too. So only a few are made at a time, and none at the pace of its reader.
const periodsAtOnce, packetsAtOnce = 1, 2

// spool lets fill write a period's export to a temporary file at full speed, and copies that to out as it grows.
func (ex *Exporter) spool(ctx context.Context, out io.Writer, fill func(context.Context, io.Writer) error) (err error) {
	file, err := files.CreateTemp()
	if err != nil {
		return err
	}
	defer file.Close()
	w := &backlog{file: file, grown: make(chan struct{}, 1)}
	sender, ctx := errgroup.WithContext(ctx)
	sender.Go(func() error { return w.sendTo(out) })
	defer func() {
		close(w.grown)
		err = cmp.Or(sender.Wait(), err)
	}()
	if err := ex.periods.Acquire(ctx, 1); err != nil {
		return err
	}
	defer ex.periods.Release(1)
	return fill(ctx, w)
}

// A backlog is a file that one goroutine writes and another sends on. It begins again whenever all of it
// has been sent, since a large file holds up the ledger's syncs while the system writes or frees it.
type backlog struct {
	file  files.TempFile
	grown chan struct{} // holds a signal whenever there is more than the sender has seen

	mu         sync.Mutex
	sent, size int64
}

func (b *backlog) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sent == b.size {
		b.sent, b.size = 0, 0
	}
	n, err := b.file.WriteAt(p, b.size)
	b.size += int64(n)
	select {
	case b.grown <- struct{}{}:
	default:
	}
	return n, err
}

func (b *backlog) sendTo(out io.Writer) error {
	for range b.grown {
		b.mu.Lock()
		unsent := io.NewSectionReader(b.file, b.sent, b.size-b.sent)
		b.mu.Unlock()
		n, err := io.Copy(out, unsent)
		if err != nil {
			return err
		}
		b.mu.Lock()
		b.sent += n
		b.mu.Unlock()
	}
	return nil
}
