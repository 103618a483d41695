package simulation_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/deed/deed/evidence"
)

// A ruling is false if it disagrees with what its call did. Verified says that the call did what was
// asked, exactly once. Mismatch says that the shop did not show that by the deadline, so it is the
// true ruling on a call that honestly failed, too. A verified that the last read turns into a
// duplicate counts by that final ruling.
//
// A ruling is excused only where no observer could tell the true history from one that makes it true:
//
//  1. Equal records that no receipt names may be credited to any equal call that was open when they
//     appeared, as long as that takes no more faulty tools than there really were. A claim cannot leave a
//     gated call without the record that appeared while that ran.
//  2. A write that Deed cannot expect looks like that of an equal open call. It is one made around
//     Deed with the agents' credentials, or not yet claimed, or landing after its own deadline, or a
//     change that lands after its ruling.
//  3. Where no baseline could be read, a record made within the lookback looks new.
//  4. A state is verified whoever brought it about, if the shop showed it while the call was open.
//  5. A write looks lost if it is replaced before a read for its call or any baseline shows it, by a
//     write that nothing ties to it: one that Deed cannot expect, the deletion of a new record that no
//     receipt names and no list showed, or one that the same agent reports before it claims this one. So do
//     several writes in a row, if a person puts the record back as it was before any read shows one of them.
//  6. A call that writes and reports an error looks like one that wrote nothing, if lag keeps its
//     write from every read until a later call has replaced or repeated it.
//  7. With no time of creation, a new record looks like the equal one whose id it has, if Deed could
//     not expect the deletion of that.
//  8. An old record that a person moves into a call's query looks like a new one, unless it has proved an
//     earlier call or is dated more than a day back.
const (
	swapped        = "excused: equal records (1 to 3, 8)"
	sameState      = "excused: the state was as asked (4)"
	overwritten    = "excused: overwritten unseen (5)"
	takenAtItsWord = "excused: an error that lag bore out (6)"
)

type ruling struct {
	evidence.Ruled
	at      time.Time
	message string
}

func (c *call) ruling() ruling { return c.rulings[len(c.rulings)-1] }

// judge holds the scene's rulings against the truth.
func (s *scene) judge() {
	slices.SortFunc(s.calls, func(a, b *call) int { return a.began.Compare(b.began) })
	for _, c := range s.calls {
		c.readLedger()
	}
	if slices.ContainsFunc(s.calls, func(c *call) bool { return len(c.rulings) == 0 }) {
		s.fail(stuck, "a call was never ruled on%s", s.story())
		return
	}
	s.judgeInserts()
	for _, c := range s.calls {
		if c.inserts == nil {
			c.judgeChange()
		}
	}
	for _, c := range s.calls {
		c.judgeSends()
		c.tally()
	}
}

func (c *call) readLedger() {
	reader := c.node.ledger.Store().Read(c.node.ctx)
	state := must(reader.Action(c.action.ID))
	c.decided, c.deadline, c.status = state.Time, state.Executed.Add(c.grace), state.Execution
	for _, e := range must(reader.Chain(c.action.ID)) {
		if ruled, ok := e.Body.(evidence.Ruled); ok {
			var details struct{ Message string }
			check(json.Unmarshal(e.Payload(evidence.PayloadRuling), &details))
			c.rulings = append(c.rulings, ruling{ruled, e.Time, details.Message})
		}
	}
}

func (c *call) tally() {
	r := c.ruling()
	c.count(writes)
	c.count(strings.TrimSpace(fmt.Sprint("ruled ", r.Status, " ", r.Reason)))
	if c.troubledAt(c.decided) || c.troubledAt(r.at) {
		return
	}
	c.count(writesWhileUp)
	if r.Status == evidence.Failed {
		c.count(failedWhileUp)
		c.count(fmt.Sprint(failedWhileUp, ": ", c.tool))
		if os.Getenv("DEED_SIMULATION_SHOW_FAILED") != "" {
			fmt.Printf("seed %d: failed: %s%s\n", c.seed, c, c.story())
		}
	}
}

// troubledAt reports whether a read could fail then, or still be held back by a Retry-After.
func (c *call) troubledAt(t time.Time) bool {
	_, troubled := c.shop.troubled(t.Add(-retryAfter), t.Add(time.Second))
	return troubled
}

func (c *call) falsely(status evidence.Outcome) {
	kind := falseMismatch
	if status == evidence.Verified {
		kind = falseVerified
	}
	c.fail(kind, "%s%s", c, c.story())
}

func (c *call) excuse(why string) {
	c.excused = true
	c.count(why)
}

func (s *scene) versions() (all []*version) {
	for _, r := range s.shop.byOwner[s.customer] {
		all = append(all, r.versions...)
	}
	return all
}

func (c *call) wrote() []*version {
	return slices.DeleteFunc(c.versions(), func(v *version) bool { return v.by != c })
}

// has reports whether a version holds some values, or for none is a deletion.
func (v *version) has(values fields) bool {
	for name, value := range values {
		if v.fields[name] != value {
			return false
		}
	}
	return (values == nil) == (v.fields == nil)
}

// hiddenFrom reports whether a write that no call asked for undid some values of a version, before a
// read for the call or a later call's baseline showed them.
func (v *version) hiddenFrom(c *call, undoes func(*version) bool) bool {
	for _, later := range v.row.versions[slices.Index(v.row.versions, v):] {
		if undoes(later) {
			untied := v.first && !slices.Contains(c.named, v.row.id) || v.first && c.status != evidence.ExecutionOK
			reordered := c.via == evidence.ViaClaim && later.asked && later.by.action.Agent == c.action.Agent && later.made.Before(c.decided)
			return later.shown.Before(c.ruling().at) && (!later.asked || later.unexpected() || untied || reordered)
		}
		if slices.ContainsFunc(later.seenBy, func(r reading) bool { return r.ties(v, c) }) {
			return false
		}
	}
	return false
}

// putBackUnseen reports whether a person restored the record as it was before a version, before any read
// at all had shown that version or one after it.
func (v *version) putBackUnseen(c *call) bool {
	i := slices.Index(v.row.versions, v)
	for _, later := range v.row.versions[i:] {
		if later.by == nil && i > 0 && reflect.DeepEqual(later.fields, v.row.versions[i-1].fields) {
			return later.shown.Before(c.ruling().at)
		}
		if len(later.seenBy) > 0 {
			return false
		}
	}
	return false
}

// ties reports whether a reading tells Deed that a version may be a call's. A record that is read by its
// id does not say whose it is, so a new one needs a list or a receipt. An agent reports its calls in order.
func (r reading) ties(v *version, c *call) bool {
	if b := r.before; b != nil {
		reordered := b.action.Agent == c.action.Agent && b.decided.Before(c.decided)
		return b != c && !reordered && (!v.first || r.list || slices.Contains(c.named, v.row.id) && c.status == evidence.ExecutionOK)
	}
	return r.action == c.action.ID
}

// unexpected reports whether Deed had no open call to put a write down to when it was made.
func (v *version) unexpected() bool {
	if v.by == nil || v.by.via == evidence.ViaClaim || v.shown.After(v.by.deadline) {
		return true
	}
	return !v.first && v.made.After(v.by.rulings[0].at)
}

// looksOld reports whether a new record equals one of the call's baseline, id and all, and nothing
// says that the old record has gone.
func (v *version) looksOld(c *call) bool {
	old := v.row.shownAt(c.decided)
	i := slices.Index(v.row.versions, v)
	if old == nil || old.fields == nil || i <= slices.Index(v.row.versions, old) {
		return false
	}
	return old.fields["subject"] == v.fields["subject"] && v.row.versions[i-1].unexpected()
}

// judgeChange judges an update or a deletion.
func (c *call) judgeChange() {
	r, wrote := c.ruling(), c.wrote()
	done := len(wrote) == 1 && wrote[0].asked
	switch {
	case r.Status == evidence.Verified && (!done || !wrote[0].made.Before(r.at)):
		if c.wasShownAsAsked(r.at) {
			c.excuse(sameState)
		} else {
			c.falsely(r.Status)
		}
	case r.Status == evidence.Mismatch && done && wrote[0].shown.Before(c.deadline):
		if wrote[0].hiddenFrom(c, func(v *version) bool { return !v.has(c.values) }) || wrote[0].putBackUnseen(c) {
			c.excuse(overwritten)
		} else if c.status == evidence.ExecutionError && c.readStale(wrote[0]) {
			c.excuse(takenAtItsWord)
		} else {
			c.falsely(r.Status)
		}
	}
}

// readStale reports whether lag kept a write from the baseline of a later call on its record, or kept
// that record from the call's own baseline.
func (c *call) readStale(v *version) bool {
	before := v.row.shownAt(c.began)
	return before == nil || before.fields == nil || slices.ContainsFunc(c.calls, func(later *call) bool {
		return later.target == c.target && later.decided.After(c.decided) && later.decided.Before(v.shown)
	})
}

func (c *call) wasShownAsAsked(until time.Time) bool {
	r := c.shop.byID[c.target]
	return r != nil && slices.ContainsFunc(r.versions, func(v *version) bool {
		return v.has(c.values) && (v == r.shownAt(c.began) || v.shown.After(c.began) && v.shown.Before(until))
	})
}

// A history says which call made each record. The true one is what the versions say.
type history map[*version]*call

// judgeInserts judges the calls that make records. It does so for all at once, because one record
// cannot excuse two rulings.
func (s *scene) judgeInserts() {
	calls := slices.DeleteFunc(slices.Clone(s.calls), func(c *call) bool { return c.inserts == nil })
	records := slices.DeleteFunc(s.versions(), func(v *version) bool { return !v.first })
	truth := history{}
	for _, v := range records {
		truth[v] = v.by
	}
	refuted := func(h history) []*call {
		return slices.DeleteFunc(slices.Clone(calls), func(c *call) bool { return c.agreesWith(h) })
	}
	faulty := func(h history) int {
		return len(slices.DeleteFunc(slices.Clone(calls), func(c *call) bool { return c.keptItsWord(h) }))
	}

	// search tries each other maker for some number of records. A record that was unexpected may leave one call
	// short and give another too many, through no fault of Deed's.
	other := maps.Clone(truth)
	var search func(rest []*version, allowed, moves int) bool
	search = func(rest []*version, allowed, moves int) bool {
		if moves == 0 {
			return len(refuted(other)) == 0 && faulty(other) <= allowed && !other.robsForClaim()
		}
		if moves > len(rest) {
			return false
		}
		v := rest[0]
		if v.unexpected() {
			allowed += 2
		}
		for _, c := range calls {
			other[v] = c
			if c != v.by && c.couldHaveMade(v) && search(rest[1:], allowed, moves-1) {
				return true
			}
		}
		other[v] = v.by
		if v.unexpected() {
			allowed -= 2
		}
		return search(rest[1:], allowed, moves)
	}
	disputed := refuted(truth)
	excused := false
	for moves := 1; moves <= len(records) && len(disputed) > 0 && !excused; moves++ { // the nearest histories first
		excused = search(records, faulty(truth), moves)
	}
	for _, c := range disputed {
		switch {
		case excused:
			c.excuse(swapped)
		case slices.ContainsFunc(c.rulings, func(r ruling) bool { return r.Status == evidence.Verified && !c.holds(r, truth) }):
			c.falsely(evidence.Verified)
		default:
			c.falsely(evidence.Mismatch)
		}
	}
}

// robsForClaim reports whether a history gives a claim the only record of a gated call that reported
// success, although the shop showed that record between the call's baseline and its result.
func (h history) robsForClaim() bool {
	for v, maker := range h {
		gated := v.by
		if maker == gated || maker.via != evidence.ViaClaim || gated == nil || gated.blind() || len(gated.inserts) > 1 || len(maker.inserts) > 1 {
			continue
		}
		short, _ := gated.balance(h, func(*version) bool { return true })
		if short && gated.status == evidence.ExecutionOK && !gated.misnamed && v.shown.Before(gated.deadline.Add(-gated.grace)) && len(maker.wrote()) == 0 {
			return true
		}
	}
	return false
}

// blind reports whether a call may have had no baseline.
func (c *call) blind() bool {
	return c.via == evidence.ViaClaim || c.interrupted || c.troubledAt(c.decided)
}

func (c *call) couldHaveMade(v *version) bool {
	if v.fields["author"] == "staff" || v.knownToBeOld(c) || !slices.ContainsFunc(c.inserts, v.has) {
		return false
	}
	if !v.unexpected() && v.by.status == evidence.ExecutionOK && slices.Contains(v.by.named, v.row.id) {
		return false
	}
	return v.shown.After(c.began) || c.blind() && v.made.After(c.decided.Add(-lookback-greatestSkew-time.Second))
}

// balance compares the records that a history gives the call, of those that count, with the ones asked for.
func (c *call) balance(h history, counts func(*version) bool) (short, over bool) {
	for _, values := range c.inserts {
		n := 0
		for v, maker := range h {
			if maker == c && v.has(values) && counts(v) {
				n++
			}
		}
		for _, other := range c.inserts {
			if maps.Equal(values, other) {
				n--
			}
		}
		short, over = short || n < 0, over || n > 0
	}
	return short, over
}

func (c *call) agreesWith(h history) bool {
	return !slices.ContainsFunc(c.rulings, func(r ruling) bool { return !c.holds(r, h) })
}

// holds reports whether a ruling is true in a history.
func (c *call) holds(r ruling, h history) bool {
	shortThen, overThen := c.balance(h, func(v *version) bool { return v.made.Before(r.at) })
	shortInTime, overInTime := c.balance(h, func(v *version) bool {
		return v.shown.Before(c.deadline) && !v.looksOld(c) && !v.hiddenFrom(c, func(later *version) bool { return later.fields == nil })
	})
	switch r.Status {
	case evidence.Verified:
		// A duplicate that somebody has deleted is no longer one.
		_, stillOver := c.balance(h, func(v *version) bool { return v.shown.Before(c.deadline) && !v.deleted() })
		return !shortThen && (!overInTime || !stillOver || !r.at.Equal(c.ruling().at))
	case evidence.Mismatch:
		return shortInTime || overThen
	}
	return true
}

func (v *version) deleted() bool {
	return slices.ContainsFunc(v.row.versions[slices.Index(v.row.versions, v):], func(later *version) bool { return later.fields == nil })
}

// keptItsWord reports whether, in a history, the tool did what it reported.
func (c *call) keptItsWord(h history) bool {
	short, over := c.balance(h, func(v *version) bool { return v.shown.Before(c.deadline) })
	switch c.status {
	case evidence.ExecutionOK:
		return (!short || c.misnamed) && !over // a receipt for no record promises none
	case evidence.ExecutionError:
		return short && !over
	}
	return !over
}

// judgeSends fails a call that ran twice, or that repeated one whose reply was lost but whose write was not.
func (c *call) judgeSends() {
	lost := c.repeats
	repeated := lost != nil && c.sends.Load() > 0 && !lost.excused && slices.ContainsFunc(lost.wrote(), func(v *version) bool {
		undone := func(later *version) bool { return !later.has(v.fields) }
		return v.asked && v.shown.Before(lost.deadline) && (!v.first || !v.looksOld(lost)) && !v.hiddenFrom(lost, undone)
	})
	if c.sends.Load() > 1 || repeated {
		c.fail(sentTwice, "%s%s", c, c.story())
	}
}

func (c *call) String() string {
	return fmt.Sprint("call ", slices.Index(c.calls, c)+1, " of ", c.customer)
}

// story tells what happened in a scene, in seconds from its first call.
func (s *scene) story() string {
	type event struct {
		at   time.Time
		text string
	}
	var events []event
	tell := func(at time.Time, format string, args ...any) {
		events = append(events, event{at, fmt.Sprintf(format, args...)})
	}
	for i, c := range s.calls {
		tell(c.began, "call %d: %s %s via %s, %s%s%s", i+1, c.tool, encode(c.args), c.via, c.conduct,
			when(c.troubledAt(c.decided), ", in an outage"), when(c.interrupted, ", and Deed crashes"))
		tell(c.deadline.Add(-c.grace), "call %d: result %s naming %v%s, deadline in %s", i+1, c.status, c.named, when(c.misnamed, " but another id"), c.grace)
		for _, r := range c.rulings {
			tell(r.at, "call %d: RULED %s %s %s", i+1, r.Status, r.Reason, r.message)
		}
	}
	for _, v := range s.versions() {
		tell(v.made, "  record %d by call %d, shown %.3f s later: %s", v.row.id, slices.Index(s.calls, v.by)+1, v.shown.Sub(v.made).Seconds(), encode(v.fields))
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.at.Compare(b.at) })
	var story strings.Builder
	for _, e := range events {
		fmt.Fprintf(&story, "\n%10.3f %s", e.at.Sub(s.calls[0].began).Seconds(), e.text)
	}
	return story.String()
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
