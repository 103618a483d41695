package outcome

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/outcome/query"
)

// receipt returns a tool's answer without its wrapping: the structured content or the text of an MCP
// result, and the JSON that a text holds. Without an answer it is an empty object.
func receipt(output jsontext.Value) jsontext.Value {
	if query.Blank(output) {
		return jsontext.Value("{}")
	}
	if result := query.Members(output); result["content"].Kind() == '[' {
		if structured := result["structuredContent"]; !query.Blank(structured) {
			return structured
		}
		var texts []jsontext.Value
		for _, block := range query.Elements(result["content"]) {
			if block := query.Members(block); query.Text(block["type"]) == "text" && block["text"].Kind() == '"' {
				texts = append(texts, parsed(block["text"]))
			}
		}
		if len(texts) > 0 {
			return texts[max(0, slices.IndexFunc(texts, func(text jsontext.Value) bool { return text.Kind() != '"' }))]
		}
	}
	return parsed(output)
}

// Names reports whether the call's receipt may be naming a record.
func (r *Read) Names(record jsontext.Value) bool { return r.names[r.identify(record).id] }

// parsed returns the object or list that a string holds, or else the value itself.
func parsed(value jsontext.Value) jsontext.Value {
	if inner := jsontext.Value(query.Text(value)); (inner.Kind() == '{' || inner.Kind() == '[') && inner.IsValid() {
		return inner
	}
	return value
}

// namesIn returns the ids that a receipt may be naming. An amount or a count names no record.
func namesIn(receipt jsontext.Value) map[string]bool {
	return scalars(receipt, func(member string) bool {
		return meaningOf(member) == quantity || rowCount().MatchString(alphanumeric(member))
	})
}

var rowCount = lazy.MustCompile(`^(rowcount|changes|(rows)?(affected|changed)(rows)?)$`)

// scalars returns every value and every word in a receipt, except a number in a member that is left out.
func scalars(value jsontext.Value, leftOut func(member string) bool) map[string]bool {
	found, member := map[string]bool{}, ""
	for decoder := jsontext.NewDecoder(bytes.NewReader(value)); ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return found
		}
		within, read := decoder.StackIndex(decoder.StackDepth())
		isMember := within == '{' && read > 0 && read%2 == 0
		if isMember && anyNumeral().MatchString(token.String()) && leftOut(member) {
			continue
		}
		member = token.String()
		if kind := token.Kind(); kind == '"' || kind == '0' {
			found[token.String()] = true
			for word := range strings.FieldsFuncSeq(token.String(), separatesWords) {
				found[word] = true
			}
		}
	}
}

func separatesWords(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
}

// idIn returns the id that a receipt gives for what the call made: its member id, or else that of
// the one object that it wraps. It is empty if there is none.
func idIn(receipt jsontext.Value) string {
	if rows := query.Elements(receipt); len(rows) == 1 {
		return idIn(rows[0])
	}
	members := query.Members(receipt)
	if id, ok := members["id"]; ok && isScalar(id) {
		return query.Text(id)
	}
	var ids []string
	for _, member := range members {
		if id := idIn(member); id != "" {
			ids = append(ids, id)
		}
	}
	if len(ids) != 1 {
		return ""
	}
	return ids[0]
}

// sameStyle reports whether two ids could be of one series, as re_1 and re_9 or 17 and 204.
func sameStyle(a, b string) bool {
	style := func(id string) string {
		if prefix, _, ok := strings.Cut(id, "_"); ok {
			return prefix + "_"
		}
		if strings.Trim(id, "0123456789") == "" {
			return "a number"
		}
		return strconv.Itoa(len(id))
	}
	return a != "" && style(a) == style(b)
}
