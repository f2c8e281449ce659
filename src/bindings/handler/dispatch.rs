//! The isolate's side of a desk: calling `js/internal/handler/` with each request.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use hyper::Request;
use hyper::header::{HOST, HeaderMap};

use super::desk::Desk;
use super::ledger::Key;
use super::{Exchange, incoming, outgoing};
use crate::engine::event_loop::{self, callback};
use crate::engine::native::{Eternal, FromJs, IntoJs, Js, Result, Throw, Value, key, latin1};
use crate::engine::realm::{Realm, State};
use crate::sched::nanotime;

/// After this many requests, the loop sees to its timers and its other events.
const BATCH: usize = 256;

pub struct Clerk {
    pub desk: Arc<Desk>,
    hooks: OnceCell<Hooks>,
    on_unload: OnceCell<Eternal<v8::Function>>,
    /// Whose callback the desk takes to be running.
    pub owner: Cell<Option<Key>>,
    pub scratch: RefCell<Vec<u8>>,
    /// Emptied by the last request, for the next response.
    pub spare_headers: Cell<HeaderMap>,
}

struct Hooks {
    dispatch: Eternal<v8::Function>,
    abort: Eternal<v8::Function>,
    forget: Eternal<v8::Function>,
    request: Eternal<v8::String>,
}

impl State for Clerk {}

/// Makes the isolate the one that serves `desk`.
pub fn install(realm: &Realm, desk: Arc<Desk>) {
    desk.attach(realm.handle.clone());
    realm.insert(Clerk {
        desk,
        hooks: OnceCell::new(),
        on_unload: OnceCell::new(),
        owner: Cell::new(None),
        scratch: RefCell::default(),
        spare_headers: Cell::default(),
    });
}

impl Clerk {
    #[inline]
    pub fn of(js: &Js) -> Result<Rc<Self>> {
        Realm::of(js)
            .find()
            .ok_or_else(|| Throw::error("ERR_INVALID_STATE", "This isolate serves no requests"))
    }

    pub fn close(&self, key: Key) {
        self.desk.close(key, self.desk.own_clocks());
        self.owner.update(|owner| owner.filter(|&owner| owner != key));
    }

    /// The request in whose asynchronous context the running code is.
    pub fn current_request(&self, js: &mut Js) -> Option<Key> {
        let context = js.get_continuation_preserved_embedder_data().try_cast::<v8::Object>().ok()?;
        let name = self.hooks.get()?.request.get(js);
        let request = context.get(js, name.into())?;
        Key::from_js(js, request)
    }

    fn call<'s>(
        &self,
        js: &mut Js<'s, '_>,
        hook: fn(&Hooks) -> &Eternal<v8::Function>,
        arguments: &[Value],
    ) -> Result<Value<'s>> {
        let Some(hooks) = self.hooks.get() else { return ().into_js(js) };
        let function = hook(hooks).get(js);
        Realm::of(js).invoke(js, function, arguments)
    }
}

type Function<'s> = v8::Local<'s, v8::Function>;

pub fn ready(
    js: &mut Js,
    dispatch: Function,
    abort: Function,
    forget: Function,
    warnings: Vec<String>,
) -> Result<()> {
    let (clerk, request) = (Clerk::of(js)?, key(js, "request")?);
    clerk.hooks.get_or_init(|| {
        let [dispatch, abort, forget] = [dispatch, abort, forget].map(|hook| Eternal::new(js, hook));
        Hooks { dispatch, abort, forget, request: Eternal::new(js, request) }
    });
    event_loop::watch_contexts(js, on_context);
    // A script decides how many there are, and they are kept for as long as its version is.
    let warnings = warnings.iter().take(100).map(|text| super::for_log(text).into());
    clerk.desk.open_for_requests(warnings.collect());
    Ok(())
}

fn on_context(js: &mut Js) {
    let Ok(clerk) = Clerk::of(js) else { return };
    let request = clerk.current_request(js);
    if request != clerk.owner.get() {
        clerk.owner.set(clerk.desk.switch(request));
    }
}

pub fn take_requests(js: &mut Js) -> Result<()> {
    let (clerk, mut taken) = (Clerk::of(js)?, 0);
    loop {
        let now = nanotime();
        let Some((key, exchange)) = clerk.desk.next(taken == BATCH, now) else { return Ok(()) };
        taken += 1;
        let Some(request) = exchange.start(now) else {
            clerk.close(key);
            continue;
        };
        clerk.owner.set(Some(key));
        callback(js, |js| dispatch(js, &clerk, key, exchange, request))?;
    }
}

/// The URL and the headers cross as one string each, since most handlers read few headers or none.
fn dispatch(
    js: &mut Js,
    clerk: &Clerk,
    key: Key,
    exchange: Arc<Exchange>,
    request: Request<incoming::Incoming>,
) -> Result<()> {
    let (mut head, body) = request.into_parts();
    let mut text = clerk.scratch.take();
    // The server, or the embedder, has written this header.
    let is_secure = head.headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
    text.clear();
    text.extend_from_slice(if is_secure { b"https://" } else { b"http://" });
    text.extend(
        head.headers.get(HOST).map_or(&[][..], |host| host.as_bytes()).iter().map(u8::to_ascii_lowercase),
    );
    let target = head.uri.path_and_query().map_or("/", |target| target.as_str());
    let is_plain = is_plain(&text, target);
    text.extend_from_slice(target.as_bytes());
    let raw_target = Some(target).filter(|_| !is_plain).into_js(js)?;
    let url = if is_plain { latin1(js, &text)?.into() } else { normalize(&text).into_js(js)? };

    text.clear();
    for (name, value) in &head.headers {
        [name.as_str().as_bytes(), b"\n", value.as_bytes(), b"\n"]
            .iter()
            .for_each(|part| text.extend_from_slice(part));
    }
    text.pop();
    let headers = latin1(js, &text)?.into();
    head.headers.clear();
    clerk.spare_headers.set(head.headers);
    clerk.scratch.replace(text);

    let method =
        if head.method == hyper::Method::GET { ().into_js(js)? } else { head.method.as_str().into_js(js)? };
    let body = incoming::present(js, body, &exchange, clerk.desk.limits.body)?;
    let arguments = [key.into_js(js)?, method, url, headers, body, raw_target];
    if let Ok(text) = clerk.call(js, |hooks| &hooks.dispatch, &arguments)?.try_cast() {
        let response = outgoing::plain_text(js, clerk, text)?;
        clerk.close(key);
        exchange.respond(response);
    }
    Ok(())
}

/// Whether the URL parser would leave the URL as it is.
fn is_plain(origin: &[u8], target: &str) -> bool {
    let is_ordinary = |byte: u8| byte.is_ascii_alphanumeric() || b"/-_.~?=&+,:;@!$()*%".contains(&byte);
    let has_dots = |pair: &[u8]| matches!(pair, b"/." | b"/%");
    let has_odd_port = [&b":80"[..], b":443", b":"].iter().any(|port| origin.ends_with(port))
        || origin.windows(2).any(|pair| pair == b":0");
    target.bytes().all(is_ordinary) && !target.as_bytes().windows(2).any(has_dots) && !has_odd_port
}

fn normalize(url: &[u8]) -> String {
    let url = String::from_utf8_lossy(url);
    url::Url::parse(&url).map_or_else(|_| url.into_owned(), String::from)
}

pub fn abort(js: &mut Js, key: Key, timed_out: bool) -> Result<()> {
    callback(js, |js| {
        let (clerk, arguments) = (Clerk::of(js)?, [key.into_js(js)?, timed_out.into_js(js)?]);
        clerk.owner.set(clerk.desk.switch(Some(key)));
        clerk.call(js, |hooks| &hooks.abort, &arguments).map(drop)
    })
}

pub fn forget(js: &mut Js, key: Key) -> Result<()> {
    callback(js, |js| {
        let key = key.into_js(js)?;
        Clerk::of(js)?.call(js, |hooks| &hooks.forget, &[key]).map(drop)
    })
}

pub fn on_unload(js: &mut Js, hook: Function) -> Result<()> {
    let clerk = Clerk::of(js)?;
    clerk.on_unload.get_or_init(|| Eternal::new(js, hook));
    clerk.desk.want_unload();
    Ok(())
}

/// Tells the program that it gets no new requests, or with `is_idle` that its last is over.
pub fn unload(js: &mut Js, is_idle: bool) -> Result<()> {
    callback(js, |js| {
        let clerk = Clerk::of(js)?;
        let Some(hook) = clerk.on_unload.get().map(|hook| hook.get(js)) else { return Ok(()) };
        let is_idle = is_idle.into_js(js)?;
        Realm::of(js).invoke(js, hook, &[is_idle]).map(drop)
    })
}

pub fn shrink(js: &mut Js) -> Result<()> {
    js.low_memory_notification();
    crate::engine::budget::measure_heap(js);
    Clerk::of(js)?.desk.excuse();
    Ok(())
}
