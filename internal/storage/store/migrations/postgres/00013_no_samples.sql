-- +goose Up
-- ANALYZE copies sample values into pg_statistic, where no erasure reaches. Setting a column's type to the
-- one that it has drops its samples, and rewrites nothing.
ALTER TABLE payloads ALTER body SET STATISTICS 0, ALTER salt SET STATISTICS 0;
ALTER TABLE payloads ALTER body TYPE BYTEA, ALTER salt TYPE BYTEA;
ALTER TABLE documents ALTER body SET STATISTICS 0;
ALTER TABLE documents ALTER body TYPE BYTEA;
