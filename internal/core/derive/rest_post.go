package derive

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/deed/deed/internal/core/outcome/query"
)

// A Post says how the answer to a POST leads to the record that it made.
type Post struct {
	Path  string `json:"path"`
	Scope string `json:"scope,omitempty"` // the query string that its reads need
	// The base URL's path may hold a secret, so it is known by its number of segments and its digest.
	Depth int    `json:"depth,omitzero"`
	Base  string `json:"base"`
	// Item is the parameter that the API's description has under Path, or "-" if it has none.
	Item string `json:"item,omitempty"`
	// Several says that the request makes other records too, so that its answer leads to none of them.
	Several bool `json:"several,omitzero"`
}

// mostLocations is how many places a new record is looked for at, besides its list.
const mostLocations = 4

// reads returns the places at which a receipt says, or suggests, that the new record is.
func (p *Post) reads(r receipt, part *Part) (reads []Read) {
	if p.Several {
		return nil
	}
	ending := pathEnding().FindString(p.Path)
	list := strings.TrimSuffix(p.Path, ending)
	add := func(path string, sure, guess bool) {
		read := Read{Query: get(path + p.Scope), Sure: sure, Guess: guess, Late: true}
		isNew := !slices.ContainsFunc(reads, func(other Read) bool { return other.Query.Get == read.Query.Get })
		if segments := segmentsOf(path); isNew && len(reads) < mostLocations && !slices.Contains(segments, "..") && !slices.Contains(segments, ".") {
			reads = append(reads, read)
		}
	}
	if path := p.under(r.location); path != "" && path != p.Path {
		isOfKind := slices.ContainsFunc(segmentsOf(path), func(segment string) bool { return sameNoun(segment, part.Noun) })
		if isOfKind || !r.accepted { // or it leads to a job, which may only repeat the request
			add(path, isOfKind && !r.accepted, !isOfKind)
		}
	}
	for _, link := range []value{r.record.get("url"), r.record.get("self"), r.record.get("href"), recordOf(r.record.get("links"))["self"]} {
		isAsked := slices.ContainsFunc(part.Fields, func(f Field) bool { return identical(f.Value, link) })
		if path := p.under(query.Text(link)); path != "" && !isAsked && slices.ContainsFunc(segmentsOf(path), func(segment string) bool { return sameNoun(segment, part.Noun) }) {
			add(path, strings.HasPrefix(path, list+"/"), false)
		}
	}
	switch id := r.valueFor(p.Item, part.Noun); {
	case p.Item == "-":
	case id != "":
		add(list+"/"+url.PathEscape(id)+ending, true, false)
	default:
		for _, name := range []string{"number", "iid", "id", "uuid", "gid", "sid", "key", "slug", "name", "username"} {
			if id := r.member(name, part.Noun); id != "" {
				add(list+"/"+url.PathEscape(id)+ending, false, false)
			}
		}
	}
	return reads
}

// under returns a link's path under the base URL, or "". Its host does not matter, since an API
// behind a proxy has another name for itself, and the read goes to the base URL in any case.
func (p *Post) under(link string) string {
	u, err := url.Parse(link)
	if err != nil || !strings.HasPrefix(u.Path, "/") {
		return ""
	}
	segments := segmentsOf(u.EscapedPath())
	switch {
	case len(segments) > p.Depth && digest(segments[:p.Depth]...) == p.Base:
		segments = segments[p.Depth:]
	case u.Host != "" || !strings.HasPrefix(u.EscapedPath(), strings.TrimSuffix(p.Path, "/")+"/"):
		return ""
	}
	if verbIn(segments[len(segments)-1], http.MethodGet, len(segments) > 1 && isPlural(segments[len(segments)-2])) != "" {
		return ""
	}
	if strings.HasSuffix(u.Path, "/") {
		segments = append(segments, "")
	}
	return "/" + strings.Join(segments, "/")
}
