//! Opens a path without following a link in any of its steps.
//!
//! `openat2` does that in one call, but Linux before 5.6 lacks it, systemd's `DynamicUser` and
//! `RestrictSUIDSGID` make it fail with `ENOSYS`, and old container runtimes with `EPERM`. Then each step is
//! opened from the descriptor of the step before, with `O_NOFOLLOW`. The kernel is never given more than one
//! name, so a link that appears at any moment is not followed.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags, fstat, openat, openat2, statat};
use rustix::io::{Errno, Result, retry_on_intr};

/// Fails with `ELOOP` on a link, unless the link is the last step and `flags` are `O_PATH | O_NOFOLLOW`.
pub fn open_exactly(path: &Path, flags: OFlags, mode: Mode) -> io::Result<File> {
    let flags = flags | OFlags::CLOEXEC;
    let opened = match retry_on_intr(|| openat2(CWD, path, flags, mode, ResolveFlags::NO_SYMLINKS)) {
        // If the `EPERM` was about the file and not about `openat2`, the fallback fails in the same way.
        Err(Errno::NOSYS | Errno::PERM) => open_by_steps(path, flags, mode),
        opened => opened,
    };
    Ok(opened?.into())
}

fn open_by_steps(path: &Path, flags: OFlags, mode: Mode) -> Result<OwnedFd> {
    // `openat2` refuses extra flags with `O_PATH`, and a path that is too long. `openat` would ignore the flags and
    // never see the whole path, so both are checked here.
    let path_flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    if flags.contains(OFlags::PATH) && !path_flags.contains(flags) {
        return Err(Errno::INVAL);
    }
    let bytes = path.as_os_str().as_bytes();
    if bytes.len() >= libc::PATH_MAX as usize {
        return Err(Errno::NAMETOOLONG);
    }
    let mut steps = path.iter();
    let last = steps.next_back().ok_or(Errno::NOENT)?;
    let mut folder: Option<OwnedFd> = None;
    for step in steps {
        let parent = folder.as_ref().map_or(CWD, AsFd::as_fd);
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        folder = Some(open_step(parent, step.as_ref(), flags, Mode::empty())?);
    }
    let parent = folder.as_ref().map_or(CWD, AsFd::as_fd);
    match bytes.ends_with(b"/") {
        false => open_step(parent, last.as_ref(), flags, mode),
        true if flags.contains(OFlags::CREATE) => Err(Errno::ISDIR),
        // The slash is left off, since with it the kernel follows a link in spite of `O_NOFOLLOW`.
        true => open_step(parent, last.as_ref(), (flags | OFlags::DIRECTORY) - OFlags::NOFOLLOW, mode),
    }
}

/// Opens one name with `O_NOFOLLOW`. Unless the caller set that flag too, a link always gives `ELOOP`, where the
/// kernel would open the link itself or give `ENOTDIR`.
fn open_step(parent: BorrowedFd, name: &Path, flags: OFlags, mode: Mode) -> Result<OwnedFd> {
    let opened = retry_on_intr(|| openat(parent, name, flags | OFlags::NOFOLLOW, mode));
    if flags.contains(OFlags::NOFOLLOW) {
        return opened;
    }
    match opened {
        Ok(file) if flags & (OFlags::PATH | OFlags::DIRECTORY) == OFlags::PATH => {
            if FileType::from_raw_mode(fstat(&file)?.st_mode).is_symlink() {
                Err(Errno::LOOP)
            } else {
                Ok(file)
            }
        }
        Err(Errno::NOTDIR) => {
            let kind = FileType::from_raw_mode(statat(parent, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode);
            // If the name is a folder now, it was replaced after the open. `ELOOP` makes the caller look again.
            Err(if kind.is_symlink() || kind.is_dir() { Errno::LOOP } else { Errno::NOTDIR })
        }
        opened => opened,
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::symlink;

    use super::*;

    /// What `open` answers in a new tree, and whether a link's missing target was made.
    fn outcome(name: &str, open: impl Fn(&Path) -> Result<OwnedFd>) -> (Result<String>, bool) {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir(root.join("folder")).unwrap();
        fs::write(root.join("folder/file"), "").unwrap();
        for (link, target) in [("to-folder", "folder"), ("to-file", "folder/file"), ("to-gone", "gone")] {
            symlink(target, root.join(link)).unwrap();
        }
        let describe = |file: OwnedFd| {
            let real = fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())).unwrap();
            // A file without a name shows as `#INODE`.
            real.to_str().unwrap().replace(root.to_str().unwrap(), "").split('#').next().unwrap().to_owned()
        };
        (open(&root.join(name)).map(describe), root.join("gone").exists())
    }

    #[test]
    fn step_by_step_the_answers_are_those_of_openat2() {
        if openat2(CWD, "/", OFlags::PATH, Mode::empty(), ResolveFlags::empty()).is_err() {
            return eprintln!("not tested: there is no openat2 to compare with");
        }
        let too_long = "folder/".repeat(600);
        let names = "/ folder folder/file folder/file/x gone gone/x to-folder to-folder/file to-file to-file/x \
                     to-gone to-gone/x";
        let names = names.split(' ').chain([&*too_long]).flat_map(|name| [name.into(), format!("{name}/")]);
        let uses = [
            OFlags::PATH,
            OFlags::PATH | OFlags::DIRECTORY,
            OFlags::PATH | OFlags::NONBLOCK,
            OFlags::RDONLY,
            OFlags::DIRECTORY,
            OFlags::WRONLY | OFlags::TRUNC,
            OFlags::WRONLY | OFlags::CREATE,
            OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL,
            OFlags::RDWR | OFlags::TMPFILE,
        ];
        for name in names {
            // The root is not the test's own, so it is only read.
            let uses = &uses[..if name.starts_with('/') { 5 } else { uses.len() }];
            for flags in uses.iter().flat_map(|&flags| [flags, flags | OFlags::NOFOLLOW]) {
                let at_once =
                    |path: &Path| openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS);
                let by_steps = |path: &Path| open_by_steps(path, flags, Mode::empty());
                assert_eq!(outcome(&name, by_steps), outcome(&name, at_once), "{name} {flags:?}");
            }
        }
    }
}
