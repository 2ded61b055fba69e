-- The triggers and functions that attach makes. None of them mentions a type or function of the
-- store where PostgreSQL would record it, so none stands in the way of the store's migrations.

-- The name of a trigger or function that attach makes for a catalog.
CREATE OR REPLACE FUNCTION artifact_bloom.generated_name(job text, catalog text) RETURNS name
LANGUAGE sql IMMUTABLE AS $$
  SELECT (job || '_' || translate(left(catalog, 24), '.-', '__') || '_'
          || left(encode(sha256(catalog::bytea), 'hex'), 8))::name
$$;

CREATE OR REPLACE FUNCTION artifact_bloom.dollar_quoted(body text) RETURNS text LANGUAGE sql AS $$
  SELECT tag || body || tag
  FROM concat('$q', left(encode(sha256(convert_to(body, 'UTF8')), 'hex'), 12), '$') tag
$$;

-- A FROM item with those columns of the row `source` that the expressions use.
CREATE OR REPLACE FUNCTION artifact_bloom.row_sql(columns name[], source text, ending text)
RETURNS text LANGUAGE sql IMMUTABLE AS $$
  SELECT format('(SELECT %s%s) t', string_agg(format('%s.%2$I AS %2$I', source, c), ', '), ending)
  FROM unnest(columns) c
$$;

-- The query for member_or_skip. OFFSET keeps the planner from evaluating the row's values.
CREATE OR REPLACE FUNCTION artifact_bloom.member_query(member_sql text, columns name[])
RETURNS text LANGUAGE sql IMMUTABLE AS $$
  SELECT format('SELECT %s FROM %s', member_sql, artifact_bloom.row_sql(columns, '($1)', ' OFFSET 0'))
$$;

-- A row's digest, '' if its values are bad, or NULL if it fails --where. An expression that does
-- not parse can raise a data exception too, but does so without a row as well.
CREATE OR REPLACE FUNCTION artifact_bloom.member_or_skip(query text, source anyelement)
RETURNS bytea LANGUAGE plpgsql STABLE AS $$
DECLARE
  member bytea;
BEGIN
  EXECUTE query INTO member USING source;
  RETURN member;
EXCEPTION WHEN data_exception THEN
  EXECUTE query || ' LIMIT 0' USING source;
  RETURN '';
END $$;

-- member_sql for the table alias artifact_bloom_row, when some row has a bad value. It is slower.
CREATE OR REPLACE FUNCTION artifact_bloom.skipping_sql(a artifact_bloom.attachments) RETURNS text
LANGUAGE sql STABLE AS $$
  SELECT format('artifact_bloom.member_or_skip(%L, artifact_bloom_row.*)',
                artifact_bloom.member_query(a.member_sql, a.column_names))
$$;

-- Whether a relation is the attached table, under whatever name, or a partition of it.
CREATE OR REPLACE FUNCTION artifact_bloom.feeds(name text, relation oid) RETURNS boolean
LANGUAGE sql STABLE AS $$
  SELECT EXISTS (
    SELECT FROM artifact_bloom.attachments a WHERE a.catalog = name
      AND (a.sources || artifact_bloom.attached_table(a))
          && (relation || ARRAY(SELECT relid::oid FROM pg_partition_ancestors(relation))))
$$;

CREATE OR REPLACE FUNCTION artifact_bloom.trigger_body(catalog text, target regclass, columns name[],
                                                       member_sql text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  names name[] := artifact_bloom.dependencies_of(member_sql, target, columns);
  query text := artifact_bloom.member_query(member_sql, columns);
  parsing text := format($sql$
      IF TG_OP <> 'INSERT' THEN gone := artifact_bloom.member_or_skip(%1$L, OLD); END IF;
      IF TG_OP <> 'DELETE' THEN came := artifact_bloom.member_or_skip(%1$L, NEW); END IF;$sql$, query);
  -- Mentioning the table makes PostgreSQL plan these again when it is altered.
  planned text := format($sql$
      IF TG_OP <> 'INSERT' THEN SELECT %1$s INTO gone FROM %2$s WHERE %4$L::regclass > 0; END IF;
      IF TG_OP <> 'DELETE' THEN SELECT %1$s INTO came FROM %3$s WHERE %4$L::regclass > 0; END IF;$sql$,
    member_sql, artifact_bloom.row_sql(columns, 'OLD', ''), artifact_bloom.row_sql(columns, 'NEW', ''),
    target);
BEGIN
  -- A session's plans outlive a change of an enum's labels or of a cast. So expressions that use
  -- any definition of the store are parsed for each row.
  IF artifact_bloom.definitions_stamp(names) IS NOT NULL THEN planned := parsing; END IF;
  RETURN format($body$
#variable_conflict use_column
DECLARE
  gone bytea;
  came bytea;
  problem text;
BEGIN
  -- Anyone may put this function on a table, since whoever creates a partition must be able to.
  IF (TG_TABLE_SCHEMA <> %2$L OR TG_TABLE_NAME <> %3$L) AND NOT EXISTS (
       SELECT FROM pg_class WHERE oid = pg_partition_root(TG_RELID) AND relname = %3$L
         AND relnamespace = to_regnamespace(quote_ident(%2$L)))
     AND NOT artifact_bloom.feeds(%1$L, TG_RELID) THEN
    RETURN NULL;
  END IF;
  IF TG_OP = 'TRUNCATE' THEN
    problem := 'the table was truncated';
  ELSE
    BEGIN%4$s
    EXCEPTION WHEN OTHERS THEN
      -- A bad value, a plan from before a column changed its type, or a broken expression.
      BEGIN%5$s
      EXCEPTION WHEN OTHERS THEN
        problem := 'the expressions failed for a row: ' || SQLERRM;
      END;
    END;
  END IF;
  -- Outside the blocks above, where each row would use up a transaction id.
  IF problem IS NOT NULL THEN
    INSERT INTO artifact_bloom.journal (delta, source, catalog, reason) VALUES (0, TG_RELID, %1$L, problem);
    RETURN NULL;
  END IF;
  IF gone IS NOT NULL THEN
    IF gone = came THEN RETURN NULL; END IF;
    INSERT INTO artifact_bloom.journal VALUES (-1, TG_RELID, %1$L, gone);
  END IF;
  IF came IS NOT NULL THEN INSERT INTO artifact_bloom.journal VALUES (1, TG_RELID, %1$L, came); END IF;
  RETURN NULL;
END
$body$, catalog, n.nspname, r.relname, planned, parsing)
  FROM pg_class r JOIN pg_namespace n ON n.oid = r.relnamespace WHERE r.oid = target;
END $$;

-- The functions that act for a catalog with the rights of the role that attached it.
CREATE OR REPLACE FUNCTION artifact_bloom.functions_script(catalog text, target regclass,
                                                           columns name[], member_sql text)
RETURNS text LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  SELECT format($script$
CREATE OR REPLACE FUNCTION artifact_bloom.%1$I() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS %4$s;
CREATE OR REPLACE FUNCTION artifact_bloom.%2$I(
  OUT missing bigint, OUT surplus bigint, OUT fingerprint text, OUT sources oid[])
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS
$f$SELECT * FROM artifact_bloom.compare_table(%5$L)$f$;
CREATE OR REPLACE FUNCTION artifact_bloom.%3$I(OUT sampled bigint, OUT mismatches bigint)
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS
$f$SELECT * FROM artifact_bloom.audit_table(%5$L)$f$;
SELECT artifact_bloom.restrict_new_objects(ARRAY(
  SELECT oid FROM pg_catalog.pg_proc WHERE proname NOT IN (%2$L, %3$L)
  UNION ALL SELECT oid FROM pg_catalog.pg_class));
GRANT EXECUTE ON FUNCTION artifact_bloom.%2$I, artifact_bloom.%3$I TO %6$s;
GRANT EXECUTE ON FUNCTION artifact_bloom.%1$I TO PUBLIC;
UPDATE artifact_bloom.attachments SET member_sql = %7$L WHERE catalog = %5$L;
$script$,
    artifact_bloom.generated_name('journal', catalog), artifact_bloom.generated_name('compare', catalog),
    artifact_bloom.generated_name('audit', catalog),
    artifact_bloom.dollar_quoted(artifact_bloom.trigger_body(catalog, target, columns, member_sql)),
    catalog, (SELECT proowner::regrole FROM pg_proc WHERE oid = 'artifact_bloom.reconcile'::regproc),
    member_sql)
$$;

-- Drops functions that attach made for a catalog. Its triggers go with 'journal'. Those named
-- 'evaluate' are of schema 1.
CREATE OR REPLACE FUNCTION artifact_bloom.drop_script(catalog text, jobs text[]) RETURNS text
LANGUAGE sql AS $$
  SELECT string_agg(format(E'DROP FUNCTION IF EXISTS artifact_bloom.%I CASCADE;\n',
                           artifact_bloom.generated_name(job, catalog)), '')
  FROM unnest(jobs || ARRAY['evaluate_or_skip', 'evaluate']) job
$$;

CREATE OR REPLACE FUNCTION artifact_bloom.removal_script(catalog text) RETURNS text LANGUAGE sql AS $$
  SELECT artifact_bloom.drop_script(catalog, ARRAY['journal', 'compare', 'audit'])
$$;

-- Gives an attachment of an earlier schema today's functions, without a lock on its table. If the
-- caller may not act as the role that attached it, the earlier ones go on working.
CREATE OR REPLACE FUNCTION artifact_bloom.upgrade_attachment(a artifact_bloom.attachments)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  callers_role text := current_setting('role');
  target oid := artifact_bloom.attached_table(a);
  known_names name[] := a.dependency_names;
  attacher oid;
BEGIN
  SELECT coalesce(a.member_sql, substr(evaluate.prosrc, length('SELECT ') + 1)), journal.proowner
  INTO a.member_sql, attacher FROM pg_catalog.pg_proc journal
  LEFT JOIN pg_catalog.pg_proc evaluate ON evaluate.pronamespace = journal.pronamespace
    AND evaluate.proname = artifact_bloom.generated_name('evaluate', a.catalog)
  WHERE journal.pronamespace = 'artifact_bloom'::regnamespace
    AND journal.proname = artifact_bloom.generated_name('journal', a.catalog);
  a.dependency_names := artifact_bloom.dependencies_of(a.member_sql, target, a.column_names);
  UPDATE artifact_bloom.attachments
  SET member_sql = a.member_sql, dependency_names = a.dependency_names,
      -- A dependency that was not watched until now may have changed already.
      fingerprint = CASE WHEN fingerprint = 'current' AND a.dependency_names <@ known_names
                         THEN (artifact_bloom.inspect_table(a)).fingerprint ELSE fingerprint END
  WHERE catalog = a.catalog;

  IF target IS NOT NULL AND a.member_sql IS NOT NULL AND pg_has_role(attacher,
       CASE WHEN current_setting('server_version_num')::integer < 160000 THEN 'MEMBER' ELSE 'SET' END) THEN
    PERFORM set_config('role', pg_get_userbyid(attacher), true);
    EXECUTE artifact_bloom.functions_script(a.catalog, target, a.column_names, a.member_sql)
      || artifact_bloom.drop_script(a.catalog, '{}');
    PERFORM set_config('role', callers_role, true);
  END IF;
END $$;

-- Row triggers pass to partitions by themselves; TRUNCATE triggers do not.
CREATE OR REPLACE FUNCTION artifact_bloom.triggers_script(catalog text, target regclass) RETURNS text
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  SELECT format(E'CREATE TRIGGER %I AFTER INSERT OR UPDATE OR DELETE ON %s\n'
                 '  FOR EACH ROW EXECUTE FUNCTION artifact_bloom.%I();\n', on_rows, target, journal)
    || string_agg(
         format(E'CREATE TRIGGER %1$I AFTER TRUNCATE ON %3$s EXECUTE FUNCTION artifact_bloom.%4$I();\n'
                 'ALTER TABLE ONLY %3$s ENABLE ALWAYS TRIGGER %1$I, ENABLE ALWAYS TRIGGER %2$I;\n',
                on_truncate, on_rows, member::regclass, journal), '')
  FROM unnest(artifact_bloom.table_tree(target)) member,
       artifact_bloom.generated_name('artifact_bloom_rows', catalog) on_rows,
       artifact_bloom.generated_name('artifact_bloom_truncate', catalog) on_truncate,
       artifact_bloom.generated_name('journal', catalog) journal
  GROUP BY on_rows, journal
$$;
