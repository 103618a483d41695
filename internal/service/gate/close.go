package gate

import (
	"context"
	"errors"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/problem"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

// CloseRun ends a run, and compares what was done with a structured plan. Its holds stay open, for
// a later run to take up. Closing a closed run changes nothing.
func (g *Gate) CloseRun(ctx context.Context, c auth.Caller, id string) (api.Run, error) {
	return g.closeRun(ctx, c, id, false)
}

// AbortRun is [Gate.CloseRun] for a run whose task was given up. It ends the holds that the run made or rejoined.
func (g *Gate) AbortRun(ctx context.Context, c auth.Caller, id string) (api.Run, error) {
	return g.closeRun(ctx, c, id, true)
}

var errRunMoved = errors.New("the run's calls keep coming; close it once they have stopped")

func (g *Gate) closeRun(ctx context.Context, c auth.Caller, id string, aborted bool) (api.Run, error) {
	if err := c.May(auth.Act); err != nil {
		return api.Run{}, err
	}
	turn := g.turnOf(c.Name)
	for attempt := range maxEvaluations {
		if attempt == 1 { // as in settle
			turn.Lock()
			defer turn.Unlock()
		}
		compared, err := compareRun(g.store.Read(ctx), c, id)
		if err != nil {
			return api.Run{}, err
		}
		run, err := g.changeRun(ctx, c, id, func(tx *ledger.Tx, run action.Run) error {
			return compared.close(tx, c, run, aborted)
		})
		if !errors.Is(err, errRunMoved) {
			return run, err
		}
	}
	return api.Run{}, problem.Conflict("%v", errRunMoved)
}

// A comparison is how a run's actions stood to its plan, a moment before the head was taken.
type comparison struct {
	plan       evidence.Hash
	structured bool // without which the rest is zero
	heads      map[string]evidence.Hash
	ran        map[string]bool
	notTaken   []int
	notPlanned []string
}

func compareRun(r store.Reader, c auth.Caller, id string) (compared comparison, err error) {
	run, err := r.Run(id)
	if errors.Is(err, store.ErrNotFound) || err == nil && (run.Closed || !c.Sees(run.Agent)) {
		return compared, nil // which the change finds too
	}
	if err != nil {
		return compared, err
	}
	chain, err := r.Chain(id)
	if err != nil {
		return compared, err
	}
	planned := action.LastWith(chain, evidence.PayloadPlan)
	plan := planned.Payload(evidence.PayloadPlan)
	compared.plan, compared.structured = planned.Hash, present(plan).Kind() == '{'
	if !compared.structured {
		return compared, nil
	}
	// The heads come first, so that an action which moves on meanwhile is looked at again.
	compared.heads, err = r.HeadsOfRun(id)
	if err != nil {
		return compared, err
	}
	actions, err := r.ActionsOfRun(id)
	if err != nil {
		return compared, err
	}
	compared.ran = map[string]bool{}
	for _, a := range actions {
		compared.ran[a.ID] = a.Execution != evidence.ExecutionNone
	}
	compared.notTaken, compared.notPlanned, err = compareWithPlan(r, plan, actions)
	return compared, err
}

// confirm fails unless the comparison holds for a run whose actions have these heads.
func (compared comparison) confirm(tx *ledger.Tx, run action.Run, heads map[string]evidence.Hash) error {
	if run.Plan != compared.plan {
		return errRunMoved
	}
	for id, head := range heads {
		if !compared.structured || compared.heads[id] == head {
			continue
		}
		a, err := tx.Action(id)
		if err != nil {
			return err
		}
		if ran, known := compared.ran[id]; !known || ran != (a.Execution != evidence.ExecutionNone) {
			return errRunMoved
		}
	}
	return nil
}

func (compared comparison) close(tx *ledger.Tx, c auth.Caller, run action.Run, aborted bool) error {
	var held []action.State
	var err error
	if aborted {
		held, err = holdsOfRun(tx, run.ID)
	}
	if err != nil || run.Closed {
		endHolds(tx, held)
		return err
	}
	heads, err := tx.HeadsOfRun(run.ID)
	if err != nil {
		return err
	}
	if err := compared.confirm(tx, run, heads); err != nil {
		return err
	}
	endHolds(tx, held)
	for _, a := range held {
		if a.Run != run.ID {
			continue
		}
		tip, err := tx.Tip(a.ID)
		if err != nil {
			return err
		}
		heads[a.ID] = tip.Hash
	}
	tx.Add(ledger.Draft{Stream: run.ID, Request: c.Request(), Body: evidence.RunClosed{
		By: c.Name, Aborted: aborted, Heads: heads, StepsNotTaken: compared.notTaken, ActionsNotPlanned: compared.notPlanned,
	}})
	return nil
}
