-- No table is rewritten, so the time under these locks does not depend on any catalog's size.
-- Reads and writes queue behind a wait for them, so each wait is short.
DECLARE
  give_up_at timestamptz := clock_timestamp() + interval '1 minute';
  callers_timeout text := current_setting('lock_timeout');
BEGIN
  PERFORM set_config('lock_timeout', '200ms', true);
  LOOP
    BEGIN
      LOCK artifact_bloom.catalogs, artifact_bloom.versions, artifact_bloom.feeds;
      EXIT;
    EXCEPTION WHEN lock_not_available THEN
      IF clock_timestamp() > give_up_at THEN
        RAISE 'the tables of artifact_bloom stayed in use for a minute, and nothing was changed; wait for the import, backup or open transaction in pg_stat_activity to end'
          USING ERRCODE = 'AB006';
      END IF;
      PERFORM pg_sleep(0.2 + random() / 2);
    END;
  END LOOP;
  PERFORM set_config('lock_timeout', callers_timeout, true);
END;

ALTER TABLE artifact_bloom.catalogs
  -- 16 random bytes. A catalog's id is given again after a restore, and its name after a drop, but
  -- this never is. It is filled by an UPDATE, because a volatile default would rewrite the table,
  -- which would then look empty to older snapshots.
  ADD identity bytea,
  -- How many of the catalog's rows in `garbage` are retired, and how many are claimed.
  ADD retired_count bigint NOT NULL DEFAULT 0,
  ADD claimed_count bigint NOT NULL DEFAULT 0,
  -- The transactions that retire digests are numbered in commit order, and so are those that record
  -- deletions. These are the last numbers given. The second is also the stamp of an upload.
  ADD last_retirement bigint NOT NULL DEFAULT 0,
  ADD last_deletion bigint NOT NULL DEFAULT 0;
UPDATE artifact_bloom.catalogs SET identity = uuid_send(gen_random_uuid());
ALTER TABLE artifact_bloom.catalogs
  ALTER identity SET NOT NULL, ALTER identity SET DEFAULT uuid_send(gen_random_uuid());

-- Who or what made each version, for `artifact-bloom log`. NULL in those of earlier schemas.
ALTER TABLE artifact_bloom.versions ADD origin text;

-- The catalogs that were dropped lately. Their versions are gone, but `log` still shows this.
CREATE TABLE artifact_bloom.drops (
  catalog text COLLATE "C" NOT NULL,
  dropped_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  origin text NOT NULL,
  digest_count bigint NOT NULL,
  PRIMARY KEY (catalog, dropped_at)
);

ALTER TABLE artifact_bloom.feeds
  -- When a server last said that it has this feed. Servers of earlier schemas do not say so.
  ADD heartbeat_at timestamptz,
  -- The files that the last sync found named like a digest and in no layout, and advice on them.
  ADD unmatched bigint NOT NULL DEFAULT 0,
  ADD unmatched_advice text NOT NULL DEFAULT '';

-- The outcome of each recent write that carried an id. A second write with that id changes nothing,
-- and gets this outcome.
CREATE TABLE artifact_bloom.write_outcomes (
  catalog_id integer NOT NULL,
  write_id bytea NOT NULL,
  -- A hash of what the write asked for.
  content bytea NOT NULL,
  version bigint NOT NULL,
  commit_id bytea NOT NULL,
  added bigint NOT NULL,
  removed bigint NOT NULL,
  -- For an add under a lease: the digests that it left out, end to end, and the new stamp.
  put_again bytea,
  claimed bytea,
  stamp bigint,
  created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  PRIMARY KEY (catalog_id, write_id)
) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX write_outcomes_by_age ON artifact_bloom.write_outcomes (created_at);

-- While a lease is open, no collector deletes a blob that was present at the lease's version or at
-- a later one. The row outlives the lease for a while, so that closing can be repeated.
CREATE TABLE artifact_bloom.leases (
  catalog_id integer NOT NULL,
  lease_id bytea NOT NULL,
  state text NOT NULL CHECK (state IN ('open', 'closed', 'revoked', 'expired')),
  holder text NOT NULL,
  -- From the catalog's row, as it was just before the lease opened. The lease holds up every later
  -- retirement, and keeps this version and the later ones from being pruned.
  last_retirement bigint NOT NULL,
  oldest_version bigint NOT NULL,
  ttl interval NOT NULL,
  opened_at timestamptz NOT NULL,
  expires_at timestamptz NOT NULL,
  -- No renewal moves `expires_at` beyond this.
  ends_by timestamptz NOT NULL,
  ended_at timestamptz,
  PRIMARY KEY (catalog_id, lease_id)
) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX leases_open ON artifact_bloom.leases (catalog_id) WHERE ended_at IS NULL;
CREATE INDEX leases_ended ON artifact_bloom.leases (ended_at) WHERE ended_at IS NOT NULL;

-- The digests that a collector has taken out of a catalog, and not finished deleting. A retired
-- digest is still stored, and any add takes it back. A claimed one may be deleted at any moment, so
-- no add succeeds. A live digest never has a row here.
CREATE TABLE artifact_bloom.garbage (
  catalog_id integer NOT NULL,
  digest bytea NOT NULL,
  retirement bigint NOT NULL,
  is_claimed boolean NOT NULL DEFAULT false,
  -- Whether it becomes present again if it turns out to be referenced. That holds if it was present
  -- when it was retired, and no write has removed it since.
  may_revive boolean NOT NULL,
  PRIMARY KEY (catalog_id, digest)
) WITH (autovacuum_vacuum_scale_factor = 0.02);

-- The deletions that collectors finished within the retention. A blob that was put before its
-- digest's deletion finished may be gone, so its add is refused.
CREATE TABLE artifact_bloom.deletions (
  catalog_id integer NOT NULL,
  digest bytea NOT NULL,
  number bigint NOT NULL,
  finished_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  PRIMARY KEY (digest, catalog_id, number)
) WITH (autovacuum_vacuum_scale_factor = 0.02);
-- A search by digest does not imply the predicate, so it can only be planned on the primary key.
CREATE INDEX deletions_by_number ON artifact_bloom.deletions (catalog_id, number) WHERE number > 0;

-- The present or last run of each catalog's collector.
CREATE TABLE artifact_bloom.collector_runs (
  catalog_id integer PRIMARY KEY,
  run_id bytea NOT NULL,
  phase text NOT NULL CHECK (phase IN ('listing', 'retiring', 'deleting', 'ended')),
  holder text NOT NULL,
  ttl interval NOT NULL,
  batch_size integer NOT NULL,
  -- The head when the run began. The run retires nothing that was added later.
  began_version bigint NOT NULL,
  -- No other run begins before this. It is the collector's deadline, plus a margin for a delete
  -- that was under way.
  exclusive_until timestamptz NOT NULL,
  renewals bigint NOT NULL DEFAULT 0,
  -- The last retirement that no open lease held up, when the run last checked.
  cleared_retirement bigint,
  -- The batches of both plans together, and what the latest plan would take.
  batch_count bigint NOT NULL DEFAULT 0,
  garbage_count bigint NOT NULL DEFAULT 0,
  old_claim_count bigint NOT NULL DEFAULT 0,
  -- What the run has done.
  retired bigint NOT NULL DEFAULT 0,
  revived bigint NOT NULL DEFAULT 0,
  deleted bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 50);

-- The listings that a collector has sent. A crash empties this table, which their counts reveal.
CREATE UNLOGGED TABLE artifact_bloom.collector_listings (
  run_id bytea NOT NULL,
  listing text NOT NULL CHECK (listing IN ('referenced', 'stored', 'referenced again')),
  part bigint NOT NULL,
  digest_count integer NOT NULL,
  digests bytea[] NOT NULL,
  PRIMARY KEY (run_id, listing, part)
);
ALTER TABLE artifact_bloom.collector_listings ALTER digests SET STORAGE EXTERNAL;

-- The work that a run has planned, in pieces that each hold the catalog's lock for a moment. A row
-- goes when its work is done, so a step that arrives twice does nothing the second time.
CREATE TABLE artifact_bloom.collector_batches (
  run_id bytea NOT NULL,
  number bigint NOT NULL,
  action text NOT NULL CHECK (action IN ('release', 'revive', 'claim', 'retire')),
  -- The last retirement that a claim may take. NULL for claims that an earlier run made.
  cleared_retirement bigint,
  -- How many digests there are, and how many of those were in the catalog.
  digest_count integer NOT NULL,
  catalogued integer NOT NULL,
  digests bytea[] NOT NULL,
  PRIMARY KEY (run_id, number)
);
ALTER TABLE artifact_bloom.collector_batches ALTER digests SET STORAGE EXTERNAL;

-- The parts that are left of imports which commit in parts. A crash empties this table, and the
-- import then fails at its next part.
CREATE UNLOGGED TABLE artifact_bloom.import_parts (
  import_id bigint NOT NULL,
  number bigint NOT NULL,
  purpose text NOT NULL CHECK (purpose IN ('add', 'remove')),
  digests bytea[] NOT NULL,
  planned_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  PRIMARY KEY (import_id, number)
);
ALTER TABLE artifact_bloom.import_parts ALTER digests SET STORAGE EXTERNAL;

-- What every step of a collection returns. CollectionState in collection.proto explains the fields.
CREATE TYPE artifact_bloom.run_report AS (
  version bigint, commit_id bytea, batch_count bigint, garbage_count bigint, old_claim_count bigint,
  retired bigint, revived bigint, deleted bigint, cleared_retirement bigint, awaited_leases bigint,
  wait_ms bigint, other_renewals bigint, warning text, digests bytea);

-- These gain a column, or arguments with defaults, so that calls of earlier schemas still work.
DROP FUNCTION IF EXISTS artifact_bloom.poll, artifact_bloom.update_group,
  artifact_bloom.commit_import, artifact_bloom.record_looks, artifact_bloom.check_same,
  artifact_bloom.commit_heads, artifact_bloom.feed_state, artifact_bloom.record_sync;

-- psql goes on after errors, so a dump that is fed to it over a schema in use would add its digests
-- to those of another history. A restore into an empty database makes this trigger after the rows.
CREATE FUNCTION artifact_bloom.refuse_copy() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM artifact_bloom.versions) THEN RETURN NULL; END IF;
  RAISE 'this database has catalogs already, and a restore over them would mix two states; '
    'drop the schema artifact_bloom first, in the same transaction' USING ERRCODE = 'AB004';
END $$;
CREATE TRIGGER refuse_copy BEFORE INSERT ON artifact_bloom.digests FOR EACH STATEMENT
  WHEN (pg_catalog.starts_with(pg_catalog.current_query(), 'COPY '))
  EXECUTE FUNCTION artifact_bloom.refuse_copy();

UPDATE artifact_bloom.schema_version SET version = 4;
