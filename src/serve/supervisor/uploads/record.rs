//! What the store keeps about one tenant, as JSON. These types are part of the store's format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::serve::settings::{StoredTenant, UnpackedVersion};

/// The name of the record, and of the KV data, of namespaces that the operator has made and that no tenant has yet. No
/// tenant's name starts with a dot.
pub const OPERATORS_RECORD: &str = ".operator";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct TenantRecord {
    /// Tells this holder of the name from earlier ones, whose KV data is then held back.
    pub owner: String,
    /// The key that signs the tickets of uploads and tails.
    pub signing_key: String,
    pub tokens: Vec<TenantToken>,
    pub is_suspended: bool,
    /// Whether wrangler has turned `workers_dev` off.
    pub is_unlisted: bool,
    /// Whether the tenant's code has been deleted, and none uploaded since.
    pub was_deleted: bool,
    pub crons: Vec<String>,
    /// The ids of its KV namespaces, with their titles.
    pub namespaces: BTreeMap<String, String>,
    /// Both lists have the oldest first. The last deployment is the one in force.
    pub versions: Vec<UploadedVersion>,
    pub deployments: Vec<Deployment>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct TenantToken {
    pub id: String,
    /// The token's BLAKE3 hash. A token is random and long, so a slow hash would add nothing.
    pub hash: String,
    pub note: String,
    /// Like every time in a record, this is in milliseconds since 1970.
    pub created: i64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct UploadedVersion {
    pub id: String,
    pub number: u64,
    pub created: i64,
    pub author: String,
    /// Cloudflare's annotations, such as `workers/message`.
    pub annotations: BTreeMap<String, String>,
    /// The ids of the stored files that hold its [`Manifest`](super::Manifest) and its [`VersionDescription`].
    pub manifest: String,
    pub description: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Deployment {
    pub id: String,
    pub version: String,
    pub created: i64,
    pub author: String,
    pub annotations: BTreeMap<String, String>,
}

/// All of a version but its files.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct VersionDescription {
    /// By name. All but the secrets are in the version's wrangler file too.
    pub bindings: BTreeMap<String, VersionBinding>,
    pub compatibility_date: Option<String>,
    pub compatibility_flags: Vec<String>,
    pub cpu_ms: Option<u64>,
    /// Whether the version is a folder as its owner has built it, with `main` and `assets` as its settings.
    pub is_folder: bool,
    pub main: Option<String>,
    pub assets: Option<String>,
}

/// A binding as Cloudflare's API has it, without its name.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum VersionBinding {
    PlainText {
        text: String,
    },
    Json {
        json: Value,
    },
    SecretText {
        text: String,
    },
    KvNamespace {
        namespace_id: String,
    },
    Service {
        service: String,
        environment: Option<String>,
        entrypoint: Option<String>,
        props: Option<Value>,
    },
    Assets,
    /// Frameworks add these two whether or not the app uses them. Using one throws.
    Images,
    VersionMetadata,
}

impl TenantRecord {
    pub fn new() -> Self {
        Self {
            owner: new_owner(),
            signing_key: random_hex::<32>(),
            tokens: Vec::new(),
            is_suspended: false,
            is_unlisted: false,
            was_deleted: false,
            crons: Vec::new(),
            namespaces: BTreeMap::new(),
            versions: Vec::new(),
            deployments: Vec::new(),
        }
    }

    pub fn version(&self, id: &str) -> Option<&UploadedVersion> {
        self.versions.iter().find(|version| version.id == id)
    }

    pub fn deployed(&self) -> Option<&UploadedVersion> {
        self.version(&self.deployments.last()?.version)
    }

    /// Gives a name whose code was deleted to somebody who may be a new owner. The earlier tokens end, and the KV data
    /// is held back.
    pub fn change_hands_if_deleted(&mut self) {
        if self.was_deleted {
            *self = Self {
                is_suspended: self.is_suspended,
                signing_key: self.signing_key.clone(),
                ..Self::new()
            };
        }
    }

    /// Drops the oldest versions beyond `most`, but neither the newest nor the deployed one, and then the deployments
    /// that nobody could go back to.
    pub fn keep_versions(&mut self, most: usize) {
        let spared = [self.deployed(), self.versions.last()].map(|it| it.map(|version| version.id.clone()));
        let mut surplus = self.versions.len().saturating_sub(most);
        self.versions.retain(|version| {
            let is_dropped = surplus > 0 && !spared.iter().flatten().any(|id| *id == version.id);
            surplus -= usize::from(is_dropped);
            !is_dropped
        });
        self.deployments.retain(|it| self.versions.iter().any(|version| version.id == it.version));
        self.deployments.drain(..self.deployments.len().saturating_sub(most));
    }

    pub fn to_stored(&self, upload: Option<UnpackedVersion>) -> StoredTenant {
        StoredTenant {
            owner: self.owner.clone(),
            is_suspended: self.is_suspended,
            is_unlisted: self.is_unlisted,
            namespaces: self.namespaces.clone(),
            crons: self.crons.clone(),
            upload,
            is_awaiting_files: false,
        }
    }
}

impl VersionDescription {
    pub fn secrets(&self) -> BTreeMap<String, String> {
        let secret = |(name, binding): (&String, &VersionBinding)| match binding {
            VersionBinding::SecretText { text } => Some((name.clone(), text.clone())),
            _ => None,
        };
        self.bindings.iter().filter_map(secret).collect()
    }

    pub fn namespaces(&self) -> impl Iterator<Item = &String> {
        self.bindings.values().filter_map(|binding| match binding {
            VersionBinding::KvNamespace { namespace_id } => Some(namespace_id),
            _ => None,
        })
    }
}

fn new_owner() -> String {
    format!("upload-{}", random_hex::<8>())
}

/// Hexadecimal digits for `BYTES` bytes that nobody can guess.
pub fn random_hex<const BYTES: usize>() -> String {
    let mut bytes = [0; BYTES];
    aws_lc_rs::rand::fill(&mut bytes).expect("the kernel always has random bytes");
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A random UUID, which is the form that wrangler expects of the id of a version.
pub fn new_uuid() -> String {
    let hex = random_hex::<16>();
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}
