-- Every function here is STABLE, so all of its statements see the database as it was at one moment.
-- That is what lets a lookup confirm a version and read it together (invariant 5).

CREATE OR REPLACE FUNCTION artifact_bloom.check_schema(program_schema integer) RETURNS void
LANGUAGE plpgsql STABLE AS $$
DECLARE
  installed artifact_bloom.schema_version;
BEGIN
  SELECT * INTO installed FROM artifact_bloom.schema_version;
  IF installed.version < program_schema THEN
    RAISE 'the schema is at version %, and this program needs %; upgrade it with ''artifact-bloom migrate''',
      installed.version, program_schema USING ERRCODE = 'AB004';
  ELSIF installed.oldest_compatible > program_schema THEN
    RAISE 'the schema is at version %, which is too new for this program; upgrade artifact-bloom',
      installed.version USING ERRCODE = 'AB004';
  END IF;
END $$;

-- A restore loads the tables one by one, and builds each one's keys after its rows. Until then a
-- version could be confirmed while its digests are missing.
CREATE OR REPLACE FUNCTION artifact_bloom.check_restored() RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
  IF (SELECT count(*) FROM pg_catalog.pg_class
      WHERE relnamespace = 'artifact_bloom'::regnamespace
        AND relname IN ('catalogs_pkey', 'versions_pkey', 'digests_pkey', 'attachments_pkey')) < 4
  THEN
    RAISE 'the schema is incomplete; a restore may be running' USING ERRCODE = 'AB006';
  END IF;
END $$;

-- The same test without a query. It ignores the transaction's snapshot, so it suits only a caller
-- whose next statement takes a new one.
CREATE OR REPLACE FUNCTION artifact_bloom.has_its_keys() RETURNS boolean LANGUAGE sql STABLE AS $$
  SELECT num_nulls(to_regclass('artifact_bloom.catalogs_pkey'), to_regclass('artifact_bloom.versions_pkey'),
                   to_regclass('artifact_bloom.digests_pkey'), to_regclass('artifact_bloom.attachments_pkey'),
                   to_regclass('artifact_bloom.write_outcomes_pkey')) = 0
$$;

CREATE OR REPLACE FUNCTION artifact_bloom.find_catalog(catalog text) RETURNS artifact_bloom.catalogs
LANGUAGE plpgsql STABLE AS $$
DECLARE
  c artifact_bloom.catalogs;
BEGIN
  PERFORM artifact_bloom.check_restored();
  SELECT * INTO c FROM artifact_bloom.catalogs WHERE name = catalog COLLATE "C";
  IF NOT FOUND THEN
    RAISE 'there is no catalog %; create it with ''artifact-bloom catalog create NAME'', or ''init --catalog NAME''',
      quote_literal(left(catalog, 70)) USING ERRCODE = 'AB001';
  END IF;
  RETURN c;
END $$;

-- The commit id of a version that a caller named, after checking it against the caller's, if any.
CREATE OR REPLACE FUNCTION artifact_bloom.confirm_version(c artifact_bloom.catalogs, named bigint,
                                               named_commit bytea) RETURNS bytea
LANGUAGE plpgsql STABLE AS $$
DECLARE
  actual bytea := (SELECT v.commit_id FROM artifact_bloom.versions v
                   WHERE v.catalog_id = c.id AND v.version = named);
BEGIN
  IF named > c.version THEN
    RAISE 'that version is beyond the head of catalog %, which is at %', c.name, c.version
      USING ERRCODE = 'AB004';
  ELSIF actual IS NULL AND named = c.version THEN
    RAISE 'the schema is incomplete; a restore may be running' USING ERRCODE = 'AB006';
  ELSIF actual IS NULL THEN
    RAISE 'version % of catalog % is pruned; ask for a later one', named, c.name
      USING ERRCODE = 'AB003';
  ELSIF actual <> named_commit THEN
    RAISE 'version % of catalog % has another commit id: a restore or a failover lost that history',
      named, c.name USING ERRCODE = 'AB004';
  END IF;
  RETURN actual;
END $$;

-- Which of `asked` are live at `read_version`, or else at the head. `present` holds them end to
-- end. The anchor is the head of the server's snapshot. If the database lacks it, as a replica that
-- is behind does, all results are NULL.
CREATE OR REPLACE FUNCTION artifact_bloom.lookup(
  catalog text, anchor_version bigint, anchor_commit bytea, read_version bigint,
  named_version bigint, named_commit bytea, asked bytea[],
  OUT version bigint, OUT commit_id bytea, OUT present bytea)
LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  pinned bigint := coalesce(read_version, c.version);
BEGIN
  IF anchor_version IS NOT NULL THEN
    PERFORM FROM artifact_bloom.versions v
    WHERE v.catalog_id = c.id AND v.version = anchor_version AND v.commit_id = anchor_commit;
    IF NOT FOUND THEN RETURN; END IF;
  END IF;
  IF named_version > c.version OR named_commit IS NOT NULL THEN
    PERFORM artifact_bloom.confirm_version(c, named_version, named_commit);
  END IF;
  version := pinned;
  IF pinned = anchor_version THEN
    commit_id := anchor_commit;
  ELSE
    commit_id := artifact_bloom.confirm_version(c, pinned, NULL);
  END IF;
  SELECT string_agg(d.digest, ''::bytea) INTO present FROM artifact_bloom.digests d
  WHERE d.digest = ANY (asked) AND d.catalog_id = c.id
    AND d.removed_version > pinned AND d.added_version <= pinned;
  IF present IS NOT NULL AND artifact_bloom.is_restored(c) AND artifact_bloom.is_collected(c) THEN
    RAISE '%', artifact_bloom.restore_advice(c) USING ERRCODE = 'AB006';
  END IF;
END $$;

-- What changed after one version, up to another or else the head. Digests are end to end:
--   added     live at the end, by an addition in between
--   added_then_removed  added in between, and removed again
--   removed   live at the start, and removed in between; NULL if there are more than most_removed,
--             or if some are not on record
CREATE OR REPLACE FUNCTION artifact_bloom.follow(
  catalog text, since_version bigint, since_commit bytea, until_version bigint, until_commit bytea,
  most_added bigint, most_removed bigint, expected_identity bytea,
  OUT version bigint, OUT commit_id bytea, OUT live_count bigint, OUT added_total bigint,
  OUT added bytea, OUT added_then_removed bytea, OUT removed bytea)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  additions bigint;
  removals bigint;
BEGIN
  IF c.identity <> expected_identity THEN PERFORM artifact_bloom.check_same(c, expected_identity); END IF;
  SELECT e.version, e.commit_id, e.live_count, e.added_total, e.added_total - s.added_total,
         (e.added_total - e.live_count) - (s.added_total - s.live_count)
  INTO version, commit_id, live_count, added_total, additions, removals
  FROM artifact_bloom.versions s, artifact_bloom.versions e
  WHERE s.catalog_id = c.id AND s.version = since_version AND s.commit_id = since_commit
    AND e.catalog_id = c.id AND e.version = coalesce(until_version, c.version)
    AND e.commit_id = coalesce(until_commit, c.commit_id) AND e.version >= s.version;
  IF NOT FOUND THEN
    RAISE 'the database does not have version % with this commit id: it is of another catalog, pruned, or lost in a restore or a failover',
      since_version USING ERRCODE = 'AB002';
  ELSIF additions > most_added THEN
    RAISE '% digests were added since version %, too many to follow', additions, since_version
      USING ERRCODE = 'AB005';
  END IF;

  SELECT coalesce(string_agg(d.digest, ''::bytea) FILTER (WHERE d.removed_version > version), ''),
         coalesce(string_agg(d.digest, ''::bytea) FILTER (WHERE d.removed_version <= version), '')
  INTO added, added_then_removed FROM artifact_bloom.digests d
  WHERE d.catalog_id = c.id AND d.added_version > since_version AND d.added_version <= version
    AND d.added_version > 0;
  IF octet_length(added) + octet_length(added_then_removed) <> 32 * additions THEN
    RAISE 'the rows added since version % do not match its records', since_version
      USING ERRCODE = 'AB002';
  END IF;

  IF removals = 0 THEN
    removed := '';
  ELSIF removals <= most_removed THEN
    SELECT coalesce(string_agg(d.digest, ''::bytea), '') INTO removed FROM artifact_bloom.digests d
    WHERE d.catalog_id = c.id AND d.removed_version > since_version AND d.removed_version <= version
      AND d.removed_version < artifact_bloom.never() AND d.added_version <= since_version;
    IF octet_length(removed) + octet_length(added_then_removed) <> 32 * removals THEN removed := NULL; END IF;
  END IF;
END $$;

-- A catalog's head and all of its digests, end to end, unless it has more than `most`. Then there is
-- no row. This saves a server with thousands of small catalogs the round trips of their scans.
CREATE OR REPLACE FUNCTION artifact_bloom.read_small_catalog(catalog text, most bigint)
RETURNS TABLE (version bigint, commit_id bytea, live_count bigint, digests bytea)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
BEGIN
  IF c.live_count > most THEN RETURN; END IF;
  -- The limit matters only if the rows disagree with the count, which the server then notices.
  RETURN QUERY SELECT c.version, artifact_bloom.confirm_version(c, c.version, NULL), c.live_count,
                      string_agg(live.digest, ''::bytea)
  FROM (SELECT * FROM artifact_bloom.scan_index(c.id) LIMIT 10 * most) live (digest);
END $$;

-- What a scan needs to know. A catalog with a small share of the table is read by index.
CREATE OR REPLACE FUNCTION artifact_bloom.plan_scan(
  catalog text, OUT catalog_id integer, OUT version bigint, OUT commit_id bytea,
  OUT live_count bigint, OUT pages bigint, OUT by_index boolean)
LANGUAGE sql STABLE AS $$
  SELECT c.id, c.version, artifact_bloom.confirm_version(c, c.version, NULL), c.live_count,
         pg_relation_size('artifact_bloom.digests') / current_setting('block_size')::bigint,
         c.live_count * 8 <= (SELECT sum(live_count) FROM artifact_bloom.catalogs)
  FROM artifact_bloom.find_catalog(catalog) c
$$;

-- The live digests on some pages, end to end: one value costs far less to send than many rows.
CREATE OR REPLACE FUNCTION artifact_bloom.scan_pages(id bigint, first_page bigint, end_page bigint)
RETURNS bytea LANGUAGE sql STABLE
SET enable_seqscan = off SET enable_indexscan = off SET enable_bitmapscan = off SET jit = off
SET max_parallel_workers_per_gather = 0 AS $$
  SELECT string_agg(digest, ''::bytea) FROM artifact_bloom.digests
  WHERE ctid >= (SELECT format('(%s,0)', first_page)::tid)
    AND ctid < (SELECT format('(%s,0)', end_page)::tid)
    AND catalog_id = id AND removed_version = artifact_bloom.never()
$$;

CREATE OR REPLACE FUNCTION artifact_bloom.scan_index(id bigint) RETURNS SETOF bytea LANGUAGE sql STABLE AS $$
  SELECT digest FROM artifact_bloom.digests
  WHERE catalog_id = id AND added_version > 0 AND removed_version = artifact_bloom.never()
$$;
