package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
)

// The settings are formats. Their argument says whether they end with the transaction.
const (
	// Every join here is meant to follow an index, and a plan made while the tables were small must not
	// go on scanning them as they grow.
	readerSettings = `SELECT set_config('enable_hashjoin', 'off', %[1]t), set_config('enable_mergejoin', 'off', %[1]t),
		set_config('enable_material', 'off', %[1]t), set_config('jit', 'off', %[1]t)`

	// The writer only looks rows up by key, so one plan serves a statement for good. A node that freezes while
	// holding the head of the log must not hold up the others for ever. An acknowledged commit must be on disk
	// whatever the server's default is.
	writerSettings = readerSettings + `, set_config('enable_seqscan', 'off', %[1]t), set_config('enable_bitmapscan', 'off', %[1]t),
		set_config('plan_cache_mode', 'force_generic_plan', %[1]t), set_config('idle_in_transaction_session_timeout', '30s', %[1]t),
		set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), %[1]t)`
)

// writerConnections are one for the head, and one for the few writes that are no events.
const writerConnections = 2

func openPostgres(ctx context.Context, location string) (*Store, error) {
	config, err := pgx.ParseConfig(location)
	if err != nil {
		return nil, errors.New("the PostgreSQL URL is malformed; its form is postgres://user:password@host:port/database")
	}
	pooled, err := behindPooler(ctx, config)
	if err != nil {
		return nil, err
	}
	open := openDirect
	if pooled {
		open = openPooled
	}
	writer, reader := open(*config, writerConnections, writerSettings), open(*config, 16, readerSettings)
	return newStore(writer, open(*config, 1, writerSettings), reader, "", riverdatabasesql.New(reader.db)), nil
}

// behindPooler reports whether a pooler such as PgBouncer stands before the server. A pooler greets a
// client with a process id of its own making, since it has no one server process to name.
func behindPooler(ctx context.Context, config *pgx.ConnConfig) (bool, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return false, err
	}
	defer conn.Close(ctx)
	var backend uint32
	err = conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeExec).Scan(&backend)
	return backend != conn.PgConn().PID(), err
}

// openDirect returns connections that are Deed's alone, and so keep their settings and prepared statements.
func openDirect(config pgx.ConnConfig, size int, settings string) *pool {
	configure := stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, fmt.Sprintf(settings, false))
		if err == nil {
			_, err = conn.Prepare(ctx, commitStatement, "COMMIT")
		}
		return err
	})
	return newPool(sql.OpenDB(postgresConnector{stdlib.GetConnector(config, configure)}), size, false)
}

// openPooled returns connections that other clients use between Deed's transactions, and on which
// nothing may therefore stay: statements have no names, and each transaction makes its own settings.
func openPooled(config pgx.ConnConfig, size int, settings string) *pool {
	config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	p := newPool(sql.OpenDB(postgresConnector{stdlib.GetConnector(config)}), size, false)
	p.txSettings = fmt.Sprintf(settings, true)
	return p
}

// configure must be called first in each transaction.
func (p *pool) configure(ctx context.Context, tx *sql.Tx) error {
	if p.txSettings == "" {
		return nil
	}
	_, err := tx.ExecContext(ctx, p.txSettings)
	return err
}
