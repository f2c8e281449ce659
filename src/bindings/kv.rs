//! A tenant's KV, for `js/internal/kv/`. The server chooses whose data that is: a script names only a namespace.
//!
//! `js/` checks sizes first, with Workers' messages. They are checked again here, since a script can tamper with `js/`.

use super::room::try_with_capacity;
use crate::engine::budget::{self, Charge};
use crate::engine::native::{Binding, BufferView, Bytes, FromJs, IntoJs, Js, Result, Throw, Value, natives};
use crate::engine::ops::{self, OpId};
use crate::program::{Charged, IsolateInfo};
use crate::store::{
    KvEntry, KvOperation, KvRead, KvWrite, MAX_KEY_BYTES, MAX_KEYS_TO_GET, MAX_METADATA_BYTES,
    MAX_NAME_BYTES, MAX_VALUE_BYTES, StoreError,
};

pub const BINDING: Binding = Binding {
    name: "kv",
    natives: natives! {
        "get" => get(namespace, keys, as_text, done),
        "list" => list(namespace, prefix, after, limit, done),
        "put" => put(namespace, key, value, metadata, expiration, done),
        "delete" => delete(namespace, key, done),
    },
};

/// A page of a list, and one more key, which tells whether there is another page.
const MAX_KEYS_TO_LIST: u16 = 1001;

/// About what a call's records take beside its keys and values.
const OVERHEAD: usize = 2 << 10;

type KvText<'s> = v8::Local<'s, v8::String>;
type KvDone<'s> = v8::Local<'s, v8::Function>;

fn get(js: &mut Js, namespace: KvText, keys: Vec<KvText>, as_text: bool, done: KvDone) -> Result<OpId> {
    check_size(keys.len(), MAX_KEYS_TO_GET)?;
    let keys = keys.into_iter().map(|key| text(js, key, MAX_KEY_BYTES)).collect::<Result<Vec<_>>>()?;
    let charge = budget::charge(js, OVERHEAD + keys.iter().map(String::len).sum::<usize>());
    start(js, namespace, KvOperation::Read(KvRead::Get(keys)), charge, as_text, done)
}

fn list(
    js: &mut Js,
    namespace: KvText,
    prefix: KvText,
    after: KvText,
    limit: u16,
    done: KvDone,
) -> Result<OpId> {
    check_size(limit.into(), MAX_KEYS_TO_LIST.into())?;
    let prefix = text(js, prefix, MAX_KEY_BYTES)?;
    let after = text(js, after, MAX_KEY_BYTES)?;
    let charge = budget::charge(js, OVERHEAD);
    start(js, namespace, KvOperation::Read(KvRead::List { prefix, after, limit }), charge, true, done)
}

/// `value` is a string, or a list of views whose bytes are joined.
fn put<'s>(
    js: &mut Js<'s, '_>,
    namespace: KvText,
    key: KvText,
    value: Value<'s>,
    metadata: Option<KvText>,
    expiration: Option<i64>,
    done: KvDone,
) -> Result<OpId> {
    let key = text(js, key, MAX_KEY_BYTES)?;
    let metadata = metadata.map(|metadata| text(js, metadata, MAX_METADATA_BYTES)).transpose()?;
    let Charged(value, charge) = copy_value(js, value)?;
    let put = KvWrite::Put(KvEntry { key, value, metadata, expiration });
    start(js, namespace, KvOperation::Write(put), charge, true, done)
}

fn delete(js: &mut Js, namespace: KvText, key: KvText, done: KvDone) -> Result<OpId> {
    let delete = KvWrite::Delete(text(js, key, MAX_KEY_BYTES)?);
    let charge = budget::charge(js, OVERHEAD);
    start(js, namespace, KvOperation::Write(delete), charge, true, done)
}

/// Sends the call now, so that calls keep their order. `charge` covers the call, and then its answer.
fn start(
    js: &mut Js,
    namespace: KvText,
    operation: KvOperation,
    mut charge: Charge,
    as_text: bool,
    done: KvDone,
) -> Result<OpId> {
    let namespace = text(js, namespace, MAX_NAME_BYTES)?;
    let access = IsolateInfo::of(js).program.startup.app.as_ref().and_then(|app| app.kv.clone());
    let access = access.ok_or_else(|| Throw::error("ERR_INVALID_STATE", "This program has no KV"))?;
    let answer = access.call(namespace, operation);
    Ok(ops::start(js, done, async move {
        let entries = answer.await.map_err(to_throw)?;
        charge.try_resize(entries.iter().map(|entry| size_of::<KvEntry>() + entry.size()).sum())?;
        Ok(Charged(
            entries.into_iter().map(|entry| FoundEntry { entry, as_text }).collect::<Vec<_>>(),
            charge,
        ))
    }))
}

fn copy_value<'s>(js: &mut Js<'s, '_>, value: Value<'s>) -> Result<Charged<Vec<u8>>> {
    if let Ok(value) = KvText::try_from(value) {
        let size = check_size(value.utf8_length(js), MAX_VALUE_BYTES)?;
        let charge = budget::try_charge(js, OVERHEAD + size)?;
        return Ok(Charged(value.to_rust_string_lossy(js).into_bytes(), charge));
    }
    let views = Vec::<BufferView>::from_js(js, value).ok_or_else(invalid)?;
    let size = check_size(views.iter().map(BufferView::byte_length).sum(), MAX_VALUE_BYTES)?;
    let charge = budget::try_charge(js, OVERHEAD + size)?;
    let mut bytes = try_with_capacity(size)?;
    for view in views {
        // Another isolate may have grown a shared buffer since it was measured.
        view.read(js, |view| bytes.extend_from_slice(&view[..view.len().min(size - bytes.len())]));
    }
    Ok(Charged(bytes, charge))
}

fn text(js: &mut Js, text: KvText, most: usize) -> Result<String> {
    check_size(text.utf8_length(js), most)?;
    Ok(text.to_rust_string_lossy(js))
}

fn check_size(size: usize, most: usize) -> Result<usize> {
    if size <= most { Ok(size) } else { Err(invalid()) }
}

fn invalid() -> Throw {
    Throw::type_error("ERR_INVALID_ARG_VALUE", "An argument of a KV call is too large, or of the wrong type")
}

/// `status` is the HTTP status that Workers' messages carry.
fn to_throw(error: StoreError) -> Throw {
    let message = error.to_string();
    let (throw, status) = match error {
        StoreError::Held(_) => (Throw::error("ERR_KV_HELD", message), 409),
        StoreError::OverQuota { setting, .. } => {
            (Throw::error("ERR_LIMIT_EXCEEDED", message).with("limit", setting), 413)
        }
        StoreError::AnswerTooLarge => (Throw::error("ERR_OUT_OF_RANGE", message), 413),
        StoreError::Busy => (Throw::error("ERR_KV_BUSY", message), 429),
        StoreError::NewerFormat { .. } | StoreError::Failed(_) => {
            (Throw::error("ERR_KV_STORE", format!("The store has failed: {message}")), 500)
        }
    };
    throw.with_number("status", status)
}

/// Becomes a `NativeKvEntry`: see `js/types/bindings/kv.d.ts`.
struct FoundEntry {
    entry: KvEntry,
    as_text: bool,
}

impl<'s> IntoJs<'s> for FoundEntry {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        let KvEntry { key, value, metadata, expiration } = self.entry;
        let value = if self.as_text {
            let text = v8::String::new_from_utf8(js, &value, v8::NewStringType::Normal);
            text.ok_or_else(Throw::string_too_long)?.into()
        } else {
            Bytes(value).into_js(js)?
        };
        (key, value, metadata, expiration).into_js(js)
    }
}
