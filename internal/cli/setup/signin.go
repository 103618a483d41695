package setup

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/connector/tool/mcp"
)

const probeTimeout = 5 * time.Second

// oauth carries over Claude Code's oauth, or Cursor's auth. It returns nil for an entry with neither.
func (im *Import) oauth(server string, e entry) *tool.OAuthSpec {
	if e.OAuth.Kind() != '{' && e.Auth.Kind() != '{' {
		return nil
	}
	var given struct {
		ID     string                    `json:"clientId,case:ignore"`
		Secret string                    `json:"clientSecret,case:ignore"`
		Port   jsontext.Value            `json:"callbackPort"`
		Scopes jsontext.Value            `json:"scopes"` // a list, or words
		Others map[string]jsontext.Value `json:",embed"` //nolint:staticcheck // it knows only the older options
	}
	for _, settings := range []jsontext.Value{e.Auth, e.OAuth} {
		_ = json.Unmarshal(settings, &given) // one is absent, and what does not fit is asked for at sign-in
	}
	spec := &tool.OAuthSpec{ClientID: im.translate(given.ID)}
	if given.ID != "" {
		spec.ClientSecret = im.value(server, "client_secret", given.Secret)
	}
	if given.Port.Kind() == '0' {
		spec.RedirectURL = "http://localhost:" + string(given.Port) + "/callback"
	}
	for _, words := range append(mcpwire.Items(given.Scopes), given.Scopes) {
		spec.Scopes = append(spec.Scopes, strings.Fields(mcpwire.String(words))...)
	}
	if len(given.Others) > 0 {
		im.notef("Could not carry over these OAuth settings of %s: %s.", server, strings.Join(slices.Sorted(maps.Keys(given.Others)), ", "))
	}
	return spec
}

// FindSignIns asks each server that has a URL and no credential whether it needs sign-in, and says
// what to run for those that do. A client's own tokens are never copied.
func (im *Import) FindSignIns(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	names := slices.Sorted(maps.Keys(im.Servers))
	needs := make([]bool, len(names))
	var probes sync.WaitGroup
	for i, name := range names {
		spec := im.Servers[name]
		if spec.URL != "" && spec.OAuth == nil && !spec.HasAuthorization() && !usesVariables(spec) {
			probes.Go(func() { needs[i] = mcp.NeedsSignIn(ctx, spec) })
		}
	}
	probes.Wait()
	for i, name := range names {
		spec := im.Servers[name]
		if needs[i] {
			spec.OAuth = new(tool.OAuthSpec)
			im.Servers[name] = spec
		}
		if spec.OAuth != nil {
			im.SignIns = append(im.SignIns, name)
		}
	}
}

func usesVariables(spec tool.MCPSpec) bool {
	return variable().MatchString(spec.URL) || slices.ContainsFunc(slices.Collect(maps.Values(spec.Headers)), variable().MatchString)
}
