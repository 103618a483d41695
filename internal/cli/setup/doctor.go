package setup

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/files"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/connector/oauth"
	"github.com/deed/deed/internal/connector/source"
	"github.com/deed/deed/internal/connector/source/driver"
	"github.com/deed/deed/internal/connector/source/sqldb"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/connector/tool/catalog"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/core/sensitive"
)

// A Level is how much a finding matters.
type Level string

// Only Fail means that something will not work.
const (
	OK   Level = "ok"
	Warn Level = "warn"
	Fail Level = "fail"
)

// A Finding is one thing that was examined.
type Finding struct {
	Level   Level  `json:"level"`
	Subject string `json:"subject"`
	Message string `json:"message"`
}

// A Doctor examines a set-up and reports each finding as it is made. It calls no tool, and writes
// nothing but the OAuth tokens that it has to renew.
type Doctor func(Finding)

func (d Doctor) say(level Level, subject, format string, args ...any) {
	d(Finding{level, subject, fmt.Sprintf(format, args...)})
}

// Config takes the result of loading a config. It connects to the tools and sources, and holds the
// rules against the tools.
func (d Doctor) Config(ctx context.Context, vault oauth.Vault, c *config.Config, err error) {
	if err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			d.say(Fail, "config", "%s", line)
		}
		return
	}
	if c.Path == "" {
		d.say(Warn, "config", `there is no %s here, so only the built-in rules apply; "deed init" writes one`, config.FileName)
		return
	}
	spec := c.Policy.Spec()
	d.say(OK, "config", "%s loads (rules: %d, limits: %d, outcomes: %d)", c.Path, len(spec.Rules), len(spec.Limits), len(spec.Outcomes))
	d.secrets(c.Path)
	d.agents(c.Policy)
	d.outcomes(c)
	d.sources(ctx, c, vault)
	if tools, complete := d.tools(ctx, c, vault); complete {
		d.names(c, tools)
		d.arguments(c.Policy, tools)
		d.parameters(c.Policy, tools)
	}
}

func (d Doctor) secrets(path string) {
	text, _ := files.ReadText(path, config.MaxSize) // it has just been loaded
	for i, line := range strings.Split(string(text), "\n") {
		if !variable().MatchString(line) && holdsSecret(line) {
			d.say(Warn, "config", "%s:%d seems to hold a secret; put it in the environment and write ${NAME}", path, i+1)
		}
	}
}

func holdsSecret(text string) bool {
	return len(sensitive.Scan(jsondoc.Quote(text)).Secrets) > 0
}

func (d Doctor) agents(p *policy.Policy) {
	for _, u := range p.Unreachable() {
		d.say(Warn, u.Subject, "%s", u.Message)
	}
	for _, name := range p.Agents() {
		if p.Spec().Agents[name].Mode == evidence.Observe {
			d.say(Warn, "agent "+name, "is in observe mode, so no rule stops it; set mode: enforce when ready")
		}
	}
}

func (d Doctor) sources(ctx context.Context, c *config.Config, vault oauth.Vault) {
	sources, err := source.Open(c.Sources, c.Dir, vault)
	if err != nil {
		d.say(Fail, "sources", "%v", err)
		return
	}
	defer sources.Close()
	names := slices.Sorted(maps.Keys(c.Sources))
	errs := make([]error, len(names))
	var pings sync.WaitGroup
	for i, name := range names {
		pings.Go(func() { errs[i] = sources.Ping(ctx, name) })
	}
	pings.Wait()
	for i, name := range names {
		if errs[i] != nil {
			d.say(Fail, "source "+name, "%v; until it answers, its lookups deny and its outcomes fail", errs[i])
		} else {
			d.say(OK, "source "+name, "answers")
			_ = sources.Inspect(ctx, name, func(ctx context.Context, s driver.Source) { // it has just answered
				if db, ok := s.(*sqldb.Source); ok {
					d.statements(ctx, c.Policy, name, db)
				}
			})
		}
	}
}

// tools returns what is offered, and whether every upstream answered.
func (d Doctor) tools(ctx context.Context, c *config.Config, vault oauth.Vault) (tools []tool.Tool, complete bool) {
	offered, err := catalog.Open(c.Tools, c.Dir, vault, slog.New(slog.DiscardHandler))
	if err != nil {
		d.say(Fail, "tools", "%v", err)
		return nil, false
	}
	defer offered.Close()
	offered.Settle(ctx)
	complete = true
	for _, h := range offered.Health() {
		switch subject := "tool " + h.Name; {
		case h.Err != nil:
			complete = false
			d.say(Fail, subject, "%v", h.Err)
		case h.Tools == 0:
			d.say(Warn, subject, "answers, but offers no tools")
		case h.Kind == "http":
			d.say(OK, subject, "is set up; no request was sent, since any might have an effect")
		default:
			d.say(OK, subject, "answers (tools: %d)", h.Tools)
		}
	}
	return offered.Tools(), complete
}

// names finds patterns that were meant for a tool of Deed's and match none. Others may well name
// tools that an agent executes itself.
func (d Doctor) names(c *config.Config, tools []tool.Tool) {
	var names []string
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	for entry, spec := range c.Tools {
		if spec.MCP != nil {
			names = append(names, catalog.ContentTool(entry, evidence.ReadResource), catalog.ContentTool(entry, evidence.GetPrompt))
		}
	}
	check := func(subject string, patterns ...string) {
		for _, pattern := range patterns {
			if slices.ContainsFunc(names, policy.Patterns{pattern}.Match) {
				continue
			}
			likely := plaintext.Closest(pattern, names)
			if i := slices.IndexFunc(names, policy.Patterns{"*_" + pattern}.Match); i >= 0 {
				likely = names[i]
			}
			entry, _, _ := strings.Cut(pattern, "_")
			if _, ours := c.Tools[entry]; likely != "" {
				d.say(Warn, subject, "%q matches no tool that Deed offers; did you mean %q?", pattern, likely)
			} else if ours {
				d.say(Warn, subject, `%q matches no tool that %s offers; "deed tools" lists them`, pattern, entry)
			}
		}
	}
	spec := c.Policy.Spec()
	for _, name := range c.Policy.Agents() {
		check("agent "+name, spec.Agents[name].Tools...)
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Lookups)) {
		check("lookup "+name, spec.Lookups[name].Tool...)
	}
	for _, rule := range spec.Rules {
		check("rule "+rule.ID, rule.Tool...)
	}
	for _, limit := range spec.Limits {
		check("limit "+limit.ID, limit.Tool...)
	}
	for _, outcome := range spec.Outcomes {
		check("outcome "+outcome.ID, outcome.Tool)
	}
}

// arguments finds rules that read an argument which their tool does not have.
func (d Doctor) arguments(p *policy.Policy, tools []tool.Tool) {
	for _, tool := range tools {
		var schema struct {
			Properties map[string]jsontext.Value `json:"properties"`
		}
		if json.Unmarshal(tool.Schema, &schema) != nil || len(schema.Properties) == 0 {
			continue
		}
		has, used := slices.Collect(maps.Keys(schema.Properties)), p.Arguments(tool.Name)
		for _, id := range slices.Sorted(maps.Keys(used)) {
			for _, name := range slices.Compact(slices.Sorted(slices.Values(used[id]))) {
				if !slices.Contains(has, name) {
					d.say(Warn, "rule "+id, "reads args.%s, which %s does not take%s", name, tool.Name, plaintext.Suggest(name, has))
				}
			}
		}
	}
}
