package export_test

import (
	"bytes"
	"database/sql"
	"encoding/csv"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/storage/store"
	"github.com/deed/deed/internal/testing/prooftest"
	"github.com/deed/deed/verify"
)

func must[T any](value T, err error) T { return prooftest.Must(value, err) }

func status(err error) int {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem.Status
	}
	return must(http.StatusOK, err)
}

func TestCertificateStatus(t *testing.T) {
	t.Parallel()
	shop := prooftest.Open(t, "", "")
	admin, run := shop.Client(evidence.Admin, "ada"), must(shop.Gate().OpenRun(t.Context(), shop.Agent, api.RunRequest{})).ID
	paths := map[string]string{"run": "/v1/runs/" + run}
	for _, name := range []string{"one", "other"} {
		paths[name] = "/v1/actions/" + shop.Do(prooftest.Note(run, name), `{}`)
	}
	issued := shop.Packet(run)
	for _, step := range []struct {
		of   string
		set  evidence.CertificateStatus
		code int
		want string // of the run, one and the other
	}{
		{"one", "suspended", 200, "suspended suspended valid"},
		{"one", "valid", 200, "valid valid valid"},
		{"run", "suspended", 200, "suspended suspended suspended"},
		{"one", "revoked", 200, "revoked revoked suspended"},
		{"run", "valid", 200, "revoked revoked valid"},
		{"one", "valid", 409, "revoked revoked valid"},
		{"other", "none", 400, "revoked revoked valid"},
	} {
		code := status(admin.Do(t.Context(), http.MethodPost, paths[step.of]+"/certificate", api.CertificateRequest{Status: step.set, Note: "why"}, nil))
		var got []string
		for _, name := range []string{"run", "one", "other"} {
			var c api.Certificate
			must(0, admin.Do(t.Context(), http.MethodGet, paths[name]+"/certificate", nil, &c))
			r := must(shop.Verifier().Packet(shop.Packet(c.Of)))
			got = append(got, string(c.Status))
			if r.Certificate != c.Status || !r.Passed() || (c.Envelope != nil) != r.Certified() {
				t.Errorf("the route says %+v, and the packet %s", c, r.Certificate)
			}
		}
		if code != step.code || strings.Join(got, " ") != step.want {
			t.Errorf("%+v gives %d, %q", step, code, got)
		}
	}
	if !must(shop.Verifier().Packet(issued)).Certified() {
		t.Error("what was issued earlier no longer verifies")
	}
}

func TestWhoGetsEvidence(t *testing.T) {
	t.Parallel()
	shop := prooftest.Open(t, "", "")
	a := shop.Decide(prooftest.Note("", "mine"))
	own, other, auditor := shop.Client(evidence.Agent, "support"), shop.Client(evidence.Agent, "watcher"), shop.Client(evidence.Auditor, "alex")
	for request, want := range map[string][]int{
		"GET /v1/actions/" + a.ID + "/packet":       {200, 404, 200},
		"GET /v1/actions/" + a.Run + "/packet":      {404, 404, 404},
		"GET /v1/runs/" + a.Run + "/packet":         {200, 404, 200},
		"GET /v1/runs/" + a.Run + "/certificate":    {200, 404, 200},
		"POST /v1/actions/" + a.ID + "/certificate": {403, 403, 403},
		"POST /v1/erasures":                         {403, 403, 403},
		"GET /v1/export":                            {403, 403, 200},
		"GET /v1/export?since=1d&until=2d":          {403, 403, 400},
		"GET /v1/export.csv":                        {403, 403, 200},
		"GET /v1/checkpoint":                        {200, 200, 200},
	} {
		method, path, _ := strings.Cut(request, " ")
		var got []int
		for _, c := range []*client.Client{own, other, auditor} {
			got = append(got, status(c.Do(t.Context(), method, path, nil, nil)))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s gives %v, want %v", request, got, want)
		}
	}
}

func TestNothingIsCertifiedFromAnAlteredStore(t *testing.T) {
	t.Parallel()
	shop := prooftest.Open(t, "", "")
	ids := shop.Live()
	db := must(sql.Open("sqlite", filepath.Join(shop.Data.Path, "deed.db")+"?_pragma=busy_timeout(10000)"))
	defer db.Close()
	for name, statement := range map[string]string{
		"denied":   `UPDATE events SET body = (SELECT body FROM events WHERE leaf = 1) WHERE stream = ? AND seq = 0`,
		"alone":    `DELETE FROM payloads WHERE leaf IN (SELECT leaf FROM events WHERE stream = ?)`,
		"executed": `UPDATE payloads SET body = '{}' WHERE leaf IN (SELECT leaf FROM events WHERE stream = ?)`,
		"mismatch": `UPDATE events SET stream = 'hidden' WHERE stream = ? AND seq > 3`,
	} {
		must(db.Exec(statement, ids[name]))
		if p, err := shop.Exporter().Packet(t.Context(), ids[name], false); err == nil && (p.Report.Verdict != verify.Altered || p.Certificate != nil) {
			t.Errorf("%s is handed out as %s", name, p.Report.Verdict)
		} else if err != nil && !errors.Is(err, store.ErrCorrupt) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestNoCellBecomesAFormulaOrACommand(t *testing.T) {
	t.Parallel()
	shop := prooftest.Open(t, "", "")
	want := map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", " \t=1": "' \t=1", "\u200b=1": "'\u200b=1", "＝1": "'＝1",
		"a\x1b[2J\u202eb\u009b\rc": "a[U+001B][2J[U+202E]b[U+009B][U+000D]c", "👩\u200d🔧\tx\r\ny": "👩\u200d🔧\tx\ny",
		"a;=1": "a;'=1", "a\n=1": "a\n'=1", `"=1`: `'"=1`, "a, \"b\" = c-d": "a, \"b\" = c-d",
	}
	sent := map[string]string{}
	for text := range want {
		call := prooftest.Note("", "x")
		call.Rationale = text
		sent[shop.Decide(call).ID] = text
	}
	auditor := shop.Client(evidence.Auditor, "alex")
	table := func(query string) [][]string {
		body := must(auditor.Stream(t.Context(), "/v1/export.csv"+query))
		defer body.Close()
		return must(csv.NewReader(bytes.NewReader(must(io.ReadAll(body)))).ReadAll())
	}
	rows := table("")
	for _, row := range rows[1:] {
		if got := row[slices.Index(rows[0], "rationale")]; got != want[sent[row[0]]] {
			t.Errorf("%q is written as %q", sent[row[0]], got)
		}
	}
	if withheld := table("?payloads=withhold"); len(rows) != len(want)+1 || len(withheld) != len(rows) || slices.Contains(withheld[0], "rationale") {
		t.Errorf("%d rows, and without payloads %q", len(rows), withheld[0])
	}
	if earlier := table("?until=1h"); len(earlier) != 1 {
		t.Errorf("an earlier period has %d rows", len(earlier))
	}
}
