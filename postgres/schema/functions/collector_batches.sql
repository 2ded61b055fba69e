-- Carries out a collector's planned batches, each in a transaction of its own under the catalog's
-- lock. A plan is made without that lock, so each batch passes over what has changed since.

-- Makes the digests absent, while their blobs stay. Returns how many were not retired before.
CREATE OR REPLACE FUNCTION artifact_bloom.retire_digests(c artifact_bloom.catalogs, doomed bytea[],
                                                         added_by bigint) RETURNS bigint
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
  retired bigint;
BEGIN
  -- A digest without a live row is a blob that was put and never added.
  INSERT INTO artifact_bloom.garbage (catalog_id, digest, retirement, may_revive)
  SELECT c.id, one, c.last_retirement + 1, live.added_version IS NOT NULL
  FROM unnest(doomed) one LEFT JOIN LATERAL (
    SELECT added_version FROM artifact_bloom.digests
    WHERE digest = one AND catalog_id = c.id AND removed_version = artifact_bloom.never() OFFSET 0
  ) live ON true
  WHERE live.added_version IS NULL OR live.added_version <= added_by
  ON CONFLICT DO NOTHING;
  GET DIAGNOSTICS retired = ROW_COUNT;
  IF retired = 0 THEN RETURN 0; END IF;
  UPDATE artifact_bloom.catalogs
  SET last_retirement = last_retirement + 1, retired_count = retired_count + retired WHERE id = c.id;
  PERFORM artifact_bloom.set_origin('a collection');
  PERFORM artifact_bloom.commit_version(c, 0, artifact_bloom.remove_rows(c, doomed, added_by));
  RETURN retired;
END $$;

-- Ends the retirement of digests that turned out to be referenced. Returns how many are present again.
CREATE OR REPLACE FUNCTION artifact_bloom.revive_digests(c artifact_bloom.catalogs, referenced bytea[])
RETURNS bigint LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off
SET jit = off AS $$
DECLARE
  freed_count bigint;
  revivable bytea[];
  revived bigint;
BEGIN
  WITH freed AS (
    DELETE FROM artifact_bloom.garbage
    WHERE catalog_id = c.id AND digest = ANY (referenced) AND NOT is_claimed RETURNING *)
  SELECT count(*), array_agg(digest) FILTER (WHERE may_revive) INTO freed_count, revivable FROM freed;
  PERFORM artifact_bloom.count_garbage(c, -freed_count, 0);
  revived := artifact_bloom.add_rows(c, revivable);
  PERFORM artifact_bloom.set_origin('a collection');
  PERFORM artifact_bloom.commit_version(c, revived, 0);
  RETURN revived;
END $$;

-- Claims those of the digests that are still retired, by a retirement that no lease holds up.
-- Returns all of them that are claimed now, end to end.
CREATE OR REPLACE FUNCTION artifact_bloom.claim_digests(c artifact_bloom.catalogs, doomed bytea[],
                                                        cleared bigint) RETURNS bytea
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
  claimed bigint;
BEGIN
  UPDATE artifact_bloom.garbage SET is_claimed = true
  WHERE catalog_id = c.id AND digest = ANY (doomed) AND NOT is_claimed AND retirement <= cleared;
  GET DIAGNOSTICS claimed = ROW_COUNT;
  PERFORM artifact_bloom.count_garbage(c, -claimed, claimed);
  RETURN (SELECT string_agg(digest, ''::bytea) FROM artifact_bloom.garbage
          WHERE catalog_id = c.id AND digest = ANY (doomed) AND is_claimed);
END $$;

-- Carries out one batch. If the report has digests, they are claimed: the caller deletes their blobs,
-- and calls finish_batch. Asking again before that gives the same digests.
CREATE OR REPLACE FUNCTION artifact_bloom.run_batch(catalog text, id bytea, seen_version bigint,
                                                    seen_commit bytea, batch_number bigint)
RETURNS artifact_bloom.run_report
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.lock_catalog(catalog);
  r artifact_bloom.collector_runs := artifact_bloom.find_run(c, id, true);
  b artifact_bloom.collector_batches;
  claimed bytea;
  report artifact_bloom.run_report;
BEGIN
  PERFORM artifact_bloom.confirm_seen(c, seen_version, seen_commit);
  IF batch_number >= r.batch_count THEN
    RAISE 'there is no batch %; the run has planned %', batch_number, r.batch_count
      USING ERRCODE = '22023';
  END IF;
  SELECT * INTO b FROM artifact_bloom.collector_batches WHERE run_id = id AND number = batch_number;
  CASE b.action
    WHEN 'retire' THEN
      r.retired := r.retired + artifact_bloom.retire_digests(c, b.digests, r.began_version);
    WHEN 'revive' THEN r.revived := r.revived + artifact_bloom.revive_digests(c, b.digests);
    WHEN 'release' THEN PERFORM artifact_bloom.end_claims(c, b.digests);
    WHEN 'claim' THEN claimed := artifact_bloom.claim_digests(c, b.digests, b.cleared_retirement);
    ELSE NULL;  -- It was done before.
  END CASE;
  IF claimed IS NULL THEN
    DELETE FROM artifact_bloom.collector_batches WHERE run_id = id AND number = batch_number;
  END IF;
  UPDATE artifact_bloom.collector_runs SET retired = r.retired, revived = r.revived
  WHERE catalog_id = c.id;
  report := artifact_bloom.report_run(c);
  report.digests := claimed;
  RETURN report;
END $$;

-- Ends a batch of claims. Those whose blobs are not among `gone` stay claimed.
CREATE OR REPLACE FUNCTION artifact_bloom.finish_batch(catalog text, id bytea, seen_version bigint,
                                                       seen_commit bytea, batch_number bigint,
                                                       gone bytea[])
RETURNS artifact_bloom.run_report
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.lock_catalog(catalog);
  r artifact_bloom.collector_runs := artifact_bloom.find_run(c, id, true);
  planned bytea[];
BEGIN
  PERFORM artifact_bloom.confirm_seen(c, seen_version, seen_commit);
  -- Without the row, a late copy of this call cannot finish a later claim on the same digest.
  DELETE FROM artifact_bloom.collector_batches
  WHERE run_id = id AND number = batch_number AND action = 'claim' RETURNING digests INTO planned;
  r.deleted := r.deleted
    + artifact_bloom.end_claims(c, ARRAY(SELECT unnest(gone) INTERSECT SELECT unnest(planned)));
  UPDATE artifact_bloom.collector_runs SET deleted = r.deleted WHERE catalog_id = c.id;
  RETURN artifact_bloom.report_run(c);
END $$;
