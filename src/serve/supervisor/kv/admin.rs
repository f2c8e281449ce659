//! The operator's calls about KV's data: listing it, adopting it and deleting it.

use hyper::{Method, StatusCode};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use super::ownership::is_gone;
use crate::sched::{Wait, blocking};
use crate::serve::log::{Level, LogSubject};
use crate::serve::supervisor::Supervisor;
use crate::serve::supervisor::admin::{Reply, as_json, error, only_allowed};
use crate::store::{KvRecord, StoreResult, unix_millis};

/// `None` if the path is not about KV.
pub async fn route(supervisor: &Supervisor, method: &Method, path: &str) -> Option<Reply> {
    let is_read = matches!(*method, Method::GET | Method::HEAD);
    let outcome = if path == "/kv" {
        if is_read { list(supervisor).await } else { Ok(only_allowed("GET, HEAD")) }
    } else {
        let (name, rest) = path.strip_prefix("/tenants/")?.split_once('/')?;
        let name = &*percent_decode_str(name).decode_utf8_lossy();
        match (method, rest) {
            (_, "kv") if is_read => show(supervisor, name).await,
            (&Method::DELETE, "kv") => delete(supervisor, name).await,
            (_, "kv") => Ok(only_allowed("GET, HEAD, DELETE")),
            (&Method::POST, "kv/adopt") => adopt(supervisor, name).await,
            (_, "kv/adopt") => Ok(only_allowed("POST")),
            _ => return None,
        }
    };
    Some(outcome.unwrap_or_else(|failure| {
        error(StatusCode::SERVICE_UNAVAILABLE, &format!("the store has failed: {failure}"))
    }))
}

async fn list(supervisor: &Supervisor) -> StoreResult<Reply> {
    let mut tenants = Map::new();
    for record in supervisor.kv.store.kv_records().await? {
        tenants.insert(record.tenant.clone(), describe(supervisor, &record).await);
    }
    Ok(as_json(StatusCode::OK, &json!({ "tenants": tenants })))
}

async fn show(supervisor: &Supervisor, name: &str) -> StoreResult<Reply> {
    let Some(record) = record_of(supervisor, name).await? else { return Ok(no_data()) };
    let namespaces = supervisor.kv.store.kv_namespaces(name).await?;
    let mut description = describe(supervisor, &record).await;
    description["namespaces"] =
        namespaces.into_iter().map(|(id, keys)| (id, json!({ "keys": keys }))).collect();
    Ok(as_json(StatusCode::OK, &description))
}

async fn adopt(supervisor: &Supervisor, name: &str) -> StoreResult<Reply> {
    if record_of(supervisor, name).await?.is_none() {
        return Ok(no_data());
    }
    if blocking(Wait::File, || is_gone(&supervisor.directory, name)) {
        return Ok(error(StatusCode::CONFLICT, "the tenant has no folder: put that in place first"));
    }
    // The operator may have set `owner` just now, and must not have an older setting applied.
    let owner = supervisor.with_catalog(|catalog| {
        catalog.refresh();
        catalog.mistake(name).map_or_else(|| Ok(catalog.kv_owner(name)), Err)
    });
    let owner = match owner.await {
        Ok(owner) => owner,
        Err(mistake) => return Ok(error(StatusCode::CONFLICT, &mistake)),
    };
    supervisor.kv.store.kv_adopt(name, owner).await?;
    supervisor.log.write(Level::Info, LogSubject::tenant(name), "the operator has given it the KV data");
    show(supervisor, name).await
}

async fn delete(supervisor: &Supervisor, name: &str) -> StoreResult<Reply> {
    let Some(KvRecord { keys, bytes, .. }) = record_of(supervisor, name).await? else { return Ok(no_data()) };
    supervisor.kv.store.kv_delete_all(name).await?;
    supervisor.kv.tenants.lock().unwrap().remove(name);
    let message = format!("the operator has deleted its KV data: {keys} keys, {bytes} bytes");
    supervisor.log.write(Level::Info, LogSubject::tenant(name), &message);
    Ok(as_json(StatusCode::OK, &json!({ "deleted": { "keys": keys, "bytes": bytes } })))
}

async fn record_of(supervisor: &Supervisor, name: &str) -> StoreResult<Option<KvRecord>> {
    Ok(supervisor.kv.store.kv_records().await?.into_iter().find(|record| record.tenant == name))
}

async fn describe(supervisor: &Supervisor, record: &KvRecord) -> Value {
    let owner = supervisor.catalog.lock().await.kv_owner(&record.tenant);
    let state = if blocking(Wait::File, || is_gone(&supervisor.directory, &record.tenant)) {
        "orphaned"
    } else if record.is_held_from(owner.as_deref(), unix_millis()) {
        "held"
    } else {
        "active"
    };
    json!({ "state": state, "owner": record.owner, "keys": record.keys, "bytes": record.bytes })
}

fn no_data() -> Reply {
    error(StatusCode::NOT_FOUND, "nothing is stored in KV under that name")
}
