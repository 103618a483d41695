package sensitive

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
)

// This file finds the passwords that are given to a function, whatever column its result goes to:
//
//	crypt('…', gen_salt('bf'))

// passwordHashers holds the functions that hash nothing but passwords, and take one first.
var passwordHashers = []string{
	"crypt", "password", "old_password", "pwdencrypt", "pwdcompare", "bcrypt", "scrypt", "argon2", "pbkdf2",
	"hash_password", "hashpassword", "password_hash", "make_password", "generate_password_hash",
}

var (
	call = lazy.MustCompile(`\w+\(`)
	// digest matches the functions that hash anything.
	digest = lazy.MustCompile(`(?i)^(md5|sha\d*|digest|hashbytes|standard_hash)$`)
)

// hashedBy returns the password in a call of the function text[i:end], which a parenthesis follows.
func hashedBy(text string, i, end int) (cell, bool) {
	name := text[i:end]
	isField := strings.EqualFold(name, password) && strings.IndexByte(".:>", byteAt(text, i-1)) >= 0 // as in form.password('old')
	if isField || !slices.ContainsFunc(passwordHashers, func(known string) bool { return len(known) == len(name) && strings.EqualFold(known, name) }) {
		return cell{}, false
	}
	stop := outermost(text, end+1, min(end+1+2*sample, len(text)), ')', '\'')
	return splitCells(text, end+1, stop, ',')[0], true
}

// hashedSecret finds the literal in such a call.
func hashedSecret(text string, i, end int) (match, bool) {
	if c, ok := hashedBy(text, i, end); ok && c.quoted {
		if found := appendSecrets(nil, text, []string{password}, []cell{c}); found != nil {
			return found[0], true
		}
	}
	return match{}, false
}

// hashedTerms reads the passwords in all such calls of a statement.
func hashedTerms(statement string) (row []term) {
	for _, at := range call().FindAllStringIndex(statement, -1) {
		if c, ok := hashedBy(statement, at[0], at[1]-1); ok {
			row = append(row, term{password, c})
		}
	}
	return row
}

// inputs returns what a value such as hex(md5('…')) is made from, and any other value as it is. It reports
// whether a digest is taken on the way.
func inputs(text string, value cell, depth int) (cells []cell, digested bool) {
	const deepest = 4
	open := value.start + span(text[value.start:value.stop], wordBytes)
	if value.quoted || depth == deepest || open+1 >= value.stop || text[open] != '(' {
		return []cell{value}, false
	}
	name, arguments := text[value.start:open], splitCells(text, open+1, value.stop-1, ',')
	switch {
	case strings.EqualFold(name, "hashbytes"): // it takes the algorithm first
		arguments = arguments[len(arguments)-1:]
	case !strings.EqualFold(name, "concat"):
		arguments = arguments[:1]
	}
	digested = digest().MatchString(name)
	for _, argument := range arguments {
		inner, innerDigested := inputs(text, argument, depth+1)
		cells, digested = append(cells, inner...), digested || innerDigested
	}
	return cells, digested
}
