//! Prepared statements: binding their parameters, running them and reading their rows.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rusqlite::ffi::{self, sqlite3_stmt};

use super::call::{Callback, SqlCall, invalid_state, text_of};
use super::connection::{OpenConnection, SqlConnection, c_text};
use super::values::{SqlInput, from_sql, to_integer};
use crate::engine::native::{IntoJs, Js, Resource, Result, Throw, Value};

/// `read` returns after about this many values or bytes, so that V8 can answer interrupts and collect.
const VALUES_PER_READ: usize = 4096;
const BYTES_PER_READ: usize = 1 << 20;

pub struct SqlStatement {
    connection: Arc<SqlConnection>,
    id: u64,
    is_running: AtomicBool,
}

type OpenStatement = Resource<SqlStatement>;

/// A connection's statements, which it owns so that closing it can finalize them.
#[derive(Default)]
pub struct StatementTable {
    live: BTreeMap<u64, RawStatement>,
    /// Statements that were collected in the middle of a call, when SQLite may not be ready to lose them.
    garbage: Vec<RawStatement>,
    last_id: u64,
}

struct RawStatement(*mut sqlite3_stmt);

// SAFETY: SQLite lets a statement move between threads, if only one uses its connection at a time.
unsafe impl Send for RawStatement {}

impl RawStatement {
    /// The caller must be in a call of the statement's connection.
    fn finalize(self) {
        // SAFETY: the statement has left its table, which gives up a statement only while that is not running.
        unsafe { ffi::sqlite3_finalize(self.0) };
    }
}

impl SqlConnection {
    pub fn finalize_garbage(&self) {
        let garbage = self.statements.with(|table| std::mem::take(&mut table.garbage));
        if !garbage.is_empty() {
            SqlCall::new(self, false).enter(|_| garbage.into_iter().for_each(RawStatement::finalize));
        }
    }

    /// The caller must be in the connection's only call.
    pub fn finalize_all(&self) {
        self.finalize_garbage();
        self.statements
            .with(|table| std::mem::take(&mut table.live))
            .into_values()
            .for_each(RawStatement::finalize);
    }
}

impl Drop for SqlStatement {
    fn drop(&mut self) {
        self.connection.statements.with(|table| table.garbage.extend(table.live.remove(&self.id)));
        if !self.connection.is_in_call() {
            self.connection.finalize_garbage();
        }
    }
}

impl SqlStatement {
    /// A call in which `body` has the statement to itself.
    fn call<'s, T>(
        &self,
        js: &mut Js<'s, '_>,
        callback: Option<Callback<'s>>,
        body: impl FnOnce(&mut Js<'s, '_>, &SqlCall, *mut sqlite3_stmt) -> Result<T>,
    ) -> Result<T> {
        let raw = self.connection.statements.with(|table| table.live.get(&self.id).map(|raw| raw.0));
        let raw = raw.ok_or_else(|| invalid_state("statement has been finalized"))?;
        if self.is_running.swap(true, Relaxed) {
            return Err(invalid_state("statement is already being executed"));
        }
        let outcome = self.connection.call(js, callback, |js, call| body(js, call, raw));
        self.is_running.store(false, Relaxed);
        outcome
    }
}

/// Returns the first statement of `sql`, its text, and the name of each parameter that has one.
pub fn prepare<'s>(
    js: &mut Js<'s, '_>,
    connection: OpenConnection,
    callback: Callback<'s>,
    sql: String,
) -> Result<(OpenStatement, Option<String>, Vec<Option<String>>)> {
    let sql = c_text(sql)?;
    // SAFETY: the connection is open during a call. The statement is used only if SQLite has made one.
    connection.call(js, Some(callback), |_, call| unsafe {
        let mut raw = null_mut();
        call.check(ffi::sqlite3_prepare_v2(connection.raw(), sql.as_ptr(), -1, &mut raw, null_mut()))?;
        if raw.is_null() {
            return Err(Throw::type_error("ERR_INVALID_ARG_VALUE", "The SQL query contains no statements."));
        }
        let id = connection.statements.with(|table| {
            table.last_id += 1;
            table.live.insert(table.last_id, RawStatement(raw));
            table.last_id
        });
        let statement =
            SqlStatement { connection: connection.0.clone(), id, is_running: AtomicBool::new(false) };
        let names = (1..=ffi::sqlite3_bind_parameter_count(raw))
            .map(|index| text_of(ffi::sqlite3_bind_parameter_name(raw, index)));
        Ok((Resource::new(statement), text_of(ffi::sqlite3_sql(raw)), names.collect()))
    })
}

/// Returns the number of rows changed, and the latest row id.
pub fn run<'s>(
    js: &mut Js<'s, '_>,
    statement: OpenStatement,
    callback: Callback<'s>,
    values: Vec<Value<'s>>,
    as_bigints: bool,
) -> Result<(Value<'s>, Value<'s>)> {
    // SAFETY: the statement and its connection are open during a call.
    statement.call(js, Some(callback), |js, call, raw| unsafe {
        restart(js, call, raw, &values)?;
        let stepped = step(call, raw);
        let status = ffi::sqlite3_reset(raw);
        stepped.and_then(|_| call.check(status))?;
        let database = call.connection.raw();
        // The change has been made by now, so a row id that no number can hold is rounded and not refused.
        let mut convert = |count| if as_bigints { to_integer(js, count, true) } else { count.into_js(js) };
        Ok((convert(ffi::sqlite3_changes64(database))?, convert(ffi::sqlite3_last_insert_rowid(database))?))
    })
}

/// Reads up to `most_rows` rows, from the start if there are `values` to bind. Returns whether the rows have ended,
/// a number that changes when the columns may have, and then each value of each row.
pub fn read<'s>(
    js: &mut Js<'s, '_>,
    statement: OpenStatement,
    callback: Callback<'s>,
    values: Option<Vec<Value<'s>>>,
    most_rows: u32,
    as_bigints: bool,
    resets: bool,
) -> Result<Vec<Value<'s>>> {
    // SAFETY: the statement is open during a call, and its columns are read only while it has a row.
    statement.call(js, Some(callback), |js, call, raw| unsafe {
        if let Some(values) = values {
            restart(js, call, raw, &values)?;
        }
        let mut output = vec![().into_js(js)?; 2];
        let mut read_rows = || {
            let mut bytes = 0;
            for _ in 0..most_rows {
                if !step(call, raw)? {
                    return Ok(true);
                }
                for column in 0..ffi::sqlite3_column_count(raw) {
                    output.push(from_sql(
                        js,
                        call,
                        ffi::sqlite3_column_value(raw, column),
                        as_bigints,
                        &mut bytes,
                    )?);
                }
                if output.len() >= VALUES_PER_READ || bytes >= BYTES_PER_READ {
                    break;
                }
            }
            Ok::<_, Throw>(false)
        };
        let has_ended = read_rows();
        let stays_open = matches!(has_ended, Ok(false)) && !resets;
        // A statement with `RETURNING` commits when it is reset, which can fail.
        let status = if stays_open { ffi::SQLITE_OK } else { ffi::sqlite3_reset(raw) };
        output[0] = has_ended?.into_js(js)?;
        call.check(status)?;
        output[1] = ffi::sqlite3_stmt_status(raw, ffi::SQLITE_STMTSTATUS_REPREPARE, 0).into_js(js)?;
        Ok(output)
    })
}

pub fn reset<'s>(js: &mut Js<'s, '_>, statement: OpenStatement, callback: Callback<'s>) -> Result<()> {
    // SAFETY: the statement is open during a call.
    statement.call(js, Some(callback), |_, call, raw| call.check(unsafe { ffi::sqlite3_reset(raw) }))
}

/// For each column: its name in the result, and the column, table, database and declared type that it comes from.
pub fn columns(js: &mut Js, statement: OpenStatement) -> Result<Vec<Vec<Option<String>>>> {
    let getters = [
        ffi::sqlite3_column_name,
        ffi::sqlite3_column_origin_name,
        ffi::sqlite3_column_table_name,
        ffi::sqlite3_column_database_name,
        ffi::sqlite3_column_decltype,
    ];
    // SAFETY: the statement is open during a call, and each getter returns null or text.
    statement.call(js, None, |_, _, raw| unsafe {
        let describe = |column| getters.iter().map(|get| text_of(get(raw, column))).collect();
        Ok((0..ffi::sqlite3_column_count(raw)).map(describe).collect())
    })
}

pub fn expanded_sql(js: &mut Js, statement: OpenStatement) -> Result<String> {
    // SAFETY: the statement is open during a call. SQLite returns null, or text that the caller must free.
    statement.call(js, None, |_, call, raw| unsafe {
        let expanded = ffi::sqlite3_expanded_sql(raw);
        let text = text_of(expanded);
        ffi::sqlite3_free(expanded.cast());
        text.ok_or_else(|| call.error(ffi::SQLITE_NOMEM))
    })
}

/// Returns one of the `SQLITE_STMTSTATUS_` counters. SQLite checks the number.
pub fn status(js: &mut Js, statement: OpenStatement, counter: u8, resets: bool) -> Result<u32> {
    statement.call(js, None, |_, _, raw| {
        // SAFETY: the statement is open during a call.
        Ok(unsafe { ffi::sqlite3_stmt_status(raw, counter.into(), resets.into()) } as u32)
    })
}

pub fn finalize(js: &mut Js, statement: OpenStatement) -> Result<()> {
    statement.call(js, None, |_, call, _| {
        let raw = call.connection.statements.with(|table| table.live.remove(&statement.id));
        raw.into_iter().for_each(RawStatement::finalize);
        Ok(())
    })
}

/// # Safety
/// `raw` must be an open statement of the call's connection.
unsafe fn restart<'s>(
    js: &mut Js<'s, '_>,
    call: &SqlCall,
    raw: *mut sqlite3_stmt,
    values: &[Value<'s>],
) -> Result<()> {
    // SAFETY: the caller guarantees the statement.
    unsafe {
        ffi::sqlite3_reset(raw);
        ffi::sqlite3_clear_bindings(raw);
        for (index, &value) in (1..).zip(values) {
            let input = SqlInput::of(js, value)?.ok_or_else(|| {
                let message = format!("Provided value cannot be bound to SQLite parameter {index}.");
                Throw::type_error("ERR_INVALID_ARG_TYPE", message)
            })?;
            call.check(input.bind(js, raw, index as c_int))?;
        }
    }
    Ok(())
}

/// Returns whether there is a row.
///
/// # Safety
/// `raw` must be an open statement of the call's connection.
unsafe fn step(call: &SqlCall, raw: *mut sqlite3_stmt) -> Result<bool> {
    // SAFETY: the caller guarantees the statement.
    match unsafe { ffi::sqlite3_step(raw) } {
        ffi::SQLITE_ROW => Ok(true),
        ffi::SQLITE_DONE => Ok(false),
        status => Err(call.error(status)),
    }
}
