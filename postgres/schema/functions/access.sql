-- Gives an existing role one level of access; each level includes those before it.
CREATE FUNCTION artifact_bloom.grant_access(grantee name, level text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  rank integer := array_position(ARRAY['reader', 'writer', 'maintainer'], level);
BEGIN
  IF rank IS NULL THEN
    RAISE 'the level must be reader, writer or maintainer' USING ERRCODE = 'AB004';
  ELSIF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = grantee) THEN
    RAISE 'there is no role %; make it with CREATE ROLE', quote_ident(grantee) USING ERRCODE = 'AB004';
  END IF;
  EXECUTE format('GRANT USAGE ON SCHEMA artifact_bloom TO %I', grantee);
  EXECUTE format('GRANT SELECT ON ALL TABLES IN SCHEMA artifact_bloom TO %I', grantee);
  IF rank >= 2 THEN
    EXECUTE format('GRANT EXECUTE ON FUNCTION artifact_bloom.add, artifact_bloom.remove, '
      'artifact_bloom.update, artifact_bloom.stage_import, artifact_bloom.apply_import, '
      'artifact_bloom.discard_import TO %I', grantee);
  END IF;
  IF rank >= 3 THEN
    EXECUTE format('GRANT EXECUTE ON FUNCTION artifact_bloom.seal, artifact_bloom.reconcile, '
      'artifact_bloom.prune TO %I', grantee);
  END IF;
END $$;

-- PUBLIC keeps only functions that cannot write and that run with the caller's own rights.
DECLARE
  volatile_function regprocedure;
BEGIN
  FOR volatile_function IN
    SELECT oid FROM pg_proc WHERE pronamespace = 'artifact_bloom'::regnamespace AND provolatile = 'v'
  LOOP
    EXECUTE format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', volatile_function);
  END LOOP;
END;
