//! The operator's calls about tenants: listing, suspending and removing them, their tokens, and their usage.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{DateTime, NaiveDate, NaiveTime};
use hyper::{Method, StatusCode, Uri};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use super::{Reply, as_json, error, only_allowed};
use crate::serve::cron::{format_time, parameter};
use crate::serve::settings::is_tenant_name;
use crate::serve::supervisor::Supervisor;
use crate::serve::supervisor::api::issue_token;
use crate::serve::supervisor::uploads::{ApiError, ApiResult, Author, TenantToken};
use crate::serve::supervisor::usage::HOUR_SECONDS;
use crate::store::{TenantUsage, unix_millis};

const MAX_TOKENS: usize = 100;
const MAX_NOTE_BYTES: usize = 200;

/// How often a change is begun again because another came first.
const ATTEMPTS: usize = 8;

/// `None` if the path is not one of these calls'. `has_token` says that the request has the admin token.
pub async fn route(
    supervisor: &Arc<Supervisor>,
    method: &Method,
    uri: &Uri,
    has_token: bool,
) -> Option<Reply> {
    let steps: Vec<_> =
        uri.path().split('/').skip(1).map(|step| percent_decode_str(step).decode_utf8_lossy()).collect();
    let steps: Vec<_> = steps.iter().map(|step| &**step).collect();
    let allowed = match steps[..] {
        ["tenants" | "usage"] | ["tenants", _, "usage"] => "GET",
        ["tenants", _] | ["tenants", _, "tokens", _] => "DELETE",
        ["tenants", _, "suspend" | "resume"] => "POST",
        ["tenants", _, "tokens"] => "GET, POST",
        _ => return None,
    };
    if !allowed.split(", ").any(|allowed| allowed == method) {
        return Some(only_allowed(allowed));
    }
    if !has_token {
        let message =
            "this needs the admin token: start the server with --admin-token-file or ISOPROC_ADMIN_TOKEN";
        return Some(error(StatusCode::UNAUTHORIZED, message));
    }
    if steps.get(1).is_some_and(|name| !is_tenant_name(name)) {
        return Some(error(StatusCode::NOT_FOUND, "that cannot be a tenant's name"));
    }
    let mut attempts = 0;
    loop {
        attempts += 1;
        match answer(supervisor, method, &steps, uri.query().unwrap_or_default()).await {
            Ok(body) => return Some(as_json(StatusCode::OK, &body)),
            Err(failure) if failure.code == ApiError::CHANGED_MEANWHILE && attempts < ATTEMPTS => {}
            Err(failure) => return Some(error(failure.status, &failure.message)),
        }
    }
}

async fn answer(
    supervisor: &Arc<Supervisor>,
    method: &Method,
    steps: &[&str],
    query: &str,
) -> ApiResult<Value> {
    match *steps {
        ["usage"] => usage(supervisor, None, query).await,
        [_, name, "usage"] => usage(supervisor, Some(name), query).await,
        [_, name, "suspend"] => set_suspended(supervisor, name, true).await,
        [_, name, "resume"] => set_suspended(supervisor, name, false).await,
        [_, name, "tokens"] if method == Method::POST => issue(supervisor, name, query).await,
        [_, name, "tokens"] => list_tokens(supervisor, name).await,
        [_, name, "tokens", id] => revoke(supervisor, name, id).await,
        [_, name] => remove(supervisor, name).await,
        _ => Ok(list(supervisor).await),
    }
}

/// The tenants as this server knows them, which it does even while the store cannot be reached.
async fn list(supervisor: &Supervisor) -> Value {
    let catalog = supervisor.catalog.lock().await;
    let describe = |name: &String| {
        let source = match catalog.upload(name) {
            Some(_) => Some("upload"),
            None => catalog.folders().contains(name).then_some("folder"),
        };
        let version = catalog.upload(name).map(|upload| &upload.id);
        (
            name.clone(),
            json!({ "source": source, "version": version, "suspended": catalog.is_suspended(name) }),
        )
    };
    json!({ "tenants": catalog.folders().iter().chain(catalog.stored().keys()).map(describe).collect::<BTreeMap<_, _>>() })
}

async fn set_suspended(supervisor: &Arc<Supervisor>, name: &str, is_suspended: bool) -> ApiResult<Value> {
    let mut change = supervisor.begin_change(name, &Author::Operator).await?;
    if change.is_of_new_record() && !supervisor.catalog.lock().await.folders().contains(name) {
        return Err(ApiError::not_found("there is no such tenant"));
    }
    change.record.is_suspended = is_suspended;
    change.commit(if is_suspended { "it was suspended" } else { "it was resumed" }).await?;
    Ok(json!({ "tenant": name, "suspended": is_suspended }))
}

async fn remove(supervisor: &Arc<Supervisor>, name: &str) -> ApiResult<Value> {
    let change = supervisor.begin_change(name, &Author::Operator).await?;
    if change.is_of_new_record() {
        return Err(ApiError::not_found("the store has no code or tokens under that name"));
    }
    change.remove().await?;
    Ok(json!({ "removed": name }))
}

async fn issue(supervisor: &Arc<Supervisor>, name: &str, query: &str) -> ApiResult<Value> {
    let note = parameter(query, "note").unwrap_or_default();
    supervisor.refuse_folders_name(name).await?;
    let mut change = supervisor.begin_change(name, &Author::Operator).await?;
    let earlier = change.record.tokens.len();
    change.record.change_hands_if_deleted();
    let revoked = earlier - change.record.tokens.len();
    if note.len() > MAX_NOTE_BYTES || change.record.tokens.len() >= MAX_TOKENS {
        let message = format!("a tenant may have {MAX_TOKENS} tokens, and a note {MAX_NOTE_BYTES} bytes");
        return Err(ApiError::invalid(message));
    }
    let (text, token) = issue_token(name, note);
    change.record.tokens.push(token.clone());
    let ending =
        if revoked > 0 { format!(" in place of {revoked} from before its deletion") } else { String::new() };
    change.commit(&format!("token {} was issued{ending}", token.id)).await?;
    let mut described = describe_token(&token);
    described["token"] = text.into();
    Ok(described)
}

async fn list_tokens(supervisor: &Supervisor, name: &str) -> ApiResult<Value> {
    let tokens = supervisor.read_record(name).await?.map(|(_, record)| record.tokens).unwrap_or_default();
    Ok(json!({ "tokens": tokens.iter().map(describe_token).collect::<Vec<_>>() }))
}

async fn revoke(supervisor: &Arc<Supervisor>, name: &str, id: &str) -> ApiResult<Value> {
    let mut change = supervisor.begin_change(name, &Author::Operator).await?;
    let index = change.record.tokens.iter().position(|token| token.id == id);
    change
        .record
        .tokens
        .remove(index.ok_or_else(|| ApiError::not_found("the tenant has no token with that id"))?);
    change.commit(&format!("token {id} was revoked")).await?;
    Ok(json!({ "revoked": id }))
}

fn describe_token(token: &TenantToken) -> Value {
    json!({ "id": token.id, "note": token.note, "created": format_time(token.created) })
}

async fn usage(supervisor: &Supervisor, tenant: Option<&str>, query: &str) -> ApiResult<Value> {
    if let Some((other, _)) =
        url::form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key != "from" && key != "to")
    {
        return Err(ApiError::invalid(format_args!("the parameters are from and to, and not {other:?}")));
    }
    let from = hour_named(query, "from")?.unwrap_or(0);
    let to = hour_named(query, "to")?.unwrap_or((unix_millis() / 1000 / HOUR_SECONDS + 1) * HOUR_SECONDS);
    if from > to {
        return Err(ApiError::invalid("`from` must not be after `to`"));
    }
    supervisor.save_latest_usage().await?;
    let mut totals = supervisor.storage.store.read_usage(tenant.map(String::from), from..to).await?;
    let mut body = json!({ "from": format_time(from * 1000), "to": format_time(to * 1000) });
    match tenant {
        Some(_) => body["usage"] = json!(totals.pop().map_or_else(TenantUsage::default, |(_, usage)| usage)),
        None => {
            body["tenants"] =
                totals.into_iter().map(|(name, it)| (name, json!(it))).collect::<Map<_, _>>().into()
        }
    }
    Ok(body)
}

/// The start of an hour, in seconds since 1970.
fn hour_named(query: &str, name: &str) -> ApiResult<Option<i64>> {
    let Some(text) = parameter(query, name) else { return Ok(None) };
    // A `+` that was not escaped arrives as a space.
    let time = DateTime::parse_from_rfc3339(&text.replace(' ', "+")).map(|time| time.timestamp());
    let time = time
        .or_else(|_| text.parse::<NaiveDate>().map(|day| day.and_time(NaiveTime::MIN).and_utc().timestamp()));
    let expected =
        "a date or a whole hour, as in 2027-01-31 or 2027-01-31T08:00:00Z, since usage is kept by the hour";
    let hour = time.ok().filter(|time| time % HOUR_SECONDS == 0);
    hour.map(Some).ok_or_else(|| ApiError::invalid(format_args!("`{name}` must be {expected}")))
}
