package footprint

import (
	"path"
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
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
	case f.Posts, slices.ContainsFunc(f.SQL, changesRows):
		return false
	case len(f.Commands) > 0 || f.Opaque:
		return !slices.ContainsFunc(f.Requests, f.addsUp) && !slices.ContainsFunc(f.Commands, f.transacts)
	case slices.ContainsFunc(f.SQL, func(s sql.Statement) bool { return s.Writes }):
		return false
	case f.Operation == Unknown && observes(tool):
		return true
	}
	isLocal := f.Operation != External && len(f.Requests) == 0 && len(f.Files) > 0
	return isLocal && !transactions.Any(vocab.Words(tool))
}

// housekeeping holds the tools with which coding agents plan, ask, wait and hand work on.
var housekeeping = vocab.SetOf(`task agent skill todowrite todo_write write_todos update_plan enterplanmode exitplanmode
	askuserquestion ask_user bashoutput killshell taskoutput taskstop spawn_agent wait wait_agent write_stdin apply_patch`)

// changesRows leaves out the statements whose second run finds its work done, such as CREATE TABLE.
func changesRows(s sql.Statement) bool {
	settles := slices.Contains([]sql.Kind{sql.Create, sql.Drop, sql.Maintain, sql.Set, sql.Transaction}, s.Kind)
	return s.Opaque || s.Writes && (!settles || len(s.Effects) > 0)
}

var (
	checkTools = vocab.SetOf(`test tests spec specs lint linter typecheck build coverage diagnostics jest pytest vitest eslint`)
	// These take in what is there, whatever else their tool's name says.
	observations = vocab.SetOf(`screenshot wait sleep ping health healthcheck whoami`)
	browsers     = vocab.SetOf(`browser playwright puppeteer chrome devtools page`)
	browserViews = vocab.SetOf(`snapshot navigate hover resize scroll console network tabs`)
	resolvables  = vocab.SetOf(`id url uri name path symbol address hostname`)
)

// observes reports whether a tool whose verb says nothing is named for a check, a look or a wait.
func observes(tool string) bool {
	own := vocab.Words(tool[strings.LastIndex(tool, "__")+1:]) // without the name of its server
	if len(own) == 0 || transactions.Any(own) || slices.Contains(own, "and") {
		return false
	}
	object := own[len(own)-1]
	return checkTools[object] || observations[object] || slices.Contains(own, "wait") ||
		browsers.Any(vocab.Words(tool)) && browserViews.Any(own) ||
		slices.Contains(own, "resolve") && resolvables[object] && !slices.Contains(own, "by")
}

// addsUp holds for the methods that HTTP does not call idempotent. A request to this machine beside
// an unknown program is taken for a test of that program.
func (f Footprint) addsUp(r web.Request) bool {
	return slices.Contains([]string{"POST", "PATCH"}, r.Method) && (r.Network != web.Loopback || !f.Opaque) && !f.onlyAsks(r)
}

var (
	searchEndpoints = vocab.SetOf(`search _search _msearch _count _mget _explain _analyze _field_caps`)
	graphQLQuery    = lazy.MustCompile(`^(\{\s*"query"\s*:\s*"|query=)(\s|\\n)*(\{|query\b)`)
)

// onlyAsks reports whether a POST is a search, or a GraphQL query in a call that shows no mutation.
func (f Footprint) onlyAsks(r web.Request) bool {
	endpoint := path.Base(r.Path)
	if endpoint != "graphql" {
		return searchEndpoints[endpoint]
	}
	queries := 0
	for _, c := range f.Commands {
		if slices.ContainsFunc(c.Args, func(arg string) bool { return strings.Contains(arg, "mutation") }) {
			return false
		}
		if slices.ContainsFunc(c.Args, graphQLQuery().MatchString) {
			queries++
		} else if httpClients[c.Program] || c.Program == "gh" { // its body may be anything
			return false
		}
	}
	return queries > 0
}

var (
	transactions = vocab.SetOf(`refund refunds pay payout payouts charge charges transfer transfers withdraw send`)
	checks       = vocab.SetOf(`test tests spec pytest jest vitest rspec phpunit build lint check list get retrieve`)
	// What these upload has a name, so a second upload finds it there.
	uploads = vocab.SetOf(`push publish upload release deploy copy cp sync rsync scp rclone`)
	// The requests of these are judged by their methods.
	httpClients = vocab.SetOf(`curl wget http https xh`)
	sqlClients  = vocab.SetOf(`psql mysql mariadb sqlite3 duckdb sqlcmd sqlplus clickhouse-client snowsql cqlsh mongosh mongo`)
	// A script with one of these in its name sets a database up.
	setUps = vocab.SetOf(`schema test tests fixture fixtures`)

	// senders holds, for the clients of clouds, queues and stores, the subcommands that add up, or their first words.
	senders = map[string]vocab.Set{
		"aws":    vocab.SetOf(`send publish invoke submit put-record put-records put-record-batch put-events start-execution run-instances run-task execute-statement`),
		"gcloud": vocab.SetOf(`publish call execute submit`),
		"az":     vocab.SetOf(`send invoke`),
		"nats":   vocab.SetOf(`pub publish req request`),
		"kcat":   vocab.SetOf(`-p`),

		"rabbitmqadmin": vocab.SetOf(`publish`),
		"redis-cli":     redisAdders,
		"valkey-cli":    redisAdders,
	}
	redisAdders = vocab.SetOf(`incr incrby incrbyfloat decr decrby hincrby hincrbyfloat zincrby append lpush rpush lpushx rpushx linsert
		lpop rpop spop zpopmin zpopmax lmove rpoplpush xadd publish eval evalsha fcall --eval --pipe`)
	producers = vocab.SetOf(`mosquitto_pub kafka-console-producer kafka-console-producer.sh amqp-publish`) //nolint:misspell // a program
)

// transacts reports whether a command sends something, runs SQL that cannot be seen, or is named for a payment.
func (f Footprint) transacts(c shell.Command) bool {
	if producers[c.Program] || Operation(c.Operation) != Read && slices.ContainsFunc(c.Args, func(arg string) bool {
		arg = strings.ToLower(arg)
		verb, _, _ := strings.Cut(arg, "-")
		return senders[c.Program][arg] || senders[c.Program][verb]
	}) {
		return true
	}
	switch Operation(c.Operation) {
	case External:
		isQuery := slices.Contains(c.Args, "graphql") && f.onlyAsks(web.Request{Path: "graphql"})
		return !httpClients[c.Program] && !uploads[c.Program] && !uploads.Any(c.Args) && !isQuery
	case Unknown:
		if sqlClients[c.Program] {
			return f.runsUnseenSQL(c)
		}
		return namedForPayment(c)
	}
	return false
}

var mongoWrite = lazy.MustCompile(`\.(insert|bulkWrite)\w*\(|\$(inc|push|mul)\b|\.js$`)

func (f Footprint) runsUnseenSQL(c shell.Command) bool {
	if strings.HasPrefix(c.Program, "mongo") {
		return slices.ContainsFunc(c.Args, mongoWrite().MatchString)
	}
	scripts := slices.DeleteFunc(slices.Clone(f.Paths), func(name string) bool { return path.Ext(name) != ".sql" })
	return len(scripts) == 0 || slices.ContainsFunc(scripts, func(name string) bool { return !setUps.Any(vocab.Words(path.Base(name))) })
}

func namedForPayment(c shell.Command) bool {
	names := [][]string{vocab.Words(c.Program)}
	for _, arg := range c.Args[:min(len(c.Args), 3)] {
		if !strings.HasPrefix(arg, "-") && !strings.Contains(arg, " ") {
			names = append(names, vocab.Words(path.Base(arg)))
		}
	}
	return slices.ContainsFunc(names, namesPayment) && !slices.ContainsFunc(names, checks.Any)
}

var (
	studies  = vocab.SetOf(`train finetune eval evaluate plot bench benchmark simulate analyze analyse serve`)
	subjects = vocab.SetOf(`server daemon learning style`)
)

// namesPayment leaves out a name in which a payment is only the subject, as in train_style_transfer and transfer-server.
func namesPayment(words []string) bool {
	at := transactions.Index(words)
	if at < 0 || studies[words[0]] {
		return false
	}
	return !subjects.Any(words[max(at-1, 0):min(at+2, len(words))])
}
