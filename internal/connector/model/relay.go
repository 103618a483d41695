package model

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/deed/deed/internal/base/jsondoc"
)

const (
	// MaxAnswer bounds, in bytes, an answer that is not streamed, one event of a stream, and the
	// calls that are kept back together.
	MaxAnswer = 32 << 20
	// MaxText is how much of an answer's text is recorded. All of it reaches the client.
	MaxText = 1 << 20
)

var (
	errTooLong = fmt.Errorf("it is longer than %d MiB", MaxAnswer>>20)
	errCut     = errors.New("it ended before the model had finished")
)

// A Call is a tool call that the model asks the client to run.
type Call struct {
	ID, Tool  string
	Arguments jsontext.Value // an object
}

// An Answer is one turn of the model, as far as it came.
type Answer struct {
	Stored   string // its id, in a format whose next request can name it
	Text     string // the model's own words
	Shown    string // the text that the client got, with what Deed said in place of calls
	Calls    []Call // that the client got, without their arguments
	Withheld []Withheld
	Complete bool

	InputTokens, OutputTokens int64 // zero if the provider did not say
	Size                      int64 // of the text and arguments, in bytes
}

// A Gate decides and records what a relay finds. Its methods are called on the relay's goroutine.
type Gate interface {
	// Decide returns, for each call, "" to let it through or else the text that takes its place.
	// The narration is what the model has said in this turn.
	Decide(narration string, calls []Call) (refusals []string, err error)
	// End is called once, before the client can tell that the answer is over.
	End(Answer)
}

// A Client takes the answer.
type Client interface {
	io.Writer
	// KeepAlive gives what to send whenever the client has long heard nothing. Nil ends that.
	KeepAlive([]byte)
}

// A Relay carries one answer from the provider to the client.
type Relay struct {
	Format Format
	Gate   Gate
	Client Client
	// Observe passes every byte on as it is, whatever the gate says and whether or not it can be read.
	Observe bool
	// Scrub removes the provider's credentials from an error that comes with the status of a success.
	Scrub func(string) string
}

// scrubbed returns an answer or an event's data as it is, unless it reports an error.
func (r Relay) scrubbed(data []byte) []byte {
	if r.Scrub == nil || !bytes.Contains(data, []byte(`"error"`)) {
		return data
	}
	found := gjson.ParseBytes(data)
	if found.Get("error").Type != gjson.Null || found.Get("response.error").Type != gjson.Null || found.Get("type").Str == "error" {
		return []byte(r.Scrub(string(data)))
	}
	return data
}

// An UnreadableError means that the provider's answer is cut or malformed.
type UnreadableError struct{ Cause error }

func (e UnreadableError) Error() string {
	return fmt.Sprintf("Deed cannot read the provider's answer, so it passed on no undecided tool call: %v", e.Cause)
}

// Whole relays an answer that is not streamed. With an error it has written no answer.
func (r Relay) Whole(from io.Reader) error {
	state := &relay{Relay: r}
	body, err := io.ReadAll(io.LimitReader(from, MaxAnswer+1))
	if err == nil && len(body) > MaxAnswer {
		err = errTooLong
	}
	body = r.scrubbed(body)
	var decided []byte
	if err == nil {
		state.keepAlive([]byte("\n")) // JSON may begin with white space
		decided, err = r.Format.whole(state, body)
		state.keepAlive(nil)
	}
	state.end(err == nil)
	switch {
	case r.Observe:
		_, err = io.Copy(r.Client, io.MultiReader(bytes.NewReader(body), from))
	case err == nil:
		_, err = r.Client.Write(decided)
	default:
		err = state.explain(err)
	}
	return err
}

// Stream relays an event stream. After an error the caller should send [Relay.Fail].
func (r Relay) Stream(from io.Reader) error {
	state := &relay{Relay: r}
	in, take := bufio.NewReader(from), r.Format.stream(state)
	defer state.end(false)
	defer state.keepAlive(nil)
	for {
		e, err := readEvent(in)
		e = e.with(r.scrubbed(e.data))
		switch {
		case errors.Is(err, io.EOF) && (state.ended || state.stopped || r.Observe):
			state.end(state.stopped) // some providers send nothing after the reason for stopping
			return nil
		case errors.Is(err, io.EOF):
			err = errCut
		case err == nil && len(e.data) == 0:
			state.send(e)
		case err == nil:
			err = take(e)
		}
		if r.Observe {
			_, state.failure = r.Client.Write(e.raw)
		}
		if err != nil && r.Observe {
			_, err = io.Copy(r.Client, in)
			return err
		}
		if err != nil || state.failure != nil {
			return state.explain(err)
		}
	}
}

// Fail ends a stream with an error that its client will raise.
func (r Relay) Fail(message string) { _, _ = r.Client.Write(r.Format.streamError(message)) }

// A relay is the state of one answer, which the formats share.
type relay struct {
	Relay
	answer      Answer
	text, shown strings.Builder
	kept        int   // the bytes being kept back
	stopped     bool  // the model has given its reason for stopping
	ended       bool  // the gate has the answer
	failure     error // of the gate or the client, and not of the answer
}

func (r *relay) explain(err error) error {
	if r.failure != nil {
		return r.failure
	}
	return UnreadableError{err}
}

func (r *relay) send(e event) {
	if !r.Observe && r.failure == nil {
		_, r.failure = r.Client.Write(e.raw)
	}
}

func (r *relay) keepAlive(text []byte) {
	if !r.Observe {
		r.Client.KeepAlive(text)
	}
}

// keep counts an event that is kept back.
func (r *relay) keep(e event) error {
	r.kept += len(e.raw)
	if r.kept > MaxAnswer {
		return errTooLong
	}
	return nil
}

// said notes words of the model.
func (r *relay) said(text string) {
	r.answer.Size += int64(len(text))
	r.text.WriteString(text[:min(len(text), MaxText-r.text.Len())])
	r.show(text)
}

// saidApart is [relay.said] for the start of a block of text.
func (r *relay) saidApart(text string) {
	if r.text.Len() > 0 {
		r.said("\n\n")
	}
	r.said(text)
}

// show notes text that the client gets.
func (r *relay) show(text string) { r.shown.WriteString(text[:min(len(text), MaxText-r.shown.Len())]) }

func (r *relay) end(complete bool) {
	if !r.ended {
		r.ended = true
		r.answer.Text, r.answer.Shown, r.answer.Complete = r.text.String(), r.shown.String(), complete
		r.Gate.End(r.answer)
	}
}

// A candidate is a call as the model wrote it, which may be no valid call.
type candidate struct {
	id, tool  string
	arguments []byte // JSON text, or with freeform any text
	freeform  bool
	cut       bool   // the model was stopped while it wrote the call
	refusal   string // once decided: what takes its place
}

// call returns the candidate as a call, or why it is none.
func (c *candidate) call() (Call, string) {
	arguments := jsontext.Value(bytes.TrimSpace(c.arguments))
	switch {
	case c.freeform:
		arguments = jsondoc.Encode(object{"input": string(c.arguments)})
	case len(arguments) == 0:
		arguments = jsontext.Value("{}")
	}
	switch {
	case c.cut:
		return Call{}, "the answer was cut off while the call was being written"
	case c.tool == "":
		return Call{}, "it names no tool"
	case arguments.Kind() != '{' || !arguments.IsValid():
		return Call{}, "its arguments are not a valid JSON object"
	}
	return Call{ID: c.id, Tool: c.tool, Arguments: arguments}, ""
}

// decide sets the refusal of each candidate. A client might repair a call that is not valid and run
// it, so such a call is refused without a decision.
func (r *relay) decide(candidates []*candidate) error {
	var calls []Call
	var asked []*candidate
	for _, c := range candidates {
		r.answer.Size += int64(len(c.arguments))
		call, fault := c.call()
		if fault == "" {
			calls, asked = append(calls, call), append(asked, c)
		} else if !r.Observe {
			c.refusal = fmt.Sprintf("The call of %.100q was not run, because %s.", c.tool, fault)
		}
	}
	if len(calls) > 0 {
		refusals, err := r.Gate.Decide(r.text.String(), calls)
		if err != nil {
			r.failure = err
			return err
		}
		for i, c := range asked {
			c.refusal = refusals[i]
		}
	}
	for _, c := range candidates {
		if c.refusal == "" {
			r.answer.Calls = append(r.answer.Calls, Call{ID: c.id, Tool: c.tool})
		}
	}
	r.kept = 0
	return nil
}
