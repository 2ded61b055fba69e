CREATE FUNCTION artifact_bloom.new_commit_id() RETURNS bytea LANGUAGE sql AS $$
  SELECT substr(sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())), 1, 16)
$$;

-- Does nothing if the catalog exists, unless it is asked for another normalization.
CREATE FUNCTION artifact_bloom.create_catalog(catalog text, normalization text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs;
BEGIN
  SELECT * INTO c FROM artifact_bloom.catalogs WHERE name = catalog;
  IF c.key_normalization <> normalization THEN
    RAISE 'catalog % exists with key normalization %, which cannot change', catalog,
      c.key_normalization USING ERRCODE = 'AB004';
  ELSIF NOT FOUND THEN
    INSERT INTO artifact_bloom.catalogs
      (name, key_normalization, version, commit_id, live_count, added_total)
    VALUES (catalog, coalesce(normalization, 'none'), 0, artifact_bloom.new_commit_id(), 0, 0)
    RETURNING * INTO c;
    INSERT INTO artifact_bloom.versions VALUES (c.id, 0, c.commit_id, 0, 0);
  END IF;
END $$;

-- Above READ COMMITTED this fails with 40001 if another writer got there since the caller's
-- snapshot, so a holder of the lock always sees the whole catalog.
CREATE FUNCTION artifact_bloom.lock_catalog(catalog text) RETURNS artifact_bloom.catalogs
LANGUAGE plpgsql AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
BEGIN
  SELECT * INTO STRICT c FROM artifact_bloom.catalogs WHERE id = c.id FOR NO KEY UPDATE;
  RETURN c;
END $$;

CREATE FUNCTION artifact_bloom.check_not_attached(name text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF EXISTS (SELECT FROM artifact_bloom.attachments WHERE catalog = name) THEN
    RAISE 'catalog % is attached to a table; write to that table instead', name
      USING ERRCODE = 'AB004';
  END IF;
END $$;

-- Records the rows that the caller wrote with c.version + 1, and returns the new head.
CREATE FUNCTION artifact_bloom.commit_version(c artifact_bloom.catalogs, added bigint,
                                              removed bigint) RETURNS artifact_bloom.catalogs
LANGUAGE plpgsql AS $$
BEGIN
  IF added = 0 AND removed = 0 THEN RETURN c; END IF;
  UPDATE artifact_bloom.catalogs
  SET version = version + 1, commit_id = artifact_bloom.new_commit_id(),
      live_count = live_count + added - removed, added_total = added_total + added
  WHERE id = c.id RETURNING * INTO c;
  INSERT INTO artifact_bloom.versions
  VALUES (c.id, c.version, c.commit_id, c.live_count, c.added_total);
  -- A version that a reader has seen must survive a crash.
  IF current_setting('synchronous_commit') = 'off' THEN
    PERFORM set_config('synchronous_commit', 'on', true);
  END IF;
  IF coalesce(nullif(current_setting('artifact_bloom.notify', true), '')::boolean, true) THEN
    PERFORM pg_notify('artifact_bloom', c.name);
  END IF;
  RETURN c;
END $$;

-- Removes, at the next version, those of `doomed` that were added by version `added_by`.
CREATE FUNCTION artifact_bloom.remove_rows(c artifact_bloom.catalogs, doomed bytea[],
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

CREATE FUNCTION artifact_bloom.check_digests(digests bytea[]) RETURNS void LANGUAGE plpgsql AS $$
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

CREATE FUNCTION artifact_bloom.update(
  catalog text, additions bytea[], removals bytea[],
  OUT version bigint, OUT commit_id bytea, OUT added bigint, OUT removed bigint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs;
  contested bytea;
BEGIN
  PERFORM artifact_bloom.check_digests(additions), artifact_bloom.check_digests(removals);
  IF cardinality(additions) > 0 AND cardinality(removals) > 0 THEN
    SELECT unnest(additions) INTERSECT SELECT unnest(removals) LIMIT 1 INTO contested;
    IF FOUND THEN
      RAISE 'sha256:% is in both add and remove', encode(contested, 'hex') USING ERRCODE = '22023';
    END IF;
  END IF;
  c := artifact_bloom.lock_catalog(catalog);
  PERFORM artifact_bloom.check_not_attached(catalog);
  INSERT INTO artifact_bloom.digests (catalog_id, digest, added_version)
  SELECT c.id, digest, c.version + 1 FROM unnest(additions) digest ON CONFLICT DO NOTHING;
  GET DIAGNOSTICS added = ROW_COUNT;
  removed := CASE WHEN cardinality(removals) > 0
                  THEN artifact_bloom.remove_rows(c, removals, c.version) ELSE 0 END;
  c := artifact_bloom.commit_version(c, added, removed);
  version := c.version;
  commit_id := c.commit_id;
END $$;

CREATE FUNCTION artifact_bloom.add(catalog text, digests bytea[]) RETURNS bigint LANGUAGE sql AS $$
  SELECT version FROM artifact_bloom.update(catalog, digests, NULL)
$$;

CREATE FUNCTION artifact_bloom.remove(catalog text, digests bytea[]) RETURNS bigint
LANGUAGE sql AS $$
  SELECT version FROM artifact_bloom.update(catalog, NULL, digests)
$$;

-- Does a bounded amount of pruning, and returns whether there is more.
CREATE FUNCTION artifact_bloom.prune(retention interval) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET jit = off AS $$
DECLARE
  cutoff timestamptz := clock_timestamp() - retention;
  budget bigint := 100000;
  c artifact_bloom.catalogs;
  oldest bigint;
  kept bigint;
  deleted bigint;
BEGIN
  IF NOT pg_try_advisory_xact_lock(1094862385, 0) THEN RETURN false; END IF;
  PERFORM artifact_bloom.check_restored();
  FOR c IN SELECT * FROM artifact_bloom.catalogs LOOP
    SELECT min(version) INTO oldest FROM artifact_bloom.versions WHERE catalog_id = c.id;
    -- A version is superseded when the next one is made.
    SELECT min(version) - 1 INTO kept FROM artifact_bloom.versions
    WHERE catalog_id = c.id AND version > oldest AND version <= oldest + budget
      AND created_at > cutoff;
    CONTINUE WHEN oldest IS NULL;
    kept := least(kept, c.version, oldest + budget);
    DELETE FROM artifact_bloom.versions WHERE catalog_id = c.id AND version < kept;
    budget := budget - greatest(kept - oldest, 0);
    DELETE FROM artifact_bloom.digests WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM artifact_bloom.digests
      WHERE catalog_id = c.id AND removed_version <= kept
        AND removed_version < artifact_bloom.never() LIMIT budget));
    GET DIAGNOSTICS deleted = ROW_COUNT;
    budget := budget - deleted;
    IF budget = 0 THEN RETURN true; END IF;
  END LOOP;
  -- What a server staged before it was killed.
  DELETE FROM artifact_bloom.import_chunks WHERE import_id IN (
    SELECT import_id FROM artifact_bloom.import_chunks GROUP BY import_id
    HAVING max(staged_at) < clock_timestamp() - interval '24 hours');
  RETURN false;
END $$;
