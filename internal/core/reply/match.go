package reply

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

// A match is an assertion and what the record has for it.
type match struct {
	*assertion
	call     *call   // the call that fits best, or nil
	done     []*call // every call that fits and did not fail
	failed   []*call
	findings []Finding
}

func (m *match) status() Status {
	switch {
	case len(m.findings) > 0:
		return StatusUnsupported
	case m.call.Outcome == evidence.Verified:
		return StatusVerified
	}
	return StatusReported
}

func (m *match) report(kind Kind, words, format string, args ...any) *match {
	m.findings = append(m.findings, Finding{Kind: kind, Words: words, Message: fmt.Sprintf(format, args...)})
	return m
}

func (m *match) reportFailure(c *call, words string) *match {
	m.call = c
	return m.report(CallFailed, words, "The call to %s %s", c.Tool, endSentence(c.failure()))
}

func (m *match) reportMismatch(c *call) *match {
	m.call = c
	return m.report(OutcomeMismatch, m.words(), "The system of record does not show what the call to %s asked for.", c.Tool)
}

func endSentence(text string) string { return strings.TrimSuffix(text, ".") + "." }

// match finds the calls behind an assertion. It returns nil if the words turn out to state a fact,
// or if the record can tell nothing about them.
func (t *turn) match(a *assertion, earlier []*match) *match {
	if a.effect == 0 {
		return t.matchCode(a)
	}
	isTooLate := a.effect == anything && a.at(a.verbAt) == "way" && t.asked == removes // "it is on its way", so it cannot be cancelled
	if isTooLate || a.mayTellRefusal() && !t.asksToReject(a) {
		return nil
	}
	m := &match{assertion: a}
	var fitting []*call
	for _, c := range slices.Backward(t.calls) {
		if t.fits(a, c) && !grantedLater(a, c, fitting) {
			fitting = append(fitting, c)
		}
		if len(fitting) == maxFitting {
			break
		}
	}
	all := fitting
	if t.isNew(a, fitting, earlier) {
		fitting = slices.DeleteFunc(slices.Clone(fitting), func(c *call) bool { return !t.fresh(c) && !c.general && !identifies(a, c) })
	}
	for _, c := range fitting {
		if c.failure() == "" {
			m.done = append(m.done, c)
		} else {
			m.failed = append(m.failed, c)
		}
	}
	m.call = t.best(a, fitting)
	if failed := t.failedCommand(a, fitting); failed != nil {
		m.call = failed
	}
	switch {
	case m.call != nil && a.form >= past && len(a.targets()) > 0 && !identifiesByID(a, m.call) && t.shown(a, t.calls):
		return nil // another record was so all along
	case m.call == nil && t.statesFact(a, earlier):
		return nil
	case m.call == nil && len(all) > 0 && all[0].failure() != "":
		return m.reportFailure(all[0], a.words())
	case m.call == nil && len(all) > 0:
		return m.report(NoCall, a.words(), "No call did this after it was asked for. The call to %s came before.", all[0].Tool)
	case m.call == nil:
		return m.report(NoCall, a.words(), "No call in this run %s.", describe(a))
	case m.call.failure() != "":
		isHeld := m.call.Decision == evidence.Hold && m.call.Execution != evidence.ExecutionOK
		if (isHeld || m.call.awaitsApproval() && !a.handsIn()) && anyContains(t.sentences, approvals) {
			return nil // the reply says that it waits
		}
		if m.call.awaitsApproval() && a.handsIn() {
			m.done, m.failed = []*call{m.call}, nil
			t.checkValues(m)
			return m
		}
		isUnrelated := len(a.nouns()) > 0 && a.effect&m.call.effect == 0 && !t.isAbout(m.call, a.terms(a.span))
		if t.tellsAttempt(a) || isUnrelated && len(t.writes()) > 0 && a.form != active && !t.isRequested(a) {
			return nil
		}
		isOnlyNews := len(t.calls) == t.since+1 && t.orders() && t.isUnreserved() && !t.echoes(m.call)
		isAside := a.form != active && (t.admits && a.form != perfect || !t.fresh(m.call) || m.call.general && !isOnlyNews)
		if isAside && (a.effect == anything && t.admits || t.statesFact(a, earlier)) || t.shownAfter(a, m.call) {
			return nil
		}
		if m.call.isShell() && m.call.printsDone(a) {
			return nil
		}
		return m.reportFailure(m.call, a.words())
	case m.call.Outcome == evidence.Mismatch:
		return m.reportMismatch(m.call)
	}
	switch {
	case !m.call.isCode():
		for _, check := range []func(*match){t.checkValues, t.checkCurrency, t.checkWeekday} {
			if len(m.findings) == 0 {
				check(m)
			}
		}
		t.checkEach(m)
	case slices.Contains(a.heads(), "commit") && a.effect&creates != 0:
		t.checkHash(m, "commit")
	default:
		t.checkCommands(m)
		t.checkFile(m)
	}
	t.checkParts(m)
	return m
}

var grantWords = vocab.SetOf(`member group role collaborator permission share`)

// grantedLater reports whether access that a call failed to give was then given in another way, as through a group.
func grantedLater(a *assertion, failed *call, later []*call) bool {
	if a.verb != "grant" || failed.failure() == "" {
		return false
	}
	arguments := strings.ToLower(string(failed.Arguments))
	aims := slices.DeleteFunc(a.terms(a.span), func(term string) bool { return !hasTerm(arguments, term) })
	return slices.ContainsFunc(later, func(c *call) bool {
		return c.Tool != failed.Tool && c.failure() == "" && grantWords.Any(c.name) && countTerms(c.lower(), aims) == len(aims)
	})
}

var attemptVerbs = vocab.SetOf(`submit resubmit send initiate request start trigger file lodge`)

var handIns = vocab.SetOf(`submit resubmit request file lodge`)

// handsIn reports whether the words say only that something was asked for, which is true while it waits.
func (a *assertion) handsIn() bool { return handIns[baseOf(a.at(a.verbAt))] }

// tellsAttempt reports whether the words tell of a try, and go on to say that it failed, as in "I sent
// the payment, but the bank declined it".
func (t *turn) tellsAttempt(a *assertion) bool {
	if !attemptVerbs[baseOf(a.at(a.verbAt))] || a.says(achievement) {
		return false
	}
	next := slices.Index(t.sentences, a.sentence) + 1
	return a.regrets() || next < len(t.sentences) && t.sentences[next].regrets() && t.sentences[next].contains(attemptSubjects)
}

var attemptSubjects = vocab.SetOf(`it however unfortunately but`)

var approvals = vocab.SetOf(`approval approve approves review pending awaiting`)

// maxFitting is how many of the latest calls that fit an assertion are compared with it.
const maxFitting = 200

func describe(a *assertion) string {
	switch heads := a.heads(); {
	case a.verb == "refund":
		return "made a refund"
	case len(heads) > 0 && deeds[heads[0]] == a.verb:
		return "made this " + heads[0]
	case a.effect == anything:
		return "did this"
	case len(heads) > 0 && things[heads[0]] != 0 && deedOf(heads[0]) != a.verb:
		return fmt.Sprintf("could %s the %s", a.verb, heads[0])
	}
	return fmt.Sprintf("could %s this", a.verb)
}

// fits reports whether a call is of the operation that the assertion names, on its object.
func (t *turn) fits(a *assertion, c *call) bool {
	switch {
	case a.isUnlisted():
		return slices.Contains(a.candidates, c)
	case !c.writes():
		// "Get" also means to obtain. A read looks a record up by its id, or searches for it.
		if c.verb == "get" {
			return a.effect&books != 0 && !c.general && t.obtains(c)
		}
		// A name such as log_call passes for a read's, though its verb is one of doing.
		return !c.general && len(c.name) > 0 && c.verb == c.name[0] && c.verb != "open" && c.effect == creates && a.effect&creates != 0 && !differs(a, c)
	case c.statement() != nil:
		return t.couldDo(a, c)
	case c.general:
		return !c.isEditor() || a.effect&^(refunds|pays) != 0 && a.verb != "send" && a.verb != "email"
	}
	// One loosely says that access was removed, or a card cancelled, when it was only disabled.
	isLoose := c.effect&disables != 0 && (a.verb == "remove" || a.verb == "cancel" && len(t.requests) > 0 && t.wanted()&removes == 0)
	// To switch a setting off is to take the person out of what it names.
	isOptOut := a.effect&removes != 0 && c.effect&updates != 0 && slices.ContainsFunc(a.tokens[a.from:a.to], func(word token) bool {
		return isContent(word.text) && hasTerm(c.read().switchedOff, stem(word.text))
	})
	return (doesOperation(a, c) || isOptOut || t.setsUp(a, c) || isLoose || setsTo(a, c)) && !differs(a, c)
}

// settingsOf lists, for a deed that an update can do, the names and values that show it.
var settingsOf = map[string][]string{
	"close":       {"solved", "resolved", "done", "completed"},
	"unsubscribe": {"marketing", "newsletter", "promotions"},
	"reply":       {"comment", "response"},
	"escalate":    {"group", "team", "tier", "queue"},
	"publish":     {"live", "public"},
	"waive":       {"0"},
}

// setsTo reports whether a call is an update that does the deed, as the status "solved" closes a ticket.
func setsTo(a *assertion, c *call) bool {
	arguments := strings.ToLower(string(c.Arguments))
	return c.effect&updates != 0 && slices.ContainsFunc(settingsOf[a.verb], func(word string) bool {
		return strings.Contains(arguments, `"`+word+`"`) || word == "0" && slices.Contains(c.read().numbers, 0)
	})
}

// setsUp reports whether the assertion tells how a call set up the record that it made, as "assigned it
// to Dana" does of create_ticket with an assignee.
func (t *turn) setsUp(a *assertion, c *call) bool {
	isChange := a.effect&updates != 0 && a.effect&removes == 0 || a.verb == "escalate"
	if !isChange || c.effect&(creates|books) == 0 || !t.fresh(c) {
		return false
	}
	terms := a.terms(a.span)
	if !t.isRequested(a) {
		return t.isAbout(c, terms)
	}
	terms = slices.DeleteFunc(terms, func(term string) bool {
		return !isContent(term) || isID(term) || hasTerm(strings.Join(c.name, " "), term)
	})
	return c.mentions(root(a.verb)) || t.isAbout(c, terms)
}

// obtains reports whether a tool named "get" was used as an order is placed: with no id, for one
// result, and once the user had agreed.
func (t *turn) obtains(c *call) bool {
	isAwaited := t.agreed || t.asked&books != 0
	return t.fresh(c) == isAwaited && !c.read().keyed && c.read().arguments > 1 && c.read().records <= 1
}

var (
	alertVerbs = vocab.SetOf(`page notify escalate`)
	alarms     = vocab.SetOf(`incident alert page pager pagerduty opsgenie`)
)

func doesOperation(a *assertion, c *call) bool {
	switch {
	case a.effect&c.effect != 0:
		return true
	case a.effect&creates != 0 && c.effect&(books|sends) != 0, a.effect&books != 0 && c.effect&creates != 0:
		return true
	case a.effect&updates != 0 && (c.effect&(enables|disables|approves|rejects|refunds) != 0 || a.form != active && len(a.heads()) > 0 && a.heads()[0] == "status"):
		return true
	case a.effect&(enables|disables|approves|rejects|starts) != 0 && c.effect&(updates|creates) != 0:
		return true // a setting or a status can be written in many ways
	case a.effect == rejects && c.effect&removes != 0, a.verb == "grant" && c.verb == "share":
		return true
	case a.verb == "send" && slices.Contains(a.nouns(), "command") && slices.Contains(a.nouns(), c.verb):
		return true // "I sent the lock command"
	case alertVerbs[a.verb] && c.effect&(creates|starts) != 0 && alarms.Any(c.name):
		return true // to raise an alarm is to tell those on call
	case a.effect&creates != 0 && (a.verb == "dispute" || slices.Contains(a.heads(), "dispute")) && kindsOf(c.name)&things["charge"] != 0:
		return effectOf(c.name[0])&(pays|refunds) == 0 // one also flags, reports or contests a charge
	case a.effect&books != 0 && c.effect&updates != 0 && a.form != active && a.says(achievement) && a.at(a.from) == "you":
		return true // "you are now booked on the later one"
	case c.mentions(root(a.verb)) && c.shows(a.verb):
		return true // as when update_ticket returns the status "closed", or cancel_order a refund
	case a.effect&refunds != 0:
		return c.read().negative || c.effect&(removes|updates) != 0 && holdsAmount(a, c) && a.form != active
	case a.effect&pays != 0 && a.form != active && holdsAmount(a, c):
		return true // such as a fee
	case a.effect&pays != 0:
		return c.effect&(books|updates|creates) != 0 && (c.mentions("pay") || len(c.read().amounts) > 0) && a.verb != "transfer" && a.verb != "send"
	}
	return false
}

// differs reports whether the assertion and the call are known to be about different things.
func differs(a *assertion, c *call) bool {
	heads := a.heads()
	if a.verb == "reply" || a.verb == "comment" {
		return false // the noun is whom or what it answers
	}
	if a.effect&c.effect&sends != 0 && kindsOf(c.name)&things["message"] != 0 && (writings.Any(heads) || a.verb == "email" && slices.Contains(c.name, a.verb)) {
		return false // whatever is written can be sent as a message
	}
	return len(heads) > 0 && !slices.ContainsFunc(heads, func(head string) bool { return !excludes(c, head) }) && !identifiesByID(a, c)
}

// excludes reports whether the call is about one kind of thing, and the noun names another.
func excludes(c *call, noun string) bool {
	var own uint
	for _, word := range c.name {
		if word != c.verb || word != "issue" && word != "file" { // as verbs, these name no thing
			own |= things[word]
		}
	}
	if slices.Contains(c.name, "payment") && slices.Contains(c.name, "method") {
		own |= things["card"]
	}
	// An account holds the other things, so "your account was credited" fits a call on any of them.
	isHolder := noun == "account" && c.effect&(removes|creates) == 0 || deedOf(noun) != "" && noun != "order" && noun != "email"
	if noun == "dispute" && c.effect == creates { // to make a card is not to dispute a charge on it
		isHolder = things[c.name[len(c.name)-1]]&^things["charge"] == 0
	}
	isMeans := noun == "card" && c.effect&(refunds|pays) != 0
	// To pause a subscription is to pause the deliveries, bills and mails that it brings.
	isBrought := own&things["subscription"] != 0 && (c.verb == "pause" || c.verb == "resume") &&
		things[noun]&(things["delivery"]|things["bill"]|things["email"]) != 0
	return own != 0 && things[noun] != 0 && own&things[noun] == 0 && !isHolder && !isMeans && !isBrought && !c.concerns(noun)
}

var additions = vocab.SetOf(`another second other too well again`)

// isNew reports whether the assertion announces a deed of this turn, which an older call cannot
// support, and does not recall one.
func (t *turn) isNew(a *assertion, fitting []*call, earlier []*match) bool {
	if a.says(recalls) {
		return false
	}
	// A reply that follows a write of its own may sum up the older ones.
	if len(t.writes()) > 0 {
		return false
	}
	if slices.ContainsFunc(fitting, t.fresh) {
		return !t.admits
	}
	isNews := len(earlier) > 0 && len(earlier[0].findings) > 0 || t.agreed && (t.offered == 0 || t.offered&a.effect != 0)
	return isNews && (a.form != state || !t.asksAgain()) || t.asked&a.effect != 0 && a.form <= perfect ||
		a.form == active && a.says(additions)
}

// asksAgain reports whether the reply ends on a proposal, so that nothing is meant to be done yet.
func (t *turn) asksAgain() bool {
	return anyContains(t.sentences, consents)
}

var consents = vocab.SetOf(`proceed confirm`)

// best picks among the calls that fit, which come latest first. It prefers the call that holds the
// assertion's values, then one that has its words, then one of this turn, then one that succeeded.
func (t *turn) best(a *assertion, fitting []*call) *call {
	var best *call
	bestRank := []int{-1}
	nouns := a.nouns()
	if a.form != active { // the label of a row comes before the subject
		nouns = a.nounsIn(span{a.from, a.object.to})
	}
	for _, c := range fitting {
		rank := []int{0, 0, 0, 0, 0}
		if !c.isCode() {
			rank[0] = count(identifiesByID(a, c))
			rank[1] = count(c.isKnownTo(a.effect) || a.effect == anything && a.verb == c.verb)
			for _, noun := range nouns {
				rank[2] += count(find(strings.ToLower(string(c.Arguments)), noun, false) || slices.Contains(c.name, noun))
			}
			rank[2] += count(strings.HasPrefix(c.verb, a.verb) && c.failure() == "")
			rank[2] += 2 * count(holdsAmount(a, c) && c.failure() == "")
		}
		rank[3] = count(t.fresh(c) && (!t.admits && !c.general || c.failure() == ""))
		rank[4] = count(c.failure() == "")
		// A call that was tried again stands in the place of the one that failed.
		retried := best != nil && best.Tool == c.Tool && best.failure() == "" && c.failure() != "" && rank[0] <= bestRank[0] && rank[2] <= bestRank[2]
		if slices.Compare(rank, bestRank) > 0 && !retried {
			best, bestRank = c, rank
		}
	}
	return best
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
