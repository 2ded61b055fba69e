-- Checks one expression of an attach against `probe`, an empty copy of the table. The rules for an
-- index expression are the ones needed here: immutable, and nothing beyond the row. Returns it
-- with every name qualified, and the columns that it uses.
CREATE OR REPLACE FUNCTION artifact_bloom.vet_expression(
  probe regclass, option text, expression text,
  OUT qualified text, OUT result_type regtype, OUT column_names name[])
LANGUAGE plpgsql AS $$
DECLARE
  callers_path text := current_setting('search_path');
  single_statement refcursor;
  made pg_index;
BEGIN
  -- A cursor refuses text that holds a second statement.
  OPEN single_statement FOR EXECUTE format(
    E'SELECT pg_typeof(coalesce((SELECT (%s\n) FROM %s), NULL))', expression, probe);
  FETCH single_statement INTO result_type;
  CLOSE single_statement;
  IF (SELECT typcategory FROM pg_type WHERE oid = result_type) = 'S' THEN result_type := 'text'; END IF;
  IF (option = '--where') <> (result_type = 'boolean'::regtype)
     OR result_type <> ALL ('{text,bytea,boolean}'::regtype[]) THEN
    RAISE 'it gives %, not %', result_type,
      CASE option WHEN '--where' THEN 'boolean' ELSE 'digest text or bytea' END;
  END IF;

  EXECUTE format(E'CREATE INDEX artifact_bloom_vetting ON %s (((%s\n)::%s))',
                 probe, expression, result_type);
  SELECT * INTO STRICT made FROM pg_index WHERE indrelid = probe;
  IF made.indnatts <> 1 OR made.indexprs::text LIKE '%:varattno 0 %' THEN
    RAISE 'it must be one expression over named columns';
  END IF;
  column_names := ARRAY(
    SELECT c.attname FROM pg_depend d
    JOIN pg_attribute c ON c.attrelid = d.refobjid AND c.attnum = d.refobjsubid
    WHERE d.classid = 'pg_class'::regclass AND d.objid = made.indexrelid AND d.refobjid = probe);
  PERFORM set_config('search_path', 'pg_catalog, pg_temp', true);
  qualified := format('(%s)::%s', pg_get_indexdef(made.indexrelid, 1, false), result_type);
  PERFORM set_config('search_path', callers_path, true);
  DROP INDEX pg_temp.artifact_bloom_vetting;
EXCEPTION WHEN OTHERS THEN
  RAISE '% is refused: %', option, CASE SQLSTATE
    WHEN '42P17' THEN 'it is not immutable, so it could change without a write to the row'
    WHEN '0A000' THEN 'it looks beyond the row (' || SQLERRM || ')'
    WHEN '42P11' THEN 'it holds more than one statement'
    ELSE SQLERRM END USING ERRCODE = 'AB004';
END $$;

-- Refuses expressions that find no digest in a table that has rows.
CREATE OR REPLACE FUNCTION artifact_bloom.check_finds_digests(target regclass, member_sql text,
                                                              algorithm text) RETURNS void
LANGUAGE plpgsql SET row_security = off AS $$
DECLARE
  place record;
  member bytea;
  has_rows boolean;
  has_digest boolean;
BEGIN
  EXECUTE format('SELECT EXISTS (SELECT FROM %s)', target) INTO has_rows;
  BEGIN
    EXECUTE format('SELECT EXISTS (SELECT FROM %s WHERE (%s) <> '''')', target, member_sql)
    INTO has_digest;
  EXCEPTION WHEN data_exception THEN
    FOR place IN EXECUTE format('SELECT tableoid, ctid FROM %s', target) LOOP
      BEGIN
        EXECUTE format('SELECT %s FROM ONLY %s WHERE ctid = $1', member_sql, place.tableoid::regclass)
        INTO member USING place.ctid;
        IF member <> '' THEN RETURN; END IF;
      EXCEPTION WHEN data_exception THEN NULL;
      END;
    END LOOP;
  END;
  IF has_rows AND has_digest IS NOT TRUE THEN
    RAISE 'this would skip every row of %: no row that passes --where gives a digest of % for --digest',
      target, algorithm USING ERRCODE = 'AB004';
  END IF;
END $$;
