//! The queries about records, files and usage. Each runs inside a transaction.

use std::ops::Range;

use rusqlite::Row;

use super::statements::Statements;
use crate::store::records::new_revision;
use crate::store::{
    FileListing, NO_RECORDS, RecordChange, Revision, StoreResult, StoredFile, StoredRecord, TenantUsage,
    UsageBatch, unix_millis,
};

pub fn revision(statements: &mut Statements) -> StoreResult<Revision> {
    Ok(statements.first_row("SELECT revision FROM revision", [], |row| row.get(0))?.unwrap_or(NO_RECORDS))
}

pub fn revisions(statements: &mut Statements) -> StoreResult<Vec<(String, Revision)>> {
    statements.all_rows("SELECT tenant, revision FROM records", [], |row| row.try_into())
}

pub fn read(statements: &mut Statements, tenants: &[String]) -> StoreResult<Vec<StoredRecord>> {
    let sql = "SELECT tenant, revision, json FROM records WHERE tenant = ?";
    let record =
        |row: &Row| Ok(StoredRecord { tenant: row.get(0)?, revision: row.get(1)?, json: row.get(2)? });
    tenants.iter().filter_map(|tenant| statements.first_row(sql, [tenant], record).transpose()).collect()
}

pub fn change(statements: &mut Statements, change: &RecordChange) -> StoreResult<bool> {
    let RecordChange { tenant, expected, json, unwanted_files } = change;
    let sql = "SELECT revision FROM records WHERE tenant = ?";
    if statements.first_row(sql, [tenant], |row| row.get(0))? != *expected {
        return Ok(false);
    }
    let revision = new_revision();
    statements.execute("UPDATE revision SET revision = ?", [revision])?;
    match json {
        Some(json) => {
            statements.execute("REPLACE INTO records VALUES (?, ?, ?)", (tenant, revision, json))?
        }
        None => statements.execute("DELETE FROM records WHERE tenant = ?", [tenant])?,
    }
    for id in unwanted_files {
        statements.execute("DELETE FROM files WHERE tenant = ? AND id = ?", (tenant, id))?;
    }
    Ok(true)
}

pub fn list_files(statements: &mut Statements, tenant: &str) -> StoreResult<Vec<FileListing>> {
    statements.all_rows("SELECT id, length(content), created FROM files WHERE tenant = ?", [tenant], |row| {
        Ok(FileListing { id: row.get(0)?, size: row.get::<_, u32>(1)?.into(), created: row.get(2)? })
    })
}

pub fn read_files(statements: &mut Statements, tenant: &str, ids: &[String]) -> StoreResult<Vec<StoredFile>> {
    let sql = "SELECT id, content FROM files WHERE tenant = ? AND id = ?";
    let file = |row: &Row| Ok(StoredFile { id: row.get(0)?, content: row.get(1)? });
    ids.iter().filter_map(|id| statements.first_row(sql, (tenant, id), file).transpose()).collect()
}

pub fn write_files(statements: &mut Statements, tenant: &str, files: &[StoredFile]) -> StoreResult<()> {
    let sql = "INSERT INTO files VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
    files
        .iter()
        .try_for_each(|file| statements.execute(sql, (tenant, &file.id, unix_millis(), &file.content)))
}

pub fn add_usage(statements: &mut Statements, batch: &UsageBatch) -> StoreResult<()> {
    let sql = "INSERT INTO usage_batches VALUES (?1, ?2)
               ON CONFLICT DO UPDATE SET sequence = ?2 WHERE sequence < ?2 RETURNING 1";
    if statements.first_row(sql, (batch.server, batch.sequence), |_| Ok(()))?.is_none() {
        return Ok(());
    }
    let sql = "INSERT INTO usage VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT DO UPDATE SET
               requests = requests + ?3, errors = errors + ?4, scheduled_runs = scheduled_runs + ?5,
               cpu_us = cpu_us + ?6, bytes_out = bytes_out + ?7, kv_reads = kv_reads + ?8, kv_writes = kv_writes + ?9";
    for (tenant, hour, usage) in &batch.rows {
        let TenantUsage { requests, errors, scheduled_runs, cpu_us, bytes_out, kv_reads, kv_writes } = usage;
        let row = (hour, tenant, requests, errors, scheduled_runs, cpu_us, bytes_out, kv_reads, kv_writes);
        statements.execute(sql, row)?;
    }
    Ok(())
}

pub fn read_usage(
    statements: &mut Statements,
    tenant: Option<&str>,
    hours: &Range<i64>,
) -> StoreResult<Vec<(String, TenantUsage)>> {
    let sql =
        "SELECT sum(requests), sum(errors), sum(scheduled_runs), sum(cpu_us), sum(bytes_out), sum(kv_reads),
               sum(kv_writes), tenant
               FROM usage WHERE hour >= ?1 AND hour < ?2 AND (?3 IS NULL OR tenant = ?3) GROUP BY tenant";
    statements.all_rows(sql, (hours.start, hours.end, tenant), |row| {
        let columns: (i64, _, _, _, _, _, _) = row.try_into()?;
        Ok((row.get(7)?, TenantUsage::from_columns(columns.into())))
    })
}
