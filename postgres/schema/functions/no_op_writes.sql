-- A write that names a digest without changing it makes no version. Yet a replace or an event that
-- began before it must not undo it (invariant 8). So a catalog counts such writes, and `no_op_digests`
-- has the number of the last one that named each digest. A write that speaks for too many digests to
-- record, as a replace does, leaves one row in `bulk_no_op_writes` instead, and so makes older replaces fail.

-- Counts a no-op write, and returns its number.
CREATE OR REPLACE FUNCTION artifact_bloom.count_no_op(c artifact_bloom.catalogs) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
  durability text := artifact_bloom.commit_durably();
BEGIN
  UPDATE artifact_bloom.catalogs SET no_op_count = c.no_op_count + 1 WHERE id = c.id;
  RETURN c.no_op_count + 1;
END $$;

-- Under the lock: records that no-op write number `write_number`, which found the head `c`, has named
-- these digests.
CREATE OR REPLACE FUNCTION artifact_bloom.record_no_op(c artifact_bloom.catalogs, write_number bigint,
                                                       named bytea[]) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  INSERT INTO artifact_bloom.no_op_digests (catalog_id, digest, number, version)
  SELECT c.id, one, write_number, c.version FROM (SELECT DISTINCT unnest(named)) given (one)
  ON CONFLICT (catalog_id, digest) DO UPDATE
  SET number = excluded.number, version = excluded.version, named_at = excluded.named_at;
END $$;

-- Under the lock: the same for an add or a remove that was planned at version `planned_at`.
CREATE OR REPLACE FUNCTION artifact_bloom.record_no_op_import(id bigint, c artifact_bloom.catalogs,
                                                              mode text, planned_at bigint)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  -- Recording this many keeps the lock for a few seconds.
  most_recorded constant bigint := 500000;
  write_number bigint := artifact_bloom.count_no_op(c);
BEGIN
  IF artifact_bloom.staged_count(~id, 'no-op') > most_recorded THEN
    INSERT INTO artifact_bloom.bulk_no_op_writes (catalog_id, number, version, kind)
    VALUES (c.id, write_number, c.version, 'import');
    RETURN;
  END IF;
  PERFORM artifact_bloom.record_no_op(c, write_number, digests)
  FROM artifact_bloom.import_chunks WHERE import_id = ~id AND purpose = 'no-op';
  -- Other writes may have made some of its planned changes first.
  IF c.version > planned_at THEN
    PERFORM artifact_bloom.record_no_op(c, write_number, digests)
    FROM artifact_bloom.staged_and_changed(id, c, planned_at, mode) digests;
  END IF;
END $$;

CREATE OR REPLACE FUNCTION artifact_bloom.check_no_ops_kept(c artifact_bloom.catalogs,
                                                            since_no_op bigint)
RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
  IF since_no_op > c.no_op_count OR since_no_op < (
       SELECT last_pruned FROM artifact_bloom.no_op_prunings WHERE catalog_id = c.id) THEN
    RAISE 'the writes since this replace began are pruned or lost; run it again, or raise --retention'
      USING ERRCODE = 'AB003';
  END IF;
END $$;

-- Those of `asked` that a no-op write after number `since_no_op` has named.
CREATE OR REPLACE FUNCTION artifact_bloom.named_since(c artifact_bloom.catalogs, asked bytea[],
                                                      since_no_op bigint) RETURNS SETOF bytea
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
  IF since_no_op = c.no_op_count THEN RETURN; END IF;
  PERFORM artifact_bloom.check_no_ops_kept(c, since_no_op);
  RETURN QUERY
    SELECT one FROM unnest(asked) one
    WHERE (SELECT number FROM artifact_bloom.no_op_digests WHERE catalog_id = c.id AND digest = one)
          > since_no_op;
END $$;

-- The number of the last no-op write that came before a replace read its source, and that it may
-- therefore undo. A caller that gives only a version cannot tell which of the no-op writes at that
-- version came first, so all of them count as later. It fails if a write has committed since whose
-- digests are not recorded.
CREATE OR REPLACE FUNCTION artifact_bloom.overruled_no_ops(c artifact_bloom.catalogs, base bigint,
                                                            base_no_ops bigint)
RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
  overruled bigint := coalesce(base_no_ops, least(
    (SELECT min(number) FROM artifact_bloom.bulk_no_op_writes WHERE catalog_id = c.id AND version >= base),
    (SELECT min(number) FROM artifact_bloom.no_op_digests WHERE catalog_id = c.id AND version >= base)
  ) - 1, c.no_op_count);
  rival text;
BEGIN
  PERFORM artifact_bloom.check_no_ops_kept(c, overruled);
  SELECT CASE kind WHEN 'import' THEN 'a large import that changed little' ELSE 'another replace' END
  INTO rival FROM artifact_bloom.bulk_no_op_writes
  WHERE catalog_id = c.id AND number > overruled
    AND (base_no_ops IS NOT NULL OR kind = 'import' OR version > base OR c.version > base) LIMIT 1;
  IF FOUND THEN
    RAISE '% of catalog % ended after this replace began; nothing was changed, so run it again',
      rival, c.name USING ERRCODE = 'AB004';
  END IF;
  RETURN overruled;
END $$;

-- Forgets the no-op writes from before `cutoff`. Deletes at most `budget` rows, and returns how much
-- of that is left. An index by age would make each repeated write larger, so this reads all of the
-- catalog's rows, four times in each retention.
CREATE OR REPLACE FUNCTION artifact_bloom.prune_no_ops(c artifact_bloom.catalogs, cutoff timestamptz,
                                                       budget bigint) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
  deleted bigint;
  last_number bigint;
BEGIN
  IF c.no_op_count = 0 OR EXISTS (
       SELECT FROM artifact_bloom.no_op_prunings WHERE catalog_id = c.id AND next_cutoff > cutoff) THEN
    RETURN budget;
  END IF;
  WITH digests AS (
    DELETE FROM artifact_bloom.no_op_digests WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM artifact_bloom.no_op_digests WHERE catalog_id = c.id AND named_at <= cutoff
      LIMIT budget FOR UPDATE SKIP LOCKED)) RETURNING number
  ), writes AS (
    DELETE FROM artifact_bloom.bulk_no_op_writes WHERE catalog_id = c.id AND created_at <= cutoff RETURNING number)
  SELECT count(*), coalesce(max(number), 0) INTO deleted, last_number
  FROM (TABLE digests UNION ALL TABLE writes) pruned;
  INSERT INTO artifact_bloom.no_op_prunings AS p
  VALUES (c.id, last_number,
          CASE WHEN deleted < budget THEN cutoff + (clock_timestamp() - cutoff) / 4 ELSE cutoff END)
  ON CONFLICT (catalog_id) DO UPDATE
  SET last_pruned = greatest(p.last_pruned, excluded.last_pruned), next_cutoff = excluded.next_cutoff;
  RETURN greatest(budget - deleted, 0);
END $$;
