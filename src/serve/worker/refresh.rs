//! Bringing a tenant up to date: its first load, a deploy, and a restart after a limit are all this.
//!
//! A new version takes requests only once it has loaded, and the old one then finishes what it has.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Server;
use super::rejected::Rejected;
use super::shortage::{SHORTAGE, excuse};
use super::tenant::{Detour, Need, Target, Tenant, any_stale};
use super::version::{Shared, Unloadable, Version, find_app};
use crate::dispatch::{Dispatcher, EventObserver, Failure, Level};
use crate::sched::{self, nanos, nanotime, within};
use crate::serve::app::App;
use crate::serve::protocol::{Deployed, Placement, Query, Spec};

/// An editor or a deploy may take a tenant away for a moment as it replaces it.
const SECOND_LOOK: Duration = Duration::from_millis(20);

/// Unless the need is a reload, it loads only what has changed or ended.
pub async fn run(tenant: &Arc<Tenant>, need: Need) -> Result<Target, Detour> {
    let _alone = tenant.refreshing.lock().await;
    if tenant.lock().needs_refresh(need) {
        update(tenant, need).await?;
    }
    let state = tenant.lock();
    let failure = state.rejected.as_ref().map(|rejected| rejected.unloadable.failure);
    // With neither, its isolate has ended already, and the caller starts again.
    state
        .target(need)
        .0
        .ok_or_else(|| failure.filter(|_| !state.is_evicted).map_or(Detour::Evicted, Detour::Failed))
}

/// The operator's reload. `None` if the tenant has been removed, or has moved to another process.
pub async fn reload(server: &'static Server, name: String) -> Option<Deployed> {
    // It may be evicted before its turn comes.
    for tenant in std::iter::from_fn(|| server.tenants.find(server, &name)).take(2) {
        let _ = run(&tenant, Need::Reload).await;
        let state = tenant.lock();
        match (&state.rejected, &state.version) {
            (Some(rejected), _) => return Some(Err(rejected.unloadable.reason.clone())),
            (None, Some(version)) => return Some(Ok(version.release())),
            (None, None) => {}
        }
    }
    None
}

/// Starts a tenant's isolates with no request. False if it is to run in another process.
pub async fn start(server: &'static Server, name: String) -> bool {
    let Some(tenant) = server.tenants.find(server, &name) else { return true };
    !matches!(run(&tenant, Need::Isolate).await, Err(Detour::Elsewhere(_) | Detour::Evicted))
}

/// For changes that no request is waiting for. A tenant with no isolate is left for its next request.
pub async fn one_by_one(tenants: Vec<Arc<Tenant>>) {
    for tenant in tenants.into_iter().filter(|tenant| !tenant.dispatchers().is_empty()) {
        // One that is slow to load holds up nobody.
        let refresh = sched::spawn("refresh", async move { run(&tenant, Need::Isolate).await.is_ok() });
        within(Duration::from_millis(50), refresh).await;
    }
}

async fn update(tenant: &Arc<Tenant>, need: Need) -> Result<(), Detour> {
    let server = tenant.server;
    if tenant.lock().is_evicted {
        return Err(Detour::Evicted);
    }
    let mut placement = place(tenant).await;
    if matches!(placement, Some(Placement::Unknown)) && tenant.lock().version.is_some() {
        sched::sleep(SECOND_LOOK).await;
        placement = place(tenant).await;
    }
    let detour = match placement {
        Some(Placement::Here(spec)) => {
            deploy(tenant, *spec, need).await;
            return Ok(());
        }
        Some(Placement::Broken(reason)) => {
            go_unplaced(tenant, Failure::UNLOADABLE, reason).await;
            return Ok(());
        }
        Some(Placement::NoRoom(reason)) => {
            go_unplaced(tenant, SHORTAGE, reason).await;
            return Ok(());
        }
        None if tenant.lock().is_running() => return Ok(()),
        None => return Err(Detour::Failed(Failure::CRASH.for_bystander())),
        Some(Placement::Unknown) => {
            server.tenants.evict(tenant);
            Detour::Unknown
        }
        Some(Placement::Elsewhere(door)) => Detour::Elsewhere(door),
        Some(Placement::BackedOff(wait)) => {
            // The supervisor is not asked again for each request.
            tenant.lock().backed_off_until = nanotime() + nanos(wait);
            Detour::BackedOff(wait)
        }
    };
    install(tenant, None, None);
    Err(detour)
}

async fn place(tenant: &Tenant) -> Option<Placement> {
    let folder = tenant.folder_stamp();
    {
        let mut state = tenant.lock();
        (state.is_stale, state.folder) = (false, folder);
    }
    tenant.server.supervisor.ask(Query::Place(tenant.name().into())).await
}

async fn go_unplaced(tenant: &Tenant, failure: Failure, reason: String) {
    fall_back(tenant, reject(tenant, None, Unloadable { failure, reason, files: Vec::new() })).await;
}

async fn deploy(tenant: &Arc<Tenant>, spec: Spec, need: Need) {
    let server = tenant.server;
    tenant.group.set_weight(spec.settings.weight);
    tenant.journal.log_limit.store(spec.settings.log, Relaxed);
    let (old, rejected) = {
        let state = tenant.lock();
        (state.version.clone(), state.rejected.clone())
    };
    let app = match find_app(server, &spec, &tenant.group).await {
        Ok(app) => app,
        Err(unloadable) => return fall_back(tenant, reject(tenant, Some(spec), excuse(unloadable))).await,
    };
    let same = match old.as_deref() {
        Some(old) if need != Need::Reload && has_same_code(tenant, old, &spec, &app).await => Some(old),
        _ => None,
    };
    // A tenant that is not in memory serves static files at once. Other code has to load before it replaces any.
    let is_replacement = old.is_some() && same.is_none();
    let can_wait = need == Need::Files && app.assets.is_some() && !is_replacement && rejected.is_none();
    let count = if can_wait || app.entry.is_none() { 0 } else { spec.settings.isolates };
    if same.is_some_and(|same| same.running().count() >= count) {
        return tenant.lock().rejected = None;
    }
    let has_older = tenant.lock().is_running();
    let is_retried = need == Need::Reload || server.is_dev;
    let stands =
        |rejected: &Arc<Rejected>| !is_retried && !rejected.is_due(has_older) && rejected.is_of(Some(&spec));
    if let Some(rejected) = rejected.filter(stands) {
        return fall_back(tenant, rejected).await;
    }
    match load(tenant, &spec, app, count, same).await {
        Ok(version) => {
            if same.is_none() {
                version.witness.notice(Level::Info, None, "loaded");
            }
            let is_new = |warning: &&String| same.is_none_or(|same| !same.warnings.contains(warning));
            for warning in version.warnings.iter().filter(is_new) {
                version.witness.notice(Level::Warn, None, warning);
            }
            install(tenant, Some(version), None);
        }
        Err(unloadable) => {
            if old.as_ref().is_none_or(|old| old.home() != spec.permissions.home) {
                server.janitor.vacate(&spec.permissions.home);
            }
            fall_back(tenant, reject(tenant, Some(spec), unloadable)).await;
        }
    }
}

/// A change to a file that has not been loaded only renames a version. For a developer, any change restarts it.
async fn has_same_code(tenant: &Tenant, old: &Version, spec: &Spec, app: &App) -> bool {
    if !runs_alike(&old.spec, spec) || !old.app.is_like(app) || any_stale(&old.files()) {
        return false;
    }
    old.update_contents(&tenant.group).await;
    !(tenant.server.is_dev && old.has_new_contents())
}

async fn load(
    tenant: &Tenant,
    spec: &Spec,
    app: Arc<App>,
    count: usize,
    same: Option<&Version>,
) -> Result<Version, Unloadable> {
    let Tenant { server, journal, group, cache, ports, .. } = tenant;
    let shared = Shared { server, journal, group, cache, ports: Some(ports) };
    Version::load(shared, spec.clone(), app, count, same).await.map_err(excuse)
}

/// A weight and a log limit change under running isolates.
fn runs_alike(old: &Spec, new: &Spec) -> bool {
    let mut old = old.clone();
    (old.settings.weight, old.settings.log) = (new.settings.weight, new.settings.log);
    old == *new
}

/// Logs the reason, if it is new.
fn reject(tenant: &Tenant, spec: Option<Spec>, unloadable: Unloadable) -> Arc<Rejected> {
    let earlier = tenant.lock().rejected.clone();
    if earlier.as_ref().is_none_or(|earlier| earlier.unloadable.reason != unloadable.reason) {
        let outcome = if tenant.lock().is_running() && !tenant.server.is_dev {
            "its new version failed to load, so the running one stays"
        } else {
            "it failed to load"
        };
        tenant.journal.notice(Level::Error, &format!("{outcome}: {}", unloadable.reason));
    }
    Rejected::after(earlier.as_deref(), spec, unloadable).into()
}

/// Keeps the older version going. Its ended isolates can be restarted if its files are still there.
async fn fall_back(tenant: &Tenant, rejected: Arc<Rejected>) {
    if tenant.server.is_dev {
        return install(tenant, None, Some(rejected));
    }
    let (old, mut is_whole) = (tenant.lock().version.clone(), false);
    if let Some(old) = old.filter(|old| rejected.spec.as_ref() != Some(&old.spec) && !any_stale(&old.files()))
    {
        let count = old.spec.settings.isolates;
        is_whole = old.app.entry.is_none() || old.running().count() == count;
        if !is_whole && let Ok(version) = load(tenant, &old.spec, old.app.clone(), count, Some(&old)).await {
            return install(tenant, Some(version), Some(rejected));
        }
    }
    let mut state = tenant.lock();
    (state.rejected, state.can_fall_back) = (Some(rejected), is_whole);
}

/// Retires the isolates that are left over.
fn install(tenant: &Tenant, version: Option<Version>, rejected: Option<Arc<Rejected>>) {
    let (version, mut state) = (version.map(Arc::new), tenant.lock());
    let kept = version.clone().filter(|_| !state.is_evicted);
    let old = std::mem::replace(&mut state.version, kept.clone());
    (state.rejected, state.can_fall_back) = (rejected, kept.is_some());
    drop(state);
    let is_kept = |dispatcher: &Arc<Dispatcher>| {
        kept.iter().flat_map(|kept| &kept.dispatchers).any(|kept| Arc::ptr_eq(kept, dispatcher))
    };
    for dispatcher in old
        .iter()
        .chain(&version)
        .flat_map(|version| &version.dispatchers)
        .filter(|dispatcher| !is_kept(dispatcher))
    {
        tenant.server.tenants.retire(tenant, dispatcher);
    }
    // A restart of the same version has use for what is cached.
    if let Some(old) = old.filter(|old| {
        kept.is_none_or(|kept| kept.home() != old.home() || kept.release().version != old.release().version)
    }) {
        tenant.server.janitor.vacate(old.home());
    }
}
