//! Copying a store to one file, and back. Both work whether or not a server is using the store. Both block.

use std::path::Path;

use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, OpenFlags};

use super::database::{self, Database};
use crate::store::{StoreError, StoreResult};

/// Copies the store in `folder`, as it is at one moment. `target` is replaced only by a whole copy that is on the disk.
pub fn back_up(folder: &Path, target: &Path) -> StoreResult<()> {
    let database = Database::in_folder(folder);
    let path = database.path().filter(|path| path.exists());
    let source = open_store(path.ok_or_else(|| failed("there is no store, since no tenant has used KV"))?)?;
    let target = std::path::absolute(target)?;
    let target_folder = target.parent().unwrap_or(&target).canonicalize()?;
    if target_folder == folder.canonicalize()? {
        return Err(failed("a backup must not be put in the store's own folder"));
    }
    // Only its owner can read a temporary file.
    let copy = tempfile::NamedTempFile::new_in(target_folder)?;
    let name = copy.path().to_str().ok_or_else(|| failed("the backup's path is not UTF-8"))?;
    source.execute("VACUUM INTO ?", [name])?;
    copy.as_file().sync_all()?;
    copy.persist(&target).map_err(|failure| failure.error)?;
    Ok(database::sync_folders_of(&target)?)
}

/// Replaces all that the store in `folder` holds with what is in the backup `source`, in one transaction.
pub fn restore(folder: &Path, source: &Path) -> StoreResult<()> {
    // This names a missing file better than SQLite does.
    source.metadata()?;
    let source = open_store(source)?;
    if source.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))? != "ok" {
        return Err(failed("the backup is damaged"));
    }
    let mut target = Database::in_folder(folder).connect()?;
    if Backup::new(&source, &mut target)?.step(-1)? != StepResult::Done {
        return Err(failed("another process has locked the store"));
    }
    database::upgrade(&target)
}

fn open_store(path: &Path) -> StoreResult<Connection> {
    let connection = database::open(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    if database::format_version(&connection)? == 0 {
        return Err(failed("the file is empty"));
    }
    Ok(connection)
}

fn failed(reason: &str) -> StoreError {
    StoreError::Failed(reason.into())
}
