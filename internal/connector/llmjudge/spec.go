// Package llmjudge asks a language model whether an agent's plan, call and rationale agree, and
// whether its replies are true to its calls.
package llmjudge

import (
	"errors"
	"fmt"
	"time"

	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/base/weburl"
)

// A Spec is the judge section of the config.
type Spec struct {
	Provider string `json:"provider,omitempty"` // openai-compatible (the default) or anthropic
	// URL is the API's base, such as http://127.0.0.1:11434/v1. Anthropic's may be left out.
	URL   string `json:"url,omitempty"`
	Model string `json:"model"`
	Key   string `json:"key,omitempty"`
	For   string `json:"for,omitempty"` // undetermined (the default) or all
	// Replies also asks about each message of an assistant, which shows the model the conversation.
	Replies bool `json:"replies,omitzero"`
	// Gate makes a call wait for the opinion, so that rules see it.
	Gate    bool              `json:"gate,omitzero"`
	Timeout duration.Duration `json:"timeout,omitzero"` // 20s when left out
}

const (
	openAI    = "openai-compatible"
	anthropic = "anthropic"

	forUndetermined = "undetermined"
	forAll          = "all"

	anthropicURL   = "https://api.anthropic.com/v1"
	defaultTimeout = 20 * time.Second
)

// Validate names the first member that is wrong.
func (s Spec) Validate() error {
	switch {
	case s.Provider != "" && s.Provider != openAI && s.Provider != anthropic:
		return fmt.Errorf("provider is %q; use %s or %s", s.Provider, openAI, anthropic)
	case s.For != "" && s.For != forUndetermined && s.For != forAll:
		return fmt.Errorf("for is %q; use %s or %s", s.For, forUndetermined, forAll)
	case s.Model == "":
		return errors.New("model is missing")
	}
	if !weburl.Valid(s.base()) {
		return errors.New("url must be the API's base, such as http://127.0.0.1:11434/v1")
	}
	return nil
}

func (s Spec) base() string {
	if s.URL == "" && s.Provider == anthropic {
		return anthropicURL
	}
	return s.URL
}
