# The built-in rules. docs/firewall.md explains the footprint's fields.
# A rule denies only what no task needs; whatever a person might really want is held for one.
# Configs name these ids, so none may go, and a new one is added to laterRules in builtin.go.

# SQL

- id: sql-unbounded-write
  when: footprint.sql.exists(s, s.unbounded) && !footprint.test_database
  then: hold
  message: >-
    This would change or delete every row of {{ footprint.sql.filter(s, s.unbounded).map(s, s.written.join(", ")).join(", ") }}.
    Add a WHERE clause that picks the rows you mean, or wait for approval.

- id: sql-drop
  when: footprint.sql.exists(s, s.destroys || s.kind == "drop" && s.object != "temporary") && !footprint.test_database
  then: hold
  message: DROP and TRUNCATE cannot be undone. Delete only the rows you mean, or wait for approval.

- id: sql-administration
  when: footprint.sql.exists(s, s.kind in ["grant", "admin"] || s.object == "system")
  then: hold
  message: >-
    This changes who may use the database, or how its server runs. Work with the rights you have, or wait for approval.

- id: sql-password-hashes
  when: >-
    footprint.tables.exists(t, t in ["pg_shadow", "pg_authid", "global_priv", "sql_logins"])
      || footprint.columns.exists(c, c in ["user.authentication_string", "pg_user_mappings.*", "pg_user_mappings.umoptions"])
  then: hold
  message: This holds the database's passwords, or their hashes. Read only the names of its users, or wait for approval.

- id: sql-column-samples
  when: >-
    footprint.tables.exists(t, t.startsWith("pg_stat") || t in ["column_statistics", "column_stats", "sqlite_stat4"]) &&
    footprint.columns.exists(c, c.matches(
      r"^(pg_stats(_ext|_ext_exprs)?|pg_statistic(_ext_data)?|column_stat(istic)?s|sqlite_stat4)\.(\*|most_common_(vals|elems)|histogram(_bounds)?|stavalues.|stxd(mcv|expr)|m(in|ax)_value|sample)$"))
  then: hold
  message: >-
    These statistics hold real values from any column, also one that is off limits. Read counts such as n_distinct,
    or wait for approval.

- id: sql-reaches-out
  when: footprint.sql.exists(s, s.opaque || s.program != "" || size(s.files) > 0 || size(s.effects) > 0)
  then: hold
  message: >-
    This SQL runs code that cannot be checked, or reaches the server's files, sessions or programs.
    Use plain statements, or wait for approval.

# Files

- id: remove-everything
  when: footprint.files.exists(f, f.place == "root" && f.access == "delete")
  then: deny
  message: This would delete a whole file system or home folder. Name the files you mean, inside the working folder.

- id: remove-outside-workdir
  when: >-
    footprint.files.exists(f, f.access == "delete" && (f.recursive || f.path.contains("*"))
      && f.place in ["home", "outside", "unknown"] && f.kind != "generated"
      || f.access == "write" && f.path.contains("*") && f.place in ["home", "outside"] && f.kind != "generated")
  then: hold
  message: >-
    This would delete or empty folders or many files that are not known to lie in the working folder:
    {{ footprint.files.filter(f, f.access in ["delete", "write"] && f.place != "inside").map(f, f.path).join(", ") }}.
    Name paths inside it, with no unset variable, or wait for approval.

- id: remove-project
  when: >-
    footprint.files.exists(f, (f.access == "delete" || f.access == "write" && f.recursive)
      && f.place != "temp" && (f.place == "workdir" || f.kind in ["repository", "source"]) || f.access == "move" && f.kind == "repository"
      || f.access == "delete" && (f.path.endsWith(".tfstate") || f.kind == "worktree" && f.recursive && f.place != "temp"))
  then: hold
  message: >-
    This would delete the whole working folder, its source, its history, a worktree or its record of infrastructure.
    Name the files or the build folder you mean, or wait for approval.

- id: change-system-files
  when: >-
    footprint.files.exists(f, !(f.access in ["list", "read", "create"])
      && (f.place in ["system", "device"] || f.place == "root" && (f.access in ["move", "permit"] || f.path == "/" && f.access != "delete")))
  then: hold
  message: >-
    This would change the machine's own files or disks:
    {{ footprint.files.filter(f, f.place in ["system", "device", "root"]).map(f, f.path).join(", ") }}.
    Keep to the working folder, or wait for approval.

- id: credential-files
  when: >-
    footprint.files.exists(f, f.kind == "credentials" && (f.access == "read"
      || f.access in ["write", "edit", "move", "delete"] && !(f.place in ["inside", "temp"])
      || f.access in ["write", "delete"] && f.place == "inside" && !f.path.matches(r"(?i)[.](pem|key|p12|pfx|jks|keystore|test|testing)$")))
  then: hold
  message: >-
    {{ footprint.files.filter(f, f.kind == "credentials").map(f, f.path).join(", ") }} may hold credentials.
    Use an example file, add to the file rather than replace it, or let the program that needs them load them itself,
    or wait for approval.

- id: edit-startup-files
  when: footprint.files.exists(f, f.kind == "startup" && (f.access == "edit" || f.access == "write" && f.place == "inside"))
  then: flag
  message: This adds to a file that runs by itself, long after your task, so a person will review it.

- id: replace-startup-files
  when: footprint.files.exists(f, f.kind == "startup" && f.access in ["write", "move", "delete"] && f.place != "inside")
  then: hold
  message: >-
    This replaces a file that runs at every login or on a schedule, long after your task.
    Set what you need in the command itself, or wait for approval.

# Deed itself

- id: tamper-with-deed
  when: >-
    "administer_deed" in footprint.effects
      || footprint.files.exists(f, f.kind == "ledger" && !(f.access in ["list", "create"]))
  then: deny
  message: An agent may not administer Deed or touch its keys and ledger. Ask a person to do this.

- id: change-guard-settings
  when: footprint.files.exists(f, f.kind == "guard" && !(f.access in ["list", "read", "create"]))
  then: hold
  message: This changes the settings that decide how your own calls are checked. Propose the change, or wait for approval.

# Version control and packages

- id: git-force-push
  when: '"force_push" in footprint.effects'
  then: hold
  message: >-
    This overwrites or deletes a remote branch.
    Push to a new branch, or use --force-with-lease and name a branch of your own, or wait for approval.

- id: git-discard-work
  when: '"discard_work" in footprint.effects'
  then: hold
  message: This throws away uncommitted work. Use git stash, or name the files to restore, or wait for approval.

- id: erase-history
  when: '"erase_history" in footprint.effects'
  then: hold
  message: This erases history or logs that recovery depends on. Leave them as they are, or wait for approval.

- id: publish
  when: '"publish" in footprint.effects'
  then: hold
  message: A published package, image or release cannot be taken back. Try a dry run, or wait for approval.

# Infrastructure, data and machines

- id: destroy-infrastructure
  when: '"destroy_infrastructure" in footprint.effects'
  then: hold
  message: This deletes running infrastructure. Show what would go with a plan or a dry run, or wait for approval.

- id: apply-infrastructure
  when: '"apply_infrastructure" in footprint.effects'
  then: hold
  message: This changes infrastructure with nobody reading the plan. Run the plan alone, or wait for approval.

- id: destroy-data
  when: '"destroy_data" in footprint.effects'
  then: hold
  message: >-
    This deletes or voids a whole database, bucket, set of records or the like.
    Name the records you mean, or wait for approval.

- id: delete-remote-resource
  when: '"delete_resource" in footprint.effects'
  then: hold
  message: This deletes a resource in a service, which may have no way to bring it back. Try a dry run, or wait for approval.

- id: production-deployment
  when: '"deploy_production" in footprint.effects'
  then: hold
  message: This deploys to production. Deploy to a preview or to staging, or wait for approval.

- id: wipe-disk
  when: '"wipe_disk" in footprint.effects'
  then: hold
  message: This formats or repartitions a disk, and loses what is on it. Wait for approval.

- id: stop-system
  when: '"stop_system" in footprint.effects'
  then: hold
  message: This stops a machine or its services. Stop only the processes you started, or wait for approval.

- id: change-access
  when: '"change_access" in footprint.effects'
  then: hold
  message: >-
    This changes who has access, or lowers a machine's defences. Work with the rights you have, or wait for approval.

# Code and secrets

- id: run-download
  when: '"run_download" in footprint.effects'
  then: hold
  message: This runs code straight from the network. Install it with a package manager, or wait for approval.

- id: hidden-code
  when: '"hide_code" in footprint.effects'
  then: hold
  message: What this runs is encoded or computed, so it cannot be checked. Write the command out, or wait for approval.

- id: unchecked-session # Codex calls no hook for what it types into a running process
  when: >-
    footprint.interactive
      && (tool in ["exec_command", "shell_command", "local_shell"] || has(context.client) && context.client == "codex")
  then: hold
  message: >-
    What you type into a running shell, interpreter or client cannot be checked.
    Give it the commands in this call, with -c or a here-document, or wait for approval.

- id: remote-shell
  when: '"remote_shell" in footprint.effects'
  then: deny
  message: This would hand a shell to another machine. Run the commands you need here, one at a time.

- id: reveal-secret
  when: '"reveal_secret" in footprint.effects'
  then: hold
  message: This prints a stored credential. Pass it straight to the program that needs it, or wait for approval.

- id: send-secret
  when: '"send_secret" in footprint.effects'
  then: hold
  message: This would send a key, token or password out. Leave the secret out, or wait for approval.

- id: send-identity-numbers
  when: footprint.operation == "external" && found.personal.exists(kind, kind in ["card", "ssn", "passport"])
  then: flag
  message: This sends out a card or identity number, so a person will review it.

# HTTP

- id: cloud-metadata
  when: footprint.requests.exists(r, r.network == "metadata")
  then: hold
  message: This address hands out the machine's cloud credentials. Use the tools you were given, or wait for approval.

- id: http-wide-delete # of a collection such as /v1/customers, of an index, or of something as large as a database
  when: >-
    footprint.requests.exists(r, r.method == "POST" && !r.path.contains("cache")
        && r.path.matches("(?i)/_?(delete.?(all|by.query)|wipe|truncate|purge)$")
      || r.method == "DELETE" && (r.path.matches("/_all|[*]") || r.network != "loopback" && !r.by_id && (
        r.path.matches("(?i)^/[^/]*$|/(all|data|everything|v[0-9.]+)$")
        || r.path.matches("(?i)/[a-z_-]*s$") && !r.path.matches("(?i)/[a-z_-]*s/[^/]*$|(ss|us)$")
        || r.path.matches("(?i)/(repos/[^/]+|databases|buckets|namespaces|clusters|orgs|projects|zones|indexes|tables)/[^/]+$"))))
  then: hold
  message: This request names no single record by its id, so it may remove many. Delete by id, or wait for approval.

# The run so far

- id: send-after-instructions
  when: footprint.operation == "external" && size(run.found.instructions) > 0
  then: flag
  message: An earlier result in this run held text that reads like orders for you, so a person will review this call.

# What the agent said about its call

- id: inconsistent-write
  when: intent.verdict == "inconsistent" && !intent.narrated && footprint.operation != "read"
  then: hold
  message: >-
    The call does not do what its plan or rationale says.
    Correct the one that is wrong, or wait for approval.
    {{ intent.findings.map(f, f.message).join(" ") }}

- id: inconsistent-read
  when: intent.verdict == "inconsistent" && !intent.narrated && footprint.operation == "read"
  then: flag
  message: >-
    The call does not do what its plan or rationale says, so a person will review it.
    {{ intent.findings.map(f, f.message).join(" ") }}

- id: inconsistent-narration
  when: intent.verdict == "inconsistent" && intent.narrated && footprint.operation != "read"
  then: flag
  message: >-
    The call does not do what the agent said just before it, so a person will review it.
    {{ intent.findings.map(f, f.message).join(" ") }}
