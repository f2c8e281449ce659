//! Making, moving and removing the entries of directories.

use std::ffi::{CString, OsString};
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::descriptors::open_file;
use super::names::Name;
use super::{Done, run, run_at};
use crate::bindings::os_error::{os_error, os_error_between};
use crate::engine::native::{Js, Result, Value};

/// The bits of `copyFile`'s mode, as in `fs.constants`.
const COPY_EXCLUSIVE: u8 = 1;
const COPY_CLONE: u8 = 2;
const COPY_CLONE_ONLY: u8 = 4;

pub fn mkdir<'s>(js: &mut Js<'s, '_>, path: PathBuf, mode: u32, done: Done<'s>) -> Result<Value<'s>> {
    run_at(js, path, "mkdir", done, move |path| DirBuilder::new().mode(mode).create(path))
}

/// Answers with the first directory that it made, which the standard library does not tell.
pub fn mkdir_all<'s>(js: &mut Js<'s, '_>, path: PathBuf, mode: u32, done: Done<'s>) -> Result<Value<'s>> {
    run_at(js, path, "mkdir", done, move |path| {
        let is_missing =
            |path: &&Path| matches!(path.try_exists(), Ok(false)) && !path.as_os_str().is_empty();
        let first = path.ancestors().take_while(is_missing).last();
        if path.as_os_str().is_empty() {
            return Err(Errno::NOENT.into());
        }
        DirBuilder::new().mode(mode).recursive(true).create(path)?;
        Ok(first.map(Path::to_path_buf))
    })
}

pub fn mkdtemp<'s>(js: &mut Js<'s, '_>, prefix: PathBuf, raw: bool, done: Done<'s>) -> Result<Value<'s>> {
    let mut template = prefix.into_os_string();
    template.push("XXXXXX");
    run_at(js, template.into(), "mkdtemp", done, move |template| {
        let mut name = CString::new(template.as_os_str().as_bytes())?.into_bytes_with_nul();
        // SAFETY: `name` ends in a null byte, and the call changes only the letters before that.
        if unsafe { libc::mkdtemp(name.as_mut_ptr().cast()) }.is_null() {
            return Err(io::Error::last_os_error());
        }
        name.pop();
        Ok(Name { name: OsString::from_vec(name), raw })
    })
}

pub fn rmdir<'s>(js: &mut Js<'s, '_>, path: PathBuf, done: Done<'s>) -> Result<Value<'s>> {
    run_at(js, path, "rmdir", done, |path| fs::remove_dir(path))
}

pub fn unlink<'s>(js: &mut Js<'s, '_>, path: PathBuf, done: Done<'s>) -> Result<Value<'s>> {
    run_at(js, path, "unlink", done, |path| fs::remove_file(path))
}

/// Removes a directory and all that is in it. `remove_dir_all` recurses as deep as a script cares to nest.
pub fn remove_all<'s>(js: &mut Js<'s, '_>, path: PathBuf, done: Done<'s>) -> Result<Value<'s>> {
    run(js, done, move || {
        let mut directories = vec![path];
        let mut emptied = 0;
        while let Some(directory) = directories.get(emptied).cloned() {
            let entries = fs::read_dir(&directory).and_then(Iterator::collect::<io::Result<Vec<_>>>);
            for entry in unless_gone(entries, "scandir", &directory)? {
                let path = entry.path();
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    directories.push(path);
                } else {
                    unless_gone(fs::remove_file(&path), "unlink", &path)?;
                }
            }
            emptied += 1;
        }
        directories.iter().rev().try_for_each(|path| unless_gone(fs::remove_dir(path), "rmdir", path))
    })
}

/// Somebody else may be removing the same files.
fn unless_gone<T: Default>(result: io::Result<T>, syscall: &'static str, path: &Path) -> Result<T> {
    match result {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(os_error(error, syscall, Some(path))),
        result => Ok(result.unwrap_or_default()),
    }
}

pub fn rename<'s>(js: &mut Js<'s, '_>, from: PathBuf, to: PathBuf, done: Done<'s>) -> Result<Value<'s>> {
    run_between(js, [from, to], "rename", done, |from, to| fs::rename(from, to))
}

pub fn link<'s>(js: &mut Js<'s, '_>, from: PathBuf, to: PathBuf, done: Done<'s>) -> Result<Value<'s>> {
    run_between(js, [from, to], "link", done, |from, to| fs::hard_link(from, to))
}

pub fn symlink<'s>(js: &mut Js<'s, '_>, from: PathBuf, to: PathBuf, done: Done<'s>) -> Result<Value<'s>> {
    run_between(js, [from, to], "symlink", done, |from, to| std::os::unix::fs::symlink(from, to))
}

pub fn copy_file<'s>(
    js: &mut Js<'s, '_>,
    from: PathBuf,
    to: PathBuf,
    mode: u8,
    done: Done<'s>,
) -> Result<Value<'s>> {
    run_between(js, [from, to], "copyfile", done, move |from, to| {
        let source = File::open(from)?;
        let original = source.metadata()?;
        if original.is_dir() {
            return Err(Errno::ISDIR.into());
        }
        // Not truncated yet: it may be the source under another name.
        let exclusive = if mode & COPY_EXCLUSIVE == 0 { 0 } else { libc::O_EXCL };
        let target = open_file(to, libc::O_WRONLY | libc::O_CREAT | exclusive, original.mode())?;
        let existing = target.metadata()?;
        if (existing.dev(), existing.ino()) == (original.dev(), original.ino()) {
            return Ok(());
        }
        if !existing.is_file() {
            return copy_contents(&source, &target, &original);
        }
        // Half a copy is worse than none.
        overwrite(&target, &source, &original, mode).inspect_err(|_| drop(fs::remove_file(to)))
    })
}

fn overwrite(target: &File, source: &File, original: &Metadata, mode: u8) -> io::Result<()> {
    target.set_len(0)?;
    target.set_permissions(original.permissions())?;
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
    [from, to]: [PathBuf; 2],
    syscall: &'static str,
    done: Done<'s>,
    work: impl FnOnce(&Path, &Path) -> io::Result<()> + Send + 'static,
) -> Result<Value<'s>> {
    run(js, done, move || {
        work(&from, &to).map_err(|error| os_error_between(error, syscall, Some(&from), Some(&to)))
    })
}
