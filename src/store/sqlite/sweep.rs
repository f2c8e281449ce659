//! Freeing the space of expired entries and of deleted tenants, in steps so short that writes can come between them.

use rusqlite::Params;

use super::statements::Statements;
use super::tenants::TenantId;
use crate::store::{StoreResult, unix_millis};

/// One step removes at most this many entries, or moves this many pages. Each takes about a page of the log, so steps
/// are shorter while the disk is nearly full.
const STEP: usize = 1000;
const SHORT_STEP: usize = 32;

/// A step also ends once it has removed this many bytes.
const STEP_BYTES: i64 = 8 << 20;

/// Free pages are kept for reuse up to this number, which is 16 MiB, or up to a quarter of the file. None are kept
/// while the disk is nearly full.
const KEPT_FREE_PAGES: i64 = 4096;

/// Does some of the work, inside a transaction. Returns whether there was any.
pub fn step(statements: &mut Statements, is_space_short: bool) -> StoreResult<bool> {
    let most = if is_space_short { SHORT_STEP } else { STEP };
    // `CROSS JOIN` keeps SQLite from scanning all entries.
    let expired = "SELECT kv_entries.rowid, size FROM kv_tenants CROSS JOIN kv_entries
                   WHERE tenant = id AND expiration <= ?";
    let deleted = "SELECT kv_entries.rowid, size FROM kv_tenants CROSS JOIN kv_entries
                   WHERE tenant = id AND name IS NULL";
    if remove(statements, expired, [unix_millis() / 1000], most)? || remove(statements, deleted, [], most)? {
        return Ok(true);
    }
    statements.execute("DELETE FROM kv_tenants WHERE name IS NULL AND keys = 0", [])?;
    shrink_file(statements, is_space_short, most)
}

/// Removes some of a tenant's expired entries. Returns whether it had any.
pub fn remove_expired_of(statements: &mut Statements, tenant: TenantId) -> StoreResult<bool> {
    let sql = "SELECT rowid, size FROM kv_entries WHERE tenant = ? AND expiration <= ?";
    remove(statements, sql, (tenant, unix_millis() / 1000), STEP)
}

/// Removes the first of the entries whose ids and sizes `select` gives. Returns whether there were any.
fn remove(
    statements: &mut Statements,
    select: &'static str,
    parameters: impl Params,
    most: usize,
) -> StoreResult<bool> {
    let rows = statements.prepare(select)?.query_map(parameters, |row| row.try_into())?;
    let rows: Vec<(i64, i64)> = rows.take(most).collect::<Result<_, _>>()?;
    let mut bytes = 0;
    for (id, size) in &rows {
        statements.execute("DELETE FROM kv_entries WHERE rowid = ?", [id])?;
        bytes += size;
        if bytes >= STEP_BYTES {
            break;
        }
    }
    Ok(!rows.is_empty())
}

/// Gives some free pages back to the file system, if there are many. Returns whether it gave any.
fn shrink_file(statements: &mut Statements, is_space_short: bool, most: usize) -> StoreResult<bool> {
    let count = |name| statements.connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
    let pages = count("page_count")?;
    let kept = if is_space_short { 0 } else { KEPT_FREE_PAGES.max(pages / 4) };
    if count("freelist_count")? > kept {
        statements.connection.pragma(None, "incremental_vacuum", most as i64, |_| Ok(()))?;
    }
    Ok(count("page_count")? < pages)
}
