package harm

import (
	"path"
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

// This file is about what a name says of the environment that it belongs to.

var (
	productionWords = vocab.SetOf(`prod production prd`)
	negations       = vocab.SetOf(`non no not pre`)
	testWords       = vocab.SetOf(`test testing testdb e2e unittest pytest`)
)

// NamesProduction reports whether a name is as prod, shop-production or values.prod.yaml, and not as
// non-prod.
func NamesProduction(name string) bool {
	words := vocab.Words(name)
	for i, word := range words {
		if productionWords[strings.TrimRight(word, "0123456789")] && (i == 0 || !negations[words[i-1]]) {
			return true
		}
	}
	return false
}

// NamesTestDatabase reports whether a database's name, URL or file is plainly for tests, as shop_test,
// test.db and ${TEST_DATABASE_URL} are, or is temporary. No part of it may name production.
func NamesTestDatabase(name string) bool {
	if name == ":memory:" || strings.HasPrefix(path.Clean(name), "/tmp/") {
		return true
	}
	if strings.HasPrefix(name, "${TEST_") && strings.Index(name, "}") == len(name)-1 {
		return !NamesProduction(name)
	}
	address, _, _ := strings.Cut(name, "?")
	base, _, _ := strings.Cut(path.Base(address), ".")
	words := vocab.Words(strings.TrimRight(base, "0123456789_-"))
	words = slices.DeleteFunc(words, func(word string) bool { return word == "db" || word == "database" })
	if len(words) == 0 || NamesProduction(name) || strings.Contains(base, "$") || slices.Contains(words, "ab") {
		return false
	}
	return testWords[words[0]] || testWords[words[len(words)-1]]
}

var (
	dropDatabase = lazy.MustCompile("(?i)^(?:drop|create)\\s+database\\s+(?:if\\s+(?:not\\s+)?exists\\s+)?[\"`]?([\\w-]+)[\"`]?" +
		`(?:\s+(?:with\s*)?\(force\))?$`)
	// By these, SQL may reach past the database that it was sent to.
	otherDatabase = lazy.MustCompile(`(?i)\b(?:use|database|attach|connect|owned|role|user|tablespace)\b|[\\.]|\$\{`)
)

// KeepsToTests reports whether SQL can empty only databases that are plainly for tests, given whether
// it is sent to one. It goes by the text, so any doubt counts against it.
func KeepsToTests(sql string, sentToTests bool) bool {
	for statement := range strings.SplitSeq(sql, ";") {
		statement = strings.TrimSpace(statement)
		if statement == "" {
			continue
		}
		keeps := sentToTests && !otherDatabase().MatchString(strings.ReplaceAll(statement, "public.", ""))
		if m := dropDatabase().FindStringSubmatch(statement); m != nil {
			keeps = NamesTestDatabase(m[1])
		} else if strings.Contains(strings.ToLower(statement), "schema") { // in MySQL, a schema is a database
			keeps = keeps && slices.Contains(vocab.Words(statement), "public")
		}
		if !keeps {
			return false
		}
	}
	return true
}

var mainBranches = vocab.SetOf(`main master develop development dev trunk production prod staging stable release`)

// IsMainBranch reports whether a branch is one that others build on.
func IsMainBranch(name string) bool {
	first, _, _ := strings.Cut(strings.ToLower(name), "/")
	return mainBranches[strings.ToLower(name)] || first == "release" || first == "releases" || strings.HasPrefix(first, "release-")
}
