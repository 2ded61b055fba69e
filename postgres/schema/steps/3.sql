-- Catalogs that are gone, and whose rows pruning has yet to free. An id is never given again.
CREATE TABLE artifact_bloom.dropped_catalogs (id integer PRIMARY KEY);

-- The catalogs that servers keep equal to a bucket or a folder.
CREATE TABLE artifact_bloom.feeds (
  catalog_id integer PRIMARY KEY,
  -- While this is set, no server reads the catalog.
  awaits_sync boolean NOT NULL,
  lease_holder bigint,
  leased_at timestamptz,
  leased_until timestamptz NOT NULL DEFAULT '-infinity',
  sync_count bigint NOT NULL DEFAULT 0,
  -- The last sync that committed.
  sync_began_at timestamptz,
  synced_at timestamptz,
  listed bigint NOT NULL DEFAULT 0,
  skipped bigint NOT NULL DEFAULT 0,
  added bigint NOT NULL DEFAULT 0,
  removed bigint NOT NULL DEFAULT 0,
  layouts text NOT NULL DEFAULT '',
  -- What all syncs but the first have changed.
  drift_added bigint NOT NULL DEFAULT 0,
  drift_removed bigint NOT NULL DEFAULT 0,
  problem text NOT NULL DEFAULT '',
  event_at timestamptz
) WITH (fillfactor = 50);

-- These gain a column, or arguments with defaults, so that calls of schema 2 still work.
DROP FUNCTION IF EXISTS artifact_bloom.poll, artifact_bloom.update_group,
  artifact_bloom.commit_import, artifact_bloom.replace_warning;

UPDATE artifact_bloom.schema_version SET version = 3;
