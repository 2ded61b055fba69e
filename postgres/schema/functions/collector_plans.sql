-- A collector sends its listings in parts. They are then compared with the catalog, without any
-- lock, and the result is stored as batches for collector_batches.sql to carry out.

-- Whether the catalog has a record that this digest's blob was deleted, or found missing.
CREATE OR REPLACE FUNCTION artifact_bloom.is_on_record(of_catalog integer, wanted bytea)
RETURNS boolean LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
  RETURN EXISTS (SELECT FROM artifact_bloom.deletions WHERE digest = wanted AND catalog_id = of_catalog);
END $$;

-- How many of the digests the catalog or its records know.
CREATE OR REPLACE FUNCTION artifact_bloom.count_known(c artifact_bloom.catalogs, asked bytea[])
RETURNS bigint LANGUAGE sql STABLE SET enable_seqscan = off SET jit = off AS $$
  SELECT count(*) FROM (
    SELECT digest FROM artifact_bloom.digests WHERE digest = ANY (asked) AND catalog_id = c.id
    UNION SELECT digest FROM artifact_bloom.garbage WHERE catalog_id = c.id AND digest = ANY (asked)
    UNION SELECT digest FROM artifact_bloom.deletions WHERE digest = ANY (asked) AND catalog_id = c.id
    UNION SELECT digest FROM artifact_bloom.losses WHERE catalog_id = c.id AND digest = ANY (asked)) known
$$;

-- Stores one part of a listing. Sending a part again changes nothing.
CREATE OR REPLACE FUNCTION artifact_bloom.stage_listing(
  catalog text, wanted bytea, of_step bigint, listing text, part bigint, digests bytea[],
  counts_known boolean) RETURNS artifact_bloom.run_report
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  r artifact_bloom.collector_runs := artifact_bloom.find_run(c, wanted, false);
  report artifact_bloom.run_report;
BEGIN
  -- Rule 4: a listing counts only for the step that asked for it.
  IF NOT EXISTS (SELECT FROM artifact_bloom.collector_progress
                 WHERE run = r.id AND step = of_step AND task IN ('list', 'list_again')) THEN
    RAISE 'step % of this collection does not call for a listing', of_step USING ERRCODE = 'AB004';
  ELSIF listing <> 'referenced' AND NOT r.lists_store THEN
    RAISE 'this collection began without lists_store' USING ERRCODE = '22023';
  END IF;
  INSERT INTO artifact_bloom.collector_listings
  VALUES (r.id, of_step, listing, part, cardinality(digests), digests) ON CONFLICT DO NOTHING;
  IF counts_known THEN report.known_count := artifact_bloom.count_known(c, digests); END IF;
  RETURN report;
END $$;

-- All that the listings and the catalog say about each digest. `state` is NULL, or:
--   new      added since the pass began, so that the listings need not show it
--   live     present since before that
--   waiting  retired, and held up by a lease or by the grace
--   due      retired, and cleared of both before the listing began (rules 3 and 4)
--   claimed  an earlier run set out to delete it, and can no longer do so (rule 9)
--   held     a delete of it may still take effect
CREATE OR REPLACE FUNCTION artifact_bloom.facts_of_pass(
  r artifact_bloom.collector_runs, p artifact_bloom.collector_progress, due_before timestamptz,
  forced_retirement bigint, holding_runs bigint[])
RETURNS TABLE (digest bytea, is_referenced boolean, is_stored boolean, is_protected boolean,
               state text, was_present boolean, is_forced boolean, was_lost boolean)
LANGUAGE sql STABLE AS $$
  SELECT digest, bool_or(origin = 'referenced'), bool_or(origin IN ('stored', 'protected')),
         bool_or(origin = 'protected'), max(state), bool_or(was_present), bool_or(is_forced),
         bool_or(origin = 'losses')
  FROM (
    SELECT unnest(digests), listing, NULL COLLATE "C", false, false
    FROM artifact_bloom.collector_listings WHERE run = r.id AND step >= p.pass_step
    UNION ALL
    SELECT digest, 'catalog', CASE WHEN added_version > p.pass_version THEN 'new' ELSE 'live' END,
           true, false
    FROM artifact_bloom.digests
    WHERE catalog_id = r.catalog_id AND added_version > 0 AND removed_version = artifact_bloom.never()
    UNION ALL
    SELECT digest, 'garbage',
           CASE WHEN is_claimed THEN CASE WHEN claimed_by = ANY (holding_runs) THEN 'held' ELSE 'claimed' END
                WHEN retirement <= p.cleared_retirement AND retired_at <= due_before THEN 'due'
                ELSE 'waiting' END,
           may_revive AND NOT is_claimed, retirement <= forced_retirement
    FROM artifact_bloom.garbage WHERE catalog_id = r.catalog_id
    UNION ALL
    SELECT digest, 'losses', NULL, false, false FROM artifact_bloom.losses WHERE catalog_id = r.catalog_id
  ) sides (digest, origin, state, was_present, is_forced)
  GROUP BY digest
$$;

-- Decides what to do about each digest, stores that as batches, and returns the counts by which
-- the plan is judged. The actions are carried out in this order:
--   revive   it is retired, and turns out to be referenced
--   release  an earlier run claimed it, yet something refers to it, so its blob is spared
--   audit    the catalog has it, and the store does not
--   found    it was lost, and is stored again or no longer referenced
--   lost     it is referenced, and its blob is gone
--   reclaim  an earlier run claimed it, so it is deleted again
--   claim    it is due, and nothing refers to it, so it is deleted
--   retire   nothing refers to it
-- Revivals come first, so that a store whose deletes fail does not delay them.
--
-- Most digests are live, referenced and stored, and need nothing. They are dropped as soon as their
-- facts are known, and come into the counts as the live digests that have no verdict.
CREATE OR REPLACE FUNCTION artifact_bloom.store_batches(
  r artifact_bloom.collector_runs, p artifact_bloom.collector_progress, due_before timestamptz,
  forced_retirement bigint, holding_runs bigint[],
  OUT batches bigint, OUT referenced bigint, OUT in_use bigint, OUT uncatalogued bigint,
  OUT unknown_references bigint, OUT blobs bigint, OUT doomed_blobs bigint, OUT entries bigint,
  OUT doomed_entries bigint, OUT auditable bigint, OUT missing bigint, OUT lost bigint,
  OUT doubtful bigint, OUT old_claims bigint, OUT held_claims bigint)
LANGUAGE sql SET enable_hashagg = off SET work_mem = '64MB' SET jit = off AS $$
  WITH facts AS (
    SELECT *, is_referenced OR is_protected AS is_needed, is_stored OR NOT r.lists_store AS has_blob,
           state IS NOT NULL OR was_lost
             OR (is_referenced AND artifact_bloom.is_on_record(r.catalog_id, digest)) AS is_known
    FROM artifact_bloom.facts_of_pass(r, p, due_before, forced_retirement, holding_runs)
    WHERE (state = 'live' AND is_referenced AND is_stored = r.lists_store
           AND NOT is_protected AND NOT was_lost) IS NOT TRUE
    -- This keeps the planner from looking for a record once for each use of is_known.
    OFFSET 0
  ), verdicts AS MATERIALIZED (
    SELECT *,
      CASE WHEN state IN ('new', 'held') THEN NULL
           WHEN state = 'claimed' THEN CASE WHEN is_needed THEN 'release' ELSE 'reclaim' END
           WHEN state IS NOT NULL AND NOT has_blob THEN 'audit'
           WHEN is_needed THEN CASE WHEN state IN ('waiting', 'due') THEN 'revive' END
           WHEN state = 'due' THEN 'claim'
           WHEN p.pass = 1 AND (state = 'live' OR (state IS NULL AND is_stored)) THEN 'retire' END AS action,
      -- Without a listing of the store, only the record of a deletion shows that a blob is gone.
      is_referenced AND is_known AND state IS DISTINCT FROM 'new'
        AND CASE WHEN r.lists_store THEN NOT is_stored ELSE state IS NULL END AS is_lost,
      -- Garbage that a run with force has approved counts neither for the share nor against it.
      coalesce(state NOT IN ('claimed', 'held'), is_stored) AND (is_needed OR NOT is_forced) AS counts,
      has_blob AND NOT is_needed AND state IS DISTINCT FROM 'new' AS is_doomed
    FROM facts
  ), stored_batches AS (
    INSERT INTO artifact_bloom.collector_batches
    SELECT r.id, row_number() OVER (ORDER BY rank, place) - 1, min(action), array_agg(digest ORDER BY digest)
    FROM (
      SELECT *, (row_number() OVER (PARTITION BY rank ORDER BY digest) - 1)
                / CASE WHEN action IN ('claim', 'reclaim') THEN r.batch_size ELSE 2000 END AS place
      FROM (SELECT digest, action FROM verdicts WHERE action IS NOT NULL
            UNION ALL
            -- The first pass has shown the losses that it knew.
            SELECT digest, CASE WHEN is_lost THEN 'lost' ELSE 'found' END FROM verdicts
            WHERE is_lost <> was_lost OR (is_lost AND p.pass = 1)) work,
           array_position('{revive,release,audit,found,lost,reclaim,claim,retire}'::text[], action) rank
    ) numbered GROUP BY rank, place
    RETURNING 1
  ), untouched AS MATERIALIZED (
    SELECT count(*) - (SELECT count(*) FROM verdicts WHERE state IN ('live', 'new'))
    FROM artifact_bloom.digests
    WHERE catalog_id = r.catalog_id AND added_version > 0 AND removed_version = artifact_bloom.never()
  )
  SELECT (SELECT count(*) FROM stored_batches),
         count(*) FILTER (WHERE is_referenced) + (TABLE untouched),
         count(*) FILTER (WHERE is_referenced AND is_stored AND NOT is_protected)
           + CASE WHEN r.lists_store THEN (TABLE untouched) ELSE 0 END,
         count(*) FILTER (WHERE is_referenced AND is_stored AND NOT is_protected AND NOT is_known),
         count(*) FILTER (WHERE is_referenced AND NOT is_stored AND NOT is_known),
         count(*) FILTER (WHERE counts) + (TABLE untouched),
         count(*) FILTER (WHERE counts AND is_doomed),
         count(*) FILTER (WHERE counts AND was_present) + (TABLE untouched),
         count(*) FILTER (WHERE counts AND was_present AND is_doomed),
         count(*) FILTER (WHERE was_present) + (TABLE untouched),
         count(*) FILTER (WHERE was_present AND action = 'audit'),
         count(*) FILTER (WHERE is_lost),
         count(*) FILTER (WHERE action = 'audit' OR (is_lost AND NOT was_lost)),
         count(*) FILTER (WHERE action = 'reclaim'),
         count(*) FILTER (WHERE state = 'held')
  FROM verdicts
$$;

-- Compares the listings with the catalog. `sent` is how many digests the last of them has. The run
-- goes on to the task 'list_again' if the store seems to lack a blob, and otherwise to 'planned'.
CREATE OR REPLACE FUNCTION artifact_bloom.plan_pass(
  c artifact_bloom.catalogs, r artifact_bloom.collector_runs,
  INOUT p artifact_bloom.collector_progress, sent bigint) LANGUAGE plpgsql AS $$
DECLARE
  staged bigint := (SELECT coalesce(sum(digest_count), 0) FROM artifact_bloom.collector_listings
                    WHERE run = r.id AND step >= p.pass_step);
  k artifact_bloom.collections;
  due_before timestamptz := p.pass_began_at - r.grace;
  plan record;
  -- The actions that a refused run still takes.
  allowed text[];
  with_force constant text := 'if that is right, use --force (force in a client)';
BEGIN
  IF staged - p.listed_count <> sent THEN
    RAISE 'the database holds % of the % digests of a listing, as after a crash; collect again',
      staged, p.listed_count::numeric + sent USING ERRCODE = 'AB009';
  END IF;
  p.listed_count := staged;
  SELECT * INTO k FROM artifact_bloom.collections WHERE catalog_id = c.id;
  IF r.grace = '0' THEN
    due_before := 'infinity';
  ELSIF p.is_restored OR p.adopts OR k.grace_began_at > due_before THEN
    due_before := '-infinity';
  END IF;
  DELETE FROM artifact_bloom.collector_batches WHERE run = r.id;
  plan := artifact_bloom.store_batches(r, p, due_before, coalesce(k.forced_retirement, 0), r.id || ARRAY(
    SELECT id FROM artifact_bloom.collector_runs other
    WHERE catalog_id = c.id AND artifact_bloom.claims_held_until(other) > now()));
  IF r.lists_store AND p.task = 'list' AND plan.doubtful > 0 THEN
    p.task := 'list_again';
    RETURN;
  END IF;

  DELETE FROM artifact_bloom.collector_listings WHERE run = r.id;
  p.task := 'planned';
  p.batch := 0;
  p.batch_count := plan.batches;
  p.audits := r.lists_store;
  p.lost := plan.lost;
  p.old_claims := p.old_claims + plan.old_claims;
  p.held_claims := greatest(plan.held_claims - p.failed, 0);
  p.uncatalogued := plan.uncatalogued;
  p.unknown_references := plan.unknown_references;
  p.is_foreign := NOT p.is_store_confirmed AND 2 * plan.uncatalogued > plan.in_use;
  IF p.is_foreign THEN
    allowed := '{}';
    p.refusal := format(
      'catalog %s knows only %s of the %s blobs that are both referenced and stored, so it does not '
      'seem to be this store''s; name the catalog that the uploaders use, or first fill this one with '
      '''artifact-bloom add --from''', c.name, plan.in_use - plan.uncatalogued, plan.in_use);
  ELSIF r.force THEN
    RETURN;
  ELSIF 100 * plan.missing > r.most_percent * plan.auditable THEN
    allowed := '{revive}';
    p.refusal := format(
      'the store lacks %s of the %s digests of catalog %s, more than %s%%, as it would with a wrong '
      'store or layout; %s to make them absent', plan.missing, plan.auditable, c.name, r.most_percent,
      with_force);
  ELSE
    allowed := '{revive,audit,found,lost}';
    p.refusal := CASE
      WHEN plan.referenced = 0 AND plan.doomed_blobs > 0
        THEN format('the listing of references is empty, so that every blob would be garbage; %s', with_force)
      WHEN 100 * plan.doomed_entries > r.most_percent * plan.entries
        THEN format('the listing of references leaves out %s of %s digests, more than %s%%; %s',
                    plan.doomed_entries, plan.entries, r.most_percent, with_force)
      WHEN 100 * plan.doomed_blobs > r.most_percent * plan.blobs
        THEN format('the listing of references leaves out %s of the store''s %s blobs, more than %s%%; %s',
                    plan.doomed_blobs, plan.blobs, r.most_percent, with_force) END;
  END IF;
  IF p.refusal IS NOT NULL AND NOT r.is_dry_run THEN
    p.audits := p.audits AND 'audit' = ANY (allowed);
    DELETE FROM artifact_bloom.collector_batches WHERE run = r.id AND action <> ALL (allowed);
  END IF;
END $$;
