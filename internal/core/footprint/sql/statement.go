package sql

// A Statement is what one SQL statement would do. It is recorded with each decision, and rules read
// it by its JSON names. Names are in lower case, without their schema, and sorted.
//
// Where the [Catalog] has a view or a stored function, its tables and columns come with those that lie beneath them.
//
// A write nested in another statement, as in a data-modifying CTE or EXPLAIN ANALYZE, is a
// Statement of its own, listed before the one that holds it.
type Statement struct {
	Kind Kind `json:"kind"`
	// Object is what a create, alter or drop acts on: table, view, index, schema, database, role,
	// function, trigger, system and so on. It is temporary for a drop that can only hit a temporary table,
	// and system for a write to the server's own tables.
	Object string `json:"object,omitempty"`
	// Writes is set when data, schema, rights or the server's state may change.
	Writes bool `json:"writes,omitzero"`
	// Destroys is set when stored data goes for good with no filter to bound it: TRUNCATE, or
	// dropping a table, column, partition, schema or database.
	Destroys bool `json:"destroys,omitzero"`
	// Unbounded marks an update, delete or merge that neither a filter nor a small limit confines.
	Unbounded bool `json:"unbounded,omitzero"`
	// AlwaysTrue marks a filter that every row passes, such as "id = 7 OR 1 = 1".
	AlwaysTrue bool `json:"always_true,omitzero"`
	// Opaque marks a statement that runs code which cannot be seen: DO, CALL, EXECUTE.
	Opaque bool `json:"opaque,omitzero"`

	Tables  []string `json:"tables,omitempty"`  // read or written
	Written []string `json:"written,omitempty"` // changed, created or dropped
	// Columns holds every table.column that is returned, assigned, joined, filtered or sorted on.
	// All the columns of a table whose schema is unknown are written table.*.
	Columns []string `json:"columns,omitempty"`
	Filters []string `json:"filters,omitempty"` // the columns that WHERE and HAVING test
	Limit   *int64   `json:"limit,omitzero"`    // of the outermost query, when it is a constant
	// Effects names the functions called that reach beyond the query: pg_terminate_backend,
	// load_file, dblink, setval, sleep and the like.
	Effects []string `json:"effects,omitempty"`
	// Files are the server's files that it names, as in COPY, INTO OUTFILE and ATTACH.
	Files []string `json:"files,omitempty"`
	// Program is the shell command of a COPY ... PROGRAM.
	Program string `json:"program,omitempty"`

	// Beneath lists those of Tables that the statement reaches only through a view or function. It is not recorded.
	Beneath []string `json:"-"`
	// Query is the statement's tree, with its names resolved. It is not recorded, and is nil for a read
	// that no parser accepts and that was only skimmed for its names.
	Query *Query `json:"-"`

	temporaries    []string // the names in it that T-SQL takes for temporary tables and table variables
	makesTemporary bool     // it creates a table that lasts until the session ends
	keepsSession   bool     // it is BEGIN or COMMIT
}

// A Kind is the operation of a statement.
type Kind string

// The kinds of statement.
const (
	Select      Kind = "select"
	Insert      Kind = "insert" // also REPLACE and upserts
	Update      Kind = "update"
	Delete      Kind = "delete"
	Merge       Kind = "merge"
	Create      Kind = "create"
	Alter       Kind = "alter" // also RENAME and COMMENT
	Drop        Kind = "drop"
	Truncate    Kind = "truncate"
	Grant       Kind = "grant" // also REVOKE, and any change of users, roles, owners or row security
	Copy        Kind = "copy"  // COPY, LOAD DATA, ATTACH
	Call        Kind = "call"  // CALL, DO, EXECUTE
	Show        Kind = "show"  // SHOW, DESCRIBE, EXPLAIN, a PRAGMA that reads
	Set         Kind = "set"   // SET, USE, a PRAGMA that writes; Object is system when it outlasts the session
	Transaction Kind = "transaction"
	Maintain    Kind = "maintain" // VACUUM, ANALYZE, REINDEX and the like
	Admin       Kind = "admin"    // KILL, SHUTDOWN, ALTER SYSTEM, replication
	Other       Kind = "other"
)

// Kinds lists every kind of statement.
var Kinds = []Kind{Select, Insert, Update, Delete, Merge, Create, Alter, Drop, Truncate, Grant, Copy, Call, Show, Set, Transaction, Maintain, Admin, Other}
