// Package auth says who a caller is and what the caller may do: API keys, console sessions and roles.
package auth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/service/loadshed"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

// A Caller is an authenticated agent or person.
type Caller struct {
	Name string
	Role evidence.Role
	Key  string // the id of the API key, if one was used
	// Teams limit a person to their agents, once [Service.InTeams] has looked those up. Without any,
	// a person sees every agent.
	Teams []string
	// Reveal says that this request asks for personal data unmasked, which is then recorded.
	Reveal bool

	agents   []string // the patterns of its teams
	request  evidence.Request
	recalled *recollection // see [Service.Recall]
}

// Operator is whoever holds the server's data folder, and so its signing key. No key can take the
// name.
var Operator = Caller{Name: "(operator)", Role: evidence.Admin}

// A Permission is the roles that may do something.
type Permission []evidence.Role

// What the roles may do.
var (
	Act        = Permission{evidence.Agent, evidence.Admin}
	Read       = Permission{evidence.Agent, evidence.Reviewer, evidence.Auditor, evidence.Admin} // an agent, only its own
	Oversee    = Permission{evidence.Reviewer, evidence.Auditor, evidence.Admin}
	Audit      = Permission{evidence.Auditor, evidence.Admin}
	Answer     = Permission{evidence.Reviewer, evidence.Admin}
	Administer = Permission{evidence.Admin}
)

// May returns a problem unless the caller has a permission.
func (c Caller) May(p Permission) error {
	if slices.Contains(p, c.Role) {
		return nil
	}
	roles := make([]string, len(p))
	for i, role := range p {
		roles[i] = string(role)
	}
	return api.Problemf(http.StatusForbidden, "this takes the role %s, and %s has the role %s", strings.Join(roles, " or "), c.Name, c.Role)
}

// Sees reports whether the caller may read an agent's runs and actions.
func (c Caller) Sees(agent string) bool {
	if c.Role == evidence.Agent {
		return c.Name == agent
	}
	return !c.InTeam() || evidence.MatchAny(c.agents, agent)
}

// A Service needs only the ledger, so the command line can use one while the server is stopped.
type Service struct {
	ledger  *ledger.Ledger
	inForce func() *policy.Policy // nil without a server
}

// New returns the service of a ledger.
func New(l *ledger.Ledger) *Service { return &Service{ledger: l} }

// keyTimeout is how long a request waits for a database that has stopped answering.
const keyTimeout = 10 * time.Second

// Authenticate returns the holder of a key. A key works, and stops working, the moment the ledger
// says so.
func (s *Service) Authenticate(ctx context.Context, secret string) (Caller, error) {
	if s.ledger.Store().Shared() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, keyTimeout)
		defer cancel()
	}
	key, err := s.ledger.Store().Read(ctx).KeyByDigest(evidence.HashDocument([]byte(secret)))
	switch {
	case errors.Is(err, store.ErrNotFound):
		return Caller{}, loadshed.Unauthorized(ctx, "this is not a key of this server; make one with deed keys create")
	case err != nil:
		return Caller{}, fmt.Errorf("%w: %w", ledger.ErrUnavailable, err)
	case !key.Revoked.IsZero():
		s.recordRefusal(ctx, key)
		return Caller{}, loadshed.Unauthorized(ctx, "this key has been revoked")
	}
	loadshed.Trust(ctx)
	return s.holderOf(key), nil
}

func (s *Service) holderOf(key store.Key) Caller {
	c := Caller{Name: key.Name, Role: key.Role, Key: key.ID}
	if key.Team != "" {
		c.Teams = []string{key.Team}
	}
	return s.InTeams(c)
}

// AuthenticateHeader returns the holder of the key in an Authorization header.
func (s *Service) AuthenticateHeader(ctx context.Context, header http.Header) (Caller, error) {
	secret := bearer(header)
	if secret == "" {
		return Caller{}, loadshed.Unauthorized(ctx, "send a key as Authorization: Bearer KEY; the command line reads it from DEED_KEY")
	}
	return s.Authenticate(ctx, secret)
}

// bearer returns the key in an Authorization header, or "".
func bearer(header http.Header) string {
	scheme, secret, _ := strings.Cut(header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(secret)
}

// refusalGap keeps whoever has a revoked key from filling the ledger.
const refusalGap = time.Minute

// recordRefusal records that a revoked key was used.
func (s *Service) recordRefusal(ctx context.Context, key store.Key) {
	stream := evidence.RefusalStream(key.ID)
	due := func(r store.Reader, now time.Time) bool {
		last, err := r.Last(stream)
		return err == nil && now.Sub(last.Time) >= refusalGap
	}
	if due(s.ledger.Store().Read(ctx), s.ledger.Now()) {
		// The key is refused whether or not the ledger can take this.
		_ = s.ledger.Append(ctx, func(tx *ledger.Tx) error {
			if due(tx.Reader, tx.Now) {
				tx.Add(ledger.Draft{Stream: stream, Body: evidence.KeyRefused{Key: key.ID, Name: key.Name}})
			}
			return nil
		})
	}
}
