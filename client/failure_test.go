package client_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
)

type apiError struct{ StatusCode int }

func (*apiError) Error() string { return "the request timed out, says the body" }

type responseError struct{ *http.Response }

func (responseError) Error() string { return "refused" }

func TestALostReplyIsUnknown(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	_, hungUp := http.Post(server.URL, "", nil)
	server.Close()

	for want, errs := range map[evidence.Execution][]error{
		evidence.ExecutionOK: {nil},
		evidence.ExecutionUnknown: {
			hungUp, errors.New("refund: " + hungUp.Error()),
			fmt.Errorf("refund: %w", &apiError{524}), errors.Join(&apiError{404}, &apiError{500}),
			responseError{&http.Response{StatusCode: http.StatusBadGateway}},
			errors.New("billing answered 503 Service Unavailable"), errors.New("unexpected status code: 500"),
			errors.New("rpc error: code = DeadlineExceeded desc = slow"),
			errors.New("billing returned 503"), errors.New("API error (500): oops"), errors.New("Internal Server Error"),
			errors.New("read ECONNRESET"), errors.New("TypeError: fetch failed"),
		},
		evidence.ExecutionError: {
			&apiError{400}, responseError{}, errors.New("cannot refund 500"), errors.New("timeout must be positive"),
			errors.New("error: 500 is more than the balance"), errors.New("the query returned 500 rows"),
		},
	} {
		for _, err := range errs {
			if got := client.ExecutionOf(err); got != want {
				t.Errorf("%v: got %s, want %s", err, got, want)
			}
		}
	}
}

func TestTheWordsOfALostReply(t *testing.T) {
	cases, err := os.ReadFile("../sdk/testdata/failures.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(cases)) {
		want, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if got := client.ExecutionOf(errors.New(text)); string(got) != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
