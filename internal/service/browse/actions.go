package browse

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/problem"
	"github.com/deed/deed/internal/storage/store"
)

// ActionChain returns an action's chain and the task of its run. It takes the store's reader so that
// the gate can read an action inside a transaction, under the same rule as every other read.
func ActionChain(from store.Reader, c auth.Caller, id string) (chain []evidence.Entry, task string, err error) {
	if chain, err = chainOf(from, c, evidence.ActionPrefix, "action", id); err != nil {
		return nil, "", err
	}
	request, ok := chain[0].Body.(evidence.Requested)
	if !ok {
		return nil, "", problem.Named(store.ErrNotFound, "action", id)
	}
	if request.Alone {
		return chain, "", nil
	}
	run, err := from.Chain(request.Run)
	if err != nil {
		return nil, "", err
	}
	return chain, action.Payload[string](run[0], evidence.PayloadTask), nil
}

// Action returns an action as it stands.
func (r Reader) Action(id string) (api.Action, error) {
	a, err := r.action(id)
	if err != nil {
		return api.Action{}, err
	}
	return r.Disclose(a)
}

// action does not mask.
func (r Reader) action(id string) (api.Action, error) {
	chain, task, err := ActionChain(r.store, r.caller, id)
	if err != nil {
		return api.Action{}, err
	}
	a := ShownTo(r.caller, chain, View(chain, task, r.now()))
	if a.Review != api.ReviewNone {
		a.Told, err = r.told(a)
	}
	return a, err
}

// Wait returns an action once it is no longer busy, or as it stands when the time is up.
func (r Reader) Wait(id string, timeout time.Duration, busy func(api.Action) bool) (a api.Action, err error) {
	waiting, stop := context.WithTimeout(r.ctx, timeout)
	defer stop()
	err = r.service.ledger.Await(waiting, id, func() (bool, error) {
		a, err = r.action(id)
		return !busy(a), err
	})
	timedOut := errors.Is(err, context.DeadlineExceeded) && r.ctx.Err() == nil
	if err != nil && !timedOut {
		return api.Action{}, err
	}
	return r.Disclose(a)
}

// A page of large actions ends early, to bound memory.
const maxPageBytes = 8 << 20

// pageOf reads the item of each row, up to a limit. If it leaves some rows, next is the id of the last that it read.
func pageOf[Row, Item any](rows []Row, limit int, id func(Row) string, read func(id string) (Item, error), size func(Item) int) (items []Item, next string, err error) {
	total := 0
	for i, row := range rows {
		if i == limit || total > maxPageBytes {
			return items, id(rows[i-1]), nil
		}
		item, err := read(id(row))
		if err != nil {
			return nil, "", err
		}
		items, total = append(items, item), total+size(item)
	}
	return items, "", nil
}

// Actions returns a page of the actions that match a filter, newest first.
func (r Reader) Actions(filter store.Filter, limit int) (api.ActionList, error) {
	found, errFind := r.find(filter, limit+1)
	actions, next, err := pageOf(found, limit, func(a action.State) string { return a.ID }, r.action,
		func(a api.Action) int { return len(a.Arguments) + len(a.Output) })
	if err := cmp.Or(errFind, err); err != nil {
		return api.ActionList{}, err
	}
	actions, err = discloseAll(r, actions, ofAction)
	return api.ActionList{Actions: actions, Next: next}, err
}

// Run returns a run as it stands.
func (r Reader) Run(id string) (api.Run, error) {
	chain, err := chainOf(r.store, r.caller, evidence.RunPrefix, "run", id)
	if err != nil {
		return api.Run{}, err
	}
	state := action.FoldRun(chain)
	run := api.Run{
		ID: id, Agent: state.Agent, Time: state.Time, Task: action.Payload[string](chain[0], evidence.PayloadTask),
		Plan: action.LastWith(chain, evidence.PayloadPlan).Payload(evidence.PayloadPlan),
	}
	if run.Contract, err = r.store.Contract(state.Contract); err != nil {
		return api.Run{}, err
	}
	if run.Tokens, err = r.store.Tokens(id); err != nil {
		return api.Run{}, err
	}
	for _, e := range chain {
		if closed, ok := e.Body.(evidence.RunClosed); ok {
			run.StepsNotTaken, run.ActionsNotPlanned = closed.StepsNotTaken, closed.ActionsNotPlanned
		}
	}
	switch {
	case state.Revoked:
		run.Status = api.RunRevoked
	case state.Closed:
		run.Status = api.RunClosed
	case r.now().Before(run.Contract.NotAfter):
		run.Status = api.RunOpen
	default:
		run.Status = api.RunExpired
	}
	return disclose(r, run, ofRun)
}

// Runs returns a page of the runs that [store.Index.Runs] finds.
func (r Reader) Runs(filter store.Filter, limit int) (list api.RunList, err error) {
	filter, err = r.narrow(filter)
	if err != nil {
		return list, err
	}
	ids, errFind := r.store.Index().Runs(filter, limit+1)
	list.Runs, list.Next, err = pageOf(ids, limit, func(id string) string { return id }, r.Run,
		func(run api.Run) int { return len(run.Task) + len(run.Plan) })
	return list, cmp.Or(errFind, err)
}
