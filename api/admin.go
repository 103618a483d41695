package api

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
)

// A KeyRequest makes an API key. An agent key's name is the agent's.
type KeyRequest struct {
	Name string        `json:"name"`
	Role evidence.Role `json:"role"`
	// Team limits a reviewer or an auditor to that team's agents.
	Team string `json:"team,omitempty"`
}

// A Key is an API key. Its secret is shown once, when it is made.
type Key struct {
	ID      string        `json:"id"`
	Name    string        `json:"name"`
	Role    evidence.Role `json:"role"`
	Team    string        `json:"team,omitempty"`
	Created time.Time     `json:"created"`
	Revoked time.Time     `json:"revoked,omitzero"`
	// Refused is when the key was last tried after that, to the minute.
	Refused time.Time `json:"refused,omitzero"`
	Secret  string    `json:"secret,omitempty"`
}

// A KeyList holds every key, oldest first.
type KeyList struct {
	Keys []Key `json:"keys"`
}

// A Note says why something is revoked or restored.
type Note struct {
	Note string `json:"note,omitempty"`
}

// An Agent is a name that keys act under.
type Agent struct {
	Name    string          `json:"name"`
	Revoked time.Time       `json:"revoked,omitzero"`
	Tokens  evidence.Tokens `json:"tokens,omitzero"` // spent through the model proxy
}

// An AgentList holds every agent, by name.
type AgentList struct {
	Agents []Agent `json:"agents"`
}

// A Tool is one that Deed offers or that an agent has called.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Offered     bool   `json:"offered"` // Deed can execute it
	Operation   string `json:"operation"`
	Calls       int    `json:"calls"` // that were allowed

	Rules   []string `json:"rules"`
	Limits  []string `json:"limits"`
	Outcome string   `json:"outcome,omitempty"`
	// Check is set for a tool that may write and has no outcome.
	Check *ToolCheck `json:"check,omitempty"`
	// Unverified marks a tool that may write, with neither an outcome nor a derived check.
	Unverified bool `json:"unverified"`

	// Change is set while a new definition waits to be accepted.
	Change *ToolChange `json:"change,omitempty"`
}

// A ToolCheck says how Deed checks a tool's writes without an outcome, or why it cannot. A tool with
// several methods may have both.
type ToolCheck struct {
	How         string `json:"how,omitempty"`
	Why         string `json:"why,omitempty"`
	Source      string `json:"source,omitempty"`
	Independent bool   `json:"independent"` // the source is not the tool's own connection
}

// A ToolChange is a tool's accepted definition beside the one its server offers now.
type ToolChange struct {
	Accepted jsontext.Value `json:"accepted"`
	Offered  jsontext.Value `json:"offered"`
	Hash     evidence.Hash  `json:"hash"` // of Offered
}

// An AcceptRequest accepts a tool's changed definition. With a hash, it accepts that one only.
type AcceptRequest struct {
	Hash evidence.Hash `json:"hash,omitzero"`
}

// A ToolList is the inventory, by name.
type ToolList struct {
	Tools []Tool `json:"tools"`
}

// A Policy names the policy in force.
type Policy struct {
	Hash evidence.Hash `json:"hash"`
}

// An Identity says whom a key stands for.
type Identity struct {
	Name  string        `json:"name"`
	Role  evidence.Role `json:"role"`
	Teams []string      `json:"teams,omitempty"` // none for a key that sees every agent
	Mode  evidence.Mode `json:"mode,omitempty"`  // of the calls it makes
	// Revoked is set while an agent is stopped.
	Revoked bool `json:"revoked,omitzero"`
}
