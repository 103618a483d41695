package httpapi

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/service/loadshed"
)

const (
	maxBody           = loadshed.MaxBody
	maxDepth          = 256
	maxIdempotencyKey = 255
)

// decode reads the body strictly, and binds the caller to the request's Idempotency-Key.
func (r *request) decode(into any, repairUTF8 bool) error {
	body, err := r.body()
	if err != nil {
		return err
	}
	if value := jsontext.Value(body); repairUTF8 && !value.IsValid() && value.IsValid(jsontext.AllowInvalidUTF8(true)) {
		if value.Format(jsontext.AllowInvalidUTF8(true)) == nil {
			body = value
		}
	}
	if err := json.Unmarshal(body, into, json.RejectUnknownMembers(true)); err != nil {
		return explain(err)
	}
	if key := r.Header.Get("Idempotency-Key"); len(key) > maxIdempotencyKey {
		return api.Problemf(http.StatusBadRequest, "the Idempotency-Key is longer than %d bytes", maxIdempotencyKey)
	} else if key != "" {
		r.caller = r.auth.Idempotent(r.caller, key, r.URL.Path, body)
	}
	return nil
}

func (r *request) body() ([]byte, error) {
	if r.ContentLength > maxBody {
		return nil, tooLarge()
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	switch {
	case err != nil:
		return nil, api.Problemf(http.StatusRequestTimeout, "the body did not arrive whole")
	case len(body) > maxBody:
		return nil, tooLarge()
	case len(bytes.TrimSpace(body)) == 0:
		return []byte("{}"), nil
	}
	// Only a byte order mark begins with such a byte. Any other body keeps its bytes.
	if body[0] >= 0xEF {
		if body, err = plaintext.Decode(body); err != nil {
			return nil, api.Problemf(http.StatusBadRequest, "the body: %v", err)
		}
	}
	if jsondoc.Deeper(body, maxDepth) {
		return nil, api.Problemf(http.StatusBadRequest, "the body is nested more than %d levels deep", maxDepth)
	}
	return body, nil
}

func tooLarge() error {
	return api.Problemf(http.StatusRequestEntityTooLarge, "the body is larger than %d MiB", maxBody>>20)
}

// explain words a decoding error for someone who has the request, and not our Go types, before them.
func explain(err error) error {
	var at jsontext.Pointer
	cause := err.Error()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		at, cause = syntax.JSONPointer, fmt.Sprintf("malformed JSON at byte %d: %v", syntax.ByteOffset, syntax.Err)
		if errors.Is(err, jsontext.ErrDuplicateName) {
			cause = "duplicate key"
		}
	} else if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		at, cause = semantic.JSONPointer, "it must be "+describe(semantic.GoType)
		if errors.Is(err, json.ErrUnknownName) {
			cause = "unknown member; " + offer(at.LastToken(), members(semantic.GoType))
		}
	}
	field := strings.Join(slices.Collect(at.Tokens()), ".")
	if field == "" {
		field = "the body"
	}
	problem := api.Problemf(http.StatusBadRequest, "%.200s: %s", field, cause)
	problem.Field = fmt.Sprintf("%.200s", at)
	return problem
}

func describe(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return "a time such as 2026-01-31T09:00:00Z"
	case t.Kind() == reflect.String:
		return "a string"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "an array"
	case t.Kind() == reflect.Array:
		return "a hash in lower-case hex"
	case t.Kind() == reflect.Struct || t.Kind() == reflect.Map:
		return "a JSON object"
	}
	return "a whole number"
}

func members(t reflect.Type) (names []string) {
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// offer suggests the choice that a wrong word is closest to, or lists them all.
func offer(wrong string, choices []string) string {
	if len(choices) == 0 {
		return "this route takes none"
	}
	if closest := plaintext.Closest(wrong, choices); closest != "" {
		return fmt.Sprintf("did you mean %q?", closest)
	}
	return "use " + strings.Join(choices, ", ")
}

// checkQuery refuses what a route does not know, because a filter that is silently ignored gives a
// wrong answer that looks right.
func checkQuery(raw string, known []Parameter) error {
	query, err := url.ParseQuery(raw)
	if err != nil {
		return api.Problemf(http.StatusBadRequest, "the query string: %v", err)
	}
	for name, values := range query {
		i := slices.IndexFunc(known, func(p Parameter) bool { return p.Name == name })
		switch {
		case i < 0:
			names := make([]string, len(known))
			for i, p := range known {
				names[i] = p.Name
			}
			return badParameter(name, "unknown parameter; "+offer(name, names))
		case len(values) > 1:
			return badParameter(name, "it is given more than once")
		case known[i].Values != nil && values[0] != "" && !slices.Contains(known[i].Values, values[0]):
			return badParameter(name, "unknown value; "+offer(values[0], known[i].Values))
		}
	}
	return nil
}

func badParameter(name, cause string) error {
	return api.Problemf(http.StatusBadRequest, "%.200s: %s", name, cause)
}

// limit reads the size of a page.
func (r *request) limit() (int, error) {
	n, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("limit"), strconv.Itoa(defaultPage)))
	if err != nil || n < 1 || n > maxPage {
		return 0, badParameter("limit", fmt.Sprintf("it must be a number from 1 to %d", maxPage))
	}
	return n, nil
}

// instant reads a parameter that is a time, a date, or a duration before now. Absent, it is zero.
func (r *request) instant(name string, now time.Time) (time.Time, error) {
	t, err := duration.ParseTime(r.URL.Query().Get(name), now)
	if err != nil {
		return t, badParameter(name, err.Error())
	}
	return t, nil
}
