package mcpgateway_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"github.com/zitadel/oidc/v3/example/server/exampleop"
	"github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/testing/servertest"
	"github.com/deed/deed/internal/testing/testdb"
)

// An authority is ZITADEL's certified OAuth and OpenID Connect library, which enforces PKCE and rotates
// refresh tokens, and an MCP server of the official SDK that it guards. The library has no client
// registration and no resource indicators, so those two are added here, by RFC 7591 and RFC 8707.
type authority struct {
	*storage.Storage
	issuer, mcp string

	brief    atomic.Bool // the next access token is said to last for briefLifetime
	expiries sync.Map    // by the id of each access token
	clients  sync.Map
	renewals atomic.Int32
	reused   atomic.Int32 // refresh tokens that came after they were spent
	refused  atomic.Int32 // requests to the MCP server with a token that does not work
	secrets  sync.Map     // each token that was issued
}

type people struct{}

func (people) ExampleClientID() string                       { return "service" }
func (p people) GetUserByUsername(name string) *storage.User { return p.GetUserByID(name) }
func (people) GetUserByID(id string) *storage.User {
	return &storage.User{ID: id, Username: id, Password: "secret"}
}

func newAuthority(t *testing.T) *authority {
	provider, resource := httptest.NewUnstartedServer(nil), httptest.NewUnstartedServer(nil)
	a := &authority{Storage: storage.NewStorage(people{}), issuer: "http://" + provider.Listener.Addr().String()}
	a.mcp = "http://" + resource.Listener.Addr().String() + "/mcp"
	provider.Config.Handler, resource.Config.Handler = a.provider(), a.resource()
	for _, s := range []*httptest.Server{provider, resource} {
		s.Start()
		t.Cleanup(s.Close)
	}
	return a
}

func (a *authority) provider() http.Handler {
	library, mux := exampleop.SetupServer(a.issuer, a, nil, false), http.NewServeMux()
	mux.Handle("/", library)
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, r *http.Request) {
		out := httptest.NewRecorder()
		library.ServeHTTP(out, r)
		answerJSON(w, http.StatusOK, mcpwire.Set(out.Body.Bytes(), "registration_endpoint", a.issuer+"/register"))
	})
	mux.HandleFunc("POST /register", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		redirect := mcpwire.String(mcpwire.Items(mcpwire.Get(body, "redirect_uris"))[0])
		a.clients.Store(redirect, storage.NativeClient(redirect, redirect))
		answerJSON(w, http.StatusCreated, mcpwire.Set(body, "client_id", redirect))
	})
	mux.HandleFunc("POST /oauth/token", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("resource") != a.mcp {
			answerJSON(w, http.StatusBadRequest, []byte(`{"error":"invalid_target"}`))
			return
		}
		out := httptest.NewRecorder()
		library.ServeHTTP(out, r)
		for _, name := range []string{"access_token", "refresh_token"} {
			if token := mcpwire.String(out.Body.Bytes(), name); token != "" {
				a.secrets.Store(token, nil)
			}
		}
		answerJSON(w, out.Code, out.Body.Bytes())
	})
	return mux
}

func answerJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

// resource serves the tool whoami, which gives away the token that it was called with.
func (a *authority) resource() http.Handler {
	s := sdk.NewServer(&sdk.Implementation{Name: "guarded", Version: "1"}, nil)
	s.AddTool(&sdk.Tool{Name: "whoami", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return text(r.Extra.TokenInfo.UserID + " with " + r.Extra.Header.Get("Authorization")), nil
	})
	verify := func(ctx context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, a.issuer+"/userinfo", nil)
		response, err := bearer(token).RoundTrip(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			a.refused.Add(1)
			return nil, auth.ErrInvalidToken
		}
		body, err := io.ReadAll(response.Body)
		return &auth.TokenInfo{UserID: mcpwire.String(body, "sub"), Expiration: time.Now().Add(time.Minute)}, err
	}
	const metadata = "/.well-known/oauth-protected-resource/mcp"
	guard := auth.RequireBearerToken(verify, &auth.RequireBearerTokenOptions{ResourceMetadataURL: strings.TrimSuffix(a.mcp, "/mcp") + metadata})
	mux := http.NewServeMux()
	mux.Handle("/mcp", guard(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, nil)))
	mux.Handle(metadata, auth.ProtectedResourceMetadataHandler(&oauthex.ProtectedResourceMetadata{
		Resource: a.mcp, AuthorizationServers: []string{a.issuer}, ScopesSupported: []string{"openid"},
	}))
	return mux
}

func (a *authority) GetClientByClientID(_ context.Context, id string) (op.Client, error) {
	if client, ok := a.clients.Load(id); ok {
		return client.(*storage.Client), nil
	}
	return nil, oidc.ErrInvalidClient()
}

const briefLifetime = 3 * time.Second

// expire returns the expiry that the client is told. A brief token is taken for longer, so only a client
// that heeds the expiry renews it.
func (a *authority) expire(id string) time.Time {
	expiry := time.Now().Add(time.Hour)
	a.expiries.Store(id, expiry)
	if a.brief.Swap(false) {
		return time.Now().Add(briefLifetime)
	}
	return expiry
}

func (a *authority) CreateAccessToken(ctx context.Context, r op.TokenRequest) (string, time.Time, error) {
	id, _, err := a.Storage.CreateAccessToken(ctx, r)
	return id, a.expire(id), err
}

func (a *authority) CreateAccessAndRefreshTokens(ctx context.Context, r op.TokenRequest, spent string) (id, refresh string, _ time.Time, err error) {
	if spent != "" {
		a.renewals.Add(1)
	}
	id, refresh, _, err = a.Storage.CreateAccessAndRefreshTokens(ctx, r, spent)
	return id, refresh, a.expire(id), err
}

func (a *authority) TokenRequestByRefreshToken(ctx context.Context, token string) (op.RefreshTokenRequest, error) {
	r, err := a.Storage.TokenRequestByRefreshToken(ctx, token)
	if err != nil {
		a.reused.Add(1)
	}
	return r, err
}

func (a *authority) SetUserinfoFromToken(ctx context.Context, info *oidc.UserInfo, id, subject, origin string) error {
	if expiry, ok := a.expiries.Load(id); !ok || time.Now().After(expiry.(time.Time)) {
		return oidc.ErrAccessDenied()
	}
	return a.Storage.SetUserinfoFromToken(ctx, info, id, subject, origin)
}

// holdsNoToken checks that a text has none of the tokens that were ever issued.
func (a *authority) holdsNoToken(t *testing.T, what, text string) {
	t.Helper()
	for token := range a.secrets.Range {
		equal(t, what+" holds a token", strings.Contains(text, token.(string)), false)
	}
}

// signIn plays dana's browser up to the redirect, whose address it returns.
func (a *authority) signIn(t *testing.T, address string) string {
	contains(t, address, "code_challenge_method=S256", "resource="+url.QueryEscape(a.mcp))
	browser := &http.Client{CheckRedirect: func(next *http.Request, _ []*http.Request) error {
		if !strings.HasPrefix(next.URL.String(), a.issuer+"/") {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	form := must(browser.Get(address))(t)
	defer form.Body.Close()
	id := regexp.MustCompile(`name="id" value="(.*?)"`).FindSubmatch(must(io.ReadAll(form.Body))(t))
	if id == nil {
		t.Fatalf("no form to sign in with: %s", form.Status)
	}
	back := must(browser.PostForm(a.issuer+"/login/username", url.Values{"id": {string(id[1])}, "username": {"dana"}, "password": {"secret"}}))(t)
	defer back.Body.Close()
	return must(back.Location())(t).String()
}

// command returns deed, in a folder with deed.yaml and the data folder of servertest.
func command(t *testing.T, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "deed", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "DEED_HOME=data", "DEED_URL=none://", "GORACE=atexit_sleep_ms=0")
	return cmd
}

func output(t *testing.T, dir string, args ...string) string {
	text, _ := command(t, dir, args...).CombinedOutput() // the callers look at what it says
	return string(text)
}

// login runs deed login, and hands the address of the redirect to finish.
func (a *authority) login(t *testing.T, dir string, finish func(redirect string, stdin io.Writer)) {
	cmd, stderr := command(t, dir, "login", "tracker"), new(bytes.Buffer)
	stdin, stdout := must(cmd.StdinPipe())(t), bufio.NewReader(must(cmd.StdoutPipe())(t))
	cmd.Stderr = stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	if address, err := stdout.ReadString('\n'); err == nil {
		finish(a.signIn(t, strings.TrimSpace(address)), stdin)
	}
	contains(t, string(must(io.ReadAll(stdout))(t)), "signed in to tracker (tools: 1)")
	if err := cmd.Wait(); err != nil {
		t.Fatal(err, stderr)
	}
}

func TestSigningInToAServer(t *testing.T) {
	t.Parallel()
	a, dir := newAuthority(t), t.TempDir()
	path := filepath.Join(dir, "deed.yaml")
	write := func(path, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(path, fmt.Sprintf(`tools: {tracker: {mcp: {url: %q}}}`, a.mcp))
	contains(t, output(t, dir, "doctor"), `add "oauth: {}" beside its url, and run "deed login tracker"`)
	contains(t, output(t, dir, "login", "tracker"), `add "oauth: {}"`)
	write(filepath.Join(dir, ".mcp.json"), fmt.Sprintf(`{"mcpServers": {"tracker": {"url": %q}}}`, a.mcp))
	contains(t, output(t, dir, "init", "--force", "--from", ".mcp.json"), "deed login tracker")
	contains(t, output(t, dir, "doctor"), `tool tracker: it needs sign-in; run "deed login tracker"`)

	options := servertest.Options{Dir: dir, Config: fmt.Sprintf(`tools: {tracker: {mcp: {url: %q, oauth: {}}}}`, a.mcp)}
	s := servertest.Start(t, options)
	d := &deed{s, t, s.Key(evidence.Agent, "ada")}
	answers := func(d *deed) {
		t.Helper()
		reply := d.raw(mcpwire.Modern, `{}`).call("tracker_whoami", `{}`)
		contains(t, reply, "dana with Bearer [redacted]")
		a.holdsNoToken(t, "the reply or the packet", string(reply.Line())+string(d.packet(d.actionOf(reply).ID)))
	}
	works := func(d *deed, renewals int32) {
		t.Helper()
		answers(d)
		equal(t, "renewals", a.renewals.Load(), renewals)
	}

	t.Log("a running server takes up a sign-in, here from a browser on another machine")
	a.login(t, dir, func(redirect string, stdin io.Writer) { fmt.Fprintf(stdin, "not that\n%s\n", redirect) })
	eventually(t, "its tool is offered", func() bool { return d.raw(mcpwire.Modern, `{}`).tools()["tracker_whoami"] != nil })
	works(d, 0)

	t.Log("a token that is refused is renewed")
	a.expiries.Clear()
	works(d, 1)

	t.Log("so is one that expires, before it is refused")
	a.expiries.Clear()
	a.brief.Store(true)
	answers(d) // on a slow machine, the brief token is renewed already here
	a.refused.Store(0)
	time.Sleep(briefLifetime)
	works(d, 3)
	equal(t, "refusals", a.refused.Load(), 0)

	t.Log("the rotated refresh token outlasts a restart, and doctor shares it")
	d.Close()
	a.expiries.Clear()
	contains(t, output(t, dir, "doctor"), "tool tracker: answers (tools: 1)")
	a.expiries.Clear()
	d.Server = servertest.Start(t, options)
	works(d, 5)
	d.Close()
	for _, file := range must(filepath.Glob(filepath.Join(dir, "data", "*")))(t) {
		content, _ := os.ReadFile(file) // a folder has none
		a.holdsNoToken(t, file, string(content))
	}

	t.Log("it moves to PostgreSQL, where one node renews for all")
	options.Database = testdb.Postgres(t).URL
	contains(t, output(t, dir, "migrate", "--database", options.Database), "moved and verified")
	nodes := []*deed{{servertest.Start(t, options), t, d.key}, {servertest.Start(t, options), t, d.key}}
	for round := range int32(3) {
		works(nodes[0], 5+round)
		works(nodes[1], 5+round)
		a.expiries.Clear()
		var calls sync.WaitGroup
		for i := range 6 {
			calls.Go(func() { works(nodes[i%2], 6+round) })
		}
		calls.Wait()
	}
	equal(t, "refresh tokens that were sent twice", a.reused.Load(), 0)

	t.Log("once the grant is revoked, a call says what to run; the browser is now on this machine")
	_ = a.TerminateSession(t.Context(), "dana", firstKey(&a.clients))
	a.expiries.Clear()
	reply := nodes[0].raw(mcpwire.Modern, `{}`).call("tracker_whoami", `{}`)
	contains(t, reply, `deed login tracker`)
	equal(t, "execution", nodes[0].actionOf(reply).Execution, evidence.ExecutionError)
	a.login(t, dir, func(redirect string, _ io.Writer) { must(http.Get(redirect))(t).Body.Close() })
	works(nodes[0], 8)
	works(nodes[1], 8)
}

func firstKey(m *sync.Map) string {
	for key := range m.Range {
		return key.(string)
	}
	return ""
}

func TestSigningInWithClientCredentials(t *testing.T) {
	t.Parallel()
	a := newAuthority(t)
	const config = `tools: {tracker: {mcp: {url: %q, oauth: {grant: client_credentials, client_id: sid1, client_secret: %s}}}}`
	d := start(t, config, a.mcp, "verysecret")
	for range 2 {
		contains(t, d.raw(mcpwire.Legacy, `{}`).call("tracker_whoami", `{}`), "sid1 with Bearer [redacted]")
		a.expiries.Clear()
	}
	d.WriteConfig(fmt.Sprintf(config, a.mcp, "mistaken"))
	contains(t, output(t, filepath.Dir(d.ConfigPath()), "doctor"), "check the OAuth settings and credentials", "!mistaken")
}

func TestSigningInToASource(t *testing.T) {
	t.Parallel()
	a := newAuthority(t)
	dir := filepath.Dir(start(t, `sources: {tracker: {mcp: {url: %q, oauth: {}}}}`, a.mcp).ConfigPath())
	contains(t, output(t, dir, "doctor"), "deed login tracker")
	a.login(t, dir, func(redirect string, stdin io.Writer) { fmt.Fprintln(stdin, redirect) })
	contains(t, output(t, dir, "doctor"), "source tracker: answers")
}
