package console

import (
	"errors"
	"html/template"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/replay"
	"github.com/deed/deed/internal/core/view"
	"github.com/deed/deed/internal/service/export"
	"github.com/deed/deed/verify"
)

type actionPage struct {
	*card
	Timeline  []eventRow
	Policies  []policyInForce
	Report    *verify.Report
	Unchecked string // why there is no report
}

// meanings say what each of the seven checks establishes.
var meanings = map[verify.Check]string{
	verify.WellFormed: "Events are of legal types, in a legal order",
	verify.Contract:   "Allowed only while the contract was in force",
	verify.Scope:      "What ran is the very call that was allowed",
	verify.NullEffect: "Nothing ran under a denial or an open hold",
	verify.Integrity:  "Hashes, proofs and signatures verify",
	verify.Envelope:   "Every input of each verdict is on record",
	verify.Replay:     "Deciding again gives the same verdicts",
}

func (actionPage) Meaning(check verify.Check) string { return meanings[check] }

func (c *Console) action(r *request) error {
	f, err := r.frame("/actions", "Action")
	if err != nil {
		return err
	}
	var page actionPage
	if page.card, err = c.card(r, f, r.id(), "/actions/"+r.id()); err != nil {
		return err
	}
	f.Title = view.Line(page.Action.Tool, longestName)
	if !r.read.Revealed() {
		f.Refresh = page.Home
	}
	page.Timeline = timeline(slices.Concat(page.run, page.chain))

	if page.Policies, err = c.policiesOf(r, page.chain); err != nil {
		return err
	}

	// The rest of the page is worth showing even if no packet can be made, and says so.
	if page.Report, err = r.read.Verify(r.id()); err != nil {
		c.Log.Warn("cannot make a packet", "action", r.id(), "error", err)
		page.Unchecked = "No packet could be made, so nothing was checked. The server's log says why."
	}
	return r.render("action", page)
}

// A policyInForce is a policy under which an action was decided, cut down to what bore on it.
type policyInForce struct {
	*policyView
	Contract evidence.Contract
	Decided  evidence.Decided // last, under this policy
	rules    []string
}

// policiesOf returns the policies of an action's decisions, in order. A hold that outlasts a reload has two.
func (c *Console) policiesOf(r *request, chain []evidence.Entry) (all []policyInForce, err error) {
	for _, e := range chain {
		decided, ok := e.Body.(evidence.Decided)
		if !ok {
			continue
		}
		var contract evidence.Contract
		text, err := r.read.Document(e.Documents[evidence.DocumentContract])
		if err == nil {
			err = json.Unmarshal(text, &contract)
		}
		if err != nil {
			return nil, err
		}
		if len(all) == 0 || all[len(all)-1].Contract.Policy != contract.Policy {
			all = append(all, policyInForce{})
		}
		p := &all[len(all)-1]
		p.Contract, p.Decided, p.rules = contract, decided, action.Union(p.rules, decided.Rules...)
	}
	for i := range all {
		p := &all[i]
		if p.policyView, err = c.policyView(r, p.Contract.Policy); err != nil {
			return nil, err
		}
		p.keep(p.rules, p.Decided.Outcome)
	}
	return all, nil
}

// revealing shows a page unmasked, once that is on record. The answer is to a POST, so there is no
// address that shows it again unrecorded.
func revealing(page func(*Console, *request) error) func(*Console, *request) error {
	return func(c *Console, r *request) (err error) {
		if r.read, err = r.read.Reveal(r.id()); err != nil {
			return err
		}
		return page(c, r)
	}
}

// linkTo returns the page of a stream, if it has one.
func linkTo(stream string) string {
	for prefix, page := range map[string]string{evidence.ActionPrefix: "/actions/", evidence.RunPrefix: "/runs/", evidence.UnaccountedPrefix: "/inbox/"} {
		if strings.HasPrefix(stream, prefix) {
			return page + stream
		}
	}
	return ""
}

func (c *Console) packet(r *request) error {
	err := c.download(r, r.id()+".json", "application/json", func(w io.Writer) error {
		return r.read.Packet(w, r.id(), r.FormValue("payloads") == "withhold")
	})
	if errors.Is(err, export.ErrTooLarge) {
		return api.Problemf(http.StatusUnprocessableEntity, "%v", err)
	}
	return err
}

// An eventRow is one event, for people.
type eventRow struct {
	Time     time.Time
	Leaf     int64
	Type     string
	Hash     evidence.Hash
	Trust    evidence.Trust
	Summary  string
	Link     string
	Payloads []member
}

// timeline shows events in the order of the log.
func timeline(entries []evidence.Entry) []eventRow {
	slices.SortFunc(entries, replay.ByLeaf)
	rows := make([]eventRow, len(entries))
	for i, e := range entries {
		rows[i] = eventRowOf(e)
		for _, name := range slices.Sorted(maps.Keys(e.Payloads)) {
			shown := member{Name: visible(name, nil), Value: template.HTML("<i>erased</i>")}
			if text := e.Payload(name); text != nil {
				shown.Value = excerpt(text)
			}
			rows[i].Payloads = append(rows[i].Payloads, shown)
		}
	}
	return rows
}

func eventRowOf(e evidence.Entry) eventRow {
	m := eventRow{Time: e.Time, Leaf: e.Index, Type: e.Type, Hash: e.Hash, Trust: e.Trust(), Summary: view.Event(e.Body), Link: linkTo(e.Stream)}
	if m.Summary == e.Type {
		m.Summary = words(e.Type)
	}
	switch body := e.Body.(type) {
	case evidence.Revealed:
		m.Link = linkTo(body.Of)
	case evidence.PolicyLoaded:
		m.Link = "/policies/" + e.Documents[evidence.DocumentPolicy].String()
	}
	return m
}
