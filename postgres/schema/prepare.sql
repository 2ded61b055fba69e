-- A migration is one block: this file, the steps that are due, functions/, and finish.sql.
--
-- The functions raise these SQLSTATEs:
--   AB001 unknown catalog     AB002 lost history       AB003 version pruned
--   AB004 request refused     AB005 too many changes   AB006 try again later
--   AB007 an attachment's expressions do not describe its table
--   AB008 the catalog was dropped and made anew
--   AB009 a lease or a collector's run is lost, and its work must start again
--   AB010 a sync would remove too much
-- Their advisory locks have these first keys, and a catalog's id as the second:
--   1094862385 one reconcile at a time; with 0, one pruning, and with -1, one migration
--   1094862386 the catalog's history is in use     1094862387 marks the holder of its lock
--   1094862389 one collection begins at a time
-- With the first key 1094862388, and a collector's run as the second, one step of it is taken at a time.
DECLARE
  installed integer := 0;
  owner name;
  callers_role text := current_setting('role');
  -- From PostgreSQL 16 on, whoever creates a role is a member of it, yet may not act as it.
  right_to_set_role text :=
    CASE WHEN current_setting('server_version_num')::integer < 160000 THEN 'MEMBER' ELSE 'SET' END;
  -- What the schema had before. finish.sql sets the rights on everything else.
  old_objects oid[];
BEGIN
PERFORM pg_advisory_xact_lock(1094862385, -1);
PERFORM set_config('check_function_bodies', 'off', true);

SELECT tableowner INTO owner FROM pg_catalog.pg_tables
WHERE schemaname = 'artifact_bloom' AND tablename = 'schema_version';
IF FOUND THEN
  EXECUTE 'SELECT version FROM artifact_bloom.schema_version' INTO installed;
  -- A later release's functions stay as they are.
  IF installed > program_schema THEN
    PERFORM artifact_bloom.check_schema(program_schema);
    RETURN;
  END IF;
  IF NOT pg_has_role(owner, right_to_set_role) THEN
    IF installed = program_schema THEN RETURN; END IF;
    RAISE 'role % owns the schema artifact_bloom; migrate as that role, or first run: GRANT % TO %',
      quote_ident(owner), quote_ident(owner), quote_ident(session_user)
      USING ERRCODE = 'AB004';
  END IF;
  -- Functions run with their owner's rights, so a superuser must not come to own new ones.
  PERFORM set_config('role', owner, true);
END IF;

old_objects := ARRAY(
  SELECT oid FROM pg_catalog.pg_proc WHERE pronamespace = to_regnamespace('artifact_bloom')
  UNION ALL
  SELECT oid FROM pg_catalog.pg_class WHERE relnamespace = to_regnamespace('artifact_bloom'));
