package client

import (
	"context"
	"errors"
	"io"
	"net"
	"reflect"
	"slices"
	"syscall"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/lazy"
)

// ExecutionOf returns the status to report for a call that ended in err. It is unknown after a
// cancellation, a timeout, a lost connection or an HTTP 5xx, since the effect may still have happened.
func ExecutionOf(err error) evidence.Execution {
	switch {
	case err == nil:
		return evidence.ExecutionOK
	case replyWasLost(err):
		return evidence.ExecutionUnknown
	}
	return evidence.ExecutionError
}

var lostErrors = []error{context.Canceled, context.DeadlineExceeded, io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET}

// lostText matches the words of a lost reply, which are all that is left of an error that was
// formatted without %w or that came from another process. The other SDKs have the same words, and
// sdk/testdata/failures.txt tests all three.
var lostText = lazy.MustCompile(`(?i)timed out|i/o timeout|timeout ?(error|expired|exceeded)|timeout of \d+ ?ms exceeded` +
	`|read ?timeout|\b(write|socket)timeout|deadline[ _]?exceeded|context canceled` +
	`|(operation|request) was (aborted|cancell?ed)|(^|: )(terminated|aborted|fetch failed)$` +
	`|connection (to server )?(was |is )?(reset|aborted|closed|lost|terminated)|invalid connection` +
	`|(lost|closed( the)?|terminating) connection|(server|remote) ?disconnected|server has gone away` +
	`|broken pipe|socket hang up|other side closed|ended prematurely|premature close` +
	`|unexpected EOF|: EOF$|EOF detected|SSL SYSCALL error|(^|\.\.\. )no data received` +
	`|IncompleteRead|RemoteProtocolError|\b(Abort|Cancelled|Read|ChunkedEncoding)Error\b` +
	`|\b(ECONNRESET|ECONNABORTED|EPIPE|ETIMEDOUT)\b|server sent GOAWAY|stream error: stream ID` +
	`|(code = |StatusCode\.|\b14 )Unavailable|\((InternalFailure|ServiceUnavailable|InternalError)\)` +
	`|\b(http|status|status[ _]?code|error code|http error|server error)\W{1,3}5\d\d\b` +
	`|\b(error|returned|answered|responded|(responded|failed) with)[ :(]{1,3}5\d\d([:)"]|\.?$)` +
	`|\b5\d\d (server error|error responses)` +
	`|internal server error|bad gateway|service unavailable|gateway time-?out`)

func replyWasLost(err error) bool {
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		return true
	}
	// Each system has its own numbers for a broken connection.
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Op != "dial" && network.Op != "proxyconnect" {
		return true
	}
	if slices.ContainsFunc(lostErrors, func(lost error) bool { return errors.Is(err, lost) }) {
		return true
	}
	if status := httpStatus(err); status != 0 {
		return status >= 500
	}
	return lostText().MatchString(err.Error())
}

// httpStatus returns the highest 4xx or 5xx status in err's tree, or 0.
func httpStatus(err error) int {
	status := ownStatus(err)
	switch wrapper := err.(type) { //nolint:errorlint // this is the walk of the tree
	case interface{ Unwrap() error }:
		status = max(status, httpStatus(wrapper.Unwrap()))
	case interface{ Unwrap() []error }:
		for _, member := range wrapper.Unwrap() {
			status = max(status, httpStatus(member))
		}
	}
	return status
}

// ownStatus reads the fields in which API clients keep a status. They share no interface.
func ownStatus(err error) int {
	value := reflect.Indirect(reflect.ValueOf(err))
	if value.Kind() != reflect.Struct {
		return 0
	}
	for _, name := range []string{"StatusCode", "HTTPStatusCode", "Status", "Code"} {
		declared, ok := value.Type().FieldByName(name)
		if !ok {
			continue
		}
		field, err := value.FieldByIndexErr(declared.Index)
		if err == nil && field.CanInt() && field.Int() >= 400 && field.Int() < 600 {
			return int(field.Int())
		}
	}
	return 0
}
