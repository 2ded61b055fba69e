CREATE OR REPLACE FUNCTION artifact_bloom.record_attachment(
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
    PERFORM artifact_bloom.check_no_claims(c);
    DELETE FROM artifact_bloom.row_counts WHERE catalog_id = c.id;
    DELETE FROM artifact_bloom.feeds WHERE catalog_id = c.id;
    PERFORM artifact_bloom.touch_catalog(name);
  END IF;
  INSERT INTO artifact_bloom.attachments
  VALUES (name, schema_name, relation_name, digest_expression, where_expression, columns, functions)
  ON CONFLICT (catalog) DO UPDATE
  SET digest_sql = digest_expression, where_sql = where_expression, column_names = columns,
      dependency_names = functions, member_sql = NULL, fingerprint = '';
  -- Makes a writer with an older snapshot, which cannot see the attachment, fail with 40001.
  UPDATE artifact_bloom.catalogs SET detached_version = NULL WHERE id = c.id;
END $$;

-- pg_dump reads every schema, so the table's owner must be able to read this one.
CREATE OR REPLACE FUNCTION artifact_bloom.let_owner_dump(name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  owner regrole := (SELECT r.relowner FROM artifact_bloom.attachments a, pg_class r
                    WHERE a.catalog = name AND r.oid = artifact_bloom.attached_table(a));
BEGIN
  EXECUTE format('GRANT USAGE ON SCHEMA artifact_bloom TO %s', owner);
  PERFORM artifact_bloom.grant_level(owner::text, 'reader');
END $$;

-- Checks an attachment, and returns the statements that make it. Changes nothing.
CREATE OR REPLACE FUNCTION artifact_bloom.attach_script(catalog text, table_name text, digest_sql text,
                                             where_sql text, wanted_algorithm text) RETURNS text
LANGUAGE plpgsql SET quote_all_identifiers = on SET standard_conforming_strings = on AS $$
DECLARE
  target regclass := to_regclass(table_name);
  -- The catalog may have yet to be created.
  algorithm text := coalesce(
    wanted_algorithm, (SELECT c.algorithm FROM artifact_bloom.catalogs c WHERE c.name = catalog), 'sha256');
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
  ELSIF NOT has_database_privilege(current_database(), 'TEMP') THEN
    RAISE 'attach checks the expressions on a temporary table; run: GRANT TEMP ON DATABASE % TO %',
      quote_ident(current_database()), quote_ident(current_user) USING ERRCODE = 'AB004';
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
  reason := artifact_bloom.unseen_reason(artifact_bloom.table_tree(target), columns);
  IF reason IS NOT NULL THEN RAISE '%', reason USING ERRCODE = 'AB004'; END IF;
  member_sql := format('CASE WHEN %s THEN artifact_bloom.digest_or_empty(%s%s) END',
                       filter.qualified, digest.qualified,
                       ', ' || quote_literal(nullif(algorithm, 'sha256')));
  PERFORM artifact_bloom.check_finds_digests(target, member_sql, algorithm);

  RETURN format(E'LOCK TABLE %I.%I IN SHARE ROW EXCLUSIVE MODE;\n', named.nspname, named.relname)
    || format(E'SELECT artifact_bloom.record_attachment(%L, %L, %L,\n  %L,\n  %L,\n  %L, %L);\n',
              catalog, named.nspname, named.relname, digest_sql, where_sql, columns,
              artifact_bloom.dependencies_of(member_sql, target, columns))
    || artifact_bloom.removal_script(catalog)
    || artifact_bloom.functions_script(catalog, target, columns, member_sql)
    || artifact_bloom.triggers_script(catalog, target)
    || format(E'SELECT artifact_bloom.let_owner_dump(%L);\n', catalog);
END $$;

-- Turns an attached catalog into an ordinary one with the table's digests. If it is not in step
-- with the table, `may_empty` empties it rather than leave it with wrong answers.
CREATE OR REPLACE FUNCTION artifact_bloom.release_catalog(name text, may_empty boolean) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.lock_catalog(name);
  state text := artifact_bloom.state_of(name);
BEGIN
  IF state = 'ready' THEN
    PERFORM artifact_bloom.flush(name);
    state := artifact_bloom.state_of(name);
  END IF;
  IF state IS NULL OR (state <> 'ready' AND NOT may_empty) THEN RETURN; END IF;
  IF state <> 'ready' THEN
    UPDATE artifact_bloom.digests SET removed_version = c.version + 1
    WHERE catalog_id = c.id AND added_version > 0 AND removed_version = artifact_bloom.never();
    PERFORM artifact_bloom.set_origin('attach, as role ' || session_user);
    PERFORM artifact_bloom.commit_version(c, 0, c.live_count);
  END IF;
  DELETE FROM artifact_bloom.attachments WHERE catalog = name;
  UPDATE artifact_bloom.catalogs SET detached_version = version WHERE id = c.id;
END $$;

-- The slow part of a detach, which needs no lock on the application's table.
CREATE OR REPLACE FUNCTION artifact_bloom.finish_detach(name text) RETURNS void LANGUAGE sql AS $$
  SELECT artifact_bloom.release_catalog(name, true);
  DELETE FROM artifact_bloom.journal WHERE catalog = finish_detach.name;
  DELETE FROM artifact_bloom.row_counts WHERE catalog_id = (artifact_bloom.find_catalog(name)).id;
$$;

-- The statements that take an attachment off its table. finish_detach follows them.
CREATE OR REPLACE FUNCTION artifact_bloom.detach_script(name text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  a artifact_bloom.attachments;
BEGIN
  PERFORM artifact_bloom.find_catalog(name);
  SELECT * INTO a FROM artifact_bloom.attachments WHERE catalog = name;
  IF NOT FOUND THEN
    RAISE 'catalog % is not attached to a table', name USING ERRCODE = 'AB004';
  END IF;
  RETURN CASE WHEN artifact_bloom.attached_table(a) IS NULL THEN '' ELSE
      format(E'LOCK TABLE %I.%I IN ACCESS EXCLUSIVE MODE;\n', a.table_schema, a.table_name) END
    || format(E'SELECT artifact_bloom.release_catalog(%L, false);\n', name)
    || artifact_bloom.removal_script(name);
END $$;
