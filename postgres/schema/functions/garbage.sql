-- The rules that every write must obey while a garbage collector runs. docs/collection.md numbers
-- them. Callers hold the catalog's lock. They skip these functions while the counts of garbage in
-- the catalog's row are zero, so a catalog that nobody collects pays nothing.

-- A restore builds each table's key after it has loaded the rows. Until then, a claim or a lease
-- could be missing.
CREATE OR REPLACE FUNCTION artifact_bloom.check_collection_restored() RETURNS void
LANGUAGE plpgsql STABLE AS $$
BEGIN
  IF (SELECT count(*) FROM pg_catalog.pg_class
      WHERE relnamespace = 'artifact_bloom'::regnamespace
        AND relname IN ('garbage_pkey', 'deletions_pkey', 'leases_pkey', 'collector_runs_pkey')) < 4
  THEN
    RAISE 'the schema is incomplete; a restore may be running' USING ERRCODE = 'AB006';
  END IF;
END $$;

-- Why a catalog can be neither leased nor collected, or NULL.
CREATE OR REPLACE FUNCTION artifact_bloom.why_not_collectable(c artifact_bloom.catalogs) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN CASE
    WHEN EXISTS (SELECT FROM artifact_bloom.attachments WHERE catalog = c.name) THEN format(
      'catalog %s is attached to a table, so its store decides what is deleted and must do its own '
      'locking; it can be neither leased nor collected', c.name)
    WHEN EXISTS (SELECT FROM artifact_bloom.feeds WHERE catalog_id = c.id) THEN format(
      'catalog %s is fed from a bucket or a folder, so its store decides what is deleted; it can be '
      'neither leased nor collected', c.name) END;
END $$;

-- A catalog that starts to follow a store must not carry claims that nobody can finish any more.
CREATE OR REPLACE FUNCTION artifact_bloom.check_no_claims(c artifact_bloom.catalogs) RETURNS void
LANGUAGE plpgsql STABLE AS $$
BEGIN
  IF c.claimed_count > 0 THEN
    RAISE 'a collector has claimed % digests of catalog %; let its collection finish first',
      c.claimed_count, c.name USING ERRCODE = 'AB004';
  END IF;
END $$;

-- Changes the counts of garbage in the catalog's row. That update also makes an SQL writer whose
-- snapshot is older fail with 40001, rather than overlook what the collector did.
CREATE OR REPLACE FUNCTION artifact_bloom.count_garbage(c artifact_bloom.catalogs, retired bigint,
                                                        claimed bigint) RETURNS void
LANGUAGE sql AS $$
  UPDATE artifact_bloom.catalogs
  SET retired_count = retired_count + retired, claimed_count = claimed_count + claimed
  WHERE id = c.id
$$;

-- Those of `asked` whose add must wait (rule 6), or whose blob must be put again because a deletion
-- finished after `stamp` (rule 7).
CREATE OR REPLACE FUNCTION artifact_bloom.blocked_additions(c artifact_bloom.catalogs, asked bytea[],
                                                            stamp bigint)
RETURNS TABLE (digest bytea, is_claimed boolean) LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  PERFORM artifact_bloom.check_collection_restored();
  RETURN QUERY SELECT blocked.digest, bool_or(blocked.is_claimed) FROM (
    SELECT g.digest, true FROM artifact_bloom.garbage g
    WHERE c.claimed_count > 0 AND g.catalog_id = c.id AND g.digest = ANY (asked) AND g.is_claimed
    UNION ALL
    SELECT d.digest, false FROM artifact_bloom.deletions d
    WHERE c.last_deletion > stamp AND d.digest = ANY (asked) AND d.catalog_id = c.id
      AND d.number > stamp
  ) blocked (digest, is_claimed) GROUP BY blocked.digest;
END $$;

-- An add without a lease has no stamp, so nothing shows that its blob was put after a deletion. The
-- error is one that no client retries, since a retry would not put the blob again.
CREATE OR REPLACE FUNCTION artifact_bloom.check_plain_add(c artifact_bloom.catalogs, asked bytea[])
RETURNS void LANGUAGE plpgsql STABLE AS $$
DECLARE
  blocked record;
BEGIN
  SELECT * INTO blocked FROM artifact_bloom.blocked_additions(c, asked, 0) LIMIT 1;
  -- A catalog that has come to follow its store records what it sees there.
  IF FOUND AND (blocked.is_claimed OR artifact_bloom.why_not_collectable(c) IS NULL) THEN
    RAISE 'a collector % sha256:%, so nothing was changed; put the blob again, and add it under a lease',
      CASE WHEN blocked.is_claimed THEN 'is deleting' ELSE 'has deleted' END,
      encode(blocked.digest, 'hex') USING ERRCODE = 'AB004';
  END IF;
END $$;

-- Rule 5: takes back from the collector whatever this transaction has added after version `since`.
CREATE OR REPLACE FUNCTION artifact_bloom.cancel_retirements(c artifact_bloom.catalogs, since bigint)
RETURNS void LANGUAGE plpgsql SET enable_seqscan = off SET enable_hashjoin = off
SET enable_mergejoin = off SET jit = off AS $$
DECLARE
  cancelled bigint;
BEGIN
  PERFORM artifact_bloom.check_collection_restored();
  -- The subquery leaves the planner no way to walk all of the garbage for one small write.
  DELETE FROM artifact_bloom.garbage WHERE ctid = ANY (ARRAY(
    SELECT (SELECT g.ctid FROM artifact_bloom.garbage g
            WHERE g.catalog_id = c.id AND g.digest = d.digest AND NOT g.is_claimed)
    FROM artifact_bloom.digests d
    WHERE d.catalog_id = c.id AND d.added_version > since AND d.added_version > 0));
  GET DIAGNOSTICS cancelled = ROW_COUNT;
  IF cancelled > 0 THEN PERFORM artifact_bloom.count_garbage(c, -cancelled, 0); END IF;
END $$;

-- A write has removed these digests, so the collector must not bring them back.
CREATE OR REPLACE FUNCTION artifact_bloom.forbid_revival(c artifact_bloom.catalogs, removed bytea[])
RETURNS void LANGUAGE sql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
  UPDATE artifact_bloom.garbage SET may_revive = false
  WHERE catalog_id = c.id AND digest = ANY (removed) AND may_revive
$$;

-- The same for a replace, which removes what its source omits, unless a later write named it.
CREATE OR REPLACE FUNCTION artifact_bloom.forbid_revival_of_omitted(
  c artifact_bloom.catalogs, import_id bigint, base bigint, base_repeats bigint)
RETURNS void LANGUAGE sql SET enable_nestloop = off AS $$
  UPDATE artifact_bloom.garbage g SET may_revive = false
  WHERE g.catalog_id = c.id AND g.may_revive AND NOT EXISTS (
    SELECT FROM (
      SELECT * FROM artifact_bloom.staged(import_id, 'replace')
      UNION ALL
      SELECT digest FROM artifact_bloom.digests
      WHERE catalog_id = c.id AND added_version > base AND added_version > 0
      UNION ALL
      SELECT unnest(digests) FROM artifact_bloom.repeats
      WHERE catalog_id = c.id AND number > base_repeats
    ) kept (digest) WHERE kept.digest = g.digest)
$$;

-- Ends the claims on these digests, puts their deletion on record, and returns how many there were.
CREATE OR REPLACE FUNCTION artifact_bloom.end_claims(c artifact_bloom.catalogs, gone bytea[])
RETURNS bigint LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off
SET jit = off AS $$
DECLARE
  ended bytea[];
BEGIN
  WITH taken AS (
    DELETE FROM artifact_bloom.garbage
    WHERE catalog_id = c.id AND digest = ANY (gone) AND is_claimed RETURNING digest)
  SELECT array_agg(digest) INTO ended FROM taken;
  IF ended IS NULL THEN RETURN 0; END IF;
  INSERT INTO artifact_bloom.deletions SELECT c.id, unnest(ended), c.last_deletion + 1;
  UPDATE artifact_bloom.catalogs
  SET last_deletion = last_deletion + 1, claimed_count = claimed_count - cardinality(ended)
  WHERE id = c.id;
  -- A replace that began earlier may have listed these blobs, and must not add them.
  INSERT INTO artifact_bloom.repeats (catalog_id, number, version, digests)
  VALUES (c.id, artifact_bloom.count_repeat(c), c.version, ended);
  RETURN cardinality(ended);
END $$;

-- One row for each catalog that has an open lease, any garbage or a running collector.
CREATE OR REPLACE FUNCTION artifact_bloom.collection_states()
RETURNS TABLE (name text, open_leases bigint, oldest_lease_ms bigint, retired bigint, claimed bigint,
               collector text) LANGUAGE sql STABLE SET jit = off AS $$
  SELECT c.name, coalesce(l.open_count, 0),
         greatest(1000 * extract(epoch FROM now() - l.first_opened_at), 0)::bigint,
         c.retired_count, c.claimed_count, r.holder
  FROM artifact_bloom.catalogs c
  LEFT JOIN (SELECT catalog_id, count(*) AS open_count, min(opened_at) AS first_opened_at
             FROM artifact_bloom.leases WHERE ended_at IS NULL AND expires_at > now()
             GROUP BY catalog_id) l ON l.catalog_id = c.id
  LEFT JOIN artifact_bloom.collector_runs r
    ON r.catalog_id = c.id AND r.phase <> 'ended' AND r.exclusive_until > now()
  WHERE l.open_count > 0 OR c.retired_count + c.claimed_count > 0 OR r.run_id IS NOT NULL
$$;
