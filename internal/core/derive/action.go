package derive

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
	"github.com/deed/deed/internal/core/outcome/query"
)

// This file is about actions: calls on one record, such as ship or renew, whose verb is in no list.
//
// An action suggests that the record takes its values, and the state that the verb names. If the record
// changes so, the call is verified. But the amount of a refund is not to become that of its payment, so a
// record that stays as it was proves nothing alone. It is a mismatch only if the tool's answer is that very
// record with the value, since the system has then said itself what the call means.

var (
	// inertVerbs leave their record as it is, although the answer may show it changed.
	inertVerbs = vocab.SetOf(`preview validate calculate compute simulate estimate quote render convert translate localize format
		suggest propose draft search query find export download copy clone duplicate fork batch bulk graphql rpc`)
	// countVerbs give the sign with which they add an amount.
	countVerbs = map[string]string{
		"adjust": "increment", "increment": "increment", "incr": "increment", "increase": "increment", "restock": "increment",
		"decrement": "decrement", "decr": "decrement", "decrease": "decrement", "deduct": "decrement",
	}
	counterName = lazy.MustCompile(`^(quantity|qty|stock|count|balance|points|value)|onhand$`)
	// doublesLast matches the verbs that double their last letter before -ed.
	doublesLast = lazy.MustCompile(`(^(un|re)?[^aeiou]+[aeiou][^aeiouwxy]|(sub|com|ad|per)mit|(trans|de|re)fer)$`)
	consonantY  = lazy.MustCompile(`[^aeiou]y$`)
)

func participle(verb string) string {
	irregular := map[string]string{"pay": "paid", "send": "sent", "sell": "sold", "hide": "hidden", "freeze": "frozen", "withdraw": "withdrawn"}
	switch {
	case irregular[verb] != "":
		return irregular[verb]
	case strings.HasSuffix(verb, "e"):
		return verb + "d"
	case consonantY().MatchString(verb):
		return verb[:len(verb)-1] + "ied"
	case doublesLast().MatchString(verb):
		return verb + verb[len(verb)-1:] + "ed"
	}
	return verb + "ed"
}

// implied returns what the values beside a verb suggest of its record. Switches suggest nothing.
func implied(verb string, fields []Field) []Field {
	fields = slices.DeleteFunc(fields, func(f Field) bool { return !isSignificant(f.Name) && !remarkNames[plain(f.Name)] })
	for i := range fields {
		fields[i].Implied = true
		if remarkNames[plain(fields[i].Name)] {
			fields[i].RemarkOn = verb
		}
	}
	return fields
}

// remarkIn returns the member in which a record keeps a remark on a verb, such as cancellation_reason.
// A plain reason or note may be about something else.
func (f Field) remarkIn(r record) (string, value) {
	stem := f.RemarkOn[:min(len(f.RemarkOn), len("clos"))]
	for _, name := range r.names() {
		words := vocab.Words(name)
		if len(words) == 2 && strings.HasPrefix(words[0], stem) && singular(words[1]) == plain(f.Name) {
			return name, r[name]
		}
	}
	return "", nil
}

// actionFields returns what an action suggests of its record. Its words start with the verb, as in check-in.
func actionFields(words []string, fields []Field) []Field {
	fields = implied(words[0], fields)
	amount := slices.IndexFunc(fields, func(f Field) bool { return amountName().MatchString(plain(f.Name)) })
	if operator := countVerbs[words[0]]; operator != "" && amount >= 0 && fields[amount].Value.Kind() == '0' {
		fields[amount] = operate(operator, fields[amount].Name, fields[amount].Value)
		fields[amount].Implied = true
		return fields
	}
	state := stateField(statesAfter(words))
	state.Implied = true
	return append(fields, state)
}

// statesAfter returns the spellings of the state that an action names, such as checked_in, void or on_hold.
func statesAfter(words []string) []string {
	if i := slices.Index(words, "as"); words[0] == "mark" && i > 0 && i < len(words)-1 {
		return []string{joined(words[i+1:])}
	}
	done := participle(words[0])
	if len(words) == 1 {
		return []string{done, words[0], "on" + words[0]}
	}
	return []string{done + joined(words[1:]), done}
}

// goalWords start the name of a value that says where an action takes its record.
var goalWords = vocab.SetOf(`to target destination`)

// goalIn returns the member that the rest of such a name stands for: bin for to_bin, and the state for to alone.
func goalIn(r record, words []string, noun string) (string, value) {
	if len(words) == 0 {
		return stateIn(r, nil)
	}
	return r.find(strings.Join(words, "_"), noun)
}

// isAction reports whether the part is that of an action, which may also do what no field says.
func (p *Part) isAction() bool {
	return slices.ContainsFunc(p.Fields, func(f Field) bool { return f.Implied && (f.Test == State || f.Test == Adds) })
}

// counterIn returns the number that an amount is added to, if the record has only one that is named like that.
func counterIn(r record) (string, value) {
	names := slices.DeleteFunc(r.names(), func(name string) bool { return r[name].Kind() != '0' || !counterName().MatchString(plain(name)) })
	if len(names) != 1 {
		return "", nil
	}
	return names[0], r[names[0]]
}

// isAction reports whether the route is a verb after a record. Any word may be one where the API names its
// lists in the plural, and the word is no plural.
func (t *route) isAction(verb string) bool {
	n := len(t.segments)
	if n < 3 || t.Method == http.MethodDelete || strings.ContainsAny(t.segments[n-1], ".:") {
		return false
	}
	id, words := t.segments[n-2], vocab.Words(t.segments[n-1])
	isOfPlural := isPlural(t.segments[n-3]) && !isPlural(id) && verbIn(id, http.MethodPost, false) == ""
	switch {
	case len(words) == 0, inertVerbs.Any(words), createVerbs[verb], deleteVerbs[verb], upsertVerbs[verb], readVerbs[verb], listVerbs[verb]:
		return false
	case verb == "":
		return isOfPlural && t.Method == http.MethodPost && t.mayAct()
	}
	return isOfPlural || t.parent().isOfRecord() && verbIn(id, http.MethodPost, false) == ""
}

func (t *route) action(values record) Part {
	part := t.parent().update(values)
	part.Fields, part.Reads = actionFields(vocab.Words(t.segments[len(t.segments)-1]), part.Fields), part.Reads[:1]
	return part
}

// pairAction pairs a write with the read of the record whose id it takes. Of several, that with the longest noun is meant.
func (s *Server) pairAction(w write) (best Part, found bool) {
	if w.effect() != "" && !setVerbs[w.verb] || readVerbs[w.verb] || listVerbs[w.verb] || inertVerbs.Any(w.words) {
		return best, false
	}
	for _, r := range s.reads {
		owner := write{operation: operation{verb: "update", noun: r.noun, leading: r.leading}, args: w.args}
		b, ok := bindOne(r, owner, Set)
		own := slices.DeleteFunc(slices.Clone(w.words), func(word string) bool {
			return isFiller(word) || slices.Contains(nounOf(r.words), singular(word)) || word == w.verb
		})
		if w.verb != "" {
			own = slices.Insert(own, 0, w.verb)
		}
		noun := strings.Join(r.noun, "_")
		if !ok || r.isList() || len(own) == 0 || !w.actsOn(r, b.used, own) || found && len(noun) <= len(best.Noun) {
			continue
		}
		best = Part{Effect: Set, Noun: noun, Place: append([]string{joined(r.noun)}, b.place...), Reads: []Read{b.Read}}
		best.Fields, found = actionFields(own, owner.fields(noun, b.used, false)), true
	}
	return best, found
}

// actsOn reports whether a write is about the record that a read finds by some of its arguments. The write
// names that record, as renew_loan does, or else one of its fields, as set_price(sku, price) does. Own has
// the words of the write's name that the read's lacks.
func (w write) actsOn(r operation, used, own []string) bool {
	noun, objects := strings.Join(r.noun, "_"), nounOf(own[1:])
	var given []string
	hasID, hasOwnID := false, false
	for _, name := range w.args.names() {
		of, identity := cutIdentity(name)
		switch {
		case !slices.Contains(used, name) && (identity == "" || identity == "name"):
			given = append(given, nounOf(vocab.Words(name))...)
		case !slices.Contains(used, name), scopeName().MatchString(plain(name)) && !identifies(name, noun):
		default:
			hasID, hasOwnID = true, hasOwnID || identity == "" || of != "" && identifies(name, noun)
		}
	}
	isField := len(objects) > 0 && areAmong(objects, given) || countVerbs[own[0]] != ""
	isBare := w.effect() == "" && (len(own) == 1 || len(own) == 2 && particles[own[1]])
	if areAmong(r.noun, nounOf(w.words)) {
		return hasID && (isBare || isField)
	}
	return hasOwnID && isField
}

func areAmong(words, all []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(all, word) })
}

// particles are part of the verb before them.
var particles = vocab.SetOf(`in out up down off on back`)

// answered names the member that marks a record which the tool's answer shows whole.
const answered = "(answered)"

// isAnswered reports whether the tool's answer is a version of a record: it has the record's id and all its
// members. An answer such as {"id": 7, "status": "sent"} speaks of the call.
func (c *Case) isAnswered(p *Part, r record) bool {
	given := readReceipt(c.Call.Output, p).record
	id, _ := url.PathUnescape(p.Place[len(p.Place)-1]) // an id that is not escaped may match nothing
	hasID := slices.ContainsFunc(r.names(), func(name string) bool { return query.Text(r[name]) == id && identical(r[name], given[name]) })
	return hasID && len(r) > 2 && !slices.ContainsFunc(r.names(), func(name string) bool { return given[name] == nil })
}

// isPromised reports whether the tool's answer shows the record with an implied field as asked.
func (j judge) isPromised(f Field) bool {
	return j.after[answered] != nil && j.lookAt(f, j.receipt.record).verdict == same
}

// temper keeps an implied field from accusing, unless the tool's answer promised it.
func (j judge) temper(f Field, t trace) trace {
	isPromised := j.isPromised(f)
	isOld := t.before != nil && identical(t.got, t.before)
	switch {
	case t.verdict == same && isReordered(f.Value, t.got) && f.Test == "":
		t.verdict = doubtful // the order may be the point of the call
	case t.verdict <= skipped:
	case isPromised && f.Test == State && isOld:
		t.verdict = wrong
	case isPromised:
	case f.Test == State:
		t.verdict = skipped
	default:
		t.verdict, t.lasting = doubtful, true
		t.why = "The record's " + f.Name + " is not the call's, but the call may not be meant to set it."
	}
	return t
}
