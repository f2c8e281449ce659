//! The queries about each tenant's record: whose data it is, and how much there is of it.

use rusqlite::Row;

use super::statements::Statements;
use crate::store::{KvCaller, KvRecord, StoreError, StoreResult, unix_millis};

/// The id by which entries name their tenant.
pub type TenantId = i64;

/// The caller's record, if it has one. Fails if the data is held back from the caller.
pub fn find(statements: &mut Statements, caller: &KvCaller) -> StoreResult<Option<(TenantId, KvRecord)>> {
    let sql = "SELECT name, owner, was_removed, keys, bytes, id FROM kv_tenants WHERE name = ?";
    match statements.first_row(sql, [&*caller.tenant], |row| Ok((row.get(5)?, record(row)?)))? {
        Some((_, record)) if record.is_held_from(caller.owner.as_deref()) => {
            Err(StoreError::Held(record.tenant))
        }
        found => Ok(found),
    }
}

/// The caller's record, for a write. A tenant with no keys has nothing to inherit, so its record becomes the caller's.
pub fn claim(statements: &mut Statements, caller: &KvCaller) -> StoreResult<(TenantId, KvRecord)> {
    if let Some(found) = find(statements, caller)?.filter(|(_, record)| record.keys > 0) {
        return Ok(found);
    }
    statements.execute(
        "INSERT INTO kv_tenants (name, owner) VALUES (?1, ?2)
         ON CONFLICT (name) DO UPDATE SET owner = ?2, was_removed = 0",
        (&*caller.tenant, caller.owner.as_deref()),
    )?;
    Ok(find(statements, caller)?.expect("the record was written just above"))
}

pub fn all(statements: &mut Statements) -> StoreResult<Vec<KvRecord>> {
    let sql =
        "SELECT name, owner, was_removed, keys, bytes FROM kv_tenants WHERE name IS NOT NULL ORDER BY name";
    statements.all_rows(sql, [], record)
}

pub fn hold(statements: &mut Statements, tenant: &str) -> StoreResult<()> {
    let sql = "UPDATE kv_tenants SET was_removed = 1, changed_hands = max(changed_hands + 1, ?)
               WHERE name = ? AND NOT was_removed";
    statements.execute(sql, (unix_millis(), tenant))
}

pub fn adopt(statements: &mut Statements, tenant: &str, owner: Option<&str>) -> StoreResult<()> {
    let sql = "UPDATE kv_tenants SET owner = ?, was_removed = 0, changed_hands = max(changed_hands + 1, ?)
               WHERE name = ?";
    statements.execute(sql, (owner, unix_millis(), tenant))
}

/// Moves a tenant's name to a new, empty record, so that nothing can reach its entries. The sweep removes them.
pub fn forget(statements: &mut Statements, tenant: &str) -> StoreResult<()> {
    let sql =
        "UPDATE kv_tenants SET name = NULL, owner = NULL WHERE name = ? RETURNING was_removed, changed_hands";
    let old: Option<(bool, i64)> = statements.first_row(sql, [tenant], |row| row.try_into())?;
    let Some((was_removed, changed_hands)) = old else { return Ok(()) };
    let sql = "INSERT INTO kv_tenants (name, was_removed, changed_hands) VALUES (?, ?, ?)";
    statements.execute(sql, (tenant, was_removed, unix_millis().max(changed_hands + 1)))
}

/// Holds the data in `backup` of each name that has changed hands later in `store`.
pub fn hold_changed_since(backup: &mut Statements, store: &mut Statements) -> StoreResult<()> {
    let sql = "SELECT name, changed_hands FROM kv_tenants WHERE name IS NOT NULL AND changed_hands > 0";
    let changes: Vec<(String, i64)> = store.all_rows(sql, [], |row| row.try_into())?;
    let sql = "INSERT INTO kv_tenants (name, was_removed, changed_hands) VALUES (?1, 1, ?2)
               ON CONFLICT (name) DO UPDATE SET was_removed = 1, changed_hands = ?2 WHERE changed_hands < ?2";
    backup
        .transaction("BEGIN", |backup| changes.into_iter().try_for_each(|change| backup.execute(sql, change)))
}

fn record(row: &Row) -> rusqlite::Result<KvRecord> {
    Ok(KvRecord {
        tenant: row.get(0)?,
        owner: row.get(1)?,
        was_removed: row.get(2)?,
        keys: row.get::<_, i64>(3)? as u64,
        bytes: row.get::<_, i64>(4)? as u64,
    })
}
