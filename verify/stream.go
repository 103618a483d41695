package verify

import (
	"bytes"
	"cmp"
	"io"

	"github.com/deed/deed/internal/core/packet"
	"github.com/deed/deed/internal/core/shelf"
)

// A TempFile is written at its end and read anywhere, as an [os.File] can be. What it holds is not
// wanted once it is closed.
type TempFile = interface {
	io.Writer
	io.ReaderAt
	io.Closer
}

// ReadPacket is [Verifier.Packet] for a packet of any size. With [Verifier.Temp], it has only a few
// payloads in memory at a time. The report's entries have none.
func (v *Verifier) ReadPacket(in io.Reader) (*Report, error) {
	events := &overflow{open: v.Temp}
	defer events.close()
	reader, err := packet.Read(in, events)
	if err != nil {
		return nil, err
	}
	payloads := &shelf.Shelf{Open: v.Temp}
	r, err := v.packet(reader, payloads)
	if err := cmp.Or(payloads.Clear(), err); err != nil {
		return nil, err
	}
	for i := range r.Entries {
		r.Entries[i].Held, r.Entries[i].Fetch = nil, nil
	}
	return r, nil
}

// An overflow keeps a small text in memory, and moves it to a file when it grows.
type overflow struct {
	open func() (TempFile, error)
	text []byte
	file TempFile
}

func (o *overflow) Write(p []byte) (n int, err error) {
	const small = 4 << 20
	if o.file == nil && o.open != nil && len(o.text)+len(p) > small {
		if o.file, err = o.open(); err != nil {
			return 0, err
		}
		if _, err := o.file.Write(o.text); err != nil {
			return 0, err
		}
		o.text = nil
	}
	if o.file != nil {
		return o.file.Write(p)
	}
	o.text = append(o.text, p...)
	return len(p), nil
}

func (o *overflow) ReadAt(p []byte, offset int64) (int, error) {
	if o.file != nil {
		return o.file.ReadAt(p, offset)
	}
	return bytes.NewReader(o.text).ReadAt(p, offset)
}

func (o *overflow) close() {
	if o.file != nil {
		_ = o.file.Close() // nothing in it is wanted
	}
}
