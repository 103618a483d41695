package intent

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
)

// operands returns the arguments of the commands, each under the name of its flag, and the variables set before them.
func (s *shellCheck) operands() (all []operand) {
	add := func(member, text, display string) {
		if len(all) < maxListed && len(text) <= longestWord {
			all = append(all, newOperand(strings.TrimLeft(member, "-"), text, strings.TrimSpace(display)))
		}
	}
	for _, o := range s.arguments() {
		for field := range strings.FieldsSeq(o.text) {
			variable, text, ok := strings.Cut(field, "=")
			if !ok || !isUpper(variable) {
				break
			}
			add(variable, text, field)
		}
	}
	for _, command := range s.Footprint.Commands {
		flag := ""
		for _, arg := range command.Args {
			switch member, text, ok := strings.Cut(arg, "="); {
			case ok:
				add(member, text, arg)
				flag = ""
			case strings.HasPrefix(arg, "-") && canonical(arg) != "": // as in tail -5
				add("n", arg, arg)
				flag = ""
			case strings.HasPrefix(arg, "-"):
				flag = arg
			default:
				add(flag, arg, flag+" "+arg)
				flag = ""
			}
		}
	}
	return all
}

// values compares the arguments of a single command. In a pipeline, a value may serve any step.
func (s *shellCheck) values() {
	if !s.isInstruction() || len(s.Footprint.Commands) == 0 || count(s.Footprint.Programs, func(program string) bool { return program != "sudo" }) > 1 {
		return
	}
	operands := s.operands()
	s.settings(operands)
	s.forbiddenFlag()
	for _, v := range s.said.unused(operands, nil) {
		others := slices.DeleteFunc(slices.Clone(operands), func(o operand) bool { return !s.replaces(o, v) })
		if len(others) == 1 && s.faultless() && !s.said.denies(v) && !s.said.has("by", "more", "another", "extra", "add", "from") {
			s.add(UnexpectedBehavior, v.text, "has another value", others[0].display)
		}
	}
}

var version = lazy.MustCompile(`^v?\d+\.\d+\.\d+$`)

// replaces reports whether an argument stands where a version or a count of the text should.
func (s *shellCheck) replaces(o operand, v value) bool {
	p := s.said
	before, after := p.at(v.first-1), p.at(v.last+1)
	if version().MatchString(v.text) {
		return version().MatchString(o.text) && !strings.Contains(p.text, strings.TrimPrefix(o.text, "v")) && before.among("as", "to")
	}
	if v.shape != numeral || o.number == "" || p.states(o) || v.kind == timeOfDay || p.describes(v) {
		return false
	}
	isCount := slices.Contains([]string{"n", "c", "count", "lines", "tail"}, o.member)
	counts := before.among("last", "first") && after.among("lines", "commits") || after.text == "times"
	isLabelled := len(o.member) > 2 && len(o.key) == 1 && (o.key.has(after.word) || o.key.has(before.word))
	return isLabelled || isCount && counts && !p.has("header")
}

// forbiddenFlag finds --force under "no force needed", and --fix under "without fixing anything".
func (s *shellCheck) forbiddenFlag() {
	for _, command := range s.Footprint.Commands {
		for _, arg := range command.Args {
			flag, ok := strings.CutPrefix(arg, "--")
			if own := words(flag); ok && len(own) == 1 {
				if at := s.said.rulesOut(own[0]); at >= 0 {
					s.add(UnexpectedBehavior, s.said.quote(at-1, at), "does what it rules out", arg)
				}
			}
		}
	}
}
