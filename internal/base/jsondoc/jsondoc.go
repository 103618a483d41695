// Package jsondoc decodes JSON that may come from anyone: packets, archives and files of records.
package jsondoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Lenient accepts what other programs really write: a member twice, or half of a surrogate pair.
var Lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Quote returns text as a JSON string. What is not UTF-8 becomes U+FFFD.
func Quote(text string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, text)
	return quoted
}

// Encode returns the JSON of a value that always has one, with its members sorted. What is not UTF-8
// becomes U+FFFD.
func Encode(v any) jsontext.Value {
	text, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err)
	}
	return text
}

// Fill decodes what it can of a client's JSON. A value of another shape leaves the rest unset.
func Fill(value []byte, into any) {
	_ = json.Unmarshal(value, into, jsontext.AllowInvalidUTF8(true))
}

// Text returns the text of a string, and any other value as it is written. What is not Unicode becomes U+FFFD.
func Text(v jsontext.Value) string {
	if v.Kind() != '"' {
		return string(v)
	}
	text, _ := jsontext.AppendUnquote(nil, bytes.TrimSpace(v))
	return string(text)
}

// Deeper reports whether text nests more than some levels deep before it ends or goes wrong.
func Deeper(text []byte, levels int) bool {
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) <= levels {
		return false
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(text), Lenient)
	for tokens.StackDepth() <= levels {
		if _, err := tokens.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// UnmarshalStrict refuses unknown members, and text that would take many times its size to hold.
func UnmarshalStrict(text []byte, into any) error {
	if err := CheckDensity(text); err != nil {
		return err
	}
	return Explain(json.Unmarshal(text, into, json.RejectUnknownMembers(true)))
}

// CheckDensity refuses text such as [{},{},…] or [null,null,…], where every few bytes would become a struct.
func CheckDensity(text []byte) error {
	allowed := 1000 + len(text)/24
	if bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("null")) <= allowed {
		return nil
	}
	for dec := jsontext.NewDecoder(bytes.NewBuffer(text)); allowed >= 0; {
		token, err := dec.ReadToken()
		if err != nil {
			return nil
		}
		if kind := token.Kind(); kind == '{' || kind == 'n' {
			allowed--
		}
	}
	return errors.New("it has more objects than Deed writes in so much text")
}

// Version returns the member v of an object, or 0, whatever else it holds.
func Version(text []byte) int {
	var outline struct {
		Version int `json:"v"`
	}
	_ = json.Unmarshal(text, &outline) // what cannot be read has no version
	return outline.Version
}

// Explain words a decoding error without Go's types.
func Explain(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("invalid JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
	wrong, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return err
	case wrong.JSONPointer == "":
		return errors.New("it is not a JSON object")
	case wrong.Err == nil:
		return fmt.Errorf("%.200q has a value of the wrong type", wrong.JSONPointer)
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("%.200q is unknown to this release, so it was altered or a later one wrote it", wrong.JSONPointer)
	}
	return fmt.Errorf("%.200q: %w", wrong.JSONPointer, wrong.Err)
}

// A Meter bounds what a decoder holds of a stream of any length. It fails with Err once more than Limit
// bytes have been read and not released.
type Meter struct {
	In    io.Reader
	Limit int
	Err   error

	held int
}

func (m *Meter) Read(p []byte) (int, error) {
	if m.held > m.Limit {
		return 0, m.Err
	}
	n, err := m.In.Read(p)
	m.held += n
	return n, err
}

// Release says that n of the bytes that were read are no longer in memory.
func (m *Meter) Release(n int) { m.held -= n }
