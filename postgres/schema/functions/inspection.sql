-- A table and everything that inherits from it. Unlike pg_partition_tree, this takes no lock.
CREATE OR REPLACE FUNCTION artifact_bloom.table_tree(root oid) RETURNS oid[] LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN ARRAY(
    WITH RECURSIVE tree (id) AS (
      SELECT root WHERE root IS NOT NULL
      UNION SELECT i.inhrelid FROM tree JOIN pg_catalog.pg_inherits i ON i.inhparent = tree.id)
    SELECT id FROM tree ORDER BY id);
END $$;

-- Why triggers cannot see every change to these relations, or NULL.
CREATE OR REPLACE FUNCTION artifact_bloom.unfit_reason(tree oid[]) RETURNS text LANGUAGE plpgsql STABLE AS $$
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

-- NULL if there is none of that name. Unlike to_regclass, this needs no right to the schema.
CREATE OR REPLACE FUNCTION artifact_bloom.attached_table(a artifact_bloom.attachments) RETURNS oid
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (SELECT r.oid FROM pg_catalog.pg_class r
          JOIN pg_catalog.pg_namespace n ON n.oid = r.relnamespace
          WHERE n.nspname = a.table_schema AND r.relname = a.table_name);
END $$;

-- Why triggers cannot see the values of these columns, or NULL.
CREATE OR REPLACE FUNCTION artifact_bloom.unseen_reason(tree oid[], columns name[]) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (
    SELECT format('%I is a virtual generated column, which triggers do not see; use its expression instead, or make it STORED',
                  attname)
    FROM pg_catalog.pg_attribute
    WHERE attrelid = ANY (tree) AND attname = ANY (columns) AND attgenerated = 'v' LIMIT 1);
END $$;

-- Makes a fingerprint of an attached table. It changes whenever the table may have changed in a way
-- that the triggers cannot see. It is three hashes with spaces between: of the table and its
-- partitions, of the columns in use, and of the functions and types in use.
--
-- It includes each definition's xmin, so that a change shows even if it was undone again. A table's
-- file node counts only where no trigger reports TRUNCATE, so that a mere rewrite, as for a new
-- column, costs no reconcile. The journal's oid shows a restore, after which its transaction ids
-- mean nothing.
CREATE OR REPLACE FUNCTION artifact_bloom.inspect_table(
  a artifact_bloom.attachments, OUT tree oid[], OUT fingerprint text, OUT blocker text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off
SET jit = off SET plan_cache_mode = force_generic_plan SET quote_all_identifiers = off AS $$
DECLARE
  row_trigger name := artifact_bloom.generated_name('artifact_bloom_rows', a.catalog);
  truncate_trigger name := artifact_bloom.generated_name('artifact_bloom_truncate', a.catalog);
  relations text;
  columns text;
  is_watched boolean;
BEGIN
  tree := artifact_bloom.table_tree(artifact_bloom.attached_table(a));
  SELECT string_agg(concat_ws(' ', r.oid, r.relpersistence, watch.xmin, watch.tgenabled,
           coalesce((SELECT 't' || t.xmin FROM pg_trigger t WHERE t.tgrelid = r.oid
                       AND t.tgname = truncate_trigger AND t.tgenabled = 'A'),
                    r.relfilenode::text),
           ARRAY(SELECT i.xmin FROM pg_inherits i WHERE i.inhrelid = r.oid)), ';' ORDER BY r.oid),
         string_agg(ARRAY(SELECT c.xmin FROM pg_attribute c WHERE c.attrelid = r.oid
                            AND c.attname = ANY (a.column_names) ORDER BY c.attname)::text,
                    ';' ORDER BY r.oid),
         bool_and(watch.tgenabled IS NOT DISTINCT FROM 'A')
  INTO relations, columns, is_watched
  FROM pg_class r LEFT JOIN LATERAL (
    SELECT t.xmin, t.tgenabled FROM pg_trigger t
    WHERE t.tgrelid = r.oid AND t.tgname = row_trigger OFFSET 0) watch ON true
  WHERE r.oid = ANY (tree);
  SELECT string_agg(encode(sha256(convert_to(part, 'UTF8')), 'hex'), ' ') INTO fingerprint
  FROM unnest(ARRAY[concat('artifact_bloom.journal'::regclass::oid, ';', relations), concat(columns),
                    concat(a.dependency_names, artifact_bloom.definitions_stamp(a.dependency_names))]) part;
  blocker := CASE
    WHEN tree = '{}' THEN format(
      'table %I.%I does not exist; run attach again, or ''artifact-bloom detach --catalog %s''',
      a.table_schema, a.table_name, a.catalog)
    WHEN NOT is_watched OR a.member_sql IS NULL THEN format(
      'a trigger on %I.%I is missing, disabled or not ENABLE ALWAYS; '
      'run attach again, or ''artifact-bloom attach --catalog %s --repair''',
      a.table_schema, a.table_name, a.catalog)
    ELSE coalesce(artifact_bloom.unfit_reason(tree),
                  artifact_bloom.unseen_reason(tree, a.column_names)) END;
END $$;

-- Why the catalog needs a reconcile, given the table's fingerprint now, or NULL.
CREATE OR REPLACE FUNCTION artifact_bloom.why_dirty(a artifact_bloom.attachments, fingerprint text)
RETURNS text LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off
SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  RETURN CASE
    WHEN a.fingerprint = fingerprint THEN (
      SELECT coalesce(reason, 'the table was truncated, or the expressions failed for a row')
      FROM artifact_bloom.journal WHERE catalog = a.catalog AND delta = 0 LIMIT 1)
    WHEN split_part(a.fingerprint, ' ', 3) = '' THEN 'it was attached again, or upgraded'
    WHEN split_part(a.fingerprint, ' ', 1) <> split_part(fingerprint, ' ', 1)
      THEN 'the table, its partitions or its triggers were changed or restored'
    WHEN split_part(a.fingerprint, ' ', 2) <> split_part(fingerprint, ' ', 2)
      THEN 'a column that the expressions use was altered'
    ELSE 'a type, function, operator, cast or collation that the expressions use was changed' END;
END $$;

CREATE OR REPLACE FUNCTION artifact_bloom.needs_reconcile(a artifact_bloom.attachments,
                                                          fingerprint text)
RETURNS boolean LANGUAGE sql STABLE AS $$
  SELECT artifact_bloom.why_dirty(a, fingerprint) IS NOT NULL
$$;

-- 'filling', 'ready' or 'dirty'; NULL if the catalog is not attached.
CREATE OR REPLACE FUNCTION artifact_bloom.state_of(name text) RETURNS text LANGUAGE sql STABLE AS $$
  SELECT m.state FROM artifact_bloom.attachments a, artifact_bloom.mirror_state(a) m
  WHERE a.catalog = name
$$;
