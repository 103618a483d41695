package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/service/loadshed"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	// A client has writeTimeout to take each writeChunk of an answer. The time between writes is not
	// limited, so streams and slow tools last as long as they need.
	writeTimeout = 30 * time.Second
	writeChunk   = 256 << 10
)

func (s *Server) serveHTTP(context.Context) error {
	var unused sync.Map // the connections that have not sent a request yet
	s.http = &http.Server{
		Handler:           http.HandlerFunc(s.handle),
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       loadshed.ReadTimeout, // ends with the body, and does not bound the handler
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		ConnContext:       s.limiter.Connected,
		ConnState: func(c net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				s.limiter.Disconnected(c)
			}
			if state != http.StateNew {
				unused.Delete(c)
				return
			}
			unused.Store(c, nil)
			if s.stopping.Err() != nil {
				c.Close()
			}
		},
	}
	// Shutdown would wait for these, although it serves no request that they go on to send.
	s.http.RegisterOnShutdown(func() {
		for c := range unused.Range {
			c.(net.Conn).Close()
		}
	})
	go func() { s.failed <- s.http.Serve(s.listener) }()
	return nil
}

// handle wraps every request in its span, its measurement and its line in the log.
func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	start, out := time.Now(), &response{ResponseWriter: w, control: *http.NewResponseController(w)}
	endSpan := func(string, int) {}
	if s.tracer != nil && !slices.Contains([]string{healthPath, readyPath, metricsPath}, r.URL.Path) {
		r, endSpan = s.tracer.Request(r)
	}
	defer func() {
		out.allowWrite() // of what is still buffered
		status, took := cmp.Or(out.status, http.StatusOK), time.Since(start)
		endSpan(r.Pattern, status)
		s.metrics.Request(r.Pattern, status, took)
		// Only the route is logged, because a URL may hold a sign-in link or a search.
		s.log.LogAttrs(r.Context(), slog.LevelDebug, "request",
			slog.String("route", r.Pattern), slog.Int("status", status), slog.Duration("took", took), slog.String("from", r.RemoteAddr))
	}()
	s.mux.ServeHTTP(out, r)
}

// A response remembers its status, and fails a write that the client does not take in time.
type response struct {
	http.ResponseWriter
	control http.ResponseController
	status  int
}

func (r *response) WriteHeader(status int) {
	r.status = cmp.Or(r.status, status)
	r.ResponseWriter.WriteHeader(status)
}

func (r *response) Write(p []byte) (written int, err error) {
	defer r.endWrite()
	for {
		r.allowWrite()
		n, err := r.ResponseWriter.Write(p[written:min(len(p), written+writeChunk)])
		written += n
		if err != nil || written == len(p) {
			return written, err
		}
	}
}

// FlushError is what [http.ResponseController.Flush] calls.
func (r *response) FlushError() error {
	defer r.endWrite()
	r.allowWrite()
	return r.control.Flush()
}

func (r *response) Flush() { _ = r.FlushError() }

func (r *response) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (r *response) allowWrite() { _ = r.control.SetWriteDeadline(time.Now().Add(writeTimeout)) }

// endWrite lifts the deadline, which in HTTP/2 would end the stream even with nothing to write.
func (r *response) endWrite() { _ = r.control.SetWriteDeadline(time.Time{}) }

// A KeyPair names the PEM files of a certificate chain and of its private key.
type KeyPair struct{ Certificate, Key string }

// secure serves TLS on a listener. A reload reads the files again, so a renewal needs no restart.
func (s *Server) secure(listener net.Listener, files KeyPair) (net.Listener, error) {
	var current atomic.Pointer[tls.Certificate]
	load := func(*config.Config) error {
		pair, err := tls.LoadX509KeyPair(files.Certificate, files.Key)
		if err != nil {
			return fmt.Errorf("reading the TLS certificate %s and its key %s: %w", files.Certificate, files.Key, err)
		}
		current.Store(&pair)
		return nil
	}
	s.onReload(load)
	return tls.NewListener(listener, &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return current.Load(), nil },
		NextProtos:     []string{"h2", "http/1.1"},
	}), load(s.config)
}
