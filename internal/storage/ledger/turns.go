package ledger

import (
	"runtime"
	"time"
)

// turns sizes the batches of a node that takes turns at the head with others.
//
// On PostgreSQL a batch is fixed when the node asks for the head, since its reads go in the same round
// trip. A node that asked again at once would leave out the callers that it had just answered, and
// they would wait for two turns of every node. So it spends the first half of the others' turns
// gathering changes, until as many are there as last time. A node that is alone never waits.
type turns struct {
	ended    time.Time     // its own last turn
	others   time.Duration // from the end of its turn to the start of the next; zero if nobody had one between
	expected int           // the changes that were in its last batch, or queued behind it
	began    time.Time     // when the first change of the present batch was in hand
}

// maxGathering bounds the wait after a turn that was unusually late.
const maxGathering = 25 * time.Millisecond

// smallBatch is the size below which a commit's own cost outweighs that of its changes.
const smallBatch = 16

// gather returns the next batch. Before a small one it lets the requests that are ready to run go first,
// since many of them will join it. With a processor to spare, that takes no time.
func (t *turns) gather(first *change, queue <-chan *change) []*change {
	t.began = time.Now()
	if len(queue) < smallBatch {
		runtime.Gosched()
	}
	changes := []*change{first}
	wait := min(t.others/2, maxGathering) - t.began.Sub(t.ended)
	if wait > 0 {
		timer := time.NewTimer(wait)
		defer timer.Stop()
		for open := true; open && len(changes) < min(t.expected, maxBatch); {
			var next *change
			select {
			case next, open = <-queue:
			case <-timer.C:
				open = false
			}
			if open {
				changes = append(changes, next)
			}
		}
	}
	for len(changes) < maxBatch && len(queue) > 0 {
		changes = append(changes, <-queue)
	}
	return changes
}

// begin notes that the node has the head. The time that it had nothing to write does not count.
func (t *turns) begin(contended bool) {
	t.others = 0
	if contended {
		t.others = time.Since(t.began)
	}
}

func (t *turns) end(expected int) { t.ended, t.expected = time.Now(), expected }
