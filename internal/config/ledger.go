package config

import (
	"github.com/transparency-dev/formats/note"

	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/base/weburl"
	"github.com/deed/deed/internal/base/yamlfile"
)

// Ledger says how the ledger is kept and who watches it.
type Ledger struct {
	// Mirror is the file that holds the latest checkpoint; empty for one in the data folder.
	Mirror       string            `json:"mirror,omitempty"`
	Retention    duration.Duration `json:"retention,omitzero"` // of payloads; zero keeps them for ever
	WitnessEvery duration.Duration `json:"witness_every,omitzero"`
	Witnesses    []Witness         `json:"witnesses,omitempty"`
}

// A Witness cosigns checkpoints.
type Witness struct {
	URL string `json:"url"`
	Key string `json:"key"`
}

// Validate checks the witness without connecting.
func (w Witness) Validate() error {
	if !weburl.Valid(w.URL) {
		return yamlfile.Errorf("url", "give the witness's http:// or https:// URL")
	}
	if _, err := note.NewVerifierForCosignatureV1(w.Key); err != nil {
		return yamlfile.Errorf("key", "give the witness's public key, in the form name+hash+base64")
	}
	return nil
}
