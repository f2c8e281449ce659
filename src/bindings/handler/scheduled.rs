//! Calling a `scheduled` handler, through `js/internal/handler/scheduled.js`.

use super::{HandlerState, for_log};
use crate::dispatch::{EventKey, Occurrence, ScheduledResult};
use crate::engine::native::{Eternal, IntoJs, Js, Result};
use crate::engine::realm::{Realm, RealmState};

/// Only an app that has a `scheduled` handler has this hook.
struct ScheduledHook(Eternal<v8::Function>);

impl RealmState for ScheduledHook {}

/// Starts the run of an occurrence.
pub fn run(js: &mut Js, key: EventKey, occurrence: Occurrence) -> Result<()> {
    let Some(hook) = Realm::of(js).find::<ScheduledHook>() else {
        return end_run(js, key, Some("the app has no `scheduled` handler".into()), false);
    };
    let hook = hook.0.get(js);
    let arguments = [key.into_js(js)?, occurrence.cron.into_js(js)?, (occurrence.time as f64).into_js(js)?];
    Realm::of(js).invoke(js, hook, &arguments).map(drop)
}

pub fn on_scheduled(js: &mut Js, hook: v8::Local<v8::Function>) -> Result<()> {
    let realm = Realm::of(js);
    if realm.find::<ScheduledHook>().is_none() {
        realm.insert(ScheduledHook(Eternal::new(js, hook)));
    }
    Ok(())
}

/// Closes and answers a run whose handler and `waitUntil` promises have all settled.
pub fn end_run(js: &mut Js, key: EventKey, error: Option<String>, no_retry: bool) -> Result<()> {
    let handler = HandlerState::of(js)?;
    let Some(exchange) = handler.dispatcher.exchange(key) else { return Ok(()) };
    let result = ScheduledResult { error: error.map(|error| for_log(&error).into()), no_retry };
    handler.close(key);
    exchange.return_value(serde_json::to_string(&result).ok());
    Ok(())
}
