package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"sync"
)

// A pool is a set of connections with the statements prepared on them.
type pool struct {
	db    *sql.DB
	local bool // SQLite
	// txSettings is set behind a pooler, where each transaction runs it and no statement is prepared.
	txSettings string

	mu       sync.Mutex
	prepared map[string]*sql.Stmt
	wanted   map[string]bool // first used in a transaction, which may hold the only connection
}

// Searches are built from their filters, so there is no end to the statements that could be kept.
const maxPrepared = 256

func newPool(db *sql.DB, size int, local bool) *pool {
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return &pool{db: db, local: local, prepared: map[string]*sql.Stmt{}, wanted: map[string]bool{}}
}

// statement returns the prepared form of a query, or nil after noting that it is wanted.
func (p *pool) statement(query string) *sql.Stmt {
	if p.txSettings != "" {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	statement := p.prepared[query]
	if statement == nil && len(p.prepared)+len(p.wanted) < maxPrepared {
		p.wanted[query] = true
	}
	return statement
}

// prepare prepares the wanted queries. The caller must hold none of the pool's connections.
func (p *pool) prepare(ctx context.Context) {
	p.mu.Lock()
	var queries []string
	for query := range p.wanted {
		queries = append(queries, query)
	}
	clear(p.wanted)
	p.mu.Unlock()

	for _, query := range queries {
		statement, err := p.db.PrepareContext(ctx, query)
		if err != nil {
			continue // running the query reports the error
		}
		p.mu.Lock()
		earlier := p.prepared[query]
		if earlier == nil {
			p.prepared[query] = statement
		}
		p.mu.Unlock()
		if earlier != nil {
			statement.Close()
		}
	}
}

// begin starts a transaction, on a connection that the caller must close after it.
func (p *pool) begin(ctx context.Context, options *sql.TxOptions) (*sql.Conn, *sql.Tx, error) {
	for retries := p.db.Stats().MaxOpenConnections; ; retries-- { // each idle connection may have been cut
		conn, err := p.db.Conn(ctx)
		if err != nil {
			return nil, nil, err
		}
		tx, err := conn.BeginTx(ctx, options)
		if err == nil {
			err = p.configure(ctx, tx)
			if err == nil {
				return conn, tx, nil
			}
			_ = tx.Rollback()
		}
		conn.Close()
		if retries == 0 || !errors.Is(err, driver.ErrBadConn) {
			return nil, nil, err
		}
	}
}
