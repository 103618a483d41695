package sqldb

import (
	"fmt"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
)

// timeMark follows the placeholder of a parameter that holds a time. No statement that can run has one.
const timeMark = "\x00"

// A comparison is rewritten only where it is a whole condition, so that nothing around it binds tighter.
const (
	opening = `(?i)((?:\b(?:where|and|or|on|not|when|having)\s|\()\s*)`
	closing = `(\s*(?:$|[);]|--|/\*|\b(?:and|or|order|group|limit|union|then|where|join|left|inner)\b))`
	name    = "[\\w.\"`]+"
	column  = `(` + name + `|datetime\(` + name + `\))`
	instant = `(\?\d+` + timeMark + `|datetime\(\?\d+` + timeMark + `\))`
)

var (
	between     = lazy.MustCompile(opening + column + `\s+between\s+` + instant + `\s+and\s+` + instant + closing)
	columnFirst = lazy.MustCompile(opening + column + `\s*([<>]=?)\s*` + instant + closing)
	columnLast  = lazy.MustCompile(opening + instant + `\s*([<>]=?)\s*` + column + closing)
	mirrored    = strings.NewReplacer("<", ">", ">", "<")
)

// compareInstants has SQLite compare a column with a marked parameter as the times that they are.
// Left to itself it compares text, by which 2026-03-01 12:00:00 comes before 2026-03-01T00:00:00Z and
// an offset counts for nothing.
func compareInstants(statement string) string {
	for strings.Contains(statement, timeMark) {
		if m := between().FindStringSubmatch(statement); m != nil {
			statement = strings.Replace(statement, m[0], m[1]+"("+compare(m[2], ">=", m[3])+" AND "+compare(m[2], "<=", m[4])+")"+m[5], 1)
		} else if m := columnFirst().FindStringSubmatch(statement); m != nil {
			statement = strings.Replace(statement, m[0], m[1]+compare(m[2], m[3], m[4])+m[5], 1)
		} else if m := columnLast().FindStringSubmatch(statement); m != nil {
			statement = strings.Replace(statement, m[0], m[1]+compare(m[4], mirrored.Replace(m[3]), m[2])+m[5], 1)
		} else {
			break
		}
	}
	return strings.ReplaceAll(statement, timeMark, "")
}

// compare starts with a comparison of text that holds in any zone, which an index on the column can serve.
func compare(column, operator, instant string) string {
	days := "+2"
	if operator[0] == '>' {
		days = "-1"
	}
	return fmt.Sprintf("(%[1]s %[2]s date(%[3]s, '%[4]s days') AND coalesce(julianday(%[1]s) %[2]s julianday(%[3]s), %[1]s %[2]s %[3]s))",
		column, operator, strings.ReplaceAll(instant, timeMark, ""), days)
}
