-- +goose Up
-- What a search by value finds: a keyed digest of each subject, and of each short value in an action's
-- arguments and result.
CREATE TABLE refs (
    digest INTEGER NOT NULL,
    stream TEXT NOT NULL,
    PRIMARY KEY (digest, stream)
) WITHOUT ROWID;
CREATE INDEX refs_by_stream ON refs (stream);

-- The index is built again from the first leaf.
DELETE FROM actions;
DELETE FROM classes;
DELETE FROM tallies;
UPDATE index_cursor SET leaf = 0;

-- An action's amount in ten-thousandths of the major unit, by which a range of amounts is searched.
ALTER TABLE actions ADD COLUMN magnitude INTEGER NOT NULL DEFAULT 0;
DROP INDEX actions_by_class;
CREATE INDEX actions_by_class ON actions
    (operation, agent, tool, decision, would, approval, intent, execution, violation, outcome, currency, review, id, magnitude, amount);
