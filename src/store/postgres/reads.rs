//! KV's reads. Each is one statement, which also gives the tenant's row, to tell whether the data is held back.

use std::sync::Arc;

use tokio_postgres::Row;

use super::pool::{DatabasePool, QueryKind};
use crate::store::{KvCaller, KvEntry, KvRead, KvRecord, SMALL_READ_BYTES, StoreError, StoreResult};

/// `OFFSET 0` makes the planner look each key up, where it might scan the namespace for all of them. PostgreSQL knows
/// the length of a value without reading the value.
const GET: &str = "
    SELECT name, owner, was_removed, keys, bytes, key, metadata, expiration,
           CASE WHEN sum(length(value)) OVER () <= $4 THEN value END
    FROM kv_tenants LEFT JOIN LATERAL (
      SELECT entry.*, place FROM unnest($3::bytea[]) WITH ORDINALITY AS keys (wanted, place), LATERAL (
        SELECT * FROM kv_entries WHERE tenant = id AND namespace = $2 AND key = wanted
        AND (expiration IS NULL OR expiration > unix_seconds()) OFFSET 0
      ) AS entry OFFSET 0
    ) AS found ON true WHERE name = $1 ORDER BY place";

const LIST: &str = "
    SELECT name, owner, was_removed, keys, bytes, key, metadata, expiration, ''::bytea
    FROM kv_tenants LEFT JOIN LATERAL (
      SELECT key, metadata, expiration FROM kv_entries WHERE tenant = id AND namespace = $2 AND key >= $3 AND key < $4
      AND (expiration IS NULL OR expiration > unix_seconds()) ORDER BY key LIMIT $5
    ) AS found ON true WHERE name = $1 ORDER BY key";

pub async fn read(
    pool: Arc<DatabasePool>,
    caller: KvCaller,
    namespace: String,
    read: KvRead,
    max_bytes: usize,
) -> StoreResult<Vec<KvEntry>> {
    let kind = if max_bytes > SMALL_READ_BYTES { QueryKind::Bulk } else { QueryKind::SmallRead };
    let tenant = &*caller.tenant;
    let namespace = namespace.as_bytes();
    match read {
        KvRead::Get(keys) => {
            let wanted: Vec<_> = keys.iter().map(String::as_bytes).collect();
            let rows = pool.query(kind, GET, &[&tenant, &namespace, &wanted, &(max_bytes as i64)]).await?;
            entries_in(&rows, &caller)
        }
        KvRead::List { prefix, after, limit } => {
            let range = KvRead::range_to_list(&prefix, &after);
            let rows = pool
                .query(kind, LIST, &[&tenant, &namespace, &range.start, &range.end, &i64::from(limit)])
                .await?;
            let entries = entries_in(&rows, &caller)?;
            let fits = entries.iter().map(KvEntry::size).sum::<usize>() <= max_bytes;
            if fits { Ok(entries) } else { Err(StoreError::AnswerTooLarge) }
        }
    }
}

fn entries_in(rows: &[Row], caller: &KvCaller) -> StoreResult<Vec<KvEntry>> {
    if rows.first().is_some_and(|row| kv_record(row).is_held_from(caller.owner.as_deref())) {
        return Err(StoreError::Held(caller.tenant.to_string()));
    }
    let entry = |row: &Row| {
        let text = |column| Some(String::from_utf8_lossy(row.get::<_, Option<&[u8]>>(column)?).into_owned());
        // A tenant that has none of the keys gives one row, with no key.
        let key = text(5)?;
        let value = row.get::<_, Option<Vec<u8>>>(8).ok_or(StoreError::AnswerTooLarge);
        Some(value.map(|value| KvEntry { key, value, metadata: text(6), expiration: row.get(7) }))
    };
    rows.iter().filter_map(entry).collect()
}

/// Reads the first five columns.
pub fn kv_record(row: &Row) -> KvRecord {
    KvRecord {
        tenant: row.get(0),
        owner: row.get(1),
        was_removed: row.get(2),
        keys: row.get::<_, i64>(3) as u64,
        bytes: row.get::<_, i64>(4) as u64,
    }
}
