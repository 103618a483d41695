package sql

import (
	"slices"
	"strings"
)

// An effect is what a function does besides returning a value.
type effect int

const (
	reaches effect = 1 << iota // beyond the query: it is listed in Effects
	writes
	runsCode
	namesFile // in an argument
)

var effects = func() map[string]effect {
	all := map[string]effect{}
	for kind, names := range map[effect]string{
		writes:  `nextval pg_logical_emit_message`,
		reaches: `pg_sleep pg_sleep_for pg_sleep_until sleep benchmark get_lock pg_advisory_lock pg_advisory_lock_shared`,
		reaches | writes: `setval set_config pg_notify pg_terminate_backend pg_cancel_backend pg_reload_conf pg_rotate_logfile
			pg_promote pg_switch_wal pg_backup_start pg_backup_stop pg_wal_replay_pause pg_wal_replay_resume
			pg_create_restore_point pg_create_logical_replication_slot pg_create_physical_replication_slot
			pg_drop_replication_slot pg_replication_slot_advance pg_logical_slot_get_changes pg_stat_reset
			pg_stat_reset_shared pg_stat_statements_reset lo_create lo_creat lo_unlink lo_put lo_from_bytea lowrite lo_truncate
			drop_chunks add_retention_policy system$abort_session system$abort_transaction system$cancel_query
			system$cancel_all_queries`,
		reaches | namesFile:          `pg_read_file pg_read_binary_file pg_ls_dir pg_stat_file load_file readfile fsdir`,
		reaches | namesFile | writes: `outfile lo_import lo_export pg_file_write pg_file_unlink pg_file_rename writefile`,
		reaches | runsCode: `query_to_xml query_to_xml_and_xmlschema cursor_to_xml table_to_xml table_to_xml_and_xmlschema
			schema_to_xml schema_to_xml_and_xmlschema database_to_xml database_to_xml_and_xmlschema ts_stat ts_rewrite
			crosstab connectby external_query`,
		reaches | runsCode | writes: `dblink dblink_exec dblink_connect dblink_connect_u dblink_open dblink_send_query
			sys_exec sys_eval load_extension fts3_tokenizer edit eval http http_get http_post http_put http_delete
			schedule schedule_in_database query_export_to_s3 openrowset openquery opendatasource executable`,
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = kind
		}
	}
	return all
}()

// call records the effects of a function call.
func (a *analysis) call(e *Expr) {
	s, effect := a.current, effects[e.Text]
	s.Writes = s.Writes || effect&writes != 0 || a.isWriter(e.Text) && s.Kind != Show
	a.enterFunction(e)
	s.Opaque = s.Opaque || effect&runsCode != 0
	if effect&reaches != 0 {
		s.Effects = append(s.Effects, e.Text)
	}
	for _, arg := range e.Args {
		if effect&namesFile != 0 && arg.Op == String {
			s.Files = append(s.Files, arg.Text)
		}
	}
}

// writingVerbs start the names of stored functions that write, and of no built-in one that does not.
var writingVerbs = strings.Fields(`apply approve archive cancel charge close create credit debit delete drop enqueue grant
	mark pay purge refund remove reset revoke send transfer update upsert withdraw`)

// isWriter reports whether a stored function can write. With no catalog, only its name can tell.
func (a *analysis) isWriter(name string) bool {
	if a.catalog.Tables == nil {
		verb, rest, _ := strings.Cut(name, "_")
		return slices.Contains(writingVerbs, verb) || verb == "insert" && rest != ""
	}
	_, found := slices.BinarySearch(a.catalog.Writers, name)
	return found
}
