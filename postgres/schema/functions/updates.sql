-- An update is a small write, which comes from a server or from SQL. With an id, sending it twice has
-- the effect of sending it once.

-- A user's digests in the form of the tables, or an error.
CREATE OR REPLACE FUNCTION artifact_bloom.take_digests(digests bytea[], algorithm text) RETURNS bytea[]
LANGUAGE plpgsql AS $$
DECLARE
  size integer := artifact_bloom.digest_size(algorithm);
  bad record;
BEGIN
  SELECT * INTO bad FROM unnest(digests) WITH ORDINALITY AS u (digest, place)
  WHERE octet_length(digest) IS DISTINCT FROM size LIMIT 1;
  IF FOUND THEN
    RAISE 'invalid digest: element % %, and % has % bytes', bad.place,
      coalesce('has ' || octet_length(bad.digest) || ' bytes', 'is NULL'), algorithm, size
      USING ERRCODE = '22023', HINT = 'artifact_bloom.digest(text, algorithm) parses hex.';
  END IF;
  IF size = 32 THEN RETURN digests; END IF;
  RETURN ARRAY(SELECT artifact_bloom.filled_up(one) FROM unnest(digests) one);
END $$;

-- The outcome of an earlier write with this id, or all NULL.
CREATE OR REPLACE FUNCTION artifact_bloom.earlier_outcome(c artifact_bloom.catalogs, id bytea,
                                                          content bytea)
RETURNS artifact_bloom.write_outcomes LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
DECLARE
  earlier artifact_bloom.write_outcomes;
BEGIN
  SELECT * INTO earlier FROM artifact_bloom.write_outcomes WHERE catalog_id = c.id AND write_id = id;
  IF earlier.content <> content THEN
    RAISE 'this write id was used for a write with other content, so nothing was changed; give each write an id of its own'
      USING ERRCODE = '22023';
  END IF;
  RETURN earlier;
END $$;

-- The usual group has updates that only add, and only what is new. This inserts the rows of such a
-- group in one statement, and otherwise does nothing. Its arguments are those of write_group.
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
-- holds each one's additions and then its removals, and `sizes` the lengths of those parts. The next
-- four have an element for each update, which may be null. That of `leases` is an object with
-- lease_id, stamp, put_again_count, seen_version and seen_commit, whose bytes are in hex.
--
-- With `expected_commit`, it does nothing and gives no row unless the catalog is unlocked, and has
-- had no write since that commit and that count of no-op writes. So a server can write in one round
-- trip, and yet a statement that is delayed never overtakes a later write (invariant 7).
--
-- The first row has the head that it found. Each further row has the head after one update, the
-- digests that this changed, end to end, and its outcome. For an update that was sent before, that
-- is the first outcome.
CREATE OR REPLACE FUNCTION artifact_bloom.write_group(
  catalog text, digests bytea[], sizes integer[], origins text[] DEFAULT NULL,
  write_ids bytea[] DEFAULT NULL, contents bytea[] DEFAULT NULL, leases jsonb DEFAULT NULL,
  expected_identity bytea DEFAULT NULL, program_schema integer DEFAULT NULL,
  expected_commit bytea DEFAULT NULL, expected_no_ops bigint DEFAULT NULL)
RETURNS TABLE (version bigint, commit_id bytea, live_count bigint, added_total bigint,
               no_op_count bigint, added_digests bytea, removed_digests bytea,
               was_sent_before boolean, own_version bigint, own_commit_id bytea, added bigint,
               removed bigint, put_again bytea, claimed bytea, stamp bigint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
  found_head artifact_bloom.catalogs;
  c artifact_bloom.catalogs;
  heads artifact_bloom.catalogs[];
  version_origins text[];
  has_resent boolean;
  has_rows boolean;
  outcome artifact_bloom.write_outcomes;
  new_outcomes artifact_bloom.write_outcomes[];
  additions bytea[];
  removals bytea[];
  -- The digests of the updates that named some digest without changing it.
  named bytea[];
  lease jsonb;
  screened record;
  done integer := 0;
  ignored text;
BEGIN
  IF expected_commit IS NULL THEN
    c := artifact_bloom.lock_catalog(catalog);
    PERFORM artifact_bloom.check_same(c, expected_identity), artifact_bloom.check_not_attached(catalog);
    has_resent := write_ids IS NOT NULL AND EXISTS (
      SELECT FROM artifact_bloom.write_outcomes WHERE catalog_id = c.id AND write_id = ANY (write_ids));
  ELSE
    -- The same checks as above, in one statement. The caller's next attempt gives the error.
    ignored := set_config('lock_timeout', '100ms', true);
    IF NOT artifact_bloom.has_its_keys() THEN RETURN; END IF;
    SELECT * INTO c FROM artifact_bloom.catalogs k
    WHERE k.name = catalog COLLATE "C" AND k.identity = expected_identity
      AND k.commit_id = expected_commit AND k.no_op_count = expected_no_ops
      AND NOT EXISTS (SELECT FROM artifact_bloom.attachments a WHERE a.catalog = write_group.catalog COLLATE "C")
      AND (SELECT s.oldest_compatible <= program_schema FROM artifact_bloom.schema_version s
           WHERE s.version >= program_schema)
    FOR NO KEY UPDATE SKIP LOCKED;
    IF NOT FOUND THEN RETURN; END IF;
    has_resent := false;
  END IF;
  found_head := c;
  has_rows := cardinality(sizes) > 2 AND NOT has_resent AND leases IS NULL;
  IF has_rows THEN has_rows := artifact_bloom.add_group_rows(c, digests, sizes); END IF;

  FOR turn IN 0 .. cardinality(sizes) / 2 LOOP
    IF turn > 0 THEN
      additions := digests[done + 1:done + sizes[2 * turn - 1]];
      done := done + sizes[2 * turn - 1] + sizes[2 * turn];
      removals := digests[done - sizes[2 * turn] + 1:done];
      added_digests := NULL;
      removed_digests := NULL;
      outcome := NULL;
      IF has_resent THEN
        outcome := artifact_bloom.earlier_outcome(c, write_ids[turn], contents[turn]);
      END IF;
      was_sent_before := outcome.version IS NOT NULL;
    END IF;
    IF NOT was_sent_before THEN
      lease := nullif(leases -> (turn - 1), 'null');
      IF lease IS NOT NULL THEN
        screened := artifact_bloom.screen_leased_add(
          c, decode(lease ->> 'lease_id', 'hex'), (lease ->> 'stamp')::bigint,
          (lease ->> 'put_again_count')::integer,
          (lease ->> 'seen_version')::bigint, decode(lease ->> 'seen_commit', 'hex'), additions);
        additions := screened.accepted;
        outcome.put_again := screened.put_again;
        outcome.claimed := screened.claimed;
        outcome.stamp := CASE WHEN screened.put_again IS NOT NULL THEN c.last_deletion END;
      ELSIF c.claimed_count + c.last_deletion > 0 AND cardinality(additions) > 0 THEN
        PERFORM artifact_bloom.check_plain_add(c, additions);
      END IF;

      IF has_rows AND cardinality(additions) = 1 THEN
        added_digests := additions[1];
      ELSIF has_rows THEN
        SELECT string_agg(one, ''::bytea) INTO added_digests FROM unnest(additions) one;
      ELSIF cardinality(additions) > 0 THEN
        WITH inserted AS (
          INSERT INTO artifact_bloom.digests (catalog_id, digest, added_version)
          SELECT c.id, unnest(additions), c.version + 1 ON CONFLICT DO NOTHING RETURNING digest)
        SELECT string_agg(digest, ''::bytea) INTO added_digests FROM inserted;
      END IF;
      IF cardinality(removals) > 0 THEN
        IF c.retired_count > 0 THEN PERFORM artifact_bloom.forbid_revival(c, removals); END IF;
        WITH marked AS (
          UPDATE artifact_bloom.digests SET removed_version = c.version + 1
          WHERE digest = ANY (removals) AND catalog_id = c.id
            AND removed_version = artifact_bloom.never() RETURNING digest)
        SELECT string_agg(digest, ''::bytea) INTO removed_digests FROM marked;
      END IF;

      outcome.added := coalesce(octet_length(added_digests), 0) / 32;
      outcome.removed := coalesce(octet_length(removed_digests), 0) / 32;
      IF outcome.added + outcome.removed < cardinality(additions) + cardinality(removals) THEN
        named := named || additions || removals;
      END IF;
      IF outcome.added + outcome.removed > 0 THEN
        c := artifact_bloom.next_head(c, outcome.added, outcome.removed);
        heads := array_append(heads, c);
        version_origins := array_append(version_origins, origins[turn]);
      END IF;
      outcome := (c.id, write_ids[turn], contents[turn], c.version, c.commit_id, outcome.added,
                  outcome.removed, outcome.put_again, outcome.claimed, outcome.stamp, clock_timestamp());
      IF outcome.write_id IS NOT NULL THEN new_outcomes := array_append(new_outcomes, outcome); END IF;
    END IF;
    version := c.version;
    commit_id := c.commit_id;
    live_count := c.live_count;
    added_total := c.added_total;
    no_op_count := c.no_op_count + (named IS NOT NULL)::integer;
    own_version := outcome.version;
    own_commit_id := outcome.commit_id;
    added := outcome.added;
    removed := outcome.removed;
    put_again := outcome.put_again;
    claimed := outcome.claimed;
    stamp := outcome.stamp;
    RETURN NEXT;
  END LOOP;

  IF named IS NOT NULL THEN
    PERFORM artifact_bloom.record_no_op(found_head, artifact_bloom.count_no_op(c), named);
  END IF;
  IF heads IS NOT NULL THEN ignored := artifact_bloom.commit_heads(heads, version_origins); END IF;
  -- This fails if an id was used before, or is in the group twice. The server then sends the group
  -- again without `expected_commit`, and after that each update alone.
  IF new_outcomes IS NOT NULL THEN
    ignored := artifact_bloom.commit_durably();
    INSERT INTO artifact_bloom.write_outcomes SELECT * FROM unnest(new_outcomes);
  END IF;
END $$;

CREATE OR REPLACE FUNCTION artifact_bloom.update(
  catalog text, additions bytea[], removals bytea[],
  OUT version bigint, OUT commit_id bytea, OUT added bigint, OUT removed bigint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  -- Under the lock, so that the catalog cannot be made anew with another.
  algorithm text := (artifact_bloom.lock_catalog_row(catalog)).algorithm;
  contested bytea;
BEGIN
  additions := artifact_bloom.take_digests(additions, algorithm);
  removals := artifact_bloom.take_digests(removals, algorithm);
  IF cardinality(additions) > 0 AND cardinality(removals) > 0 THEN
    SELECT unnest(additions) INTERSECT SELECT unnest(removals) LIMIT 1 INTO contested;
    IF FOUND THEN
      RAISE '% is in both add and remove', artifact_bloom.digest_text(contested, algorithm)
        USING ERRCODE = '22023';
    END IF;
  END IF;
  SELECT head.version, head.commit_id, head.added, head.removed INTO version, commit_id, added, removed
  FROM artifact_bloom.write_group(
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

