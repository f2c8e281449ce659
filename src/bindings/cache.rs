//! A tenant's [`HttpCache`], for `js/web/caches.js`. Lists of headers alternate names and values.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use hyper::body::Buf;

use crate::engine::budget::{self, Charge};
use crate::engine::native::{
    Binding, BufferView, Bytes, IntoJs, Js, ObjectBuilder, Resource, Result, Throw, Value, natives,
};
use crate::net::cache::{CacheHeaders, CachedHead, CachedResponse, HttpCache, HttpCacheKey, Put};
use crate::program::IsolateInfo;
use crate::sched::{self, Wait};

pub const BINDING: Binding = Binding {
    name: "cache",
    natives: natives! {
        "find" => find(name, url, request),
        "read" => read(rest),
        "stopReading" => stop_reading(rest),
        "beginPut" => begin_put(name, url, request, status, reason, response),
        "append" => append(put, bytes),
        "endPut" => end_put(put, is_complete),
        "delete" => delete(name, url),
    },
};

/// The most characters in a key, or in the headers of one message. With more, nothing is stored or found.
const MAX_TEXT: usize = 128 << 10;

/// A longer body goes to the script in pieces, so that many slow readers do not each hold a copy.
const PIECE: usize = 64 << 10;

type CacheString<'s> = v8::Local<'s, v8::String>;
type Parts = VecDeque<hyper::body::Bytes>;

/// What is left to read of a body. The charge is for the headings of a body that has several ranges.
type Rest = Resource<(Mutex<Parts>, Charge)>;

/// A response that is being stored. The slot is empty once the response has been stored or abandoned.
type OpenPut = Resource<Mutex<Option<Put>>>;

fn find(
    js: &mut Js,
    name: Option<CacheString>,
    url: CacheString,
    request: Vec<CacheString>,
) -> Result<Option<CachedResponse>> {
    let cache = cache_of(js)?;
    Ok(key(js, name, url).zip(fields(js, &request)).and_then(|(key, request)| cache.find(&key, &request)))
}

fn read(_: &mut Js, rest: Rest) -> Result<Option<Bytes>> {
    let (parts, _) = &*rest;
    Ok(Some(take_piece(&mut parts.lock().unwrap())).filter(|piece| !piece.0.is_empty()))
}

fn stop_reading(_: &mut Js, rest: Rest) -> Result<()> {
    let (parts, _) = &*rest;
    parts.lock().unwrap().clear();
    Ok(())
}

fn begin_put(
    js: &mut Js,
    name: Option<CacheString>,
    url: CacheString,
    request: Vec<CacheString>,
    status: u16,
    reason: CacheString,
    response: Vec<CacheString>,
) -> Result<Option<OpenPut>> {
    let cache = cache_of(js)?;
    let begin = || {
        let reason = fits(&[reason]).then(|| reason.to_rust_string_lossy(js))?;
        let head = CachedHead { status, reason, fields: fields(js, &response)? };
        cache.begin_put(key(js, name, url)?, &fields(js, &request)?, head)
    };
    Ok(begin().map(|put| Resource::new(Mutex::new(Some(put)))))
}

/// Adds bytes to the body. Returns false if the response has been abandoned because it is too large.
fn append(js: &mut Js, put: OpenPut, bytes: BufferView) -> Result<bool> {
    let before = put.lock().unwrap().take();
    let after = sched::blocking(Wait::Native, || before?.append(bytes.bytes(js)));
    let mut slot = put.lock().unwrap();
    *slot = after;
    Ok(slot.is_some())
}

fn end_put(_: &mut Js, put: OpenPut, is_complete: bool) -> Result<()> {
    let put = put.lock().unwrap().take();
    if let Some(put) = put.filter(|_| is_complete) {
        put.finish();
    }
    Ok(())
}

fn delete(js: &mut Js, name: Option<CacheString>, url: CacheString) -> Result<bool> {
    let cache = cache_of(js)?;
    Ok(key(js, name, url).is_some_and(|key| cache.delete(&key)))
}

fn cache_of(js: &mut Js) -> Result<Arc<HttpCache>> {
    let missing = || Throw::error("ERR_UNSUPPORTED_OPERATION", "Only a server's tenants have a cache");
    IsolateInfo::of(js).program.startup.app.as_ref().map(|app| app.cache.clone()).ok_or_else(missing)
}

fn key(js: &Js, name: Option<CacheString>, url: CacheString) -> Option<HttpCacheKey> {
    let convert = |text: CacheString| text.to_rust_string_lossy(js);
    (fits(name.as_slice()) && fits(&[url]))
        .then(|| HttpCacheKey { cache_name: name.map(convert), url: convert(url) })
}

fn fields(js: &Js, list: &[CacheString]) -> Option<CacheHeaders> {
    let mut fields = fits(list).then(CacheHeaders::default)?;
    for [name, value] in list.as_chunks().0 {
        fields.append(name.to_rust_string_lossy(js), &value.to_rust_string_lossy(js));
    }
    Some(fields)
}

/// Whether the strings together are within `MAX_TEXT`. Checked before they are copied, since a script can list one
/// long string many times.
fn fits(texts: &[CacheString]) -> bool {
    texts.iter().map(|text| text.length()).sum::<usize>() <= MAX_TEXT
}

fn take_piece(parts: &mut Parts) -> Bytes {
    let mut piece = Vec::new();
    while piece.len() < PIECE
        && let Some(part) = parts.front_mut()
    {
        let count = part.len().min(PIECE - piece.len());
        piece.extend_from_slice(&part[..count]);
        part.advance(count);
        if part.is_empty() {
            parts.pop_front();
        }
    }
    Bytes(piece)
}

impl<'s> IntoJs<'s> for CachedResponse {
    fn into_js(mut self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        let headings = if self.body.len() > 1 { self.body[0].len() + 64 * self.body.len() } else { 0 };
        let bytes = take_piece(&mut self.body);
        let rest =
            (!self.body.is_empty()).then(|| Rest::new((self.body.into(), budget::charge(js, headings))));
        let headers: Vec<_> = self.head.fields.iter().flat_map(<[&str; 2]>::from).collect();
        ObjectBuilder::new(js)
            .with(js, "status", self.head.status)?
            .with(js, "statusText", self.head.reason.as_str())?
            .with(js, "headers", headers)?
            .with(js, "bytes", bytes)?
            .with(js, "rest", rest)?
            .into_js(js)
    }
}
