CREATE OR REPLACE FUNCTION artifact_bloom.new_commit_id() RETURNS bytea LANGUAGE sql AS $$
  SELECT uuid_send(gen_random_uuid())
$$;

-- Takes the catalog's lock, which every writer holds from choosing a version until its commit
-- (invariant 1). Above READ COMMITTED, this fails with 40001 if another writer has committed since
-- the caller's transaction began. So a holder of the lock always sees the whole catalog.
--
-- It does not check for a restore in progress, which costs as much as the lock. So it is only for a
-- transaction that goes on to call lock_catalog before it writes.
CREATE OR REPLACE FUNCTION artifact_bloom.lock_catalog_row(catalog text)
RETURNS artifact_bloom.catalogs LANGUAGE plpgsql AS $$
DECLARE
  c artifact_bloom.catalogs;
BEGIN
  SELECT * INTO c FROM artifact_bloom.catalogs WHERE name = catalog COLLATE "C" FOR NO KEY UPDATE;
  IF NOT FOUND THEN
    -- This raises the error, unless the catalog was dropped and made again while this waited.
    PERFORM artifact_bloom.find_catalog(catalog);
    RETURN artifact_bloom.lock_catalog_row(catalog);
  END IF;
  -- This shared lock blocks nobody. It only shows the holder in pg_locks, which a row lock does
  -- not.
  PERFORM pg_advisory_xact_lock_shared(1094862387, c.id);
  RETURN c;
END $$;

-- What every write starts with: it refuses a schema that is being restored, and takes the lock.
CREATE OR REPLACE FUNCTION artifact_bloom.lock_catalog(catalog text) RETURNS artifact_bloom.catalogs
LANGUAGE plpgsql AS $$
BEGIN
  PERFORM artifact_bloom.check_restored();
  RETURN artifact_bloom.lock_catalog_row(catalog);
END $$;

-- For a server, which decides what to write once it has the lock.
CREATE OR REPLACE FUNCTION artifact_bloom.hold_catalog(catalog text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM artifact_bloom.lock_catalog_row(catalog);
END $$;

CREATE OR REPLACE FUNCTION artifact_bloom.check_not_attached(name text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF EXISTS (SELECT FROM artifact_bloom.attachments WHERE catalog = name) THEN
    RAISE 'catalog % is attached to a table; write to that table instead', name
      USING ERRCODE = 'AB004';
  END IF;
END $$;

-- A write that someone was told of must survive a crash.
CREATE OR REPLACE FUNCTION artifact_bloom.commit_durably() RETURNS text LANGUAGE sql AS $$
  SELECT CASE WHEN current_setting('synchronous_commit') = 'off'
              THEN set_config('synchronous_commit', 'on', true) END
$$;

-- The head after one more version, which has the rows that the caller wrote with c.version + 1.
CREATE OR REPLACE FUNCTION artifact_bloom.next_head(c artifact_bloom.catalogs, added bigint,
                                                    removed bigint) RETURNS artifact_bloom.catalogs
LANGUAGE plpgsql AS $$
BEGIN
  c.version := c.version + 1;
  c.commit_id := artifact_bloom.new_commit_id();
  c.live_count := c.live_count + added - removed;
  c.added_total := c.added_total + added;
  RETURN c;
END $$;

-- Records heads that follow one another as versions, and the last as the catalog's. `turns` says
-- which of the transaction's updates made each; see current_origin.
CREATE OR REPLACE FUNCTION artifact_bloom.commit_heads(heads artifact_bloom.catalogs[],
                                                       turns integer[] DEFAULT '{1}') RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  c artifact_bloom.catalogs := heads[cardinality(heads)];
  durability text := artifact_bloom.commit_durably();
BEGIN
  -- Every way to add a digest ends here, so every add cancels a retirement.
  IF c.retired_count > 0 THEN
    PERFORM artifact_bloom.cancel_retirements(c, c.version - cardinality(heads));
  END IF;
  IF c.lost_count > 0 THEN PERFORM artifact_bloom.mend_losses(c, c.version - cardinality(heads)); END IF;
  INSERT INTO artifact_bloom.versions
  SELECT id, version, commit_id, live_count, added_total, clock_timestamp(),
         artifact_bloom.current_origin(turns[version - (c.version - cardinality(heads))])
  FROM unnest(heads);
  UPDATE artifact_bloom.catalogs
  SET version = c.version, commit_id = c.commit_id, live_count = c.live_count,
      added_total = c.added_total
  WHERE id = c.id;
  IF coalesce(nullif(current_setting('artifact_bloom.notify', true), '')::boolean, true) THEN
    PERFORM pg_notify('artifact_bloom', c.name);
  END IF;
END $$;

-- Makes one version if anything changed, and returns the head.
CREATE OR REPLACE FUNCTION artifact_bloom.commit_version(c artifact_bloom.catalogs, added bigint,
                                                         removed bigint)
RETURNS artifact_bloom.catalogs LANGUAGE plpgsql AS $$
BEGIN
  IF added = 0 AND removed = 0 THEN RETURN c; END IF;
  c := artifact_bloom.next_head(c, added, removed);
  PERFORM artifact_bloom.commit_heads(ARRAY[c]);
  RETURN c;
END $$;

-- Inserts those of `fresh` that are not live, as added by the next version. Returns how many there
-- were.
CREATE OR REPLACE FUNCTION artifact_bloom.add_rows(c artifact_bloom.catalogs, fresh bytea[])
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  added bigint;
BEGIN
  INSERT INTO artifact_bloom.digests (catalog_id, digest, added_version)
  SELECT c.id, unnest(fresh), c.version + 1 ON CONFLICT DO NOTHING;
  GET DIAGNOSTICS added = ROW_COUNT;
  RETURN added;
END $$;

-- Marks those of `doomed` that were added by version `added_by` or earlier as removed by the next
-- version. Returns how many there were.
CREATE OR REPLACE FUNCTION artifact_bloom.remove_rows(c artifact_bloom.catalogs, doomed bytea[],
                                           added_by bigint) RETURNS bigint
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  removed bigint;
BEGIN
  UPDATE artifact_bloom.digests SET removed_version = c.version + 1
  WHERE digest = ANY (doomed) AND catalog_id = c.id
    AND removed_version = artifact_bloom.never() AND added_version <= added_by;
  GET DIAGNOSTICS removed = ROW_COUNT;
  RETURN removed;
END $$;

CREATE OR REPLACE FUNCTION artifact_bloom.check_digests(digests bytea[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  bad record;
BEGIN
  SELECT * INTO bad FROM unnest(digests) WITH ORDINALITY AS u (digest, place)
  WHERE octet_length(digest) IS DISTINCT FROM 32 LIMIT 1;
  IF FOUND THEN
    RAISE 'invalid digest: element % %, and SHA-256 has 32 bytes', bad.place,
      coalesce('has ' || octet_length(bad.digest) || ' bytes', 'is NULL')
      USING ERRCODE = '22023', HINT = 'artifact_bloom.digest(text) parses hex.';
  END IF;
END $$;

-- The usual group has updates that only add, and only what is new. This inserts the rows of such a
-- group in one statement, and otherwise does nothing. Its arguments are those of update_group.
CREATE OR REPLACE FUNCTION artifact_bloom.add_group_rows(c artifact_bloom.catalogs, fresh bytea[],
                                                         sizes integer[]) RETURNS boolean
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
  versions bigint[] := '{}';
BEGIN
  FOR turn IN 1 .. cardinality(sizes) / 2 LOOP
    IF sizes[2 * turn - 1] = 0 OR sizes[2 * turn] > 0 THEN RETURN false; END IF;
    versions := versions || array_fill(c.version + turn, ARRAY[sizes[2 * turn - 1]]);
  END LOOP;
  INSERT INTO artifact_bloom.digests (catalog_id, digest, added_version)
  SELECT c.id, unnest(fresh), unnest(versions)
  WHERE (SELECT count(DISTINCT one) FROM unnest(fresh) one) = cardinality(fresh)
    AND NOT EXISTS (SELECT FROM artifact_bloom.digests
                    WHERE digest = ANY (fresh) AND catalog_id = c.id
                      AND removed_version = artifact_bloom.never());
  RETURN FOUND;
END $$;

-- Applies updates one after another, each as a version of its own if it changes anything. `digests`
-- holds each one's additions and then its removals, and `sizes` the lengths of those parts.
-- `is_leased` marks the updates that write_group has screened already. Returns the head that it
-- found, and then the head after each update.
CREATE OR REPLACE FUNCTION artifact_bloom.update_group(catalog text, digests bytea[], sizes integer[],
                                                       expected_identity bytea DEFAULT NULL,
                                                       is_leased boolean[] DEFAULT NULL)
RETURNS TABLE (version bigint, commit_id bytea, live_count bigint, added_total bigint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  first artifact_bloom.catalogs := artifact_bloom.lock_catalog(catalog);
  c artifact_bloom.catalogs := first;
  heads artifact_bloom.catalogs[] := '{}';
  turns integer[] := '{}';
  repeated bytea[] := '{}';
  done integer := 0;
  middle integer;
  last integer;
  added bigint;
  removed bigint;
  has_rows boolean;
BEGIN
  PERFORM artifact_bloom.check_same(c, expected_identity),
          artifact_bloom.check_not_attached(catalog);
  has_rows := cardinality(sizes) > 2 AND artifact_bloom.add_group_rows(c, digests, sizes);
  FOR part IN 0 .. cardinality(sizes) BY 2 LOOP
    IF part > 0 THEN
      middle := done + sizes[part - 1];
      last := middle + sizes[part];
      IF c.claimed_count + c.last_deletion > 0 AND middle > done AND is_leased[part / 2] IS NOT TRUE THEN
        PERFORM artifact_bloom.check_plain_add(c, digests[done + 1:middle]);
      END IF;
      IF c.retired_count > 0 AND last > middle THEN
        PERFORM artifact_bloom.forbid_revival(c, digests[middle + 1:last]);
      END IF;
      added := CASE WHEN middle = done OR has_rows THEN middle - done
                    ELSE artifact_bloom.add_rows(c, digests[done + 1:middle]) END;
      removed := CASE WHEN last = middle THEN 0
                      ELSE artifact_bloom.remove_rows(c, digests[middle + 1:last], c.version) END;
      IF added + removed < last - done THEN repeated := repeated || digests[done + 1:last]; END IF;
      IF added + removed > 0 THEN
        c := artifact_bloom.next_head(c, added, removed);
        heads[cardinality(heads) + 1] := c;
        turns[cardinality(heads)] := part / 2;
      END IF;
      done := last;
    END IF;
    version := c.version;
    commit_id := c.commit_id;
    live_count := c.live_count;
    added_total := c.added_total;
    RETURN NEXT;
  END LOOP;
  IF cardinality(repeated) > 0 THEN
    PERFORM artifact_bloom.record_no_op(first, artifact_bloom.count_repeat(c), repeated);
  END IF;
  IF cardinality(heads) > 0 THEN PERFORM artifact_bloom.commit_heads(heads, turns); END IF;
END $$;

CREATE OR REPLACE FUNCTION artifact_bloom.update(
  catalog text, additions bytea[], removals bytea[],
  OUT version bigint, OUT commit_id bytea, OUT added bigint, OUT removed bigint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  contested bytea;
BEGIN
  PERFORM artifact_bloom.check_digests(additions), artifact_bloom.check_digests(removals);
  IF cardinality(additions) > 0 AND cardinality(removals) > 0 THEN
    SELECT unnest(additions) INTERSECT SELECT unnest(removals) LIMIT 1 INTO contested;
    IF FOUND THEN
      RAISE 'sha256:% is in both add and remove', encode(contested, 'hex') USING ERRCODE = '22023';
    END IF;
  END IF;
  SELECT head.version, head.commit_id, head.added_total - lag(head.added_total) OVER (),
         (head.added_total - head.live_count) - lag(head.added_total - head.live_count) OVER ()
  INTO version, commit_id, added, removed
  FROM artifact_bloom.update_group(
    catalog, ARRAY(SELECT unnest(additions) UNION ALL SELECT unnest(removals)),
    ARRAY[coalesce(cardinality(additions), 0), coalesce(cardinality(removals), 0)]) head
  OFFSET 1;
END $$;

CREATE OR REPLACE FUNCTION artifact_bloom.add(catalog text, digests bytea[]) RETURNS bigint LANGUAGE sql AS $$
  SELECT version FROM artifact_bloom.update(catalog, digests, NULL)
$$;

CREATE OR REPLACE FUNCTION artifact_bloom.remove(catalog text, digests bytea[]) RETURNS bigint
LANGUAGE sql AS $$
  SELECT version FROM artifact_bloom.update(catalog, NULL, digests)
$$;

