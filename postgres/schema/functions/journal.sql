-- The name of a trigger or function that attach makes for a catalog.
CREATE FUNCTION artifact_bloom.generated_name(job text, catalog text) RETURNS name
LANGUAGE sql IMMUTABLE AS $$
  SELECT (job || '_' || translate(left(catalog, 24), '.-', '__') || '_'
          || left(encode(sha256(catalog::bytea), 'hex'), 8))::name
$$;

-- A table and everything that inherits from it. Unlike pg_partition_tree, this takes no lock.
CREATE FUNCTION artifact_bloom.table_tree(root oid) RETURNS oid[] LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN ARRAY(
    WITH RECURSIVE tree (id) AS (
      SELECT root WHERE root IS NOT NULL
      UNION SELECT i.inhrelid FROM tree JOIN pg_catalog.pg_inherits i ON i.inhparent = tree.id)
    SELECT id FROM tree ORDER BY id);
END $$;

-- Why triggers cannot see every change to these relations, or NULL.
CREATE FUNCTION artifact_bloom.unfit_reason(tree oid[]) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (
    SELECT min(quote_ident(r.relname) || CASE
      WHEN r.relkind NOT IN ('r', 'p') THEN ' is not an ordinary or partitioned table'
      WHEN r.relpersistence <> 'p'
        THEN ' is unlogged or temporary, so it can be emptied without a trace'
      WHEN NOT r.relispartition AND EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhrelid = r.oid)
        THEN ' uses table inheritance, which is not supported' END)
    FROM pg_catalog.pg_class r WHERE r.oid = ANY (tree));
END $$;

-- The fingerprint changes whenever the table's rows may have changed without the triggers. Each
-- xmin shows a change that was undone again. A file node counts only where no trigger reports
-- TRUNCATE, so that a mere rewrite, like a new column, costs no reconcile.
CREATE FUNCTION artifact_bloom.inspect_table(a artifact_bloom.attachments,
                                             OUT tree oid[], OUT fingerprint text, OUT blocker text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off
SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  row_trigger name := artifact_bloom.generated_name('artifact_bloom_rows', a.catalog);
  truncate_trigger name := artifact_bloom.generated_name('artifact_bloom_truncate', a.catalog);
  root oid := (SELECT r.oid FROM pg_class r JOIN pg_namespace n ON n.oid = r.relnamespace
               WHERE n.nspname = a.table_schema AND r.relname = a.table_name);
  is_watched boolean;
BEGIN
  tree := artifact_bloom.table_tree(root);
  SELECT string_agg(concat_ws(' ', r.oid, r.relpersistence, watch.xmin, watch.tgenabled,
           coalesce((SELECT 't' || t.xmin FROM pg_trigger t WHERE t.tgrelid = r.oid
                       AND t.tgname = truncate_trigger AND t.tgenabled = 'A'),
                    r.relfilenode::text),
           ARRAY(SELECT i.xmin FROM pg_inherits i WHERE i.inhrelid = r.oid),
           ARRAY(SELECT c.xmin FROM pg_attribute c WHERE c.attrelid = r.oid
                   AND c.attname = ANY (a.column_names) ORDER BY c.attname)), ';' ORDER BY r.oid),
         bool_and(watch.tgenabled IS NOT DISTINCT FROM 'A')
  INTO fingerprint, is_watched
  FROM pg_class r LEFT JOIN LATERAL (
    SELECT t.xmin, t.tgenabled FROM pg_trigger t
    WHERE t.tgrelid = r.oid AND t.tgname = row_trigger OFFSET 0) watch ON true
  WHERE r.oid = ANY (tree);
  fingerprint := encode(sha256(concat(fingerprint, ARRAY(
    SELECT p.xmin FROM pg_proc p WHERE p.proname = ANY (a.function_names) ORDER BY p.oid))::bytea),
    'hex');
  blocker := CASE
    WHEN root IS NULL THEN format('table %I.%I does not exist; run attach again, or detach',
                                  a.table_schema, a.table_name)
    WHEN NOT is_watched THEN format(
      'a trigger on %I.%I is missing, disabled or not ENABLE ALWAYS; run attach again',
      a.table_schema, a.table_name)
    ELSE artifact_bloom.unfit_reason(tree) END;
END $$;

CREATE FUNCTION artifact_bloom.needs_reconcile(a artifact_bloom.attachments, fingerprint text)
RETURNS boolean LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
  RETURN a.fingerprint <> fingerprint
    OR EXISTS (SELECT FROM artifact_bloom.journal WHERE catalog = a.catalog AND delta = 0);
END $$;

-- The heads of the named catalogs, or of all. `state` is NULL for one that is not attached.
CREATE FUNCTION artifact_bloom.heads(program_schema integer, names text[])
RETURNS TABLE (name text, key_normalization text, version bigint, commit_id bytea,
               live_count bigint, added_total bigint, can_maintain boolean, state text,
               attached_table text, journal_pending boolean, seal_count bigint,
               skipped_rows bigint, blocker text)
LANGUAGE plpgsql STABLE SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  a artifact_bloom.attachments;
  seen record;
BEGIN
  PERFORM artifact_bloom.check_schema(program_schema), artifact_bloom.check_restored();
  can_maintain := has_function_privilege('artifact_bloom.seal(text)', 'EXECUTE');
  FOR name, key_normalization, version, commit_id, live_count, added_total, attached_table IN
    SELECT c.name, c.key_normalization, c.version, c.commit_id, c.live_count, c.added_total,
           quote_ident(t.table_schema) || '.' || quote_ident(t.table_name)
    FROM artifact_bloom.catalogs c LEFT JOIN artifact_bloom.attachments t ON t.catalog = c.name
    WHERE names IS NULL OR c.name = ANY (names)
  LOOP
    IF attached_table IS NULL THEN
      state := NULL; journal_pending := NULL; seal_count := NULL; skipped_rows := NULL;
      blocker := NULL;
    ELSE
      SELECT * INTO a FROM artifact_bloom.attachments WHERE catalog = name;
      seen := artifact_bloom.inspect_table(a);
      state := CASE
        WHEN NOT a.is_filled THEN 'filling'
        WHEN a.awaits_seal OR seen.blocker IS NOT NULL
          OR artifact_bloom.needs_reconcile(a, seen.fingerprint) THEN 'dirty'
        ELSE 'ready' END;
      journal_pending := artifact_bloom.has_journal(name);
      seal_count := a.seal_count;
      skipped_rows := a.skipped_rows;
      blocker := seen.blocker;
    END IF;
    RETURN NEXT;
  END LOOP;
END $$;

CREATE FUNCTION artifact_bloom.has_journal(name text) RETURNS boolean
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
  RETURN EXISTS (SELECT FROM artifact_bloom.journal WHERE catalog = name);
END $$;

-- Takes the visible journal and applies it at the next version, in one statement, so that it
-- deletes exactly the rows that it read. Subqueries and row ids leave the planner no join to get
-- wrong.
CREATE FUNCTION artifact_bloom.apply_journal(
  c artifact_bloom.catalogs, known_sources oid[],
  OUT added bigint, OUT removed bigint, OUT skipped bigint, OUT has_stranger boolean)
LANGUAGE plpgsql SET work_mem = '64MB' SET enable_seqscan = off SET enable_bitmapscan = off
SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  WITH taken AS (
    DELETE FROM artifact_bloom.journal WHERE catalog = c.name AND delta <> 0 RETURNING *
  ), net AS MATERIALIZED (
    SELECT digest, sum(delta)::bigint AS delta, bool_or(source <> ALL (known_sources)) AS is_stranger
    FROM taken GROUP BY digest ORDER BY digest
  ), counted AS MATERIALIZED (
    SELECT net.digest, live.ctid AS live_row, stored.ctid AS count_row,
           coalesce(stored.row_count, (live.ctid IS NOT NULL)::integer) + net.delta AS row_count
    FROM net
    LEFT JOIN LATERAL (
      SELECT d.ctid FROM artifact_bloom.digests d WHERE d.digest = net.digest
        AND d.catalog_id = c.id AND d.removed_version = artifact_bloom.never() OFFSET 0) live ON true
    LEFT JOIN LATERAL (
      SELECT r.ctid, r.row_count FROM artifact_bloom.row_counts r
      WHERE r.digest = net.digest AND r.catalog_id = c.id OFFSET 0) stored ON true
    WHERE net.delta <> 0 AND net.digest <> ''
  ), additions AS (
    INSERT INTO artifact_bloom.digests (catalog_id, digest, added_version)
    SELECT c.id, digest, c.version + 1 FROM counted WHERE row_count > 0 AND live_row IS NULL
  ), removals AS (
    UPDATE artifact_bloom.digests SET removed_version = c.version + 1 WHERE ctid = ANY (ARRAY(
      SELECT live_row FROM counted WHERE row_count <= 0 AND live_row IS NOT NULL))
  ), forgotten AS (
    DELETE FROM artifact_bloom.row_counts WHERE ctid = ANY (ARRAY(
      SELECT count_row FROM counted WHERE row_count IN (0, 1) AND count_row IS NOT NULL))
  ), remembered AS (
    INSERT INTO artifact_bloom.row_counts
    SELECT c.id, digest, row_count FROM counted WHERE row_count NOT IN (0, 1)
    ON CONFLICT (digest, catalog_id) DO UPDATE SET row_count = excluded.row_count
  )
  SELECT * INTO added, removed, skipped, has_stranger FROM
    (SELECT count(*) FILTER (WHERE row_count > 0 AND live_row IS NULL),
            count(*) FILTER (WHERE row_count <= 0 AND live_row IS NOT NULL) FROM counted) changed,
    (SELECT coalesce(sum(delta) FILTER (WHERE digest = ''), 0),
            coalesce(bool_or(is_stranger), false) FROM net) journalled;
END $$;

-- Turns the journal into at most one version. Does nothing while the catalog needs a reconcile.
CREATE FUNCTION artifact_bloom.seal(name text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.lock_catalog(name);
  a artifact_bloom.attachments;
  seen record;
  applied record;
BEGIN
  -- The lock keeps a reconcile from ending between reading the journal and recording the seal.
  SELECT * INTO a FROM artifact_bloom.attachments WHERE catalog = name FOR NO KEY UPDATE;
  IF NOT FOUND OR NOT (a.awaits_seal OR artifact_bloom.has_journal(name))
     OR artifact_bloom.needs_reconcile(a, a.fingerprint) THEN
    RETURN;
  END IF;
  BEGIN
    applied := artifact_bloom.apply_journal(c, a.sources);
    -- Looking afterwards covers the moment at which the journal was read. A stranger is a row from
    -- a partition that came and went between two looks.
    seen := artifact_bloom.inspect_table(a);
    IF applied.has_stranger OR artifact_bloom.needs_reconcile(a, seen.fingerprint) THEN
      RAISE SQLSTATE 'AB006';
    END IF;
  EXCEPTION WHEN SQLSTATE 'AB006' THEN
    INSERT INTO artifact_bloom.journal VALUES (0, 0, name, NULL);
    RETURN;
  END;
  PERFORM artifact_bloom.commit_version(c, applied.added, applied.removed);
  UPDATE artifact_bloom.attachments
  SET is_filled = true, awaits_seal = false, sources = seen.tree || 0::oid,
      seal_count = seal_count + 1, skipped_rows = skipped_rows + applied.skipped
  WHERE catalog = name;
END $$;
