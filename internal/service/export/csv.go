package export

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/service/report"
	"github.com/deed/deed/internal/storage/store"
)

var (
	actionColumns = []string{
		"id", "time", "run", "agent", "tool", "via", "operation", "decision", "would", "rules", "intent", "approval",
		"execution", "violation", "outcome", "reason", "severity", "amount_minor", "currency", "review",
	}
	payloadColumns = []string{evidence.PayloadArguments, evidence.PayloadPlan, evidence.PayloadRationale}
	holdColumns    = []string{"held_by", "approver", "answered_at", "answer_note"}
)

// Without byteOrderMark, Excel reads the file in the machine's legacy encoding.
const byteOrderMark = "\uFEFF"

// CSV streams a row for each action that began in a period and matches a filter, newest first. With
// the payloads withheld, it has no column of the agent's own text.
func (ex *Exporter) CSV(ctx context.Context, out io.Writer, x Export, filter store.Filter) error {
	return ex.spool(ctx, out, func(ctx context.Context, w io.Writer) error { return ex.table(ctx, w, x, filter) })
}

func (ex *Exporter) table(ctx context.Context, out io.Writer, x Export, filter store.Filter) error {
	if !x.Since.IsZero() || !x.Until.IsZero() {
		filter.Since, filter.Until = x.Since, x.Until
	}
	filter.Now = ex.clock()
	if _, err := io.WriteString(out, byteOrderMark); err != nil {
		return err
	}
	w, header := csv.NewWriter(out), actionColumns
	if x.hasCalls() {
		header = slices.Concat(header, payloadColumns)
	}
	if err := w.Write(slices.Concat(header, holdColumns)); err != nil {
		return err
	}
	var done int64
	err := ex.store.Snapshot(ctx, func(r store.Reader) error {
		policies := &report.Policies{Document: r.Document}
		return r.Index().EachAction(filter, func(a action.State) error {
			cells, err := cellsOf(r, policies, a, filter.Now, x)
			if err != nil {
				return err
			}
			done++
			x.report(done, 0)
			return w.Write(cells)
		})
	})
	if err != nil {
		return err
	}
	w.Flush()
	return w.Error()
}

func (x Export) hasCalls() bool { return !x.Withhold && !x.NotesOnly }

func cellsOf(r store.Reader, policies *report.Policies, a action.State, now time.Time, x Export) ([]string, error) {
	asked, err := policies.Asked(a, r.Chain)
	if err != nil {
		return nil, err
	}
	a.Money = cmp.Or(a.Money, asked)
	cells := []string{
		a.ID, a.Time.Format(time.RFC3339Nano), a.Run, a.Agent, a.Tool, string(a.Via), a.Operation, string(a.Decision), string(a.Would),
		strings.Join(a.Rules, " "), string(a.Intent), string(a.ApprovalAt(now)), string(a.Execution), strconv.FormatBool(a.Violation),
		string(a.Outcome), a.Reason, a.Severity, a.Money.Amount, a.Money.Currency, string(a.Review),
	}
	if x.hasCalls() {
		chain, err := r.Chain(a.ID)
		if err != nil {
			return nil, err
		}
		if x.Mask != nil {
			chain = x.Mask(a.Agent, chain[:1])
		}
		for _, name := range payloadColumns {
			var text string
			if payload := chain[0].Payload(name); json.Unmarshal(payload, &text) != nil {
				text = string(payload)
			}
			cells = append(cells, text)
		}
	}
	hold, err := holdCells(r, policies, a, x)
	if err != nil {
		return nil, err
	}
	cells = append(cells, hold...)
	for i, cell := range cells {
		isNumber := i == slices.Index(actionColumns, "amount_minor") // whose minus sign must stay one
		if !isNumber {
			cells[i] = formula().ReplaceAllString(spellControls(cell), "$1'$2")
		}
	}
	return cells, nil
}

// holdCells gives an action's last hold, or that of the earlier action whose approval it spent.
func holdCells(r store.Reader, policies *report.Policies, a action.State, x Export) ([]string, error) {
	none := make([]string, len(holdColumns))
	if a.Approval == "" {
		return none, nil
	}
	chain, err := x.shown(r, a.Agent, a.ID)
	if earlier := action.Fold(chain).Resumes; earlier != "" {
		chain, err = x.shown(r, a.Agent, earlier)
	}
	if err != nil {
		return nil, err
	}
	holds, err := policies.Holds(chain)
	if len(holds) == 0 {
		return none, err
	}
	last, answered := holds[len(holds)-1], ""
	if last.Answer.By != "" {
		answered = last.Answer.Time.Format(time.RFC3339Nano)
	}
	return []string{strings.Join(last.Rules, " "), last.Answer.By, answered, last.Answer.Note}, nil
}

// spellControls spells out the characters that command a terminal, or that reorder the text around them.
// Tabs and line ends stay, as do the joiners that scripts and emoji need.
func spellControls(text string) string {
	var spelt strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r != '\t' && r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&spelt, "[%U]", r)
		} else {
			spelt.WriteRune(r)
		}
	}
	return spelt.String()
}

// formula finds where a spreadsheet could begin one: at the start of a cell, or of what becomes a
// cell if the file is split at semicolons, tabs or line ends instead of commas.
var formula = lazy.MustCompile(`(^|[;\t\r\n])([\s\p{Z}\p{C}"]*[-=+@－＝＋＠])`)
