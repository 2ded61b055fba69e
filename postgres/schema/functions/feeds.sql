-- A feed keeps a catalog equal to a bucket or a folder. A sync lists the whole store and is a
-- replace. Between syncs, each event makes a server ask the store about one blob, and record the
-- answer.

-- Creates the catalog if need be. One that has no version yet is not read until a replace commits.
CREATE OR REPLACE FUNCTION artifact_bloom.register_feed(catalog text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM artifact_bloom.ensure_catalog(catalog, NULL), artifact_bloom.check_not_attached(catalog);
  INSERT INTO artifact_bloom.feeds (catalog_id, awaits_sync)
  SELECT c.id, c.version = 0 FROM artifact_bloom.find_catalog(catalog) c
  WHERE NOT EXISTS (SELECT FROM artifact_bloom.feeds WHERE catalog_id = c.id)
  ON CONFLICT DO NOTHING;
  IF FOUND THEN
    PERFORM artifact_bloom.check_no_claims(artifact_bloom.find_catalog(catalog)),
            artifact_bloom.touch_catalog(catalog);
  END IF;
END $$;

-- No row if the catalog has no feed. Times are milliseconds, and `layouts` has one on each line.
CREATE OR REPLACE FUNCTION artifact_bloom.feed_state(catalog text)
RETURNS TABLE (is_syncing boolean, sync_count bigint, sync_age bigint, synced_at bigint,
               listed bigint, skipped bigint, added bigint, removed bigint, drift_added bigint,
               drift_removed bigint, layouts text, problem text, event_at bigint,
               unmatched bigint, unmatched_advice text)
LANGUAGE sql STABLE AS $$
  SELECT f.locked_until > now(), f.sync_count,
         greatest(1000 * extract(epoch FROM now() - f.sync_began_at), 0)::bigint,
         (1000 * extract(epoch FROM f.synced_at))::bigint, f.listed, f.skipped, f.added, f.removed,
         f.drift_added, f.drift_removed, f.layouts, f.problem,
         (1000 * extract(epoch FROM f.event_at))::bigint, f.unmatched, f.unmatched_advice
  FROM artifact_bloom.feeds f JOIN artifact_bloom.catalogs c ON c.id = f.catalog_id
  WHERE c.name = catalog COLLATE "C"
$$;

-- Every server that has a feed calls this every few seconds.
CREATE OR REPLACE FUNCTION artifact_bloom.note_feed_heartbeat(catalog text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  UPDATE artifact_bloom.feeds SET heartbeat_at = now()
  WHERE catalog_id = (artifact_bloom.find_catalog(catalog)).id
    AND coalesce(heartbeat_at < now() - interval '2 seconds', true)
$$;

-- Whether no server has this feed any longer.
CREATE OR REPLACE FUNCTION artifact_bloom.is_abandoned(f artifact_bloom.feeds) RETURNS boolean
LANGUAGE sql STABLE AS $$
  SELECT f.locked_until < now() AND coalesce(f.heartbeat_at < now() - interval '15 seconds', false)
$$;

-- A row for each fed catalog, for the status of servers that do not feed it themselves.
CREATE OR REPLACE FUNCTION artifact_bloom.feed_summaries()
RETURNS TABLE (name text, synced_at bigint, problem text, is_abandoned boolean)
LANGUAGE sql STABLE SET jit = off AS $$
  SELECT c.name, (1000 * extract(epoch FROM f.synced_at))::bigint, f.problem,
         artifact_bloom.is_abandoned(f)
  FROM artifact_bloom.feeds f JOIN artifact_bloom.catalogs c ON c.id = f.catalog_id
$$;

-- Makes a fed catalog an ordinary one, with the digests that it has. A server that still has the feed
-- would start it again at once, so that is refused. Returns false if the catalog had no feed.
CREATE OR REPLACE FUNCTION artifact_bloom.end_feed(catalog text) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.lock_catalog(catalog);
  f artifact_bloom.feeds;
BEGIN
  DELETE FROM artifact_bloom.feeds WHERE catalog_id = c.id RETURNING * INTO f;
  IF NOT FOUND THEN RETURN false; END IF;
  IF f.locked_until > now() OR f.heartbeat_at > now() - interval '6 seconds' THEN
    RAISE 'a server had the feed of catalog % a moment ago; remove it from every server, and try again',
      c.name USING ERRCODE = 'AB006';
  ELSIF f.awaits_sync AND c.live_count > 0 THEN
    RAISE 'catalog % awaits a sync, so it does not agree with its store; replace or drop it first', c.name
      USING ERRCODE = 'AB004';
  END IF;
  PERFORM artifact_bloom.commit_durably(), pg_notify('artifact_bloom', c.name);
  RETURN true;
END $$;

-- Takes the feed's sync lock if it is free and no sync has ended since `seen_syncs`, or renews the
-- caller's own. The lock only saves work, since replaces that overlap refuse one another anyway.
CREATE OR REPLACE FUNCTION artifact_bloom.take_sync_lock(catalog text, holder bigint, seen_syncs bigint,
                                                     duration interval) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  UPDATE artifact_bloom.feeds
  SET locked_at = CASE WHEN lock_holder = holder THEN locked_at ELSE now() END,
      lock_holder = holder, locked_until = clock_timestamp() + duration
  WHERE catalog_id = (artifact_bloom.find_catalog(catalog)).id
    AND (lock_holder = holder OR (locked_until <= now() AND sync_count = seen_syncs));
  RETURN FOUND;
END $$;

-- Frees the caller's sync lock after a sync that committed, and records its result. What the first
-- sync changes does not count as drift.
CREATE OR REPLACE FUNCTION artifact_bloom.record_sync(
  catalog text, holder bigint, listed bigint, skipped bigint, added bigint, removed bigint,
  layouts text, unmatched bigint DEFAULT 0, unmatched_advice text DEFAULT '')
RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  UPDATE artifact_bloom.feeds f
  SET lock_holder = NULL, locked_until = '-infinity', problem = '', sync_count = f.sync_count + 1,
      sync_began_at = f.locked_at, synced_at = now(), listed = record_sync.listed,
      skipped = record_sync.skipped, added = record_sync.added, removed = record_sync.removed,
      drift_added = f.drift_added + least(f.sync_count, 1) * record_sync.added,
      drift_removed = f.drift_removed + least(f.sync_count, 1) * record_sync.removed,
      unmatched = record_sync.unmatched, unmatched_advice = record_sync.unmatched_advice,
      layouts = coalesce(nullif(record_sync.layouts, ''), f.layouts)
  WHERE f.catalog_id = (artifact_bloom.find_catalog(catalog)).id AND f.lock_holder = holder
$$;

-- Frees the caller's sync lock after a sync that failed. A NULL cause leaves the problem as it was.
-- If that sync has found blobs missing, the catalog is not read until another one commits.
CREATE OR REPLACE FUNCTION artifact_bloom.release_sync_lock(catalog text, holder bigint, cause text,
                                                       are_blobs_missing boolean)
RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  -- First, since an event takes the catalog's lock before it updates the feed.
  SELECT artifact_bloom.touch_catalog(catalog) WHERE are_blobs_missing;
  UPDATE artifact_bloom.feeds
  SET lock_holder = NULL, locked_until = '-infinity', problem = coalesce(cause, problem)
  WHERE catalog_id = (artifact_bloom.find_catalog(catalog)).id AND lock_holder = holder;
  -- The blobs are just as missing if the caller has lost its lock meanwhile.
  UPDATE artifact_bloom.feeds SET awaits_sync = true
  FROM artifact_bloom.find_catalog(catalog) c
  WHERE catalog_id = c.id AND are_blobs_missing AND c.live_count > 0;
$$;

-- Records which blobs the store had and lacked when a server asked it, which was some time after
-- the base. A write since the base may have known better (invariant 8). So where such a write has
-- left a digest in the opposite state, the digest is left alone and returned in `conflicting`, and the
-- server asks the store again. An answer that agrees with the catalog is recorded as a no-op write,
-- so an event that began earlier asks the store again too.
CREATE OR REPLACE FUNCTION artifact_bloom.record_observations(
  catalog text, base bigint, base_commit bytea, base_no_ops bigint,
  present bytea[], absent bytea[], expected_identity bytea DEFAULT NULL,
  OUT version bigint, OUT commit_id bytea, OUT added bigint, OUT removed bigint, OUT conflicting bytea)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET jit = off AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.lock_catalog(catalog);
  conflicts bytea[] := '{}';
  is_replaced boolean;
BEGIN
  PERFORM artifact_bloom.check_same(c, expected_identity),
          artifact_bloom.confirm_version(c, base, base_commit);
  IF c.version > base OR c.no_op_count <> base_no_ops THEN
    is_replaced := EXISTS (SELECT FROM artifact_bloom.bulk_no_op_writes
                           WHERE catalog_id = c.id AND number > base_no_ops AND kind <> 'part');
    conflicts := ARRAY(
      SELECT seen FROM (SELECT unnest(present), true UNION ALL SELECT unnest(absent), false)
                       observed (seen, is_there)
      WHERE is_there <> coalesce((
        SELECT true FROM artifact_bloom.digests d WHERE d.digest = seen AND d.catalog_id = c.id
          AND d.removed_version = artifact_bloom.never()), false));
    IF NOT is_replaced AND cardinality(conflicts) > 0 THEN
      conflicts := ARRAY(
        SELECT written FROM artifact_bloom.changed_since(c, base) written WHERE written = ANY (conflicts)
        UNION SELECT * FROM artifact_bloom.named_since(c, conflicts, base_no_ops));
    END IF;
  END IF;
  PERFORM artifact_bloom.set_origin('an event');
  SELECT * INTO version, commit_id, added, removed FROM artifact_bloom.update(
    catalog, ARRAY(SELECT unnest(present) EXCEPT SELECT unnest(conflicts)),
    ARRAY(SELECT unnest(absent) EXCEPT SELECT unnest(conflicts)));
  SELECT string_agg(one, ''::bytea) INTO conflicting FROM unnest(conflicts) one;
  UPDATE artifact_bloom.feeds SET event_at = now() WHERE catalog_id = c.id;
END $$;
