package derive

import (
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/footprint/vocab"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A Writer is another action that may have changed one of the call's records. It is recorded with the ruling.
type Writer struct {
	Action  string `json:"action"`
	Subject int    `json:"subject"` // which of the records
	// An action is later if it was read for after this one's result, and overlaps if the two ran at once.
	// One that is neither came earlier, but had yet to be seen in the source.
	Later    bool `json:"later,omitzero"`
	Overlaps bool `json:"overlaps,omitzero"`

	Effect Effect `json:"effect,omitempty"` // empty if it may have done anything
	// Asks holds the value that it gives each field that it changes, or [] where that is not known.
	Asks map[string][]value `json:"asks,omitempty"`

	// What its baseline showed, if it is later.
	Before record `json:"before,omitzero"`
	Absent bool   `json:"absent,omitzero"`

	// A twin asks for an equal new record. Equal counts those that its baseline had.
	Twin   bool `json:"twin,omitzero"`
	Equal  int  `json:"equal,omitzero"`
	SameID bool `json:"same_id,omitzero"` // its receipt names this call's record
}

// An Other is another action that has run on the same system.
type Other struct {
	ID        string
	Case      *Case // its check may be nil, or have no parts
	Arguments value
	Tables    []string
	Open      bool // it had no ruling when this call was decided
	// Nearby says that it began before the reads last showed something new, so it can explain that even
	// if it is about another record.
	Nearby bool
}

// Writers returns what other actions have to do with the records that some readings show. The others
// are in the order of their decisions.
func (c *Case) Writers(readings []Reading, others []Other) (writers []Writer) {
	subjects := c.subjects(readings)
	for _, other := range others {
		call := other.Case.Call
		finished := call.Execution == evidence.ExecutionOK || call.Execution == evidence.ExecutionError
		earlier := finished && call.Executed.Before(c.Call.Decided) && !c.Call.Claimed && !call.Claimed || call.Claimed && call.Decided.Before(c.Call.Decided)
		base := Writer{Action: other.ID, Later: call.Decided.After(c.Call.Executed)}
		base.Overlaps = !base.Later && !earlier
		var theirs []subject
		if other.Case.Check != nil {
			theirs = other.Case.subjects(nil)
		}
		for i, s := range subjects {
			w := base
			w.Subject = i
			j := slices.IndexFunc(theirs, func(t subject) bool {
				return slices.ContainsFunc(t.keys, func(key string) bool { return slices.Contains(s.keys, key) })
			})
			switch {
			case j >= 0:
				w.describe(s, theirs[j], c, other.Case)
				if !earlier || w.SameID || other.Open && !w.Twin && !c.isPrompt(s) {
					writers = append(writers, w)
				}
			case !earlier && other.Nearby && call.Execution != evidence.ExecutionError && w.disturbs(s, theirs, other):
				writers = append(writers, w)
			}
		}
	}
	return writers
}

// isPrompt reports whether a read shows every write that has ended. A replica or an API may lag.
func (c *Case) isPrompt(s subject) bool { return s.Table != nil && !c.Independent }

// describe fills in a writer that is about the same record, or about an equal new one.
func (w *Writer) describe(mine, theirs subject, c, other *Case) {
	if theirs.isAction() {
		return // it may have done anything
	}
	w.Effect, w.Asks = theirs.effect, map[string][]value{}
	if mine.effect == Create && theirs.effect == Create {
		id := other.receiptID(theirs.Part)
		w.Twin, w.SameID = other.Call.Execution != evidence.ExecutionError, id != "" && id == c.receiptID(mine.Part) && other.Call.Decided.Before(c.Call.Decided)
		if w.Later && !theirs.baselineAt.IsZero() {
			w.Equal = theirs.equalBefore
		}
		if theirs.was == unknown {
			return
		}
	}
	if w.Later {
		w.Absent = theirs.was == absent
	}
	for _, f := range mine.fields {
		name, _ := f.in(theirs.before, mine.Noun)
		for _, g := range theirs.fields {
			shown, _ := g.in(theirs.before, theirs.Noun)
			if plain(f.Name) != plain(g.Name) && (name == "" || name != shown) {
				continue
			}
			w.Asks[f.Name] = []value{}
			if isPlain := g.Test == "" || g.Test == Content || g.Test == f.Test && identical(f.Value, g.Value); g.Value != nil && isPlain && (w.Later || !g.Relative || identical(f.Value, g.Value)) {
				w.Asks[f.Name] = []value{g.Value}
			}
		}
	}
	if w.Later && theirs.was == present {
		w.Before = record{}
		for _, f := range mine.fields {
			if name, v := f.in(theirs.before, mine.Noun); v != nil {
				w.Before[name] = v
			}
		}
	}
}

// disturbs fills in a writer that is not known to be about the same record, and reports whether it may
// have changed it all the same.
func (w *Writer) disturbs(s subject, theirs []subject, other Other) bool {
	if s.Table != nil {
		return w.disturbsRow(s, theirs, other)
	}
	if !s.isNamedIn(other.Arguments, theirs) {
		return false
	}
	if len(theirs) == 0 || theirs[0].isAction() {
		return true
	}
	w.Effect, w.Asks = Set, map[string][]value{}
	for _, t := range theirs {
		isBelow := strings.HasPrefix(placeKey(t.Place), placeKey(s.Place)+"/") && s.effect != Create
		if t.effect == Delete && !isBelow || t.Noun == fileNoun || slices.ContainsFunc(t.fields, func(f Field) bool { return identifies(strings.TrimPrefix(f.Name, "new_"), t.Noun) && t.effect == Set }) {
			w.Effect = "" // it may have removed or renamed what holds the record
		}
		for _, f := range s.fields {
			isSame := func(g Field) bool { return t.effect == Set && (plain(g.Name) == plain(f.Name) || g.Test == State) }
			if sameNoun(f.Name, t.Noun) || slices.ContainsFunc(t.fields, isSame) {
				w.Asks[f.Name] = []value{}
			}
		}
	}
	return w.Effect == "" || len(w.Asks) > 0
}

func (w *Writer) disturbsRow(s subject, theirs []subject, other Other) bool {
	name := strings.ToLower(s.Noun[strings.LastIndex(s.Noun, ".")+1:])
	sameTable := slices.Contains(other.Tables, name) || len(other.Tables) == 0
	if other.Case.Check == nil || len(other.Case.Parts) == 0 {
		return sameTable
	}
	part := &other.Case.Parts[0]
	_, baseline, cut := other.Case.selection(0)
	switch {
	case part.Noun != s.Noun: // a deletion may cascade
		w.Effect = Delete
		return part.Effect == Delete && len(theirs) > 0 && s.is == absent && s.effect != Delete
	case !baseline.made() || cut && part.Table.ByKey != "" || other.Case.Items > 0:
		return part.Effect != Create || part.Table.Conflict != ""
	case part.Effect == Create: // SQLite gives a deleted row's id to the next one
		w.Effect = Create
		return s.effect == Delete && s.Table.Dialect == "sqlite"
	}
	// A new row has no key that two calls could share until it is found, and the closest may be another.
	if s.effect != Create || s.is == present && !s.searched {
		return false
	}
	if part.Effect == Delete {
		return len(theirs) > 0
	}
	return slices.ContainsFunc(theirs, func(t subject) bool {
		overlap := 0
		for _, f := range s.fields {
			if f.compare(t.before[f.Name], nil) == wrong {
				return false
			}
			if slices.ContainsFunc(t.fields, func(g Field) bool { return g.Name == f.Name }) {
				overlap++
			}
		}
		return overlap > 0 && (s.is == present || overlap == len(s.fields))
	})
}

// isNamedIn reports whether another call's arguments name the record, or something that holds it.
func (s subject) isNamedIn(arguments value, theirs []subject) bool {
	if s.Post != nil || len(s.Reads) > 0 && s.Reads[0].Query.Get != "" {
		var paths []string
		for _, t := range theirs {
			paths = append(paths, placeKey(t.Place))
		}
		if r, ok := RequestIn(arguments, anyBase); ok && paths == nil {
			paths = []string{placeKey(segmentsOf(r.Path))}
		}
		return paths == nil || slices.ContainsFunc(paths, func(path string) bool {
			return slices.ContainsFunc(s.keys, func(key string) bool {
				return strings.HasPrefix(path+"/", key+"/") || strings.HasPrefix(key+"/", path+"/") && !slices.ContainsFunc(theirs, func(t subject) bool { return t.effect == Create })
			})
		})
	}
	var names []string
	for _, key := range s.keys {
		names = append(names, key[strings.LastIndex(key, "/")+1:])
	}
	if s.effect == Create {
		for _, f := range s.fields {
			if !proseNames[plain(f.Name)] && isScalar(f.Value) {
				names = append(names, query.Text(f.Value))
			}
		}
	}
	place := s.Place[len(s.Place)-1]
	return anyText(arguments, func(text string) bool {
		if s.Noun == fileNoun {
			return text != "" && strings.HasPrefix(place+"/", strings.TrimSuffix(text, "/")+"/")
		}
		return slices.Contains(names, text) || len(s.Place) > 1 && slices.Contains(s.Place[1:], text) && len(vocab.Words(text)) > 0 && s.effect == Delete
	})
}

// anyText reports whether any plain value within a value passes a test.
func anyText(v value, test func(string) bool) bool {
	if isScalar(v) {
		return test(query.Text(v))
	}
	for _, member := range recordOf(v) {
		if anyText(member, test) {
			return true
		}
	}
	return slices.ContainsFunc(query.Elements(v), func(element value) bool { return anyText(element, test) })
}

// touches reports whether the writer may have changed a field.
func (w Writer) touches(field string) bool { return w.Effect == "" || w.Asks[field] != nil }

// explains reports whether the writer may have given a field the value that a record shows.
func (w Writer) explains(f Field, got value) bool {
	asks := w.Asks[f.Name]
	if len(asks) == 0 {
		return w.touches(f.Name)
	}
	f.Value = asks[0]
	return f.compare(got, nil) != wrong
}

// changedSince reports whether a record's own stamps show a write after the call's.
func (c *Case) changedSince(s subject, at time.Time) bool {
	given := readReceipt(c.Call.Output, s.Part).record
	for name, v := range s.after {
		isAsked := slices.ContainsFunc(s.fields, func(f Field) bool { return plain(f.Name) == plain(name) })
		isVersion, isUpdated := versionName().MatchString(plain(name)), updatedName().MatchString(plain(name))
		if !isVersion && !isUpdated || isAsked && s.Table != nil {
			continue
		}
		now, _ := record{name: v}.stamp(updatedName().MatchString)
		then, dated := record{name: given[name]}.stamp(updatedName().MatchString)
		x, isCounter := number(v)
		y, wasCounter := number(s.before[name])
		if s.effect == Create && given[name] == nil {
			y, wasCounter = new(big.Rat), true
		}
		switch {
		case dated && now.After(then), isVersion && given[name] != nil && !identical(given[name], v) && !isAsked:
			return true
		case isVersion && isCounter && wasCounter && x.Sub(x, y).Cmp(two) >= 0:
			return true
		case !dated && now.After(c.Call.Executed) && now.Before(at.Add(2*time.Second)):
			return true
		}
	}
	return false
}
