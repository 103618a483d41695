package api

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
)

// A Certificate is the present status of the certificate of an action or a run.
type Certificate struct {
	Of     string                     `json:"of"`
	Status evidence.CertificateStatus `json:"status"`
	Reason string                     `json:"reason,omitempty"` // why it is not valid
	AsOf   time.Time                  `json:"as_of"`
	// Envelope is the certificate itself, an in-toto statement in DSSE, if it is valid.
	Envelope jsontext.Value `json:"envelope,omitzero"`
}

// A CertificateRequest suspends, reinstates or revokes a certificate.
type CertificateRequest struct {
	Status evidence.CertificateStatus `json:"status"`
	Note   string                     `json:"note,omitempty"`
}

// Consistency is the RFC 6962 proof that the log at one size begins with the log at an earlier one.
type Consistency struct {
	From       int64           `json:"from"`
	To         int64           `json:"to"`
	Proof      []evidence.Hash `json:"proof"`
	Checkpoint string          `json:"checkpoint"` // signed, of size to
}

// An ErasureRequest names whose payloads to erase.
type ErasureRequest struct {
	// IDs are of actions, of runs with all their actions, or of unaccounted records.
	IDs []string `json:"ids,omitempty"`
	// Subject selects every run and action that was sent with this subject.
	Subject string `json:"subject,omitempty"`
}

// An Erasure says what was erased.
type Erasure struct {
	Matched  int `json:"matched"`  // runs, actions and records
	Erased   int `json:"erased"`   // those of them that still had payloads
	Payloads int `json:"payloads"` // that were destroyed
	// Unfinished lists the actions that may yet get a result, of which only the status is stored.
	Unfinished []string `json:"unfinished,omitempty"`
}
