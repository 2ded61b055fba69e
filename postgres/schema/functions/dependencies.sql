-- What an attachment's expressions depend on. PostgreSQL records nothing about a function's body,
-- so dependencies go by name: every function, type, operator and collation of the store that has
-- a name which the expressions, or one of these definitions, mention.

-- Whether an object is the store's own, rather than built in, temporary or ours.
CREATE OR REPLACE FUNCTION artifact_bloom.is_stores(object oid, schema oid) RETURNS boolean
LANGUAGE sql STABLE AS $$
  SELECT object >= 16384  -- PostgreSQL's FirstNormalObjectId
    AND schema::regnamespace::text !~ '^"?(pg_|artifact_bloom"?$)'
$$;

-- The names and operators in SQL text that follow a match of `prefix`.
CREATE OR REPLACE FUNCTION artifact_bloom.words(source text, prefix text) RETURNS SETOF name
LANGUAGE sql IMMUTABLE SET standard_conforming_strings = on AS $$
  SELECT DISTINCT word::name
  FROM regexp_matches(source COLLATE "C",
         prefix || '(?:"((?:[^"]|"")+)"|([\w$\u0080-\U0010ffff]+)|([-+*/<>=~!@#%^&|`?]+))', 'g') part,
       coalesce(replace(part[1], '""', '"'), lower(part[2]), part[3]) word
$$;

-- The store's casts that the expressions could meet.
CREATE OR REPLACE FUNCTION artifact_bloom.casts_among(names name[]) RETURNS SETOF pg_cast
LANGUAGE sql STABLE AS $$
  SELECT * FROM pg_cast k WHERE k.oid >= 16384 AND NOT EXISTS (
    SELECT FROM pg_type t WHERE t.oid IN (k.castsource, k.casttarget)
      AND t.oid >= 16384 AND t.typname <> ALL (names))
$$;

-- Changes whenever a definition with one of these names does. Each xmin shows even a change that
-- was undone again.
CREATE OR REPLACE FUNCTION artifact_bloom.definitions_stamp(names name[]) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
  casts text := (SELECT string_agg(concat(oid, ' ', xmin), ';' ORDER BY oid) FROM pg_cast
                 WHERE oid >= 16384 AND oid IN (SELECT k.oid FROM artifact_bloom.casts_among(names) k));
BEGIN
  IF names = '{}' THEN RETURN casts; END IF;
  RETURN concat(casts, (
    SELECT string_agg(concat_ws(' ', id, schema::regnamespace, stamp), ';' ORDER BY id, stamp) FROM (
      SELECT oid, pronamespace, xmin::text FROM pg_proc WHERE proname = ANY (names)
      UNION ALL
      SELECT oid, oprnamespace, xmin::text FROM pg_operator WHERE oprname = ANY (names)
      UNION ALL
      SELECT oid, collnamespace, xmin::text FROM pg_collation WHERE collname = ANY (names)
      UNION ALL
      SELECT t.oid, t.typnamespace, concat(t.xmin,
        ARRAY(SELECT xmin FROM pg_enum WHERE enumtypid = t.oid ORDER BY oid),
        ARRAY(SELECT xmin FROM pg_constraint WHERE contypid = t.oid ORDER BY oid),
        ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = t.typrelid ORDER BY attnum))
      FROM pg_type t WHERE typname = ANY (names)
    ) definitions (id, schema, stamp) WHERE artifact_bloom.is_stores(id, schema)));
END $$;

-- For each definition of the store with one of these names, text that mentions what it uses.
CREATE OR REPLACE FUNCTION artifact_bloom.definitions_named(names name[])
RETURNS TABLE (name name, mentions text) LANGUAGE sql STABLE AS $$
  SELECT proname, concat_ws(' ', prosrc, pg_get_function_sqlbody(oid),
                            pg_get_function_arguments(oid), pg_get_function_result(oid),
                            -- IN, BETWEEN and LIKE use operators without spelling them.
                            '= <> < > <= >= ~~ ~~* !~~ !~~*')
  FROM pg_proc WHERE proname = ANY (names) AND artifact_bloom.is_stores(oid, pronamespace)
  UNION ALL
  SELECT oprname, oprcode::text
  FROM pg_operator WHERE oprname = ANY (names) AND artifact_bloom.is_stores(oid, oprnamespace)
  UNION ALL
  SELECT collname, ''
  FROM pg_collation WHERE collname = ANY (names) AND artifact_bloom.is_stores(oid, collnamespace)
  UNION ALL
  SELECT typname, concat_ws(' ', typbasetype::regtype, typelem::regtype, typcollation::regcollation,
    (SELECT rngsubtype::regtype FROM pg_range WHERE rngtypid = t.oid),
    (SELECT string_agg(pg_get_constraintdef(oid), ' ') FROM pg_constraint WHERE contypid = t.oid),
    (SELECT string_agg(atttypid::regtype::text, ' ') FROM pg_attribute WHERE attrelid = t.typrelid))
  FROM pg_type t WHERE typname = ANY (names) AND artifact_bloom.is_stores(oid, typnamespace)
$$;

-- The names that an expression over some columns of a table depends on, directly or not.
CREATE OR REPLACE FUNCTION artifact_bloom.dependencies_of(member_sql text, target oid, columns name[])
RETURNS name[] LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  -- In both parts, whatever is not built in comes after its schema and a dot.
  mentioned name[] := ARRAY(SELECT artifact_bloom.words(concat(member_sql, ' ', (
    SELECT string_agg(concat(atttypid::regtype, ' ', attcollation::regcollation), ' ')
    FROM pg_attribute WHERE attrelid = target AND attname = ANY (columns))), '\.'));
  names name[];
  before name[];
BEGIN
  LOOP
    names := ARRAY(SELECT DISTINCT name FROM artifact_bloom.definitions_named(mentioned) ORDER BY 1);
    mentioned := mentioned || ARRAY(
      SELECT artifact_bloom.words(mentions, '') FROM artifact_bloom.definitions_named(names)
      UNION
      SELECT p.proname FROM artifact_bloom.casts_among(names) k JOIN pg_proc p ON p.oid = k.castfunc);
    EXIT WHEN names = before;
    before := names;
  END LOOP;
  RETURN names;
END $$;

CREATE OR REPLACE FUNCTION artifact_bloom.dependencies_now(a artifact_bloom.attachments)
RETURNS name[] LANGUAGE sql STABLE AS $$
  SELECT artifact_bloom.dependencies_of(a.member_sql, artifact_bloom.attached_table(a), a.column_names)
$$;
