//! What a file is, and who may use it.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::time::UNIX_EPOCH;

use rustix::fs::Access as Mode;

use super::{Done, READ, READ_ENTRY, WRITE, at, run, run_at, run_on};
use crate::bindings::os_error::os_error;
use crate::bindings::permits::ScriptPath;
use crate::engine::native::{IntoJs, Js, Result, Value};
use crate::permissions::Access;

pub fn stat<'s>(
    js: &mut Js<'s, '_>,
    path: ScriptPath,
    follow: bool,
    bigint: bool,
    may_be_missing: bool,
    done: Done<'s>,
) -> Result<Value<'s>> {
    run(js, done, move || {
        let (syscall, result) = if follow {
            ("stat", at(&path, READ, |path| fs::metadata(path)))
        } else {
            ("lstat", at(&path, READ_ENTRY, |path| fs::symlink_metadata(path)))
        };
        match result {
            Ok(metadata) => Ok(Some(FileStats { metadata, bigint })),
            Err(error) => match error.kind() {
                ErrorKind::NotFound if may_be_missing => Ok(None),
                ErrorKind::NotADirectory if may_be_missing && follow => Ok(None),
                _ => Err(os_error(error, syscall, Some(path.name()))),
            },
        }
    })
}

pub fn fstat<'s>(js: &mut Js<'s, '_>, fd: i32, bigint: bool, done: Done<'s>) -> Result<Value<'s>> {
    run_on(js, fd, Access::Read, "fstat", done, move |file| {
        Ok(FileStats { metadata: file.metadata()?, bigint })
    })
}

/// Returns a file system's statistics as decimal strings, which JavaScript turns into numbers or bigints. The call
/// needs write access, because the free space reveals other programs' writes.
pub fn statfs<'s>(js: &mut Js<'s, '_>, path: ScriptPath, done: Done<'s>) -> Result<Value<'s>> {
    run_at(js, path, WRITE, "statfs", done, |path| {
        let system = rustix::fs::statfs(path)?;
        let sizes = [system.f_type, system.f_bsize, system.f_frsize].map(|size| size.to_string());
        let counts = [system.f_blocks, system.f_bfree, system.f_bavail, system.f_files, system.f_ffree];
        Ok(sizes.into_iter().chain(counts.map(|count| count.to_string())).collect::<Vec<_>>())
    })
}

pub fn access<'s>(js: &mut Js<'s, '_>, path: ScriptPath, mode: u32, done: Done<'s>) -> Result<Value<'s>> {
    let need = if mode & Mode::WRITE_OK.bits() == 0 { READ } else { WRITE };
    run_at(js, path, need, "access", done, move |path| {
        Ok(rustix::fs::access(path, Mode::from_bits_retain(mode))?)
    })
}

/// Whether a path exists. This is separate from `access` because making an error costs more than the system call.
pub fn exists<'s>(js: &mut Js<'s, '_>, path: ScriptPath, done: Done<'s>) -> Result<Value<'s>> {
    run(js, done, move || Ok(at(&path, READ, |path| Ok(rustix::fs::access(path, Mode::EXISTS)?)).is_ok()))
}

/// Becomes the array that `js/internal/fs/stats.js` unpacks.
struct FileStats {
    metadata: Metadata,
    bigint: bool,
}

impl<'s> IntoJs<'s> for FileStats {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        let file = &self.metadata;
        // Not every file system records when a file was created.
        let birth =
            file.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
        let counts = [
            file.dev(),
            file.mode().into(),
            file.nlink(),
            file.uid().into(),
            file.gid().into(),
            file.rdev(),
            file.blksize(),
            file.ino(),
            file.size(),
            file.blocks(),
        ];
        let times = [
            [file.atime(), file.atime_nsec()],
            [file.mtime(), file.mtime_nsec()],
            [file.ctime(), file.ctime_nsec()],
            [birth.as_secs() as i64, birth.subsec_nanos().into()],
        ];
        let counts = counts.into_iter();
        let times = times.into_iter().flatten();
        if self.bigint {
            let counts = counts.map(|count| v8::BigInt::new_from_u64(js, count));
            counts.chain(times.map(|time| v8::BigInt::new_from_i64(js, time))).collect::<Vec<_>>().into_js(js)
        } else {
            counts
                .map(|count| count as f64)
                .chain(times.map(|time| time as f64))
                .collect::<Vec<_>>()
                .into_js(js)
        }
    }
}
