//! The keys of a KV namespace, under the same limits and quotas as a tenant's own calls.

use std::fmt;

use base64_simd::{STANDARD, URL_SAFE_NO_PAD};
use bytesize::ByteSize;
use hyper::header::{self, HeaderValue};
use serde::Deserialize;
use serde::de::{DeserializeOwned, Deserializer, Error, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::call::{ApiCall, InMemory, LARGE_BODY, from_json};
use super::namespaces::{KvNamespace, MAX_KEYS_TO_LIST};
use super::{success, success_with};
use crate::serve::supervisor::admin::Reply;
use crate::serve::supervisor::uploads::{ApiError, ApiResult};
use crate::store::{
    KvEntry, KvRead, KvWrite, MAX_KEY_BYTES, MAX_KEYS_TO_GET, MAX_METADATA_BYTES, MAX_VALUE_BYTES,
    unix_millis,
};

/// Workers' limits.
const MAX_KEYS_TO_WRITE: usize = 10_000;
const LEAST_SECONDS_TO_EXPIRY: i64 = 60;

#[derive(Default, Deserialize)]
struct NewEntry {
    key: String,
    value: String,
    #[serde(default)]
    base64: bool,
    /// It stays text, since a tree of values could take many times the body's size.
    metadata: Option<Box<RawValue>>,
    expiration: Option<i64>,
    expiration_ttl: Option<i64>,
}

#[derive(Deserialize)]
struct WantedKeys {
    keys: Vec<String>,
}

pub async fn list(call: &ApiCall, namespace: &KvNamespace) -> ApiResult<Reply> {
    let after = URL_SAFE_NO_PAD.decode_to_vec(call.parameter("cursor").unwrap_or_default()).ok();
    let after = after.and_then(|key| String::from_utf8(key).ok());
    let after = after.ok_or_else(|| ApiError::invalid("the cursor is not one that a list has given"))?;
    let limit = number(call, "limit")?.unwrap_or(i64::MAX).clamp(1, MAX_KEYS_TO_LIST.into()) as u16;
    let prefix = call.parameter("prefix").unwrap_or_default();
    let entries = namespace.read(KvRead::List { prefix, after, limit }).await?;
    let last = entries.last().filter(|_| entries.len() == usize::from(limit));
    let cursor = last.map(|last| URL_SAFE_NO_PAD.encode_to_string(&last.key)).unwrap_or_default();
    let describe = |entry: &KvEntry| {
        let metadata = entry.metadata.as_deref().and_then(|json| serde_json::from_str::<Value>(json).ok());
        let mut described = Map::from_iter([("name".into(), entry.key.clone().into())]);
        described.extend(entry.expiration.map(|time| ("expiration".into(), time.into())));
        described.extend(metadata.map(|metadata| ("metadata".into(), metadata)));
        described
    };
    success_with(
        entries.iter().map(describe).collect(),
        json!({ "count": entries.len(), "cursor": cursor }),
        &[],
    )
}

pub async fn get(namespace: &KvNamespace, key: &str) -> ApiResult<Reply> {
    let entry = namespace.read(KvRead::Get(vec![checked_key(key.into())?])).await?.pop();
    let mut reply =
        Reply::new(entry.ok_or_else(|| ApiError::not_found("there is no such key"))?.value.into());
    reply.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/octet-stream"));
    reply.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    Ok(reply)
}

pub async fn get_several(call: &mut ApiCall, namespace: &KvNamespace) -> ApiResult<Reply> {
    let WantedKeys { keys } = call.json().await?;
    if keys.len() > MAX_KEYS_TO_GET {
        return Err(ApiError::too_large(format_args!("one call may get {MAX_KEYS_TO_GET} keys")));
    }
    let mut values: Map<_, _> =
        keys.into_iter().map(|key| Ok((checked_key(key)?, Value::Null))).collect::<ApiResult<_>>()?;
    for entry in namespace.read(KvRead::Get(values.keys().cloned().collect())).await? {
        values.insert(entry.key, String::from_utf8_lossy(&entry.value).into());
    }
    success(json!({ "values": values }))
}

pub async fn put(call: &mut ApiCall, namespace: &KvNamespace, key: &str) -> ApiResult<Reply> {
    let mut new = NewEntry {
        key: key.into(),
        expiration: number(call, "expiration")?,
        expiration_ttl: number(call, "expiration_ttl")?,
        ..NewEntry::default()
    };
    let InMemory(value, _permit) = if call.header(header::CONTENT_TYPE).starts_with("multipart/form-data") {
        let InMemory(mut parts, permit) = call.form(2).await?;
        let mut take =
            |name| parts.iter().position(|part| part.name == name).map(|it| parts.remove(it).content);
        new.metadata = take("metadata").map(|json| from_json(&json)).transpose()?;
        InMemory(
            take("value").ok_or_else(|| ApiError::invalid("the form must have a part named `value`"))?,
            permit,
        )
    } else {
        call.parse(MAX_VALUE_BYTES as u64, Ok).await?
    };
    write(call, namespace, vec![new.with_value(value)?], "written").await
}

pub async fn put_several(call: &mut ApiCall, namespace: &KvNamespace) -> ApiResult<Reply> {
    let to_write = |mut new: NewEntry| {
        let text = std::mem::take(&mut new.value);
        let value = if new.base64 { STANDARD.decode_to_vec(text).ok() } else { Some(text.into_bytes()) };
        new.with_value(value.ok_or_else(|| ApiError::invalid("a value with `base64` is not Base64"))?)
    };
    let parse = |bytes: Vec<u8>| from_json::<BulkList<_>>(&bytes)?.0.into_iter().map(to_write).collect();
    let InMemory(writes, _permit) = call.parse(LARGE_BODY, parse).await?;
    write(call, namespace, writes, "written").await
}

pub async fn delete(call: &ApiCall, namespace: &KvNamespace, key: &str) -> ApiResult<Reply> {
    write(call, namespace, vec![KvWrite::Delete(checked_key(key.into())?)], "deleted").await
}

pub async fn delete_several(call: &mut ApiCall, namespace: &KvNamespace) -> ApiResult<Reply> {
    let to_delete = |key| checked_key(key).map(KvWrite::Delete);
    let parse = |bytes: Vec<u8>| from_json::<BulkList<_>>(&bytes)?.0.into_iter().map(to_delete).collect();
    let InMemory(writes, _permit) = call.parse(LARGE_BODY, parse).await?;
    write(call, namespace, writes, "deleted").await
}

async fn write(
    call: &ApiCall,
    namespace: &KvNamespace,
    writes: Vec<KvWrite>,
    verb: &str,
) -> ApiResult<Reply> {
    let count = writes.len();
    let outcome = namespace.write(writes).await;
    let most = if outcome.is_ok() { "" } else { "at most " };
    let what = format!("{most}{count} keys of the KV namespace {:?} were {verb}", namespace.id);
    call.supervisor.log_change(namespace.tenant(), &call.author, &what);
    outcome?;
    success(json!({ "successful_key_count": count, "unsuccessful_keys": [] }))
}

impl NewEntry {
    fn with_value(self, value: Vec<u8>) -> ApiResult<KvWrite> {
        let metadata = self.metadata.map(|json| json.get().to_owned());
        if value.len() > MAX_VALUE_BYTES
            || metadata.as_ref().is_some_and(|json| json.len() > MAX_METADATA_BYTES)
        {
            let most = ByteSize(MAX_VALUE_BYTES as u64);
            let message = format!("a value may have {most}, and its metadata {MAX_METADATA_BYTES} bytes");
            return Err(ApiError::too_large(message));
        }
        let now = unix_millis() / 1000;
        let expiration = self.expiration_ttl.map(|seconds| now.saturating_add(seconds)).or(self.expiration);
        if expiration.is_some_and(|time| time < now + LEAST_SECONDS_TO_EXPIRY) {
            return Err(ApiError::invalid(format_args!(
                "a key must last at least {LEAST_SECONDS_TO_EXPIRY} seconds"
            )));
        }
        Ok(KvWrite::Put(KvEntry { key: checked_key(self.key)?, value, metadata, expiration }))
    }
}

fn checked_key(key: String) -> ApiResult<String> {
    if ["", ".", ".."].contains(&&*key) || key.len() > MAX_KEY_BYTES {
        return Err(ApiError::invalid(format_args!(
            "a key must have 1 to {MAX_KEY_BYTES} bytes, and not be `.` or `..`"
        )));
    }
    Ok(key)
}

fn number(call: &ApiCall, name: &str) -> ApiResult<Option<i64>> {
    let parse = |text: String| {
        text.parse().map_err(|_| ApiError::invalid(format_args!("`{name}` must be a whole number")))
    };
    call.parameter(name).map(parse).transpose()
}

/// A list that is refused as soon as it is seen to be too long.
struct BulkList<T>(Vec<T>);

impl<'de, T: DeserializeOwned> Deserialize<'de> for BulkList<T> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de, T: DeserializeOwned> Visitor<'de> for BulkList<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element()? {
            if self.0.len() == MAX_KEYS_TO_WRITE {
                return Err(A::Error::custom(format_args!("one call may change {MAX_KEYS_TO_WRITE} keys")));
            }
            self.0.push(item);
        }
        Ok(self)
    }
}
