package ledger_test

import (
	"net/url"
	"testing"
	"time"

	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/testing/testdb"
)

func behindPgBouncer(t testing.TB) testdb.Database { return testdb.PgBouncer(t, testdb.Postgres(t)) }

func TestCommitsAreDurableAndLeaveNothingOnAPoolersConnections(t *testing.T) {
	t.Parallel()
	direct := testdb.Postgres(t)
	address, _ := url.Parse(direct.URL)
	fixture{t: t, db: direct}.exec(`ALTER DATABASE ` + address.Path[1:] + ` SET synchronous_commit = off`)
	pooled := testdb.PgBouncer(t, direct)

	key := ledger.NewKey()
	var f fixture
	for _, db := range []testdb.Database{pooled, direct, pooled} {
		f = fixture{t: t, db: db, key: key}.another(time.Now)
		f.mark("a", "b")
		tx, _, err := f.Store().Begin(t.Context())
		f.check(err)
		var durable string
		handle, err := tx.SQL()
		f.check(err)
		err = handle.QueryRow(`SHOW synchronous_commit`).Scan(&durable)
		tx.Rollback()
		if err != nil || durable != "on" {
			t.Errorf("in a commit, synchronous_commit is %q, %v", durable, err)
		}
	}
	f.expect("a", "b", "a", "b", "a", "b")

	// Transactions that stay open each get another of the pooler's server connections.
	for range 6 {
		tx, err := pooled.Begin()
		f.check(err)
		defer tx.Rollback() //nolint:errcheck // it only reads
		var left string
		f.check(tx.QueryRow(`SELECT concat(
			(SELECT string_agg(name, ' ') FROM pg_settings WHERE source = 'session' AND setting <> reset_val),
			(SELECT string_agg(statement, ' ') FROM pg_prepared_statements),
			(SELECT string_agg('a lock', ' ') FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()))`).Scan(&left))
		if left != "" {
			t.Errorf("another client finds %s", left)
		}
	}
}
