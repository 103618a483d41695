// Package yamlfile decodes YAML that people write into Go types, by their JSON names, and places
// each mistake at its line.
//
// The Go type decides what a scalar means, never YAML's guess: 010 is ten to an int and "010" to a
// string, and true is "true" to a string. One value stands for a list of one. Names match whatever
// their letter case, with - for _. A type with a Validate() error method is validated, and one
// that unmarshals its own JSON gets the forms that its Go kind does not cover.
package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A File is a parsed document, and the mistakes found in it so far. Its values go by paths such as
// rules[0].when.
type File struct {
	name     string
	root     *node
	lines    map[string]int
	mistakes []mistake
}

type mistake struct {
	line int
	text string
}

// An Expander may replace the text of each scalar before it is decoded.
type Expander func(at, text string) (string, error)

// ErrSkip from an Expander leaves the value unset, and whatever holds it unvalidated.
var ErrSkip = errors.New("skip this value")

// Parse reads the syntax of a document, which is UTF-8 with \n between lines.
func Parse(name string, text []byte) (*File, error) {
	f := &File{name: name, lines: map[string]int{"": 1}}
	f.root = f.parse(string(text))
	return f, f.Err()
}

// Decode fills the value that into points to, and returns [File.Err]. expand may be nil.
func (f *File) Decode(into any, expand Expander) error {
	d := &decoder{File: f, expand: expand}
	d.decode(f.root, reflect.ValueOf(into).Elem(), "")
	return f.Err()
}

// Has reports whether the decoded document names a value, even an empty one.
func (f *File) Has(at string) bool { return f.lines[at] != 0 }

// Line returns the line of a decoded value, or of the nearest one around it.
func (f *File) Line(at string) int {
	for f.lines[at] == 0 {
		at = at[:max(strings.LastIndexAny(at, ".["), 0)]
	}
	return f.lines[at]
}

// Report records a mistake in a decoded value, or each of several that are joined. An [Error]
// goes to its member. err may be nil.
func (f *File) Report(at string, err error) {
	switch err := err.(type) { //nolint:errorlint // an error that wraps these has its own words
	case nil:
	case interface{ Unwrap() []error }:
		for _, each := range err.Unwrap() {
			f.Report(at, each)
		}
	case *Error:
		f.Report(child(at, err.Member), err.Err)
	default:
		f.failf(f.Line(at), "%s", strings.TrimPrefix(at+": "+err.Error(), ": "))
	}
}

func (f *File) failf(line int, format string, args ...any) {
	f.mistakes = append(f.mistakes, mistake{line, fmt.Sprintf(format, args...)})
}

// Err lists the mistakes in the order of the file, one on each line of its text.
func (f *File) Err() error {
	const most = 20
	slices.SortStableFunc(f.mistakes, func(a, b mistake) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for i, m := range f.mistakes {
		if i == most {
			errs = append(errs, fmt.Errorf("%s: and %d more", f.name, len(f.mistakes)-most))
			break
		}
		errs = append(errs, fmt.Errorf("%s:%d: %s", f.name, m.line, m.text))
	}
	return errors.Join(errs...)
}

func child(at, name string) string { return strings.TrimPrefix(at+"."+name, ".") }

// An Error is a mistake in one member of a spec.
type Error struct {
	Member string // a path from the spec, such as checks[0].params.id
	Err    error
}

func (e *Error) Error() string { return e.Member + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Errorf returns an [*Error] about a member.
func Errorf(member, format string, args ...any) error {
	return &Error{member, fmt.Errorf(format, args...)}
}

// At places an error, which may be nil, under a member.
func At(member string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*Error](err); ok {
		return &Error{member + "." + inner.Member, inner.Err}
	}
	return &Error{member, err}
}
