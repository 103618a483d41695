package shell

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/deed/deed/internal/core/footprint/file"
)

// A scope is what a subshell cannot change for its parent.
type scope struct {
	folder    file.Folder
	variables map[string]variable
	params    []string // $1 onwards; nil when not known
}

type variable struct {
	values   []string // one, but for an array
	exported bool
}

func (w *walker) subshell(walk func() string) string {
	outer := w.scope
	w.variables = maps.Clone(w.variables)
	w.fits(len(w.variables), maxItems)
	defer func() { w.scope = outer }()
	return walk()
}

// maybe walks code that may not run. Afterwards, whatever it changed is no longer known.
func (w *walker) maybe(walk func() string) string {
	var inner scope
	output := w.subshell(func() string {
		defer func() { inner = w.scope }()
		return walk()
	})
	if !w.folder.Holds(inner.folder) {
		w.folder.Current = file.Unseen
	}
	for name, v := range inner.variables {
		if old, ok := w.variables[name]; !ok {
			w.set(name, v.values...)
		} else if !slices.Equal(old.values, v.values) {
			w.set(name, derived(slices.Concat(old.values, v.values)...))
		}
	}
	return output
}

func (w *walker) lookup(name string) []string {
	if v, ok := w.variables[name]; ok {
		return v.values
	}
	switch name {
	case "HOME":
		return []string{"~"}
	case "PWD":
		return []string{w.folder.Here()}
	case "TMPDIR":
		return []string{"/tmp"}
	case "IFS":
		return []string{" "}
	case "$", "!", "?", "#", "RANDOM":
		return []string{number}
	case "@", "*":
		if w.params != nil {
			return w.params
		}
	}
	if n, err := strconv.Atoi(name); err == nil && n > 0 && w.params != nil {
		return w.params[min(n-1, len(w.params)):min(n, len(w.params))]
	}
	return []string{"${" + name + "}"}
}

func (w *walker) declare(c *syntax.DeclClause) string {
	exported, named := c.Variant.Value == "export", false
	for _, a := range c.Args {
		if a.Name != nil {
			named = true
			w.assign(a, exported)
			continue
		}
		seen := len(w.Files)
		fields := w.fields([]*syntax.Word{a.Value})
		for i := seen; i < len(w.Files) && exported; i++ {
			// export $(cat .env) shows no more of the file than source does.
			if f := &w.Files[i]; f.Access == file.Read && f.Place == file.Inside && strings.HasPrefix(path.Base(f.Path), ".env") {
				f.Access = file.List
			}
		}
		for _, field := range fields {
			if name, value, ok := strings.Cut(field, "="); ok {
				w.set(name, value)
			}
			named = named || !strings.HasPrefix(field, "-")
		}
	}
	if !named { // it lists every variable
		w.command(c.Variant.Value, nil, "read")
		return secret
	}
	return ""
}

func (w *walker) assign(a *syntax.Assign, exported bool) {
	if a.Name == nil {
		return
	}
	name := a.Name.Value
	var values []string
	switch {
	case a.Naked:
		values = w.lookup(name)
	case a.Array != nil:
		if a.Append {
			values = slices.Clone(w.lookup(name))
		}
		for _, element := range a.Array.Elems {
			if element.Index != nil {
				w.embedded(element.Index)
			}
			values = append(values, w.fields([]*syntax.Word{element.Value})...)
		}
	case a.Index != nil:
		w.embedded(a.Index)
		values = slices.Concat(w.lookup(name), []string{w.text(a.Value)})
	case a.Append:
		values = []string{strings.Join(w.lookup(name), " ") + w.text(a.Value)}
	default:
		values = []string{w.text(a.Value)}
	}
	w.set(name, values...)
	if v, ok := w.variables[name]; ok && exported {
		w.variables[name] = variable{v.values, true}
	}
}

// set lets no script give a value to the marks of unknown output.
func (w *walker) set(name string, values ...string) {
	if w.variables == nil {
		w.variables = map[string]variable{}
	}
	if !isMark(name) && w.fits(len(values), maxItems) {
		w.variables[name] = variable{values, w.variables[name].exported}
	}
}

func (w *walker) export(name, value string) {
	w.set(name, value)
	if w.variables[name].values != nil {
		w.variables[name] = variable{[]string{value}, true}
	}
}
