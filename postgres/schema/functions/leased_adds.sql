-- Rule 7. A blob that was put under a lease may have been removed by any deletion that finished after
-- the lease opened. So its digest is added only once the holder has been told to put it again, which
-- is recorded here, and has shown that this put came afterwards. Being told is not enough, since
-- threads share a lease and replies get lost.
--
-- Once told, the holder need not fear another collector: the blob would have to be retired anew, and
-- by rule 3 the lease holds that up.

-- The last deletion of a digest, if it finished after the lease opened.
CREATE OR REPLACE FUNCTION artifact_bloom.deletion_under(l artifact_bloom.leases, wanted bytea)
RETURNS bigint LANGUAGE sql STABLE SET enable_seqscan = off AS $$
  SELECT nullif(greatest(max(number), l.last_deletion), l.last_deletion)
  FROM (SELECT number FROM artifact_bloom.deletions
        WHERE digest = wanted AND catalog_id = l.catalog_id OFFSET 0) own
$$;

-- Records that the holder is told to put these blobs from now on. A reservation leaves none out.
CREATE OR REPLACE FUNCTION artifact_bloom.record_told(l artifact_bloom.leases, told bytea[],
                                                      are_left_out boolean)
RETURNS void LANGUAGE sql AS $$
  INSERT INTO artifact_bloom.lease_digests AS old
  SELECT l.catalog_id, l.lease_id, one, number, are_left_out
  FROM (SELECT DISTINCT unnest(told)) distinct_ones (one), artifact_bloom.deletion_under(l, one) number
  WHERE are_left_out OR number IS NOT NULL ORDER BY one
  ON CONFLICT (catalog_id, lease_id, digest) DO UPDATE
  SET told_deletion = excluded.told_deletion, is_left_out = old.is_left_out OR excluded.is_left_out
$$;

-- Under the catalog's lock: splits an add under a lease into the digests that may go in, those that
-- are claimed, and those whose blobs must be put again. The last two are end to end. The holder shows
-- that it has put a blob after it was told to in one of two ways: the digest is among the last
-- `put_again_count`, or `stamp` is from that reply or a later one.
CREATE OR REPLACE FUNCTION artifact_bloom.screen_leased_add(
  c artifact_bloom.catalogs, id bytea, stamp bigint, put_again_count integer, seen_version bigint,
  seen_commit bytea, asked bytea[], OUT accepted bytea[], OUT claimed bytea, OUT put_again bytea)
LANGUAGE plpgsql SET jit = off AS $$
DECLARE
  l artifact_bloom.leases;
  were_put_again bytea[] := asked[cardinality(asked) - put_again_count + 1:];
  left_out bytea[];
BEGIN
  SELECT * INTO l FROM artifact_bloom.leases WHERE catalog_id = c.id AND lease_id = id;
  PERFORM artifact_bloom.check_lease_open(c, l);
  PERFORM artifact_bloom.confirm_seen(c, seen_version, seen_commit);
  accepted := asked;
  IF l.last_deletion = c.last_deletion AND c.claimed_count = 0 THEN RETURN; END IF;

  WITH blocked AS MATERIALIZED (SELECT * FROM artifact_bloom.blocked_additions(c, asked, l.last_deletion))
  SELECT array_agg(b.digest), string_agg(b.digest, ''::bytea) FILTER (WHERE b.is_claimed),
         string_agg(b.digest, ''::bytea) FILTER (WHERE NOT b.is_claimed)
  INTO left_out, claimed, put_again FROM blocked b
  -- Whoever has made a digest present since has stored its blob.
  WHERE b.digest IN (SELECT unnest(artifact_bloom.not_live(c, ARRAY(SELECT digest FROM blocked))))
    AND (b.is_claimed OR NOT EXISTS (
      SELECT FROM artifact_bloom.lease_digests told
      WHERE told.catalog_id = c.id AND told.lease_id = id AND told.digest = b.digest
        AND told.told_deletion = artifact_bloom.deletion_under(l, b.digest)
        AND (stamp >= told.told_deletion OR b.digest IN (SELECT unnest(were_put_again)))));
  IF left_out IS NOT NULL THEN
    PERFORM artifact_bloom.record_told(l, left_out, true), artifact_bloom.commit_durably();
    accepted := ARRAY(SELECT unnest(asked) EXCEPT SELECT unnest(left_out));
  END IF;
  UPDATE artifact_bloom.lease_digests SET is_left_out = false
  WHERE catalog_id = c.id AND lease_id = id AND digest = ANY (accepted) AND is_left_out;
END $$;

-- Why the holder of a lease may not take its upload for complete, or NULL.
CREATE OR REPLACE FUNCTION artifact_bloom.why_unfinished(c artifact_bloom.catalogs,
                                                         l artifact_bloom.leases)
RETURNS text LANGUAGE sql STABLE AS $$
  SELECT format('the upload is not complete: %s of its digests, such as %s, came back in put_again '
                'or claimed and were not added afterwards; open another lease, and upload again',
                cardinality(absent), artifact_bloom.digest_text(absent[1], c.algorithm))
  FROM artifact_bloom.not_live(c, ARRAY(
    SELECT digest FROM artifact_bloom.lease_digests
    WHERE catalog_id = c.id AND lease_id = l.lease_id AND is_left_out)) absent
  WHERE cardinality(absent) > 0
$$;
