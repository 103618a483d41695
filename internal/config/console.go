package config

import (
	"net/netip"
	"net/url"
	"strings"

	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/base/weburl"
	"github.com/deed/deed/internal/base/yamlfile"
)

// Console says where people reach the console, and how they sign in.
type Console struct {
	// URL is what links begin with, and names the one host that is served besides addresses and localhost.
	URL        string            `json:"url,omitempty"`
	SessionTTL duration.Duration `json:"session_ttl,omitzero"`
	OIDC       *OIDC             `json:"oidc,omitzero"`
}

// Validate refuses a URL at which nobody could sign in.
func (c Console) Validate() error {
	if c.URL == "" {
		return nil
	}
	u, ok := weburl.Parse(c.URL)
	switch {
	case !ok || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" || u.User != nil:
		return yamlfile.Errorf("url", "give a scheme and a host without a path, such as https://deed.example.com")
	case !isPrivate(u):
		return yamlfile.Errorf("url", "use https://, since browsers keep the session's cookie over http:// only on this machine")
	}
	return nil
}

// OIDC names an OpenID Connect provider.
type OIDC struct {
	Issuer       string   `json:"issuer"`
	ClientID     string   `json:"client_id"`
	ClientSecret string   `json:"client_secret,omitempty"`
	Scopes       []string `json:"scopes,omitempty"`      // besides openid; email and profile when left out
	NameClaim    string   `json:"name_claim,omitempty"`  // left out: a verified email, or else sub
	RolesClaim   string   `json:"roles_claim,omitempty"` // a name or a dotted path; groups when left out
	Roles        Roles    `json:"roles"`
	// Teams lists the values of the roles claim that put a person in each team, or in [EveryTeam].
	Teams map[string][]string `json:"teams,omitempty"`
}

// EveryTeam is the entry of [OIDC.Teams] for the people who see all agents.
const EveryTeam = "*"

// Roles lists the values of the roles claim that give each role. The strongest that matches wins.
type Roles struct {
	Admin    []string `json:"admin,omitempty"`
	Reviewer []string `json:"reviewer,omitempty"`
	Auditor  []string `json:"auditor,omitempty"`
}

// Validate checks the settings without connecting.
func (o OIDC) Validate() error {
	switch u, ok := weburl.Parse(o.Issuer); {
	case !ok || !isPrivate(u):
		return yamlfile.Errorf("issuer", "give the provider's https:// URL")
	case o.ClientID == "":
		return yamlfile.Errorf("client_id", "it is required")
	case len(o.Roles.Admin)+len(o.Roles.Reviewer)+len(o.Roles.Auditor) == 0:
		return yamlfile.Errorf("roles", "nobody could sign in; list values of the roles claim under admin, reviewer or auditor")
	}
	return nil
}

// isPrivate reports whether nobody on the network can read what goes to a URL.
func isPrivate(u *url.URL) bool { return u.Scheme == "https" || IsLoopback(u.Hostname()) }

// IsLoopback reports whether a host, without its port, always means this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
