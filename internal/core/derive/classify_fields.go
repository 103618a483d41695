package derive

import (
	"fmt"
	"math/big"
	"net/url"
	"slices"
	"strings"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/query"
)

var (
	two     = big.NewRat(2, 1)
	anyBase = new(url.URL)
)

// A trace is what became of one field.
type trace struct {
	verdict
	name        string // as the record has it
	before, got value
	why         string // of a doubt
	lasting     bool   // no later read can lift the doubt
}

// findFields judges a record that is there.
func (j judge) findFields() finding {
	f := finding{noEffect: j.was == present}
	var doubt *trace
	agreeing := 0
	for _, field := range j.fields {
		t := j.trace(field)
		if field.Implied && field.Test == State && t.got == nil {
			continue // the record has no states
		}
		isChanged := t.got != nil && (j.was == absent || t.before != nil && !identical(t.before, t.got))
		if isChanged && t.verdict != skipped && (j.was != absent || !query.Blank(t.got)) {
			f.changes, f.noEffect = append(f.changes, j.change(t.name, t.before, t.got)), false
		}
		switch t.verdict {
		case same:
			agreeing++
		case wrong:
			f.differences = append(f.differences, outcome.Difference{Source: j.Source, Field: field.Name, Expected: field.expected(t.before), Observed: orNull(t.got)})
		case doubtful:
			doubt = &t
			fallthrough
		default:
			f.unchecked = append(f.unchecked, field.Name)
		}
	}
	verdict := j.weigh(f, doubt, agreeing)
	f.status, f.reason, f.message, f.final = verdict.status, verdict.reason, verdict.message, verdict.final
	f.noEffect = f.noEffect && f.status == evidence.Mismatch
	if f.status == evidence.Verified && len(j.fields) == 0 && j.was == absent {
		f.changes = []outcome.Change{j.change("", nil, jsondoc.Encode(j.after))}
	}
	if j.searched && f.status == evidence.Mismatch && 2*agreeing < len(j.fields) {
		missing := j.findMissing() // the closest new record is too unlike the call's to be taken for it
		missing.noEffect = false
		return missing
	}
	return f
}

func orNull(v value) value {
	if v == nil {
		return null
	}
	return v
}

// expected returns what the field was to show, as far as a person needs it.
func (f Field) expected(before value) value {
	switch f.Test {
	case State:
		return firstOf(f.Value)
	case Has, Lacks, Adds:
		return jsondoc.Encode(map[Test]value{f.Test: f.Value})
	case Edits, Appends:
		text, _ := f.fileAfter(before)
		return abridge(jsondoc.Encode(text))
	}
	return f.Value
}

// weigh rules on a record, given what became of its fields.
func (j judge) weigh(f finding, doubt *trace, agreeing int) finding {
	switch {
	case len(f.differences) > 0 && j.stoppedMatching():
		return untellable("The row changed just before the statement ran, which then passed over it, as the tool said.")
	case len(f.differences) > 0:
		var parts []string
		for _, d := range f.differences {
			parts = append(parts, fmt.Sprintf("%s %.80s, not %.80s", d.Field, d.Observed, d.Expected))
		}
		return j.mismatch(outcome.Contradicted, "shows %s with %s", j.name(), strings.Join(parts, "; "))
	case doubt != nil:
		result := unsure("%s", doubt.why)
		result.final = doubt.lasting
		return result
	case agreeing == 0 && len(j.fields) > 0:
		return untellable("The read shows no field that Deed can compare with what the call asked.")
	case j.guess && len(f.changes) == 0 && j.was != absent:
		return untellable("The read shows no change, and may not be a read of the same record.")
	case j.isAction() && len(f.changes) == 0:
		return untellable("The record is as it was, and the call may have been meant to change something else.")
	case j.effect == Create:
		return j.weighNew(f)
	case j.early && len(f.changes) == 0 && j.has(func(w Writer) bool { return !w.Later && !w.Overlaps && len(w.Asks) > 0 }):
		return unsure("The source may not show an earlier call yet.")
	}
	return finding{status: evidence.Verified}
}

// weighNew rules on a record that is as a creation asked. It proves the call only if it is new, and is
// not needed to prove another.
func (j judge) weighNew(f finding) finding {
	switch {
	case j.was == present && len(f.changes) == 0, j.has(func(w Writer) bool { return w.SameID }):
		return untellable("An equal record was there before the call, so nothing shows that the call made one.")
	case j.was == unknown && (j.searched || j.Table != nil || !j.isDatedNew(j.after)):
		return untellable("An equal record is there, but nothing shows that it is new.")
	case j.misplaced:
		return unsure("The new record is there, but nothing shows that it is in the place that the call named.")
	case j.guess && j.searched:
		return unsure("An equal record has appeared, but it may not be this call's.")
	}
	isKeyed := !j.searched && j.Post == nil && !slices.ContainsFunc(j.Reads, func(r Read) bool { return r.Receipt != nil })
	if isKeyed && j.has(func(w Writer) bool { return w.Twin && (w.Absent || w.Overlaps) }) {
		return untellable("Another call asked for the same record, so it cannot be told which one made it.")
	}
	if j.isDoubled() {
		return unsure("More equal records have appeared than the calls asked for, so this one may have been carried out twice.")
	}
	if !j.searched {
		return finding{status: evidence.Verified}
	}
	twins := 0
	for _, w := range j.writers {
		if w.Twin && w.Later && w.Equal-j.equalBefore >= j.needs*(twins+1) {
			return finding{status: evidence.Verified} // the record was there before that twin ran
		}
		if w.Twin {
			twins++
		}
	}
	switch {
	case max(j.equal, 1) >= j.needs*(twins+1): // a later call's baseline may have shown this one as equal
		return finding{status: evidence.Verified}
	case j.equal < j.needs && len(j.writers) == twins:
		return j.mismatch(outcome.Absent, "has fewer equal records than the call made")
	}
	return unsure("Other calls made or changed equal records, so Deed cannot tell whether this call's is among them.")
}

// isDoubled reports whether the list has gained more copies of a new record than this call and its twins
// account for. That is no mismatch, since somebody outside Deed may have made the others.
func (j judge) isDoubled() bool {
	if j.Items > 0 || j.facts.Crowded {
		return false // not all the records that were asked for are known
	}
	asked, calls := 0, 1
	for _, part := range j.Parts {
		if agreeing, worst := part.likeness(j.after); agreeing > 0 && worst < wrong {
			asked++
		}
	}
	for _, w := range j.writers {
		if w.Twin {
			calls++
		}
	}
	return j.copies > max(asked, 1)*calls
}

// look compares a field with one version of the record.
func (j judge) look(f Field, r record) trace {
	t := j.lookAt(f, r)
	if f.Implied {
		return j.temper(f, t)
	}
	return t
}

// lookAt is [judge.look] for a field that the call plainly asks for.
func (j judge) lookAt(f Field, r record) trace {
	t := trace{why: fmt.Sprintf("The system shows %s in a form that Deed cannot tell from what was asked.", f.Name), lasting: true}
	t.name, t.got = f.in(r, j.Noun)
	t.before = f.valueIn(j.before, j.Noun)
	if t.got == nil && (f.Test == Content || f.Test == Edits || f.Test == Appends) {
		t.name, t.got, t.before = exactContent, r[looseContent], j.before[looseContent]
		t.verdict = f.compare(t.got, t.before)
		if t.verdict == wrong && isDecorated(t.got, f, t.before) {
			t.verdict = doubtful
		}
		return t
	}
	if f.Test == Appends && j.was == absent {
		t.before = value(`""`)
	}
	t.verdict = f.compare(t.got, t.before)
	if t.before != nil && identical(t.got, t.before) {
		t.lasting = false // the source may lag
		if f.Test == Changes || f.Test == Likely {
			t.why = fmt.Sprintf("The record's %s is as it was, and Deed cannot tell what it should have become.", f.Name)
		}
	}
	echoed := f.valueIn(j.receipt.record, j.Noun)
	switch {
	case f.Test == State && deniesState(t.name, query.Elements(f.Value)):
		t.verdict = compareValues(value("false"), t.got)
	case t.verdict == wrong && r[wholeText] != nil && t.got.Kind() == 'n':
		t.verdict = doubtful // the lines may leave it out
	case f.Test == Appends && t.verdict == wrong && j.Noun != fileNoun && !identical(t.got, t.before):
		t.verdict = doubtful // a record's text may get a heading or a rule with it
	case f.Test == "" && t.verdict == doubtful && identical(t.got, t.before) && query.Blank(f.Value) && echoed != nil && query.Blank(echoed):
		t.verdict = wrong // by its own answer, the system did not take it for "leave as it is"
	}
	if t.verdict == wrong && j.Independent && f.Kind == TimeKind && inOtherZone(f.Value, t.got) {
		t.verdict = doubtful // the source's session need not have the tool's zone
	}
	return t
}

// isDecorated reports whether a tool's text has all the lines of a file, with something added.
func isDecorated(got value, f Field, before value) bool {
	want, _ := f.fileAfter(before)
	rest := query.Text(got)
	for line := range strings.Lines(want) {
		_, after, found := strings.Cut(rest, strings.TrimSpace(line))
		if !found {
			return false
		}
		rest = after
	}
	return true
}

func inOtherZone(want, got value) bool {
	a, okWant := outcome.Instant(want)
	b, okGot := outcome.Instant(got)
	gap := int(a.Sub(b).Abs().Seconds())
	return okWant && okGot && gap <= 14*3600 && gap%1800 == 0
}

// trace judges a field in the light of the other calls that changed it. The field's history is known at
// some points: the baseline, that of each later call, and the reads after the call. The call did its work
// if a point after it shows so, and the rest says only whether a difference can be held against it.
func (j judge) trace(f Field) trace {
	now := j.look(f, j.after)
	if now.got == nil {
		return j.traceMissing(f, now)
	}
	touching := slices.DeleteFunc(slices.Clone(j.writers), func(w Writer) bool { return !w.touches(f.Name) || w.Twin })
	explainedBy := func(writers []Writer, got value) bool {
		return slices.ContainsFunc(writers, func(w Writer) bool { return w.explains(f, got) })
	}
	doubt := func(why string) trace {
		now.verdict, now.why, now.lasting = doubtful, why, true
		return now
	}
	// Two calls that add to the same old value expect the same new one, and only one can have made it.
	isRepeated := f.Relative && slices.ContainsFunc(touching, func(w Writer) bool { return w.Overlaps && len(w.Asks[f.Name]) > 0 || f.Test == Adds && !w.Later })

	if i := slices.IndexFunc(touching, func(w Writer) bool { return w.Before != nil || w.Absent }); i >= 0 {
		then := j.look(f, touching[i].Before)
		isOld := then.before != nil && identical(then.got, then.before)
		switch {
		case then.verdict == same && !isRepeated && !explainedBy(slices.DeleteFunc(slices.Clone(touching[:i]), func(w Writer) bool { return !w.Later }), then.got):
			return then
		case then.verdict == wrong && !explainedBy(touching[:i], then.got) && (!isOld || j.isPrompt(j.subject)) && j.earliestAgrees(f, then.got, now.got):
			return then
		case now.verdict == same && (then.verdict == wrong || touching[i].Absent) && explainedBy(touching[i:], now.got):
			return doubt("Another call asked for the same value, so it cannot be told which one set it.")
		}
	}
	isOld := now.before != nil && identical(now.got, now.before)
	seen := f.valueIn(j.earliest, j.Noun)
	switch {
	case now.verdict == same && isRepeated:
		return doubt("Another call changed the same value at the same time, so it cannot be told which one set it.")
	case now.verdict != wrong:
		return now
	case explainedBy(touching, now.got), !isOld && slices.ContainsFunc(touching, func(w Writer) bool { return w.Later || w.Overlaps }):
		return doubt(anotherCall)
	case isOld && j.passedOn(f):
		return doubt(fmt.Sprintf("The record's %s is as it was, but another field shows that the system took the request.", f.Name))
	case isOld && j.mayBeRemark(f):
		return doubt(fmt.Sprintf("The record's %s is as it was, but the call's may be a remark on the change.", f.Name))
	case isOld:
		return now
	case seen != nil && !identical(seen, now.got), j.changedSince(j.asFirstSeen(), j.facts.At):
		return doubt(fmt.Sprintf("The record has another %s, and shows signs of a later writer.", f.Name))
	}
	return now
}

// mayBeRemark reports whether a field may only say why the others are changed, although the record has
// one of that name. It does not if the tool's answer shows it as the record's.
func (j judge) mayBeRemark(f Field) bool {
	echoed := f.valueIn(j.receipt.record, j.Noun)
	hasOthers := slices.ContainsFunc(j.fields, func(other Field) bool { return isSignificant(other.Name) })
	return j.Table == nil && j.effect == Set && remarkNames[plain(f.Name)] && hasOthers && f.compare(echoed, nil) != same
}

// passedOn reports whether a member that [Field.mayPassTo] names has changed as the field asks.
func (j judge) passedOn(f Field) bool {
	return slices.ContainsFunc(j.after.names(), func(name string) bool {
		isChanged := !identical(j.before[name], j.after[name])
		return f.mayPassTo(name) && isChanged && (f.Test == State || f.compare(j.after[name], nil) == same)
	})
}

// asFirstSeen returns the subject as the first read after the call showed it. What changed the record
// later cannot be the cause of what that read found.
func (j judge) asFirstSeen() subject {
	s := j.subject
	if j.earliest != nil {
		s.after = j.earliest
	}
	return s
}

// earliestAgrees reports whether the first read after the call leaves a later call's baseline standing.
func (j judge) earliestAgrees(f Field, then, now value) bool {
	seen := f.valueIn(j.earliest, j.Noun)
	return seen == nil || identical(seen, then) || identical(seen, now) || f.compare(seen, nil) == wrong
}

// traceMissing judges a field that the record does not have. Mostly it is one that reads never show.
func (j judge) traceMissing(f Field, t trace) trace {
	_, last, _ := cutLast(f.Name)
	name := plain(last)
	echoed := f.valueIn(j.receipt.record, j.Noun)
	switch {
	case secretName().MatchString(plain(f.Name)) || switchName().MatchString(name) || f.Value == nil:
	case t.before != nil && (f.Test == "" && isEmpty(f.Value) || f.Test == Lacks):
		t.verdict, t.name, t.got = same, f.Name, null
	case f.Test != "", f.Implied && !j.isPromised(f):
	case (t.before != nil || slices.Contains(j.lost, f.Name)) && len(j.writers) == 0:
		t.verdict = wrong
	case slices.Contains(j.missed, f.Name):
		t.verdict, t.lasting = doubtful, false
		t.why = fmt.Sprintf("Other records have %s, but the one that Deed read does not.", f.Name)
	case echoed != nil && !isEmpty(f.Value) && !isTruth(f.Value) && (j.effect == Create && name != "reason" || !remarkNames[name]):
		t.verdict, t.lasting = doubtful, false
		t.why = fmt.Sprintf("The tool's answer has %s, but the record that Deed read does not.", f.Name)
	case j.after.holder(f.Name, j.Noun) != "" && !isEmpty(f.Value):
		t.verdict, t.lasting = doubtful, false
		t.why = fmt.Sprintf("The record has the object that would hold %s, but not that member.", f.Name)
	case j.effect == Create && j.Table == nil && f.isEssential(j.Noun):
		t.verdict, t.lasting = doubtful, false
		t.why = fmt.Sprintf("The new record does not show its %s.", f.Name)
	}
	return t
}
