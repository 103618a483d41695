-- +goose Up
-- The state. What decisions read of an action moves out of the table actions.

CREATE TABLE run_actions (
    run    TEXT NOT NULL,
    action TEXT NOT NULL,
    PRIMARY KEY (run, action)
) WITHOUT ROWID;
INSERT INTO run_actions SELECT run, id FROM actions ORDER BY run, id;

-- An action is here only while it is held, rejected, running, in doubt or unsettled.
CREATE TABLE open_actions (
    id           TEXT PRIMARY KEY,
    call         TEXT NOT NULL,
    guards_until INTEGER NOT NULL,
    result_due   INTEGER NOT NULL,
    running      BOOLEAN NOT NULL,
    executing    BOOLEAN NOT NULL,
    in_doubt     BOOLEAN NOT NULL,
    unsettled    BOOLEAN NOT NULL
) WITHOUT ROWID;
INSERT INTO open_actions
SELECT id, call,
    CASE WHEN in_doubt OR execution = 'running' AND via = 'deed' THEN 9223372036854775807
        WHEN approval IN ('pending', 'approved', 'rejected') THEN due ELSE 0 END,
    CASE WHEN execution = 'running' THEN due ELSE 0 END,
    execution = 'running',
    execution = 'running' AND via = 'deed',
    in_doubt,
    outcome_id <> '' AND (outcome = 'pending' OR execution = 'running')
FROM actions
WHERE in_doubt OR execution = 'running' OR approval IN ('pending', 'approved', 'rejected') AND due > 0
    OR outcome_id <> '' AND outcome = 'pending';
CREATE INDEX open_actions_by_call ON open_actions (call, guards_until) WHERE guards_until > 0;
CREATE INDEX open_actions_running ON open_actions (result_due) WHERE running;
CREATE INDEX open_actions_guarding ON open_actions (guards_until, executing) WHERE guards_until > 0;

-- The actions whose outcomes are read by each key, by the time of their outcome.planned.
CREATE TABLE read_keys (
    tag    TEXT NOT NULL,
    time   INTEGER NOT NULL,
    action TEXT NOT NULL,
    PRIMARY KEY (tag, time, action)
) WITHOUT ROWID;

-- The runs that hold messages.
CREATE TABLE conversations (
    run      TEXT PRIMARY KEY,
    agent    TEXT NOT NULL,
    time     INTEGER NOT NULL,
    asserted INTEGER NOT NULL,
    review   TEXT NOT NULL,
    flagged  TEXT NOT NULL,
    doubted  BOOLEAN NOT NULL,
    incomplete BOOLEAN NOT NULL
) WITHOUT ROWID;
CREATE INDEX conversations_by_review ON conversations (review, run);

-- What the next request of a conversation through the model proxy will hold, as tags.
CREATE TABLE conversation_keys (
    tag  TEXT NOT NULL,
    run  TEXT NOT NULL,
    seq  INTEGER NOT NULL,
    open BOOLEAN NOT NULL,
    PRIMARY KEY (tag, run)
) WITHOUT ROWID;
CREATE INDEX conversation_keys_open_by_tag ON conversation_keys (tag, run) WHERE open;
CREATE INDEX conversation_keys_open_by_run ON conversation_keys (run) WHERE open;

-- The tokens of each run and each agent, by its stream.
CREATE TABLE token_use (
    stream    TEXT PRIMARY KEY,
    input     INTEGER NOT NULL,
    output    INTEGER NOT NULL,
    estimated BOOLEAN NOT NULL
) WITHOUT ROWID;

-- The tags by which a second way in finds the action of a call.
CREATE TABLE call_tags (
    tag    TEXT NOT NULL,
    time   INTEGER NOT NULL,
    action TEXT NOT NULL,
    run    TEXT NOT NULL,
    PRIMARY KEY (tag, time, action)
) WITHOUT ROWID;

-- A key or a session without a team sees every agent.
ALTER TABLE api_keys ADD COLUMN team TEXT NOT NULL DEFAULT '';
ALTER TABLE sessions ADD COLUMN teams TEXT NOT NULL DEFAULT '';

-- The index, which is written after the commit. It is built again from the first leaf.
DELETE FROM actions;
DELETE FROM classes;
DELETE FROM tallies;
DROP INDEX actions_by_run;
DROP INDEX actions_held;
DROP INDEX actions_in_doubt;
DROP INDEX actions_running;
DROP INDEX actions_executing;
DROP INDEX actions_unsettled;

-- The index has taken the events before this leaf.
CREATE TABLE index_cursor (
    id       INTEGER PRIMARY KEY CHECK (id = 1),
    leaf     INTEGER NOT NULL,
    rebuilds INTEGER NOT NULL
);
INSERT INTO index_cursor VALUES (1, 0, 0);

-- An action's amount in ten-thousandths of the major unit, by which a range of amounts is searched.
ALTER TABLE actions ADD COLUMN magnitude INTEGER NOT NULL DEFAULT 0;
DROP INDEX actions_by_class;
CREATE INDEX actions_by_class ON actions
    (operation, agent, tool, decision, would, approval, intent, execution, violation, outcome, currency, review, id, magnitude, amount);

-- It lists, counts and adds up the actions in a narrow range of amounts, without reading their rows.
CREATE INDEX actions_by_magnitude ON actions
    (magnitude, id, amount, operation, agent, tool, decision, would, approval, intent, execution, violation, outcome, currency, review)
    WHERE currency <> '';

-- What each held call asks for.
CREATE TABLE held_amounts (
    action    TEXT PRIMARY KEY,
    currency  TEXT NOT NULL,
    magnitude INTEGER NOT NULL
) WITHOUT ROWID;

-- What a search by value finds: a keyed digest of each subject, and of each short value in an action's
-- arguments and result.
CREATE TABLE refs (
    digest INTEGER NOT NULL,
    stream TEXT NOT NULL,
    PRIMARY KEY (digest, stream)
) WITHOUT ROWID;
CREATE INDEX refs_by_stream ON refs (stream);

-- The writes that Deed executed for a client who did not stay for the reply, or may not have.
CREATE TABLE undelivered (
    call    TEXT NOT NULL,
    action  TEXT NOT NULL,
    expires INTEGER NOT NULL,
    state   TEXT NOT NULL,
    PRIMARY KEY (call, action)
) WITHOUT ROWID;

-- The tokens that Deed holds for other systems, encrypted under a key that is outside the database.
CREATE TABLE credentials (
    name    TEXT PRIMARY KEY,
    sealed  BLOB,
    version BIGINT NOT NULL,
    holder  TEXT NOT NULL
);
