package gate

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/storage/store"
)

// A reply can also be lost between Deed and its client. The ledger then shows a call that went well,
// so nothing in it guards against the repeat. Such a reply is noted here, unless its request had an
// idempotency key, and the repeat is answered with it.

// CallTag returns what a call shares with all of its repeats.
func (g *Gate) CallTag(c auth.Caller, req api.ActionRequest) evidence.Tag {
	if normalize(&req) != nil {
		return ""
	}
	tag, _ := g.callTag(c.Name, req.Tool, req.Arguments) // deciding it says what is wrong
	return tag
}

// impatience tells a repeat from a second call. Some clients time out without a word, so the same
// write from the same client, this long after one that still has no reply, is taken for a repeat.
// Calls that are meant to run side by side are sent together.
const impatience = 500 * time.Millisecond

// An awaitedWrite is a write whose reply a request is waiting for.
type awaitedWrite struct {
	present context.Context
	client  string
	action  string
	since   time.Time
	abandon func() // notes the reply as undelivered; it does so once, and returns when that is stored
}

// writes holds the writes that are awaited on this node, by call.
type writes struct {
	mu      sync.Mutex
	awaited map[evidence.Tag][]*awaitedWrite
}

func (ws *writes) add(call evidence.Tag, w *awaitedWrite) (remove func()) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.awaited == nil {
		ws.awaited = map[evidence.Tag][]*awaitedWrite{}
	}
	ws.awaited[call] = append(ws.awaited[call], w)
	return func() {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		ws.awaited[call] = slices.DeleteFunc(ws.awaited[call], func(other *awaitedWrite) bool { return other == w })
		if len(ws.awaited[call]) == 0 {
			delete(ws.awaited, call)
		}
	}
}

// actions returns the writes of a call that are awaited, or were abandoned a short while ago.
func (ws *writes) actions(call evidence.Tag) (ids []string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.awaited[call] {
		ids = append(ids, w.action)
	}
	return ids
}

// givenUp returns the writes of a call that a client has stopped waiting for, as its repeat arrives.
func (ws *writes) givenUp(call evidence.Tag, client string) []*awaitedWrite {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	var found []*awaitedWrite
	for _, w := range ws.awaited[call] {
		if w.present.Err() != nil || client != "" && w.client == client && time.Since(w.since) > impatience {
			found = append(found, w)
		}
	}
	return found
}

// WatchReply notes an action's reply as undelivered, for every node and for the retry window, if present
// ends before done is called, or if abandon is called. Client is empty unless the caller has a session.
func (g *Gate) WatchReply(present context.Context, client string, call evidence.Tag, action string) (abandon, done func()) {
	abandon = sync.OnceFunc(func() {
		g.NoteReply(present, call, store.Undelivered{Action: action, State: store.Missed})
	})
	remove := g.writes.add(call, &awaitedWrite{present, client, action, time.Now(), abandon})
	stop := context.AfterFunc(present, abandon)
	return abandon, func() {
		stop()
		if present.Err() == nil {
			remove()
			return
		}
		abandon()
		time.AfterFunc(time.Minute, remove) // a repeat that is being decided may have looked for the note too early
	}
}

// lateWindow is how long after a late reply the same call may be a retry: a model's next step, or its
// user's "try again". A job that makes the same call every hour must not be stopped.
const lateWindow = 15 * time.Minute

// NoteReply notes what is known of a reply, for every node.
func (g *Gate) NoteReply(ctx context.Context, call evidence.Tag, note store.Undelivered) {
	now, window := g.Now(), g.settings.Load().RetryWindow
	if note.State != store.Missed {
		window = min(window, lateWindow)
	}
	if err := g.store.PutUndelivered(context.WithoutCancel(ctx), call, note, now, now.Add(window)); err != nil {
		g.log.Error("cannot note that a reply may not have been delivered", "action", note.Action, "error", err)
	}
}

// MissedReplies returns the notes on the replies that may answer a call. In observe mode there are none.
func (g *Gate) MissedReplies(ctx context.Context, c auth.Caller, client string, call evidence.Tag) ([]store.Undelivered, error) {
	if g.Policy().Contract(c.Name, nil, g.Now()).Mode == evidence.Observe {
		return nil, nil
	}
	for _, w := range g.writes.givenUp(call, client) {
		w.abandon()
	}
	return g.Undelivered(ctx, call)
}

// redeliver returns the action whose missed reply answers a call, or the zero action if the call is to
// be decided. A write that failed may run again, and a decision guards one whose effect is unknown.
func (g *Gate) redeliver(ctx context.Context, c auth.Caller, call evidence.Tag) (api.Action, error) {
	notes, err := g.MissedReplies(ctx, c, "", call)
	if err != nil {
		return api.Action{}, err
	}
	for _, note := range notes {
		if note.State != store.Missed { // only a client of the MCP gateway can time out unseen
			continue
		}
		action, err := g.awaitResult(ctx, c, note.Action)
		switch {
		case err != nil || action.Execution == evidence.ExecutionRunning:
			return action, err
		case action.Execution == evidence.ExecutionOK:
			return action, g.NoteDelivered(ctx, call, note.Action)
		}
	}
	return api.Action{}, nil
}

// Undelivered returns the notes on the replies to a call.
func (g *Gate) Undelivered(ctx context.Context, call evidence.Tag) ([]store.Undelivered, error) {
	return g.store.Read(ctx).Undelivered(call, g.Now())
}

// NoteDelivered removes the note on an action.
func (g *Gate) NoteDelivered(ctx context.Context, call evidence.Tag, action string) error {
	return g.store.DropUndelivered(ctx, call, action)
}
