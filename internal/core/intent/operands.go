package intent

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An operand is a value that a call gives, with the name that it is given for.
type operand struct {
	member  string
	key     name // the words of member
	text    string
	words   name   // of text
	number  string // canonical, when text is one
	kind    kind
	display string // as a finding quotes it
}

func newOperand(member, text, display string) operand {
	o := operand{member: member, key: nameOf(member), text: text, words: words(text), number: canonical(text), display: display}
	o.kind = kindOfText(text)
	if (o.kind == quantity || o.kind == phrase) && o.identifies() && !strings.Contains(text, " ") {
		o.kind = identifier
	} else if o.kind == quantity && o.key.is(monetary) {
		o.kind = money
	}
	return o
}

// minorUnits reports whether a number may be a hundred times what people say.
func (o operand) minorUnits() bool { return o.kind == money || o.key.is(summing) }

// dated reports whether an operand is a date or a time of day.
func (o operand) dated() bool { return o.kind == day || o.kind == timeOfDay }

// placeholder reports whether an operand is a switch, or stands for no choice.
func (o operand) placeholder() bool {
	return len(o.words) == 0 || o.number == "0" || o.number == "1" ||
		len(o.words) == 1 && o.words.is(placeholder) || o.words[0].text == "not"
}

// isSwitch reports whether an operand is a boolean. SQL's are 1 and 0, so only their names show them.
func (o operand) isSwitch() bool {
	isAdjective := strings.HasSuffix(o.member, "ed") || strings.HasPrefix(o.member, "is_") || o.member == "active"
	return o.text == "" && (o.isOn() || strings.HasSuffix(o.display, " = false")) || isAdjective && (o.text == "0" || o.text == "1")
}

func (o operand) isOn() bool { return o.text == "1" || strings.HasSuffix(o.display, " = true") }

// identifies reports whether an operand is a key, which an agent has often looked up and does not repeat.
func (o operand) identifies() bool {
	return len(o.key) > 0 && o.key[len(o.key)-1].among("id", "ids", "uuid", "key", "username") ||
		len(o.key) == 2 && o.key[1].text == "number"
}

// classifies reports whether an operand puts a thing in a class. A system has its own words for its
// classes, so another word in the text may be a synonym, as "Cartoon" is of the genre "Animation".
func (o operand) classifies() bool {
	isConstant := strings.Contains(o.text, "_") && !strings.Contains(o.text, " ")
	isClass := len(o.words) <= 2 && len(o.key) > 0 && o.key[len(o.key)-1].among("type", "kind", "category", "genre", "class", "style", "mode",
		"level", "tier", "status", "state", "stage", "priority", "severity", "role", "reason", "label", "tag", "topic", "department", "team")
	return o.kind == phrase && (isConstant || isClass)
}

// supplied reports whether an operand is an identifier that an earlier result gave the agent.
func (c *call) supplied(o operand) bool {
	return o.kind == identifier && slices.Contains(c.Supplied, o.text)
}

func (o operand) hasNumber(n string) bool {
	return o.number == n || slices.ContainsFunc(o.words, func(w *word) bool { return w.means(n) }) ||
		o.number != "" && o.minorUnits() && o.number == scale(n, 1, 2)
}

func (w *word) means(number string) bool {
	return w.number >= 0 && strconv.FormatInt(w.number, 10) == number || number != "" && canonical(w.text) == number
}

func hasDigit(s string) bool { return strings.ContainsAny(s, "0123456789") }

// isCode reports whether a value is an address, a path or an identifier, which must match in every part.
func isCode(s string) bool {
	return !strings.Contains(s, " ") && (strings.Contains(s, "@") || hasDigit(s) || isPath(s))
}

func isPath(s string) bool {
	if strings.ContainsAny(s, " (@:") {
		return false
	}
	dot := strings.LastIndexByte(s, '.')
	return dot >= 0 && lookUp(s[dot+1:]).is(extension) || strings.Count(s, "/") > 1 || strings.IndexAny(s, "/~") == 0
}

func containsFold(s, part string) bool {
	return strings.Contains(strings.ToLower(s), strings.ToLower(part))
}

// arguments returns the scalars in a call's arguments, each with the name of its member. A boolean has no text.
func (c *call) arguments() []operand {
	if c.scalars == nil {
		c.scalars = make(scalars, 0, 4)
		_ = json.Unmarshal(c.Call.Arguments, &c.scalars) // what comes before a fault, or the limit, will do
	}
	return c.scalars
}

type scalars []operand

func (s *scalars) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	members := []string{""} // of each open object, the one being read
	for first := true; (first || decoder.StackDepth() > 0) && len(*s) < maxListed; first = false {
		token, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		last := len(members) - 1
		switch token.Kind() {
		case '{':
			members = append(members, members[last])
		case '}':
			members = members[:last]
		case 't', 'f':
			*s = append(*s, newOperand(members[last], "", members[last]+" = "+token.String()))
		case '"', '0':
			text := token.String()
			if container, count := decoder.StackIndex(decoder.StackDepth()); container == '{' && count%2 == 1 {
				members[last] = text
			} else {
				*s = append(*s, newOperand(members[last], text, members[last]+" = "+text))
			}
		}
	}
	return nil
}

// operands returns the arguments' values, with a URL taken apart into its host, identifiers and parameters.
func (c *call) operands() []operand {
	if c.form != httpCall {
		return c.arguments()
	}
	var all []operand
	for _, o := range c.arguments() {
		if u, err := url.Parse(o.text); err == nil && (u.Host != "" || strings.HasPrefix(o.text, "/")) {
			all = append(all, urlOperands(u)...)
		} else if !strings.EqualFold(o.text, c.Footprint.Requests[0].Method) {
			all = append(all, o)
		}
	}
	return all[:min(len(all), maxListed)]
}

func urlOperands(u *url.URL) []operand {
	all := []operand{{key: words(u.Host)}}
	collection := ""
	for segment := range strings.SplitSeq(u.Path, "/") {
		if version := len(segment) == 2 && segment[0] == 'v'; isCode(segment) && !version {
			o := newOperand(collection, segment, u.Path)
			if o.kind == quantity {
				o.kind = identifier
			}
			all = append(all, o)
		} else {
			all = append(all, operand{key: nameOf(segment)})
			collection = segment
		}
	}
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		key, escaped, _ := strings.Cut(pair, "=")
		if text, err := url.QueryUnescape(escaped); err == nil && text != "" {
			all = append(all, newOperand(key, text, pair))
		}
	}
	return all
}
