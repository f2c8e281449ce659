//! `--backup`, `--restore` and `--move-store`, which copy a server's store without starting the server.

use std::path::{Path, PathBuf};

use super::state::StateFolder;
use super::{ServeError, because};
use crate::loader::CodeFolder;
use crate::sched;
use crate::serve::settings::Catalog;
use crate::store::{self, PostgresStore, PostgresUrl};

/// Copies the store of the server of `directory` to `file`. `state` is its state folder, if that is not the default.
pub fn back_up(directory: &Path, state: Option<PathBuf>, file: &Path) -> Result<(), ServeError> {
    let folder = store_folder(directory, state)?;
    store::back_up(&folder, file).map_err(|error| {
        ServeError(format!("cannot back up {} to {}: {error}", folder.display(), file.display()))
    })
}

/// Replaces what is in the store of the server of `directory` with the backup `file`.
pub fn restore(directory: &Path, state: Option<PathBuf>, file: &Path) -> Result<(), ServeError> {
    let folder = store_folder(directory, state)?;
    let refuse =
        |reason| ServeError(format!("cannot restore {} to {}: {reason}", file.display(), folder.display()));
    if !folder.exists() && !CodeFolder::is_in_own_folder(&folder) {
        return Err(refuse(
            "the folder above it is another user's. Run this as the server's user, who could not open a new store \
             otherwise"
                .into(),
        ));
    }
    for tenant in store::restore(&folder, file).map_err(|error| refuse(error.to_string()))? {
        eprintln!(
            "the KV data of {tenant:?} may be an earlier owner's, so it is held until it is adopted or deleted"
        );
    }
    Ok(())
}

/// Moves what is in the SQLite store of the server of `directory` to the database that its settings name.
pub fn move_store(directory: &Path, state: Option<PathBuf>) -> Result<(), ServeError> {
    let (state, url) = find_stores(directory, state)?;
    let url = url.ok_or_else(|| ServeError("set `store` under [server] in isoproc.toml first".into()))?;
    let _lock = state.lock_alone()?;
    let folder = state.store_path();
    let failed = format!("cannot move {} to PostgreSQL", folder.display());
    let import = async move { PostgresStore::new(url, |_| {}).import(&folder).await };
    let outcome = sched::Config::default().block_on(import).map_err(because("cannot start the scheduler"))?;
    for (what, count) in outcome.map_err(|error| ServeError(format!("{failed}: {error}")))? {
        eprintln!("moved {count} {what}");
    }
    Ok(())
}

fn store_folder(directory: &Path, state: Option<PathBuf>) -> Result<PathBuf, ServeError> {
    match find_stores(directory, state)? {
        (state, None) => Ok(state.store_path()),
        (_, Some(_)) => Err(ServeError("the store is in PostgreSQL: use pg_dump and pg_restore".into())),
    }
}

fn find_stores(
    directory: &Path,
    state: Option<PathBuf>,
) -> Result<(StateFolder, Option<PostgresUrl>), ServeError> {
    let unreadable = because(format!("cannot read the folder {}", directory.display()));
    let directory = directory.canonicalize().map_err(unreadable)?;
    let state = StateFolder::for_tenants(state, &directory)?;
    let url = Catalog::open(directory, None, None).and_then(|mut catalog| catalog.store_url());
    Ok((state, url.map_err(ServeError)?))
}
