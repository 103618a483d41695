package store

import (
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
)

// An action's state is folded from its events. The tables here only find the actions to fold.

var runActions = newInsert("run_actions", []string{"run", "action"}, "")

// An openAction is an action that something still waits for.
type openAction struct {
	id          string
	call        evidence.Tag
	guardsUntil int64     // in microseconds; until then it is among the [Repeats] of its call
	resultDue   time.Time // zero unless it is running
	running     bool
	executing   bool // Deed is the one that runs it
	inDoubt     bool // which, unlike the rest, another action's event can end
	unsettled   bool
}

const forever int64 = math.MaxInt64

var openActions = newTable("open_actions", 1, func(o *openAction) []column {
	return []column{
		{"id", &o.id}, {"call", &o.call}, {"guards_until", &o.guardsUntil}, {"result_due", timeColumn{&o.resultDue}},
		{"running", &o.running}, {"executing", &o.executing}, {"in_doubt", &o.inDoubt}, {"unsettled", &o.unsettled},
	}
})

// openActionOf returns zero for an action that is not open.
func openActionOf(a action.State) (o openAction) {
	if a.Execution == evidence.ExecutionRunning {
		o.running, o.executing, o.resultDue = true, a.Via == evidence.ViaDeed, a.Due.UTC()
	}
	switch {
	case a.InDoubt || o.executing:
		o.guardsUntil = forever
	case a.Approval == api.ApprovalPending, a.Approval == api.ApprovalApproved, a.Approval == api.ApprovalRejected:
		o.guardsUntil = micros(a.Due)
	}
	o.inDoubt, o.unsettled = a.InDoubt, a.Unsettled() && !a.Derived()
	if o != (openAction{}) {
		o.id, o.call = a.ID, a.Call
	}
	return o
}

func (tx *Tx) projectAction(e evidence.Record) (err error) {
	var before action.State
	if e.Seq > 0 {
		before, err = tx.Action(e.Stream)
		if err != nil {
			return err
		}
	}
	a := before
	a.Apply(e)
	tx.putAction(before, a)
	if e.Seq == 0 {
		tx.insert(runActions, a.Run, a.ID)
	}
	if decided, ok := e.Body.(evidence.Decided); ok {
		if err := tx.projectDecision(a, decided, e.Time); err != nil {
			return err
		}
	}
	if change := action.RunChange(a.Tool, e.Body); change != nil {
		return runs.update(tx, change, a.Run)
	}
	return nil
}

func (tx *Tx) putAction(before, after action.State) {
	tx.cache.addAction(after)
	was, open := openActionOf(before), openActionOf(after)
	switch open {
	case was:
	case openAction{}:
		openActions.remove(tx, after.ID)
	default:
		openActions.put(tx, open, after.ID)
	}
	if open.guardsUntil == was.guardsUntil {
		return
	}
	tx.unsent[after.Call] = true
	if ids, ok := tx.cache.repeats.get(after.Call); ok {
		ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id == after.ID })
		if open.guardsUntil > 0 {
			ids = append(ids, after.ID)
		}
		tx.rememberRepeats(after.Call, ids)
	}
}

func (tx *Tx) projectDecision(a action.State, d evidence.Decided, at time.Time) error {
	if err := tx.projectUse(a, at); err != nil || !d.MayRun() {
		return err
	}
	for _, charge := range d.Charges {
		if err := tx.projectCharge(charge, at); err != nil {
			return err
		}
	}
	if !a.RunsAgain(d) {
		return nil
	}
	before, err := tx.Action(d.RepeatOf)
	if err != nil {
		return err
	}
	repeated := before
	repeated.InDoubt = false
	tx.putAction(before, repeated)
	return nil
}

// Action returns an action's state.
func (r Reader) Action(id string) (action.State, error) {
	if !strings.HasPrefix(id, evidence.ActionPrefix) || !storable(id) {
		return action.State{}, ErrNotFound
	}
	if r.writer != nil {
		return r.writer.action(id)
	}
	return r.foldAction(id, math.MaxInt64)
}

func (tx *Tx) action(id string) (a action.State, err error) {
	if cached, ok := tx.cache.actions.get(id); ok {
		return *cached, nil
	}
	// An action with an event that is still queued would have been in the cache.
	r := tx.unflushed()
	switch chain := tx.cache.chain(id); {
	case chain != nil:
		a, err = r.withDoubt(action.Fold(chain).State)
	case tx.replaying:
		a, err = actions.get(r, id)
	default:
		a, err = r.foldAction(id, tx.horizon)
	}
	if err == nil {
		tx.cache.addAction(a)
	}
	return a, err
}

// foldAction returns an action's state as the events before a leaf left it.
func (r Reader) foldAction(id string, end int64) (action.State, error) {
	found, err := r.foldActions(`events e WHERE e.stream = $1 AND e.leaf < $2 ORDER BY e.seq`, id, end)
	if err == nil && len(found) == 0 {
		err = ErrNotFound
	}
	if err != nil {
		return action.State{}, err
	}
	return found[0], nil
}

// foldActions folds the events e that the end of a query selects, which must come chain after chain.
func (r Reader) foldActions(from string, args ...any) (all []action.State, err error) {
	err = r.each(`SELECT e.body FROM `+from, args, func(rows *sql.Rows) error {
		var packed sql.RawBytes
		if err := rows.Scan(&packed); err != nil {
			return err
		}
		e, err := parsePacked(packed)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrCorrupt, err)
		}
		if e.Seq == 0 {
			all = append(all, action.State{})
		}
		if len(all) == 0 {
			return fmt.Errorf("%w: %s lacks its first event", ErrCorrupt, e.Stream)
		}
		all[len(all)-1].Apply(e)
		return nil
	})
	for i := 0; i < len(all) && err == nil; i++ {
		all[i], err = r.withDoubt(all[i])
	}
	return all, err
}

// withDoubt completes a folded state: a call is no longer in doubt once it has been run again.
func (r Reader) withDoubt(a action.State) (action.State, error) {
	if !a.InDoubt {
		return a, nil
	}
	open, err := orZero(openActions.get(r, a.ID))
	a.InDoubt = open.inDoubt
	return a, err
}

// ActionsOfRun returns a run's actions, oldest first.
func (r Reader) ActionsOfRun(run string) ([]action.State, error) {
	return r.foldActions(`run_actions a CROSS JOIN events e WHERE a.run = $1 AND e.stream = a.action ORDER BY a.action, e.seq`, run)
}

// ActionIDsOfRun returns the ids of a run's actions, oldest first.
func (r Reader) ActionIDsOfRun(run string) ([]string, error) {
	return r.texts(`SELECT action FROM run_actions WHERE run = $1 ORDER BY action`, run)
}

// HeadsOfRun returns the hash of the last event of each of a run's actions.
func (r Reader) HeadsOfRun(run string) (map[string]evidence.Hash, error) {
	const query = `SELECT action, (SELECT substr(nodes, 1, 32) FROM events WHERE stream = action ORDER BY seq DESC LIMIT 1)
		FROM run_actions WHERE run = $1`
	heads := map[string]evidence.Hash{}
	err := r.each(query, []any{run}, func(rows *sql.Rows) error {
		var id string
		var head evidence.Hash
		err := rows.Scan(&id, hashColumn{&head})
		heads[id] = head
		return err
	})
	return heads, err
}

// Repeats are the earlier actions for a call that bear on deciding it again.
type Repeats struct {
	Holds     []action.State // not taken up or expired, the first to expire first
	Rejected  []action.State // whose rejection stands, oldest first
	Executing []action.State // by Deed
	InDoubt   action.State   // the latest; zero if there is none
}

// Repeats returns those of a call at a time.
func (tx *Tx) Repeats(call evidence.Tag, now time.Time) (found Repeats, err error) {
	ids, err := tx.repeatIDs(call, now)
	if err != nil {
		return found, err
	}
	for _, id := range ids {
		a, err := tx.Action(id)
		if err != nil {
			return found, err
		}
		if a.Held(now) || a.Rejected(now) && a.Decision == evidence.Hold {
			found.Holds = append(found.Holds, a)
		}
		if a.Rejected(now) {
			found.Rejected = append(found.Rejected, a)
		}
		if a.Execution == evidence.ExecutionRunning && a.Via == evidence.ViaDeed {
			found.Executing = append(found.Executing, a)
		}
		if a.InDoubt {
			found.InDoubt = a
		}
	}
	slices.SortStableFunc(found.Holds, func(a, b action.State) int { return a.Due.Compare(b.Due) })
	return found, nil
}

// repeatIDs returns the ids of all that may be among a call's repeats at a time or later, in order.
func (tx *Tx) repeatIDs(call evidence.Tag, now time.Time) ([]string, error) {
	if !has(tx.cache.repeats, call) {
		if tx.unsent[call] {
			if err := tx.flush(); err != nil {
				return nil, err
			}
		}
		if err := tx.fetch(tx.readRepeats([]string{string(call)}, now)); err != nil {
			return nil, err
		}
	}
	ids, _ := tx.cache.repeats.get(call)
	if tx.pool.local || len(ids) == 0 {
		return ids, nil
	}
	// An action with an event that is still queued is in the cache, and so is not read here.
	unknown := wanted(ids, func(id string) bool { return !has(tx.cache.actions, id) })
	return ids, tx.fetch(tx.readsFor(Needs{Chains: unknown}, false)...)
}

func (tx *Tx) readRepeats(calls []string, now time.Time) read {
	const query = `SELECT call, id FROM open_actions WHERE guards_until > 0 AND guards_until > $1 AND call`
	found := map[string][]string{}
	return read{
		statement: tx.among(query, calls, "", micros(now)),
		scan: func(r row) error {
			var call, id string
			err := r.Scan(&call, &id)
			found[call] = append(found[call], id)
			return err
		},
		done: func() error {
			for _, call := range calls {
				tx.rememberRepeats(evidence.Tag(call), found[call])
			}
			return nil
		},
	}
}

func (tx *Tx) rememberRepeats(call evidence.Tag, ids []string) {
	slices.Sort(ids)
	tx.cache.repeats.put(call, ids, rowBytes/4*(1+len(ids)))
}

// foldOpen returns the open actions that meet a condition, oldest first.
func (r Reader) foldOpen(condition string, args ...any) ([]action.State, error) {
	return r.foldActions(`events e WHERE e.stream IN (SELECT id FROM open_actions WHERE `+condition+`) ORDER BY e.stream, e.seq`, args...)
}

// UnexpiredHolds returns the actions whose last decision is a hold that is not yet due, and which
// waits for an answer or has one that stands.
func (r Reader) UnexpiredHolds(now time.Time) ([]action.State, error) {
	found, err := r.foldOpen(`guards_until > 0 AND guards_until > $1 AND guards_until < $2`, micros(now), forever)
	return slices.DeleteFunc(found, func(a action.State) bool { return a.Decision != evidence.Hold }), err
}

// Held returns the actions whose holds can still be approved, or their approvals used, at a time.
// The first to expire is first.
func (r Reader) Held(now time.Time) ([]action.State, error) {
	found, err := r.UnexpiredHolds(now)
	slices.SortStableFunc(found, func(a, b action.State) int { return a.Due.Compare(b.Due) })
	return slices.DeleteFunc(found, func(a action.State) bool { return !a.Held(now) }), err
}

// HeldInRun returns those of [Reader.Held] that are of one run, oldest first.
func (r Reader) HeldInRun(run string, now time.Time) ([]action.State, error) {
	found, err := r.foldOpen(`id IN (SELECT action FROM run_actions WHERE run = $1) AND guards_until > $2`, run, micros(now))
	return slices.DeleteFunc(found, func(a action.State) bool { return !a.Held(now) }), err
}

// Repeatable returns the actions that may yet be among the [Repeats] of a call, oldest first. Of
// those in doubt, it leaves out the ones that were settled and ran before a time.
func (r Reader) Repeatable(now, since time.Time) ([]action.State, error) {
	found, err := r.foldOpen(`running OR guards_until > $1`, micros(now))
	return slices.DeleteFunc(found, func(a action.State) bool {
		return a.InDoubt && a.Executed.Before(since) && a.Outcome != evidence.Pending
	}), err
}

// Overdue returns the ids of up to limit running actions whose results were due by a time.
func (r Reader) Overdue(by time.Time, limit int) ([]string, error) {
	return r.texts(`SELECT id FROM open_actions WHERE running AND result_due <= $1 ORDER BY result_due LIMIT $2`, micros(by), limit)
}

// Executing returns the ids of the actions that Deed has begun to execute and not finished.
func (r Reader) Executing() ([]string, error) {
	return r.texts(`SELECT id FROM open_actions WHERE guards_until > 0 AND guards_until = $1 AND executing ORDER BY id`, forever)
}
