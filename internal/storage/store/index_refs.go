package store

import (
	"cmp"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/search"
)

// The table refs leads from a value to the actions and the runs that have it. It holds keyed digests, so
// the database alone cannot be asked for a value, and a stream's rows go when it is erased. Since they
// come from payloads and need the key, verifying a ledger does not compare them.

// A Tagger makes keyed digests. The ledger's key is one.
type Tagger interface {
	Tag(parts ...string) evidence.Tag
}

// UseKey gives the store the log's key, without which it can neither index a value nor search for one.
func (s *Store) UseKey(key Tagger) { s.key.Store(&key) }

var errNoKey = errors.New("the index of values needs the log's key, which is in the data folder")

// digest returns what a value is filed under. It goes by the value's tag as a subject, which is all that
// an event holds of one.
func (s *Store) digest(value string) (int64, error) {
	key := s.key.Load()
	if key == nil {
		return 0, errNoKey
	}
	return digestOf((*key).Tag("subject", value)), nil
}

func digestOf(tag evidence.Tag) int64 {
	sum := sha256.Sum256([]byte(tag))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// spellingsDigest returns what the other spellings of a folded subject are filed under. Such a row has a
// spelling's tag in place of a stream, so it outlasts an erasure, which can then be repeated.
func spellingsDigest(folded evidence.Tag) int64 { return digestOf("spellings of " + folded) }

// laterDigest returns what the streams are filed under that were given a subject after they began. Such a
// row has laterPrefix before its stream, so it too outlasts an erasure.
func laterDigest(folded evidence.Tag) int64 { return digestOf("later about " + folded) }

const laterPrefix = "later "

// StreamsOfSubject returns the runs and the actions that were said to be about a person, in any
// spelling that a search takes for the same.
func (x Index) StreamsOfSubject(key Tagger, subject string) (streams []string, err error) {
	folded := key.Tag("subject", search.Fold(subject))
	tags, err := x.reader.texts(`SELECT stream FROM refs WHERE digest = $1`, spellingsDigest(folded))
	if err != nil {
		return nil, err
	}
	later, err := x.reader.texts(`SELECT stream FROM refs WHERE digest = $1`, laterDigest(folded))
	if err != nil {
		return nil, err
	}
	for _, stream := range later {
		streams = append(streams, strings.TrimPrefix(stream, laterPrefix))
	}
	// Release 1 recorded a subject only as it was spelt.
	tags = append(tags, string(folded), string(key.Tag("subject", subject)), string(key.Tag("subject", strings.TrimSpace(subject))))
	for _, tag := range slices.Compact(slices.Sorted(slices.Values(tags))) {
		found, err := x.reader.texts(`SELECT id FROM runs WHERE subject <> '' AND subject = $1
			UNION ALL SELECT id FROM actions WHERE subject <> '' AND subject = $1`, tag)
		if err != nil {
			return nil, err
		}
		streams = append(streams, found...)
	}
	return streams, nil
}

var insertRef = newInsert("refs", []string{"digest", "stream"}, "ON CONFLICT DO NOTHING")

// searched names the payloads whose values are indexed.
var searched = []string{evidence.PayloadArguments, evidence.PayloadOutput}

// addRefs files an event's stream under the event's subject and values.
func (x *indexer) addRefs(e evidence.Entry) error {
	var spelt, folded evidence.Tag
	switch body := e.Body.(type) {
	case evidence.Erased:
		return x.removeRefs(e.Stream)
	case evidence.Joined:
		x.addLaterSubject(body.Subject, e.Stream)
	case evidence.ModelAsked:
		return x.addSubjectOfConversation(body.Subject, e)
	case evidence.RunOpened:
		spelt, folded = body.Subject, body.Folded
	case evidence.Requested:
		spelt, folded = body.Subject, body.Folded
		if e.Seq == 0 && !body.Alone {
			x.heirs[body.Run] = append(x.heirs[body.Run], e.Stream)
		}
	}
	if spelt != "" {
		x.insert(insertRef, digestOf(cmp.Or(folded, spelt)), e.Stream)
	}
	if folded != "" {
		x.insert(insertRef, spellingsDigest(folded), string(spelt))
	}
	if !strings.HasPrefix(e.Stream, evidence.ActionPrefix) {
		return nil
	}
	for _, name := range searched {
		payload := e.Payload(name)
		if payload == nil {
			continue
		}
		for _, value := range search.Values(payload) {
			digest, err := x.store.digest(value)
			if err != nil {
				return err
			}
			x.insert(insertRef, digest, e.Stream)
		}
	}
	return nil
}

func (x *indexer) addLaterSubject(folded evidence.Tag, stream string) {
	if folded != "" {
		x.insert(insertRef, digestOf(folded), stream)
		x.insert(insertRef, laterDigest(folded), laterPrefix+stream)
	}
}

// addSubjectOfConversation files the run under a subject, with its actions.
func (x *indexer) addSubjectOfConversation(folded evidence.Tag, e evidence.Entry) error {
	if folded == "" {
		return nil
	}
	run, _ := evidence.RunOfConversation(e.Stream)
	x.addLaterSubject(folded, run)
	earlier, err := x.ActionIDsOfRun(run)
	x.heirs[run] = append(x.heirs[run], earlier...)
	return err
}

// writeHeirs gives the new actions the subjects of their runs.
func (x *indexer) writeHeirs() error {
	if len(x.heirs) == 0 {
		return nil
	}
	defer clear(x.heirs)
	subjects := x.among(`SELECT stream, digest FROM refs WHERE stream`, slices.Collect(maps.Keys(x.heirs)), "")
	return x.each(subjects.query, subjects.args, func(rows *sql.Rows) error {
		var run string
		var digest int64
		err := rows.Scan(&run, &digest)
		for _, heir := range x.heirs[run] {
			x.insert(insertRef, digest, heir)
		}
		return err
	})
}

func (x *indexer) removeRefs(stream string) error {
	if err := x.writeHeirs(); err != nil {
		return err
	}
	x.exec(`DELETE FROM refs WHERE stream = $1`, stream)
	return x.flush() // before a later event's insert can overtake it
}

// digestsOf returns the digests of a value under which something is filed. Release 1 recorded a
// subject only as it was spelt, so that spelling is tried too.
func (x Index) digestsOf(value string) (filed []int64, err error) {
	for spelling := range map[string]bool{search.Fold(value): true, search.Number(search.Fold(value)): true, strings.TrimSpace(value): true} {
		digest, err := x.reader.store.digest(spelling)
		if err != nil {
			return nil, err
		}
		err = x.reader.one(`SELECT 1 FROM refs WHERE digest = $1 LIMIT 1`, []any{digest}, new(int))
		if err == nil {
			filed = append(filed, digest)
		} else if !errors.Is(err, ErrNotFound) {
			return nil, err
		}
	}
	return filed, nil
}

// Runs returns the ids of up to limit runs, newest first. Of a filter it takes the agents, the times,
// Before and Ref, which finds a run by its subject or by any of its actions.
func (x Index) Runs(f Filter, limit int) ([]string, error) {
	var w where
	w.equal("agent", f.Agent)
	w.among("agent", f.Agents)
	f.ofTime(&w, "id", evidence.RunPrefix)
	if f.Ref != "" {
		digests, err := x.digestsOf(f.Ref)
		if err != nil {
			return nil, err
		}
		var found, placeholders []string
		for _, digest := range digests {
			placeholders = append(placeholders, w.bind(digest))
		}
		if len(digests) > 0 {
			found = append(found, `SELECT coalesce(a.run, r.stream) FROM refs r LEFT JOIN actions a ON a.id = r.stream
				WHERE r.digest IN (`+strings.Join(placeholders, ", ")+`)`)
		}
		if id := search.ID(evidence.RunPrefix, f.Ref); id != "" {
			found = append(found, "SELECT id FROM runs WHERE id = "+w.bind(id))
		}
		if id := search.ID(evidence.ActionPrefix, f.Ref); id != "" {
			found = append(found, "SELECT run FROM actions WHERE id = "+w.bind(id))
		}
		if len(found) == 0 {
			return nil, nil
		}
		w.add("id IN (" + strings.Join(found, " UNION ALL ") + ")")
	}
	query := "SELECT id FROM runs" + w.clause() + " ORDER BY id DESC LIMIT " + w.bind(limit)
	return x.reader.texts(query, w.args...)
}
