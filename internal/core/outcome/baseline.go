package outcome

import (
	"crypto/sha256"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/outcome/query"
)

// A Baseline is what a read found just before its call ran.
type Baseline struct {
	At      time.Time        `json:"at"` // when the read began
	Query   query.Query      `json:"query"`
	Records []jsontext.Value `json:"records,omitempty"`
	// A long list from before a creates is kept only as digests, end to end: those of the records
	// that are as the call expects, and those of the others.
	Equal []byte `json:"equal,omitempty"`
	Other []byte `json:"other,omitempty"`
	// Newest holds those of such a list with the highest id and the latest time of creation.
	Newest []jsontext.Value `json:"newest,omitempty"`

	equalByDigest map[digest]bool // made on first use
}

func (b *Baseline) size() int { return len(b.Records) + (len(b.Equal)+len(b.Other))/len(digest{}) }

// sample returns the records that the baseline keeps readable.
func (b *Baseline) sample() []jsontext.Value { return slices.Concat(b.Records, b.Newest) }

// mostListed is the length of the longest list that a baseline of a creates keeps readable.
const mostListed = 20

// A digest stands for a record's id and its time of creation, so an id that is used again with
// another time is another record. Two that collide can make a new record look old, never the reverse.
type digest [5]byte

// Baseline returns the baseline for records that [Read.Before] found, reduced by [Check.Keep].
func (r *Read) Baseline(records []jsontext.Value, at time.Time) *Baseline {
	b := &Baseline{At: at, Query: r.Before, Records: records}
	switch {
	case r.creates == nil:
		b.Records = slices.DeleteFunc(slices.Clone(records), func(record jsontext.Value) bool {
			_, relevant := r.examine(record, at)
			return !relevant
		})
	case len(records) > mostListed:
		b.Records, b.Newest = nil, r.newest(records)
		for _, record := range records {
			if d, equal := r.digestOf(record); equal {
				b.Equal = append(b.Equal, d[:]...)
			} else {
				b.Other = append(b.Other, d[:]...)
			}
		}
	}
	return b
}

// UseBaseline gives a read the baseline that its call did not have yet.
func (r *Read) UseBaseline(b *Baseline) { r.baseline = b }

// digestOf also reports whether the record has no field that differs from what the call expects.
func (r *Read) digestOf(record jsontext.Value) (d digest, equal bool) {
	return r.identify(record).digest(), r.Resembles(record)
}

func (i identity) digest() (d digest) {
	sum := sha256.Sum256(slices.Concat([]byte(i.id), []byte{0}, i.dated))
	return digest(sum[:len(d)])
}

// inBaseline reports whether the baseline has a record, and whether it was then as the call expects.
func (r *Read) inBaseline(d digest) (found, equal bool) {
	b := r.baseline
	if b.equalByDigest == nil {
		b.equalByDigest = map[digest]bool{}
		for _, record := range b.Records {
			d, equal := r.digestOf(record)
			b.equalByDigest[d] = equal
		}
		for equal, digests := range [][]byte{b.Other, b.Equal} {
			for ; len(digests) >= len(d); digests = digests[len(d):] {
				b.equalByDigest[digest(digests)] = equal == 1
			}
		}
	}
	equal, found = b.equalByDigest[d]
	return found, equal
}

// BaselineAt returns when the baseline was read, or the zero time if there is none.
func (r *Read) BaselineAt() time.Time {
	if r.baseline == nil {
		return time.Time{}
	}
	return r.baseline.At
}

// Listed returns the records of the baseline, unless it is too long to list them.
func (r *Read) Listed() []jsontext.Value {
	if r.baseline == nil {
		return nil
	}
	return r.baseline.Records
}

// Lookalikes returns the ids of the records that are as the call expects, but that the baseline has
// too. Without a time of creation, such a record is new only if the old one was deleted meanwhile.
func (r *Read) Lookalikes(records []jsontext.Value) (ids []string) {
	if r.creates == nil || r.created != nil {
		return nil
	}
	return r.IDs(slices.DeleteFunc(slices.Clone(records), func(record jsontext.Value) bool { return !r.Had(record) || !r.Resembles(record) }))
}

// Resembles reports whether a record is as the call expects, whatever its age.
func (r *Read) Resembles(record jsontext.Value) bool {
	c := candidate{record: record}
	for _, w := range r.wants {
		if w.value != nil {
			r.compareField(&c, w)
		}
	}
	return len(c.differences) == 0
}

// Had reports whether the baseline of a creates has a record.
func (r *Read) Had(record jsontext.Value) bool {
	if r.baseline == nil {
		return false
	}
	found, _ := r.inBaseline(r.identify(record).digest())
	return found
}

// Added reports whether the baseline shows that a record is new.
func (r *Read) Added(record jsontext.Value) bool {
	c, _ := r.examine(record, r.call.Decided.Add(mostBehind)) // as late as any zone needs
	return c.age == added
}
