package console

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/view"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

//go:embed templates static
var files embed.FS

// templates are parsed on first use, so that commands without a console do not pay for them.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"asset": assetURL, "text": visibleText,
		"line": func(text string) string { return view.Line(text, longestName) }, "money": view.Money, "tokens": view.Tokens, "searched": func() string { return view.Searched },
		"count": count, "plural": plural, "sentence": sentence, "words": words, "badge": badgeOf,
		"stamp": stamp, "since": since, "length": func(d time.Duration) string { return duration.Duration(d).String() }, "short": short, "lower": strings.ToLower,
	}).ParseFS(files, "templates/*.html"))
})

// assetURL changes with the file, which can therefore be cached for good.
func assetURL(name string) (string, error) {
	content, err := files.ReadFile("static/" + name)
	return fmt.Sprintf("/static/%s?v=%.6x", name, sha256.Sum256(content)), err
}

func (*Console) static(r *request) error {
	name := path.Join("static", path.Base(r.PathValue("name")))
	if info, err := fs.Stat(files, name); err != nil || info.IsDir() {
		return api.Problemf(http.StatusNotFound, "there is no such file")
	}
	r.w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	http.ServeFileFS(r.w, r.Request, files, name)
	return nil
}

// A frame is what surrounds every page. Each page's data embeds one.
type frame struct {
	Title, Section string
	Caller         auth.Caller // zero outside a session
	CSRF           string
	Now            time.Time
	URL            string // of the server, for agents
	Flash          string
	Answered       string // the id of the item that has just been
	Refusal        *api.Problem
	Refused        *refusedForm // nil unless the page answers a form that was refused
	Answerable     bool         // the page has the form of an answer

	Waiting      store.Waiting
	ChangedTools int
	Latest       []action.State // the newest action, if there has ever been one
	// The script fetches Refresh whenever the log has grown past Size, and swaps the live parts.
	Refresh string
	Size    int64
}

func (f *frame) MayAnswer() bool     { return f.Caller.May(auth.Answer) == nil }
func (f *frame) MayAudit() bool      { return f.Caller.May(auth.Audit) == nil }
func (f *frame) MayAdminister() bool { return f.Caller.May(auth.Administer) == nil }

// Open counts the items of the inbox.
func (f *frame) Open() int64 {
	return f.Waiting.Holds + f.Waiting.Reviews + f.Waiting.Unaccounted + f.Waiting.Replies + int64(f.ChangedTools)
}

type navLink struct {
	Path, Label, Key string
}

// Nav returns the pages that the caller may open.
func (f *frame) Nav() []navLink {
	links := []navLink{
		{"/", "Overview", "o"}, {"/inbox", "Inbox", "i"}, {"/actions", "Actions", "a"},
		{"/agents", "Agents", "g"}, {"/tools", "Tools", "t"},
		{"/sources", "Sources", "s"}, {"/keys", "Keys", "k"}, {"/ledger", "Ledger", "l"},
	}
	closed := map[string]bool{"/keys": !f.MayAudit(), "/sources": f.Caller.InTeam(), "/ledger": f.Caller.InTeam()}
	return slices.DeleteFunc(links, func(link navLink) bool { return closed[link.Path] })
}

func (r *request) bareFrame(title string) *frame {
	f := &frame{Title: title, Now: r.now, Refusal: r.refusal, URL: r.settings.url.String()}
	if r.refusal != nil && r.Method == http.MethodPost {
		f.Refused = &refusedForm{Page: r.page(), Problem: r.refusal, request: r}
	}
	return f
}

// frame must be read before the page's own data, or an event between the two would go unnoticed.
func (r *request) frame(section, title string) (*frame, error) {
	f := r.bareFrame(title)
	f.Section, f.Caller, f.CSRF = section, r.caller, r.csrf
	if !r.fromScript() {
		f.Flash, f.Answered = cmp.Or(r.flash, r.jar.take(flashCookie)), r.jar.take(answeredCookie)
	}
	size, errSize := r.read.Size()
	waiting, errWaiting := r.read.Waiting()
	latest, errLatest := r.read.Latest()
	changed, errChanged := r.read.ChangedTools()
	f.Size, f.Waiting, f.Latest, f.ChangedTools = size, waiting, latest, len(changed)
	return f, errors.Join(errSize, errWaiting, errLatest, errChanged)
}

func (r *request) fromScript() bool { return r.Header.Get("Deed-Live") != "" }

// render writes nothing if it fails.
func (r *request) render(page string, data any) error {
	var html bytes.Buffer
	if err := templates().ExecuteTemplate(&html, page+".html", data); err != nil {
		return err
	}
	r.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if r.refusal != nil {
		r.w.WriteHeader(r.refusal.Status)
	}
	_, _ = html.WriteTo(r.w) // the browser has gone
	return nil
}

// done goes on to a page, which says once what was done.
func (r *request) done(to, format string, args ...any) error {
	r.jar.set(flashCookie, view.Line(fmt.Sprintf(format, args...), 300), time.Minute)
	return r.redirect(to)
}

// refuse shows a page under the reason why a form was not accepted, if err is such a reason.
func (c *Console) refuse(r *request, err error, page func(*Console, *request) error) error {
	if !errors.As(err, &r.refusal) {
		return err
	}
	return page(c, r)
}

func (c *Console) fail(r *request, err error) {
	switch {
	case errors.Is(err, errSignedOut) && r.Method == http.MethodGet && !r.fromScript():
		r.keepDestination(r.URL.RequestURI())
		_ = r.redirect("/signin?next=" + url.QueryEscape(r.URL.RequestURI()))
		return
	case errors.Is(err, errSignedOut) && r.Method == http.MethodPost:
		r.refusal = errSignedOut
		r.keepDestination(r.page())
		_ = r.render("signin", r.signInPage(r.page()))
		return
	case errors.Is(r.ctx().Err(), context.Canceled):
		return
	case errors.As(err, &r.refusal):
	case errors.Is(err, store.ErrNotFound):
		r.refusal = api.Problemf(http.StatusNotFound, "there is nothing at this address")
	default:
		c.Log.Error("a page of the console failed", "route", r.Pattern, "error", err)
		r.refusal = api.Problemf(http.StatusInternalServerError, "this page failed, and the server's log says why")
		if errors.Is(err, ledger.ErrUnavailable) || errors.Is(err, store.ErrBehind) {
			r.refusal = api.Problemf(http.StatusServiceUnavailable, "the ledger cannot be written just now; try again")
		} else if errors.Is(err, store.ErrCorrupt) {
			r.refusal.Detail = err.Error()
		}
	}
	if err := r.render("error", r.bareFrame(r.refusal.Title)); err != nil {
		http.Error(r.w, r.refusal.Detail, r.refusal.Status)
	}
}

// download answers with a file that fill writes. An error before its first byte is returned, to become a
// page. After that the connection is cut, so that a part cannot be taken for the whole.
func (c *Console) download(r *request, name, media string, fill func(io.Writer) error) error {
	file := &attachment{w: r.w, name: name, media: media}
	err := fill(file)
	if err == nil || !file.started {
		return err
	}
	if r.ctx().Err() == nil {
		c.Log.Error("cannot finish a download", "route", r.Pattern, "error", err)
	}
	panic(http.ErrAbortHandler)
}

// An attachment sends its headers with its first byte.
type attachment struct {
	w           http.ResponseWriter
	name, media string
	started     bool
}

func (a *attachment) Write(p []byte) (int, error) {
	if !a.started {
		a.w.Header().Set("Content-Type", a.media)
		a.w.Header().Set("Content-Disposition", fmt.Sprintf("attachment; filename=%q", a.name))
		a.started = true
	}
	return a.w.Write(p)
}

// A refusedForm is what a person sent in vain, for the page to put back. Its methods take nil for a
// form that was not sent, which has nothing in it.
type refusedForm struct {
	Page    string // that it was on
	Problem *api.Problem
	request *request
}

// To returns the form if it was sent to a path.
func (f *refusedForm) To(path string) *refusedForm {
	if f == nil || f.request.URL.Path != path {
		return nil
	}
	return f
}

// About returns the form if it concerns what has this id or name.
func (f *refusedForm) About(subject string) *refusedForm {
	if f == nil || cmp.Or(f.request.id(), f.Field("name")) != subject {
		return nil
	}
	return f
}

func (f *refusedForm) Field(name string) string {
	if f == nil {
		return ""
	}
	return f.request.field(name)
}
