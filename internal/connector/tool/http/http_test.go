package http_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/connector/tool"
	httpeffector "github.com/deed/deed/internal/connector/tool/http"
)

type fixture struct {
	*testing.T
	api    *httpeffector.API
	server *httptest.Server

	mu   sync.Mutex
	seen []string
}

// start serves an API under the spec's BaseURL, which is given without its scheme and host.
func start(t *testing.T, spec tool.HTTPSpec) *fixture {
	f := &fixture{T: t}
	f.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		f.mu.Lock()
		f.seen = append(f.seen, strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Method, r.RequestURI, body)))
		f.mu.Unlock()
		query := r.URL.Query()
		switch {
		case query.Has("drop"):
			panic(http.ErrAbortHandler)
		case query.Has("cut"):
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, `{"id":`)
		case query.Has("hang"):
			<-r.Context().Done()
		case query.Has("mirror"):
			w.Header().Set("Set-Cookie", "session=abc")
			w.Header().Set("Link", r.RequestURI)
			fmt.Fprintf(w, `{"auth":%q,"token":%q,"accept":%q}`, r.Header.Get("Authorization"), r.Header.Get("Authorization")[7:], r.Header.Get("Accept"))
		case query.Has("status"):
			status, _ := strconv.Atoi(query.Get("status"))
			w.Header().Set("Location", query.Get("to"))
			w.WriteHeader(status)
		default:
			_, _ = io.WriteString(w, query.Get("say"))
		}
	}))
	t.Cleanup(f.server.Close)
	spec.BaseURL = f.server.URL + spec.BaseURL
	var err error
	if f.api, err = httpeffector.Open("shop", spec); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.api.Close)
	return f
}

// check makes a call, which must give a status and an output that holds part, after these requests.
func (f *fixture) check(arguments, status, part string, requests ...string) (output string) {
	f.Helper()
	result := f.api.Call(f.Context(), "request", jsontext.Value(arguments))
	f.mu.Lock()
	defer f.mu.Unlock()
	if string(result.Status) != status || !strings.Contains(string(result.Output), part) || fmt.Sprint(f.seen) != fmt.Sprint(requests) {
		f.Errorf("%s\n got %s %s after %q\nwant %s with %s after %q", arguments, result.Status, result.Output, f.seen, status, part, requests)
	}
	f.seen = nil
	return string(result.Output)
}

func TestRequest(t *testing.T) {
	f := start(t, tool.HTTPSpec{BaseURL: "/v1/", MaxBytes: 30})
	f.check(`{"method":"post","path":"orders/a%2Fb?x=1","query":{"n":9007199254740993,"l":["a b",true],"z":null},"body":{ "n": 1.10 }}`,
		"ok", `"body":null`, `POST /v1/orders/a%2Fb?l=a+b&l=true&n=9007199254740993&x=1 { "n": 1.10 }`)
	f.check(`{"method":"GET","path":"/a..b/é?say=[12345678901234567890.0]"}`, "ok", `"body":[12345678901234567890.0]`, "GET /v1/a..b/%C3%A9?say=%5B12345678901234567890.0%5D")
	f.check(`{"method":"GET","path":"/?say=%FF"}`, "ok", `"body":"/w==","encoding":"base64"`, "GET /v1/?say=%FF")
	long := strings.Repeat("1", 29)
	f.check(`{"method":"GET","path":"/?say=`+long+`é"}`, "ok", `"body":"`+long+`","truncated":true`, "GET /v1/?say="+long+"%C3%A9")
	f.check(`{"method":"TRACE","path":"/"}`, "error", "the method must be")
	f.check(`{"method":"GET","path":"/","headers":{}}`, "error", "headers")
	f.check(`{"method":"GET","path":"/","query":{"a":{}}}`, "error", "the query is not valid")

	form := start(t, tool.HTTPSpec{Headers: map[string]string{"content-type": "application/x-www-form-urlencoded"}})
	form.check(`{"method":"POST","path":"/","body":{"amount":500,"note":"a&b"}}`, "ok", "", "POST / amount=500&note=a%26b")
	form.check(`{"method":"POST","path":"/","body":"amount=500&tags[]=a"}`, "ok", "", "POST / amount=500&tags[]=a")
}

func TestStaysUnderItsBaseURL(t *testing.T) {
	f := start(t, tool.HTTPSpec{BaseURL: "/v1"})
	host := strings.TrimPrefix(f.server.URL, "http://")
	for _, path := range []string{
		"..", "/../x", "/a/../../x", "/%2e%2E/x", "/.%2e/x", "/%252e%252e/x", "/a%2f..%2f..%2fx", `/..\x`, `/a%5c..%5cx`, "/..;/x", "/.. /x",
		"/．．/x", "/%c0%ae%c0%ae/x", "/..%00/x", "/a\r\nX: y", "/a#b", "/%zz", "//" + host + "/x", f.server.URL + "/x", "http:x",
	} {
		f.check(fmt.Sprintf(`{"method":"GET","path":%q}`, path), "error", "the path")
	}
	f.check(`{"method":"GET","path":"@x"}`, "ok", "", "GET /v1/@x")

	f.check(`{"method":"GET","path":"/?status=302&to=/v1/b"}`, "ok", `"status":200`, "GET /v1/?status=302&to=%2Fv1%2Fb", "GET /v1/b")
	other := start(t, tool.HTTPSpec{})
	for _, to := range []string{"/x", "/v1x", "/v1/../x", "/v1/%2e%2e/x", other.server.URL + "/v1/x"} {
		result := f.api.Call(t.Context(), "request", fmt.Appendf(nil, `{"method":"GET","path":"/","query":{"status":302,"to":%q}}`, to))
		if !strings.Contains(string(result.Output), `"status":302`) {
			t.Errorf("a redirect to %s was followed: %s", to, result.Output)
		}
	}
}

func TestCredentialsAreNotEchoed(t *testing.T) {
	f := start(t, tool.HTTPSpec{BaseURL: "/?key=in/query", Headers: map[string]string{"Authorization": "Bearer top-secret", "Accept": "application/json"}})
	output := f.check(`{"method":"GET","path":"/","query":{"mirror":1,"key":"mine"}}`, "ok",
		`{"auth":"Bearer [redacted]","token":"[redacted]","accept":"application/json"}`, "GET /?key=in%2Fquery&mirror=1")
	if strings.Contains(output, "query") || strings.Contains(output, "session") {
		t.Errorf("a secret came back: %s", output)
	}
}

func TestOtherHeadersAreNotScrubbed(t *testing.T) {
	f := start(t, tool.HTTPSpec{Headers: map[string]string{"X-Account-Id": "100200"}})
	f.check(`{"method":"GET","path":"/?say=[41002003,100200]"}`, "ok", `"body":[41002003,100200]`, "GET /?say=%5B41002003%2C100200%5D")
}

func TestAWriteIsSentOnce(t *testing.T) {
	// With this header, net/http would repeat a request that fails on a connection it has used before.
	f := start(t, tool.HTTPSpec{Headers: map[string]string{"Idempotency-Key": "k"}})
	for _, method := range []string{"POST", "PUT", "DELETE"} {
		f.check(`{"method":"GET","path":"/"}`, "ok", "", "GET /")
		f.check(`{"method":"`+method+`","path":"/?drop"}`, "unknown", "may have taken effect", method+" /?drop=")
	}
	f.check(`{"method":"POST","path":"/?cut"}`, "unknown", "may have taken effect", "POST /?cut=")
	f.check(`{"method":"GET","path":"/?status=500"}`, "error", `"status":500`, "GET /?status=500")
	for status, want := range map[string]string{"201": "ok", "303": "ok", "307": "error", "409": "error", "500": "unknown", "503": "unknown", "524": "unknown", "502": "unknown", "504": "unknown"} {
		f.check(`{"method":"POST","path":"/?status=`+status+`&to=/"}`, want, `"status":`+status, "POST /?status="+status+"&to=%2F")
	}
}

func TestUnanswered(t *testing.T) {
	f := start(t, tool.HTTPSpec{Timeout: duration.Duration(50 * time.Millisecond)})
	if result := f.api.Call(t.Context(), "request", jsontext.Value(`{"method":"GET","path":"/?hang"}`)); result.Status != "error" {
		t.Errorf("a read that timed out is %s: %s", result.Status, result.Output)
	}
	down := start(t, tool.HTTPSpec{})
	down.server.Close()
	down.check(`{"method":"POST","path":"/"}`, "error", "refused")
	if down.api.Health() == nil {
		t.Error("a server that is down counts as healthy")
	}
}
