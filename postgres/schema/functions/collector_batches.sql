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
  PERFORM artifact_bloom.commit_version(c, revived, 0);
  RETURN revived;
END $$;

-- Makes digests absent whose blobs the store lacks, and puts that on record. The record refuses no
-- add, since the next upload is what mends the loss. Returns how many were present.
CREATE OR REPLACE FUNCTION artifact_bloom.audit_digests(c artifact_bloom.catalogs, missing bytea[],
                                                        added_by bigint) RETURNS bigint
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
  freed bigint;
  removed bigint := artifact_bloom.remove_rows(c, missing, added_by);
BEGIN
  DELETE FROM artifact_bloom.garbage WHERE catalog_id = c.id AND digest = ANY (missing) AND NOT is_claimed;
  GET DIAGNOSTICS freed = ROW_COUNT;
  PERFORM artifact_bloom.count_garbage(c, -freed, 0),
          artifact_bloom.record_deletions(c, artifact_bloom.not_live(c, missing), '-infinity'),
          artifact_bloom.set_origin('the audit of a collection');
  PERFORM artifact_bloom.commit_version(c, 0, removed);
  RETURN removed;
END $$;

-- Makes the digests count as lost, or no longer so.
CREATE OR REPLACE FUNCTION artifact_bloom.record_losses(c artifact_bloom.catalogs, named bytea[],
                                                        are_lost boolean) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
  changed bigint;
BEGIN
  IF are_lost THEN
    INSERT INTO artifact_bloom.losses SELECT c.id, unnest(artifact_bloom.not_live(c, named))
    ON CONFLICT DO NOTHING;
  ELSE
    DELETE FROM artifact_bloom.losses WHERE catalog_id = c.id AND digest = ANY (named);
  END IF;
  GET DIAGNOSTICS changed = ROW_COUNT;
  UPDATE artifact_bloom.catalogs
  SET lost_count = lost_count + CASE WHEN are_lost THEN changed ELSE -changed END WHERE id = c.id;
END $$;

-- Claims those of the digests that are still retired, or that an earlier run has claimed. Returns
-- whether there are any.
CREATE OR REPLACE FUNCTION artifact_bloom.claim_digests(c artifact_bloom.catalogs, doomed bytea[],
                                                        run bigint, were_claimed boolean)
RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off
SET jit = off AS $$
DECLARE
  claimed bigint;
BEGIN
  UPDATE artifact_bloom.garbage SET is_claimed = true, claimed_by = run
  WHERE catalog_id = c.id AND digest = ANY (doomed) AND is_claimed = were_claimed;
  GET DIAGNOSTICS claimed = ROW_COUNT;
  IF NOT were_claimed THEN PERFORM artifact_bloom.count_garbage(c, -claimed, claimed); END IF;
  RETURN claimed > 0;
END $$;

-- Those of the digests that are claimed, end to end.
CREATE OR REPLACE FUNCTION artifact_bloom.claimed_among(c artifact_bloom.catalogs, asked bytea[])
RETURNS bytea LANGUAGE sql STABLE SET enable_seqscan = off SET enable_bitmapscan = off
SET jit = off AS $$
  SELECT string_agg(digest, ''::bytea) FROM artifact_bloom.garbage
  WHERE catalog_id = c.id AND digest = ANY (asked) AND is_claimed
$$;

-- Carries out batch `b`, and sets the collector's next task. A batch stays for as long as that task
-- is about its digests.
CREATE OR REPLACE FUNCTION artifact_bloom.run_batch(
  c artifact_bloom.catalogs, r artifact_bloom.collector_runs,
  INOUT p artifact_bloom.collector_progress, b artifact_bloom.collector_batches)
LANGUAGE plpgsql AS $$
BEGIN
  PERFORM artifact_bloom.set_origin('a collection');
  p.task := 'proceed';
  CASE b.action
    WHEN 'revive' THEN p.revived := p.revived + artifact_bloom.revive_digests(c, b.digests);
    WHEN 'release' THEN PERFORM artifact_bloom.end_claims(c, b.digests, r.add_refusal);
    WHEN 'audit' THEN p.missing := p.missing + artifact_bloom.audit_digests(c, b.digests, p.pass_version);
    WHEN 'found' THEN PERFORM artifact_bloom.record_losses(c, b.digests, false);
    WHEN 'lost' THEN
      PERFORM artifact_bloom.record_losses(c, b.digests, true);
      p.task := 'show_lost';
    WHEN 'retire' THEN p.retired := p.retired + artifact_bloom.retire_digests(c, b.digests, p.pass_version);
    ELSE
      IF artifact_bloom.claim_digests(c, b.digests, r.id, b.action = 'reclaim') THEN p.task := 'delete'; END IF;
  END CASE;
END $$;

-- What a dry run does in place of run_batch.
CREATE OR REPLACE FUNCTION artifact_bloom.show_batch(INOUT p artifact_bloom.collector_progress,
                                                     b artifact_bloom.collector_batches)
LANGUAGE plpgsql AS $$
BEGIN
  p.task := 'proceed';
  CASE b.action
    WHEN 'revive' THEN p.revived := p.revived + cardinality(b.digests);
    WHEN 'audit' THEN p.missing := p.missing + cardinality(b.digests);
    WHEN 'lost' THEN p.task := 'show_lost';
    WHEN 'retire' THEN
      p.retired := p.retired + cardinality(b.digests);
      p.task := 'show_to_retire';
    WHEN 'claim', 'reclaim' THEN
      p.deleted := p.deleted + cardinality(b.digests);
      p.task := 'show_to_delete';
    ELSE NULL;
  END CASE;
END $$;

-- Ends the claims of the present batch on the blobs that are `gone`. The others stay claimed.
CREATE OR REPLACE FUNCTION artifact_bloom.finish_deletes(
  c artifact_bloom.catalogs, r artifact_bloom.collector_runs,
  INOUT p artifact_bloom.collector_progress, gone bytea[]) LANGUAGE plpgsql AS $$
DECLARE
  -- One blob that cannot be deleted must not stop every run. But if the store is down, each further
  -- claim would only keep more digests from being uploaded.
  most_failed_batches constant integer := 3;
  b artifact_bloom.collector_batches;
  deleted bigint;
BEGIN
  SELECT * INTO b FROM artifact_bloom.collector_batches WHERE run = r.id AND number = p.batch;
  deleted := artifact_bloom.end_claims(c, ARRAY(SELECT unnest(gone) INTERSECT SELECT unnest(b.digests)),
                                       r.add_refusal);
  p.deleted := p.deleted + deleted;
  IF deleted < cardinality(b.digests) THEN
    p.failed := p.failed + coalesce(octet_length(artifact_bloom.claimed_among(c, b.digests)) / 32, 0);
  END IF;
  UPDATE artifact_bloom.collections SET deleted_total = deleted_total + deleted WHERE catalog_id = c.id;
  IF b.action = 'claim' THEN p.failed_batches := CASE deleted WHEN 0 THEN p.failed_batches + 1 ELSE 0 END; END IF;
  IF p.failed_batches = most_failed_batches THEN
    DELETE FROM artifact_bloom.collector_batches WHERE run = r.id AND action = 'claim';
  END IF;
END $$;
