package outcome_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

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
	deletedAt := []outcome.Writer{{Deletes: true, IDs: []string{"1"}, Since: executed.Add(time.Second)}}
	owner := func(afterDeletion time.Duration) []outcome.Competitor {
		one := []string{"1"}
		return []outcome.Competitor{{Decided: deletedAt[0].Since.Add(afterDeletion), Fits: one, Names: one, Held: one}}
	}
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
		{"another's id, freed before that call", creates, `[]`, good + `,` + twin, outcome.Others{Taken: []string{"1"}, Owners: owner(time.Second), Writers: deletedAt}, "verified"},
		{"another's id, freed after that call", creates, `[]`, good + `,` + twin, outcome.Others{Taken: []string{"1"}, Owners: owner(-time.Second), Writers: deletedAt}, "uncheckable"},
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
	named, unlike, failed, elsewhere, spare := after, before, before, after, after
	named.Names, unlike.Fits, failed.Failed, elsewhere.Elsewhere, spare.Spare = one, nil, true, true, true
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
		{"whose receipt names another", elsewhere, false, time.Minute, "uncheckable"},
		{"which may have made one of the baseline", spare, false, time.Minute, "uncheckable"},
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

// The call fits both records. One competitor has yet to report, and the other's baseline had the first record.
func TestARulingWaitsForAResultThatMayServeAnother(t *testing.T) {
	plan := planOf(t, ``, creates)
	for _, c := range []struct {
		other outcome.Competitor
		want  string
	}{
		{outcome.Competitor{Execution: evidence.ExecutionRunning}, "pending []"},
		{outcome.Competitor{Execution: evidence.ExecutionOK, Elsewhere: true}, "verified [1]"},
	} {
		in := input(plan, withBaselines(plan, callWith(`{"amount": 5}`), `[]`), early, `[`+good+`,`+twin+`]`)
		c.other.Action, c.other.Decided, c.other.Fits = "other", executed.Add(-time.Second), []string{"1", "2"}
		in.Readings[0].Competitors = []outcome.Competitor{
			c.other, {Action: "first", Decided: executed.Add(-2 * time.Second), Execution: evidence.ExecutionOK, Fits: []string{"2"}},
		}
		if r := plan.Classify(in); fmt.Sprint(verdict(r), " ", recordIDs(r)) != c.want {
			t.Errorf("got %s with %v, want %s", verdict(r), r.Records, c.want)
		}
	}
}

func recordIDs(r outcome.Ruling) (ids []string) {
	for _, record := range r.Records {
		ids = append(ids, record.ID)
	}
	return ids
}

// The source's clock is behind, so the first record is of unknown age.
func TestAReadInDoubtGoesOnCompeting(t *testing.T) {
	const records = `[{"id": 1, "amount": 5, "status": "ok", "at": "2026-03-01T11:59:40Z"}, {"id": 2, "amount": 5, "status": "ok", "at": "2026-03-01T12:00:10Z"}]`
	plan := planOf(t, ``, dated)
	for output, want := range map[string]string{`{"id": 1}`: "[] [{0 []}]", `{}`: "[2] [{0 [1]}]"} {
		call := callWith(`{"amount": 5}`)
		call.Output = jsontext.Value(output)
		r := plan.Classify(input(plan, call, late, records))
		if got := fmt.Sprint(recordIDs(r), r.Unsure); verdict(r) != "uncheckable" || got != want {
			t.Errorf("with the receipt %s: got %s with %s, want %s", output, verdict(r), got, want)
		}
	}
}

// Another call deletes the record that the receipt names, before any read of the call's own.
func TestADeletionsBaselineShowsWhatWasMade(t *testing.T) {
	plan := planOf(t, ``, creates)
	for _, c := range []struct {
		name, output, seen string
		taken              []string
		want               string
	}{
		{"as asked", `{"id": 1}`, good, nil, "verified"},
		{"wrong", `{"id": 1}`, `{"id": 1, "amount": 9, "status": "ok"}`, nil, "contradicted"},
		{"not named", `{}`, good, nil, "uncheckable"},
		{"another's", `{"id": 1}`, good, []string{"1"}, "uncheckable"},
	} {
		call := callWith(`{"amount": 5}`)
		call.Output = jsontext.Value(c.output)
		in := input(plan, withBaselines(plan, call, `[]`), late, `[]`)
		in.Readings[0].Others = outcome.Others{
			Taken:     c.taken,
			Writers:   []outcome.Writer{{Later: true, Deletes: true, IDs: []string{"1"}, Since: early}},
			Sightings: []outcome.Sighting{{At: early, Records: list(`[` + c.seen + `]`)}},
		}
		if r := plan.Classify(in); verdict(r) != c.want {
			t.Errorf("%s: got %s (%s), want %s", c.name, verdict(r), r.Message, c.want)
		}
	}
}

// A record is written as its status and its owner, a letter each. A dot stands for a field that is not asked for.
func TestWhatTheReadsOfARecordShow(t *testing.T) {
	plan := planOf(t, ``, `"expect": {"status": "args.status", "owner": "args.owner"}`)
	object := func(letters string) string {
		return strings.ReplaceAll(fmt.Sprintf(`{"status": "%c", "owner": "%c"}`, letters[0], letters[1]), `"."`, "null")
	}
	records := func(letters string) string {
		if letters == "" {
			return ""
		}
		return `[` + object(letters) + `]`
	}
	const ok, failed = evidence.ExecutionOK, evidence.ExecutionError
	const ended, running, next = -time.Minute, 0, time.Second // when the other call ends; it is decided a moment before
	for _, c := range []struct {
		name               string
		result             evidence.Execution
		before, asks       string
		other              time.Duration
		itsBefore, itsAsks string
		after              string
		at                 time.Time
		want               string
	}{
		{"a wrong field that the next call leaves alone", ok, "aa", "bb", next, "xx", "c.", "cx", late, "contradicted"},
		{"a wrong field that came with the next call", ok, "aa", "bb", next, "aa", "c.", "cx", late, "uncheckable"},
		{"no baseline, and a field that never changed", ok, "", "bb", next, "aa", "c.", "ca", late, "contradicted"},
		{"no baseline, and an error that the next call bears out", failed, "", "b.", next, "aa", "c.", "ca", late, "contradicted"},
		{"the same, without the error", ok, "", "b.", next, "aa", "c.", "ca", late, "uncheckable"},
		{"the next call asked for a part", ok, "aa", "bb", next, "aa", "b.", "bb", late, "verified"},
		{"the next call asked for all that was lacking", ok, "aa", "bb", next, "ab", "b.", "bb", late, "uncheckable"},
		{"an earlier call that shows in another field", ok, "ab", "c.", ended, "aa", "ab", "ab", late, "contradicted"},
		{"an earlier call that does not show", ok, "aa", "c.", ended, "aa", "ab", "ab", late, "uncheckable"},
		{"already so, and changed by a running call", ok, "aa", "a.", running, "aa", "b.", "ba", late, "verified"},
		{"already so, and changed by nobody known", ok, "aa", "a.", running, "aa", "b.", "xa", late, "uncheckable"},
		{"already so, because an earlier call had yet to show", ok, "aa", "a.", ended, "aa", "b.", "ba", late, "uncheckable"},
		{"as asked, and an earlier call has yet to show", ok, "aa", "aa", ended, "aa", "b.", "aa", early, "pending"},
		{"as asked, and the call's own change shows", ok, "aa", "ac", ended, "aa", "b.", "ac", early, "verified"},
	} {
		call, other := callWith(object(c.asks)), callWith(object(c.itsAsks))
		call.Execution = c.result
		other.Decided, other.Executed = executed.Add(c.other-time.Millisecond), executed.Add(c.other)
		in := input(plan, withBaselines(plan, call, records(c.before)), c.at, records(c.after))
		theirs := plan.Reads(withBaselines(plan, other, records(c.itsBefore)))[0]
		in.Readings[0].Writers = []outcome.Writer{theirs.Writer("other", in.Reads[0], true)}
		if seen, _ := theirs.Sighting(in.Reads[0], nil); c.other == next {
			in.Readings[0].Sightings = []outcome.Sighting{seen}
		}
		if r := plan.Classify(in); verdict(r) != c.want {
			t.Errorf("%s: got %s (%s), want %s", c.name, verdict(r), r.Message, c.want)
		}
	}
}

// Neither check names created. One call deletes record 1, and another makes an equal one.
func TestATimeOfCreationShowsAnIDUsedAgain(t *testing.T) {
	making, deleting := planOf(t, ``, creates), planOf(t, ``, `"gone": true`)
	outcome.Link([]*outcome.Plan{making, deleting})
	madeAt := func(second int) string {
		return fmt.Sprintf(`[{"id": 1, "amount": 5, "status": "ok", "created_at": "2026-03-01T11:00:%02dZ"}]`, second)
	}
	deletion := outcome.Others{Writers: []outcome.Writer{{Deletes: true, IDs: []string{"1"}}}}
	seenFirst := outcome.Others{
		Writers:   []outcome.Writer{{Later: true, Deletes: true, IDs: []string{"1"}, Since: early}},
		Sightings: []outcome.Sighting{{At: early, Records: list(madeAt(0))}},
	}
	creation := func(after time.Duration) outcome.Others {
		at := executed.Add(after)
		return outcome.Others{Competitors: []outcome.Competitor{{Decided: at, Executed: at, Fits: []string{"1"}}}}
	}
	for _, c := range []struct {
		name   string
		plan   *outcome.Plan
		others outcome.Others
		after  string
		want   string
	}{
		{"made again", making, deletion, madeAt(30), "verified"},
		{"made again, with no deletion known", making, outcome.Others{}, madeAt(30), "uncheckable"},
		{"made wrong, after a baseline showed the old one", making, seenFirst, strings.Replace(madeAt(30), "5", "9", 1), "uncheckable"},
		{"not made", making, outcome.Others{}, madeAt(0), "absent"},
		{"deleted", deleting, creation(0), madeAt(30), "verified"},
		{"perhaps only rounded", deleting, creation(time.Minute), madeAt(1), "uncheckable"},
		{"perhaps made again within the second", deleting, creation(0), madeAt(0), "uncheckable"},
		{"not deleted, after its creation", deleting, creation(-time.Minute), madeAt(0), "contradicted"},
		{"not deleted, before another's", deleting, creation(time.Minute), madeAt(0), "contradicted"},
	} {
		in := input(c.plan, withBaselines(c.plan, callWith(`{"amount": 5}`), madeAt(0)), late, c.after)
		in.Readings[0].Others = c.others
		if r := c.plan.Classify(in); verdict(r) != c.want {
			t.Errorf("%s: got %s (%s), want %s", c.name, verdict(r), r.Message, c.want)
		}
	}
}

// There is no baseline, so nothing tells the age of the wrong record that the receipt names.
func TestARecordInDoubtMayHaveBeenReplacedToo(t *testing.T) {
	plan, call := planOf(t, ``, creates), callWith(`{"amount": 5}`)
	call.Output = jsontext.Value(`{"id": 1}`)
	for want, writers := range map[string][]outcome.Writer{"contradicted": nil, "uncheckable": {{Deletes: true, IDs: []string{"1"}}}} {
		in := input(plan, call, late, `[{"id": 1, "amount": 9, "status": "ok"}]`)
		in.Readings[0].Writers = writers
		if r := plan.Classify(in); verdict(r) != want {
			t.Errorf("got %s (%s), want %s", verdict(r), r.Message, want)
		}
	}
}
