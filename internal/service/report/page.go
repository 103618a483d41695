package report

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/view"
)

//go:embed page.html
var pageText string

const longestText = 8000

var page = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"text":  func(text string) string { return view.Line(text, longestText) },
		"count": func(n int) string { return view.Thousands(strconv.Itoa(n)) },
		"stamp": func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05") },
		"join":  func(names []string) string { return view.Line(strings.Join(names, ", "), longestText) },
		"money": view.Money,
		"sum": func(amount *big.Int, currency string) string {
			return view.Money(evidence.Money{Amount: amount.String(), Currency: currency})
		},
	}).Parse(pageText))
})

// Write writes the report as one HTML page, which needs no other file. Its lists are oldest first.
func (r *Report) Write(w io.Writer) error {
	slices.SortStableFunc(r.holds, func(a, b heldCall) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(r.mismatches, func(a, b mismatch) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(r.replies, func(a, b unsupportedReply) int { return a.Time.Compare(b.Time) })
	return page().Execute(w, struct {
		*Report
		Totals     totals
		Money      []*money
		Holds      []heldCall
		Mismatches []mismatch
		Replies    []unsupportedReply
		Cautions   []string
		Unpriced   int
		InForce    []*policyUse
	}{
		r, r.totals,
		slices.SortedFunc(maps.Values(r.money), func(a, b *money) int { return cmp.Compare(a.Currency, b.Currency) }),
		r.holds, r.mismatches, r.replies, r.cautions, r.unpriced,
		slices.SortedFunc(maps.Values(r.policies), func(a, b *policyUse) int {
			return cmp.Or(a.since().Compare(b.since()), cmp.Compare(a.Hash().String(), b.Hash().String()))
		}),
	})
}
