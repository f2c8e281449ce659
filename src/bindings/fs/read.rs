//! Reading a whole file.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use super::descriptors::{self, open_file};
use super::{Done, run};
use crate::bindings::os_error::os_error;
use crate::engine::native::{Bytes, Js, Result, Throw, Value};

/// Node's limit.
const MAX_SIZE: u64 = i32::MAX as u64;

pub fn read_file<'s>(js: &mut Js<'s, '_>, path: PathBuf, flags: i32, done: Done<'s>) -> Result<Value<'s>> {
    run(js, done, move || {
        read_all(&open_file(&path, flags, 0o666).map_err(|error| os_error(error, "open", Some(&path)))?)
    })
}

/// Reads from the descriptor's position to the end.
pub fn read_rest<'s>(js: &mut Js<'s, '_>, fd: i32, done: Done<'s>) -> Result<Value<'s>> {
    let file = descriptors::get(js, fd);
    run(js, done, move || read_all(&*file.map_err(|error| os_error(error, "fstat", None))?))
}

/// The size that a file reports is only a hint: a pipe or a device reports none, and may never end.
fn read_all(file: &File) -> Result<Bytes> {
    let size = file.metadata().map_err(|error| os_error(error, "fstat", None))?.len();
    check_size(size)?;
    let mut bytes = Vec::new();
    let read = bytes
        .try_reserve_exact(size as usize)
        .map_err(io::Error::from)
        .and_then(|()| file.take(MAX_SIZE + 1).read_to_end(&mut bytes))
        .map_err(|error| os_error(error, "read", None))?;
    check_size(read as u64)?;
    Ok(Bytes(bytes))
}

fn check_size(size: u64) -> Result<()> {
    if size <= MAX_SIZE {
        return Ok(());
    }
    Err(Throw::range_error("ERR_FS_FILE_TOO_LARGE", format!("File size ({size}) is greater than 2 GiB")))
}
