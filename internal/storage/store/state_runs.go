package store

import (
	"github.com/go-json-experiment/json"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/policy"
)

var runs = newTable("runs", 1, func(r *action.Run) []column {
	return []column{
		{"id", &r.ID}, {"agent", &r.Agent}, {"time", timeColumn{&r.Time}}, {"subject", &r.Subject},
		{"contract", hashColumn{&r.Contract}}, {"plan", hashColumn{&r.Plan}}, {"closed", &r.Closed},
		{"revoked", &r.Revoked}, {"calls", &r.Calls}, {"tools", listColumn{&r.Tools}}, {"tables", listColumn{&r.Tables}},
		{"secrets", listColumn{&r.Found.Secrets}}, {"personal", listColumn{&r.Found.Personal}},
		{"instructions", listColumn{&r.Found.Instructions}},
	}
})

// Run returns a run's state.
func (r Reader) Run(id string) (action.Run, error) { return runs.get(r, id) }

func (tx *Tx) projectRun(e evidence.Record) (err error) {
	var r action.Run
	if e.Seq > 0 {
		if r, err = tx.Run(e.Stream); err != nil {
			return err
		}
	}
	if e.Seq == 0 { // which spares looking for it
		conversations.remember(tx, rowKey{conversations.name, e.Stream}, nil)
	}
	r.Apply(e)
	runs.put(tx, r, r.ID)
	return nil
}

// Contract returns the contract that a document holds. The caller must not change its lists.
func (r Reader) Contract(hash evidence.Hash) (contract evidence.Contract, err error) {
	if r.writer != nil {
		if contract, ok := r.writer.cache.contracts.get(hash); ok {
			return contract, nil
		}
	}
	text, err := r.Document(hash)
	if err == nil {
		err = json.Unmarshal(text, &contract)
	}
	if err == nil && r.writer != nil {
		r.writer.cache.contracts.put(hash, contract, rowBytes+len(text))
	}
	return contract, err
}

// Policy returns a recorded policy. Each is compiled once.
func (r Reader) Policy(hash evidence.Hash) (*policy.Policy, error) {
	if p, known := r.store.policies.Load(hash); known {
		return p.(*policy.Policy), nil
	}
	snapshot, err := r.Document(hash)
	if err != nil {
		return nil, err
	}
	p, err := policy.Load(snapshot)
	if err == nil {
		r.store.policies.Store(hash, p)
	}
	return p, err
}
