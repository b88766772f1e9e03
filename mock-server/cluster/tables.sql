-- Format 1 of the database. Each cell also has the tables of its index, named cellN_*.
-- Ids and text are bytea, and times are milliseconds since 1970.

CREATE SCHEMA IF NOT EXISTS st5800;

-- The start of the transaction, which is before anything that it has seen.
CREATE FUNCTION now_ms() RETURNS bigint STABLE RETURN floor(extract(epoch FROM now()) * 1000);

-- One row.
CREATE TABLE archive (
  format bigint NOT NULL,
  manifest bytea NOT NULL,
  revision bigint NOT NULL,  -- Changes with the manifest.
  epoch bigint NOT NULL,     -- Rises soon after each write. The bucket has a copy.
  stale boolean NOT NULL,    -- The bucket has had writes that this database has not.
  rebuilding boolean NOT NULL,
  origin text,               -- As origin() was when it was made or rebuilt.
  timeline text);            -- Null while a standby is synchronous, and so loses nothing.

-- It changes when a dump is restored.
CREATE FUNCTION origin() RETURNS text LANGUAGE sql STABLE AS $$
  SELECT concat_ws(' ', system_identifier, oid, 'archive'::regclass::oid)
  FROM pg_control_system(), pg_database WHERE datname = current_database() $$;
-- It changes with a failover, or a recovery to some point.
CREATE FUNCTION timeline() RETURNS text RETURN left(pg_walfile_name(pg_current_wal_lsn()), 8);
CREATE FUNCTION timeline_to_watch() RETURNS text
  RETURN CASE WHEN current_setting('synchronous_standby_names') = '' THEN timeline() END;
-- A copy may lack the last commits, which no epoch shows yet.
CREATE FUNCTION is_copy(a archive) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
  RETURN a.origin <> origin() OR coalesce(a.timeline <> timeline(), false);
END $$;

CREATE TABLE data (
  id bytea PRIMARY KEY, size bigint NOT NULL, sha1 bytea NOT NULL,
  bare boolean NOT NULL);  -- It was stored with no record.
CREATE TABLE records (
  id bytea PRIMARY KEY, data bytea NOT NULL, created bigint NOT NULL,
  nonce bigint NOT NULL,  -- As in the name of its file.
  document bytea NOT NULL);
CREATE INDEX records_by_data ON records (data);

-- A cell's bytes are the sum of its rows, so that stores seldom wait for each other.
CREATE TABLE usage (cell bigint, shard bigint, bytes bigint NOT NULL, PRIMARY KEY (cell, shard))
  WITH (fillfactor = 20);
-- The records that were adopted or deleted.
CREATE TABLE ledger (id bytea PRIMARY KEY);
-- With no `due`, it waits for a check-indexed.
CREATE TABLE unindexed (id bytea PRIMARY KEY, cell bigint NOT NULL, created bigint NOT NULL, due bigint);

-- See collector.hpp for these two.
CREATE TABLE pending (
  token bigint PRIMARY KEY, cell bigint NOT NULL, data bytea NOT NULL, record bytea,
  nonce bigint NOT NULL,
  since bigint,  -- Its record is created no earlier. Null while data is still arriving.
  renewed bigint NOT NULL);
CREATE TABLE garbage (
  token bigint PRIMARY KEY, data bytea NOT NULL, record bytea, nonce bigint NOT NULL,
  thorough boolean NOT NULL,   -- The data may have parts, or the file of bare data.
  tombstone boolean NOT NULL,  -- The record was deleted, and not just given up.
  swept boolean NOT NULL DEFAULT false, due bigint NOT NULL);
CREATE INDEX garbage_by_due ON garbage (due);
CREATE INDEX garbage_by_id ON garbage (coalesce(record, data));
