package store

import "github.com/deed/deed/evidence"

// A transaction's writes wait until a read could be affected by them, or until it commits. So a row
// that a batch changes many times is written once, and on PostgreSQL all go in one round trip.

type statement struct {
	query string
	args  []any
}

// A queue holds the writes that wait. One serves transaction after transaction, which spares growing it anew.
type queue struct {
	statements []statement
	inserts    map[*insert][]any // the values of their rows, end to end
	dirty      []dirtyRow
	dirtyAt    map[rowKey]int
	unsent     map[evidence.Tag]bool // the calls and the counters that the writes concern
}

func newQueue() *queue {
	return &queue{inserts: map[*insert][]any{}, dirtyAt: map[rowKey]int{}, unsent: map[evidence.Tag]bool{}}
}

// maxKept is how many values of one table a queue keeps room for.
const maxKept = 1 << 14

func (q *queue) empty() {
	for ins, values := range q.inserts {
		clear(values)
		q.inserts[ins] = values[:0]
		if len(values) > maxKept {
			delete(q.inserts, ins)
		}
	}
	for _, d := range q.dirty {
		delete(q.dirtyAt, d.key) // clear would take as long as the largest batch so far
	}
	clear(q.dirty)
	q.statements, q.dirty = nil, q.dirty[:0]
	clear(q.unsent)
}

// A dirtyRow is a row of a table that has yet to be queued.
type dirtyRow struct {
	table rowWriter
	key   rowKey
	row   any // nil to delete it
}

type rowWriter interface {
	write(tx *Tx, key string, row any) error
}

// exec queues a statement.
func (tx *Tx) exec(query string, args ...any) {
	tx.wrote, tx.statements = true, append(tx.statements, statement{query, args})
}

// insert queues a row, which overtakes the statements queued before it.
func (tx *Tx) insert(ins *insert, values ...any) {
	tx.wrote, tx.inserts[ins] = true, append(tx.inserts[ins], values...)
}

// put notes a row to be written, in place of any earlier one with its key.
func (tx *Tx) put(row dirtyRow) {
	tx.wrote = true
	if i, ok := tx.dirtyAt[row.key]; ok {
		tx.dirty[i] = row
		return
	}
	tx.dirtyAt[row.key], tx.dirty = len(tx.dirty), append(tx.dirty, row)
}

// queued returns the statements for everything that is queued. They are good until the queue is emptied.
func (tx *Tx) queued() (all []statement, err error) {
	for _, d := range tx.dirty {
		if err := d.table.write(tx, d.key.key, d.row); err != nil {
			tx.note(err)
		}
	}
	for ins, values := range tx.inserts {
		switch {
		case len(values) == 0:
		case tx.pool.local:
			all = ins.onSQLite(all, values)
		default:
			s, err := ins.onPostgres(values)
			tx.note(err)
			all = append(all, s)
		}
	}
	return append(all, tx.statements...), tx.failure
}

// flush sends everything that is queued.
func (tx *Tx) flush() error {
	defer tx.empty()
	all, err := tx.queued()
	if err != nil || len(all) == 0 {
		return err
	}
	if tx.pool.local {
		return tx.sendEach(all)
	}
	return tx.pipeline(all, nil)
}

func (tx *Tx) sendEach(all []statement) error {
	err := tx.ctx.Err()
	if err == nil {
		err = tx.conn.Raw(func(conn any) error { return conn.(*keepingConn).execAll(all) })
	}
	tx.note(err)
	return err
}
