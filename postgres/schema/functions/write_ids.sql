-- Writes that carry an id, so that sending one twice has the effect of sending it once.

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

-- update_group, for updates that may have a write id or a lease. `terms` has an object for each
-- update, with bytes in hex: write_id and content, and for an add under a lease also lease_id,
-- stamp, seen_version and seen_commit.
--
-- The first four columns are those of update_group. The others are each update's own outcome, which
-- for one that was sent before is the first outcome.
CREATE OR REPLACE FUNCTION artifact_bloom.write_group(catalog text, digests bytea[], sizes integer[],
                                                      expected_identity bytea, terms jsonb)
RETURNS TABLE (version bigint, commit_id bytea, live_count bigint, added_total bigint,
               was_sent_before boolean, own_version bigint, own_commit_id bytea, added bigint,
               removed bigint, put_again bytea, claimed bytea, stamp bigint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.lock_catalog_row(catalog);
  durability text := artifact_bloom.commit_durably();
  term jsonb;
  outcome artifact_bloom.write_outcomes;
  -- One for each update. Until it is applied, that of a new update has no version.
  outcomes artifact_bloom.write_outcomes[] := '{}';
  new_outcomes artifact_bloom.write_outcomes[] := '{}';
  -- The arguments for update_group, without what must not be applied.
  kept_digests bytea[] := '{}';
  kept_sizes integer[] := '{}';
  is_leased boolean[] := '{}';
  additions bytea[];
  removals bytea[];
  screened record;
  head record;
  done integer := 0;
  turn integer := 0;
BEGIN
  PERFORM artifact_bloom.check_same(c, expected_identity);
  FOR i IN 1 .. cardinality(sizes) / 2 LOOP
    term := terms -> (i - 1);
    additions := digests[done + 1:done + sizes[2 * i - 1]];
    removals := digests[done + sizes[2 * i - 1] + 1:done + sizes[2 * i - 1] + sizes[2 * i]];
    done := done + sizes[2 * i - 1] + sizes[2 * i];
    outcome := artifact_bloom.earlier_outcome(c, decode(term ->> 'write_id', 'hex'),
                                              decode(term ->> 'content', 'hex'));
    IF outcome.version IS NOT NULL THEN
      additions := '{}';
      removals := '{}';
    ELSIF term ? 'lease_id' THEN
      screened := artifact_bloom.screen_leased_add(
        c, decode(term ->> 'lease_id', 'hex'), (term ->> 'stamp')::bigint,
        (term ->> 'seen_version')::bigint, decode(term ->> 'seen_commit', 'hex'), additions);
      additions := screened.accepted;
      outcome.put_again := screened.put_again;
      outcome.claimed := screened.claimed;
      outcome.stamp := c.last_deletion;
    END IF;
    outcome.catalog_id := c.id;
    outcome.write_id := decode(term ->> 'write_id', 'hex');
    outcome.content := decode(term ->> 'content', 'hex');
    outcomes[i] := outcome;
    kept_digests := kept_digests || additions || removals;
    kept_sizes := kept_sizes || ARRAY[cardinality(additions), cardinality(removals)];
    is_leased[i] := term ? 'lease_id';
  END LOOP;

  FOR head IN SELECT * FROM artifact_bloom.update_group(catalog, kept_digests, kept_sizes,
                                                        is_leased => is_leased) LOOP
    IF turn > 0 THEN
      outcome := outcomes[turn];
      was_sent_before := outcome.version IS NOT NULL;
      IF NOT was_sent_before THEN
        outcome.version := head.version;
        outcome.commit_id := head.commit_id;
        outcome.added := head.added_total - added_total;
        outcome.removed := outcome.added - (head.live_count - live_count);
        outcome.created_at := clock_timestamp();
        IF outcome.write_id IS NOT NULL THEN new_outcomes := new_outcomes || outcome; END IF;
      END IF;
      own_version := outcome.version;
      own_commit_id := outcome.commit_id;
      added := outcome.added;
      removed := outcome.removed;
      put_again := outcome.put_again;
      claimed := outcome.claimed;
      stamp := outcome.stamp;
    END IF;
    version := head.version;
    commit_id := head.commit_id;
    live_count := head.live_count;
    added_total := head.added_total;
    turn := turn + 1;
    RETURN NEXT;
  END LOOP;
  -- If one id is in the group twice, this fails, and the server sends each write alone.
  INSERT INTO artifact_bloom.write_outcomes SELECT * FROM unnest(new_outcomes);
END $$;
