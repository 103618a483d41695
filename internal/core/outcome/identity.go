package outcome

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/expr"
	"github.com/deed/deed/internal/core/outcome/query"
)

// An identity tells a record from any other.
type identity struct {
	id      string
	err     error          // why it has no id
	dated   jsontext.Value // its time of creation by created, as the source writes it
	created time.Time
	usual   creation // by a usual name
}

func (r *Read) identify(record jsontext.Value) identity {
	i, known := r.identities[string(record)]
	if known {
		return i
	}
	vars := expr.Vars{"record": record}
	i.id, i.err = r.id(vars)
	i.usual = usualCreation(record)
	if r.created != nil {
		i.dated, _ = r.created.JSON(vars)
		i.created, _ = creationTime(i.dated)
	}
	r.identities[string(record)] = i
	return i
}

// IDs is [Check.IDs], for records that the read meets again and again.
func (r *Read) IDs(records []jsontext.Value) (ids []string) {
	if r.creates == nil {
		return r.Check.IDs(records)
	}
	for _, record := range records {
		if id := r.identify(record).id; id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// creationMembers are the usual names of a record's time of creation. A check need not name one for it
// to tell a record from a deleted one with the same id. It never shows that a record is new.
var creationMembers = []Path{
	{"created"}, {"created_at"}, {"createdAt"}, {"CreatedAt"}, {"createdTime"}, {"created_time"}, {"create_time"}, {"createTime"},
	{"created_on"}, {"createdOn"}, {"created_date"}, {"createdDate"}, {"CreatedDate"}, {"date_created"}, {"dateCreated"}, {"inserted_at"},
}

// A creation is when a record was made.
type creation struct {
	written jsontext.Value // nil if the record does not say
	at      time.Time      // zero unless it gives a time of day
}

// usualCreation returns the first of those members that has a time, or else one that has a date.
func usualCreation(record jsontext.Value) (found creation) {
	members := query.Members(record)
	for _, path := range creationMembers {
		value := members[path[0]]
		if value == nil {
			continue
		}
		if at, err := creationTime(value); err == nil {
			return creation{value, at}
		}
		if dateOnly().MatchString(query.Text(value)) {
			found.written = value
		}
	}
	return found
}

func usualCreated(record jsontext.Value) time.Time { return usualCreation(record).at }

// creation returns when a record was made: by created, or if the check has none, by a usual name.
func (r *Read) creation(record jsontext.Value) creation {
	i := r.identify(record)
	if r.created == nil {
		return i.usual
	}
	return creation{i.dated, i.created}
}

// CreationOf returns a record's time of creation by any name, or the zero time.
func (r *Read) CreationOf(record jsontext.Value) time.Time { return r.creation(record).at }

// SameCreation reports whether two times of creation may be of one record. They may if one is not known, or if
// they are at most a second apart, as one time is when it is rounded in two ways.
func SameCreation(a, b time.Time) bool {
	return a.IsZero() || b.IsZero() || a.Sub(b).Abs() <= time.Second
}
