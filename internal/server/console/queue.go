package console

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/view"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/storage/store"
)

// inboxPage is how many holds, reviews and records are listed of each.
const inboxPage = 100

// A queue is what waits for a person, in the order that the inbox lists it.
type queue []group

type group struct {
	Title string
	Items []item
}

func (q queue) items() (all []item) {
	for _, g := range q {
		all = append(all, g.Items...)
	}
	return all
}

// An item is one line of the inbox.
type item struct {
	ID, Title, Who, Why string
	Arguments           string // those that tell it from its neighbours
	Kind                badge
	Money               evidence.Money
	When                string
}

func (it item) Path() string { return inboxPath(it.ID) }

func inboxPath(id string) string { return strings.TrimSuffix("/inbox/"+url.PathEscape(id), "/") }

// String names the item in a sentence, as in: refund for 250.00 USD (customer: cus_7).
func (it item) String() string {
	name := view.Line(it.Title, 60)
	if it.Money.Currency != "" {
		name += " for " + view.Money(it.Money)
	}
	if it.Arguments != "" {
		name += " (" + it.Arguments + ")"
	}
	return name
}

// queue puts the most urgent first. Unaccounted records, and then replies, follow the serious mismatches.
func (r *request) queue() (queue, error) {
	held, open, errInbox := r.read.Inbox(inboxPage)
	records, errRecords := r.read.OpenRecords(inboxPage)
	tools, errTools := r.read.ChangedTools()
	var changes, holds, reviews []item
	for _, name := range tools {
		changes = append(changes, item{ID: evidence.ToolStream(name), Title: name, Who: "Its calls are held", Kind: badge{"Changed", warn}})
	}
	telling := tellingArguments(slices.Concat(held, open))
	for _, a := range held {
		holds = append(holds, r.holdItem(a, telling[a.ID]))
	}
	serious := 0
	for _, a := range open {
		reviews = append(reviews, r.reviewItem(a, telling[a.ID]))
		if a.Violation || a.Severity == "critical" || a.Severity == "high" {
			serious++
		}
	}
	for _, u := range records {
		reviews = slices.Insert(reviews, serious, item{
			ID: u.ID, Title: u.Outcome, Who: u.Source, Why: strings.ToLower(words(u.Cause)), Kind: badge{"Unaccounted", bad},
			Money: u.Money, When: since(r.now, u.Time),
		})
	}
	replies, errReplies := r.replyItems()
	reviews = slices.Insert(reviews, serious+len(records), replies...)
	return queue{{"Changed tools", changes}, {"To approve", holds}, {"To review", reviews}}, errors.Join(errInbox, errRecords, errTools, errReplies)
}

func (r *request) holdItem(a browse.Row, arguments string) item {
	return item{
		ID: a.ID, Title: a.Tool, Who: a.Agent, Why: strings.Join(a.Rules, ", "), Arguments: arguments,
		Kind: badgeOf("decision", a.Decision), Money: cmp.Or(a.Money, a.HeldMoney), When: "expires " + since(r.now, a.Due),
	}
}

func (r *request) reviewItem(a browse.Row, arguments string) item {
	cause := slices.MinFunc(a.ReviewFor, bySeriousness)
	it := item{
		ID: a.ID, Title: a.Tool, Who: a.Agent, Why: strings.Join(a.Rules, ", "), Arguments: arguments,
		Kind: badgeOf("cause", cause), Money: a.Money, When: since(r.now, a.Time),
	}
	switch evidence.Outcome(cause) {
	case a.Outcome:
		it.Why = strings.ToLower(words(a.Reason))
		if a.Severity != "" {
			it.Why += ", " + a.Severity + " severity"
		}
	case evidence.Mismatch, evidence.Failed: // a later ruling has replaced the one that opened the review
		it.Why, it.Kind = "earlier: "+strings.ToLower(it.Kind.Label), outcomeBadge(store.ClassOf(a.State))
	}
	return it
}

func bySeriousness(a, b string) int {
	leastFirst := []string{action.ReviewIntent, string(evidence.Mismatch), action.ReviewViolation}
	return cmp.Compare(slices.Index(leastFirst, b), slices.Index(leastFirst, a))
}

// tellingArguments returns one line of each action's arguments, by its id. Those come first that the
// fewest of these calls share.
func tellingArguments(actions []browse.Row) map[string]string {
	const longestLine, longestOfSeveral = 100, 48
	type use struct{ tool, argument string }
	parsed, uses := make([][]string, len(actions)), map[use]int{}
	for i, a := range actions {
		parsed[i] = splitArguments(a.Arguments)
		for _, argument := range parsed[i] {
			uses[use{a.Tool, argument}]++
		}
	}
	lines := map[string]string{}
	for i, a := range actions {
		arguments := parsed[i]
		slices.SortStableFunc(arguments, func(x, y string) int { return cmp.Compare(uses[use{a.Tool, x}], uses[use{a.Tool, y}]) })
		if len(arguments) > 1 {
			for j, argument := range arguments {
				arguments[j] = view.Line(argument, longestOfSeveral)
			}
		}
		lines[a.ID] = view.Line(strings.Join(arguments, " · "), longestLine)
	}
	return lines
}

// splitArguments returns "name: value" for each member of an object, which may be cut short.
func splitArguments(object string) (all []string) {
	decoder := jsontext.NewDecoder(strings.NewReader(object))
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() == '"' {
		start, end := decoder.InputOffset(), int64(len(object))
		_, err = decoder.ReadToken()
		if err == nil {
			err = decoder.SkipValue()
		}
		if err == nil {
			end = decoder.InputOffset()
		}
		all = append(all, preview(strings.TrimLeft(object[start:end], ", \t\r\n")))
	}
	return all
}
