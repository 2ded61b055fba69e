-- The life of a collector's run. A catalog has one run at a time, and every step checks the run's
-- id. A step that needs both locks takes the catalog's first, and then the run's.

-- The caller's run, or else the error AB009. With `locks`, no other run can begin before the commit.
CREATE OR REPLACE FUNCTION artifact_bloom.find_run(c artifact_bloom.catalogs, id bytea, locks boolean)
RETURNS artifact_bloom.collector_runs LANGUAGE plpgsql AS $$
DECLARE
  r artifact_bloom.collector_runs;
  refusal text := artifact_bloom.why_not_collectable(c);
BEGIN
  IF refusal IS NOT NULL THEN RAISE '%', refusal USING ERRCODE = 'AB004'; END IF;
  PERFORM artifact_bloom.check_collection_restored(), artifact_bloom.commit_durably();
  IF locks THEN PERFORM FROM artifact_bloom.collector_runs WHERE catalog_id = c.id FOR UPDATE; END IF;
  SELECT * INTO r FROM artifact_bloom.collector_runs
  WHERE catalog_id = c.id AND run_id = id AND phase <> 'ended';
  IF NOT FOUND THEN
    RAISE 'this collection of catalog % is over: it was revoked, or another took over when it was not renewed in time',
      c.name USING ERRCODE = 'AB009';
  END IF;
  RETURN r;
END $$;

-- The catalog's head and the run's counts, as they are now.
CREATE OR REPLACE FUNCTION artifact_bloom.report_run(c artifact_bloom.catalogs)
RETURNS artifact_bloom.run_report LANGUAGE plpgsql AS $$
DECLARE
  report artifact_bloom.run_report;
BEGIN
  SELECT head.version, head.commit_id, r.batch_count, r.garbage_count, r.old_claim_count, r.retired,
         r.revived, r.deleted, r.cleared_retirement
  INTO report.version, report.commit_id, report.batch_count, report.garbage_count,
       report.old_claim_count, report.retired, report.revived, report.deleted,
       report.cleared_retirement
  FROM artifact_bloom.catalogs head, artifact_bloom.collector_runs r
  WHERE head.id = c.id AND r.catalog_id = c.id;
  RETURN report;
END $$;

-- A collector begins no delete later than `ttl` after its last renewal. A delete that it had begun
-- by then gets half as long again to land, before another run may finish the same claim.
CREATE OR REPLACE FUNCTION artifact_bloom.exclusive_time(ttl interval) RETURNS interval
LANGUAGE sql IMMUTABLE AS 'SELECT ttl * 1.5';

-- Begins a run, or else says how long the last one is still exclusive. A caller that asks again
-- passes on `other_renewals`, which tells a collector that is alive from one that has died.
CREATE OR REPLACE FUNCTION artifact_bloom.begin_collection(
  catalog text, id bytea, holder text, ttl interval, batch_size integer, other_renewals bigint)
RETURNS artifact_bloom.run_report
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  other artifact_bloom.collector_runs;
  report artifact_bloom.run_report;
BEGIN
  DELETE FROM artifact_bloom.collector_runs
  WHERE catalog_id = c.id AND run_id <> id AND exclusive_until <= clock_timestamp();
  INSERT INTO artifact_bloom.collector_runs
  VALUES (c.id, id, 'listing', holder, ttl, batch_size, c.version,
          clock_timestamp() + artifact_bloom.exclusive_time(ttl))
  ON CONFLICT DO NOTHING;
  SELECT * INTO other FROM artifact_bloom.collector_runs WHERE catalog_id = c.id AND run_id <> id;
  IF NOT FOUND THEN
    PERFORM artifact_bloom.find_run(c, id, true);
    RETURN artifact_bloom.report_run(c);
  ELSIF other.phase <> 'ended' AND other.renewals > other_renewals THEN
    RAISE 'another collector is running on catalog %: %; wait for it to end', c.name, other.holder
      USING ERRCODE = 'AB004';
  END IF;
  report.wait_ms := greatest(1000 * extract(epoch FROM other.exclusive_until - clock_timestamp()), 1);
  report.other_renewals := other.renewals;
  RETURN report;
END $$;

-- This succeeds after the deadline too, for as long as no other run has begun.
CREATE OR REPLACE FUNCTION artifact_bloom.renew_collection(catalog text, id bytea)
RETURNS artifact_bloom.run_report
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
BEGIN
  PERFORM artifact_bloom.find_run(c, id, true);
  UPDATE artifact_bloom.collector_runs
  SET renewals = renewals + 1, exclusive_until = clock_timestamp() + artifact_bloom.exclusive_time(ttl)
  WHERE catalog_id = c.id;
  RETURN artifact_bloom.report_run(c);
END $$;

-- Ends a run at any point. Rule 9: what it has retired or claimed stays so, for the next run. That
-- may begin at once, unless a delete failed: a failed delete may still land.
CREATE OR REPLACE FUNCTION artifact_bloom.end_collection(catalog text, id bytea)
RETURNS artifact_bloom.run_report
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  report artifact_bloom.run_report;
BEGIN
  PERFORM artifact_bloom.commit_durably();
  PERFORM FROM artifact_bloom.collector_runs WHERE catalog_id = c.id AND run_id = id FOR UPDATE;
  IF NOT FOUND THEN RETURN report; END IF;
  -- The catalog's row is read again, since a claim may have committed while this waited.
  UPDATE artifact_bloom.collector_runs r
  SET phase = 'ended', exclusive_until = CASE
        WHEN head.claimed_count = 0 THEN clock_timestamp()
        ELSE least(r.exclusive_until, clock_timestamp() + artifact_bloom.exclusive_time(r.ttl) - r.ttl) END
  FROM artifact_bloom.catalogs head WHERE r.catalog_id = c.id AND head.id = c.id;
  RETURN artifact_bloom.report_run(c);
END $$;

-- Rule 3: finds the last retirement that no open lease holds up, and counts the leases that hold up
-- later ones. A lease that this does not see yet will read a version after all of them (rule 1).
CREATE OR REPLACE FUNCTION artifact_bloom.check_leases(catalog text, id bytea, seen_version bigint,
                                                       seen_commit bytea)
RETURNS artifact_bloom.run_report
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  cleared bigint;
  awaited bigint;
  report artifact_bloom.run_report;
BEGIN
  PERFORM artifact_bloom.find_run(c, id, true);
  PERFORM artifact_bloom.confirm_seen(c, seen_version, seen_commit), artifact_bloom.expire_leases(c.id);
  -- The leases are read after the catalog's row, so every retirement in `c` has committed.
  SELECT least(min(last_retirement), c.last_retirement), count(*) INTO cleared, awaited
  FROM artifact_bloom.leases
  WHERE catalog_id = c.id AND ended_at IS NULL AND last_retirement < c.last_retirement;
  UPDATE artifact_bloom.collector_runs SET cleared_retirement = greatest(cleared_retirement, cleared)
  WHERE catalog_id = c.id;
  report := artifact_bloom.report_run(c);
  report.awaited_leases := awaited;
  RETURN report;
END $$;
