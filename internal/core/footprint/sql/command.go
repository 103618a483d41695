package sql

import (
	"errors"
	"slices"
	"strings"
)

// verbs gives the kind of a statement by its first word. Any other is taken to write.
var verbs = map[string]Kind{
	"create": Create, "alter": Alter, "rename": Alter, "comment": Alter, "drop": Drop, "truncate": Truncate,
	"grant": Grant, "revoke": Grant, "reassign": Grant, "deny": Grant, "setuser": Grant, "revert": Grant, "enable": Grant, "disable": Grant,
	"copy": Copy, "load": Copy, "import": Copy, "attach": Copy,
	"call": Call, "do": Call, "execute": Call, "exec": Call,
	"show": Show, "explain": Show, "describe": Show, "desc": Show, "help": Show, "check": Show, "checksum": Show,
	"declare": Select, "fetch": Select, "move": Select, "handler": Select,
	"set": Set, "reset": Set, "use": Set, "pragma": Set, "discard": Set, "detach": Set,
	"prepare": Set, "deallocate": Set, "close": Set, "listen": Set, "unlisten": Set,
	"begin": Transaction, "start": Transaction, "commit": Transaction, "end": Transaction, "rollback": Transaction,
	"abort": Transaction, "savepoint": Transaction, "release": Transaction, "lock": Transaction,
	"unlock": Transaction, "xa": Transaction, "save": Transaction,
	"vacuum": Maintain, "analyze": Maintain, "analyse": Maintain, "reindex": Maintain, "cluster": Maintain,
	"refresh": Maintain, "optimize": Maintain, "repair": Maintain, "checkpoint": Maintain, "flush": Maintain,
	"kill": Admin, "shutdown": Admin, "restart": Admin, "install": Admin, "uninstall": Admin, "clone": Admin,
	"change": Admin, "stop": Admin, "purge": Admin, "binlog": Admin,
	"dbcc": Admin, "reconfigure": Admin, "backup": Admin, "restore": Admin,
}

var (
	objects = strings.Fields(`table tables view index schema database tablespace owned sequence type domain extension
		function procedure routine trigger rule event role user group privileges policy system instance server
		publication subscription login proc`)
	objectsWithData   = []string{"table", "schema", "database", "tablespace", "owned"}
	objectsWithCode   = []string{"function", "procedure", "proc", "trigger", "rule", "event"}
	objectsWithRights = []string{"role", "user", "login", "group", "privileges", "policy"}
	objectsOfServer   = []string{"system", "instance", "server", "publication", "subscription"}
	replication       = []string{"replica", "slave", "master", "binary", "group_replication", "persist"}
)

// command describes a statement other than a query by its leading words, which the dialects share.
// Parts are the tables and expressions found in it.
func command(text, dialect string, parts []*Expr) Statement {
	var words []string
	for _, token := range tokens(text, dialect) {
		if token != ";" {
			words = append(words, strings.ToLower(token))
		}
		if len(words) == 16 {
			break
		}
	}
	words = append(words, "", "", "", "")
	s := Statement{Kind: Other}
	if kind, ok := verbs[words[0]]; ok {
		s.Kind = kind
	}
	if s.Kind == Create || s.Kind == Alter || s.Kind == Drop {
		if i := slices.IndexFunc(words, func(w string) bool { return slices.Contains(objects, w) }); i >= 0 {
			s.Object = strings.Replace(words[i], "tables", "table", 1)
			s.makesTemporary = s.Kind == Create && s.Object == "table" && (words[i-1] == "temp" || words[i-1] == temporary)
		}
	}
	switch {
	case slices.Contains(objectsWithRights, s.Object),
		s.Kind == Set && (words[1] == "password" || hasFold(words[1:3], "role") || hasFold(words[1:4], "authorization")):
		s.Kind = Grant
	case slices.Contains(objectsOfServer, s.Object),
		(words[0] == "start" || words[0] == "reset") && slices.Contains(replication, words[1]),
		words[0] == "load" && dialect == postgres:
		s.Kind = Admin
	case s.Kind == Drop && words[1] == "temporary":
		s.Object = temporary
	}
	s.keepsSession = words[0] == "begin" || words[0] == "commit" && words[1] != "prepared"
	s.Writes = !slices.Contains([]Kind{Select, Show, Set, Transaction}, s.Kind)
	s.Destroys = s.Kind == Truncate || s.Kind == Drop && slices.Contains(objectsWithData, s.Object)
	s.Opaque = s.Kind == Call || s.Kind == Create && slices.Contains(objectsWithCode, s.Object)

	s.Query = &Query{Kind: s.Kind}
	for _, part := range parts {
		if part.Op != tableName {
			s.Query.Rest = append(s.Query.Rest, part)
			continue
		}
		first := len(s.Query.From) == 0
		target := s.Kind == Drop || s.Kind == Truncate || first && (s.Kind == Create || s.Kind == Alter || s.Kind == Copy)
		source := &Source{Table: part.Text, Target: target}
		if target {
			source.Schema = part.Qualifier
		}
		s.Query.From = append(s.Query.From, source)
	}
	return s
}

// query describes a SELECT, INSERT, UPDATE, DELETE or MERGE.
func query(q *Query) Statement { return Statement{Kind: q.Kind, Query: q} }

// rename records that a column, or with "" a whole table, gets a name that rules do not know.
func (s *Statement) rename(column string) {
	if column == "" {
		s.Query.Rest = append(s.Query.Rest, &Expr{Op: Star})
	} else {
		s.Query.assign(column)
	}
}

func (s *Statement) dropColumn(column string) {
	s.Destroys = true
	s.Query.assign(column)
}

// errQuoting refuses a setting under which the database and the parser would read strings differently.
var errQuoting = errors.New("the SQL changes how quotes and backslashes are read")
