-- +goose Up
-- The state. What decisions read of an action moves out of the table actions.

CREATE TABLE run_actions (
    run    TEXT COLLATE "C" NOT NULL,
    action TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (run, action)
);
INSERT INTO run_actions SELECT run, id FROM actions ORDER BY run, id;

-- An action is here only while it is held, rejected, running, in doubt or unsettled.
CREATE TABLE open_actions (
    id           TEXT COLLATE "C" PRIMARY KEY,
    call         TEXT COLLATE "C" NOT NULL,
    guards_until BIGINT NOT NULL,
    result_due   BIGINT NOT NULL,
    running      BOOLEAN NOT NULL,
    executing    BOOLEAN NOT NULL,
    in_doubt     BOOLEAN NOT NULL,
    unsettled    BOOLEAN NOT NULL
);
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
    tag    TEXT COLLATE "C" NOT NULL,
    time   BIGINT NOT NULL,
    action TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (tag, time, action)
);

-- The runs that hold messages.
CREATE TABLE conversations (
    run      TEXT COLLATE "C" PRIMARY KEY,
    agent    TEXT NOT NULL,
    time     BIGINT NOT NULL,
    asserted BIGINT NOT NULL,
    review   TEXT NOT NULL,
    flagged  TEXT NOT NULL,
    doubted  BOOLEAN NOT NULL,
    incomplete BOOLEAN NOT NULL
);
CREATE INDEX conversations_by_review ON conversations (review, run);

-- What the next request of a conversation through the model proxy will hold, as tags.
CREATE TABLE conversation_keys (
    tag  TEXT COLLATE "C" NOT NULL,
    run  TEXT COLLATE "C" NOT NULL,
    seq  BIGINT NOT NULL,
    open BOOLEAN NOT NULL,
    PRIMARY KEY (tag, run)
);
CREATE INDEX conversation_keys_open_by_tag ON conversation_keys (tag, run) WHERE open;
CREATE INDEX conversation_keys_open_by_run ON conversation_keys (run) WHERE open;

-- The tokens of each run and each agent, by its stream.
CREATE TABLE token_use (
    stream    TEXT COLLATE "C" PRIMARY KEY,
    input     BIGINT NOT NULL,
    output    BIGINT NOT NULL,
    estimated BOOLEAN NOT NULL
);

-- The tags by which a second way in finds the action of a call.
CREATE TABLE call_tags (
    tag    TEXT COLLATE "C" NOT NULL,
    time   BIGINT NOT NULL,
    action TEXT COLLATE "C" NOT NULL,
    run    TEXT NOT NULL,
    PRIMARY KEY (tag, time, action)
);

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
    id       BIGINT PRIMARY KEY CHECK (id = 1),
    leaf     BIGINT NOT NULL,
    rebuilds BIGINT NOT NULL
);
INSERT INTO index_cursor VALUES (1, 0, 0);

-- An action's amount in ten-thousandths of the major unit, by which a range of amounts is searched.
ALTER TABLE actions ADD COLUMN magnitude BIGINT NOT NULL DEFAULT 0;
DROP INDEX actions_by_class;
CREATE INDEX actions_by_class ON actions
    (operation, agent, tool, decision, would, approval, intent, execution, violation, outcome, currency, review, id, magnitude)
    INCLUDE (amount);

-- It lists, counts and adds up the actions in a narrow range of amounts, without reading their rows.
CREATE INDEX actions_by_magnitude ON actions (magnitude)
    INCLUDE (id, amount, operation, agent, tool, decision, would, approval, intent, execution, violation, outcome, currency, review)
    WHERE currency <> '';

-- What each held call asks for.
CREATE TABLE held_amounts (
    action    TEXT COLLATE "C" PRIMARY KEY,
    currency  TEXT NOT NULL,
    magnitude BIGINT NOT NULL
);

-- What a search by value finds: a keyed digest of each subject, and of each short value in an action's
-- arguments and result.
CREATE TABLE refs (
    digest BIGINT NOT NULL,
    stream TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (digest, stream)
);
CREATE INDEX refs_by_stream ON refs (stream);

-- The writes that Deed executed for a client who did not stay for the reply, or may not have.
CREATE TABLE undelivered (
    call    TEXT NOT NULL,
    action  TEXT NOT NULL,
    expires BIGINT NOT NULL,
    state   TEXT NOT NULL,
    PRIMARY KEY (call, action)
);

-- The tokens that Deed holds for other systems, encrypted under a key that is outside the database.
CREATE TABLE credentials (
    name    TEXT PRIMARY KEY,
    sealed  BYTEA,
    version BIGINT NOT NULL,
    holder  TEXT NOT NULL
);

-- ANALYZE copies sample values into pg_statistic, where no erasure reaches. Setting a column's type to the
-- one that it has drops its samples, and rewrites nothing.
ALTER TABLE payloads ALTER body SET STATISTICS 0, ALTER salt SET STATISTICS 0;
ALTER TABLE payloads ALTER body TYPE BYTEA, ALTER salt TYPE BYTEA;
ALTER TABLE documents ALTER body SET STATISTICS 0;
ALTER TABLE documents ALTER body TYPE BYTEA;
