-- +goose Up
-- SQLite keeps no samples of payloads. This step keeps the two schemas at one version.
SELECT 1;
