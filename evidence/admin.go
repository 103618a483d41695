package evidence

// PolicyStream records each policy that a server has run under.
const PolicyStream = "policy"

// KeyPrefix begins the id, which is also the stream, of every API key.
const KeyPrefix = "key_"

// AgentStream returns the stream that records an agent's revocations.
func AgentStream(name string) string { return "agent:" + name }

// RefusalStream returns the stream that records the uses of a key after it was revoked.
func RefusalStream(key string) string { return "refused:" + key }

// ToolStream returns the stream that records a tool's definitions.
func ToolStream(name string) string { return "tool:" + name }

var adminKinds = []kind{
	kindOf[PolicyLoaded](1, TrustDerived),
	kindOf[PolicyRefused](1, TrustDerived),
	kindOf[KeyCreated](2, TrustDerived),
	kindOf[KeyRevoked](1, TrustDerived),
	kindOf[KeyRefused](1, TrustDerived),
	kindOf[AgentRevoked](1, TrustDerived),
	kindOf[AgentRestored](1, TrustDerived),
	kindOf[ToolSeen](1, TrustReceipt),
	kindOf[ToolAccepted](1, TrustDerived),
	kindOf[Revealed](1, TrustDerived),
}

// PolicyLoaded puts a policy in force. Document: policy.
type PolicyLoaded struct {
	By string `json:"by"`
}

// PolicyRefused says that a reload failed, and the policy before it stayed in force.
type PolicyRefused struct {
	By string `json:"by"`
}

// KeyCreated holds the SHA-256 of a key, which is 256 random bits and cannot be found from it.
type KeyCreated struct {
	By     string `json:"by"`
	Name   string `json:"name"`
	Role   Role   `json:"role"`
	Team   string `json:"team,omitempty"`
	Digest Hash   `json:"digest"`
}

// KeyRevoked is final. Payload: note.
type KeyRevoked struct {
	By string `json:"by"`
}

// KeyRefused says that a request came with a revoked key. At most one a minute is recorded for each key.
type KeyRefused struct {
	Key  string `json:"key"`
	Name string `json:"name"`
}

// AgentRevoked denies every call of an agent until it is restored. Payload: note.
type AgentRevoked struct {
	By    string `json:"by"`
	Agent string `json:"agent"`
}

// AgentRestored ends an agent's revocation. Payload: note.
type AgentRestored struct {
	By    string `json:"by"`
	Agent string `json:"agent"`
}

// ToolSeen records a tool's definition when it is first offered and whenever it changes. The first
// counts as accepted. Document: tool.
type ToolSeen struct {
	Tool string `json:"tool"`
}

// ToolAccepted accepts the definition last seen.
type ToolAccepted struct {
	By   string `json:"by"`
	Tool string `json:"tool"`
}

// RevealStream records who looked at masked data.
const RevealStream = "reveals"

// Revealed says that a person was given personal data unmasked. Of is the id of an action, a run or an
// unaccounted record, or else names an export, such as "archive:2026-01-01T00:00:00Z/..".
type Revealed struct {
	By string `json:"by"`
	Of string `json:"of"`
}

func (PolicyLoaded) Type() string  { return "policy.loaded" }
func (PolicyRefused) Type() string { return "policy.refused" }
func (KeyCreated) Type() string    { return "key.created" }
func (KeyRevoked) Type() string    { return "key.revoked" }
func (KeyRefused) Type() string    { return "key.refused" }
func (AgentRevoked) Type() string  { return "agent.revoked" }
func (AgentRestored) Type() string { return "agent.restored" }
func (ToolSeen) Type() string      { return "tool.seen" }
func (ToolAccepted) Type() string  { return "tool.accepted" }
func (Revealed) Type() string      { return "data.revealed" }
