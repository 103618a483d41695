package compat_test

import (
	"bytes"
	"maps"
	"net/http"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/service/export"
	"github.com/deed/deed/internal/service/ledgercheck"
	"github.com/deed/deed/internal/testing/prooftest"
	"github.com/deed/deed/verify"
)

// The first release wrote this ledger. It has two calls whose tool's description names Maria Quixote, and
// then one whose description names Sancho Panza.
func TestErasureReachesTheDescriptionsOfTheFirstRelease(t *testing.T) {
	const stored = "testdata/v1/described"
	ctx, m := t.Context(), readManifest(stored)
	s, _ := thaw(t, stored, "", max(0, time.Until(m.Time)))
	admin, ids := s.Client(evidence.Admin, "ada"), slices.Sorted(maps.Keys(m.Actions))
	erase := func(id string) {
		check(admin.Do(ctx, http.MethodPost, "/v1/erasures", api.ErasureRequest{IDs: []string{id}}, nil))
	}
	expectPacket := func(id, name string, has bool) {
		t.Helper()
		packet := prooftest.Must(admin.ActionPacket(ctx, id))
		if r := m.verify("packet.json", packet); r.Verdict != verify.Authentic || bytes.Contains(packet, []byte(name)) != has {
			t.Errorf("the packet of %s is %+v, and has %s: %v", id, r, name, !has)
		}
	}

	erase(ids[0])
	expectPacket(ids[0], "Quixote", false)
	expectPacket(ids[1], "Quixote", true)
	erase(ids[1])
	expectPacket(ids[1], "Quixote", false)
	expectPacket(ids[2], "Panza", true)

	// By a child process, since closing a file would drop SQLite's locks on it.
	files := prooftest.Must(exec.Command("cat", s.Data.SQLitePath(), s.Data.SQLitePath()+"-wal").Output())
	if bytes.Contains(files, []byte("Quixote")) || !bytes.Contains(files, []byte("Panza")) {
		t.Error("the database should have lost the first description, and only that")
	}
	prooftest.Must(ledgercheck.Verify(ctx, s.Ledger().Store(), ledgercheck.Options{Keys: m.keys()}))
	for _, withhold := range []bool{false, true} {
		var out bytes.Buffer
		check(s.Exporter().Archive(ctx, &out, export.Export{Withhold: withhold}))
		if r := m.verify("all.deed", out.Bytes()); r.Verdict != verify.Authentic {
			t.Errorf("the archive is %+v", r)
		}
	}
}
