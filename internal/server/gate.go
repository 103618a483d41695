package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	wire "github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/connector/llmjudge"
	"github.com/deed/deed/internal/connector/source"
	"github.com/deed/deed/internal/connector/tool/catalog"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/service/gate"
	"github.com/deed/deed/internal/storage/vault"
)

const sweepInterval = 500 * time.Millisecond

func (s *Server) openGate(ctx context.Context) (err error) {
	tokens := vault.New(s.ledger.Store(), s.ledger.Key())
	s.onClose(tokens.Close)
	if s.sources, err = source.Open(s.config.Sources, s.config.Dir, tokens); err != nil {
		return err
	}
	s.onClose(s.sources.Close)
	if s.catalog, err = catalog.Open(s.config.Tools, s.config.Dir, tokens, s.log); err != nil {
		return err
	}
	s.onClose(s.catalog.Close)
	s.onReload(func(c *config.Config) error { return s.catalog.Reload(c.Tools) })

	s.gate = gate.New(s.ledger, s.catalog, s.sources, s.log)
	s.auth.UsePolicy(s.gate.Policy)
	definitions := catalog.Definitions{Catalog: s.catalog}
	s.gate.UseDefinitions(definitions)
	s.browse = browse.New(s.ledger, s.gate.Policy, definitions)
	if err := s.gate.Configure(ctx, auth.Operator, settingsOf(s.config)); err != nil {
		return err
	}
	if err := s.gate.AddJobs(s.jobs); err != nil {
		return err
	}
	s.followTools()
	return s.gate.RecordTools(ctx)
}

func settingsOf(c *config.Config) gate.Settings {
	settings := gate.Settings{Policy: c.Policy, ResultTimeout: c.ResultTimeout, RetryWindow: c.RetryWindow, BaselineTimeout: c.BaselineTimeout}
	settings.Proxied = len(c.Models) > 0
	if c.Judge != nil {
		settings.Judge = llmjudge.New(*c.Judge)
	}
	return settings
}

// followTools records a changed definition when it appears, and not only when it is first called.
func (s *Server) followTools() {
	changed := make(chan struct{}, 1)
	s.onClose(s.catalog.Watch(func(e catalog.Event) {
		if e.Upstream == "" {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}))
	s.background(func(ctx context.Context) {
		for {
			select {
			case <-ctx.Done():
				return
			case <-changed:
			}
			if err := s.gate.RecordTools(ctx); err != nil && ctx.Err() == nil {
				s.log.Error("cannot record the tools' definitions", "error", err)
			}
		}
	})
}

// recoverCalls marks as lost the calls whose results never come. It must follow everything that acts on
// a lost call.
func (s *Server) recoverCalls(ctx context.Context) error {
	s.background(func(ctx context.Context) { s.gate.Sweep(ctx, sweepInterval) })
	return s.gate.MarkInterrupted(ctx)
}

func (s *Server) onReload(apply func(*config.Config) error) { s.reloaders = append(s.reloaders, apply) }

// Reload reads the configuration again and puts it in force. A bad one changes nothing.
func (s *Server) Reload(ctx context.Context, by auth.Caller) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	c, err := s.options.Config()
	if err != nil {
		s.log.Error("the config was not reloaded, and the old policy stays in force", "error", err)
		if err := s.gate.RefusePolicy(ctx, by); err != nil {
			return err
		}
		return wire.Problemf(http.StatusUnprocessableEntity, "the old policy stays in force: %v", err)
	}
	// The policy comes first, so that a new tool is never offered without its rules.
	if err := s.gate.Configure(ctx, by, settingsOf(c)); err != nil {
		return err
	}
	for _, apply := range s.reloaders {
		if err := apply(c); err != nil {
			s.log.Error("the policy was reloaded, but not all connections were", "error", err)
			return wire.Problemf(http.StatusUnprocessableEntity, "the new policy is in force, but: %v", err)
		}
	}
	s.log.Info("config reloaded", "policy", c.Policy.Hash(), "by", by.Name)
	return nil
}

// FirstAdminKey makes and returns an admin key if the ledger has never had one, and otherwise "".
func (s *Server) FirstAdminKey(ctx context.Context) (secret string, err error) {
	list, err := s.auth.Keys(ctx)
	if err != nil {
		return "", err
	}
	for _, key := range list.Keys {
		if key.Role == evidence.Admin {
			return "", nil
		}
	}
	// Of nodes that start together, only one makes it.
	once := s.auth.Idempotent(auth.Operator, "first", "admin key", nil)
	key, err := s.auth.CreateKey(ctx, once, wire.KeyRequest{Name: "admin", Role: evidence.Admin})
	if err != nil {
		return "", fmt.Errorf("making the first admin key: %w", err)
	}
	return key.Secret, nil
}
