// Package oauth gets and renews the access tokens that Deed uses at other systems.
package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/base/weburl"
)

// A Grant is all that it takes to get the next access token. It is what the vault stores.
type Grant struct {
	TokenURL     string           `json:"token_url"`
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret,omitempty"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style,omitzero"`
	Resource     string           `json:"resource,omitempty"` // RFC 8707
	// Own marks the client's own credentials as the grant, for these Scopes. Otherwise it is a person's.
	Own    bool     `json:"own,omitzero"`
	Scopes []string `json:"scopes,omitempty"`

	RefreshToken string    `json:"refresh_token,omitempty"`
	AccessToken  string    `json:"access_token,omitempty"`
	RenewAt      time.Time `json:"renew_at,omitzero"` // zero if no expiry was given
}

// ErrSignedOut means that no token can be had until a person signs in.
var ErrSignedOut = errors.New("it needs sign-in")

// serves reports whether the access token can be used, given one that was refused. Many APIs give no
// expiry, so a refusal is the only sign that a token has run out.
func (g Grant) serves(refused string) bool {
	return g.AccessToken != "" && g.AccessToken != refused && (g.RenewAt.IsZero() || time.Now().Before(g.RenewAt))
}

// with returns the grant with a new token, which is to be renewed a little before it expires.
func (g Grant) with(token *oauth2.Token) Grant {
	g.AccessToken, g.RefreshToken, g.RenewAt = token.AccessToken, cmp.Or(token.RefreshToken, g.RefreshToken), time.Time{}
	if !token.Expiry.IsZero() {
		g.RenewAt = token.Expiry.Add(-min(time.Until(token.Expiry)/10, 30*time.Second))
	}
	return g
}

// renew gets a new access token. It may spend the refresh token.
func (g Grant) renew(ctx context.Context, client *http.Client) (Grant, error) {
	// Unlike oauth2.Config, this one can send a resource with a refresh token.
	request := clientcredentials.Config{
		TokenURL: g.TokenURL, ClientID: g.ClientID, ClientSecret: g.ClientSecret, AuthStyle: g.AuthStyle, EndpointParams: url.Values{},
	}
	switch {
	case g.Own:
		request.Scopes = g.Scopes
	case g.RefreshToken == "":
		return g, ErrSignedOut
	default:
		request.EndpointParams = url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.RefreshToken}}
	}
	if g.Resource != "" {
		request.EndpointParams.Set("resource", g.Resource)
	}
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.ErrorCode == "invalid_grant" && !g.Own {
		return g, fmt.Errorf("%w again, because its refresh token was refused", ErrSignedOut)
	}
	if err != nil {
		return g, fmt.Errorf("signing in: %w", withoutSecrets(err))
	}
	return g.with(token), nil
}

// errorCode matches the codes of RFC 6749 and its kin, and no credential.
var errorCode = lazy.MustCompile(`^(?:invalid|unauthorized|unsupported|access|server|temporarily)_[a-z_]{1,30}$`)

// withoutSecrets drops from an error the server's own words and the URL, which may hold a credential.
func withoutSecrets(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if errorCode().MatchString(refusal.ErrorCode) {
			return fmt.Errorf("HTTP %d (%s); check the OAuth settings and credentials", refusal.Response.StatusCode, refusal.ErrorCode)
		}
		return fmt.Errorf("HTTP %d; check the OAuth settings and credentials", refusal.Response.StatusCode)
	}
	return weburl.Omit(err)
}
