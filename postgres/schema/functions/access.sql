-- What one level adds to those before it. `grantee` is quoted already, or PUBLIC.
CREATE OR REPLACE FUNCTION artifact_bloom.grant_level(grantee text, level text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  functions text;
BEGIN
  IF level = 'reader' THEN
    -- pg_dump reads the sequences.
    EXECUTE format('GRANT SELECT ON ALL TABLES IN SCHEMA artifact_bloom TO %1$s;'
                   'GRANT SELECT ON ALL SEQUENCES IN SCHEMA artifact_bloom TO %1$s', grantee);
  END IF;
  SELECT string_agg(oid::regprocedure::text, ', ') INTO functions FROM pg_proc
  WHERE pronamespace = 'artifact_bloom'::regnamespace AND pg_has_role(proowner, 'USAGE')
    AND CASE level
      -- PUBLIC has these, unless default privileges say otherwise.
      WHEN 'reader' THEN provolatile <> 'v' AND NOT has_function_privilege('public', oid, 'EXECUTE')
      WHEN 'writer' THEN proname IN ('add', 'remove', 'update', 'stage_import',
                                     'commit_import', 'discard_import', 'write_group',
                                     'open_lease', 'renew_lease', 'close_lease', 'revoke_leases',
                                     'begin_collection', 'renew_collection', 'end_collection',
                                     'stage_listing', 'continue_collection', 'record_restore',
                                     'hold_catalog', 'reserve_under_lease', 'commit_import_part')
      ELSE proname IN ('flush', 'flush_to_version', 'reconcile', 'audit', 'mark_dirty', 'prune',
                       'ensure_catalog', 'drop_catalog', 'register_feed', 'take_sync_lock',
                       'record_sync', 'release_sync_lock', 'record_observations', 'note_feed_heartbeat',
                       'end_feed', 'set_retention') END;
  IF functions IS NOT NULL THEN
    EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', functions, grantee);
  END IF;
END $$;

-- Gives an existing role one level of access; each level includes those before it.
CREATE OR REPLACE FUNCTION artifact_bloom.grant_access(grantee name, level text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  levels constant text[] := ARRAY['reader', 'writer', 'maintainer'];
  role_id oid := (SELECT oid FROM pg_roles WHERE rolname = grantee);
  internal pg_proc := (SELECT p FROM pg_proc p WHERE oid = 'artifact_bloom.lock_catalog'::regproc);
BEGIN
  IF level <> ALL (levels) THEN
    RAISE 'the level must be reader, writer or maintainer' USING ERRCODE = 'AB004';
  ELSIF role_id IS NULL THEN
    RAISE 'there is no role %; make it with CREATE ROLE', quote_ident(grantee) USING ERRCODE = 'AB004';
  END IF;
  -- Default privileges may have given the role every table and function of a schema 1. No level
  -- has the right to an internal function, so a role that has it got all of them in that way.
  IF role_id <> internal.proowner THEN
    EXECUTE format('REVOKE ALL ON ALL TABLES IN SCHEMA artifact_bloom FROM %I', grantee);
    IF role_id IN (SELECT acl.grantee FROM aclexplode(internal.proacl) acl) THEN
      EXECUTE format('REVOKE ALL ON ALL FUNCTIONS IN SCHEMA artifact_bloom FROM %I', grantee);
    END IF;
  END IF;
  EXECUTE format('GRANT USAGE ON SCHEMA artifact_bloom TO %I', grantee);
  PERFORM artifact_bloom.grant_level(quote_ident(grantee), included)
  FROM unnest(levels[:array_position(levels, level)]) included;
END $$;

-- The roles that an access list gives some right to, other than the owner, as GRANT names them.
CREATE OR REPLACE FUNCTION artifact_bloom.grantees(rights aclitem[], owner oid, privileges text[])
RETURNS SETOF text LANGUAGE sql STABLE AS $$
  SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
  FROM pg_catalog.aclexplode(rights) WHERE grantee <> owner AND privilege_type = ANY (privileges)
$$;

-- Takes from PUBLIC, and from whoever default privileges name, every way to write through objects
-- that are not among `old_objects`. A function that writes is volatile.
CREATE OR REPLACE FUNCTION artifact_bloom.restrict_new_objects(old_objects oid[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  revocation text;
BEGIN
  FOR revocation IN
    SELECT format('REVOKE ALL ON FUNCTION %s FROM %s', oid::regprocedure, grantee)
    FROM pg_proc, artifact_bloom.grantees(coalesce(proacl, acldefault('f', proowner)), proowner,
                                          '{EXECUTE}') grantee
    WHERE pronamespace = 'artifact_bloom'::regnamespace AND provolatile = 'v'
      AND oid <> ALL (old_objects)
    UNION ALL
    SELECT format('REVOKE %s ON %s FROM %s',
                  CASE relkind WHEN 'S' THEN 'USAGE, UPDATE'
                               ELSE 'INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER' END,
                  oid::regclass, grantee)
    FROM pg_class, artifact_bloom.grantees(
      relacl, relowner, '{USAGE,INSERT,UPDATE,DELETE,TRUNCATE,REFERENCES,TRIGGER}') grantee
    WHERE relnamespace = 'artifact_bloom'::regnamespace AND oid <> ALL (old_objects)
  LOOP
    EXECUTE revocation;
  END LOOP;
END $$;

-- Gives each role what its level has gained. A level shows in one right that it has always had.
CREATE OR REPLACE FUNCTION artifact_bloom.renew_grants() RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  SELECT artifact_bloom.grant_level(grantee, 'reader')
  FROM pg_class, artifact_bloom.grantees(relacl, relowner, '{SELECT}') grantee
  WHERE oid = 'artifact_bloom.digests'::regclass;
  SELECT artifact_bloom.grant_level(grantee, level)
  FROM (VALUES ('artifact_bloom.stage_import'::regproc, 'writer'),
               ('artifact_bloom.flush', 'maintainer')) marks (mark, level)
  JOIN pg_proc ON oid = mark, artifact_bloom.grantees(proacl, proowner, '{EXECUTE}') grantee;
$$;
