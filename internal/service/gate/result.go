package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/footprint/sql"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/core/replay"
	"github.com/deed/deed/internal/core/sensitive"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/problem"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

// A result is the end of an execution, scanned and ready to record.
type result struct {
	body     evidence.Result
	payloads map[string][]byte
}

// newResult takes the SQL of the call, whose secret columns a scan of its output alone could miss.
func newResult(r api.Result, statements ...sql.Statement) *result {
	if carriers, found := sql.CarriersOf(statements, sensitive.IsSecretName); found {
		r.Output = sensitive.Columns(carriers).Redact(r.Output)
	}
	found := sensitive.ScanResult(r.Output)
	payloads := map[string][]byte{evidence.PayloadOutput: r.Output, evidence.PayloadClaim: present(r.Claim)}
	redactScanned(payloads, evidence.PayloadOutput, found, nil)
	return &result{
		evidence.Result{Status: r.Status, Secrets: found.Secrets, Personal: found.Personal, Instructions: found.Instructions},
		payloads,
	}
}

// reported returns the event that adds the result to an action's chain.
func (r *result) reported(chain []evidence.Entry) ledger.Draft {
	body := evidence.Reported{Result: r.body, InDoubt: r.body.Status == evidence.ExecutionUnknown && unrepeatable(chain)}
	return ledger.Draft{Stream: chain[0].Stream, Body: body, Payloads: unlessErased(chain, r.payloads)}
}

// unlessErased keeps what arrives late for an erased action out of the ledger.
func unlessErased(chain []evidence.Entry, payloads map[string][]byte) map[string][]byte {
	if replay.Has[evidence.Erased](chain) {
		return nil
	}
	return payloads
}

// Report records the agent's account of how a call ended. It is never refused: the result of a
// call that was not allowed, or a second and different result, is recorded as a violation.
func (g *Gate) Report(ctx context.Context, c auth.Caller, id string, report api.Result) (api.Action, error) {
	if err := cmp.Or(c.May(auth.Act), checkStatus(report.Status)); err != nil {
		return api.Action{}, err
	}
	statements, err := g.secretQueries(ctx, id)
	if err != nil {
		return api.Action{}, err
	}
	r := newResult(report, statements...)
	var latest evidence.Entry            // of the action's reports
	repeated := map[evidence.Hash]bool{} // for each that r has been compared with
	change := func(tx *ledger.Tx, chain []evidence.Entry) error {
		a := action.Fold(chain)
		if a.Agent != c.Name {
			return problem.Named(store.ErrNotFound, "action", id)
		}
		if a.Reported == report.Status {
			if replay.Has[evidence.Erased](chain) { // nothing is left that could show it to differ
				return nil
			}
			latest = a.Report
			same, compared := repeated[latest.Hash]
			if !compared {
				return errUncompared
			}
			if same {
				return nil
			}
		}
		r.body.Violation = !a.MayRun() || a.Finished() && a.Via != evidence.ViaDeed
		draft := r.reported(chain)
		draft.Request = c.Request()
		tx.Add(draft)
		return nil
	}
	reported, err := g.changeAction(ctx, c, id, change)
	for errors.Is(err, errUncompared) {
		repeated[latest.Hash] = r.repeats(latest)
		reported, err = g.changeAction(ctx, c, id, change)
	}
	if err != nil {
		return api.Action{}, err
	}
	return g.checkClaim(ctx, reported)
}

// secretQueries parses an action's SQL again, if that names a secret column.
func (g *Gate) secretQueries(ctx context.Context, id string) ([]sql.Statement, error) {
	chain, err := g.store.Guess(ctx).Chain(id) // what a call asked for never changes
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	decision := action.Fold(chain).Decided
	if decided, _ := decision.Body.(evidence.Decided); err != nil || len(decided.Tables) == 0 {
		return nil, err
	}
	isSecret := func(column string) bool { return sensitive.IsSecretName(column[strings.LastIndexByte(column, '.')+1:]) }
	recorded := action.Payload[policy.Findings](decision, evidence.PayloadFacts).Footprint.SQL
	if !slices.ContainsFunc(recorded, func(s sql.Statement) bool { return slices.ContainsFunc(s.Columns, isSecret) }) {
		return nil, nil
	}
	call, tool, err := recordedCall(g.store.Read(ctx), chain)
	return g.Policy().IntentInput(call, tool).Footprint.SQL, err
}

// errUncompared means that the result may repeat an earlier report. Comparing two large outputs takes
// too long for the head to be held.
var errUncompared = errors.New("the result has not been compared with the action's latest report")

// repeats reports whether an earlier report has the same output and claim.
func (r *result) repeats(earlier evidence.Entry) bool {
	return sameJSON(earlier.Payload(evidence.PayloadOutput), r.payloads[evidence.PayloadOutput]) &&
		sameJSON(earlier.Payload(evidence.PayloadClaim), r.payloads[evidence.PayloadClaim])
}

// Claim records a call after the fact. Its verdict stops nothing, but one that an enforced agent
// would not have been allowed is a violation.
func (g *Gate) Claim(ctx context.Context, c auth.Caller, claim api.Claim) (api.Action, error) {
	return g.ClaimSighted(ctx, c, claim, Sighting{})
}

// ClaimSighted is [Gate.Claim] for a call in a trace. If Deed knows the call already, it joins that action.
func (g *Gate) ClaimSighted(ctx context.Context, c auth.Caller, claim api.Claim, seen Sighting) (api.Action, error) {
	status := cmp.Or(claim.Status, evidence.ExecutionOK)
	if err := cmp.Or(checkStatus(status), checkTime(claim.Time, g.Now())); err != nil {
		return api.Action{}, err
	}
	seen.claimed = callersTime(claim.Time)
	ran := &api.Result{Status: status, Output: claim.Output, Claim: claim.Claim}
	d, err := g.submit(ctx, c, claim.ActionRequest, evidence.ViaClaim, seen, ran)
	if err != nil {
		return api.Action{}, err
	}
	return g.checkClaim(ctx, d.view())
}
