//! The database's files and its format: creating, checking and connecting. Every function may block.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, OpenFlags};

use crate::store::{StoreError, StoreResult};

const FILE_NAME: &str = "store.sqlite";

/// What turns a store of each format into the next, from an empty database on. A store's format version is how many of
/// these it has had, and is kept in SQLite's `user_version`.
const FORMATS: [&str; 2] = [include_str!("format_1.sql"), include_str!("format_2.sql")];

/// Tells a store from any other SQLite database.
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"isop");

/// How long a query waits for a lock that another process holds.
pub const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

/// Writes that add data leave this much of the disk free, or an eighth of a small disk. Deleting needs space for the
/// log too, so a store that had filled the disk could never be emptied.
const RESERVED_BYTES: u64 = 32 << 20;

pub struct Database {
    /// `None` for a database in memory.
    path: Option<PathBuf>,
    /// The file's device and inode. They are set once the file has been found or made, and has the present format.
    identity: Mutex<Option<(u64, u64)>>,
    /// Is called when the file has had to be made.
    pub on_creation: Box<dyn Fn() + Send + Sync>,
}

impl Database {
    pub fn in_folder(folder: &Path) -> Self {
        Self { path: Some(folder.join(FILE_NAME)), ..Self::in_memory() }
    }

    pub fn in_memory() -> Self {
        Self { path: None, identity: Mutex::default(), on_creation: Box::new(|| {}) }
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub fn exists(&self) -> bool {
        self.path().is_some_and(Path::exists)
    }

    /// Opens a connection. The first call to succeed creates the store, or brings its format up to date.
    pub fn connect(&self) -> StoreResult<Connection> {
        let Some(path) = self.path() else {
            // All connections of the process that use this name share one database.
            let connection = Connection::open("file:/store?vfs=memdb")?;
            connection.busy_timeout(BUSY_TIMEOUT)?;
            upgrade(&connection)?;
            return Ok(connection);
        };
        let mut identity = self.identity.lock().unwrap();
        if identity.is_none() && create_file(path)? {
            (self.on_creation)();
        }
        let connection = open(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        // Closing would otherwise write to a store that is refused.
        connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let version = format_version(&connection)?;
        connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        if version == 0 {
            // This must be set before the first page is written.
            connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL")?;
        }
        // `FULL` syncs the log at each commit, which a write needs to survive a power cut.
        connection.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8388608;
             PRAGMA temp_store = MEMORY",
        )?;
        if identity.is_none() {
            upgrade(&connection)?;
            sync_folders_of(path)?;
            *identity = Some(identity_of(path)?);
        }
        Ok(connection)
    }

    /// Fails if the file is no longer at its path. SQLite would go on using it: reads would be stale, and writes lost.
    pub fn check_in_place(&self) -> StoreResult<()> {
        if self.path().is_some_and(|path| identity_of(path).ok() != *self.identity.lock().unwrap()) {
            let reason = "its file was removed or replaced while in use, so the server must be restarted";
            return Err(StoreError::Failed(reason.into()));
        }
        Ok(())
    }

    /// Whether the disk can take this many more bytes, and then the log's pages as they are moved into the database.
    pub fn has_room_for(&self, bytes: u64) -> bool {
        let Some(Ok(disk)) = self.path().map(rustix::fs::statvfs) else { return true };
        let reserved = RESERVED_BYTES.min(disk.f_blocks * disk.f_frsize / 8);
        // A file system with no limit on its size has no blocks.
        disk.f_blocks == 0 || disk.f_bavail * disk.f_frsize >= bytes + self.log_size() + reserved
    }

    /// The size in bytes of the write-ahead log.
    pub fn log_size(&self) -> u64 {
        let log = self.path().and_then(|path| path.with_extension("sqlite-wal").metadata().ok());
        log.map_or(0, |log| log.len())
    }
}

/// Opens a file that exists.
pub fn open(path: &Path, access: OpenFlags) -> StoreResult<Connection> {
    // SQLite would take a relative path that starts with `file:` for a URI.
    let path = std::path::absolute(path)?;
    let connection = Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    Ok(connection)
}

/// The format version, which is 0 for an empty database. Fails for a newer format, and for another program's database.
pub fn format_version(connection: &Connection) -> StoreResult<usize> {
    let (application, found, tables): (i32, i64, i64) = connection.query_row(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    let known = FORMATS.len() as i64;
    match (application, found, tables) {
        (0, 0, 0) => Ok(0),
        (APPLICATION_ID, 1.., _) if found <= known => Ok(found as usize),
        (APPLICATION_ID, 1.., _) => Err(StoreError::NewerFormat { found, known }),
        _ => Err(StoreError::Failed("the file is a SQLite database, but not a store of isoproc's".into())),
    }
}

/// Brings the store to the present format, in one transaction. After a failure, closing the connection rolls that back.
pub fn upgrade(connection: &Connection) -> StoreResult<()> {
    if format_version(connection)? < FORMATS.len() {
        connection.execute_batch("BEGIN IMMEDIATE")?;
        // The version is read again, since another connection may have come first.
        for changes in &FORMATS[format_version(connection)?..] {
            connection.execute_batch(changes)?;
        }
        connection.pragma_update(None, "application_id", APPLICATION_ID)?;
        connection.pragma_update(None, "user_version", FORMATS.len() as i64)?;
        connection.execute_batch("COMMIT")?;
    }
    Ok(())
}

/// Makes sure that the file exists, and that only this user can read it. SQLite gives its other files the same mode.
/// Returns whether the file is new.
fn create_file(path: &Path) -> io::Result<bool> {
    // Only the store's folder and the state folder are made. A higher one that is missing may be on a disk that is not
    // mounted yet, and the real store with it.
    for folder in [2, 1].into_iter().filter_map(|height| path.ancestors().nth(height)) {
        match DirBuilder::new().mode(0o700).create(folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err(io::Error::other("the folder above the state folder does not exist"));
            }
            Err(error) if !folder.exists() => return Err(error),
            _ => {}
        }
    }
    // A file that exists must not be opened here: closing it would release the locks of this process's connections.
    match File::options().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        Err(_) if path.metadata()?.mode() & 0o077 != 0 => {
            fs::set_permissions(path, fs::Permissions::from_mode(0o600)).map(|()| false)
        }
        created => Ok(created.is_ok()),
    }
}

/// Makes the file's name survive a power cut, with the names of any new folders that lead to it.
pub fn sync_folders_of(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    for (height, folder) in path.ancestors().skip(1).enumerate() {
        let synced = File::open(folder).and_then(|folder| folder.sync_all());
        // A higher folder may be unreadable or read-only, and then this process has made nothing in it.
        if height == 0 {
            synced?;
        }
    }
    Ok(())
}

fn identity_of(path: &Path) -> io::Result<(u64, u64)> {
    path.metadata().map(|file| (file.dev(), file.ino()))
}
