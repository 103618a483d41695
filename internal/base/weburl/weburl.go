// Package weburl checks the addresses of other systems, and keeps requests and secrets within them.
package weburl

import (
	"errors"
	"net/http"
	"net/url"
)

// Parse reads a URL, and reports whether it is an http or https one with a host.
func Parse(text string) (*url.URL, bool) {
	u, err := url.Parse(text)
	return u, err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// Valid reports whether [Parse] accepts a URL.
func Valid(text string) bool {
	_, ok := Parse(text)
	return ok
}

// NoRedirect is an [http.Client.CheckRedirect] that returns a redirect as the answer.
func NoRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// Omit returns an error without the URL of its request, which may hold a secret.
func Omit(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
