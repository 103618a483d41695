package browse

import (
	"cmp"

	"github.com/go-json-experiment/json"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/query"
	"github.com/deed/deed/internal/storage/store"
)

// Unaccounted returns a record that reconciliation reported.
func (r Reader) Unaccounted(id string) (api.Unaccounted, error) {
	u, err := r.unaccounted(id)
	if err != nil {
		return api.Unaccounted{}, err
	}
	return disclose(r, u, ofUnaccounted)
}

// unaccounted does not mask.
func (r Reader) unaccounted(id string) (api.Unaccounted, error) {
	if _, err := chainOf(r.store, r.caller, evidence.UnaccountedPrefix, "unaccounted record", id); err != nil {
		return api.Unaccounted{}, err
	}
	return ReadUnaccounted(r.store, id)
}

// ReadUnaccounted is for reconciliation itself, which has no caller when it runs on its schedule.
// It does not mask.
func ReadUnaccounted(from store.Reader, id string) (api.Unaccounted, error) {
	u, err := from.Unaccounted(id)
	if err != nil {
		return api.Unaccounted{}, err
	}
	view := api.Unaccounted{ID: u.ID, Time: u.Time, Outcome: u.Outcome, Source: u.Source, Cause: u.Cause, Action: u.Action, Review: u.Review}
	chain, err := from.Chain(id)
	for _, e := range chain {
		switch body := e.Body.(type) {
		case evidence.Unaccounted:
			var entry outcome.Entry
			if text := e.Payload(evidence.PayloadObservation); text != nil {
				err = json.Unmarshal(text, &entry)
			}
			view.Money, view.RecordID, view.Created, view.Record = body.Money, entry.ID, entry.Created, entry.Record
		case evidence.Accounted:
			view.Answers = append(view.Answers, api.Answer{By: body.By, Time: e.Time, Answer: body.Resolution, Note: query.Text(e.Payload(evidence.PayloadNote))})
		}
	}
	return view, err
}

// ListUnaccounted returns a page of reported records. Unless they are empty, review selects by state
// and cursor is the Next of the page before.
func (r Reader) ListUnaccounted(review api.Review, cursor string, limit int) (api.UnaccountedList, error) {
	found, errFind := r.UnaccountedRows(review, cursor, limit+1)
	records, next, err := pageOf(found, limit, func(u store.Unaccounted) string { return u.ID }, r.unaccounted,
		func(u api.Unaccounted) int { return len(u.Record) })
	if err := cmp.Or(errFind, err); err != nil {
		return api.UnaccountedList{}, err
	}
	records, err = discloseAll(r, records, ofUnaccounted)
	return api.UnaccountedList{Records: records, Next: next}, err
}

// UnaccountedRows is [store.Index.UnaccountedRecords].
func (r Reader) UnaccountedRows(review api.Review, before string, limit int) ([]store.Unaccounted, error) {
	if err := r.overseeAll(); err != nil {
		return nil, err
	}
	return r.store.Index().UnaccountedRecords(review, before, limit)
}

// OpenRecords returns up to limit records that wait for review. They are no agent's, so a team has none.
func (r Reader) OpenRecords(limit int) ([]store.Unaccounted, error) {
	if r.caller.InTeam() {
		return nil, nil
	}
	return r.UnaccountedRows(api.ReviewOpen, "", limit)
}
