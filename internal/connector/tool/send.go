package tool

import (
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"

	"github.com/deed/deed/internal/base/weburl"
)

// NewHTTPClient returns a client with connections of its own, which follows no redirect.
func NewHTTPClient() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 256, 256
	return &http.Client{Transport: transport, CheckRedirect: weburl.NoRedirect}
}

// Send makes a request. When it fails, sent says whether any of it can have reached the server, and
// the error leaves out the URL, which may hold a secret.
func Send(client *http.Client, request *http.Request) (response *http.Response, sent bool, err error) {
	var connected atomic.Bool
	request = request.WithContext(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	// net/http repeats a write that has one of these headers, unless it cannot rewind the body.
	if request.Header.Get("Idempotency-Key") != "" || request.Header.Get("X-Idempotency-Key") != "" {
		request.GetBody = nil
		if request.Method != http.MethodGet && request.ContentLength == 0 {
			request.Body = struct{ io.ReadCloser }{http.NoBody}
		}
	}
	response, err = client.Do(request)
	return response, connected.Load(), weburl.Omit(err)
}
