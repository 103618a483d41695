package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/files"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/verify"
)

func verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify --key KEY PACKET|ARCHIVE...",
		Short: "Verify packets and archives, offline",
		Long: `Make the seven checks on packets and archives, with no server and no network. Only the key that
you give is trusted. A file named - is standard input.

A true record of a violation is authentic. To demand more, use --require:
  passed     all seven checks were made in full, and hold
  certified  that, and the packet carries a valid certificate
  verified   the systems of record confirm every action that has an outcome, and there is one
  witnessed  the witnesses given have cosigned the log with these events in it; implied by --witness

Exit status: 0 authentic, 1 not authentic or not readable, 2 wrong usage, 3 a requirement is unmet.`,
		Example: `  deed verify --key "$(deed keys public)" packet.json
  deed verify --key deed.pub --require certified,verified packets/*.json
  deed verify --key deed.pub --witness witness.pub january.deed`,
		Args: cobra.MinimumNArgs(1),
	}
	key, out := addKeyFlag(cmd, "$DEED_PUBLIC_KEY"), addJSONFlag(cmd)
	var d demands
	cmd.Flags().StringSliceVar(&d.names, "require", nil, "a `LIST` of passed, certified, verified and witnessed")
	witnesses := cmd.Flags().StringArray("witness", nil, "a witness's public `KEY`, or a file of them; may be repeated")
	cmd.Flags().IntVar(&d.quorum, "quorum", 0, "how many of the witnesses are enough (default all)")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		collectEagerly()
		verifier, err := key.verifier()
		if err != nil {
			return err
		}
		verifier.Temp = files.Temp
		if verifier.Witnesses, err = parseEach("--witness", *witnesses, evidence.ParseWitness); err != nil {
			return err
		}
		if err := d.settle(len(verifier.Witnesses)); err != nil {
			return err
		}
		worst := 0
		for i, file := range paths {
			result := verifyFile(cmd, verifier, file)
			if result.Report != nil && result.Authentic() {
				result.Unmet = d.unmet(result.Report)
			}
			if i > 0 && !out.json {
				fmt.Fprintln(cmd.OutOrStdout())
			}
			if err := out.print(result, result.print); err != nil {
				return err
			}
			worst = worstStatus(worst, result.status())
		}
		return exitWith(worst)
	}
	return cmd
}

// worstStatus never lets a lesser fault hide evidence that is not authentic.
func worstStatus(a, b int) int {
	order := []int{0, exitUnmet, exitUsage, exitFailure}
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}

// demands are the values of --require and --quorum.
type demands struct {
	names  []string
	quorum int
}

var requirements = []string{"passed", "certified", "verified", "witnessed"}

func (d *demands) settle(witnesses int) error {
	for i, name := range d.names {
		d.names[i] = strings.ToLower(strings.TrimSpace(name))
		if !slices.Contains(requirements, d.names[i]) {
			return usageErrorf("--require: unknown requirement %q%s", name, plaintext.Suggest(name, requirements))
		}
	}
	switch {
	case witnesses == 0 && (d.quorum != 0 || slices.Contains(d.names, "witnessed")):
		return usageErrorf("name the witnesses that you trust with --witness")
	case d.quorum < 0 || d.quorum > witnesses:
		return usageErrorf("--quorum must be from 1 to %d, the number of witnesses", witnesses)
	}
	d.quorum = cmp.Or(d.quorum, witnesses)
	return nil
}

func (d *demands) unmet(r *verify.Report) (unmet []string) {
	if slices.Contains(d.names, "passed") && !r.Passed() {
		unmet = append(unmet, "passed: a check fails or could not be made")
	}
	if slices.Contains(d.names, "certified") && !r.Certified() {
		unmet = append(unmet, "certified: "+r.Uncertified)
	}
	switch {
	case !slices.Contains(d.names, "verified") || r.Verified():
	case r.Verdict == verify.Violation:
		unmet = append(unmet, "verified: it records a violation")
	case r.Result(verify.Replay).Status != verify.Passed:
		unmet = append(unmet, "verified: not every decision and ruling could be recomputed")
	case r.Unsupported > 0:
		unmet = append(unmet, "verified: a reply says what the record does not show")
	default:
		unmet = append(unmet, "verified: the outcome is "+outcomesOf(r))
	}
	if len(r.Witnesses) < d.quorum {
		unmet = append(unmet, fmt.Sprintf("witnessed: %d of the %d needed had cosigned these events when they were handed out", len(r.Witnesses), d.quorum))
	}
	return unmet
}

// A verified is what became of one file.
type verified struct {
	File           string `json:"file"`
	Error          string `json:"error,omitempty"` // why it could not be read, in place of the report
	*verify.Report `json:",inline"`
	Unmet          []string `json:"unmet,omitempty"`

	unopened bool
}

func verifyFile(cmd *cobra.Command, verifier *verify.Verifier, file string) verified {
	in, size, err := openEvidence(cmd, file)
	if err != nil {
		return verified{File: file, Error: err.Error(), unopened: true}
	}
	defer in.Close()
	progress := startProgress(cmd, "verifying")
	defer progress.end()
	reading := &longRead{ctx: cmd.Context(), in: in, size: size, report: progress.counter("kB")}
	report, err := verifyStream(verifier, bufio.NewReader(reading))
	if err != nil {
		return verified{File: file, Error: err.Error()}
	}
	return verified{File: file, Report: report}
}

// openEvidence opens a file, or standard input for "-". The size is 0 if it is not known.
func openEvidence(cmd *cobra.Command, file string) (in io.ReadCloser, size int64, err error) {
	if file == "-" {
		return io.NopCloser(cmd.InOrStdin()), 0, nil
	}
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		return nil, 0, fmt.Errorf("%s is a folder; name the files in it", file)
	} else if err == nil {
		size = info.Size()
	}
	in, err = os.Open(file)
	return in, size, err
}

// isArchive looks at the first bytes, and leaves them to be read.
func isArchive(in *bufio.Reader) bool {
	start, _ := in.Peek(len(evidence.ArchiveMagic))
	return string(start) == evidence.ArchiveMagic
}

func verifyStream(verifier *verify.Verifier, in *bufio.Reader) (*verify.Report, error) {
	if isArchive(in) {
		return verifier.Archive(in)
	}
	return verifier.ReadPacket(in)
}

// A longRead shows how much of a file has been read, and lets a signal end the reading.
type longRead struct {
	ctx        context.Context
	in         io.Reader
	done, size int64
	report     func(done, total int64)
}

func (r *longRead) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.in.Read(p)
	r.done += int64(n)
	r.report(r.done/1000, r.size/1000)
	return n, err
}

func (v verified) status() int {
	switch {
	case v.unopened:
		return exitUsage
	case v.Report == nil || !v.Authentic():
		return exitFailure
	case len(v.Unmet) > 0:
		return exitUnmet
	}
	return 0
}

var headlines = map[verify.Verdict]string{
	verify.Authentic: "authentic",
	verify.Violation: "authentic, and a true record of a VIOLATION",
	verify.Forged:    "NOT AUTHENTIC: forged. It is signed with the log's key, but Deed does not write such a record",
	verify.Altered:   "NOT AUTHENTIC: this record was altered",
	verify.Untrusted: "NOT AUTHENTIC: it is not signed by a key that you trust",
}

func (v verified) print(w io.Writer) {
	if v.Report == nil {
		row(w, v.File+": NOT VERIFIED: "+v.Error)
		return
	}
	if v.Verdict == verify.Authentic && !v.Passed() {
		row(w, v.File+": authentic, but not every check could be made")
	} else {
		row(w, v.File+": "+headlines[v.Verdict])
	}
	if v.Authentic() {
		v.printFacts(w)
	}
	printChecks(w, v.Report)
	for _, note := range v.Notes {
		row(w, "  Note: "+note)
	}
	for _, unmet := range v.Unmet {
		row(w, "  NOT "+unmet)
	}
}

func (v verified) printFacts(w io.Writer) {
	actions := 0
	for _, n := range v.Outcomes {
		actions += n
	}
	switch {
	case v.Period != nil:
		since := "the start of the log"
		if !v.Period.Since.IsZero() {
			since = v.Period.Since.Format(time.RFC3339)
		}
		row(w, "  archive", fmt.Sprintf("complete from %s until %s: %s, %s", since, v.Period.Until.Format(time.RFC3339), counted(v.Events, "event"), counted(actions, "action")))
	case strings.HasPrefix(v.Subject, evidence.RunPrefix):
		row(w, "  run", v.Subject+", with "+counted(actions, "action"))
	default:
		a := v.Actions[0]
		row(w, "  action", fmt.Sprintf("%s: %s by %s", a.ID, a.Tool, a.Agent))
		if a.ApprovedBy != "" {
			row(w, "  decision", fmt.Sprintf("%s, approved by %s", a.Decision, a.ApprovedBy))
		} else {
			row(w, "  decision", a.Decision)
		}
		row(w, "  execution", fmt.Sprintf("%s, by %s", a.Execution, a.ExecutedBy))
		row(w, "  intent", a.Intent)
	}
	row(w, "  outcome", outcomesOf(v.Report))
	for _, r := range v.Replies {
		row(w, "  reply", r.Verdict)
		printAssertions(w, r.ReplyCheck, masked[string])
	}
	if v.Period != nil && v.Unsupported > 0 {
		row(w, "  replies", fmt.Sprintf("%d unsupported", v.Unsupported))
	}
	row(w, "  as of", fmt.Sprintf("%s, with %s in the log", v.Time.Format(time.RFC3339), counted(v.Checkpoint.Size, "event")))
	if len(v.Witnesses) > 0 {
		row(w, "  witnesses", strings.Join(v.Witnesses, ", "))
	}
	if v.Period == nil {
		row(w, "  certificate", withDetail(v.Certificate, v.Uncertified))
	}
}

func outcomesOf(r *verify.Report) string {
	if strings.HasPrefix(r.Subject, evidence.ActionPrefix) {
		return string(r.Actions[0].Outcome)
	}
	var parts []string
	for _, outcome := range slices.Sorted(maps.Keys(r.Outcomes)) {
		parts = append(parts, fmt.Sprintf("%s for %d", outcome, r.Outcomes[outcome]))
	}
	return cmp.Or(strings.Join(parts, ", "), string(evidence.NoOutcome))
}

var statusWords = map[verify.Status]string{verify.Passed: "passed", verify.Failed: "FAILED", verify.Unchecked: "not checked"}

func printChecks(w io.Writer, r *verify.Report) {
	const listed = 5
	for _, check := range r.Checks {
		row(w, "  "+check.Check, statusWords[check.Status])
		findings := slices.DeleteFunc(slices.Clone(check.Findings), func(f verify.Finding) bool { return f.Status != check.Status })
		for _, finding := range findings[:min(len(findings), listed)] {
			row(w, "", "  "+finding.String())
		}
		if len(findings) > listed {
			row(w, "", fmt.Sprintf("  and %d more", len(check.Findings)+check.More-listed))
		}
	}
}

// collectEagerly is for the commands that stream evidence. Each payload passes through several buffers, and
// at the default pace their garbage is more than all that is in use.
func collectEagerly() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(25)
	}
}
