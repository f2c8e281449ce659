//! Secrets. As on Cloudflare, a change of them is a new version, which is deployed at once.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde_json::{Value, json};

use super::call::{ApiCall, InMemory, SMALL_BODY, from_json};
use super::success;
use super::versions::{check_annotations, deployed_description};
use crate::serve::supervisor::admin::Reply;
use crate::serve::supervisor::uploads::{
    ApiError, ApiResult, NewVersion, VersionBinding, VersionDescription,
};

const MAX_NAME_BYTES: usize = 256;
const MAX_SECRET_BYTES: usize = 32 << 10;

/// The names and values of all secrets of a version. They are sent to a worker process at each load.
const MAX_TOTAL_BYTES: usize = 256 << 10;

#[derive(Deserialize)]
struct NewSecret {
    #[serde(default)]
    name: String,
    text: String,
}

#[derive(Deserialize)]
struct SecretChanges {
    /// `None` deletes a secret.
    secrets: BTreeMap<String, Option<NewSecret>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewSettings {
    bindings: Vec<SettingsBinding>,
}

/// A binding with no text stays as it is.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SettingsBinding {
    name: String,
    #[serde(rename = "type")]
    kind: String,
    text: Option<String>,
}

pub async fn list(call: &ApiCall, name: &str) -> ApiResult<Reply> {
    success(deployed_description(call, name).await?.secrets().keys().map(|name| describe(name)).collect())
}

pub async fn put(call: &mut ApiCall, name: &str) -> ApiResult<Reply> {
    let NewSecret { name: secret, text } = call.json().await?;
    change(call, name, [(secret.clone(), Some(text))].into()).await?;
    success(describe(&secret))
}

pub async fn delete(call: &ApiCall, name: &str, secret: &str) -> ApiResult<Reply> {
    if !deployed_description(call, name).await?.secrets().contains_key(secret) {
        return Err(ApiError::not_found(format_args!("there is no secret named {secret:?}")));
    }
    change(call, name, [(secret.into(), None)].into()).await?;
    success(Value::Null)
}

pub async fn change_several(call: &mut ApiCall, name: &str) -> ApiResult<Reply> {
    let SecretChanges { secrets } = call.json().await?;
    change(call, name, secrets.into_iter().map(|(name, new)| (name, new.map(|new| new.text))).collect())
        .await?;
    success(json!({}))
}

/// Many releases of wrangler send several secrets as a change of settings. Nothing else can be changed that way.
pub async fn change_by_settings(call: &mut ApiCall, name: &str) -> ApiResult<Reply> {
    call.receive(SMALL_BODY).await?;
    let InMemory(parts, _) = call.form(1).await?;
    let NewSettings { bindings } = from_json(parts.first().map_or(&[], |part| &part.content))?;
    let deployed = deployed_description(call, name).await?.bindings;
    let named: HashSet<_> = bindings.iter().map(|binding| &binding.name).collect();
    if !deployed.keys().all(|name| named.contains(name))
        || bindings.iter().any(|it| it.text.is_some() && it.kind != "secret_text")
    {
        return Err(ApiError::unsupported("changing any setting but secrets, other than by a deploy"));
    }
    change(
        call,
        name,
        bindings.into_iter().filter(|it| it.text.is_some()).map(|it| (it.name, it.text)).collect(),
    )
    .await?;
    success(json!({}))
}

async fn change(call: &ApiCall, name: &str, secrets: BTreeMap<String, Option<String>>) -> ApiResult<()> {
    let mut change = call.begin_code_change(name).await?;
    let manifest = change.deployed()?.manifest.clone();
    change.remove_leftovers().await?;
    let mut description = change.deployed_description().await?;
    let what = format!("the secrets {:?} were changed", secrets.keys().take(20).collect::<Vec<_>>());
    for (name, text) in secrets {
        check_name(&name)?;
        if !matches!(description.bindings.remove(&name), None | Some(VersionBinding::SecretText { .. })) {
            return Err(ApiError::invalid(format_args!(
                "{name:?} is the name of a variable or a binding already"
            )));
        }
        description.bindings.extend(text.map(|text| (name, VersionBinding::SecretText { text })));
    }
    check_limits(&description)?;
    let annotations = check_annotations(BTreeMap::new(), "secret")?;
    let (version, _) = change.add_version(NewVersion { manifest, description, annotations }).await?;
    change.deploy(&version.id, version.annotations.clone());
    change.commit(&format!("{what}, as version {}", version.id)).await
}

/// Checks the name of a secret, a variable or a binding.
pub fn check_name(name: &str) -> ApiResult<()> {
    if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains(['=', '\0']) {
        return Err(ApiError::invalid(format_args!(
            "a binding's name must have 1 to {MAX_NAME_BYTES} bytes, and no `=`"
        )));
    }
    Ok(())
}

pub fn check_limits(description: &VersionDescription) -> ApiResult<()> {
    let secrets = description.secrets();
    if secrets.values().any(|text| text.len() > MAX_SECRET_BYTES)
        || secrets.iter().map(|(name, text)| name.len() + text.len()).sum::<usize>() > MAX_TOTAL_BYTES
    {
        return Err(ApiError::too_large("a secret may have 32 KiB, and all together 256 KiB"));
    }
    Ok(())
}

fn describe(name: &str) -> Value {
    json!({ "name": name, "type": "secret_text" })
}
