package readback

import (
	"bytes"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/storage/store"
)

// With n equal calls on one parent, each of n rulings would hold n competitors against n records. Mostly
// there is no need: a record goes first to the action whose receipt names it, whatever else that action
// fits. So if every receipt names a record, each competitor is held against that one alone, and only once
// for all the rulings. Leaving out what else it fits can only leave a record unexplained, and never explain
// one. A ruling that is then anything but verified is made again in full.

// A receipt is a finished action's claim to the one record that it names.
type receipt struct {
	check      *outcome.Check
	selection  string
	id         string
	record     jsontext.Value // as it was when it fitted; nil if no ruling has needed it yet
	competitor outcome.Competitor
}

const maxReceipts = 10_000

type receipts struct {
	mu       sync.Mutex
	byAction map[string]receipt
}

func (r *receipts) get(action string) (receipt, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	found, ok := r.byAction[action]
	return found, ok
}

func (r *receipts) put(action string, found receipt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byAction == nil || len(r.byAction) >= maxReceipts {
		r.byAction = map[string]receipt{}
	}
	r.byAction[action] = found
}

// verifyByReceipts rules on a round whose one read finds several records, if receipts are enough to verify it.
func (s *Service) verifyByReceipts(reader store.Reader, r *round) (result outcome.Ruling, verified bool, err error) {
	if len(r.Reads) != 1 || r.Reads[0].Err != nil || !r.Reads[0].Creates() || len(r.observations[0].Records) < 2 || s.mayHaveReusedID(r, 0) {
		return result, false, nil
	}
	read, fact := r.Reads[0], &r.facts.Reads[0]
	if s.knownByOtherIDs(read.Check, r.least()) { // two receipts may then name one record
		return result, false, nil
	}
	records := map[string]jsontext.Value{}
	for _, record := range r.observations[0].Records {
		for _, id := range read.IDs([]jsontext.Value{record}) {
			records[id] = record
		}
	}
	if records[read.ReceiptID] == nil || len(records) < len(r.observations[0].Records) {
		return result, false, nil
	}
	open, err := reader.UnsettledByKey(s.key(read.Key()), r.Call.Decided.Add(-2*r.Plan.Deadline()-time.Hour))
	if err != nil {
		return result, false, err
	}
	var competitors []outcome.Competitor
	for _, id := range slices.DeleteFunc(open, func(id string) bool { return id == r.Action.ID }) {
		c, named, err := s.claimByReceipt(reader, r, id, records)
		if err != nil || !named {
			return result, false, err
		}
		if len(c.Names) > 0 {
			competitors = append(competitors, c)
		}
	}
	// As in classify, the competitors are found before the owners.
	if err := s.findTaken(reader, r, 0, byKey); err != nil {
		return result, false, err
	}
	if err := s.findPasts(reader, r, 0, []jsontext.Value{records[read.ReceiptID]}); err != nil {
		return result, false, err
	}
	if fact.Competitors, err = r.withoutOwners(reader, competitors); err != nil {
		return result, false, err
	}
	result = r.Classify(r.observations, r.facts)
	verified = result.Status == evidence.Verified && len(result.Appeared) == 0 && s.reachFor(r, result) == byKey &&
		slices.Equal(result.Records, []outcome.Record{read.Record(read.ReceiptID)})
	if !verified {
		fact.Competitors, fact.Taken, fact.Pasts = nil, nil, nil
	}
	return result, verified, nil
}

// claimByReceipt reports whether another action makes the round's read, and has a receipt for a record of its
// own. Its claim is empty if that record is not among the round's, as when it is in the baseline.
func (s *Service) claimByReceipt(reader store.Reader, r *round, id string, records map[string]jsontext.Value) (c outcome.Competitor, named bool, err error) {
	read := r.Reads[0]
	known, ok := s.receipts.get(id)
	if !ok || records[known.id] != nil && !bytes.Equal(known.record, records[known.id]) {
		other, err := r.other(s, reader, id)
		if err != nil || other == nil || other.Action.Execution != evidence.ExecutionOK || len(other.Reads) != 1 {
			return c, false, err
		}
		theirs := other.Reads[0]
		if theirs.Err != nil || !theirs.Creates() || theirs.ReceiptID == "" {
			return c, false, nil
		}
		known = receipt{check: theirs.Check, selection: theirs.Selection(), id: theirs.ReceiptID, record: records[theirs.ReceiptID]}
		if known.record != nil {
			known.competitor = theirs.Competitor(id, []jsontext.Value{known.record}, r.facts.Reads[0].At)
		}
		s.receipts.put(id, known)
	}
	named = known.id != read.ReceiptID && known.check.Shares(read.Check) && known.selection == read.Selection()
	if records[known.id] == nil {
		return c, named, nil
	}
	return known.competitor, named && len(known.competitor.Names) > 0, nil
}
