// Package rest reads records from JSON APIs. A configured read can only GET, and cannot leave the
// origin of its base URL by a parameter, a redirect or a link to the next page.
package rest

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/base/weburl"
	"github.com/deed/deed/internal/base/yamlfile"
	"github.com/deed/deed/internal/connector/source/driver"
)

// A Spec says where an API is and how to sign in. At most one of Bearer, Basic and OAuth2 is set.
type Spec struct {
	BaseURL string            `json:"base_url"`
	Headers map[string]string `json:"headers,omitempty"`
	Bearer  string            `json:"bearer,omitempty"`
	Basic   *Basic            `json:"basic,omitzero"`
	OAuth2  *OAuth2           `json:"oauth2,omitzero"`
	// NotFound says what a 404 for a path with a parameter means: absent, or unreadable. Left out,
	// it means absent only if its body is JSON.
	NotFound string `json:"not_found,omitempty"`
	Ping     string `json:"ping,omitempty"` // a path that answers 2xx to a working credential

	// RetryHeader, which a vendor's connector may set, says true or false to trying a request again.
	RetryHeader string `json:"-"`
	// Transport, which a simulation may set, answers the requests in place of the network.
	Transport http.RoundTripper `json:"-"`
}

// Basic is a user name and password.
type Basic struct {
	Username string `json:"username"`
	Password string `json:"password"`
}

// OAuth2 gets access tokens with the refresh token, or else with the client's credentials.
type OAuth2 struct {
	TokenURL     string   `json:"token_url"`
	ClientID     string   `json:"client_id"`
	ClientSecret string   `json:"client_secret,omitempty"`
	RefreshToken string   `json:"refresh_token,omitempty"`
	Scopes       []string `json:"scopes,omitempty"`
}

// Validate checks the spec without connecting.
func (s Spec) Validate() error {
	switch {
	case !isWebURL(s.BaseURL):
		return yamlfile.Errorf("base_url", "want an http or https URL without a password, such as https://api.example.com/v1")
	case s.Bearer != "" && (s.Basic != nil || s.OAuth2 != nil) || s.Basic != nil && s.OAuth2 != nil:
		return yamlfile.Errorf("base_url", "sign in with only one of bearer, basic and oauth2")
	case s.OAuth2 != nil && !isWebURL(s.OAuth2.TokenURL):
		return yamlfile.Errorf("oauth2.token_url", "want an http or https URL")
	case s.OAuth2 != nil && s.OAuth2.ClientID == "":
		return yamlfile.Errorf("oauth2.client_id", "is missing")
	case s.NotFound != "" && s.NotFound != "absent" && s.NotFound != "unreadable":
		return yamlfile.Errorf("not_found", "want absent or unreadable")
	case s.Ping != "" && !strings.HasPrefix(s.Ping, "/"):
		return yamlfile.Errorf("ping", "want a path under base_url, such as /users/me")
	}
	return nil
}

// tenantName matches the names of the headers and parameters by which an API is told whose records to show.
var tenantName = lazy.MustCompile(`(?i)(tenant|account|org|organi[sz]ation|workspace|realm|shop|store|project|company|site|database|profile)[-_]?(id|name|slug|code)?$`)

// Address is the base URL, with those of its parameters and headers that select a tenant.
func (s Spec) Address(string) string {
	if !isWebURL(s.BaseURL) {
		return ""
	}
	u, _ := url.Parse(s.BaseURL)
	sent, tenant := u.Query(), url.Values{}
	for name, value := range s.Headers {
		sent.Set(name, value)
	}
	for name, values := range sent {
		if tenantName().MatchString(name) {
			tenant[strings.ToLower(name)] = values
		}
	}
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + "://" + driver.HostPort(u.Hostname(), port) + strings.TrimRight(u.Path, "/") + "?" + tenant.Encode()
}

func isWebURL(text string) bool {
	u, ok := weburl.Parse(text)
	return ok && u.User == nil
}
