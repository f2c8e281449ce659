//! A digest of all that a tenant could serve, which is more than it has loaded. Every function may block.

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::hash::Hash;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use xxhash_rust::xxh3::Xxh3Default;

use crate::loader::Stamp;
use crate::permissions::{Files, Permissions};

/// Past this much content, a file counts by its size and its time of change, which differs between machines.
const MAX_HASHED_BYTES: u64 = 256 << 20;

/// Files past this many, in the order of their paths, are not looked at.
const MAX_FILES: usize = 200_000;

/// Names and paths that the digest skips: tools keep changing them, and no app serves them.
const SKIPPED_NAMES: [&str; 4] = [".git", ".hg", ".isoproc", ".svn"];
const SKIPPED_PATHS: [&str; 3] = [".next/cache", ".wrangler/state", ".wrangler/tmp"];

/// A package manager's record of the versions in a `node_modules`. It stands for the packages, which may be huge.
const INSTALL_RECORDS: [&str; 4] =
    [".package-lock.json", ".modules.yaml", ".yarn-state.yml", ".yarn-integrity"];

#[derive(Clone, Copy, Default)]
pub struct Contents {
    /// A digest that is the same for the same files, wherever their folder is.
    pub digest: u64,
    pub files: usize,
    /// A digest of the files' metadata. `None` if a file is so new that another write might not change its metadata.
    stamps: Option<u64>,
}

impl Contents {
    /// Digests a tenant's folder. Reads no content if no file has been touched since `earlier`.
    pub fn of(permissions: &Permissions, earlier: Option<Self>) -> Self {
        let home = &permissions.home;
        // What a tenant writes by itself is not a deploy.
        let written: Vec<_> = permissions.write.iter().filter_map(|tree| tree.canonicalize().ok()).collect();
        let files = list(home, &written);

        let mut stamps = Xxh3Default::new();
        let mut are_settled = true;
        for (path, metadata) in &files {
            let stamp = Stamp::new(metadata).ok();
            are_settled &= stamp.is_none_or(|stamp| stamp.is_settled());
            (path, stamp, metadata.is_symlink().then(|| metadata.ino())).hash(&mut stamps);
        }
        let stamps = Some(stamps.digest());
        match earlier {
            Some(earlier) if earlier.stamps == stamps => earlier,
            _ => Self {
                digest: digest(home, &files),
                files: files.len(),
                stamps: stamps.filter(|_| are_settled),
            },
        }
    }
}

/// Files and links, by their paths from `home`.
fn list(home: &Path, written: &[PathBuf]) -> Vec<(PathBuf, Metadata)> {
    let mut files = Vec::new();
    let mut pending = vec![PathBuf::new()];
    let mut seen = 0;
    while let Some(folder) = pending.pop() {
        let entries = fs::read_dir(home.join(&folder)).into_iter().flatten().flatten();
        let mut entries: Vec<_> =
            entries.take(MAX_FILES - seen).map(|entry| (entry.file_name(), entry)).collect();
        entries.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        seen += entries.len();
        let is_recorded = folder.ends_with("node_modules")
            && entries.iter().any(|(name, _)| INSTALL_RECORDS.iter().any(|record| name == record));
        for (name, entry) in entries {
            let path = folder.join(&name);
            let is_skipped = SKIPPED_NAMES.map(OsStr::new).contains(&&*name)
                || SKIPPED_PATHS.iter().any(|skipped| path.ends_with(skipped))
                || written.iter().any(|tree| home.join(&path).starts_with(tree));
            match entry.file_type() {
                _ if is_skipped => {}
                Ok(kind) if kind.is_dir() => pending.extend((!is_recorded).then_some(path)),
                _ => files.extend(entry.metadata().ok().map(|metadata| (path, metadata))),
            }
        }
    }
    files
}

fn digest(home: &Path, files: &[(PathBuf, Metadata)]) -> u64 {
    let folder = Files::new(&Permissions::new(home.into()));
    let mut hasher = Xxh3Default::new();
    let mut room = MAX_HASHED_BYTES;
    for (path, metadata) in files {
        (path, metadata.len()).hash(&mut hasher);
        if metadata.is_symlink() {
            home.join(path).read_link().ok().hash(&mut hasher);
        } else if metadata.len() <= room && hash_file(&folder, path, metadata.len(), &mut hasher).is_ok() {
            room -= metadata.len();
        } else {
            (metadata.ctime(), metadata.ctime_nsec()).hash(&mut hasher);
        }
    }
    hasher.digest()
}

fn hash_file(folder: &Files, path: &Path, size: u64, hasher: &mut Xxh3Default) -> io::Result<()> {
    let (file, _) = folder.open(path, OFlags::RDONLY, 0)?;
    io::copy(&mut io::BufReader::with_capacity(size.min(128 << 10) as usize, file.take(size)), hasher)
        .map(drop)
}
