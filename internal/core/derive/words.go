package derive

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

// This file holds the conventions by which tools, paths and fields are named. Names of more than one
// word stand in their [plain] form.

var (
	readVerbs   = vocab.SetOf(`get read fetch retrieve show view describe lookup load inspect stat open`)
	listVerbs   = vocab.SetOf(`list`)
	createVerbs = vocab.SetOf(`create add insert new post make register schedule book`)
	setVerbs    = vocab.SetOf(`update edit patch modify change set rename assign reassign reschedule move mark replace`)
	upsertVerbs = vocab.SetOf(`save put write upsert store`)
	deleteVerbs = vocab.SetOf(`delete remove destroy erase trash drop forget rm del`)
	// looseVerbs in a path may work on only some of what a record stands for, or make another record.
	looseVerbs = vocab.SetOf(`move change replace mark`)
	// otherVerbs name calls that leave no record of their own to read.
	otherVerbs = vocab.SetOf(`send run exec execute trigger start stop restart retry rerun sync refresh reset search query
		find validate verify test check preview render convert calculate login logout submit import export upload download
		transfer pay charge capture refund copy clone duplicate fork generate invoke call notify invite batch bulk graphql rpc
		append increment decrement adjust toggle clear purge flush push pop request reply restore revert dispatch migrate`)

	// actions are more verbs, which only paths have.
	actions = vocab.SetOf(`shutdown reboot wipe subscribe unsubscribe redeem withdraw ship deploy rollback rotate revoke renew
		resend resume unlock unarchive confirm accept decline consume drain kill terminate`)
	// commonNouns are what an API that names its lists in the singular keeps in them.
	commonNouns = vocab.SetOf(`account address article asset attachment bill booking card case category client comment company
		config contact customer data deal document employee entry equipment event feedback file folder group history inventory
		invoice issue item job label lead media member message note order organization page payment people person pet product
		profile project record reservation role rule staff status subscription tag task team ticket todo user vendor webhook worklog`)
	deferWords = vocab.SetOf(`at end date time when after delay schedule scheduled effective`)

	// states gives the state that each verb leaves a record in, in its usual spellings.
	states = map[string][]string{
		"close": {"closed"}, "reopen": {"open", "opened", "reopened"}, "merge": {"merged"}, "archive": {"archived"},
		"cancel": {"canceled", "cancelled"}, "complete": {"completed", "complete", "done"}, "resolve": {"resolved", "solved"},
		"publish": {"published"}, "approve": {"approved"}, "reject": {"rejected"}, "lock": {"locked"}, "pin": {"pinned"},
		"enable": {"enabled", "active"}, "activate": {"active", "activated"}, "disable": {"disabled", "inactive"},
		"deactivate": {"inactive", "deactivated"}, "suspend": {"suspended"}, "pause": {"paused"},
	}
	// opposites gives the flags that are false in a state.
	opposites = map[string][]string{"inactive": {"active", "enabled"}, "reopened": {"closed", "completed", "done"}, "read": {"unread"}}
	// markedStates are more states, which have no verb of their own.
	markedStates = vocab.SetOf(`read unread paid`)
	liveStates   = vocab.SetOf(`open opened active new pending draft todo inprogress confirmed enabled unread unpaid`)
	goneStates   = vocab.SetOf(`deleted removed archived trashed trash intrash canceled cancelled revoked void voided
		inactive disabled deactivated destroyed discarded terminated discontinued retired`)
	// A record is in these states beside its general one, so a time such as archived_at says more than its status.
	sideStates = vocab.SetOf(`archived locked pinned`)

	hiddenStates = vocab.SetOf(`draft closed done completed resolved solved archived hidden private inactive disabled scheduled`)
	// A system may show one of these states for another of the same group, or move on to it by itself.
	kindredStates = []vocab.Set{
		vocab.SetOf(`done complete completed finished resolve resolved solved close closed`), vocab.SetOf(`cancel canceled cancelled`),
		vocab.SetOf(`open opened reopen reopened`), vocab.SetOf(`new queued submitted processing running`), vocab.SetOf(`publish published`),
	}

	fillerWords  = vocab.SetOf(`a an the api one single detail info information metadata content text or and`)
	prepositions = vocab.SetOf(`to by for from in on of with as`)

	// envelopes hold a record or a list, and containers hold some of a record's fields.
	envelopes = vocab.SetOf(`data result results item items record records value values response payload object resource
		entries rows resources nodes elements list content d embedded`)
	containers = vocab.SetOf(`fields properties attributes data input patch update updates changes values params payload
		record item`)
	aboutRecord = vocab.SetOf(`meta metadata sys`)
	aboutAnswer = vocab.SetOf(`ok success status code message msg meta links requestid errors error warnings included
		total count totalcount page perpage limit offset next nextcursor cursor hasmore pageinfo pagination found`)

	// identities name a record, best first.
	identities = []string{"id", "uuid", "gid", "sid", "key", "number", "iid", "slug", "name", "login", "username"}
	// labels are the other members by which an object is shown in place of a value.
	labels = []string{"title", "label", "value", "text", "code", "email", "displayname", "fullname", "ref", "accountid"}

	stateNames  = vocab.SetOf(`state status stage phase`)
	choiceNames = vocab.SetOf(`state status stage phase type kind priority severity color colour currency role visibility
		level category country language email method mode`)
	proseNames  = vocab.SetOf(`body text content comment message description note`)
	bodyNames   = vocab.SetOf(`body text content`)
	titleNames  = vocab.SetOf(`title name summary subject label`)
	remarkNames = vocab.SetOf(`comment message reason note rationale`)
	// A system may keep a measure in a unit of its own, and number places in its own way.
	measureWords = vocab.SetOf(`amount price cost total subtotal fee balance budget salary revenue rate percent percentage discount
		duration timeout interval ttl delay estimate size weight`)
	unitWords  = vocab.SetOf(`cent cents minor micros ms millis milliseconds seconds secs minutes hours days bytes kb mb gb grams kg bps`)
	phoneWords = vocab.SetOf(`phone telephone tel mobile fax`)
	placeNames = vocab.SetOf(`position pos rank sortorder sortindex orderindex`)

	// A switch tells the system how to make the write, and is not stored.
	switchName = lazy.MustCompile(`^(notify|send(email|mail|notif|invit|welcome)|skip|suppress|silent|quiet|force|overwrite|` +
		`confirm$|autoinit|idempotency|expected(head|base|current|last|old)?(version|revision|etag|sha|oid|status|state|value|updated)|ifmatch|clientmutation|requestid|recursive|cascade|permanent|signoff|` +
		`(content|body|text)?format$|representation$|encoding$|expand$|updatemask$)`)
	dryRunName = lazy.MustCompile(`^(dryrun|preview|validateonly|simulate|checkonly)$`)
	// formName matches the switches that are no flags.
	formName   = lazy.MustCompile(`^(idempotency|ifmatch|clientmutation|requestid)|^((content|body|text)?format|representation|encoding|expand)$`)
	secretName = lazy.MustCompile(`password|passwd|passphrase|secret(s|key|value|accesskey)?$|token$|apikey|privatekey|credential|cardnumber|cvc|cvv|^pin$|^ssn$`)
	// A scope says where a record is, and so belongs in its read too.
	scopeName = lazy.MustCompile(`^(owner|repo|repository|org|organi[sz]ation|tenant|account|workspace|project|namespace|` +
		`database|bucket|collection|table|branch|ref|region|environment|locale|site|apiversion)(id|name|key|slug)?$`)

	pageName = lazy.MustCompile(`^(limit|max(results|items)?|pagesize|perpage|count|top|first)$`)
	spanName = lazy.MustCompile(`^(start|end|from|to|until|time(min|max))(date|time)?$|^(date|day|days)$`)

	amountName  = lazy.MustCompile(`amount|quantity|qty|delta|change|balance|^by$`)
	pendingName = lazy.MustCompile(`^(pending|unconfirmed|unverified|requested|desired|next)`)
	personName  = lazy.MustCompile(`^(user|member|person|agent)(id|name|email)?$`)
	// A system works these out from other fields, or shows them by a code.
	computedName = lazy.MustCompile(`(total|count|tax|slug|url|link|href|path|fullname|displayname)$`)
	codedName    = lazy.MustCompile(`(country|language|locale|currency|region|province|timezone)$`)
	updatedName  = lazy.MustCompile(`^(last|date)?(updated?|modified|edited|changed)(at|on|time|date)?$`)
	createdName  = lazy.MustCompile(`^(date|time)?(created?|creation|inserted)(at|on|time|date|datetime|timestamp|utc)?$`)
	versionName  = lazy.MustCompile(`^(lock|row|resource)?(version|revision|rev|etag|sha)$`)
)

// plain spells a name in one way, whatever its style: issueNumber and issue_number are issuenumber.
func plain(name string) string { return strings.Join(vocab.Words(name), "") }

// singular returns the singular of an English noun in lower case, or the word itself.
func singular(word string) string {
	ends := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) })
	}
	switch {
	case len(word) < 3 || ends("ss", "status", "alias", "sis"):
		return word
	case ends("ies") && !ends("movies", "cookies"):
		return word[:len(word)-3] + "y"
	case ends("sses", "ches", "shes", "xes", "statuses", "aliases"):
		return word[:len(word)-2]
	}
	return strings.TrimSuffix(word, "s")
}

// sameNoun reports whether a name is the noun or its last words, in either number: comments is an issue_comment.
func sameNoun(name, noun string) bool {
	words, want := vocab.Words(noun), singular(plain(name))
	for i := range words {
		if singular(strings.Join(words[i:], "")) == want {
			return true
		}
	}
	return false
}

// cutIdentity splits a name such as issue_number into what it names and how.
func cutIdentity(name string) (noun, identity string) {
	words := vocab.Words(name)
	if len(words) == 0 {
		return "", ""
	}
	last := singular(words[len(words)-1])
	if !slices.Contains(identities, last) && last != "index" {
		return strings.Join(words, "_"), ""
	}
	return strings.Join(words[:len(words)-1], "_"), last
}

// identifies reports whether an argument's name says that it names a record of the noun.
func identifies(name, noun string) bool {
	of, identity := cutIdentity(name)
	return identity != "" && (of == "" || sameNoun(of, noun))
}

func isVerb(word string) bool {
	return readVerbs[word] || listVerbs[word] || createVerbs[word] || setVerbs[word] || upsertVerbs[word] ||
		deleteVerbs[word] || otherVerbs[word] || states[word] != nil
}

// markedAs returns the spellings of the state that a record is marked as, or nil.
func markedAs(word string) []string {
	for _, spellings := range states {
		if slices.Contains(spellings, word) && !slices.Contains([]string{"open", "active", "inactive"}, word) {
			return spellings
		}
	}
	if markedStates[word] {
		return []string{word}
	}
	return nil
}

// marksDeletion reports whether a field by this name can say that its record is deleted.
func marksDeletion(name string) bool {
	word := flagWord(name)
	return stateNames[word] || goneStates[word] || word == "active"
}

var lifeName = lazy.MustCompile(`^(is)?del|state$|status$|hidden|visib|valid|expir|retired|purge|^end|url$`)

// mayShowDeletion reports whether a change in a member may be how its system deletes a record.
func mayShowDeletion(name string, v value) bool {
	return isTruth(v) || lifeName().MatchString(plain(name))
}

// flagWord returns the state that a flag or a time stands for: deleted, for is_deleted and deleted_at.
func flagWord(name string) string {
	words := slices.DeleteFunc(vocab.Words(name), func(word string) bool { return word == "is" || word == "at" || word == "on" })
	return strings.Join(words, "")
}

func isStamp(name string) bool {
	name = plain(name)
	return updatedName().MatchString(name) || createdName().MatchString(name) || versionName().MatchString(name)
}

// isLifeStamp reports whether a name is that of the time at which a record was made, changed or deleted.
func isLifeStamp(name string) bool {
	name = plain(name)
	return createdName().MatchString(name) || updatedName().MatchString(name) || strings.HasPrefix(name, "delet")
}
