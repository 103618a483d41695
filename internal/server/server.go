// Package server wires the parts of Deed together, starts them and stops them.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/config/datadir"
	"github.com/deed/deed/internal/connector/source"
	"github.com/deed/deed/internal/connector/tool/catalog"
	"github.com/deed/deed/internal/connector/tracing"
	"github.com/deed/deed/internal/server/console"
	"github.com/deed/deed/internal/server/httpapi"
	"github.com/deed/deed/internal/server/metrics"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/service/gate"
	"github.com/deed/deed/internal/service/loadshed"
	"github.com/deed/deed/internal/service/readback"
	"github.com/deed/deed/internal/storage/jobs"
	"github.com/deed/deed/internal/storage/ledger"
)

// Options say what to serve, and where.
type Options struct {
	// Config reads the configuration, at the start and at each reload.
	Config  func() (*config.Config, error)
	Data    datadir.Dir
	Listen  string
	TLS     *KeyPair // nil serves plain HTTP
	Log     *slog.Logger
	Clock   func() time.Time // nil is the real one
	Version string           // of the build, for metrics and traces
}

// A Server is a running Deed.
type Server struct {
	options  Options
	log      *slog.Logger
	config   *config.Config // as at the start
	listener net.Listener
	http     *http.Server
	failed   chan error
	limiter  *loadshed.Limiter
	metrics  *metrics.Metrics
	tracer   *tracing.Tracer // nil when tracing is off

	ledger   *ledger.Ledger
	catalog  *catalog.Catalog
	sources  *source.Set
	auth     *auth.Service
	gate     *gate.Gate
	jobs     *jobs.Runner
	readback *readback.Service
	browse   *browse.Service
	console  *console.Console

	// What the steps of Start add to.
	mux       *http.ServeMux
	routes    []httpapi.Route
	reloaders []func(*config.Config) error
	closers   []func()

	stopping  context.Context // ends first at shutdown: whatever only waits or streams must let go
	stop      context.CancelFunc
	tasks     sync.WaitGroup
	probes    singleflight.Group
	reloading sync.Mutex
	closing   sync.Once
}

// How long calls in flight may take to finish at shutdown. One that is cut off ends as unknown.
const shutdownGrace = 25 * time.Second

// Start returns once the server answers requests. The context bounds only the start.
func Start(ctx context.Context, options Options) (*Server, error) {
	if options.Clock == nil {
		options.Clock = time.Now
	}
	s := &Server{options: options, log: options.Log, limiter: loadshed.New(), mux: http.NewServeMux(), failed: make(chan error, 1)}
	s.stopping, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	for _, step := range []func(context.Context) error{
		s.loadConfig, s.startTracing, s.listen, s.openLedger, s.prepareJobs, s.mountProof, s.openGate,
		s.mountReadback, s.mountMCP, s.mountModels, s.mountConsole, s.recoverCalls, s.startJobs, s.mountAPI, s.serveHTTP,
	} {
		if err := step(ctx); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

func (s *Server) loadConfig(context.Context) (err error) {
	s.config, err = s.options.Config()
	return err
}

func (s *Server) listen(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.options.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	s.onClose(func() { listener.Close() })
	s.listener = listener
	if s.options.TLS != nil {
		s.listener, err = s.secure(listener, *s.options.TLS)
	}
	return err
}

func (s *Server) openLedger(ctx context.Context) error {
	release, err := s.options.Data.Claim()
	if err != nil {
		return err
	}
	s.onClose(release)
	if s.ledger, err = s.options.Data.Open(ctx, s.options.Clock); err != nil {
		return err
	}
	s.auth = auth.New(s.ledger)
	s.onClose(func() {
		s.ledger.Close()
		if err := s.ledger.Store().Close(); err != nil {
			s.log.Error("cannot close the database", "error", err)
		}
	})
	return nil
}

// URL returns the address that clients on this machine reach the server at.
func (s *Server) URL() string {
	address := *s.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	if s.options.TLS != nil {
		return "https://" + address.String()
	}
	return "http://" + address.String()
}

// Address returns what the server listens on.
func (s *Server) Address() string { return s.listener.Addr().String() }

// Gate returns the server's gate.
func (s *Server) Gate() *gate.Gate { return s.gate }

// Auth returns the server's keys.
func (s *Server) Auth() *auth.Service { return s.auth }

// Browse returns what reads the server's ledger for a caller.
func (s *Server) Browse() *browse.Service { return s.browse }

// Ledger returns the server's ledger.
func (s *Server) Ledger() *ledger.Ledger { return s.ledger }

// Routes returns the routes of the HTTP API.
func (s *Server) Routes() []httpapi.Route { return s.routes }

// Wait blocks until ctx ends or the listener fails, and then closes the server.
func (s *Server) Wait(ctx context.Context) (err error) {
	select {
	case <-ctx.Done():
	case err = <-s.failed:
	}
	s.Close()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// Close stops taking requests, lets those in flight finish, and then closes the parts in the
// reverse of the order they were opened in.
func (s *Server) Close() {
	s.closing.Do(func() {
		s.stop()
		if s.http != nil {
			grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
			defer cancel()
			if err := s.http.Shutdown(grace); err != nil {
				s.log.Warn("cutting off the requests still in flight", "error", cmp.Or(s.http.Close(), err))
			}
		}
		s.tasks.Wait()
		for _, closePart := range slices.Backward(s.closers) {
			closePart()
		}
	})
}

func (s *Server) onClose(closePart func()) { s.closers = append(s.closers, closePart) }

// background runs a task, which must return when its context ends.
func (s *Server) background(task func(context.Context)) { s.tasks.Go(func() { task(s.stopping) }) }

// prepareJobs makes the runner, to which the steps before startJobs add their workers.
func (s *Server) prepareJobs(context.Context) error {
	s.jobs = jobs.New(s.ledger.Store(), s.log)
	return nil
}

func (s *Server) startJobs(ctx context.Context) error {
	s.onClose(func() {
		grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
		defer cancel()
		if err := s.jobs.Stop(grace); err != nil {
			s.log.Warn("some jobs did not stop, and will run again", "error", err)
		}
	})
	return s.jobs.Start(ctx)
}

// How long the last spans may take to be sent at shutdown.
const traceGrace = 3 * time.Second

func (s *Server) startTracing(ctx context.Context) (err error) {
	s.tracer, err = tracing.NewTracer(ctx, s.options.Version, s.log)
	if s.tracer == nil {
		return err
	}
	s.onClose(func() {
		grace, cancel := context.WithTimeout(context.Background(), traceGrace)
		defer cancel()
		if err := s.tracer.Close(grace); err != nil {
			s.log.Warn("the last spans were not sent", "error", err)
		}
	})
	return nil
}
