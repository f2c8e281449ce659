//! Opening and closing a connection, and the natives that concern it as a whole.

use std::collections::BTreeMap;
use std::ffi::{CString, c_int, c_void};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};
use std::sync::{Arc, Weak};

use rusqlite::ffi;

use super::backup::SqlBackup;
use super::call::{Callback, SqlCall, invalid_state, sqlite_error, text_of, with_call};
use super::statement::StatementTable;
use super::values::to_byte_array;
use super::{authorizer, math, setup, vfs};
use crate::bindings::permits::permit;
use crate::engine::IsolateHandle;
use crate::engine::budget::{self, Budget, Charge, Counted};
use crate::engine::native::{BufferView, Js, Resource, Result, Throw, Value};
use crate::engine::realm::{Realm, RealmState, state};
use crate::permissions::{Denied, Permit};
use crate::sched::UnstoppableMutex;

/// How many instructions of a query run between two checkpoints. They take about 20 µs.
const INSTRUCTIONS_PER_CHECKPOINT: c_int = 1000;

/// SQLite matches a pattern by recursion, without allocating, so nothing else keeps that within a thread's stack.
const MAX_PATTERN_BYTES: c_int = 8192;

/// Only its isolate uses a connection. The fields are atomic or locked because a resource must be `Sync`.
pub struct SqlConnection {
    /// Null once the connection is closed.
    raw: AtomicPtr<ffi::sqlite3>,
    pub isolate: Arc<IsolateHandle>,
    pub permit: Permit,
    pub budget: Option<Arc<Budget>>,
    /// How many calls are in progress. There are several when a callback uses the connection.
    pub calls: AtomicU32,
    /// The number of the latest run of an aggregate function.
    pub last_aggregation: AtomicU64,
    pub has_authorizer: AtomicBool,
    pub is_authorizing: AtomicBool,
    /// The latest refusal to open a file for writing.
    pub denied_write: UnstoppableMutex<Option<Denied>>,
    pub statements: UnstoppableMutex<StatementTable>,
    /// The backups that read from this connection.
    pub backups: UnstoppableMutex<BTreeMap<u32, Arc<SqlBackup>>>,
}

pub type OpenConnection = Resource<SqlConnection>;

/// An isolate's connections.
#[derive(Default)]
struct SqlConnections(UnstoppableMutex<Vec<Weak<SqlConnection>>>);

impl RealmState for SqlConnections {
    /// A connection that is still in a call belongs to a thread that is being stopped for good.
    fn release(&self) {
        let connections = self.0.with(std::mem::take);
        for connection in connections.iter().filter_map(Weak::upgrade).filter(|open| open.is_in_call()) {
            connection.raw.store(null_mut(), Relaxed);
            // SAFETY: the call never resumes, and no other can start on a connection that counts as closed.
            unsafe { vfs::close_files_of(&connection) };
        }
    }
}

pub fn open(js: &mut Js, path: PathBuf, is_read_only: bool, timeout: i32) -> Result<OpenConnection> {
    let connection = Resource::new(SqlConnection {
        raw: AtomicPtr::default(),
        isolate: Realm::of(js).handle.clone(),
        permit: permit(js),
        budget: Budget::of(js),
        calls: AtomicU32::new(0),
        last_aggregation: AtomicU64::new(0),
        has_authorizer: AtomicBool::new(false),
        is_authorizing: AtomicBool::new(false),
        denied_write: UnstoppableMutex::default(),
        statements: UnstoppableMutex::default(),
        backups: UnstoppableMutex::default(),
    });
    setup::ensure_installed(connection.is_confined())?;
    let name = c_text(path.into_os_string().into_vec())?;
    if connection.is_confined() {
        authorizer::check_uri(name.as_bytes())?;
        // At the limit of files, this has forgotten connections collected. SQLite's own opens cannot do that.
        drop(budget::take(js, Counted::Files));
    }
    state::<SqlConnections>(js).0.with(|connections| {
        if connections.len() == connections.capacity() {
            connections.retain(|other| other.strong_count() > 0);
        }
        connections.push(Arc::downgrade(&connection.0));
    });

    let access = if is_read_only {
        ffi::SQLITE_OPEN_READONLY
    } else {
        ffi::SQLITE_OPEN_READWRITE | ffi::SQLITE_OPEN_CREATE
    };
    let flags = access | ffi::SQLITE_OPEN_URI | ffi::SQLITE_OPEN_NOMUTEX | ffi::SQLITE_OPEN_PRIVATECACHE;
    // SAFETY: the names end in zero bytes. The handle is used only if opening succeeded, and dropping the connection
    // closes it in either case.
    SqlCall::new(&connection, true).enter(|call| unsafe {
        call.check(ffi::sqlite3_open_v2(name.as_ptr(), connection.raw.as_ptr(), flags, vfs::NAME.as_ptr()))?;
        let raw = connection.raw();
        ffi::sqlite3_enable_load_extension(raw, 0);
        ffi::sqlite3_busy_timeout(raw, timeout);
        ffi::sqlite3_progress_handler(raw, INSTRUCTIONS_PER_CHECKPOINT, Some(on_progress), null_mut());
        ffi::sqlite3_set_authorizer(raw, Some(authorizer::authorize), null_mut());
        ffi::sqlite3_limit(raw, ffi::SQLITE_LIMIT_LIKE_PATTERN_LENGTH, MAX_PATTERN_BYTES);
        // This function takes and returns addresses of code. It is removed, since a schema is read without the authorizer.
        for arity in [1, 2] {
            let name = c"fts3_tokenizer".as_ptr();
            call.check(ffi::sqlite3_create_function_v2(
                raw,
                name,
                arity,
                ffi::SQLITE_UTF8,
                null_mut(),
                None,
                None,
                None,
                None,
            ))?;
        }
        call.check(math::define_all(raw))?;
        // A restricted program usually has no folder for temporary files.
        if connection.permit.is_restricted() {
            call.check(ffi::sqlite3_exec(
                raw,
                c"PRAGMA temp_store = MEMORY".as_ptr(),
                None,
                null_mut(),
                null_mut(),
            ))?;
        }
        Ok::<(), Throw>(())
    })?;
    Ok(connection)
}

/// Interrupts the query by returning other than zero.
extern "C" fn on_progress(_: *mut c_void) -> c_int {
    c_int::from(with_call(|call| call.checkpoint()) == Some(false))
}

pub fn close(_: &mut Js, connection: OpenConnection) -> Result<()> {
    if connection.is_in_call() {
        return Err(invalid_state("database cannot be closed while in a callback"));
    }
    connection.close(true);
    Ok(())
}

impl SqlConnection {
    pub fn raw(&self) -> *mut ffi::sqlite3 {
        self.raw.load(Relaxed)
    }

    /// Whether the program has permissions or a budget to be kept within.
    pub fn is_confined(&self) -> bool {
        self.permit.is_restricted() || self.budget.is_some()
    }

    pub fn is_in_call(&self) -> bool {
        self.calls.load(Relaxed) > 0
    }

    pub fn try_charge(&self, bytes: usize) -> Result<Charge> {
        self.budget.as_ref().map_or(Ok(Charge::default()), |budget| budget.try_charge(bytes))
    }

    pub fn close(&self, may_yield: bool) {
        if self.raw().is_null() {
            return;
        }
        SqlCall::new(self, may_yield).enter(|_| {
            self.backups.with(std::mem::take).into_values().for_each(|backup| backup.finish(may_yield));
            self.finalize_all();
            // SAFETY: the handle is open, nothing that was made from it is left, and it is not used again.
            unsafe { ffi::sqlite3_close(self.raw()) };
            self.raw.store(null_mut(), Relaxed);
        });
    }
}

impl Drop for SqlConnection {
    fn drop(&mut self) {
        self.close(false);
    }
}

/// Sets one of the `SQLITE_DBCONFIG_` switches that Node has an option for.
pub fn configure(js: &mut Js, connection: OpenConnection, option: String, is_on: bool) -> Result<()> {
    let switches: &[c_int] = match option.as_str() {
        "foreignKeys" => &[ffi::SQLITE_DBCONFIG_ENABLE_FKEY],
        "doubleQuotedStrings" => &[ffi::SQLITE_DBCONFIG_DQS_DDL, ffi::SQLITE_DBCONFIG_DQS_DML],
        _ => &[ffi::SQLITE_DBCONFIG_DEFENSIVE],
    };
    connection.call(js, None, |_, call| {
        // SAFETY: each of these switches takes a number and a pointer for the result, which may be null.
        let set = |&switch| unsafe {
            ffi::sqlite3_db_config(connection.raw(), switch, c_int::from(is_on), null::<c_int>())
        };
        switches.iter().map(set).try_for_each(|status| call.check(status))
    })
}

/// Returns a limit, and sets it unless `value` is negative.
pub fn limit(js: &mut Js, connection: OpenConnection, id: u8, value: i32) -> Result<i32> {
    let value = match id.into() {
        ffi::SQLITE_LIMIT_LIKE_PATTERN_LENGTH => value.min(MAX_PATTERN_BYTES),
        // The next limit is that of SQLite's own threads, which would be outside the program's limits.
        ..=ffi::SQLITE_LIMIT_TRIGGER_DEPTH => value,
        _ => return Err(Throw::range_error("ERR_OUT_OF_RANGE", "There is no such limit")),
    };
    // SAFETY: the connection is open during a call.
    connection.call(js, None, |_, _| Ok(unsafe { ffi::sqlite3_limit(connection.raw(), id.into(), value) }))
}

pub fn is_in_transaction(js: &mut Js, connection: OpenConnection) -> Result<bool> {
    // SAFETY: the connection is open during a call.
    connection.call(js, None, |_, _| Ok(unsafe { ffi::sqlite3_get_autocommit(connection.raw()) } == 0))
}

pub fn location(js: &mut Js, connection: OpenConnection, schema: String) -> Result<Option<String>> {
    let schema = c_text(schema)?;
    connection.call(js, None, |_, _| {
        // SAFETY: the connection is open during a call, and SQLite returns null or text.
        Ok(unsafe { text_of(ffi::sqlite3_db_filename(connection.raw(), schema.as_ptr())) })
    })
}

pub fn exec<'s>(
    js: &mut Js<'s, '_>,
    connection: OpenConnection,
    callback: Callback<'s>,
    sql: String,
) -> Result<()> {
    let sql = c_text(sql)?;
    connection.call(js, Some(callback), |_, call| {
        // SAFETY: the connection is open during a call, and the text ends in a zero byte.
        call.check(unsafe { ffi::sqlite3_exec(connection.raw(), sql.as_ptr(), None, null_mut(), null_mut()) })
    })
}

pub fn serialize<'s>(
    js: &mut Js<'s, '_>,
    connection: OpenConnection,
    callback: Callback<'s>,
    schema: String,
) -> Result<Value<'s>> {
    let name = c_text(schema.as_str())?;
    // SAFETY: the connection is open during a call. SQLite returns null, or `size` bytes that the caller must free.
    connection.call(js, Some(callback), |js, call| unsafe {
        if ffi::sqlite3_txn_state(connection.raw(), name.as_ptr()) < 0 {
            return Err(sqlite_error(ffi::SQLITE_ERROR, Some(format!("unknown database {schema}"))));
        }
        let mut size = 0;
        let image = ffi::sqlite3_serialize(connection.raw(), name.as_ptr(), &mut size, 0);
        match size {
            0 => to_byte_array(js, &[]),
            ..0 => Err(call.error(ffi::sqlite3_errcode(connection.raw()).max(ffi::SQLITE_ERROR))),
            _ if image.is_null() => Err(call.error(ffi::SQLITE_NOMEM)),
            _ => {
                let copy = to_byte_array(js, std::slice::from_raw_parts(image, size as usize));
                ffi::sqlite3_free(image.cast());
                copy
            }
        }
    })
}

/// Replaces a schema with a copy of `image`, and finalizes the connection's statements.
pub fn deserialize<'s>(
    js: &mut Js<'s, '_>,
    connection: OpenConnection,
    callback: Callback<'s>,
    schema: String,
    image: BufferView,
) -> Result<()> {
    if connection.is_in_call() || connection.backups.with(|backups| !backups.is_empty()) {
        return Err(invalid_state("database cannot be deserialized while in a callback or a backup"));
    }
    let schema = c_text(schema)?;
    // SAFETY: the connection is open during a call. The copy comes from SQLite's allocator and has room for the image,
    // and SQLite owns it from `sqlite3_deserialize` on, even if that fails.
    connection.call(js, Some(callback), |js, call| unsafe {
        connection.finalize_all();
        let image = image.bytes(js);
        let copy = ffi::sqlite3_malloc64(image.len() as u64).cast::<u8>();
        if copy.is_null() {
            return Err(call.error(ffi::SQLITE_NOMEM));
        }
        copy.copy_from_nonoverlapping(image.as_ptr(), image.len());
        let size = image.len() as i64;
        let flags = ffi::SQLITE_DESERIALIZE_FREEONCLOSE | ffi::SQLITE_DESERIALIZE_RESIZEABLE;
        call.check(ffi::sqlite3_deserialize(connection.raw(), schema.as_ptr(), copy, size, size, flags))
    })
}

/// SQLite would ignore whatever follows a zero byte, so text that has one is refused.
pub fn c_text(text: impl Into<Vec<u8>>) -> Result<CString> {
    CString::new(text)
        .map_err(|_| Throw::type_error("ERR_INVALID_ARG_VALUE", "SQL and names must not contain null bytes"))
}
