//! Wrangler's upload of static files. It lists them, sends those that the store lacks, and names the list by a ticket
//! in the Worker's own upload.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use hyper::body::Incoming;
use hyper::{Method, Request};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::access::Ticket;
use super::call::{ApiCall, FormPart, InMemory, from_json};
use super::success;
use crate::sched::{Wait, blocking};
use crate::serve::supervisor::Supervisor;
use crate::serve::supervisor::admin::{Reply, bearer_token};
use crate::serve::supervisor::uploads::{ApiError, ApiResult, Manifest, ManifestEntry, clean_path};

const MAX_LIST_BYTES: u64 = 32 << 20;

/// One request brings files until it has this many, or would have more than this many bytes.
const BUCKET_FILES: usize = 1000;
const BUCKET_BYTES: u64 = 16 << 20;

/// The client chooses a file's hash, so that is kept apart from the ids that are hashes of ours. A wrong one can
/// confuse only the same tenant's files.
const ID_PREFIX: &str = "asset-";

#[derive(Deserialize)]
struct AssetList {
    manifest: BTreeMap<String, ListedAsset>,
}

#[derive(Deserialize)]
struct ListedAsset {
    hash: String,
    size: u64,
}

#[derive(Serialize, Deserialize)]
struct AssetGrant {
    /// The id of the stored manifest of the listed files.
    manifest: String,
}

pub async fn begin_session(call: &mut ApiCall, name: &str) -> ApiResult<Reply> {
    call.receive(MAX_LIST_BYTES).await?;
    let mut change = call.begin_code_change(name).await?;
    change.remove_leftovers().await?;
    let limits = change.limits;
    let list = call.parse(MAX_LIST_BYTES, |bytes| {
        let mut manifest = Manifest::default();
        for (path, ListedAsset { hash, size }) in from_json::<AssetList>(&bytes)?.manifest {
            if !(16..=64).contains(&hash.len()) || !hash.bytes().all(|digit| digit.is_ascii_hexdigit()) {
                return Err(ApiError::invalid("the hash of a file must be 16 to 64 hexadecimal digits"));
            }
            let path = format!("assets/{}", clean_path(path.strip_prefix('/').unwrap_or(&path))?);
            manifest.add(path, ManifestEntry::File { id: format!("{ID_PREFIX}{hash}"), size }, limits)?;
        }
        Ok(manifest)
    });
    let InMemory(manifest, permit) = list.await?;
    let mut files = change.file_writer().await?;
    let grant = AssetGrant { manifest: files.add_json(&manifest).await? };
    files.flush().await?;

    let missing = manifest.files().filter(|(_, id, _)| files.size_of(id).is_none());
    let mut buckets: Vec<Vec<&str>> = Vec::new();
    let mut bytes = 0;
    for (id, size) in missing.map(|(_, id, size)| (id, size)).collect::<BTreeMap<_, _>>() {
        bytes += size;
        match buckets.last_mut().filter(|bucket| bucket.len() < BUCKET_FILES && bytes <= BUCKET_BYTES) {
            Some(bucket) => bucket.push(&id[ID_PREFIX.len()..]),
            None => {
                buckets.push(vec![&id[ID_PREFIX.len()..]]);
                bytes = size;
            }
        }
    }
    let reply =
        json!({ "jwt": Ticket::new(name, &call.author, grant).sign(&change.record), "buckets": buckets });
    drop(permit);
    // A new tenant needs a record, for the key that has signed the ticket.
    change.commit("a first upload was begun").await?;
    success(reply)
}

/// Stores one bucket. The Worker's upload checks that all have come.
pub async fn upload(supervisor: Arc<Supervisor>, request: Request<Incoming>) -> ApiResult<Reply> {
    let text = bearer_token(request.headers()).ok_or_else(ApiError::bad_token)?.to_owned();
    let ticket = Ticket::<AssetGrant>::verify(&supervisor, &text).await?;
    let mut call = ApiCall::new(supervisor.clone(), request, ticket.author())?;
    if call.head.method != Method::POST || call.parameter("base64").as_deref() != Some("true") {
        return Err(call.unknown());
    }
    let InMemory(parts, _permit) = call.form(BUCKET_FILES).await?;
    let manifest: Manifest = supervisor.read_json(&ticket.tenant, &ticket.grant.manifest).await?;
    let sizes: HashMap<_, _> = manifest.files().map(|(_, id, size)| (id, size)).collect();
    let limits = supervisor.catalog.lock().await.upload_limits(&ticket.tenant);
    let mut files = supervisor.file_writer(&ticket.tenant, limits).await?;
    for FormPart { name, content, .. } in parts {
        let id = format!("{ID_PREFIX}{name}");
        let content = blocking(Wait::File, || base64_simd::STANDARD.decode_to_vec(content)).ok();
        let content = content.filter(|content| sizes.get(&*id) == Some(&(content.len() as u64)));
        let wrong = || ApiError::invalid("each part must be a listed file, of its listed size, in Base64");
        files.add_as(id, content.ok_or_else(wrong)?).await?;
    }
    files.flush().await?;
    success(json!({ "jwt": text }))
}

/// The static files that a ticket names.
pub async fn manifest_of(call: &ApiCall, name: &str, ticket: &str) -> ApiResult<Manifest> {
    let ticket = Ticket::<AssetGrant>::verify(&call.supervisor, ticket).await?;
    if ticket.tenant != name {
        return Err(ApiError::forbidden("the static files were uploaded for another Worker"));
    }
    call.supervisor.read_json(name, &ticket.grant.manifest).await
}
