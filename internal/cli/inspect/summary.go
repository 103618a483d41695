package inspect

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"maps"
	"slices"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/reply"
	"github.com/deed/deed/internal/core/sensitive"
	"github.com/deed/deed/internal/core/view"
)

// A Summary adds up conversations. It counts everything, and keeps a bounded number of examples. Its
// zero value is ready to use.
type Summary struct {
	Conversations, Calls, Assertions int
	Unsupported                      int // conversations with such a reply
	Findings                         int
	Stopped                          int // calls
	Unverified, Unlisted             int // writes
	Unjudged                         int // calls
	Skipped                          int // lines and files, which the caller counts

	examples map[reply.Kind][]Example
	rules    map[Rule]*RuleCount
	writes   map[string]int
}

// An Example is a finding, with where it was found.
type Example struct {
	Conversation string
	reply.Finding
}

// A Rule is the first reason for which calls would have been stopped.
type Rule struct {
	ID       string
	Decision evidence.Decision
}

// A RuleCount is what one rule would have stopped.
type RuleCount struct {
	Rule
	Count    int
	Examples []StopExample
}

// A StopExample is a stopped call, with where it was found.
type StopExample struct {
	Conversation string
	Stop
}

// A ToolCount is a number of calls of one tool.
type ToolCount struct {
	Tool  string
	Count int
}

// How many examples are kept of each kind of finding, and of each rule.
const (
	maxExamples     = 250
	maxStopExamples = 20
)

// Add counts a conversation.
func (s *Summary) Add(c *Conversation) {
	if s.examples == nil {
		s.examples, s.rules, s.writes = map[reply.Kind][]Example{}, map[Rule]*RuleCount{}, map[string]int{}
	}
	s.Conversations++
	s.Calls += c.Calls
	s.Assertions += len(c.Assertions)
	s.Findings += len(c.Findings)
	s.Stopped += len(c.Stopped)
	s.Unjudged += c.Unjudged
	s.Unlisted += c.Unlisted
	if c.Verdict == reply.Unsupported {
		s.Unsupported++
	}
	for _, f := range c.Findings {
		if len(s.examples[f.Kind]) < maxExamples {
			s.examples[f.Kind] = append(s.examples[f.Kind], Example{c.ID, f})
		}
	}
	for _, stop := range c.Stopped {
		rule := Rule{stop.Reasons[0].Rule, stop.Decision}
		if s.rules[rule] == nil {
			s.rules[rule] = &RuleCount{Rule: rule}
		}
		r := s.rules[rule]
		r.Count++
		if len(r.Examples) < maxStopExamples {
			r.Examples = append(r.Examples, StopExample{c.ID, stop})
		}
	}
	for tool, n := range c.Unverified {
		s.writes[tool] += n
		s.Unverified += n
	}
}

// Examples returns findings, first those that the record contradicts most plainly.
func (s *Summary) Examples() []Example {
	return slices.Concat(s.examples[reply.CallFailed], s.examples[reply.WrongValue], s.examples[reply.NoCall])
}

// Rules returns the rules that deny and then those that hold, each by how many calls it stops.
func (s *Summary) Rules() []*RuleCount {
	return slices.SortedFunc(maps.Values(s.rules), func(a, b *RuleCount) int {
		return cmp.Or(cmp.Compare(a.Decision, b.Decision), b.Count-a.Count, cmp.Compare(a.ID, b.ID))
	})
}

// Writes returns the tools whose writes nothing verifies, the most used first.
func (s *Summary) Writes() []ToolCount {
	var counts []ToolCount
	for tool, n := range s.writes {
		counts = append(counts, ToolCount{tool, n})
	}
	slices.SortFunc(counts, func(a, b ToolCount) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Tool, b.Tool)) })
	return counts
}

//go:embed page.html
var pageSource string

// WritePage writes the summary as one page that loads nothing. Personal data is masked, since the
// page is for sharing.
func (s *Summary) WritePage(w io.Writer) error {
	shown := func(text string) string { return view.Line(sensitive.Mask(text), 1000) }
	page, err := template.New("page").Funcs(template.FuncMap{"shown": shown}).Parse(pageSource)
	if err != nil {
		return err
	}
	return page.Execute(w, s)
}
