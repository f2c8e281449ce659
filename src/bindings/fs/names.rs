//! Operations that answer with the names of files.

use std::ffi::OsString;
use std::fs::{self, DirEntry, FileType, ReadDir};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::sync::Mutex;

use super::{Done, READ, READ_ENTRY, at, run, run_at, run_opening};
use crate::bindings::os_error::{os_error, over_limit};
use crate::bindings::permits::ScriptPath;
use crate::engine::budget::{self, QuotaPermit};
use crate::engine::native::{Bytes, IntoJs, Js, Resource, Result, Value};
use crate::program::Charged;

/// A directory that is being read. The slot is empty once the directory is closed. JavaScript's `Dir` makes one
/// call at a time.
type Directory = Resource<Mutex<Option<(VisibleEntries, QuotaPermit)>>>;

/// The entries of a directory, without those that are hidden from the script.
pub struct VisibleEntries {
    entries: ReadDir,
    hidden: Vec<OsString>,
}

impl VisibleEntries {
    fn of(path: &ScriptPath) -> io::Result<Self> {
        Ok(Self { entries: at(path, READ, |path| fs::read_dir(path))?, hidden: path.hidden_names() })
    }
}

impl Iterator for VisibleEntries {
    type Item = io::Result<DirEntry>;

    fn next(&mut self) -> Option<Self::Item> {
        let is_hidden = |entry: &DirEntry| self.hidden.iter().any(|name| *name == entry.file_name());
        self.entries.find(|entry| !entry.as_ref().is_ok_and(is_hidden))
    }
}

/// Answers with the names in byte order, and with their types.
pub fn readdir<'s>(js: &mut Js<'s, '_>, path: ScriptPath, raw: bool, done: Done<'s>) -> Result<Value<'s>> {
    let mut charge = budget::charge(js, 0);
    run(js, done, move || {
        let entries = VisibleEntries::of(&path).and_then(|entries| list(entries, raw));
        let mut entries = entries.map_err(|error| os_error(error, "scandir", Some(path.name())))?;
        entries.sort_unstable();
        charge.resize(entries.iter().map(|(entry, _)| size_of::<Name>() + entry.name.len()).sum());
        Ok(Charged(entries.into_iter().unzip::<_, _, Vec<_>, Vec<_>>(), charge))
    })
}

pub fn opendir<'s>(js: &mut Js<'s, '_>, path: ScriptPath, done: Done<'s>) -> Result<Value<'s>> {
    run_opening(js, done, move |quota_permit| {
        let opened =
            VisibleEntries::of(&path).and_then(|entries| Ok((entries, quota_permit.map_err(over_limit)?)));
        let opened = opened.map_err(|error| os_error(error, "opendir", Some(path.name())))?;
        Ok(Directory::new(Mutex::new(Some(opened))))
    })
}

/// Answers with up to `count` pairs of a name and a type, and with none at the end.
pub fn next_entries<'s>(
    js: &mut Js<'s, '_>,
    directory: Directory,
    count: usize,
    raw: bool,
    done: Done<'s>,
) -> Result<Value<'s>> {
    run(js, done, move || {
        list(directory.lock().unwrap().iter_mut().flat_map(|(entries, _)| entries).take(count), raw)
            .map_err(|error| os_error(error, "readdir", None))
    })
}

pub fn closedir<'s>(js: &mut Js<'s, '_>, directory: Directory, done: Done<'s>) -> Result<Value<'s>> {
    run(js, done, move || {
        *directory.lock().unwrap() = None;
        Ok(())
    })
}

pub fn readlink<'s>(js: &mut Js<'s, '_>, path: ScriptPath, raw: bool, done: Done<'s>) -> Result<Value<'s>> {
    run_at(js, path, READ_ENTRY, "readlink", done, move |path| {
        Ok(Name { name: fs::read_link(path)?.into(), raw })
    })
}

pub fn realpath<'s>(js: &mut Js<'s, '_>, path: ScriptPath, raw: bool, done: Done<'s>) -> Result<Value<'s>> {
    run(js, done, move || {
        let name = path.name();
        let real = path
            .permit
            .files()
            .map_or_else(|| fs::canonicalize(path.permit.anchor(name)), |files| Ok(files.find(name)?.0));
        Ok(Name { name: real.map_err(|error| os_error(error, "realpath", Some(name)))?.into(), raw })
    })
}

fn list(entries: impl Iterator<Item = io::Result<DirEntry>>, raw: bool) -> io::Result<Vec<(Name, u8)>> {
    let describe =
        |entry: DirEntry| (Name { name: entry.file_name(), raw }, entry.file_type().map_or(0, dirent_type));
    entries.map(|entry| entry.map(describe)).collect()
}

/// One of the `UV_DIRENT_*` numbers in `fs.constants`, where 0 is unknown.
fn dirent_type(kind: FileType) -> u8 {
    let tests = [
        kind.is_file(),
        kind.is_dir(),
        kind.is_symlink(),
        kind.is_fifo(),
        kind.is_socket(),
        kind.is_char_device(),
        kind.is_block_device(),
    ];
    tests.iter().position(|&holds| holds).map_or(0, |index| index as u8 + 1)
}

/// A file name. JavaScript receives a string, or bytes when `raw` is set, since a name need not be UTF-8.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub name: OsString,
    pub raw: bool,
}

impl<'s> IntoJs<'s> for Name {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        if self.raw { Bytes(self.name.into_vec()).into_js(js) } else { PathBuf::from(self.name).into_js(js) }
    }
}
