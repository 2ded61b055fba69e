-- The 32 bytes of a digest, or an empty string for any other value.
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

CREATE OR REPLACE FUNCTION artifact_bloom.digest(value text) RETURNS bytea
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
  parsed bytea := artifact_bloom.digest_or_empty(value);
BEGIN
  IF parsed = '' THEN
    -- decode() names a digit that is not hex.
    IF value ~* '^(sha256:)?.{64}$' THEN PERFORM pg_catalog.decode(pg_catalog.right(value, 64), 'hex'); END IF;
    RAISE 'invalid digest %: expected 64 hex digits, with an optional "sha256:"',
      pg_catalog.quote_literal(pg_catalog.left(value, 140)) USING ERRCODE = '22P02';
  END IF;
  RETURN parsed;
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
