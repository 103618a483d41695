package outcome

// Many records have no member id, and go by ticket_id or sku. Calls that reach one by different queries
// know it by the members that those queries select by.

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/outcome/query"
)

// selectors returns the members of a record that the check selects by, and their values.
func (c *Check) selectors(record jsontext.Value) map[string]string {
	values := map[string]string{}
	for name, value := range query.Members(record) {
		if isScalar(value) && !redacted(value) && c.selectsBy(name) {
			values[name] = query.Text(value)
		}
	}
	return values
}

// standIns returns the members to keep in place of an id that a record lacks.
func (c *Check) standIns(record jsontext.Value) (paths []Path) {
	if len(c.peers) == 0 || memberID(record) != "" {
		return nil
	}
	for _, check := range append(slices.Clip(c.peers), c) {
		for name := range check.selectors(record) {
			paths = append(paths, Path{name})
		}
	}
	return paths
}

// peerKeys returns the keys that other checks may have when they read a record.
func (c *Check) peerKeys(record jsontext.Value) (keys [][]string) {
	for _, peer := range c.peers {
		values := slices.Sorted(maps.Values(peer.selectors(record)))
		switch {
		case len(peer.keys) == 1: // it may select by constants too
			for _, value := range values {
				keys = append(keys, c.KeyOf(value))
			}
		case len(values) > 0:
			keys = append(keys, c.KeyOf(values...))
		}
	}
	return keys
}

// isSole reports whether a record of another query is the one record, with no id, of the read's baseline.
func (r *Read) isSole(record jsontext.Value) bool {
	sole := r.soleListed()
	if r.creates != nil || sole == nil || memberID(sole) != "" {
		return false
	}
	own := r.selectors(sole)
	return len(own) >= max(len(r.keys), 1) && maps.Equal(own, r.selectors(record))
}
