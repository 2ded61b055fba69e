-- Drops the functions that attach made for a catalog, and with them its triggers.
CREATE FUNCTION artifact_bloom.removal_script(catalog text) RETURNS text LANGUAGE sql AS $$
  SELECT string_agg(format(E'DROP FUNCTION IF EXISTS artifact_bloom.%I CASCADE;\n',
                           artifact_bloom.generated_name(job, catalog)), '')
  FROM unnest(ARRAY['journal', 'compare', 'evaluate_or_skip', 'evaluate']) job
$$;

-- The evaluators give a row's digest, an empty string if it is skipped, or NULL if it fails
-- --where. The trigger and reconcile both use them, and so agree on every row.
CREATE FUNCTION artifact_bloom.functions_script(catalog text, target regclass, columns name[],
                                                member_sql text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  evaluate text := 'artifact_bloom.' || artifact_bloom.generated_name('evaluate', catalog);
  or_skip text := 'artifact_bloom.' || artifact_bloom.generated_name('evaluate_or_skip', catalog);
  journal text := 'artifact_bloom.' || artifact_bloom.generated_name('journal', catalog);
  compare text := 'artifact_bloom.' || artifact_bloom.generated_name('compare', catalog);
  list record;
  trigger_body text;
BEGIN
  SELECT string_agg(format('%I %s', attname, format_type(atttypid, NULL)), ', ' ORDER BY place) AS named,
         string_agg(format_type(atttypid, NULL), ', ' ORDER BY place) AS types,
         string_agg('$' || place, ', ' ORDER BY place) AS numbered,
         string_agg(format('OLD.%I', attname), ', ' ORDER BY place) AS of_old,
         string_agg(format('NEW.%I', attname), ', ' ORDER BY place) AS of_new,
         string_agg(format('($1).%I', attname), ', ' ORDER BY place) AS of_row
  INTO list FROM unnest(columns) WITH ORDINALITY u (attname, place)
  JOIN pg_attribute USING (attname) WHERE attrelid = target;

  -- PL/pgSQL sets each expression up again in each transaction, so a plain insert meets few of them.
  trigger_body := format($body$
DECLARE
  gone bytea;
  came bytea;
BEGIN
  BEGIN
    IF TG_OP = 'INSERT' THEN came := %1$s(%3$s);
    ELSIF TG_OP = 'UPDATE' THEN gone := %1$s(%2$s); came := %1$s(%3$s);
    ELSIF TG_OP = 'DELETE' THEN gone := %1$s(%2$s);
    ELSE RAISE 'truncated';
    END IF;
  EXCEPTION WHEN OTHERS THEN
    -- A malformed value, or a plan from before a column changed its type.
    DECLARE
      is_dirty boolean := TG_OP = 'TRUNCATE';
    BEGIN
      BEGIN
        IF TG_OP IN ('UPDATE', 'DELETE') THEN EXECUTE %4$L INTO gone USING OLD; END IF;
        IF TG_OP IN ('UPDATE', 'INSERT') THEN EXECUTE %4$L INTO came USING NEW; END IF;
      EXCEPTION WHEN OTHERS THEN
        is_dirty := true;
      END;
      IF is_dirty THEN
        INSERT INTO artifact_bloom.journal VALUES (0, TG_RELID, %5$L, NULL);
        RETURN NULL;
      END IF;
    END;
  END;
  -- Outside the blocks above, where each row would use up a transaction id.
  IF gone IS NOT NULL THEN
    IF gone = came THEN RETURN NULL; END IF;
    INSERT INTO artifact_bloom.journal VALUES (-1, TG_RELID, %5$L, gone);
  END IF;
  IF came IS NOT NULL THEN INSERT INTO artifact_bloom.journal VALUES (1, TG_RELID, %5$L, came); END IF;
  RETURN NULL;
END
$body$, evaluate, list.of_old, list.of_new, format('SELECT %s(%s)', or_skip, list.of_row), catalog);

  RETURN format($script$
CREATE FUNCTION %1$s(%5$s) RETURNS bytea LANGUAGE sql IMMUTABLE AS
%7$s;
CREATE FUNCTION %2$s(%6$s) RETURNS bytea LANGUAGE plpgsql STABLE AS
$f$BEGIN RETURN %1$s(%8$s); EXCEPTION WHEN data_exception THEN RETURN ''; END$f$;
CREATE FUNCTION %3$s() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS %9$s;
CREATE FUNCTION %4$s(OUT missing bigint, OUT surplus bigint, OUT fingerprint text, OUT sources oid[])
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS
$f$SELECT * FROM artifact_bloom.compare_table(%10$L)$f$;
REVOKE ALL ON FUNCTION %3$s, %4$s FROM PUBLIC;
GRANT EXECUTE ON FUNCTION %4$s TO %11$s;
-- A new partition gets its trigger only if its creator may execute the function.
GRANT EXECUTE ON FUNCTION %3$s TO %12$s;
$script$, evaluate, or_skip, journal, compare, list.named, list.types,
    artifact_bloom.dollar_quoted('SELECT ' || member_sql), list.numbered,
    artifact_bloom.dollar_quoted(trigger_body), catalog,
    (SELECT proowner::regrole FROM pg_proc WHERE oid = 'artifact_bloom.reconcile'::regproc),
    (SELECT relowner::regrole FROM pg_class WHERE oid = target));
END $$;

CREATE FUNCTION artifact_bloom.dollar_quoted(body text) RETURNS text LANGUAGE sql AS $$
  SELECT tag || body || tag
  FROM concat('$q', left(encode(sha256(convert_to(body, 'UTF8')), 'hex'), 12), '$') tag
$$;

-- Row triggers pass to partitions by themselves; TRUNCATE triggers do not.
CREATE FUNCTION artifact_bloom.triggers_script(catalog text, target regclass) RETURNS text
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

CREATE FUNCTION artifact_bloom.record_attachment(
  name text, schema_name name, relation_name name, digest_expression text, where_expression text,
  columns name[], functions name[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.lock_catalog(name);
  old artifact_bloom.attachments;
BEGIN
  SELECT * INTO old FROM artifact_bloom.attachments WHERE catalog = name;
  IF NOT FOUND AND c.live_count > 0 AND c.version IS DISTINCT FROM c.detached_version THEN
    RAISE 'catalog % has digests of its own, which attaching would remove; choose a new name', name
      USING ERRCODE = 'AB004';
  ELSIF (old.table_schema, old.table_name) <> (schema_name, relation_name) THEN
    RAISE 'catalog % is attached to %.%; detach it first', name, old.table_schema, old.table_name
      USING ERRCODE = 'AB004';
  ELSIF NOT FOUND THEN
    DELETE FROM artifact_bloom.row_counts WHERE catalog_id = c.id;
  END IF;
  INSERT INTO artifact_bloom.attachments
  VALUES (name, schema_name, relation_name, digest_expression, where_expression, columns, functions)
  ON CONFLICT (catalog) DO UPDATE
  SET digest_sql = digest_expression, where_sql = where_expression, column_names = columns,
      function_names = functions, fingerprint = '';
  -- Makes a writer with an older snapshot, which cannot see the attachment, fail with 40001.
  UPDATE artifact_bloom.catalogs SET detached_version = NULL WHERE id = c.id;
END $$;

-- Checks an attachment, and returns the statements that make it. Changes nothing.
CREATE FUNCTION artifact_bloom.attach_script(catalog text, table_name text, digest_sql text,
                                             where_sql text) RETURNS text
LANGUAGE plpgsql SET quote_all_identifiers = on AS $$
DECLARE
  target regclass := to_regclass(table_name);
  named record;
  reason text := artifact_bloom.unfit_reason(artifact_bloom.table_tree(target));
  probe regclass;
  digest record;
  filter record;
  columns name[];
  member_sql text;
BEGIN
  IF target IS NULL OR reason IS NOT NULL THEN
    RAISE '%', coalesce(reason, format('there is no table %s', table_name)) USING ERRCODE = 'AB004';
  END IF;
  SELECT n.nspname, r.relname INTO named FROM pg_class r
  JOIN pg_namespace n ON n.oid = r.relnamespace WHERE r.oid = target;
  IF named.nspname = 'artifact_bloom' THEN
    RAISE 'a catalog cannot be attached to a table of artifact-bloom' USING ERRCODE = 'AB004';
  END IF;
  EXECUTE format('CREATE TEMPORARY TABLE %I (LIKE %s)', named.relname, target);
  probe := format('pg_temp.%I', named.relname)::regclass;
  digest := artifact_bloom.vet_expression(probe, '--digest', digest_sql);
  filter := artifact_bloom.vet_expression(probe, '--where', where_sql);
  EXECUTE format('DROP TABLE %s', probe);
  IF cardinality(digest.column_names) = 0 THEN
    RAISE '--digest is refused: it uses no column of the table' USING ERRCODE = 'AB004';
  END IF;
  columns := ARRAY(SELECT DISTINCT unnest(digest.column_names || filter.column_names) ORDER BY 1);
  member_sql := format('CASE WHEN %s THEN artifact_bloom.digest_or_empty(%s) END',
                       filter.qualified, digest.qualified);
  PERFORM artifact_bloom.check_finds_digests(target, member_sql);

  RETURN format(E'LOCK TABLE %I.%I IN SHARE ROW EXCLUSIVE MODE;\n', named.nspname, named.relname)
    || format(E'SELECT artifact_bloom.record_attachment(%L, %L, %L,\n  %L,\n  %L,\n  %L, %L);\n',
              catalog, named.nspname, named.relname, digest_sql, where_sql, columns,
              digest.function_names || filter.function_names)
    || artifact_bloom.removal_script(catalog)
    || artifact_bloom.functions_script(catalog, target, columns, member_sql)
    || artifact_bloom.triggers_script(catalog, target);
END $$;

-- Turns an attached catalog into an ordinary one with the table's digests. If it is not in step
-- with the table, `may_empty` empties it rather than leave it with wrong answers.
CREATE FUNCTION artifact_bloom.release_catalog(name text, may_empty boolean) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.lock_catalog(name);
  state text := (SELECT h.state FROM artifact_bloom.heads(1, ARRAY[name]) h);
BEGIN
  IF state = 'ready' THEN
    PERFORM artifact_bloom.seal(name);
    state := (SELECT h.state FROM artifact_bloom.heads(1, ARRAY[name]) h);
  END IF;
  IF state IS NULL OR (state <> 'ready' AND NOT may_empty) THEN RETURN; END IF;
  IF state <> 'ready' THEN
    UPDATE artifact_bloom.digests SET removed_version = c.version + 1
    WHERE catalog_id = c.id AND added_version > 0 AND removed_version = artifact_bloom.never();
    PERFORM artifact_bloom.commit_version(c, 0, c.live_count);
  END IF;
  DELETE FROM artifact_bloom.attachments WHERE catalog = name;
  UPDATE artifact_bloom.catalogs SET detached_version = version WHERE id = c.id;
END $$;

-- The slow part of a detach, which needs no lock on the application's table.
CREATE FUNCTION artifact_bloom.finish_detach(name text) RETURNS void LANGUAGE sql AS $$
  SELECT artifact_bloom.release_catalog(name, true);
  DELETE FROM artifact_bloom.journal WHERE catalog = finish_detach.name;
  DELETE FROM artifact_bloom.row_counts WHERE catalog_id = (artifact_bloom.find_catalog(name)).id;
$$;

-- The statements that take an attachment off its table. finish_detach follows them.
CREATE FUNCTION artifact_bloom.detach_script(name text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  h record;
BEGIN
  PERFORM artifact_bloom.find_catalog(name);
  SELECT * INTO h FROM artifact_bloom.heads(1, ARRAY[name]);
  IF h.state IS NULL THEN
    RAISE 'catalog % is not attached to a table', name USING ERRCODE = 'AB004';
  END IF;
  RETURN CASE WHEN to_regclass(h.attached_table) IS NULL THEN ''
              ELSE format(E'LOCK TABLE %s IN ACCESS EXCLUSIVE MODE;\n', h.attached_table) END
    || format(E'SELECT artifact_bloom.release_catalog(%L, false);\n', name)
    || artifact_bloom.removal_script(name);
END $$;
