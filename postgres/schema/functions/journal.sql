-- The journal holds the changes to attached tables that no version has yet. A flush turns
-- them into a version.
--
-- Gives the rows that no flush has taken, without visiting the dead rows that earlier flushes left
-- in the index.
CREATE OR REPLACE FUNCTION artifact_bloom.pending_journal(a artifact_bloom.attachments)
RETURNS TABLE (place tid, delta bigint, digest bytea) LANGUAGE sql STABLE AS $$
  SELECT ctid, delta, digest FROM artifact_bloom.journal
  WHERE catalog = a.catalog AND writer >= a.flushed_below
  UNION ALL
  SELECT ctid, delta, digest FROM artifact_bloom.journal
  WHERE catalog = a.catalog AND writer = ANY (a.unflushed) AND writer < a.flushed_below
$$;

CREATE OR REPLACE FUNCTION artifact_bloom.has_journal(name text) RETURNS boolean
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  a artifact_bloom.attachments;
BEGIN
  SELECT * INTO a FROM artifact_bloom.attachments WHERE catalog = name;
  RETURN EXISTS (SELECT FROM artifact_bloom.pending_journal(a));
END $$;

CREATE OR REPLACE FUNCTION artifact_bloom.mark_dirty(name text, why text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  INSERT INTO artifact_bloom.journal (delta, source, catalog, reason)
  SELECT 0, 0, catalog, why FROM artifact_bloom.attachments WHERE catalog = name
$$;

-- Takes the visible journal and applies it at the next version, in one statement, so that it
-- deletes exactly the rows that it read. Subqueries and row ids leave the planner no join to get
-- wrong.
CREATE OR REPLACE FUNCTION artifact_bloom.apply_journal(
  c artifact_bloom.catalogs, a artifact_bloom.attachments,
  OUT added bigint, OUT removed bigint, OUT skipped bigint, OUT has_stranger boolean,
  OUT seen_by pg_snapshot)
LANGUAGE plpgsql SET work_mem = '64MB' SET enable_seqscan = off SET enable_bitmapscan = off
SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  WITH taken AS (
    DELETE FROM artifact_bloom.journal WHERE ctid = ANY (ARRAY(
      SELECT place FROM artifact_bloom.pending_journal(a) WHERE delta <> 0)) RETURNING *
  ), net AS MATERIALIZED (
    SELECT digest, sum(delta)::bigint AS delta, bool_or(source <> ALL (a.sources)) AS is_stranger
    FROM taken GROUP BY digest ORDER BY digest
  ), counted AS MATERIALIZED (
    SELECT net.digest, live.ctid AS live_row, stored.ctid AS count_row,
           coalesce(stored.row_count, (live.ctid IS NOT NULL)::integer) + net.delta AS row_count
    FROM net
    LEFT JOIN LATERAL (
      SELECT d.ctid FROM artifact_bloom.digests d WHERE d.digest = net.digest
        AND d.catalog_id = c.id AND d.removed_version = artifact_bloom.never() OFFSET 0) live ON true
    LEFT JOIN LATERAL (
      SELECT r.ctid, r.row_count FROM artifact_bloom.row_counts r
      WHERE r.digest = net.digest AND r.catalog_id = c.id OFFSET 0) stored ON true
    WHERE net.delta <> 0 AND net.digest <> ''
  ), additions AS (
    INSERT INTO artifact_bloom.digests (catalog_id, digest, added_version)
    SELECT c.id, digest, c.version + 1 FROM counted WHERE row_count > 0 AND live_row IS NULL
  ), removals AS (
    UPDATE artifact_bloom.digests SET removed_version = c.version + 1 WHERE ctid = ANY (ARRAY(
      SELECT live_row FROM counted WHERE row_count <= 0 AND live_row IS NOT NULL))
  ), forgotten AS (
    DELETE FROM artifact_bloom.row_counts WHERE ctid = ANY (ARRAY(
      SELECT count_row FROM counted WHERE row_count IN (0, 1) AND count_row IS NOT NULL))
  ), remembered AS (
    INSERT INTO artifact_bloom.row_counts
    SELECT c.id, digest, row_count FROM counted WHERE row_count NOT IN (0, 1)
    ON CONFLICT (digest, catalog_id) DO UPDATE SET row_count = excluded.row_count
  )
  SELECT *, pg_current_snapshot() INTO added, removed, skipped, has_stranger, seen_by FROM
    (SELECT count(*) FILTER (WHERE row_count > 0 AND live_row IS NULL),
            count(*) FILTER (WHERE row_count <= 0 AND live_row IS NOT NULL) FROM counted) changed,
    (SELECT coalesce(sum(delta) FILTER (WHERE digest = ''), 0),
            coalesce(bool_or(is_stranger), false) FROM net) journalled;
END $$;

-- Flushes the journal, which makes at most one version. It does nothing while the catalog needs a
-- reconcile.
CREATE OR REPLACE FUNCTION artifact_bloom.flush(name text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.lock_catalog(name);
  a artifact_bloom.attachments;
  seen record;
  applied record;
  reason text;
BEGIN
  -- The lock keeps a reconcile from ending between reading the journal and recording the flush.
  SELECT * INTO a FROM artifact_bloom.attachments WHERE catalog = name FOR NO KEY UPDATE;
  IF NOT FOUND OR NOT (a.awaits_flush OR artifact_bloom.has_journal(name))
     OR artifact_bloom.needs_reconcile(a, a.fingerprint) THEN
    RETURN;
  END IF;
  BEGIN
    applied := artifact_bloom.apply_journal(c, a);
    -- The table is inspected after the journal was read, so that a change to it up to that moment
    -- is noticed. `has_stranger` says that a row came from a partition which was attached and
    -- detached again between two inspections.
    seen := artifact_bloom.inspect_table(a);
    reason := coalesce(artifact_bloom.why_dirty(a, seen.fingerprint),
                       CASE WHEN applied.has_stranger THEN 'a partition came and went' END);
    IF reason IS NOT NULL THEN RAISE SQLSTATE 'AB006'; END IF;
  EXCEPTION WHEN SQLSTATE 'AB006' THEN
    PERFORM artifact_bloom.mark_dirty(name, reason);
    RETURN;
  END;
  PERFORM artifact_bloom.set_origin('the attached table');
  PERFORM artifact_bloom.commit_version(c, applied.added, applied.removed);
  UPDATE artifact_bloom.attachments
  SET is_filled = true, awaits_flush = false, sources = seen.tree || 0::oid,
      flush_count = flush_count + 1, skipped_rows = skipped_rows + applied.skipped,
      flushed_below = pg_snapshot_xmax(applied.seen_by),
      -- This transaction may go on to write to the table.
      unflushed = ARRAY(SELECT pg_snapshot_xip(applied.seen_by)) || pg_current_xact_id()
  WHERE catalog = name;
END $$;

CREATE OR REPLACE FUNCTION artifact_bloom.flush_to_version(name text) RETURNS bigint
LANGUAGE sql AS $$
  SELECT artifact_bloom.flush(name);
  SELECT (artifact_bloom.find_catalog(name)).version;
$$;
