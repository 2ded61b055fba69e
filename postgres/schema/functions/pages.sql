-- Exports and watches read a catalog page by page, in order of digest. Nothing is kept between
-- pages.

-- Up to `most` digests above `after`: those live at a version, or those that it changed. `total` is
-- how many there are on all pages.
CREATE OR REPLACE FUNCTION artifact_bloom.page_of(
  c artifact_bloom.catalogs, pinned bigint, only_changes boolean, total bigint, after bytea,
  most integer) RETURNS TABLE (digest bytea, is_live boolean)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
  -- A row that is fetched and sorted costs about as much as this many entries of the primary key.
  sorting_cost constant numeric := 8;
BEGIN
  -- All pages together either walk once through every catalog's keys, or sort `total` rows each.
  IF total > most AND sorting_cost * total * total / most
                      > (SELECT sum(live_count) FROM artifact_bloom.catalogs) THEN
    RETURN QUERY SELECT d.digest, d.removed_version > pinned FROM artifact_bloom.digests d
    WHERE d.digest > after AND d.catalog_id = c.id
      AND CASE WHEN only_changes THEN pinned IN (d.added_version, d.removed_version)
               ELSE d.added_version <= pinned AND d.removed_version > pinned END
    ORDER BY d.digest LIMIT most;
  ELSE
    RETURN QUERY SELECT * FROM (
      SELECT d.digest, true FROM artifact_bloom.digests d
      WHERE d.catalog_id = c.id AND d.added_version > 0 AND d.removed_version + 0 > pinned
        AND d.added_version BETWEEN CASE WHEN only_changes THEN pinned ELSE 1 END AND pinned
      UNION ALL
      SELECT d.digest, false FROM artifact_bloom.digests d
      WHERE only_changes AND d.catalog_id = c.id AND d.removed_version = pinned
        AND d.removed_version < artifact_bloom.never()
      OFFSET 0) unsorted
    WHERE unsorted.digest > after ORDER BY unsorted.digest LIMIT most;
  END IF;
END $$;

-- A page of the digests that are live at a version, end to end.
CREATE OR REPLACE FUNCTION artifact_bloom.list_live(
  catalog text, pinned bigint, pinned_commit bytea, after bytea, most integer,
  OUT live_count bigint, OUT digests bytea) LANGUAGE plpgsql STABLE AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
BEGIN
  PERFORM artifact_bloom.confirm_version(c, pinned, pinned_commit);
  SELECT v.live_count INTO live_count FROM artifact_bloom.versions v
  WHERE v.catalog_id = c.id AND v.version = pinned;
  SELECT string_agg(digest, ''::bytea) INTO digests
  FROM artifact_bloom.page_of(c, pinned, false, live_count, after, most);
END $$;

-- The versions after one, in order, with `most` changed digests at most. Only the first can be a
-- part of its version: it starts above `after`, and if it does not fit, it is the only row.
CREATE OR REPLACE FUNCTION artifact_bloom.list_changes(
  catalog text, since_version bigint, since_commit bytea, after bytea, most integer)
RETURNS TABLE (version bigint, commit_id bytea, change_count bigint, is_head boolean, added bytea,
               removed bytea)
LANGUAGE plpgsql STABLE SET jit = off AS $$
DECLARE
  -- What a version costs besides its digests, in digests.
  overhead constant integer := 8;
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  room bigint := most;
BEGIN
  PERFORM artifact_bloom.confirm_version(c, since_version, since_commit);
  FOR version, commit_id, change_count IN
    SELECT v.version, v.commit_id, turnover - lag(turnover) OVER (ORDER BY v.version)
    FROM artifact_bloom.versions v, LATERAL (SELECT 2 * v.added_total - v.live_count) t (turnover)
    WHERE v.catalog_id = c.id AND v.version BETWEEN since_version AND since_version + most
    ORDER BY v.version OFFSET 1
  LOOP
    EXIT WHEN change_count > room AND room < most;
    SELECT string_agg(digest, ''::bytea) FILTER (WHERE is_live),
           string_agg(digest, ''::bytea) FILTER (WHERE NOT is_live)
    INTO added, removed FROM artifact_bloom.page_of(c, version, true, change_count, after, most);
    is_head := version = c.version;
    RETURN NEXT;
    room := room - change_count - overhead;
    after := '';
  END LOOP;
END $$;
