package sqlconn

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgxpool"
)

// postgres exchanges values as text, so the server does every conversion.
//
// It works behind a pooler in transaction mode, such as PgBouncer: it names no prepared statement,
// its settings are local to a transaction, and its startup parameters are ones that poolers track.
type postgres struct{ pool *pgxpool.Pool }

// postgresSettings fix how values are printed, whatever the database or the account has set, and
// return the number of decimals in money. A DateStyle of ISO leaves the order of day and month in
// input as it was. lc_monetary is left alone, because it decides what stored money is worth.
const postgresSettings = `SELECT pg_catalog.scale(1::money::numeric),
	pg_catalog.set_config('DateStyle', 'ISO', true), pg_catalog.set_config('IntervalStyle', 'postgres', true),
	pg_catalog.set_config('bytea_output', 'hex', true), pg_catalog.set_config('extra_float_digits', '3', true)`

// standsAlone matches the kinds of statement that may refuse to share their transaction, such as
// VACUUM and CREATE INDEX CONCURRENTLY. They run without postgresSettings.
var standsAlone = beginsWith(`vacuum|analy[sz]e|create|alter|drop|reindex|cluster|call|do|discard`)

// mayCommit matches a call of a procedure, and a block that commits or calls one.
var mayCommit = beginsWith(`call|do\b.*\b(commit|call)`)

func openPostgres(dsn string) (engine, error) {
	config, err := pgxpool.ParseConfig(dsn)
	if err != nil {
		return nil, err
	}
	config.MaxConns = maxConnections
	// A write on a connection that had already died would be in doubt for no reason.
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return true }
	conn := config.ConnConfig
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout = connectTimeout
	}
	conn.RuntimeParams["client_encoding"] = "UTF8"
	conn.RuntimeParams["standard_conforming_strings"] = "on" // read literals as the footprint did
	conn.BuildContextWatcherHandler = func(c *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: c, DeadlineDelay: cancelGrace}
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	return &postgres{pool}, err
}

func (p *postgres) close() { p.pool.Close() }

func (p *postgres) query(ctx context.Context, access Access, out *collector, statement string, args []any) error {
	printer := new(postgresPrinter)
	err := p.run(ctx, access, out, printer, statement, args)
	if err != nil && !out.abandoned {
		return err
	}
	// ctx has ended if the read was stopped at its limits.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), connectTimeout)
	defer cancel()
	err = p.decodeArrays(ctx, printer, out.Rows)
	if access == ReadWrite {
		return nil // it has committed, even if an array stays text
	}
	return err
}

// run sends a statement in one round trip with what prepares the session and what resets it, so that a
// pooler gives all of them to the same server connection.
func (p *postgres) run(ctx context.Context, access Access, out *collector, printer *postgresPrinter, statement string, args []any) error {
	pooled, err := p.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer pooled.Release() // drops a connection that is closed, or still in a transaction
	conn := pooled.Conn().PgConn()
	printer.types = pooled.Conn().TypeMap()
	params := make([][]byte, len(args))
	for i, arg := range args {
		if arg != nil {
			params[i] = fmt.Append([]byte{}, arg)
		}
	}

	var before []string
	after := []string{"DISCARD ALL"}
	switch {
	case access == ReadOnly:
		before, after = []string{"BEGIN READ ONLY", postgresSettings}, []string{"ROLLBACK", "DISCARD ALL"}
	case !standsAlone().MatchString(statement):
		before = []string{postgresSettings}
	}
	session := sessionOf(conn)
	pipeline := conn.StartPipeline(ctx)
	for _, command := range before {
		pipeline.SendQueryParams(command, nil, nil, nil, nil)
	}
	pipeline.SendQueryParams(statement, params, nil, nil, nil)
	pipeline.SendPipelineSync() // which commits a write
	for _, command := range after {
		pipeline.SendQueryParams(command, nil, nil, nil, nil)
		pipeline.SendPipelineSync()
	}
	err = pipeline.Flush()
	if err == nil {
		err = collectPostgres(pipeline, len(before), out, printer)
	}
	// A connection is used again only as it was. Behind a pooler, DISCARD ALL also drops what the
	// startup parameters had set; and a request to cancel may still be on its way.
	closeErr := pipeline.Close()
	if closeErr != nil || ctx.Err() != nil || sessionOf(conn) != session {
		_ = conn.Close(ctx)
	}
	if access == ReadWrite && mayCommit().MatchString(statement) && failedWhileRunning(err) {
		return partlyDone(postgresError(err), mayHaveCommitted)
	}
	return postgresError(err)
}

// sessionOf returns the settings that a pooler keeps for each of its clients.
func sessionOf(conn *pgconn.PgConn) (values [5]string) {
	for i, name := range [...]string{"client_encoding", "standard_conforming_strings", "TimeZone", "DateStyle", "application_name"} {
		values[i] = conn.ParameterStatus(name)
	}
	return values
}

// collectPostgres reads the results of some preparing commands and of the statement, up to the end of
// their transaction. A deferred constraint fails only there, after the statement's last row.
func collectPostgres(pipeline *pgconn.Pipeline, preparing int, out *collector, printer *postgresPrinter) error {
	for i := 0; ; i++ {
		result, err := pipeline.GetResults()
		rows, more := result.(*pgconn.ResultReader)
		if err != nil || !more {
			return err
		}
		if i < preparing {
			for rows.NextRow() {
				printer.moneyScale, _ = strconv.Atoi(string(rows.Values()[0]))
				printer.knowsMoney = true
			}
		} else {
			for _, field := range rows.FieldDescriptions() {
				out.Columns, printer.columns = append(out.Columns, field.Name), append(printer.columns, field.DataTypeOID)
			}
			value := func(column int) jsontext.Value { return printer.value(printer.columns[column], rows.Values()[column]) }
			for rows.NextRow() && out.add(value) {
			}
		}
		tag, err := rows.Close()
		if err != nil {
			return err
		}
		out.Affected = tag.RowsAffected()
	}
}

// failedWhileRunning tells a refusal from one of the statement's own syntax, names or privileges, which
// comes before anything runs.
func failedWhileRunning(err error) bool {
	const syntaxOrAccess = "42"
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (refusal.Where != "" || !strings.HasPrefix(refusal.Code, syntaxOrAccess))
}

func postgresError(err error) error {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil || pgconn.SafeToRetry(err):
		return err
	case !ok || refusal.SeverityUnlocalized != "ERROR":
		return inDoubt(err)
	}
	message := strings.TrimSpace(fmt.Sprintf("%s (SQLSTATE %s) %s", refusal.Message, refusal.Code, refusal.Hint))
	const readOnlyTransaction = "25006"
	if refusal.Code == readOnlyTransaction {
		return reworded{ErrReadOnly, message}
	}
	return errors.New(message)
}
