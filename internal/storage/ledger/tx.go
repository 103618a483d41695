package ledger

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/riverqueue/river"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/merkle"
	"github.com/deed/deed/internal/core/sensitive"
	"github.com/deed/deed/internal/storage/store"
)

// A Tx is one change's view of the ledger's transaction. Its reads see what it has added. It is
// valid only until the function given to [Ledger.Append] returns.
type Tx struct {
	*store.Tx
	// Now is the time of every event that the change adds. It never runs backwards.
	Now time.Time

	batch     *batch
	followers []Follower
	wrote     bool
	err       error // the first failed write, which fails the change

	beforeAnswer func(context.Context)
}

// BeforeAnswer sets what the change's caller runs once the change is durable, before Append returns.
// No other change waits for it.
func (tx *Tx) BeforeAnswer(f func(context.Context)) { tx.beforeAnswer = f }

// A Draft is an event before it has a place in the log.
type Draft struct {
	Stream    string
	Body      evidence.Body
	Parents   []evidence.Hash
	Payloads  map[string][]byte // JSON texts; empty ones are left out
	Documents map[string]Document
	Request   evidence.Request
}

// A Document is a text that is stored once. Its Text may be nil if it is stored already.
type Document struct {
	Hash evidence.Hash
	Text []byte
	// Series may name a succession of documents that differ little, which are then stored in less space.
	Series string
}

// NewDocument hashes a text.
func NewDocument(text []byte) Document {
	return Document{Hash: evidence.HashDocument(text), Text: text}
}

// NewStream returns the id of a stream that does not exist yet. Ids sort by time.
func (tx *Tx) NewStream(prefix string) string {
	var random [5]byte
	rand.Read(random[:])
	id := evidence.NewID(prefix, tx.Now, random)
	tx.StartStream(id)
	return id
}

// Add appends an event and updates the state. If that fails, so does the change as a whole.
func (tx *Tx) Add(d Draft) evidence.Entry {
	if tx.err != nil {
		return evidence.Entry{}
	}
	tx.wrote = true
	entry, err := tx.add(d)
	for _, follow := range tx.followers {
		if err == nil {
			err = follow(tx, entry)
		}
	}
	if err != nil {
		tx.err = err
	}
	return entry
}

func (tx *Tx) add(d Draft) (evidence.Entry, error) {
	b := tx.batch
	tip, err := tx.Tip(d.Stream)
	if err != nil {
		return evidence.Entry{}, err
	}
	event := evidence.Event{Stream: d.Stream, Seq: tip.Length, Time: tx.Now, Prev: tip.Hash, Parents: d.Parents, Request: d.Request}
	entry := evidence.Entry{Index: b.tree.Size}
	entry.Held, event.Payloads = salt(d.Payloads)
	event.Documents, err = tx.putDocuments(d.Documents)
	if err != nil {
		return entry, err
	}
	if entry.Record, err = merkle.Seal(event, d.Body); err != nil {
		return entry, err
	}
	b.time, b.streams = tx.Now, append(b.streams, d.Stream)
	return entry, b.tx.Append(entry, b.tree.Add(entry.Hash))
}

// Enqueue adds a job, which exists only if the change commits.
func (tx *Tx) Enqueue(args river.JobArgs, options *river.InsertOpts) {
	tx.wrote = true
	tx.batch.jobs = append(tx.batch.jobs, river.InsertManyParams{Args: args, InsertOpts: options})
}

func salt(texts map[string][]byte) (map[string]evidence.Payload, map[string]evidence.Hash) {
	if len(texts) == 0 {
		return nil, nil
	}
	payloads, digests := map[string]evidence.Payload{}, map[string]evidence.Hash{}
	for name, text := range texts {
		if len(text) > 0 {
			p := evidence.Payload{Text: text}
			rand.Read(p.Salt[:])
			payloads[name], digests[name] = p, p.Digest()
		}
	}
	return payloads, digests
}

func (tx *Tx) putDocuments(documents map[string]Document) (map[string]evidence.Hash, error) {
	if len(documents) == 0 {
		return nil, nil
	}
	hashes := map[string]evidence.Hash{}
	for name, d := range documents {
		hashes[name] = d.Hash
		switch {
		case d.Text == nil:
		case d.Series == "":
			tx.PutDocument(d.Hash, d.Text)
		default:
			if err := tx.PutInSeries(d.Series, d.Hash, d.Text); err != nil {
				return nil, err
			}
		}
	}
	return hashes, nil
}

// Note returns the payloads of an event that carries a person's note, without any secret in it.
func Note(note string) map[string][]byte {
	if note == "" {
		return nil
	}
	return map[string][]byte{evidence.PayloadNote: sensitive.Redact(jsondoc.Quote(note))}
}
