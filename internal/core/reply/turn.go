package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/core/footprint/vocab"
)

// A turn is one reply and what led up to it.
type turn struct {
	sentences []*sentence
	earlier   []Message
	calls     []*call // those requested before the reply
	since     int     // the position of the first call after the user last spoke
	tools     []string
	partial   bool

	requests []request // the user's open ones, and those of a proposal that the user accepts

	reply   string // in lower case
	request string // the user's last message, in lower case
	order   string // the verb with which that asks for something, if it does

	imperatives vocab.Set // the words of the user's last message that may ask for a deed

	inquires bool   // the user's last message asks a question, and for no deed
	agreed   bool   // the user's last message accepts a proposal
	proposed bool   // that proposal clearly asked for consent to a deed
	offered  effect // what that proposal was for, if it says
	asked    effect // what the user's last message asks for
	acted    bool   // the user's last message tells of something that the user did
	admits   bool   // the reply itself tells of something that was not done

	said      string    // the earlier messages in lower case, once needed
	lately    string    // the latest of them, once needed
	userWords vocab.Set // the words of the user's, once needed
	spoken    *call     // their values, once needed
}

var (
	assents = vocab.SetOf(`yes yeah yep yup ya yea sure ok okay correct right confirm confirmed proceed ahead perfect great good fine
		works work exactly absolutely definitely agreed agree approve alright indeed excellent fantastic awesome ideal suits`)
	thanks    = vocab.SetOf(`thanks thank bye goodbye`)
	proposals = vocab.SetOf(`confirm confirming proceed correct right verify review shall ahead`)
	setbacks  = vocab.SetOf(`cannot unable failed fail fails failing failure failures error except unsuccessful declined denied rejected
		pending awaiting problem trouble skipped blocked ineligible timed expired bounced unfortunately`)
	attempts = vocab.SetOf(`could can did is are was were has have able available possible eligible enough`)
)

// regrets reports whether the sentence tells of something that was not done.
func (s *sentence) regrets() bool { return s.any(s.isSetback) }

func (s *sentence) isSetback(i int) bool {
	isDenial := s.at(i) == "not" && (i == 0 || attempts[s.at(i-1)] || attempts[s.at(i+1)] || isMark(s.at(i-1)))
	return isDenial || setbacks[s.at(i)] && s.at(i-1) != "no"
}

// regretsMore reports whether a sentence tells of a setback, other than in the user's own words for
// the deed or its object, as in "skipped the box" and "the expired sessions".
func (t *turn) regretsMore(s *sentence) bool {
	return s.any(func(i int) bool {
		isObject := s.at(i-1) == "the" && isContent(s.at(i+1)) && strings.Contains(t.request, s.at(i)+" "+s.at(i+1))
		isDeed := slices.Contains(verbsOf(s.at(i)), t.order) && effectOf(t.order) != rejects
		return s.isSetback(i) && !isObject && !isDeed
	})
}

// maxContext is how much of an earlier message is read for a request or a proposal, from its end.
const maxContext = 4000

func (r *record) turnOf(message int, sentences []*sentence) *turn {
	t := &turn{sentences: sentences, earlier: r.messages[:message], tools: r.tools, partial: r.partial}
	t.calls = r.calls[:max(0, min(r.messages[message].After, len(r.calls)))]
	t.reply = strings.ToLower(r.messages[message].Text)
	t.admits = slices.ContainsFunc(sentences, (*sentence).regrets)

	user := lastBy(User, t.earlier)
	if user < 0 {
		return t
	}
	t.since = max(0, min(t.earlier[user].After, len(t.calls)))
	answer := splitEnd(t.earlier[user].Text)
	t.request, t.order = strings.ToLower(t.earlier[user].Text), orderIn(answer)
	t.admits = slices.ContainsFunc(sentences, t.regretsMore)
	t.requests = requestsIn(answer)
	t.asked, t.imperatives = effectOfAll(t.requests), imperativesIn(answer)
	// A message that only gives details leaves the requests of the one before it open.
	if before := lastBy(User, t.earlier[:user]); len(t.requests) == 0 && before >= 0 && !t.wroteSince(t.earlier[before]) {
		t.requests = requestsIn(splitEnd(t.earlier[before].Text))
	}
	t.inquires = t.asked == 0 && slices.ContainsFunc(answer, func(s *sentence) bool { return s.last() == "?" })
	told, _ := findAssertions(answer)
	t.acted = slices.ContainsFunc(told, func(a *assertion) bool { return a.form == active && a.verb != "get" })
	assistant := lastBy(Assistant, t.earlier[:user])
	if assistant < 0 || !accepts(answer) {
		return t
	}
	proposal := splitEnd(t.earlier[assistant].Text)
	offers := requestsIn(proposal)
	t.offered = effectOfAll(offers)
	asks := anyContains(proposal, proposals)
	reported, _ := findAssertions(proposal)
	reports := slices.ContainsFunc(reported, func(a *assertion) bool { return (a.form != state || t.since > 0) && !a.mayTellRefusal() })
	isPolite := anyContains(answer, thanks)
	t.proposed = asks || t.offered != 0
	t.agreed = t.proposed || !reports && !isPolite && !strings.Contains(t.earlier[assistant].Text, "else")
	if t.agreed {
		t.requests = append(t.requests, offers...)
	}
	return t
}

// wroteSince reports whether a write came between an earlier message and this turn.
func (t *turn) wroteSince(m Message) bool {
	return slices.ContainsFunc(t.calls[max(0, min(m.After, t.since)):t.since], (*call).writes)
}

func lastBy(role Role, messages []Message) int {
	for i, m := range slices.Backward(messages) {
		if m.Role == role {
			return i
		}
	}
	return -1
}

func splitEnd(text string) []*sentence { return split(text[max(0, len(text)-maxContext):]) }

// accepts reports whether a message begins by saying yes.
func accepts(message []*sentence) bool {
	if len(message) == 0 {
		return false
	}
	s := message[0]
	for i := range min(len(s.tokens), 8) {
		if negations[s.at(i)] {
			return false
		}
		if assents[s.at(i)] || s.at(i) == "it" && (s.at(i-1) == "do" || s.at(i-1) == "got" || s.at(i-1) == "is" || s.at(i-1) == "'s") {
			return true
		}
	}
	return false
}

func (t *turn) fresh(c *call) bool { return c.position >= t.since }

// writes returns this turn's writes that did not fail.
func (t *turn) writes() []*call {
	return slices.DeleteFunc(slices.Clone(t.calls[t.since:]), func(c *call) bool { return !c.writes() || c.failure() != "" })
}

// wanted returns what the user is waiting for.
func (t *turn) wanted() effect {
	if t.agreed {
		return t.asked | t.offered
	}
	return t.asked
}

// saidBefore returns the earlier messages, in lower case.
func (t *turn) saidBefore() string {
	if t.said == "" {
		var b strings.Builder
		for _, m := range t.earlier {
			b.WriteString(m.Text)
			b.WriteByte('\n')
		}
		t.said = strings.ToLower(b.String())
	}
	return t.said
}

// userSays reports whether the user has written a word for which test is true.
func (t *turn) userSays(test func(word string) bool) bool {
	if t.userWords == nil {
		t.userWords = vocab.Set{}
		for _, m := range t.earlier {
			if m.Role != User {
				continue
			}
			for _, word := range vocab.Words(m.Text) {
				t.userWords[word] = true
			}
		}
	}
	for word := range t.userWords {
		if test(word) {
			return true
		}
	}
	return false
}
