//! Copying a store to one file, and back. Both work whether or not a server is using the store. Both block.

use std::path::Path;

use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, OpenFlags};

use super::database::{self, Database};
use super::statements::Statements;
use super::tenants;
use crate::store::{StoreError, StoreResult};

const ALL_PAGES: i32 = -1;

/// Copies the store in `folder`, as it is at one moment. `target` is replaced only by a whole copy that is on the disk.
pub fn back_up(folder: &Path, target: &Path) -> StoreResult<()> {
    let database = Database::in_folder(folder);
    let path = database.path().filter(|path| path.exists());
    let source = open_store(path.ok_or_else(|| failed("there is no store, since nothing has been stored"))?)?;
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

/// Replaces all that the store in `folder` holds with what is in the backup `source`, in one transaction. A name that
/// has changed hands since the backup gets its old data held. Returns the names whose data is then held.
pub fn restore(folder: &Path, source: &Path) -> StoreResult<Vec<String>> {
    // This names a missing file better than SQLite does.
    source.metadata()?;
    let source = open_store(source)?;
    if source.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))? != "ok" {
        return Err(failed("the backup is damaged"));
    }
    let database = Database::in_folder(folder);
    let mut target = database.connect()?;

    // The holds go into a copy of the backup, so that the store never has the old data without them.
    let scratch = tempfile::TempDir::new_in(folder)?;
    let mut copy = Connection::open(scratch.path().join("copy"))?;
    copy.execute_batch("PRAGMA synchronous = OFF")?;
    copy_pages(&Backup::new(&source, &mut copy)?, ALL_PAGES)?;
    database::upgrade(&copy)?;

    let reader = database.connect()?;
    let replacement = Backup::new(&copy, &mut target)?;
    // This takes the store's write lock, so no name changes hands from here on.
    copy_pages(&replacement, 0)?;
    tenants::hold_changed_since(&mut Statements::new(&copy), &mut Statements::new(&reader))?;
    copy_pages(&replacement, ALL_PAGES)?;
    let records = tenants::all(&mut Statements::new(&copy))?.into_iter();
    Ok(records
        .filter(|record| record.is_held_from(record.owner.as_deref()))
        .map(|record| record.tenant)
        .collect())
}

/// A connection from which to copy the store in `folder`, which has the present format by then.
pub fn open_for_export(folder: &Path) -> StoreResult<Connection> {
    let database = Database::in_folder(folder);
    if !database.exists() {
        return Err(failed("there is no store"));
    }
    let connection = database.connect()?;
    connection.execute_batch("PRAGMA temp_store = FILE")?;
    Ok(connection)
}

/// Renames the store in `folder`, so that no server goes on with data that is kept elsewhere now. It must be closed.
pub fn mark_as_moved(folder: &Path) -> StoreResult<()> {
    let database = Database::in_folder(folder);
    let path = database.path().expect("it is in a folder");
    std::fs::rename(path, folder.join("moved.sqlite"))?;
    Ok(database::sync_folders_of(path)?)
}

fn copy_pages(backup: &Backup, pages: i32) -> StoreResult<()> {
    match backup.step(pages)? {
        StepResult::Done => Ok(()),
        StepResult::More if pages != ALL_PAGES => Ok(()),
        _ => Err(failed("another process has locked the store")),
    }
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
