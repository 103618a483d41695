-- +goose Up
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
