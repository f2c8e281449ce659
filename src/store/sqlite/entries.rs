//! The queries behind KV's calls. Each runs inside a transaction.

use std::ops::Range;
use std::task::Poll;

use rusqlite::Row;

use super::statements::Statements;
use super::sweep;
use super::tenants::{self, TenantId};
use crate::store::{
    KvCaller, KvEntry, KvQuotas, KvRead, KvRecord, SMALL_READ_BYTES, StoreError, StoreResult, unix_millis,
};

/// A list that passes over more expired keys than this is no small read.
const FEW_EXPIRED_KEYS: usize = 1000;

pub fn read(
    statements: &mut Statements,
    caller: &KvCaller,
    namespace: &str,
    read: &KvRead,
    max_bytes: usize,
) -> StoreResult<Vec<KvEntry>> {
    let Some((tenant, _)) = tenants::find(statements, caller)? else { return Ok(Vec::new()) };
    match read {
        KvRead::Get(keys) => get(statements, tenant, namespace, keys, max_bytes),
        KvRead::List { prefix, after, limit } => {
            list(statements, tenant, namespace, (prefix, after), *limit, max_bytes)
        }
    }
}

/// Only values count towards `room`, so that the largest value fits whatever its key and metadata.
fn get(
    statements: &mut Statements,
    tenant: TenantId,
    namespace: &str,
    keys: &[String],
    mut room: usize,
) -> StoreResult<Vec<KvEntry>> {
    // SQLite knows the length of a value without reading the value.
    let sql = "SELECT key, metadata, expiration, CASE WHEN length(value) <= ? THEN value END FROM kv_entries
               WHERE tenant = ? AND namespace = ? AND key = ? AND (expiration IS NULL OR expiration > ?)";
    let now = unix_millis() / 1000;
    // A small read that fails part of the way has wasted less than this would cost.
    if room > SMALL_READ_BYTES && keys.len() > 1 {
        let sql = "SELECT length(value) FROM kv_entries
                   WHERE tenant = ? AND namespace = ? AND key = ? AND (expiration IS NULL OR expiration > ?)";
        let mut total = 0;
        for key in keys {
            let parameters = (tenant, namespace, key.as_bytes(), now);
            total += statements.first_row(sql, parameters, |row| row.get::<_, u32>(0))?.unwrap_or(0) as usize;
        }
        if total > room {
            return Err(StoreError::AnswerTooLarge);
        }
    }
    let mut entries = Vec::new();
    for key in keys {
        let parameters = (room as i64, tenant, namespace, key.as_bytes(), now);
        let read = |row: &Row| Ok((entry_without_value(row)?, row.get::<_, Option<Vec<u8>>>(3)?));
        if let Some((entry, value)) = statements.first_row(sql, parameters, read)? {
            let value = value.ok_or(StoreError::AnswerTooLarge)?;
            room -= value.len();
            entries.push(KvEntry { value, ..entry });
        }
    }
    Ok(entries)
}

fn list(
    statements: &mut Statements,
    tenant: TenantId,
    namespace: &str,
    (prefix, after): (&str, &str),
    limit: u16,
    mut room: usize,
) -> StoreResult<Vec<KvEntry>> {
    let Range { start, end } = KvRead::range_to_list(prefix, after);
    let sql = "SELECT key, metadata, expiration FROM kv_entries
               WHERE tenant = ? AND namespace = ? AND key >= ? AND key < ? ORDER BY key";
    let now = unix_millis() / 1000;
    let mut may_skip = if room > SMALL_READ_BYTES { usize::MAX } else { FEW_EXPIRED_KEYS };
    let mut entries = Vec::new();
    let mut rows = statements.prepare(sql)?.query((tenant, namespace, start, end))?;
    while entries.len() < limit.into()
        && let Some(row) = rows.next()?
    {
        if row.get::<_, Option<i64>>(2)?.is_some_and(|expiration| expiration <= now) {
            may_skip = may_skip.checked_sub(1).ok_or(StoreError::AnswerTooLarge)?;
            continue;
        }
        let entry = entry_without_value(row)?;
        room = room.checked_sub(entry.size()).ok_or(StoreError::AnswerTooLarge)?;
        entries.push(entry);
    }
    Ok(entries)
}

fn entry_without_value(row: &Row) -> rusqlite::Result<KvEntry> {
    let key = String::from_utf8_lossy(row.get_ref(0)?.as_blob()?).into();
    Ok(KvEntry { key, value: Vec::new(), metadata: row.get(1)?, expiration: row.get(2)? })
}

/// Expired entries count towards the quotas until they are removed. So a put that does not fit removes some of those,
/// and is pending: it must be run again.
pub fn put(
    statements: &mut Statements,
    caller: &KvCaller,
    namespace: &str,
    entry: &KvEntry,
) -> StoreResult<Poll<()>> {
    let KvEntry { key, value, metadata, expiration } = entry;
    caller.quotas.check_value(entry)?;
    let (tenant, record) = tenants::claim(statements, caller)?;
    let sql = "SELECT size FROM kv_entries WHERE tenant = ? AND namespace = ? AND key = ?";
    let old_size = statements.first_row(sql, (tenant, namespace, key.as_bytes()), |row| row.get(0))?;
    if let Err(refusal) = check_quotas(caller.quotas, &record, entry, old_size) {
        return if sweep::remove_expired_of(statements, tenant)? { Ok(Poll::Pending) } else { Err(refusal) };
    }
    statements.execute(
        "INSERT INTO kv_entries VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
         ON CONFLICT DO UPDATE SET expiration = ?4, size = ?5, metadata = ?6, value = ?7",
        (tenant, namespace, key.as_bytes(), expiration, entry.size() as i64, metadata, value),
    )?;
    Ok(Poll::Ready(()))
}

/// A write that adds nothing is allowed even to a tenant that is over a quota, as after the operator has lowered it.
fn check_quotas(
    quotas: KvQuotas,
    record: &KvRecord,
    entry: &KvEntry,
    old_size: Option<u32>,
) -> StoreResult<()> {
    let growth = (entry.size() as u64).saturating_sub(old_size.unwrap_or(0).into());
    if old_size.is_none() && record.keys >= quotas.keys {
        Err(quotas.too_many_keys())
    } else if growth > 0 && record.bytes + growth > quotas.size {
        Err(quotas.too_many_bytes())
    } else {
        Ok(())
    }
}

pub fn delete(statements: &mut Statements, caller: &KvCaller, namespace: &str, key: &str) -> StoreResult<()> {
    let Some((tenant, _)) = tenants::find(statements, caller)? else { return Ok(()) };
    let sql = "DELETE FROM kv_entries WHERE tenant = ? AND namespace = ? AND key = ?";
    statements.execute(sql, (tenant, namespace, key.as_bytes()))
}

pub fn namespaces(statements: &mut Statements, tenant: &str) -> StoreResult<Vec<(String, u64)>> {
    let sql = "SELECT namespace, count(*) FROM kv_entries
               WHERE tenant = (SELECT id FROM kv_tenants WHERE name = ?) GROUP BY namespace";
    statements.all_rows(sql, [tenant], |row| Ok((row.get(0)?, row.get::<_, i64>(1)? as u64)))
}
