-- `digests` is not touched, so the time under these locks does not depend on a catalog's size.
-- The store's writes queue behind a wait for the journal, so each wait is short.
DECLARE
  give_up_at timestamptz := clock_timestamp() + interval '1 minute';
  callers_timeout text := current_setting('lock_timeout');
BEGIN
  PERFORM set_config('lock_timeout', '200ms', true);
  LOOP
    BEGIN
      LOCK artifact_bloom.catalogs, artifact_bloom.attachments, artifact_bloom.journal;
      EXIT;
    EXCEPTION WHEN lock_not_available THEN
      IF clock_timestamp() > give_up_at THEN
        RAISE 'the tables of artifact_bloom stayed in use for a minute, and nothing was changed; wait for the import, backup or open transaction in pg_stat_activity to end'
          USING ERRCODE = 'AB006';
      END IF;
      PERFORM pg_sleep(0.2 + random() / 2);
    END;
  END LOOP;
  PERFORM set_config('lock_timeout', callers_timeout, true);
END;

-- The fingerprint's formula changes. finish.sql gives those marked 'current' their new one.
DECLARE
  a artifact_bloom.attachments;
BEGIN
  FOR a IN SELECT * FROM artifact_bloom.attachments LOOP
    UPDATE artifact_bloom.attachments SET fingerprint = 'current'
    WHERE catalog = a.catalog AND fingerprint = (artifact_bloom.inspect_table(a)).fingerprint;
  END LOOP;
END;

-- Writes that named a digest without changing it. They make no version, yet a replace whose
-- listing is older must not undo them. A catalog numbers them without gaps, in commit order.
CREATE TABLE artifact_bloom.repeats (
  catalog_id integer NOT NULL,
  number bigint NOT NULL,
  -- The head that the write found.
  version bigint NOT NULL,
  created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  -- NULL for a replace, which speaks for every digest. A large write has several rows.
  digests bytea[]
) WITH (autovacuum_vacuum_scale_factor = 0.02);
ALTER TABLE artifact_bloom.repeats ALTER digests SET STORAGE EXTERNAL, REPLICA IDENTITY FULL;
CREATE INDEX repeats_by_number ON artifact_bloom.repeats (catalog_id, number);
ALTER TABLE artifact_bloom.catalogs ADD repeat_count bigint NOT NULL DEFAULT 0;

ALTER TABLE artifact_bloom.attachments RENAME function_names TO dependency_names;
ALTER TABLE artifact_bloom.attachments
  -- Over the table's columns: a row's digest, '' for a bad value, or NULL if it fails --where.
  ADD member_sql text,
  -- The last seal took the journal rows of all transactions below this one, apart from the listed.
  ADD sealed_below xid8 NOT NULL DEFAULT '0',
  ADD unsealed xid8[] NOT NULL DEFAULT '{}';

-- Sealed rows stay in the index for as long as an old snapshot is open. Ordered by their writer,
-- they can be passed over at once.
ALTER TABLE artifact_bloom.journal ADD writer xid8 NOT NULL DEFAULT '0', ADD reason text;
ALTER TABLE artifact_bloom.journal ALTER writer SET DEFAULT pg_current_xact_id();
DROP INDEX artifact_bloom.journal_catalog_delta_idx;
CREATE INDEX journal_by_writer ON artifact_bloom.journal (catalog, writer);
CREATE INDEX journal_dirty_marks ON artifact_bloom.journal (catalog) WHERE delta = 0;

-- Helpers that only other functions called.
DROP FUNCTION IF EXISTS artifact_bloom.apply_journal, artifact_bloom.comparison_sql,
  artifact_bloom.functions_script, artifact_bloom.stage_difference, artifact_bloom.vet_expression;

UPDATE artifact_bloom.schema_version SET version = 2;
