package store

import (
	"context"
	"strings"
	"time"

	"github.com/deed/deed/evidence"
)

// A Key is an API key, without its secret.
type Key struct {
	ID      string
	Digest  evidence.Hash
	Name    string
	Role    evidence.Role
	Team    string // empty for a key that sees every agent
	Created time.Time
	Revoked time.Time // zero while it works
}

// An Agent is a name with a key that can act.
type Agent struct {
	Name    string
	Revoked time.Time // zero unless it is revoked now
}

// A Tool holds the documents of a tool's definition.
type Tool struct {
	Name           string
	Seen, Accepted evidence.Hash
}

var (
	keys = newTable("api_keys", 1, func(k *Key) []column {
		return []column{
			{"id", &k.ID}, {"digest", hashColumn{&k.Digest}}, {"name", &k.Name}, {"role", &k.Role}, {"team", &k.Team},
			{"created", timeColumn{&k.Created}}, {"revoked", timeColumn{&k.Revoked}},
		}
	}).ofOwnStream()
	agents = newTable("agents", 1, func(a *Agent) []column {
		return []column{{"name", &a.Name}, {"revoked", timeColumn{&a.Revoked}}}
	}).ofOwnStream()
	tools = newTable("tools", 1, func(t *Tool) []column {
		return []column{{"name", &t.Name}, {"seen", hashColumn{&t.Seen}}, {"accepted", hashColumn{&t.Accepted}}}
	}).ofOwnStream()
)

// isAdminStream reports whether a stream is that of a key, an agent or a tool.
func isAdminStream(stream string) bool {
	return strings.HasPrefix(stream, evidence.KeyPrefix) || strings.HasPrefix(stream, evidence.AgentStream("")) ||
		strings.HasPrefix(stream, evidence.ToolStream(""))
}

// Key returns a key by its id.
func (r Reader) Key(id string) (Key, error) {
	key, err := keys.get(r, id)
	if err == nil && r.writer != nil && !has(r.writer.cache.keyIDs, key.Digest) {
		r.writer.cache.keyIDs.put(key.Digest, id, rowBytes)
	}
	return key, err
}

// KeyByDigest returns a key by the hash of its secret.
func (r Reader) KeyByDigest(digest evidence.Hash) (Key, error) {
	return keys.first(r, `WHERE digest = $1`, digest[:])
}

// RecallKey returns a key if it is in memory, as a guess; see [Store.Guess].
func (s *Store) RecallKey(digest evidence.Hash) (Key, bool) {
	id, ok := s.cache.keyIDs.peek(digest)
	if !ok {
		return Key{}, false
	}
	key, err := s.Guess(context.Background()).Key(id)
	return key, err == nil
}

// Keys returns all keys, oldest first.
func (r Reader) Keys() ([]Key, error) { return keys.list(r, `ORDER BY id`) }

// Agent returns an agent by its name.
func (r Reader) Agent(name string) (Agent, error) { return agents.get(r, name) }

// Agents returns all agents, by name.
func (r Reader) Agents() ([]Agent, error) { return agents.list(r, `ORDER BY name`) }

// Tool returns what is recorded of a tool's definition, which is zero if nothing is.
func (r Reader) Tool(name string) (Tool, error) { return orZero(tools.get(r, name)) }

// ChangedTools returns the tools whose last definition has not been accepted, by name.
func (r Reader) ChangedTools() ([]Tool, error) {
	return tools.list(r, `WHERE seen <> accepted ORDER BY name`)
}

func (tx *Tx) projectAdmin(e evidence.Record) error {
	switch body := e.Body.(type) {
	case evidence.KeyCreated:
		keys.put(tx, Key{ID: e.Stream, Digest: body.Digest, Name: body.Name, Role: body.Role, Team: body.Team, Created: e.Time}, e.Stream)
		if body.Role == evidence.Agent || body.Role == evidence.Admin {
			return agents.update(tx, func(a *Agent) { a.Name = body.Name }, body.Name)
		}
	case evidence.KeyRevoked:
		return keys.update(tx, func(k *Key) { k.Revoked = e.Time }, e.Stream)
	case evidence.AgentRevoked:
		agents.put(tx, Agent{Name: body.Agent, Revoked: e.Time}, body.Agent)
	case evidence.AgentRestored:
		agents.put(tx, Agent{Name: body.Agent}, body.Agent)
	case evidence.ToolSeen:
		return tools.update(tx, func(t *Tool) {
			t.Name, t.Seen = body.Tool, e.Documents[evidence.DocumentTool]
			if t.Accepted.IsZero() {
				t.Accepted = t.Seen
			}
		}, body.Tool)
	case evidence.ToolAccepted:
		return tools.update(tx, func(t *Tool) { t.Accepted = t.Seen }, body.Tool)
	}
	return nil
}
