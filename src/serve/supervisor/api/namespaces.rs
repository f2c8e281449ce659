//! KV namespaces: whose each is, and making, listing and deleting them.
//!
//! A namespace belongs to a tenant. A tenant's token names the tenant, but the operator's does not. So a namespace that
//! the operator makes is nobody's, until the operator deploys a Worker that binds it.

use std::sync::Arc;

use hyper::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::ApiCall;
use super::{success, success_with};
use crate::serve::log::Level;
use crate::serve::settings::is_tenant_name;
use crate::serve::supervisor::Supervisor;
use crate::serve::supervisor::admin::Reply;
use crate::serve::supervisor::uploads::{
    ApiError, ApiResult, Author, OPERATORS_RECORD, TenantChange, TenantRecord, VersionDescription, random_hex,
};
use crate::store::{
    KvCaller, KvEntry, KvRead, KvWrite, MAX_NAME_BYTES, MAX_VALUE_BYTES, SMALL_READ_BYTES, StoreError,
    StoreResult, TenantUsage,
};

const MAX_TITLE_BYTES: usize = 512;
pub const MAX_KEYS_TO_LIST: u16 = 1000;

pub struct KvNamespace {
    supervisor: Arc<Supervisor>,
    caller: KvCaller,
    pub id: String,
}

#[derive(Deserialize)]
struct NamespaceTitle {
    title: String,
}

pub async fn list(call: &ApiCall, account: &str) -> ApiResult<Reply> {
    let holder = holder_named_by(call, account).await;
    let record = read_record(call, &holder).await?;
    let mut namespaces: Vec<_> = record.into_iter().flat_map(|record| record.namespaces).collect();
    if holder == OPERATORS_RECORD {
        namespaces.extend(
            call.supervisor.catalog.lock().await.stored().values().flat_map(|it| it.namespaces.clone()),
        );
    }
    namespaces.sort_by(|(_, one), (_, other)| one.cmp(other));
    let number = |name, default| {
        call.parameter(name).and_then(|it| it.parse::<usize>().ok()).unwrap_or(default).max(1)
    };
    let (page, per_page) = (number("page", 1), number("per_page", 20));
    let listed = namespaces.chunks(per_page).nth(page - 1).unwrap_or_default();
    let paging =
        json!({ "page": page, "per_page": per_page, "count": listed.len(), "total_count": namespaces.len() });
    success_with(listed.iter().map(|(id, title)| describe(id, title)).collect(), paging, &[])
}

pub async fn create(call: &mut ApiCall, account: &str) -> ApiResult<Reply> {
    let holder = holder_named_by(call, account).await;
    let id = random_hex::<16>();
    set_title(call, &holder, &id, "made").await
}

pub async fn rename(call: &mut ApiCall, namespace: &KvNamespace) -> ApiResult<Reply> {
    set_title(call, namespace.tenant(), &namespace.id, "renamed").await
}

async fn set_title(call: &mut ApiCall, holder: &str, id: &str, verb: &str) -> ApiResult<Reply> {
    let NamespaceTitle { title } = call.json().await?;
    if !(1..=MAX_TITLE_BYTES).contains(&title.len()) {
        return Err(ApiError::invalid(format_args!("a title must have 1 to {MAX_TITLE_BYTES} bytes")));
    }
    let mut change = call.begin_change(holder).await?;
    change.record.namespaces.remove(id);
    if change.record.namespaces.values().any(|other| *other == title) {
        return Err(ApiError::new(
            StatusCode::BAD_REQUEST,
            10014,
            "a namespace with this title already exists",
        ));
    }
    change.add_namespace(id.into(), title.clone())?;
    change.commit(&format!("the KV namespace {id:?} was {verb}")).await?;
    success(describe(id, &title))
}

pub async fn delete(call: &ApiCall, namespace: &KvNamespace) -> ApiResult<Reply> {
    let change = call.begin_change(namespace.tenant()).await?;
    if change.deployed_description().await?.namespaces().any(|id| *id == namespace.id) {
        return Err(ApiError::invalid(
            "the deployed Worker has a binding to this namespace: deploy it without that first",
        ));
    }
    namespace.empty_and_forget(change, "deleted").await?;
    success(Value::Null)
}

/// Finds the namespace that a call names.
pub async fn find(call: &ApiCall, account: &str, id: &str) -> ApiResult<KvNamespace> {
    let unknown = || {
        let message = "there is no such namespace: create it, or deploy a Worker that has a binding to it";
        ApiError::new(StatusCode::NOT_FOUND, 10013, message)
    };
    let mut holder = holder_named_by(call, account).await;
    let mut record = read_record(call, &holder).await?;
    let has_it =
        |record: &Option<TenantRecord>| record.as_ref().is_some_and(|it| it.namespaces.contains_key(id));
    if holder == OPERATORS_RECORD && !has_it(&record) {
        let catalog = call.supervisor.catalog.lock().await;
        let holders = catalog.stored().iter().filter(|(_, stored)| stored.namespaces.contains_key(id));
        holder = match holders.take(2).collect::<Vec<_>>()[..] {
            [] => return Err(unknown()),
            [(name, _)] => name.clone(),
            _ => {
                let message =
                    "several tenants have a namespace of this id: give one's name as CLOUDFLARE_ACCOUNT_ID";
                return Err(ApiError::invalid(message));
            }
        };
        drop(catalog);
        record = read_record(call, &holder).await?;
    }
    if !has_it(&record)
        && (id.len() > MAX_NAME_BYTES || !has_own_wrangler_file(call, &holder, &record).await?)
    {
        return Err(unknown());
    }
    Ok(KvNamespace::of(call, &holder, record.as_ref(), id).await)
}

/// Whether a tenant's namespaces are declared in a file that only its worker process reads, so that any id may be one.
async fn has_own_wrangler_file(call: &ApiCall, name: &str, record: &Option<TenantRecord>) -> ApiResult<bool> {
    Ok(match record.as_ref().and_then(TenantRecord::deployed) {
        Some(version) => {
            call.supervisor.read_json::<VersionDescription>(name, &version.description).await?.is_folder
        }
        None => call.supervisor.catalog.lock().await.folders().contains(name),
    })
}

/// Commits an upload. If the operator has made it, the tenant gets those of the operator's namespaces that it binds.
pub async fn commit_with_namespaces(call: &ApiCall, mut change: TenantChange, what: &str) -> ApiResult<()> {
    let operators = match call.author {
        Author::Operator => read_record(call, OPERATORS_RECORD).await?,
        Author::Token { .. } => None,
    };
    let mut given = operators.as_ref().map(|record| record.namespaces.clone()).unwrap_or_default();
    // A namespace that a tenant has been given has its title there. Until then the tenant knows only the id.
    given.retain(|id, _| change.record.namespaces.get(id) == Some(id));
    let mut sources = Vec::new();
    for (id, title) in given {
        change.settle_owner().await?;
        let source = KvNamespace::of(call, OPERATORS_RECORD, operators.as_ref(), &id).await;
        source.copy_to(&KvNamespace::of(call, &change.name, Some(&change.record), &id).await).await?;
        change.record.namespaces.insert(id, title);
        sources.push(source);
    }
    let verb = format!("given to {:?}", change.name);
    change.commit(what).await?;
    for source in sources {
        let forget =
            async || source.empty_and_forget(call.begin_change(OPERATORS_RECORD).await?, &verb).await;
        let mut outcome = forget().await;
        while outcome.as_ref().is_err_and(|error| error.code == ApiError::CHANGED_MEANWHILE) {
            outcome = forget().await;
        }
        // The upload has been made, so the call has succeeded.
        if let Err(error) = outcome {
            let id = &source.id;
            call.supervisor.note(
                Level::Error,
                &format!("the operator's copy of the KV namespace {id:?} remains: {error}"),
            );
        }
    }
    Ok(())
}

/// The tenant whose namespaces a call is about. The operator names one as the account, or else means nobody's.
async fn holder_named_by(call: &ApiCall, account: &str) -> String {
    if let Author::Token { tenant, .. } = &call.author {
        return tenant.clone();
    }
    let catalog = call.supervisor.catalog.lock().await;
    let is_tenant = catalog.stored().contains_key(account) || catalog.folders().contains(account);
    if is_tenant && is_tenant_name(account) { account } else { OPERATORS_RECORD }.into()
}

async fn read_record(call: &ApiCall, holder: &str) -> ApiResult<Option<TenantRecord>> {
    let record = call.supervisor.read_record(holder).await?.map(|(_, record)| record);
    call.supervisor.check_author(&call.author, record.as_ref()).await?;
    Ok(record)
}

fn describe(id: &str, title: &str) -> Value {
    json!({ "id": id, "title": title, "supports_url_encoding": true })
}

impl KvNamespace {
    async fn of(call: &ApiCall, holder: &str, record: Option<&TenantRecord>, id: &str) -> Self {
        let catalog = call.supervisor.catalog.lock().await;
        let caller = catalog.kv_caller(holder, record.map(|record| &*record.owner));
        Self { supervisor: call.supervisor.clone(), caller, id: id.into() }
    }

    pub fn tenant(&self) -> &str {
        &self.caller.tenant
    }

    pub async fn read(&self, read: KvRead) -> StoreResult<Vec<KvEntry>> {
        self.count(TenantUsage { kv_reads: 1, ..TenantUsage::default() });
        let store = &self.supervisor.storage.store;
        let read_up_to = |bytes| store.kv_read(self.caller.clone(), self.id.clone(), read.clone(), bytes);
        match read_up_to(SMALL_READ_BYTES).await {
            Err(StoreError::AnswerTooLarge) => {
                let _permit = self.supervisor.uploads.memory_permit(self.tenant()).await;
                read_up_to(MAX_VALUE_BYTES).await
            }
            answer => answer,
        }
    }

    /// Makes all the writes that can be made, and returns the first failure.
    pub async fn write(&self, writes: Vec<KvWrite>) -> StoreResult<()> {
        self.count(TenantUsage { kv_writes: writes.len() as i64, ..TenantUsage::default() });
        // All are queued first, so that they share commits.
        let queue =
            |write| self.supervisor.storage.store.kv_write(self.caller.clone(), self.id.clone(), write);
        let mut outcome = Ok(());
        for written in writes.into_iter().map(queue).collect::<Vec<_>>() {
            outcome = outcome.and(written.await);
        }
        outcome
    }

    fn count(&self, usage: TenantUsage) {
        if self.tenant() != OPERATORS_RECORD {
            self.supervisor.usage.add(self.tenant(), usage);
        }
    }

    /// The first keys above `after`.
    async fn keys_after(&self, after: String) -> StoreResult<Vec<String>> {
        let entries =
            self.read(KvRead::List { prefix: String::new(), after, limit: MAX_KEYS_TO_LIST }).await?;
        Ok(entries.into_iter().map(|entry| entry.key).collect())
    }

    async fn copy_to(&self, target: &Self) -> StoreResult<()> {
        let mut keys = self.keys_after(String::new()).await?;
        while let Some(last) = keys.last().cloned() {
            // Several values together may be too large for one read.
            for key in keys {
                target
                    .write(self.read(KvRead::Get(vec![key])).await?.into_iter().map(KvWrite::Put).collect())
                    .await?;
            }
            keys = self.keys_after(last).await?;
        }
        Ok(())
    }

    /// Deletes the keys, and then removes the namespace from the record that `change` is about.
    async fn empty_and_forget(&self, mut change: TenantChange, verb: &str) -> ApiResult<()> {
        let mut keys = self.keys_after(String::new()).await?;
        while let Some(last) = keys.last().cloned() {
            self.write(keys.into_iter().map(KvWrite::Delete).collect()).await?;
            keys = self.keys_after(last).await?;
        }
        change.record.namespaces.remove(&self.id);
        change.commit(&format!("the KV namespace {:?} was {verb}", self.id)).await
    }
}
