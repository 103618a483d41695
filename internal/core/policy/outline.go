package policy

import (
	"slices"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/expr"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/footprint/file"
)

// Most built-in rules are about something that a given call does not do at all, such as touching a file.
// They are set aside once for all calls with the same outline:
//
//  1. The rule's condition is evaluated with only what the outline tells. Reading anything else is an error.
//  2. CEL gives false despite an error only where the value in error cannot matter, as in false && x.
//  3. So a condition that is false here is false for every call with that outline.
//
// A condition could tell a missing member from a present one, with has() or size(). The built-in rules
// of this release do not, and all other rules are always evaluated. They also ask of files only whether
// one exists that passes a test, so what is false for every kind of ordinary use is false for any few.

// An outline is the little of a call's facts that settles most built-in rules.
type outline struct {
	operation footprint.Operation
	verdict   evidence.Intent

	// Whether the footprint has any.
	tables, columns, sql, files, requests, effects, interactive bool
	// Whether any use of a file is other than [ordinary].
	notableFiles bool
}

// ordinary reports whether a use is of the kind that most commands make, going by all but its path.
func ordinary(u file.Use) bool {
	edits := slices.Contains([]file.Access{file.Create, file.Edit, file.Write}, u.Access) && !u.Recursive &&
		slices.Contains([]file.Place{file.Inside, file.Temp, file.Home, file.Outside}, u.Place)
	return u.Kind == "" && (edits || !u.Access.Changes())
}

// ordinaryUses returns each kind of [ordinary] use, without a path.
func ordinaryUses() (uses []map[string]any) {
	for _, access := range file.Accesses {
		for _, place := range file.Places {
			for _, recursive := range []bool{false, true} {
				if ordinary(file.Use{Access: access, Place: place, Recursive: recursive}) {
					uses = append(uses, map[string]any{"access": access, "place": place, "recursive": recursive, "kind": ""})
				}
			}
		}
	}
	return uses
}

func outlineOf(facts *Facts) outline {
	f := &facts.Footprint
	return outline{
		operation: f.Operation, verdict: facts.MergedIntent().Verdict,
		tables: len(f.Tables) > 0, columns: len(f.Columns) > 0, sql: len(f.SQL) > 0, files: len(f.Files) > 0,
		requests: len(f.Requests) > 0, effects: len(f.Effects) > 0, interactive: f.Interactive,
		notableFiles: slices.ContainsFunc(f.Files, func(u file.Use) bool { return !ordinary(u) }),
	}
}

func (o outline) vars() expr.Vars {
	known := map[string]any{"operation": o.operation, "interactive": o.interactive}
	lists := map[string]bool{"tables": o.tables, "columns": o.columns, "sql": o.sql, "files": o.files, "requests": o.requests, "effects": o.effects}
	for name, filled := range lists {
		if !filled {
			known[name] = []string{}
		}
	}
	if o.files && !o.notableFiles {
		known["files"] = ordinaryUses()
	}
	return expr.Vars{"footprint": known, "intent": map[string]any{"verdict": o.verdict}}.Cached()
}

// rulesFor returns the rules that may apply to a call, in order. The caller must not change the list.
func (p *Policy) rulesFor(facts *Facts) []*rule {
	o := outlineOf(facts)
	if rules, ok := p.outlined.Load(o); ok {
		return rules.([]*rule)
	}
	vars := o.vars()
	rules := slices.DeleteFunc(slices.Clone(p.rules), func(r *rule) bool {
		if r.when == nil || !slices.ContainsFunc(builtinRules(), func(b Rule) bool { return b.When == r.when.String() }) {
			return false
		}
		met, err := r.when.Bool(vars)
		return !met && err == nil
	})
	p.outlined.Store(o, rules)
	return rules
}
