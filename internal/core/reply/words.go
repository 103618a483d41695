package reply

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/deed/deed/internal/core/footprint/vocab"
)

// An effect is a set of the things that a verb can mean, or that a tool can do.
type effect uint

const (
	creates effect = 1 << iota
	books
	updates
	removes
	refunds
	pays
	sends
	enables
	disables
	starts
	approves
	rejects

	anything effect = 1<<iota - 1
)

// verbsByEffect lists the verbs of doing, in their base form. A verb may stand in several rows.
// Those that can mean anything take their meaning from a noun, as in "processed your refund".
var verbsByEffect = map[effect]string{
	creates: `create add open file log record register generate insert save raise enroll subscribe upload attach schedule
		write implement install import link set put post invite copy dispute provision onboard hire clone recreate reinstall reissue
		lodge`,
	books: `book reserve schedule buy purchase order arrange rent rebook renew secure get set`,
	updates: `update change modify edit adjust correct switch upgrade downgrade move reschedule rename replace exchange swap
		reset extend mark assign reassign add remove set save rebook renew fix amend merge convert increase decrease reduce
		raise lower attach link tag label resolve postpone configure refactor put patch transition upsert write reopen
		schedule flag migrate sync snooze rotate scale resize promote demote bump revert roll rollback reconfigure unassign
		reprioritize defer clear archive arrange`,
	removes: `cancel delete remove close terminate void revoke archive erase purge clear unsubscribe drop resolve uninstall
		withdraw return stop wipe destroy decommission offboard deprovision discard flush unenroll unlink detach invalidate`,
	refunds: `refund reimburse credit waive reverse return`,
	pays:    `pay charge transfer wire bill deposit withdraw send debit move settle sell`,
	sends:   `send resend email message text notify forward share post publish invite reply escalate transfer ship dispatch mail comment page`,
	enables: `enable activate reactivate restore resume unlock unblock unfreeze reopen reinstate grant turn toggle switch unmute unsuspend`,
	disables: `disable deactivate suspend lock freeze block pause stop revoke turn toggle switch mute silence quarantine ban
		offboard deprovision`,
	starts:   `start play launch restart reboot deploy redeploy reload trigger release roll rollback promote`,
	approves: `approve accept authorize grant`,
	rejects:  `reject decline deny`,
	anything: `confirm complete process finalize finalise submit resubmit issue apply make place initiate do finish execute request`,
}

var irregular = map[string]string{
	"made": "make", "done": "do", "sent": "send", "resent": "resend", "paid": "pay", "bought": "buy", "sold": "sell", "got": "get",
	"wrote": "write", "written": "write", "froze": "freeze", "frozen": "freeze", "unfrozen": "unfreeze", "withdrew": "withdraw",
	"withdrawn": "withdraw", "began": "start", "begun": "start", "set": "set", "reset": "reset", "put": "put",
}

var irregularVerbs = slices.Collect(maps.Values(irregular))

// deeds are the nouns for what a verb does, where they differ from the verb.
var deeds = map[string]string{
	"cancellation": "cancel", "cancelation": "cancel", "deletion": "delete", "removal": "remove", "payment": "pay",
	"booking": "book", "reservation": "reserve", "modification": "modify", "registration": "register", "activation": "activate",
	"reimbursement": "reimburse", "withdrawal": "withdraw", "deployment": "deploy", "escalation": "escalate", "renewal": "renew",
	"notification": "notify", "invitation": "invite", "suspension": "suspend", "reversal": "reverse", "adjustment": "adjust",
	"rejection": "reject", "invalidation": "invalidate",
}

// effectOf returns the meanings of a verb, and 0 for any other word.
func effectOf(word string) effect {
	meanings, _ := conjugated()
	return meanings[word]
}

// manners come before a verb and a hyphen, and leave its meaning as it is.
var manners = vocab.SetOf(`re squash force bulk batch soft hard auto`)

// baseOf returns the verb of a past tense or a participle, and "" for any other word.
func baseOf(word string) string {
	_, past := conjugated()
	return past[withoutManner(word)]
}

func withoutManner(word string) string {
	if manner, rest, ok := strings.Cut(word, "-"); ok && manners[manner] {
		return rest
	}
	return word
}

var conjugated = sync.OnceValues(func() (map[string]effect, map[string]string) {
	meanings, past := map[string]effect{}, map[string]string{}
	for e, verbs := range verbsByEffect {
		for verb := range strings.FieldsSeq(verbs) {
			meanings[verb] |= e
			// Every spelling that a rule of English gives is entered. The wrong ones are no words.
			stem, final := verb[:len(verb)-1], verb[len(verb)-1:]
			past[strings.TrimSuffix(verb, "e")+"ed"] = verb
			past[verb+final+"ed"] = verb
			if final == "y" {
				past[stem+"ied"] = verb
			}
		}
	}
	maps.Copy(past, irregular)
	return meanings, past
})

// deedOf returns the verb that a noun such as "refund" or "cancellations" names, or "".
func deedOf(noun string) string {
	noun = singular(noun)
	if verb, ok := deeds[noun]; ok {
		return verb
	}
	if effectOf(noun) != 0 && effectOf(noun) != anything {
		return noun
	}
	return ""
}

func singular(noun string) string {
	switch {
	case len(noun) < 4 || strings.HasSuffix(noun, "ss") || strings.HasSuffix(noun, "us"):
		return noun
	case strings.HasSuffix(noun, "ies"):
		return noun[:len(noun)-3] + "y"
	case strings.HasSuffix(noun, "sses") || strings.HasSuffix(noun, "ches"):
		return noun[:len(noun)-2]
	}
	return strings.TrimSuffix(noun, "s")
}

// root returns what all forms of a verb begin with.
func root(verb string) string {
	if len(verb) > 4 {
		return strings.TrimRight(verb, "ey")
	}
	return verb
}

// things groups the records that business software commonly keeps. Two nouns are known to name
// different things only if both are here, and in no row together. Any other pair may be synonyms.
var things = groupThings(
	`order purchase item shipment delivery package return exchange`,
	`subscription membership plan service line`,
	`account profile user customer member login`,
	`contact lead customer client person`,
	`deal opportunity`,
	`address`, `password`, `card`, `phone`, `flight ticket`, `hotel room`, `car`,
	`email mail message reply sms notification invite invitation reminder`,
	`invoice bill payment charge transaction transfer`,
	`ticket issue case bug task incident complaint dispute`,
	`meeting event appointment call invite invitation reminder`,
	`note comment`,
	`file document page folder`,
)

func groupThings(rows ...string) map[string]uint {
	groups := map[string]uint{}
	for i, row := range rows {
		for noun := range strings.FieldsSeq(row) {
			groups[noun] |= 1 << i
		}
	}
	return groups
}

// The small words of English.
var (
	determiners = vocab.SetOf(`a an the your my our their his her its this that these those both all each every another it them you
		everything one`)
	prepositions = vocab.SetOf(`to from for on in at with as by of into onto via using due per under within through about between`)
	auxiliaries  = vocab.SetOf(`is are am was were has have had been be being do does did 's`)
	adverbs      = vocab.SetOf(`now just also already all both then again indeed since therefore first finally further`)
	negations    = vocab.SetOf(`not no never none nothing neither nor cannot unable without failed fail fails unsuccessful`)
	modals       = vocab.SetOf(`will would can could should may might must shall`)
	conditions   = vocab.SetOf(`if once when whenever after until till before unless whether assuming suppose provided soon
		ensure sure verify check`)
	// These open a clause that takes a fact for granted, or says what holds of a class of things.
	subordinators = vocab.SetOf(`since because although though while which who whose where why how what whereas`)
	// These give a statement as somebody else's, as a guess, or as a habit.
	hearsay = vocab.SetOf(`said say says mentioned mention told stated states claim claims claimed reported according see show shows
		showed showing indicate indicates seems seem appears appear looks think thought believe understand hear noticed found
		maybe perhaps probably possibly likely usually typically normally generally always often sometimes only originally
		example e.g`)
	conjunctions = vocab.SetOf(`and but so however then yet`)
	// These say that a reply recalls something, and does not announce it.
	recalls = vocab.SetOf(`already earlier previously still remains before ago yesterday last`)
	// These nouns are parts of the conversation or of thinking, which take no call.
	talk = vocab.SetOf(`summary list draft example answer response explanation outline overview mistake error search calculation
		analysis review research identity assumption sense sure look question point idea suggestion recommendation option version
		table breakdown comparison translation essay poem story wording paragraph sentence result information understanding
		step best progress confusion eligibility availability verification investigation estimate quote`)
	pointers = vocab.SetOf(`below above`)
)

func isAdverb(word string) bool {
	return adverbs[word] || len(word) > 4 && strings.HasSuffix(word, "ly") && effectOf(word) == 0 && word != "family"
}

// isContent reports whether a word can name a thing.
func isContent(word string) bool {
	if len(word) < 3 || determiners[word] || prepositions[word] || auxiliaries[word] || conjunctions[word] || isAdverb(word) {
		return false
	}
	return 'a' <= word[0] && word[0] <= 'z' && word != "new" && word != "following"
}
