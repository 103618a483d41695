// Package source reads the systems of record that a configuration names.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/semaphore"

	"github.com/deed/deed/api"
	"github.com/deed/deed/internal/connector/oauth"
	"github.com/deed/deed/internal/connector/source/driver"
	"github.com/deed/deed/internal/connector/source/meter"
	"github.com/deed/deed/internal/connector/source/sqldb"
	"github.com/deed/deed/internal/connector/sqlconn"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A Set is a configuration's sources. It is safe for concurrent use.
type Set struct {
	dir   string
	vault oauth.Vault

	mu      sync.RWMutex
	members map[string]*member
}

type member struct {
	driver.Source
	spec    Spec
	users   sync.WaitGroup
	timeout time.Duration
	// Lookups have slots of their own, so that a backlog of read-back never delays a decision.
	lookups, background *semaphore.Weighted

	mu     sync.Mutex
	health api.Source
}

// Open prepares the sources. Each connects when it is first read. Relative paths start in dir.
// OAuth tokens are kept in the vault, or in memory if that is nil.
func Open(specs map[string]Spec, dir string, vault oauth.Vault) (*Set, error) {
	s := &Set{dir: dir, vault: vault}
	if err := s.Reload(specs); err != nil {
		return nil, err
	}
	return s, nil
}

// Reload replaces the sources, or none of them if it fails. One whose spec is unchanged keeps its
// connections, budget and health. Reads that have begun finish on the old source.
func (s *Set) Reload(specs map[string]Spec) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := map[string]*member{}
	for name, spec := range specs {
		if old := s.members[name]; old != nil && reflect.DeepEqual(old.spec, spec) {
			next[name] = old
			continue
		}
		m, err := newMember(spec, driver.Env{Name: name, Dir: s.dir, Vault: s.vault})
		if err != nil {
			retire(next, s.members)
			return fmt.Errorf("source %s: %w", name, err)
		}
		next[name] = m
	}
	retire(s.members, next)
	s.members = next
	return nil
}

func newMember(spec Spec, env driver.Env) (*member, error) {
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	opened, err := spec.open(env)
	slots := int64(cmp.Or(spec.Concurrency, defaultConcurrency))
	return &member{
		Source: opened, spec: spec, timeout: spec.Timeout.Or(defaultTimeout), health: api.Source{Name: env.Name, Type: spec.Connector()},
		lookups: semaphore.NewWeighted(slots), background: semaphore.NewWeighted(slots),
	}, err
}

// retire closes the members that are not kept, each once its reads have ended.
func retire(members, kept map[string]*member) {
	for name, m := range members {
		if kept[name] != m {
			go m.close()
		}
	}
}

func (m *member) close() {
	m.users.Wait()
	m.Close()
}

// Close waits for the reads that have begun, and releases every connection.
func (s *Set) Close() {
	s.mu.Lock()
	members := s.members
	s.members = nil
	s.mu.Unlock()
	for _, m := range members {
		m.close()
	}
}

// Read runs a query that somebody is waiting for. It takes at most the source's timeout.
func (s *Set) Read(ctx context.Context, q query.Query) (records []jsontext.Value, err error) {
	m, err := s.borrow(q.Source)
	if err != nil {
		return nil, err
	}
	defer m.users.Done()
	err = m.use(ctx, m.timeout, func(ctx context.Context) error {
		if err := m.lookups.Acquire(ctx, 1); err != nil {
			return err
		}
		defer m.lookups.Release(1)
		records, err = m.Read(ctx, q)
		return err
	})
	return records, err
}

// ErrNoTurn means that a read in the background was not made, because others kept the source busy.
var ErrNoTurn = errors.New("other reads are keeping the source busy")

// ReadBack runs a query in the background. Once it has its turn, it may take the source's timeout, or
// atLeast if that is longer.
func (s *Set) ReadBack(ctx context.Context, q query.Query, atLeast time.Duration) (records []jsontext.Value, err error) {
	m, err := s.borrow(q.Source)
	if err != nil {
		return nil, err
	}
	defer m.users.Done()
	waiting, cancel := context.WithTimeout(ctx, longestQueue)
	defer cancel()
	if m.background.Acquire(waiting, 1) != nil {
		return nil, cmp.Or(ctx.Err(), ErrNoTurn)
	}
	defer m.background.Release(1)
	err = m.use(ctx, max(m.timeout, atLeast), func(ctx context.Context) error {
		records, err = m.Read(ctx, q)
		return err
	})
	return records, err
}

// Ping reports whether a source answers and accepts its credential.
func (s *Set) Ping(ctx context.Context, name string) error {
	m, err := s.borrow(name)
	if err != nil {
		return err
	}
	defer m.users.Done()
	return m.use(ctx, m.timeout, m.Ping)
}

// Health returns the health of each source, by name.
func (s *Set) Health() []api.Source {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var all []api.Source
	for _, name := range slices.Sorted(maps.Keys(s.members)) {
		m := s.members[name]
		m.mu.Lock()
		all = append(all, m.health)
		m.mu.Unlock()
	}
	return all
}

// BusyUntil returns when to try again after a read that a rate limit or a budget held back.
func BusyUntil(err error) (time.Time, bool) {
	if busy, ok := errors.AsType[*meter.BusyError](err); ok {
		return busy.Until, true
	}
	return time.Time{}, false
}

// borrow returns a member, which stays open until the caller leaves its users.
func (s *Set) borrow(name string) (*member, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if m, ok := s.members[name]; ok {
		m.users.Add(1)
		return m, nil
	}
	return nil, fmt.Errorf("the configuration has no source named %s", name)
}

// use makes one read under a timeout, and notes how it went.
func (m *member) use(ctx context.Context, timeout time.Duration, read func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := read(limited)
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err() // the caller left, which says nothing of the source
	case err != nil && limited.Err() != nil:
		err = fmt.Errorf("no answer within %s", timeout)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	h := &m.health
	h.Reads++
	h.LastRead = time.Now()
	if err == nil {
		h.LastOK, h.Error = h.LastRead, ""
	} else {
		h.Failures++
		h.Error = err.Error()
	}
	return err
}

// Inspect lends a source to a function that asks what it offers, under the source's timeout.
func (s *Set) Inspect(ctx context.Context, name string, ask func(context.Context, driver.Source)) error {
	m, err := s.borrow(name)
	if err != nil {
		return err
	}
	defer m.users.Done()
	ctx, cancel := context.WithTimeout(ctx, m.timeout)
	defer cancel()
	ask(ctx, m.Source)
	return nil
}

// Origin returns the stored column behind one of a statement's. Only a database knows it.
func (s *Set) Origin(ctx context.Context, name, statement, column string) (origin sqlconn.Origin, err error) {
	errBorrow := s.Inspect(ctx, name, func(ctx context.Context, source driver.Source) {
		if db, ok := source.(*sqldb.Source); ok {
			origin, err = db.Origin(ctx, statement, column)
		}
	})
	return origin, cmp.Or(errBorrow, err)
}

// ReusesIDs reports whether a source gives a new record the id of a deleted one as a matter of course.
func (s *Set) ReusesIDs(name string) (reuses bool) {
	_ = s.Inspect(context.Background(), name, func(_ context.Context, source driver.Source) { // one that has gone reuses none
		db, ok := source.(*sqldb.Source)
		reuses = ok && db.Dialect() == string(sqlconn.SQLite)
	})
	return reuses
}
