-- The life of a collector's run. A catalog has one run at a time, and any number of dry runs. A call
-- that needs both locks takes the catalog's first, and then the run's.

-- The caller's run, or else the error AB009. With `locks`, no other run can begin before the commit.
CREATE OR REPLACE FUNCTION artifact_bloom.find_run(c artifact_bloom.catalogs, wanted bytea,
                                                   locks boolean)
RETURNS artifact_bloom.collector_runs LANGUAGE plpgsql AS $$
DECLARE
  r artifact_bloom.collector_runs;
  refusal text := artifact_bloom.why_not_collectable(c);
  cause text;
BEGIN
  IF refusal IS NOT NULL THEN RAISE '%', refusal USING ERRCODE = 'AB004'; END IF;
  PERFORM artifact_bloom.check_collection_restored(), artifact_bloom.commit_durably();
  IF locks THEN
    PERFORM FROM artifact_bloom.collector_runs WHERE catalog_id = c.id AND run_id = wanted FOR UPDATE;
  END IF;
  SELECT * INTO r FROM artifact_bloom.collector_runs WHERE catalog_id = c.id AND run_id = wanted;
  cause := CASE
    WHEN r.id IS NULL THEN 'it ended long ago, or the catalog was restored or made anew'
    WHEN r.stop_cause IS NOT NULL THEN r.stop_cause
    WHEN r.ends_by <= clock_timestamp() THEN 'it has reached its longest life'
    WHEN artifact_bloom.is_restored(c)
         AND NOT (SELECT is_restored FROM artifact_bloom.collector_progress WHERE run = r.id)
      THEN 'the catalog was restored' END;
  IF cause IS NOT NULL THEN
    RAISE 'this collection of catalog % is over: %', c.name, cause USING ERRCODE = 'AB009';
  END IF;
  RETURN r;
END $$;

-- Whether a run seems to be going on. This is for status and pruning. It depends on the database's
-- clock, so it never decides whether another run may begin.
CREATE OR REPLACE FUNCTION artifact_bloom.is_alive(r artifact_bloom.collector_runs) RETURNS boolean
LANGUAGE sql STABLE AS $$
  SELECT r.stop_cause IS NULL AND r.ends_by > now() AND r.renewed_at + 1.5 * r.ttl > now()
$$;

-- Until when no other run may end this run's claims. Nothing can stop a late delete of the user's
-- own, so the claims of a run that fell silent while it was deleting are kept for a day.
CREATE OR REPLACE FUNCTION artifact_bloom.claims_held_until(r artifact_bloom.collector_runs)
RETURNS timestamptz LANGUAGE sql STABLE AS $$
  SELECT CASE WHEN r.is_deleting THEN r.renewed_at + interval '24 hours' ELSE '-infinity' END
$$;

-- How much longer a collector must wait before it succeeds run `other`, which it has seen go without
-- a renewal for `watched`. That time is measured by the collector itself, so that no step of a clock
-- can make a living run look dead, or a dead one alive.
CREATE OR REPLACE FUNCTION artifact_bloom.wait_for_run(c artifact_bloom.catalogs,
                                                       other artifact_bloom.collector_runs,
                                                       watched interval)
RETURNS interval LANGUAGE sql AS $$
  SELECT CASE
    -- A collector begins no delete later than its ttl after its last renewal.
    WHEN NOT other.has_ended THEN 1.5 * other.ttl - watched
    -- A delete of the user's own that has failed may still take effect for a moment.
    WHEN other.fence = 'none' AND c.claimed_count > 0
      THEN other.ttl / 2 - greatest(watched, clock_timestamp() - other.renewed_at)
    ELSE interval '0' END
$$;

-- Begins a run, or else says how long to go on watching the last one. A caller that asks again passes
-- on `other_renewals`, which tells a collector that is alive from one that has died.
CREATE OR REPLACE FUNCTION artifact_bloom.begin_collection(
  catalog text, new_id bytea, holder text, fence text, lists_store boolean, is_dry_run boolean,
  force boolean, may_adopt boolean, takes_over boolean, most_percent integer, batch_size integer,
  ttl interval, grace interval, longest_wait interval, longest_life interval,
  other_renewals bigint, watched interval)
RETURNS artifact_bloom.run_report
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  other artifact_bloom.collector_runs;
  r artifact_bloom.collector_runs;
  p artifact_bloom.collector_progress;
  report artifact_bloom.run_report;
BEGIN
  PERFORM pg_advisory_xact_lock(1094862389, c.id);
  IF EXISTS (SELECT FROM artifact_bloom.collector_runs WHERE catalog_id = c.id AND run_id = new_id)
     OR artifact_bloom.why_not_collectable(c) IS NOT NULL THEN
    RETURN artifact_bloom.report_run(artifact_bloom.find_run(c, new_id, false));
  ELSIF artifact_bloom.needs_audit(c) AND NOT lists_store THEN
    RAISE '%', artifact_bloom.restore_advice(c) USING ERRCODE = 'AB004';
  END IF;

  IF NOT is_dry_run THEN
    SELECT * INTO other FROM artifact_bloom.collector_runs
    WHERE catalog_id = c.id AND is_newest FOR UPDATE;
    IF other.stop_cause IS NULL AND other.renewals > other_renewals THEN
      RAISE 'another collector is running on catalog %: %; wait for it to end', c.name, other.holder
        USING ERRCODE = 'AB004';
    END IF;
    IF other.renewals IS DISTINCT FROM other_renewals THEN watched := '0'; END IF;
    report.wait_ms := ceil(1000 * extract(epoch FROM artifact_bloom.wait_for_run(c, other, watched)));
    IF other.id IS NOT NULL AND report.wait_ms > 0 THEN
      report.task := 'watch';
      report.other_renewals := other.renewals;
      RETURN report;
    END IF;
    UPDATE artifact_bloom.collector_runs
    SET is_newest = false, is_deleting = is_deleting AND NOT takes_over,
        stop_cause = coalesce(stop_cause, 'another took over when it was not renewed in time')
    WHERE catalog_id = c.id AND (is_newest OR (is_deleting AND takes_over));
  END IF;

  INSERT INTO artifact_bloom.collector_runs
    (catalog_id, run_id, holder, fence, lists_store, is_dry_run, force, may_adopt, most_percent,
     batch_size, ttl, grace, longest_wait, add_refusal, ends_by, began_version, is_newest)
  VALUES (c.id, new_id, holder, fence, lists_store, is_dry_run, force, may_adopt, most_percent,
          batch_size, ttl, grace, longest_wait,
          greatest(grace, (SELECT retention FROM artifact_bloom.settings)),
          clock_timestamp() + longest_life, c.version, NOT is_dry_run)
  RETURNING * INTO r;
  INSERT INTO artifact_bloom.collector_progress (run, is_restored, has_unknown_predecessor)
  VALUES (r.id, artifact_bloom.is_restored(c), artifact_bloom.needs_audit(c) OR EXISTS (
    SELECT FROM artifact_bloom.collections WHERE catalog_id = c.id AND has_forgotten_runs))
  RETURNING * INTO p;
  PERFORM artifact_bloom.save_progress(artifact_bloom.first_task(c, r, p));
  RETURN artifact_bloom.report_run(artifact_bloom.find_run(c, new_id, false));
END $$;

-- This succeeds after the ttl too, for as long as no other run has begun.
CREATE OR REPLACE FUNCTION artifact_bloom.renew_collection(catalog text, wanted bytea)
RETURNS artifact_bloom.run_report
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  report artifact_bloom.run_report;
BEGIN
  PERFORM artifact_bloom.find_run(c, wanted, true);
  UPDATE artifact_bloom.collector_runs SET renewals = renewals + 1, renewed_at = clock_timestamp()
  WHERE catalog_id = c.id AND run_id = wanted;
  RETURN report;
END $$;

-- Ends a run at any point, also one that was stopped or succeeded by another. Rule 9: what it has
-- retired or claimed stays so, for the next run.
CREATE OR REPLACE FUNCTION artifact_bloom.end_collection(catalog text, wanted bytea,
                                                         deletes_have_ended boolean)
RETURNS artifact_bloom.run_report
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  r artifact_bloom.collector_runs;
  report artifact_bloom.run_report;
BEGIN
  PERFORM artifact_bloom.commit_durably();
  UPDATE artifact_bloom.collector_runs
  SET has_ended = true, stop_cause = coalesce(stop_cause, 'it has ended'),
      is_deleting = is_deleting AND NOT deletes_have_ended, renewed_at = clock_timestamp()
  WHERE catalog_id = c.id AND run_id = wanted AND NOT has_ended RETURNING * INTO r;
  IF FOUND AND NOT r.is_dry_run THEN
    SELECT retired, revived, deleted, missing
    INTO report.retired, report.revived, report.deleted, report.missing
    FROM artifact_bloom.collector_progress WHERE run = r.id;
  END IF;
  RETURN report;
END $$;

-- Forgets the listings and plans of runs that are over, and after an hour the runs themselves.
CREATE OR REPLACE FUNCTION artifact_bloom.prune_runs() RETURNS void LANGUAGE sql AS $$
  DELETE FROM artifact_bloom.collector_runs r
  WHERE (stop_cause IS NOT NULL OR ends_by < now()) AND renewed_at < now() - interval '1 hour'
    AND artifact_bloom.claims_held_until(r) < now();
  DELETE FROM artifact_bloom.collector_progress
  WHERE run NOT IN (SELECT id FROM artifact_bloom.collector_runs);
  DELETE FROM artifact_bloom.collector_listings WHERE run NOT IN (
    SELECT id FROM artifact_bloom.collector_runs WHERE stop_cause IS NULL AND ends_by >= now());
  DELETE FROM artifact_bloom.collector_batches WHERE run NOT IN (
    SELECT id FROM artifact_bloom.collector_runs WHERE stop_cause IS NULL AND ends_by >= now())
$$;

-- One row for each catalog that has ever had a lease or a collection, or has a run going on. Times
-- are milliseconds.
CREATE OR REPLACE FUNCTION artifact_bloom.collection_states()
RETURNS TABLE (name text, open_leases bigint, oldest_lease_ms bigint, retired bigint, claimed bigint,
               lost bigint, deleted_total bigint, succeeded_at bigint, refusal text, held_ms bigint,
               collector text, run_ms bigint, phase text, task_ms bigint)
LANGUAGE plpgsql STABLE SET jit = off AS $$
BEGIN
  -- Every server calls this each second, and PL/pgSQL keeps the plan.
  RETURN QUERY
  SELECT c.name, coalesce(l.open_count, 0),
         greatest(1000 * extract(epoch FROM now() - l.first_opened_at), 0)::bigint,
         c.retired_count, c.claimed_count, c.lost_count, k.deleted_total,
         (1000 * extract(epoch FROM k.succeeded_at))::bigint, k.refusal,
         (SELECT 1000 * extract(epoch FROM max(artifact_bloom.claims_held_until(silent)) - now())
          FROM artifact_bloom.collector_runs silent
          WHERE c.claimed_count > 0 AND silent.catalog_id = c.id AND silent.fence = 'none'
            AND artifact_bloom.claims_held_until(silent) > now()
            AND NOT artifact_bloom.is_alive(silent))::bigint,
         r.holder, greatest(1000 * extract(epoch FROM now() - r.began_at), 0)::bigint,
         CASE WHEN p.task IN ('list', 'list_again') THEN 'listing'
              WHEN p.task = 'delete' THEN 'deleting'
              WHEN p.task = 'await_leases' THEN 'waiting'
              WHEN p.pass = 0 THEN 'starting'
              WHEN p.pass > 0 THEN 'updating' END,
         greatest(1000 * extract(epoch FROM now() - p.task_began_at), 0)::bigint
  FROM artifact_bloom.catalogs c
  LEFT JOIN artifact_bloom.collections k ON k.catalog_id = c.id
  LEFT JOIN (SELECT catalog_id, count(*) AS open_count, min(opened_at) AS first_opened_at
             FROM artifact_bloom.leases WHERE ended_at IS NULL AND expires_at > now()
             GROUP BY catalog_id) l ON l.catalog_id = c.id
  LEFT JOIN artifact_bloom.collector_runs r
    ON r.catalog_id = c.id AND r.is_newest AND artifact_bloom.is_alive(r)
  LEFT JOIN artifact_bloom.collector_progress p ON p.run = r.id
  -- The last two are why_not_collectable, which is too slow to call for thousands of catalogs.
  WHERE (k.catalog_id IS NOT NULL OR r.id IS NOT NULL)
    AND c.name NOT IN (SELECT a.catalog FROM artifact_bloom.attachments a)
    AND c.id NOT IN (SELECT f.catalog_id FROM artifact_bloom.feeds f);
END $$;
