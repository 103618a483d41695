package simulation_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/export"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/verify"
)

const (
	sweepInterval   = 5 * time.Second
	longestDowntime = 10 * time.Second
	greatestSkew    = 30 * time.Second // of the shop's clock
	scenesPerHold   = 3
	packetEvery     = 10 // actions; the archive holds them all
)

// Options say which world to run, and what to take from Deed to show that the world notices.
type options struct {
	seed                         uint64
	scenes, pairs, moves, boards int
	only                         string // the customer or the table whose scenes to play, if not all
	harsh                        bool   // calls crowd together, and more of them go wrong
	noBaseline, noLastRead       bool
}

// A world is one run. Everybody in it is a goroutine with a random sequence of its own, and wakes at a
// random nanosecond. Simulated time moves only when all are asleep, so they run one at a time, in an
// order that the seed decides.
type world struct {
	options
	dir    string
	key    *ledger.Key
	shop   *shop
	boards *boards
	agents []auth.Caller
	busy   sync.WaitGroup // agents, people, late writes and jobs

	mu      sync.Mutex // guards the rest
	node    *node
	lastJob int
	jobsDue map[int64]int // how many, by nanosecond
	result  result
}

// simulate runs a world to its end, and judges it. It must be called in a synctest bubble.
func simulate(o options, dir string) result {
	time.Sleep(time.Until(time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)))
	w := &world{options: o, dir: dir, key: ledger.NewKey(), jobsDue: map[int64]int{}, result: result{counts: map[string]int{}}}
	random := w.random(forWorld, 0)
	w.shop = &shop{seed: o.seed, paging: random.IntN(3), stamp: clock(random), byOwner: map[string][]*row{}, byID: map[int]*row{}}
	w.shop.undated = o.seed%4 == 0
	w.boards = &boards{shop: w.shop}
	configs := []*config.Config{w.config(time.Minute), w.config(90 * time.Second)}
	w.node = w.start(configs[0])
	for _, name := range []string{"support", "billing", "triage"} {
		keys := auth.New(w.node.ledger)
		key := must(keys.CreateKey(w.node.ctx, auth.Operator, api.KeyRequest{Name: name, Role: evidence.Agent}))
		w.agents = append(w.agents, must(keys.Authenticate(w.node.ctx, key.Secret)))
	}

	ctx, end := context.WithCancel(context.Background())
	var background sync.WaitGroup
	background.Go(func() { w.disturbShop(ctx) })
	background.Go(func() { w.operate(ctx, configs) })
	var scenes []*scene
	for n := range o.scenes {
		time.Sleep(between(random, time.Millisecond, 10*time.Second))
		if s := w.play(n); s != nil {
			scenes = append(scenes, s)
		}
		if o.only == "" && !o.harsh && n%scenesPerHold == 0 {
			w.playHold(n)
		}
	}
	for n := range o.pairs {
		time.Sleep(between(random, time.Millisecond, 10*time.Second))
		scenes = append(scenes, w.playPair(n))
	}
	for n := range o.moves {
		time.Sleep(between(random, time.Millisecond, 10*time.Second))
		scenes = append(scenes, w.playMove(n)...)
	}
	var played []*board
	for n := range o.boards {
		time.Sleep(between(random, time.Millisecond, 10*time.Second))
		played = append(played, w.playBoard(n))
	}
	w.busy.Wait()
	end()
	background.Wait()
	w.busy.Wait()

	defer w.node.crash()
	for _, s := range scenes {
		s.judge()
	}
	for _, b := range played {
		b.judge()
	}
	if !o.harsh {
		w.verifyEvidence(scenes)
	}
	return w.result
}

// clock returns how a shop writes its times: a little off, and in one of several zones and forms.
func clock(random *rand.Rand) func(time.Time) any {
	skew := between(random, -greatestSkew, greatestSkew)
	zone := time.FixedZone("", pick(random, 0, -8*3600, -5*3600, 3600, 5*3600+1800))
	layout := pick(random, time.RFC3339, time.RFC3339Nano, time.RFC3339, time.DateTime, "")
	return func(t time.Time) any {
		if layout == "" {
			return t.Add(skew).Unix()
		}
		return t.Add(skew).In(zone).Format(layout)
	}
}

// disturbShop brings spells of lag and outages. Some outages outlast a deadline.
func (w *world) disturbShop(ctx context.Context) {
	random := w.random(forShop, 0)
	for sleep(ctx, between(random, 10*time.Second, 2*time.Minute)) {
		w.shop.mu.Lock()
		w.shop.caughtUp = time.Now().Add(w.shop.lag)
		w.shop.lag = between(random, 0, pick(random, 1, 1, 1, 200*time.Millisecond, 10*time.Second))
		if w.harsh && random.IntN(3) == 0 {
			w.shop.lag = between(random, 0, 10*time.Second)
		}
		if random.IntN(6) == 0 {
			length := between(random, time.Second, pick(random, 10*time.Second, 30*time.Second, 3*time.Minute))
			w.shop.spells = append(w.shop.spells, spell{trouble(random.IntN(int(troubles))), time.Now(), time.Now().Add(length)})
		}
		w.shop.mu.Unlock()
	}
}

// operate sweeps for lost calls as the server does, and now and then reloads or crashes Deed.
func (w *world) operate(ctx context.Context, configs []*config.Config) {
	random := w.random(forNode, 0)
	for sleep(ctx, between(random, sweepInterval/2, sweepInterval)) {
		n := w.up(random)
		switch random.IntN(120) {
		case 0:
			n.reload(pick(random, configs...))
			w.count("reloads")
		case 1:
			n.crash()
			time.Sleep(between(random, 100*time.Millisecond, longestDowntime))
			n = w.start(pick(random, configs...))
			w.mu.Lock()
			w.node = n
			w.mu.Unlock()
			w.count("restarts")
		}
		check(n.gate.MarkOverdue(n.ctx))
		w.collectJobs()
	}
}

// verifyEvidence checks and replays the archive of the whole run, and some actions' packets.
func (w *world) verifyEvidence(scenes []*scene) {
	n := w.node
	exporter := export.New(n.ledger.Store(), w.key, time.Now)
	verifier := verify.Verifier{Keys: []evidence.PublicKey{w.key.Signer().Public}}
	var claims []string
	for _, s := range scenes {
		for _, c := range s.calls {
			if c.via == evidence.ViaClaim {
				claims = append(claims, c.action.ID)
			}
		}
	}
	var archive bytes.Buffer
	check(exporter.Archive(n.ctx, &archive, export.Export{}))
	if wrong := unproven(must(verifier.Archive(&archive)), claims); wrong != nil {
		w.fail(badEvidence, "the archive: %+v", wrong)
	}
	random := w.random(forPackets, 0)
	for _, s := range scenes {
		for _, c := range s.calls {
			if random.IntN(packetEvery) > 0 {
				continue
			}
			w.count("packets")
			packet := must(exporter.Packet(n.ctx, c.action.ID, false))
			var text bytes.Buffer
			check(packet.Write(&text))
			packet.Close()
			report := must(verifier.Packet(text.Bytes()))
			if report.Verified() && c.ruling().Status != evidence.Verified {
				w.fail(badEvidence, "the packet of %s is verified, and its call is not", c)
			}
			if wrong := unproven(report, claims); wrong != nil {
				w.fail(badEvidence, "the packet of %s: %+v", c, wrong)
			}
		}
	}
}

// unproven returns the checks that did not pass. Nothing allowed a claim, so its scope is unchecked,
// and it is a violation if it would have been denied.
func unproven(report *verify.Report, claims []string) (wrong []string) {
	unexplained := func(finding verify.Finding) bool {
		return !slices.ContainsFunc(claims, func(id string) bool { return strings.HasPrefix(finding.String(), id) })
	}
	for _, c := range report.Checks {
		ofClaims := c.Check == verify.Scope && c.Status == verify.Unchecked || c.Check == verify.NullEffect
		if c.Status != verify.Passed && (!ofClaims || slices.ContainsFunc(c.Findings, unexplained)) {
			wrong = append(wrong, fmt.Sprintf("%.1000s", fmt.Sprint(c)))
		}
	}
	return wrong
}

func (w *world) after(d time.Duration, do func()) {
	w.busy.Go(func() {
		time.Sleep(d)
		do()
	})
}

func (w *world) count(what string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.result.counts[what]++
}

func (w *world) fail(kind faultKind, format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.result.counts[string(kind)]++
	w.result.faults = append(w.result.faults, fault{kind, fmt.Sprintf(format, args...)})
}

// The uses of a seed. Each has sequences of its own, so that a change to one leaves the others alone.
const (
	forWorld = iota
	forShop
	forNode
	forScenes
	forJobs
	forPackets
	forBoards
	forPairs
	forMoves
)

func (w *world) random(use, n int) *rand.Rand {
	return rand.New(rand.NewPCG(w.seed, uint64(use)<<32|uint64(n)))
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

type weighted[T any] struct {
	value  T
	weight int
}

func draw[T any](random *rand.Rand, choices []weighted[T]) (chosen T) {
	total := 0
	for _, choice := range choices {
		total += choice.weight
		if random.IntN(total) < choice.weight {
			chosen = choice.value
		}
	}
	return chosen
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func encode(value any) []byte { return must(json.Marshal(value)) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
