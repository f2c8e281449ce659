//! Making, moving and removing the entries of directories.

use std::ffi::{CString, OsString};
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::names::Name;
use super::{Done, NEW_LINK, READ, WRITE_ENTRY, at, run, run_at};
use crate::bindings::os_error::{os_error, os_error_between};
use crate::bindings::permits::ScriptPath;
use crate::engine::native::{Js, Result, Value};
use crate::permissions::{Access, FinalLink, Move};

/// The bits of `copyFile`'s mode, as in `fs.constants`.
const COPY_EXCLUSIVE: u8 = 1;
const COPY_CLONE: u8 = 2;
const COPY_CLONE_ONLY: u8 = 4;

pub fn mkdir<'s>(js: &mut Js<'s, '_>, path: ScriptPath, mode: u32, done: Done<'s>) -> Result<Value<'s>> {
    let mode = path.permit.mode(mode);
    run_at(js, path, WRITE_ENTRY, "mkdir", done, move |path| DirBuilder::new().mode(mode).create(path))
}

/// Answers with the first directory that it made.
pub fn mkdir_all<'s>(js: &mut Js<'s, '_>, path: ScriptPath, mode: u32, done: Done<'s>) -> Result<Value<'s>> {
    run(js, done, move || make_all(&path, mode).map_err(|error| os_error(error, "mkdir", Some(path.name()))))
}

fn make_all(path: &ScriptPath, mode: u32) -> io::Result<Option<PathBuf>> {
    let make = |name: &Path| {
        let directory = path.renamed(name);
        match at(&directory, WRITE_ENTRY, |place| {
            DirBuilder::new().mode(path.permit.mode(mode)).create(place)
        }) {
            Err(_) if at(&directory, READ, |place| Ok(place.is_dir())).unwrap_or(false) => Ok(false),
            made => made.map(|()| true),
        }
    };
    // Walk up to the nearest directory that exists or can be made, then make the missing directories on the way
    // down.
    let mut name = path.name();
    let mut missing = Vec::new();
    let mut first = loop {
        match (make(name), name.parent().filter(|parent| !parent.as_os_str().is_empty())) {
            (Err(error), Some(parent)) if error.kind() == ErrorKind::NotFound => {
                missing.push(std::mem::replace(&mut name, parent));
            }
            (made, _) => break made?.then_some(name),
        }
    };
    for name in missing.into_iter().rev() {
        first = first.or(make(name)?.then_some(name));
    }
    Ok(first.map(Path::to_owned))
}

pub fn mkdtemp<'s>(js: &mut Js<'s, '_>, prefix: ScriptPath, raw: bool, done: Done<'s>) -> Result<Value<'s>> {
    const BLANKS: &[u8] = b"XXXXXX";
    let prefix_bytes = prefix.name().as_os_str().as_bytes().to_vec();
    let template = prefix.renamed(OsString::from_vec([&prefix_bytes, BLANKS].concat()));
    // The final name is not known yet, so the template must lie inside a writable tree and cannot be the root of
    // one.
    run_at(js, template, NEW_LINK, "mkdtemp", done, move |template| {
        let mut name = CString::new(template.as_os_str().as_bytes())?.into_bytes_with_nul();
        // SAFETY: `name` ends in a null byte, and the call changes only the letters before that.
        if unsafe { libc::mkdtemp(name.as_mut_ptr().cast()) }.is_null() {
            return Err(io::Error::last_os_error());
        }
        name.pop();
        let letters = &name[name.len() - BLANKS.len()..];
        Ok(Name { name: OsString::from_vec([&prefix_bytes, letters].concat()), raw })
    })
}

pub fn rmdir<'s>(js: &mut Js<'s, '_>, path: ScriptPath, done: Done<'s>) -> Result<Value<'s>> {
    run_at(js, path, WRITE_ENTRY, "rmdir", done, |path| fs::remove_dir(path))
}

pub fn unlink<'s>(js: &mut Js<'s, '_>, path: ScriptPath, done: Done<'s>) -> Result<Value<'s>> {
    run_at(js, path, WRITE_ENTRY, "unlink", done, |path| fs::remove_file(path))
}

/// Removes a directory and all that is in it. `remove_dir_all` is not used because it recurses, and a script
/// controls the depth.
pub fn remove_all<'s>(js: &mut Js<'s, '_>, path: ScriptPath, done: Done<'s>) -> Result<Value<'s>> {
    run(js, done, move || {
        let mut directories = vec![path];
        let mut emptied = 0;
        while let Some(directory) = directories.get(emptied).cloned() {
            emptied += 1;
            let place = unless_gone(
                directory.locate(Access::Write, FinalLink::Follow).map(Some),
                "scandir",
                directory.name(),
            )?;
            let Some(place) = place else { continue };
            let entries = fs::read_dir(&place.path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
            for entry in unless_gone(entries, "scandir", directory.name())? {
                let name = directory.name().join(entry.file_name());
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    directories.push(directory.renamed(name));
                } else {
                    unless_gone(fs::remove_file(entry.path()), "unlink", &name)?;
                }
            }
        }
        let remove = |path| at(path, WRITE_ENTRY, |path| fs::remove_dir(path));
        directories.iter().rev().try_for_each(|path| unless_gone(remove(path), "rmdir", path.name()))
    })
}

/// Treats `NotFound` as success, since another process may be removing the same files.
fn unless_gone<T: Default>(result: io::Result<T>, syscall: &'static str, path: &Path) -> Result<T> {
    match result {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(os_error(error, syscall, Some(path))),
        result => Ok(result.unwrap_or_default()),
    }
}

pub fn rename<'s>(
    js: &mut Js<'s, '_>,
    from: ScriptPath,
    to: ScriptPath,
    done: Done<'s>,
) -> Result<Value<'s>> {
    run_between(js, [from, to], "rename", done, |from, to| {
        at(from, WRITE_ENTRY, |from| at(to, NEW_LINK, |to| Move::Rename.make(from, to)))
    })
}

/// Makes a hard link. The source must be writable already, because a new name in a writable tree would make the
/// file writable.
pub fn link<'s>(js: &mut Js<'s, '_>, from: ScriptPath, to: ScriptPath, done: Done<'s>) -> Result<Value<'s>> {
    run_between(js, [from, to], "link", done, |from, to| {
        at(from, WRITE_ENTRY, |from| at(to, NEW_LINK, |to| Move::Link.make(from, to)))
    })
}

pub fn symlink<'s>(
    js: &mut Js<'s, '_>,
    from: ScriptPath,
    to: ScriptPath,
    done: Done<'s>,
) -> Result<Value<'s>> {
    run_between(js, [from, to], "symlink", done, |from, to| {
        at(to, NEW_LINK, |to| {
            from.permit.files().map_or(Ok(()), |files| files.check_link_target(from.name()))?;
            std::os::unix::fs::symlink(from.name(), to)
        })
    })
}

pub fn copy_file<'s>(
    js: &mut Js<'s, '_>,
    from: ScriptPath,
    to: ScriptPath,
    mode: u8,
    done: Done<'s>,
) -> Result<Value<'s>> {
    run_between(js, [from, to], "copyfile", done, move |from, to| {
        let (source, _) = from.open(libc::O_RDONLY, 0)?;
        let original = source.metadata()?;
        if original.is_dir() {
            return Err(Errno::ISDIR.into());
        }
        // The target is not truncated yet, because it may be the source under another name.
        let exclusive = if mode & COPY_EXCLUSIVE == 0 { 0 } else { libc::O_EXCL };
        let permissions = to.permit.mode(original.mode());
        let (target, _) = to.open(libc::O_WRONLY | libc::O_CREAT | exclusive, permissions)?;
        let existing = target.metadata()?;
        if (existing.dev(), existing.ino()) == (original.dev(), original.ino()) {
            return Ok(());
        }
        if !existing.is_file() {
            return copy_contents(&source, &target, &original);
        }
        // If the copy fails, remove the partly written target.
        overwrite(&target, &source, &original, permissions, mode)
            .inspect_err(|_| drop(at(to, WRITE_ENTRY, |to| fs::remove_file(to))))
    })
}

fn overwrite(
    target: &File,
    source: &File,
    original: &Metadata,
    permissions: u32,
    mode: u8,
) -> io::Result<()> {
    target.set_len(0)?;
    target.set_permissions(fs::Permissions::from_mode(permissions))?;
    if mode & (COPY_CLONE | COPY_CLONE_ONLY) != 0 {
        let cloned = rustix::fs::ioctl_ficlone(target, source);
        if cloned.is_ok() || mode & COPY_CLONE_ONLY != 0 {
            return Ok(cloned?);
        }
    }
    copy_contents(source, target, original)
}

/// A device may never end, so only a plain file has contents to copy.
fn copy_contents(mut source: &File, mut target: &File, original: &Metadata) -> io::Result<()> {
    if original.is_file() {
        io::copy(&mut source, &mut target)?;
    }
    Ok(())
}

fn run_between<'s>(
    js: &mut Js<'s, '_>,
    [from, to]: [ScriptPath; 2],
    syscall: &'static str,
    done: Done<'s>,
    work: impl FnOnce(&ScriptPath, &ScriptPath) -> io::Result<()> + Send + 'static,
) -> Result<Value<'s>> {
    run(js, done, move || {
        work(&from, &to).map_err(|error| os_error_between(error, syscall, Some(from.name()), Some(to.name())))
    })
}
