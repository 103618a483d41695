-- +goose Up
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
