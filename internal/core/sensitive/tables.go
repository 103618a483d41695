package sensitive

import (
	"slices"
	"strings"
)

// This file finds the secrets in text whose name is that of their column:
//
//	id,password        | id | password |
//	1,…                |  1 | …        |

// longestHeading bounds the search for the line or list that names the columns.
const longestHeading = 1024

// A cell is a stretch of text, without the spaces and quotes around it.
type cell struct {
	start, stop int
	quoted      bool
}

// tableAt returns the secrets of the table that the word text[i:end] starts or is a heading of, and
// where that table ends. The end is zero if there is no table.
func tableAt(text string, i, end int) (secrets []match, tableEnd int) {
	if text[i]|0x20 == 'u' && strings.EqualFold(text[i:end], "update") {
		return updateSecrets(text, end)
	}
	next := byteAt(text, end+span(window(text, end, sample), paddingBytes))
	if strings.IndexByte(",|\t\r\n", next) < 0 || !IsSecretName(text[i:end]) {
		return nil, 0
	}
	from := max(i-longestHeading, 0)
	return delimitedSecrets(text, from+strings.LastIndexByte(text[from:i], '\n')+1)
}

var (
	paddingBytes = setOf(` "`)
	headingBytes = setOf(alphanumeric + "_-. ")
	ruleBytes    = setOf("-+|:= \r")
)

// delimitedSecrets reads a heading that starts at i, and the lines below it that have as many cells.
func delimitedSecrets(text string, i int) (secrets []match, end int) {
	heading, _, found := strings.Cut(window(text, i, longestHeading), "\n")
	first := strings.IndexAny(heading, ",|\t")
	if !found || first < 0 || strings.Contains(heading, ", ") { // prose and code put a space after a comma
		return nil, 0
	}
	end = i + len(heading)
	names, ok := columnNames(text, splitCells(text, i, end, heading[first]))
	if !ok || heading[first] != '|' && slices.Contains(names, "") {
		return nil, 0
	}
	for line := range strings.Lines(text[end+1:]) {
		line = strings.TrimSuffix(line, "\n")
		start, stop := end+1, end+1+len(line)
		isRule := strings.Contains(line, "--") && span(line, ruleBytes) == len(line)
		if !isRule {
			row := splitCells(text, start, stop, heading[first])
			if len(row) != len(names) {
				break
			}
			secrets = appendSecrets(secrets, text, names, row)
		}
		end = stop
	}
	return secrets, end
}

// outermost returns the offset of the first sign in text[i:stop] that is outside quotes and
// parentheses, or else stop.
func outermost(text string, i, stop int, sign, quote byte) int {
	depth, inside := 0, false
	for ; i < stop; i++ {
		switch c := text[i]; {
		case c == quote:
			inside = !inside
		case inside:
		case c == sign && depth == 0:
			return i
		case c == '(':
			depth++
		case c == ')' && depth > 0:
			depth--
		}
	}
	return stop
}

// splitCells cuts text[start:stop] at a separator. One that is inside a quoted cell, or among the
// arguments of a call in a list of SQL values, does not cut.
func splitCells(text string, start, stop int, separator byte) (cells []cell) {
	isSQL := byteAt(text, start-1) == '('
	for start <= stop {
		end := stop
		if isSQL {
			end = outermost(text, start, stop, separator, '\'')
		} else if byteAt(text, start) == '"' {
			end = outermost(text, start, stop, separator, '"')
		} else if n := strings.IndexByte(text[start:stop], separator); n >= 0 {
			end = start + n
		}
		cells = append(cells, trimCell(text, start, end))
		start = end + 1
	}
	return cells
}

// shellQuotes holds what follows a single quote that a shell's own single quotes have to be left for.
var shellQuotes = []string{`\''`, `"'`}

func trimCell(text string, start, stop int) cell {
	start = skipSpace(text[:stop], start)
	value := strings.TrimRight(text[start:stop], " \t\r\n")
	if strings.HasPrefix(value, "N'") || strings.HasPrefix(value, "E'") { // the marks of Unicode and of escapes
		start, value = start+1, value[1:]
	}
	if cast := strings.LastIndex(value, "'::"); cast > 0 && value[0] == '\'' && !strings.HasSuffix(value, "'") {
		value = value[:cast+1]
	}
	stop = start + len(value)
	for _, quote := range []string{`\"`, "$$"} {
		if len(value) >= 2*len(quote) && strings.HasPrefix(value, quote) && strings.HasSuffix(value, quote) {
			return cell{start + len(quote), stop - len(quote), true}
		}
	}
	if len(value) >= 2 && slices.Contains([]string{`''`, `""`, "``"}, value[:1]+value[len(value)-1:]) {
		inside := text[start+1 : stop-1]
		for _, rest := range shellQuotes {
			if strings.HasPrefix(inside, rest) { // the script is itself in single quotes
				bare := strings.TrimLeft(inside, `\'"`)
				start = stop - 1 - len(bare)
				return cell{start, start + len(strings.TrimRight(bare, `\'"`)), true}
			}
		}
		return cell{start + 1, stop - 1, true}
	}
	return cell{start, stop, false}
}

// columnNames reports whether every cell is a name or empty.
func columnNames(text string, cells []cell) (names []string, ok bool) {
	for _, c := range cells {
		name := strings.Trim(text[c.start:c.stop], "[]")
		if span(name, headingBytes) < len(name) {
			return nil, false
		}
		names = append(names, name)
	}
	return names, true
}

func appendSecrets(secrets []match, text string, names []string, row []cell) []match {
	for n, c := range row[:min(len(row), len(names))] {
		if !IsSecretName(names[n]) {
			continue
		}
		m, ok := namedValue(names[n], text[c.start:c.stop])
		if ok && m.class == secret && !m.marked {
			m.start, m.end = c.start+m.start, c.start+m.end
			secrets = append(secrets, m)
		}
	}
	return secrets
}
