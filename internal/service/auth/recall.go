package auth

import (
	"context"
	"net/http"
	"sync/atomic"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/service/loadshed"
	"github.com/deed/deed/internal/storage/ledger"
)

// A request that changes the ledger is about to hold its head, where a key's standing is known exactly
// and at no cost. So its key can be taken from memory, and confirmed there. A revocation still holds
// for the very next request, on every node.

// A recollection is a key that was taken from memory.
type recollection struct {
	secret    string
	confirmed atomic.Bool
}

// Recall is [Service.AuthenticateHeader] for a request that changes nothing before [Caller.Replayed].
// It must not be answered before [Service.Confirm].
func (s *Service) Recall(ctx context.Context, header http.Header) (Caller, error) {
	secret := bearer(header)
	key, known := s.ledger.Store().RecallKey(evidence.HashDocument([]byte(secret)))
	if !known || !key.Revoked.IsZero() {
		return s.AuthenticateHeader(ctx, header)
	}
	loadshed.Trust(ctx)
	c := s.holderOf(key)
	c.recalled = &recollection{secret: secret}
	return c, nil
}

// Confirm refuses a caller whose key came from memory and has been revoked. It reads nothing if the
// request's change has found the key good.
func (s *Service) Confirm(ctx context.Context, c Caller) error {
	if c.recalled == nil || c.recalled.confirmed.Load() {
		return nil
	}
	_, err := s.Authenticate(ctx, c.recalled.secret)
	c.recalled.confirmed.Store(err == nil)
	return err
}

// confirm also puts the key in memory, for its next request.
func (c Caller) confirm(tx *ledger.Tx) error {
	if c.Key == "" {
		return nil
	}
	key, err := tx.Key(c.Key)
	if err != nil || c.recalled == nil || c.recalled.confirmed.Load() {
		return err
	}
	if !key.Revoked.IsZero() {
		return api.Problemf(http.StatusUnauthorized, "this key has been revoked")
	}
	c.recalled.confirmed.Store(true)
	return nil
}
