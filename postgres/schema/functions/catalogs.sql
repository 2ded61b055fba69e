-- Does nothing if the catalog exists, unless it is asked for another normalization or algorithm.
-- Returns whether it made the catalog.
CREATE OR REPLACE FUNCTION artifact_bloom.ensure_catalog(catalog text, normalization text,
                                                         wanted_algorithm text DEFAULT NULL)
RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs;
BEGIN
  PERFORM artifact_bloom.check_restored(), artifact_bloom.commit_durably();
  -- As constraints, these would be checked again at every write, which updates the catalog's row.
  IF catalog COLLATE "C" !~ '^[a-z0-9][a-z0-9._-]{0,62}$' THEN
    RAISE 'invalid catalog name %: it must be 1 to 63 of a-z, 0-9, ".", "_" and "-", and start with a letter or a digit',
      quote_literal(left(catalog, 70)) USING ERRCODE = '22023';
  ELSIF normalization NOT IN ('none', 'nfc') THEN
    RAISE 'the key normalization must be none or nfc' USING ERRCODE = '22023';
  END IF;
  PERFORM artifact_bloom.digest_size(wanted_algorithm);
  -- Looking first keeps a retry from using up an id, and from waiting for a writer.
  IF NOT EXISTS (SELECT FROM artifact_bloom.catalogs WHERE name = catalog) THEN
    INSERT INTO artifact_bloom.catalogs
      (name, key_normalization, algorithm, version, commit_id, live_count, added_total)
    VALUES (catalog, coalesce(normalization, 'none'), coalesce(wanted_algorithm, 'sha256'), 0,
            artifact_bloom.new_commit_id(), 0, 0)
    ON CONFLICT (name) DO NOTHING RETURNING * INTO c;
    IF FOUND THEN
      INSERT INTO artifact_bloom.versions VALUES (c.id, 0, c.commit_id, 0, 0, DEFAULT, 'creation');
      PERFORM artifact_bloom.note_agreement(c), pg_notify('artifact_bloom', catalog);
      RETURN true;
    END IF;
  END IF;
  c := artifact_bloom.find_catalog(catalog);
  IF c.key_normalization <> normalization THEN
    RAISE 'catalog % exists with key normalization %, which cannot change', catalog,
      c.key_normalization USING ERRCODE = 'AB004';
  ELSIF c.algorithm <> wanted_algorithm THEN
    RAISE 'catalog % exists with the algorithm %, which cannot change to %', catalog, c.algorithm,
      wanted_algorithm USING ERRCODE = 'AB004';
  END IF;
  RETURN false;
END $$;

-- For scripts.
CREATE OR REPLACE FUNCTION artifact_bloom.create_catalog(catalog text, normalization text DEFAULT NULL,
                                                         algorithm text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM artifact_bloom.ensure_catalog(catalog, normalization, algorithm);
END $$;

-- Frees the name at once, and leaves the rows to pruning. Returns how many digests it held.
CREATE OR REPLACE FUNCTION artifact_bloom.drop_catalog(catalog text, force boolean) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.lock_catalog(catalog);
BEGIN
  IF c.name IN (SELECT a.catalog FROM artifact_bloom.attachments a) THEN
    RAISE 'catalog % is attached to a table; detach it first', c.name USING ERRCODE = 'AB004';
  ELSIF c.live_count > 0 AND NOT force THEN
    RAISE 'catalog % holds % digests; use --force to drop it with them', c.name, c.live_count
      USING ERRCODE = 'AB004';
  END IF;
  DELETE FROM artifact_bloom.catalogs WHERE id = c.id;
  DELETE FROM artifact_bloom.feeds WHERE catalog_id = c.id;
  INSERT INTO artifact_bloom.dropped_catalogs VALUES (c.id);
  INSERT INTO artifact_bloom.drops (catalog, origin, digest_count)
  VALUES (c.name, artifact_bloom.current_origin(), c.live_count);
  PERFORM artifact_bloom.commit_durably(), pg_notify('artifact_bloom', c.name);
  RETURN c.live_count;
END $$;

-- Work that was prepared for one catalog must not reach a later one of the same name. A NULL passes.
CREATE OR REPLACE FUNCTION artifact_bloom.check_same(c artifact_bloom.catalogs, expected_identity bytea)
RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
  IF c.identity <> expected_identity THEN
    RAISE 'catalog % was dropped and made anew, and nothing was changed; try again', c.name
      USING ERRCODE = 'AB008';
  END IF;
END $$;

-- The same for a read. Call it in the statement that reads, so that both see one snapshot.
CREATE OR REPLACE FUNCTION artifact_bloom.check_identity(catalog text, expected_identity bytea)
RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
  IF expected_identity IS NOT NULL THEN
    PERFORM artifact_bloom.check_same(artifact_bloom.find_catalog(catalog), expected_identity);
  END IF;
END $$;
