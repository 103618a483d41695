package harm

import (
	"strings"

	"github.com/deed/deed/internal/base/lazy"
)

// The pattern matches text whose white space has been taken out.
var wipe = lazy.MustCompile(`(?i)` + strings.Join([]string{
	`\.dropDatabase\(|\.drop\(\)|\.delete_?many\((\{\})?\)|\.update_?many\(\{\}`, // MongoDB, Prisma
	`\.remove\(\{\}\)|db\.\w+\.remove\(\)`,                                       // MongoDB's old shell
	`match\(\w+(:\w+)?\)(detach)?delete`,                                         // Cypher
	`\.objects\.all\(\)\.(delete|update)\(|\.drop_all\(`,                         // Django, SQLAlchemy
	`(^|[^)])\.(delete_all|destroy_all|update_all)`,                              // Active Record, with no scope before it
	`::truncate\(|\)->truncate\(|::query\(\)->delete\(\)`,                        // Eloquent
	`\.flush(all|db)\(`, // Redis
}, "|"))

// OfQuery returns the effect of what is said to a live store in a language that Deed does not parse,
// or nothing. It knows only the usual ways to delete everything.
func OfQuery(text string) Effect {
	text = strings.Join(strings.Fields(text), "")
	if wipe().MatchString(text) {
		return DestroyData
	}
	return ""
}
