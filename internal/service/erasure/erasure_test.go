package erasure_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/erasure"
	"github.com/deed/deed/internal/service/ledgercheck"
	"github.com/deed/deed/internal/testing/prooftest"
	"github.com/deed/deed/internal/testing/servertest"
	"github.com/deed/deed/internal/testing/testdb"
	"github.com/deed/deed/verify"
)

func must[T any](value T, err error) T { return prooftest.Must(value, err) }

// files returns the bytes of the data folder, or of every table and index of a PostgreSQL database.
func files(shop *prooftest.Shop, database string) (all []byte) {
	if database == "" {
		// By a child process, since closing a file would drop SQLite's locks on it.
		return must(exec.Command("cat", filepath.Join(shop.Data.Path, "deed.db"), filepath.Join(shop.Data.Path, "deed.db-wal")).Output())
	}
	db := must(sql.Open("pgx", database))
	defer db.Close()
	must(db.Exec(`CHECKPOINT`))
	must(0, db.QueryRow(`SELECT string_agg(pg_read_binary_file(pg_relation_filepath(oid)), '') FROM pg_class
		WHERE oid >= 16384 AND relkind IN ('r', 'i', 't')`).Scan(&all))
	return all
}

func TestErasedTextLeavesTheFiles(t *testing.T) {
	t.Parallel()
	servertest.EachStore(t, func(t *testing.T, database string) {
		shop, random := prooftest.Open(t, database, ""), rand.New(rand.NewPCG(6, 3))
		admin := shop.Client(evidence.Admin, "ada")
		const people = 4
		for i := range prooftest.Count(60, 3000) {
			person := random.IntN(people)
			call := prooftest.Note("", strings.Repeat(fmt.Sprintf("secret-of-%d %x ", person, random.Uint64()), 1+random.IntN(20+i%7/6*300)))
			call.Subject = fmt.Sprint("person-", person)
			shop.Do(call, fmt.Sprintf(`"secret-of-%d"`, person))
		}
		for person := range people {
			if !bytes.Contains(files(shop, database), fmt.Append(nil, "secret-of-", person)) {
				t.Fatalf("the text of person %d is gone before its time", person)
			}
			must(0, admin.Do(t.Context(), http.MethodPost, "/v1/erasures", api.ErasureRequest{Subject: fmt.Sprint("person-", person)}, nil))
			if left := files(shop, database); bytes.Contains(left, fmt.Append(nil, "secret-of-", person)) || bytes.Contains(left, []byte("person-")) {
				t.Errorf("the text of person %d is still there", person)
			}
		}
		if summary := must(ledgercheck.Verify(t.Context(), shop.Ledger().Store(), ledgercheck.Options{Keys: shop.Keys()})); summary.Payloads != 0 || summary.Erased == 0 {
			t.Errorf("%+v", summary)
		}
	})
}

func TestRetentionLeavesNothingInPostgreSQL(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	shop := prooftest.Open(t, db.URL, "")
	for i := range 5 {
		shop.Do(prooftest.Note("", fmt.Sprint("old-secret-", i)), `"old-secret"`)
	}
	must(db.Exec(`ANALYZE`))
	var samples int
	must(0, db.QueryRow(`SELECT count(*) FROM pg_stats WHERE tablename = 'payloads' AND attname IN ('body', 'salt')`).Scan(&samples))
	if samples > 0 {
		t.Error("the planner's statistics have samples of payloads")
	}

	// A snapshot from before the erasure keeps the old rows alive until it ends.
	snapshot := must(db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelRepeatableRead}))
	must(snapshot.Exec(`SELECT 1`))
	time.AfterFunc(time.Second, func() { _ = snapshot.Rollback() })
	shop.Advance(2 * time.Hour)
	if n := must(erasure.Expire(t.Context(), shop.Ledger(), time.Hour)); n == 0 || bytes.Contains(files(shop, db.URL), []byte("old-secret")) {
		t.Errorf("%d streams were erased, and their text is still in the files", n)
	}
	must(0, shop.Ledger().Store().Scrub(t.Context(), false))
}

func TestErasureKeepsTheProofs(t *testing.T) {
	t.Parallel()
	shop := prooftest.Open(t, "", "")
	ids := shop.Live()
	erase := func(req api.ErasureRequest) (api.Erasure, error) {
		return erasure.Erase(t.Context(), shop.Ledger(), "ada", req, true)
	}
	for _, req := range []api.ErasureRequest{{}, {Subject: "Anna"}, {IDs: []string{ids["alone"], "act_none"}}, {IDs: []string{"log"}}} {
		if result, err := erase(req); err == nil {
			t.Errorf("%+v erases %+v", req, result)
		}
	}
	if result := must(erase(api.ErasureRequest{Subject: "ana"})); result.Matched != 9 || result.Erased != 9 {
		t.Errorf("a run with eight actions: %+v", result)
	}
	if result := must(erase(api.ErasureRequest{Subject: "ana"})); result.Erased != 0 {
		t.Errorf("erasing again: %+v", result)
	}
	if left := files(shop, ""); bytes.Contains(left, []byte("pay_1")) || bytes.Contains(left, []byte("re_2")) || bytes.Contains(left, []byte("Ana's")) {
		t.Error("some of the run's text is left")
	}
	r := must(shop.Verifier().Packet(shop.Packet(ids["run"])))
	if unchecked := prooftest.Checks(r, verify.Unchecked); r.Verdict != verify.Authentic || unchecked != "scope replay" || r.Certified() || r.Verified() {
		t.Errorf("the erased run is %s, with %q not checked", r.Verdict, unchecked)
	}
	if r := must(shop.Verifier().Packet(shop.Packet(ids["alone"]))); !r.Certified() {
		t.Errorf("another action: %s", r.Uncertified)
	}

	if result := must(erase(api.ErasureRequest{IDs: []string{ids["held"], ids["running"]}})); len(result.Unfinished) != 1 {
		t.Errorf("%+v", result)
	}
	if _, err := shop.Gate().Approve(t.Context(), shop.Reviewer, ids["held"], api.ApprovalRequest{Approve: new(true)}); err == nil {
		t.Error("a call that nobody can see was approved")
	}
	must(shop.Gate().Report(t.Context(), shop.Agent, ids["running"], api.Result{Status: evidence.ExecutionOK, Output: []byte(`"late"`)}))
	must(ledgercheck.Verify(t.Context(), shop.Ledger().Store(), ledgercheck.Options{Keys: shop.Keys()}))
}

func TestRetention(t *testing.T) {
	t.Parallel()
	shop := prooftest.Open(t, "", "")
	ids := shop.Live()
	if n := must(erasure.Expire(t.Context(), shop.Ledger(), time.Hour)); n != 0 {
		t.Errorf("%d recent streams were erased", n)
	}
	shop.Advance(2 * time.Hour)
	ids["recent"] = shop.Do(prooftest.Note("", "recent"), `{}`)
	shop.WriteConfig(prooftest.Config + "ledger: {retention: 1h}")
	shop.Restart()
	erased := func(name string) bool {
		return must(shop.Browse().As(t.Context(), auth.Operator).Action(ids[name])).Erased
	}
	must(0, shop.Ledger().Await(t.Context(), ids["alone"], func() (bool, error) { return erased("alone"), nil }))
	must(erasure.Expire(t.Context(), shop.Ledger(), time.Hour)) // the server may be only halfway through
	for name, want := range map[string]bool{"approved": true, "mismatch": true, "denied": true, "recent": false, "held": false, "violation": false} {
		if erased(name) != want {
			t.Errorf("%s is erased: %v", name, !want)
		}
	}
	if run := must(shop.Browse().As(t.Context(), auth.Operator).Run(ids["run"])); run.Task != "" {
		t.Errorf("the run still has its task")
	}
	must(ledgercheck.Verify(t.Context(), shop.Ledger().Store(), ledgercheck.Options{Keys: shop.Keys()}))
}
