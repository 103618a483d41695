package cli

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/deed/deed/client"
	"github.com/deed/deed/internal/core/sensitive"
	"github.com/deed/deed/internal/core/view"
)

// A printer writes a command's result for a person, or as JSON with --json.
type printer struct {
	cmd  *cobra.Command
	json bool
}

func addJSONFlag(cmd *cobra.Command) *printer {
	p := &printer{cmd: cmd}
	cmd.Flags().BoolVar(&p.json, "json", false, "print JSON")
	return p
}

// print gives forPerson a writer that lines up tab-separated cells.
func (p *printer) print(result any, forPerson func(w io.Writer)) error {
	if p.json {
		text, err := json.Marshal(result, json.Deterministic(true), jsontext.WithIndent("  "))
		if err == nil {
			_, err = fmt.Fprintf(p.cmd.OutOrStdout(), "%s\n", text)
		}
		return err
	}
	w := tabwriter.NewWriter(p.cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	forPerson(w)
	return w.Flush()
}

// printsAnswer makes a command print what ask returns for its arguments, and gives it --json.
func printsAnswer[T any](cmd *cobra.Command, ask func(args []string) (T, error), forPerson func(io.Writer, T)) *cobra.Command {
	out := addJSONFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		answer, err := ask(args)
		if err != nil {
			return err
		}
		return out.print(answer, func(w io.Writer) { forPerson(w, answer) })
	}
	return cmd
}

// rowf writes one formatted line, made safe for a terminal.
func rowf(w io.Writer, format string, args ...any) { row(w, fmt.Sprintf(format, args...)) }

// row writes one line of cells, each made safe for a terminal.
func row(w io.Writer, cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = printable(fmt.Sprint(cell))
	}
	fmt.Fprintln(w, strings.Join(texts, "\t"))
}

// printable makes one line of text, and spells out the characters that would move the cursor, hide
// text or reorder it.
func printable(text string) string { return view.Line(text, math.MaxInt) }

// printableLines is printable for text that may have lines and indentation of its own.
func printableLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\t", "    "), "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n")
}

// maskKey makes the tags of masked values comparable within the output of one command.
var maskKey = []byte(rand.Text())

// masked hides secrets and personal data in a text that no server may have masked.
func masked[T ~string | ~[]byte](text T) string {
	return (&sensitive.Masker{Key: maskKey}).Mask(string(text))
}

func maskUnless(reveal bool) func(string) string {
	if reveal {
		return func(text string) string { return text }
	}
	return masked[string]
}

// addRevealFlag makes the command's requests ask for personal data unmasked, if the flag is given.
func addRevealFlag(cmd *cobra.Command) *bool {
	reveal := cmd.Flags().Bool("reveal", false, "get personal data unmasked, which the ledger records")
	cmd.PreRun = func(cmd *cobra.Command, _ []string) {
		if *reveal {
			cmd.SetContext(client.WithReveal(cmd.Context()))
		}
	}
	return reveal
}

// orDash keeps a cell from being empty.
func orDash[T ~string](text T) string {
	if text == "" {
		return "-"
	}
	return string(text)
}

func localTime(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format(time.DateTime)
}

// counted writes a number with its noun, such as "1 event" or "2 events".
func counted[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func withDetail[T ~string](word T, detail string) string {
	if detail == "" {
		return string(word)
	}
	return fmt.Sprintf("%s (%s)", word, detail)
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// takesColour reports whether w is a terminal that is known to draw colours, and wanted to. Windows
// sets no TERM, and its older console would print the codes.
func takesColour(w io.Writer) bool {
	kind := cmp.Or(os.Getenv("TERM"), os.Getenv("WT_SESSION"), "dumb")
	return isTerminal(w) && kind != "dumb" && os.Getenv("NO_COLOR") == ""
}

// setVariable returns the line that sets an environment variable in this system's usual shell.
func setVariable(name, value string) string {
	if runtime.GOOS == "windows" {
		return fmt.Sprintf("$env:%s = '%s'", name, value)
	}
	return fmt.Sprintf("export %s=%s", name, value)
}
