// Package lazy puts off work that would slow the start of every command. A coding agent starts one
// for each of its tool calls.
package lazy

import (
	"regexp"
	"sync"
	"testing"
)

// A Regexp returns a regular expression, which it compiles on first use.
type Regexp func() *regexp.Regexp

// MustCompile is [regexp.MustCompile] for a package's variables. In a test it compiles at once, so
// that a wrong pattern cannot go unnoticed.
func MustCompile(pattern string) Regexp {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	if testing.Testing() {
		compiled()
	}
	return compiled
}
