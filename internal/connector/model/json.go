package model

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/deed/deed/internal/base/jsondoc"
)

// JSON is edited in place, so that what Deed does not change keeps its bytes.

type object map[string]any

// A provider may cut a character in two between chunks.
var anyText = jsontext.AllowInvalidUTF8(true)

// parse refuses an object with a member twice, since a client might read the other one.
func parse(text []byte) (gjson.Result, error) {
	err := json.Unmarshal(text, new(struct{}), anyText)
	if err != nil {
		return gjson.Result{}, fmt.Errorf("it is not a JSON object: %w", jsondoc.Explain(err))
	}
	return gjson.ParseBytes(text), nil
}

// set and remove take text that has been parsed, and paths that are constants, so they cannot fail.
func set(text []byte, path string, value any) []byte {
	edited, _ := sjson.SetRawBytes(text, path, jsondoc.Encode(value))
	return edited
}

func remove(text []byte, path string) []byte {
	edited, _ := sjson.DeleteBytes(text, path)
	return edited
}

// setList replaces a list, and keeps the bytes of each item.
func setList(text []byte, path string, items [][]byte) []byte {
	edited, _ := sjson.SetRawBytes(text, path, slices.Concat([]byte("["), bytes.Join(items, []byte(",")), []byte("]")))
	return edited
}

func raw(v gjson.Result) jsontext.Value { return jsontext.Value(v.Raw) }

// textOf returns the text that a string spells, or the JSON of another value. Some providers send a
// call's arguments as an object.
func textOf(v gjson.Result) string {
	if v.Type == gjson.JSON {
		return v.Raw
	}
	return v.String()
}
