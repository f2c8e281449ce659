//! The file system as a restricted program sees it.
//!
//! A path is first turned into one without links or `..`, and that is compared with the granted trees. It is
//! then opened without following links, so a link that appears in between makes the call fail, and all
//! else is done through the descriptor. Nothing outside the trees is ever asked about, so no error can tell
//! what is there. Rejected: `RESOLVE_BENEATH`, which refuses a link from one granted tree into another.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};
use std::sync::RwLock;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use super::grants::{self, Grant, MAX_LINKS, PathCursor};
use super::open::open_exactly;
use super::{Denied, Permissions};

/// Bounds the work for one path, which links can make much longer than it looks.
const MAX_STEPS: usize = 512;

/// The set-user-ID and set-group-ID bits, with which a file that a program creates would run as the server's user.
pub const SET_ID_BITS: u32 = libc::S_ISUID | libc::S_ISGID;

/// What a program wants to do at a path.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    /// To create an entry that may be a link. This is refused at the root of a granted tree, because a link there
    /// would decide what the next program is granted.
    Link,
}

/// Whether a link at the end of a path stands for its target.
#[derive(Clone, Copy, PartialEq)]
pub enum FinalLink {
    Follow,
    Keep,
}

/// Checks and opens paths for one restricted program.
pub struct Files {
    grants: Vec<Grant>,
    hidden: Vec<Grant>,
    /// The real path of the program's current directory. `None` means the program's home.
    cwd: RwLock<Option<PathBuf>>,
}

/// A path by which a system call reaches exactly the file that was checked. The path is valid while this value lives.
pub struct CheckedPath {
    pub path: PathBuf,
    _pin: Option<File>,
}

impl CheckedPath {
    pub(super) fn unchecked(path: &Path) -> Self {
        Self { path: path.to_owned(), _pin: None }
    }

    fn pinned(pin: File) -> Self {
        Self { path: format!("/proc/thread-self/fd/{}", pin.as_raw_fd()).into(), _pin: Some(pin) }
    }
}

impl Files {
    pub fn new(permissions: &Permissions) -> Self {
        Self {
            grants: grants::follow_all(permissions),
            hidden: permissions
                .hidden
                .iter()
                .map(|path| grants::follow(&permissions.home.join(path), false))
                .collect(),
            cwd: RwLock::default(),
        }
    }

    pub fn home(&self) -> &Path {
        &self.grants[0].real
    }

    /// Where relative paths start.
    pub fn cwd(&self) -> PathBuf {
        self.cwd.read().unwrap().as_deref().unwrap_or(self.home()).into()
    }

    /// Changes the current directory to any folder that the program may read. No other program is affected.
    pub fn change_cwd(&self, path: &Path) -> io::Result<()> {
        let (real, folder) = self.find(path)?;
        if !folder.metadata()?.is_dir() {
            return Err(Errno::NOTDIR.into());
        }
        *self.cwd.write().unwrap() = Some(real);
        Ok(())
    }

    /// The granted folders that are named `node_modules`.
    pub fn shared_modules(&self) -> impl Iterator<Item = &Path> {
        let is_modules =
            |grant: &&Grant| [&grant.name, &grant.real].iter().any(|path| path.ends_with("node_modules"));
        self.grants[1..].iter().filter(is_modules).map(|grant| grant.name.as_path())
    }

    /// The real path of a file that may be read, and a descriptor that is good only for its metadata.
    pub fn find(&self, path: &Path) -> io::Result<(PathBuf, File)> {
        self.reach(path, Access::Read, FinalLink::Follow, pin)
    }

    /// Checks `path`, and returns a path to pass to a system call. With `FinalLink::Keep`, the file need not exist,
    /// and that system call must not follow a link.
    pub fn locate(&self, path: &Path, access: Access, last: FinalLink) -> io::Result<CheckedPath> {
        if last == FinalLink::Follow {
            return Ok(CheckedPath::pinned(self.reach(path, access, last, pin)?.1));
        }
        // The name is passed on without its slash, which would make the kernel follow a link.
        let last = if names_folder(path) { FinalLink::Follow } else { FinalLink::Keep };
        let pin_parent = |real: &Path| {
            if last == FinalLink::Follow
                && let Err(error) = pin(real)
                && error.kind() != ErrorKind::NotFound
            {
                return Err(error);
            }
            pin(real.parent().unwrap_or(real))
        };
        let (real, parent) = self.reach(path, access, last, pin_parent)?;
        // Renaming what leads to a hidden tree would bring the tree into view, or put another in its place.
        if access != Access::Read && self.hidden.iter().any(|tree| tree.is_reached_by(&real)) {
            return Err(denied(path, access));
        }
        let mut place = CheckedPath::pinned(parent);
        place.path.push(real.file_name().unwrap_or(".".as_ref()));
        Ok(place)
    }

    /// Opens a regular file or a folder, and tells whether the program may change it.
    pub fn open(&self, path: &Path, flags: OFlags, mode: u32) -> io::Result<(File, bool)> {
        let changes =
            OFlags::ACCMODE | OFlags::CREATE | OFlags::TRUNC | OFlags::TMPFILE.difference(OFlags::DIRECTORY);
        let access = if flags.intersects(changes) { Access::Write } else { Access::Read };
        let keeps_link = flags.contains(OFlags::NOFOLLOW) || flags.contains(OFlags::CREATE | OFlags::EXCL);
        let last = if keeps_link && !names_folder(path) { FinalLink::Keep } else { FinalLink::Follow };
        let creates = flags.contains(OFlags::CREATE) || flags.contains(OFlags::TMPFILE);
        let mode = Mode::from_bits_truncate(if creates { mode & 0o7777 & !SET_ID_BITS } else { 0 });

        let is_special = |file: &File| file.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir());
        let open_plain = |real: &Path| {
            // Opening a device can have side effects, so check the file's type first. `NONBLOCK` and `NOCTTY` cover a
            // file that is swapped between the check and the open.
            if pin(real).is_ok_and(|file| is_special(&file)) {
                return Err(denied(path, access));
            }
            let file = open_exactly(real, flags | OFlags::NONBLOCK | OFlags::NOCTTY, mode)?;
            if is_special(&file) { Err(denied(path, access)) } else { Ok(file) }
        };
        let (real, file) = self.reach(path, access, last, open_plain)?;
        Ok((file, self.allows(&real, Access::Write)))
    }

    /// Refuses a link target that could point out of the granted trees, wherever the link is later moved. Other
    /// software, such as a backup, follows the links that a program makes.
    pub fn check_link_target(&self, target: &Path) -> io::Result<()> {
        let is_outside = || self.find(target).is_err_and(|error| error.kind() != ErrorKind::NotFound);
        if has_parent_step(target) || target.is_absolute() && is_outside() {
            return Err(denied(format!("a link to {}", target.display()).as_ref(), Access::Link));
        }
        Ok(())
    }

    /// Whether a path outside the granted trees is on the way to one of those trees.
    pub fn leads_to_grant(&self, path: &Path) -> bool {
        self.grants.iter().any(|grant| grant.is_reached_by(path))
    }

    /// The names of the hidden trees that are directly in a folder.
    pub fn hidden_names_in(&self, folder: &Path) -> Vec<OsString> {
        if self.hidden.is_empty() {
            return Vec::new();
        }
        let Ok((folder, _)) = self.find(folder) else { return Vec::new() };
        let inside = self.hidden.iter().filter(|tree| tree.real.parent() == Some(&folder));
        inside.filter_map(|tree| Some(tree.real.file_name()?.into())).collect()
    }

    /// Calls `open` with the real path, if that is permitted. `open` must fail with `ELOOP` on a link.
    fn reach<T>(
        &self,
        path: &Path,
        access: Access,
        last: FinalLink,
        open: impl Fn(&Path) -> io::Result<T>,
    ) -> io::Result<(PathBuf, T)> {
        match path.as_os_str().len() {
            0 => return Err(Errno::NOENT.into()),
            length if length >= libc::PATH_MAX as usize => return Err(Errno::NAMETOOLONG.into()),
            _ => {}
        }
        let attempt = |real: PathBuf| {
            let opened = if names_folder(path) { open(&real.join("")) } else { open(&real) }?;
            io::Result::Ok((real, opened))
        };
        // Most paths are real as they stand, and take one system call.
        let absolute = if path.is_absolute() { path.into() } else { self.cwd().join(path) };
        if !has_parent_step(path) && self.allows(&absolute, access) {
            match attempt(absolute.components().collect()) {
                Err(error) if error.raw_os_error() == Some(libc::ELOOP) => {}
                outcome => return outcome,
            }
        }
        let real = self.walk(&absolute, last)?.filter(|real| self.allows(real, access));
        attempt(real.ok_or_else(|| denied(path, access))?)
    }

    /// Follows links and `..` as the kernel would. Returns `None` if a step is neither in a granted tree nor on the
    /// way to one.
    fn walk(&self, absolute: &Path, last: FinalLink) -> io::Result<Option<PathBuf>> {
        let mut cursor = PathCursor::new(absolute);
        for _ in 0..MAX_STEPS {
            let Some(step) = cursor.pending.pop() else { return Ok(Some(cursor.real)) };
            if step == ".." {
                cursor.real.pop();
                continue;
            }
            cursor.real.push(step);
            let is_last = cursor.pending.is_empty();
            let target = if !self.allows(&cursor.real, Access::Read) {
                if !self.leads_to_grant(&cursor.real) {
                    return Ok(None);
                }
                let mut detours = self.grants.iter().flat_map(|grant| &grant.detours);
                detours.find(|(detour, _)| *detour == cursor.real).and_then(|(_, target)| target.clone())
            } else if is_last && last == FinalLink::Keep {
                None
            } else {
                link_target(&cursor.real, is_last)?
            };
            match target {
                Some(_) if cursor.links == MAX_LINKS => return Err(Errno::LOOP.into()),
                Some(target) => cursor.take_link(&target),
                None => {}
            }
        }
        Err(Errno::NAMETOOLONG.into())
    }

    fn allows(&self, real: &Path, access: Access) -> bool {
        let covers = |grant: &Grant| match access {
            Access::Read => real.starts_with(&grant.real),
            Access::Write => grant.is_writable && real.starts_with(&grant.real),
            Access::Link => grant.is_writable && real.starts_with(&grant.real) && real != grant.real,
        };
        let home = self.home();
        let is_reading_home = || access == Access::Read && real.starts_with(home);
        let hides = |tree: &Grant| {
            real.starts_with(&tree.real) && !(home.starts_with(&tree.real) && is_reading_home())
        };
        // /proc shows the memory, the environment and the descriptors of every program in the process.
        !real.starts_with("/proc") && self.grants.iter().any(covers) && !self.hidden.iter().any(hides)
    }
}

/// The target of `real`, if `real` is a link. Only the last step of a path may be missing, or be anything but a
/// folder or a link.
fn link_target(real: &Path, is_last: bool) -> io::Result<Option<PathBuf>> {
    let file = match open_exactly(real, OFlags::PATH | OFlags::NOFOLLOW, Mode::empty()) {
        Err(error) if is_last && error.kind() == ErrorKind::NotFound => return Ok(None),
        file => file?,
    };
    let kind = file.metadata()?.file_type();
    if kind.is_symlink() {
        let target = rustix::fs::readlinkat(&file, "", Vec::new())?;
        return Ok(Some(OsString::from_vec(target.into_bytes()).into()));
    }
    if is_last || kind.is_dir() { Ok(None) } else { Err(Errno::NOTDIR.into()) }
}

/// Opens an `O_PATH` descriptor, which keeps naming the same file whatever happens to the path.
fn pin(real: &Path) -> io::Result<File> {
    open_exactly(real, OFlags::PATH, Mode::empty())
}

fn has_parent_step(path: &Path) -> bool {
    path.components().any(|step| step == Component::ParentDir)
}

fn names_folder(path: &Path) -> bool {
    matches!(
        path.as_os_str().as_encoded_bytes().rsplit(|&byte| byte == b'/').next(),
        Some(b"" | b"." | b"..")
    )
}

fn denied(path: &Path, access: Access) -> io::Error {
    Denied::file(access, path).into()
}
