package evidence

import (
	"strings"
	"time"
)

// ConversationPrefix begins the stream of a run's messages. The rest of its name is the run's.
const ConversationPrefix = "cnv_"

// ConversationOf returns the stream that holds a run's messages.
func ConversationOf(run string) string {
	return ConversationPrefix + strings.TrimPrefix(run, RunPrefix)
}

// RunOfConversation returns the run whose messages a stream holds, if it is such a stream.
func RunOfConversation(stream string) (run string, ok bool) {
	rest, ok := strings.CutPrefix(stream, ConversationPrefix)
	if !ok {
		return "", false
	}
	return RunPrefix + rest, true
}

var conversationKinds = []kind{
	kindOf[Traced](1, TrustDerived),
	kindOf[MessageRecorded](1, TrustClaimed),
	kindOf[ReplyChecked](1, TrustDerived),
	kindOf[ReplyJudged](1, TrustDerived),
	kindOf[ClaimChecked](1, TrustDerived),
}

// The payloads of a conversation.
const (
	PayloadText      = "text"
	PayloadCheck     = "check"     // an object with verdict, assertions and findings
	PayloadNarration = "narration" // of a request: what the agent said just before the call
)

// A Speaker says who wrote a message.
type Speaker string

// Only an assistant's messages are checked. The others tell what was asked, and which values were known.
const (
	User      Speaker = "user"
	Assistant Speaker = "assistant"
	System    Speaker = "system"
)

// A Support says whether the record bears out what some words say was done.
type Support string

// One unsupported assertion makes the whole Unsupported.
const (
	Supported   Support = "supported"
	Unsupported Support = "unsupported"
	NoAssertion Support = "no_assertion"
)

// Traced ties a trace, or the conversation that it names, to the run. Its request's key is the tag of either.
type Traced struct {
	Agent string `json:"agent"`
}

// MessageRecorded is one message of a conversation. Payload: text.
type MessageRecorded struct {
	Agent string    `json:"agent"`
	Role  Speaker   `json:"role"`
	At    time.Time `json:"at,omitzero"` // when it was written, by the caller's word
	// Calls is how many calls had returned by then, by the caller's word. If the run has fewer, the lack of one proves nothing.
	Calls int `json:"calls,omitzero"`
	// Of an assistant's message: whether it says that something was done, so that a check follows, and
	// the version of the check that read it.
	Asserts bool `json:"asserts,omitzero"`
	Checker int  `json:"checker,omitzero"`
}

// ReplyChecked holds an assistant's message against the run's actions. It stands again whenever
// they have changed the result. Payload: check.
type ReplyChecked struct {
	Message int     `json:"message"` // its seq
	Checker int     `json:"checker"` // the version of the check
	Verdict Support `json:"verdict"`
	// Saw is the size of the log whose events the check read.
	Saw int64 `json:"saw"`
	// Review says that there is a finding which no person has been asked to look at yet.
	Review bool `json:"review,omitzero"`
}

// ReplyJudged holds a model's opinion of an assistant's message. Payload: opinion.
type ReplyJudged struct {
	Message int  `json:"message"`
	Review  bool `json:"review,omitzero"` // the opinion has a finding
}

// ClaimChecked holds the prose claim of an action's latest report against its call. Payload: check.
type ClaimChecked struct {
	Checker int     `json:"checker"`
	Verdict Support `json:"verdict"`
}

func (Traced) Type() string          { return "conversation.traced" }
func (MessageRecorded) Type() string { return "message.recorded" }
func (ReplyChecked) Type() string    { return "reply.checked" }
func (ReplyJudged) Type() string     { return "reply.judged" }
func (ClaimChecked) Type() string    { return "action.checked" }

var modelKinds = []kind{
	kindOf[ModelAsked](1, TrustDerived),
	kindOf[ModelAnswered](1, TrustReceipt),
	kindOf[Incomplete](1, TrustDerived),
}

// PayloadWithheld holds the calls of a model's answer that its provider remembers and the agent never got.
const PayloadWithheld = "withheld"

// ModelAsked is a request that the model proxy has taken as the next of a conversation.
type ModelAsked struct {
	Agent    string `json:"agent"`
	Provider string `json:"provider"`       // its name in the config
	Keys     []Tag  `json:"keys,omitempty"` // by which later requests find the run
	// Subject is the tag of a folded subject, if the request gives the run one that it has not had.
	Subject Tag `json:"subject,omitempty"`
}

// ModelAnswered ends such a request, however it went. Payload: withheld.
type ModelAnswered struct {
	Agent    string `json:"agent"`
	Provider string `json:"provider"`
	Model    string `json:"model,omitempty"` // as the request named it
	Complete bool   `json:"complete,omitzero"`
	Tokens
	Charges []Charge `json:"charges,omitempty"`
	Keys    []Tag    `json:"keys,omitempty"`
}

// Tokens counts what a model read and wrote.
type Tokens struct {
	Input  int64 `json:"input_tokens"`
	Output int64 `json:"output_tokens"`
	// Estimated says that a provider gave no count, so Deed took one from the size of the text.
	Estimated bool `json:"estimated,omitzero"`
}

// Incomplete says that some calls of the conversation are not among its run's actions, so that the
// lack of a call proves nothing.
type Incomplete struct {
	Agent string `json:"agent"`
}

func (ModelAsked) Type() string    { return "model.asked" }
func (ModelAnswered) Type() string { return "model.answered" }
func (Incomplete) Type() string    { return "conversation.incomplete" }
