package verify_test

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/merkle"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/testing/prooftest"
	"github.com/deed/deed/verify"
)

// A forger holds the log's key. It changes a packet's events, and then makes every hash, proof and
// signature anew.
type forger struct {
	evidence.Packet
	entries []*evidence.Entry
}

func newForger(text []byte) *forger {
	f := &forger{Packet: must(evidence.ParsePacket(text))}
	for _, x := range f.Events {
		f.entries = append(f.entries, new(must(x.Entry())))
	}
	f.Certificate = nil
	return f
}

// last returns the last event of a type.
func (f *forger) last(eventType string) *evidence.Entry {
	for _, e := range slices.Backward(f.entries) {
		if e.Type == eventType {
			return e
		}
	}
	panic("no " + eventType)
}

// change edits the body of the last event of its type.
func change[B evidence.Body](f *forger, edit func(*B)) {
	var body B
	e := f.last(body.Type())
	body = e.Body.(B)
	edit(&body)
	e.Body = body
}

func (f *forger) rewrite(eventType, payload, old, with string) {
	e := f.last(eventType)
	if !bytes.Contains(e.Payload(payload), []byte(old)) {
		panic("no " + old + " in " + string(e.Payload(payload)))
	}
	e.Held[payload] = evidence.Payload{Text: bytes.ReplaceAll(e.Payload(payload), []byte(old), []byte(with))}
}

func (f *forger) insert(after *evidence.Entry, stream string, body evidence.Body) {
	e := &evidence.Entry{Record: evidence.Record{Event: evidence.Event{Stream: stream, Time: after.Time}, Body: body}}
	f.entries = slices.Insert(f.entries, slices.Index(f.entries, after)+1, e)
}

func (f *forger) remove(e *evidence.Entry) {
	f.entries = slices.DeleteFunc(f.entries, func(other *evidence.Entry) bool { return other == e })
}

func (f *forger) allow() {
	change(f, func(d *evidence.Decided) { d.Decision, d.Rules = evidence.Allow, nil })
	delete(f.last("action.decided").Held, evidence.PayloadReasons)
}

func (f *forger) sign(signer *ledger.Signer) []byte {
	var stored []tlog.Hash
	var tree merkle.Tree
	nodes := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, i := range indexes {
			hashes = append(hashes, stored[i])
		}
		return hashes, nil
	})
	renamed := map[evidence.Hash]evidence.Hash{}
	rename := func(h evidence.Hash) evidence.Hash {
		if to, ok := renamed[h]; ok {
			return to
		}
		return h
	}
	for stream := range f.Heads {
		f.Heads[stream] = evidence.Head{}
	}
	f.Events = nil
	for _, e := range f.entries {
		event, head := e.Event, f.Heads[e.Stream]
		event.Seq, event.Prev, event.Payloads, event.Parents = head.Length, head.Hash, map[string]evidence.Hash{}, nil
		for name, payload := range e.Held {
			event.Payloads[name] = payload.Digest()
		}
		for _, parent := range e.Parents {
			event.Parents = append(event.Parents, rename(parent))
		}
		if closed, ok := e.Body.(evidence.RunClosed); ok {
			for id, hash := range maps.Clone(closed.Heads) {
				closed.Heads[id] = hash
				if f.Heads[id].Length > 0 {
					closed.Heads[id] = f.Heads[id].Hash
				}
			}
		}
		sealed := must(merkle.Seal(event, e.Body))
		renamed[e.Hash], f.Heads[e.Stream] = sealed.Hash, evidence.Head{Length: head.Length + 1, Hash: sealed.Hash}
		f.Events = append(f.Events, evidence.Exhibit{Index: tree.Size, Event: sealed.Bytes, Payloads: e.Held})
		for _, node := range tree.Add(sealed.Hash) {
			stored = append(stored, tlog.Hash(node))
		}
	}
	for i := range f.Events {
		f.Events[i].Proof = must(merkle.ProveInclusion(int64(i), tree.Size, nodes))
	}
	f.Checkpoint, f.Time = string(must(tree.Checkpoint().Sign(signer))), f.Time.Add(100*time.Hour)
	return signPacket(f.Packet, signer)
}

type laterBody struct {
	kind string
	More int `json:"more,omitzero"`
}

func (b laterBody) Type() string { return b.kind }

func TestEachCheckCatchesItsForgeryAlone(t *testing.T) {
	t.Parallel()
	shop := prooftest.Open(t, "", "")
	ids, signer := shop.Live(), shop.Ledger().Key().Signer()
	ok := evidence.Result{Status: evidence.ExecutionOK}
	for _, c := range []struct {
		check verify.Check
		says  string
		of    string
		forge func(*forger)
	}{
		{verify.WellFormed, "its time is before", "alone", func(f *forger) {
			e := f.last("execution.reported")
			e.Time = e.Time.Add(-time.Hour)
		}},
		{verify.WellFormed, "answers no open hold", "alone", func(f *forger) {
			f.insert(f.last("action.decided"), f.Subject, evidence.Answered{By: "rita", Approved: true})
		}},
		{verify.WellFormed, "no decision follows", "alone", func(f *forger) { f.remove(f.last("action.decided")) }},
		{verify.WellFormed, "no place in this stream", "alone", func(f *forger) {
			f.insert(f.last("action.decided"), f.Subject, evidence.AgentRestored{})
		}},
		{verify.WellFormed, "not one of those defined", "alone", func(f *forger) {
			change(f, func(d *evidence.Decided) { d.Decision = "Allow" })
		}},
		{verify.WellFormed, "not the head of its run", "alone", func(f *forger) { f.last("action.requested").Parents = nil }},
		{verify.WellFormed, "has no result", "denied", func(f *forger) {
			f.insert(f.last("action.decided"), f.Subject, evidence.Ruled{Status: evidence.Verified})
		}},

		{verify.Contract, "after the agent was revoked", "restored", func(f *forger) { f.remove(f.last("agent.restored")) }},
		{verify.Contract, "after the key was revoked", "alone", func(f *forger) {
			f.insert(f.last("run.opened"), f.last("key.created").Stream, evidence.KeyRevoked{By: "admin"})
		}},
		{verify.Contract, "is not a key with which", "alone", func(f *forger) {
			change(f, func(k *evidence.KeyCreated) { k.Role = evidence.Auditor })
		}},
		{verify.Contract, "outside the contract's window", "alone", func(f *forger) {
			for _, e := range f.entries[slices.Index(f.entries, f.last("action.requested")):] {
				e.Time = e.Time.Add(25 * time.Hour)
			}
		}},
		{verify.Contract, "not the one that the policy grants", "alone", func(f *forger) {
			wider := strings.Replace(f.Documents[f.last("run.opened").Documents["contract"]], `"note"`, `"*"`, 1)
			hash := evidence.HashDocument([]byte(wider))
			f.Documents[hash], f.last("run.opened").Documents["contract"], f.last("action.decided").Documents["contract"] = wider, hash, hash
		}},
		{verify.Contract, "was not in force", "caused", func(f *forger) {
			f.last("action.decided").Documents["contract"] = f.last("run.opened").Documents["contract"]
		}},

		{verify.Scope, "another call than the one that was held", "rejected", func(f *forger) {
			f.rewrite("action.requested", "arguments", "30000", "30001")
		}},
		{verify.Scope, "approved its own call", "approved", func(f *forger) { change(f, func(a *evidence.Answered) { a.By = "support" }) }},
		{verify.Scope, "nobody had answered", "approved", func(f *forger) { f.remove(f.last("hold.answered")) }},
		{verify.Scope, "that rita rejected", "rejected", (*forger).allow},
		{verify.Scope, "the hold had ended", "approved", func(f *forger) { f.insert(f.last("hold.answered"), f.Subject, evidence.HoldEnded{}) }},
		{verify.Scope, "a second execution", "executed", func(f *forger) {
			f.insert(f.last("execution.returned"), f.Subject, evidence.Returned{Result: ok})
		}},
		{verify.Scope, "which the contract does not cover", "alone", func(f *forger) {
			change(f, func(r *evidence.Requested) { r.Tool = "wipe" })
		}},

		{verify.NullEffect, "though the decision was deny", "denied", func(f *forger) {
			f.insert(f.last("action.decided"), f.Subject, evidence.Returned{Result: ok})
		}},
		{verify.NullEffect, "though the decision was hold", "held", func(f *forger) {
			f.insert(f.last("action.decided"), f.Subject, evidence.Returned{Result: ok})
		}},

		{verify.Integrity, "which is missing", "run", func(f *forger) {
			f.entries = slices.DeleteFunc(f.entries, func(e *evidence.Entry) bool { return e.Stream == ids["ended"] })
			delete(f.Heads, ids["ended"])
		}},
		{verify.Integrity, "nothing says whether agent:support was revoked", "alone", func(f *forger) {
			f.entries = slices.DeleteFunc(f.entries, func(e *evidence.Entry) bool { return e.Stream == "agent:support" })
			delete(f.Heads, "agent:support")
		}},
		{verify.Integrity, "does not state what its events show", "mismatch", func(f *forger) {
			f.Certificate = must(shop.Exporter().Packet(t.Context(), ids["approved"], false)).Certificate
		}},
		{verify.Integrity, "it carries a certificate, though", "observed", func(f *forger) {
			f.Certificate = must(shop.Exporter().Packet(t.Context(), ids["approved"], false)).Certificate
		}},

		{verify.Envelope, "does not bind the facts", "alone", func(f *forger) { delete(f.last("action.decided").Held, "facts") }},
		{verify.Envelope, "does not bind the tool's definition", "alone", func(f *forger) { delete(f.last("action.decided").Documents, "tool") }},
		{verify.Envelope, "does not bind the run's plan", "caused", func(f *forger) {
			f.last("action.decided").Parents = []evidence.Hash{f.last("run.opened").Hash}
		}},
		{verify.Envelope, "does not bind the observations", "approved", func(f *forger) { f.last("outcome.ruled").Parents = nil }},

		{verify.Replay, `decision "allow", but its inputs give "deny"`, "denied", (*forger).allow},
		{verify.Replay, "facts about approval", "held", func(f *forger) {
			f.allow()
			f.rewrite("action.decided", "facts", `"lookups":`, `"approval":{"rules":["large-refund"]},"lookups":`)
		}},
		{verify.Replay, "facts about the run", "run", func(f *forger) { f.rewrite("action.decided", "facts", `"calls":4`, `"calls":1`) }},
		{verify.Replay, "is not what the call has", "executed", func(f *forger) {
			f.rewrite("action.requested", "arguments", "SELECT count(*) FROM", "DELETE FROM")
		}},
		{verify.Replay, "charges to limits", "approved", func(f *forger) { change(f, func(d *evidence.Decided) { d.Charges = nil }) }},
		{verify.Replay, "outcome to check", "held", func(f *forger) { change(f, func(d *evidence.Decided) { d.Outcome = "" }) }},
		{verify.Replay, "says verified, but its inputs give mismatch", "mismatch", func(f *forger) {
			change(f, func(r *evidence.Ruled) { r.Status, r.Reason = evidence.Verified, "" })
		}},
	} {
		t.Run(string(c.check)+"/"+c.says, func(t *testing.T) {
			f := newForger(shop.Packet(ids[c.of]))
			c.forge(f)
			r := must(shop.Verifier().Packet(f.sign(signer)))
			if failed := prooftest.Checks(r, verify.Failed); failed != string(c.check) || r.Authentic() || r.Certified() {
				t.Fatalf("%s, failing %q: %s", r.Verdict, failed, must(json.Marshal(r.Checks)))
			}
			findings := r.Result(c.check).Findings
			i := slices.IndexFunc(findings, func(f verify.Finding) bool { return strings.Contains(f.Message, c.says) })
			if i < 0 || c.check != verify.Integrity && (findings[i].Event.Stream == "" || r.Verdict != verify.Forged) {
				t.Errorf("%s: %v", r.Verdict, findings)
			}
		})
	}

	t.Run("nothing changed", func(t *testing.T) {
		if r := must(shop.Verifier().Packet(newForger(shop.Packet(ids["run"])).sign(signer))); !r.Passed() {
			t.Errorf("the forger itself breaks %+v", r.Checks)
		}
	})
	t.Run("findings of another release", func(t *testing.T) {
		f := newForger(shop.Packet(ids["alone"]))
		f.rewrite("action.decided", "facts", `"footprint":{"v":`, `"footprint":{"v":99`)
		if r := must(shop.Verifier().Packet(f.sign(signer))); !r.Passed() || len(r.Notes) != 1 {
			t.Errorf("%+v, with the notes %q", r.Checks, r.Notes)
		}
	})
	t.Run("reasons in the words of another release", func(t *testing.T) {
		f := newForger(shop.Packet(ids["revoked"]))
		f.rewrite("action.decided", "reasons", "has been revoked", "was stopped")
		if r := must(shop.Verifier().Packet(f.sign(signer))); !r.Passed() || len(r.Notes) != 1 {
			t.Errorf("%+v, with the notes %q", r.Checks, r.Notes)
		}
	})
	t.Run("a ruling in the words of another release", func(t *testing.T) {
		f := newForger(shop.Packet(ids["mismatch"]))
		f.rewrite("outcome.ruled", "ruling", `"message":"`, `"message":"In short: `)
		if r := must(shop.Verifier().Packet(f.sign(signer))); !r.Passed() || len(r.Notes) != 1 {
			t.Errorf("%+v, with the notes %q", r.Checks, r.Notes)
		}
	})
	t.Run("a fact of a later release", func(t *testing.T) {
		f := newForger(shop.Packet(ids["denied"]))
		f.allow()
		f.rewrite("action.decided", "facts", `"lookups":`, `"waiver":true,"lookups":`)
		if r := must(shop.Verifier().Packet(f.sign(signer))); r.Verdict != verify.Authentic || prooftest.Checks(r, verify.Unchecked) != "replay" {
			t.Errorf("%s: %+v", r.Verdict, r.Checks)
		}
	})
	t.Run("events of a later release", func(t *testing.T) {
		for _, body := range []evidence.Body{laterBody{kind: "hold.escalated"}, laterBody{kind: "execution.lost", More: 1}} {
			f := newForger(shop.Packet(ids["alone"]))
			f.insert(f.last("action.decided"), f.Subject, body)
			if r, err := shop.Verifier().Packet(f.sign(signer)); !errors.Is(err, evidence.ErrNewerFormat) {
				t.Errorf("%+v gives %v, %+v", body, err, r)
			}
		}
	})
	t.Run("an alteration on top of a forgery", func(t *testing.T) {
		f := newForger(shop.Packet(ids["alone"]))
		f.last("execution.reported").Time = time.Unix(0, 0)
		text := bytes.Replace(f.sign(signer), []byte(`"v": 1,`), []byte(`"v": 1, "withheld": true,`), 1)
		if r := must(shop.Verifier().Packet(text)); r.Verdict != verify.Altered {
			t.Errorf("%s: %+v", r.Verdict, r.Checks)
		}
	})
	t.Run("a verdict blamed on redaction", func(t *testing.T) {
		f := newForger(shop.Packet(ids["denied"]))
		f.allow()
		change(f, func(r *evidence.Requested) { r.Redacted = true })
		if r := must(shop.Verifier().Packet(f.sign(signer))); r.Result(verify.Replay).Status == verify.Passed {
			t.Error("it passes")
		}
	})
	t.Run("a rotation that the old key did not sign", func(t *testing.T) {
		f, thief := newForger(shop.Packet(ids["alone"])), ledger.NewKey().Signer()
		f.insert(f.entries[0], evidence.LogStream, must(evidence.HandOver(thief, thief.Public, f.entries[0].Hash, "thief")))
		if r := must(shop.Verifier().Packet(f.sign(thief))); r.Authentic() {
			t.Error("it is trusted")
		}
	})
}
