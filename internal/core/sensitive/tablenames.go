package sensitive

import "github.com/deed/deed/internal/base/lazy"

// This file tells from a table's name what its rows may hold.

// tableNamed returns a pattern for the tables with one of some names, and for their copies, such as users_old.
func tableNamed(names string) string {
	return `(?i)(^|[._]|tbl|auth|app|admin|web|site|sys|db)(` + names + `)(_?(old|new|bak|backup|copy|archive|te?mp|tbl|table|v?\d+))*$`
}

var (
	// loginTable matches the tables that are kept for signing in.
	loginTable = lazy.MustCompile(tableNamed(`(aspnet|ftp|mail|vpn)?users?|logins?|sign_?ins?|admins?|administrators?|auth|authentication` +
		`|credentials?|creds|secrets|passwords?|(ht)?passwd|pwds?|shadow|radcheck|usuarios?|utilisateurs?|benutzer|utenti` +
		`|(login|auth|password)_?(info|data|details)|password_?history|user_?(pass|logins?|passwords?|credentials?)` +
		`|(user|login|admin|service|ftp|smtp|e?mail)_?accounts?|oauth2?_?clients?|api_?keys?|(api|auth|access|refresh|oauth|session)_?tokens?`))
	// peopleTable matches the tables of those who may sign in, whose rows are mostly something else.
	peopleTable = lazy.MustCompile(tableNamed(`accounts?|members?|customers?|clients?|employees?|staff|people|persons?|profiles?` +
		`|students?|teachers?|operators?|players?|subscribers?`))
	// settingsTable matches the tables of names and values.
	settingsTable = lazy.MustCompile(`(?i)(settings|configs?|configuration|options|preferences|properties|parameters|variables|meta|(^|[._])(env|kv|params))$`)

	// shortPassword matches the columns that are a password only in a table of logins or people.
	shortPassword = lazy.MustCompile(`(?i)^((user|login|admin)_?)?(pass|pwd|pw)(_?hash)?$`)
)

func isShortPassword(column string) bool { return shortPassword().MatchString(column) }

func holdsPeople(table string) bool {
	return loginTable().MatchString(table) || peopleTable().MatchString(table)
}
