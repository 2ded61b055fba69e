-- An import is staged in chunks, without a lock or an open transaction, and applied as one version.
-- While it is applied, its plan (the digests that it would change) is staged too, under the id ~id.

CREATE OR REPLACE FUNCTION artifact_bloom.stage_import(id bigint, purpose text, digests bytea[])
RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  INSERT INTO artifact_bloom.import_chunks VALUES (id, purpose, cardinality(digests), digests)
$$;

CREATE OR REPLACE FUNCTION artifact_bloom.discard_import(id bigint) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  DELETE FROM artifact_bloom.import_chunks WHERE import_id IN (id, ~id)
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
      'run ''artifact-bloom replace --force'' from the source once, or raise --sync-max-removal',
      removals, v.live_count, most_percent)
    WHEN most_percent IS NULL AND removals * 2 > v.live_count THEN format(
      'this would remove %s of %s digests, more than half; use --force if that is right',
      removals, v.live_count) END
  FROM artifact_bloom.versions v, artifact_bloom.staged_count(~id, 'remove') removals
  WHERE v.catalog_id = c.id AND v.version = base
$$;

-- The digests that writes changed after a version, or named in a repeat after `since_repeat`.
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
  -- Afterwards, since pruning may be under way.
  IF (SELECT count(DISTINCT number) FROM artifact_bloom.repeats
      WHERE catalog_id = c.id AND number > since_repeat) <> c.repeat_count - since_repeat THEN
    RAISE 'the writes since this replace began are pruned or lost; run it again, or raise --retention'
      USING ERRCODE = 'AB003';
  END IF;
END $$;

-- The last repeat that a replace may overrule. A caller that gives only a version cannot tell
-- which repeats at that version came before its listing, so all of them count as later.
CREATE OR REPLACE FUNCTION artifact_bloom.overruled_repeats(c artifact_bloom.catalogs, base bigint,
                                                            base_repeats bigint)
RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
  overruled bigint := coalesce(base_repeats, (
    SELECT min(number) - 1 FROM artifact_bloom.repeats WHERE catalog_id = c.id AND version >= base),
    c.repeat_count);
BEGIN
  IF EXISTS (SELECT FROM artifact_bloom.repeats
             WHERE catalog_id = c.id AND number > overruled AND digests IS NULL
               AND (base_repeats IS NOT NULL OR version > base OR c.version > base)) THEN
    RAISE 'another replace of catalog % ended after this one began; nothing was changed, so run it again',
      c.name USING ERRCODE = 'AB004';
  END IF;
  RETURN overruled;
END $$;

-- Under the lock: carries out the plan, apart from digests that were written since it was made.
CREATE OR REPLACE FUNCTION artifact_bloom.apply_plan(
  id bigint, c artifact_bloom.catalogs, since bigint, since_repeat bigint,
  OUT added bigint, OUT removed bigint)
LANGUAGE plpgsql SET enable_nestloop = off SET enable_mergejoin = off AS $$
BEGIN
  INSERT INTO artifact_bloom.digests (catalog_id, digest, added_version)
  SELECT c.id, digest, c.version + 1 FROM artifact_bloom.staged(~id, 'add') digest
  WHERE NOT EXISTS (
    SELECT FROM artifact_bloom.written_since(c, since, since_repeat) written WHERE written = digest);
  GET DIAGNOSTICS added = ROW_COUNT;
  SELECT coalesce(sum(artifact_bloom.remove_rows(c, doomed, c.version)), 0) INTO removed FROM (
    SELECT array_agg(digest) AS doomed FROM (
      SELECT digest, row_number() OVER () / 8192 AS chunk
      FROM artifact_bloom.staged(~id, 'remove') digest
      WHERE NOT EXISTS (SELECT FROM artifact_bloom.written_since(c, since, since_repeat) written
                        WHERE written = digest)) planned
    GROUP BY chunk) chunks;
END $$;

-- Under the lock: an add or a remove is the later word on what was written while it was planned.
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

-- A base version makes the import a replace, which leaves alone every digest that a write named
-- after that version and `base_repeats`. Sorting and comparing come before the catalog's lock.
CREATE OR REPLACE FUNCTION artifact_bloom.commit_import(
  catalog text, id bigint, staged_count bigint, base bigint, base_commit bytea, base_repeats bigint,
  dry_run boolean, force boolean, expected_id integer DEFAULT NULL,
  most_percent integer DEFAULT NULL,
  OUT version bigint, OUT commit_id bytea, OUT added bigint, OUT removed bigint, OUT warning text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET work_mem = '64MB' SET jit = off AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  mode text := (SELECT min(purpose) FROM artifact_bloom.import_chunks WHERE import_id = id);
  planned_at bigint;
BEGIN
  IF staged_count <> artifact_bloom.staged_count(id) THEN
    RAISE 'the database lost staged digests, as it does when it restarts; run the import again'
      USING ERRCODE = 'AB006';
  END IF;
  expected_id := coalesce(expected_id, c.id);
  -- Keeps the versions from here on from being pruned.
  PERFORM pg_advisory_xact_lock_shared(1094862386, c.id);
  c := artifact_bloom.find_catalog(catalog);
  PERFORM artifact_bloom.check_same(c, expected_id);
  planned_at := coalesce(base, c.version);

  IF base IS NULL THEN
    PERFORM artifact_bloom.plan_import(id, c, mode);
  ELSE
    PERFORM artifact_bloom.confirm_version(c, base, base_commit);
    PERFORM artifact_bloom.plan_replace(id, c, base);
    warning := CASE WHEN NOT force THEN artifact_bloom.replace_warning(id, c, base, most_percent) END;
    IF warning IS NOT NULL AND NOT dry_run THEN RAISE '%', warning USING ERRCODE = 'AB004'; END IF;
  END IF;

  IF dry_run THEN
    added := artifact_bloom.staged_count(~id, 'add');
    removed := artifact_bloom.staged_count(~id, 'remove');
  ELSE
    c := artifact_bloom.lock_catalog(catalog);
    PERFORM artifact_bloom.check_same(c, expected_id), artifact_bloom.check_not_attached(catalog);
    SELECT * INTO added, removed FROM artifact_bloom.apply_plan(
      id, c, planned_at,
      CASE WHEN base IS NULL THEN c.repeat_count
           ELSE artifact_bloom.overruled_repeats(c, base, base_repeats) END);
    IF mode = 'add' AND c.version > planned_at THEN
      added := added + artifact_bloom.apply_unplanned(id, c, planned_at, mode);
    ELSIF mode = 'remove' AND c.version > planned_at THEN
      removed := removed + artifact_bloom.apply_unplanned(id, c, planned_at, mode);
    END IF;

    IF base IS NOT NULL THEN
      INSERT INTO artifact_bloom.repeats VALUES (c.id, artifact_bloom.count_repeat(c), c.version);
      UPDATE artifact_bloom.feeds SET awaits_sync = false WHERE catalog_id = c.id AND awaits_sync;
    ELSIF added + removed < staged_count THEN
      INSERT INTO artifact_bloom.repeats (catalog_id, number, version, digests)
      SELECT c.id, (SELECT artifact_bloom.count_repeat(c)), c.version, digests
      FROM artifact_bloom.import_chunks WHERE import_id = id;
    END IF;
    c := artifact_bloom.commit_version(c, added, removed);
  END IF;
  PERFORM artifact_bloom.discard_import(id);
  version := c.version;
  commit_id := c.commit_id;
END $$;

-- For programs of schema 1.
CREATE OR REPLACE FUNCTION artifact_bloom.apply_import(
  catalog text, id bigint, staged_count bigint, base bigint, base_commit bytea,
  dry_run boolean, force boolean,
  OUT version bigint, OUT commit_id bytea, OUT added bigint, OUT removed bigint, OUT warning text)
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  SELECT * FROM artifact_bloom.commit_import(catalog, id, staged_count, base, base_commit, NULL,
                                             dry_run, force)
$$;
