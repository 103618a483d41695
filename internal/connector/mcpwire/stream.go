package mcpwire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/deed/deed/internal/base/plaintext"
)

// ErrTooLarge reports a message of more than MaxMessage bytes.
var ErrTooLarge = fmt.Errorf("a message is larger than %d MiB", MaxMessage>>20)

// ReadLine returns the next line in memory of its own, without its ending. It skips a line that is
// too large and returns ErrTooLarge, after which reading can go on.
func ReadLine(r *bufio.Reader) ([]byte, error) {
	line, err := plaintext.ReadLine(r, MaxMessage)
	switch {
	case len(line) > MaxMessage:
		return nil, ErrTooLarge
	case err == nil, errors.Is(err, io.EOF) && len(line) > 0:
		return bytes.TrimPrefix(bytes.TrimRight(line, "\r\n"), []byte("\ufeff")), nil
	}
	return nil, err
}

// A Position is where a stream of server-sent events can be resumed, and how soon.
type Position struct {
	LastEventID string
	Retry       time.Duration
}

// ReadBody hands over each message of a response, whether JSON or an event stream, until the
// response ends or handle returns false. It keeps at up to date.
func ReadBody(response *http.Response, at *Position, handle func(data []byte) bool) error {
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		data, err := io.ReadAll(io.LimitReader(response.Body, MaxMessage+1))
		if len(data) > MaxMessage {
			return ErrTooLarge
		}
		if err == nil && len(data) > 0 {
			handle(data)
		}
		return err
	}
	var data []byte
	for r, id := bufio.NewReader(response.Body), at.LastEventID; ; {
		line, err := ReadLine(r)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if len(line) == 0 {
			at.LastEventID = id
			if len(bytes.TrimSpace(data)) > 0 && !handle(data) {
				return nil
			}
			data = nil
			continue
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "data":
			data = append(append(data, value...), '\n')
			if len(data) > MaxMessage {
				return ErrTooLarge
			}
		case "id":
			id = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				at.Retry = time.Duration(ms) * time.Millisecond
			}
		}
	}
}
