//! The queries about each tenant's record: whose data it is, and how much there is of it.

use rusqlite::Row;

use super::statements::Statements;
use crate::store::{KvCaller, KvRecord, StoreError, StoreResult, unix_millis};

/// The id by which entries name their tenant.
pub type TenantId = i64;

/// The caller's record, if it has one. Fails if the data is held back from the caller.
pub fn find(statements: &mut Statements, caller: &KvCaller) -> StoreResult<Option<(TenantId, KvRecord)>> {
    let sql = "SELECT name, owner, held_from, keys, bytes, id FROM kv_tenants WHERE name = ?";
    match statements.first_row(sql, [&*caller.tenant], |row| Ok((row.get(5)?, record(row)?)))? {
        Some((_, record)) if record.is_held_from(caller.owner.as_deref(), unix_millis()) => {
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
         ON CONFLICT (name) DO UPDATE SET owner = ?2, held_from = NULL",
        (&*caller.tenant, caller.owner.as_deref()),
    )?;
    Ok(find(statements, caller)?.expect("the record was written just above"))
}

pub fn all(statements: &mut Statements) -> StoreResult<Vec<KvRecord>> {
    let sql = "SELECT name, owner, held_from, keys, bytes FROM kv_tenants
               WHERE name IS NOT NULL AND keys > 0 ORDER BY name";
    statements.all_rows(sql, [], record)
}

pub fn hold(statements: &mut Statements, tenant: &str, from: Option<i64>) -> StoreResult<()> {
    statements.execute("UPDATE kv_tenants SET held_from = ? WHERE name = ?", (from, tenant))
}

pub fn adopt(statements: &mut Statements, tenant: &str, owner: Option<&str>) -> StoreResult<()> {
    statements.execute("UPDATE kv_tenants SET owner = ?, held_from = NULL WHERE name = ?", (owner, tenant))
}

/// Takes the name off a tenant's record, so that nothing can reach its entries. The sweep removes them.
pub fn forget(statements: &mut Statements, tenant: &str) -> StoreResult<()> {
    statements.execute("UPDATE kv_tenants SET name = NULL, owner = NULL WHERE name = ?", [tenant])
}

fn record(row: &Row) -> rusqlite::Result<KvRecord> {
    Ok(KvRecord {
        tenant: row.get(0)?,
        owner: row.get(1)?,
        held_from: row.get(2)?,
        keys: row.get::<_, i64>(3)? as u64,
        bytes: row.get::<_, i64>(4)? as u64,
    })
}
