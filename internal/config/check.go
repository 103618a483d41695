package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/base/yamlfile"
	"github.com/deed/deed/internal/core/outcome/query"
)

// toolName is what every MCP client accepts, and short enough to go in front of a tool's own name.
var toolName = lazy.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)

// crossCheck reports the mistakes that no section can see by itself.
func (d *document) crossCheck(file *yamlfile.File) {
	d.checkTeams(file)
	if d.Agents == nil && file.Has("agents") {
		file.Report("agents", errors.New("this is empty; list the agents, write {} to give none any tool, or remove it to let any use every tool"))
	}
	for _, name := range slices.Sorted(maps.Keys(d.Tools)) {
		if !toolName().MatchString(name) {
			file.Report("tools."+name, errors.New("the name goes in front of each tool's, so use up to 40 letters, digits, _ and -"))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.Models)) {
		if !toolName().MatchString(name) {
			file.Report("models."+name, errors.New("the name goes into a URL, so use up to 40 letters, digits, _ and -"))
		}
	}
	d.checkVerify(file)
	for _, name := range slices.Sorted(maps.Keys(d.Spec.Lookups)) {
		file.Report("lookups."+name+".source", d.checkSource(d.Spec.Lookups[name].Spec))
	}
	for i, outcome := range d.Spec.Outcomes {
		for j, check := range outcome.Checks {
			file.Report(fmt.Sprintf("outcomes[%d].checks[%d].source", i, j), d.checkSource(check.Spec))
		}
	}
}

func (d *document) checkSource(read query.Spec) error {
	source, ok := d.Sources[read.Source]
	switch {
	case read.Source == "" || read.Source == standIn.Source: // the read's own check says so
		return nil
	case len(d.Sources) == 0:
		return fmt.Errorf("unknown source %q; define it in the sources section", read.Source)
	case !ok:
		return fmt.Errorf("unknown source %q%s", read.Source, plaintext.Suggest(read.Source, slices.Collect(maps.Keys(d.Sources))))
	}
	// An HTTP read works on any source that is an API.
	has, needs := source.Connector(), read.Connector()
	if has == needs || needs == "http" && (has != "sql" && has != "mcp" || read.Get == "") {
		return nil
	}
	return fmt.Errorf("source %q is of type %s, and this read needs one of type %s", read.Source, has, needs)
}

// checkTeams reports the teams that a channel or single sign-on names, and the policy lacks.
func (d *document) checkTeams(file *yamlfile.File) {
	for _, name := range slices.Sorted(maps.Keys(d.Notify)) {
		if team := d.Notify[name].Team; team != "" {
			file.Report("notify."+name+".team", d.CheckTeam(team))
		}
	}
	if d.Console.OIDC == nil {
		return
	}
	for _, team := range slices.Sorted(maps.Keys(d.Console.OIDC.Teams)) {
		if team != EveryTeam {
			file.Report("console.oidc.teams."+team, d.CheckTeam(team))
		}
	}
}

// checkVerify reports each verify setting whose source cannot read what its tool writes.
func (d *document) checkVerify(file *yamlfile.File) {
	targets := map[string]query.Target{"sql": {SQL: "-"}, "http": {Get: "/"}, "mcp": {Call: "-"}}
	check := func(at, name, kind string) {
		err := d.checkSource(query.Spec{Source: name, Target: targets[kind]})
		if has := d.Sources[name].Connector(); err == nil && name != "" && has != kind {
			err = fmt.Errorf("source %q is of type %s, and a derived check needs one of type sql, http or mcp", name, has)
		}
		file.Report(at+".verify.source", err)
	}
	for _, name := range slices.Sorted(maps.Keys(d.Tools)) {
		spec := d.Tools[name]
		if spec.Verify == nil || spec.Kind() == "" {
			continue
		}
		check("tools."+name, spec.Verify.Source, spec.Kind())
		if spec.Verify.OpenAPI != "" && spec.HTTP == nil {
			file.Report("tools."+name+".verify.openapi", errors.New("belongs with an http tool"))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.Footprints)) {
		if verify := d.Footprints[name].Verify; verify != nil {
			kind := d.Sources[verify.Source].Connector()
			if _, ok := targets[kind]; !ok {
				kind = "http"
			}
			check("footprints."+name, verify.Source, kind)
		}
	}
}
