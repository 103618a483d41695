// Package deriver connects derived checks to the tools and sources of a running server. It finds what
// deriving needs to know of them, makes a check's reads, and says who may see what they show.
package deriver

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/goccy/go-yaml"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/files"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/source"
	"github.com/deed/deed/internal/connector/source/driver"
	mcpsource "github.com/deed/deed/internal/connector/source/mcp"
	"github.com/deed/deed/internal/connector/source/sqldb"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/connector/tool/catalog"
	sqltool "github.com/deed/deed/internal/connector/tool/sql"
	"github.com/deed/deed/internal/core/derive"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/footprint/sql"
	"github.com/deed/deed/internal/core/policy"
)

const (
	// schemaTimeout is how long a decision waits to learn a table's keys, or a source's tools.
	schemaTimeout  = 2 * time.Second
	maxDescription = 64 << 20
)

// A Deriver is safe for concurrent use.
type Deriver struct {
	catalog  *catalog.Catalog
	sources  *source.Set
	settings atomic.Pointer[settings]
	offered  atomic.Pointer[offered]
	lanes    sync.Map // laneKey to *lane
}

type settings struct {
	*config.Config
	apis map[string]*derive.OpenAPI // by the file's name in the config
	// upstreams holds, for each source, the entries of tools that reach the same system.
	upstreams map[string][]string
}

// New returns the deriver for a config whose tools and sources are open.
func New(c *config.Config, tools *catalog.Catalog, sources *source.Set) (*Deriver, error) {
	d := &Deriver{catalog: tools, sources: sources}
	return d, d.Reload(c)
}

// Reload puts a config's settings in force, or none of them.
func (d *Deriver) Reload(c *config.Config) error {
	s := &settings{Config: c, apis: map[string]*derive.OpenAPI{}, upstreams: sameSystems(c)}
	var all []*footprint.Verify
	for _, spec := range c.Tools {
		all = append(all, spec.Verify)
	}
	for _, override := range c.Policy.Spec().Footprints {
		all = append(all, override.Verify)
	}
	for _, verify := range all {
		if verify == nil || verify.OpenAPI == "" {
			continue
		}
		api, err := readOpenAPI(verify.OpenAPI, c.Dir)
		if err != nil {
			return fmt.Errorf("verify.openapi: %s: %w", verify.OpenAPI, err)
		}
		s.apis[verify.OpenAPI] = api
	}
	d.settings.Store(s)
	return nil
}

func readOpenAPI(path, dir string) (*derive.OpenAPI, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	text, err := files.ReadText(path, maxDescription)
	if err == nil && jsontext.Value(text).Kind() != '{' {
		text, err = yaml.YAMLToJSON(text)
	}
	if err != nil {
		return nil, err
	}
	return derive.ParseOpenAPI(text)
}

// offered is what follows from the catalog's tools. A definition is read once, when it is first needed.
type offered struct {
	tools     []tool.Tool
	parsed    map[string]func() *derive.Tool // by the catalog's names
	upstreams map[string]*upstream
}

type upstream struct {
	tools map[string]tool.Tool // by the upstream's own names
	reads func() *derive.Server
}

func newOffered(tools []tool.Tool) *offered {
	o := &offered{tools, map[string]func() *derive.Tool{}, map[string]*upstream{}}
	for _, t := range tools {
		o.parsed[t.Name] = sync.OnceValue(func() *derive.Tool { return derive.NewTool(t.Definition) })
		if o.upstreams[t.Upstream] == nil {
			reads := sync.OnceValue(func() *derive.Server { return o.serverOf(t.Upstream) })
			o.upstreams[t.Upstream] = &upstream{map[string]tool.Tool{}, reads}
		}
		o.upstreams[t.Upstream].tools[mcpwire.String(t.Definition, "name")] = t
	}
	return o
}

func (o *offered) serverOf(upstream string) *derive.Server {
	var own []*derive.Tool
	for _, t := range o.tools {
		if t.Upstream == upstream {
			own = append(own, o.parsed[t.Name]())
		}
	}
	return derive.NewServer(own...)
}

func (d *Deriver) current() *offered {
	tools, o := d.catalog.Tools(), d.offered.Load()
	if o == nil || len(o.tools) != len(tools) || len(tools) > 0 && &o.tools[0] != &tools[0] {
		o = newOffered(tools)
		d.offered.Store(o)
	}
	return o
}

func (d *Deriver) upstream(name string) *upstream {
	return cmp.Or(d.current().upstreams[name], &upstream{reads: func() *derive.Server { return new(derive.Server) }})
}

// parsed returns what follows from a tool's definition, even if the catalog does not offer the tool.
func (d *Deriver) parsed(t tool.Tool) *derive.Tool {
	if parsed := d.current().parsed[t.Name]; parsed != nil {
		return parsed()
	}
	return derive.NewTool(t.Definition)
}

// A target is a tool with the way to its system.
type target struct {
	footprint.Verify
	tool     tool.Tool // zero unless Deed offers it
	kind     string    // of the connector that reads: sql, http or mcp; empty if there is none
	base     *url.URL  // of an API
	settings *settings
}

// targetOf says where the writes of a tool are read. Only a call that Deed executes surely goes to the
// system of the tool's own connection.
func (d *Deriver) targetOf(p *policy.Policy, name string, viaDeed bool) target {
	t := target{settings: d.settings.Load()}
	t.tool, _ = d.catalog.Lookup(name)
	spec := t.settings.Tools[t.tool.Upstream]
	if !viaDeed {
		spec = tool.Spec{}
	}
	t.Verify = *cmp.Or(p.Override(name).Verify, spec.Verify, new(footprint.Verify))
	baseURL := ""
	switch from := t.settings.Sources[t.Source]; {
	case from.HTTP != nil:
		t.kind, baseURL = "http", from.HTTP.BaseURL
	case t.Source != "":
		t.kind = from.Connector()
	default:
		t.kind = spec.Kind()
	}
	if spec.HTTP != nil {
		baseURL = spec.HTTP.BaseURL
	}
	t.base, _ = url.Parse(baseURL) // the config has checked it
	return t
}

// System names where a tool's calls take effect, as far as Deed knows, or is empty.
func (d *Deriver) System(p *policy.Policy, name string) string {
	t := d.targetOf(p, name, true)
	if upstreams := t.settings.upstreams[t.Source]; t.tool.Upstream == "" && len(upstreams) > 0 {
		return upstreams[0]
	}
	return cmp.Or(t.tool.Upstream, t.Source)
}

// Derive returns the check of a call that has no configured outcome. Its arguments are as the ledger keeps
// them. It returns nil for a read, and for a call on a system that Deed has no way to.
func (d *Deriver) Derive(ctx context.Context, p *policy.Policy, call policy.Call, f *footprint.Footprint, via evidence.Via) *derive.Check {
	isRead := f.Operation == footprint.Read
	if isRead && (len(f.SQL) > 0 || len(f.Requests) > 0 || p.Override(call.Tool).Operation == footprint.Read) {
		return nil
	}
	t := d.targetOf(p, call.Tool, via == evidence.ViaDeed)
	var use derive.Use
	if t.kind == "mcp" {
		use = d.parsed(t.tool).Use(call.Arguments)
	}
	var check *derive.Check
	switch {
	case t.kind == "", t.Off, use.OnlyReads, isRead && !use.MayWrite:
		return nil
	case t.kind == "sql":
		check = d.deriveSQL(ctx, t, call.Arguments, f)
	case t.kind == "mcp":
		check = d.deriveMCP(ctx, t, call.Arguments)
	default:
		check = t.deriveREST(call.Arguments)
	}
	if check.Why == "" {
		check.Source, check.Independent, check.Deadline = cmp.Or(t.Source, t.tool.Upstream), t.Source != "", t.Deadline
	}
	return check
}

func (t target) deriveREST(arguments jsontext.Value) *derive.Check {
	request, ok := derive.RequestIn(arguments, t.base)
	if !ok {
		return derive.None("The call is not a request to the API that Deed reads.")
	}
	return derive.REST(request, t.base, t.settings.apis[t.OpenAPI])
}

func (d *Deriver) deriveSQL(ctx context.Context, t target, arguments jsontext.Value, f *footprint.Footprint) (check *derive.Check) {
	check = derive.None("Deed derives a check from one plain INSERT, UPDATE or DELETE, and this call is none of them.")
	if len(f.SQL) != 1 || f.Unparsed != "" || f.SQL[0].Opaque {
		return check
	}
	ctx, cancel := context.WithTimeout(ctx, schemaTimeout)
	defer cancel()
	d.withDatabase(ctx, t, func(db *sqldb.Source) {
		text, _ := derive.StatementIn(arguments, db.Dialect())
		w, err := sql.CutWrite(text, db.Dialect())
		if err != nil {
			return
		}
		shape, err := db.Shape(ctx, w)
		check = derive.SQL(w, db.Dialect(), shape)
		if err != nil {
			check = derive.None("The columns and keys of table %s could not be read.", w.Table)
		}
	})
	return check
}

// withDatabase lends the reader of a target's database, if there still is one.
func (d *Deriver) withDatabase(ctx context.Context, t target, use func(*sqldb.Source)) {
	if t.Source != "" {
		_ = d.sources.Inspect(ctx, t.Source, func(_ context.Context, s driver.Source) { // a reload may have removed it
			if db, ok := s.(*sqldb.Source); ok {
				use(db)
			}
		})
		return
	}
	d.catalog.Use(t.tool.Name, func(upstream tool.Upstream, _ string) (_ tool.Result) {
		if db, ok := upstream.(*sqltool.Database); ok {
			use(db.Reader())
		}
		return
	})
}

func (d *Deriver) deriveMCP(ctx context.Context, t target, arguments jsontext.Value) *derive.Check {
	reads := d.readsOf(ctx, t)
	switch {
	case t.tool.Definition == nil:
		return derive.None("Deed does not offer this tool, so it has no definition to pair with a read.")
	case reads == nil:
		return derive.None("Source %s has not listed its tools.", t.Source)
	}
	return derive.MCP(d.parsed(t.tool), arguments, reads)
}

// readsOf returns the reads of a target's MCP server, or nil if they are not known.
func (d *Deriver) readsOf(ctx context.Context, t target) (reads *derive.Server) {
	if t.Source == "" {
		return d.upstream(t.tool.Upstream).reads()
	}
	ctx, cancel := context.WithTimeout(ctx, schemaTimeout)
	defer cancel()
	_ = d.sources.Inspect(ctx, t.Source, func(ctx context.Context, s driver.Source) { // without it there are no reads
		if server, ok := s.(*mcpsource.Source); ok {
			reads, _ = server.Reads(ctx)
		}
	})
	return reads
}
