package store

import (
	"cmp"
	"crypto/sha256"
	"database/sql"
	"encoding/base64"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
)

// A Class is all that a [Filter] can ask of an action, apart from its run and its time. A million
// actions fall into some thousand classes, so counting and searching go by class.
type Class struct {
	Agent, Tool, Operation string
	Decision, Would        evidence.Decision
	Approval               api.Approval // as recorded
	Intent                 evidence.Intent
	Execution              evidence.Execution
	Violation              bool
	Outcome                evidence.Outcome
	Currency               string
	Review                 api.Review
}

// classColumns are in both classes and actions, in the order of the index actions_by_class.
const classColumns = `operation, agent, tool, decision, would, approval, intent, execution, violation, outcome, currency, review`

func (c *Class) fields() []any {
	return []any{
		&c.Operation, &c.Agent, &c.Tool, &c.Decision, &c.Would, &c.Approval, &c.Intent, &c.Execution, &c.Violation,
		&c.Outcome, &c.Currency, &c.Review,
	}
}

// ClassOf returns the class that an action is in now.
func ClassOf(a action.State) Class {
	return Class{
		Agent: a.Agent, Tool: a.Tool, Operation: a.Operation, Decision: a.Decision, Would: a.Would, Approval: a.Approval,
		Intent: a.Intent, Execution: a.Execution, Violation: a.Violation, Outcome: a.Outcome, Currency: a.Money.Currency, Review: a.Review,
	}
}

func (c Class) id() string {
	digest := sha256.Sum256([]byte(strings.Join([]string{
		c.Operation, c.Agent, c.Tool, string(c.Decision), string(c.Would), string(c.Approval), string(c.Intent), string(c.Execution),
		strconv.FormatBool(c.Violation), string(c.Outcome), c.Currency, string(c.Review),
	}, "\x00")))
	return base64.RawURLEncoding.EncodeToString(digest[:15])
}

// Day and [time.Hour] are the lengths of the periods that actions are tallied by. Days are UTC's.
const Day = 24 * time.Hour

// A Tally counts the actions of one class that began in one period.
type Tally struct {
	*Class
	Start  time.Time // zero for all time
	Count  int64
	Amount *big.Int // in minor units of the class's currency; may be nil for zero
}

// Totals returns a tally for all time of each class that has actions.
func (x Index) Totals() ([]Tally, error) {
	var totals []Tally
	err := x.eachClass(func(_ string, total Tally) { totals = append(totals, total) }, `WHERE count > 0`)
	return totals, err
}

func (x Index) eachClass(visit func(id string, total Tally), clauses string, args ...any) error {
	return x.reader.each(`SELECT `+classColumns+`, class, count, amount FROM classes `+clauses, args, func(rows *sql.Rows) error {
		var id string
		total := Tally{Class: new(Class)}
		err := rows.Scan(append(total.fields(), &id, &total.Count, amountColumn{&total.Amount})...)
		if err == nil {
			visit(id, total)
		}
		return err
	})
}

// amountColumn reads a whole number of any size from text, and empty text as nil.
type amountColumn struct{ amount **big.Int }

func (c amountColumn) Scan(src any) error {
	text, _ := src.(string)
	*c.amount = nil
	if text == "" {
		return nil
	}
	var ok bool
	*c.amount, ok = new(big.Int).SetString(text, 10)
	if !ok {
		return fmt.Errorf("%w: %.40q is not an amount", ErrCorrupt, text)
	}
	return nil
}

// tallyChanges are what a page adds to the tallies. They are written at its end, so that it costs a
// few statements for each class that it changed.
type tallyChanges map[tallyKey]*tallyChange

type tallyKey struct {
	class Class
	hour  int64
}

type tallyChange struct {
	count  int64
	amount big.Int
}

// move sees every change to an action. Before its first event, an action is the zero state.
func (changes tallyChanges) move(before, after action.State) error {
	if ClassOf(before) == ClassOf(after) && before.Money == after.Money {
		return nil
	}
	return cmp.Or(changes.add(before, -1), changes.add(after, +1))
}

func (changes tallyChanges) add(a action.State, sign int64) error {
	if a.Decision == "" {
		return nil // its decision is its next event
	}
	key := tallyKey{ClassOf(a), micros(a.Time.Truncate(time.Hour))}
	change := changes[key]
	if change == nil {
		change = new(tallyChange)
		changes[key] = change
	}
	change.count += sign
	var amount *big.Int
	err := amountColumn{&amount}.Scan(a.Money.Amount)
	if amount != nil {
		change.amount.Add(&change.amount, amount.Mul(amount, big.NewInt(sign)))
	}
	return err
}

func (x *indexer) writeTallies() error {
	for key, change := range x.tallies {
		if err := x.writeTally(key, change); err != nil {
			return err
		}
	}
	return nil
}

// writeTally leaves the same rows however the events were batched: a class stays for good, and a
// period's tally goes when it is back at zero.
func (tx *Tx) writeTally(key tallyKey, change *tallyChange) error {
	const (
		addToClass = `INSERT INTO classes (` + classColumns + `, class, count, amount)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, '')
			ON CONFLICT (class) DO UPDATE SET count = classes.count + excluded.count`
		addToPeriods = `INSERT INTO tallies (hours, start, class, count, amount) VALUES (1, $1, $3, $4, ''), (24, $2, $3, $4, '')
			ON CONFLICT (hours, start, class) DO UPDATE SET count = tallies.count + excluded.count`
		period = `hours = $1 AND start = $2 AND class = $3`
	)
	id, day := key.class.id(), key.hour-key.hour%Day.Microseconds()
	tx.exec(addToClass, append(key.class.fields(), id, change.count)...)
	if change.count != 0 {
		tx.exec(addToPeriods, key.hour, day, id, change.count)
	}
	for _, row := range [][]any{{1, key.hour, id}, {24, day, id}} {
		if err := tx.addAmount("tallies", period, &change.amount, row...); err != nil {
			return err
		}
		if change.count < 0 {
			tx.exec(`DELETE FROM tallies WHERE `+period+` AND count = 0`, row...)
		}
	}
	return tx.addAmount("classes", `class = $1`, &change.amount, id)
}

// addAmount adds in Go, since SQLite has no exact sums beyond 64 bits. Zero is stored as empty text.
func (tx *Tx) addAmount(table, row string, amount *big.Int, key ...any) error {
	if amount.Sign() == 0 {
		return nil
	}
	var sum *big.Int
	if err := tx.one(`SELECT amount FROM `+table+` WHERE `+row, key, amountColumn{&sum}); err != nil {
		return err
	}
	text := ""
	sum = new(big.Int).Add(cmp.Or(sum, new(big.Int)), amount)
	if sum.Sign() != 0 {
		text = sum.String()
	}
	tx.exec(fmt.Sprintf(`UPDATE %s SET amount = $%d WHERE %s`, table, len(key)+1, row), append(key, text)...)
	return nil
}
