//! Copying a database to a file, a few pages at a time.

use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use rusqlite::ffi;

use super::call::{SqlCall, invalid_state};
use super::connection::{self, OpenConnection, c_text};
use crate::engine::native::{Js, Result};

/// A step reaches no checkpoint, so it copies no more pages than this.
const MOST_PAGES_PER_STEP: u32 = 256;

pub struct SqlBackup {
    /// Null once the backup is finished.
    raw: AtomicPtr<ffi::sqlite3_backup>,
    target: OpenConnection,
}

impl SqlBackup {
    /// The source must still be open.
    pub fn finish(&self, may_yield: bool) {
        // SAFETY: both connections are open until now, and the handle is taken so that it is finished once.
        SqlCall::new(&self.target, may_yield)
            .enter(|_| unsafe { ffi::sqlite3_backup_finish(self.raw.swap(null_mut(), Relaxed)) });
        self.target.close(may_yield);
    }
}

/// Returns the backup's number.
pub fn start_backup(
    js: &mut Js,
    source: OpenConnection,
    source_schema: String,
    path: PathBuf,
    target_schema: String,
) -> Result<u32> {
    let (from, to) = (c_text(source_schema)?, c_text(target_schema)?);
    let target = connection::open(js, path, false, 0)?;
    let raw = source.call(js, None, |js, _| {
        // SAFETY: both connections are open during their calls. SQLite leaves an error with the target.
        target.call(js, None, |_, call| unsafe {
            let raw = ffi::sqlite3_backup_init(target.raw(), to.as_ptr(), source.raw(), from.as_ptr());
            if raw.is_null() { Err(call.error(ffi::sqlite3_errcode(target.raw()))) } else { Ok(raw) }
        })
    })?;
    let backup = Arc::new(SqlBackup { raw: AtomicPtr::new(raw), target });
    Ok(source.backups.with(|backups| {
        let id = backups.last_key_value().map_or(0, |(last, _)| last + 1);
        backups.insert(id, backup);
        id
    }))
}

/// Returns `done`, `more` or `busy`, the number of pages in all, and how many are left.
pub fn step_backup(
    js: &mut Js,
    source: OpenConnection,
    id: u32,
    pages: u32,
) -> Result<(&'static str, i32, i32)> {
    source.call(js, None, |js, _| {
        let backup = source.backups.with(|backups| backups.get(&id).cloned());
        let backup = backup.ok_or_else(|| invalid_state("the backup has been finished"))?;
        let raw = backup.raw.load(Relaxed);
        // SAFETY: a backup that its source lists is unfinished, and both connections are open during their calls.
        backup.target.call(js, None, |_, call| unsafe {
            let status = ffi::sqlite3_backup_step(raw, pages.min(MOST_PAGES_PER_STEP) as i32);
            let state = match status & 0xff {
                ffi::SQLITE_DONE => "done",
                ffi::SQLITE_OK => "more",
                ffi::SQLITE_BUSY | ffi::SQLITE_LOCKED => "busy",
                _ => return Err(call.error(status)),
            };
            Ok((state, ffi::sqlite3_backup_pagecount(raw), ffi::sqlite3_backup_remaining(raw)))
        })
    })
}

/// Closing the source has finished its backups already.
pub fn finish_backup(_: &mut Js, source: OpenConnection, id: u32) -> Result<()> {
    if let Some(backup) = source.backups.with(|backups| backups.remove(&id)) {
        backup.finish(true);
    }
    Ok(())
}
