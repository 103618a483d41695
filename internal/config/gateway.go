package config

import "github.com/deed/deed/internal/base/duration"

// Gateway holds the settings of the MCP gateway.
type Gateway struct {
	// HoldWait is how long a held call waits for a person before it is answered as pending.
	HoldWait duration.Duration `json:"hold_wait,omitzero"`
	// ClientTimeout is the shortest time after which a client may give up on a call without a word.
	ClientTimeout duration.Duration `json:"client_timeout,omitzero"`
}
