package policy

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/core/expr"
	"github.com/deed/deed/internal/core/outcome/query"
)

type rule struct {
	scope
	id      string
	then    Effect
	message message
	builtin bool
}

func (c *compiler) rule(at string, spec Rule) *rule {
	if spec.Then == "" {
		c.failf(at, "say what follows with then: deny, hold, flag or allow")
	}
	text := cmp.Or(spec.Message, fmt.Sprintf("The call matches rule %s.", spec.ID))
	return &rule{scope: c.scope(at, spec.Scope), id: spec.ID, then: spec.Then, message: c.message(at, text, spec.Tool)}
}

// A message is text with {{ expressions }} in it.
type message struct {
	text   string
	values map[string]*expr.Expr // by placeholder
}

var placeholder = lazy.MustCompile(`(?s)\{\{.+?\}\}`)

// maxQuoted bounds, in characters, what one placeholder takes from a call.
const maxQuoted = 600

func (c *compiler) message(at, text string, tools Patterns) message {
	m := message{text: strings.TrimSpace(text), values: map[string]*expr.Expr{}}
	for _, braced := range placeholder().FindAllString(text, -1) {
		m.values[braced] = c.expression(at+".message", braced[2:len(braced)-2], tools)
	}
	return m
}

// render never fails: a value that cannot be had becomes a question mark.
func (m message) render(vars expr.Vars) string {
	if len(m.values) == 0 {
		return m.text
	}
	return placeholder().ReplaceAllStringFunc(m.text, func(braced string) string {
		value, err := m.values[braced].JSON(vars)
		if err != nil {
			return "?"
		}
		return plaintext.Clip(query.Text(value), maxQuoted)
	})
}
