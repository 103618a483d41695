package console

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/server/console/signin"
	"github.com/deed/deed/internal/service/auth"
)

const (
	callbackPath = "/signin/oidc/callback"
	attemptTTL   = 10 * time.Minute
	// formLife is how long after its session has ended an open form can still be sent from the next.
	formLife = 7 * 24 * time.Hour
)

type signInPage struct {
	*frame
	Token     string
	Holder    auth.Caller // of the token
	OIDC      bool
	Next      string
	Cleartext bool // the browser may refuse the cookie
}

func (r *request) signInPage(next string) signInPage {
	return signInPage{
		frame: r.bareFrame("Sign in"), OIDC: r.settings.provider != nil, Next: next,
		Cleartext: r.TLS == nil && !config.IsLoopback(r.host()) && r.settings.url.Scheme == "http",
	}
}

// keepDestination remembers a page for a sign-in by link, which arrives knowing nothing of it.
func (r *request) keepDestination(path string) {
	path = localPath(path)
	if path != "/" {
		r.jar.set(nextCookie, path, auth.LinkTTL)
	}
}

// destination returns where signing in leads.
func (r *request) destination() string {
	return localPath(cmp.Or(r.FormValue("next"), r.jar.get(nextCookie)))
}

// showSignIn only looks at a link, which a chat's preview does too. Its button uses the link up.
func (c *Console) showSignIn(r *request) error {
	token := r.FormValue("token")
	if token == "" {
		if c.admit(r, auth.Oversee) == nil { // in another tab, meanwhile
			return r.redirect(r.destination())
		}
		return r.render("signin", r.signInPage(r.destination()))
	}
	holder, err := c.sessions.Preview(r.ctx(), token)
	if err != nil {
		return c.refuseSignIn(r, r.destination(), err)
	}
	page := r.signInPage(r.destination())
	page.Token, page.Holder = token, holder
	return r.render("signin", page)
}

func (c *Console) redeemLink(r *request) error {
	holder, err := c.sessions.Redeem(r.ctx(), r.field("token"))
	if err != nil {
		return c.refuseSignIn(r, r.destination(), err)
	}
	return c.enter(r, holder, r.destination())
}

var errNoOIDC = api.Problemf(http.StatusNotFound, "no identity provider is set up under console.oidc")

func (r *request) attempt(secret string) signin.Attempt {
	return signin.Attempt{Secret: secret, Callback: r.settings.url.String() + callbackPath}
}

func (c *Console) startOIDC(r *request) error {
	if r.settings.provider == nil {
		return errNoOIDC
	}
	attempt := r.attempt(rand.Text())
	to, err := r.settings.provider.Start(r.ctx(), attempt)
	if err != nil {
		return c.refuseSignIn(r, r.destination(), err)
	}
	r.keepDestination(r.destination()) // for when the attempt has expired
	r.jar.set(cookieOfAttempt(attempt.State()), attempt.Secret+" "+r.destination(), attemptTTL)
	return r.redirect(to)
}

// cookieOfAttempt keeps the attempts of several tabs apart.
func cookieOfAttempt(state string) string { return fmt.Sprintf("%s_%.8x", attemptCookie, state) }

func (c *Console) finishOIDC(r *request) error {
	if r.settings.provider == nil {
		return errNoOIDC
	}
	secret, next, _ := strings.Cut(r.jar.take(cookieOfAttempt(r.FormValue("state"))), " ")
	next = localPath(cmp.Or(next, r.destination()))
	person, err := r.settings.provider.Finish(r.ctx(), r.attempt(secret), r.URL.Query())
	if err != nil {
		return c.refuseSignIn(r, next, err)
	}
	return c.enter(r, person, next)
}

// refuseSignIn says why a sign-in failed, and offers another with the same destination.
func (c *Console) refuseSignIn(r *request, next string, failure error) error {
	if errors.Is(failure, signin.ErrProvider) {
		c.Log.Warn("a sign-in failed", "error", failure)
		failure = api.Problemf(http.StatusBadGateway, "%v, and the server's log says why", signin.ErrProvider)
	}
	return c.refuse(r, failure, func(_ *Console, r *request) error { return r.render("signin", r.signInPage(next)) })
}

// enter begins a session and goes on to next.
func (c *Console) enter(r *request, person auth.Caller, next string) error {
	secret, err := c.sessions.Begin(r.ctx(), person, r.settings.sessionTTL)
	if err != nil {
		return err
	}
	c.Log.Info("signed in to the console", "name", person.Name, "role", person.Role)
	r.jar.set(sessionCookie, secret, r.settings.sessionTTL)
	r.jar.set(browserCookie, cmp.Or(r.jar.get(browserCookie), rand.Text()), r.settings.sessionTTL+formLife)
	r.jar.take(nextCookie)
	return r.redirect(next)
}

func (c *Console) signOut(r *request) error {
	if err := c.sessions.End(r.ctx(), r.jar.take(sessionCookie)); err != nil && !errors.Is(err, auth.ErrEnded) {
		return err
	}
	r.jar.take(browserCookie)
	return r.redirect("/signin")
}

var pathOfPage = lazy.MustCompile(`^(/|(/\w[\w%.:~-]*)+)(\?[!-~]*)?$`)

// localPath returns a path of the console's own, or else that of the overview.
func localPath(path string) string { return cmp.Or(pathOfPage().FindString(path), "/") }
