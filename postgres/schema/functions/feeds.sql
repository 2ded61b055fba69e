-- A feed keeps a catalog equal to a bucket or a folder: by syncs, each of which is a replace, and by
-- looks at single objects in between.

-- Creates the catalog if need be. One that has no version yet is not read until a replace commits.
CREATE OR REPLACE FUNCTION artifact_bloom.register_feed(catalog text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM artifact_bloom.ensure_catalog(catalog, NULL), artifact_bloom.check_not_attached(catalog);
  INSERT INTO artifact_bloom.feeds (catalog_id, awaits_sync)
  SELECT c.id, c.version = 0 FROM artifact_bloom.find_catalog(catalog) c
  WHERE NOT EXISTS (SELECT FROM artifact_bloom.feeds WHERE catalog_id = c.id)
  ON CONFLICT DO NOTHING;
  IF FOUND THEN PERFORM pg_notify('artifact_bloom', catalog); END IF;
END $$;

-- No row if the catalog has no feed. Times are milliseconds, and `layouts` has one on each line.
CREATE OR REPLACE FUNCTION artifact_bloom.feed_state(catalog text)
RETURNS TABLE (is_syncing boolean, sync_count bigint, sync_age bigint, synced_at bigint,
               listed bigint, skipped bigint, added bigint, removed bigint, drift_added bigint,
               drift_removed bigint, layouts text, problem text, event_at bigint)
LANGUAGE sql STABLE AS $$
  SELECT f.leased_until > now(), f.sync_count,
         greatest(1000 * extract(epoch FROM now() - f.sync_began_at), 0)::bigint,
         (1000 * extract(epoch FROM f.synced_at))::bigint, f.listed, f.skipped, f.added, f.removed,
         f.drift_added, f.drift_removed, f.layouts, f.problem,
         (1000 * extract(epoch FROM f.event_at))::bigint
  FROM artifact_bloom.feeds f JOIN artifact_bloom.catalogs c ON c.id = f.catalog_id
  WHERE c.name = catalog COLLATE "C"
$$;

-- Takes the lease if it is free and no sync has ended since `seen_syncs`, or renews the caller's own.
-- The lease only saves work: replaces that overlap refuse one another anyway.
CREATE OR REPLACE FUNCTION artifact_bloom.lease_feed(catalog text, holder bigint, seen_syncs bigint,
                                                     duration interval) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  UPDATE artifact_bloom.feeds
  SET leased_at = CASE WHEN lease_holder = holder THEN leased_at ELSE now() END,
      lease_holder = holder, leased_until = clock_timestamp() + duration
  WHERE catalog_id = (artifact_bloom.find_catalog(catalog)).id
    AND (lease_holder = holder OR (leased_until <= now() AND sync_count = seen_syncs));
  RETURN FOUND;
END $$;

-- Ends the caller's lease after a sync that committed. What the first one changes is no drift.
CREATE OR REPLACE FUNCTION artifact_bloom.record_sync(
  catalog text, holder bigint, listed bigint, skipped bigint, added bigint, removed bigint,
  layouts text) RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  UPDATE artifact_bloom.feeds f
  SET lease_holder = NULL, leased_until = '-infinity', problem = '', sync_count = f.sync_count + 1,
      sync_began_at = f.leased_at, synced_at = now(), listed = record_sync.listed,
      skipped = record_sync.skipped, added = record_sync.added, removed = record_sync.removed,
      drift_added = f.drift_added + least(f.sync_count, 1) * record_sync.added,
      drift_removed = f.drift_removed + least(f.sync_count, 1) * record_sync.removed,
      layouts = coalesce(nullif(record_sync.layouts, ''), f.layouts)
  WHERE f.catalog_id = (artifact_bloom.find_catalog(catalog)).id AND f.lease_holder = holder
$$;

-- Ends the caller's lease after a sync that changed nothing. A NULL leaves the problem as it was.
CREATE OR REPLACE FUNCTION artifact_bloom.release_feed(catalog text, holder bigint, cause text)
RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  UPDATE artifact_bloom.feeds
  SET lease_holder = NULL, leased_until = '-infinity', problem = coalesce(cause, problem)
  WHERE catalog_id = (artifact_bloom.find_catalog(catalog)).id AND lease_holder = holder
$$;

-- Records what was seen in the store some time after the base. A write since then may have known
-- better, so where it left a digest otherwise, that digest is left alone and returned in `doubted`.
-- What agrees with the catalog is logged as a repeat, which makes an older look doubted in its turn.
CREATE OR REPLACE FUNCTION artifact_bloom.record_looks(
  catalog text, expected_id integer, base bigint, base_commit bytea, base_repeats bigint,
  present bytea[], absent bytea[],
  OUT version bigint, OUT commit_id bytea, OUT added bigint, OUT removed bigint, OUT doubted bytea)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET jit = off AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.lock_catalog(catalog);
  doubts bytea[] := '{}';
  is_replaced boolean;
BEGIN
  PERFORM artifact_bloom.check_same(c, expected_id),
          artifact_bloom.confirm_version(c, base, base_commit);
  IF c.version > base OR c.repeat_count <> base_repeats THEN
    is_replaced := EXISTS (SELECT FROM artifact_bloom.repeats
                           WHERE catalog_id = c.id AND number > base_repeats AND digests IS NULL);
    doubts := ARRAY(
      SELECT seen FROM (SELECT unnest(present), true UNION ALL SELECT unnest(absent), false)
                       looks (seen, is_there)
      WHERE is_there <> coalesce((
        SELECT true FROM artifact_bloom.digests d WHERE d.digest = seen AND d.catalog_id = c.id
          AND d.removed_version = artifact_bloom.never()), false));
    IF NOT is_replaced AND cardinality(doubts) > 0 THEN
      doubts := ARRAY(SELECT DISTINCT written
                      FROM artifact_bloom.written_since(c, base, base_repeats) written
                      WHERE written = ANY (doubts));
    END IF;
  END IF;
  SELECT * INTO version, commit_id, added, removed FROM artifact_bloom.update(
    catalog, ARRAY(SELECT unnest(present) EXCEPT SELECT unnest(doubts)),
    ARRAY(SELECT unnest(absent) EXCEPT SELECT unnest(doubts)));
  SELECT string_agg(one, ''::bytea) INTO doubted FROM unnest(doubts) one;
  UPDATE artifact_bloom.feeds SET event_at = now() WHERE catalog_id = c.id;
END $$;
