//! What the store says about a tenant, as far as that decides how the tenant runs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredTenant {
    /// The `owner` of an uploaded tenant's KV data, unless the operator has set one.
    pub owner: String,
    pub is_suspended: bool,
    /// Whether `NAME.DOMAIN` does not lead to the tenant.
    pub is_unlisted: bool,
    /// The ids of its KV namespaces, with their titles.
    pub namespaces: BTreeMap<String, String>,
    /// These replace the expressions of a wrangler file in the upload.
    pub crons: Vec<String>,
    /// The deployed version. A tenant that runs from a folder has none.
    pub upload: Option<UnpackedVersion>,
    /// Whether a version is deployed, and this server has yet to get the files of any.
    pub is_awaiting_files: bool,
}

/// An uploaded version whose files are on this machine.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct UnpackedVersion {
    pub id: String,
    pub home: PathBuf,
    /// The operator's settings of the same names override these two.
    pub main: Option<PathBuf>,
    pub assets: Option<PathBuf>,
    pub secrets: BTreeMap<String, String>,
    /// It counts only if it is below the operator's `cpu` limit.
    pub cpu: Option<Duration>,
}

/// What to load in place of a tenant's present code.
pub enum CandidateCode {
    Folder(PathBuf),
    Upload(Box<StoredTenant>),
}

/// How much a tenant may upload.
#[derive(Clone, Copy)]
pub struct UploadLimits {
    /// The bytes and the files of one version.
    pub size: u64,
    pub files: usize,
    /// How many versions are kept.
    pub versions: usize,
}

impl Default for UploadLimits {
    fn default() -> Self {
        Self { size: 256 << 20, files: 50_000, versions: 20 }
    }
}
