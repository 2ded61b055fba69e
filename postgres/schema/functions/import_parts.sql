-- An import in parts commits a few thousand digests at a time, each part as a version of its own, so
-- that other writers never wait long for the catalog's lock. commit_import plans it.

-- Sorts the digests that are staged under `staged_id` into the parts of import `id`, and returns how
-- many parts there are. Removals come first, since a wrong "present" does more harm.
CREATE OR REPLACE FUNCTION artifact_bloom.cut_into_parts(id bigint, staged_id bigint) RETURNS bigint
LANGUAGE plpgsql SET enable_hashagg = off AS $$
DECLARE
  -- A part of this size holds the lock for less than a tenth of a second.
  part_size constant integer := 4096;
  wanted text;
  total bigint := 0;
  made bigint;
BEGIN
  FOREACH wanted IN ARRAY ARRAY['remove', 'add'] LOOP
    INSERT INTO artifact_bloom.import_parts
    SELECT id, total + place, wanted, array_agg(digest) FROM (
      SELECT digest, 1 + (row_number() OVER () - 1) / part_size AS place
      FROM (SELECT DISTINCT digest FROM artifact_bloom.staged(staged_id, wanted) digest
            ORDER BY digest OFFSET 0) sorted
    ) numbered GROUP BY place;
    GET DIAGNOSTICS made = ROW_COUNT;
    total := total + made;
  END LOOP;
  DELETE FROM artifact_bloom.import_chunks WHERE import_id = staged_id;
  RETURN total;
END $$;

-- Those of `asked` that no write has changed after version `since`, or named after no-op write
-- number `since_no_op`, and that no collector has claimed. With `adds`, their blobs must not be on
-- record as gone either. It looks each digest up, because the earlier parts of the same import make
-- the list of all changes since that version long.
CREATE OR REPLACE FUNCTION artifact_bloom.untouched_since(c artifact_bloom.catalogs, asked bytea[],
                                                          adds boolean, since bigint,
                                                          since_no_op bigint)
RETURNS bytea[] LANGUAGE sql STABLE SET enable_seqscan = off SET enable_bitmapscan = off AS $$
  SELECT ARRAY(
    SELECT unnest(asked)
    EXCEPT
    SELECT digest FROM artifact_bloom.digests
    WHERE c.version > since AND digest = ANY (asked) AND catalog_id = c.id
      AND greatest(added_version, nullif(removed_version, artifact_bloom.never())) > since
    EXCEPT
    SELECT * FROM artifact_bloom.named_since(c, asked, since_no_op)
    EXCEPT
    SELECT digest FROM artifact_bloom.deletions
    WHERE adds AND c.last_deletion > 0 AND artifact_bloom.why_not_collectable(c) IS NULL
      AND digest = ANY (asked) AND catalog_id = c.id
    EXCEPT
    SELECT digest FROM artifact_bloom.garbage
    WHERE c.claimed_count > 0 AND catalog_id = c.id AND digest = ANY (asked) AND is_claimed
    ORDER BY 1)
$$;

-- Commits one part of a replace. As a whole replace does, it leaves alone every digest that a write
-- named after the base.
--
-- Each part adds a row to `bulk_no_op_writes`, and fails if another replace has added one since `seen_no_op`,
-- so two replaces never mix their listings. The first row is that of a whole replace, and makes an
-- older event ask the store again. Events ignore the later ones.
CREATE OR REPLACE FUNCTION artifact_bloom.replace_part(
  c artifact_bloom.catalogs, part artifact_bloom.import_parts, is_last boolean, base bigint,
  base_commit bytea, since_no_op bigint, INOUT seen_no_op bigint, OUT added bigint,
  OUT removed bigint) LANGUAGE plpgsql AS $$
DECLARE
  unlocked artifact_bloom.catalogs := c;
  adds boolean := part.purpose = 'add';
  -- Most of the work is done before the lock, and only the latest writes are looked at under it.
  kept bytea[] := artifact_bloom.untouched_since(c, part.digests, adds, base, since_no_op);
BEGIN
  PERFORM artifact_bloom.confirm_version(c, base, base_commit);
  c := artifact_bloom.lock_catalog(c.name);
  PERFORM artifact_bloom.check_same(c, unlocked.identity),
          artifact_bloom.check_not_attached(c.name),
          artifact_bloom.overruled_no_ops(c, base, seen_no_op);
  IF c IS DISTINCT FROM unlocked THEN
    kept := artifact_bloom.untouched_since(c, kept, adds, unlocked.version, unlocked.no_op_count);
  END IF;
  added := CASE part.purpose WHEN 'add' THEN artifact_bloom.add_rows(c, kept) ELSE 0 END;
  removed := CASE part.purpose WHEN 'add' THEN 0 ELSE artifact_bloom.remove_rows(c, kept, base) END;

  IF is_last THEN
    IF c.retired_count > 0 THEN
      PERFORM artifact_bloom.forbid_revival_of_omitted(c, part.import_id, base, since_no_op);
    END IF;
    PERFORM artifact_bloom.finish_replace(c);
  END IF;
  seen_no_op := artifact_bloom.count_no_op(c);
  INSERT INTO artifact_bloom.bulk_no_op_writes (catalog_id, number, version, kind)
  VALUES (c.id, seen_no_op, c.version, CASE part.number WHEN 1 THEN 'replace' ELSE 'part' END);
  PERFORM artifact_bloom.commit_version(c, added, removed);
END $$;

-- The id under which `write_outcomes` has the totals of an unfinished import, with the number of its
-- last committed part as `stamp`. No write's own id has this length.
CREATE OR REPLACE FUNCTION artifact_bloom.progress_id(write_id bytea) RETURNS bytea
LANGUAGE sql IMMUTABLE AS $$
  SELECT write_id || '\x00'::bytea
$$;

-- Commits part number `part_number` of `part_count`. `added`, `removed` and `seen_no_op` are what
-- the part before returned, and the first two are totals. `base` is NULL unless it is a replace. The
-- last part records the write id. The caller discards the import afterwards.
--
-- The same digests always give the same parts. So an add or a remove with a write id records how far
-- it has come, and a repeat passes over those parts, which could undo the writes in between.
CREATE OR REPLACE FUNCTION artifact_bloom.commit_import_part(
  catalog text, id bigint, part_number bigint, part_count bigint, base bigint, base_commit bytea,
  since_no_op bigint, expected_identity bytea, write_id bytea, content bytea,
  INOUT seen_no_op bigint, INOUT added bigint, INOUT removed bigint,
  OUT version bigint, OUT commit_id bytea)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  part artifact_bloom.import_parts;
  progress artifact_bloom.write_outcomes;
  done record;
BEGIN
  PERFORM artifact_bloom.check_same(c, expected_identity);
  -- Keeps the versions since the base from being pruned while this part reads them.
  PERFORM pg_advisory_xact_lock_shared(1094862386, c.id);
  DELETE FROM artifact_bloom.import_parts WHERE import_id = id AND number = part_number
  RETURNING * INTO part;
  IF NOT FOUND THEN
    RAISE 'the database lost staged digests, as it does when it restarts' USING ERRCODE = 'AB006';
  END IF;

  IF base IS NULL THEN
    c := artifact_bloom.lock_catalog(catalog);
    progress := artifact_bloom.earlier_outcome(c, artifact_bloom.progress_id(write_id), content);
    SELECT progress.version, progress.commit_id, coalesce(progress.added, added),
           coalesce(progress.removed, removed)
    INTO version, commit_id, added, removed;
    IF progress.stamp >= part_number THEN RETURN; END IF;
    SELECT * INTO done FROM artifact_bloom.update(
      catalog, CASE part.purpose WHEN 'add' THEN part.digests END,
      CASE part.purpose WHEN 'remove' THEN part.digests END);
  ELSE
    done := artifact_bloom.replace_part(c, part, part_number = part_count, base, base_commit,
                                        since_no_op, seen_no_op);
    seen_no_op := done.seen_no_op;
  END IF;
  -- The catalog is locked by now, so these two checks hold until the commit.
  c := artifact_bloom.find_catalog(catalog);
  PERFORM artifact_bloom.check_same(c, expected_identity);
  IF (artifact_bloom.earlier_outcome(c, write_id, content)).version IS NOT NULL THEN
    RAISE 'another call with this write id has finished the import' USING ERRCODE = 'AB006';
  END IF;
  SELECT c.version, c.commit_id, added + done.added, removed + done.removed
  INTO version, commit_id, added, removed;
  IF part_number = part_count AND write_id IS NOT NULL THEN
    INSERT INTO artifact_bloom.write_outcomes
    VALUES (c.id, write_id, content, version, commit_id, added, removed);
  ELSIF base IS NULL AND write_id IS NOT NULL THEN
    DELETE FROM artifact_bloom.write_outcomes o
    WHERE o.catalog_id = c.id AND o.write_id = progress.write_id;
    INSERT INTO artifact_bloom.write_outcomes
      (catalog_id, write_id, content, version, commit_id, added, removed, stamp)
    VALUES (c.id, artifact_bloom.progress_id(write_id), content, version, commit_id, added, removed,
            part_number);
  END IF;
END $$;
