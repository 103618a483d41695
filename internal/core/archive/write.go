package archive

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/mod/sumdb/note"

	"github.com/deed/deed/evidence"
)

// window is how far back the compressor looks. It holds twice that in memory.
const window = 1 << 20

// A Writer streams an archive.
type Writer struct {
	out    *zstd.Encoder
	digest hash.Hash
	given  documents
}

// NewWriter begins an archive.
func NewWriter(out io.Writer, header Header) (*Writer, error) {
	compressor, err := zstd.NewWriter(out, zstd.WithEncoderLevel(zstd.SpeedBetterCompression),
		zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	w := &Writer{out: compressor, digest: sha256.New()}
	return w, w.line(header)
}

// Given reports whether the next section can do without a document.
func (w *Writer) Given(document evidence.Hash) bool { return w.given.texts[document] != nil }

// Write adds a section.
func (w *Writer) Write(s Section) error {
	size := 0
	for _, e := range s.Entries {
		size += weight(e, s.Proofs[e.Index])
	}
	if size >= evidence.MaxPacket {
		return fmt.Errorf("the events of one run are over the limit of %d MiB, not counting their payloads", evidence.MaxPacket>>20)
	}
	w.given.add(s.Documents)
	w.given.endSection()
	return w.line(line[[]packedEvent]{Documents: s.Documents, Events: pack(s), Cited: s.Cited})
}

// Sign ends the archive with a signature over all of it, by an Ed25519 key.
func (w *Writer) Sign(signer note.Signer) error {
	signature, err := signer.Sign(signedPart(w.digest))
	if err != nil {
		return err
	}
	return errors.Join(w.line(line[[]packedEvent]{Signature: new(evidence.Signature(signature))}), w.out.Close())
}

func (w *Writer) line(v any) error {
	out := io.MultiWriter(w.digest, w.out)
	if err := json.MarshalWrite(out, v, json.Deterministic(true)); err != nil {
		return err
	}
	_, err := out.Write([]byte("\n"))
	return err
}
