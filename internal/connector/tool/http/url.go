package http

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"

	"github.com/deed/deed/internal/base/lazy"
)

var (
	errOutside = errors.New("the path must lie under the API's base URL: no scheme, host, fragment or .. segment, however encoded")

	escape = lazy.MustCompile(`%[0-9A-Fa-f]{2}`)
	// climbing matches a segment that some server reads as "..": servers differ on backslashes,
	// path parameters, and trailing dots and spaces.
	climbing = lazy.MustCompile(`(^|[/\\]) *\.\.[. ]*($|[/\\;?#])`)
)

// resolve returns the URL of a path under base. The base's own query parameters cannot be replaced.
func resolve(base *url.URL, path string, query map[string]jsontext.Value) (*url.URL, error) {
	ref, err := url.Parse(path)
	if err != nil {
		return nil, fmt.Errorf("the path is not valid: %w", errors.Unwrap(err))
	}
	if ref.Scheme != "" || strings.HasPrefix(path, "//") || strings.Contains(path, "#") || !stays(ref.Path) {
		return nil, errOutside
	}
	target := *base
	if ref.Path != "" {
		target.RawPath = strings.TrimSuffix(base.EscapedPath(), "/") + "/" + strings.TrimPrefix(ref.EscapedPath(), "/")
		if target.Path, err = url.PathUnescape(target.RawPath); err != nil {
			return nil, err
		}
	}
	values, err := url.ParseQuery(ref.RawQuery)
	if err == nil {
		err = addValues(values, query)
	}
	if err != nil {
		return nil, fmt.Errorf("the query is not valid: %w", err)
	}
	for name, fixed := range base.Query() {
		values[name] = fixed
	}
	target.RawQuery = values.Encode()
	return &target, nil
}

// stays reports whether a path cannot climb, however often a chain of servers decodes it.
func stays(path string) bool {
	const mostDecodings = 4
	for range mostDecodings {
		if !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) || climbing().MatchString(norm.NFKC.String(path)) {
			return false
		}
		if !escape().MatchString(path) {
			return true
		}
		path = escape().ReplaceAllStringFunc(path, func(e string) string {
			b, _ := strconv.ParseUint(e[1:], 16, 8)
			return string([]byte{byte(b)})
		})
	}
	return false
}

// within reports whether a redirect's target is under base.
func within(base, target *url.URL) bool {
	return target.Scheme == base.Scheme && strings.EqualFold(target.Host, base.Host) && stays(target.Path) &&
		strings.HasPrefix(target.EscapedPath()+"/", strings.TrimSuffix(base.EscapedPath(), "/")+"/")
}

// addValues adds parameters, each a scalar or a list of them. Numbers keep their digits.
func addValues(values url.Values, members map[string]jsontext.Value) error {
	for name, member := range members {
		var items []jsontext.Value
		if json.Unmarshal(member, &items) != nil {
			items = []jsontext.Value{member}
		}
		for _, item := range items {
			switch item.Kind() {
			case '{', '[':
				return fmt.Errorf("%s must be a string, a number, a boolean or a list of those", name)
			case '"':
				item, _ = jsontext.AppendUnquote(nil, item)
				values.Add(name, string(item))
			case '0', 't', 'f':
				values.Add(name, string(item))
			}
		}
	}
	return nil
}
