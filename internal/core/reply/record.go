package reply

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

// A record is a run, with what has been read from its calls so far.
type record struct {
	messages []Message
	calls    []*call
	tools    []string
	partial  bool // the run had other calls and messages
}

// A call is an action. Its arguments and output are read when a check first needs them.
type call struct {
	*Action
	position int
	name     []string // the words of the tool's name
	verb     string
	effect   effect
	// general marks a tool whose name does not say what it does: a shell, an editor, SQL, HTTP or a subagent.
	general bool
	acts    bool // its name only seems to be a read's, as check_in does
	looks   bool // its name says that it only finds something out

	text      string // the arguments and the output, in lower case
	target    string // see [turn.target]
	facts     *facts
	arguments []argument
	fault     *string
	commands  *string
	stated    **statement
}

var generalTools = vocab.SetOf(`bash sh zsh shell terminal cmd command powershell exec execute run eval python javascript code
	stdin sql query http fetch api curl browser computer click agent subagent patch multiedit notebook editor git`)

// editors are the whole names of tools that change files or hand work on.
var editors = vocab.SetOf(`edit write replace task writefile editfile createfile strreplace writetofile searchreplace`)

// notes are the tools with which an agent thinks or keeps its own list of work.
var notes = vocab.SetOf(`todowrite writetodos updateplan think sequentialthinking exitplanmode enterplanmode askuserquestion`)

// inquiries are verbs that the footprint, which must be wary, does not take for reads.
var inquiries = vocab.SetOf(`track calculate compute estimate validate compare preview analyze summarize translate`)

// readings end the name of a tool that has no verb and only shows something, as docker_logs does.
var readings = vocab.SetOf(`log info stat history metric detail`)

func newRecord(run Run) *record {
	r := &record{messages: run.Messages, calls: make([]*call, len(run.Actions)), tools: run.Tools, partial: run.Incomplete}
	byTool := map[string]call{}
	for i := range run.Actions {
		action := &run.Actions[i]
		tool := action.Tool
		if tool == "update_plan" && !bytes.Contains(action.Arguments, []byte("[")) { // with no list of steps, it is a customer's plan
			tool = "change_plan"
		}
		c, ok := byTool[tool]
		if !ok {
			c = readName(tool)
			byTool[tool] = c
		}
		c.Action, c.position = action, i
		r.calls[i] = &c
	}
	return r
}

// readName works out what a tool does from its name. The first verb decides, and a noun such as the
// "refund" of create_refund adds its own meaning.
func readName(tool string) call {
	if i := strings.LastIndex(tool, "__"); i >= 0 { // an MCP server's name comes first
		tool = tool[i+2:]
	}
	c := call{name: vocab.Words(tool)}
	whole := strings.Join(c.name, "")
	if notes[whole] {
		return c
	}
	for i, word := range c.name {
		c.name[i] = singular(word)
		deed := deedOf(word)
		switch {
		case c.verb == "" && effectOf(word) != 0 && (i+1 == len(c.name) || things[word] == 0 || !hasVerb(c.name[i+1:])):
			c.verb, c.effect = word, effectOf(word)
		case deed == "" || c.effect == removes && c.name[i-1] != "and":
		case c.effect == anything:
			c.effect = effectOf(deed) | creates
		case c.effect&(creates|sends) != 0 || i > 0 && c.name[i-1] == "and":
			c.effect |= effectOf(deed)
		}
	}
	if len(c.name) == 2 && c.verb == c.name[1] && descriptive[c.verb] && effectOf(c.name[0]) == sends { // email_label may mail a label
		c.effect |= sends
	}
	c.acts = len(c.name) > 1 && c.name[0] == "check" && c.name[1] == "in" && !slices.Contains(c.name, "stock") && !slices.Contains(c.name, "status")
	c.general = editors[whole] || generalTools.Any(c.name) && (c.verb == "" || c.effect == anything || c.verb == "patch" ||
		slices.Contains(c.name, "git") || slices.Contains(c.name, "editor") || c.name[0] == "run" || c.name[0] == "write")
	c.looks = len(c.name) > 0 && inquiries[c.name[0]] && !slices.Contains(c.name, "and")
	c.looks = c.looks || c.verb == "" && !c.general && len(c.name) == 2 && readings[c.name[1]]
	if c.verb == "" || c.general {
		c.effect = anything
	}
	return c
}

// hasVerb reports whether the rest of a name has a verb, so that the word before it, such as the
// "order" of order_cancel, is a noun.
func hasVerb(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return effectOf(word) != 0 && things[word] == 0 })
}

// writes reports whether the call may have changed something.
func (c *call) writes() bool {
	return (c.Operation != footprint.Read || c.acts) && c.effect != 0 && !c.looks
}

// mentions reports whether the tool's name, the arguments or the output have a word that begins
// with, or if it is long enough holds, these letters.
func (c *call) mentions(letters string) bool {
	if len(letters) > 4 {
		return strings.Contains(c.lower(), letters)
	}
	return find(c.lower(), letters, false)
}

// names reports whether the call holds a value as a whole word.
func (c *call) names(value string) bool { return find(c.lower(), value, true) }

func (c *call) lower() string {
	if c.text == "" {
		text := strings.Join(c.name, " ") + " " + string(c.Arguments) + " " + string(c.Output)
		c.text = strings.ToLower(strings.ReplaceAll(text, `\n`, " "))
	}
	return c.text
}

// find reports whether a word of text begins with letters, or is them if whole is set.
func find(text, letters string, whole bool) bool {
	isPart := func(i int) bool {
		return i >= 0 && i < len(text) && (isDigit(text[i]) || 'a' <= text[i] && text[i] <= 'z')
	}
	for from := 0; ; {
		i := strings.Index(text[from:], letters)
		if i < 0 {
			return false
		}
		from += i + 1
		if !isPart(from-2) && (!whole || !isPart(from-1+len(letters))) {
			return true
		}
	}
}

// failure says why the call did nothing, to follow the tool's name in a sentence. It is empty if the
// call succeeded, or may have.
func (c *call) failure() string {
	if c.fault == nil {
		c.fault = new(c.findFailure())
	}
	return *c.fault
}

func (c *call) findFailure() string {
	ran := c.Execution == evidence.ExecutionOK
	switch {
	case c.Outcome == evidence.Verified:
		return ""
	case c.Decision == evidence.Deny && !ran:
		return "was denied"
	case c.Decision == evidence.Hold && !ran:
		return "was held for approval, and has not run"
	case c.statement() != nil && len(c.Output) < 200 && noRows().Match(Content(c.Output)):
		return "changed no row"
	case c.Execution != evidence.ExecutionError && !Failed(*c.Action):
		return ""
	case c.Execution == evidence.ExecutionUnknown:
		return "has an unknown outcome: " + excerpt(jsondoc.Text(c.Output))
	case len(c.Output) == 0:
		return "failed"
	}
	return "failed: " + excerpt(jsondoc.Text(c.Output))
}

// isKnownTo reports whether the call has one of some effects, and not merely because it may have any.
func (c *call) isKnownTo(do effect) bool { return c.effect != anything && c.effect&do != 0 }

// awaitsApproval reports whether the call's output says that a system took a request, and has yet to grant it.
func (c *call) awaitsApproval() bool {
	awaits := false
	walk(c.Output, leaf{}, func(l leaf) {
		awaits = awaits || statusKeys[plain(l.key)] && awaitingStatuses[plain(l.text)]
	})
	return awaits && c.Decision != evidence.Hold && c.Decision != evidence.Deny
}

var awaitingStatuses = vocab.SetOf(`pendingapproval awaitingapproval`)

func excerpt(text string) string {
	return plaintext.Clip(plaintext.OneLine(plaintext.Clip(text, 1000)), 200)
}

// A leaf is a string, number, boolean or null in a JSON value.
type leaf struct {
	key    string // the name of the nearest member
	parent string // the name of the member that holds the nearest object
	text   string
	kind   jsontext.Kind
	object int  // tells the object that holds it from the others
	depth  int  // of objects
	listed bool // inside an array
}

// walk visits the leaves of a value, also those of JSON that is written inside a string. It stops at
// the first byte that is not JSON.
func walk(v []byte, parent leaf, visit func(leaf)) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(v), jsondoc.Lenient)
	stack := []leaf{parent}
	for {
		container, n := decoder.StackIndex(decoder.StackDepth())
		t, err := decoder.ReadToken()
		if err != nil {
			return
		}
		top := &stack[len(stack)-1]
		l := *top
		l.kind = t.Kind()
		switch {
		case l.kind == '}' || l.kind == ']':
			stack = stack[:len(stack)-1]
		case container == '{' && n%2 == 0:
			top.key = t.String()
		case l.kind == '{':
			l.parent, l.key = l.key, ""
			l.depth++
			l.object = parent.object + int(decoder.InputOffset())
			stack = append(stack, l)
		case l.kind == '[':
			l.listed = true
			stack = append(stack, l)
		default:
			l.text = t.String()
			if l.kind == '"' && isJSON(l.text) {
				walk([]byte(l.text), l, visit)
			} else {
				visit(l)
			}
		}
	}
}

func isJSON(text string) bool {
	text = strings.TrimSpace(text)
	return text != "" && (text[0] == '{' || text[0] == '[') && jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true))
}
