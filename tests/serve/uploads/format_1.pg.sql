SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA isoproc;
CREATE FUNCTION isoproc.change_record(tenant_name text, expected bigint, new_revision bigint, new_json text, unwanted text[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION isoproc.claim_run(tenant_name text, expression text, due bigint, run_id bigint, lease_seconds double precision) RETURNS text
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION isoproc.kv_remove_expired(tenant_id bigint, OUT keys bigint, OUT bytes bigint) RETURNS record
    LANGUAGE sql
    AS $$
  WITH removed AS (
    DELETE FROM kv_entries WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM kv_entries WHERE tenant = tenant_id AND expiration <= unix_seconds() ORDER BY expiration LIMIT 1000
    )) RETURNING size
  )
  SELECT count(*), coalesce(sum(size), 0)::bigint FROM removed
$$;
CREATE FUNCTION isoproc.kv_write(tenant_name text, caller_owner text, most_keys bigint, most_bytes bigint, namespaces bytea[], new_keys bytea[], new_values bytea[], new_metadata bytea[], expirations bigint[]) RETURNS text[]
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION isoproc.sweep() RETURNS boolean
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION isoproc.unix_seconds() RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
  SELECT floor(extract(epoch FROM now()))::bigint
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE isoproc.cron_claims (
    "time" bigint NOT NULL,
    tenant text NOT NULL,
    cron text NOT NULL,
    run bigint NOT NULL
);
CREATE TABLE isoproc.cron_leases (
    tenant text NOT NULL,
    run bigint NOT NULL,
    until timestamp with time zone NOT NULL
);
CREATE TABLE isoproc.files (
    tenant text NOT NULL,
    id text NOT NULL,
    created bigint NOT NULL,
    content bytea NOT NULL
);
ALTER TABLE ONLY isoproc.files ALTER COLUMN content SET STORAGE EXTERNAL;
CREATE TABLE isoproc.format (
    version integer NOT NULL
);
CREATE TABLE isoproc.kv_entries (
    tenant bigint NOT NULL,
    namespace bytea NOT NULL,
    key bytea NOT NULL,
    expiration bigint,
    size bigint NOT NULL,
    metadata bytea,
    value bytea NOT NULL
);
ALTER TABLE ONLY isoproc.kv_entries ALTER COLUMN value SET STORAGE EXTERNAL;
CREATE TABLE isoproc.kv_tenants (
    id bigint NOT NULL,
    name text,
    owner text,
    was_removed boolean DEFAULT false NOT NULL,
    keys bigint DEFAULT 0 NOT NULL,
    bytes bigint DEFAULT 0 NOT NULL
)
WITH (fillfactor='50');
ALTER TABLE isoproc.kv_tenants ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME isoproc.kv_tenants_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE isoproc.records (
    tenant text NOT NULL,
    revision bigint NOT NULL,
    json text NOT NULL
);
CREATE TABLE isoproc.revision (
    revision bigint NOT NULL
);
CREATE UNLOGGED TABLE isoproc.tail_events (
    server bigint NOT NULL,
    id bigint NOT NULL,
    tenant text NOT NULL,
    event text NOT NULL,
    created timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE isoproc.tail_events ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME isoproc.tail_events_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE UNLOGGED TABLE isoproc.tails (
    server bigint NOT NULL,
    tenant text NOT NULL,
    until timestamp with time zone NOT NULL
);
CREATE TABLE isoproc.usage (
    hour bigint NOT NULL,
    tenant text NOT NULL,
    requests bigint NOT NULL,
    errors bigint NOT NULL,
    scheduled_runs bigint NOT NULL,
    cpu_us bigint NOT NULL,
    bytes_out bigint NOT NULL,
    kv_reads bigint NOT NULL,
    kv_writes bigint NOT NULL
)
WITH (fillfactor='80');
CREATE TABLE isoproc.usage_batches (
    server bigint NOT NULL,
    sequence bigint NOT NULL
);
INSERT INTO isoproc.files VALUES ('shop', '4726fd5413f192061fb0ed7048e6e86c', 1798793635233, '\x7b22656e7472696573223a7b226173736574732f612e747874223a7b226964223a2261737365742d3262613464666438336362653236303132393434393339366664303336326364222c2273697a65223a367d7d2c226279746573223a362c22666f6c64657273223a312c226e616d655f6279746573223a31327d');
INSERT INTO isoproc.files VALUES ('shop', 'asset-2ba4dfd83cbe260129449396fd0362cd', 1798793635244, '\x737461746963');
INSERT INTO isoproc.files VALUES ('shop', 'af1349b9f5f9a1a6a0404dea36dcc949', 1798793635263, '\x');
INSERT INTO isoproc.files VALUES ('shop', '3dcbb328a50a94886c1b86edc93fe977', 1798793635263, '\x766172205f5f64656650726f70203d204f626a6563742e646566696e6550726f70657274793b0a766172205f5f6e616d65203d20287461726765742c2076616c756529203d3e205f5f64656650726f70287461726765742c20226e616d65222c207b2076616c75652c20636f6e666967757261626c653a2074727565207d293b0a0a2f2f20696e6465782e6d6a730a76617220696e6465785f64656661756c74203d207b2066657463683a202f2a20405f5f505552455f5f202a2f205f5f6e616d65282829203d3e206e657720526573706f6e73652822666972737422292c202266657463682229207d3b0a6578706f7274207b0a2020696e6465785f64656661756c742061732064656661756c740a7d3b0a2f2f2320736f757263654d617070696e6755524c3d696e6465782e6a732e6d61700a');
INSERT INTO isoproc.files VALUES ('shop', '155728eae5fba8e0bc7aec9565c51379', 1798793635263, '\x7b22636f6d7061746962696c6974795f666c616773223a5b5d2c2272756c6573223a5b7b2274797065223a2245534d6f64756c65222c22676c6f6273223a5b222a2a2f2a2e6a73225d7d5d2c22636f6d7061746962696c6974795f64617465223a22323032362d30362d3031222c226d61696e223a22636f64652f696e6465782e6a73222c2276617273223a7b2254455854223a22c3a9227d2c226b765f6e616d65737061636573223a5b7b2262696e64696e67223a224b56222c226964223a2264617461227d5d2c227365727669636573223a5b5d2c22617373657473223a7b226469726563746f7279223a22617373657473227d7d');
INSERT INTO isoproc.files VALUES ('shop', '7142e9d27c6578783785e80aa4888b30', 1798793635263, '\x7b22656e7472696573223a7b226173736574732f2e61737365747369676e6f7265223a7b226964223a226166313334396239663566396131613661303430346465613336646363393439222c2273697a65223a307d2c226173736574732f612e747874223a7b226964223a2261737365742d3262613464666438336362653236303132393434393339366664303336326364222c2273697a65223a367d2c22636f64652f696e6465782e6a73223a7b226964223a223364636262333238613530613934383836633162383665646339336665393737222c2273697a65223a3330397d2c227772616e676c65722e6a736f6e223a7b226964223a223135353732386561653566626138653062633761656339353635633531333739222c2273697a65223a3234377d7d2c226279746573223a3536322c22666f6c64657273223a322c226e616d655f6279746573223a35387d');
INSERT INTO isoproc.files VALUES ('shop', '1d4ddc9f1704f373df5942870498cd93', 1798793635275, '\x7b2262696e64696e6773223a7b224b56223a7b2274797065223a226b765f6e616d657370616365222c226e616d6573706163655f6964223a2264617461227d2c2254455854223a7b2274797065223a22706c61696e5f74657874222c2274657874223a22c3a9227d7d2c22636f6d7061746962696c6974795f64617465223a22323032362d30362d3031222c22636f6d7061746962696c6974795f666c616773223a5b5d2c226370755f6d73223a6e756c6c2c2269735f666f6c646572223a66616c73652c226d61696e223a6e756c6c2c22617373657473223a6e756c6c7d');
INSERT INTO isoproc.files VALUES ('shop', '4f5279982d501d9fd996cf153b92db9f', 1798793636490, '\x7b2262696e64696e6773223a7b224b4559223a7b2274797065223a227365637265745f74657874222c2274657874223a2268757368227d2c224b56223a7b2274797065223a226b765f6e616d657370616365222c226e616d6573706163655f6964223a2264617461227d2c2254455854223a7b2274797065223a22706c61696e5f74657874222c2274657874223a22c3a9227d7d2c22636f6d7061746962696c6974795f64617465223a22323032362d30362d3031222c22636f6d7061746962696c6974795f666c616773223a5b5d2c226370755f6d73223a6e756c6c2c2269735f666f6c646572223a66616c73652c226d61696e223a6e756c6c2c22617373657473223a6e756c6c7d');
INSERT INTO isoproc.files VALUES ('shop', '069be29434a3cf17a5b07854acfec19c', 1798793637773, '\x766172205f5f64656650726f70203d204f626a6563742e646566696e6550726f70657274793b0a766172205f5f6e616d65203d20287461726765742c2076616c756529203d3e205f5f64656650726f70287461726765742c20226e616d65222c207b2076616c75652c20636f6e666967757261626c653a2074727565207d293b0a0a2f2f20696e6465782e6d6a730a766172204173796e6346756e6374696f6e203d20286173796e63202829203d3e207b0a7d292e636f6e7374727563746f723b0a7661722072616e6765203d202f2a20405f5f505552455f5f202a2f205f5f6e616d6528286c656e67746829203d3e2041727261792e66726f6d287b206c656e677468207d2c20285f2c20696e64657829203d3e20696e646578292c202272616e676522293b0a76617220696e6465785f64656661756c74203d207b0a20206173796e6320666574636828726571756573742c20656e7629207b0a20202020636f6e73742072756e203d206e6577204173796e6346756e6374696f6e2822656e76222c20224b56222c202272616e6765222c20617761697420726571756573742e746578742829293b0a2020202072657475726e2072756e28656e762c20656e762e4b562c2072616e6765292e7468656e280a20202020202028726573756c7429203d3e20526573706f6e73652e6a736f6e28726573756c74203f3f206e756c6c292c0a202020202020286572726f7229203d3e206e657720526573706f6e73652860247b6572726f722e636f64657d3a20247b6572726f722e6d6573736167657d60290a20202020293b0a20207d0a7d3b0a6578706f7274207b0a2020696e6465785f64656661756c742061732064656661756c740a7d3b0a2f2f2320736f757263654d617070696e6755524c3d696e6465782e6a732e6d61700a');
INSERT INTO isoproc.files VALUES ('shop', '0257b2103ac94e219e64528a1b5e838b', 1798793637773, '\x7b22656e7472696573223a7b226173736574732f2e61737365747369676e6f7265223a7b226964223a226166313334396239663566396131613661303430346465613336646363393439222c2273697a65223a307d2c226173736574732f612e747874223a7b226964223a2261737365742d3262613464666438336362653236303132393434393339366664303336326364222c2273697a65223a367d2c22636f64652f696e6465782e6a73223a7b226964223a223036396265323934333461336366313761356230373835346163666563313963222c2273697a65223a3636397d2c227772616e676c65722e6a736f6e223a7b226964223a223135353732386561653566626138653062633761656339353635633531333739222c2273697a65223a3234377d7d2c226279746573223a3932322c22666f6c64657273223a322c226e616d655f6279746573223a35387d');
INSERT INTO isoproc.files VALUES ('paused', '4726fd5413f192061fb0ed7048e6e86c', 1798793639099, '\x7b22656e7472696573223a7b226173736574732f612e747874223a7b226964223a2261737365742d3262613464666438336362653236303132393434393339366664303336326364222c2273697a65223a367d7d2c226279746573223a362c22666f6c64657273223a312c226e616d655f6279746573223a31327d');
INSERT INTO isoproc.files VALUES ('paused', 'asset-2ba4dfd83cbe260129449396fd0362cd', 1798793639113, '\x737461746963');
INSERT INTO isoproc.files VALUES ('paused', 'af1349b9f5f9a1a6a0404dea36dcc949', 1798793639131, '\x');
INSERT INTO isoproc.files VALUES ('paused', '069be29434a3cf17a5b07854acfec19c', 1798793639131, '\x766172205f5f64656650726f70203d204f626a6563742e646566696e6550726f70657274793b0a766172205f5f6e616d65203d20287461726765742c2076616c756529203d3e205f5f64656650726f70287461726765742c20226e616d65222c207b2076616c75652c20636f6e666967757261626c653a2074727565207d293b0a0a2f2f20696e6465782e6d6a730a766172204173796e6346756e6374696f6e203d20286173796e63202829203d3e207b0a7d292e636f6e7374727563746f723b0a7661722072616e6765203d202f2a20405f5f505552455f5f202a2f205f5f6e616d6528286c656e67746829203d3e2041727261792e66726f6d287b206c656e677468207d2c20285f2c20696e64657829203d3e20696e646578292c202272616e676522293b0a76617220696e6465785f64656661756c74203d207b0a20206173796e6320666574636828726571756573742c20656e7629207b0a20202020636f6e73742072756e203d206e6577204173796e6346756e6374696f6e2822656e76222c20224b56222c202272616e6765222c20617761697420726571756573742e746578742829293b0a2020202072657475726e2072756e28656e762c20656e762e4b562c2072616e6765292e7468656e280a20202020202028726573756c7429203d3e20526573706f6e73652e6a736f6e28726573756c74203f3f206e756c6c292c0a202020202020286572726f7229203d3e206e657720526573706f6e73652860247b6572726f722e636f64657d3a20247b6572726f722e6d6573736167657d60290a20202020293b0a20207d0a7d3b0a6578706f7274207b0a2020696e6465785f64656661756c742061732064656661756c740a7d3b0a2f2f2320736f757263654d617070696e6755524c3d696e6465782e6a732e6d61700a');
INSERT INTO isoproc.files VALUES ('paused', '155728eae5fba8e0bc7aec9565c51379', 1798793639131, '\x7b22636f6d7061746962696c6974795f666c616773223a5b5d2c2272756c6573223a5b7b2274797065223a2245534d6f64756c65222c22676c6f6273223a5b222a2a2f2a2e6a73225d7d5d2c22636f6d7061746962696c6974795f64617465223a22323032362d30362d3031222c226d61696e223a22636f64652f696e6465782e6a73222c2276617273223a7b2254455854223a22c3a9227d2c226b765f6e616d65737061636573223a5b7b2262696e64696e67223a224b56222c226964223a2264617461227d5d2c227365727669636573223a5b5d2c22617373657473223a7b226469726563746f7279223a22617373657473227d7d');
INSERT INTO isoproc.files VALUES ('paused', '0257b2103ac94e219e64528a1b5e838b', 1798793639131, '\x7b22656e7472696573223a7b226173736574732f2e61737365747369676e6f7265223a7b226964223a226166313334396239663566396131613661303430346465613336646363393439222c2273697a65223a307d2c226173736574732f612e747874223a7b226964223a2261737365742d3262613464666438336362653236303132393434393339366664303336326364222c2273697a65223a367d2c22636f64652f696e6465782e6a73223a7b226964223a223036396265323934333461336366313761356230373835346163666563313963222c2273697a65223a3636397d2c227772616e676c65722e6a736f6e223a7b226964223a223135353732386561653566626138653062633761656339353635633531333739222c2273697a65223a3234377d7d2c226279746573223a3932322c22666f6c64657273223a322c226e616d655f6279746573223a35387d');
INSERT INTO isoproc.files VALUES ('paused', '1d4ddc9f1704f373df5942870498cd93', 1798793639144, '\x7b2262696e64696e6773223a7b224b56223a7b2274797065223a226b765f6e616d657370616365222c226e616d6573706163655f6964223a2264617461227d2c2254455854223a7b2274797065223a22706c61696e5f74657874222c2274657874223a22c3a9227d7d2c22636f6d7061746962696c6974795f64617465223a22323032362d30362d3031222c22636f6d7061746962696c6974795f666c616773223a5b5d2c226370755f6d73223a6e756c6c2c2269735f666f6c646572223a66616c73652c226d61696e223a6e756c6c2c22617373657473223a6e756c6c7d');
INSERT INTO isoproc.format VALUES (1);
INSERT INTO isoproc.kv_entries VALUES (1, '\x64617461', '\xc3a9f09f9880', NULL, 17, '\x7b226e223a317d', '\x74657874');
INSERT INTO isoproc.kv_tenants OVERRIDING SYSTEM VALUE VALUES (1, 'shop', 'upload-83837f56983cde16', false, 1, 17);
INSERT INTO isoproc.records VALUES ('shop', 787744602238029417, '{"owner":"upload-83837f56983cde16","signing_key":"33ac5137e7e025986c80e1f8152c77acf4addb9bf4e1f9fce1c71d7637f98010","tokens":[{"id":"41e0449215f7","hash":"9f6c74e9158ed315ed696a018a4d3bcc7081432b555a752bffb50ff580b67ff4","note":"","created":1798793633818}],"is_suspended":false,"is_unlisted":false,"was_deleted":false,"crons":["1 2 3 4 *"],"namespaces":{"data":"data"},"versions":[{"id":"46fe869f-147a-48de-8537-003a50d953d3","number":1,"created":1798793635276,"author":"token 41e0449215f7","annotations":{"workers/triggered_by":"upload"},"manifest":"7142e9d27c6578783785e80aa4888b30","description":"1d4ddc9f1704f373df5942870498cd93"},{"id":"5b1233ca-9ef4-4c81-8244-d6dd9f2238b5","number":2,"created":1798793636491,"author":"token 41e0449215f7","annotations":{"workers/triggered_by":"secret"},"manifest":"7142e9d27c6578783785e80aa4888b30","description":"4f5279982d501d9fd996cf153b92db9f"},{"id":"3d875877-4d72-48f7-8d65-95f4be876296","number":3,"created":1798793637782,"author":"token 41e0449215f7","annotations":{"workers/triggered_by":"upload"},"manifest":"0257b2103ac94e219e64528a1b5e838b","description":"4f5279982d501d9fd996cf153b92db9f"}],"deployments":[{"id":"7baad174-6a6c-4997-85e8-97271131a806","version":"46fe869f-147a-48de-8537-003a50d953d3","created":1798793635276,"author":"token 41e0449215f7","annotations":{"workers/triggered_by":"upload"}},{"id":"b37c3a2a-9843-48ed-8b2a-cc3ada2b09f7","version":"5b1233ca-9ef4-4c81-8244-d6dd9f2238b5","created":1798793636491,"author":"token 41e0449215f7","annotations":{"workers/triggered_by":"secret"}},{"id":"357164a7-05f6-4669-81a0-0959f5511948","version":"3d875877-4d72-48f7-8d65-95f4be876296","created":1798793637791,"author":"token 41e0449215f7","annotations":{"workers/triggered_by":"upload"}}]}');
INSERT INTO isoproc.records VALUES ('paused', 4253656806114171489, '{"owner":"upload-c98ccd24473ba54b","signing_key":"557bf98f5f0f5b4ae3775d047f40a623da61fc9c362ef2f37ea1da54f42885b9","tokens":[],"is_suspended":true,"is_unlisted":false,"was_deleted":false,"crons":["1 2 3 4 *"],"namespaces":{"data":"data"},"versions":[{"id":"9cf0ceb6-47a5-4fb6-85ac-892bdabc178b","number":1,"created":1798793639144,"author":"the operator","annotations":{"workers/triggered_by":"upload"},"manifest":"0257b2103ac94e219e64528a1b5e838b","description":"1d4ddc9f1704f373df5942870498cd93"}],"deployments":[{"id":"ab1f752e-26f8-42c2-838d-9760fe3d74f5","version":"9cf0ceb6-47a5-4fb6-85ac-892bdabc178b","created":1798793639144,"author":"the operator","annotations":{"workers/triggered_by":"upload"}}]}');
INSERT INTO isoproc.revision VALUES (3984756634801100751);
INSERT INTO isoproc.usage VALUES (1798790400, 'paused', 0, 0, 0, 4966, 0, 0, 0);
INSERT INTO isoproc.usage VALUES (1798790400, 'shop', 1, 0, 0, 23347, 4, 0, 1);
SELECT pg_catalog.setval('isoproc.kv_tenants_id_seq', 1, true);
SELECT pg_catalog.setval('isoproc.tail_events_id_seq', 1, false);
ALTER TABLE ONLY isoproc.cron_claims
    ADD CONSTRAINT cron_claims_pkey PRIMARY KEY ("time", tenant, cron);
ALTER TABLE ONLY isoproc.cron_leases
    ADD CONSTRAINT cron_leases_pkey PRIMARY KEY (tenant);
ALTER TABLE ONLY isoproc.files
    ADD CONSTRAINT files_pkey PRIMARY KEY (tenant, id);
ALTER TABLE ONLY isoproc.kv_entries
    ADD CONSTRAINT kv_entries_pkey PRIMARY KEY (tenant, namespace, key);
ALTER TABLE ONLY isoproc.kv_tenants
    ADD CONSTRAINT kv_tenants_name_key UNIQUE (name);
ALTER TABLE ONLY isoproc.kv_tenants
    ADD CONSTRAINT kv_tenants_pkey PRIMARY KEY (id);
ALTER TABLE ONLY isoproc.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (tenant);
ALTER TABLE ONLY isoproc.tail_events
    ADD CONSTRAINT tail_events_pkey PRIMARY KEY (server, id);
ALTER TABLE ONLY isoproc.tails
    ADD CONSTRAINT tails_pkey PRIMARY KEY (server, tenant);
ALTER TABLE ONLY isoproc.usage_batches
    ADD CONSTRAINT usage_batches_pkey PRIMARY KEY (server);
ALTER TABLE ONLY isoproc.usage
    ADD CONSTRAINT usage_pkey PRIMARY KEY (hour, tenant);
CREATE INDEX kv_by_expiration ON isoproc.kv_entries USING btree (expiration) WHERE (expiration IS NOT NULL);
CREATE INDEX kv_by_tenant_and_expiration ON isoproc.kv_entries USING btree (tenant, expiration) WHERE (expiration IS NOT NULL);
