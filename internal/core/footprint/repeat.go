package footprint

import (
	"path"
	"slices"
	"strings"

	"github.com/deed/deed/internal/core/footprint/shell"
	"github.com/deed/deed/internal/core/footprint/sql"
	"github.com/deed/deed/internal/core/footprint/vocab"
	"github.com/deed/deed/internal/core/footprint/web"
)

// Repeatable reports whether a call of a tool may run again when nobody knows how it ended. Reads may,
// and so may work on the agent's own machine, such as builds, tests and edits.
func (f Footprint) Repeatable(tool string) bool {
	switch {
	case f.Operation == Read, housekeeping[strings.ToLower(tool)]:
		return true
	case slices.ContainsFunc(f.SQL, func(s sql.Statement) bool { return s.Writes || s.Opaque }):
		return false
	case len(f.Commands) > 0 || f.Opaque:
		return !slices.ContainsFunc(f.Requests, f.addsUp) && !slices.ContainsFunc(f.Commands, transacts)
	}
	isLocal := f.Operation != External && len(f.Requests) == 0 && len(f.Files) > 0
	return isLocal && !transactions.Any(vocab.Words(tool))
}

// housekeeping holds the tools with which coding agents plan, ask, wait and hand work on.
var housekeeping = vocab.SetOf(`task agent skill todowrite todo_write write_todos update_plan enterplanmode exitplanmode
	askuserquestion ask_user bashoutput killshell taskoutput taskstop spawn_agent wait wait_agent write_stdin apply_patch`)

// addsUp holds for the methods that HTTP does not call idempotent. A request to this machine beside
// an unknown program is taken for a test of that program.
func (f Footprint) addsUp(r web.Request) bool {
	return slices.Contains([]string{"POST", "PATCH"}, r.Method) && (r.Network != web.Loopback || !f.Opaque)
}

var (
	transactions = vocab.SetOf(`refund refunds pay payout payouts charge charges transfer transfers withdraw send`)
	checks       = vocab.SetOf(`test tests spec pytest jest vitest rspec phpunit build lint check list get retrieve`)
	// What these upload has a name, so a second upload finds it there.
	uploads = vocab.SetOf(`push publish upload release deploy copy cp sync rsync scp rclone`)
	// The requests of these are judged by their methods.
	httpClients = vocab.SetOf(`curl wget http https xh`)
)

// transacts reports whether a command sends something, or is named for a payment.
func transacts(c shell.Command) bool {
	switch Operation(c.Operation) {
	case External:
		return !httpClients[c.Program] && !uploads[c.Program] && !uploads.Any(c.Args)
	case Unknown:
		words := vocab.Words(c.Program)
		for _, arg := range c.Args[:min(len(c.Args), 3)] {
			if !strings.HasPrefix(arg, "-") && !strings.Contains(arg, " ") {
				words = append(words, vocab.Words(path.Base(arg))...)
			}
		}
		return transactions.Any(words) && !checks.Any(words)
	}
	return false
}
