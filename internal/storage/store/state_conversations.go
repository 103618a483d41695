package store

import (
	"database/sql"
	"database/sql/driver"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/conversation"
)

var conversations = newTable("conversations", 1, func(c *conversation.State) []column {
	return []column{
		{"run", &c.Run}, {"agent", &c.Agent}, {"time", timeColumn{&c.Time}}, {"asserted", timeColumn{&c.Asserted}},
		{"review", &c.Review}, {"flagged", numbersColumn{&c.Flagged}}, {"doubted", &c.Doubted}, {"incomplete", &c.Incomplete},
	}
}).ofOwnStream()

func (tx *Tx) projectConversation(e evidence.Record) error {
	run, _ := evidence.RunOfConversation(e.Stream)
	return conversations.update(tx, func(c *conversation.State) { c.Apply(e) }, run)
}

// Conversation returns the state of a run's conversation, which is zero if it has no messages.
func (r Reader) Conversation(run string) (conversation.State, error) {
	return orZero(conversations.get(r, run))
}

// Conversations returns up to limit conversations, of the newest runs first. Unless they are empty,
// review selects and before is a run to go on from. agents selects unless it is nil.
func (r Reader) Conversations(review api.Review, agents []string, before string, limit int) ([]conversation.State, error) {
	var w where
	w.equal("review", string(review))
	w.among("agent", agents)
	w.compare("run <", before)
	clauses := w.clause() + " ORDER BY run DESC LIMIT " + w.bind(limit)
	return conversations.list(r, clauses, w.args...)
}

// ReviewedConversations returns those that have an open or a resolved review, and an event since a time.
func (r Reader) ReviewedConversations(since time.Time) ([]conversation.State, error) {
	return conversations.list(r, `WHERE review IN ('open', 'resolved') AND time >= $1`, micros(since))
}

// numbersColumn stores a JSON array.
type numbersColumn struct{ list *[]int }

func (c numbersColumn) Value() (driver.Value, error) {
	text, err := json.Marshal(*c.list)
	return string(text), err
}

func (c numbersColumn) Scan(src any) error {
	var text sql.NullString
	if err := text.Scan(src); err != nil {
		return err
	}
	return json.Unmarshal([]byte(text.String), c.list)
}
