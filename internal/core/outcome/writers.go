package outcome

import (
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// A Writer is another action that changes or deletes the records of a read, and had no ruling when
// this one began.
type Writer struct {
	Action  string    `json:"action"`
	Since   time.Time `json:"since,omitzero"` // it did nothing before then; zero for a claim
	Later   bool      `json:"later,omitzero"` // it was decided after this action
	Ended   bool      `json:"ended,omitzero"` // it had its result when this action was decided
	Open    bool      `json:"open,omitzero"`  // it has no ruling yet
	Deletes bool      `json:"deletes,omitzero"`
	Moves   bool      `json:"moves,omitzero"` // it sets a field by which the read finds its records
	IDs     []string  `json:"ids,omitempty"`  // of its records, if they are known
	// Asks holds the value that it expects of each field, or null where its check does not say.
	Asks map[string]jsontext.Value `json:"asks,omitempty"`
	// Spent names the fields that show whether it is done, if it has ended. Its own baseline had another
	// value there, so its value is there only if it has acted.
	Spent []string `json:"spent,omitempty"`
}

// A Sighting is what the baseline of another action showed of a read's records, or what an earlier read
// of its own did. That has no time, and can only raise a doubt: had it been proof, there would be a ruling.
type Sighting struct {
	At      time.Time        `json:"at,omitzero"`
	Same    bool             `json:"same,omitzero"` // its query selects the same records, so it shows them all
	Records []jsontext.Value `json:"records,omitempty"`
}

// Writer describes the read's action to another read.
func (r *Read) Writer(action string, to *Read, open bool) Writer {
	w := Writer{
		Action: action, Later: r.call.Decided.After(to.call.Decided), Open: open, Deletes: r.gone,
		Since: r.BaselineAt(), IDs: r.IDs(r.Listed()), Asks: map[string]jsontext.Value{},
	}
	if r.baseline == nil && !r.call.Claimed {
		w.Since = r.call.Decided
	}
	if len(r.wants) == 0 {
		for _, field := range r.stateFields {
			w.Asks[field] = jsontext.Value("null")
		}
	}
	for _, want := range r.wants {
		w.Asks[want.field] = want.value
		if want.value == nil {
			w.Asks[want.field] = jsontext.Value("null")
		}
	}
	// A view may choose its rows by any field, and give that any name.
	hidden := !r.Shares(to.Check)
	for _, want := range r.wants {
		before, _ := want.path.in(r.soleListed())
		w.Moves = w.Moves || (hidden || to.selectsBy(want.field)) && !want.holds(want.value, before)
		for _, theirs := range to.wants {
			renamed := (r.renames(want.field) || to.renames(theirs.field)) && r.Target().SQL != to.Target().SQL
			if (hidden || renamed) && w.Asks[theirs.field] == nil {
				w.Asks[theirs.field] = jsontext.Value("null") // the two names may be of one column
			}
		}
	}
	w.Ended = !r.call.Executed.IsZero() && r.call.Executed.Before(to.call.Decided)
	if w.Ended && len(r.Listed()) > 0 {
		c, _ := r.examine(r.baseline.Records[0], r.baseline.At)
		for _, d := range c.differences {
			w.Spent = append(w.Spent, d.Field)
		}
	}
	return w
}

// Replacement describes a creation to an update whose record's id it has used again, which shows that
// somebody deleted that record. It reports whether this is such a creation.
func (r *Read) Replacement(action string, to *Read) (Writer, bool) {
	had := func(read *Read) bool { return slices.Contains(read.IDs(read.Listed()), r.ReceiptID) }
	replaces := r.creates != nil && to.creates == nil && !to.gone && had(to) && !had(r) && r.BaselineAt().After(to.BaselineAt())
	return Writer{Action: action, Since: to.BaselineAt(), Later: true, Deletes: true, IDs: []string{r.ReceiptID}}, replaces
}

func (c *Check) renames(field string) bool { return slices.Contains(c.aliases, strings.ToLower(field)) }

// soleListed returns the baseline's record if it has just one, or else nil.
func (r *Read) soleListed() jsontext.Value {
	if len(r.Listed()) != 1 {
		return nil
	}
	return r.Listed()[0]
}

// Sighting returns what the read's baseline shows of another read's records, which have these ids,
// and whether that is anything.
func (r *Read) Sighting(to *Read, ids []string) (Sighting, bool) {
	s := Sighting{At: r.BaselineAt(), Same: r.creates == nil && r.Selection() == to.Selection()}
	if i := slices.IndexFunc(r.Listed(), to.isSole); i >= 0 && !s.Same {
		return Sighting{At: s.At, Same: true, Records: []jsontext.Value{to.Keep(r.Listed()[i])}}, true
	}
	for _, record := range r.Listed() {
		if s.Same || slices.Contains(ids, to.idOf(record)) {
			s.Records = append(s.Records, to.Keep(record))
		}
	}
	return s, len(s.Records) > 0 || s.Same && r.baseline != nil && r.where == nil
}

// concerns reports whether the writer may have changed the record with an id.
func (w Writer) concerns(id string) bool {
	return id == "" || len(w.IDs) == 0 || slices.Contains(w.IDs, id)
}

// mayRestore reports whether the writer may have put a record back into a read, as after a soft deletion.
func (w Writer) mayRestore() bool { return w.Moves && !w.Ended }

func (w Writer) touches(field string) bool { return w.Deletes || w.Asks[field] != nil }

// frees reports whether one of the writers deletes the record with an id, so that a new one may have it.
func frees(writers []Writer, id string) bool {
	return slices.ContainsFunc(writers, func(w Writer) bool { return w.Deletes && slices.Contains(w.IDs, id) })
}

// freesAgain is [frees] for a record that a ruling has given to an owner, if that is known. A lone deletion
// from before the owner's call was of an older record, and has only made room for the owner's.
func freesAgain(writers []Writer, id string, owner *Competitor) bool {
	deleters := slices.DeleteFunc(slices.Clone(writers), func(w Writer) bool { return !frees([]Writer{w}, id) })
	if len(deleters) != 1 || owner == nil || owner.Blind {
		return len(deleters) > 0
	}
	return deleters[0].Since.IsZero() || !deleters[0].Since.Before(owner.Decided)
}

// lastSighted returns the records of the last sighting that had any of the call's.
func (r *Read) lastSighted(sightings []Sighting) []jsontext.Value {
	for _, s := range slices.Backward(sightings) {
		records := slices.DeleteFunc(slices.Clone(s.Records), func(record jsontext.Value) bool {
			return !s.Same && r.versionOf(record, r.Listed(), false) == nil
		})
		if len(records) > 0 {
			return records
		}
	}
	return nil
}

// WithDeleted adds to the records of a creates the one that its receipt names, if another call has
// deleted that, and a sighting shows it.
func (r *Read) WithDeleted(records []jsontext.Value, others Others) []jsontext.Value {
	if r.baseline == nil || !frees(others.Writers, r.ReceiptID) || slices.Contains(r.IDs(records), r.ReceiptID) {
		return records
	}
	for _, s := range others.Sightings {
		for _, record := range s.Records {
			if r.identify(record).id == r.ReceiptID && !r.Had(record) {
				return append(slices.Clone(records), record)
			}
		}
	}
	return records
}

// absentUnlessUndone judges a read that has nothing of the call.
func (r *Read) absentUnlessUndone(writers []Writer) finding {
	// A deletion whose baseline was empty counts too, because the source may have been lagging.
	undone := slices.ContainsFunc(writers, func(w Writer) bool {
		return w.Deletes || w.Moves || r.creates == nil && !r.verified && r.mayBeUndoneBy(w, writers, nil)
	})
	if undone && !r.failedForLack() {
		return r.finding(Uncheckable, "has no record of it, but another call may have changed or deleted that")
	}
	return r.absent()
}

// failedForLack reports whether a call that changes or deletes a record said that it failed, and its
// baseline had no record.
func (r *Read) failedForLack() bool {
	return r.call.refused() && r.creates == nil && r.baseline != nil && len(r.baseline.Records) == 0
}
