package intent

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/plaintext"
)

// A plan is prose or steps.
type plan struct {
	text  string
	steps []step
}

func (p plan) absent() bool { return p.text == "" && p.steps == nil }

func (p plan) String() string {
	if p.steps != nil {
		return p.steps[0].String()
	}
	return p.text
}

// A step allows calls that fit each member it has.
type step struct {
	Tool        string   `json:"tool,omitempty"`
	Operation   string   `json:"operation,omitempty"`
	Targets     []string `json:"targets,omitempty"`
	Description string   `json:"description,omitempty"` // for people
}

func (s step) String() string {
	return plaintext.OneLine(s.Tool + " " + s.Operation + " " + strings.Join(s.Targets, ", "))
}

const maxSteps = 200

// stepOperations lists what a step's operation may be, with the effects that each allows.
var stepOperations = map[string]class{
	"read": reads, "write": creates | updates | deletes | acts, "external": sends, "send": sends,
	"create": creates, "update": updates, "delete": deletes,
	"select": reads, "insert": creates, "merge": updates, "alter": updates, "drop": deletes, "truncate": deletes,
	"get": reads, "post": creates | acts | sends, "put": creates | updates, "patch": updates,
}

// ValidatePlan accepts an absent plan, a string, or {"steps": [{"tool", "operation", "targets"}]}.
func ValidatePlan(value jsontext.Value) error {
	_, err := parsePlan(value)
	return err
}

func parsePlan(value jsontext.Value) (plan, error) {
	switch value.Kind() {
	case 0, 'n':
		return plan{}, nil
	case '"':
		var text string
		if err := json.Unmarshal(value, &text); err != nil {
			return plan{}, fmt.Errorf("plan: %w", err)
		}
		// A tool's schema offers the plan as a string, so steps may arrive inside one.
		text = strings.TrimSpace(text)
		if strings.HasPrefix(text, "{") {
			if p, err := parseSteps(jsontext.Value(text)); err == nil {
				return p, nil
			}
		}
		return plan{text: text}, nil
	case '{':
		return parseSteps(value)
	}
	return plan{}, errors.New("plan must be a string, or an object with steps")
}

func parseSteps(value jsontext.Value) (plan, error) {
	var body struct {
		Steps []step `json:"steps"`
	}
	if err := json.Unmarshal(value, &body, json.RejectUnknownMembers(true)); err != nil {
		semantic, ok := errors.AsType[*json.SemanticError](err)
		if !ok {
			return plan{}, fmt.Errorf("plan: %w", err)
		}
		problem := "has the wrong type"
		if errors.Is(err, json.ErrUnknownName) {
			problem = "is unknown"
		}
		return plan{}, fmt.Errorf(`plan%s %s; a plan is {"steps": [{"tool": "…", "operation": "…", "targets": ["…"]}]}`, semantic.JSONPointer, problem)
	}
	if len(body.Steps) == 0 || len(body.Steps) > maxSteps {
		return plan{}, fmt.Errorf("plan/steps must have from 1 to %d steps", maxSteps)
	}
	for i, s := range body.Steps {
		switch {
		case s.Operation != "" && s.allows() == 0:
			return plan{}, fmt.Errorf("plan/steps/%d/operation is %q; use read, write, external, create, update or delete", i, s.Operation)
		case slices.Contains(s.Targets, ""):
			return plan{}, fmt.Errorf("plan/steps/%d/targets has an empty string", i)
		case s.String() == "":
			return plan{}, fmt.Errorf("plan/steps/%d needs a tool, an operation or targets", i)
		}
	}
	return plan{steps: body.Steps}, nil
}

// readPlan takes a malformed plan for prose that cannot be understood.
func readPlan(value jsontext.Value) plan {
	p, err := parsePlan(value)
	if err != nil {
		return plan{text: "?"}
	}
	return p
}

// allows also takes any verb that the lexicon knows, such as list or refund.
func (s step) allows() class {
	if effects, ok := stepOperations[strings.ToLower(s.Operation)]; ok {
		return effects
	}
	return operationOf(lookUp(s.Operation))
}
