//! Conversions between SQLite's values and JavaScript's.

use std::ffi::c_int;

use rusqlite::ffi::{self, SQLITE_TRANSIENT};

use super::call::SqlCall;
use crate::bindings::room::try_copy;
use crate::engine::budget;
use crate::engine::native::{BufferView, Bytes, FromJs, IntoJs, Js, Result, Throw, Value};

const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// A script's value, on its way into SQLite.
pub enum SqlInput<'s> {
    Null,
    Integer(i64),
    Real(f64),
    Text(String),
    Blob(BufferView<'s>),
}

impl<'s> SqlInput<'s> {
    /// `None` if SQLite has no such type.
    pub fn of(js: &mut Js<'s, '_>, value: Value<'s>) -> Result<Option<Self>> {
        Ok(if let Some(number) = f64::from_js(js, value) {
            Some(Self::Real(number))
        } else if let Some(text) = String::from_js(js, value) {
            Some(Self::Text(text))
        } else if value.is_null_or_undefined() {
            Some(Self::Null)
        } else if let Some(truth) = bool::from_js(js, value) {
            Some(Self::Integer(truth.into()))
        } else if let Ok(big) = value.try_cast::<v8::BigInt>() {
            let (integer, true) = big.i64_value() else {
                return Err(Throw::type_error("ERR_INVALID_ARG_VALUE", "BigInt value is too large to bind."));
            };
            Some(Self::Integer(integer))
        } else if let Ok(buffer) = value.try_cast::<v8::ArrayBuffer>() {
            let view = v8::Uint8Array::new(js, buffer, 0, buffer.byte_length()).ok_or(Throw::Pending)?;
            BufferView::from_js(js, view.into()).map(Self::Blob)
        } else {
            BufferView::from_js(js, value).map(Self::Blob)
        })
    }

    /// # Safety
    /// `statement` must be open.
    pub unsafe fn bind(&self, js: &mut Js, statement: *mut ffi::sqlite3_stmt, index: c_int) -> c_int {
        // SAFETY: the caller guarantees the statement. SQLite checks the index, and copies text and bytes.
        unsafe {
            match self {
                Self::Null => ffi::sqlite3_bind_null(statement, index),
                Self::Integer(integer) => ffi::sqlite3_bind_int64(statement, index, *integer),
                Self::Real(number) => ffi::sqlite3_bind_double(statement, index, *number),
                Self::Text(text) => {
                    let (start, length) = (text.as_ptr().cast(), text.len() as u64);
                    ffi::sqlite3_bind_text64(
                        statement,
                        index,
                        start,
                        length,
                        SQLITE_TRANSIENT(),
                        ffi::SQLITE_UTF8 as u8,
                    )
                }
                // A null pointer would bind NULL.
                Self::Blob(view) if view.byte_length() == 0 => {
                    ffi::sqlite3_bind_zeroblob(statement, index, 0)
                }
                Self::Blob(view) => view.read(js, |bytes| {
                    ffi::sqlite3_bind_blob64(
                        statement,
                        index,
                        bytes.as_ptr().cast(),
                        bytes.len() as u64,
                        SQLITE_TRANSIENT(),
                    )
                }),
            }
        }
    }

    /// # Safety
    /// `context` must be that of the SQL function which is running.
    pub unsafe fn set_result(&self, js: &mut Js, context: *mut ffi::sqlite3_context) {
        // SAFETY: the caller guarantees the context. SQLite copies text and bytes.
        unsafe {
            match self {
                Self::Null => ffi::sqlite3_result_null(context),
                Self::Integer(integer) => ffi::sqlite3_result_int64(context, *integer),
                Self::Real(number) => ffi::sqlite3_result_double(context, *number),
                Self::Text(text) => {
                    let (start, length) = (text.as_ptr().cast(), text.len() as u64);
                    ffi::sqlite3_result_text64(
                        context,
                        start,
                        length,
                        SQLITE_TRANSIENT(),
                        ffi::SQLITE_UTF8 as u8,
                    );
                }
                Self::Blob(view) if view.byte_length() == 0 => ffi::sqlite3_result_zeroblob(context, 0),
                Self::Blob(view) => view.read(js, |bytes| {
                    ffi::sqlite3_result_blob64(
                        context,
                        bytes.as_ptr().cast(),
                        bytes.len() as u64,
                        SQLITE_TRANSIENT(),
                    );
                }),
            }
        }
    }
}

/// Converts a column or an argument, and adds its length to `total_bytes`.
///
/// # Safety
/// `value` must be valid, and belong to the call's connection.
pub unsafe fn from_sql<'s>(
    js: &mut Js<'s, '_>,
    call: &SqlCall,
    value: *mut ffi::sqlite3_value,
    as_bigint: bool,
    total_bytes: &mut usize,
) -> Result<Value<'s>> {
    // SAFETY: the caller guarantees the value. Its bytes stay in place until the statement next runs.
    let (is_text, bytes) = unsafe {
        let (is_text, start) = match ffi::sqlite3_value_type(value) {
            ffi::SQLITE_INTEGER => return to_integer(js, ffi::sqlite3_value_int64(value), as_bigint),
            ffi::SQLITE_FLOAT => return ffi::sqlite3_value_double(value).into_js(js),
            ffi::SQLITE_TEXT => (true, ffi::sqlite3_value_text(value)),
            ffi::SQLITE_BLOB => (false, ffi::sqlite3_value_blob(value).cast()),
            _ => return Ok(v8::null(js).into()),
        };
        match ffi::sqlite3_value_bytes(value) as usize {
            0 if !is_text => (is_text, &[][..]),
            _ if start.is_null() => return Err(call.error(ffi::SQLITE_NOMEM)),
            length => (is_text, std::slice::from_raw_parts(start, length)),
        }
    };
    *total_bytes += bytes.len();
    if !is_text {
        return to_byte_array(js, bytes);
    }
    v8::String::new_from_utf8(js, bytes, v8::NewStringType::Normal)
        .map(Into::into)
        .ok_or_else(Throw::string_too_long)
}

pub fn to_integer<'s>(js: &mut Js<'s, '_>, integer: i64, as_bigint: bool) -> Result<Value<'s>> {
    if as_bigint {
        Ok(v8::BigInt::new_from_i64(js, integer).into())
    } else if integer.unsigned_abs() <= MAX_SAFE_INTEGER {
        integer.into_js(js)
    } else {
        let message = format!("Value is too large to be represented as a JavaScript number: {integer}");
        Err(Throw::range_error("ERR_OUT_OF_RANGE", message))
    }
}

pub fn to_byte_array<'s>(js: &mut Js<'s, '_>, bytes: &[u8]) -> Result<Value<'s>> {
    drop(budget::try_charge(js, bytes.len())?);
    Bytes(try_copy(bytes)?).into_js(js)
}
