package sqlconn

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/lazy"
)

// This file makes MySQL's BIT(n) a number, both as a value and beside a parameter.

// bitValue reads a BIT. A stored one arrives as bytes, but MariaDB sends a computed one, such as
// max(flag), as decimal digits under the same type.
func bitValue(rows *sql.Rows, column int, sent []byte) jsontext.Value {
	if len(sent) > 0 && len(bytes.Trim(sent, "0123456789")) == 0 && hasBinaryFlag(rows, column) {
		return literal(sent)
	}
	return new(big.Int).SetBytes(sent).Append(nil, 10)
}

// hasBinaryFlag reads the one flag that tells a computed BIT from a stored one. The driver keeps it
// private; TestMySQLValues fails if it moves.
func hasBinaryFlag(rows *sql.Rows, column int) bool {
	const binaryFlag = 128
	driverRows := reflect.ValueOf(rows).Elem().FieldByName("rowsi").Elem().Elem()
	return driverRows.FieldByName("rs").FieldByName("columns").Index(column).FieldByName("flags").Uint()&binaryFlag != 0
}

// bitColumns remembers for a short while which columns of the database have the type BIT.
type bitColumns struct {
	mu    sync.Mutex
	names []string
	read  time.Time
}

const bitColumnsLife = 10 * time.Second

func (b *bitColumns) get(ctx context.Context, conn *sql.Conn) ([]string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.read) < bitColumnsLife {
		return b.names, nil
	}
	rows, err := conn.QueryContext(ctx, `SELECT DISTINCT lower(column_name) FROM information_schema.columns
		WHERE table_schema = DATABASE() AND data_type = 'bit'`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var names []string
	for rows.Next() {
		var name string
		if err := rows.Scan(&name); err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	b.names, b.read = names, time.Now()
	return names, nil
}

// mysqlToken matches a string, a comment, a name or a placeholder.
var mysqlToken = lazy.MustCompile(`(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|/\*.*?\*/|(?:#|--\s)[^\n]*|` + "`[^`]*`" + `|[\pL_][\pL\pN_$]*|\?`)

// reversed matches the rest of "? = t.flag".
var reversed = lazy.MustCompile("^\\s*(?:=|<=>)\\s*(?:[\\w`]+\\.)*([\\w`]+)")

// bind turns into a number each argument that is compared with a BIT column. An index on such a
// column takes the text '0' for the byte 48, and so finds no row.
func (b *bitColumns) bind(ctx context.Context, conn *sql.Conn, statement string, args []any) ([]any, error) {
	if len(args) == 0 {
		return nil, nil
	}
	names, err := b.get(ctx, conn)
	if err != nil || len(names) == 0 {
		return args, err
	}
	args = slices.Clone(args)
	column, i := "", 0
	for _, at := range mysqlToken().FindAllStringIndex(statement, -1) {
		token := strings.ToLower(statement[at[0]:at[1]])
		switch {
		case token == "in" || token == "not":
		case token != "?":
			column = token
		case i < len(args):
			if m := reversed().FindStringSubmatch(statement[at[1]:]); m != nil {
				column = strings.ToLower(m[1])
			}
			number, err := strconv.ParseUint(fmt.Sprint(args[i]), 10, 64)
			if err == nil && slices.Contains(names, strings.Trim(column, "`")) {
				args[i] = number
			}
			i++
		}
	}
	return args, nil
}
