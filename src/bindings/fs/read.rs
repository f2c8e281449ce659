//! Reading a whole file.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::{Done, run};
use crate::bindings::os_error::os_error;
use crate::engine::native::{Bytes, Js, Result, Throw, Value};

/// Node's limit.
const MAX_SIZE: u64 = i32::MAX as u64;

/// Without a path, reads standard input.
pub fn read_file<'s>(
    js: &mut Js<'s, '_>,
    path: Option<PathBuf>,
    flags: i32,
    done: Done<'s>,
) -> Result<Value<'s>> {
    run(js, done, move || {
        let file = match &path {
            Some(path) => open(path, flags),
            None => io::stdin().as_fd().try_clone_to_owned().map(File::from),
        };
        read_all(file.map_err(|error| os_error(error, "open", path.as_deref()))?).map(Bytes)
    })
}

fn open(path: &Path, flags: i32) -> io::Result<File> {
    let access = flags & libc::O_ACCMODE;
    File::options()
        .read(access != libc::O_WRONLY)
        .write(access != libc::O_RDONLY)
        .custom_flags(flags)
        .open(path)
}

/// The size that a file reports is only a hint: a pipe or a device reports none, and may never end.
fn read_all(file: File) -> Result<Vec<u8>> {
    let size = file.metadata().map_err(|error| os_error(error, "fstat", None))?.len();
    check_size(size)?;
    let mut bytes = Vec::new();
    let read = bytes
        .try_reserve_exact(size as usize)
        .map_err(io::Error::from)
        .and_then(|()| file.take(MAX_SIZE + 1).read_to_end(&mut bytes))
        .map_err(|error| os_error(error, "read", None))?;
    check_size(read as u64)?;
    Ok(bytes)
}

fn check_size(size: u64) -> Result<()> {
    if size <= MAX_SIZE {
        return Ok(());
    }
    Err(Throw::range_error("ERR_FS_FILE_TOO_LARGE", format!("File size ({size}) is greater than 2 GiB")))
}
