//! Reading a whole file.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use super::{Done, descriptors, run};
use crate::bindings::os_error::os_error;
use crate::bindings::permits::ScriptPath;
use crate::engine::Budget;
use crate::engine::budget::Charge;
use crate::engine::native::{Bytes, Js, Result, Throw, Value};
use crate::permissions::Access;
use crate::program::Charged;

/// The largest file that `readFile` reads, as in Node.
const MAX_SIZE: u64 = i32::MAX as u64;

pub fn read_file<'s>(js: &mut Js<'s, '_>, path: ScriptPath, flags: i32, done: Done<'s>) -> Result<Value<'s>> {
    let budget = Budget::of(js);
    run(js, done, move || {
        let (file, _) =
            path.open(flags, 0o666).map_err(|error| os_error(error, "open", Some(path.name())))?;
        read_all(&file, budget)
    })
}

/// Reads from the descriptor's position to the end.
pub fn read_rest<'s>(js: &mut Js<'s, '_>, fd: i32, done: Done<'s>) -> Result<Value<'s>> {
    let file = descriptors::get(js, fd, Access::Read);
    let budget = Budget::of(js);
    run(js, done, move || read_all(&file.map_err(|error| os_error(error, "fstat", None))?.file, budget))
}

/// Reads a file to its end. The reported size is only a hint: a file may grow, and a pipe or a device reports no
/// size. The buffer therefore has one spare byte, and grows whenever a read fills it.
fn read_all(file: &File, budget: Option<Arc<Budget>>) -> Result<Charged<Bytes>> {
    let mut size = file.metadata().map_err(|error| os_error(error, "fstat", None))?.len();
    let mut bytes = Vec::new();
    loop {
        check_size(size)?;
        let room = size as usize + 1;
        let charge = budget.as_ref().map_or(Ok(Charge::default()), |budget| budget.try_charge(room))?;
        let wanted = room - bytes.len();
        bytes
            .try_reserve_exact(wanted)
            .map_err(io::Error::from)
            .and_then(|()| file.take(wanted as u64).read_to_end(&mut bytes))
            .map_err(|error| os_error(error, "read", None))?;
        if bytes.len() < room {
            return Ok(Charged(Bytes(bytes), charge));
        }
        check_size(room as u64)?;
        size = (2 * size).clamp(8 << 10, MAX_SIZE);
    }
}

fn check_size(size: u64) -> Result<()> {
    if size <= MAX_SIZE {
        return Ok(());
    }
    Err(Throw::range_error("ERR_FS_FILE_TOO_LARGE", format!("File size ({size}) is greater than 2 GiB")))
}
