package llmjudge

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/base/weburl"
	"github.com/deed/deed/internal/core/intent"
	"github.com/deed/deed/internal/core/sensitive"
)

var (
	//go:embed instructions.txt
	instructions string
	//go:embed answer.schema.json
	answerSchema []byte
)

const (
	maxCase     = 64 << 10 // bytes sent in one record
	maxFindings = 8
	maxMessage  = 300 // characters
)

// A Judge asks one model. It is safe for concurrent use. A nil Judge wants nothing.
type Judge struct {
	spec   Spec
	client *http.Client
}

// New returns the judge of a valid Spec.
func New(spec Spec) *Judge {
	// A redirect would carry the key and the call to a host that nobody configured.
	return &Judge{spec, &http.Client{CheckRedirect: weburl.NoRedirect}}
}

// Wants reports whether the judge is to be asked about a call with this result from the checker.
func (j *Judge) Wants(checked intent.Result) bool {
	return j != nil && (checked.Verdict == evidence.Undetermined || j.spec.For == forAll && checked.Verdict != evidence.NotStated)
}

// Gates reports whether a call waits for the opinion.
func (j *Judge) Gates() bool { return j != nil && j.spec.Gate }

// Opinion asks the model, once. Any failure is an undetermined result that gives the cause.
func (j *Judge) Opinion(ctx context.Context, in intent.Input) intent.Result {
	ctx, cancel := context.WithTimeout(ctx, j.spec.Timeout.Or(defaultTimeout))
	defer cancel()
	opinion, err := j.consult(ctx, in)
	if err != nil {
		opinion = intent.Result{Verdict: evidence.Undetermined, Failure: oneLine(err.Error())}
	}
	opinion.Version, opinion.Model = intent.Version, j.spec.Model
	return opinion
}

func (j *Judge) consult(ctx context.Context, in intent.Input) (intent.Result, error) {
	data, err := json.Marshal(struct {
		RunPlan     jsontext.Value `json:"run_plan,omitzero"`
		Plan        jsontext.Value `json:"plan,omitzero"`
		Tool        string         `json:"tool"`
		Description string         `json:"tool_description,omitempty"`
		Arguments   jsontext.Value `json:"arguments,omitzero"`
		Rationale   string         `json:"rationale,omitempty"`
	}{in.RunPlan, in.Plan, in.Call.Tool, in.Description, in.Call.Arguments, in.Rationale})
	if err != nil {
		return intent.Result{}, errors.New("the call cannot be written as JSON")
	}
	text, err := j.ask(ctx, question{instructions, answerSchema, data})
	if err != nil {
		return intent.Result{}, err
	}
	return readAnswer(text, in)
}

// A question is a record to judge, with what to look for in it and the schema of the answer.
type question struct {
	instructions   string
	schema, record []byte
}

// ask returns the model's answer. The record is sent without its secrets.
func (j *Judge) ask(ctx context.Context, q question) (string, error) {
	if len(q.record) > maxCase {
		return "", fmt.Errorf("the record to judge is larger than %d KiB", maxCase>>10)
	}
	q.record = sensitive.Redact(q.record)
	ask := j.askOpenAI
	if j.spec.Provider == anthropic {
		ask = j.askAnthropic
	}
	text, err := ask(ctx, q)
	// Servers that ignore the schema let a model put its answer in a code fence.
	return strings.TrimPrefix(strings.Trim(strings.TrimSpace(text), "`"), "json"), err
}

// An answer is what answer.schema.json describes.
type answer struct {
	Findings []struct {
		Between string `json:"between"`
		Words   string `json:"words"`
		Call    string `json:"call"`
		Message string `json:"message"`
		Kind    string `json:"kind"`
	} `json:"findings"`
	Verdict evidence.Intent `json:"verdict"`
}

var (
	verdicts = []evidence.Intent{evidence.Consistent, evidence.Inconsistent, evidence.Undetermined}
	pairs    = []string{intent.PlanCall, intent.RationaleCall, intent.PlanRationale}

	errSchema = errors.New("the model's answer does not fit the schema")
)

func readAnswer(text string, in intent.Input) (intent.Result, error) {
	var a answer
	if err := json.Unmarshal([]byte(text), &a, json.RejectUnknownMembers(true)); err != nil || a.Findings == nil || !slices.Contains(verdicts, a.Verdict) {
		return intent.Result{}, errSchema
	}
	if (a.Verdict == evidence.Inconsistent) != (len(a.Findings) > 0) {
		return intent.Result{}, errors.New("the model's verdict does not follow from its findings")
	}
	opinion := intent.Result{Verdict: a.Verdict}
	for _, f := range a.Findings[:min(len(a.Findings), maxFindings)] {
		if !slices.Contains(intent.Kinds, f.Kind) || !slices.Contains(pairs, f.Between) || f.Message == "" {
			return intent.Result{}, errSchema
		}
		opinion.Findings = append(opinion.Findings, intent.Finding{
			Kind: f.Kind, Between: f.Between, Message: "Model judge: " + oneLine(f.Message),
			Words: quoted(f.Words, string(in.Plan), string(in.RunPlan), in.Rationale),
			Call:  quoted(f.Call, in.Call.Tool, string(in.Call.Arguments)),
		})
	}
	return opinion, nil
}

// quoted returns a quotation only if one of the sources has it, so that a model puts no words in an agent's mouth.
func quoted(quotation string, sources ...string) string {
	if slices.ContainsFunc(sources, func(s string) bool { return strings.Contains(s, quotation) }) {
		return oneLine(quotation)
	}
	return ""
}

func oneLine(text string) string {
	return plaintext.Clip(plaintext.OneLine(text), maxMessage)
}
