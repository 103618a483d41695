package export

import (
	"cmp"
	"context"
	"io"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/deed/deed/internal/base/files"
)

// Making evidence takes a connection to the database, a core and tens of megabytes, all of which
// decisions need too. So only a few are made at a time, and none at the pace of its reader.
const periodsAtOnce, packetsAtOnce = 1, 2

// spool lets fill write a period's export to a temporary file at full speed, and copies that to out as it grows.
func (ex *Exporter) spool(ctx context.Context, out io.Writer, fill func(context.Context, io.Writer) error) (err error) {
	file, err := files.Temp()
	if err != nil {
		return err
	}
	defer file.Close()
	w := &growing{file: file, grown: make(chan struct{}, 1)}
	sender, ctx := errgroup.WithContext(ctx)
	sender.Go(func() error { return w.copyTo(out) })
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

// A growing file is written by one goroutine and read by another.
type growing struct {
	file  files.Scratch
	size  atomic.Int64
	grown chan struct{} // holds a signal whenever there is more than the reader has seen
}

func (g *growing) Write(p []byte) (int, error) {
	n, err := g.file.Write(p)
	g.size.Add(int64(n))
	select {
	case g.grown <- struct{}{}:
	default:
	}
	return n, err
}

func (g *growing) copyTo(out io.Writer) error {
	var sent int64
	for range g.grown {
		n, err := io.Copy(out, io.NewSectionReader(g.file, sent, g.size.Load()-sent))
		if err != nil {
			return err
		}
		sent += n
	}
	return nil
}
