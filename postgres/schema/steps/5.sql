-- The time under these locks depends on the no-op writes of one retention, and on no catalog's size.
-- Reads and writes queue behind a wait for them, so each wait is short.
DECLARE
  give_up_at timestamptz := clock_timestamp() + interval '1 minute';
  callers_timeout text := current_setting('lock_timeout');
BEGIN
  PERFORM set_config('lock_timeout', '200ms', true);
  LOOP
    BEGIN
      LOCK artifact_bloom.catalogs, artifact_bloom.garbage, artifact_bloom.deletions,
           artifact_bloom.collector_runs, artifact_bloom.collector_listings,
           artifact_bloom.collector_batches, artifact_bloom.repeats, artifact_bloom.import_chunks,
           artifact_bloom.leases;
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

-- How many rows the catalog has in `losses`.
ALTER TABLE artifact_bloom.catalogs ADD lost_count bigint NOT NULL DEFAULT 0;

-- The catalog's hash function. In every table, a digest of under 32 bytes is filled up with zeros.
ALTER TABLE artifact_bloom.catalogs ADD algorithm text NOT NULL DEFAULT 'sha256';

-- The catalog's last deletion when the lease opened. A later one may have removed a blob that the
-- holder had put.
ALTER TABLE artifact_bloom.leases ADD last_deletion bigint NOT NULL DEFAULT 0;

-- The digests for which the holder of a lease has met a collector, and what it was told.
CREATE TABLE artifact_bloom.lease_digests (
  catalog_id integer NOT NULL,
  lease_id bytea NOT NULL,
  digest bytea NOT NULL,
  -- The deletion after which the holder was told to put the blob. NULL if it has only met a claim.
  told_deletion bigint,
  -- Whether an add has left the digest out, and no later one has taken it.
  is_left_out boolean NOT NULL,
  PRIMARY KEY (catalog_id, lease_id, digest)
);

-- What was retired before this step begins its grace now.
ALTER TABLE artifact_bloom.garbage
  ADD retired_at timestamptz NOT NULL DEFAULT now(),
  -- For a claimed digest: the `id` of the run that last set out to delete its blob.
  ADD claimed_by bigint NOT NULL DEFAULT 0;
ALTER TABLE artifact_bloom.garbage ALTER retired_at SET DEFAULT clock_timestamp();
-- A claim rewrites every row. With room for that on the same page, it needs no new index entry.
ALTER TABLE artifact_bloom.garbage SET (fillfactor = 50);

-- The table now keeps each deletion for 30 days, and also the blobs that an audit found missing. An
-- add without a lease is refused only until this time.
ALTER TABLE artifact_bloom.deletions
  ADD refuses_adds_until timestamptz NOT NULL DEFAULT now() + interval '24 hours';
ALTER TABLE artifact_bloom.deletions ALTER refuses_adds_until DROP DEFAULT;

-- The digests that something refers to, and whose blobs the store lacks. A live one has no row here.
CREATE TABLE artifact_bloom.losses (
  catalog_id integer NOT NULL,
  digest bytea NOT NULL,
  PRIMARY KEY (catalog_id, digest)
);

-- One row for each catalog, which shows whether the catalog may be older than its store. A row is
-- written with the oid of this table and the id of the transaction that writes it. Restoring a dump
-- changes both. A server that notices another kind of restore sets `table_oid` to 0.
CREATE TABLE artifact_bloom.restore_checks (
  catalog_id integer PRIMARY KEY,
  table_oid oid NOT NULL DEFAULT 0,
  writer xid NOT NULL DEFAULT '0',
  -- When the catalog was created, or last made to agree with its store.
  checked_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
INSERT INTO artifact_bloom.restore_checks (catalog_id) SELECT id FROM artifact_bloom.catalogs;
UPDATE artifact_bloom.restore_checks SET table_oid = tableoid, writer = xmin;

-- One row for each catalog that has ever had a lease or a collection, so that its blobs may be
-- deleted. It holds what lasts from one run of the collector to the next.
CREATE TABLE artifact_bloom.collections (
  catalog_id integer PRIMARY KEY,
  -- What the marker in the store says: how many runs have written it, and a random token. The next
  -- token is recorded before it is written, so that a crash in between leaves either one valid.
  marker_number bigint NOT NULL DEFAULT 0,
  marker_token bytea,
  next_marker_token bytea,
  -- No retirement counts as older than this. A restore and a newly adopted store move it.
  grace_began_at timestamptz NOT NULL DEFAULT '-infinity',
  -- The last retirement that a run with force has approved.
  forced_retirement bigint NOT NULL DEFAULT 0,
  -- Whether a restore may have made the database forget a collector that is still deleting.
  has_forgotten_runs boolean NOT NULL DEFAULT false,
  deleted_total bigint NOT NULL DEFAULT 0,
  succeeded_at timestamptz,
  -- Why the last run was refused, or empty.
  refusal text NOT NULL DEFAULT ''
) WITH (fillfactor = 50);
INSERT INTO artifact_bloom.collections (catalog_id)
SELECT id FROM artifact_bloom.catalogs
WHERE last_retirement > 0 OR id IN (SELECT catalog_id FROM artifact_bloom.leases)
   OR id IN (SELECT catalog_id FROM artifact_bloom.collector_runs);

-- The collector's protocol is replaced, and with it these tables and every function that uses them.
CREATE TABLE artifact_bloom.unfinished_runs AS
SELECT r.catalog_id, r.holder
FROM artifact_bloom.collector_runs r JOIN artifact_bloom.catalogs c ON c.id = r.catalog_id
WHERE c.claimed_count > 0 AND (r.phase <> 'ended' OR r.exclusive_until > now());
DROP TABLE artifact_bloom.collector_runs, artifact_bloom.collector_listings,
           artifact_bloom.collector_batches CASCADE;
DROP TYPE artifact_bloom.run_report CASCADE;
DROP FUNCTION IF EXISTS artifact_bloom.exclusive_time, artifact_bloom.listed,
  artifact_bloom.check_listed, artifact_bloom.collection_warning, artifact_bloom.claim_digests,
  artifact_bloom.retire_digests, artifact_bloom.revive_digests, artifact_bloom.end_claims,
  artifact_bloom.collection_states, artifact_bloom.poll, artifact_bloom.commit_import,
  artifact_bloom.release_feed;

-- These served programs of earlier schemas, or had an argument that did.
DROP FUNCTION IF EXISTS artifact_bloom.heads, artifact_bloom.changes, artifact_bloom.apply_import,
  artifact_bloom.check_same, artifact_bloom.record_looks, artifact_bloom.update_group;
-- These have given way to others.
DROP FUNCTION IF EXISTS artifact_bloom.written_since, artifact_bloom.untouched_since,
  artifact_bloom.revoke_leases;
-- These have other arguments or results now.
DROP FUNCTION IF EXISTS artifact_bloom.open_lease, artifact_bloom.renew_lease,
  artifact_bloom.screen_leased_add, artifact_bloom.check_digests, artifact_bloom.ensure_catalog,
  artifact_bloom.create_catalog, artifact_bloom.attach_script, artifact_bloom.check_finds_digests,
  artifact_bloom.blocked_additions, artifact_bloom.follow;

-- The runs of collectors. BeginCollectionRequest in collection.proto explains their settings. A row
-- outlives its run for a while, so that a late copy of a call finds that the run is over.
CREATE TABLE artifact_bloom.collector_runs (
  id bigint GENERATED BY DEFAULT AS IDENTITY,
  catalog_id integer NOT NULL,
  run_id bytea NOT NULL,
  holder text NOT NULL,
  fence text NOT NULL CHECK (fence IN ('none', 'folder', 'bucket')),
  lists_store boolean NOT NULL DEFAULT false,
  is_dry_run boolean NOT NULL DEFAULT false,
  force boolean NOT NULL DEFAULT false,
  may_adopt boolean NOT NULL DEFAULT false,
  most_percent integer NOT NULL DEFAULT 50,
  batch_size integer NOT NULL DEFAULT 1000,
  ttl interval NOT NULL,
  grace interval NOT NULL DEFAULT '24 hours',
  -- NULL if it waits for leases without a limit.
  longest_wait interval,
  -- For how long each of its deletions refuses an add without a lease.
  add_refusal interval NOT NULL DEFAULT '24 hours',
  began_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  ends_by timestamptz NOT NULL,
  -- The head when the run began. It is not pruned while the run is alive.
  began_version bigint NOT NULL,
  renewed_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  renewals bigint NOT NULL DEFAULT 0,
  -- Whether it is the catalog's newest run, dry runs apart.
  is_newest boolean NOT NULL,
  -- Why it may take no more steps, or NULL. Its collector may not know that yet.
  stop_cause text,
  -- Whether its collector has said that it does nothing more.
  has_ended boolean NOT NULL DEFAULT false,
  -- Whether a delete of this run may still take effect, so that no other may end its claims.
  is_deleting boolean NOT NULL DEFAULT false,
  PRIMARY KEY (catalog_id, run_id)
) WITH (fillfactor = 50);
CREATE UNIQUE INDEX collector_runs_newest ON artifact_bloom.collector_runs (catalog_id) WHERE is_newest;
INSERT INTO artifact_bloom.collector_runs
  (id, catalog_id, run_id, holder, fence, ttl, ends_by, began_version, is_newest, stop_cause, is_deleting)
SELECT 0, catalog_id, '', holder, 'none', '20 seconds', now(), 0, true, 'the schema was upgraded', true
FROM artifact_bloom.unfinished_runs;
DROP TABLE artifact_bloom.unfinished_runs;

-- How far each run has come. It is apart from the run's own row, so that a long step does not keep
-- the collector from renewing that.
CREATE TABLE artifact_bloom.collector_progress (
  run bigint PRIMARY KEY,
  -- The task that the collector was given last, and its number. collector_steps.sql lists them.
  step bigint NOT NULL DEFAULT 0,
  task text NOT NULL DEFAULT '',
  task_began_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  -- What the run found at its start. Unless the catalog and the store are known to belong together,
  -- their listings must show it.
  is_restored boolean NOT NULL,
  has_unknown_predecessor boolean NOT NULL,
  is_store_confirmed boolean NOT NULL DEFAULT false,
  adopts boolean NOT NULL DEFAULT false,
  found_marker_number bigint NOT NULL DEFAULT 0,
  -- A pass is one listing, and the work that follows from it. These tell when the last one began.
  pass integer NOT NULL DEFAULT 0,
  pass_step bigint NOT NULL DEFAULT 0,
  pass_began_at timestamptz,
  pass_version bigint,
  -- The last retirement that no open lease held up then, and how many leases held up later ones.
  cleared_retirement bigint,
  awaited_leases bigint NOT NULL DEFAULT 0,
  listed_count bigint NOT NULL DEFAULT 0,
  -- The batch that is under way or comes next, how many the plan has, and how many in a row have
  -- deleted nothing.
  batch bigint NOT NULL DEFAULT 0,
  batch_count bigint NOT NULL DEFAULT 0,
  failed_batches integer NOT NULL DEFAULT 0,
  -- Whether the plan makes every present digest that the store lacks absent.
  audits boolean NOT NULL DEFAULT false,
  -- Whether the listings seem to be of another catalog's store.
  is_foreign boolean NOT NULL DEFAULT false,
  refusal text,
  -- CollectionState in collection.proto explains these counts.
  retired bigint NOT NULL DEFAULT 0,
  revived bigint NOT NULL DEFAULT 0,
  deleted bigint NOT NULL DEFAULT 0,
  missing bigint NOT NULL DEFAULT 0,
  lost bigint NOT NULL DEFAULT 0,
  failed bigint NOT NULL DEFAULT 0,
  old_claims bigint NOT NULL DEFAULT 0,
  held_claims bigint NOT NULL DEFAULT 0,
  uncatalogued bigint NOT NULL DEFAULT 0,
  unknown_references bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 50);

-- The listings that a collector has sent. A crash empties this table, which their counts reveal.
CREATE UNLOGGED TABLE artifact_bloom.collector_listings (
  run bigint NOT NULL,
  step bigint NOT NULL,
  listing text NOT NULL CHECK (listing IN ('referenced', 'stored', 'protected')),
  part bigint NOT NULL,
  digest_count integer NOT NULL,
  digests bytea[] NOT NULL,
  PRIMARY KEY (run, step, listing, part)
);
ALTER TABLE artifact_bloom.collector_listings ALTER digests SET STORAGE EXTERNAL;

-- The work that a pass has planned, in pieces that each hold the catalog's lock for a moment.
-- collector_plans.sql lists the actions.
CREATE TABLE artifact_bloom.collector_batches (
  run bigint NOT NULL,
  number bigint NOT NULL,
  action text NOT NULL,
  digests bytea[] NOT NULL,
  PRIMARY KEY (run, number)
);
ALTER TABLE artifact_bloom.collector_batches ALTER digests SET STORAGE EXTERNAL;

-- What every call of a collection returns. CollectionState in collection.proto explains the fields.
CREATE TYPE artifact_bloom.run_report AS (
  version bigint, commit_id bytea, step bigint, task text, digests bytea, marker text, wait_ms bigint,
  other_renewals bigint, has_unknown_predecessor boolean, known_count bigint, refusal text,
  warning text, batch bigint, batch_count bigint, retired bigint, revived bigint, deleted bigint, missing bigint,
  lost bigint, failed bigint, old_claims bigint, held_claims bigint, uncatalogued bigint,
  unknown_references bigint, awaited_leases bigint, waiting bigint);

-- For each digest, the last write that named it without changing it. No index has a column that such
-- a write changes, and each page has room to spare, so a repeated write makes the table no larger.
CREATE TABLE artifact_bloom.no_op_digests (
  catalog_id integer NOT NULL,
  digest bytea NOT NULL,
  number bigint NOT NULL,
  -- The head that the write found.
  version bigint NOT NULL,
  named_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  PRIMARY KEY (catalog_id, digest)
) WITH (fillfactor = 60, autovacuum_vacuum_scale_factor = 0.02);
INSERT INTO artifact_bloom.no_op_digests
SELECT catalog_id, digest, max(number), max(version), max(created_at)
FROM artifact_bloom.repeats, unnest(digests) digest GROUP BY catalog_id, digest;

-- The highest number of a no-op write that is pruned, and when it is worth looking for more.
CREATE TABLE artifact_bloom.no_op_prunings (
  catalog_id integer PRIMARY KEY,
  last_pruned bigint NOT NULL,
  next_cutoff timestamptz NOT NULL
);
INSERT INTO artifact_bloom.no_op_prunings
SELECT id, coalesce((SELECT min(number) - 1 FROM artifact_bloom.repeats WHERE catalog_id = id),
                    repeat_count), '-infinity'
FROM artifact_bloom.catalogs WHERE repeat_count > 0;

-- This table keeps only the writes whose digests are not recorded: a replace or its first part, each
-- later part, and a large import that changed little.
DELETE FROM artifact_bloom.repeats WHERE digests <> '{}';
ALTER TABLE artifact_bloom.repeats
  ADD kind text NOT NULL DEFAULT 'replace' CHECK (kind IN ('replace', 'part', 'import'));
UPDATE artifact_bloom.repeats SET kind = 'part' WHERE digests = '{}';
ALTER TABLE artifact_bloom.repeats DROP digests;
ALTER TABLE artifact_bloom.import_chunks DROP CONSTRAINT import_chunks_purpose_check,
  ADD CHECK (purpose IN ('add', 'remove', 'replace', 'no-op'));

-- What all servers of the database must agree on. It has one row.
CREATE TABLE artifact_bloom.settings (
  is_only_row boolean PRIMARY KEY DEFAULT true CHECK (is_only_row),
  retention interval NOT NULL DEFAULT '24 hours'
);
INSERT INTO artifact_bloom.settings DEFAULT VALUES;

-- An earlier server would go on answering "present" after a restore.
UPDATE artifact_bloom.schema_version SET version = 5, oldest_compatible = 5;

-- ensure_catalog checks both, where a write need not pay for it.
ALTER TABLE artifact_bloom.catalogs
  DROP CONSTRAINT catalogs_name_check, DROP CONSTRAINT catalogs_key_normalization_check;
DROP FUNCTION IF EXISTS artifact_bloom.write_group, artifact_bloom.commit_heads,
  artifact_bloom.current_origin;
-- A feed of schema 3 has had no heartbeat.
UPDATE artifact_bloom.feeds SET heartbeat_at = now() WHERE heartbeat_at IS NULL;

-- Names become those of the glossary.
ALTER TABLE artifact_bloom.catalogs RENAME repeat_count TO no_op_count;
ALTER TABLE artifact_bloom.repeats RENAME TO bulk_no_op_writes;
ALTER INDEX artifact_bloom.repeats_by_number RENAME TO bulk_no_op_writes_by_number;
ALTER TABLE artifact_bloom.attachments RENAME awaits_seal TO awaits_flush;
ALTER TABLE artifact_bloom.attachments RENAME seal_count TO flush_count;
ALTER TABLE artifact_bloom.attachments RENAME sealed_below TO flushed_below;
ALTER TABLE artifact_bloom.attachments RENAME unsealed TO unflushed;
ALTER TABLE artifact_bloom.feeds RENAME lease_holder TO lock_holder;
ALTER TABLE artifact_bloom.feeds RENAME leased_at TO locked_at;
ALTER TABLE artifact_bloom.feeds RENAME leased_until TO locked_until;
-- This one keeps its grants, by which finish.sql recognises the maintainers.
IF to_regproc('artifact_bloom.seal') IS NOT NULL THEN
  ALTER FUNCTION artifact_bloom.seal RENAME TO flush;
END IF;
-- CREATE OR REPLACE cannot rename a function's arguments, so every function with such a name goes.
DECLARE
  outdated regprocedure;
BEGIN
  FOR outdated IN
    SELECT oid FROM pg_catalog.pg_proc WHERE pronamespace = 'artifact_bloom'::regnamespace
      AND concat(proname, proargnames) ~ 'seal|repeat|fleeting|doubted|lease_feed'
  LOOP
    EXECUTE format('DROP FUNCTION %s', outdated);
  END LOOP;
END;
