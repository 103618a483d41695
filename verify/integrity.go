package verify

import (
	"maps"
	"slices"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/replay"
)

// load sorts entries, whose places in the log are proven, into chains. It checks their links, and
// that each payload and document is the one named, or is absent for a recorded reason.
func (rec *record) load(entries []evidence.Entry) {
	rec.streams = map[string][]evidence.Entry{}
	for i, e := range entries {
		if i > 0 && e.Index <= entries[i-1].Index {
			rec.altered(e, "it is repeated, or out of the log's order")
		} else if i > 0 && e.Time.Before(entries[i-1].Time) {
			rec.fail(WellFormed, Forged, e, "its time is before that of leaf %d", entries[i-1].Index)
		}
		chain := rec.streams[e.Stream]
		if head := replay.Head(chain); e.Seq != head.Length || e.Prev != head.Hash {
			rec.altered(e, "it does not follow on from the event before it in its chain")
		}
		rec.streams[e.Stream] = append(chain, e)
	}
	for _, stream := range slices.Sorted(maps.Keys(rec.streams)) {
		chain := rec.streams[stream]
		erased := replay.Erased(chain)
		for i, e := range chain {
			rec.checkContent(e, i < erased)
		}
	}
}

func (rec *record) checkContent(e evidence.Entry, erased bool) {
	e = e.Fetched()
	for _, name := range slices.Sorted(maps.Keys(e.Held)) {
		if e.Held[name].Digest() != e.Payloads[name] {
			rec.altered(e, "the payload %q does not match its digest", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.Payloads)) {
		switch _, held := e.Held[name]; {
		case held:
		case erased:
			rec.note("Some payloads were erased. Their digests and the proofs are intact.")
		case rec.withheld:
			rec.note("The payloads were withheld. Their digests and the proofs are intact.")
		default:
			rec.altered(e, "the payload %q is missing, and nothing records its erasure", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.Documents)) {
		hash, erasable := replay.ErasableTool(e.Record)
		excused := erasable && hash == e.Documents[name] && (erased || rec.withheld)
		if rec.document(e.Documents[name]) == nil && !excused {
			rec.altered(e, "the %s that it names is missing", name)
		}
	}
}

// checkHeads finds a chain that was cut short or left out.
func (rec *record) checkHeads(heads map[string]evidence.Head) {
	stated := map[string]evidence.Head{}
	for stream, chain := range rec.streams {
		stated[stream] = evidence.Head{}
		for _, authority := range replay.Authorities(chain) {
			if _, ok := heads[authority]; !ok {
				stated[authority] = evidence.Head{Length: -1}
			}
		}
	}
	maps.Copy(stated, heads)
	for _, stream := range slices.Sorted(maps.Keys(stated)) {
		switch chain, want := rec.streams[stream], stated[stream]; {
		case want.Length < 0:
			rec.altered(whole, "nothing says whether %s was revoked", stream)
		case len(chain) == 0 && want != evidence.Head{}:
			rec.altered(whole, "the chain of %s is missing", stream)
		case replay.Head(chain) != want:
			rec.altered(chain[len(chain)-1], "its chain ends here, but the signed head says that it has %d events", want.Length)
		}
	}
}

// checkClosure holds the actions against the heads that closing their run named.
func (rec *record) checkClosure(closing evidence.Entry, closed evidence.RunClosed) {
	for _, chain := range rec.actions {
		id := chain[0].Stream
		if replay.Head(replay.Before(chain, closing)).Hash != closed.Heads[id] {
			rec.altered(closing, "it does not name the head that %s had at the time", id)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(closed.Heads)) {
		if rec.wholeRun && rec.streams[id] == nil {
			rec.altered(closing, "it names the action %s, which is missing", id)
		}
	}
}
