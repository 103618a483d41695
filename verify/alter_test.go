package verify_test

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/testing/prooftest"
)

// A slot is the place of one value in a decoded packet.
type slot struct {
	path  string
	value any
	set   func(any)
}

func decode(text []byte) (root any, slots []slot) {
	if err := json.Unmarshal(text, &root); err != nil {
		panic(err)
	}
	var walk func(slot)
	walk = func(s slot) {
		slots = append(slots, s)
		switch v := s.value.(type) {
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(v)) {
				walk(slot{s.path + "/" + name, v[name], func(to any) { v[name] = to }})
			}
		case []any:
			for i := range v {
				walk(slot{s.path + "/*", v[i], func(to any) { v[i] = to }})
			}
		}
	}
	walk(slot{"", root, nil})
	return root, slots
}

func encode(root any) []byte { return must(json.Marshal(root, json.Deterministic(true))) }

// nudged returns a value that differs as little as can be, and is still of its kind. For an array or
// an object it returns nil.
func nudged(value any, random *rand.Rand) any {
	switch v := value.(type) {
	case bool:
		return !v
	case float64:
		return v + 1
	case string:
		letters := []rune(v + "0")
		if i := random.IntN(max(len(letters)-1, 1)); letters[i] == '1' {
			letters[i] = '2'
		} else {
			letters[i] = '1'
		}
		return string(letters[:max(len(letters)-1, 1)])
	}
	return nil
}

func TestChangingAnyValueIsDetected(t *testing.T) {
	t.Parallel()
	shop := prooftest.Open(t, "", "")
	id := shop.Refund("", "pay_1", 20000, "succeeded")
	shop.Settle(id)
	verifier, random := shop.Verifier(), rand.New(rand.NewPCG(1, 1))
	root, slots := decode(shop.Packet(id))
	for _, s := range slots[1:] {
		s.set(nudged(s.value, random))
		text := encode(root)
		s.set(s.value)
		if r, err := verifier.Packet(text); err == nil && r.Authentic() {
			t.Errorf("changing %s goes unnoticed", s.path)
		}

		// The server signs whatever it finds in its database, so that signature must not be all.
		p, err := evidence.ParsePacket(text)
		if err != nil || !slices.ContainsFunc([]string{"/events", "/documents", "/checkpoint"}, func(prefix string) bool { return strings.HasPrefix(s.path, prefix) }) {
			continue
		}
		p.Certificate = nil
		if r, err := verifier.Packet(signPacket(p, shop.Ledger().Key().Signer())); err == nil && r.Authentic() {
			t.Errorf("changing %s goes unnoticed once the packet is signed again", s.path)
		}
	}
	if r := must(verifier.Packet(encode(root))); !r.Certified() || len(slots) < 300 {
		t.Errorf("after %d changes, all undone: %+v", len(slots), r.Checks)
	}
}

var alterations = []string{"edit", "insert", "drop", "swap", "splice", "cut"}

func TestRandomAlterationsOfPacketsAreDetected(t *testing.T) {
	t.Parallel()
	shop := prooftest.Open(t, "", "")
	ids, verifier := shop.Live(), shop.Verifier()
	var packets [][]byte
	for _, name := range slices.Sorted(maps.Keys(ids)) {
		root, _ := decode(shop.Packet(ids[name]))
		packets = append(packets, encode(root))
		if !must(verifier.Packet(encode(root))).Authentic() {
			t.Fatalf("the honest packet %s is rejected", name)
		}
	}
	random := rand.New(rand.NewPCG(6, 2))
	for done := 0; done < prooftest.Count(120, 10_000); {
		honest, kind := packets[random.IntN(len(packets))], alterations[done%len(alterations)]
		root, slots := decode(honest)
		_, donor := decode(packets[random.IntN(len(packets))])
		s := pick(slots, random)
		alter(kind, s, slices.DeleteFunc(donor, func(d slot) bool { return d.path != s.path }), random)
		if text := encode(root); !bytes.Equal(text, honest) {
			if r, err := verifier.Packet(text); err == nil && r.Authentic() {
				t.Fatalf("alteration %d, %s at %s, goes unnoticed:\n%s", done, kind, s.path, jsontext.Value(text))
			}
			done++
		}
	}
}

// pick draws every kind of place equally often, or nearly all would be hashes in proofs.
func pick(slots []slot, random *rand.Rand) slot {
	byPath := map[string][]slot{}
	for _, s := range slots[1:] {
		byPath[s.path] = append(byPath[s.path], s)
	}
	same := byPath[slices.Sorted(maps.Keys(byPath))[random.IntN(len(byPath))]]
	return same[random.IntN(len(same))]
}

// alter may leave the value as it is, where that kind of alteration does not apply.
func alter(kind string, s slot, donors []slot, random *rand.Rand) {
	switch {
	case kind == "edit":
		s.set(nudged(s.value, random))
	case kind == "splice" && len(donors) > 0:
		s.set(donors[random.IntN(len(donors))].value)
	}
	switch v := s.value.(type) {
	case []any:
		if len(v) == 0 {
			return
		}
		switch i, j := random.IntN(len(v)), random.IntN(len(v)); kind {
		case "insert":
			s.set(slices.Insert(v, i, v[j]))
		case "drop":
			s.set(slices.Delete(v, i, i+1))
		case "swap":
			v[i], v[j] = v[j], v[i]
		case "cut":
			s.set(v[:i])
		}
	case map[string]any:
		if len(v) == 0 {
			return
		}
		names := slices.Sorted(maps.Keys(v))
		switch a, b := names[random.IntN(len(names))], names[random.IntN(len(names))]; kind {
		case "insert":
			v[a+"2"] = v[b]
		case "drop":
			delete(v, a)
		case "swap":
			v[a], v[b] = v[b], v[a]
		}
	}
}
