-- The subquery `sample (digest)`: every row of a small table, and otherwise random pages.
CREATE OR REPLACE FUNCTION artifact_bloom.sample_sql(a artifact_bloom.attachments, digest_sql text,
                                                     percent float8) RETURNS text
LANGUAGE sql STABLE AS $$
  SELECT format('(SELECT %s AS digest FROM %I.%I artifact_bloom_row TABLESAMPLE SYSTEM (%s)) sample',
                digest_sql, a.table_schema, a.table_name, percent)
$$;

-- Counts the digests for which the sample has more rows than the catalog and the journal know of.
-- If the sample is the whole table, a digest that only the catalog has counts too. It is one
-- statement, so it sees one moment.
CREATE OR REPLACE FUNCTION artifact_bloom.audit_sql(sample_sql text) RETURNS text
LANGUAGE sql STABLE AS $$
  SELECT format($sql$
    WITH sides (digest, in_table, known) AS (
      SELECT digest, 1, 0::bigint FROM %s
      UNION ALL
      SELECT digest, 0, delta FROM artifact_bloom.attachments a, artifact_bloom.pending_journal(a)
      WHERE a.catalog = $2
      UNION ALL
      SELECT digest, 0, 0 FROM artifact_bloom.scan_index($1) digest WHERE $3
    ), counted AS (
      SELECT sum(in_table) AS in_table, sum(known) + coalesce(
        (SELECT row_count FROM artifact_bloom.row_counts r
         WHERE r.digest = sides.digest AND r.catalog_id = $1),
        (SELECT 1 FROM artifact_bloom.digests d WHERE d.digest = sides.digest
           AND d.catalog_id = $1 AND d.removed_version = artifact_bloom.never()), 0) AS known
      FROM sides WHERE digest <> '' GROUP BY digest HAVING $3 OR sum(in_table) > 0
    )
    SELECT coalesce(sum(in_table), 0), count(*) FILTER (WHERE in_table > known OR $3 AND in_table < known)
    FROM counted$sql$, sample_sql)
$$;

-- Runs with the rights of the role that attached the table.
CREATE OR REPLACE FUNCTION artifact_bloom.audit_table(name text, OUT sampled bigint,
                                                      OUT mismatches bigint)
LANGUAGE plpgsql SET row_security = off SET lock_timeout = '100ms' SET jit = off
SET standard_conforming_strings = on AS $$
DECLARE
  sample_bytes constant bigint := 128 * 1024;
  most_whole_bytes constant bigint := 2 * 1024 * 1024;
  most_whole_digests constant bigint := 20000;
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(name);
  a artifact_bloom.attachments;
  table_bytes bigint;
  percent float8;
  is_whole boolean;
BEGIN
  SELECT * INTO STRICT a FROM artifact_bloom.attachments WHERE catalog = name;
  EXECUTE format('LOCK TABLE %I.%I IN ACCESS SHARE MODE', a.table_schema, a.table_name);
  SELECT sum(pg_relation_size(member)) INTO table_bytes
  FROM unnest(artifact_bloom.table_tree(artifact_bloom.attached_table(a))) member;
  percent := CASE WHEN table_bytes <= most_whole_bytes THEN 100
                  ELSE 100.0 * sample_bytes / table_bytes END;
  is_whole := percent = 100 AND c.live_count <= most_whole_digests;
  PERFORM artifact_bloom.check_resolves(a);
  BEGIN
    EXECUTE artifact_bloom.audit_sql(artifact_bloom.sample_sql(a, a.member_sql, percent))
    INTO sampled, mismatches USING c.id, name, is_whole;
  EXCEPTION WHEN data_exception THEN
    EXECUTE artifact_bloom.audit_sql(
      artifact_bloom.sample_sql(a, artifact_bloom.skipping_sql(a), percent))
    INTO sampled, mismatches USING c.id, name, is_whole;
  END;
END $$;

-- Checks a sample of a ready catalog's table against catalog and journal, and marks the catalog
-- dirty on a mismatch. Both results are NULL if it did not look.
CREATE OR REPLACE FUNCTION artifact_bloom.audit(name text, OUT sampled bigint, OUT mismatches bigint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  id integer := (artifact_bloom.find_catalog(name)).id;
  auditor name := artifact_bloom.generated_name('audit', name);
BEGIN
  -- The lock is that of a reconcile.
  IF NOT pg_try_advisory_xact_lock(1094862385, id)
     OR artifact_bloom.state_of(name) IS DISTINCT FROM 'ready' THEN
    RETURN;
  ELSIF to_regproc('artifact_bloom.' || auditor) IS NULL THEN
    RAISE 'its triggers are from an earlier release; run ''artifact-bloom attach --catalog % --repair''', name
      USING ERRCODE = 'AB004';
  END IF;
  BEGIN
    EXECUTE format('SELECT * FROM artifact_bloom.%I()', auditor) INTO sampled, mismatches;
  EXCEPTION WHEN SQLSTATE 'AB007' THEN
    PERFORM artifact_bloom.mark_dirty(name, SQLERRM);
    RETURN;
  END;
  -- A mismatch with a known cause, such as a TRUNCATE during the audit, is not counted.
  IF artifact_bloom.state_of(name) IS DISTINCT FROM 'ready' THEN
    mismatches := 0;
  ELSIF mismatches > 0 THEN
    PERFORM artifact_bloom.mark_dirty(
      name, format('an audit found %s digests that differ from the table', mismatches));
  END IF;
END $$;
