//! The file descriptors that scripts may use: 0 to 2, and those that the program's scripts opened.
//!
//! A script sees the kernel's number, but reaches the file only through this table. So it cannot name
//! the netpoller or a socket. An operation holds a count on its file, and the last holder closes it, so
//! the kernel never reuses a number under an operation that is in flight.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, retry_on_intr};

use super::{Done, run, run_at};
use crate::bindings::os_error::os_error;
use crate::bindings::program::{Member, Program};
use crate::engine::native::{IntoJs, Js, Result, Value};
use crate::engine::realm::{Realm, State};

/// Every isolate shares these, so they are never closed.
static STANDARD: LazyLock<[Arc<File>; 3]> = LazyLock::new(|| {
    // SAFETY: a static is never dropped, so these never close what they do not own.
    [0, 1, 2].map(|fd| Arc::new(unsafe { File::from_raw_fd(fd) }))
});

/// One program's open files, by number.
#[derive(Default)]
pub struct Descriptors(Mutex<BTreeMap<i32, Entry>>);

struct Entry {
    file: Arc<File>,
    /// The isolate whose end closes the file.
    owner: Option<u32>,
}

pub fn get(js: &Js, fd: i32) -> io::Result<Arc<File>> {
    if let 0..=2 = fd {
        return Ok(STANDARD[fd as usize].clone());
    }
    let file = Member::of(js).program.descriptors.0.lock().unwrap().get(&fd).map(|entry| entry.file.clone());
    Ok(file.ok_or(Errno::BADF)?)
}

/// A `tracked` file is closed when this isolate ends.
pub fn open<'s>(
    js: &mut Js<'s, '_>,
    path: PathBuf,
    flags: i32,
    mode: u32,
    tracked: bool,
    done: Done<'s>,
) -> Result<Value<'s>> {
    run_at(js, path, "open", done, move |path| Ok(Opened { file: open_file(path, flags, mode)?, tracked }))
}

pub fn open_file(path: &Path, flags: i32, mode: u32) -> io::Result<File> {
    let flags = OFlags::from_bits_retain(flags as u32) | OFlags::CLOEXEC;
    Ok(retry_on_intr(|| rustix::fs::open(path, flags, Mode::from_bits_retain(mode)))?.into())
}

pub fn close<'s>(js: &mut Js<'s, '_>, fd: i32, done: Done<'s>) -> Result<Value<'s>> {
    let entry = Member::of(js).program.descriptors.0.lock().unwrap().remove(&fd);
    run(js, done, move || {
        match entry {
            Some(entry) => Arc::into_inner(entry.file).map_or(Ok(()), close_checked),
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
    file: File,
    tracked: bool,
}

impl<'s> IntoJs<'s> for Opened {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        let (member, realm, fd) = (Member::of(js), Realm::of(js), self.file.as_raw_fd());
        if realm.find::<Owner>().is_none() {
            realm.insert(Owner { program: member.program.clone(), thread_id: member.thread_id });
        }
        let entry = Entry { file: Arc::new(self.file), owner: self.tracked.then_some(member.thread_id) };
        member.program.descriptors.0.lock().unwrap().insert(fd, entry);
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
        let _closed_unlocked: Vec<_> =
            self.program.descriptors.0.lock().unwrap().extract_if(.., is_own).collect();
    }
}
