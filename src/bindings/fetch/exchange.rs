//! One request and its response, between `js/internal/fetch/exchange.js` and the HTTP client.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use hyper::header::{HeaderMap, HeaderName, HeaderValue};

use crate::bindings::forward::{ArrivingBody, forward};
use crate::bindings::net::net_access;
use crate::bindings::os_error::os_error;
use crate::engine::budget::{self, Charge, ShortageHooks};
use crate::engine::native::{self, BufferView, Bytes, FromJs, IntoJs, Js, Resource, Result, Throw, Value};
use crate::engine::ops::{self, OpId};
use crate::engine::realm::{RealmState, state};
use crate::net::http::{
    Chunk, ClientRequest, HttpClient, HttpDownload, HttpError, HttpOrigin, Pipe, ResponseHead, Upload,
};
use crate::net::websocket::UpgradedStream;
use crate::program::Charged;
use crate::sched::{self, Wait};

type DoneCallback<'s> = v8::Local<'s, v8::Function>;

/// About how much of a body waits for a script that does not read it.
const READ_AHEAD: usize = 128 << 10;
/// About how much of a streamed body waits for a peer that does not read it.
const WRITE_AHEAD: usize = 256 << 10;

/// A whole body of ASCII up to this length crosses as a string, which V8 makes and collects far faster than a buffer.
const MAX_TEXT: usize = 32 << 10;

/// A response body that is being read. The charge is released when the body ends, since the JavaScript object may
/// be collected much later.
pub struct OpenDownload(HttpDownload, Mutex<Charge>);

/// Sends a request, and calls `done` with the head of the response. `verifies` says whether TLS checks the server's
/// certificate, and is `None` for plain HTTP. [`ClientRequest::new`] has the form of `head`.
pub fn send<'s>(
    js: &mut Js<'s, '_>,
    host: String,
    port: u16,
    verifies: Option<bool>,
    head: v8::Local<v8::String>,
    body: Value<'s>,
    done: DoneCallback,
) -> Result<OpId> {
    let body = upload(js, body)?;
    let write_ahead = if matches!(body, Upload::Streamed(_)) { WRITE_AHEAD } else { 0 };
    let mut charge = budget::charge(js, host.len() + head.length() + write_ahead);
    let request = ClientRequest::new(&latin1_bytes(js, head), body)
        .map_err(|error| cannot_send("the request", error))?;
    let client = state::<Clients>(js).get(js, verifies.unwrap_or(true));
    // The future is boxed, or each waiting request would be charged for several copies of the future.
    let sending = Box::pin(client.send(HttpOrigin { secure: verifies.is_some(), host, port }, request));
    Ok(ops::start(js, done, async move {
        let (head, download) = sending.await.map_err(failure)?;
        charge.resize(READ_AHEAD + write_ahead);
        Ok(Response(head, download, charge))
    }))
}

pub fn read(js: &mut Js, download: Resource<OpenDownload>, done: DoneCallback) -> Result<OpId> {
    Ok(ops::start(js, done, async move { download.read().await }))
}

pub fn forward_download(
    js: &mut Js,
    download: Resource<OpenDownload>,
    pipe: Resource<Pipe>,
    length: Option<u64>,
    done: DoneCallback,
) -> Result<OpId> {
    Ok(forward(js, download, pipe, length, done))
}

pub fn cancel(_: &mut Js, download: Resource<OpenDownload>) -> Result<()> {
    let OpenDownload(download, charge) = &*download;
    download.cancel();
    charge.lock().unwrap().resize(0);
    Ok(())
}

impl OpenDownload {
    pub fn take_upgraded(&self) -> Option<UpgradedStream> {
        self.0.take_upgraded()
    }

    async fn read(&self) -> Result<Chunk> {
        let Self(download, charge) = self;
        let chunk = download.read().await;
        if !chunk.as_ref().is_ok_and(|chunk| !chunk.is_last) {
            charge.lock().unwrap().resize(0);
        }
        chunk.map_err(failure)
    }
}

impl ArrivingBody for OpenDownload {
    async fn next(&self) -> Result<Option<Vec<u8>>> {
        Ok(Some(self.read().await?.bytes).filter(|bytes| !bytes.is_empty()))
    }
}

pub fn new_upload(_: &mut Js) -> Result<Resource<Pipe>> {
    Ok(Resource::new(Pipe::default()))
}

pub fn write_upload(js: &mut Js, upload: Resource<Pipe>, bytes: BufferView) -> Result<bool> {
    Ok(upload.write_for_script(bytes.bytes(js)))
}

pub fn upload_room(js: &mut Js, upload: Resource<Pipe>, done: DoneCallback) -> Result<OpId> {
    Ok(ops::start(js, done, async move { Ok(upload.room().await) }))
}

pub fn end_upload(_: &mut Js, upload: Resource<Pipe>, complete: bool) -> Result<()> {
    upload.end(if complete { Ok(()) } else { Err(HttpError::Aborted) });
    Ok(())
}

/// An isolate's own HTTP clients, indexed by whether certificates are verified. Isolates share no connection or TLS
/// session.
#[derive(Default)]
struct Clients(RefCell<[Option<Arc<HttpClient>>; 2]>);

impl Clients {
    fn get(&self, js: &Js, verify: bool) -> Arc<HttpClient> {
        let create = || {
            state::<ShortageHooks>(js).close_idle.get_or_init(|| close_idle);
            HttpClient::new(net_access(js), verify)
        };
        self.0.borrow_mut()[usize::from(verify)].get_or_insert_with(|| Arc::new(create())).clone()
    }
}

fn close_idle(isolate: &v8::Isolate) {
    let clients = state::<Clients>(isolate);
    for client in clients.0.borrow().iter().flatten() {
        client.close_idle();
    }
}

impl RealmState for Clients {
    fn release(&self) {
        let _dropped_unborrowed = self.0.try_borrow_mut().map(|mut clients| std::mem::take(&mut *clients));
    }
}

fn upload<'s>(js: &mut Js<'s, '_>, body: Value<'s>) -> Result<Upload> {
    if let Some(Resource(pipe)) = Resource::from_js(js, body) {
        return Ok(Upload::Streamed(pipe));
    }
    let Some(view) = BufferView::from_js(js, body) else { return Ok(Upload::Whole(Default::default())) };
    let mut copy = Vec::new();
    let charge = budget::try_charge(js, view.byte_length())?;
    copy.try_reserve_exact(view.byte_length()).map_err(|error| cannot_send("the body", error))?;
    sched::blocking(Wait::Native, || copy.extend_from_slice(view.bytes(js)));
    Ok(Upload::Whole(hyper::body::Bytes::from_owner(Charged(copy, charge))))
}

/// `list` alternates names and values. In JavaScript, each character of a header stands for one byte.
pub fn header_map(list: &[String]) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for [name, value] in list.as_chunks().0 {
        let mut append = || {
            let value =
                HeaderValue::try_from(value.chars().map(|character| character as u8).collect::<Vec<_>>())?;
            hyper::http::Result::Ok(headers.try_append(HeaderName::try_from(name)?, value)?)
        };
        append().map_err(|error| cannot_send(&format!("the header '{name}'"), error))?;
    }
    Ok(headers)
}

/// The reverse of [`header_map`].
pub fn header_list(headers: &HeaderMap) -> Vec<String> {
    headers.iter().flat_map(|(name, value)| [name.to_string(), latin1(value.as_bytes())]).collect()
}

/// The bytes that the characters of `text` stand for.
pub fn latin1_bytes(js: &mut Js, text: v8::Local<v8::String>) -> hyper::body::Bytes {
    let mut bytes = vec![0; text.length()];
    text.write_one_byte_v2(js, 0, &mut bytes, v8::WriteFlags::empty());
    bytes.into()
}

fn latin1(bytes: &[u8]) -> String {
    encoding_rs::mem::decode_latin1(bytes).into_owned()
}

fn cannot_send(what: &str, reason: impl std::fmt::Display) -> Throw {
    Throw::type_error("UND_ERR_INVALID_ARG", format!("Cannot send {what}: {reason}"))
}

fn failure(error: HttpError) -> Throw {
    match error {
        HttpError::Connect { address, source } => os_error(source, "connect", None)
            .with("address", address.ip().to_string())
            .with_number("port", address.port()),
        HttpError::Socket(source) => os_error(source, "read", None),
        HttpError::Lookup(error) => Throw::error(error.code(), error.to_string())
            .with("syscall", "getaddrinfo")
            .with("hostname", error.host),
        other => Throw::error(other.code().unwrap_or_default(), other.to_string()),
    }
}

/// A response whose head has arrived. `js/types/bindings/fetch.d.ts` has its form in JavaScript.
struct Response(ResponseHead, HttpDownload, Charge);

impl<'s> IntoJs<'s> for Response {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        let Self(head, download, charge) = self;
        let fields = [
            head.status.into_js(js)?,
            native::latin1(js, head.reason.as_bytes())?.into(),
            native::latin1(js, &head.lines)?.into(),
            download.is_decoded.into_js(js)?,
            download.length.into_js(js)?,
            match download.take_whole() {
                Some(text) if text.len() <= MAX_TEXT && text.is_ascii() => native::latin1(js, &text)?.into(),
                Some(bytes) => Bytes(bytes).into_js(js)?,
                None => Resource::new(OpenDownload(download, charge.into())).into_js(js)?,
            },
        ];
        Ok(v8::Array::new_with_elements(js, &fields).into())
    }
}

impl<'s> IntoJs<'s> for Chunk {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        (Bytes(self.bytes), self.is_last).into_js(js)
    }
}
