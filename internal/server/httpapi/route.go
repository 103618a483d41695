// Package httpapi serves the HTTP API. It translates requests, and leaves the work to the services.
//
// Routes are data, from which the tests derive api/openapi.yaml.
package httpapi

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"reflect"

	"github.com/deed/deed/api"
	"github.com/deed/deed/internal/connector/tracing"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/browse"
)

// An Operation describes a route.
type Operation struct {
	ID       string
	Path     string
	Summary  string
	May      auth.Permission
	AllTeams bool        // it concerns every team, so a key of one is refused
	Query    []Parameter // any other is refused
	// RepairUTF8 replaces text that is not valid Unicode instead of refusing the request. It is for
	// reports of what has already happened.
	RepairUTF8 bool
	// RecallsKey is for a POST that agents send all the time; see [auth.Service.Recall].
	RecallsKey bool
}

// A Parameter is a member of a route's query string.
type Parameter struct {
	Name    string
	Summary string
	Values  []string // if only these are allowed
}

var revealParameter = Parameter{
	Name: "reveal", Values: []string{"true", "false"},
	Summary: "Whether a person's key gets personal data unmasked. The ledger records each reveal.",
}

// revealQuery is the query of a route whose answer may be masked.
var revealQuery = []Parameter{revealParameter}

// A Route is an operation with its handler.
type Route struct {
	Operation
	Method  string
	In, Out reflect.Type // of JSON bodies; nil where there is none
	Media   string       // of the answer

	serve func(http.ResponseWriter, *request) error
}

func (route Route) permits(c auth.Caller) error {
	if route.AllTeams {
		return cmp.Or(c.May(route.May), c.MaySeeAll())
	}
	return c.May(route.May)
}

// A request is authenticated, permitted and has a known query. Its body has not been read.
type request struct {
	*http.Request
	caller auth.Caller
	auth   *auth.Service
	browse *browse.Service
}

func (r *request) ctx() context.Context { return r.Context() }

func (r *request) read() browse.Reader { return r.browse.As(r.ctx(), r.caller) }

func (r *request) id() string { return r.PathValue("id") }

func get[Out any](op Operation, handle func(*request) (Out, error)) Route {
	return Route{
		Operation: op, Method: http.MethodGet, Out: reflect.TypeFor[Out](), Media: mediaJSON,
		serve: func(w http.ResponseWriter, r *request) error {
			out, err := handle(r)
			if err != nil {
				return err
			}
			if action, ok := any(&out).(*api.Action); ok {
				tracing.Describe(r.ctx(), action)
			}
			return writeJSON(w, http.StatusOK, mediaJSON, &out)
		},
	}
}

// post gives its handler a caller that carries the request's Idempotency-Key. An empty body counts
// as an empty object.
func post[In, Out any](op Operation, handle func(*request, In) (Out, error)) Route {
	route := get(op, func(r *request) (out Out, err error) {
		var in In
		err = r.decode(&in, op.RepairUTF8)
		if err == nil {
			out, err = handle(r, in)
		}
		return out, cmp.Or(r.auth.Confirm(r.Context(), r.caller), err)
	})
	route.Method, route.In = http.MethodPost, reflect.TypeFor[In]()
	return route
}

// onPath returns the handler that applies a change to what a wildcard of the path names.
func onPath[In, Out any](wildcard string, change func(context.Context, auth.Caller, string, In) (Out, error)) func(*request, In) (Out, error) {
	return func(r *request, in In) (Out, error) { return change(r.ctx(), r.caller, r.PathValue(wildcard), in) }
}

// download streams an answer. If its handler fails after writing, the connection is cut, so that
// the client cannot take a part for the whole.
func download(op Operation, media string, handle func(*request, io.Writer) error) Route {
	return Route{
		Operation: op, Method: http.MethodGet, Media: media,
		serve: func(w http.ResponseWriter, r *request) error {
			w.Header().Set("Content-Type", media)
			body := &startedWriter{Writer: w}
			err := handle(r, body)
			if err != nil && body.started {
				return cutShort{err}
			}
			return err
		},
	}
}

type cutShort struct{ error }

type startedWriter struct {
	io.Writer
	started bool
}

func (w *startedWriter) Write(p []byte) (int, error) {
	w.started = true
	return w.Writer.Write(p)
}
