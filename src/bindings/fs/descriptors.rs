//! The file descriptors that scripts may use: 0 to 2, and those that the program's scripts opened.
//!
//! A script sees the kernel's number, but reaches the file only through this table. So it cannot name
//! the netpoller or a socket. An operation holds a count on its file, and the last holder closes it, so
//! the kernel never reuses a number under an operation that is in flight.
//!
//! A restricted program has no 0 to 2, and numbers of its own: the kernel's would tell how busy the process is.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::sync::{Arc, LazyLock, Mutex};

use rustix::io::Errno;

use super::{Done, run, run_opening};
use crate::bindings::os_error::os_error;
use crate::bindings::permits::Target;
use crate::engine::budget::Seat;
use crate::engine::native::{IntoJs, Js, Result, Value};
use crate::engine::realm::{Realm, State};
use crate::permissions::{Access, Denied};
use crate::program::SharedState;
use crate::program::{IsolateInfo, Program};

/// Every isolate shares these, so they are never closed.
static STANDARD: LazyLock<[Arc<Open>; 3]> = LazyLock::new(|| {
    // SAFETY: a static is never dropped, so these never close what they do not own.
    let files = [0, 1, 2].map(|fd| unsafe { File::from_raw_fd(fd) });
    files.map(|file| Arc::new(Open { file, may_change: true, _seat: Seat::default() }))
});

/// One program's open files.
#[derive(Default)]
pub struct Descriptors(Mutex<Table>);

#[derive(Default)]
struct Table {
    entries: BTreeMap<i32, Entry>,
    /// The program has ended, though a worker may take a moment to notice.
    is_closed: bool,
}

struct Entry {
    open: Arc<Open>,
    /// The isolate whose end closes the file.
    owner: Option<u32>,
}

pub struct Open {
    pub file: File,
    /// The kernel lets a file's mode, owner and times be changed through any descriptor.
    may_change: bool,
    _seat: Seat,
}

impl SharedState for Descriptors {
    fn release(&self) {
        let closed = Table { entries: BTreeMap::new(), is_closed: true };
        let _closed_unlocked = std::mem::replace(&mut *self.0.lock().unwrap(), closed);
    }
}

pub fn get(js: &Js, fd: i32, access: Access) -> io::Result<Arc<Open>> {
    let program = &IsolateInfo::of(js).program;
    let denied = || Denied::file(access, format!("descriptor {fd}").as_ref()).into();
    if let 0..=2 = fd {
        return if program.permit.is_restricted() {
            Err(denied())
        } else {
            Ok(STANDARD[fd as usize].clone())
        };
    }
    let open = program
        .state
        .get_or_default::<Descriptors>()
        .0
        .lock()
        .unwrap()
        .entries
        .get(&fd)
        .ok_or(Errno::BADF)?
        .open
        .clone();
    if access == Access::Read || open.may_change { Ok(open) } else { Err(denied()) }
}

/// A `tracked` file is closed when this isolate ends.
pub fn open<'s>(
    js: &mut Js<'s, '_>,
    path: Target,
    flags: i32,
    mode: u32,
    tracked: bool,
    done: Done<'s>,
) -> Result<Value<'s>> {
    run_opening(js, done, move |seat| {
        let _seat = seat?;
        let (file, may_change) =
            path.open(flags, mode).map_err(|error| os_error(error, "open", Some(path.name())))?;
        Ok(Opened { open: Open { file, may_change, _seat }, tracked })
    })
}

pub fn close<'s>(js: &mut Js<'s, '_>, fd: i32, done: Done<'s>) -> Result<Value<'s>> {
    let entry = IsolateInfo::of(js)
        .program
        .state
        .get_or_default::<Descriptors>()
        .0
        .lock()
        .unwrap()
        .entries
        .remove(&fd);
    run(js, done, move || {
        match entry {
            Some(entry) => Arc::into_inner(entry.open).map_or(Ok(()), |open| close_checked(open.file)),
            None if (0..=2).contains(&fd) => Ok(()),
            None => Err(Errno::BADF.into()),
        }
        .map_err(|error| os_error(error, "close", None))
    })
}

/// Dropping a file hides the error, which is where a network file system reports a failed write.
fn close_checked(file: File) -> io::Result<()> {
    // SAFETY: the file has given up the descriptor, and nothing else has it.
    if unsafe { libc::close(file.into_raw_fd()) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Enters the table only when a script receives it, so a file that is opened for a dead isolate is closed.
struct Opened {
    open: Open,
    tracked: bool,
}

impl<'s> IntoJs<'s> for Opened {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        let (info, realm) = (IsolateInfo::of(js), Realm::of(js));
        if realm.find::<Owner>().is_none() {
            realm.insert(Owner { program: info.program.clone(), thread_id: info.thread_id });
        }
        let mut table = info.program.state.get_or_default::<Descriptors>().0.lock().unwrap();
        let is_free = |fd: &i32| !table.entries.contains_key(fd);
        let own_number = info.program.permit.is_restricted().then(|| (3..).find(is_free)).flatten();
        let fd = own_number.unwrap_or(self.open.file.as_raw_fd());
        if !table.is_closed {
            let owner = self.tracked.then_some(info.thread_id);
            table.entries.insert(fd, Entry { open: Arc::new(self.open), owner });
        }
        drop(table);
        fd.into_js(js)
    }
}

/// An isolate that has opened a file.
struct Owner {
    program: Arc<Program>,
    thread_id: u32,
}

impl State for Owner {
    fn release(&self) {
        let is_own = |_: &i32, entry: &mut Entry| entry.owner == Some(self.thread_id);
        let _closed_unlocked: Vec<_> = self
            .program
            .state
            .get_or_default::<Descriptors>()
            .0
            .lock()
            .unwrap()
            .entries
            .extract_if(.., is_own)
            .collect();
    }
}
