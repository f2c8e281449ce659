//! What SQL may not do: change the whole process, or get round a confined program's hooks. SQLite asks as it compiles
//! each statement. A script's own authorizer is asked next.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;

use rusqlite::ffi;

use super::call::{SqlCall, text_of, with_call};
use super::connection::OpenConnection;
use super::functions::CallbackKind;
use crate::engine::native::{FromJs, IntoJs, Js, Result, Throw};
use crate::permissions::{Denied, Permission};

const PROCESS_WIDE_PRAGMAS: [&str; 4] =
    ["data_store_directory", "hard_heap_limit", "soft_heap_limit", "temp_store_directory"];

/// How the parameters that a confined program may put in a URI begin. With `vfs` or `cache=shared` it could reach
/// another program's database in memory.
const URI_PARAMETERS: [&str; 5] = ["mode=", "immutable=", "nolock=", "psow=", "cache=private"];

pub fn set_authorizer(js: &mut Js, connection: OpenConnection, is_set: bool) -> Result<()> {
    connection.call(js, None, |_, call| {
        connection.has_authorizer.store(is_set, Relaxed);
        // SAFETY: the connection is open during a call. Setting the hook again makes SQLite recompile its statements.
        call.check(unsafe {
            ffi::sqlite3_set_authorizer(connection.raw(), Some(authorize), std::ptr::null_mut())
        })
    })
}

pub unsafe extern "C" fn authorize(
    _: *mut c_void,
    action: c_int,
    first: *const c_char,
    second: *const c_char,
    schema: *const c_char,
    trigger: *const c_char,
) -> c_int {
    // SAFETY: each of the four is null or text.
    let decide = |call: &SqlCall| unsafe {
        let [subject, detail] =
            [first, second].map(|text| (!text.is_null()).then(|| CStr::from_ptr(text).to_bytes()));
        if let Err(why) = check_action(call, action, subject, detail) {
            call.fail(why);
            return None;
        }
        // A script of many short statements never reaches the progress handler.
        call.checkpoint().then_some(())?;
        if !call.connection.has_authorizer.load(Relaxed) {
            return Some(ffi::SQLITE_OK);
        }
        ask_script(call, action, [first, second, schema, trigger].map(|text| text_of(text)))
    };
    with_call(decide).flatten().unwrap_or(ffi::SQLITE_DENY)
}

fn check_action(call: &SqlCall, action: c_int, subject: Option<&[u8]>, detail: Option<&[u8]>) -> Result<()> {
    let is =
        |text: Option<&[u8]>, name: &str| text.is_some_and(|text| text.eq_ignore_ascii_case(name.as_bytes()));
    let is_confined = call.connection.is_confined();
    match action {
        ffi::SQLITE_PRAGMA if detail.is_some() => {
            if let Some(name) = PROCESS_WIDE_PRAGMAS.iter().find(|name| is(subject, name)) {
                return Err(denied(
                    &format!("PRAGMA {name}"),
                    "it would change SQLite for the whole process",
                ));
            }
            if is_confined && is(subject, "threads") && !is(detail, "0") {
                return Err(denied(
                    "PRAGMA threads",
                    "SQLite's threads would be outside the program's limits",
                ));
            }
            Ok(())
        }
        ffi::SQLITE_ATTACH if is_confined => check_uri(subject.ok_or_else(|| {
            denied(
                "ATTACH of a computed name",
                "a program with limits must name the file in a string literal",
            )
        })?),
        _ => Ok(()),
    }
}

/// Checks the name of a database that a confined program opens. The path itself is checked by `syscalls.rs`.
pub fn check_uri(name: &[u8]) -> Result<()> {
    let query = name.strip_prefix(b"file:").and_then(|uri| uri.splitn(2, |&byte| byte == b'?').nth(1));
    // SQLite decodes escapes only after it has split the query, so none can hide a parameter from this check.
    let is_refused = |parameter: &&[u8]| {
        !parameter.is_empty()
            && !URI_PARAMETERS.iter().any(|allowed| parameter.starts_with(allowed.as_bytes()))
    };
    match query.unwrap_or_default().split(|&byte| byte == b'&').find(is_refused) {
        Some(parameter) => Err(denied(
            &format!("the URI parameter {}", String::from_utf8_lossy(parameter)),
            "a program with limits can use only mode, immutable, nolock, psow and cache=private",
        )),
        None => Ok(()),
    }
}

fn ask_script(call: &SqlCall, action: c_int, names: [Option<String>; 4]) -> Option<c_int> {
    call.connection.is_authorizing.store(true, Relaxed);
    let answer = call.run_script(|js, callback| {
        let mut arguments = vec![(CallbackKind::Authorize as u8).into_js(js)?, action.into_js(js)?];
        for name in names {
            arguments.push(name.into_js(js)?);
        }
        let answer = callback.invoke(js, &arguments)?;
        Ok(i32::from_js(js, answer))
    });
    call.connection.is_authorizing.store(false, Relaxed);
    answer.flatten()
}

fn denied(what: &str, reason: &'static str) -> Throw {
    Denied::new(Permission::Process, what).because(reason).into()
}
