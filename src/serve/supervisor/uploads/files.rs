//! A tenant's files in the store: adding them within its bound, reading them, and finding those that nothing needs.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use bytesize::ByteSize;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{ApiError, ApiResult, Manifest, UploadedVersion};
use crate::sched::{Wait, blocking};
use crate::serve::settings::UploadLimits;
use crate::serve::supervisor::Supervisor;
use crate::store::{FileListing, Store, StoredFile, unix_millis};

/// A file is held in memory whole on its way to and from the store.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

/// Files go to and from the store in batches, which end once they have this many bytes or files.
pub const BATCH_BYTES: u64 = 4 << 20;
pub const BATCH_FILES: usize = 1000;

/// What a stored file counts for beside its content.
const FILE_OVERHEAD: u64 = 512;

/// A file that no version has is kept for this many milliseconds, since its upload may still be going.
const UNFINISHED_UPLOAD_MILLIS: i64 = 3_600_000;

/// Adds files to the store, leaving out those that the tenant has there already.
pub struct FileWriter {
    store: Arc<dyn Store>,
    tenant: String,
    /// The size of each file that is stored, or is in `batch`.
    sizes: HashMap<String, u64>,
    room: u64,
    batch: Vec<StoredFile>,
    batch_bytes: u64,
}

impl FileWriter {
    pub fn size_of(&self, id: &str) -> Option<u64> {
        self.sizes.get(id).copied()
    }

    /// The id of a file with this content.
    pub fn id_of(content: &[u8]) -> String {
        blocking(Wait::File, || blake3::hash(content)).to_hex()[..32].into()
    }

    /// Adds a file under the hash of its content, and returns that id.
    pub async fn add(&mut self, content: Vec<u8>) -> ApiResult<String> {
        let id = Self::id_of(&content);
        self.add_as(id.clone(), content).await?;
        Ok(id)
    }

    pub async fn add_json(&mut self, value: &(impl Serialize + Sync)) -> ApiResult<String> {
        self.add(blocking(Wait::File, || serde_json::to_vec(value)).expect("its keys are strings")).await
    }

    pub async fn add_as(&mut self, id: String, content: Vec<u8>) -> ApiResult<()> {
        let size = content.len() as u64;
        if self.sizes.contains_key(&id) {
            return Ok(());
        }
        self.room = self.room.checked_sub(size + FILE_OVERHEAD).ok_or_else(|| {
            ApiError::too_large(
                "the files of unfinished uploads fill the tenant's space: try again in an hour",
            )
        })?;
        self.sizes.insert(id.clone(), size);
        self.batch.push(StoredFile { id, content });
        self.batch_bytes += size;
        if self.batch_bytes >= BATCH_BYTES || self.batch.len() >= BATCH_FILES {
            self.flush().await?;
        }
        Ok(())
    }

    /// Waits until all files that have been added are in the store.
    pub async fn flush(&mut self) -> ApiResult<()> {
        self.batch_bytes = 0;
        if !self.batch.is_empty() {
            self.store.write_files(&self.tenant, std::mem::take(&mut self.batch)).await?;
        }
        Ok(())
    }

    /// Fails unless every file of `manifest` has been added, with the size that it has there.
    pub fn check_has_all(&self, manifest: &Manifest) -> ApiResult<()> {
        match manifest.files().find(|(_, id, size)| self.size_of(id) != Some(*size)) {
            Some((path, _, size)) => Err(ApiError::invalid(format_args!(
                "the file {path:?} of {} has not been uploaded: deploy again",
                ByteSize(size)
            ))),
            None => Ok(()),
        }
    }
}

impl Supervisor {
    /// A tenant may store as much as all its kept versions could take, and two more.
    pub async fn file_writer(&self, tenant: &str, limits: UploadLimits) -> ApiResult<FileWriter> {
        let store = self.storage.store.clone();
        let listed = store.list_files(tenant).await?;
        // A file also takes room in two manifests: that of its upload, and that of its version.
        let version_bytes = limits.size + limits.files as u64 * 2 * FILE_OVERHEAD + (2 << 20);
        let used = listed.iter().map(|file| file.size + FILE_OVERHEAD).sum();
        Ok(FileWriter {
            store,
            tenant: tenant.into(),
            sizes: listed.into_iter().map(|file| (file.id, file.size)).collect(),
            room: (version_bytes * (limits.versions as u64 + 2)).saturating_sub(used),
            batch: Vec::new(),
            batch_bytes: 0,
        })
    }

    /// Reads a stored file that holds JSON.
    pub async fn read_json<T: DeserializeOwned>(&self, tenant: &str, id: &str) -> ApiResult<T> {
        // The file goes with its version, which another change may have dropped.
        let file = self.storage.store.read_files(tenant, vec![id.into()]).await?.pop();
        let file = file.ok_or_else(ApiError::changed_meanwhile)?;
        blocking(Wait::File, || serde_json::from_slice(&file.content))
            .map_err(|_| ApiError::unavailable(format_args!("the stored file {id} is damaged")))
    }

    /// The files that none of `kept` needs, and that belong to `dropped` or to no upload that may still be going.
    pub(super) async fn unwanted_files(
        &self,
        tenant: &str,
        kept: &[UploadedVersion],
        dropped: &[&UploadedVersion],
    ) -> ApiResult<Vec<String>> {
        let listed = self.storage.store.list_files(tenant).await?;
        let is_old = |file: &FileListing| unix_millis() - file.created > UNFINISHED_UPLOAD_MILLIS;
        let mut unwanted: HashSet<_> = listed.into_iter().filter(is_old).map(|file| file.id).collect();
        unwanted.extend(self.files_of(tenant, dropped.iter().copied()).await?);
        if !unwanted.is_empty() {
            unwanted = &unwanted - &self.files_of(tenant, kept.iter()).await?;
        }
        Ok(unwanted.into_iter().collect())
    }

    async fn files_of(
        &self,
        tenant: &str,
        versions: impl Iterator<Item = &UploadedVersion>,
    ) -> ApiResult<HashSet<String>> {
        let mut manifests = HashSet::new();
        let mut ids = HashSet::new();
        for version in versions {
            ids.extend([version.description.clone(), version.manifest.clone()]);
            manifests.insert(&version.manifest);
        }
        for manifest in manifests {
            let manifest: Manifest = self.read_json(tenant, manifest).await?;
            ids.extend(manifest.files().map(|(_, id, _)| id.into()));
        }
        Ok(ids)
    }
}
