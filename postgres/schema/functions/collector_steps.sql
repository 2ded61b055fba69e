-- The order of a collection's steps. The collector does one task at a time, and then asks for the
-- next. Task in collection.proto explains them from its side. They come in this order:
--
--   read_marker, fence    if the collector reaches the store itself
--   pause                 otherwise, if a restore may have hidden a collector that is still deleting
--   list                  a pass begins
--   list_again            if the store seemed to lack a blob
--   planned               the listings are compared; no lock was held for that
--   write_marker          in the first pass, if the collector reaches the store itself
--   proceed, delete, show_lost, show_to_retire, show_to_delete     one for each batch
--   await_leases          without a grace: until a second pass may delete what the first retired
--   done

CREATE OR REPLACE FUNCTION artifact_bloom.save_progress(p artifact_bloom.collector_progress)
RETURNS void LANGUAGE sql AS $$
  DELETE FROM artifact_bloom.collector_progress WHERE run = p.run;
  INSERT INTO artifact_bloom.collector_progress SELECT p.*
$$;

-- The catalog's head, the run's present task and its counts.
CREATE OR REPLACE FUNCTION artifact_bloom.report_run(r artifact_bloom.collector_runs)
RETURNS artifact_bloom.run_report LANGUAGE plpgsql AS $$
DECLARE
  c artifact_bloom.catalogs := (SELECT head FROM artifact_bloom.catalogs head WHERE id = r.catalog_id);
  p artifact_bloom.collector_progress :=
    (SELECT saved FROM artifact_bloom.collector_progress saved WHERE run = r.id);
  named bytea[] := (SELECT digests FROM artifact_bloom.collector_batches
                    WHERE run = r.id AND number = p.batch AND p.task ~ '^(delete|show)');
  pause interval := CASE p.task
    WHEN 'pause' THEN 1.5 * r.ttl
    WHEN 'await_leases' THEN least(greatest((clock_timestamp() - p.task_began_at) / 4, '20ms'), '1s') END;
  -- A dry run shows its plan even if a real one would be refused.
  only_warns boolean := r.is_dry_run AND p.pass > 0;
BEGIN
  RETURN ROW(
    c.version, c.commit_id, p.step,
    CASE WHEN p.task IN ('pause', 'planned', 'await_leases') THEN 'proceed'
         WHEN p.task = 'list_again' THEN 'list' ELSE p.task END,
    CASE p.task WHEN 'delete' THEN artifact_bloom.claimed_among(c, named)
                ELSE (SELECT string_agg(one, ''::bytea) FROM unnest(named) one) END,
    CASE p.task WHEN 'write_marker' THEN artifact_bloom.marker_text(c) END,
    1000 * extract(epoch FROM pause), NULL, p.has_unknown_predecessor, NULL,
    CASE WHEN p.task = 'done' AND NOT only_warns THEN p.refusal END,
    CASE WHEN only_warns THEN p.refusal END, p.batch, p.batch_count, p.retired, p.revived,
    p.deleted, p.missing, p.lost, p.failed, p.old_claims, p.held_claims, p.uncatalogued,
    p.unknown_references, p.awaited_leases, c.retired_count)::artifact_bloom.run_report;
END $$;

-- Rule 3: finds the last retirement that no open lease holds up, and counts the leases that hold up
-- later ones. A lease that this does not see yet will read a version after all of them (rule 1).
CREATE OR REPLACE FUNCTION artifact_bloom.check_leases(c artifact_bloom.catalogs,
                                                       INOUT p artifact_bloom.collector_progress)
LANGUAGE plpgsql AS $$
BEGIN
  PERFORM artifact_bloom.expire_leases(c.id);
  -- The leases are read after the catalog's row, so every retirement in `c` has committed.
  SELECT least(min(last_retirement), c.last_retirement), count(*)
  INTO p.cleared_retirement, p.awaited_leases FROM artifact_bloom.leases
  WHERE catalog_id = c.id AND ended_at IS NULL AND last_retirement < c.last_retirement;
END $$;

-- Rule 4: what a pass may delete is settled here, before its listing is asked for.
CREATE OR REPLACE FUNCTION artifact_bloom.begin_pass(c artifact_bloom.catalogs,
                                                     INOUT p artifact_bloom.collector_progress)
LANGUAGE plpgsql AS $$
BEGIN
  p := artifact_bloom.check_leases(c, p);
  p.task := 'list';
  p.pass := p.pass + 1;
  p.pass_step := p.step;
  p.pass_began_at := clock_timestamp();
  p.pass_version := c.version;
  p.listed_count := 0;
END $$;

CREATE OR REPLACE FUNCTION artifact_bloom.first_task(
  c artifact_bloom.catalogs, r artifact_bloom.collector_runs,
  INOUT p artifact_bloom.collector_progress) LANGUAGE plpgsql AS $$
BEGIN
  p.step := 1;
  IF r.fence <> 'none' THEN
    p.task := 'read_marker';
  ELSIF p.has_unknown_predecessor AND NOT r.is_dry_run THEN
    p.task := 'pause';
  ELSE
    p := artifact_bloom.begin_pass(c, p);
  END IF;
END $$;

-- Ends the run's work, and records for `status` how it went. A refusal is recorded only if the
-- catalog is a collected one, since otherwise the run may have been meant for another.
CREATE OR REPLACE FUNCTION artifact_bloom.finish_run(
  c artifact_bloom.catalogs, r artifact_bloom.collector_runs,
  INOUT p artifact_bloom.collector_progress) LANGUAGE plpgsql AS $$
BEGIN
  p.task := 'done';
  IF r.is_dry_run THEN RETURN; END IF;
  p.lost := c.lost_count;
  UPDATE artifact_bloom.collections
  SET refusal = coalesce(p.refusal, ''),
      succeeded_at = CASE WHEN p.refusal IS NULL AND p.failed = 0 THEN clock_timestamp() ELSE succeeded_at END
  WHERE catalog_id = c.id;
END $$;

-- Waits until the leases have ended that hold up what is retired, and then begins the second pass.
CREATE OR REPLACE FUNCTION artifact_bloom.await_leases(
  c artifact_bloom.catalogs, r artifact_bloom.collector_runs,
  INOUT p artifact_bloom.collector_progress) LANGUAGE plpgsql AS $$
DECLARE
  waited interval := CASE p.task WHEN 'await_leases' THEN clock_timestamp() - p.task_began_at ELSE '0' END;
BEGIN
  p := artifact_bloom.check_leases(c, p);
  IF p.awaited_leases > 0 AND coalesce(waited < r.longest_wait, true) THEN
    p.task := 'await_leases';
  ELSE
    p := artifact_bloom.begin_pass(c, p);
  END IF;
END $$;

-- Takes the plan's next batch, or ends the pass if there is none.
CREATE OR REPLACE FUNCTION artifact_bloom.next_batch(
  c artifact_bloom.catalogs, r artifact_bloom.collector_runs,
  INOUT p artifact_bloom.collector_progress) LANGUAGE plpgsql AS $$
DECLARE
  b artifact_bloom.collector_batches;
BEGIN
  SELECT * INTO b FROM artifact_bloom.collector_batches WHERE run = r.id AND number >= p.batch
  ORDER BY number LIMIT 1;
  p.batch := coalesce(b.number, p.batch_count);
  -- Reads need not wait for the deletes, which may take long.
  IF (p.is_restored OR p.adopts) AND p.audits AND NOT r.is_dry_run
     AND coalesce(b.action NOT IN ('revive', 'release', 'audit'), true) THEN
    PERFORM artifact_bloom.note_agreement(c, r.id), pg_notify('artifact_bloom', c.name);
    p.is_restored := false;
    p.adopts := false;
  END IF;

  IF b.number IS NOT NULL THEN
    p := CASE WHEN r.is_dry_run THEN artifact_bloom.show_batch(p, b)
              ELSE artifact_bloom.run_batch(c, r, p, b) END;
  ELSIF r.grace = '0' AND p.pass = 1 AND c.retired_count > 0 AND p.refusal IS NULL AND p.failed = 0
        AND NOT r.is_dry_run THEN
    p := artifact_bloom.await_leases(c, r, p);
  ELSE
    p := artifact_bloom.finish_run(c, r, p);
  END IF;
END $$;

-- What follows a plan, before its first batch.
CREATE OR REPLACE FUNCTION artifact_bloom.accept_plan(
  c artifact_bloom.catalogs, r artifact_bloom.collector_runs,
  INOUT p artifact_bloom.collector_progress) LANGUAGE plpgsql AS $$
BEGIN
  IF NOT r.is_dry_run AND NOT p.is_foreign THEN
    -- An empty catalog has nothing to audit, and must not become unreadable by what follows.
    IF p.is_restored AND NOT artifact_bloom.needs_audit(c) THEN
      PERFORM artifact_bloom.note_agreement(c, r.id);
      p.is_restored := false;
    END IF;
    -- A restored catalog can be read for as long as it has never been collected.
    IF p.is_restored THEN PERFORM artifact_bloom.touch_catalog(c.name); END IF;
    PERFORM artifact_bloom.note_collected(c);
  END IF;
  IF NOT r.is_dry_run AND p.refusal IS NULL AND p.pass = 1 AND r.fence <> 'none' THEN
    UPDATE artifact_bloom.collections SET grace_began_at = clock_timestamp()
    WHERE catalog_id = c.id AND p.adopts;
    PERFORM artifact_bloom.prepare_marker(c, p);
    p.task := 'write_marker';
  ELSE
    p := artifact_bloom.next_batch(c, r, p);
  END IF;
END $$;

-- Chooses the task after the one that the collector has done.
CREATE OR REPLACE FUNCTION artifact_bloom.next_task(
  c artifact_bloom.catalogs, r artifact_bloom.collector_runs,
  INOUT p artifact_bloom.collector_progress, marker bytea) LANGUAGE plpgsql AS $$
BEGIN
  CASE p.task
    WHEN 'read_marker' THEN
      p := artifact_bloom.check_marker(c, r, p, marker);
      IF p.refusal IS NOT NULL THEN
        p := artifact_bloom.finish_run(c, r, p);
      ELSIF r.is_dry_run THEN
        p := artifact_bloom.begin_pass(c, p);
      ELSE
        p.task := 'fence';
        p.has_unknown_predecessor := p.has_unknown_predecessor OR EXISTS (
          SELECT FROM artifact_bloom.collector_runs
          WHERE catalog_id = c.id AND is_deleting AND fence = r.fence);
      END IF;
    WHEN 'fence', 'pause' THEN
      UPDATE artifact_bloom.collector_runs SET is_deleting = false
      WHERE catalog_id = c.id AND is_deleting AND fence = r.fence AND fence <> 'none';
      UPDATE artifact_bloom.collections SET has_forgotten_runs = false WHERE catalog_id = c.id;
      p := artifact_bloom.begin_pass(c, p);
    WHEN 'planned' THEN p := artifact_bloom.accept_plan(c, r, p);
    WHEN 'write_marker' THEN
      PERFORM artifact_bloom.accept_marker(c);
      p.is_store_confirmed := true;
      p := artifact_bloom.next_batch(c, r, p);
    WHEN 'await_leases' THEN p := artifact_bloom.await_leases(c, r, p);
    ELSE
      DELETE FROM artifact_bloom.collector_batches WHERE run = r.id AND number = p.batch;
      p := artifact_bloom.next_batch(c, r, p);
  END CASE;
  IF r.force AND NOT r.is_dry_run AND p.task IN ('proceed', 'done') AND p.refusal IS NULL THEN
    UPDATE artifact_bloom.collections
    SET forced_retirement = (SELECT last_retirement FROM artifact_bloom.catalogs WHERE id = c.id)
    WHERE catalog_id = c.id;
  END IF;
END $$;

-- The collector has done the task of step `done_step`. If that is an earlier step, as when a call is
-- sent again, this changes nothing, and returns the present task.
CREATE OR REPLACE FUNCTION artifact_bloom.continue_collection(
  catalog text, wanted bytea, done_step bigint, seen_version bigint, seen_commit bytea, sent bigint,
  gone bytea[], marker bytea, stops boolean) RETURNS artifact_bloom.run_report
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  r artifact_bloom.collector_runs := artifact_bloom.find_run(c, wanted, false);
  p artifact_bloom.collector_progress;
  done_task text;
BEGIN
  PERFORM pg_advisory_xact_lock(1094862388, (r.id % 2147483647)::integer);
  SELECT * INTO p FROM artifact_bloom.collector_progress WHERE run = r.id;
  PERFORM artifact_bloom.confirm_seen(c, seen_version, seen_commit);
  IF done_step > p.step THEN
    RAISE 'this collection of catalog % has no step %, as after a restore or a failover; start again',
      c.name, done_step USING ERRCODE = 'AB009';
  ELSIF done_step < p.step OR p.task = 'done' THEN
    RETURN artifact_bloom.report_run(r);
  END IF;

  done_task := p.task;
  p.step := p.step + 1;
  IF p.task IN ('list', 'list_again') AND NOT stops THEN
    -- The run's row stays unlocked while this sorts, so that the collector can renew it.
    p := artifact_bloom.plan_pass(c, r, p, sent);
    r := artifact_bloom.find_run(c, wanted, true);
  ELSE
    IF NOT r.is_dry_run THEN c := artifact_bloom.lock_catalog(catalog); END IF;
    r := artifact_bloom.find_run(c, wanted, true);
    IF p.task = 'delete' THEN
      p := artifact_bloom.finish_deletes(c, r, p, gone);
      SELECT * INTO c FROM artifact_bloom.catalogs WHERE id = r.catalog_id;
    END IF;
    IF stops THEN p.task := 'done'; ELSE p := artifact_bloom.next_task(c, r, p, marker); END IF;
    UPDATE artifact_bloom.collector_runs SET is_deleting = (p.task = 'delete')
    WHERE catalog_id = c.id AND run_id = wanted AND is_deleting <> (p.task = 'delete');
  END IF;
  IF p.task <> done_task OR p.task <> 'await_leases' THEN p.task_began_at := clock_timestamp(); END IF;
  PERFORM artifact_bloom.save_progress(p);
  RETURN artifact_bloom.report_run(r);
END $$;
