package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/deed/deed/evidence"
)

// RecordsOfTypes returns the events of some types from leaf start up to but not including leaf end. It
// parses no others, so it can keep up with the log.
func (r Reader) RecordsOfTypes(start, end int64, types ...string) (records []evidence.Record, err error) {
	err = r.each(`SELECT body FROM events WHERE leaf >= $1 AND leaf < $2 ORDER BY leaf`, []any{start, end}, func(rows *sql.Rows) error {
		var packed sql.RawBytes
		if err := rows.Scan(&packed); err != nil {
			return err
		}
		name, err := typeOfPacked(packed)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrCorrupt, err)
		}
		if !slices.Contains(types, name) {
			return nil
		}
		record, err := parsePacked(packed)
		records = append(records, record)
		return err
	})
	return records, err
}

// DropSessions signs everybody out of the console.
func (s *Store) DropSessions(ctx context.Context) error {
	_, err := s.writer.db.ExecContext(ctx, `DELETE FROM sessions`)
	return err
}
