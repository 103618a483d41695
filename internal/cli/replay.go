package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/core/outcome/query"
	"github.com/deed/deed/internal/core/view"
	"github.com/deed/deed/internal/server/mcpgateway"
	"github.com/deed/deed/verify"
)

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "replay PACKET", Short: "Go through a packet step by step, or play it back to an agent", Args: cobra.ExactArgs(1),
		Long: `Show a run or an action step by step, and recompute each decision and ruling from its recorded inputs.
That catches a forgery even by someone who holds the signing key. Nothing is run, and no source is read.

With --serve, be an MCP server on standard input and output that gives the recorded answers. An agent
can so be run again against the past, and the first call in which it diverges is reported.

Without --key, the packet is checked only against itself, which says nothing of who made it.

Exit status: 0 all is as recorded, 1 not authentic, 2 wrong usage, 3 a step could not be recomputed or the
agent diverged.`,
		Example: `  deed replay --key deed.pub run.json
  {"mcpServers": {"past": {"command": "deed", "args": ["replay", "--serve", "run.json"]}}}`,
	}
	key, out := addKeyFlag(cmd, "$DEED_PUBLIC_KEY"), addJSONFlag(cmd)
	serve := cmd.Flags().Bool("serve", false, "give the recorded answers to an MCP client")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *serve && args[0] == "-" {
			return usageErrorf("with --serve, standard input is the MCP client's; name the packet's file")
		}
		keys, err := key.keys()
		if err != nil {
			return err
		}
		text, err := readPacket(cmd, args[0])
		if err != nil {
			return err
		}
		p, err := evidence.ParsePacket(text)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		trusted := keys != nil
		if !trusted {
			fmt.Fprintln(cmd.ErrOrStderr(), "deed: without --key, nothing shows who made this packet")
			keys = ownKeys(p)
		}
		report, err := (&verify.Verifier{Keys: keys}).Packet(text)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		if *serve {
			return playBack(cmd, verified{File: args[0], Report: report}, p)
		}
		result := replayed{Report: report, Trusted: trusted, Steps: stepsOf(report)}
		return errors.Join(out.print(result, result.print), exitWith(result.status()))
	}
	return cmd
}

func readPacket(cmd *cobra.Command, file string) ([]byte, error) {
	in, _, err := openEvidence(cmd, file)
	if err != nil {
		return nil, exitError{exitUsage, err}
	}
	defer in.Close()
	text, err := io.ReadAll(io.LimitReader(in, evidence.MaxPacket+1))
	switch {
	case err != nil:
		return nil, err
	case bytes.HasPrefix(text, []byte(evidence.ArchiveMagic)):
		return nil, usageErrorf("%s is an archive, whose runs 'deed verify' recomputes; to go through one, get it with 'deed packet'", file)
	case len(text) > evidence.MaxPacket:
		return nil, fmt.Errorf("%s: %w", file, evidence.ErrOversized)
	}
	if text, err = plaintext.Decode(text); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return text, nil
}

// ownKeys returns the key that a packet's log starts with, by its own account.
func ownKeys(p evidence.Packet) evidence.Keys {
	if len(p.Events) == 0 {
		return nil
	}
	first, _ := p.Events[0].Entry() // verifying reports what is wrong with it
	keys, _ := evidence.KeysOf([]evidence.Entry{first})
	return keys
}

func playBack(cmd *cobra.Command, v verified, p evidence.Packet) error {
	if !v.Authentic() {
		v.print(cmd.ErrOrStderr())
		return exitWith(exitFailure)
	}
	playback, err := mcpgateway.NewPlayback(v.Entries, func(hash evidence.Hash) []byte { return []byte(p.Documents[hash]) })
	if err != nil {
		return fmt.Errorf("%s: %w", v.File, err)
	}
	say := func(text string) { row(cmd.ErrOrStderr(), "deed: "+masked(text)) }
	if diverged, err := playback.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), say); err != nil || !diverged {
		return err
	}
	return exitWith(exitUnmet)
}

type replayed struct {
	*verify.Report `json:",inline"`
	Trusted        bool   `json:"trusted"` // whether the key came from the reader
	Steps          []step `json:"steps"`
}

// A step is one event, and what came of recomputing it.
type step struct {
	verify.Place
	Time     time.Time         `json:"time"`
	Trust    evidence.Trust    `json:"trust"`
	Summary  string            `json:"summary"`
	Payloads map[string]string `json:"payloads,omitempty"`
	// Recomputed is set for decisions, opinions and rulings.
	Recomputed verify.Status `json:"recomputed,omitempty"`
	Findings   []string      `json:"findings,omitempty"`
}

func stepsOf(r *verify.Report) (steps []step) {
	findings, statuses := map[verify.Place][]string{}, map[verify.Place]verify.Status{}
	for _, check := range r.Checks {
		for _, f := range check.Findings {
			findings[f.Event] = append(findings[f.Event], fmt.Sprintf("%s %s: %s", check.Check, statusWords[f.Status], f.Message))
			if check.Check == verify.Replay {
				statuses[f.Event] = f.Status
			}
		}
	}
	// A step without a finding has passed, unless the check was abandoned or its list is cut short.
	rest := verify.Passed
	if replay := r.Result(verify.Replay); replay.More > 0 || replay.Status == verify.Unchecked && len(replay.Findings) == 0 {
		rest = verify.Unchecked
	}
	for _, e := range r.Entries {
		s := step{Place: verify.PlaceOf(e), Time: e.Time, Trust: e.Trust(), Summary: view.Event(e.Body), Payloads: map[string]string{}}
		s.Findings = findings[s.Place]
		for name, payload := range e.Held {
			if name != evidence.PayloadFacts {
				s.Payloads[name] = masked(query.Text(payload.Text))
			}
		}
		switch e.Body.(type) {
		case evidence.Decided, evidence.Judged, evidence.Ruled:
			s.Recomputed = cmp.Or(statuses[s.Place], rest)
		}
		steps = append(steps, s)
	}
	return steps
}

func (r replayed) status() int {
	switch {
	case !r.Authentic():
		return exitFailure
	case r.Result(verify.Replay).Status != verify.Passed:
		return exitUnmet
	}
	return 0
}

func (r replayed) print(w io.Writer) {
	counts := map[verify.Status]int{}
	for _, s := range r.Steps {
		counts[s.Recomputed]++
		if s.Recomputed == verify.Passed {
			s.Summary += "  [recomputed: the same]"
		}
		row(w, s.Time.UTC().Format("2006-01-02 15:04:05.000"), s.Stream, s.Summary)
		for _, name := range slices.Sorted(maps.Keys(s.Payloads)) {
			row(w, "", "", "  "+name+": "+view.Line(s.Payloads[name], maxShownOutput))
		}
		for _, finding := range s.Findings {
			row(w, "", "", "  ! "+finding)
		}
	}
	if len(r.Steps) > 0 {
		row(w)
		rowf(w, "Of the decisions and rulings, %d came out the same, %d did not, and %d could not be recomputed.",
			counts[verify.Passed], counts[verify.Failed], counts[verify.Unchecked])
	}
	if r.Trusted || !r.Authentic() {
		row(w, r.Subject+": "+headlines[r.Verdict])
	}
	if !r.Passed() {
		printChecks(w, r.Report)
	}
}
