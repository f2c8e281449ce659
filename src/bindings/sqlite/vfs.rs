//! SQLite's `unix` VFS, changed to tell the scheduler when it waits, and to list confined connections' files.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::time::Duration;

use rusqlite::ffi::{self, sqlite3_file, sqlite3_io_methods, sqlite3_vfs};

use super::call::with_call;
use super::connection::SqlConnection;
use super::syscalls::if_confined;
use crate::sched::{self, UnstoppableMutex, Wait};

pub const NAME: &CStr = c"isoproc";

type OpenFunction =
    unsafe extern "C" fn(*mut sqlite3_vfs, *const c_char, *mut sqlite3_file, c_int, *mut c_int) -> c_int;

static PLAIN_OPEN: OnceLock<OpenFunction> = OnceLock::new();

/// The address of each open file of a confined connection, with the address of that connection.
static FILES: UnstoppableMutex<BTreeMap<usize, usize>> = UnstoppableMutex::new(BTreeMap::new());

/// A file's table of methods. SQLite sees only the first field.
#[repr(C)]
struct FileMethods {
    changed: sqlite3_io_methods,
    plain: &'static sqlite3_io_methods,
}

/// # Safety
/// `unix` must be SQLite's VFS of that name.
pub unsafe fn register(unix: *mut sqlite3_vfs) {
    // SAFETY: the caller guarantees a VFS, which is static. The copy is leaked, so it lasts as long as SQLite does.
    unsafe {
        PLAIN_OPEN.get_or_init(|| (*unix).xOpen.unwrap());
        let vfs = sqlite3_vfs { zName: NAME.as_ptr(), xOpen: Some(open), xSleep: Some(sleep), ..*unix };
        ffi::sqlite3_vfs_register(Box::leak(Box::new(vfs)), 0);
    }
}

/// Closes a connection's files as the end of a process would, so that other connections can take their locks and roll
/// back what was unfinished.
///
/// # Safety
/// SQLite must never run for this connection again.
pub unsafe fn close_files_of(connection: &SqlConnection) {
    let is_own = |_: &usize, owner: &mut usize| *owner == ptr::from_ref(connection).addr();
    let files: Vec<_> = FILES.with(|files| files.extract_if(.., is_own).collect());
    for (address, _) in files {
        let file = ptr::with_exposed_provenance_mut::<sqlite3_file>(address);
        // SAFETY: a listed file is open. SQLite takes a file without methods for closed.
        unsafe {
            let methods = plain_methods(file);
            if let Some(unmap) = methods.xShmUnmap {
                unmap(file, 0);
            }
            methods.xClose.unwrap()(file);
            (*file).pMethods = ptr::null();
        }
    }
}

unsafe extern "C" fn open(
    vfs: *mut sqlite3_vfs,
    name: *const c_char,
    file: *mut sqlite3_file,
    flags: c_int,
    granted_flags: *mut c_int,
) -> c_int {
    static TABLES: UnstoppableMutex<Vec<&'static FileMethods>> = UnstoppableMutex::new(Vec::new());
    // SAFETY: the arguments are SQLite's own. An open file has one of a few static tables of methods.
    unsafe {
        let status = PLAIN_OPEN.get().unwrap()(vfs, name, file, flags, granted_flags);
        let Some(plain) = (*file).pMethods.as_ref().filter(|_| status == ffi::SQLITE_OK) else {
            return status;
        };
        let methods = TABLES.with(|tables| {
            tables.iter().copied().find(|table| ptr::eq(table.plain, plain)).unwrap_or_else(|| {
                let changed = sqlite3_io_methods {
                    xClose: Some(close),
                    xSync: Some(sync),
                    xFileControl: Some(control),
                    ..*plain
                };
                tables.push(Box::leak(Box::new(FileMethods { changed, plain })));
                tables[tables.len() - 1]
            })
        });
        (*file).pMethods = ptr::from_ref(methods).cast();
        if_confined(|call| {
            FILES.with(|files| files.insert(file.expose_provenance(), ptr::from_ref(call.connection).addr()));
        });
        status
    }
}

unsafe extern "C" fn close(file: *mut sqlite3_file) -> c_int {
    FILES.with(|files| files.remove(&file.addr()));
    // SAFETY: SQLite passes a file that `open` opened.
    unsafe { plain_methods(file).xClose.unwrap()(file) }
}

unsafe extern "C" fn sync(file: *mut sqlite3_file, flags: c_int) -> c_int {
    // SAFETY: SQLite passes a file that `open` opened.
    let sync = || unsafe { plain_methods(file).xSync.unwrap()(file, flags) };
    if with_call(|call| call.may_yield()) == Some(true) { sched::blocking(Wait::File, sync) } else { sync() }
}

/// `PRAGMA mmap_size` asks for a size that a VFS may lower. For a confined program that is zero, so that all which it
/// reads of a database is in memory that is charged.
unsafe extern "C" fn control(file: *mut sqlite3_file, operation: c_int, argument: *mut c_void) -> c_int {
    // SAFETY: SQLite passes a file that `open` opened, and with this operation a pointer to a size.
    unsafe {
        if operation == ffi::SQLITE_FCNTL_MMAP_SIZE {
            if_confined(|_| argument.cast::<i64>().write(0));
        }
        plain_methods(file).xFileControl.unwrap()(file, operation, argument)
    }
}

/// SQLite sleeps for up to 100 ms at a time while it waits for a lock on a database.
extern "C" fn sleep(_: *mut sqlite3_vfs, microseconds: c_int) -> c_int {
    let sleep = || std::thread::sleep(Duration::from_micros(microseconds as u64));
    with_call(|call| {
        if call.connection.isolate.exit().is_some() {
            // SAFETY: the connection is open. This only clears the handler, which SQLite reads again before each try.
            unsafe { ffi::sqlite3_busy_timeout(call.connection.raw(), 0) };
        } else if call.may_yield() {
            sched::entersyscall(Wait::File);
            sleep();
            sched::exitsyscall();
        } else {
            sleep();
        }
    })
    .unwrap_or_else(sleep);
    microseconds
}

/// # Safety
/// `file` must have been opened by `open`, and be open still.
unsafe fn plain_methods(file: *mut sqlite3_file) -> &'static sqlite3_io_methods {
    // SAFETY: `open` gave the file a leaked `FileMethods`.
    unsafe { (*(*file).pMethods.cast::<FileMethods>()).plain }
}
