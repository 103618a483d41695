package derive

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/outcome"
)

// An Input is everything a ruling depends on besides the case. All of it is recorded.
type Input struct {
	// Readings has one for each of [Case.After], which is zero if the read was not needed. First has
	// the earliest answer to each.
	Readings, First []Reading
	Facts
	Earlier *outcome.Ruling // the action's last ruling, if it has one
}

// Facts are the inputs of a ruling that its observations do not hold.
type Facts struct {
	At      time.Time `json:"at"`             // when the reads began
	Read    []int     `json:"read,omitempty"` // which of them were made
	Writers []Writer  `json:"writers,omitempty"`
	// Proven says that another action's record was found at a path of the same form.
	Proven bool `json:"proven,omitzero"`
	// Crowded says that there were more other actions than Deed looks at.
	Crowded bool `json:"crowded,omitzero"`
}

// A finding is what the reads show of one record.
type finding struct {
	status      evidence.Outcome // empty for a record that the call leaves alone
	reason      outcome.Reason
	message     string // for none, it holds no value that was read
	final       bool   // waiting cannot change it
	noEffect    bool
	differences []outcome.Difference
	changes     []outcome.Change
	unchecked   []string
}

func unsure(format string, args ...any) finding {
	return finding{status: evidence.NoOutcome, message: fmt.Sprintf(format, args...)}
}

// untellable is [unsure] for what no later read can change.
func untellable(format string, args ...any) finding {
	f := unsure(format, args...)
	f.final = true
	return f
}

// precedence orders outcomes by which of a call's records speaks for it.
var precedence = []evidence.Outcome{evidence.Mismatch, evidence.Pending, evidence.Failed, evidence.NoOutcome, evidence.Verified, ""}

const maxListed = 200

// Due returns when a write that does not show counts as lost.
func (c *Case) Due() time.Time { return c.Call.Executed.Add(c.Deadline.Or(DefaultDeadline)) }

// Classify rules on the call.
func (c *Case) Classify(in Input) outcome.Ruling {
	r := outcome.Ruling{Basis: evidence.Derived, Independent: c.Independent, Unchecked: slices.Clone(c.Unchecked), NoEffect: true}
	given := readReceipt(c.Call.Output, &c.Parts[0])
	saidFailed := c.Call.Execution == evidence.ExecutionError || c.Call.Execution == evidence.ExecutionOK && given.refused
	early := in.Earlier == nil && in.At.Before(c.Due()) && !saidFailed
	if c.Parts[0].Table != nil {
		r.Rows = given.rows()
	}
	subjects, earliest := c.subjects(in.Readings), c.subjects(in.First)
	for i, s := range subjects {
		j := judge{Case: c, subject: s, facts: in.Facts, early: early, receipt: given, said: r.Rows, count: len(subjects)}
		j.writers = slices.DeleteFunc(slices.Clone(in.Writers), func(w Writer) bool { return w.Subject != i })
		if len(earliest) == len(subjects) && (!earliest[i].searched || earliest[i].equal > 0 || earliest[i].id == s.id) {
			j.earliest = earliest[i].after
		}
		f := j.find()
		if early && !f.final && f.status != evidence.Verified && f.status != "" {
			f.status = evidence.Pending
		}
		if slices.Index(precedence, f.status) < slices.Index(precedence, r.Status) {
			r.Status, r.Reason, r.Message = f.status, f.reason, f.message
		}
		r.Differences, r.Changes = append(r.Differences, f.differences...), append(r.Changes, f.changes...)
		r.Unchecked = append(r.Unchecked, f.unchecked...)
		r.NoEffect = r.NoEffect && (f.noEffect || f.status == "" || f.status == evidence.Verified && len(f.changes) == 0 && s.was == present)
	}
	if r.Status == evidence.Pending {
		return outcome.Ruling{Status: evidence.Pending, Message: r.Message}
	}
	r.Differences, r.Changes = r.Differences[:min(len(r.Differences), maxListed)], r.Changes[:min(len(r.Changes), maxListed)]
	r.Unchecked = slices.Compact(slices.Sorted(slices.Values(r.Unchecked)))
	c.conclude(&r, in, saidFailed, len(subjects))
	return r
}

// conclude weighs the findings against what the tool said.
func (c *Case) conclude(r *outcome.Ruling, in Input, saidFailed bool, subjects int) {
	none := func(why string) { r.Status, r.Reason, r.Message = evidence.NoOutcome, "", why }
	isUnproven := r.Status == evidence.Verified && len(r.Changes) == 0
	isCreation := c.Parts[0].Effect == Create && c.Parts[0].Table == nil // whose proof is its record, and no change
	switch {
	case saidFailed && (r.Status != evidence.Verified || isUnproven || len(in.Writers) > 0 || c.Baseline == nil):
		none("The call was reported as failed, and no read shows otherwise.")
	case saidFailed:
		r.Misreported, r.Review, r.Message = true, "claim", "The call was reported as failed, but it happened."
	case r.Status == "" && r.Rows != nil && *r.Rows == 0:
		none("The statement changed no rows, as the tool said.")
	case r.Status == "":
		none("The statement had no row to change when Deed read the table before it.")
	case r.Status == evidence.Mismatch && in.Crowded:
		none("The record is not as asked, but so many other calls ran beside this one that any may have changed it.")
	case r.Status == evidence.Mismatch && readReceipt(c.Call.Output, &c.Parts[0]).accepted:
		none("The system only accepted the request, and had not carried it out by the deadline.")
	case isUnproven && !isCreation && slices.ContainsFunc(r.Unchecked, isSignificant):
		none("The fields that Deed can compare were already as asked, so nothing shows whether the others changed.")
	case r.Status == evidence.Verified:
		r.Message = cmp.Or(c.sampled(subjects), r.Message)
	}
	r.NoEffect = r.NoEffect && r.Status == evidence.Mismatch
	if r.Status == evidence.Mismatch {
		r.Severity, r.Review = "medium", string(evidence.Mismatch)
	} else {
		r.Differences = nil
	}
	if r.Status == evidence.NoOutcome {
		r.Why, r.Message = r.Message, ""
	}
	r.ReviewChange(in.Earlier)
}

// isSignificant reports whether a field may have been the point of its call.
func isSignificant(field string) bool {
	name := plain(field)
	return !switchName().MatchString(name) && !remarkNames[name] && !isStamp(field) && !scopeName().MatchString(name)
}

// sampled says so if only some of the call's records were checked.
func (c *Case) sampled(checked int) string {
	if c.Items > 0 {
		return fmt.Sprintf("Deed checked a sample of %d of the call's %d records.", MaxItems, c.Items)
	}
	if table := c.Parts[0].Table; table != nil && table.ByKey != "" {
		if _, _, cut := c.selection(0); cut && (table.Limit == 0 || table.Limit > MaxRows) || c.Baseline == nil && checked == MaxRows {
			return fmt.Sprintf("Deed checked a sample of %d of the statement's rows.", checked)
		}
	}
	return ""
}

// A judge rules on one record.
type judge struct {
	*Case
	subject
	facts    Facts
	writers  []Writer
	earliest record // as the first read after the call showed it
	early    bool
	receipt  receipt
	said     *int // how many rows the tool says were changed
	count    int  // of the call's records
}

const anotherCall = "Another call may have changed the record before this one's effect could be seen."

func (j judge) find() finding {
	var f finding
	switch {
	case j.ignored:
		return finding{}
	case j.err != "" && j.is == unknown:
		return finding{status: evidence.Failed, reason: outcome.Unreadable, message: fmt.Sprintf("%s could not be read: %s.", j.Source, j.err)}
	case j.why != "":
		f = unsure("%s", j.why)
		f.final = !j.mayAppear && (len(j.facts.Read) > 0 || j.Call.Execution != evidence.ExecutionUnknown) // a receipt may yet come
	case j.effect == Delete:
		f = j.findGone()
	case j.is == absent:
		f = j.findMissing()
	default:
		f = j.findFields()
	}
	if f.status == evidence.Mismatch && j.guess {
		f = unsure("The read does not show what was asked, but it may not be a read of the same record.")
	}
	if f.status == evidence.NoOutcome && f.unchecked == nil {
		for _, field := range j.fields {
			f.unchecked = append(f.unchecked, field.Name)
		}
	}
	return f
}

func (j judge) name() string {
	noun := strings.ReplaceAll(strings.Trim(j.Noun, "()"), "_", " ")
	if j.Table != nil {
		return strings.TrimSpace(fmt.Sprintf("the row of %s %.80s", j.Noun, j.id))
	}
	return strings.TrimSpace(fmt.Sprintf("the %s %.80s", cmp.Or(singular(noun), "record"), j.id))
}

func (j judge) mismatch(reason outcome.Reason, format string, args ...any) finding {
	return finding{status: evidence.Mismatch, reason: reason, message: j.Source + " " + fmt.Sprintf(format, args...) + "."}
}

func (j judge) has(test func(Writer) bool) bool { return slices.ContainsFunc(j.writers, test) }

// stoppedMatching reports whether the row changed just before the statement ran, which would be why
// the tool says that it changed fewer rows.
func (j judge) stoppedMatching() bool {
	if j.Table == nil || j.said == nil || *j.said >= j.count || j.was != present {
		return false
	}
	return j.has(func(w Writer) bool { return w.Overlaps }) || slices.ContainsFunc(j.after.names(), func(name string) bool {
		return !identical(j.before[name], j.after[name])
	})
}

func (j judge) findGone() finding {
	later := slices.IndexFunc(j.writers, func(w Writer) bool { return w.Later && (w.Absent || w.Before != nil) })
	seenGone := later >= 0 && j.writers[later].Absent
	marks := deletionMarks(j.after)
	newMarks := slices.DeleteFunc(slices.Clone(marks), func(name string) bool { return identical(j.before[name], j.after[name]) })
	isGone := j.is == absent || len(newMarks) > 0
	switch {
	case j.was == absent:
		return untellable("The record was not there before the call either.")
	case isGone && j.was == unknown:
		return untellable("The record is not there, but was not read before the call, so it may never have been.")
	case isGone && !seenGone && j.has(func(w Writer) bool {
		return w.Effect == Delete && (w.Before != nil || w.Overlaps && j.said != nil && *j.said == 0)
	}):
		return untellable("Another call deleted the same record, so it cannot be told which one did.")
	case seenGone, j.is == absent:
		change := outcome.Change{Source: j.Source, Record: j.id, Before: jsondoc.Encode(j.before), After: null}
		return finding{status: evidence.Verified, changes: []outcome.Change{change}}
	case isGone:
		f := finding{status: evidence.Verified}
		for _, name := range newMarks {
			f.changes = append(f.changes, j.change(name, j.before[name], j.after[name]))
		}
		return f
	case len(marks) > 0 && j.Table == nil:
		return unsure("The record is still there, and was marked as deleted or the like before the call.")
	case j.has(func(w Writer) bool { return w.Effect == "" || w.Effect == Create || w.Absent }), j.stoppedMatching():
		return untellable(anotherCall)
	case j.was == present && len(j.writers) == 0 && j.Table == nil && !maps.EqualFunc(j.before, j.after, identical):
		return unsure("The record is still there and has changed, but not in a way that Deed knows for a deletion.")
	}
	f := j.mismatch(outcome.Contradicted, "still has %s", j.name())
	f.noEffect = true
	return f
}

func (j judge) findMissing() finding {
	switch {
	case j.has(func(w Writer) bool { return w.Effect == "" || w.Effect == Delete || w.Before != nil }):
		return untellable("The record is not there, but another call may have deleted or moved it.")
	case j.isAction():
		return untellable("The read does not show the record that the call is about.")
	case j.earliest != nil:
		return untellable("The record was there after the call, and has gone since.")
	case j.unproven && !j.facts.Proven:
		return unsure("The read answers that nothing is there, but Deed cannot tell whether its path ever shows such records.")
	case j.was == present && j.said != nil && *j.said < j.count:
		return untellable("The row was deleted before the statement ran.")
	case j.effect == Set && j.was == present && slices.ContainsFunc(j.fields, func(f Field) bool { return marksDeletion(f.Name) || identifies(f.Name, j.Noun) && j.Table == nil }):
		return untellable("The read no longer shows the record, which may follow from the change itself.")
	}
	f := j.mismatch(outcome.Absent, "has no record of %s", j.name())
	f.noEffect = j.was != present && (j.Table == nil || j.said == nil || *j.said == 0 || !j.searched)
	return f
}

func (j judge) change(field string, before, after value) outcome.Change {
	return outcome.Change{Source: j.Source, Record: j.id, Field: field, Before: orNull(before), After: after}
}
