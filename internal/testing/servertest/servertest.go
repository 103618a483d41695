// Package servertest runs a real server inside a test.
package servertest

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/config/datadir"
	"github.com/deed/deed/internal/server"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/testing/loopback"
	"github.com/deed/deed/internal/testing/testdb"
)

// Options say how to start a server. All are optional.
type Options struct {
	Config   string            // the text of deed.yaml
	Env      map[string]string // for ${NAME} in it
	Dir      string            // holds deed.yaml and the data folder
	Database string            // a postgres:// URL
	Ahead    time.Duration     // of the machine's clock, or if negative, behind it
}

// A Server listens on loopback until the test ends.
type Server struct {
	*server.Server
	Data datadir.Dir

	t       testing.TB
	options Options
	ahead   *atomic.Int64
}

// Start starts a server.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	if options.Dir == "" {
		options.Dir = t.TempDir()
	}
	s := &Server{
		Data: datadir.Dir{Path: filepath.Join(options.Dir, "data"), Database: options.Database},
		t:    t, options: options, ahead: new(atomic.Int64),
	}
	s.Advance(options.Ahead)
	s.WriteConfig(options.Config)
	s.start(loopback.Reserve(t))
	t.Cleanup(func() { s.Close() })
	return s
}

// EachStore runs a test in parallel on SQLite and on PostgreSQL, giving it the Options.Database.
func EachStore(t *testing.T, test func(t *testing.T, database string)) {
	t.Run("sqlite", func(t *testing.T) { t.Parallel(); test(t, "") })
	t.Run("postgres", func(t *testing.T) { t.Parallel(); test(t, testdb.Postgres(t).URL) })
}

func (s *Server) start(address string) {
	s.t.Helper()
	started, err := server.Start(context.Background(), server.Options{
		Config: s.loadConfig, Data: s.Data, Listen: address,
		Log:   slog.New(slog.NewTextHandler(s.t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
		Clock: func() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) },
	})
	if err != nil {
		s.t.Fatal(err)
	}
	s.Server = started
}

func (s *Server) loadConfig() (*config.Config, error) {
	text, err := os.ReadFile(s.ConfigPath())
	if err != nil {
		return nil, err
	}
	c, err := config.Parse("deed.yaml", text, s.options.Dir, func(name string) (string, bool) {
		value, ok := s.options.Env[name]
		return value, ok
	})
	if err == nil && !bytes.Contains(text, []byte("baseline_timeout")) {
		c.BaselineTimeout = time.Minute // so that a ruling does not depend on how busy the machine is
	}
	if err == nil && !bytes.Contains(text, []byte("client_timeout")) {
		c.Gateway.ClientTimeout = duration.Duration(time.Hour) // nor whether a second MCP call runs
	}
	return c, err
}

// ConfigPath returns the server's config file.
func (s *Server) ConfigPath() string { return filepath.Join(s.options.Dir, "deed.yaml") }

// WriteConfig replaces the config file, for the next reload or restart.
func (s *Server) WriteConfig(text string) {
	s.t.Helper()
	if err := os.WriteFile(s.ConfigPath(), []byte(cmp.Or(text, "{}")), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

// Restart stops the server, and starts another on the same data and address.
func (s *Server) Restart() {
	s.t.Helper()
	address := s.Address()
	s.Close()
	s.start(address)
}

// Node starts a second server on the same PostgreSQL ledger, with a clock of its own.
func (s *Server) Node() *Server { return Start(s.t, s.options) }

// Advance moves the server's clock on.
func (s *Server) Advance(d time.Duration) { s.ahead.Add(int64(d)) }

// AwaitTool waits until a tool is offered. A server starts without the upstreams that are slow to list theirs.
func (s *Server) AwaitTool(name string) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*time.Minute)
	defer cancel()
	err := s.Ledger().Await(ctx, ledger.AnyStream, func() (bool, error) {
		known, err := s.Ledger().Store().Read(ctx).Tool(name)
		return !known.Seen.IsZero(), err
	})
	if err != nil {
		s.t.Fatalf("waiting for the tool %s: %v", name, err)
	}
}

// Key makes a key and returns its secret.
func (s *Server) Key(role evidence.Role, name string) string {
	s.t.Helper()
	key, err := s.Auth().CreateKey(context.Background(), auth.Operator, api.KeyRequest{Name: name, Role: role})
	if err != nil {
		s.t.Fatal(err)
	}
	return key.Secret
}

// Client returns a client with a new key.
func (s *Server) Client(role evidence.Role, name string) *client.Client {
	s.t.Helper()
	return client.New(s.URL(), s.Key(role, name))
}
