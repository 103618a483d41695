package scripted_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"golang.org/x/sync/errgroup"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/testing/servertest"
)

func TestTuned(t *testing.T) { measure(t, "tuned", 54, 211) }

func TestHeldOut(t *testing.T) { measure(t, "held-out", 56, 225) }

// measure fails on any false ruling or failed read, and if fewer true writes are verified or fewer faulty ones caught than given.
func measure(t *testing.T, set string, leastVerified, leastCaught int) {
	var trials []*trial
	for _, file := range must(filepath.Glob(filepath.Join("testdata", set, "*.yaml"))) {
		trials = append(trials, load(t, file)...)
	}
	play(t, trials)

	score := map[string]map[string]int{}
	for _, trial := range trials {
		kind, status := trial.fault.kind, string(trial.outcome.Status)
		if score[kind] == nil {
			score[kind] = map[string]int{}
		}
		score[kind][status]++
		score[kind]["all"]++
		right, wrong := "mismatch", "verified"
		if kind == honest {
			right, wrong = wrong, right
		}
		if status == "failed" {
			t.Errorf("%s: %s", trial, trial.outcome.Message)
		} else if status == wrong && kind != doubledUnlisted {
			t.Errorf("%s: falsely %s", trial, encode(trial.outcome))
		} else if status != right && set == "tuned" { // the other set's misses stay unseen
			t.Logf("%s: %s: %s%s", trial, status, trial.outcome.Why, trial.outcome.Message)
		}
	}
	caught := 0
	t.Logf("%-18s %6s %9s %9s %6s", "", "writes", "verified", "mismatch", "none")
	for _, kind := range append([]string{honest}, faults...) {
		n := score[kind]
		t.Logf("%-18s %6d %9d %9d %6d", kind, n["all"], n["verified"], n["mismatch"], n["none"])
		if kind != honest {
			caught += n["mismatch"]
		}
	}
	if verified := score[honest]["verified"]; verified < leastVerified || caught < leastCaught {
		t.Errorf("verified %d and caught %d, want at least %d and %d", verified, caught, leastVerified, leastCaught)
	}
}

// A trial is one write to one instance.
type trial struct {
	*instance
	file, target string
	input        object
	outcome      api.Outcome
}

func (t *trial) String() string {
	return fmt.Sprintf("%s: %s %s (%s %v)", filepath.Base(t.file), t.target, encode(t.input), t.fault.kind, t.fault.leaf)
}

func load(t *testing.T, file string) (trials []*trial) {
	var parsed system
	if err := yaml.UnmarshalWithOptions(must(os.ReadFile(file)), &parsed, yaml.Strict()); err != nil {
		t.Fatal(file, err)
	}
	s := clone(&parsed) // so that every number is a float64
	for _, write := range s.Writes {
		for target, input := range write {
			c, ok := s.route(target)
			if !ok {
				t.Fatalf("%s has no operation for %s", file, target)
			}
			c.input = merge(object{}, input)
			for _, f := range append([]fault{{kind: honest}}, twins(s, c)...) {
				in := &instance{system: s, fault: f, rows: f.prepare(s, c)}
				trials = append(trials, &trial{instance: in, file: file, target: target, input: input})
			}
		}
	}
	return trials
}

// play makes each trial's write through a server whose config has nothing but the tools.
func play(t *testing.T, trials []*trial) {
	mux := http.NewServeMux()
	systems := httptest.NewServer(mux)
	t.Cleanup(systems.Close)
	tools := object{}
	for i, trial := range trials {
		trial.prefix = "/" + entry(i) + "/api"
		mux.Handle(trial.prefix+"/", trial.handler())
		tools[entry(i)] = trial.config(systems.URL + trial.prefix)
	}
	server := servertest.Start(t, servertest.Options{Config: string(encode(object{"tools": tools}))})
	agent := server.Client(evidence.Agent, "agent")
	for i, trial := range trials {
		server.AwaitTool(trial.request(entry(i)).Tool)
	}

	ids := make([]string, len(trials))
	var calls errgroup.Group
	calls.SetLimit(8)
	for i, trial := range trials {
		calls.Go(func() error {
			action, err := agent.Call(t.Context(), trial.request(entry(i)))
			if err == nil && action.Execution != evidence.ExecutionOK {
				err = fmt.Errorf("%s: %s", trial, encode(action))
			}
			ids[i] = action.ID
			return err
		})
	}
	if err := calls.Wait(); err != nil {
		t.Fatal(err)
	}
	for i, trial := range trials {
		action := must(agent.Wait(t.Context(), ids[i], time.Minute))
		for action.InProgress() {
			action = must(agent.Wait(t.Context(), ids[i], time.Minute))
		}
		trial.outcome = action.Outcome
	}
}

func entry(i int) string { return fmt.Sprint("s", i) }

// config has a short deadline, since a system shows a write before it answers, or never.
func (t *trial) config(address string) object {
	entry := object{"verify": object{"deadline": "1s"}}
	switch t.Protocol {
	case "mcp":
		entry["mcp"] = object{"url": address + "/"}
	case "form":
		entry["http"] = object{"base_url": address, "headers": object{"Content-Type": "application/x-www-form-urlencoded"}}
	default:
		entry["http"] = object{"base_url": address}
	}
	return entry
}

func (t *trial) request(entry string) api.ActionRequest {
	method, path, isRequest := strings.Cut(t.target, " ")
	if !isRequest {
		return api.ActionRequest{Tool: entry + "_" + t.target, Arguments: encode(t.input)}
	}
	arguments := object{"method": method, "path": path}
	if t.input != nil && t.Protocol == "form" {
		arguments["body"] = form(t.input)
	} else if t.input != nil {
		arguments["body"] = t.input
	}
	return api.ActionRequest{Tool: entry + "_request", Arguments: encode(arguments)}
}

// form names nested values as a form does, such as card[city].
func form(input object) object {
	values := object{}
	for name, value := range input {
		members, nested := value.(object)
		if !nested {
			values[name] = value
		}
		for inner, member := range members {
			values[name+"["+inner+"]"] = member
		}
	}
	return values
}
