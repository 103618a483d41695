package simulation_test

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

type fields = map[string]any

// A row is all that has ever been stored under one id.
type row struct {
	table    string
	id       int
	customer string
	versions []*version
}

// A version is one write.
type version struct {
	row         *row
	fields      fields   // nil once deleted
	first       bool     // it made the record
	by          *call    // nil if it did not come of a call that Deed knows
	asked       bool     // it is what that call asked for
	origin      *version // from which it was moved to this customer
	made, shown time.Time
	seenBy      []reading
}

func (r *row) latest() *version { return r.versions[len(r.versions)-1] }

// shownAt returns the version that the API shows at a time, or nil.
func (r *row) shownAt(at time.Time) *version {
	for _, v := range slices.Backward(r.versions) {
		if !v.shown.After(at) {
			return v
		}
	}
	return nil
}

// A trouble is a way for the API to fail.
type trouble int

const (
	erring trouble = iota
	hanging
	throttling
	slow // it answers, but too late for a baseline
	troubles
)

type spell struct {
	trouble
	from, until time.Time
}

// A shop is the system of record. Its API reads a replica, which may lag.
type shop struct {
	seed    uint64
	paging  int
	undated bool                // its tickets have no time of creation
	stamp   func(time.Time) any // spells a record's time by the shop's own clock

	mu       sync.Mutex // guards the rest, and all rows and versions
	byOwner  map[string][]*row
	byID     map[int]*row
	lag      time.Duration
	caughtUp time.Time // when the replica shows what was written before the lag last changed
	spells   []spell
}

// write adds a version. The replica shows writes in the order in which they were made.
func (s *shop) write(r *row, v version) {
	v.row, v.made, v.shown = r, time.Now(), time.Now().Add(s.lag)
	if v.shown.Before(s.caughtUp) {
		v.shown = s.caughtUp
	}
	r.versions = append(r.versions, &v)
}

// insert makes a record and returns its id. Like SQLite, it uses the id of a deleted record again.
func (s *shop) insert(table, customer string, values fields, v version, age time.Duration) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	rows := s.byOwner[customer]
	i := slices.IndexFunc(rows, func(r *row) bool { return r.table == table && r.latest().fields == nil })
	if i < 0 {
		number := must(strconv.Atoi(strings.TrimPrefix(customer, "customer_")))
		i, rows = len(rows), append(rows, &row{table: table, id: 1000*(number+1) + len(rows), customer: customer})
		s.byOwner[customer], s.byID[rows[i].id] = rows, rows[i]
	}
	r := rows[i]
	v.first, v.fields = true, fields{"id": r.id, "author": "agent", "created": s.stamp(time.Now().Add(-age))}
	maps.Copy(v.fields, values)
	if s.undated && table == "tickets" {
		delete(v.fields, "created")
	}
	s.write(r, v)
	if age > 0 {
		r.latest().made, r.latest().shown = time.Now().Add(-age), time.Now().Add(-age)
	}
	return r.id
}

// change updates a record, or with no values deletes it. It reports whether there was one.
func (s *shop) change(id int, values fields, v version) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.byID[id]
	if r == nil || r.latest().fields == nil {
		return false
	}
	if values != nil {
		v.fields = maps.Clone(r.latest().fields)
		maps.Copy(v.fields, values)
	}
	s.write(r, v)
	return true
}

// live returns the ids of a customer's records.
func (s *shop) live(customer string) (ids []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.byOwner[customer] {
		if r.latest().fields != nil {
			ids = append(ids, r.id)
		}
	}
	return ids
}

// troubled returns the first trouble that the API had in a period.
func (s *shop) troubled(from, until time.Time) (trouble, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, spell := range s.spells {
		if !spell.from.After(until) && spell.until.After(from) {
			return spell.trouble, true
		}
	}
	return 0, false
}

// readerKey is the context key of the id of the action that is being read back.
type readerKey struct{}

// A reading is one time that the API gave Deed a version.
type reading struct {
	action string // that was being read back, or else
	before *call  // whose baseline it was
	list   bool
}

const (
	retryAfter = 15 * time.Second
	pageSize   = 4
)

// RoundTrip answers a request to the API.
func (s *shop) RoundTrip(request *http.Request) (*http.Response, error) {
	// One check's reads run at once, so their latency cannot be drawn from a shared sequence.
	digest := fnv.New64a()
	fmt.Fprint(digest, s.seed, request.URL, time.Now().UnixNano())
	latency := time.Millisecond + time.Duration(digest.Sum64()%uint64(40*time.Millisecond))

	trouble, troubled := s.troubled(time.Now(), time.Now())
	if troubled {
		latency += map[any]time.Duration{hanging: time.Hour, slow: 1500 * time.Millisecond}[trouble]
	}
	if !sleep(request.Context(), latency) {
		return nil, request.Context().Err()
	}
	w := httptest.NewRecorder()
	switch {
	case troubled && trouble == erring:
		w.WriteHeader(http.StatusInternalServerError)
	case troubled && trouble == throttling:
		w.Header().Set("Retry-After", fmt.Sprint(retryAfter.Seconds()))
		w.WriteHeader(http.StatusTooManyRequests)
	default:
		if err := json.NewEncoder(w).Encode(s.answer(w, request)); err != nil {
			return nil, err
		}
	}
	return w.Result(), nil
}

// answer serves /TABLE/ID, and /TABLE by customer or by the account that each customer has. It shows
// the same records at /TABLE_report, as a view would.
func (s *shop) answer(w http.ResponseWriter, request *http.Request) fields {
	s.mu.Lock()
	defer s.mu.Unlock()
	var reader reading
	reader.action, _ = request.Context().Value(readerKey{}).(string)
	reader.before, _ = request.Context().Value(callKey{}).(*call)
	show := func(r *row) fields {
		v := r.shownAt(time.Now())
		if v == nil {
			return nil
		}
		v.seenBy = append(v.seenBy, reader)
		return v.fields
	}
	table, one, _ := strings.Cut(request.URL.Path[1:], "/")
	table = strings.TrimSuffix(table, "_report")
	if id, err := strconv.Atoi(one); err == nil {
		if r := s.byID[id]; r != nil && show(r) != nil {
			return fields{"data": show(r)}
		}
		w.WriteHeader(http.StatusNotFound)
		return fields{"error": "not found"}
	}

	reader.list = true
	query := request.URL.Query()
	after, _ := strconv.Atoi(strings.TrimPrefix(query.Get("cursor")+query.Get("offset"), "rec")) // zero on the first page
	page, next := []fields{}, ""
	for _, r := range s.byOwner[query.Get("customer")+strings.TrimPrefix(query.Get("account"), "account_of_")] {
		if len(page) == pageSize {
			next = fmt.Sprint("rec", page[pageSize-1]["id"])
			break
		}
		if r.table == table && r.id > after && show(r) != nil {
			page = append(page, show(r))
		}
	}
	switch {
	case s.paging == 0: // as Slack does
		return fields{"data": page, "response_metadata": fields{"next_cursor": next}}
	case next == "":
	case s.paging == 1: // as Airtable does
		return fields{"data": page, "offset": next}
	default: // as GitHub does
		query.Set("cursor", next)
		w.Header().Set("Link", fmt.Sprintf(`<%s?%s>; rel="next"`, request.URL.Path, query.Encode()))
	}
	return fields{"data": page}
}
