-- A catalog that a restore or a failover has taken back in time may name blobs that were deleted
-- since. If its blobs are ever deleted, it says "present" of nothing, and opens no lease, until a
-- collection or a replace has made it agree with its store again.

-- A catalog without a row counts as restored, since a restore may have yet to load that table.
CREATE OR REPLACE FUNCTION artifact_bloom.is_restored(c artifact_bloom.catalogs) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN NOT EXISTS (SELECT FROM artifact_bloom.restore_checks k
                     WHERE k.catalog_id = c.id AND k.table_oid = k.tableoid AND k.writer = k.xmin);
END $$;

CREATE OR REPLACE FUNCTION artifact_bloom.is_collected(c artifact_bloom.catalogs) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN EXISTS (SELECT FROM artifact_bloom.collections WHERE catalog_id = c.id)
     AND artifact_bloom.why_not_collectable(c) IS NULL;
END $$;

-- Whether the catalog must be compared with its store before it is leased or collected. That goes
-- for one with no lease or collection on record too, since the first may have come after the backup.
CREATE OR REPLACE FUNCTION artifact_bloom.needs_audit(c artifact_bloom.catalogs) RETURNS boolean
LANGUAGE sql STABLE AS $$
  SELECT artifact_bloom.is_restored(c) AND (c.live_count > 0 OR artifact_bloom.is_collected(c))
$$;

CREATE OR REPLACE FUNCTION artifact_bloom.restore_advice(c artifact_bloom.catalogs) RETURNS text
LANGUAGE sql STABLE AS $$
  SELECT format('catalog %s was restored or has lost commits, so it may name blobs that were deleted '
                'since; collect it with a listing of the store, or replace it from the store', c.name)
$$;

CREATE OR REPLACE FUNCTION artifact_bloom.note_collected(c artifact_bloom.catalogs) RETURNS void
LANGUAGE sql AS $$
  -- Looking first keeps this from waiting for a collector that is updating the row.
  INSERT INTO artifact_bloom.collections (catalog_id)
  SELECT c.id WHERE NOT EXISTS (SELECT FROM artifact_bloom.collections WHERE catalog_id = c.id)
  ON CONFLICT DO NOTHING
$$;

-- Makes the catalog count as restored, unless it was made to agree with its store after `checked_ms`.
CREATE OR REPLACE FUNCTION artifact_bloom.note_restored(c artifact_bloom.catalogs, checked_ms bigint)
RETURNS void LANGUAGE sql AS $$
  SELECT artifact_bloom.touch_catalog(c.name), artifact_bloom.note_collected(c);
  UPDATE artifact_bloom.restore_checks SET table_oid = 0
  WHERE catalog_id = c.id AND coalesce((1000 * extract(epoch FROM checked_at))::bigint <= checked_ms, true)
$$;

-- Records that the catalog agrees with its store. If it was restored, this ends the leases and the
-- runs that came back with it, apart from `by_run`, and starts the grace afresh.
CREATE OR REPLACE FUNCTION artifact_bloom.note_agreement(c artifact_bloom.catalogs,
                                                         by_run bigint DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF artifact_bloom.is_restored(c) THEN
    UPDATE artifact_bloom.collector_runs SET stop_cause = 'the catalog was restored'
    WHERE catalog_id = c.id AND stop_cause IS NULL AND id IS DISTINCT FROM by_run;
    UPDATE artifact_bloom.leases SET state = 'revoked', ended_at = clock_timestamp()
    WHERE catalog_id = c.id AND ended_at IS NULL;
    UPDATE artifact_bloom.collections
    SET grace_began_at = clock_timestamp(), has_forgotten_runs = by_run IS NULL
    WHERE catalog_id = c.id;
  END IF;
  INSERT INTO artifact_bloom.restore_checks AS k (catalog_id) VALUES (c.id)
  ON CONFLICT (catalog_id) DO UPDATE
  SET checked_at = greatest(clock_timestamp(), k.checked_at + interval '1 millisecond');
  -- The row's xmin is this transaction by now, and stays so in the version that this writes.
  UPDATE artifact_bloom.restore_checks SET table_oid = tableoid, writer = xmin WHERE catalog_id = c.id;
END $$;

-- Whether the catalog is known never to have had this version with this commit id. A version that
-- is merely pruned gives false.
CREATE OR REPLACE FUNCTION artifact_bloom.has_lost(catalog text, seen_version bigint,
                                                   seen_commit bytea) RETURNS boolean
LANGUAGE sql STABLE AS $$
  SELECT seen_version > c.version OR EXISTS (
    SELECT FROM artifact_bloom.versions
    WHERE catalog_id = c.id AND version = seen_version AND commit_id <> seen_commit)
  FROM artifact_bloom.find_catalog(catalog) c
$$;

-- For a server that has seen a collected catalog lose commits. It does nothing if the catalog was
-- made to agree with its store after the server's last poll, which gave it `checked_ms`.
CREATE OR REPLACE FUNCTION artifact_bloom.record_restore(catalog text, expected_identity bytea,
                                                         checked_ms bigint) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
BEGIN
  PERFORM artifact_bloom.check_same(c, expected_identity), artifact_bloom.note_restored(c, checked_ms);
END $$;
