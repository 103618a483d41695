package gate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/testing/servertest"
)

func TestTheSoundPartOfASchemaIsAppliedAndTheRestIsNamed(t *testing.T) {
	t.Parallel()
	d := newDesk(t, servertest.Options{})
	for _, test := range []struct{ beside, note, skipped string }{
		{`"type":"dict"`, `{}`, "/type"},
		{`"$schema":"urn:unknown"`, `{}`, "/$schema"},
		{`"$schema":"http://json-schema.org/draft-07/schema#"`, `{"type":"str","required":true}`, "/properties/note/required; /properties/note/type"},
		{`"additionalProperties":false`, `"string"`, "/properties/note"},
		{`"$defs":{}`, `{"$ref":"#/$defs/Note"}`, "/properties/note/$ref"},
		{`"$defs":{"Note":{"items":[{}]}}`, `{"$ref":"#/$defs/Note"}`, "/$defs/Note/items"},
		{`"type":"object"`, `{"oneOf":[{"type":"int"},{"type":"string"}]}`, "/properties/note/oneOf/0/type"},
		{`"type":"object"`, `{"not":{"type":"int"}}`, "/properties/note/not"},
		{`"type":"object"`, `{"pattern":"^(?!x)"}`, "the pattern ^(?!x)"},
	} {
		for arguments, want := range map[string]evidence.Decision{`{"amount":5,"note":"a"}`: evidence.Allow, `{"amount":"5"}`: evidence.Deny} {
			request := call("note", arguments)
			request.Schema = fmt.Appendf(nil, `{%s,"properties":{"amount":{"type":"integer"},"note":%s}}`, test.beside, test.note)
			a := must(d.agent.Decide(t.Context(), request))(t)
			if reasons := fmt.Sprint(a.Reasons); a.Decision != want || !strings.Contains(reasons, "against it: "+test.skipped+".") {
				t.Errorf("%s under %s: %s, because %s", arguments, request.Schema, a.Decision, reasons)
			}
		}
	}
}
