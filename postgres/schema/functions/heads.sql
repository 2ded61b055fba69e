-- Whether an attached catalog is filling, ready or dirty, and why.
CREATE OR REPLACE FUNCTION artifact_bloom.mirror_state(
  a artifact_bloom.attachments, OUT state text, OUT journal_pending boolean, OUT dirty_reason text,
  OUT blocker text, OUT can_maintain boolean) LANGUAGE plpgsql STABLE AS $$
DECLARE
  seen record := artifact_bloom.inspect_table(a);
BEGIN
  blocker := seen.blocker;
  dirty_reason := coalesce(blocker, artifact_bloom.why_dirty(a, seen.fingerprint),
                           CASE WHEN a.awaits_flush THEN 'a reconcile found differences' END);
  state := CASE WHEN NOT a.is_filled THEN 'filling' WHEN dirty_reason IS NOT NULL THEN 'dirty'
                ELSE 'ready' END;
  journal_pending := state = 'ready' AND artifact_bloom.has_journal(a.catalog);
  can_maintain := has_function_privilege('artifact_bloom.flush'::regproc, 'EXECUTE');
END $$;

-- The heads of the named catalogs, or of all. The columns from `state` to `skipped_rows` are NULL
-- for one that is not attached, and `awaits_sync` for one without a feed. restores.sql explains the
-- three from `is_collected` on, and the last four let a server find out cheaply that nothing has changed.
CREATE OR REPLACE FUNCTION artifact_bloom.poll(program_schema integer, names text[])
RETURNS TABLE (name text, catalog_id integer, key_normalization text, version bigint,
               commit_id bytea, live_count bigint, added_total bigint, no_op_count bigint,
               state text, journal_pending boolean, dirty_reason text, blocker text,
               can_maintain boolean, attached_table text, digest_sql text, where_sql text,
               flush_count bigint, skipped_rows bigint, awaits_sync boolean, identity bytea,
               algorithm text, is_collected boolean, is_restored boolean, checked_ms bigint,
               row_writer xid, row_table oid, seen_by pg_snapshot, started_at timestamptz)
LANGUAGE plpgsql STABLE SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  is_attached boolean;
BEGIN
  PERFORM artifact_bloom.check_schema(program_schema), artifact_bloom.check_restored();
  seen_by := pg_catalog.pg_current_snapshot();
  started_at := pg_catalog.pg_postmaster_start_time();
  FOR name, catalog_id, key_normalization, version, commit_id, live_count, added_total,
      no_op_count, is_attached, awaits_sync, identity, algorithm, is_collected, is_restored,
      checked_ms, row_writer, row_table IN
    SELECT c.name, c.id, c.key_normalization, c.version, c.commit_id, c.live_count, c.added_total,
           c.no_op_count, c.name IN (SELECT catalog FROM artifact_bloom.attachments),
           (SELECT f.awaits_sync FROM artifact_bloom.feeds f WHERE f.catalog_id = c.id), c.identity,
           c.algorithm,
           (SELECT true FROM artifact_bloom.collections WHERE collections.catalog_id = c.id),
           (k.table_oid = k.tableoid AND k.writer = k.xmin) IS NOT TRUE,
           (1000 * extract(epoch FROM k.checked_at))::bigint, c.xmin, c.tableoid
    -- Two branches, so that the one plan can find named catalogs by the index.
    FROM (SELECT xmin, tableoid, * FROM artifact_bloom.catalogs WHERE names IS NULL
          UNION ALL
          SELECT xmin, tableoid, * FROM artifact_bloom.catalogs named WHERE named.name = ANY (names)) c
    LEFT JOIN LATERAL (SELECT tableoid, xmin, * FROM artifact_bloom.restore_checks
                       WHERE restore_checks.catalog_id = c.id OFFSET 0) k ON true
  LOOP
    -- Without a row, this sets what the catalog before left to NULL.
    IF is_attached OR state IS NOT NULL THEN
      SELECT m.*, format('%I.%I', a.table_schema, a.table_name), a.digest_sql, a.where_sql,
             a.flush_count, a.skipped_rows
      INTO state, journal_pending, dirty_reason, blocker, can_maintain, attached_table, digest_sql,
           where_sql, flush_count, skipped_rows
      FROM artifact_bloom.attachments a, artifact_bloom.mirror_state(a) m WHERE a.catalog = name;
    END IF;
    RETURN NEXT;
  END LOOP;
END $$;

-- For a `latest` read, a server looks only at the catalog's row, and calls `poll` if that has been
-- written. So whatever makes the head unfit for reads, without making a version, must call this. It
-- waits for the catalog's lock.
CREATE OR REPLACE FUNCTION artifact_bloom.touch_catalog(catalog text) RETURNS void LANGUAGE sql AS $$
  UPDATE artifact_bloom.catalogs SET version = version WHERE name = catalog COLLATE "C";
  SELECT artifact_bloom.commit_durably(), pg_catalog.pg_notify('artifact_bloom', catalog);
$$;

-- The commit ids of the heads, end to end. A server with many catalogs reads these at each poll, and
-- then calls `poll` only for the catalogs whose last known commit id is missing. Attached catalogs,
-- those that await their first sync, and collected ones that were restored, are always missing.
CREATE OR REPLACE FUNCTION artifact_bloom.summarize_heads(program_schema integer,
                                                          OUT catalog_count bigint,
                                                          OUT commit_ids bytea)
LANGUAGE plpgsql STABLE SET jit = off AS $$
DECLARE
  restored integer[];
BEGIN
  PERFORM artifact_bloom.check_schema(program_schema), artifact_bloom.check_restored();
  restored := ARRAY(
    SELECT catalog_id FROM artifact_bloom.collections JOIN artifact_bloom.restore_checks k USING (catalog_id)
    WHERE k.table_oid <> k.tableoid OR NOT k.writer = k.xmin);
  IF restored <> '{}' OR EXISTS (SELECT FROM artifact_bloom.attachments)
     OR EXISTS (SELECT FROM artifact_bloom.feeds WHERE awaits_sync) THEN
    SELECT count(*), string_agg(c.commit_id, ''::bytea) FILTER (
             WHERE c.name NOT IN (SELECT catalog FROM artifact_bloom.attachments)
               AND c.id NOT IN (SELECT catalog_id FROM artifact_bloom.feeds WHERE awaits_sync)
               AND c.id <> ALL (restored))
    INTO catalog_count, commit_ids FROM artifact_bloom.catalogs c;
  ELSE
    SELECT count(*), string_agg(c.commit_id, ''::bytea) INTO catalog_count, commit_ids
    FROM artifact_bloom.catalogs c;
  END IF;
END $$;

-- The disk space of the schema's tables and indexes, in bytes. NULL while one of them is locked.
CREATE OR REPLACE FUNCTION artifact_bloom.schema_size() RETURNS bigint
LANGUAGE plpgsql STABLE SET lock_timeout = '10ms' AS $$
BEGIN
  RETURN (SELECT sum(pg_catalog.pg_total_relation_size(oid)) FROM pg_catalog.pg_class
          WHERE relnamespace = 'artifact_bloom'::regnamespace AND relkind = 'r');
EXCEPTION WHEN lock_not_available THEN
  RETURN NULL;
END $$;

-- The transactions that hold catalogs' locks now. See lock_catalog for the advisory lock.
CREATE OR REPLACE FUNCTION artifact_bloom.lock_holders()
RETURNS TABLE (name text, transaction text, holder text) LANGUAGE plpgsql STABLE SET jit = off AS $$
BEGIN
  -- Every server calls this each second, and PL/pgSQL keeps the plan.
  RETURN QUERY
  SELECT DISTINCT c.name, l.virtualtransaction,
         CASE WHEN l.pid IS NULL THEN 'a prepared transaction'
              ELSE concat('process ', l.pid, ' (', concat_ws(', ', 'role ' || s.usename,
                          nullif(s.application_name, ''), host(s.client_addr), s.state), ')') END
  FROM artifact_bloom.catalogs c
  JOIN pg_catalog.pg_locks l ON l.granted AND (
    (l.transactionid = c.xmax AND l.mode = 'ExclusiveLock')
    OR (l.locktype = 'advisory' AND l.classid = 1094862387 AND l.objid = c.id::oid
        AND l.database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())))
  LEFT JOIN pg_catalog.pg_stat_activity s ON s.pid = l.pid;
END $$;
