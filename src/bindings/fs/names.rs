//! Operations that answer with the names of files.

use std::ffi::OsString;
use std::fs::{self, FileType};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use super::{Done, run};
use crate::bindings::os_error::os_error;
use crate::engine::native::{Bytes, IntoJs, Js, Result, Value};

/// Answers with the names in byte order, and with their types.
pub fn readdir<'s>(js: &mut Js<'s, '_>, path: PathBuf, raw: bool, done: Done<'s>) -> Result<Value<'s>> {
    run(js, done, move || {
        let mut entries = list(&path).map_err(|error| os_error(error, "scandir", Some(&path)))?;
        entries.sort_unstable();
        Ok(entries.into_iter().map(|(name, kind)| (Name { name, raw }, kind)).unzip::<_, _, Vec<_>, Vec<_>>())
    })
}

pub fn readlink<'s>(js: &mut Js<'s, '_>, path: PathBuf, raw: bool, done: Done<'s>) -> Result<Value<'s>> {
    run(js, done, move || match fs::read_link(&path) {
        Ok(target) => Ok(Name { name: target.into(), raw }),
        Err(error) => Err(os_error(error, "readlink", Some(&path))),
    })
}

pub fn realpath<'s>(js: &mut Js<'s, '_>, path: PathBuf, raw: bool, done: Done<'s>) -> Result<Value<'s>> {
    run(js, done, move || match fs::canonicalize(&path) {
        Ok(real) => Ok(Name { name: real.into(), raw }),
        Err(error) => Err(os_error(error, "realpath", Some(&path))),
    })
}

fn list(path: &Path) -> io::Result<Vec<(OsString, u8)>> {
    let describe = |entry: fs::DirEntry| (entry.file_name(), entry.file_type().map_or(0, dirent_type));
    fs::read_dir(path)?.map(|entry| entry.map(describe)).collect()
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

/// Becomes a string, or bytes when `raw`, since a name need not be UTF-8.
struct Name {
    name: OsString,
    raw: bool,
}

impl<'s> IntoJs<'s> for Name {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        if self.raw { Bytes(self.name.into_vec()).into_js(js) } else { PathBuf::from(self.name).into_js(js) }
    }
}
