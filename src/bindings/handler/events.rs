//! The isolate's side of a dispatcher: carrying out its commands, and calling `js/internal/handler/` with each event.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::sync::Arc;

use hyper::header::HeaderMap;

use super::{incoming, outgoing, scheduled};
use crate::bindings::modules::{page_out_sources, save_used_code};
use crate::bindings::services::present_call;
use crate::dispatch::{
    Dispatcher, EventKey, Exchange, ExportCall, HandlerCommand, HandlerRequest, IsolateEvent,
};
use crate::engine::budget;
use crate::engine::event_loop::{self, callback};
use crate::engine::native::{Eternal, FromJs, IntoJs, Js, Result, Throw, Value, key, latin1};
use crate::engine::realm::{Realm, RealmState};
use crate::sched::{Nanos, nanotime};

/// After starting events for this long, the isolate ends its turn. That lets its timers and I/O in, and has the replies
/// sent without a preemption, which would cost a change of thread.
const BATCH: Nanos = 500_000;

/// What the main isolate of a handler keeps in its realm.
pub struct HandlerState {
    pub dispatcher: Arc<Dispatcher>,
    hooks: OnceCell<HandlerHooks>,
    /// Runs an [`IsolateEvent::Call`]. Only an embedder's module has this hook.
    pub on_call: OnceCell<Eternal<v8::Function>>,
    on_unload: OnceCell<Eternal<v8::Function>>,
    /// The event whose callback is running, as the dispatcher was last told.
    pub owner: Cell<Option<EventKey>>,
    /// The emptied header map of the last request, which the next response reuses.
    pub spare_headers: Cell<HeaderMap>,
}

struct HandlerHooks {
    dispatch: Eternal<v8::Function>,
    abort: Eternal<v8::Function>,
    forget: Eternal<v8::Function>,
    /// The name of the property in which an asynchronous context has its event's key.
    request: Eternal<v8::String>,
}

impl RealmState for HandlerState {}

/// Makes the isolate the one that serves `dispatcher`.
pub fn install(realm: &Realm, dispatcher: Arc<Dispatcher>) {
    dispatcher.attach(realm.handle.clone(), run_command);
    realm.insert(HandlerState {
        dispatcher,
        hooks: OnceCell::new(),
        on_call: OnceCell::new(),
        on_unload: OnceCell::new(),
        owner: Cell::new(None),
        spare_headers: Cell::default(),
    });
}

impl HandlerState {
    #[inline]
    pub fn of(js: &Js) -> Result<Rc<Self>> {
        Realm::of(js)
            .find()
            .ok_or_else(|| Throw::error("ERR_INVALID_STATE", "This isolate serves no requests"))
    }

    /// Whether the program has loaded.
    pub fn is_ready(&self) -> bool {
        self.hooks.get().is_some()
    }

    pub fn close(&self, key: EventKey) {
        self.dispatcher.close(key, self.dispatcher.own_clocks());
        self.owner.update(|owner| owner.filter(|&owner| owner != key));
    }

    /// The event in whose asynchronous context the running code is.
    pub fn current_event(&self, js: &mut Js) -> Option<EventKey> {
        let context = js.get_continuation_preserved_embedder_data().try_cast::<v8::Object>().ok()?;
        let name = self.hooks.get()?.request.get(js);
        let request = context.get(js, name.into())?;
        EventKey::from_js(js, request)
    }

    fn call<'s>(
        &self,
        js: &mut Js<'s, '_>,
        hook: fn(&HandlerHooks) -> &Eternal<v8::Function>,
        arguments: &[Value],
    ) -> Result<Value<'s>> {
        let Some(hooks) = self.hooks.get() else { return ().into_js(js) };
        let function = hook(hooks).get(js);
        Realm::of(js).invoke(js, function, arguments)
    }
}

/// Takes the hooks of `js/internal/handler/exchange.js`, and starts serving.
pub fn ready(
    js: &mut Js,
    dispatch: v8::Local<v8::Function>,
    abort: v8::Local<v8::Function>,
    forget: v8::Local<v8::Function>,
    warnings: Vec<String>,
) -> Result<()> {
    let handler = HandlerState::of(js)?;
    let request = key(js, "request")?;
    handler.hooks.get_or_init(|| HandlerHooks {
        dispatch: Eternal::new(js, dispatch),
        abort: Eternal::new(js, abort),
        forget: Eternal::new(js, forget),
        request: Eternal::new(js, request),
    });
    event_loop::watch_contexts(js, on_context);
    // The warnings are capped, since a script decides how many there are and the server keeps them as long as the
    // version.
    let warnings = warnings.iter().take(100).map(|text| super::for_log(text).into());
    handler.dispatcher.open_for_requests(warnings.collect());
    Ok(())
}

/// Tells the dispatcher which event a callback belongs to, as the callback starts.
fn on_context(js: &mut Js) {
    let Ok(handler) = HandlerState::of(js) else { return };
    let request = handler.current_event(js);
    if request != handler.owner.get() {
        handler.owner.set(handler.dispatcher.switch(request));
    }
}

fn run_command(js: &mut Js, command: HandlerCommand) -> Result<()> {
    match command {
        HandlerCommand::TakeEvents => take_events(js),
        HandlerCommand::Abort { key, timed_out } => abort(js, key, timed_out),
        HandlerCommand::Forget(key) => forget(js, key),
        HandlerCommand::Unload { is_idle } => unload(js, is_idle),
        HandlerCommand::SaveCode { events, done: _done } => unbilled(js, |js| save_used_code(js, events)),
        HandlerCommand::Shrink => unbilled(js, shrink),
        HandlerCommand::Ping => HandlerState::of(js).map(|handler| handler.dispatcher.note_progress()),
    }
}

fn take_events(js: &mut Js) -> Result<()> {
    let handler = HandlerState::of(js)?;
    let mut now = nanotime();
    let deadline = now + BATCH;
    loop {
        let Some((key, exchange)) = handler.dispatcher.next(now > deadline, now) else { return Ok(()) };
        let Some(event) = exchange.start(now) else {
            handler.close(key);
            continue;
        };
        handler.owner.set(Some(key));
        callback(js, |js| match event {
            IsolateEvent::Request(request) => run_request(js, &handler, key, exchange, request),
            IsolateEvent::Call(call) => run_call(js, &handler, key, call),
            IsolateEvent::Scheduled(occurrence) => {
                // A thread that is stopped for good in the handler must not keep the run from being reported.
                drop(exchange);
                scheduled::run(js, key, occurrence)
            }
        })?;
        now = nanotime();
    }
}

fn run_call(js: &mut Js, handler: &HandlerState, key: EventKey, call: ExportCall) -> Result<()> {
    let hook = handler
        .on_call
        .get()
        .ok_or_else(|| Throw::error("ERR_INVALID_STATE", "This isolate takes no calls"))?;
    let hook = hook.get(js);
    let arguments = [key.into_js(js)?, call.name.into_js(js)?, call.arguments.into_js(js)?];
    Realm::of(js).invoke(js, hook, &arguments).map(drop)
}

/// Calls the handler with a request. The URL and the headers cross as one string each, since most handlers read few
/// headers or none.
fn run_request(
    js: &mut Js,
    handler: &HandlerState,
    key: EventKey,
    exchange: Arc<Exchange>,
    mut request: HandlerRequest,
) -> Result<()> {
    let (url, raw_target) = match is_plain(request.origin(), request.target()) {
        true => (latin1(js, request.url())?.into(), ().into_js(js)?),
        false => {
            (normalize(request.url()).into_js(js)?, String::from_utf8_lossy(request.target()).into_js(js)?)
        }
    };
    let headers = latin1(js, request.header_lines())?.into();
    let method =
        Some(request.method.as_str()).filter(|_| request.method != hyper::Method::GET).into_js(js)?;
    handler.spare_headers.set(request.spare_headers);
    let call =
        request.call.map(|call| present_call(js, key, &call, &mut request.body)).transpose()?.into_js(js)?;
    let body = incoming::present(js, request.body, &exchange, handler.dispatcher.limits.body)?;
    let arguments = [key.into_js(js)?, method, url, headers, body, raw_target, call];
    if let Ok(text) = handler.call(js, |hooks| &hooks.dispatch, &arguments)?.try_cast() {
        let response = outgoing::plain_text(js, handler, text)?;
        handler.close(key);
        exchange.respond(response);
    }
    Ok(())
}

/// Whether the URL parser would leave the URL as it is.
fn is_plain(origin: &[u8], target: &[u8]) -> bool {
    let is_ordinary = |byte: u8| byte.is_ascii_alphanumeric() || b"/-_.~?=&+,:;@!$()*%".contains(&byte);
    let has_dots = |pair: &[u8]| matches!(pair, b"/." | b"/%");
    let has_odd_port = [&b":80"[..], b":443", b":"].iter().any(|port| origin.ends_with(port))
        || origin.windows(2).any(|pair| pair == b":0");
    target.iter().copied().all(is_ordinary) && !target.windows(2).any(has_dots) && !has_odd_port
}

fn normalize(url: &[u8]) -> String {
    let url = String::from_utf8_lossy(url);
    url::Url::parse(&url).map_or_else(|_| url.into_owned(), String::from)
}

fn abort(js: &mut Js, key: EventKey, timed_out: bool) -> Result<()> {
    callback(js, |js| {
        let handler = HandlerState::of(js)?;
        let arguments = [key.into_js(js)?, timed_out.into_js(js)?];
        handler.owner.set(handler.dispatcher.switch(Some(key)));
        handler.call(js, |hooks| &hooks.abort, &arguments).map(drop)
    })
}

fn forget(js: &mut Js, key: EventKey) -> Result<()> {
    callback(js, |js| {
        let key = key.into_js(js)?;
        HandlerState::of(js)?.call(js, |hooks| &hooks.forget, &[key]).map(drop)
    })
}

pub fn on_unload(js: &mut Js, hook: v8::Local<v8::Function>) -> Result<()> {
    let handler = HandlerState::of(js)?;
    handler.on_unload.get_or_init(|| Eternal::new(js, hook));
    handler.dispatcher.want_unload();
    Ok(())
}

/// Tells the program that it gets no new requests, or with `is_idle` that its last request is over.
fn unload(js: &mut Js, is_idle: bool) -> Result<()> {
    callback(js, |js| {
        let handler = HandlerState::of(js)?;
        let Some(hook) = handler.on_unload.get().map(|hook| hook.get(js)) else { return Ok(()) };
        let is_idle = is_idle.into_js(js)?;
        Realm::of(js).invoke(js, hook, &[is_idle]).map(drop)
    })
}

fn shrink(js: &mut Js) {
    js.low_memory_notification();
    budget::measure_heap(js);
    page_out_sources(js);
}

fn unbilled(js: &mut Js, work: impl FnOnce(&mut Js)) -> Result<()> {
    HandlerState::of(js)?.dispatcher.unbilled(|| work(js));
    Ok(())
}
