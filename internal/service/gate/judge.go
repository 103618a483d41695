package gate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/riverqueue/river"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/intent"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/core/replay"
	"github.com/deed/deed/internal/storage/jobs"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

const judgeQueue = "judge"

// judgeJob asks a model about a call that has already been decided.
type judgeJob struct {
	Action   string `json:"action"`
	Decision int    `json:"decision"` // the event's place in the action's chain
}

func (judgeJob) Kind() string { return "judge" }

func (judgeJob) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: judgeQueue, MaxAttempts: 5}
}

// AddJobs gives a runner the gate's background work.
func (g *Gate) AddJobs(runner *jobs.Runner) error {
	jobs.Add(runner, river.WorkFunc(func(ctx context.Context, job *river.Job[judgeJob]) error {
		return g.judgeLater(ctx, job.Args)
	}))
	jobs.Add(runner, river.WorkFunc(func(ctx context.Context, job *river.Job[judgeReplyJob]) error {
		return g.judgeReply(ctx, job.Args)
	}))
	return errors.Join(runner.Queue(judgeQueue, 4), g.addReplyJobs(runner))
}

func (g *Gate) opinion(ctx context.Context, settings *Settings, call policy.Call, tool policy.Tool) *intent.Result {
	opinion := settings.Judge.Opinion(ctx, settings.Policy.IntentInput(call, tool))
	if opinion.Failure != "" {
		g.log.Warn("the judge gave no opinion", "tool", call.Tool, "why", opinion.Failure)
	}
	return &opinion
}

func (g *Gate) judgeLater(ctx context.Context, job judgeJob) error {
	r, settings := g.store.Read(ctx), g.settings.Load()
	chain, err := r.Chain(job.Action)
	if err != nil {
		return err
	}
	request, decision := chain[job.Decision-1], chain[job.Decision]
	checked := action.Payload[policy.Facts](decision, evidence.PayloadFacts).Intent
	if !settings.Judge.Wants(checked) || request.Payload(evidence.PayloadArguments) == nil {
		return nil // the judge has been switched off, or the call erased
	}
	call, tool, err := recordedCall(r, chain[:job.Decision+1])
	if err != nil {
		return err
	}
	ctx, cancel := beforeJobEnds(ctx)
	defer cancel()
	opinion := g.opinion(ctx, settings, call, tool)
	if ctx.Err() == context.Canceled {
		return ctx.Err()
	}
	payloads, _ := redact(map[string][]byte{evidence.PayloadOpinion: jsondoc.Encode(opinion)})
	return g.ledger.Append(context.WithoutCancel(ctx), func(tx *ledger.Tx) error {
		chain, err := tx.Chain(job.Action)
		if err != nil || chain[job.Decision-1].Payload(evidence.PayloadArguments) == nil {
			return err
		}
		// It has been given already, or the call has been decided again and has a job of its own.
		if slices.ContainsFunc(chain[job.Decision+1:], func(e evidence.Entry) bool {
			return replay.Is[evidence.Judged](e) || replay.Is[evidence.Decided](e)
		}) {
			return nil
		}
		tx.Add(ledger.Draft{Stream: job.Action, Body: evidence.Judged{Intent: intent.Merge(checked, opinion).Verdict}, Payloads: payloads})
		return nil
	})
}

// beforeJobEnds lets a judge that runs out of time say so, before the job itself is ended.
func beforeJobEnds(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithDeadline(ctx, deadline.Add(-2*time.Second))
	}
	return context.WithCancel(ctx)
}

// recordedCall returns the call of the last decision in a chain.
func recordedCall(r store.Reader, chain []evidence.Entry) (policy.Call, policy.Tool, error) {
	run, errRun := r.Chain(chain[0].Body.(evidence.Requested).Run)
	decisions := replay.Decisions(chain, run)
	d := decisions[len(decisions)-1]
	tool, errTool := r.Document(d.Entry.Documents[evidence.DocumentTool])
	if err := errors.Join(errRun, errTool); err != nil {
		return policy.Call{}, policy.Tool{}, err
	}
	return d.Call(tool)
}
