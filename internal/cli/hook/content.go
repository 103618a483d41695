package hook

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/footprint/sql"
	"github.com/deed/deed/internal/core/sensitive"
)

// showsFiles reports whether a call's result may hold the content of files. A command's output
// does even when it fails, while the failure of any other tool is only a message.
func (d *Dialect) showsFiles(tool string, f footprint.Footprint, status evidence.Execution) bool {
	if status != evidence.ExecutionOK && !slices.Contains(d.shells, tool) {
		return false
	}
	return slices.Contains(d.fileTools, tool) || f.ShowsFiles()
}

// omit returns the size and digest of a result's text, with what a scan of the whole result finds.
// Rules thus learn as much as they would from the content, which never leaves this process.
func omit(output jsontext.Value) jsontext.Value {
	return sensitive.Omit(textOf(output), sensitive.Scan(output))
}

// withoutSecrets redacts a result as the server would. Its report may wait on disk, and the key that
// encrypts it may lie on the same disk.
func withoutSecrets(f footprint.Footprint, output jsontext.Value) jsontext.Value {
	if carriers, found := sql.CarriersOf(f.SQL, sensitive.IsSecretName); found {
		output = sensitive.Columns(carriers).Redact(output)
	}
	return sensitive.Redact(output)
}

// textOf returns the text that a client wraps in a response, or else the response itself.
func textOf(output jsontext.Value) []byte {
	var whole any
	jsondoc.Fill(output, &whole)
	members, _ := whole.(map[string]any)
	read, _ := members["file"].(map[string]any)
	for _, candidate := range []any{whole, read["content"], members["content"], members["llmContent"], members["stdout"]} {
		if text, ok := candidate.(string); ok {
			return []byte(text)
		}
	}
	return output
}
