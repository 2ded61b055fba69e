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
-- written page by page.
CREATE OR REPLACE FUNCTION artifact_bloom.plan_import(id bigint, c artifact_bloom.catalogs,
                                                      wanted text)
RETURNS void LANGUAGE sql SET enable_hashagg = off SET enable_seqscan = off AS $$
  INSERT INTO artifact_bloom.import_chunks
  SELECT ~id, wanted, count(*), array_agg(digest) FROM (
    SELECT digest, row_number() OVER () / 8192 AS chunk
    FROM (SELECT DISTINCT digest FROM artifact_bloom.staged(id, wanted) digest
          ORDER BY digest OFFSET 0) named
    WHERE (wanted = 'add') = ((
      SELECT true FROM artifact_bloom.digests d
      WHERE d.digest = named.digest AND d.catalog_id = c.id
        AND d.removed_version > c.version AND d.added_version <= c.version) IS NULL)
  ) changes GROUP BY chunk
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

-- The digests that writes have changed after version `since`, or named without changing them after
-- no-op write number `since_repeat`. A replace and an event must leave these alone (invariant 8).
CREATE OR REPLACE FUNCTION artifact_bloom.written_since(c artifact_bloom.catalogs, since bigint,
                                                        since_repeat bigint)
RETURNS SETOF bytea LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
  RETURN QUERY
    SELECT digest FROM artifact_bloom.digests
    WHERE catalog_id = c.id AND added_version > since AND added_version > 0
    UNION ALL
    SELECT digest FROM artifact_bloom.digests WHERE catalog_id = c.id AND removed_version > since
      AND removed_version < artifact_bloom.never()
    UNION ALL
    SELECT unnest(digests) FROM artifact_bloom.repeats
    WHERE catalog_id = c.id AND number > since_repeat;
  -- This is checked afterwards, since pruning may have deleted rows while they were being read.
  IF (SELECT count(DISTINCT number) FROM artifact_bloom.repeats
      WHERE catalog_id = c.id AND number > since_repeat AND number <= c.repeat_count)
     <> c.repeat_count - since_repeat THEN
    RAISE 'the writes since this replace began are pruned or lost; run it again, or raise --retention'
      USING ERRCODE = 'AB003';
  END IF;
END $$;

-- The number of the last no-op write that came before a replace read its source, and that it may
-- therefore undo. A caller that gives only a version cannot tell which of the no-op writes at that
-- version came first, so all of them count as later. It fails if another replace has committed
-- since.
CREATE OR REPLACE FUNCTION artifact_bloom.overruled_repeats(c artifact_bloom.catalogs, base bigint,
                                                            base_repeats bigint)
RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
  overruled bigint := coalesce(base_repeats, (
    SELECT min(number) - 1 FROM artifact_bloom.repeats WHERE catalog_id = c.id AND version >= base),
    c.repeat_count);
BEGIN
  -- An empty array marks a part of a replace. See import_parts.sql.
  IF EXISTS (SELECT FROM artifact_bloom.repeats
             WHERE catalog_id = c.id AND number > overruled
               AND (digests IS NULL OR digests = '{}')
               AND (base_repeats IS NOT NULL OR version > base OR c.version > base)) THEN
    RAISE 'another replace of catalog % ended after this one began; nothing was changed, so run it again',
      c.name USING ERRCODE = 'AB004';
  END IF;
  RETURN overruled;
END $$;

-- Under the lock: carries out the plan, apart from digests that were written since it was made. A
-- claimed digest counts as such, since its deletion is still to come.
CREATE OR REPLACE FUNCTION artifact_bloom.apply_plan(
  id bigint, c artifact_bloom.catalogs, since bigint, since_repeat bigint,
  OUT added bigint, OUT removed bigint)
LANGUAGE plpgsql SET enable_nestloop = off SET enable_mergejoin = off AS $$
BEGIN
  INSERT INTO artifact_bloom.digests (catalog_id, digest, added_version)
  SELECT c.id, digest, c.version + 1 FROM artifact_bloom.staged(~id, 'add') digest
  WHERE NOT EXISTS (
    SELECT FROM artifact_bloom.written_since(c, since, since_repeat) written WHERE written = digest)
    AND (c.claimed_count = 0 OR NOT EXISTS (
      SELECT FROM artifact_bloom.garbage g
      WHERE g.catalog_id = c.id AND g.digest = digest.digest AND g.is_claimed));
  GET DIAGNOSTICS added = ROW_COUNT;
  SELECT coalesce(sum(artifact_bloom.remove_rows(c, doomed, c.version)), 0) INTO removed FROM (
    SELECT array_agg(digest) AS doomed FROM (
      SELECT digest, row_number() OVER () / 8192 AS chunk
      FROM artifact_bloom.staged(~id, 'remove') digest
      WHERE NOT EXISTS (SELECT FROM artifact_bloom.written_since(c, since, since_repeat) written
                        WHERE written = digest)) planned
    GROUP BY chunk) chunks;
END $$;

-- Under the lock: applies an add or a remove to the digests that other writes changed while it was
-- being planned. It commits after those writes, so it wins over them.
CREATE OR REPLACE FUNCTION artifact_bloom.apply_unplanned(
  id bigint, c artifact_bloom.catalogs, since bigint, wanted text) RETURNS bigint
LANGUAGE plpgsql SET enable_nestloop = off SET enable_mergejoin = off AS $$
DECLARE
  chunk bytea[];
  changed bigint := 0;
BEGIN
  FOR chunk IN
    SELECT array_agg(digest) FROM (
      SELECT digest, row_number() OVER () / 8192 AS place
      FROM artifact_bloom.staged(id, wanted) digest
      WHERE digest IN (SELECT * FROM artifact_bloom.written_since(c, since, c.repeat_count))) named
    GROUP BY place
  LOOP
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

-- Under the lock: carries out a planned import, and returns the head afterwards in `c`.
CREATE OR REPLACE FUNCTION artifact_bloom.apply_planned_import(
  id bigint, INOUT c artifact_bloom.catalogs, mode text, planned_at bigint, base_repeats bigint,
  OUT added bigint, OUT removed bigint) LANGUAGE plpgsql AS $$
DECLARE
  since_repeat bigint := c.repeat_count;
BEGIN
  IF mode = 'replace' THEN
    since_repeat := artifact_bloom.overruled_repeats(c, planned_at, base_repeats);
    IF c.retired_count > 0 THEN
      PERFORM artifact_bloom.forbid_revival_of_omitted(c, id, planned_at, since_repeat);
    END IF;
  ELSE
    PERFORM artifact_bloom.screen_import(id, c, mode);
  END IF;
  SELECT * INTO added, removed FROM artifact_bloom.apply_plan(id, c, planned_at, since_repeat);
  IF mode = 'add' AND c.version > planned_at THEN
    added := added + artifact_bloom.apply_unplanned(id, c, planned_at, mode);
  ELSIF mode = 'remove' AND c.version > planned_at THEN
    removed := removed + artifact_bloom.apply_unplanned(id, c, planned_at, mode);
  END IF;

  IF mode = 'replace' THEN
    INSERT INTO artifact_bloom.repeats VALUES (c.id, artifact_bloom.count_repeat(c), c.version);
    UPDATE artifact_bloom.feeds SET awaits_sync = false WHERE catalog_id = c.id AND awaits_sync;
  ELSIF added + removed < artifact_bloom.staged_count(id) THEN
    INSERT INTO artifact_bloom.repeats (catalog_id, number, version, digests)
    SELECT c.id, (SELECT artifact_bloom.count_repeat(c)), c.version, digests
    FROM artifact_bloom.import_chunks WHERE import_id = id;
  END IF;
  c := artifact_bloom.commit_version(c, added, removed);
END $$;

-- A base version makes the import a replace, which leaves alone every digest that a write named
-- after that version and `base_repeats`. Sorting and comparing come before the catalog's lock.
--
-- An import with more than `most_at_once` digests to write is only planned here. The caller then
-- commits each of its `part_count` parts with commit_import_part, which takes the last two results.
CREATE OR REPLACE FUNCTION artifact_bloom.commit_import(
  catalog text, id bigint, staged_count bigint, base bigint, base_commit bytea, base_repeats bigint,
  dry_run boolean, force boolean, expected_id integer DEFAULT NULL,
  most_percent integer DEFAULT NULL, expected_identity bytea DEFAULT NULL,
  write_id bytea DEFAULT NULL, content bytea DEFAULT NULL, most_at_once bigint DEFAULT NULL,
  OUT version bigint, OUT commit_id bytea, OUT added bigint, OUT removed bigint, OUT warning text,
  OUT was_sent_before boolean, OUT part_count bigint, OUT since_repeat bigint,
  OUT seen_repeat bigint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET work_mem = '64MB' SET jit = off AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  mode text := CASE WHEN base IS NOT NULL THEN 'replace' ELSE
    (SELECT min(purpose) FROM artifact_bloom.import_chunks WHERE import_id = id) END;
  planned_at bigint;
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
  PERFORM artifact_bloom.check_same(c, expected_id, expected_identity);
  planned_at := coalesce(base, c.version);

  -- The id is looked for before the plan, whose checks may refuse a retry, and again under the
  -- lock, since the first copy may have committed in between.
  earlier := artifact_bloom.earlier_outcome(c, write_id, content);
  IF earlier.version IS NULL THEN
    IF base IS NULL AND staged_count > most_at_once THEN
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
      warning := CASE WHEN NOT force THEN artifact_bloom.replace_warning(id, c, base, most_percent) END;
      IF warning IS NOT NULL AND NOT dry_run THEN RAISE '%', warning USING ERRCODE = 'AB004'; END IF;
      IF NOT dry_run AND artifact_bloom.staged_count(~id) > most_at_once THEN
        seen_repeat := c.repeat_count;
        since_repeat := artifact_bloom.overruled_repeats(c, base, base_repeats);
        part_count := artifact_bloom.cut_into_parts(id, ~id);
        RETURN;
      END IF;
    END IF;
    IF NOT dry_run THEN
      c := artifact_bloom.lock_catalog(catalog);
      PERFORM artifact_bloom.check_same(c, expected_id, expected_identity),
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
    applied := artifact_bloom.apply_planned_import(id, c, mode, planned_at, base_repeats);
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

-- For programs of schema 1.
CREATE OR REPLACE FUNCTION artifact_bloom.apply_import(
  catalog text, id bigint, staged_count bigint, base bigint, base_commit bytea,
  dry_run boolean, force boolean,
  OUT version bigint, OUT commit_id bytea, OUT added bigint, OUT removed bigint, OUT warning text)
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  SELECT version, commit_id, added, removed, warning
  FROM artifact_bloom.commit_import(catalog, id, staged_count, base, base_commit, NULL, dry_run, force)
$$;
