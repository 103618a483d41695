package verify_test

import (
	"bytes"
	"crypto/rand"
	"io"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/zstd"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/service/export"
	"github.com/deed/deed/internal/service/ledgercheck"
	"github.com/deed/deed/internal/testing/prooftest"
	"github.com/deed/deed/internal/testing/servertest"
	"github.com/deed/deed/verify"
)

// These are not the airline's own rules. They are here so that decisions differ, and rest on
// arguments, on the run so far and on a running total.
const airlineConfig = `
rules:
  - {id: look-first, tool: cancel_reservation, when: '!("get_reservation_details" in run.tools)', then: deny}
  - {id: business, tool: [book_reservation, update_reservation_flights], when: args.cabin == "business", then: hold}
  - {id: many-bags, tool: update_reservation_baggages, when: args.total_baggages > 2, then: flag}
limits:
  - {id: certificates, tool: send_certificate, sum: args.amount, within: 24h, max: 400}
`

func TestAirlineCallsReplay(t *testing.T) {
	t.Parallel()
	if os.Getenv("DEED_DATA") == "" {
		t.Skip("DEED_DATA is not set")
	}
	server := servertest.Start(t, servertest.Options{Config: airlineConfig})
	agent, runs, decisions := server.Client(evidence.Agent, "airline"), map[string]string{}, map[string]evidence.Decision{}
	reviewer, counts := server.Client(evidence.Reviewer, "rita"), map[evidence.Decision]int{}
	for line := range bytes.Lines(must(os.ReadFile(filepath.Join(os.Getenv("DEED_DATA"), "airline/calls.jsonl")))) {
		var call struct {
			api.ActionRequest `json:",inline"`
			api.Result        `json:",inline"`
		}
		must(0, json.Unmarshal(line, &call))
		if runs[call.Run] == "" {
			runs[call.Run] = must(agent.OpenRun(t.Context(), api.RunRequest{})).ID
		}
		call.Run = runs[call.Run]
		a := must(agent.Decide(t.Context(), call.ActionRequest))
		counts[a.Decision]++
		if a.Decision == evidence.Hold {
			must(reviewer.Approve(t.Context(), a.ID, true, ""))
			a = must(agent.Decide(t.Context(), call.ActionRequest))
		}
		decisions[a.ID] = a.Decision
		if a.Decision == evidence.Allow {
			must(agent.Report(t.Context(), a.ID, call.Result))
		}
	}
	var packets [][]byte
	for _, run := range runs {
		must(agent.CloseRun(t.Context(), run))
		packets = append(packets, must(agent.RunPacket(t.Context(), run)))
	}
	keys := []evidence.PublicKey{server.Ledger().Key().Signer().Public}
	must(ledgercheck.Verify(t.Context(), server.Ledger().Store(), ledgercheck.Options{Keys: keys}))
	server.Close()

	rounds := prooftest.Count(1, 100)
	for round := range rounds {
		verifier, same := &verify.Verifier{Keys: keys}, 0
		for _, packet := range packets {
			r := must(verifier.Packet(packet))
			for _, a := range r.Actions {
				if r.Certified() && a.Decision == decisions[a.ID] {
					same++
				}
			}
		}
		if same != 1164 || len(packets) != 182 || len(counts) != 3 {
			t.Fatalf("round %d: %d calls in %d runs replay to the same decision, of %v", round, same, len(packets), counts)
		}
	}
	t.Logf("%v, %d times over", counts, rounds)
}

// BenchmarkActionSize measures a refund that is requested, held, approved, requested again, allowed,
// given a baseline, reported, read back and verified. Ids and amounts are random.
func BenchmarkActionSize(b *testing.B) {
	const actions = 500
	shop := prooftest.Open(b, "", "")
	run := must(shop.Gate().OpenRun(b.Context(), shop.Agent, api.RunRequest{})).ID
	empty := len(archiveOf(b, shop, export.Export{}))
	var ids []string
	for range actions {
		amount := 10001 + must(rand.Int(rand.Reader, big.NewInt(39999))).Int64()
		ids = append(ids, shop.Refund(run, "pay_"+strings.ToLower(rand.Text()[:14]), int(amount), "succeeded"))
	}
	for _, id := range ids {
		shop.Settle(id)
		if len(must(shop.Ledger().Store().Read(b.Context()).Chain(id))) != 9 {
			b.Fatal("the action does not have nine events")
		}
	}
	var archive []byte
	for b.Loop() {
		archive = archiveOf(b, shop, export.Export{})
	}
	if r := must(shop.Verifier().Archive(bytes.NewReader(archive))); !r.Passed() || r.Outcomes[evidence.Verified] != actions {
		b.Fatalf("%+v", r)
	}
	b.ReportMetric(float64(len(archive)-empty)/actions, "B/action")

	// One action by itself: as text, compressed alone, and with one other action as the dictionary.
	var section struct {
		Events []jsontext.Value `json:"events"`
	}
	for line := range bytes.Lines(must(io.ReadAll(must(zstd.NewReader(bytes.NewReader(archive)))))) {
		if bytes.Contains(line, []byte(run)) {
			must(0, json.Unmarshal(line, &section))
		}
	}
	eventsOf := func(id string) []byte {
		return must(json.Marshal(slices.DeleteFunc(slices.Clone(section.Events), func(e jsontext.Value) bool { return !bytes.Contains(e, []byte(`"stream":"`+id)) })))
	}
	one, best := eventsOf(ids[actions-1]), zstd.WithEncoderLevel(zstd.SpeedBestCompression)
	b.ReportMetric(float64(len(one)), "B/plain")
	b.ReportMetric(float64(len(must(zstd.NewWriter(nil, best)).EncodeAll(one, nil))), "B/alone")
	b.ReportMetric(float64(len(must(zstd.NewWriter(nil, best, zstd.WithEncoderDictRaw(1, eventsOf(ids[1])))).EncodeAll(one, nil))), "B/with-dictionary")
}
