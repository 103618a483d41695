package model

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tdewolff/parse/v2/js"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/lazy"
)

// constants holds a script's constant strings and numbers. An object or a list could be changed later.
type constants struct {
	values map[*js.Var]any
	copied int // bytes, which are bounded since constants can double a string again and again
}

// maxNumber is more characters than JavaScript keeps of a number.
const maxNumber = 32

func (c *constants) declare(d *js.VarDecl) {
	for _, element := range d.List {
		name, plain := element.Binding.(*js.Var)
		if !plain || d.TokenType != js.ConstToken {
			continue
		}
		switch value := c.value(element.Default).(type) {
		case string:
			c.values[declaration(name)] = value
		case jsontext.Value:
			if len(value) <= maxNumber {
				c.values[declaration(name)] = value
			}
		}
	}
}

// value returns what an expression stands for, or nil if that is not known before the script runs.
func (c *constants) value(expression js.IExpr) any {
	switch e := expression.(type) {
	case *js.Var:
		value := c.values[declaration(e)]
		if text, ok := value.(string); ok {
			return c.concatenate(text)
		}
		return value
	case *js.LiteralExpr:
		if e.TokenType == js.StringToken {
			return unescape(string(e.Data[1 : len(e.Data)-1]))
		}
		return jsonLiteral(string(e.Data))
	case *js.UnaryExpr:
		if number, ok := e.X.(*js.LiteralExpr); ok && e.Op == js.NegToken {
			return jsonLiteral("-" + string(number.Data))
		}
	case *js.BinaryExpr:
		if e.Op == js.AddToken {
			return c.concatenate(c.value(e.X), c.value(e.Y))
		}
	case *js.TemplateExpr:
		return c.template(e)
	case *js.ArrayExpr:
		list := make([]any, len(e.List))
		for i, element := range e.List {
			list[i] = c.value(element.Value)
			if list[i] == nil || element.Spread {
				return nil
			}
		}
		return list
	case *js.ObjectExpr:
		return c.object(e)
	}
	return nil
}

func (c *constants) object(e *js.ObjectExpr) any {
	members := object{}
	for _, p := range e.List {
		value := c.value(p.Value)
		if value == nil || p.Name == nil || p.Name.Computed != nil {
			return nil
		}
		name := string(p.Name.Literal.Data)
		if p.Name.Literal.TokenType == js.StringToken {
			name = name[1 : len(name)-1]
		}
		if name == "__proto__" || strings.Contains(name, `\`) {
			return nil
		}
		members[name] = value
	}
	return members
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func (c *constants) template(e *js.TemplateExpr) any {
	read := unescape
	if tag, ok := e.Tag.(*js.DotExpr); ok && globalName(tag.X) == "String" && tag.Y.String() == "raw" {
		read = func(text string) any { return text }
	} else if e.Tag != nil {
		return nil
	}
	var parts []any
	for _, part := range e.List { // each begins with ` or }, and ends with ${
		parts = append(parts, read(lineEnds.Replace(string(part.Value[1:len(part.Value)-2]))), c.value(part.Expr))
	}
	return c.concatenate(append(parts, read(lineEnds.Replace(string(e.Tail[1:len(e.Tail)-1]))))...)
}

// concatenate joins its parts, if all are strings.
func (c *constants) concatenate(parts ...any) any {
	var whole strings.Builder
	for _, part := range parts {
		text, ok := part.(string)
		c.copied += len(text)
		if !ok || c.copied > MaxAnswer {
			return nil
		}
		whole.WriteString(text)
	}
	return whole.String()
}

// jsonLiteral returns a number, a boolean or null, if it is written as in JSON.
func jsonLiteral(text string) any {
	if value := jsontext.Value(text); value.IsValid() {
		return value
	}
	return nil
}

var (
	escapes       = lazy.MustCompile(`(?s)(?:\\u[[:xdigit:]]{4})+|\\(?:x[[:xdigit:]]{2}|u\{[[:xdigit:]]+\}|\r\n|.)`)
	simpleEscapes = map[string]string{
		"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "0": "\x00",
		"\n": "", "\r": "", "\r\n": "", "\u2028": "", "\u2029": "",
	}
)

// unescape returns the string that JavaScript reads between two quotes.
func unescape(text string) any {
	return escapes().ReplaceAllStringFunc(text, func(escape string) string {
		if simple, ok := simpleEscapes[escape[1:]]; ok {
			return simple
		}
		if code, err := strconv.ParseInt(strings.Trim(escape[2:], "{}"), 16, 32); err == nil {
			return string(rune(code))
		}
		if escape[1] == 'u' { // several in a row, which may be pairs of surrogates
			return jsondoc.Text(jsontext.Value(`"` + escape + `"`))
		}
		return escape[1:]
	})
}
