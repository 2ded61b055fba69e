-- A collector sends its listings in parts. They are then compared with the catalog, without any
-- lock, and the result is stored as batches for collector_batches.sql to carry out.

-- Stores one part of a listing. Sending a part again changes nothing.
CREATE OR REPLACE FUNCTION artifact_bloom.stage_listing(catalog text, id bytea, listing text,
                                                        part bigint, digests bytea[])
RETURNS artifact_bloom.run_report
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  r artifact_bloom.collector_runs := artifact_bloom.find_run(c, id, false);
BEGIN
  IF listing = 'referenced again' AND r.cleared_retirement IS NULL THEN
    RAISE 'the second listing must begin after the wait for leases; call CheckLeases first'
      USING ERRCODE = 'AB004';
  END IF;
  INSERT INTO artifact_bloom.collector_listings VALUES (id, listing, part, cardinality(digests), digests)
  ON CONFLICT DO NOTHING;
  RETURN artifact_bloom.report_run(c);
END $$;

CREATE OR REPLACE FUNCTION artifact_bloom.listed(id bytea, wanted text) RETURNS SETOF bytea
LANGUAGE sql STABLE AS $$
  SELECT unnest(digests) FROM artifact_bloom.collector_listings WHERE run_id = id AND listing = wanted
$$;

CREATE OR REPLACE FUNCTION artifact_bloom.check_listed(id bytea, wanted text, sent bigint)
RETURNS void LANGUAGE plpgsql STABLE AS $$
DECLARE
  held bigint := (SELECT coalesce(sum(digest_count), 0) FROM artifact_bloom.collector_listings
                  WHERE run_id = id AND listing = wanted);
BEGIN
  IF held IS DISTINCT FROM sent THEN
    RAISE 'the database holds % of the % digests of a listing, as after a crash; collect again',
      held, sent USING ERRCODE = 'AB009';
  END IF;
END $$;

-- What the first listings call for. `is_catalogued` is false for a blob that was never added.
--   retire   nothing refers to it, and it was not added since the run began
--   claim    an earlier run claimed it, so it is deleted again (rule 9)
--   release  an earlier run claimed it, yet something refers to it, as can be after a restore
CREATE OR REPLACE FUNCTION artifact_bloom.first_verdicts(r artifact_bloom.collector_runs)
RETURNS TABLE (digest bytea, action text, is_catalogued boolean) LANGUAGE sql STABLE AS $$
  SELECT digest,
         CASE WHEN bool_or(is_claimed) THEN CASE WHEN bool_or(is_kept) THEN 'release' ELSE 'claim' END
              ELSE 'retire' END,
         bool_or(is_catalogued)
  FROM (
    SELECT digest, true, false, false FROM artifact_bloom.listed(r.run_id, 'referenced') digest
    UNION ALL
    SELECT digest, false, false, false FROM artifact_bloom.listed(r.run_id, 'stored') digest
    UNION ALL
    SELECT digest, added_version > r.began_version, false, true FROM artifact_bloom.digests
    WHERE catalog_id = r.catalog_id AND added_version > 0 AND removed_version = artifact_bloom.never()
    UNION ALL
    SELECT digest, false, is_claimed, may_revive AND NOT is_claimed FROM artifact_bloom.garbage
    WHERE catalog_id = r.catalog_id
  ) sides (digest, is_kept, is_claimed, is_catalogued)
  GROUP BY digest HAVING bool_or(is_claimed) OR NOT bool_or(is_kept)
$$;

-- What the second listing calls for. Rule 4: it decides a claim only for the retirements that had
-- been cleared of leases before it began.
CREATE OR REPLACE FUNCTION artifact_bloom.second_verdicts(r artifact_bloom.collector_runs,
                                                          cleared bigint)
RETURNS TABLE (digest bytea, action text, is_catalogued boolean) LANGUAGE sql STABLE AS $$
  SELECT digest, CASE WHEN bool_or(is_kept) THEN 'revive' ELSE 'claim' END, bool_or(is_catalogued)
  FROM (
    SELECT digest, true, NULL::bigint, false
    FROM artifact_bloom.listed(r.run_id, 'referenced again') digest
    UNION ALL
    SELECT digest, false, retirement, may_revive FROM artifact_bloom.garbage
    WHERE catalog_id = r.catalog_id AND NOT is_claimed
  ) sides (digest, is_kept, retirement, is_catalogued)
  GROUP BY digest
  HAVING min(retirement) IS NOT NULL AND (bool_or(is_kept) OR min(retirement) <= cleared)
$$;

-- Cuts the verdicts into batches, after those that the run has. Old claims come before retirements,
-- since an uploader may be waiting for one while the collector waits for that uploader's lease.
-- Revivals come before new claims, so that a store whose deletes fail does not delay them.
CREATE OR REPLACE FUNCTION artifact_bloom.store_batches(r artifact_bloom.collector_runs, cleared bigint)
RETURNS void LANGUAGE sql SET enable_hashagg = off SET work_mem = '64MB' SET jit = off AS $$
  INSERT INTO artifact_bloom.collector_batches
  SELECT r.run_id, r.batch_count + row_number() OVER (ORDER BY rank, place) - 1, min(action),
         cleared, count(*), count(*) FILTER (WHERE is_catalogued), array_agg(digest ORDER BY digest)
  FROM (
    SELECT *, (row_number() OVER (PARTITION BY rank ORDER BY digest) - 1)
              / CASE action WHEN 'claim' THEN r.batch_size ELSE 2000 END AS place
    FROM (SELECT * FROM artifact_bloom.first_verdicts(r) WHERE cleared IS NULL
          UNION ALL
          SELECT * FROM artifact_bloom.second_verdicts(r, cleared) WHERE cleared IS NOT NULL) verdicts,
         array_position('{release,revive,claim,retire}'::text[], action) rank
  ) numbered GROUP BY rank, place
$$;

-- Why a plan needs force, or NULL. A listing that silently lost its end looks like this.
CREATE OR REPLACE FUNCTION artifact_bloom.collection_warning(
  c artifact_bloom.catalogs, referenced bigint, garbage bigint, catalogued bigint)
RETURNS text LANGUAGE sql STABLE AS $$
  SELECT CASE
    WHEN referenced = 0 AND garbage > 0
      THEN 'the listing of references is empty; use force if every blob is garbage'
    WHEN catalogued * 2 > size THEN format(
      'the listing of references leaves out %s of %s digests, more than half; use force if that is right',
      catalogued, size) END
  FROM (SELECT live_count + (SELECT count(*) FROM artifact_bloom.garbage
                             WHERE catalog_id = c.id AND may_revive AND NOT is_claimed)
        FROM artifact_bloom.catalogs WHERE id = c.id) whole (size)
$$;

-- Plans the retirement, or with `cleared` the deletion. That is the `cleared_retirement` which the
-- caller had before it began the second listing; the run's own may be from a later check. A dry run
-- of the first plan only counts. Asking again for a plan that is made changes nothing.
CREATE OR REPLACE FUNCTION artifact_bloom.plan_collection(
  catalog text, id bytea, seen_version bigint, seen_commit bytea, referenced bigint, stored bigint,
  cleared bigint, force boolean, dry_run boolean) RETURNS artifact_bloom.run_report
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  is_first boolean := cleared IS NULL;
  r artifact_bloom.collector_runs;
  planned record;
  report artifact_bloom.run_report;
  warning text;
BEGIN
  -- The run's row stays unlocked while this sorts, so that the collector can renew it.
  PERFORM pg_advisory_xact_lock(1094862388, c.id);
  r := artifact_bloom.find_run(c, id, false);
  PERFORM artifact_bloom.confirm_seen(c, seen_version, seen_commit);
  IF r.phase = 'deleting' OR (is_first AND r.phase = 'retiring') THEN
    RETURN artifact_bloom.report_run(c);
  ELSIF NOT is_first AND (r.phase = 'listing' OR cleared > coalesce(r.cleared_retirement, -1)) THEN
    RAISE 'a deletion is planned after the retirement, with a cleared_retirement from CheckLeases'
      USING ERRCODE = 'AB004';
  END IF;
  PERFORM artifact_bloom.check_listed(id, CASE WHEN is_first THEN 'referenced' ELSE 'referenced again' END,
                                      referenced);
  IF is_first THEN PERFORM artifact_bloom.check_listed(id, 'stored', stored); END IF;

  PERFORM artifact_bloom.store_batches(r, cleared);
  SELECT count(*) AS batches,
         coalesce(sum(digest_count) FILTER (WHERE action = taking), 0) AS garbage,
         coalesce(sum(catalogued) FILTER (WHERE action = taking), 0) AS catalogued,
         coalesce(sum(digest_count) FILTER (WHERE is_first AND action = 'claim'), 0) AS old_claims
  INTO planned
  FROM artifact_bloom.collector_batches, (SELECT CASE WHEN is_first THEN 'retire' ELSE 'claim' END) t (taking)
  WHERE run_id = id AND number >= r.batch_count;
  IF NOT force THEN
    warning := artifact_bloom.collection_warning(c, referenced, planned.garbage, planned.catalogued);
  END IF;
  IF warning IS NOT NULL AND NOT dry_run THEN RAISE '%', warning USING ERRCODE = 'AB004'; END IF;
  IF dry_run THEN
    DELETE FROM artifact_bloom.collector_batches WHERE run_id = id;
  ELSE
    DELETE FROM artifact_bloom.collector_listings WHERE run_id = id;
  END IF;

  PERFORM artifact_bloom.find_run(c, id, true);
  IF NOT dry_run THEN
    UPDATE artifact_bloom.collector_runs
    SET phase = CASE WHEN is_first THEN 'retiring' ELSE 'deleting' END,
        batch_count = batch_count + planned.batches, garbage_count = planned.garbage,
        old_claim_count = planned.old_claims
    WHERE catalog_id = c.id;
  END IF;
  report := artifact_bloom.report_run(c);
  report.garbage_count := planned.garbage;
  report.old_claim_count := planned.old_claims;
  report.warning := warning;
  RETURN report;
END $$;
