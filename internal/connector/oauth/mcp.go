package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

// An MCPClient is Deed as the OAuth client of an MCP server, by that protocol's rules for authorization.
type MCPClient struct {
	URL     string // of the MCP server
	Headers map[string]string
	HTTP    *http.Client

	ID, Secret string   // without an ID, the client registers itself
	Scopes     []string // by default, those that the server names
}

// Challenge returns the parameters of a response's Bearer challenge, or nil if it has none.
func Challenge(header http.Header) map[string]string {
	challenges, _ := oauthex.ParseWWWAuthenticate(header.Values("WWW-Authenticate"))
	for _, c := range challenges {
		if c.Scheme == "bearer" {
			params := map[string]string{}
			maps.Copy(params, c.Params)
			return params
		}
	}
	return nil
}

// ping sends the server a ping without a token, and returns its answer without the body.
func (c MCPClient) ping(ctx context.Context) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL, strings.NewReader(`{"jsonrpc":"2.0","id":0,"method":"ping"}`))
	if err != nil {
		return nil, errors.New("its url is not valid")
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	for name, value := range c.Headers {
		request.Header.Set(name, value)
	}
	response, err := c.HTTP.Do(request)
	if err != nil {
		return nil, withoutSecrets(err)
	}
	response.Body.Close()
	response.Body, response.Request = http.NoBody, request
	return response, nil
}

// NeedsSignIn reports whether the server answers, and asks for a token.
func (c MCPClient) NeedsSignIn(ctx context.Context) bool {
	response, err := c.ping(ctx)
	return err == nil && response.StatusCode == http.StatusUnauthorized
}

// A Browser takes a person to an authorization server's address, and returns the query with which that
// sent them back.
type Browser func(ctx context.Context, address *url.URL) (url.Values, error)

// SignIn gets a person's grant: it finds the authorization server, registers if need be, and runs the
// authorization code flow with PKCE and a resource indicator.
func (c MCPClient) SignIn(ctx context.Context, redirect string, browse Browser) (grant Grant, err error) {
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: redirect, Client: c.HTTP, RequestRefreshToken: true,
		AcceptUnadvertisedIss: true, // it must still be the right one
		ScopeFilter:           c.scopes,
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			address, err := url.Parse(args.URL)
			if err != nil {
				return nil, err
			}
			grant.Resource = address.Query().Get("resource")
			back, err := browse(ctx, address)
			if err == nil && back.Has("error") {
				err = fmt.Errorf("the sign-in was refused: %.300s", strings.TrimSpace(back.Get("error")+" "+back.Get("error_description")))
			}
			return &auth.AuthorizationResult{Code: back.Get("code"), State: back.Get("state"), Iss: back.Get("iss")}, err
		},
		NewTokenSource: func(_ context.Context, config *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			grant.TokenURL, grant.AuthStyle = config.Endpoint.TokenURL, config.Endpoint.AuthStyle
			grant.ClientID, grant.ClientSecret = config.ClientID, config.ClientSecret
			grant = grant.with(token)
			return oauth2.StaticTokenSource(token), nil
		},
	}
	switch {
	case c.ID == "":
		config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "Deed", RedirectURIs: []string{redirect}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}}
	case c.Secret == "":
		config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: c.ID}
	default:
		config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: c.ID, ClientSecretAuth: &oauthex.ClientSecretAuth{ClientSecret: c.Secret}}
	}
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return grant, err
	}
	response, err := c.ping(ctx)
	if err != nil {
		return grant, err
	}
	response.StatusCode = http.StatusUnauthorized // a server may let a ping pass, and still want a token for calls
	err = handler.Authorize(ctx, response.Request, response)
	if err != nil && c.ID == "" && grant.Resource == "" {
		return grant, fmt.Errorf("%w; if clients cannot register themselves there, register one and set oauth.client_id", withoutSecrets(err))
	}
	return grant, withoutSecrets(err)
}

func (c MCPClient) scopes(named []string) []string {
	if c.Scopes != nil {
		return slices.Clone(c.Scopes)
	}
	return named
}

// OwnGrant returns the grant of the client's own credentials. The SDK's handler for them sends no
// resource indicator and keeps what it finds to itself, so the same search is made here.
func (c MCPClient) OwnGrant(ctx context.Context) (Grant, error) {
	response, err := c.ping(ctx)
	if err != nil {
		return Grant{}, err
	}
	challenge := Challenge(response.Header)
	resource := c.findResource(ctx, response.Request.URL, challenge["resource_metadata"])
	issuer := resource.AuthorizationServers[0]
	server, err := auth.GetAuthServerMetadata(ctx, issuer, c.HTTP)
	if err != nil {
		return Grant{}, fmt.Errorf("finding its authorization server: %w", err)
	}
	server = cmp.Or(server, &oauthex.AuthServerMeta{TokenEndpoint: issuer + "/token"})
	named := resource.ScopesSupported
	if challenge["scope"] != "" {
		named = strings.Fields(challenge["scope"])
	}
	return Grant{TokenURL: server.TokenEndpoint, ClientID: c.ID, ClientSecret: c.Secret, Resource: resource.Resource, Own: true, Scopes: c.scopes(named)}, nil
}

// findResource reads a server's metadata (RFC 9728). A server without any is its own authorization server.
func (c MCPClient) findResource(ctx context.Context, server *url.URL, named string) *oauthex.ProtectedResourceMetadata {
	origin := server.Scheme + "://" + server.Host
	wellKnown := origin + "/.well-known/oauth-protected-resource"
	for _, place := range []struct{ metadata, resource string }{{named, c.URL}, {wellKnown + server.EscapedPath(), c.URL}, {wellKnown, origin}} {
		found, err := oauthex.GetProtectedResourceMetadata(ctx, place.metadata, place.resource, c.HTTP)
		if err == nil && len(found.AuthorizationServers) > 0 {
			return found
		}
	}
	return &oauthex.ProtectedResourceMetadata{Resource: c.URL, AuthorizationServers: []string{origin}}
}
