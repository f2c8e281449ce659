//! What leads to a Worker: its schedule, and its host names. Neither belongs to a version.

use serde::Deserialize;
use serde_json::{Value, json};

use super::call::ApiCall;
use super::success;
use crate::serve::cron::{CronExpression, MAX_EXPRESSIONS};
use crate::serve::supervisor::admin::Reply;
use crate::serve::supervisor::uploads::{ApiError, ApiResult};

#[derive(Deserialize)]
struct NewSchedule {
    cron: String,
}

#[derive(Deserialize)]
struct NewSubdomain {
    enabled: bool,
}

#[derive(Deserialize)]
struct NewRoute {
    #[serde(alias = "hostname")]
    pattern: String,
}

#[derive(Deserialize)]
struct NewDomains {
    origins: Vec<NewRoute>,
}

pub async fn schedules(call: &ApiCall, name: &str) -> ApiResult<Reply> {
    success(describe_schedules(&call.deployed_record(name).await?.crons))
}

pub async fn set_schedules(call: &mut ApiCall, name: &str) -> ApiResult<Reply> {
    let schedules: Vec<NewSchedule> = call.json().await?;
    if schedules.len() > MAX_EXPRESSIONS {
        return Err(ApiError::too_large(format_args!("`crons` may have {MAX_EXPRESSIONS} expressions")));
    }
    let mut crons = Vec::new();
    for NewSchedule { cron } in schedules {
        let text = CronExpression::parse(&cron).map_err(ApiError::invalid)?.text;
        if !crons.contains(&text) {
            crons.push(text);
        }
    }
    let mut change = call.begin_change(name).await?;
    change.deployed()?;
    change.record.crons.clone_from(&crons);
    change.commit(&format!("its schedule was set to {crons:?}")).await?;
    success(describe_schedules(&crons))
}

fn describe_schedules(crons: &[String]) -> Value {
    json!({ "schedules": crons.iter().map(|cron| json!({ "cron": cron })).collect::<Vec<_>>() })
}

pub async fn worker(call: &ApiCall, name: &str) -> ApiResult<Reply> {
    success(json!({ "name": name, "subdomain": describe_subdomain(call, name).await? }))
}

pub async fn subdomain(call: &ApiCall, name: &str) -> ApiResult<Reply> {
    success(describe_subdomain(call, name).await?)
}

/// `NAME.DOMAIN` is to us what its name under workers.dev is to Cloudflare. Older releases of wrangler always ask for
/// preview URLs too, so that is not refused: the answer says that they are off.
pub async fn set_subdomain(call: &mut ApiCall, name: &str) -> ApiResult<Reply> {
    let NewSubdomain { enabled } = call.json().await?;
    set_listed(call, name, enabled).await?;
    subdomain(call, name).await
}

async fn set_listed(call: &ApiCall, name: &str, is_listed: bool) -> ApiResult<()> {
    let mut change = call.begin_change(name).await?;
    change.deployed()?;
    change.record.is_unlisted = !is_listed;
    change
        .commit(if is_listed { "`workers_dev` was turned on" } else { "`workers_dev` was turned off" })
        .await
}

async fn describe_subdomain(call: &ApiCall, name: &str) -> ApiResult<Value> {
    let record = call.deployed_record(name).await?;
    let domain = call.supervisor.catalog.lock().await.server().domains.first().cloned();
    let url = format!("http://{name}.{}", domain.as_deref().unwrap_or("invalid"));
    Ok(json!({ "enabled": !record.is_unlisted, "previews_enabled": false, "url": url }))
}

pub async fn set_routes(call: &mut ApiCall, name: &str) -> ApiResult<Reply> {
    let routes = call.json().await?;
    check_routes(call, name, routes).await
}

pub async fn set_domains(call: &mut ApiCall, name: &str) -> ApiResult<Reply> {
    let NewDomains { origins } = call.json().await?;
    check_routes(call, name, origins).await
}

/// A route claims nothing. It is accepted if the operator has given its host to the tenant already.
async fn check_routes(call: &ApiCall, name: &str, routes: Vec<NewRoute>) -> ApiResult<Reply> {
    let hosts = call.supervisor.catalog.lock().await.shared().hosts;
    let leads_here = |route: &&NewRoute| {
        let pattern = route.pattern.split_once("://").map_or(&*route.pattern, |(_, rest)| rest);
        let host = pattern.split('/').next().unwrap_or_default().to_ascii_lowercase();
        hosts.tenant(&host) == Some(name)
    };
    let Some(foreign) = routes.iter().find(|route| !leads_here(route)) else { return success(json!([])) };
    // Wrangler has just turned `workers_dev` off because there are routes, which must not leave a Worker that is meant
    // to be public with no host at all.
    if !hosts.listed.values().any(|owner| owner == name) {
        set_listed(call, name, true).await?;
    }
    Err(ApiError::forbidden(format_args!(
        "the Worker is deployed, but not at {:?}: only the operator can give it a host name",
        foreign.pattern
    )))
}
