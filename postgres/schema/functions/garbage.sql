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
        AND relname IN ('garbage_pkey', 'deletions_pkey', 'leases_pkey', 'collector_runs_pkey',
                        'collections_pkey', 'restore_checks_pkey', 'losses_pkey')) < 7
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
-- finished after the one numbered `since` (rule 7). Without that, every recent deletion counts.
CREATE OR REPLACE FUNCTION artifact_bloom.blocked_additions(c artifact_bloom.catalogs, asked bytea[],
                                                            since bigint)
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
    WHERE c.last_deletion > coalesce(since, 0) AND d.digest = ANY (asked) AND d.catalog_id = c.id
      AND coalesce(d.number > since, d.refuses_adds_until > now())
  ) blocked (digest, is_claimed) GROUP BY blocked.digest;
END $$;

-- Those of the digests that are not live at the head `c`. A row that this transaction has written for
-- a later version does not make one live, since a group of updates writes its rows before its checks.
CREATE OR REPLACE FUNCTION artifact_bloom.not_live(c artifact_bloom.catalogs, asked bytea[])
RETURNS bytea[] LANGUAGE sql STABLE SET enable_seqscan = off SET enable_bitmapscan = off
SET jit = off AS $$
  SELECT ARRAY(
    SELECT unnest(asked)
    EXCEPT
    SELECT digest FROM artifact_bloom.digests
    WHERE digest = ANY (asked) AND catalog_id = c.id AND added_version <= c.version
      AND removed_version = artifact_bloom.never())
$$;

-- Without a lease, nothing shows that an add's blob was put after a deletion of its digest. The
-- error is one that no client retries, since a retry would not put the blob again. A digest that has
-- been uploaded again since is no reason to refuse.
CREATE OR REPLACE FUNCTION artifact_bloom.check_plain_add(c artifact_bloom.catalogs, asked bytea[])
RETURNS void LANGUAGE plpgsql STABLE AS $$
DECLARE
  most_named constant integer := 10;
  blocked bytea[];
  any_claimed boolean;
BEGIN
  SELECT array_agg(digest), bool_or(is_claimed) INTO blocked, any_claimed
  FROM artifact_bloom.blocked_additions(c, asked, NULL);
  -- A catalog that has come to follow its store records what it sees there.
  IF blocked IS NULL OR (NOT any_claimed AND artifact_bloom.why_not_collectable(c) IS NOT NULL) THEN
    RETURN;
  END IF;
  blocked := artifact_bloom.not_live(c, blocked);
  IF cardinality(blocked) > 0 THEN
    RAISE 'a collector % %, so nothing was changed; put % again through the upload of a lease',
      CASE WHEN any_claimed THEN 'is deleting' ELSE 'has deleted' END,
      (SELECT string_agg(artifact_bloom.digest_text(one, c.algorithm), ', ')
       FROM unnest(blocked[:most_named]) one)
        || CASE WHEN cardinality(blocked) > most_named
                THEN format(' and %s more', cardinality(blocked) - most_named) ELSE '' END,
      CASE cardinality(blocked) WHEN 1 THEN 'that blob' ELSE 'those blobs' END USING ERRCODE = 'AB004';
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

-- What this transaction has added after version `since` is no longer lost.
CREATE OR REPLACE FUNCTION artifact_bloom.mend_losses(c artifact_bloom.catalogs, since bigint)
RETURNS void LANGUAGE sql SET enable_seqscan = off SET jit = off AS $$
  SELECT artifact_bloom.record_losses(c, ARRAY(
    SELECT digest FROM artifact_bloom.digests d
    WHERE catalog_id = c.id AND added_version > since AND added_version > 0
      AND (SELECT true FROM artifact_bloom.losses l WHERE l.catalog_id = c.id AND l.digest = d.digest)), false)
$$;

-- A write has removed these digests, so the collector must not bring them back.
CREATE OR REPLACE FUNCTION artifact_bloom.forbid_revival(c artifact_bloom.catalogs, removed bytea[])
RETURNS void LANGUAGE sql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
  UPDATE artifact_bloom.garbage SET may_revive = false
  WHERE catalog_id = c.id AND digest = ANY (removed) AND may_revive
$$;

-- The same for a replace, which removes what its source omits, unless a later write named it.
CREATE OR REPLACE FUNCTION artifact_bloom.forbid_revival_of_omitted(
  c artifact_bloom.catalogs, import_id bigint, base bigint, base_no_ops bigint)
RETURNS void LANGUAGE sql SET enable_nestloop = off AS $$
  UPDATE artifact_bloom.garbage g SET may_revive = false
  WHERE g.catalog_id = c.id AND g.may_revive AND NOT EXISTS (
    SELECT FROM (
      SELECT * FROM artifact_bloom.staged(import_id, 'replace')
      UNION ALL
      SELECT digest FROM artifact_bloom.digests
      WHERE catalog_id = c.id AND added_version > base AND added_version > 0
      UNION ALL
      SELECT digest FROM artifact_bloom.no_op_digests
      WHERE catalog_id = c.id AND number > base_no_ops
    ) kept (digest) WHERE kept.digest = g.digest)
$$;

-- Puts on record that the blobs of these digests are gone.
CREATE OR REPLACE FUNCTION artifact_bloom.record_deletions(c artifact_bloom.catalogs, gone bytea[],
                                                           refuses_adds_until timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF cardinality(gone) = 0 THEN RETURN; END IF;
  INSERT INTO artifact_bloom.deletions
  SELECT c.id, unnest(gone), c.last_deletion + 1, clock_timestamp(), refuses_adds_until;
  UPDATE artifact_bloom.catalogs SET last_deletion = last_deletion + 1 WHERE id = c.id;
END $$;

-- Ends the claims on these digests, puts their deletion on record, and returns how many there were.
CREATE OR REPLACE FUNCTION artifact_bloom.end_claims(c artifact_bloom.catalogs, gone bytea[],
                                                     add_refusal interval)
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
  PERFORM artifact_bloom.count_garbage(c, 0, -cardinality(ended)),
          artifact_bloom.record_deletions(c, ended, clock_timestamp() + add_refusal);
  RETURN cardinality(ended);
END $$;
