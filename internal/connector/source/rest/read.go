package rest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/expr"
	"github.com/deed/deed/internal/core/outcome/query"
)

// Read follows a query's pages to the end.
func (s *Source) Read(ctx context.Context, q query.Query) ([]jsontext.Value, error) {
	if q.Get == "" {
		return nil, fmt.Errorf("this source cannot be read with %s", q.Connector())
	}
	first, err := s.URL(q.Get, q.Params)
	if err != nil {
		return nil, err
	}
	if q.Whole {
		return s.whole(ctx, first)
	}
	var list pager
	return Pages(first.String(), func(target string) (Page, error) {
		isFirst := target == first.String()
		if isFirst {
			list = pager{query: q}
		}
		u, err := url.Parse(target)
		if err != nil {
			return Page{}, withoutURL(err)
		}
		reply, err := s.Get(ctx, u)
		if isFirst && s.meansAbsent(q, err) {
			return Page{}, nil
		}
		if err != nil {
			return Page{}, err
		}
		records, err := recordsOf(q, reply.Body)
		if err != nil {
			return Page{}, fmt.Errorf("the answer does not hold the records: %w", err)
		}
		return list.page(u, reply, records)
	})
}

// URL fills in a path under the base URL. Parameters that the path does not name join the query string.
func (s *Source) URL(path string, params map[string]jsontext.Value) (*url.URL, error) {
	rest := maps.Clone(params)
	fill := func(text string, escape func(string) string) string {
		return query.FillPath(text, func(name string) string {
			delete(rest, name)
			return escape(query.Text(params[name]))
		})
	}
	path, fixed, _ := strings.Cut(path, "?")
	path = fill(path, url.PathEscape)
	if segments := strings.Split(path, "/"); slices.Contains(segments, ".") || slices.Contains(segments, "..") {
		return nil, errors.New("a path cannot have a segment that is only dots")
	}
	u := s.base.JoinPath(path)
	values, err := url.ParseQuery(u.RawQuery + "&" + fill(fixed, url.QueryEscape))
	if err != nil {
		return nil, errors.New("the query string is malformed; write a literal % as %25 and ; as %3B")
	}
	setParams(values, rest)
	u.RawQuery = values.Encode()
	return u, nil
}

// setParams repeats a parameter for each element of a list, and leaves out a blank one.
func setParams(values url.Values, params map[string]jsontext.Value) {
	for name, value := range params {
		var list []jsontext.Value
		if json.Unmarshal(value, &list) != nil {
			list = []jsontext.Value{value}
		}
		values.Del(name)
		for _, element := range slices.DeleteFunc(list, query.Blank) {
			values.Add(name, query.Text(element))
		}
	}
}

// meansAbsent tells a record that does not exist from a wrong address or a proxy's error page.
func (s *Source) meansAbsent(q query.Query, err error) bool {
	path, _, _ := strings.Cut(q.Get, "?")
	answer, ok := errors.AsType[*StatusError](err)
	if !ok || answer.Status != http.StatusNotFound && answer.Status != http.StatusGone || !strings.Contains(path, "{") {
		return false
	}
	return s.spec.NotFound == "absent" || s.spec.NotFound == "" && answer.Body.IsValid() && answer.Body.Kind() != '"'
}

func recordsOf(q query.Query, body jsontext.Value) ([]jsontext.Value, error) {
	found, err := evaluate(cmp.Or(q.Records, "body"), body)
	if err != nil {
		return nil, err
	}
	var records []jsontext.Value
	switch {
	case found.Kind() == '[':
		err = json.Unmarshal(found, &records)
	case found.Kind() == '{' && string(found) != "{}":
		records = append(records, found)
	default:
		err = errors.New("want a list or an object that is not empty")
	}
	records = slices.DeleteFunc(records, query.Blank)
	if problem := announced(body, "error", "errors"); err == nil && problem != "" && (len(records) == 0 || q.Records == "" && len(query.Members(body)) == 1) {
		err = fmt.Errorf("it has %s instead", problem)
	}
	return records, err
}

// announced returns the first of the body's members that has anything but an empty value.
func announced(body jsontext.Value, names ...string) string {
	top := query.Members(body)
	for _, name := range names {
		if !isEmpty(top[name]) {
			return name
		}
	}
	return ""
}

func isEmpty(value jsontext.Value) bool {
	if kind := value.Kind(); kind == '{' || kind == '[' {
		return len(bytes.TrimSpace(value[1:len(value)-1])) == 0
	}
	return slices.Contains([]string{"", "null", "false", "0", "-1"}, query.Text(value))
}

// compiled caches expressions by their source. They all come from configurations, so they are few.
var compiled sync.Map

func evaluate(source string, body jsontext.Value) (jsontext.Value, error) {
	cached, ok := compiled.Load(source)
	if !ok {
		program, err := query.CompileBody(source)
		if err != nil {
			return nil, err
		}
		cached, _ = compiled.LoadOrStore(source, program)
	}
	return cached.(*expr.Expr).JSON(expr.Vars{"body": body})
}

// Ping fetches the spec's ping path. Without one, any answer from the base URL will do that is
// neither a refusal of the credential nor a server's error.
func (s *Source) Ping(ctx context.Context) error {
	u, err := s.URL(s.spec.Ping, nil)
	if err == nil {
		_, err = s.Get(ctx, u)
	}
	answer, answered := errors.AsType[*StatusError](err)
	if s.spec.Ping == "" && (errors.Is(err, errNotJSON) || answered && answer.Status != http.StatusUnauthorized && answer.Status < http.StatusInternalServerError) {
		return nil
	}
	return err
}

// whole returns one answer as it came, in the form of an http tool's output.
func (s *Source) whole(ctx context.Context, u *url.URL) ([]jsontext.Value, error) {
	reply, err := s.Get(ctx, u)
	status := http.StatusOK
	if refusal, ok := errors.AsType[*StatusError](err); ok {
		status, reply.Body = refusal.Status, refusal.Body
	} else if errors.Is(err, errNotJSON) {
		reply.Body = jsontext.Value(`"not JSON"`)
	} else if err != nil {
		return nil, err
	}
	if !reply.Body.IsValid() || status != http.StatusOK && status != http.StatusNotFound {
		reply.Body = jsontext.Value("null")
	}
	headers := map[string]string{"link": strings.Join(reply.Header.Values("Link"), ", ")}
	text, err := json.Marshal(map[string]any{"status": status, "headers": headers, "body": reply.Body}, jsontext.AllowInvalidUTF8(true))
	return []jsontext.Value{text}, err
}
