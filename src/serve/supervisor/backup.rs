//! `--backup` and `--restore`, which copy a server's store without starting the server.

use std::path::{Path, PathBuf};

use super::state::StateFolder;
use super::{ServeError, because};
use crate::loader::CodeFolder;
use crate::store;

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

fn store_folder(directory: &Path, state: Option<PathBuf>) -> Result<PathBuf, ServeError> {
    let unreadable = because(format!("cannot read the folder {}", directory.display()));
    Ok(StateFolder::for_tenants(state, &directory.canonicalize().map_err(unreadable)?)?.store_path())
}
