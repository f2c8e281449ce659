//! Where `isoproc run` keeps compiled code.

use std::path::{Path, PathBuf};

use crate::loader::{CodeCache, CodeFolder};

const LIMIT: u64 = 256 << 20;

/// The cache that `--code-cache` asks for, if any.
pub fn open(option: Option<&Path>) -> Option<CodeCache> {
    let path = match option {
        Some(path) if path.as_os_str() == "off" => return None,
        // The script may change the current directory.
        Some(path) => std::path::absolute(path).ok()?,
        None => default_path().filter(|path| CodeFolder::is_in_own_folder(path))?,
    };
    Some(CodeCache { folder: CodeFolder::new(path, LIMIT).into(), owner: String::new() })
}

/// By the XDG Base Directory Specification, which ignores a relative path.
fn default_path() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let caches =
        named.or_else(|| Some(std::env::home_dir()?.join(".cache")).filter(|path| path.is_absolute()))?;
    Some(caches.join("isoproc/code"))
}
