// Package client is Deed's Go SDK: the HTTP API, a guard around functions, and a claim reporter.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/base/weburl"
)

// DefaultURL is where `deed serve` listens unless told otherwise.
const DefaultURL = "http://127.0.0.1:7433"

const (
	attempts      = 3
	firstBackoff  = 100 * time.Millisecond
	maxRetryAfter = 5 * time.Second
	maxProblem    = 64 << 10
)

// ErrUnreachable is wrapped by the error of a request that got no whole answer.
var ErrUnreachable = errors.New("no answer from Deed")

// A Client talks to one Deed server with one key. It is safe for concurrent use.
//
// A request lasts as long as its context allows. One that gets no answer, a 429 or a 5xx is tried
// three times under one idempotency key. A refusal is returned as an [*api.Problem].
type Client struct {
	// HTTP sends the requests. Replace it before first use for custom TLS or proxies.
	HTTP *http.Client

	url, key string
}

// New returns a client of the server at url, or at [DefaultURL] if url is empty.
func New(url, key string) *Client {
	// A redirected POST would arrive as a GET, and its answer be taken for the POST's.
	return &Client{
		HTTP: &http.Client{CheckRedirect: weburl.NoRedirect},
		url:  strings.TrimRight(cmp.Or(strings.TrimSpace(url), DefaultURL), "/"),
		key:  strings.TrimSpace(key),
	}
}

// FromEnv returns a client configured by DEED_URL and DEED_KEY.
func FromEnv() *Client { return New(os.Getenv("DEED_URL"), os.Getenv("DEED_KEY")) }

// URL returns the server's address, without a trailing slash.
func (c *Client) URL() string { return c.url }

type idempotencyKey struct{}

// WithIdempotencyKey makes a POST sent under ctx carry key in place of a random one, so that it can
// be repeated safely by another process. Use the context for that one request.
func WithIdempotencyKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, idempotencyKey{}, key)
}

type reveal struct{}

// WithReveal makes requests sent under ctx ask for personal data unmasked, which the ledger records.
// It is for people's keys, since an agent's own calls are never masked. A route whose answer is never
// masked refuses the request.
func WithReveal(ctx context.Context) context.Context { return context.WithValue(ctx, reveal{}, true) }

// Do sends body as JSON to a path such as "/v1/actions?limit=5", and decodes the answer into the
// value that into points to. Either may be nil.
func (c *Client) Do(ctx context.Context, method, path string, body, into any) error {
	var payload []byte
	if body != nil {
		var err error
		if payload, err = encode(body); err != nil {
			return fmt.Errorf("encode the request: %w", err)
		}
	}
	return c.sendJSON(ctx, method, path, payload, into)
}

func (c *Client) sendJSON(ctx context.Context, method, path string, payload []byte, into any) error {
	var answer []byte
	err := c.exchange(ctx, method, path, payload, func(r io.ReadCloser) (err error) {
		defer r.Close()
		answer, err = io.ReadAll(r)
		return err
	})
	if err != nil || into == nil {
		return err
	}
	if err := json.Unmarshal(answer, into); err != nil {
		return fmt.Errorf("the answer from %s is not Deed's: %w", c.url, err)
	}
	return nil
}

// Stream returns the body of a GET exactly as it was sent. The caller closes it.
func (c *Client) Stream(ctx context.Context, path string) (io.ReadCloser, error) {
	var body io.ReadCloser
	err := c.exchange(ctx, http.MethodGet, path, nil, func(r io.ReadCloser) error {
		body = r
		return nil
	})
	return body, err
}

// encode is deterministic, since an approval is bound to the call as it was sent.
func encode(v any, more ...json.Options) (jsontext.Value, error) {
	return json.Marshal(v, json.Deterministic(true), jsontext.PreserveRawStrings(true), json.JoinOptions(more...))
}

// mended makes words fit for JSON, wherever they were cut.
func mended(words string) string { return strings.ToValidUTF8(words, "\uFFFD") }

// exchange repeats a request until consume has taken the body of a successful answer.
func (c *Client) exchange(ctx context.Context, method, path string, payload []byte, consume func(io.ReadCloser) error) error {
	key, _ := ctx.Value(idempotencyKey{}).(string)
	key = cmp.Or(key, rand.Text())
	pauses := duration.Backoff(firstBackoff, maxRetryAfter)
	for attempt := 1; ; attempt++ {
		req, err := c.newRequest(ctx, method, path, payload, key)
		if err != nil {
			return err
		}
		retryAfter, err := c.send(req, consume)
		if !transient(err) || attempt == attempts || retryAfter > maxRetryAfter {
			return err
		}
		if !duration.Sleep(ctx, max(retryAfter, pauses.NextBackOff())) {
			return err
		}
	}
}

func (c *Client) newRequest(ctx context.Context, method, path string, payload []byte, key string) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(payload))
	if err != nil || (req.URL.Scheme != "http" && req.URL.Scheme != "https") {
		return nil, fmt.Errorf("%q is not a URL such as %s", c.url, DefaultURL)
	}
	if ctx.Value(reveal{}) != nil {
		req.URL.RawQuery = strings.TrimPrefix(req.URL.RawQuery+"&reveal=true", "&")
	}
	if c.key != "" {
		req.Header.Set("Authorization", "Bearer "+c.key)
	}
	if payload != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if method == http.MethodPost {
		req.Header.Set("Idempotency-Key", key)
	}
	return req, nil
}

func (c *Client) send(req *http.Request, consume func(io.ReadCloser) error) (retryAfter time.Duration, err error) {
	resp, err := c.HTTP.Do(req)
	if err == nil && resp.StatusCode >= http.StatusMultipleChoices {
		defer resp.Body.Close()
		seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
		return time.Duration(seconds) * time.Second, c.problem(resp)
	}
	if err == nil {
		err = consume(resp.Body)
	}
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return 0, nil
}

// problem reads a refusal, which may come from a proxy and be anything.
func (c *Client) problem(resp *http.Response) *api.Problem {
	var p api.Problem
	if err := json.UnmarshalRead(io.LimitReader(resp.Body, maxProblem), &p); err != nil || p.Detail == "" {
		return api.Problemf(resp.StatusCode, "%s answered %s", c.url, resp.Status)
	}
	p.Status = resp.StatusCode
	return &p
}

// transient reports whether the same request may succeed later.
func transient(err error) bool {
	if p, ok := errors.AsType[*api.Problem](err); ok {
		return p.Status == http.StatusTooManyRequests || p.Status >= http.StatusInternalServerError
	}
	return errors.Is(err, ErrUnreachable)
}
