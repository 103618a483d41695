package store_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/storage/store"
	"github.com/deed/deed/internal/testing/testdb"
)

func onEachDatabase(t *testing.T, test func(*testing.T, testdb.Database)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { t.Parallel(); test(t, testdb.SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { t.Parallel(); test(t, testdb.Postgres(t)) })
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openStore(t *testing.T, db testdb.Database) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), db.URL)
	succeed(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func TestNodesThatStartTogetherMigrateOnce(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, db testdb.Database) {
		errs := make([]error, 3)
		var started sync.WaitGroup
		for i := range errs {
			started.Go(func() {
				s, err := store.Open(t.Context(), db.URL)
				errs[i] = err
				if err == nil {
					errs[i] = s.Close()
				}
			})
		}
		started.Wait()
		succeed(t, errors.Join(errs...))
	})
}

func TestANewerSchemaIsRefused(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, db testdb.Database) {
		openStore(t, db)
		_, err := db.Exec(`INSERT INTO schema_versions (version_id, is_applied) VALUES (9999, true)`)
		succeed(t, err)
		if _, err := store.Open(t.Context(), db.URL); !errors.Is(err, evidence.ErrNewerFormat) {
			t.Errorf("Open: got %v", err)
		}
		if _, err := store.Inspect(t.Context(), db.URL); !errors.Is(err, evidence.ErrNewerFormat) {
			t.Errorf("Inspect: got %v", err)
		}
	})
}

func TestOnlyACommitIsSeenAndNotByAnOlderSnapshot(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, db testdb.Database) {
		s, ctx := openStore(t, db), t.Context()
		revoked := evidence.Record{Event: evidence.Event{Stream: evidence.AgentStream("a")}, Body: evidence.AgentRevoked{Agent: "a"}}
		expect := func(what string, r store.Reader, want error) {
			t.Helper()
			if _, err := r.Agent("a"); !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", what, err, want)
			}
		}
		succeed(t, s.Snapshot(ctx, func(snapshot store.Reader) error {
			for _, commit := range []bool{false, true} {
				expect("the snapshot", snapshot, store.ErrNotFound)
				tx, head, err := s.Begin(ctx)
				succeed(t, err)
				expect("a new transaction", tx.Reader, store.ErrNotFound)
				succeed(t, tx.Project(revoked))
				if agents, err := tx.Agents(); len(agents) != 1 {
					t.Errorf("the transaction lists %v, %v", agents, err)
				}
				expect("another reader", s.Read(ctx), store.ErrNotFound)
				if commit {
					succeed(t, tx.Commit(head))
				}
				tx.Rollback()
			}
			expect("after the commit", s.Read(ctx), nil)
			expect("the snapshot after the commit", snapshot, store.ErrNotFound)
			return nil
		}))
	})
}

func TestABadURLIsRefusedWithoutItsPassword(t *testing.T) {
	for _, location := range []string{"mysql://u:hunter2@127.0.0.1/d", "postgres://u:hunter2@127.0.0.1:port/d"} {
		if _, err := store.Open(t.Context(), location); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", location, err)
		}
	}
}

// A backup or a migration copies rows from one database to the other as they are.
func TestBothDatabasesHaveTheSameColumns(t *testing.T) {
	t.Parallel()
	columns := func(db testdb.Database, query string) (all []string) {
		openStore(t, db)
		rows, err := db.Query(query)
		succeed(t, err)
		defer rows.Close()
		for rows.Next() {
			var table, column, kind string
			succeed(t, rows.Scan(&table, &column, &kind))
			if !strings.HasPrefix(table, "river_") && !strings.HasPrefix(table, "sqlite_") && table != "schema_versions" {
				all = append(all, table+"."+column+" "+strings.NewReplacer("bigint", "integer", "bytea", "blob").Replace(strings.ToLower(kind)))
			}
		}
		succeed(t, rows.Err())
		return all
	}
	local := columns(testdb.SQLite(t), `SELECT t.name, c.name, c.type FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'`)
	shared := columns(testdb.Postgres(t), `SELECT table_name, column_name, data_type FROM information_schema.columns WHERE table_schema = 'public'`)
	for _, column := range slices.Concat(local, shared) {
		if !slices.Contains(local, column) || !slices.Contains(shared, column) {
			t.Errorf("only one database has %s", column)
		}
	}
	if len(local) == 0 {
		t.Error("there are no columns")
	}
}
