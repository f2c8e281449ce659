-- Format 2 adds uploaded tenants and usage.

-- Its one row changes whenever a record does.
CREATE TABLE revision (revision INTEGER NOT NULL) STRICT;
INSERT INTO revision VALUES (0);

CREATE TABLE records (
  tenant TEXT PRIMARY KEY,
  revision INTEGER NOT NULL,
  json TEXT NOT NULL
) STRICT;

CREATE TABLE files (
  tenant TEXT NOT NULL,
  id TEXT NOT NULL,
  -- In milliseconds since 1970.
  created INTEGER NOT NULL,
  content BLOB NOT NULL,
  PRIMARY KEY (tenant, id)
) STRICT;

CREATE TABLE usage (
  -- The hour's start, in seconds since 1970.
  hour INTEGER NOT NULL,
  tenant TEXT NOT NULL,
  requests INTEGER NOT NULL,
  errors INTEGER NOT NULL,
  scheduled_runs INTEGER NOT NULL,
  cpu_us INTEGER NOT NULL,
  bytes_out INTEGER NOT NULL,
  kv_reads INTEGER NOT NULL,
  kv_writes INTEGER NOT NULL,
  PRIMARY KEY (hour, tenant)
) STRICT, WITHOUT ROWID;

-- The last batch of usage that each run of a server has added.
CREATE TABLE usage_batches (server INTEGER PRIMARY KEY, sequence INTEGER NOT NULL) STRICT;
