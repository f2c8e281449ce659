//! Installs the hooks, once for the process and at the first use of `node:sqlite`. The server's supervisor, which has
//! the store, runs no JavaScript and so never gets them.

use std::cell::Cell;
use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::sync::OnceLock;

use rusqlite::ffi;

use super::{memory, syscalls, vfs};
use crate::engine::native::{Result, Throw};
use crate::sched::{self, Unstoppable};

static PLAIN_LOCKS: OnceLock<ffi::sqlite3_mutex_methods> = OnceLock::new();

thread_local! {
    /// How many of SQLite's locks this thread holds.
    static LOCKS_HELD: Cell<u32> = const { Cell::new(0) };
    static WHILE_LOCKED: Cell<Option<ManuallyDrop<Unstoppable>>> = const { Cell::new(None) };
}

/// Fails for a confined program if SQLite was started without the hooks, which only an embedder can have done.
pub fn ensure_installed(is_confined: bool) -> Result<()> {
    static HAS_HOOKS: OnceLock<bool> = OnceLock::new();
    if *sched::unstoppable(|| HAS_HOOKS.get_or_init(install)) || !is_confined {
        return Ok(());
    }
    let message =
        "node:sqlite cannot enforce limits or permissions, since the host program started SQLite first";
    Err(Throw::error("ERR_UNSUPPORTED_OPERATION", message))
}

fn install() -> bool {
    // SAFETY: each option gets the argument that it is documented to take, and SQLite copies the tables. SQLite
    // refuses the options once it has started.
    unsafe {
        let has_hooks = ffi::sqlite3_config(ffi::SQLITE_CONFIG_MALLOC, &memory::METHODS.0) == ffi::SQLITE_OK;
        if has_hooks {
            // The statistics would take a global lock for each allocation.
            ffi::sqlite3_config(ffi::SQLITE_CONFIG_MEMSTATUS, 0);
            // Asking for a static lock makes SQLite choose its implementation of locks, without starting.
            ffi::sqlite3_mutex_alloc(ffi::SQLITE_MUTEX_STATIC_MAIN);
            let mut plain: ffi::sqlite3_mutex_methods = std::mem::zeroed();
            ffi::sqlite3_config(ffi::SQLITE_CONFIG_GETMUTEX, &raw mut plain);
            PLAIN_LOCKS.get_or_init(|| plain);
            let methods = ffi::sqlite3_mutex_methods {
                xMutexEnter: Some(enter),
                xMutexTry: Some(try_enter),
                xMutexLeave: Some(leave),
                ..plain
            };
            ffi::sqlite3_config(ffi::SQLITE_CONFIG_MUTEX, &methods);
        }
        let unix = ffi::sqlite3_vfs_find(c"unix".as_ptr());
        vfs::register(unix);
        if has_hooks {
            syscalls::install(unix);
        }
        // The first random byte reads /dev/urandom, which a restricted program may not open.
        ffi::sqlite3_randomness(1, [0u8].as_mut_ptr().cast());
        has_hooks
    }
}

// Connections have no locks of their own, so each of SQLite's locks is one that other isolates may need. No signal
// may stop a thread that holds one.

unsafe extern "C" fn enter(lock: *mut ffi::sqlite3_mutex) {
    note_locked();
    // SAFETY: SQLite passes a lock that the plain implementation made.
    unsafe { plain_locks().xMutexEnter.unwrap()(lock) }
}

unsafe extern "C" fn try_enter(lock: *mut ffi::sqlite3_mutex) -> c_int {
    note_locked();
    // SAFETY: SQLite passes a lock that the plain implementation made.
    let status = unsafe { plain_locks().xMutexTry.unwrap()(lock) };
    if status != ffi::SQLITE_OK {
        note_unlocked();
    }
    status
}

unsafe extern "C" fn leave(lock: *mut ffi::sqlite3_mutex) {
    // SAFETY: SQLite passes a lock that the plain implementation made, and that this thread holds.
    unsafe { plain_locks().xMutexLeave.unwrap()(lock) };
    note_unlocked();
}

fn plain_locks() -> &'static ffi::sqlite3_mutex_methods {
    PLAIN_LOCKS.get().expect("the plain methods are saved before they are replaced")
}

fn note_locked() {
    if LOCKS_HELD.get() == 0 {
        WHILE_LOCKED.set(Some(ManuallyDrop::new(Unstoppable::new())));
    }
    LOCKS_HELD.set(LOCKS_HELD.get() + 1);
}

fn note_unlocked() {
    LOCKS_HELD.set(LOCKS_HELD.get() - 1);
    if LOCKS_HELD.get() == 0 {
        drop(WHILE_LOCKED.take().map(ManuallyDrop::into_inner));
    }
}
