package rest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/base/weburl"
	"github.com/deed/deed/internal/connector/oauth"
	"github.com/deed/deed/internal/connector/source/driver"
	"github.com/deed/deed/internal/connector/source/meter"
	"github.com/deed/deed/internal/core/outcome/query"
)

const (
	maxAttempts  = 3
	maxRedirects = 5
	retryPause   = 100 * time.Millisecond // grows with each attempt
	longestWait  = 2 * time.Second        // a longer Retry-After pauses the source instead
	longestPause = 24 * time.Hour
)

var errOtherOrigin = errors.New("it points to another host, where Deed sends no credentials")

// A Source is one API.
type Source struct {
	spec   Spec
	base   *url.URL
	client *http.Client
	meter  *meter.Meter
	tokens *oauth.Tokens // nil without OAuth2
}

// Open prepares a source, without connecting.
func (s Spec) Open(env driver.Env, m *meter.Meter) (driver.Source, error) { return New(s, env, m) }

// New is [Spec.Open] for a connector that builds on this one.
func New(spec Spec, env driver.Env, m *meter.Meter) (*Source, error) {
	base, err := url.Parse(spec.BaseURL)
	if err != nil {
		return nil, withoutURL(err)
	}
	s := &Source{spec: spec, base: base, meter: m}
	network := &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute,
	}
	s.client = &http.Client{
		Transport: cmp.Or[http.RoundTripper](spec.Transport, network),
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if len(via) > maxRedirects {
				return errors.New("too many redirects")
			}
			return sameOrigin(via[0].URL, next.URL)
		},
	}
	if spec.OAuth2 != nil {
		s.tokens = spec.OAuth2.tokens(env.Vault, s.client)
	}
	return s, nil
}

// Close releases the connections.
func (s *Source) Close() { s.client.CloseIdleConnections() }

// A StatusError is an answer other than 200.
type StatusError struct {
	Status int
	Body   jsontext.Value // as it came, so not always JSON; it may quote a credential and is never shown
}

func (e *StatusError) Error() string {
	hint := map[int]string{
		http.StatusUnauthorized: "; check the credential",
		http.StatusForbidden:    "; check the credential's permissions and quota",
	}[e.Status]
	return fmt.Sprintf("HTTP %d %s%s", e.Status, http.StatusText(e.Status), hint)
}

// A Reply is an answer of 200 with a body of valid JSON.
type Reply struct {
	Header http.Header
	Body   jsontext.Value
}

// Get fetches a URL.
func (s *Source) Get(ctx context.Context, u *url.URL) (Reply, error) {
	return s.do(ctx, http.MethodGet, u, nil)
}

// Search posts a JSON query, for a connector whose API reads that way. No configuration can reach it.
func (s *Source) Search(ctx context.Context, u *url.URL, body []byte) (Reply, error) {
	return s.do(ctx, http.MethodPost, u, body)
}

func (s *Source) do(ctx context.Context, method string, u *url.URL, body []byte) (Reply, error) {
	if err := sameOrigin(s.base, u); err != nil {
		return Reply{}, err
	}
	var token, refused string
	pauses := duration.Backoff(retryPause, longestWait)
	for attempt := 1; ; attempt++ {
		err := s.meter.Spend(ctx)
		if err == nil && s.tokens != nil {
			token, err = s.token(ctx, refused)
		}
		if err != nil {
			return Reply{}, err
		}
		status, reply, err := s.send(ctx, method, u, body, token)
		switch {
		case err != nil:
			return Reply{}, withoutURL(err)
		case status == http.StatusOK && !reply.Body.IsValid():
			return Reply{}, errNotJSON
		case status == http.StatusOK:
			return reply, nil
		case status == http.StatusUnauthorized && token != "" && refused == "":
			refused = token
			continue
		}
		wait, asked := meter.RetryAfter(reply.Header)
		if !asked {
			wait = pauses.NextBackOff()
		}
		giveUp := attempt >= maxAttempts || wait > longestWait
		switch {
		case !s.transient(status, reply.Header):
		case giveUp && (asked || status == http.StatusTooManyRequests):
			return Reply{}, fmt.Errorf("HTTP %d: %w", status, s.meter.Pause(min(wait, longestPause)))
		case !giveUp && duration.Sleep(ctx, wait):
			continue
		}
		return Reply{}, &StatusError{status, reply.Body}
	}
}

var errNotJSON = errors.New("the answer is empty or not JSON")

func (s *Source) send(ctx context.Context, method string, u *url.URL, body []byte, token string) (int, Reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(body))
	if err != nil {
		return 0, Reply{}, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Cache-Control", "no-cache")
	request.Header.Set("User-Agent", "deed")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, value := range s.spec.Headers {
		request.Header.Set(name, value)
	}
	token += s.spec.Bearer
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	} else if s.spec.Basic != nil {
		request.SetBasicAuth(s.spec.Basic.Username, s.spec.Basic.Password)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return 0, Reply{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, query.MaxBytes+1))
	if len(text) > query.MaxBytes {
		err = query.ErrTooMuch
	}
	return response.StatusCode, Reply{response.Header, bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))}, err
}

func (s *Source) transient(status int, header http.Header) bool {
	if advice, err := strconv.ParseBool(header.Get(s.spec.RetryHeader)); err == nil && status != http.StatusTooManyRequests {
		return advice
	}
	return status == http.StatusTooManyRequests || status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout
}

func sameOrigin(a, b *url.URL) error {
	if a.Scheme != b.Scheme || a.Host != b.Host {
		return errOtherOrigin
	}
	return nil
}

// withoutURL drops the URL, which may hold a key, and the local port, which differs each time.
func withoutURL(err error) error {
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return &net.OpError{Op: network.Op, Net: network.Net, Addr: network.Addr, Err: network.Err}
	}
	return weburl.Omit(err)
}

// tokens keeps a refresh token in the vault as it is rotated, under the one that the config gives. So
// sources that were given the same token share it, and a new one in the config starts afresh.
func (o OAuth2) tokens(vault oauth.Vault, client *http.Client) *oauth.Tokens {
	if o.RefreshToken == "" { // nothing is spent, so nothing need be kept
		vault = nil
	}
	name := strings.Join([]string{"source", o.TokenURL, o.ClientID, o.RefreshToken}, "\n")
	first := func(context.Context) (oauth.Grant, error) {
		return oauth.Grant{TokenURL: o.TokenURL, ClientID: o.ClientID, Own: o.RefreshToken == "", Scopes: o.Scopes, RefreshToken: o.RefreshToken}, nil
	}
	return oauth.NewTokens(oauth.Settings{Vault: vault, Name: name, HTTP: client, First: first, ClientSecret: o.ClientSecret})
}

func (s *Source) token(ctx context.Context, refused string) (string, error) {
	token, err := s.tokens.Get(ctx, refused)
	if errors.Is(err, oauth.ErrSignedOut) {
		return "", fmt.Errorf("%w; put a new one in oauth2.refresh_token", err)
	}
	return token, withoutURL(err)
}
