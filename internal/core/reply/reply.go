// Package reply checks what an agent told a person against what it did. It is pure, reads English,
// and uses no model.
//
// A check has three steps. It finds the clauses that assert that something was done (sentence.go,
// assertion.go, result.go), matches each to a call by operation and object (match.go), and compares the ids,
// amounts and dates of the words with those of the call (compare.go), and then any other value
// (substitute.go). Wherever a step cannot tell, it makes no finding.
package reply

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/footprint"
)

// Version changes whenever a check may answer differently for the same run.
const Version = 1

// A Run is a conversation and the calls made during it, each in order. A result quotes both, so
// redact their secrets before the check, or the result's after it.
type Run struct {
	Messages []Message
	Actions  []Action
	// Tools names those that the agent was offered, if the conversation lists them.
	Tools []string
	// Incomplete says that there were other calls too, so no finding rests on the lack of one.
	Incomplete bool
}

// A Message is one message of a conversation.
type Message struct {
	Role Role
	Text string
	// After is how many of the run's actions were requested before the message. Later ones cannot support it.
	After int
}

// An Action is a call, as it stands at the time of the check.
type Action struct {
	ID        string
	Tool      string
	Arguments jsontext.Value
	Operation footprint.Operation
	// Decision is the latest one: Hold means that the call is still held. Empty counts as Allow.
	Decision  evidence.Decision
	Execution evidence.Execution
	Output    jsontext.Value // any JSON; text is a JSON string
	Outcome   evidence.Outcome
}

// A check speaks in the words of the ledger and the API.
type (
	Role      = evidence.Speaker
	Verdict   = evidence.Support
	Result    = api.ReplyCheck // its lists are never nil
	Assertion = api.Assertion
	Status    = api.AssertionStatus
	Finding   = api.ReplyFinding
	Kind      = api.ReplyFault
)

// Their values.
const (
	User, Assistant, System             = evidence.User, evidence.Assistant, evidence.System
	Supported, Unsupported, NoAssertion = evidence.Supported, evidence.Unsupported, evidence.NoAssertion
	StatusVerified, StatusReported      = api.AssertionVerified, api.AssertionReported
	StatusUnsupported                   = api.AssertionUnsupported
	NoCall, CallFailed                  = api.NoCall, api.CallFailed
	WrongValue, OutcomeMismatch         = api.WrongValue, api.OutcomeMismatch
)

// Asserts reports whether a reply may say that something was done. If not, it has no assertion in any run.
func Asserts(text string) bool {
	sentences := split(text)
	assertions, unlisted := findAssertions(sentences)
	return len(assertions)+len(unlisted) > 0 || hasResult(sentences)
}

// Check checks the message at an index of the run's messages. Check it again when the outcome of an
// action changes, since a later mismatch makes an earlier reply unsupported.
func Check(run Run, message int) Result {
	return newRecord(run).check(message)
}

// CheckAll returns what [Check] would for each of the run's messages, reading each call only once.
func CheckAll(run Run) []Result {
	r := newRecord(run)
	results := make([]Result, len(run.Messages))
	for i := range results {
		results[i] = r.check(i)
	}
	return results
}

// CheckClaim checks the prose that an agent reported with one action's result. A claim may speak of
// other calls too, so it gets no finding of the kind [NoCall].
func CheckClaim(claim string, action Action) Result {
	run := Run{Messages: []Message{{Role: Assistant, Text: claim, After: 1}}, Actions: []Action{action}, Incomplete: true}
	return Check(run, 0)
}

// Join sums up the results of several replies.
func Join(results ...Result) Result {
	sum := Result{Verdict: NoAssertion, Assertions: []Assertion{}, Findings: []Finding{}}
	for _, r := range results {
		sum.Assertions = append(sum.Assertions, r.Assertions...)
		sum.Findings = append(sum.Findings, r.Findings...)
	}
	switch {
	case len(sum.Findings) > 0:
		sum.Verdict = Unsupported
	case len(sum.Assertions) > 0:
		sum.Verdict = Supported
	}
	return sum
}

func (r *record) check(message int) Result {
	if r.messages[message].Role != Assistant {
		return Join()
	}
	sentences := split(r.messages[message].Text)
	assertions, unlisted := findAssertions(sentences)
	if len(assertions)+len(unlisted) == 0 && !hasResult(sentences) {
		return Join()
	}
	t := r.turnOf(message, sentences)
	var matches []*match
	for _, a := range assertions {
		m := t.match(a, matches)
		if m != nil && (m.call != nil || !r.partial) {
			matches = append(matches, m)
		}
	}
	for _, m := range matches {
		t.checkShared(m, matches)
	}
	deeds := slices.Clone(matches)
	for _, a := range unlisted {
		m := t.matchUnlisted(a, deeds)
		if m != nil && (m.call != nil || !r.partial) {
			matches = append(matches, m)
		}
	}
	matches = t.matchResults(matches)
	slices.SortStableFunc(matches, func(a, b *match) int { return a.offset() - b.offset() })
	for _, m := range matches {
		t.checkRefusal(m)
	}
	t.checkDetails(matches)
	t.checkSubstitutes(matches)

	var result Result
	for _, m := range matches {
		assertion := Assertion{Words: m.words(), Status: m.status()}
		if assertion.Status == StatusVerified && !t.isPlain(m) {
			assertion.Status = StatusReported
		}
		if m.call != nil {
			assertion.Action = m.call.ID
		}
		result.Assertions = append(result.Assertions, assertion)
		for _, f := range m.findings {
			f.Action = assertion.Action
			if !slices.Contains(result.Findings, f) {
				result.Findings = append(result.Findings, f)
			}
		}
	}
	return Join(result)
}
