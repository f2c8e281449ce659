-- Format 1 of the store in PostgreSQL. A released format never changes: a later one is a new file that alters this one.
--
-- Each change is one statement, and those that take several steps are functions. So no lock is ever held while the
-- database waits for an instance, which may have been frozen or cut off.

CREATE TABLE format (version integer NOT NULL);
INSERT INTO format VALUES (0);

-- KV

-- Whoever changes a tenant's entries locks its row here first.
CREATE TABLE kv_tenants (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  -- NULL once the tenant's data has been deleted. The sweep then removes its entries, and last of all this row.
  name text UNIQUE,
  owner text,
  -- True if the tenant's folder has been removed since the data was written or adopted.
  was_removed boolean NOT NULL DEFAULT false,
  keys bigint NOT NULL DEFAULT 0,
  bytes bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 50);

-- Tenants' text is UTF-8 in `bytea`, which may hold a zero byte, and sorts by its bytes.
CREATE TABLE kv_entries (
  tenant bigint NOT NULL,
  namespace bytea NOT NULL,
  key bytea NOT NULL,
  -- In seconds since 1970.
  expiration bigint,
  size bigint NOT NULL,
  metadata bytea,
  value bytea NOT NULL,
  PRIMARY KEY (tenant, namespace, key)
);
-- Compressing a large value would take the CPU time of all tenants' database.
ALTER TABLE kv_entries ALTER value SET STORAGE EXTERNAL;
CREATE INDEX kv_by_expiration ON kv_entries (expiration) WHERE expiration IS NOT NULL;
CREATE INDEX kv_by_tenant_and_expiration ON kv_entries (tenant, expiration) WHERE expiration IS NOT NULL;

CREATE FUNCTION unix_seconds() RETURNS bigint LANGUAGE sql STABLE AS $$
  SELECT floor(extract(epoch FROM now()))::bigint
$$;

-- Removes up to 1,000 of a tenant's expired entries, and returns how many keys and bytes that frees.
CREATE FUNCTION kv_remove_expired(tenant_id bigint, OUT keys bigint, OUT bytes bigint) LANGUAGE sql AS $$
  WITH removed AS (
    DELETE FROM kv_entries WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM kv_entries WHERE tenant = tenant_id AND expiration <= unix_seconds() ORDER BY expiration LIMIT 1000
    )) RETURNING size
  )
  SELECT count(*), coalesce(sum(size), 0)::bigint FROM removed
$$;

-- Makes one tenant's writes in their order. A NULL value deletes its key. Returns NULL if the data is held back from
-- the caller, and otherwise for each write NULL, or the name of the quota that refused it.
CREATE FUNCTION kv_write(
  tenant_name text, caller_owner text, most_keys bigint, most_bytes bigint,
  namespaces bytea[], new_keys bytea[], new_values bytea[], new_metadata bytea[], expirations bigint[]
) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
  account kv_tenants;
  write record;
  freed record;
  old_size bigint;
  new_size bigint;
  refusal text;
  refusals text[] := '{}';
BEGIN
  LOOP
    SELECT * INTO account FROM kv_tenants WHERE name = tenant_name FOR UPDATE;
    EXIT WHEN FOUND;
    INSERT INTO kv_tenants (name) VALUES (tenant_name) ON CONFLICT DO NOTHING;
  END LOOP;
  IF account.keys = 0 THEN
    -- A tenant with no keys has nothing to inherit, so its row becomes the caller's.
    account.was_removed := false;
  ELSIF account.owner IS DISTINCT FROM caller_owner OR (caller_owner IS NULL AND account.was_removed) THEN
    RETURN NULL;
  END IF;

  FOR write IN
    SELECT * FROM unnest(namespaces, new_keys, new_values, new_metadata, expirations)
    AS writes (namespace, key, value, metadata, expiration)
  LOOP
    new_size := length(write.key) + length(write.value) + coalesce(length(write.metadata), 0);
    LOOP
      SELECT size INTO old_size FROM kv_entries
      WHERE tenant = account.id AND namespace = write.namespace AND key = write.key;
      -- A write that adds nothing is allowed even over a quota, as after the operator has lowered it.
      refusal := CASE
        WHEN write.value IS NULL THEN NULL
        WHEN old_size IS NULL AND account.keys >= most_keys THEN 'kv_keys'
        WHEN new_size > coalesce(old_size, 0) AND account.bytes + new_size - coalesce(old_size, 0) > most_bytes
          THEN 'kv_size'
      END;
      EXIT WHEN refusal IS NULL;
      -- Expired entries count towards the quotas until they are removed.
      freed := kv_remove_expired(account.id);
      EXIT WHEN freed.keys = 0;
      account.keys := account.keys - freed.keys;
      account.bytes := account.bytes - freed.bytes;
    END LOOP;
    refusals := array_append(refusals, refusal);
    CONTINUE WHEN refusal IS NOT NULL;

    IF write.value IS NULL THEN
      DELETE FROM kv_entries WHERE tenant = account.id AND namespace = write.namespace AND key = write.key;
    ELSE
      INSERT INTO kv_entries
      VALUES (account.id, write.namespace, write.key, write.expiration, new_size, write.metadata, write.value)
      ON CONFLICT (tenant, namespace, key) DO UPDATE
      SET expiration = excluded.expiration, size = excluded.size, metadata = excluded.metadata, value = excluded.value;
    END IF;
    account.keys := account.keys + num_nonnulls(new_size) - num_nonnulls(old_size);
    account.bytes := account.bytes + coalesce(new_size, 0) - coalesce(old_size, 0);
  END LOOP;

  UPDATE kv_tenants
  SET owner = caller_owner, was_removed = account.was_removed, keys = account.keys, bytes = account.bytes
  WHERE id = account.id;
  RETURN refusals;
END
$$;

-- Uploaded tenants

-- Its one row changes whenever a record does. Its lock puts those changes in an order.
CREATE TABLE revision (revision bigint NOT NULL);
INSERT INTO revision VALUES (0);

CREATE TABLE records (tenant text PRIMARY KEY, revision bigint NOT NULL, json text NOT NULL);

CREATE TABLE files (
  tenant text NOT NULL,
  id text NOT NULL,
  -- In milliseconds since 1970.
  created bigint NOT NULL,
  content bytea NOT NULL,
  PRIMARY KEY (tenant, id)
);
ALTER TABLE files ALTER content SET STORAGE EXTERNAL;

-- Returns false, and changes nothing, if the record no longer has the expected revision.
CREATE FUNCTION change_record(tenant_name text, expected bigint, new_revision bigint, new_json text, unwanted text[])
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  file_id text;
BEGIN
  PERFORM FROM revision FOR UPDATE;
  IF (SELECT revision FROM records WHERE tenant = tenant_name) IS DISTINCT FROM expected THEN
    RETURN false;
  END IF;
  UPDATE revision SET revision = new_revision;
  DELETE FROM records WHERE tenant = tenant_name;
  INSERT INTO records SELECT tenant_name, new_revision, new_json WHERE new_json IS NOT NULL;
  FOREACH file_id IN ARRAY unwanted LOOP
    DELETE FROM files WHERE tenant = tenant_name AND id = file_id;
  END LOOP;
  RETURN true;
END
$$;

-- Usage

CREATE TABLE usage (
  -- The hour's start, in seconds since 1970.
  hour bigint NOT NULL,
  tenant text NOT NULL,
  requests bigint NOT NULL,
  errors bigint NOT NULL,
  scheduled_runs bigint NOT NULL,
  cpu_us bigint NOT NULL,
  bytes_out bigint NOT NULL,
  kv_reads bigint NOT NULL,
  kv_writes bigint NOT NULL,
  PRIMARY KEY (hour, tenant)
) WITH (fillfactor = 80);

-- The last batch of usage that each run of a server has added.
CREATE TABLE usage_batches (server bigint PRIMARY KEY, sequence bigint NOT NULL);

-- Cron

-- Which run has each occurrence. `time` is in milliseconds since 1970.
CREATE TABLE cron_claims (time bigint, tenant text, cron text, run bigint NOT NULL, PRIMARY KEY (time, tenant, cron));

-- Which run each tenant has going. Its instance keeps moving `until` on.
CREATE TABLE cron_leases (tenant text PRIMARY KEY, run bigint NOT NULL, until timestamptz NOT NULL);

-- Returns 'claimed', 'taken' if another run has the occurrence, or 'busy' if the tenant has another run going. A run
-- by hand has no time. A run may claim again.
CREATE FUNCTION claim_run(tenant_name text, expression text, due bigint, run_id bigint, lease_seconds float8)
RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  -- The first key stands for this function.
  PERFORM pg_advisory_xact_lock(1769172848, hashtext(tenant_name));
  IF EXISTS (SELECT FROM cron_claims WHERE (time, tenant, cron) = (due, tenant_name, expression) AND run <> run_id) THEN
    RETURN 'taken';
  END IF;
  INSERT INTO cron_leases VALUES (tenant_name, run_id, now() + make_interval(secs => lease_seconds))
  ON CONFLICT (tenant) DO UPDATE SET run = excluded.run, until = excluded.until
  -- Nobody could renew a lease while the database was down, so none runs out just after its start.
  WHERE cron_leases.run = run_id
    OR greatest(cron_leases.until, pg_postmaster_start_time() + make_interval(secs => lease_seconds)) < now();
  IF NOT FOUND THEN
    RETURN 'busy';
  END IF;
  INSERT INTO cron_claims SELECT due, tenant_name, expression, run_id WHERE due IS NOT NULL ON CONFLICT DO NOTHING;
  RETURN 'claimed';
END
$$;

-- Tails. A crash of the database empties these tables, and instances fill them again.

-- The tenants whose events each instance wants.
CREATE UNLOGGED TABLE tails (server bigint, tenant text, until timestamptz NOT NULL, PRIMARY KEY (server, tenant));

-- The events that wait for each instance.
CREATE UNLOGGED TABLE tail_events (
  server bigint,
  id bigint GENERATED ALWAYS AS IDENTITY,
  tenant text NOT NULL,
  event text NOT NULL,
  created timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (server, id)
);

-- Removes some of what has expired or been deleted. Returns whether there may be more.
CREATE FUNCTION sweep() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  tenant_id bigint;
  freed record;
BEGIN
  -- One instance at a time sweeps.
  IF NOT pg_try_advisory_xact_lock(1769172849, 0) THEN
    RETURN false;
  END IF;
  DELETE FROM cron_claims WHERE time < (unix_seconds() - 6 * 3600) * 1000;
  DELETE FROM tails WHERE until < now() - interval '1 minute';
  DELETE FROM tail_events WHERE created < now() - interval '1 minute';

  SELECT tenant INTO tenant_id FROM kv_entries WHERE expiration <= unix_seconds() ORDER BY expiration LIMIT 1;
  IF FOUND THEN
    PERFORM FROM kv_tenants WHERE id = tenant_id FOR UPDATE;
    freed := kv_remove_expired(tenant_id);
    UPDATE kv_tenants SET keys = keys - freed.keys, bytes = bytes - freed.bytes WHERE id = tenant_id;
    RETURN true;
  END IF;

  SELECT id INTO tenant_id FROM kv_tenants WHERE name IS NULL LIMIT 1;
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  DELETE FROM kv_entries WHERE ctid = ANY (ARRAY(SELECT ctid FROM kv_entries WHERE tenant = tenant_id LIMIT 1000));
  IF NOT FOUND THEN
    DELETE FROM kv_tenants WHERE id = tenant_id;
  END IF;
  RETURN true;
END
$$;
