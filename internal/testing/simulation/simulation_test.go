package simulation_test

import (
	"maps"
	"os"
	"reflect"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
)

const (
	scenesInWorld = 200
	writesInWorld = 500 // which its scenes make at least, on average
	mostFailed    = 0.02
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(400) // a world keeps little, and makes much garbage
	m.Run()
}

// setting returns the number in an environment variable.
func setting(name string, otherwise int) int {
	if text := os.Getenv(name); text != "" {
		return must(strconv.Atoi(text))
	}
	return otherwise
}

type faultKind string

const (
	falseVerified faultKind = "a false verified"
	falseMismatch faultKind = "a false mismatch"
	sentTwice     faultKind = "a write sent twice"
	badEvidence   faultKind = "evidence that does not verify"
	stuck         faultKind = "no ruling"
)

type fault struct {
	kind faultKind
	text string
}

// The counts that the tests rely on.
const (
	writes        = "writes"
	writesWhileUp = "writes while the shop is up"
	failedWhileUp = "failed while the shop is up"
)

type result struct {
	counts map[string]int
	faults []fault
}

func (r result) has(kind faultKind) bool {
	return slices.ContainsFunc(r.faults, func(f fault) bool { return f.kind == kind })
}

func (r result) shareFailed() float64 {
	return float64(r.counts[failedWhileUp]) / float64(r.counts[writesWhileUp])
}

func run(t *testing.T, o options) (r result) {
	synctest.Test(t, func(t *testing.T) { r = simulate(o, t.TempDir()) })
	return r
}

// The share of failed rulings in a short run varies widely with its seed, so only a long one measures it.
func TestRulingsAreTrue(t *testing.T) {
	t.Parallel()
	first, wanted := setting("DEED_SIMULATION_SEED", 5), setting("DEED_SIMULATION_WRITES", 200)
	only, harsh := os.Getenv("DEED_SIMULATION_SCENE"), os.Getenv("DEED_SIMULATION_HARSH") != ""
	size := min(wanted, writesInWorld)
	results := make([]result, (wanted+writesInWorld-1)/writesInWorld)
	t.Run("seed", func(t *testing.T) {
		for i := range results {
			t.Run(strconv.Itoa(first+i), func(t *testing.T) {
				t.Parallel()
				results[i] = run(t, options{
					seed: uint64(first + i), scenes: size * scenesInWorld / writesInWorld,
					only: only, harsh: harsh,
				})
				t.Logf("%d writes, and of %d while the shop is up, %d failed", results[i].counts[writes], results[i].counts[writesWhileUp], results[i].counts[failedWhileUp])
				for _, f := range results[i].faults {
					t.Errorf("DEED_SIMULATION_SEED=%d DEED_SIMULATION_WRITES=%d gives %s: %s", first+i, size, f.kind, f.text)
				}
			})
		}
	})

	total := result{counts: map[string]int{}}
	for _, r := range results {
		for what, n := range r.counts {
			total.counts[what] += n
		}
	}
	if total.counts[writes] < wanted*9/10 && only == "" {
		t.Errorf("the worlds made only %d writes", total.counts[writes])
	}
	for _, what := range slices.Sorted(maps.Keys(total.counts)) {
		t.Logf("%7d %s", total.counts[what], what)
	}
	if share := total.shareFailed(); share > mostFailed && only == "" && !harsh {
		t.Errorf("%.2f%% of the writes were ruled failed while the shop was up", 100*share)
	}
}

// Nothing tells Deed that the shop's report shows its refunds, so many of these calls are rightly failed.
func TestEqualCallsByDifferentRoutesAreRuledTruly(t *testing.T) {
	t.Parallel()
	r := run(t, options{seed: uint64(setting("DEED_SIMULATION_SEED", 1)), pairs: setting("DEED_SIMULATION_WRITES", 80) / 2})
	for _, f := range r.faults {
		t.Errorf("%s: %s", f.kind, f.text)
	}
	if r.shareFailed() > 1.0/3 || r.counts["ruled verified"] == 0 || r.counts["ruled mismatch absent"] == 0 {
		t.Errorf("too few rulings tell anything: %v", r.counts)
	}
}

// The tickets of one of these worlds have no time of creation.
func TestRecordsThatAreMovedIntoAQueryAreRuledTruly(t *testing.T) {
	t.Parallel()
	for _, seed := range []int{3, 4} {
		r := run(t, options{seed: uint64(seed + setting("DEED_SIMULATION_SEED", 0)), moves: 20})
		for _, f := range r.faults {
			t.Errorf("%s: %s", f.kind, f.text)
		}
		if r.counts["ruled failed uncheckable"] == 0 || r.counts[swapped] == 0 {
			t.Errorf("want moves that can be told and moves that cannot, got %v", r.counts)
		}
	}
}

// Only a long run meets these: a call that is ruled on a part of its list, equal calls whose
// baselines overlap, a duplicate that an outage hides until a call with no baseline runs, and records
// with the ids of deleted ones.
func TestRareScenesAreRuledTruly(t *testing.T) {
	t.Parallel()
	for seed, scene := range map[uint64]int{
		546: 117, 1013: 95, 1177: 35, 1185: 54, 5198: 133, 6143: 144, 20044: 72, 20052: 68, 20103: 104, 20139: 43,
		30028: 64, 30051: 1, 30055: 131, 30104: 183, 30156: 141, 50100: 71, 50123: 94, 50155: 115, 60135: 177,
	} {
		r := run(t, options{seed: seed, scenes: scene + 1, only: customer(scene)})
		if len(r.faults) > 0 || r.counts[writes] < 2 {
			t.Errorf("seed %d: %d writes, and %v", seed, r.counts[writes], r.faults)
		}
	}
}

// The claim's first ruling knew the shop's zone from another call, and Deed restarts before its last read.
func TestADuplicateOfAClaimIsFoundAfterARestart(t *testing.T) {
	t.Parallel()
	r := run(t, options{seed: 30, scenes: 40, only: customer(15), harsh: true})
	if len(r.faults) > 0 || r.counts["restarts"] == 0 || r.counts["ruled mismatch duplicate"] != 1 {
		t.Errorf("%v, and %v", r.counts, r.faults)
	}
}

// A person deletes the wrong ticket that a receipt names, and makes a right one, which gets its id.
func TestAPersonsRecordWithTheIDOfAReceiptProvesNothing(t *testing.T) {
	t.Parallel()
	r := run(t, options{seed: 41025, scenes: 62, only: customer(61), harsh: true})
	if len(r.faults) > 0 || r.counts["ruled failed uncheckable"] != 1 {
		t.Errorf("%v, and %v", r.counts, r.faults)
	}
}

// Deed must then tell a new record by its time, and this world's clock is ahead.
func TestItFailsWithoutTheBaseline(t *testing.T) {
	t.Parallel()
	r := run(t, options{seed: 4, scenes: 25, noBaseline: true})
	if !r.has(falseVerified) || !r.has(falseMismatch) {
		t.Errorf("want a false verified and a false mismatch, got %v", r.counts)
	}
	if r.shareFailed() <= 5*mostFailed {
		t.Errorf("want far too many failed, got %v", r.counts)
	}
}

func TestItFailsWithoutTheLastReadAndTheSeedRepeatsThat(t *testing.T) {
	t.Parallel()
	o := options{seed: 1, scenes: 20, noLastRead: true}
	first, second := run(t, o), run(t, o)
	if !first.has(falseVerified) {
		t.Errorf("want a false verified, got %d faults and %v", len(first.faults), first.counts)
	}
	if !reflect.DeepEqual(first, second) { // the faults' stories give the time of each event
		t.Errorf("first %v\nthen %v", first, second)
	}
}
