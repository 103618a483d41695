package rest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A pager leads one read from page to page, and says when its list is whole.
//
// The query's own next comes first. Where that gives nothing, the answer is searched for signs that
// the list goes on. A link is followed, and so is a cursor, an offset or a page number whose parameter
// is a matter of convention. Any other sign is an error, since part of a list proves nothing.
type pager struct {
	query query.Query

	pages, listed     int  // so far; listed counts records before the query's expression filters them
	total, totalPages sign // the last that were stated

	previous []jsontext.Value // the records of the page before
	guessed  sign             // what led to this page, if a convention gave its parameter
}

// page returns what an answer adds to the list.
func (p *pager) page(current *url.URL, reply Reply, records []jsontext.Value) (Page, error) {
	page := Page{Records: records, Steady: true}
	if p.query.Next == "null" {
		return page, nil
	}
	around := readEnvelope(p.query.Records, reply, records)
	next, err := p.next(current, reply, around)
	if err != nil {
		return Page{}, err
	}
	if next != nil {
		page.Next, page.Steady = next.String(), p.followsLastID(current, next, around.items)
	}
	// Of several lists, one may be of related records, which each page repeats.
	if len(around.places) == 1 && (next != nil || p.pages > 1) {
		page.marks = marksOf(around.items)
	}
	return page, nil
}

// followsLastID reports whether the next page is asked for by the id of this one's last record. A small
// number may be an offset that happens to equal it.
func (p *pager) followsLastID(current, next *url.URL, items []jsontext.Value) bool {
	if len(items) == 0 {
		return false
	}
	id := query.Text(idOf(query.Members(items[len(items)-1])))
	if n, err := strconv.Atoi(id); id == "" || err == nil && n <= p.listed+1 {
		return false
	}
	changed := next.Query()
	maps.DeleteFunc(changed, func(name string, values []string) bool { return slices.Equal(values, current.Query()[name]) })
	for name, values := range changed {
		if word := normal(name); slices.Contains(values, id) && !offsetName().MatchString(word) && !pageName().MatchString(word) {
			return true
		}
	}
	return false
}

// next returns the URL of the page after this one, or nil at the end.
func (p *pager) next(current *url.URL, reply Reply, page envelope) (*url.URL, error) {
	p.pages++
	p.listed += len(page.items)
	p.total, p.totalPages = cmp.Or(page.largest(total), p.total), cmp.Or(page.largest(totalPages), p.totalPages)
	if p.ignored(page) {
		return nil, p.unfollowed(p.guessed)
	}
	if p.isFull(page) {
		page.signs = append(page.signs, sign{kind: more, path: page.largest(pageSize).path})
	}
	p.previous, p.guessed = page.items, sign{}

	target, err := configuredNext(p.query.Next, current, reply.Body)
	if err == nil && target == "" {
		target, err = p.conventionalNext(current, page)
	}
	if err != nil || target == "" {
		return nil, err
	}
	next, err := current.Parse(target)
	if err != nil {
		return nil, errors.New("the link to the next page is not a URL")
	}
	return next, nil
}

// isFull reports whether a page holds as many records as it says that it can, in a list that has no
// other way to tell where it ends.
func (p *pager) isFull(page envelope) bool {
	size := page.largest(pageSize).number()
	counting := p.pages == 1 || p.guessed.kind == offset || p.guessed.kind == pageNumber
	tells := p.query.Next != "" || p.total != sign{} || p.totalPages != sign{} || page.has(end) || page.has(noNext)
	return size > 0 && len(page.items) == size && counting && !tells && !page.single
}

// ignored reports whether the API took no notice of a guessed parameter, and sent the same page again.
// Some APIs end a list with an empty page that repeats its cursor, which is not that.
func (p *pager) ignored(page envelope) bool {
	if p.guessed == (sign{}) {
		return false
	}
	sameRecords := slices.EqualFunc(page.items, p.previous, func(a, b jsontext.Value) bool { return bytes.Equal(a, b) })
	sameCursor := p.guessed.kind == cursor && slices.Contains(page.signs, p.guessed)
	if len(page.items) == 0 {
		return sameRecords && sameCursor
	}
	return sameRecords || sameCursor
}

func configuredNext(expression string, current *url.URL, body jsontext.Value) (string, error) {
	if expression == "" {
		return "", nil
	}
	next, err := evaluate(expression, body)
	if err != nil {
		return "", fmt.Errorf("next: %w", err)
	}
	switch next.Kind() {
	case '"':
		return query.Text(next), nil
	case 'n', 'f':
		return "", nil
	case '{':
		params := query.Members(next)
		if len(params) == 0 || slices.ContainsFunc(slices.Collect(maps.Values(params)), query.Blank) {
			return "", nil
		}
		values := current.Query()
		setParams(values, params)
		return "?" + values.Encode(), nil
	}
	return "", errors.New("next: want a URL, a map of parameters, or null")
}

func (p *pager) conventionalNext(current *url.URL, page envelope) (string, error) {
	beyond := p.pointingBeyond(current, page)
	switch {
	case len(beyond) == 0:
		return "", nil
	case page.single:
		return "", fmt.Errorf("the answer's %s says that it is a page of a list; give records, such as body.data, to say where the list is", beyond[0].path)
	}
	for _, s := range beyond {
		if s.kind == link && leadsOn(current, s.value) {
			return s.value, nil
		}
	}
	// A cursor is exact. Counting on is right only if the list holds still, so it comes second.
	for _, s := range slices.Concat(beyond, p.counting(page)) {
		if s.parameter != "" {
			p.guessed = s
			values := current.Query()
			values.Set(s.parameter, s.value)
			return "?" + values.Encode(), nil
		}
	}
	return "", p.unfollowed(beyond[0])
}

func leadsOn(current *url.URL, target string) bool {
	next, err := current.Parse(target)
	return err == nil && sameOrigin(current, next) == nil
}

// pointingBeyond returns the signs of a page that point past what has been read.
func (p *pager) pointingBeyond(current *url.URL, page envelope) []sign {
	// Many APIs give a cursor or a link on the last page too, beside a flag that says that it is the last.
	ended := page.has(end) && !page.has(more)
	counted := p.total != sign{} && p.total.number() <= p.listed
	var beyond []sign
	for _, s := range page.signs {
		switch {
		case s.kind == more,
			s.kind == link && (!ended || s.path == linkHeader),
			s.kind == cursor && !ended && !wasSent(current, s),
			// A numeric offset is either where this page starts or where the next one does.
			s.kind == offset && s.name == "offset" && !ended && !counted && s.number() >= max(p.listed, 1) && !wasSent(current, s):
			beyond = append(beyond, s)
		}
	}
	if p.total.number() > p.listed {
		beyond = append(beyond, p.total)
	}
	if p.totalPages.number() > p.pages {
		beyond = append(beyond, p.totalPages)
	}
	return beyond
}

var positionName = lazy.MustCompile(`cursor|token|after|offset|marker|continu|bookmark|scroll|start`)

// wasSent reports whether a sign only repeats the position that the page was asked for by.
func wasSent(current *url.URL, s sign) bool {
	for name, values := range current.Query() {
		if positionName().MatchString(normal(name)) && slices.Contains(values, s.value) {
			return true
		}
	}
	return false
}

// counting returns the ways to go on that follow from where a page says that it is.
func (p *pager) counting(page envelope) []sign {
	if len(page.items) == 0 {
		return nil
	}
	var ways []sign
	for _, s := range page.signs {
		switch {
		case s.kind == offset && (s.number() == p.listed-len(page.items) || s.number() == p.listed):
			s.parameter, s.value = s.name, strconv.Itoa(p.listed)
		case s.kind == pageNumber && (s.number() == p.pages || s.number() == p.pages-1):
			s.parameter, s.value = "page", strconv.Itoa(s.number()+1)
		case s.kind == listObject:
			s.parameter, s.value = "starting_after", query.Text(query.Members(page.items[len(page.items)-1])["id"])
		default:
			continue
		}
		if s.value != "" {
			ways = append(ways, s)
		}
	}
	return ways
}

func (p *pager) unfollowed(s sign) error {
	if s.kind == link {
		return fmt.Errorf("the answer's %s says that the list goes on, but %w; give next to follow it on this one", s.path, errOtherOrigin)
	}
	if p.query.Next != "" {
		return fmt.Errorf(`the answer's %s says that the list goes on, and next gives no page; correct next, or write next: "null" if one page is all`, s.path)
	}
	return fmt.Errorf(`the answer's %s says that the list goes on; give next to follow it, or next: "null" if one page is all`, s.path)
}
