//! The system calls by which SQLite reaches files. For a confined program they go through its `Permit` and count
//! against its budget, as those of `node:fs` do. So it does not matter which feature of SQLite asks for a file.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, OsStr, c_char, c_int};
use std::io;
use std::os::fd::IntoRawFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use rusqlite::ffi;

use super::call::{SqlCall, with_call};
use super::mappings;
use crate::engine::budget::{Counted, QuotaPermit};
use crate::permissions::{Access, Denied, FinalLink};
use crate::sched::UnstoppableMutex;

/// The descriptors that were opened for confined programs. One can outlast its connection: closing it would drop the
/// whole process's locks on the file, so SQLite keeps it while another connection holds one.
static DESCRIPTORS: UnstoppableMutex<BTreeMap<c_int, SqlDescriptor>> = UnstoppableMutex::new(BTreeMap::new());

struct SqlDescriptor {
    may_change: bool,
    _quota_permit: QuotaPermit,
}

/// # Safety
/// `unix` must be SQLite's VFS of that name, whose table of system calls all its relatives share.
pub unsafe fn install(unix: *mut ffi::sqlite3_vfs) {
    // `mkdir` and `rmdir` serve only a VFS that a confined program cannot choose.
    let hooks: [(&CStr, *const ()); 12] = [
        (c"open", open as _),
        (c"close", close as _),
        (c"access", access as _),
        (c"getcwd", getcwd as _),
        (c"stat", stat as _),
        (c"lstat", lstat as _),
        (c"readlink", readlink as _),
        (c"unlink", unlink as _),
        (c"fchmod", fchmod as _),
        (c"fchown", fchown as _),
        (c"mmap", mappings::map as _),
        (c"munmap", mappings::unmap as _),
    ];
    for (name, hook) in hooks {
        // SAFETY: each hook has the signature of the system call that it replaces, to which SQLite casts it back.
        let status = unsafe {
            let hook = std::mem::transmute::<*const (), unsafe extern "C" fn()>(hook);
            (*unix).xSetSystemCall.unwrap()(unix, name.as_ptr(), Some(hook))
        };
        assert_eq!(status, ffi::SQLITE_OK, "SQLite lets {name:?} be replaced");
    }
}

/// Calls `hook` if the thread is in a call of a confined program.
pub fn if_confined<T>(hook: impl FnOnce(&SqlCall) -> T) -> Option<T> {
    with_call(|call| call.connection.is_confined().then(|| hook(call))).flatten()
}

unsafe extern "C" fn open(name: *const c_char, flags: c_int, mode: c_int) -> c_int {
    let open_checked = |call: &SqlCall| {
        let quota_permit = call.connection.budget.as_ref().map(|budget| budget.take(Counted::Files));
        let _quota_permit = quota_permit.transpose().map(Option::unwrap_or_default).map_err(|why| {
            call.note_refusal(why);
            io::Error::from_raw_os_error(libc::EMFILE)
        })?;
        // SAFETY: SQLite passes a name that ends in a zero byte.
        let opened = call.connection.permit.open(unsafe { path_of(name) }, flags, mode as u32);
        let (file, may_change) = opened.inspect_err(|error| note_denial(call, error))?;
        let descriptor = file.into_raw_fd();
        DESCRIPTORS.with(|open| open.insert(descriptor, SqlDescriptor { may_change, _quota_permit }));
        Ok(descriptor)
    };
    // SAFETY: the arguments are SQLite's own for this system call.
    if_confined(open_checked).map_or_else(|| unsafe { libc::open(name, flags, mode) }, to_status)
}

unsafe extern "C" fn close(descriptor: c_int) -> c_int {
    let _counted_until_closed = DESCRIPTORS.with(|open| open.remove(&descriptor));
    // SAFETY: SQLite owns the descriptor.
    unsafe { libc::close(descriptor) }
}

unsafe extern "C" fn access(name: *const c_char, mode: c_int) -> c_int {
    let need = if mode & libc::W_OK == 0 { Access::Read } else { Access::Write };
    // SAFETY: the arguments are SQLite's own for this system call.
    to_status(unsafe { at(name, need, FinalLink::Follow, |name| libc::access(name, mode)) })
}

unsafe extern "C" fn stat(name: *const c_char, facts: *mut libc::stat) -> c_int {
    // SAFETY: the arguments are SQLite's own for this system call, and `facts` is written only after a success.
    unsafe {
        let stat_with = |need| at(name, need, FinalLink::Follow, |name| libc::stat(name, facts));
        to_status(stat_with(Access::Write).or_else(|error| {
            if Denied::of(&error).is_none() {
                return Err(error);
            }
            // SQLite looks by device and inode for a descriptor that it has kept, and takes that without opening the
            // file. Another program may have opened it for writing, so this one must find none.
            stat_with(Access::Read).inspect(|_| (*facts).st_dev = 0)
        }))
    }
}

/// SQLite asks about each step of a path, to resolve its links. A step that the program may not see counts as missing,
/// which SQLite passes over. The path is checked when it is opened.
unsafe extern "C" fn lstat(name: *const c_char, facts: *mut libc::stat) -> c_int {
    // SAFETY: the arguments are SQLite's own for this system call.
    let outcome = unsafe { at(name, Access::Read, FinalLink::Keep, |name| libc::lstat(name, facts)) };
    to_status(outcome.map_err(|error| match Denied::of(&error) {
        Some(_) => io::Error::from_raw_os_error(libc::ENOENT),
        None => error,
    }))
}

unsafe extern "C" fn readlink(name: *const c_char, target: *mut c_char, room: usize) -> isize {
    // SAFETY: the arguments are SQLite's own for this system call.
    let outcome = unsafe {
        at(name, Access::Read, FinalLink::Keep, |name| libc::readlink(name, target, room) as c_int)
    };
    to_status(outcome) as isize
}

unsafe extern "C" fn unlink(name: *const c_char) -> c_int {
    // SAFETY: the arguments are SQLite's own for this system call.
    let outcome = unsafe { at(name, Access::Write, FinalLink::Keep, |name| libc::unlink(name)) };
    to_status(outcome.inspect_err(|error| _ = with_call(|call| note_denial(call, error))))
}

unsafe extern "C" fn getcwd(buffer: *mut c_char, room: usize) -> *mut c_char {
    let own = with_call(|call| call.connection.permit.cwd()).flatten();
    // SAFETY: SQLite passes a buffer of `room` bytes, and the name is copied only if it fits with its zero byte.
    unsafe {
        match own.map(|path| path.into_os_string().into_vec()) {
            None => libc::getcwd(buffer, room),
            Some(name) if name.len() >= room => std::ptr::null_mut(),
            Some(name) => {
                buffer.copy_from_nonoverlapping(name.as_ptr().cast(), name.len());
                buffer.add(name.len()).write(0);
                buffer
            }
        }
    }
}

extern "C" fn fchmod(descriptor: c_int, mode: libc::mode_t) -> c_int {
    // SAFETY: the call takes no pointer.
    if may_change(descriptor) { unsafe { libc::fchmod(descriptor, mode) } } else { fail(libc::EPERM) }
}

extern "C" fn fchown(descriptor: c_int, user: libc::uid_t, group: libc::gid_t) -> c_int {
    let may_give = with_call(|call| call.connection.permit.check_owner(user, group).is_ok()).unwrap_or(true);
    if !may_give || !may_change(descriptor) {
        return fail(libc::EPERM);
    }
    // SAFETY: the call takes no pointer.
    unsafe { libc::fchown(descriptor, user, group) }
}

fn may_change(descriptor: c_int) -> bool {
    DESCRIPTORS.with(|open| open.get(&descriptor).is_none_or(|entry| entry.may_change))
}

/// Makes a system call on a path, which is checked first if the program is restricted.
///
/// # Safety
/// `name` must end in a zero byte.
unsafe fn at(
    name: *const c_char,
    need: Access,
    last: FinalLink,
    system_call: impl FnOnce(*const c_char) -> c_int,
) -> io::Result<c_int> {
    // SAFETY: the caller guarantees the zero byte.
    let path = unsafe { path_of(name) };
    let checked = if_confined(|call| call.connection.permit.locate(path, need, last)).transpose()?;
    let checked_name =
        checked.as_ref().map(|place| CString::new(place.path.as_os_str().as_bytes())).transpose()?;
    match system_call(checked_name.as_deref().map_or(name, CStr::as_ptr)) {
        ..0 => Err(io::Error::last_os_error()),
        result => Ok(result),
    }
}

fn note_denial(call: &SqlCall, error: &io::Error) {
    let Some(denied) = Denied::of(error) else { return };
    call.note_refusal(denied.clone().into());
    // SQLite falls back to reading a database that it cannot write, and fails only at the first change.
    if denied.permission == crate::permissions::Permission::FileSystemWrite {
        call.connection.denied_write.with(|latest| *latest = Some(denied.clone()));
    }
}

fn to_status(outcome: io::Result<c_int>) -> c_int {
    outcome.map_err(|error| error.raw_os_error().unwrap_or(libc::EACCES)).unwrap_or_else(fail)
}

/// Sets `errno`, and returns what a failed system call does.
pub fn fail(errno: c_int) -> c_int {
    // SAFETY: the address is that of this thread's `errno`.
    unsafe { *libc::__errno_location() = errno };
    -1
}

/// # Safety
/// `name` must end in a zero byte, and outlive the result.
unsafe fn path_of<'a>(name: *const c_char) -> &'a Path {
    // SAFETY: the caller guarantees both.
    OsStr::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes()).as_ref()
}
