package gate

import (
	"context"
	"slices"

	"github.com/riverqueue/river"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/replay"
	"github.com/deed/deed/internal/storage/jobs"
	"github.com/deed/deed/internal/storage/ledger"
)

// judgeReplyJob asks a model about an assistant's message.
type judgeReplyJob struct {
	jobs.Punctual `json:"-"`
	Run           string `json:"run"`
	Message       int    `json:"message"` // its seq
}

func (judgeReplyJob) Kind() string { return "judge_reply" }

func (judgeReplyJob) InsertOpts() river.InsertOpts { return judgeJob{}.InsertOpts() }

func (g *Gate) judgeReply(ctx context.Context, job judgeReplyJob) error {
	judge := g.settings.Load().Judge
	record, _, err := g.readConversation(ctx, job.Run)
	if err != nil || !judge.ReadsReplies() || !record.Complete {
		return err
	}
	asking, cancel := beforeJobEnds(ctx)
	defer cancel()
	opinion := judge.ReplyOpinion(asking, record.Run(record.Find(job.Message)))
	if ctx.Err() == context.Canceled {
		return ctx.Err()
	}
	if opinion.Failure != "" {
		g.log.Warn("the judge gave no opinion of a reply", "run", job.Run, "why", opinion.Failure)
	}
	stream := evidence.ConversationOf(job.Run)
	payloads, _ := redact(map[string][]byte{evidence.PayloadOpinion: jsondoc.Encode(opinion)})
	return g.ledger.Append(context.WithoutCancel(ctx), func(tx *ledger.Tx) error {
		tip, err := tx.Tip(stream)
		if err != nil {
			return err
		}
		since, err := tx.Tail(stream, tip.Length-job.Message)
		needless := slices.ContainsFunc(since, func(e evidence.Entry) bool {
			judged, ok := e.Body.(evidence.ReplyJudged)
			return ok && judged.Message == job.Message || replay.Is[evidence.Erased](e)
		})
		if err == nil && !needless {
			tx.Add(ledger.Draft{Stream: stream, Body: evidence.ReplyJudged{Message: job.Message, Review: len(opinion.Findings) > 0}, Payloads: payloads})
		}
		return err
	})
}
