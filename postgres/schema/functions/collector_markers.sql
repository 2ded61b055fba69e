-- A store belongs to one catalog. A collector that reaches the store itself keeps a small file there,
-- the marker, which names the catalog and holds a token that every run replaces. So a marker that
-- differs reveals a wrong catalog, an unmounted folder, a copy of the store or of the database, and a
-- database that has gone back in time.

CREATE OR REPLACE FUNCTION artifact_bloom.marker_text(c artifact_bloom.catalogs) RETURNS text
LANGUAGE sql STABLE AS $$
  SELECT format(E'This file ties the store to a catalog of artifact-bloom. Leave it as it is.\n'
                'catalog %s\nidentity %s\nrun %s\ntoken %s\n', c.name, encode(c.identity, 'hex'),
                marker_number + 1, encode(next_marker_token, 'hex'))
  FROM artifact_bloom.collections WHERE catalog_id = c.id
$$;

-- Compares the store's marker, which is NULL if it has none, with what the catalog expects. If they
-- differ, the run either adopts the store or is refused.
CREATE OR REPLACE FUNCTION artifact_bloom.check_marker(
  c artifact_bloom.catalogs, r artifact_bloom.collector_runs,
  INOUT p artifact_bloom.collector_progress, marker bytea) LANGUAGE plpgsql AS $$
DECLARE
  fields text[] := regexp_match(encode(marker, 'escape'),
    'catalog ([a-z0-9._-]{1,63})\s+identity ([0-9a-f]{32})\s+run ([0-9]{1,15})\s+token ([0-9a-f]{32})');
  is_ours boolean := decode(fields[2], 'hex') = c.identity;
  token bytea := decode(fields[4], 'hex');
  k artifact_bloom.collections;
  difference text;
BEGIN
  SELECT * INTO k FROM artifact_bloom.collections WHERE catalog_id = c.id;
  IF marker IS NULL AND k.marker_token IS NULL THEN
    p.has_unknown_predecessor := p.has_unknown_predecessor OR k.next_marker_token IS NOT NULL;
    RETURN;
  END IF;
  -- A dry run may have read the marker just before a real run replaced it.
  IF is_ours AND (token IN (k.marker_token, k.next_marker_token) OR (r.is_dry_run AND EXISTS (
       SELECT FROM artifact_bloom.collector_runs
       WHERE catalog_id = c.id AND is_newest AND (stop_cause IS NULL OR renewed_at > r.began_at)))) THEN
    p.is_store_confirmed := true;
    -- The run that chose the next token may still be writing it.
    p.has_unknown_predecessor := p.has_unknown_predecessor OR k.next_marker_token IS NOT NULL;
    IF token = k.next_marker_token AND NOT r.is_dry_run THEN PERFORM artifact_bloom.accept_marker(c); END IF;
    RETURN;
  END IF;

  IF is_ours THEN p.found_marker_number := fields[3]; END IF;
  IF marker IS NULL THEN
    difference := format('the store has no marker, although catalog %s has written one; check that '
                         'it is the right store, and is mounted', c.name);
  ELSIF fields IS NULL THEN
    difference := 'the store''s marker is damaged';
  ELSIF NOT is_ours THEN
    difference := CASE WHEN fields[1] = c.name
      THEN format('the store belongs to another catalog named %s; check that this is the right server', c.name)
      ELSE format('the store belongs to catalog %s, and not to %s; check --catalog', fields[1], c.name) END;
  ELSIF p.found_marker_number <= coalesce(k.marker_number, 0) THEN
    difference := format('the store''s marker is not the last that catalog %s wrote, as in a copy of '
                         'the store; check that it is the right one', c.name);
  ELSE
    difference := format('the store''s marker is newer than catalog %s, so its database was restored, '
                         'or is a copy; check that this is the right server', c.name);
    -- Another history of this catalog has deleted blobs from the store.
    IF NOT r.is_dry_run THEN
      PERFORM artifact_bloom.note_restored(c, NULL);
      p.is_restored := true;
    END IF;
  END IF;
  IF r.may_adopt THEN
    p.adopts := true;
    p.has_unknown_predecessor := true;
  ELSE
    p.refusal := format('%s. If the store is to belong to catalog %s from now on, use --adopt once',
                        difference, c.name);
  END IF;
END $$;

-- Chooses the token for the collector to write. One that an earlier run chose is used again, so that
-- it stays valid if that run's write arrives late.
CREATE OR REPLACE FUNCTION artifact_bloom.prepare_marker(c artifact_bloom.catalogs,
                                                         p artifact_bloom.collector_progress)
RETURNS void LANGUAGE sql AS $$
  UPDATE artifact_bloom.collections
  SET next_marker_token = coalesce(next_marker_token, uuid_send(gen_random_uuid())),
      marker_number = greatest(marker_number, p.found_marker_number)
  WHERE catalog_id = c.id
$$;

-- The store has the next token, so the one before is no longer valid.
CREATE OR REPLACE FUNCTION artifact_bloom.accept_marker(c artifact_bloom.catalogs) RETURNS void
LANGUAGE sql AS $$
  UPDATE artifact_bloom.collections
  SET marker_token = next_marker_token, next_marker_token = NULL, marker_number = marker_number + 1
  WHERE catalog_id = c.id
$$;
