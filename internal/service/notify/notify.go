// Package notify tells people what waits for them, by Standard Webhooks and in Slack.
//
// A notification is a job that is enqueued in the same transaction as its event, so none is lost and
// none is sent for something that was not recorded. It may arrive more than once, under one id.
package notify

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/weburl"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/connector/source/meter"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/storage/jobs"
	"github.com/deed/deed/internal/storage/ledger"
)

const (
	workersPerChannel = 4
	// River waits n⁴ seconds after the nth attempt, so these span about two days. A wait that the
	// receiver asks for is no attempt, and is granted for as long.
	maxAttempts = 16
	patience    = 48 * time.Hour
	sendTimeout = 15 * time.Second
)

// Settings are what a reload replaces.
type Settings struct {
	Channels map[string]config.Channel
	Teams    map[string]policy.Team
	Console  string // the URL that links begin with
}

// A Service is safe for concurrent use, and any number of nodes may run one on the same ledger.
type Service struct {
	ledger *ledger.Ledger
	runner *jobs.Runner
	client *http.Client
	log    *slog.Logger
	routes atomic.Pointer[routes]
}

// routes are the settings in force.
type routes struct {
	endpoints map[string]*endpoint // by channel
	teams     map[string]policy.Team
	console   string
}

// concerns reports whether a team's channel is told of an agent. What is no agent's goes only to the
// channels without a team.
func (r *routes) concerns(team, agent string) bool {
	return team == "" || agent != "" && evidence.MatchAny(r.teams[team].Agents, agent)
}

// New starts to follow the ledger, and gives the runner the jobs that come of it. It has no
// channels until it is configured.
func New(l *ledger.Ledger, runner *jobs.Runner, log *slog.Logger) *Service {
	s := &Service{ledger: l, runner: runner, log: log, client: &http.Client{Timeout: sendTimeout, CheckRedirect: weburl.NoRedirect}}
	jobs.Add(runner, river.WorkFunc(s.work))
	s.routes.Store(new(routes))
	l.Follow(s.follow)
	return s
}

// Configure puts settings in force. What still waits for a channel goes to its new address, and
// one that was paused is tried again.
func (s *Service) Configure(settings Settings) error {
	next := &routes{endpoints: map[string]*endpoint{}, teams: settings.Teams, console: settings.Console}
	for name, channel := range settings.Channels {
		next.endpoints[name] = &endpoint{Channel: channel, client: s.client, meter: meter.New(0, 0, 0)}
		if err := s.runner.Queue(queueOf(name), workersPerChannel); err != nil {
			return err
		}
	}
	s.routes.Store(next)
	return nil
}

// queueOf keeps a channel that hangs from holding up the others.
func queueOf(channel string) string { return jobs.QueueName("notify", channel) }

// A delivery points at an event, and holds neither a secret nor anything that may have to be erased.
type delivery struct {
	Channel string `json:"channel"`
	Event   string `json:"event"`
	Stream  string `json:"stream"`
	Seq     int    `json:"seq"`
}

func (delivery) Kind() string { return "notify" }

func (s *Service) follow(tx *ledger.Tx, e evidence.Entry) error {
	if event := eventOf(e.Body); event != "" {
		for name, channel := range s.routes.Load().endpoints {
			if channel.Wants(event) {
				tx.Enqueue(delivery{name, event, e.Stream, e.Seq}, &river.InsertOpts{Queue: queueOf(name), MaxAttempts: maxAttempts})
			}
		}
	}
	return nil
}

// eventOf returns what a channel calls an event, or "" for one that is no news.
func eventOf(body evidence.Body) string {
	decided, _ := body.(evidence.Decided)
	answered, _ := body.(evidence.Answered)
	result, _ := action.ResultOf(body)
	ruled, _ := body.(evidence.Ruled) // one that only repeats the last asks for no review
	reply, _ := body.(evidence.ReplyChecked)
	opinion, _ := body.(evidence.ReplyJudged)
	claim, _ := body.(evidence.ClaimChecked)
	_, unaccounted := body.(evidence.Unaccounted)
	switch {
	case decided.Decision == evidence.Hold && !decided.Asked:
		return config.EventHold
	case answered.Approved:
		return config.EventApproved
	case result.Violation:
		return config.EventViolation
	case ruled.Review != "" && ruled.Status == evidence.Mismatch:
		return config.EventMismatch
	case ruled.Review != "" && ruled.Status == evidence.Failed:
		return config.EventFailed
	case reply.Review, opinion.Review, claim.Verdict == evidence.Unsupported:
		return config.EventReply
	case unaccounted:
		return config.EventUnaccounted
	}
	return ""
}

func (s *Service) work(ctx context.Context, job *river.Job[delivery]) error {
	routes, d := s.routes.Load(), job.Args
	to, ok := routes.endpoints[d.Channel]
	if !ok {
		return river.JobCancel(errors.New("the channel is no longer in the config"))
	}
	chain, err := s.ledger.Store().Read(ctx).Chain(d.Stream)
	if err == nil {
		m := newMessage(d.Event, chain[:min(d.Seq+1, len(chain))], routes.console)
		if !routes.concerns(to.Team, m.Data.Agent) {
			return nil
		}
		err = to.send(ctx, m)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.Canceled):
		return river.JobSnooze(0) // the server is stopping
	}
	s.log.Warn("a notification was not delivered", "channel", d.Channel, "about", d.Stream, "attempt", job.Attempt, "error", err)
	busy, paused := errors.AsType[*meter.BusyError](err)
	switch {
	case errors.Is(err, errGone), paused && time.Since(job.CreatedAt) > patience:
		return river.JobCancel(err)
	case paused:
		return river.JobSnooze(max(time.Until(busy.Until), 0))
	}
	return err
}
