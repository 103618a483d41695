package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/base/jsondoc"
)

const (
	maxOutput  = 8 << 20 // half of what the server takes in one request
	maxDepth   = 200     // the server takes 256 levels, and a report adds its own
	maxBackoff = 30 * time.Second
)

// Output encodes what a tool returned for a report, and never fails. A value with no JSON form is
// given as text, one that nests too deep as JSON in a string, and one over 8 MiB by its size and digest.
func Output(v any) jsontext.Value {
	lenient := json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	output, err := json.Marshal(v, lenient)
	if err != nil {
		output, _ = json.Marshal(fmt.Sprintf("%+v", v), lenient) // a string always encodes
	}
	if jsondoc.Deeper(output, maxDepth) {
		output = jsondoc.Encode(string(output))
	}
	if len(output) > maxOutput {
		return fmt.Appendf(nil, `{"omitted":{"bytes":%d,"sha256":"%x"}}`, len(output), sha256.Sum256(output))
	}
	return output
}

// A Reporter delivers claims and results exactly once, and never fails its caller. A report waits
// on disk, encrypted with the client's key, until the server has it. Processes may share the folder,
// and each delivers what earlier ones left. Trouble is logged with [slog].
type Reporter struct {
	client *Client
	spool  *spool
	ctx    context.Context // ends at Close
	stop   context.CancelFunc

	delivering chan struct{} // a lock that can be waited for under a context

	mu      sync.Mutex
	running bool // a goroutine is delivering
	again   bool // a report came after it last looked
}

// NewReporter returns a reporter that spools in dir, or under [Client.StateDir] if dir is empty.
// A folder must serve one agent only.
func NewReporter(c *Client, dir string) *Reporter {
	if dir == "" {
		dir = filepath.Join(c.StateDir(), "spool")
	}
	r := &Reporter{client: c, spool: &spool{dir: dir, seals: newSeals(c.key)}, delivering: make(chan struct{}, 1)}
	r.ctx, r.stop = context.WithCancel(context.Background())
	r.wake()
	return r
}

// Claim queues a call that has already been made, and returns without touching the network.
func (r *Reporter) Claim(claim api.Claim) {
	if report, ok := r.newReport("/v1/claims", claim); ok {
		r.spool.add(report)
		r.wake()
	}
}

// Report records how an action ended, and queues the report if the server has not taken it by the
// end of ctx.
func (r *Reporter) Report(ctx context.Context, action string, result api.Result) {
	if report, ok := r.newReport(actionPath(action)+"/result", result); ok && r.send(ctx, report) != nil {
		r.spool.add(report)
		r.wake()
	}
}

// Message queues a message of a run behind the reports that wait, and returns without touching the network.
func (r *Reporter) Message(run string, message api.MessageRequest) {
	if report, ok := r.newReport(runPath(run)+"/messages", message); ok {
		r.spool.add(report)
		r.wake()
	}
}

// Flush tries once to deliver all that is queued, and returns nil if nothing is left.
func (r *Reporter) Flush(ctx context.Context) error {
	select {
	case r.delivering <- struct{}{}:
		defer func() { <-r.delivering }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for report := range r.spool.all() {
		switch err := r.send(ctx, report); {
		case err == nil:
			r.spool.remove(report)
		case refused(err):
			slog.Warn("deed: the server refused a report", "error", err, "kept", r.spool.setAside(report))
		default:
			r.spool.sync()
			return err
		}
	}
	return nil
}

// Close flushes, and stops delivering in the background. What is left stays on disk.
func (r *Reporter) Close(ctx context.Context) error {
	defer r.stop()
	return r.Flush(ctx)
}

// newReport hides the key that a tool may have printed.
func (r *Reporter) newReport(path string, message any) (report, bool) {
	body, err := encode(message, jsontext.AllowInvalidUTF8(true)) // words may be cut anywhere
	if err != nil {
		slog.Warn("deed: dropped a report that is not JSON", "error", err)
	}
	if strings.HasPrefix(r.client.key, "deed_") {
		body = bytes.ReplaceAll(body, []byte(r.client.key), []byte("[redacted:deed_key]"))
	}
	return report{key: fmt.Sprintf("%020d-%s", time.Now().UnixNano(), rand.Text()), path: path, body: body}, err == nil
}

func (r *Reporter) send(ctx context.Context, report report) error {
	ctx, cancel := context.WithTimeout(WithIdempotencyKey(ctx, report.key), DefaultTimeout)
	defer cancel()
	return r.client.sendJSON(ctx, http.MethodPost, report.path, report.body, new(struct{}))
}

// refused reports whether the server will never take a report. A bad key can still be put right.
func refused(err error) bool {
	p, ok := errors.AsType[*api.Problem](err)
	if !ok {
		return false
	}
	switch p.Status {
	case http.StatusBadRequest, http.StatusNotFound, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return true
	}
	return false
}

// wake makes sure that a goroutine looks at the spool. It ends when the spool is empty.
func (r *Reporter) wake() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.again = true
	if !r.running {
		r.running = true
		go r.deliver()
	}
}

func (r *Reporter) deliver() {
	for r.woken() {
		pauses := duration.Backoff(firstBackoff, maxBackoff)
		for r.Flush(r.ctx) != nil {
			if !duration.Sleep(r.ctx, pauses.NextBackOff()) {
				break
			}
		}
	}
}

func (r *Reporter) woken() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running, r.again = r.again, false
	return r.running
}
