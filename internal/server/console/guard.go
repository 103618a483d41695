package console

import (
	"context"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/browse"
)

const (
	maxForm     = 64 << 10
	formTimeout = 30 * time.Second
)

var securityHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"Cache-Control":                "no-store",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "same-origin",
	"X-Content-Type-Options":       "nosniff",
	"X-Frame-Options":              "DENY",
}

// A request has passed the guard. On a route that needs a session, it has a caller who may use it.
type request struct {
	*http.Request
	w        http.ResponseWriter
	settings *settings
	now      time.Time
	jar      jar

	caller auth.Caller
	read   browse.Reader
	csrf   string
	// refusal is why what the person has just tried was not done. It is shown above the page.
	refusal *api.Problem
	flash   string // what has just been done, if this request did it
}

func (r *request) ctx() context.Context { return r.Context() }

func (r *request) id() string { return r.PathValue("id") }

// field returns a field of the posted form, with a browser's line ends undone.
func (r *request) field(name string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(r.PostForm.Get(name), "\r\n", "\n"), "\uFFFD")
}

func (r *request) note() string { return strings.TrimSpace(r.field("note")) }

// page returns the path of the page that is asked for, or that a posted form is on.
func (r *request) page() string {
	if r.Method != http.MethodPost {
		return r.URL.EscapedPath()
	}
	if home := r.field("home"); home != "" {
		return localPath(home)
	}
	section, _, _ := strings.Cut(r.URL.Path[1:], "/")
	switch section {
	case "inbox", "actions", "runs":
		return "/" + section + "/" + url.PathEscape(r.id())
	case "signin", "signout":
		return "/"
	}
	return localPath("/" + section)
}

func (r *request) redirect(to string) error {
	http.Redirect(r.w, r.Request, to, http.StatusSeeOther)
	return nil
}

func (c *Console) guarded(route Route) http.HandlerFunc {
	return func(w http.ResponseWriter, incoming *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}
		r := &request{Request: incoming, w: w, settings: c.settings.Load(), now: c.Ledger.Now().UTC()}
		r.jar = jar{w: w, r: incoming, secure: !r.plainLoopback(), suffix: string(c.Ledger.Key().Tag("console cookies")[:6])}
		if !r.knownHost() {
			http.Error(w, "The console does not answer to this host name. To use it, set console.url in the config.", http.StatusMisdirectedRequest)
			return
		}
		err := r.readForm()
		if err == nil && route.May != nil {
			err = c.admit(r, route.May)
		}
		if err == nil {
			err = route.serve(c, r)
		}
		if err != nil {
			c.fail(r, err)
		}
	}
}

func (r *request) host() string { return (&url.URL{Host: r.Host}).Hostname() }

// knownHost refuses a name that somebody else's DNS may have pointed here. An address cannot be.
func (r *request) knownHost() bool {
	_, err := netip.ParseAddr(r.host())
	return err == nil || config.IsLoopback(r.host()) || strings.EqualFold(r.host(), r.settings.url.Hostname())
}

// plainLoopback reports whether the browser is on this machine and speaks plain HTTP. A proxy that
// ends TLS looks the same from here, but then the config's URL says https.
func (r *request) plainLoopback() bool {
	return r.TLS == nil && config.IsLoopback(r.host()) && r.settings.url.Scheme == "http"
}

func (r *request) readForm() error {
	if r.settings.origins.Check(r.Request) != nil {
		return api.Problemf(http.StatusForbidden, "this form was sent from another site")
	}
	if r.Method != http.MethodPost {
		return nil
	}
	connection := http.NewResponseController(r.w)
	_ = connection.SetReadDeadline(time.Now().Add(formTimeout))
	r.Body = http.MaxBytesReader(r.w, r.Body, maxForm)
	if r.ParseForm() != nil {
		return api.Problemf(http.StatusBadRequest, "the form is malformed, or over %d KiB; go back and shorten it", maxForm>>10)
	}
	_ = connection.SetReadDeadline(time.Time{})
	return nil
}

var errSignedOut = api.Problemf(http.StatusUnauthorized, "you are not signed in, so nothing was changed")

func (c *Console) admit(r *request, may auth.Permission) (err error) {
	r.caller, err = c.sessions.Caller(r.ctx(), r.jar.get(sessionCookie))
	if errors.Is(err, auth.ErrEnded) {
		return errSignedOut
	} else if err != nil {
		return err
	}
	r.caller = c.Auth.InTeams(r.caller)
	r.read = c.Browse.As(r.ctx(), r.caller)
	// The token outlasts the session, so a form that is open still works after signing in again in another tab.
	r.csrf = string(c.Ledger.Key().Tag("console form", r.jar.get(browserCookie), r.caller.Name))
	if r.Method == http.MethodPost && subtle.ConstantTimeCompare([]byte(r.field("csrf")), []byte(r.csrf)) != 1 {
		return api.Problemf(http.StatusForbidden, "this form is from another session; reload the page and send it again")
	}
	return r.caller.May(may)
}

// ofAllTeams keeps a page that concerns every team from the people of one.
func ofAllTeams(page func(*Console, *request) error) func(*Console, *request) error {
	return func(c *Console, r *request) error {
		if err := r.caller.MaySeeAll(); err != nil {
			return err
		}
		return page(c, r)
	}
}

// The console's cookies.
const (
	sessionCookie  = "session"
	browserCookie  = "browser"  // a secret that stays the same from one session to the next
	nextCookie     = "next"     // the page that was asked for while signed out
	attemptCookie  = "attempt"  // an OIDC sign-in under way; each has a cookie of its own
	flashCookie    = "flash"    // what was just done, for the next page to say
	answeredCookie = "answered" // the item that was just answered, for the next page to forget its note
)

// A jar holds a request's cookies. Browsers share cookies between ports, so the names end in a
// suffix that is this ledger's own.
type jar struct {
	w      http.ResponseWriter
	r      *http.Request
	secure bool
	suffix string
}

func (j jar) name(cookie string) string {
	name := "deed_" + cookie + "_" + j.suffix
	if j.secure {
		return "__Host-" + name // which no other host of the domain can set
	}
	return name
}

func (j jar) get(cookie string) string {
	found, err := j.r.Cookie(j.name(cookie))
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(found.Value)
	return value
}

// set uses SameSite=Lax, so that a link in a notification opens signed in.
func (j jar) set(cookie, value string, ttl time.Duration) {
	http.SetCookie(j.w, &http.Cookie{
		Name: j.name(cookie), Value: url.QueryEscape(value), Path: "/", MaxAge: int(ttl / time.Second),
		Secure: j.secure, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}

// take returns a cookie and removes it.
func (j jar) take(cookie string) string {
	value := j.get(cookie)
	if value != "" {
		j.set(cookie, "", -time.Second)
	}
	return value
}
