package evidence

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/transparency-dev/formats/log"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// A Checkpoint commits to the first Size events of a log. It is signed as a C2SP tlog-checkpoint
// whose origin is the name of the log's key.
type Checkpoint struct {
	Size int64 `json:"size"`
	Root Hash  `json:"root"`
}

// Sign returns the checkpoint as a signed note.
func (c Checkpoint) Sign(signer note.Signer) ([]byte, error) {
	body := log.Checkpoint{Origin: signer.Name(), Size: uint64(c.Size), Hash: c.Root[:]}
	return note.Sign(&note.Note{Text: string(body.Marshal())}, signer)
}

// PeekCheckpoint reads a signed checkpoint without verifying it.
func PeekCheckpoint(signed []byte) (origin string, c Checkpoint, err error) {
	var body log.Checkpoint
	if _, err := body.Unmarshal(signed); err != nil || len(body.Hash) != len(Hash{}) || body.Size > math.MaxInt64/4 {
		return "", c, errors.New("not a checkpoint, which begins with three lines: origin, size and root")
	}
	return body.Origin, Checkpoint{Size: int64(body.Size), Root: Hash(body.Hash)}, nil
}

// OpenCheckpoint verifies a signed checkpoint under the log's key.
func OpenCheckpoint(signed []byte, key note.Verifier) (Checkpoint, error) {
	_, _, n, err := log.ParseCheckpoint(signed, key.Name(), key)
	if err == nil {
		_, err = base64.StdEncoding.Strict().DecodeString(n.Sigs[0].Base64)
	}
	if err != nil {
		return Checkpoint{}, fmt.Errorf("the checkpoint is not signed by %s+%08x", key.Name(), key.KeyHash())
	}
	_, c, err := PeekCheckpoint([]byte(n.Text))
	return c, err
}

// Open verifies a checkpoint that any of the log's keys has signed.
func (keys Keys) Open(signed []byte) (c Checkpoint, err error) {
	for _, key := range slices.Backward(keys) {
		c, err = OpenCheckpoint(signed, key)
		if err == nil {
			return c, nil
		}
	}
	return c, fmt.Errorf("the checkpoint is not signed by any key of %s", keys[0].Name())
}

// Cosigned reports whether a witness has signed a checkpoint.
func Cosigned(signed []byte, witness note.Verifier) bool {
	_, err := note.Open(signed, note.VerifierList(witness))
	return err == nil
}

// A Proof is an RFC 6962 inclusion or consistency proof.
type Proof []Hash

// Includes reports whether the proof shows a leaf at an index of the tree.
func (c Checkpoint) Includes(index int64, leaf Hash, proof Proof) bool {
	return tlog.CheckRecord(proof.hashes(), c.Size, tlog.Hash(c.Root), index, tlog.Hash(leaf)) == nil
}

// Extends reports whether the proof shows that the tree begins with an older one.
func (c Checkpoint) Extends(old Checkpoint, proof Proof) bool {
	return tlog.CheckTree(proof.hashes(), c.Size, tlog.Hash(c.Root), old.Size, tlog.Hash(old.Root)) == nil
}

func (p Proof) hashes() []tlog.Hash {
	hashes := make([]tlog.Hash, len(p))
	for i, h := range p {
		hashes[i] = tlog.Hash(h)
	}
	return hashes
}
