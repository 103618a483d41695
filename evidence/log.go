package evidence

import "time"

// LogStream records the life of the log itself.
const LogStream = "log"

var proofKinds = []kind{
	kindOf[LogStarted](1, TrustDerived),
	kindOf[LogRotated](1, TrustDerived),
	kindOf[LogRekeyed](1, TrustDerived),
	kindOf[LogRolledBack](1, TrustDerived),
	kindOf[Erased](1, TrustDerived),
	kindOf[CertificateSet](1, TrustDerived),
}

// LogStarted is the first leaf of every log.
type LogStarted struct {
	Key string `json:"key"` // the signed-note verifier key
}

// LogRotated puts a new key in use, from the checkpoint that first covers this event. See [HandOver].
type LogRotated struct {
	By        string    `json:"by"`
	Key       string    `json:"key"`
	Signature Signature `json:"signature"` // by the key before
}

// LogRekeyed hands a log that was restored from before a rotation to the key that the rotation made. The
// key before is destroyed by then, so the signature is one that it made earlier, as if after Prev. Without
// a signature, nobody who trusts only an earlier key can trust this one.
type LogRekeyed struct {
	By        string    `json:"by,omitempty"`
	Key       string    `json:"key"`
	Prev      Hash      `json:"prev,omitzero"`
	Signature Signature `json:"signature,omitzero"`
}

// LogRolledBack admits that the log goes on from a state which does not extend one that was signed
// before, as after restoring a backup. Payload: note.
type LogRolledBack struct {
	By   string     `json:"by"`
	Lost Checkpoint `json:"lost"`
	// Rejections are those among the lost events that still stand.
	Rejections []LostRejection `json:"rejections,omitempty"`
}

// A LostRejection goes on denying a call, although a rollback took the answer out of the log.
type LostRejection struct {
	Action string    `json:"action"`
	Call   Tag       `json:"call"`
	Until  time.Time `json:"until"`
}

// Erased says that the payloads of all earlier events in its stream have been destroyed.
type Erased struct {
	By    string `json:"by"`
	Cause string `json:"cause"`
}

// Why payloads are erased.
const (
	ErasedOnRequest   = "request"
	ErasedByRetention = "retention"
)

// CertificateSet changes the status of the certificate of an action, or of a run and all its
// actions. Payload: note.
type CertificateSet struct {
	By     string            `json:"by"`
	Status CertificateStatus `json:"status"`
}

func (LogStarted) Type() string     { return "log.started" }
func (LogRotated) Type() string     { return "log.rotated" }
func (LogRekeyed) Type() string     { return "log.rekeyed" }
func (LogRolledBack) Type() string  { return "log.rolled_back" }
func (Erased) Type() string         { return "payloads.erased" }
func (CertificateSet) Type() string { return "certificate.set" }
