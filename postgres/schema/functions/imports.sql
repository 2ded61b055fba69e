-- An import is staged in chunks, without a lock or an open transaction, and applied as one version.

CREATE FUNCTION artifact_bloom.stage_import(id bigint, purpose text, digests bytea[]) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  INSERT INTO artifact_bloom.import_chunks VALUES (id, purpose, cardinality(digests), digests)
$$;

CREATE FUNCTION artifact_bloom.discard_import(id bigint) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  DELETE FROM artifact_bloom.import_chunks WHERE import_id = id
$$;

-- Stages what must be added and removed to turn version `base` into the staged source.
CREATE FUNCTION artifact_bloom.stage_difference(id bigint, c artifact_bloom.catalogs, base bigint)
RETURNS void LANGUAGE sql AS $$
  INSERT INTO artifact_bloom.import_chunks
  SELECT id, purpose, count(*), array_agg(digest) FROM (
    SELECT digest, min(purpose) AS purpose, row_number() OVER () / 8192 AS chunk FROM (
      SELECT unnest(digests) AS digest, 'add' COLLATE "C" AS purpose
      FROM artifact_bloom.import_chunks WHERE import_id = id
      UNION ALL
      SELECT digest, 'remove' FROM artifact_bloom.digests
      WHERE catalog_id = c.id AND added_version > 0 AND added_version <= base
        AND removed_version > base
    ) sides GROUP BY digest HAVING min(purpose) = max(purpose)
  ) differences GROUP BY chunk, purpose
$$;

-- A base version makes the import a replacement. It leaves alone what changed after that version.
CREATE FUNCTION artifact_bloom.apply_import(
  catalog text, id bigint, staged_count bigint, base bigint, base_commit bytea,
  dry_run boolean, force boolean,
  OUT version bigint, OUT commit_id bytea, OUT added bigint, OUT removed bigint, OUT warning text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET work_mem = '64MB' SET jit = off AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  base_count bigint;
BEGIN
  IF staged_count <> (SELECT coalesce(sum(digest_count), 0) FROM artifact_bloom.import_chunks
                      WHERE import_id = id) THEN
    RAISE 'the database lost staged digests, as it does when it restarts; run the import again'
      USING ERRCODE = 'AB006';
  END IF;

  IF base IS NOT NULL THEN
    PERFORM artifact_bloom.stage_difference(id, c, base);
    -- Afterwards, in case pruning took rows of the base meanwhile.
    PERFORM artifact_bloom.confirm_version(c, base, base_commit);
    SELECT coalesce(sum(digest_count) FILTER (WHERE purpose = 'add'), 0),
           coalesce(sum(digest_count) FILTER (WHERE purpose = 'remove'), 0)
    INTO added, removed FROM artifact_bloom.import_chunks WHERE import_id = id;
    SELECT v.live_count INTO base_count FROM artifact_bloom.versions v
    WHERE v.catalog_id = c.id AND v.version = base;
    warning := CASE
      WHEN force THEN NULL
      WHEN staged_count = 0 THEN 'the source is empty; use --force to empty the catalog'
      WHEN removed * 2 > base_count THEN format(
        'this would remove %s of %s digests, more than half; use --force if that is right',
        removed, base_count) END;
    IF warning IS NOT NULL AND NOT dry_run THEN
      RAISE '%', warning USING ERRCODE = 'AB004';
    END IF;
  END IF;

  IF NOT dry_run THEN
    c := artifact_bloom.lock_catalog(catalog);
    PERFORM artifact_bloom.check_not_attached(catalog);
    -- In order, so that the index is written page by page.
    INSERT INTO artifact_bloom.digests (catalog_id, digest, added_version)
    SELECT c.id, digest, c.version + 1 FROM (
      SELECT unnest(digests) AS digest FROM artifact_bloom.import_chunks
      WHERE import_id = id AND purpose = 'add') staged
    WHERE base IS NULL OR base = c.version OR (
      SELECT true FROM artifact_bloom.digests d WHERE d.digest = staged.digest
        AND d.catalog_id = c.id AND d.removed_version > base LIMIT 1) IS NULL
    ORDER BY digest ON CONFLICT DO NOTHING;
    GET DIAGNOSTICS added = ROW_COUNT;
    SELECT coalesce(sum(artifact_bloom.remove_rows(c, digests, coalesce(base, c.version))), 0)
    INTO removed FROM artifact_bloom.import_chunks WHERE import_id = id AND purpose = 'remove';
    c := artifact_bloom.commit_version(c, added, removed);
  END IF;
  PERFORM artifact_bloom.discard_import(id);
  version := c.version;
  commit_id := c.commit_id;
END $$;
