-- A user gives and gets a digest at the length of its catalog's algorithm. The tables keep it filled
-- up to 32 bytes with zeros. src/digest/algorithm.cc has the same list.
CREATE OR REPLACE FUNCTION artifact_bloom.digest_size(algorithm text) RETURNS integer
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
  IF algorithm IN ('sha256', 'sha512-256', 'blake2b-256', 'blake3') THEN RETURN 32; END IF;
  IF algorithm = 'sha1' THEN RETURN 20; END IF;
  IF algorithm = 'md5' THEN RETURN 16; END IF;
  RAISE 'there is no algorithm %; choose one of sha256, sha512-256, blake2b-256, blake3, sha1, md5',
    pg_catalog.quote_literal(pg_catalog.left(algorithm, 70)) USING ERRCODE = '22023';
END $$;

CREATE OR REPLACE FUNCTION artifact_bloom.filled_up(digest bytea) RETURNS bytea
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
  SELECT pg_catalog.substr(digest || pg_catalog.decode(pg_catalog.repeat('00', 16), 'hex'), 1, 32)
$$;

-- A digest of the tables, for a message.
CREATE OR REPLACE FUNCTION artifact_bloom.digest_text(digest bytea, algorithm text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
  SELECT algorithm || ':' || encode(substr(digest, 1, artifact_bloom.digest_size(algorithm)), 'hex')
$$;

-- The form in which the tables keep a digest, or an empty string for any other value.
CREATE OR REPLACE FUNCTION artifact_bloom.digest_or_empty(value bytea, algorithm text) RETURNS bytea
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
  SELECT CASE WHEN pg_catalog.octet_length(value) = artifact_bloom.digest_size(algorithm)
              THEN artifact_bloom.filled_up(value) ELSE ''::bytea END
$$;

CREATE OR REPLACE FUNCTION artifact_bloom.digest_or_empty(value text, algorithm text) RETURNS bytea
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
  digits integer := 2 * artifact_bloom.digest_size(algorithm);
  hex text := pg_catalog.right(value, digits);
BEGIN
  IF pg_catalog.octet_length(hex) = digits
     AND pg_catalog.lower(pg_catalog.left(value, -digits) COLLATE "C") IN ('', algorithm || ':')
     AND pg_catalog.btrim(pg_catalog.textsend(hex), '0123456789abcdefABCDEF'::bytea) = '' THEN
    RETURN artifact_bloom.filled_up(pg_catalog.decode(hex, 'hex'));
  END IF;
  RETURN '';
END $$;

-- The same two for SHA-256, in a form that the planner can inline into a trigger.
CREATE OR REPLACE FUNCTION artifact_bloom.digest_or_empty(value bytea) RETURNS bytea
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
  SELECT CASE WHEN pg_catalog.octet_length(value) = 32 THEN value ELSE ''::bytea END
$$;

CREATE OR REPLACE FUNCTION artifact_bloom.digest_or_empty(value text) RETURNS bytea
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
  SELECT CASE
    WHEN pg_catalog.octet_length(value) <> 64 AND NOT (pg_catalog.octet_length(value) = 71
         AND pg_catalog.lower(pg_catalog.left(value, 7) COLLATE "C") = 'sha256:') THEN ''::bytea
    WHEN pg_catalog.btrim(pg_catalog.textsend(pg_catalog.right(value, 64)),
                          '0123456789abcdefABCDEF'::bytea) = ''
      THEN pg_catalog.decode(pg_catalog.right(value, 64), 'hex')
    ELSE ''::bytea END
$$;

CREATE OR REPLACE FUNCTION artifact_bloom.digest(value text, algorithm text) RETURNS bytea
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
  size integer := artifact_bloom.digest_size(algorithm);
  parsed bytea := artifact_bloom.digest_or_empty(value, algorithm);
BEGIN
  IF parsed = '' THEN
    -- decode() names a digit that is not hex.
    IF value ~* pg_catalog.format('^(%s:)?[^:]{%s}$', algorithm, 2 * size) THEN
      PERFORM pg_catalog.decode(pg_catalog.right(value, 2 * size), 'hex');
    END IF;
    RAISE 'invalid digest %: expected % hex digits, with an optional "%:"',
      pg_catalog.quote_literal(pg_catalog.left(value, 140)), 2 * size, algorithm
      USING ERRCODE = '22P02', HINT = 'A second argument names the algorithm, as in digest(text, ''md5'').';
  END IF;
  RETURN pg_catalog.substr(parsed, 1, size);
END $$;

CREATE OR REPLACE FUNCTION artifact_bloom.digest(value text) RETURNS bytea
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
  RETURN coalesce(nullif(artifact_bloom.digest_or_empty(value), ''), artifact_bloom.digest(value, 'sha256'));
END $$;

-- Key protocol ABK1. NULL if any part is.
CREATE OR REPLACE FUNCTION artifact_bloom.key(VARIADIC parts text[]) RETURNS bytea
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
  message bytea := 'ABK1';
  part text;
  encoded bytea;
BEGIN
  IF pg_catalog.cardinality(parts) = 0 THEN
    RAISE 'a key needs at least one part' USING ERRCODE = '22023';
  END IF;
  FOREACH part IN ARRAY parts LOOP
    encoded := pg_catalog.convert_to(part, 'UTF8');
    message := message || pg_catalog.int4send(pg_catalog.octet_length(encoded)) || encoded;
  END LOOP;
  RETURN pg_catalog.sha256(message);
END $$;

-- The removed_version of a live row.
CREATE OR REPLACE FUNCTION artifact_bloom.never() RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS 'SELECT 9223372036854775807';
