package export

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/service/report"
	"github.com/deed/deed/internal/storage/store"
)

// Report writes the printable page of the actions that match a filter, as of one checkpoint. Its period
// is the filter's, and scope says the rest of the filter in words. For tools, see [report.Report.Tools].
func (ex *Exporter) Report(ctx context.Context, out io.Writer, x Export, filter store.Filter, scope, tools []string) error {
	return ex.spool(ctx, out, func(ctx context.Context, w io.Writer) error {
		page := &report.Report{Filter: filter, Scope: scope, Tools: tools}
		if err := ex.withView(ctx, func(v *view) error { return v.fill(page, x) }); err != nil {
			return err
		}
		return page.Write(w)
	})
}

func (v *view) fill(page *report.Report, x Export) error {
	page.Filter.Now, page.Filter.Before = v.now, ""
	page.Checkpoint, page.Key, page.Policies.Document = v.signed, v.signer.Public.String(), v.Document
	if err := errors.Join(v.addEvents(page), v.addConversations(page, x)); err != nil {
		return err
	}
	var done int64
	return v.Index().EachAction(page.Filter, func(a action.State) error {
		done++
		x.report(done, 0)
		asked, err := page.Policies.Asked(a, v.Chain)
		if err != nil {
			return err
		}
		a.Money = cmp.Or(a.Money, asked)
		return page.Add(a, func() ([]evidence.Entry, error) { return x.shown(v.Reader, a.Agent, a.ID) })
	})
}

// addConversations adds those that can have an unsupported reply. Such a reply opens a review of its
// conversation, unless it is unsupported only by a mismatch, which is reviewed as an action.
func (v *view) addConversations(page *report.Report, x Export) error {
	if !page.ListsReplies() {
		return nil
	}
	talks, err := v.ReviewedConversations(page.Filter.Since)
	if err != nil {
		return err
	}
	runs := map[string]bool{}
	for _, talk := range talks {
		runs[talk.Run] = true
	}
	// The action can be older than the period in which the reply speaks of it.
	mismatches := store.Filter{Outcome: evidence.Mismatch, Agent: page.Filter.Agent, Agents: page.Filter.Agents, Now: v.now}
	err = v.Index().EachAction(mismatches, func(a action.State) error {
		runs[a.Run] = true
		return nil
	})
	if err != nil {
		return err
	}
	for _, run := range slices.Sorted(maps.Keys(runs)) {
		if err := v.addConversation(page, x, run); err != nil {
			return err
		}
	}
	return nil
}

func (v *view) addConversation(page *report.Report, x Export, run string) error {
	talk, err := v.Conversation(run)
	if err != nil || talk.Run == "" || talk.Time.Before(page.Filter.Since) {
		return err
	}
	chain, err := x.shown(v.Reader, talk.Agent, evidence.ConversationOf(run))
	if err != nil {
		return err
	}
	return page.AddConversation(chain)
}

// addEvents adds the policy that was in force when the period began, those loaded in it, and rollbacks.
func (v *view) addEvents(page *report.Report) error {
	events, err := v.chain(evidence.PolicyStream)
	if err != nil {
		return err
	}
	ofLog, err := v.chain(evidence.LogStream)
	if err != nil {
		return err
	}
	var loads []evidence.Entry
	for _, e := range events {
		_, loaded := e.Body.(evidence.PolicyLoaded)
		switch {
		case loaded && e.Time.Before(page.Filter.Since):
			loads = []evidence.Entry{e}
		case loaded && page.Covers(e.Time):
			loads = append(loads, e)
		}
	}
	rollbacks := slices.DeleteFunc(ofLog, func(e evidence.Entry) bool { return !page.MayHaveLost(e) })
	for _, e := range append(loads, rollbacks...) {
		if err := page.AddEvent(e); err != nil {
			return err
		}
	}
	return nil
}

// shown returns the events of an agent's action, as a table or a report may show them.
func (x Export) shown(r store.Reader, agent, id string) ([]evidence.Entry, error) {
	chain, err := r.Chain(id)
	switch {
	case err != nil:
		return nil, err
	case x.Withhold:
		for i := range chain {
			chain[i].Held = nil
		}
	case x.Mask != nil:
		chain = x.Mask(agent, chain)
	}
	return chain, nil
}
