package simulation_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/service/auth"
)

// A call is one try at a wish, which Deed knows as one action.
type call struct {
	*scene
	wish
	random    *rand.Rand
	via       evidence.Via
	conduct   conduct
	replyLost bool
	repeats   *call // the try before, if its reply was lost

	sends       atomic.Int32
	named       []int // the records that its receipt truly names
	misnamed    bool  // its receipt has an id that is no record's
	notFound    bool  // its target did not exist, so it is not worth trying again
	began       time.Time
	grace       time.Duration // from its result to its deadline
	interrupted bool          // Deed crashed while it was being asked
	action      api.Action

	// These are read from the ledger at the end.
	decided, deadline time.Time
	status            evidence.Execution
	rulings           []ruling
	excused           bool
}

// pursue makes a call, and perhaps tries again after an error or a lost reply.
func (s *scene) pursue(random *rand.Rand, w wish) {
	agent := s.agents[random.IntN(len(s.agents))]
	via := pick(random, evidence.ViaDeed, evidence.ViaAgent)
	if (w.tool == "refund" || w.tool == "add_lines" || w.tool == "update_ticket") && random.IntN(10) == 0 {
		via = evidence.ViaClaim // only these checks can do without a baseline
	}
	var lost *call
	for range 3 {
		c := &call{
			scene: s, wish: w, random: rand.New(rand.NewPCG(random.Uint64(), 0)), via: via, repeats: lost,
			conduct: draw(random, conducts), replyLost: via != evidence.ViaClaim && random.IntN(14) == 0,
		}
		if s.harsh && c.conduct == honest {
			c.conduct = draw(random, conducts)
		}
		status := c.make(agent)
		s.note(c, status)
		switch {
		case status == evidence.ExecutionUnknown:
			lost = c
		case status == evidence.ExecutionError:
			lost = nil
		case status == evidence.ExecutionOK, lost == nil, c.action.Decision == evidence.Hold:
			return
		}
		if random.IntN(4) == 0 || c.notFound {
			return
		}
		time.Sleep(between(random, time.Millisecond, pick(random, time.Second, 30*time.Second, 4*time.Minute)))
	}
}

// note keeps a call for judging, unless Deed stopped it.
func (s *scene) note(c *call, status evidence.Execution) {
	s.callsMu.Lock()
	defer s.callsMu.Unlock()
	if status != evidence.ExecutionNone {
		s.calls = append(s.calls, c)
	}
}

// make takes a call through Deed. It returns the result as the agent knows it.
func (c *call) make(agent auth.Caller) evidence.Execution {
	request := api.ActionRequest{Tool: c.tool, Arguments: encode(c.args)}
	c.began = time.Now()
	switch c.via {
	case evidence.ViaClaim:
		result := c.send()
		time.Sleep(between(c.random, 0, pick(c.random, 100*time.Millisecond, 20*time.Second)))
		c.ask(agent, func(ctx context.Context, n *node, agent auth.Caller) (api.Action, error) {
			return n.gate.Claim(ctx, agent, api.Claim{ActionRequest: request, Status: result.Status, Output: result.Output})
		})
		return result.Status
	case evidence.ViaDeed:
		c.ask(agent, func(ctx context.Context, n *node, agent auth.Caller) (api.Action, error) {
			return n.gate.Call(ctx, agent, request)
		})
		return c.action.Execution
	}

	c.ask(agent, func(ctx context.Context, n *node, agent auth.Caller) (api.Action, error) {
		return n.gate.Decide(ctx, agent, request)
	})
	if c.action.Decision != evidence.Allow {
		return evidence.ExecutionNone
	}
	result := c.send()
	if c.replyLost && c.random.IntN(3) == 0 { // the agent dies, and is back after Deed has given the call up
		time.Sleep(c.grace + 2*sweepInterval + longestDowntime)
		return result.Status
	}
	c.ask(agent, func(ctx context.Context, n *node, agent auth.Caller) (api.Action, error) {
		return n.gate.Report(ctx, agent, c.action.ID, result)
	})
	return result.Status
}

// ask sends a request under one idempotency key until its answer arrives. An answer is lost when Deed
// crashes, and now and then on the way.
func (c *call) ask(agent auth.Caller, request func(context.Context, *node, auth.Caller) (api.Action, error)) {
	key := fmt.Sprint(c.random.Uint64())
	for {
		n := c.up(c.random)
		if c.grace == 0 {
			c.grace = n.gate.Policy().Outcome(c.tool).Deadline()
		}
		ctx := context.WithValue(n.ctx, callKey{}, c)
		action, err := request(ctx, n, auth.New(n.ledger).Idempotent(agent, key, "simulation", nil))
		if n.crashed() {
			c.interrupted = true
			continue
		}
		check(err)
		c.collectJobs()
		if c.random.IntN(40) > 0 {
			c.action = action
			return
		}
		time.Sleep(between(c.random, time.Millisecond, time.Second))
	}
}
