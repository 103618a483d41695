package outcome

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
)

// A Competitor is a read of another action that may have made one of a reading's records.
type Competitor struct {
	Action    string             `json:"action"`
	Read      int                `json:"read,omitzero"` // its index among that action's reads
	Decided   time.Time          `json:"decided"`
	Executed  time.Time          `json:"executed,omitzero"`
	Execution evidence.Execution `json:"execution"`
	Fits      []string           `json:"fits,omitempty"`  // the records that are new to it, and as it expects
	Names     []string           `json:"names,omitempty"` // those of them that its receipt names
	Held      []string           `json:"held,omitempty"`  // the records that a ruling has given it
	// Elsewhere says that its receipt names a record which is none of these.
	Elsewhere bool `json:"elsewhere,omitzero"`
	// Spare says of an owner that it also fits a record of the reading's baseline, which no ruling has taken.
	Spare bool `json:"spare,omitzero"`
	// Apart says of an owner that it made the reading's query with other values, which finds other records.
	Apart bool `json:"apart,omitzero"`
	// Open says that it has a result, and no ruling yet.
	Open bool `json:"open,omitzero"`
	// Blind says that it has no baseline.
	Blind bool `json:"blind,omitzero"`
	// Claimed says that it was reported after the fact.
	Claimed bool `json:"claimed,omitzero"`
	// Missed holds those of its fits that its first read lacked, so that they appeared after it had ended.
	// It is given only where a claim competes.
	Missed []string `json:"missed,omitempty"`
	// Failed says that its ruling could not tell, although it took a record.
	Failed bool `json:"failed,omitzero"`
	// Verified says that it has its record already, and can only answer for a duplicate.
	Verified bool `json:"verified,omitzero"`
}

// Competitor describes the read's action to another one, whose read found these records.
func (r *Read) Competitor(action string, records []jsontext.Value, at time.Time) Competitor {
	c := r.claim(r.possible(records, at))
	c.Action = action
	return c
}

// possible returns the records of another read that nothing rules out as the call's.
func (r *Read) possible(records []jsontext.Value, at time.Time) []candidate {
	records = slices.DeleteFunc(slices.Clone(records), func(record jsontext.Value) bool { return !r.Resembles(record) })
	possible := r.newRecords(Reading{At: at, Records: records}, nil)
	for i := range possible {
		possible[i].unknown = nil // the other read may lack a field
	}
	return possible
}

// CompetitorOf is [Read.Competitor] for the records of another read. If that read's baseline came later
// and lacks a record which this one's has, its id has been used again, and it is new to both.
func (r *Read) CompetitorOf(other *Read, action string, records []jsontext.Value, at time.Time) Competitor {
	c := r.Competitor(action, records, at)
	if len(c.Fits) > 0 {
		// Its own record may be one that the other's baseline has.
		c = r.claim(slices.Concat(r.newRecords(Reading{At: at, Records: other.Listed()}, nil), r.possible(records, at)))
		c.Action = action
	}
	if !r.BaselineAt().Before(other.BaselineAt()) {
		return c
	}
	for _, id := range r.Lookalikes(slices.DeleteFunc(slices.Clone(records), other.Had)) {
		c.Fits = append(c.Fits, id)
		if r.names[id] {
			c.Names, c.Elsewhere = append(c.Names, id), false
		}
	}
	return c
}

// claim returns the read's own claim to some records.
func (r *Read) claim(records []candidate) Competitor {
	c := Competitor{
		Read: r.index, Decided: r.call.Decided, Executed: r.call.Executed, Execution: r.call.Execution,
		Blind: r.baseline == nil, Claimed: r.call.Claimed,
	}
	for _, record := range records {
		if !record.matches() || record.id == "" {
			continue
		}
		c.Fits = append(c.Fits, record.id)
		if r.names[record.id] {
			c.Names = append(c.Names, record.id)
		}
	}
	if slices.Contains(c.Fits, r.ReceiptID) {
		c.Names = []string{r.ReceiptID} // an amount in the receipt may look like another record's id
	}
	c.Elsewhere = len(c.Names) == 0 && len(c.Fits) > 0 && sameStyle(r.ReceiptID, c.Fits[0])
	return c
}

// A doubt ranks how likely it is that a call made none of the records.
type doubt int

const (
	succeeded doubt = iota
	unanswered
	elsewhere
	erred
)

func (c *Competitor) doubt() doubt {
	switch {
	case c.Execution == evidence.ExecutionError:
		return erred
	case c.Elsewhere:
		return elsewhere
	case c.Execution != evidence.ExecutionOK:
		return unanswered
	}
	return succeeded
}

// sawAppear reports whether a record that it fits came between its baseline and its first read.
func (c *Competitor) sawAppear(id string) bool {
	return !c.Blind && slices.Contains(c.Fits, id) && !slices.Contains(c.Missed, id)
}

// answersFor reports whether a surplus record is likelier this competitor's than mine. The record was
// missing from the baselines of both, so it goes to the call whose baseline was read last, unless a
// receipt names it. A claim gives way to a call that saw it appear.
func (c *Competitor) answersFor(id string, me *Competitor) bool {
	theirs, mine := slices.Contains(c.Names, id), slices.Contains(me.Names, id)
	switch {
	case theirs != mine:
		return theirs
	case c.Claimed && me.sawAppear(id):
		return false
	case me.Claimed && c.sawAppear(id):
		return true
	}
	return slices.Contains(c.Fits, id) && c.Decided.After(me.Decided)
}
