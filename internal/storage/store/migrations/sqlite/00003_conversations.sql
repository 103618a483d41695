-- +goose Up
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
