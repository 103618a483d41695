package policytest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/sensitive"
)

// maxLine bounds one line of JSON Lines, or one item of an array.
const maxLine = 16 << 20

const exampleLine = `{"tool": "bash", "arguments": {"command": "ls"}}`

// ErrNoCalls is the error for input that is empty or blank.
var ErrNoCalls = errors.New("there are no calls; write one on each line, such as " + exampleLine)

// An answer is one line of output.
type answer struct {
	ID jsontext.Value `json:"id,omitzero"`
	Result
	Error string `json:"error,omitempty"` // of a record that is no call
}

// A Tally counts the answers of [Judge.Check].
type Tally struct {
	Decisions map[evidence.Decision]int
	Rules     map[string]int // how many calls each rule matched
	Intents   map[evidence.Intent]int
	Bad       int // records that are no call, which count nowhere else
}

func (t *Tally) add(a answer) {
	if a.Error != "" {
		t.Bad++
		return
	}
	t.Decisions[a.Decision]++
	t.Intents[a.Intent.Verdict]++
	matched := map[string]bool{}
	for _, reason := range a.Reasons {
		matched[reason.Rule] = true
	}
	for rule := range matched {
		t.Rules[rule]++
	}
}

// Check reads calls as JSON Lines or a JSON array, and writes one line for each. A record that is no
// call is denied, and given to bad.
func (j Judge) Check(calls io.Reader, out io.Writer, bad func(line int, err error)) (Tally, error) {
	tally := Tally{Decisions: map[evidence.Decision]int{}, Rules: map[string]int{}, Intents: map[evidence.Intent]int{}}
	atEnd := ErrNoCalls
	for record, err := range callRecords(calls) {
		if err != nil {
			return tally, err
		}
		atEnd = nil
		a := answer{ID: idOf(record.Text)}
		a.Result, err = j.tryRecord(record)
		if err != nil && record.Item > 0 {
			err = fmt.Errorf("item %d: %w", record.Item, err)
		}
		if err != nil {
			bad(record.Line, err)
			a.Error, a.Result = fmt.Sprintf("line %d: %v", record.Line, err), Result{
				Decision:  evidence.Deny,
				Reasons:   []evidence.Reason{{Rule: "bad-input", Message: err.Error()}},
				Footprint: footprint.Footprint{Version: footprint.Version, Operation: footprint.Unknown},
				Intent:    Intent{Verdict: evidence.Undetermined},
			}
		}
		tally.add(a)
		text, err := json.Marshal(a, json.Deterministic(true), jsondoc.Lenient)
		if err != nil {
			return tally, err
		}
		if _, err := out.Write(append(sensitive.Redact(text), '\n')); err != nil {
			return tally, err
		}
	}
	return tally, atEnd
}

// callRecords returns a record for each call. Where the input begins with a list, a list on one line
// gives its items. In JSON Lines of objects it stays one bad line, so that answers and lines stay in step.
func callRecords(calls io.Reader) iter.Seq2[jsondoc.Record, error] {
	return func(yield func(jsondoc.Record, error) bool) {
		onlyLists := true
		for record, err := range jsondoc.Records(calls, maxLine) {
			if err == nil && record.Line == 0 { // a bracket
				continue
			}
			var items []jsontext.Value
			onlyLists = onlyLists && record.Item == 0 && record.Text.Kind() == '[' && json.Unmarshal(record.Text, &items, jsondoc.Lenient) == nil
			if !onlyLists && !yield(record, err) {
				return
			}
			for i := 0; onlyLists && i < len(items); i++ {
				if !yield(jsondoc.Record{Line: record.Line, Item: i + 1, Text: items[i]}, nil) {
					return
				}
			}
		}
	}
}

// idOf returns a record's id as it was written, even if the record goes wrong after it.
func idOf(text jsontext.Value) jsontext.Value {
	var outline struct {
		ID jsontext.Value `json:"id"`
	}
	_ = json.Unmarshal(text, &outline, json.MatchCaseInsensitiveNames(true), jsondoc.Lenient) // decodeCall names the fault
	return outline.ID
}

func (j Judge) tryRecord(record jsondoc.Record) (Result, error) {
	if record.Err != nil {
		return Result{}, record.Err
	}
	var call Call
	if err := decodeCall(record.Text, &call); err != nil {
		return Result{}, err
	}
	return j.Try(call)
}

func decodeCall(text []byte, into any) error {
	if bytes.HasPrefix(text, []byte("[")) && !jsontext.Value(text).IsValid(jsondoc.Lenient) {
		return jsondoc.Explain(json.Unmarshal(text, new(jsontext.Value), jsondoc.Lenient))
	}
	if !bytes.HasPrefix(text, []byte("{")) || len(text) == 1 {
		return errors.New("a call must be one whole JSON object, such as " + exampleLine)
	}
	err := json.Unmarshal(text, into, json.MatchCaseInsensitiveNames(true))
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return fmt.Errorf("%s is given twice", memberAt(syntax.JSONPointer))
		}
		return fmt.Errorf("not valid JSON at byte %d: %w", syntax.ByteOffset+1, syntax.Err)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		if semantic.Err != nil {
			return fmt.Errorf("%s: %w", memberAt(semantic.JSONPointer), semantic.Err)
		}
		return fmt.Errorf("%s must be %s", memberAt(semantic.JSONPointer), jsonTypes[semantic.GoType.Kind()])
	}
	return err
}

var jsonTypes = map[reflect.Kind]string{
	reflect.String: "text", reflect.Bool: "true or false", reflect.Int: "a whole number",
	reflect.Slice: "a list", reflect.Map: "an object", reflect.Struct: "an object",
}

func memberAt(p jsontext.Pointer) string {
	return fmt.Sprintf("%.100q", strings.ReplaceAll(strings.TrimPrefix(string(p), "/"), "/", "."))
}
