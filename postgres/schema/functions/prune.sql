-- Forgets a catalog's versions that were superseded before `cutoff`, and what only they needed.
-- Deletes at most `budget` rows, and returns how much of that is left.
CREATE OR REPLACE FUNCTION artifact_bloom.prune_catalog(c artifact_bloom.catalogs,
                                                        cutoff timestamptz, budget bigint)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  oldest bigint := (SELECT min(version) FROM artifact_bloom.versions WHERE catalog_id = c.id);
  kept bigint;
  deleted bigint;
BEGIN
  -- A version is superseded when the next one is made.
  SELECT min(version) - 1 INTO kept FROM artifact_bloom.versions
  WHERE catalog_id = c.id AND version > oldest AND version <= oldest + budget
    AND created_at > cutoff;
  -- A lease and a collector confirm the versions that they have seen, whatever the retention.
  kept := least(kept, c.version, oldest + budget,
                (SELECT min(oldest_version) FROM artifact_bloom.leases
                 WHERE catalog_id = c.id AND ended_at IS NULL),
                (SELECT min(began_version) FROM artifact_bloom.collector_runs r
                 WHERE catalog_id = c.id AND artifact_bloom.is_alive(r)));
  -- An import that is being applied reads the history; see commit_import.
  IF oldest IS NULL OR (kept > oldest AND NOT pg_try_advisory_xact_lock(1094862386, c.id)) THEN
    RETURN budget;
  END IF;
  DELETE FROM artifact_bloom.versions WHERE catalog_id = c.id AND version < kept;
  budget := budget - greatest(kept - oldest, 0);
  DELETE FROM artifact_bloom.digests WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM artifact_bloom.digests
    WHERE catalog_id = c.id AND removed_version <= kept
      AND removed_version < artifact_bloom.never() LIMIT budget));
  GET DIAGNOSTICS deleted = ROW_COUNT;
  budget := budget - deleted;

  -- A deletion stays on record for 30 days, since a manifest that names its blob may come later.
  -- It also stays while a lease is open that began before it (rule 7).
  IF c.last_deletion > 0 THEN
    DELETE FROM artifact_bloom.deletions WHERE catalog_id = c.id AND number > 0 AND number <= (
      SELECT coalesce(min(number) FILTER (WHERE is_kept) - 1, max(number)) FROM (
        SELECT number, finished_at > now() - interval '30 days' OR refuses_adds_until > now() AS is_kept
        FROM artifact_bloom.deletions
        WHERE catalog_id = c.id AND number > 0 ORDER BY number LIMIT budget) first_ones)
      AND number <= (SELECT least(min(last_deletion), c.last_deletion) FROM artifact_bloom.leases
                     WHERE catalog_id = c.id AND ended_at IS NULL);
    GET DIAGNOSTICS deleted = ROW_COUNT;
    budget := greatest(budget - deleted, 0);
  END IF;

  RETURN CASE budget WHEN 0 THEN 0 ELSE artifact_bloom.prune_no_ops(c, cutoff, budget) END;
END $$;

-- Deletes at most `budget` rows of a dropped catalog, and returns how much of that is left.
CREATE OR REPLACE FUNCTION artifact_bloom.free_dropped(dropped integer, budget bigint)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  part record;
  deleted bigint;
BEGIN
  FOR part IN SELECT * FROM (VALUES ('digests', 'added_version > 0'), ('versions', 'true'),
                                    ('bulk_no_op_writes', 'true'), ('no_op_digests', 'true'),
                                    ('no_op_prunings', 'true'), ('row_counts', 'true'),
                                    ('garbage', 'true'), ('deletions', 'number > 0'),
                                    ('losses', 'true'), ('collector_runs', 'true'),
                                    ('collections', 'true'), ('restore_checks', 'true'))
                            parts (name, indexed) LOOP
    EXECUTE format('DELETE FROM artifact_bloom.%1$I WHERE ctid = ANY (ARRAY('
                   'SELECT ctid FROM artifact_bloom.%1$I WHERE catalog_id = $1 AND %2$s LIMIT $2))',
                   part.name, part.indexed) USING dropped, budget;
    GET DIAGNOSTICS deleted = ROW_COUNT;
    budget := budget - deleted;
    IF budget = 0 THEN RETURN 0; END IF;
  END LOOP;
  DELETE FROM artifact_bloom.dropped_catalogs WHERE id = dropped;
  RETURN budget;
END $$;

-- Forgets write ids and ended leases after an hour, and what ended runs of collectors left behind.
-- Deletes at most `budget` rows of each table, and returns whether any had that many.
CREATE OR REPLACE FUNCTION artifact_bloom.prune_short_lived(budget bigint) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
  cutoff timestamptz := clock_timestamp() - interval '1 hour';
  outcome_count bigint;
  lease_count bigint;
BEGIN
  DELETE FROM artifact_bloom.write_outcomes WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM artifact_bloom.write_outcomes WHERE created_at < cutoff LIMIT budget));
  GET DIAGNOSTICS outcome_count = ROW_COUNT;
  DELETE FROM artifact_bloom.leases WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM artifact_bloom.leases WHERE ended_at < cutoff LIMIT budget));
  GET DIAGNOSTICS lease_count = ROW_COUNT;
  DELETE FROM artifact_bloom.lease_digests d WHERE NOT EXISTS (
    SELECT FROM artifact_bloom.leases l
    WHERE l.catalog_id = d.catalog_id AND l.lease_id = d.lease_id AND l.ended_at IS NULL);
  PERFORM artifact_bloom.prune_runs();
  -- Last, since a late renewal or close of these leases waits for this transaction.
  PERFORM artifact_bloom.expire_leases(NULL);
  RETURN budget IN (outcome_count, lease_count);
END $$;

CREATE OR REPLACE FUNCTION artifact_bloom.set_retention(wanted interval) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  UPDATE artifact_bloom.settings SET retention = wanted WHERE retention <> wanted
$$;

-- Does a bounded amount of pruning, and returns whether there is more.
CREATE OR REPLACE FUNCTION artifact_bloom.prune(retention interval) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET jit = off AS $$
DECLARE
  cutoff timestamptz := clock_timestamp() - retention;
  budget bigint := 100000;
  c artifact_bloom.catalogs;
  dropped integer;
BEGIN
  IF NOT pg_try_advisory_xact_lock(1094862385, 0) THEN RETURN false; END IF;
  PERFORM artifact_bloom.check_restored();
  -- Thousands of catalogs may be idle, so only those with something to forget are visited.
  FOR c IN SELECT * FROM artifact_bloom.catalogs k
    WHERE k.last_deletion > 0
       OR (SELECT min(version) FROM artifact_bloom.versions WHERE catalog_id = k.id) < k.version
       OR (SELECT min(number) FROM artifact_bloom.bulk_no_op_writes WHERE catalog_id = k.id) IS NOT NULL
       OR (k.no_op_count > 0 AND EXISTS (SELECT FROM artifact_bloom.no_op_digests WHERE catalog_id = k.id OFFSET 0))
       OR (SELECT min(removed_version) FROM artifact_bloom.digests
           WHERE catalog_id = k.id AND removed_version < artifact_bloom.never()) IS NOT NULL
  LOOP
    budget := artifact_bloom.prune_catalog(c, cutoff, budget);
    IF budget = 0 THEN RETURN true; END IF;
  END LOOP;
  -- A restore of some tables alone could bring a catalog back.
  FOR dropped IN SELECT id FROM artifact_bloom.dropped_catalogs
                 EXCEPT SELECT id FROM artifact_bloom.catalogs LOOP
    budget := artifact_bloom.free_dropped(dropped, budget);
    IF budget = 0 THEN RETURN true; END IF;
  END LOOP;
  -- What a server staged before it was killed.
  DELETE FROM artifact_bloom.import_chunks WHERE import_id IN (
    SELECT import_id FROM artifact_bloom.import_chunks GROUP BY import_id
    HAVING max(staged_at) < clock_timestamp() - interval '24 hours');
  DELETE FROM artifact_bloom.drops WHERE dropped_at < least(cutoff, now() - interval '30 days');
  DELETE FROM artifact_bloom.import_parts WHERE planned_at < clock_timestamp() - interval '7 days';
  RETURN artifact_bloom.prune_short_lived(budget);
END $$;
