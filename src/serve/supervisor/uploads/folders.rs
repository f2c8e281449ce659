//! The folders into which this server unpacks uploaded versions. They are a cache of the store. Every method may block.
//!
//! | Under `uploads/NAME/` | Holds |
//! |---|---|
//! | `ID/` | The files of the manifest with that id. They never change. |
//! | `ID.json` | That manifest. Its time of change is when the folder was last wanted. |
//! | `live.json` | In a fleet, how the tenant runs, with its secrets: for a start while the database is down |

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::{NamedTempFile, TempDir};

use super::{Manifest, ManifestEntry};
use crate::serve::settings::StoredTenant;
use crate::store::Revision;

const LIVE: &str = "live.json";

/// A version that has been replaced may still import from its folder while it finishes its requests. So a few folders
/// beside the deployed one are kept for a while.
pub const KEPT_FOR: Duration = Duration::from_secs(600);
const KEPT_FOLDERS: usize = 3;

pub struct UploadFolders {
    root: PathBuf,
}

/// A version's folder while it is being filled. Dropping it removes it.
pub struct UnfinishedFolder {
    folder: TempDir,
    /// The size of each file that is still to be written, and the paths that it has, by its id.
    pub missing: HashMap<String, (u64, Vec<String>)>,
}

impl UploadFolders {
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn home(&self, tenant: &str, manifest: &str) -> PathBuf {
        self.root.join(tenant).join(manifest)
    }

    /// Whether a manifest's folder is there, and whole. Nothing here is synced to the disk, so a power cut may have
    /// left files short.
    pub fn is_ready(&self, tenant: &str, id: &str) -> bool {
        let home = self.home(tenant, id);
        let is_whole = read_json::<Manifest>(&home.with_extension("json")).is_some_and(|manifest| {
            home.is_dir() && manifest.files().all(|(path, _, size)| has_size(&home.join(path), size))
        });
        is_whole && mark_wanted(&home).is_ok()
    }

    /// Starts a folder for `manifest`. Files that the folder `earlier` has too are shared with that.
    pub fn begin(
        &self,
        tenant: &str,
        manifest: &Manifest,
        earlier: Option<&Path>,
    ) -> io::Result<UnfinishedFolder> {
        let folder = TempDir::with_prefix_in(".", self.make_tenants_folder(tenant)?)?;
        let earlier =
            earlier.and_then(|home| Some((home, read_json::<Manifest>(&home.with_extension("json"))?)));
        let mut known = HashMap::new();
        if let Some((home, manifest)) = &earlier {
            known.extend(manifest.files().map(|(path, id, _)| (id, home.join(path))));
        }
        let mut missing = HashMap::<_, (u64, Vec<_>)>::new();
        for (name, entry) in manifest.entries() {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().expect("it is in the folder"))?;
            match entry {
                ManifestEntry::Link { target } => symlink(target, path)?,
                ManifestEntry::File { id, size } => {
                    let same = known.get(&**id).filter(|same| has_size(same, *size));
                    if same.is_none_or(|same| fs::hard_link(same, path).is_err()) {
                        missing.entry(id.clone()).or_insert((*size, Vec::new())).1.push(name.clone());
                    }
                }
            }
        }
        Ok(UnfinishedFolder { folder, missing })
    }

    /// Gives a folder that is whole its place.
    pub fn finish(
        &self,
        tenant: &str,
        id: &str,
        manifest: &Manifest,
        whole: UnfinishedFolder,
    ) -> io::Result<()> {
        // Another server of the same state folder may have come first.
        if self.is_ready(tenant, id) {
            return Ok(());
        }
        let home = self.home(tenant, id);
        remove(&home);
        write_json(&home.with_extension("json"), manifest)?;
        fs::rename(whole.folder.path(), home)
    }

    /// Notes that the version in `home` has just been replaced.
    pub fn mark_replaced(&self, home: &Path) {
        // A folder whose manifest has gone is removed in any case.
        let _ = mark_wanted(home);
    }

    /// Removes the folders that are not `deployed`, and that no version can still be using.
    pub fn tidy(&self, tenant: &str, deployed: Option<&Path>) {
        let folder = self.root.join(tenant);
        let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let (mut unfinished, mut others) = (Vec::new(), Vec::new());
        for path in entries.filter(|path| path.is_dir() && Some(&**path) != deployed) {
            let changed = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
            match changed(&path.with_extension("json")) {
                Some(time) => others.push((Reverse(time), path)),
                None => unfinished.extend(changed(&path).map(|time| (Reverse(time), path))),
            }
        }
        others.sort();
        let surplus = others.split_off(others.len().min(KEPT_FOLDERS));
        let is_old =
            |(Reverse(time), _): &(Reverse<SystemTime>, _)| time.elapsed().is_ok_and(|age| age >= KEPT_FOR);
        for (_, path) in others.into_iter().chain(unfinished).filter(is_old).chain(surplus) {
            remove_version(&path);
        }
    }

    /// Removes the folder of a name whose only uploads have failed, once that is empty.
    pub fn remove_if_empty(&self, tenant: &str) {
        let _stays_unless_empty = fs::remove_dir(self.root.join(tenant));
    }

    pub fn remove_tenant(&self, tenant: &str) {
        remove(&self.root.join(tenant));
    }

    /// The tenants that have anything here.
    pub fn tenants(&self) -> Vec<String> {
        let entries = self.root.read_dir().into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }

    pub fn save_live(&self, tenant: &str, revision: Revision, stored: &StoredTenant) -> io::Result<()> {
        write_json(&self.make_tenants_folder(tenant)?.join(LIVE), &(revision, stored))
    }

    /// What [`save_live`](Self::save_live) has saved, if the files that it names are still there.
    pub fn read_live(&self, tenant: &str) -> Option<(Revision, StoredTenant)> {
        let (revision, mut stored): (_, StoredTenant) = read_json(&self.root.join(tenant).join(LIVE))?;
        if let Some(upload) = &mut stored.upload {
            let id = upload.home.file_name()?.to_str().filter(|id| self.is_ready(tenant, id))?;
            // The state folder may have been moved.
            upload.home = self.home(tenant, id);
        }
        Some((revision, stored))
    }

    fn make_tenants_folder(&self, tenant: &str) -> io::Result<PathBuf> {
        let folder = self.root.join(tenant);
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        Ok(folder)
    }
}

impl UnfinishedFolder {
    pub fn write(&mut self, id: &str, content: &[u8]) -> io::Result<()> {
        let paths = self.missing.remove(id).into_iter().flat_map(|(_, paths)| paths);
        paths
            .into_iter()
            .try_for_each(|path| File::create_new(self.folder.path().join(path))?.write_all(content))
    }
}

pub fn remove_version(home: &Path) {
    remove(&home.with_extension("json"));
    remove(home);
}

fn has_size(path: &Path, size: u64) -> bool {
    path.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() == size)
}

fn mark_wanted(home: &Path) -> io::Result<()> {
    File::open(home.with_extension("json"))?.set_modified(SystemTime::now())
}

/// What cannot be removed only takes space, until the next try.
fn remove(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Replaces the file in one step. Only its owner can read a temporary file.
fn write_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let mut file = NamedTempFile::with_prefix_in(".", path.parent().expect("it is in a folder"))?;
    file.write_all(&serde_json::to_vec(value)?)?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
