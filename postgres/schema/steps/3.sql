-- Catalogs that are gone, and whose rows pruning has yet to free. An id is never given again.
CREATE TABLE artifact_bloom.dropped_catalogs (id integer PRIMARY KEY);

-- These gain arguments with defaults, so that calls of schema 2 still resolve.
DROP FUNCTION IF EXISTS artifact_bloom.update_group, artifact_bloom.commit_import;

UPDATE artifact_bloom.schema_version SET version = 3;
