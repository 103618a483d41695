package outcome

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deed/deed/evidence"
)

// A finding is what one check shows now. It stands once it is final or the deadline has passed.
type finding struct {
	reason         Reason // empty when the check passes
	message        string
	final          bool      // waiting cannot change it
	until          time.Time // other actions can change it until then, even past the deadline
	noEffect       bool
	mayBeDuplicate []string // the ids of equal records in doubt
	differences    []Difference
	changes        []Change
	unchecked      []string
	records        []Record
	appeared       []string
	unaccounted    []Unaccounted
}

// precedence orders outcomes by which of an action's checks speaks for it.
var precedence = []evidence.Outcome{evidence.Mismatch, evidence.Pending, evidence.Failed, evidence.Verified}

func (r Reason) outcome() evidence.Outcome {
	switch r {
	case "":
		return evidence.Verified
	case Absent, Contradicted, Rejected, Duplicate:
		return evidence.Mismatch
	}
	return evidence.Failed
}

// Classify rules on an action.
func (p *Plan) Classify(in Input) Ruling {
	r := Ruling{Status: evidence.Verified, NoEffect: true, Basis: evidence.Configured, Independent: true}
	deadline := in.Call.Executed.Add(p.Deadline())
	happened, until := false, deadline
	for i, read := range in.Reads {
		read.useColumns(slices.Concat(in.Readings[i].Records, read.Listed()))
		read.unruled, read.verified = in.Earlier == nil, in.Earlier != nil && in.Earlier.Status == evidence.Verified
	}
	findings := findAll(in, deadline)
	if asOne, inDoubt := in.asOneKind(); inDoubt {
		for i, f := range findAll(asOne, deadline) {
			findings[i] = in.Reads[i].eitherWay(findings[i], f)
		}
	}
	for i, read := range in.Reads {
		f := findings[i]
		status := f.reason.outcome()
		if f.reason != "" && !f.final {
			f.until = later(f.until, deadline)
		}
		if in.Earlier == nil && in.Readings[i].At.Before(f.until) {
			status, until = evidence.Pending, later(until, f.until)
		}
		if slices.Index(precedence, status) < slices.Index(precedence, r.Status) {
			r.Status, r.Reason, r.Message = status, f.reason, f.message
		}
		if status == evidence.Mismatch {
			r.Differences = append(r.Differences, f.differences...)
		}
		if status == evidence.Failed && read.creates != nil && (len(f.records) == 0 || len(f.mayBeDuplicate) > 0) {
			r.Unsure = append(r.Unsure, Unsure{Read: i, IDs: f.mayBeDuplicate})
		}
		r.Changes = append(r.Changes, f.changes...)
		r.Unchecked = append(r.Unchecked, f.unchecked...)
		r.Records = append(r.Records, f.records...)
		r.Appeared = append(r.Appeared, f.appeared...)
		r.Unaccounted = append(r.Unaccounted, f.unaccounted...)
		r.NoEffect = r.NoEffect && f.noEffect && status == evidence.Mismatch
		happened = happened || f.reason == "" && (read.creates != nil || len(f.changes) > 0 || read.baseline == nil) || f.reason == Duplicate
	}
	if r.Status == evidence.Pending {
		return Ruling{Status: evidence.Pending, Message: r.Message, Until: until}
	}
	r.Unchecked = slices.Compact(slices.Sorted(slices.Values(r.Unchecked)))
	r.Changes = r.Changes[:min(len(r.Changes), maxChanges)]
	r.Unaccounted = slices.DeleteFunc(r.Unaccounted, func(u Unaccounted) bool {
		return slices.ContainsFunc(r.Records, func(own Record) bool { return own.Kind == u.Kind && own.ID == u.ID })
	})
	p.weigh(&r, in.Call, happened)
	p.stakeDifference(&r)
	if in.Earlier != nil && in.Earlier.Status == evidence.Verified && r.Status == evidence.Mismatch && r.Reason != Duplicate {
		r.Message = "It was verified before, but now " + r.Message
	}
	r.ReviewChange(in.Earlier)
	return r
}

const maxChanges = 200

// findAll judges each read.
func findAll(in Input, deadline time.Time) (findings []finding) {
	var taken []Record
	for i, p := range portions(in, deadline) {
		f := in.Reads[i].find(in, p, taken, deadline)
		if in.Last && !f.ofOwnRecord(in.Reads[i]) {
			// The action has been verified, and whoever changed its records since then did not undo that.
			f.reason, f.message, f.differences, f.noEffect = "", "", nil, false
		}
		findings, taken = append(findings, f), append(taken, f.records...)
	}
	return findings
}

// find judges one read. The reads before it have taken some records.
func (r *Read) find(in Input, p portion, taken []Record, deadline time.Time) finding {
	switch reading := in.Readings[r.index]; {
	case r.Err != nil:
		// After a lost reply, the receipt that the query needs may still come.
		f := r.finding(Uncheckable, "cannot be checked: %v", r.Err)
		f.final = r.call.Execution != evidence.ExecutionUnknown
		return f
	case reading.Error != "":
		return r.finding(Unreadable, "could not be read: %s", reading.Error)
	case r.creates != nil:
		return r.findCreated(in, p, taken, deadline)
	case r.gone:
		return r.findGone(reading)
	default:
		return r.findChanged(reading, in.Earlier == nil && reading.At.Before(deadline))
	}
}

// ofOwnRecord reports whether a finding is one that the last read looks for.
func (f finding) ofOwnRecord(r *Read) bool {
	return r.creates != nil && (len(f.mayBeDuplicate) > 0 || slices.Contains([]Reason{Duplicate, Rejected, Unreadable}, f.reason))
}

// judge rules on the one record that stands for the call.
func (c *Check) judge(r candidate) finding {
	name := "the record"
	if r.id != "" {
		name = "record " + r.id
	}
	var f finding
	switch {
	case r.state == rejected && (c.creates == nil || r.matches()):
		f = c.finding(Rejected, "shows that %s has failed", name)
		f.final, f.noEffect = c.creates != nil, true // an older record may have failed before the call
	case len(r.differences) > 0:
		f = c.finding(Contradicted, "shows %s with %s", name, describe(r.differences))
	case r.unknown != nil:
		f = c.finding(Uncheckable, "shows %s, which cannot be checked: %v", name, r.unknown)
	case r.state == inProgress:
		f = c.finding(NotSettled, "shows %s, but not as settled", name)
	}
	f.differences = r.differences
	for _, e := range c.expect {
		if slices.Contains(r.doubts, e.field) || slices.Contains(r.doubts, "expected "+e.field) {
			f.unchecked = append(f.unchecked, e.field)
		}
	}
	return f
}

func (c *Check) absent() finding {
	f := c.finding(Absent, "has no record of it")
	f.noEffect = true
	return f
}

func (c *Check) finding(reason Reason, format string, args ...any) finding {
	return finding{reason: reason, message: c.Source() + " " + fmt.Sprintf(format, args...) + "."}
}

func describe(differences []Difference) string {
	parts := make([]string, len(differences))
	for i, d := range differences {
		parts[i] = fmt.Sprintf("%s %.80s, not %.80s", d.Field, d.Observed, d.Expected)
	}
	return strings.Join(parts, "; ")
}
