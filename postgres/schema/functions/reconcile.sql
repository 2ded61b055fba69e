-- Called every few thousand rows of a comparison: reports progress, and gives way to DDL that waits
-- for the table, since the application's queries would queue behind that DDL.
CREATE OR REPLACE FUNCTION artifact_bloom.reconcile_tick(phase text, row_count bigint) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
  IF EXISTS (SELECT FROM pg_locks WHERE locktype = 'relation' AND NOT granted
               AND pg_backend_pid() = ANY (pg_blocking_pids(pid))) THEN
    RAISE 'the reconcile gave way to a session that waits for a lock' USING ERRCODE = 'AB006';
  END IF;
  IF row_count % 65536 = 0 THEN
    RAISE NOTICE '% %', row_count, phase USING ERRCODE = 'AB100';
  END IF;
  RETURN true;
END $$;

-- Writes the difference between the table and what the catalog and the journal have together into
-- the journal, and clears the dirty markers that this accounts for. It is one statement, so it sees
-- one moment. A flush meanwhile only moves rows from the journal to the catalog, which leaves their
-- sum alone.
CREATE OR REPLACE FUNCTION artifact_bloom.comparison_sql(a artifact_bloom.attachments, digest_sql text)
RETURNS text LANGUAGE sql STABLE AS $$
  SELECT format($sql$
    WITH sides (digest, delta, is_row) AS (
      SELECT digest, 1::bigint, true FROM (
        SELECT %s AS digest, row_number() OVER () AS n FROM %I.%I artifact_bloom_row) t
      WHERE CASE WHEN n %% 8192 = 0 THEN artifact_bloom.reconcile_tick('table rows read', n)
                 ELSE true END
      UNION ALL
      SELECT digest, delta, false FROM (
        SELECT *, row_number() OVER () AS n FROM (
          SELECT digest, -1::bigint AS delta FROM artifact_bloom.scan_index($1) digest
          UNION ALL
          SELECT digest, (row_count > 0)::integer - row_count FROM artifact_bloom.row_counts
          WHERE catalog_id = $1
          UNION ALL
          SELECT '', -skipped_rows FROM artifact_bloom.attachments WHERE catalog = $2
          UNION ALL
          SELECT digest, -delta FROM artifact_bloom.journal WHERE catalog = $2) known) t
      WHERE CASE WHEN n %% 8192 = 0 THEN artifact_bloom.reconcile_tick('catalog rows read', n)
                 ELSE true END
    ), compared AS MATERIALIZED (
      -- The differences, the skipped rows, and the table's first digest to show that it has one.
      SELECT digest, delta, has_rows FROM (
        SELECT digest, sum(delta) AS delta, bool_or(is_row) AS has_rows, count(*) OVER so_far AS n,
               sum((bool_or(is_row) AND digest <> '')::integer) OVER so_far AS digests_so_far
        FROM sides WHERE digest IS NOT NULL GROUP BY digest
        WINDOW so_far AS (ROWS UNBOUNDED PRECEDING)) t
      WHERE CASE WHEN n %% 8192 <> 0 OR artifact_bloom.reconcile_tick('digests compared', n)
                 THEN delta <> 0 OR digest = '' OR (has_rows AND digests_so_far = 1) END
    ), journalled AS (
      INSERT INTO artifact_bloom.journal SELECT delta, 0, $2, digest FROM compared WHERE delta <> 0
    ), cleared AS (
      DELETE FROM artifact_bloom.journal WHERE catalog = $2 AND delta = 0
    )
    SELECT count(*) FILTER (WHERE digest <> '' AND delta > 0),
           count(*) FILTER (WHERE digest <> '' AND delta < 0),
           ARRAY(SELECT DISTINCT source FROM artifact_bloom.journal WHERE catalog = $2),
           bool_and(digest = '') FILTER (WHERE has_rows)
    FROM compared$sql$, digest_sql, a.table_schema, a.table_name)
$$;

-- Tells expressions that no longer parse or resolve from a row's bad value, by using no row.
CREATE OR REPLACE FUNCTION artifact_bloom.check_resolves(a artifact_bloom.attachments) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  -- This session may have planned the store's functions before an enum's labels changed.
  DISCARD PLANS;
  EXECUTE format('SELECT %s FROM %I.%I LIMIT 0', a.member_sql, a.table_schema, a.table_name);
EXCEPTION
  WHEN insufficient_privilege THEN RAISE;
  WHEN data_exception OR syntax_error_or_access_rule_violation OR invalid_schema_name THEN
    RAISE 'the expressions no longer fit the table (%); run attach again', SQLERRM
      USING ERRCODE = 'AB007';
END $$;

-- Runs with the rights of the role that attached the table. The lock timeout is shorter than
-- deadlock_timeout, so that it is never the application that loses a deadlock. Hashing, unlike
-- sorting, has no long stretch without a tick.
CREATE OR REPLACE FUNCTION artifact_bloom.compare_table(
  name text, OUT missing bigint, OUT surplus bigint, OUT fingerprint text, OUT sources oid[])
LANGUAGE plpgsql SET row_security = off SET lock_timeout = '100ms' SET work_mem = '64MB'
SET enable_sort = off SET jit = off SET standard_conforming_strings = on AS $$
DECLARE
  id bigint := (artifact_bloom.find_catalog(name)).id;
  a artifact_bloom.attachments;
  seen record;
  skips_all boolean;
BEGIN
  SELECT * INTO STRICT a FROM artifact_bloom.attachments WHERE catalog = name;
  EXECUTE format('LOCK TABLE %I.%I IN ACCESS SHARE MODE', a.table_schema, a.table_name);
  -- Taken first: a change during the comparison leaves the catalog dirty.
  a.dependency_names := artifact_bloom.dependencies_now(a);
  seen := artifact_bloom.inspect_table(a);
  IF seen.blocker IS NOT NULL THEN RAISE '%', seen.blocker USING ERRCODE = 'AB004'; END IF;
  PERFORM artifact_bloom.check_resolves(a);
  BEGIN
    EXECUTE artifact_bloom.comparison_sql(a, a.member_sql)
    INTO missing, surplus, sources, skips_all USING id, name;
  EXCEPTION WHEN data_exception THEN
    EXECUTE artifact_bloom.comparison_sql(a, artifact_bloom.skipping_sql(a))
    INTO missing, surplus, sources, skips_all USING id, name;
  END;
  IF skips_all THEN
    RAISE 'the expressions would skip every row of the table; mend the rows or the expressions, and run attach again'
      USING ERRCODE = 'AB007';
  END IF;
  fingerprint := seen.fingerprint;
  sources := sources || seen.tree || 0::oid;
EXCEPTION
  WHEN undefined_column OR undefined_function OR undefined_object THEN
    RAISE 'the expressions no longer fit the table (%); run attach again', SQLERRM
      USING ERRCODE = 'AB007';
  WHEN insufficient_privilege THEN
    RAISE 'role % cannot read every row (%); grant it SELECT and BYPASSRLS, or attach as a role that has them',
      current_user, SQLERRM USING ERRCODE = 'AB004';
END $$;

-- Journals the difference between table and catalog; flush() then applies it. Returns how many
-- digests had too few and too many rows in the catalog, or NULLs if there was no need to compare.
CREATE OR REPLACE FUNCTION artifact_bloom.reconcile(name text, only_if_dirty boolean DEFAULT false,
                                         may_wait boolean DEFAULT true,
                                         OUT missing bigint, OUT surplus bigint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET client_min_messages = notice AS $$
DECLARE
  id integer := (artifact_bloom.find_catalog(name)).id;
  a artifact_bloom.attachments;
  seen record;
  compared record;
  was_dirty boolean;
BEGIN
  IF current_setting('transaction_isolation') <> 'read committed' THEN
    RAISE 'reconcile needs a READ COMMITTED transaction' USING ERRCODE = 'AB004';
  END IF;
  -- Two at once would each journal the same difference.
  IF may_wait THEN
    PERFORM pg_advisory_xact_lock(1094862385, id);
  ELSIF NOT pg_try_advisory_xact_lock(1094862385, id) THEN
    RETURN;
  END IF;
  SELECT * INTO a FROM artifact_bloom.attachments WHERE catalog = name;
  IF NOT FOUND THEN
    RAISE 'catalog % is not attached to a table', name USING ERRCODE = 'AB004';
  END IF;
  seen := artifact_bloom.inspect_table(a);
  IF seen.blocker IS NOT NULL THEN RAISE '%', seen.blocker USING ERRCODE = 'AB004'; END IF;
  was_dirty := artifact_bloom.needs_reconcile(a, seen.fingerprint);
  IF only_if_dirty AND NOT was_dirty THEN RETURN; END IF;

  EXECUTE format('SELECT * FROM artifact_bloom.%I()', artifact_bloom.generated_name('compare', name))
  INTO compared;
  missing := compared.missing;
  surplus := compared.surplus;
  was_dirty := was_dirty OR missing + surplus > 0;
  -- The fingerprint covers the names, so if they have changed meanwhile the catalog stays dirty.
  UPDATE artifact_bloom.attachments
  SET fingerprint = compared.fingerprint, sources = compared.sources,
      dependency_names = artifact_bloom.dependencies_now(a), awaits_flush = awaits_flush OR was_dirty,
      -- After a restore, the next flush must read every journal row.
      flushed_below = CASE WHEN was_dirty THEN '0' ELSE flushed_below END
  WHERE catalog = name;
END $$;
