-- +goose Up
-- A reply that was sent can be noted too, if its client may have stopped waiting.
ALTER TABLE undelivered ADD COLUMN state TEXT NOT NULL DEFAULT 'missed';
