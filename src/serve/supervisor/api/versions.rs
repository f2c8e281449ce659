//! Listing a Worker's versions and deployments, deploying a version that is there, and deleting them all.

use std::collections::{BTreeMap, BTreeSet};

use hyper::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::ApiCall;
use super::success;
use crate::serve::cron::format_time;
use crate::serve::supervisor::admin::Reply;
use crate::serve::supervisor::uploads::{
    ApiError, ApiResult, Deployment, TenantRecord, UploadedVersion, VersionBinding, VersionDescription,
};
use crate::store::unix_millis;

const MAX_ANNOTATION_BYTES: usize = 1000;

/// Wrangler deploys a version just after uploading it. One that has loaded within this many milliseconds is not tried
/// again.
const JUST_LOADED_MILLIS: i64 = 60_000;

#[derive(Deserialize)]
struct NewDeployment {
    versions: Vec<TrafficShare>,
    #[serde(default)]
    annotations: BTreeMap<String, Option<String>>,
}

#[derive(Deserialize)]
struct TrafficShare {
    version_id: String,
    percentage: f64,
}

pub async fn service(call: &ApiCall, name: &str) -> ApiResult<Reply> {
    // A missing service has a code of its own, and older releases of wrangler know no other here.
    let record = call.deployed_record(name).await.map_err(|error| match error.status {
        StatusCode::NOT_FOUND => ApiError { code: 10090, ..error },
        _ => error,
    })?;
    let script = json!({ "id": name, "tag": record.owner, "tags": [], "last_deployed_from": "wrangler" });
    success(json!({ "id": name, "default_environment": { "environment": "production", "script": script } }))
}

pub async fn settings(call: &ApiCall, name: &str) -> ApiResult<Reply> {
    let description = deployed_description(call, name).await?;
    success(json!({
        "bindings": without_secrets(&description),
        "compatibility_date": description.compatibility_date,
        "compatibility_flags": description.compatibility_flags,
    }))
}

pub async fn deployed_description(call: &ApiCall, name: &str) -> ApiResult<VersionDescription> {
    let record = call.deployed_record(name).await?;
    let version = record.deployed().ok_or_else(|| ApiError::no_worker(name))?;
    call.supervisor.read_json(name, &version.description).await
}

pub async fn list(call: &ApiCall, name: &str) -> ApiResult<Reply> {
    let mut items = Vec::new();
    for version in call.deployed_record(name).await?.versions.iter().rev() {
        let mut described = describe_version(call, name, version).await?;
        // The variables of all versions together could be large, and wrangler reads only the secrets' names here.
        if let Value::Array(bindings) = &mut described["resources"]["bindings"] {
            bindings.retain(|binding| binding["type"] == "secret_text");
        }
        items.push(described);
    }
    success(json!({ "items": items }))
}

pub async fn show(call: &ApiCall, name: &str, id: &str) -> ApiResult<Reply> {
    let record = call.deployed_record(name).await?;
    success(describe_version(call, name, find_version(&record, id)?).await?)
}

pub async fn list_deployments(call: &ApiCall, name: &str) -> ApiResult<Reply> {
    let record = call.deployed_record(name).await?;
    success(
        json!({ "deployments": record.deployments.iter().rev().map(describe_deployment).collect::<Vec<_>>() }),
    )
}

pub async fn deploy(call: &mut ApiCall, name: &str) -> ApiResult<Reply> {
    let NewDeployment { mut versions, annotations } = call.json().await?;
    versions.retain(|share| share.percentage != 0.0);
    let [TrafficShare { version_id, percentage: 100.0 }] = &versions[..] else {
        return Err(ApiError::unsupported("gradual deployments: give one version 100% of the traffic"));
    };
    let mut change = call.begin_code_change(name).await?;
    let deployed = change.deployed()?;
    let version = find_version(&change.record, version_id)?;
    let is_rollback = version.number < deployed.number;
    if is_rollback && call.parameter("force").as_deref() != Some("true") {
        check_same_secrets(call, name, [deployed, version]).await?;
    }
    if is_rollback || unix_millis() - version.created > JUST_LOADED_MILLIS {
        change.check_version(version).await?;
    }
    let annotations = check_annotations(annotations, if is_rollback { "rollback" } else { "upload" })?;
    let deployment = change.deploy(version_id, annotations);
    change
        .commit(&format!(
            "version {version_id} was {}",
            if is_rollback { "rolled back to" } else { "deployed" }
        ))
        .await?;
    success(describe_deployment(&deployment))
}

/// Deletes a Worker's code and secrets. Its tokens and its KV data stay.
pub async fn delete(call: &ApiCall, name: &str) -> ApiResult<Reply> {
    let mut change = call.begin_change(name).await?;
    change.deployed()?;
    let record = &mut change.record;
    record.versions.clear();
    record.deployments.clear();
    record.crons.clear();
    record.is_unlisted = false;
    record.was_deleted = true;
    change.commit("its code and secrets were deleted").await?;
    success(Value::Null)
}

/// Keeps the annotations that wrangler shows, and adds what has caused the change.
pub fn check_annotations(
    given: BTreeMap<String, Option<String>>,
    trigger: &str,
) -> ApiResult<BTreeMap<String, String>> {
    let mut kept = BTreeMap::from([("workers/triggered_by".into(), trigger.into())]);
    for key in ["workers/message", "workers/tag"] {
        if let Some(Some(text)) = given.get(key) {
            if text.len() > MAX_ANNOTATION_BYTES {
                return Err(ApiError::too_large(format_args!(
                    "`{key}` may have {MAX_ANNOTATION_BYTES} bytes"
                )));
            }
            kept.insert(key.into(), text.clone());
        }
    }
    Ok(kept)
}

pub async fn describe_version(call: &ApiCall, name: &str, version: &UploadedVersion) -> ApiResult<Value> {
    let description: VersionDescription = call.supervisor.read_json(name, &version.description).await?;
    let created = format_time(version.created);
    Ok(json!({
        "id": version.id,
        "number": version.number,
        "metadata": { "created_on": created, "modified_on": created, "source": "api", "author_email": version.author },
        "annotations": version.annotations,
        "resources": {
            "bindings": without_secrets(&description),
            "script": { "etag": version.manifest },
            "script_runtime": {
                "compatibility_date": description.compatibility_date,
                "compatibility_flags": description.compatibility_flags,
            },
        },
    }))
}

fn describe_deployment(deployment: &Deployment) -> Value {
    json!({
        "id": deployment.id,
        "source": "api",
        "strategy": "percentage",
        "author_email": deployment.author,
        "created_on": format_time(deployment.created),
        "annotations": deployment.annotations,
        "versions": [{ "version_id": deployment.version, "percentage": 100 }],
    })
}

/// The bindings as a caller may see them: a secret has only its name.
fn without_secrets(description: &VersionDescription) -> Vec<Value> {
    let describe = |(name, binding): (&String, &VersionBinding)| {
        let mut shown = match binding {
            VersionBinding::SecretText { .. } => json!({ "type": "secret_text" }),
            _ => json!(binding),
        };
        shown["name"] = name.clone().into();
        shown
    };
    description.bindings.iter().map(describe).collect()
}

fn find_version<'a>(record: &'a TenantRecord, id: &str) -> ApiResult<&'a UploadedVersion> {
    record.version(id).ok_or_else(|| ApiError::not_found("there is no such version, or it is no longer kept"))
}

/// A version has the secrets of its time. Wrangler asks before it goes back to others, and looks for these words.
async fn check_same_secrets(
    call: &ApiCall,
    name: &str,
    [one, other]: [&UploadedVersion; 2],
) -> ApiResult<()> {
    let one = call.supervisor.read_json::<VersionDescription>(name, &one.description).await?.secrets();
    let other = call.supervisor.read_json::<VersionDescription>(name, &other.description).await?.secrets();
    let changed = one.keys().chain(other.keys()).filter(|name| one.get(*name) != other.get(*name));
    let changed = Vec::from_iter(changed.map(String::as_str).collect::<BTreeSet<_>>());
    if changed.is_empty() {
        return Ok(());
    }
    let message =
        format!("This needs `force=true`. The following secrets have changed: {}", changed.join(", "));
    Err(ApiError::new(StatusCode::BAD_REQUEST, 10220, message))
}
