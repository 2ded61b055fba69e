-- An import is staged in chunks, without a lock or an open transaction, and applied as one version.
-- While it is applied, its plan (the digests that it would change) is staged too, under the id ~id.

CREATE OR REPLACE FUNCTION artifact_bloom.stage_import(id bigint, purpose text, digests bytea[])
RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  INSERT INTO artifact_bloom.import_chunks VALUES (id, purpose, cardinality(digests), digests)
$$;

CREATE OR REPLACE FUNCTION artifact_bloom.discard_import(id bigint) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  DELETE FROM artifact_bloom.import_chunks WHERE import_id IN (id, ~id);
  DELETE FROM artifact_bloom.import_parts WHERE import_id = id
$$;

CREATE OR REPLACE FUNCTION artifact_bloom.staged(id bigint, wanted text) RETURNS SETOF bytea
LANGUAGE sql STABLE AS $$
  SELECT unnest(digests) FROM artifact_bloom.import_chunks WHERE import_id = id AND purpose = wanted
$$;

CREATE OR REPLACE FUNCTION artifact_bloom.staged_count(id bigint, wanted text DEFAULT NULL)
RETURNS bigint LANGUAGE sql STABLE AS $$
  SELECT coalesce(sum(digest_count), 0) FROM artifact_bloom.import_chunks
  WHERE import_id = id AND purpose = coalesce(wanted, purpose)
$$;

-- Plans an add or a remove against version c.version. Plans are in order, so that the index is
-- written page by page. The digests that it would not change get the purpose 'no-op'.
CREATE OR REPLACE FUNCTION artifact_bloom.plan_import(id bigint, c artifact_bloom.catalogs,
                                                      wanted text)
RETURNS void LANGUAGE sql SET enable_hashagg = off SET enable_seqscan = off AS $$
  INSERT INTO artifact_bloom.import_chunks
  SELECT ~id, CASE WHEN (wanted = 'add') = is_absent THEN wanted ELSE 'no-op' END, count(*),
         array_agg(digest ORDER BY digest) FROM (
    SELECT digest, row_number() OVER () / 8192 AS chunk, (
      SELECT true FROM artifact_bloom.digests d
      WHERE d.digest = named.digest AND d.catalog_id = c.id
        AND d.removed_version > c.version AND d.added_version <= c.version) IS NULL AS is_absent
    FROM (SELECT DISTINCT digest FROM artifact_bloom.staged(id, wanted) digest
          ORDER BY digest OFFSET 0) named
  ) changes GROUP BY chunk, is_absent
$$;

-- Plans what turns version `base` into the staged source.
CREATE OR REPLACE FUNCTION artifact_bloom.plan_replace(id bigint, c artifact_bloom.catalogs,
                                                       base bigint)
RETURNS void LANGUAGE sql SET enable_hashagg = off AS $$
  INSERT INTO artifact_bloom.import_chunks
  SELECT ~id, purpose, count(*), array_agg(digest ORDER BY digest) FROM (
    SELECT digest, min(purpose) AS purpose, row_number() OVER () / 8192 AS chunk FROM (
      SELECT digest, 'add' COLLATE "C" AS purpose FROM artifact_bloom.staged(id, 'replace') digest
      UNION ALL
      SELECT digest, 'remove' FROM artifact_bloom.digests
      WHERE catalog_id = c.id AND added_version > 0 AND added_version <= base
        AND removed_version > base
    ) sides GROUP BY digest HAVING min(purpose) = max(purpose)
  ) differences GROUP BY chunk, purpose
$$;

-- Takes out of a replace's plan every addition whose blob is on record as deleted or missing, since
-- the listing may have been saved before that. Returns how many there were. A fed catalog's listing
-- is always new.
CREATE OR REPLACE FUNCTION artifact_bloom.leave_out_deleted(id bigint, c artifact_bloom.catalogs)
RETURNS bigint LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
  planned bigint := artifact_bloom.staged_count(~id, 'add');
BEGIN
  IF c.last_deletion = 0 OR artifact_bloom.why_not_collectable(c) IS NOT NULL THEN RETURN 0; END IF;
  UPDATE artifact_bloom.import_chunks chunk SET (digest_count, digests) = (
    SELECT count(*), coalesce(array_agg(one ORDER BY one), '{}') FROM (
      SELECT unnest(chunk.digests)
      EXCEPT
      SELECT digest FROM artifact_bloom.deletions
      WHERE digest = ANY (chunk.digests) AND catalog_id = c.id) kept (one))
  WHERE import_id = ~id AND purpose = 'add';
  RETURN planned - artifact_bloom.staged_count(~id, 'add');
END $$;

-- Why a replace needs --force, or NULL. Only a sync has a limit of its own, `most_percent`.
CREATE OR REPLACE FUNCTION artifact_bloom.replace_warning(id bigint, c artifact_bloom.catalogs,
                                                          base bigint, most_percent integer)
RETURNS text LANGUAGE sql STABLE AS $$
  SELECT CASE
    WHEN artifact_bloom.staged_count(id) = 0
      THEN 'the source is empty; use --force to empty the catalog'
    WHEN removals * 100 > most_percent * v.live_count THEN format(
      'the sync would remove %s of %s digests, more than %s%%, so nothing was changed; if that is right, '
      'run ''artifact-bloom sync --catalog %s --force'' once, or raise --sync-max-removal',
      removals, v.live_count, most_percent, c.name)
    WHEN most_percent IS NULL AND removals * 2 > v.live_count THEN format(
      'this would remove %s of %s digests, more than half; use --force if that is right',
      removals, v.live_count) END
  FROM artifact_bloom.versions v, artifact_bloom.staged_count(~id, 'remove') removals
  WHERE v.catalog_id = c.id AND v.version = base
$$;

-- The digests that writes have changed after version `since`, up to the head `c`. A replace and an
-- event must leave these alone (invariant 8).
CREATE OR REPLACE FUNCTION artifact_bloom.changed_since(c artifact_bloom.catalogs, since bigint)
RETURNS SETOF bytea LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
  RETURN QUERY
    SELECT digest FROM artifact_bloom.digests
    WHERE catalog_id = c.id AND added_version > since AND added_version > 0 AND added_version <= c.version
    UNION ALL
    SELECT digest FROM artifact_bloom.digests WHERE catalog_id = c.id AND removed_version > since
      AND removed_version <= c.version AND removed_version < artifact_bloom.never();
END $$;

-- Those of them that an add or a remove has staged, in arrays of a handy size.
CREATE OR REPLACE FUNCTION artifact_bloom.staged_and_changed(id bigint, c artifact_bloom.catalogs,
                                                             since bigint, wanted text)
RETURNS SETOF bytea[] LANGUAGE sql STABLE SET enable_nestloop = off SET enable_mergejoin = off AS $$
  SELECT array_agg(digest) FROM (
    SELECT digest, row_number() OVER () / 8192 AS place FROM artifact_bloom.staged(id, wanted) digest
    WHERE digest IN (SELECT * FROM artifact_bloom.changed_since(c, since))) named
  GROUP BY place
$$;

-- Under the lock: carries out the plan, apart from digests that were written since it was made. A
-- claimed digest counts as such, since its deletion is still to come.
CREATE OR REPLACE FUNCTION artifact_bloom.apply_plan(
  id bigint, c artifact_bloom.catalogs, since bigint, since_no_op bigint,
  OUT added bigint, OUT removed bigint)
LANGUAGE plpgsql SET enable_nestloop = off SET enable_mergejoin = off AS $$
BEGIN
  IF since_no_op <> c.no_op_count THEN
    UPDATE artifact_bloom.import_chunks chunk SET (digest_count, digests) = (
      SELECT count(*), coalesce(array_agg(one ORDER BY one), '{}') FROM (
        SELECT unnest(chunk.digests)
        EXCEPT
        SELECT * FROM artifact_bloom.named_since(c, chunk.digests, since_no_op)) kept (one))
    WHERE import_id = ~id;
  END IF;
  INSERT INTO artifact_bloom.digests (catalog_id, digest, added_version)
  SELECT c.id, digest, c.version + 1 FROM artifact_bloom.staged(~id, 'add') digest
  WHERE NOT EXISTS (SELECT FROM artifact_bloom.changed_since(c, since) written WHERE written = digest)
    AND (c.claimed_count = 0 OR NOT EXISTS (
      SELECT FROM artifact_bloom.garbage g
      WHERE g.catalog_id = c.id AND g.digest = digest.digest AND g.is_claimed));
  GET DIAGNOSTICS added = ROW_COUNT;
  SELECT coalesce(sum(artifact_bloom.remove_rows(c, doomed, c.version)), 0) INTO removed FROM (
    SELECT array_agg(digest) AS doomed FROM (
      SELECT digest, row_number() OVER () / 8192 AS chunk
      FROM artifact_bloom.staged(~id, 'remove') digest
      WHERE NOT EXISTS (SELECT FROM artifact_bloom.changed_since(c, since) written
                        WHERE written = digest)) planned
    GROUP BY chunk) chunks;
END $$;

-- Under the lock: applies an add or a remove to the digests that other writes changed while it was
-- being planned. It commits after those writes, so it wins over them.
CREATE OR REPLACE FUNCTION artifact_bloom.apply_unplanned(
  id bigint, c artifact_bloom.catalogs, since bigint, wanted text) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
  chunk bytea[];
  changed bigint := 0;
BEGIN
  FOR chunk IN SELECT * FROM artifact_bloom.staged_and_changed(id, c, since, wanted) LOOP
    changed := changed + CASE wanted WHEN 'add' THEN artifact_bloom.add_rows(c, chunk)
                                     ELSE artifact_bloom.remove_rows(c, chunk, c.version) END;
  END LOOP;
  RETURN changed;
END $$;

-- Under the lock: applies the collector's rules to an add or a remove. See garbage.sql.
CREATE OR REPLACE FUNCTION artifact_bloom.screen_import(id bigint, c artifact_bloom.catalogs,
                                                        mode text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF mode = 'add' AND c.claimed_count + c.last_deletion > 0 THEN
    PERFORM artifact_bloom.check_plain_add(c, digests) FROM artifact_bloom.import_chunks
    WHERE import_id = id;
  ELSIF mode = 'remove' AND c.retired_count > 0 THEN
    PERFORM artifact_bloom.forbid_revival(c, digests) FROM artifact_bloom.import_chunks
    WHERE import_id = id;
  END IF;
END $$;

-- Under the lock: a replace has made the catalog equal to its store, so it may be read.
CREATE OR REPLACE FUNCTION artifact_bloom.finish_replace(c artifact_bloom.catalogs) RETURNS void
LANGUAGE sql AS $$
  WITH freed AS (
    UPDATE artifact_bloom.feeds SET awaits_sync = false WHERE catalog_id = c.id AND awaits_sync RETURNING 1)
  SELECT pg_notify('artifact_bloom', c.name) WHERE artifact_bloom.is_restored(c) OR EXISTS (TABLE freed);
  SELECT artifact_bloom.note_agreement(c)
$$;

-- Under the lock: carries out a planned import, and returns the head afterwards in `c`.
CREATE OR REPLACE FUNCTION artifact_bloom.apply_planned_import(
  id bigint, INOUT c artifact_bloom.catalogs, mode text, planned_at bigint, base_no_ops bigint,
  OUT added bigint, OUT removed bigint) LANGUAGE plpgsql AS $$
DECLARE
  since_no_op bigint := c.no_op_count;
BEGIN
  IF mode = 'replace' THEN
    since_no_op := artifact_bloom.overruled_no_ops(c, planned_at, base_no_ops);
    IF c.retired_count > 0 THEN
      PERFORM artifact_bloom.forbid_revival_of_omitted(c, id, planned_at, since_no_op);
    END IF;
  ELSE
    PERFORM artifact_bloom.screen_import(id, c, mode);
  END IF;
  SELECT * INTO added, removed FROM artifact_bloom.apply_plan(id, c, planned_at, since_no_op);
  IF mode = 'add' AND c.version > planned_at THEN
    added := added + artifact_bloom.apply_unplanned(id, c, planned_at, mode);
  ELSIF mode = 'remove' AND c.version > planned_at THEN
    removed := removed + artifact_bloom.apply_unplanned(id, c, planned_at, mode);
  END IF;

  IF mode = 'replace' THEN
    INSERT INTO artifact_bloom.bulk_no_op_writes (catalog_id, number, version, kind)
    VALUES (c.id, artifact_bloom.count_no_op(c), c.version, 'replace');
    PERFORM artifact_bloom.finish_replace(c);
  ELSIF added + removed < artifact_bloom.staged_count(id) THEN
    PERFORM artifact_bloom.record_no_op_import(id, c, mode, planned_at);
  END IF;
  c := artifact_bloom.commit_version(c, added, removed);
END $$;

-- A base version makes the import a replace, which leaves alone every digest that a write named
-- after that version and `base_no_ops`. Sorting and comparing come before the catalog's lock.
--
-- An import with more than `most_at_once` digests to write is only planned here. The caller then
-- commits each of its `part_count` parts with commit_import_part, which takes the last two results.
CREATE OR REPLACE FUNCTION artifact_bloom.commit_import(
  catalog text, id bigint, staged_count bigint, base bigint, base_commit bytea, base_no_ops bigint,
  dry_run boolean, force boolean, most_percent integer DEFAULT NULL,
  expected_identity bytea DEFAULT NULL,
  write_id bytea DEFAULT NULL, content bytea DEFAULT NULL, most_at_once bigint DEFAULT NULL,
  OUT version bigint, OUT commit_id bytea, OUT added bigint, OUT removed bigint, OUT warning text,
  OUT was_sent_before boolean, OUT part_count bigint, OUT since_no_op bigint,
  OUT seen_no_op bigint, OUT left_out bigint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET work_mem = '64MB' SET jit = off AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  mode text := CASE WHEN base IS NOT NULL THEN 'replace' ELSE
    (SELECT min(purpose) FROM artifact_bloom.import_chunks WHERE import_id = id) END;
  planned_at bigint;
  planned_deletion bigint;
  earlier artifact_bloom.write_outcomes;
  applied record;
BEGIN
  IF staged_count <> artifact_bloom.staged_count(id) THEN
    RAISE 'the database lost staged digests, as it does when it restarts; run the import again'
      USING ERRCODE = 'AB006';
  END IF;
  expected_identity := coalesce(expected_identity, c.identity);
  -- Keeps the versions from here on from being pruned.
  PERFORM pg_advisory_xact_lock_shared(1094862386, c.id);
  c := artifact_bloom.find_catalog(catalog);
  PERFORM artifact_bloom.check_same(c, expected_identity);
  planned_at := coalesce(base, c.version);
  planned_deletion := c.last_deletion;

  -- The id is looked for before the plan, whose checks may refuse a retry, and again under the
  -- lock, since the first copy may have committed in between.
  earlier := artifact_bloom.earlier_outcome(c, write_id, content);
  IF earlier.version IS NULL THEN
    -- One that has begun in parts must go on in parts.
    IF base IS NULL AND (staged_count > most_at_once OR
         (artifact_bloom.earlier_outcome(c, artifact_bloom.progress_id(write_id), content)).version IS NOT NULL) THEN
      PERFORM artifact_bloom.check_not_attached(catalog);
      -- Each part checks this again, but most refusals can come before the first commit.
      IF mode = 'add' THEN PERFORM artifact_bloom.screen_import(id, c, mode); END IF;
      part_count := artifact_bloom.cut_into_parts(id, id);
      RETURN;
    ELSIF base IS NULL THEN
      PERFORM artifact_bloom.plan_import(id, c, mode);
    ELSE
      PERFORM artifact_bloom.confirm_version(c, base, base_commit);
      PERFORM artifact_bloom.plan_replace(id, c, base);
      left_out := artifact_bloom.leave_out_deleted(id, c);
      warning := CASE WHEN NOT force THEN artifact_bloom.replace_warning(id, c, base, most_percent) END;
      IF warning IS NOT NULL AND NOT dry_run THEN
        RAISE '%', warning USING ERRCODE = CASE WHEN most_percent IS NULL THEN 'AB004' ELSE 'AB010' END;
      END IF;
      IF NOT dry_run AND artifact_bloom.staged_count(~id) > most_at_once THEN
        seen_no_op := c.no_op_count;
        since_no_op := artifact_bloom.overruled_no_ops(c, base, base_no_ops);
        part_count := artifact_bloom.cut_into_parts(id, ~id);
        RETURN;
      END IF;
    END IF;
    IF NOT dry_run THEN
      c := artifact_bloom.lock_catalog(catalog);
      PERFORM artifact_bloom.check_same(c, expected_identity),
              artifact_bloom.check_not_attached(catalog);
      earlier := artifact_bloom.earlier_outcome(c, write_id, content);
    END IF;
  END IF;

  was_sent_before := earlier.version IS NOT NULL;
  IF was_sent_before THEN
    SELECT earlier.version, earlier.commit_id, earlier.added, earlier.removed
    INTO version, commit_id, added, removed;
  ELSIF dry_run THEN
    SELECT c.version, c.commit_id, artifact_bloom.staged_count(~id, 'add'),
           artifact_bloom.staged_count(~id, 'remove')
    INTO version, commit_id, added, removed;
  ELSE
    IF base IS NOT NULL AND c.last_deletion <> planned_deletion THEN
      left_out := left_out + artifact_bloom.leave_out_deleted(id, c);
    END IF;
    applied := artifact_bloom.apply_planned_import(id, c, mode, planned_at, base_no_ops);
    SELECT (applied.c).version, (applied.c).commit_id, applied.added, applied.removed
    INTO version, commit_id, added, removed;
    IF write_id IS NOT NULL THEN
      PERFORM artifact_bloom.commit_durably();
      INSERT INTO artifact_bloom.write_outcomes
      VALUES (c.id, write_id, content, version, commit_id, added, removed);
    END IF;
  END IF;
  PERFORM artifact_bloom.discard_import(id);
END $$;
