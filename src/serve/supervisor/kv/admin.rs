//! The operator's calls about KV's data: listing it, adopting it and deleting it.

use hyper::{Method, StatusCode};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use super::ownership::is_gone;
use crate::sched::{Wait, blocking};
use crate::serve::log::{Level, LogSubject};
use crate::serve::settings::Catalog;
use crate::serve::supervisor::Supervisor;
use crate::serve::supervisor::admin::{Reply, as_json, error, only_allowed};
use crate::serve::supervisor::uploads::OPERATORS_RECORD;
use crate::store::{KvRecord, StoreResult};

/// `None` if the path is not about KV.
pub async fn route(supervisor: &Supervisor, method: &Method, path: &str) -> Option<Reply> {
    let is_read = matches!(*method, Method::GET | Method::HEAD);
    let outcome = if path == "/kv" {
        if is_read { list(supervisor).await } else { Ok(only_allowed("GET, HEAD")) }
    } else if path == "/kv/adopt" {
        if method == Method::POST { adopt_all(supervisor).await } else { Ok(only_allowed("POST")) }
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
    for record in supervisor.kv.records_with_keys().await? {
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
    if is_orphaned(supervisor, name).await {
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
    give(supervisor, name, owner).await?;
    show(supervisor, name).await
}

/// Ends the holds of all tenants whose folders are back. Data that is held for a change of `owner` stays held.
async fn adopt_all(supervisor: &Supervisor) -> StoreResult<Reply> {
    let mut records = supervisor.kv.records_with_keys().await?;
    let keep_adoptable = |catalog: &mut Catalog| {
        catalog.refresh();
        records.retain(|KvRecord { tenant, owner, was_removed, .. }| {
            let has_no_owner = owner.is_none() && catalog.kv_owner(tenant).is_none();
            *was_removed
                && has_no_owner
                && catalog.mistake(tenant).is_none()
                && !is_gone(&supervisor.directory, tenant)
        });
    };
    supervisor.with_catalog(keep_adoptable).await;
    let names: Vec<_> = records.iter().map(|record| &record.tenant).collect();
    // All are queued first, so that they share commits.
    for given in names.iter().map(|name| give(supervisor, name, None)).collect::<Vec<_>>() {
        given.await?;
    }
    Ok(as_json(StatusCode::OK, &json!({ "adopted": names })))
}

/// Queues the change before it returns.
fn give(supervisor: &Supervisor, name: &str, owner: Option<String>) -> impl Future<Output = StoreResult<()>> {
    let adopted = supervisor.kv.store.kv_adopt(name, owner);
    async move {
        adopted.await?;
        supervisor.kv.unwritten_holds.lock().unwrap().remove(name);
        supervisor.log.write(Level::Info, LogSubject::tenant(name), "the operator has given it the KV data");
        Ok(())
    }
}

async fn delete(supervisor: &Supervisor, name: &str) -> StoreResult<Reply> {
    let Some(KvRecord { keys, bytes, .. }) = record_of(supervisor, name).await? else { return Ok(no_data()) };
    supervisor.kv.store.kv_delete_all(name).await?;
    supervisor.kv.unwritten_holds.lock().unwrap().remove(name);
    supervisor.kv.tenants.lock().unwrap().remove(name);
    let message = format!("the operator has deleted its KV data: {keys} keys, {bytes} bytes");
    supervisor.log.write(Level::Info, LogSubject::tenant(name), &message);
    Ok(as_json(StatusCode::OK, &json!({ "deleted": { "keys": keys, "bytes": bytes } })))
}

async fn record_of(supervisor: &Supervisor, name: &str) -> StoreResult<Option<KvRecord>> {
    Ok(supervisor.kv.records_with_keys().await?.into_iter().find(|record| record.tenant == name))
}

async fn describe(supervisor: &Supervisor, record: &KvRecord) -> Value {
    let owner = supervisor.catalog.lock().await.kv_owner(&record.tenant);
    let state = if record.tenant == OPERATORS_RECORD {
        "active"
    } else if is_orphaned(supervisor, &record.tenant).await {
        "orphaned"
    } else if record.is_held_from(owner.as_deref()) {
        "held"
    } else {
        "active"
    };
    json!({ "state": state, "owner": record.owner, "keys": record.keys, "bytes": record.bytes })
}

/// Whether a name has neither a folder nor a record in the store.
async fn is_orphaned(supervisor: &Supervisor, name: &str) -> bool {
    let is_stored = supervisor.catalog.lock().await.stored().contains_key(name);
    !is_stored && blocking(Wait::File, || is_gone(&supervisor.directory, name))
}

fn no_data() -> Reply {
    error(StatusCode::NOT_FOUND, "nothing is stored in KV under that name")
}
