package readback

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/query"
	"github.com/deed/deed/internal/core/outcome/ruling"
	"github.com/deed/deed/internal/core/sensitive"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

const (
	defaultPeriod = 24 * time.Hour
	reportsAtOnce = 100 // in one of the ledger's transactions
)

// A listing is a check whose source can list all its records.
type listing struct {
	plan  *outcome.Plan
	index int
	check *outcome.Check
}

func (s *Service) listings() []listing {
	var all []listing
	for _, plan := range s.policy.Load().Outcomes() {
		for i, check := range plan.Checks() {
			if check.Reconciliation() != nil {
				all = append(all, listing{plan, i, check})
			}
		}
	}
	return all
}

// Reconcile reports each record of a period that no authorised action accounts for.
func (s *Service) Reconcile(ctx context.Context, request Request, by string, in api.ReconcileRequest) ([]api.Reconciliation, error) {
	to := cmp.Or(in.To, s.ledger.Now()).UTC()
	from := cmp.Or(in.From, to.Add(-defaultPeriod)).UTC()
	listings := slices.DeleteFunc(s.listings(), func(l listing) bool { return in.Outcome != "" && l.plan.ID() != in.Outcome })
	switch {
	case !from.Before(to):
		return nil, api.Problemf(http.StatusBadRequest, "the period must begin before it ends")
	case len(listings) == 0 && in.Outcome != "":
		return nil, api.Problemf(http.StatusBadRequest, "no outcome named %.100q has a check with reconcile", in.Outcome)
	case len(listings) == 0:
		return nil, api.Problemf(http.StatusBadRequest, "no outcome has a check with reconcile; add one to the config")
	}
	var reports []api.Reconciliation
	var done []evidence.Reconciled
	for _, l := range listings {
		report, err := s.reconcileRequested(ctx, l, period{from, to})
		if err != nil {
			return nil, err
		}
		reports = append(reports, report)
		if report.Error == "" {
			done = append(done, l.reconciled(report))
		}
	}
	return reports, s.ledger.Append(ctx, func(tx *ledger.Tx) error {
		if stream, err := request.Replayed(tx); err != nil || stream != "" {
			return err
		}
		for _, body := range done {
			body.By = by
			tx.Add(ledger.Draft{Stream: evidence.ReconciliationStream, Body: body, Request: request.Request()})
		}
		return nil
	})
}

func (l listing) reconciled(r api.Reconciliation) evidence.Reconciled {
	return evidence.Reconciled{Outcome: r.Outcome, Check: l.index, From: r.From, To: r.To, Records: r.Records, Unaccounted: len(r.Unaccounted)}
}

// reconcileRequested makes a source's failure the report's error, not its own.
func (s *Service) reconcileRequested(ctx context.Context, l listing, p period) (api.Reconciliation, error) {
	entries, err := s.listRequested(ctx, l, p)
	if ctx.Err() == nil {
		s.noteRun(l, p, err)
	}
	if err != nil {
		return api.Reconciliation{Outcome: l.plan.ID(), Source: l.check.Source(), From: p.from, To: p.to, Error: message(err)}, ctx.Err()
	}
	report, _, err := s.reconcile(ctx, l, p, entries)
	return report, err
}

// reconcile accounts for a period's records. It also returns the time up to which none is left waiting.
func (s *Service) reconcile(ctx context.Context, l listing, p period, entries []outcome.Entry) (report api.Reconciliation, through time.Time, err error) {
	s.learnOrigins(ctx, l.check)
	report = api.Reconciliation{Outcome: l.plan.ID(), Source: l.check.Source(), From: p.from, To: p.to, Records: len(entries)}

	// An action that is ruled on meanwhile must be seen as unsettled or as an owner, so this comes first.
	reader := s.ledger.Store().Read(ctx)
	unsettled, err := reader.Unsettled()
	if err != nil {
		return report, p.from, err
	}
	var suspects, unowned []outcome.Entry
	for _, entry := range entries {
		finding, err := s.account(reader, l, entry)
		switch {
		case err != nil:
			return report, p.from, err
		case finding.Cause == "":
			report.Accounted++
		case finding.Action != "":
			suspects = append(suspects, entry)
		case entry.Ignored:
			report.Ignored++
		default:
			unowned = append(unowned, entry)
		}
	}
	waiting, err := s.awaited(ctx, l, unsettled, unowned)
	if err != nil {
		return report, p.from, err
	}
	if err := s.ruleAgain(ctx, l, p, unowned, waiting); err != nil {
		return report, p.from, err
	}
	through = p.to
	for _, entry := range unowned {
		if !waiting[entry.ID] {
			suspects = append(suspects, entry)
			continue
		}
		report.Waiting++
		if !p.holds(entry.Created) {
			through = p.from
		} else if entry.Created.Before(through) {
			through = entry.Created
		}
	}
	if report.Unaccounted, err = s.report(ctx, l, suspects); err != nil {
		return report, p.from, err
	}
	report.Accounted += len(suspects) - len(report.Unaccounted)
	return report, through, nil
}

// account says why nothing authorised accounts for a record. The cause is empty if something does.
func (s *Service) account(reader store.Reader, l listing, entry outcome.Entry) (evidence.Unaccounted, error) {
	u := evidence.Unaccounted{
		Outcome: l.plan.ID(), Source: l.check.Source(), Record: s.tag(l.check.Record(entry.ID)), Money: entry.Money, Cause: "no_action",
	}
	proofs, err := s.proofs(reader, l.check, entry.ID)
	if err != nil || len(proofs) == 0 {
		return u, err
	}
	proof := proofs[0]
	a, err := reader.Action(proof.Action)
	u.Action = a.ID
	switch {
	case proof.Surplus:
		u.Cause = "duplicate"
	case !a.Authorised():
		u.Cause = "unauthorised"
	default:
		u.Cause = ""
	}
	return u, err
}

// awaited returns the ids of records that some actions may have made, one for each action.
func (s *Service) awaited(ctx context.Context, l listing, actions []string, entries []outcome.Entry) (map[string]bool, error) {
	waiting := map[string]bool{}
	var records []jsontext.Value
	for _, entry := range entries {
		records = append(records, entry.Record)
	}
	for _, action := range actions {
		if len(waiting) == len(entries) {
			break
		}
		c, _, err := s.open(s.ledger.Store().Read(ctx), action)
		if errors.Is(err, ruling.ErrMissing) {
			continue
		} else if err != nil {
			return nil, err
		}
		for _, read := range c.Reads {
			if !read.Creates() || s.kinship(read.Check, l.check) != oneKind {
				continue
			}
			possible := slices.DeleteFunc(read.Possible(records, s.now()), func(id string) bool { return waiting[id] })
			if len(possible) == 0 {
				continue
			}
			if records, err := findable(ctx, read, l.check.Source(), s.readBack); err == nil { // otherwise any of them may be its own
				found := read.IDs(records)
				possible = slices.DeleteFunc(possible, func(id string) bool { return !slices.Contains(found, id) })
			}
			if len(possible) > 0 {
				waiting[possible[0]] = true
			}
		}
	}
	return waiting, nil
}

// report records those of the suspects that are still unaccounted for, each only the first time.
func (s *Service) report(ctx context.Context, l listing, suspects []outcome.Entry) ([]api.Unaccounted, error) {
	var reported []api.Unaccounted
	for batch := range slices.Chunk(suspects, reportsAtOnce) {
		var ids []string
		err := s.ledger.Append(ctx, func(tx *ledger.Tx) error {
			ids = nil
			for _, entry := range batch {
				id, err := s.reportOnce(tx, l, entry)
				if err != nil {
					return err
				}
				if id != "" {
					ids = append(ids, id)
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			view, err := browse.ReadUnaccounted(s.ledger.Store().Read(ctx), id)
			if err != nil {
				return nil, err
			}
			reported = append(reported, view)
		}
	}
	return reported, nil
}

func (s *Service) reportOnce(tx *ledger.Tx, l listing, entry outcome.Entry) (id string, err error) {
	finding, err := s.account(tx.Reader, l, entry)
	if err != nil || finding.Cause == "" {
		return "", err
	}
	return addUnaccounted(tx, finding, entry)
}

// addUnaccounted reports a record unless it has been reported before, and returns the report's id.
func addUnaccounted(tx *ledger.Tx, finding evidence.Unaccounted, entry outcome.Entry) (id string, err error) {
	if earlier, err := tx.UnaccountedRecord(finding.Record); err != nil || earlier.ID != "" {
		return earlier.ID, err
	}
	entry.Record = query.WithoutChoices(entry.Record)
	text, err := json.Marshal(entry)
	if err != nil {
		return "", err
	}
	id = tx.NewStream(evidence.UnaccountedPrefix)
	tx.Add(ledger.Draft{Stream: id, Body: finding, Payloads: map[string][]byte{evidence.PayloadObservation: sensitive.Redact(text)}})
	return id, nil
}
