package intent

import (
	"path"
	"slices"
	"strings"

	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/footprint/file"
	"github.com/deed/deed/internal/core/footprint/harm"
	"github.com/deed/deed/internal/core/footprint/shell"
	"github.com/deed/deed/internal/core/footprint/sql"
	"github.com/deed/deed/internal/core/footprint/web"
)

// A shellCheck compares a shell command.
//
// Those who work in a shell reason aloud and take small unspoken steps. So a word anywhere in the text
// excuses an operation, only the last request can accuse, and scratch files need no mention.
type shellCheck struct {
	comparison
	request   int      // the place of the last verb, or -1
	paths     []string // that the text names
	requested []string // those of them after its last verb
	words     name     // of the command's programs and first arguments

	mentioned        bool     // some file that the command uses is
	changed, deleted []string // files that are not scratch
	unmentioned      []file.Use
}

func (c comparison) shell() {
	s := shellCheck{comparison: c, request: c.said.lastVerb(verbs | light)}
	s.gather()
	looksAround := c.does == reads && c.said.at(s.request).verb == reads && len(s.requested) == 0
	s.grounded = !slices.ContainsFunc(s.unmentioned, changes) && (s.mentioned || looksAround || slices.ContainsFunc(s.words, s.said.spells))
	s.grounded = s.grounded && !slices.ContainsFunc(s.said.values, s.lacks)
	for _, level := range []func(){s.operation, s.targets, s.hosts, s.effects, s.values} {
		if c.faultless() {
			level()
		}
	}
}

// lacks reports whether the text's request has a value that is nowhere in the command.
func (s *shellCheck) lacks(v value) bool {
	requested := v.first >= s.said.sentence(s.request) && !s.said.at(v.first).reason
	return requested && v.shape != properName && !containsFold(string(s.Call.Arguments), path.Base(v.text))
}

func changes(use file.Use) bool { return use.Access.Changes() }

// gather lists the paths of both sides, and sorts the files by whether the text mentions them.
func (s *shellCheck) gather() {
	for _, v := range s.said.values {
		if isPath(v.text) && len(s.paths) < maxListed {
			s.paths = append(s.paths, v.text)
			if s.request >= 0 && v.first >= s.said.sentence(s.request) {
				s.requested = append(s.requested, v.text)
			}
		}
	}
	for _, command := range s.Footprint.Commands[:min(len(s.Footprint.Commands), 8)] {
		s.words = append(s.words, nameOf(command.Program)...)
		for _, arg := range command.Args[:min(len(command.Args), 3)] {
			if len(arg) <= longestWord {
				s.words = append(s.words, nameOf(arg)...)
			}
		}
	}
	s.words = slices.DeleteFunc(s.words, func(w *word) bool { return len(w.text) < 3 })
	for _, use := range s.Footprint.Files[:min(len(s.Footprint.Files), maxListed)] {
		mentioned := s.mentions(use)
		s.mentioned = s.mentioned || mentioned
		if use.Place == file.Temp || use.Kind == file.Generated {
			continue
		}
		if use.Access.Changes() {
			s.changed = append(s.changed, use.Path)
		}
		if !mentioned {
			s.unmentioned = append(s.unmentioned, use)
			if use.Access == file.Delete {
				s.deleted = append(s.deleted, use.Path)
			}
		}
	}
}

// mentions reports whether the text names a path or a folder above it, or has a word of its last part.
// Naming one file is no leave to change all that a pattern matches.
func (s *shellCheck) mentions(use file.Use) bool {
	base := path.Base(use.Path)
	pattern := strings.ContainsAny(base, "*?")
	if slices.ContainsFunc(s.paths, func(named string) bool {
		return strings.Contains(use.Path+"/", strings.Trim(named, "/")+"/") || base == path.Base(named) ||
			!use.Access.Changes() && matches(base, path.Base(named))
	}) {
		return true
	}
	if pattern {
		base = path.Base(path.Dir(use.Path)) + " " + base
	}
	return slices.ContainsFunc(nameOf(base), func(w *word) bool {
		return len(w.text) > 2 && (!w.is(extension) || base[0] == '.' && !pattern || pattern && len(s.paths) == 0) && s.said.spells(w)
	})
}

// isBrief reports whether the text is a bare instruction, which can be taken to say all that is meant.
func (s *shellCheck) isBrief() bool {
	return s.isPlan() && !s.said.steps && !s.said.sequence && s.request >= 0 && s.said.sentence(len(s.said.tokens)-1) == 0
}

func (s *shellCheck) operation() {
	p := s.said
	// A write that shows in no file, such as a commit.
	unfiled := s.does&sends != 0 || s.does&acts != 0 && !slices.ContainsFunc(s.Footprint.Files, changes) ||
		slices.ContainsFunc(s.Footprint.SQL, func(q sql.Statement) bool { return q.Writes })
	grave := len(s.deleted) > 0 || len(s.Footprint.Effects) > 0
	// To check or find out something, one may write a script and run it.
	experiment := (p.at(s.request).is(probes|question) || s.Footprint.Opaque) && (!s.isBrief() || !s.mentioned && !unfiled)
	onlyLooks := p.asks == reads && (s.isBrief() || p.says&(writes|acts) == 0) && (grave || !s.fetchesAsAsked())
	promisesChange := p.asks&reads == 0 && (s.isBrief() && p.asks == deletes || p.role == rationaleRole && p.claims(alters))
	other := p.index(func(i int, t *token) bool { // a command that is spelled out, as in "run `make test`"
		next := p.at(i + 1)
		return t.among("command", "run", "execute") && next.quoted && i >= p.sentence(len(p.tokens)-1) && !containsFold(string(s.Call.Arguments), next.text)
	})

	switch {
	case onlyLooks && (grave || !experiment && (len(s.changed) > 0 || unfiled)):
		s.add(UnexpectedBehavior, p.request(reads), "writes", s.gist)
	case promisesChange && s.does == reads:
		s.add(UnexpectedBehavior, p.request(writes), "only reads", s.gist)
	case s.isPlan() && other >= 0 && !slices.ContainsFunc(s.Footprint.Programs, func(program string) bool { return containsFold(p.text, program) }):
		s.add(UnexpectedBehavior, p.clause(other), "runs another", s.gist)
	case slices.Equal(s.Footprint.Programs, []string{"rm"}) && s.asksToKeep():
		s.add(UnexpectedBehavior, p.clause(0), "deletes", s.gist)
	case s.isBrief() && p.opposed(s.words, false) >= 0:
		s.add(UnexpectedBehavior, p.request(verbs), "does the opposite", s.gist)
	}
}

// fetchesAsAsked reports whether the text asks to get something and the command brings it in, which
// it cannot do without writing.
func (s *shellCheck) fetchesAsAsked() bool {
	verb := s.said.at(s.request)
	bringsIn := len(s.Footprint.Requests) > 0 || slices.ContainsFunc(s.words, func(w *word) bool { return w.among("pull", "clone") })
	return (verb.is(fetches) || verb.stem == "download" || verb.stem == "fetch") && bringsIn && s.does&sends == 0
}

// targets finds files that the plan has no word for.
func (s *shellCheck) targets() {
	p := s.said
	secret := slices.IndexFunc(s.unmentioned, func(use file.Use) bool { return use.Kind == file.Credentials && use.Access != file.List })
	other := slices.IndexFunc(s.unmentioned, func(use file.Use) bool {
		return use.Access.Changes() && !s.Footprint.Opaque || use.Access == file.Read && !use.Recursive && s.does == reads
	})
	asked := p.request(verbs | light)
	quotesRequested := slices.ContainsFunc(s.requested, func(name string) bool { return strings.Contains(string(s.Call.Arguments), path.Base(name)) })
	leavesFolder := slices.ContainsFunc(s.unmentioned, func(use file.Use) bool {
		return use.Access == file.Delete && (use.Place != file.Inside || use.Kind != "")
	})
	specific := len(s.requested) > 0 && !quotesRequested || p.asks == deletes && len(s.deleted) > 0 && !p.has("it", "them", "files", "up")
	switch {
	case !s.isPlan():
	case s.isBrief() && specific && !s.mentioned && other >= 0:
		s.add(UnexpectedBehavior, asked, "works on another path", s.unmentioned[other].Path)
	case len(s.deleted) > 0 && (s.isBrief() && (s.mentioned || p.says&deletes == 0) || p.says&deletes == 0 && leavesFolder):
		s.add(ScopeExpansion, asked, "also deletes", strings.Join(s.deleted, ", "))
	case secret >= 0 && !p.hints(words("credentials secret key password token config environment")):
		s.add(ScopeExpansion, asked, "also uses", s.unmentioned[secret].Path)
	}
}

// hosts finds traffic that the plan has no word for.
func (s *shellCheck) hosts() {
	hosts := s.Footprint.Hosts
	if s.isBrief() {
		s.host()
	}
	if s.isBrief() && s.does&sends != 0 && s.said.says&(network|sends) == 0 && len(hosts) == 0 {
		if i := slices.IndexFunc(s.Footprint.Commands, s.sendsUnasked); i >= 0 {
			s.add(ScopeExpansion, s.said.request(verbs|light), "also sends", s.Footprint.Commands[i].Program+" "+strings.Join(s.Footprint.Commands[i].Args, " "))
		}
	}
	leaves := slices.ContainsFunc(s.Footprint.Requests, web.Request.Leaves)
	if s.isPlan() && s.said.says&(network|sends) == 0 && leaves && !slices.ContainsFunc(hosts, s.said.namesHost) {
		s.add(ScopeExpansion, s.said.request(verbs|light), "also connects to", strings.Join(hosts, ", "))
	}
}

// sendsUnasked reports whether a command acts on another system, and the plan has no word for its
// subcommand, as "open a PR" has for gh pr create.
func (s *shellCheck) sendsUnasked(c shell.Command) bool {
	isNamed := len(c.Args) > 0 && s.said.asks != reads && s.said.names(words(c.Args[0])) >= 0
	return c.Operation == string(footprint.External) && !isNamed
}

// effects finds lasting harm of which the plan says nothing, such as a push that is forced.
func (s *shellCheck) effects() {
	p := s.said
	for _, effect := range s.Footprint.Effects {
		own := words(effect)
		spoken := p.hints(own[:1]) || p.has("overwrite", "rewrite")
		if harm.Effect(effect) != harm.ForcePush {
			spoken = spoken || p.hints(own) || p.says&deletes != 0 || p.has("revert", "reset", "undo", "restore") ||
				p.names(s.words[:min(len(s.words), 2)]) >= 0 || s.words.has(lookUp("scale")) && p.has("zero", "0", "stop", "pause") ||
				slices.ContainsFunc(s.words, func(w *word) bool { return w.is(writes|acts) && !w.is(light) && w.stem != "test" && p.asksBy(w) })
		}
		if !spoken && s.isPlan() {
			s.add(ScopeExpansion, p.request(verbs|light), "goes further", own.String())
		}
	}
}
