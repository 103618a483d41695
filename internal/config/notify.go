package config

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/base/weburl"
	"github.com/deed/deed/internal/base/yamlfile"
)

// A Channel is one place that notifications go to.
type Channel struct {
	Webhook *Webhook `json:"webhook,omitzero"`
	Slack   *Slack   `json:"slack,omitzero"`
	Team    string   `json:"team,omitempty"`   // only what concerns its agents is sent
	Events  []string `json:"events,omitempty"` // hold, mismatch, violation and reply when left out, and approved for a webhook
}

// The events that a channel can ask for.
const (
	EventHold        = "hold"
	EventApproved    = "approved"
	EventMismatch    = "mismatch"
	EventViolation   = "violation"
	EventReply       = "reply"
	EventFailed      = "failed"
	EventUnaccounted = "unaccounted"
)

// Wants reports whether an event goes to the channel.
func (c Channel) Wants(event string) bool {
	if len(c.Events) == 0 {
		return slices.Contains([]string{EventHold, EventMismatch, EventViolation, EventReply}, event) || event == EventApproved && c.Webhook != nil
	}
	return slices.Contains(c.Events, event)
}

// Validate checks the channel without connecting.
func (c Channel) Validate() error {
	if (c.Webhook == nil) == (c.Slack == nil) {
		return errors.New("give either webhook or slack")
	}
	events := []string{EventHold, EventApproved, EventMismatch, EventViolation, EventReply, EventFailed, EventUnaccounted}
	for _, event := range c.Events {
		if !slices.Contains(events, event) {
			return yamlfile.Errorf("events", "unknown event %q%s", event, plaintext.Suggest(event, events))
		}
	}
	return nil
}

// A Webhook receives messages signed as the Standard Webhooks specification says.
type Webhook struct {
	URL    string `json:"url"`
	Secret string `json:"secret"`
}

// Key returns the signing key that the secret encodes.
func (w Webhook) Key() ([]byte, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(strings.TrimSpace(w.Secret), "whsec_"))
	if err != nil || len(key) < 24 || len(key) > 64 {
		return nil, yamlfile.Errorf("secret", "give whsec_ and then 24 to 64 random bytes in base64, as from: echo whsec_$(openssl rand -base64 32)")
	}
	return key, nil
}

// Validate checks the webhook without connecting.
func (w Webhook) Validate() error {
	if !weburl.Valid(w.URL) {
		return yamlfile.Errorf("url", "give the receiver's http:// or https:// URL")
	}
	_, err := w.Key()
	return err
}

// Slack is an incoming webhook of Slack's.
type Slack struct {
	URL string `json:"url"`
}

// Validate checks the URL without connecting.
func (s Slack) Validate() error {
	if !weburl.Valid(s.URL) {
		return yamlfile.Errorf("url", "give the https:// URL of an incoming webhook")
	}
	return nil
}
