IF current_setting('server_version_num')::integer < 140000 THEN
  RAISE 'artifact-bloom needs PostgreSQL 14 or later' USING ERRCODE = 'AB004';
END IF;
IF to_regnamespace('artifact_bloom') IS NULL THEN
  CREATE SCHEMA artifact_bloom;
END IF;

CREATE TABLE artifact_bloom.schema_version (
  version integer PRIMARY KEY,
  -- Programs written for an older schema than this cannot use it.
  oldest_compatible integer NOT NULL
);
INSERT INTO artifact_bloom.schema_version VALUES (1, 1);

-- One row for each catalog, with its head. Writers hold this row's lock from choosing a version to
-- committing it, so version order is commit order.
CREATE TABLE artifact_bloom.catalogs (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  name text COLLATE "C" NOT NULL UNIQUE CHECK (name ~ '^[a-z0-9][a-z0-9._-]{0,62}$'),
  key_normalization text NOT NULL CHECK (key_normalization IN ('none', 'nfc')),
  version bigint NOT NULL,
  commit_id bytea NOT NULL,
  live_count bigint NOT NULL,
  added_total bigint NOT NULL,
  -- The last version that came from an attached table, once it is detached.
  detached_version bigint
) WITH (fillfactor = 50);

CREATE TABLE artifact_bloom.versions (
  catalog_id integer NOT NULL,
  version bigint NOT NULL,
  commit_id bytea NOT NULL,
  live_count bigint NOT NULL,
  added_total bigint NOT NULL,
  created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  PRIMARY KEY (catalog_id, version)
);

-- A digest is live at version V if added_version <= V < removed_version.
CREATE TABLE artifact_bloom.digests (
  added_version bigint NOT NULL,
  removed_version bigint NOT NULL DEFAULT 9223372036854775807,
  catalog_id integer NOT NULL,
  digest bytea NOT NULL CHECK (octet_length(digest) = 32),
  PRIMARY KEY (digest, catalog_id, removed_version) INCLUDE (added_version)
) WITH (autovacuum_vacuum_insert_scale_factor = 0.02, autovacuum_vacuum_scale_factor = 0.02);
-- A lookup implies neither predicate, so whatever the statistics say, it can only be planned on
-- the primary key.
CREATE INDEX digests_added ON artifact_bloom.digests (catalog_id, added_version)
  WHERE added_version > 0;
CREATE INDEX digests_removed ON artifact_bloom.digests (catalog_id, removed_version)
  WHERE removed_version < 9223372036854775807;

CREATE UNLOGGED TABLE artifact_bloom.import_chunks (
  import_id bigint NOT NULL,
  purpose text NOT NULL CHECK (purpose IN ('add', 'remove', 'replace')),
  digest_count integer NOT NULL,
  digests bytea[] NOT NULL,
  staged_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
ALTER TABLE artifact_bloom.import_chunks ALTER digests SET STORAGE EXTERNAL;
CREATE INDEX ON artifact_bloom.import_chunks (import_id);

CREATE TABLE artifact_bloom.attachments (
  catalog text COLLATE "C" PRIMARY KEY,
  table_schema name NOT NULL,
  table_name name NOT NULL,
  digest_sql text NOT NULL,
  where_sql text NOT NULL,
  column_names name[] NOT NULL,
  function_names name[] NOT NULL,
  -- The table as the last reconcile saw it, and the relations whose journal rows it accounted for.
  fingerprint text NOT NULL DEFAULT '',
  sources oid[] NOT NULL DEFAULT '{}',
  is_filled boolean NOT NULL DEFAULT false,
  awaits_seal boolean NOT NULL DEFAULT true,
  seal_count bigint NOT NULL DEFAULT 0,
  skipped_rows bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 50);

-- Changes to attached tables that no version holds yet. An empty digest counts skipped rows. A
-- delta of 0 marks the catalog dirty.
CREATE TABLE artifact_bloom.journal (
  delta bigint NOT NULL,
  source oid NOT NULL,
  catalog text COLLATE "C" NOT NULL,
  digest bytea
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
CREATE INDEX ON artifact_bloom.journal (catalog, delta);
ALTER TABLE artifact_bloom.journal REPLICA IDENTITY FULL;

-- How many rows of an attached table hold a digest, where that is neither 0 nor 1.
CREATE TABLE artifact_bloom.row_counts (
  catalog_id integer NOT NULL,
  digest bytea NOT NULL,
  row_count bigint NOT NULL,
  PRIMARY KEY (digest, catalog_id)
);
