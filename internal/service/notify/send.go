package notify

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/base/weburl"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/connector/source/meter"
)

const (
	// A receiver that is under load is left alone for as long as it says, within these bounds.
	shortestPause = time.Second
	usualPause    = 30 * time.Second // if it does not say
	longestPause  = time.Hour
)

var errGone = errors.New("the receiver is gone, so the message is not sent again")

// An endpoint is a channel, and what its receiver has asked of this node.
type endpoint struct {
	config.Channel
	client *http.Client
	meter  *meter.Meter

	mu     sync.Mutex
	health Health
}

// send makes one attempt. It returns [errGone] or a [*meter.BusyError] if the receiver wants no more.
func (e *endpoint) send(ctx context.Context, m message) error {
	if err := e.meter.Spend(ctx); err != nil {
		return err
	}
	err := e.deliver(ctx, m)
	if !errors.Is(ctx.Err(), context.Canceled) { // which says nothing of the receiver
		e.note(err)
	}
	return err
}

func (e *endpoint) deliver(ctx context.Context, m message) error {
	if e.Slack != nil {
		return e.post(ctx, e.Slack.URL, http.Header{}, jsondoc.Encode(m.slack()))
	}
	key, err := e.Webhook.Key()
	if err != nil {
		return err
	}
	body := []byte(jsondoc.Encode(m))
	timestamp, mac := strconv.FormatInt(time.Now().Unix(), 10), hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", m.id, timestamp, body)
	return e.post(ctx, e.Webhook.URL, http.Header{
		"Webhook-Id":        {m.id},
		"Webhook-Timestamp": {timestamp},
		"Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))},
	}, body)
}

// post treats the answer as Standard Webhooks asks, which suits Slack too. Its errors leave out the
// address, which is Slack's only secret.
func (e *endpoint) post(ctx context.Context, address string, header http.Header, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return weburl.Omit(err)
	}
	req.Header = header
	req.Header.Set("Content-Type", "application/json")
	resp, err := e.client.Do(req)
	if err != nil {
		return weburl.Omit(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 == 2 {
		return nil
	}
	refused := fmt.Errorf("the receiver answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	if cause, _ := io.ReadAll(io.LimitReader(resp.Body, 64)); e.Slack != nil && slackCause().Match(cause) {
		refused = fmt.Errorf("%w: %s", refused, cause)
	}
	pause, asked := meter.RetryAfter(resp.Header)
	switch {
	case resp.StatusCode == http.StatusGone:
		return fmt.Errorf("%w; %w", refused, errGone)
	case asked:
		return fmt.Errorf("%w: %w", refused, e.meter.Pause(min(max(pause, shortestPause), longestPause)))
	case slices.Contains([]int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusGatewayTimeout}, resp.StatusCode):
		_ = e.meter.Pause(usualPause) // for the other messages; this one backs off as after any failure
	}
	return refused
}

// slackCause matches the word with which Slack explains a refusal, such as channel_not_found.
var slackCause = lazy.MustCompile(`^[a-z_]+$`)

// Health is how a channel has answered this node since the config was loaded.
type Health struct {
	Channel string
	Kind    string // slack or webhook
	Queue   string // of its deliveries, on any node

	LastTry, LastOK time.Time
	Error           string // of the last try
}

// Health returns the health of each channel, by name.
func (s *Service) Health() (all []Health) {
	endpoints := s.routes.Load().endpoints
	for _, name := range slices.Sorted(maps.Keys(endpoints)) {
		e := endpoints[name]
		e.mu.Lock()
		h := e.health
		e.mu.Unlock()
		h.Channel, h.Kind, h.Queue = name, "webhook", queueOf(name)
		if e.Slack != nil {
			h.Kind = "slack"
		}
		all = append(all, h)
	}
	return all
}

// note records how a try ended.
func (e *endpoint) note(failure error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	h := &e.health
	h.LastTry = time.Now()
	if failure == nil {
		h.LastOK, h.Error = h.LastTry, ""
	} else {
		h.Error = failure.Error()
	}
}
