package deriver_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/testing/servertest"
	"github.com/deed/deed/verify"
)

// soon is the deadline of the tests' checks, whose systems do not lag.
const soon = "deadline: 300ms"

// A deed is a server with an agent that may do anything, unless the config says otherwise.
type deed struct {
	*servertest.Server
	t     *testing.T
	agent *client.Client
}

func start(t *testing.T, config string, args ...any) deed {
	t.Helper()
	s := servertest.Start(t, servertest.Options{Config: fmt.Sprintf(config, args...)})
	return deed{s, t, s.Client(evidence.Agent, "agent")}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func encode(v any) jsontext.Value { return must(json.Marshal(v)) }

// call has Deed execute a call.
func (d deed) call(tool, arguments string) api.Action {
	d.t.Helper()
	d.AwaitTool(tool)
	a, err := d.agent.Call(d.t.Context(), api.ActionRequest{Tool: tool, Arguments: jsontext.Value(arguments)})
	if err != nil || a.Decision != evidence.Allow {
		d.t.Fatalf("%s %s: %v %v", tool, arguments, err, a.Reasons)
	}
	return a
}

// settle waits for an action's ruling, and has it replayed from the action's packet.
func (d deed) settle(a api.Action) api.Action {
	d.t.Helper()
	operator := auth.Operator
	operator.Reveal = true
	reader := d.Browse().As(d.t.Context(), operator)
	a = must(reader.Wait(a.ID, time.Minute, api.Action.InProgress))
	for _, check := range must(reader.Verify(a.ID)).Checks {
		if check.Status != verify.Passed && (a.Via != evidence.ViaClaim || check.Check != verify.Scope) {
			d.t.Errorf("the packet of %s %s does not pass: %+v", a.Tool, a.Arguments, check)
		}
	}
	return a
}

// summary puts an outcome in a line: its status, its reason, and what changed or differs.
func summary(a api.Action) string {
	o := a.Outcome
	words := []string{string(o.Status)}
	if o.Reason != "" {
		words = append(words, o.Reason)
	}
	for _, c := range o.Changes {
		words = append(words, fmt.Sprintf("%s:%s>%s", c.Field, c.Before, c.After))
	}
	for _, field := range o.Unchecked {
		words = append(words, "?"+field)
	}
	return strings.Join(append(words, o.Message+o.Why), " ")
}

// expect settles an action. Its summary must start with the first piece of want, and have the other
// pieces, which | sets apart.
func (d deed) expect(a api.Action, want string) api.Action {
	d.t.Helper()
	a = d.settle(a)
	got, pieces := summary(a), strings.Split(want, "|")
	if !strings.HasPrefix(got, pieces[0]) || slices.ContainsFunc(pieces, func(piece string) bool { return !strings.Contains(got, piece) }) {
		d.t.Errorf("%s %s\n answered %.300s\n got  %s\n want %s", a.Tool, a.Arguments, a.Output, got, want)
	}
	if accused := a.Outcome.Status == evidence.Mismatch; (a.Review == api.ReviewOpen) != accused && a.Execution == evidence.ExecutionOK {
		d.t.Errorf("%s %s is %s, with the review %s", a.Tool, a.Arguments, a.Outcome.Status, a.Review)
	}
	if (a.Outcome.Why != "") != (a.Outcome.Status == evidence.NoOutcome) && a.Operation != "read" {
		d.t.Errorf("%s %s is %s, with why %q", a.Tool, a.Arguments, a.Outcome.Status, a.Outcome.Why)
	}
	return a
}

// A step is a call with what its outcome must be.
type step struct{ tool, arguments, want string }

// run makes the calls without waiting for any ruling, as an agent does, and then checks each.
func (d deed) run(steps []step) {
	d.t.Helper()
	actions := make([]api.Action, len(steps))
	for i, s := range steps {
		actions[i] = d.call(s.tool, s.arguments)
	}
	for i, s := range steps {
		d.expect(actions[i], s.want)
	}
}
