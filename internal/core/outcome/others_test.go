package outcome_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/outcome"
)

func TestARecordThatMayBeAnothers(t *testing.T) {
	const (
		changed = `{"id": 1, "amount": 9, "status": "ok"}`
		behind  = `{"id": 1, "amount": 5, "status": "ok", "at": "2026-03-01T11:59:40Z"}`
		after   = `{"id": 2, "amount": 5, "status": "ok", "at": "2026-03-01T12:00:10Z"}`
	)
	deletion := []outcome.Writer{{Deletes: true, IDs: []string{"1"}}}
	rival := func(c outcome.Competitor) outcome.Others {
		c.Decided, c.Execution, c.Fits = executed.Add(time.Second), evidence.ExecutionOK, []string{"1"}
		return outcome.Others{Competitors: []outcome.Competitor{c}}
	}
	for _, c := range []struct {
		name, check, before, after string
		others                     outcome.Others
		want                       string
	}{
		{"a deleted id, used again", creates, `[` + changed + `]`, good, outcome.Others{Writers: deletion}, "verified"},
		{"and a second record", creates, `[` + changed + `]`, good + `,` + twin, outcome.Others{Writers: deletion}, "duplicate"},
		{"the same, with no deletion known", creates, `[` + changed + `]`, good + `,` + twin, outcome.Others{}, "uncheckable"},
		{"one of two is of unknown age", dated, ``, behind + `,` + after, outcome.Others{}, "uncheckable"},
		{"another's record", creates, `[]`, good, outcome.Others{Taken: []string{"1"}}, "absent"},
		{"another's id, deleted since", creates, `[]`, good, outcome.Others{Taken: []string{"1"}, Writers: deletion}, "uncheckable"},
		{"another's id, and nothing to tell its age", creates, ``, good, outcome.Others{Taken: []string{"1"}}, "uncheckable"},
		{"of unknown age, and wanted by another", creates, ``, good, rival(outcome.Competitor{}), "uncheckable"},
		{"named by one that is verified", creates, `[]`, good, rival(outcome.Competitor{Verified: true, Names: []string{"1"}}), "absent"},
		{"an equal record, with a deleted one's id", creates, `[` + good + `]`, good, outcome.Others{Reused: []string{"1"}}, "uncheckable"},
		{"the same, beside the call's own", creates, `[` + good + `]`, good + `,` + twin, outcome.Others{Reused: []string{"1"}}, "uncheckable"},
		{"another's id, deleted since, with other values", creates, `[]`, good, outcome.Others{Taken: []string{"1"}, Owners: []outcome.Competitor{{Held: []string{"1"}}}, Writers: deletion}, "verified"},
		{"shown once, and gone", creates, `[]`, ``, outcome.Others{Vanished: "1"}, "uncheckable"},
		{"not deleted, or made again", `"gone": true`, `[{"id": 1}]`, `{"id": 1}`, rival(outcome.Competitor{}), "uncheckable"},
	} {
		plan := planOf(t, ``, c.check)
		in := input(plan, withBaselines(plan, callWith(`{"amount": 5}`), c.before), late, `[`+c.after+`]`)
		in.Readings[0].Others = c.others
		if r := plan.Classify(in); verdict(r) != c.want {
			t.Errorf("%s: got %s (%s), want %s", c.name, verdict(r), r.Message, c.want)
		}
	}
}

// The call asks for solved, its baseline shows open, and so does the last read of the record.
func TestWhatAnotherWriterExplains(t *testing.T) {
	plan := planOf(t, ``, `"expect": {"status": "args.status"}`)
	status := func(s string) string { return `[{"status": "` + s + `"}]` }
	for _, c := range []struct {
		name, theirBaseline string
		ended               time.Time
		want                string
	}{
		{"it had made the record open", "new", executed.Add(-time.Second), "contradicted"},
		{"it was still running", "new", executed.Add(time.Second), "uncheckable"},
		{"nothing shows that it has acted", "open", executed.Add(-time.Second), "uncheckable"},
	} {
		in := input(plan, withBaselines(plan, callWith(`{"status": "solved"}`), status("open")), late, status("open"))
		earlier := callWith(`{"status": "open"}`)
		earlier.Decided, earlier.Executed = executed.Add(-time.Minute), c.ended
		theirs := plan.Reads(withBaselines(plan, earlier, status(c.theirBaseline)))[0]
		in.Readings[0].Writers = []outcome.Writer{theirs.Writer("earlier", in.Reads[0], true)}
		if r := plan.Classify(in); verdict(r) != c.want {
			t.Errorf("%s: got %s (%s), want %s", c.name, verdict(r), r.Message, c.want)
		}
	}

	in := input(plan, withBaselines(plan, callWith(`{"status": "solved"}`), status("open")), late, status("open"))
	in.Readings[0].Sightings = []outcome.Sighting{{Same: true, At: executed.Add(time.Second), Records: list(status("solved"))}}
	if r := plan.Classify(in); verdict(r) != "verified" {
		t.Errorf("seen by a call on another field, and then undone: got %s (%s)", verdict(r), r.Message)
	}

	in = input(plan, withBaselines(plan, callWith(`{"status": "solved"}`), status("open")), late, `[]`)
	in.Readings[0].Writers = []outcome.Writer{{Later: true, Deletes: true, Since: executed.Add(time.Second)}}
	in.Readings[0].Sightings = []outcome.Sighting{{Same: true, At: executed.Add(time.Second), Records: list(status("open"))}}
	if r := plan.Classify(in); verdict(r) != "uncheckable" {
		t.Errorf("before a deletion, whose baseline may lag: got %s (%s)", verdict(r), r.Message)
	}
}

// No one read shows both fields as asked, although each of them is so at some time.
func TestFieldsCountOnlyTogether(t *testing.T) {
	plan := planOf(t, ``, `"expect": {"status": "args.status", "owner": "args.owner"}`)
	call := withBaselines(plan, callWith(`{"status": "solved", "owner": "ana"}`), `[{"status": "open", "owner": "ana"}]`)
	in := input(plan, call, late, `[{"status": "solved", "owner": "bo"}]`)
	in.Readings[0].Sightings = []outcome.Sighting{{Same: true, At: executed, Records: list(`[{"status": "open", "owner": "ana"}]`)}}
	if r := plan.Classify(in); verdict(r) != "contradicted" {
		t.Errorf("got %s (%s)", verdict(r), r.Message)
	}
	in.Readings[0].Sightings = []outcome.Sighting{{Same: true, Records: list(`[{"status": "solved", "owner": "ana"}]`)}}
	if r := plan.Classify(in); verdict(r) != "uncheckable" {
		t.Errorf("as asked in a read that gave no ruling: got %s (%s)", verdict(r), r.Message)
	}
}

// Each letter is an item of a call, or a record. The other calls are earlier, and so would lose a tie.
func TestRecordsGoToTheCallsThatCanBeWhole(t *testing.T) {
	plan := planOf(t, ``, `"each": "args.names", "creates": "record.id", "expect": {"name": "item"}`)
	for _, c := range []struct {
		mine, others, made string
		othersLater        bool
		want               string
	}{
		{"xy", "yz", "xy", true, "verified"},
		{"yz", "xy", "xy", false, "absent"},
		{"xy", "xz yw", "xzyw", false, "uncheckable"}, // until they have been ruled on
		{"xz", "xy yw", "xzyw", true, "verified"},
		{"xy", "xy", "xyxy", true, "verified"},
	} {
		var records []string
		for i, name := range c.made {
			records = append(records, fmt.Sprintf(`{"id": %d, "name": "%c"}`, i, name))
		}
		after := `[` + strings.Join(records, ",") + `]`
		callOf := func(items string) outcome.Call {
			return withBaselines(plan, callWith(fmt.Sprintf(`{"names": ["%c", "%c"]}`, items[0], items[1])), `[]`, `[]`)
		}
		in := input(plan, callOf(c.mine), late.Add(time.Hour), after, after)
		for i, items := range strings.Fields(c.others) {
			other := callOf(items)
			other.Decided = other.Decided.Add(-time.Duration(1 + i))
			if c.othersLater {
				other.Decided = other.Decided.Add(time.Millisecond)
			}
			for _, theirs := range plan.Reads(other) {
				in.Readings[0].Competitors = append(in.Readings[0].Competitors, theirs.Competitor(fmt.Sprint(i), list(after), late))
			}
		}
		if r := plan.Classify(in); verdict(r) != c.want {
			t.Errorf("%+v: got %s (%s)", c, verdict(r), r.Message)
		}
	}
}

// The one record has proven another call.
func TestARecordThatWentToAnother(t *testing.T) {
	one := []string{"1"}
	after := outcome.Competitor{Decided: executed.Add(time.Minute), Executed: executed.Add(time.Minute), Fits: one, Held: one}
	before := outcome.Competitor{Decided: executed.Add(-time.Minute), Executed: executed.Add(-time.Minute), Fits: one, Held: one}
	named, unlike, failed := after, before, before
	named.Names, unlike.Fits, failed.Failed = one, nil, true
	for _, c := range []struct {
		name      string
		owner     outcome.Competitor
		deletable bool
		past      time.Duration // the deadline
		want      string
	}{
		{"whose own may still come", after, false, 0, "pending"},
		{"whose own has not come", after, false, time.Minute, "absent"},
		{"whose receipt names it", named, false, 0, "absent"},
		{"which is earlier", before, false, 0, "absent"},
		{"which is earlier, where records are deleted", before, true, 0, "uncheckable"},
		{"on which Deed could not tell", failed, false, 0, "uncheckable"},
		{"which expects another", unlike, false, 0, "uncheckable"},
	} {
		plan := planOf(t, ``, creates)
		if c.deletable {
			outcome.Link([]*outcome.Plan{plan, planOf(t, ``, `"gone": true`)})
		}
		in := input(plan, withBaselines(plan, callWith(`{"amount": 5}`), `[]`), executed.Add(plan.Deadline()+c.past), `[`+good+`]`)
		in.Readings[0].Others = outcome.Others{Taken: one, Owners: []outcome.Competitor{c.owner}}
		if r := plan.Classify(in); verdict(r) != c.want {
			t.Errorf("%s: got %s (%s), want %s", c.name, verdict(r), r.Message, c.want)
		}
	}
}
