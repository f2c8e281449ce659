-- Format 1 of the store. A released format never changes: a later one is a new file that alters this one.

-- A row with a name is never removed, since a restore needs its `changed_hands`.
CREATE TABLE kv_tenants (
  id INTEGER PRIMARY KEY,
  -- NULL once the tenant's data has been deleted. The sweep then removes its entries, and last of all this row.
  name TEXT UNIQUE,
  owner TEXT,
  -- 1 if the tenant's folder has been removed since the data was written or adopted.
  was_removed INTEGER NOT NULL DEFAULT 0,
  -- When the data under the name was last held, adopted or deleted, in milliseconds since 1970.
  changed_hands INTEGER NOT NULL DEFAULT 0,
  -- The triggers keep these two.
  keys INTEGER NOT NULL DEFAULT 0,
  bytes INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE kv_entries (
  tenant INTEGER NOT NULL,
  namespace TEXT NOT NULL,
  -- UTF-8. A blob may hold a zero byte, and sorts by its bytes.
  key BLOB NOT NULL,
  -- In seconds since 1970.
  expiration INTEGER,
  size INTEGER NOT NULL,
  metadata TEXT,
  -- The last column, so that the others can be read without passing over a large value.
  value BLOB NOT NULL
) STRICT;

CREATE UNIQUE INDEX kv_by_key ON kv_entries (tenant, namespace, key);
CREATE INDEX kv_by_expiration ON kv_entries (tenant, expiration) WHERE expiration IS NOT NULL;

CREATE TRIGGER kv_count_insert AFTER INSERT ON kv_entries BEGIN
  UPDATE kv_tenants SET keys = keys + 1, bytes = bytes + new.size WHERE id = new.tenant;
END;

CREATE TRIGGER kv_count_update AFTER UPDATE OF size ON kv_entries BEGIN
  UPDATE kv_tenants SET bytes = bytes + new.size - old.size WHERE id = new.tenant;
END;

CREATE TRIGGER kv_count_delete AFTER DELETE ON kv_entries BEGIN
  UPDATE kv_tenants SET keys = keys - 1, bytes = bytes - old.size WHERE id = old.tenant;
END;
