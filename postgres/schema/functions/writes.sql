CREATE OR REPLACE FUNCTION artifact_bloom.new_commit_id() RETURNS bytea LANGUAGE sql AS $$
  SELECT uuid_send(gen_random_uuid())
$$;

-- Takes the catalog's lock, which every writer holds from choosing a version until its commit
-- (invariant 1). Above READ COMMITTED, this fails with 40001 if another writer has committed since
-- the caller's transaction began. So a holder of the lock always sees the whole catalog.
--
-- It does not check for a restore in progress, so a caller that goes on to write must.
CREATE OR REPLACE FUNCTION artifact_bloom.lock_catalog_row(catalog text)
RETURNS artifact_bloom.catalogs LANGUAGE plpgsql AS $$
DECLARE
  c artifact_bloom.catalogs;
BEGIN
  SELECT * INTO c FROM artifact_bloom.catalogs WHERE name = catalog COLLATE "C" FOR NO KEY UPDATE;
  IF NOT FOUND THEN
    -- This raises the error, unless the catalog was dropped and made again while this waited.
    PERFORM artifact_bloom.find_catalog(catalog);
    RETURN artifact_bloom.lock_catalog_row(catalog);
  END IF;
  -- This shared lock blocks nobody. It only shows the holder in pg_locks, which a row lock does
  -- not.
  PERFORM pg_advisory_xact_lock_shared(1094862387, c.id);
  RETURN c;
END $$;

-- What every write starts with: it refuses a schema that is being restored, and takes the lock.
CREATE OR REPLACE FUNCTION artifact_bloom.lock_catalog(catalog text) RETURNS artifact_bloom.catalogs
LANGUAGE plpgsql AS $$
BEGIN
  PERFORM artifact_bloom.check_restored();
  RETURN artifact_bloom.lock_catalog_row(catalog);
END $$;

-- For a server, which decides what to write once it has the lock.
CREATE OR REPLACE FUNCTION artifact_bloom.hold_catalog(catalog text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM artifact_bloom.lock_catalog_row(catalog);
END $$;

CREATE OR REPLACE FUNCTION artifact_bloom.check_not_attached(name text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF EXISTS (SELECT FROM artifact_bloom.attachments WHERE catalog = name) THEN
    RAISE 'catalog % is attached to a table; write to that table instead', name
      USING ERRCODE = 'AB004';
  END IF;
END $$;

-- A write that someone was told of must survive a crash.
CREATE OR REPLACE FUNCTION artifact_bloom.commit_durably() RETURNS text LANGUAGE sql AS $$
  SELECT CASE WHEN current_setting('synchronous_commit') = 'off'
              THEN set_config('synchronous_commit', 'on', true) END
$$;

-- The head after one more version, which has the rows that the caller wrote with c.version + 1.
CREATE OR REPLACE FUNCTION artifact_bloom.next_head(c artifact_bloom.catalogs, added bigint,
                                                    removed bigint) RETURNS artifact_bloom.catalogs
LANGUAGE plpgsql AS $$
BEGIN
  c.version := c.version + 1;
  c.commit_id := artifact_bloom.new_commit_id();
  c.live_count := c.live_count + added - removed;
  c.added_total := c.added_total + added;
  RETURN c;
END $$;

-- Records heads that follow one another as versions, and the last as the catalog's. A version that
-- has no entry in `origins` gets the transaction's.
CREATE OR REPLACE FUNCTION artifact_bloom.commit_heads(heads artifact_bloom.catalogs[],
                                                       origins text[] DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  c artifact_bloom.catalogs := heads[cardinality(heads)];
  origin text := artifact_bloom.current_origin();
  ignored text := artifact_bloom.commit_durably();
BEGIN
  -- Every way to add a digest ends here, so every add cancels a retirement.
  IF c.retired_count > 0 THEN
    PERFORM artifact_bloom.cancel_retirements(c, c.version - cardinality(heads));
  END IF;
  IF c.lost_count > 0 THEN PERFORM artifact_bloom.mend_losses(c, c.version - cardinality(heads)); END IF;
  INSERT INTO artifact_bloom.versions
  SELECT id, version, commit_id, live_count, added_total, clock_timestamp(),
         coalesce(left(origins[version - (c.version - cardinality(heads))], 200), origin)
  FROM unnest(heads);
  UPDATE artifact_bloom.catalogs
  SET version = c.version, commit_id = c.commit_id, live_count = c.live_count,
      added_total = c.added_total
  WHERE id = c.id;
  IF coalesce(nullif(current_setting('artifact_bloom.notify', true), '')::boolean, true) THEN
    -- An assignment costs a fraction of a PERFORM.
    ignored := pg_notify('artifact_bloom', c.name);
  END IF;
END $$;

-- Makes one version if anything changed, and returns the head.
CREATE OR REPLACE FUNCTION artifact_bloom.commit_version(c artifact_bloom.catalogs, added bigint,
                                                         removed bigint)
RETURNS artifact_bloom.catalogs LANGUAGE plpgsql AS $$
BEGIN
  IF added = 0 AND removed = 0 THEN RETURN c; END IF;
  c := artifact_bloom.next_head(c, added, removed);
  PERFORM artifact_bloom.commit_heads(ARRAY[c]);
  RETURN c;
END $$;

-- Inserts those of `fresh` that are not live, as added by the next version. Returns how many there
-- were.
CREATE OR REPLACE FUNCTION artifact_bloom.add_rows(c artifact_bloom.catalogs, fresh bytea[])
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  added bigint;
BEGIN
  INSERT INTO artifact_bloom.digests (catalog_id, digest, added_version)
  SELECT c.id, unnest(fresh), c.version + 1 ON CONFLICT DO NOTHING;
  GET DIAGNOSTICS added = ROW_COUNT;
  RETURN added;
END $$;

-- Marks those of `doomed` that were added by version `added_by` or earlier as removed by the next
-- version. Returns how many there were.
CREATE OR REPLACE FUNCTION artifact_bloom.remove_rows(c artifact_bloom.catalogs, doomed bytea[],
                                           added_by bigint) RETURNS bigint
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  removed bigint;
BEGIN
  UPDATE artifact_bloom.digests SET removed_version = c.version + 1
  WHERE digest = ANY (doomed) AND catalog_id = c.id
    AND removed_version = artifact_bloom.never() AND added_version <= added_by;
  GET DIAGNOSTICS removed = ROW_COUNT;
  RETURN removed;
END $$;
