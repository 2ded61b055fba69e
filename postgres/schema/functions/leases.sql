-- Leases. Only reserve_under_lease may take the catalog's lock. docs/collection.md numbers the rules.

-- Fails with AB009 unless the catalog has the newest version that the caller has seen, if it names one.
-- Otherwise a restore or a failover has lost commits that the caller relies on.
CREATE OR REPLACE FUNCTION artifact_bloom.confirm_seen(c artifact_bloom.catalogs, seen_version bigint,
                                                       seen_commit bytea) RETURNS void
LANGUAGE plpgsql STABLE AS $$
BEGIN
  IF seen_version IS NULL THEN RETURN; END IF;
  IF NOT EXISTS (SELECT FROM artifact_bloom.versions WHERE catalog_id = c.id
                   AND version = seen_version AND commit_id = seen_commit) THEN
    RAISE 'catalog % no longer has version % with the commit id that you saw, as after a restore or a failover; start again',
      c.name, seen_version USING ERRCODE = 'AB009';
  END IF;
END $$;

-- Why a lease no longer protects anything, or NULL if it is open. `l` is all NULL if it has no row.
CREATE OR REPLACE FUNCTION artifact_bloom.why_lost(c artifact_bloom.catalogs, l artifact_bloom.leases)
RETURNS text LANGUAGE sql AS $$
  SELECT CASE
    WHEN l.state IS NULL THEN format(
      'catalog %s has no such lease: it ended long ago, or the catalog was restored or made anew', c.name)
    WHEN l.state = 'closed' THEN 'the lease is closed'
    WHEN l.state = 'revoked' THEN 'the lease was revoked'
    WHEN l.state = 'expired' OR l.expires_at <= clock_timestamp() THEN
      CASE WHEN l.expires_at < l.ends_by THEN 'the lease was revoked, since it was not renewed in time'
           ELSE 'the lease was revoked, since it reached the server''s --max-lease-life' END
    WHEN artifact_bloom.is_restored(c) THEN 'the lease was revoked, since the catalog was restored'
    ELSE artifact_bloom.why_not_collectable(c) END
$$;

CREATE OR REPLACE FUNCTION artifact_bloom.check_lease_open(c artifact_bloom.catalogs,
                                                           l artifact_bloom.leases)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  cause text := artifact_bloom.why_lost(c, l);
BEGIN
  IF cause IS NOT NULL THEN
    RAISE '%; open another, and check and upload again', cause USING ERRCODE = 'AB009';
  END IF;
END $$;

-- Rule 8: a collector passes over an expired lease only by committing its revocation, so that a
-- renewal or a close at the same moment either comes first or fails. A NULL id is every catalog.
CREATE OR REPLACE FUNCTION artifact_bloom.expire_leases(of_catalog integer) RETURNS void
LANGUAGE sql SET enable_seqscan = off SET jit = off AS $$
  -- A row that is locked is being renewed or ended. It stays open for now. The first statement is
  -- for a clock that was set back, which must not keep a dead lease open for as long.
  UPDATE artifact_bloom.leases SET expires_at = clock_timestamp() + ttl
  WHERE (catalog_id, lease_id) IN (
    SELECT catalog_id, lease_id FROM artifact_bloom.leases
    WHERE (of_catalog IS NULL OR catalog_id = of_catalog) AND ended_at IS NULL
      AND expires_at > clock_timestamp() + ttl FOR UPDATE SKIP LOCKED);
  UPDATE artifact_bloom.leases SET state = 'expired', ended_at = clock_timestamp()
  WHERE (catalog_id, lease_id) IN (
    SELECT catalog_id, lease_id FROM artifact_bloom.leases
    WHERE (of_catalog IS NULL OR catalog_id = of_catalog) AND ended_at IS NULL
      AND expires_at <= clock_timestamp() FOR UPDATE SKIP LOCKED)
$$;

-- Opens a lease, unless it is open already. Rule 1: the caller reads the lease's version only after
-- this has committed, so a collector either sees the row or has retired before that version.
CREATE OR REPLACE FUNCTION artifact_bloom.open_lease(
  catalog text, id bytea, holder text, ttl interval, longest_life interval,
  OUT identity bytea, OUT expires_in_ms bigint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  refusal text := artifact_bloom.why_not_collectable(c);
  opened_at timestamptz := clock_timestamp();
  l artifact_bloom.leases;
BEGIN
  IF refusal IS NOT NULL THEN RAISE '%', refusal USING ERRCODE = 'AB004'; END IF;
  PERFORM artifact_bloom.check_collection_restored(), artifact_bloom.commit_durably();
  IF artifact_bloom.is_restored(c) THEN
    IF artifact_bloom.needs_audit(c) THEN
      RAISE '%', artifact_bloom.restore_advice(c) USING ERRCODE = 'AB006';
    END IF;
    PERFORM artifact_bloom.note_agreement(c);
  END IF;
  PERFORM artifact_bloom.note_collected(c);
  INSERT INTO artifact_bloom.leases
  VALUES (c.id, id, 'open', holder, c.last_retirement, c.version, ttl, opened_at,
          opened_at + least(ttl, longest_life), opened_at + longest_life, NULL, c.last_deletion)
  ON CONFLICT DO NOTHING;
  SELECT * INTO l FROM artifact_bloom.leases WHERE catalog_id = c.id AND lease_id = id;
  PERFORM artifact_bloom.check_lease_open(c, l);
  identity := c.identity;
  expires_in_ms := greatest(1000 * extract(epoch FROM l.expires_at - clock_timestamp()), 0);
END $$;

CREATE OR REPLACE FUNCTION artifact_bloom.renew_lease(
  catalog text, id bytea, OUT identity bytea, OUT expires_in_ms bigint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  l artifact_bloom.leases;
BEGIN
  PERFORM artifact_bloom.check_collection_restored(), artifact_bloom.commit_durably();
  SELECT * INTO l FROM artifact_bloom.leases WHERE catalog_id = c.id AND lease_id = id FOR UPDATE;
  PERFORM artifact_bloom.check_lease_open(c, l);
  UPDATE artifact_bloom.leases SET expires_at = least(clock_timestamp() + ttl, ends_by)
  WHERE catalog_id = c.id AND lease_id = id RETURNING * INTO l;
  identity := c.identity;
  expires_in_ms := greatest(1000 * extract(epoch FROM l.expires_at - clock_timestamp()), 0);
END $$;

-- Keeps collectors from claiming the digests until the lease ends, and returns those that are claimed
-- already, end to end. By rule 3 the lease holds up every later retirement, so only those that have
-- committed need to be undone. The digests stay absent, and a later run retires those that nobody has added.
CREATE OR REPLACE FUNCTION artifact_bloom.reserve_under_lease(
  catalog text, id bytea, asked bytea[], OUT claimed bytea, OUT stamp bigint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  l artifact_bloom.leases;
  spared bigint;
BEGIN
  PERFORM artifact_bloom.check_collection_restored();
  SELECT * INTO l FROM artifact_bloom.leases WHERE catalog_id = c.id AND lease_id = id;
  PERFORM artifact_bloom.check_lease_open(c, l);
  IF EXISTS (SELECT FROM artifact_bloom.garbage WHERE catalog_id = c.id AND digest = ANY (asked)) THEN
    PERFORM artifact_bloom.check_same(artifact_bloom.lock_catalog(catalog), c.identity),
            artifact_bloom.commit_durably();
    DELETE FROM artifact_bloom.garbage WHERE catalog_id = c.id AND digest = ANY (asked) AND NOT is_claimed;
    GET DIAGNOSTICS spared = ROW_COUNT;
    IF spared > 0 THEN PERFORM artifact_bloom.count_garbage(c, -spared, 0); END IF;
    claimed := artifact_bloom.claimed_among(c, asked);
  END IF;
  -- Last, so that they count the deletion of any claim that had ended by the statements above.
  PERFORM artifact_bloom.record_told(l, asked, false);
  SELECT last_deletion INTO stamp FROM artifact_bloom.catalogs k WHERE k.id = c.id;
END $$;

-- Ends a lease. Returns NULL if its upload is safe, also when that is asked again, and otherwise
-- why not. It raises no error for that, since the lease must end either way.
CREATE OR REPLACE FUNCTION artifact_bloom.close_lease(catalog text, id bytea, seen_version bigint,
                                                      seen_commit bytea) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
  l artifact_bloom.leases;
  cause text;
BEGIN
  PERFORM artifact_bloom.check_collection_restored(), artifact_bloom.commit_durably();
  SELECT * INTO l FROM artifact_bloom.leases WHERE catalog_id = c.id AND lease_id = id FOR UPDATE;
  IF l.state = 'closed' THEN RETURN NULL; END IF;
  cause := artifact_bloom.why_lost(c, l);
  IF cause IS NULL THEN
    BEGIN
      PERFORM artifact_bloom.confirm_seen(c, seen_version, seen_commit);
    EXCEPTION WHEN SQLSTATE 'AB009' THEN
      cause := SQLERRM;
    END;
    cause := coalesce(cause, artifact_bloom.why_unfinished(c, l));
  END IF;
  UPDATE artifact_bloom.leases
  SET ended_at = clock_timestamp(),
      state = CASE WHEN cause IS NULL THEN 'closed'
                   WHEN expires_at <= clock_timestamp() THEN 'expired' ELSE 'revoked' END
  WHERE catalog_id = c.id AND lease_id = id AND ended_at IS NULL;
  RETURN cause;
END $$;

-- Revokes one lease, or with a NULL id all of them and the collector's run. Returns how many leases
-- were open.
CREATE OR REPLACE FUNCTION artifact_bloom.revoke_leases(catalog text, id bytea, OUT revoked bigint,
                                                        OUT has_stopped_collector boolean)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c artifact_bloom.catalogs := artifact_bloom.find_catalog(catalog);
BEGIN
  PERFORM artifact_bloom.check_collection_restored(), artifact_bloom.commit_durably();
  has_stopped_collector := id IS NULL AND EXISTS (
    SELECT FROM artifact_bloom.collector_runs r
    WHERE catalog_id = c.id AND is_newest AND artifact_bloom.is_alive(r));
  IF id IS NULL THEN
    UPDATE artifact_bloom.collector_runs SET stop_cause = 'it was revoked'
    WHERE catalog_id = c.id AND is_newest AND stop_cause IS NULL;
  ELSIF NOT EXISTS (SELECT FROM artifact_bloom.leases WHERE catalog_id = c.id AND lease_id = id) THEN
    RAISE 'catalog % has no lease %; see ''artifact-bloom lease list --catalog %''',
      c.name, encode(id, 'hex'), c.name USING ERRCODE = 'AB001';
  END IF;
  UPDATE artifact_bloom.leases SET state = 'revoked', ended_at = clock_timestamp()
  WHERE catalog_id = c.id AND (id IS NULL OR lease_id = id) AND ended_at IS NULL;
  GET DIAGNOSTICS revoked = ROW_COUNT;
END $$;

-- The oldest open leases.
CREATE OR REPLACE FUNCTION artifact_bloom.list_leases(catalog text, most integer)
RETURNS TABLE (lease_id bytea, holder text, age_ms bigint, expires_in_ms bigint, open_count bigint)
LANGUAGE sql STABLE AS $$
  SELECT l.lease_id, l.holder, greatest(1000 * extract(epoch FROM now() - l.opened_at), 0)::bigint,
         (1000 * extract(epoch FROM l.expires_at - now()))::bigint, count(*) OVER ()
  FROM artifact_bloom.leases l, artifact_bloom.find_catalog(catalog) c
  WHERE l.catalog_id = c.id AND l.ended_at IS NULL AND l.expires_at > now()
  ORDER BY l.opened_at LIMIT most
$$;
