-- Each version records its origin: who or what made it. A server passes that with each update, and
-- otherwise says it in the setting artifact_bloom.origin, for one transaction. It is a record for people, and no proof, since any
-- role that may write can set it.

CREATE OR REPLACE FUNCTION artifact_bloom.current_origin() RETURNS text LANGUAGE sql STABLE AS $$
  SELECT left(coalesce(nullif(current_setting('artifact_bloom.origin', true), ''),
                       'SQL, as role ' || session_user), 200)
$$;

CREATE OR REPLACE FUNCTION artifact_bloom.set_origin(origin text) RETURNS text LANGUAGE sql AS $$
  SELECT set_config('artifact_bloom.origin', origin, true)
$$;

-- Up to `most` retained versions below version `below`, newest first. After the last of them come
-- the drops of earlier catalogs of this name, whose `version` is NULL. `added` and `removed` are NULL
-- for the oldest version, since the one before it is pruned. Times are milliseconds since 1970.
CREATE OR REPLACE FUNCTION artifact_bloom.read_log(name text, below bigint, most integer)
RETURNS TABLE (version bigint, commit_id bytea, made_at bigint, live_count bigint, added bigint,
               removed bigint, origin text)
LANGUAGE plpgsql STABLE SET jit = off AS $$
DECLARE
  c artifact_bloom.catalogs;
  listed bigint := 0;
BEGIN
  IF EXISTS (SELECT FROM artifact_bloom.catalogs k WHERE k.name = read_log.name)
     OR NOT EXISTS (SELECT FROM artifact_bloom.drops WHERE catalog = name) THEN
    c := artifact_bloom.find_catalog(name);
    RETURN QUERY
      SELECT v.version, v.commit_id, (1000 * extract(epoch FROM v.created_at))::bigint, v.live_count,
             CASE v.version WHEN 0 THEN 0 ELSE v.added_total - p.added_total END,
             CASE v.version WHEN 0 THEN 0
                  ELSE (v.added_total - v.live_count) - (p.added_total - p.live_count) END, v.origin
      FROM artifact_bloom.versions v
      LEFT JOIN artifact_bloom.versions p ON p.catalog_id = c.id AND p.version = v.version - 1
      WHERE v.catalog_id = c.id AND v.version < below ORDER BY v.version DESC LIMIT most;
    GET DIAGNOSTICS listed = ROW_COUNT;
  END IF;
  IF listed < most THEN
    RETURN QUERY
      SELECT NULL::bigint, NULL::bytea, (1000 * extract(epoch FROM d.dropped_at))::bigint, 0::bigint,
             0::bigint, d.digest_count, d.origin
      FROM artifact_bloom.drops d WHERE d.catalog = name ORDER BY d.dropped_at DESC LIMIT 100;
  END IF;
END $$;
