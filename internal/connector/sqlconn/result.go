package sqlconn

import (
	"encoding/base64"
	"math"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/outcome/query"
)

// Limits cap what a Result holds. Zero means no cap.
type Limits struct {
	Rows  int
	Bytes int
}

// A Result holds the rows of a statement, or the number that it changed when it has no columns.
//
// Numbers keep every digit; PostgreSQL's money and MySQL's BIT are numbers too. Text is a string, without
// the padding of a char(n). Dates and times are strings in ISO order, or in SQLite as they are stored.
// Bytes are base64. PostgreSQL's booleans and arrays, and columns of a JSON type, are JSON values.
type Result struct {
	Columns   []string
	Rows      [][]jsontext.Value
	Truncated bool // rows past the limits were left out
	Affected  int64
	Choices   map[string]query.Choice // MySQL's ENUM and SET columns, by name
}

// scan decodes the first values of a row.
func scan(row []jsontext.Value, targets ...any) error {
	for i, target := range targets {
		err := json.Unmarshal(row[i], target)
		if err != nil {
			return err
		}
	}
	return nil
}

// A collector gathers rows up to the limits.
type collector struct {
	Result
	limits    Limits
	size      int
	stop      func() // nil unless the database refuses the statement any write
	namesOnly bool   // SQLite is to prepare the statement, and not run it
	abandoned bool   // the collector stopped the statement, so its error means nothing
}

func newCollector(limits Limits, stop func()) *collector {
	return &collector{Result: Result{Rows: [][]jsontext.Value{}}, limits: limits, stop: stop}
}

// add takes a row, and reports whether the engine should read on. Past the limits a read is
// stopped, but a statement that may write runs to its end, since stopping would undo it.
func (c *collector) add(value func(column int) jsontext.Value) bool {
	if c.Truncated {
		return true
	}
	row := make([]jsontext.Value, len(c.Columns))
	for i := range row {
		row[i] = value(i)
		c.size += len(row[i]) + 1
	}
	c.Truncated = c.limits.Rows > 0 && len(c.Rows) == c.limits.Rows || c.limits.Bytes > 0 && c.size > c.limits.Bytes
	if !c.Truncated {
		c.Rows = append(c.Rows, row)
	} else if c.stop != nil {
		c.abandoned = true
		c.stop()
	}
	return !c.abandoned
}

var null = jsontext.Value("null")

// text quotes s. Bytes that are not UTF-8, which JSON cannot carry, become U+FFFD.
func text[S ~string | ~[]byte](s S) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, []byte(s))
	return quoted
}

func binary(b []byte) jsontext.Value { return text(base64.StdEncoding.EncodeToString(b)) }

// literal keeps a number or a document as it was printed. What JSON cannot hold, such as NaN, is text.
func literal(printed []byte) jsontext.Value {
	if v := jsontext.Value(printed); v.IsValid() {
		return v.Clone()
	}
	return text(printed)
}

// float writes the fewest digits that identify a binary floating-point column's value.
func float(f float64, bits int) jsontext.Value {
	format := byte('f')
	if abs := math.Abs(f); abs != 0 && (abs < 1e-6 || abs >= 1e21) {
		format = 'e'
	}
	return literal(strconv.AppendFloat(nil, f, format, -1, bits))
}
