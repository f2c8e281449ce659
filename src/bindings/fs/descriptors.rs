//! The file descriptors that scripts may use: 0 to 2, those that the process inherited, and those that the program's
//! scripts opened.
//!
//! A script sees the kernel's number, but reaches the file only through this table, so a script cannot name the
//! netpoller or a socket. An operation holds a reference to its file, and the last reference closes the file, so
//! the kernel never reuses a number while an operation is in flight.
//!
//! A restricted program cannot use 0 to 2, and gets descriptor numbers of its own, because the kernel's numbers
//! would reveal how busy the process is.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, OwnedFd};
use std::sync::{Arc, LazyLock};

use rustix::io::Errno;

use super::{Done, run, run_opening};
use crate::bindings::os_error::os_error;
use crate::bindings::permits::ScriptPath;
use crate::engine::budget::QuotaPermit;
use crate::engine::native::{IntoJs, Js, Resource, Result, Value};
use crate::engine::realm::{Realm, RealmState};
use crate::permissions::{Access, Denied};
use crate::program::SharedState;
use crate::program::{IsolateInfo, Program};
use crate::sched::UnstoppableMutex;

/// Standard input, output and error. Every isolate shares these files, so they are never closed.
static STANDARD: LazyLock<[Arc<OpenFile>; 3]> = LazyLock::new(|| {
    // SAFETY: a `File` must not close a descriptor that it does not own. These files are in a static, which is
    // never dropped.
    let files = [0, 1, 2].map(|fd| unsafe { File::from_raw_fd(fd) });
    files.map(|file| Arc::new(OpenFile { file, may_change: true, _quota_permit: QuotaPermit::default() }))
});

/// One program's open files.
#[derive(Default)]
pub struct Descriptors(UnstoppableMutex<DescriptorTable>);

#[derive(Default)]
struct DescriptorTable {
    entries: BTreeMap<i32, DescriptorEntry>,
    /// The program has ended, though a worker may take a moment to notice.
    is_closed: bool,
}

struct DescriptorEntry {
    open: Arc<OpenFile>,
    /// The isolate whose end closes the file.
    owner: Option<u32>,
}

pub struct OpenFile {
    pub file: File,
    /// Whether the script may change the file. Checked here because the kernel lets a file's mode, owner and times
    /// be changed through any descriptor.
    may_change: bool,
    _quota_permit: QuotaPermit,
}

impl SharedState for Descriptors {
    fn release(&self) {
        let closed = DescriptorTable { entries: BTreeMap::new(), is_closed: true };
        let _closed_unlocked = std::mem::replace(&mut *self.0.lock(), closed);
    }
}

impl Descriptors {
    /// Enters a descriptor that the parent process passed on. Only those lack `FD_CLOEXEC`, until they are claimed.
    fn claim_if_inherited(&self, program: &Program, fd: i32) {
        static CLAIMING: UnstoppableMutex<()> = UnstoppableMutex::new(());
        if fd < 3 || program.permit.is_restricted() || self.0.lock().entries.contains_key(&fd) {
            return;
        }
        let claiming = CLAIMING.lock();
        // SAFETY: `fcntl` takes only numbers. A descriptor without the flag has no owner in this process, and setting
        // the flag under the lock gives it just one.
        let file = unsafe {
            if libc::fcntl(fd, libc::F_GETFD) != 0 {
                return;
            }
            libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC);
            File::from_raw_fd(fd)
        };
        drop(claiming);
        let open = Arc::new(OpenFile { file, may_change: true, _quota_permit: QuotaPermit::default() });
        self.0.lock().entries.insert(fd, DescriptorEntry { open, owner: None });
    }
}

/// A copy of one of the script's descriptors, to give to a child process or to make a socket of.
pub fn duplicate_descriptor(js: &Js, fd: i32) -> io::Result<OwnedFd> {
    Ok(get(js, fd, Access::Read)?.file.try_clone()?.into())
}

pub fn get(js: &Js, fd: i32, access: Access) -> io::Result<Arc<OpenFile>> {
    let program = &IsolateInfo::of(js).program;
    let denied = || Denied::file(access, format!("descriptor {fd}").as_ref()).into();
    if let 0..=2 = fd {
        return if program.permit.is_restricted() {
            Err(denied())
        } else if let Some(nested) = &program.startup.nested {
            let file = std::os::fd::OwnedFd::from(nested.stream(fd).try_clone()?).into();
            Ok(Arc::new(OpenFile { file, may_change: true, _quota_permit: QuotaPermit::default() }))
        } else {
            Ok(STANDARD[fd as usize].clone())
        };
    }
    let descriptors = program.state.get_or_default::<Descriptors>();
    descriptors.claim_if_inherited(program, fd);
    let open = descriptors.0.lock().entries.get(&fd).ok_or(Errno::BADF)?.open.clone();
    if access == Access::Read || open.may_change { Ok(open) } else { Err(denied()) }
}

/// A `tracked` file is closed when this isolate ends.
pub fn open<'s>(
    js: &mut Js<'s, '_>,
    path: ScriptPath,
    flags: i32,
    mode: u32,
    tracked: bool,
    done: Done<'s>,
) -> Result<Value<'s>> {
    run_opening(js, done, move |quota_permit| {
        let _quota_permit = quota_permit?;
        let (file, may_change) =
            path.open(flags, mode).map_err(|error| os_error(error, "open", Some(path.name())))?;
        Ok(Opened { open: Arc::new(OpenFile { file, may_change, _quota_permit }), tracked })
    })
}

pub fn close<'s>(js: &mut Js<'s, '_>, fd: i32, done: Done<'s>) -> Result<Value<'s>> {
    let program = &IsolateInfo::of(js).program;
    let descriptors = program.state.get_or_default::<Descriptors>();
    descriptors.claim_if_inherited(program, fd);
    let entry = descriptors.0.lock().entries.remove(&fd);
    run(js, done, move || {
        match entry {
            Some(entry) => Arc::into_inner(entry.open).map_or(Ok(()), |open| close_checked(open.file)),
            None if (0..=2).contains(&fd) => Ok(()),
            None => Err(Errno::BADF.into()),
        }
        .map_err(|error| os_error(error, "close", None))
    })
}

/// Holds a file on its way to another isolate, in a message. A file that never arrives is closed when this is dropped.
#[derive(Default)]
pub struct FileTransit(UnstoppableMutex<Option<Arc<OpenFile>>>);

pub fn new_transit(_: &mut Js) -> Result<Resource<FileTransit>> {
    Ok(Resource::new(FileTransit::default()))
}

/// Moves a file from the program's table into `transit`.
pub fn detach(js: &mut Js, fd: i32, transit: Resource<FileTransit>) -> Result<()> {
    let entry =
        IsolateInfo::of(js).program.state.get_or_default::<Descriptors>().0.lock().entries.remove(&fd);
    let _closed_unlocked = std::mem::replace(&mut *transit.0.0.lock(), entry.map(|entry| entry.open));
    Ok(())
}

/// Moves the file in `transit` back into the table, as a file that is closed when this isolate ends.
pub fn attach(_: &mut Js, transit: Resource<FileTransit>) -> Result<Option<Opened>> {
    Ok(transit.0.0.with(Option::take).map(|open| Opened { open, tracked: true }))
}

/// Closes a file and returns the error, which `drop` would hide. A network file system may report a failed write
/// only on close.
fn close_checked(file: File) -> io::Result<()> {
    // SAFETY: the file has given up the descriptor, and nothing else has it.
    if unsafe { libc::close(file.into_raw_fd()) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// A newly opened file. The file enters the table only when a script receives it, so a file opened for an isolate
/// that has ended is closed.
pub struct Opened {
    open: Arc<OpenFile>,
    tracked: bool,
}

impl<'s> IntoJs<'s> for Opened {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        let info = IsolateInfo::of(js);
        let realm = Realm::of(js);
        if realm.find::<FileOwner>().is_none() {
            realm.insert(FileOwner { program: info.program.clone(), thread_id: info.thread_id });
        }
        let mut table = info.program.state.get_or_default::<Descriptors>().0.lock();
        let is_free = |fd: &i32| !table.entries.contains_key(fd);
        let own_number = if info.program.permit.is_restricted() { (3..).find(is_free) } else { None };
        let fd = own_number.unwrap_or(self.open.file.as_raw_fd());
        if !table.is_closed {
            let owner = self.tracked.then_some(info.thread_id);
            table.entries.insert(fd, DescriptorEntry { open: self.open, owner });
        }
        drop(table);
        fd.into_js(js)
    }
}

/// The state of an isolate that has opened a file. Closes the isolate's tracked files when the isolate ends.
struct FileOwner {
    program: Arc<Program>,
    thread_id: u32,
}

impl RealmState for FileOwner {
    fn release(&self) {
        let is_own = |_: &i32, entry: &mut DescriptorEntry| entry.owner == Some(self.thread_id);
        let descriptors = self.program.state.get_or_default::<Descriptors>();
        let _closed_unlocked: Vec<_> = descriptors.0.lock().entries.extract_if(.., is_own).collect();
    }
}
