package console

import (
	"bytes"
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A toolChange is a tool's new definition, beside the one that was accepted.
type toolChange struct {
	*frame
	Name, Home string
	Hash       evidence.Hash // of the new definition; zero if none waits
	Edits      []edit
	Offered    template.HTML
}

// An edit is one place where two definitions differ. A side that has nothing there is empty.
type edit struct {
	Path          string
	Before, After template.HTML
}

func (r *request) toolChange(f *frame, name, home string) (*toolChange, error) {
	change, err := r.read.ToolChange(name)
	return newToolChange(f, name, home, change), err
}

func newToolChange(f *frame, name, home string, change *api.ToolChange) *toolChange {
	shown := &toolChange{frame: f, Name: name, Home: home}
	if change != nil {
		shown.Hash, shown.Edits, shown.Offered = change.Hash, diff(nil, change.Accepted, change.Offered), visibleText(readable(change.Offered))
	}
	return shown
}

// diff compares two JSON values place by place, so a value is only ever held against the one that it
// replaces. It looks into objects, and into lists that have kept their length.
func diff(path []string, before, after jsontext.Value) (edits []edit) {
	const deepest = 24
	if bytes.Equal(before, after) {
		return nil
	}
	was, is := parts(before), parts(after)
	alike := before.Kind() == after.Kind() && (before.Kind() == '{' || before.Kind() == '[' && len(was) == len(is))
	if !alike || len(path) == deepest {
		shownBefore, shownAfter := markDifference(spelled(before), spelled(after))
		return []edit{{strings.TrimPrefix(strings.Join(path, ""), "."), shownBefore, shownAfter}}
	}
	steps := slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(is)))
	slices.Sort(steps)
	for _, step := range slices.Compact(steps) {
		edits = append(edits, diff(append(path, step), was[step], is[step])...)
	}
	return edits
}

// parts returns the members of an object or the elements of a list, by the step that leads to each.
func parts(value jsontext.Value) map[string]jsontext.Value {
	all := map[string]jsontext.Value{}
	for name, member := range query.Members(value) {
		all["."+name] = member
	}
	for i, element := range query.Elements(value) {
		all[fmt.Sprintf("[%d]", i)] = element
	}
	return all
}

// spelled keeps the quotes of a string, so that "5" differs from 5.
func spelled(value jsontext.Value) string {
	if value.Kind() == '"' {
		return `"` + readable(value) + `"`
	}
	return readable(value)
}

var wordOrSign = lazy.MustCompile(`(?s)[\pL\pN_]+|.`)

// markDifference highlights all of two texts but the words that they begin and end with alike.
func markDifference(a, b string) (template.HTML, template.HTML) {
	x, y := wordOrSign().FindAllString(a, -1), wordOrSign().FindAllString(b, -1)
	shortest, head, tail := min(len(x), len(y)), 0, 0
	for head < shortest && x[head] == y[head] {
		head++
	}
	for head+tail < shortest && x[len(x)-1-tail] == y[len(y)-1-tail] {
		tail++
	}
	marked := func(text string, words []string) template.HTML {
		start, end := len(strings.Join(words[:head], "")), len(strings.Join(words[:len(words)-tail], ""))
		return highlighted(text, [][]int{{start, end}})
	}
	return marked(a, x), marked(b, y)
}

func (c *Console) acceptTool(r *request) error {
	name := r.field("name")
	r.SetPathValue("id", evidence.ToolStream(name))
	return answering(func(c *Console, r *request, _ item) (string, error) {
		var accept api.AcceptRequest
		if accept.Hash.UnmarshalText([]byte(r.field("hash"))) != nil || accept.Hash.IsZero() {
			return "", api.Problemf(http.StatusBadRequest, "the form does not say which definition to accept")
		}
		_, err := c.Gate.AcceptTool(r.ctx(), r.caller, name, accept)
		return fmt.Sprintf("The new definition of %s is accepted.", name), err
	})(c, r)
}
