package evidence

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
