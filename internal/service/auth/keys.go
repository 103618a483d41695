package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/service/problem"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

// CheckKeyRequest returns a problem that names what is wrong with a request, if anything is.
func CheckKeyRequest(req api.KeyRequest) error {
	if !slices.Contains(Read, req.Role) {
		return problem.Invalid("role", "it must be agent, reviewer, auditor or admin")
	}
	if req.Team != "" {
		if req.Role != evidence.Reviewer && req.Role != evidence.Auditor {
			return problem.Invalid("team", "only a reviewer or an auditor has one: an admin acts for every team, and an agent is listed under teams in the config")
		}
		if err := problem.CheckName("team", req.Team); err != nil {
			return err
		}
	}
	return cmp.Or(problem.CheckName("name", req.Name), checkKeyName(req.Name))
}

// CreateKey makes an API key. Only its hash is kept, so a replay of the request lacks the secret.
func (s *Service) CreateKey(ctx context.Context, c Caller, req api.KeyRequest) (api.Key, error) {
	if err := cmp.Or(c.May(Administer), CheckKeyRequest(req)); err != nil {
		return api.Key{}, err
	}
	if err := checkTeam(s.ledger.Store().Read(ctx), req.Team); err != nil {
		return api.Key{}, err
	}
	var random [32]byte
	rand.Read(random[:])
	secret := "deed_" + hex.EncodeToString(random[:])
	created := evidence.KeyCreated{By: c.Name, Name: req.Name, Role: req.Role, Team: req.Team, Digest: evidence.HashDocument([]byte(secret))}

	var key store.Key
	err := s.ledger.Append(ctx, func(tx *ledger.Tx) error {
		id, err := c.Replayed(tx)
		if err != nil {
			return err
		}
		if id == "" {
			if err := checkDistinct(tx.Reader, req.Name); err != nil {
				return err
			}
			id = tx.NewStream(evidence.KeyPrefix)
			tx.Add(ledger.Draft{Stream: id, Body: created, Request: c.request})
		}
		key, err = tx.Key(id)
		return err
	})
	if err != nil {
		return api.Key{}, err
	}
	view := viewKey(key)
	if key.Digest == created.Digest {
		view.Secret = secret
	}
	return view, nil
}

// Keys returns every key.
func (s *Service) Keys(ctx context.Context) (list api.KeyList, err error) {
	r := s.ledger.Store().Read(ctx)
	keys, err := r.Keys()
	for _, key := range keys {
		view := viewKey(key)
		if !key.Revoked.IsZero() {
			refusal, err := r.Last(evidence.RefusalStream(key.ID))
			if err != nil {
				return list, err
			}
			view.Refused = refusal.Time
		}
		list.Keys = append(list.Keys, view)
	}
	return list, err
}

func viewKey(k store.Key) api.Key {
	return api.Key{ID: k.ID, Name: k.Name, Role: k.Role, Team: k.Team, Created: k.Created, Revoked: k.Revoked}
}

// RevokeKey ends a key for good.
func (s *Service) RevokeKey(ctx context.Context, c Caller, id string, note api.Note) (api.Key, error) {
	if err := c.May(Administer); err != nil {
		return api.Key{}, err
	}
	err := c.Once(ctx, s.ledger, func(tx *ledger.Tx) error {
		key, err := tx.Key(id)
		if err == nil && key.Revoked.IsZero() {
			tx.Add(ledger.Draft{Stream: id, Body: evidence.KeyRevoked{By: c.Name}, Payloads: ledger.Note(note.Note), Request: c.request})
		}
		return problem.Named(err, "key", id)
	})
	if err != nil {
		return api.Key{}, err
	}
	key, err := s.ledger.Store().Read(ctx).Key(id)
	return viewKey(key), err
}

// Rules and revocations know an agent by its exact name, so no name may pass for another.

var keyName = lazy.MustCompile(`^[\pL\pN][\pL\pN\pM ._@+:'-]*$`)

func checkKeyName(name string) error {
	invisible := func(r rune) bool {
		return unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
	}
	plain := plaintext.OneLine(norm.NFKC.String(name))
	switch {
	case !keyName().MatchString(name) || strings.ContainsFunc(name, invisible):
		return problem.Invalid("name", "it must begin with a letter or digit, and hold only those, spaces and . _ @ + : ' -")
	case name != plain:
		return problem.Invalid("name", "%+q would be another name than %+q, though it looks the same; use the second", name, plain)
	case slices.ContainsFunc(strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) }), mixesAlphabets):
		return problem.Invalid("name", "%+q mixes Latin with Cyrillic or Greek letters in one word", name)
	}
	return nil
}

func mixesAlphabets(word string) bool {
	return strings.ContainsFunc(word, func(r rune) bool { return unicode.Is(unicode.Latin, r) }) &&
		strings.ContainsFunc(word, func(r rune) bool { return unicode.In(r, unicode.Cyrillic, unicode.Greek) })
}

// checkDistinct refuses a new name that differs from an agent's only in letter case, or in letters of
// another alphabet that look the same.
func checkDistinct(r store.Reader, name string) error {
	agents, err := r.Agents()
	if err != nil || slices.ContainsFunc(agents, func(a store.Agent) bool { return a.Name == name }) {
		return err
	}
	if i := slices.IndexFunc(agents, func(a store.Agent) bool { return strings.EqualFold(a.Name, name) || looksSame(a.Name, name) }); i >= 0 {
		return problem.Invalid("name", "%q would be another agent than %q; use that name, or a clearly different one", name, agents[i].Name)
	}
	return nil
}

// Cyrillic and Greek letters, and below each the Latin one that it looks like.
var (
	lookalikes = []rune("аеорсухіјѕһԁԛԝӏАВЕКМНОРСТУХІЈЅοινρΑΒΕΖΗΙΚΜΝΟΡΤΥΧ")
	latinTwins = []rune("aeopcyxijshdqwlABEKMHOPCTYXIJSoivpABEZHIKMNOPTYX")
)

func looksSame(a, b string) bool {
	latin := func(r rune) rune {
		if i := slices.Index(lookalikes, r); i >= 0 {
			return latinTwins[i]
		}
		return r
	}
	return strings.Map(latin, a) == strings.Map(latin, b)
}
