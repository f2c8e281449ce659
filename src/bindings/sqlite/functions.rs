//! SQL functions and aggregates that a script defines. The functions themselves and the aggregates' values stay in
//! `js/internal/sqlite/callbacks.js`, and are known here by number, so that the garbage collector sees all cycles.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;

use rusqlite::ffi::{self, sqlite3_context, sqlite3_value};

use super::call::{SqlCall, sqlite_error, with_call};
use super::connection::{OpenConnection, c_text};
use super::values::{SqlInput, from_sql};
use crate::engine::native::{IntoJs, Js, Result};

/// The first argument of a connection's callback.
#[derive(Clone, Copy, PartialEq)]
pub enum CallbackKind {
    Authorize,
    Scalar,
    Step,
    Inverse,
    /// The value of a window so far.
    Value,
    Final,
}

/// The flag, beside SQLite's own, for a function that takes integers as BigInts.
const TAKES_BIGINTS: c_int = 1;

/// `shape` is `scalar`, `aggregate` or `window`. An `arity` of -1 allows any number of arguments.
pub fn define_function(
    js: &mut Js,
    connection: OpenConnection,
    name: String,
    id: u32,
    shape: String,
    arity: i32,
    flags: i32,
) -> Result<()> {
    let name = c_text(name)?;
    let data: *mut c_void =
        std::ptr::without_provenance_mut((id as usize) << 1 | (flags & TAKES_BIGINTS) as usize);
    let flags = ffi::SQLITE_UTF8 | flags & (ffi::SQLITE_DETERMINISTIC | ffi::SQLITE_DIRECTONLY);
    // SAFETY: the connection is open during a call. SQLite copies the name, and never follows `data`.
    connection.call(js, None, |_, call| unsafe {
        let (raw, name) = (connection.raw(), name.as_ptr());
        let is_window = shape == "window";
        call.check(if shape == "scalar" {
            ffi::sqlite3_create_function_v2(raw, name, arity, flags, data, Some(scalar), None, None, None)
        } else {
            ffi::sqlite3_create_window_function(
                raw,
                name,
                arity,
                flags,
                data,
                Some(step),
                Some(finish),
                is_window.then_some(value),
                is_window.then_some(inverse),
                None,
            )
        })
    })
}

macro_rules! callbacks {
    ($($name:ident($($count:ident, $arguments:ident)?) => $kind:ident),*) => {$(
        unsafe extern "C" fn $name(context: *mut sqlite3_context $(, $count: c_int, $arguments: *mut *mut sqlite3_value)?) {
            let _arguments: &[*mut sqlite3_value] = &[];
            // SAFETY: SQLite passes the running function's context, and that many arguments.
            unsafe {
                $(let _arguments = if $count > 0 { std::slice::from_raw_parts($arguments, $count as usize) } else { &[] };)?
                if with_call(|call| call_script(call, CallbackKind::$kind, context, _arguments)).flatten().is_none() {
                    ffi::sqlite3_result_error_code(context, ffi::SQLITE_ERROR);
                }
            }
        }
    )*};
}
callbacks!(
    scalar(count, arguments) => Scalar,
    step(count, arguments) => Step,
    inverse(count, arguments) => Inverse,
    value() => Value,
    finish() => Final
);

/// Calls the callback with the kind, the function's number, the aggregation's number and the arguments.
///
/// # Safety
/// `context` and `arguments` must be those of the SQL function which is running.
unsafe fn call_script(
    call: &SqlCall,
    kind: CallbackKind,
    context: *mut sqlite3_context,
    arguments: &[*mut sqlite3_value],
) -> Option<()> {
    // SAFETY: the caller guarantees the context and the arguments. SQLite gives each aggregation zeroed memory of the
    // size that is asked for, or null.
    call.run_script(|js, callback| unsafe {
        let data = ffi::sqlite3_user_data(context).addr();
        let mut aggregation = 0;
        if kind != CallbackKind::Scalar {
            let number = ffi::sqlite3_aggregate_context(context, 8).cast::<u64>().as_mut();
            let number = number.ok_or_else(|| call.error(ffi::SQLITE_NOMEM))?;
            if *number == 0 {
                *number = call.connection.last_aggregation.fetch_add(1, Relaxed) + 1;
            }
            aggregation = *number;
        }
        let mut all = Vec::with_capacity(3 + arguments.len());
        all.extend([(kind as u8).into_js(js)?, (data >> 1).into_js(js)?, aggregation.into_js(js)?]);
        for &argument in arguments {
            all.push(from_sql(js, call, argument, data & 1 == 1, &mut 0)?);
        }
        let result = callback.invoke(js, &all)?;
        if !matches!(kind, CallbackKind::Step | CallbackKind::Inverse) {
            let input = SqlInput::of(js, result)?.filter(|_| !result.is_boolean()).ok_or_else(|| {
                let message = match result.is_promise() {
                    true => "Asynchronous user-defined functions are not supported",
                    false => "Returned JavaScript value cannot be converted to a SQLite value",
                };
                sqlite_error(ffi::SQLITE_ERROR, Some(message.into()))
            })?;
            input.set_result(js, context);
        }
        Ok(())
    })
}
