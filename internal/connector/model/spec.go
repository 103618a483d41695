// Package model speaks the APIs of model providers, for the proxy. It reads the conversation in a
// request, and relays an answer with each tool call kept back until it has been decided.
package model

import (
	"errors"
	"fmt"

	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/base/weburl"
)

// The values of [Spec.API].
const (
	OpenAI    = "openai"
	Anthropic = "anthropic"
)

// A Spec is one entry of the config's models section.
type Spec struct {
	API string `json:"api"`
	// URL is what the provider's own client takes as its base URL.
	URL     string            `json:"url"`
	Key     string            `json:"key,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// HoldWait is how long a held call waits for a person before it is answered as pending.
	HoldWait  *duration.Duration `json:"hold_wait,omitzero"`
	MaxTokens MaxTokens          `json:"max_tokens,omitzero"`
}

// MaxTokens bounds the tokens, in and out, that are spent at one provider. Zero is no bound.
type MaxTokens struct {
	Run    int64             `json:"run,omitzero"`
	Agent  int64             `json:"agent,omitzero"`
	Within duration.Duration `json:"within,omitzero"` // the agent's window; 24h when left out
}

// Validate names the first member that is wrong.
func (s Spec) Validate() error {
	if s.API != OpenAI && s.API != Anthropic {
		return fmt.Errorf("api is %q; use %s or %s", s.API, OpenAI, Anthropic)
	}
	if !weburl.Valid(s.URL) {
		return errors.New("url must be the provider's base URL, such as https://api.openai.com/v1 or https://api.anthropic.com")
	}
	if s.MaxTokens.Run < 0 || s.MaxTokens.Agent < 0 {
		return errors.New("max_tokens cannot be negative")
	}
	return nil
}
