package deriver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/source"
	"github.com/deed/deed/internal/connector/source/sqldb"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/core/derive"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/outcome/query"
)

const (
	// DefaultRate is how many reads a second Deed makes of an API or an MCP server before calls, and again
	// after them. It saves up [burstSeconds] of those. A database has no limit unless the config gives one.
	DefaultRate  = 50
	burstSeconds = 4

	readsAtOnce = 6
	readTimeout = 10 * time.Second
	longestWait = 2 * time.Second // for a turn in the background, which keeps a worker from other systems
)

// A lane paces the reads on a tool's own connection. Baselines have one of their own, so that a
// backlog of read-back never delays a call.
type lane struct {
	rate  *rate.Limiter
	slots *semaphore.Weighted
}

type laneKey struct {
	upstream   string
	rate       int
	isBaseline bool
}

func (d *Deriver) lane(upstream string, isBaseline bool) *lane {
	spec := d.settings.Load().Tools[upstream]
	key := laneKey{upstream, cmp.Or(spec.Verify, new(footprint.Verify)).Rate, isBaseline}
	if key.rate == 0 && spec.SQL == nil {
		key.rate = DefaultRate
	}
	l, ok := d.lanes.Load(key)
	if !ok {
		limiter := rate.NewLimiter(rate.Inf, 0)
		if key.rate > 0 {
			limiter = rate.NewLimiter(rate.Limit(key.rate), key.rate*burstSeconds)
		}
		l, _ = d.lanes.LoadOrStore(key, &lane{limiter, semaphore.NewWeighted(readsAtOnce)})
	}
	return l.(*lane)
}

// enter waits for a turn. A baseline does not wait for the rate, since a call waits for it.
func (l *lane) enter(ctx context.Context, isBaseline bool) error {
	if isBaseline {
		if !l.rate.Allow() {
			return source.ErrNoTurn
		}
		return l.slots.Acquire(ctx, 1)
	}
	waiting, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	if l.rate.Wait(waiting) != nil || l.slots.Acquire(waiting, 1) != nil {
		<-waiting.Done() // the limiter gives up early, and the job would come straight back
		return source.ErrNoTurn
	}
	return nil
}

// Read makes one of a check's reads. It returns [source.ErrNoTurn] if others keep the system busy.
func (d *Deriver) Read(ctx context.Context, check *derive.Check, q query.Query, isBaseline bool) (records []jsontext.Value, err error) {
	switch {
	case check.Independent && isBaseline:
		return d.sources.Read(ctx, q)
	case check.Independent:
		return d.sources.ReadBack(ctx, q, 0)
	}
	t, arguments := d.equivalent(q.Source, q)
	if t.Name == "" || q.Call != "" && !d.parsed(t).Use(arguments).IsRead {
		return nil, errors.New("the tool that reads it is no longer offered as a read")
	}
	l := d.lane(q.Source, isBaseline)
	if err := l.enter(ctx, isBaseline); err != nil {
		return nil, err
	}
	defer l.slots.Release(1)
	ctx, cancel := context.WithTimeoutCause(ctx, readTimeout, fmt.Errorf("no answer within %s", readTimeout))
	defer cancel()
	if q.SQL != "" {
		err = errors.New("the tool is no longer a database")
		d.withDatabase(ctx, target{tool: t}, func(db *sqldb.Source) { records, err = db.Read(ctx, q) })
		return records, err
	}
	result := d.catalog.Call(ctx, t.Name, arguments)
	if message := mcpwire.String(result.Output, "error"); message != "" { // Deed's own words: the system did not answer
		return nil, errors.New(message)
	}
	return []jsontext.Value{result.Output}, nil
}

// equivalent returns the call by which an agent would make a read through an entry of tools. The tool is
// zero if the entry has none for it.
func (d *Deriver) equivalent(entry string, q query.Query) (tool.Tool, jsontext.Value) {
	name, arguments := callFor(q)
	return d.upstream(entry).tools[name], arguments
}

// callFor returns a read as the call of a tool, by that tool's name in its upstream.
func callFor(q query.Query) (name string, arguments jsontext.Value) {
	switch {
	case q.SQL != "":
		return "query", mcpwire.Encode(map[string]string{"sql": q.SQL})
	case q.Call != "":
		return q.Call, mcpwire.Encode(q.Params)
	}
	path := query.FillPath(cmp.Or(q.Get, "/"+q.Object), func(name string) string { return query.Text(q.Params[name]) })
	return "request", mcpwire.Encode(map[string]string{"method": http.MethodGet, "path": path})
}
