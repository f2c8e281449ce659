//! The natives behind `env.ASSETS`, with which an app reads its own static files.

use std::sync::Mutex;

use hyper::{Method, Response};
use url::Url;

use super::fetch::{header_list, header_map};
use super::os_error::os_error;
use crate::assets::{AssetBody, AssetRequest, FileRange};
use crate::engine::budget;
use crate::engine::native::{
    Binding, Bytes, IntoJs, Js, ObjectBuilder, Resource, Result, Throw, Value, natives,
};
use crate::engine::ops::{self, OpId};
use crate::program::IsolateInfo;
use crate::sched::Wait;

pub const BINDING: Binding = Binding {
    name: "app",
    natives: natives! {
        "fetchAsset" => fetch_asset(method, url, headers, done),
        "readAsset" => read_asset(file, done),
        "closeAsset" => close_asset(file),
    },
};

/// An open static file. The slot is empty while a read is in progress, and after the file is closed.
type OpenAsset = Resource<Mutex<Option<FileRange>>>;

fn fetch_asset(
    js: &mut Js,
    method: String,
    url: String,
    headers: Vec<String>,
    done: v8::Local<v8::Function>,
) -> Result<OpId> {
    let assets = IsolateInfo::of(js).program.startup.app.as_ref().and_then(|app| app.assets.clone());
    let assets =
        assets.ok_or_else(|| Throw::error("ERR_INVALID_STATE", "This program has no static files"))?;
    let invalid = || Throw::type_error("ERR_INVALID_ARG_VALUE", "The request has an invalid method or URL");
    let request = AssetRequest {
        method: Method::try_from(method.as_str()).map_err(|_| invalid())?,
        url: Url::parse(&url).map_err(|_| invalid())?,
        headers: header_map(&headers)?,
    };
    let charge = budget::charge(js, url.len() + headers.iter().map(String::len).sum::<usize>());
    let job = budget::job(js, Wait::File, move || {
        let _charge = charge;
        assets.answer(&request).map(AssetResponse).map_err(|error| os_error(error, "open", None))
    });
    Ok(ops::start(js, done, job))
}

/// Calls `done` with the next bytes of the file, or with nothing at the end of the file.
fn read_asset(js: &mut Js, file: OpenAsset, done: v8::Local<v8::Function>) -> Result<OpId> {
    let range = file.lock().unwrap().take();
    let job = budget::job(js, Wait::File, move || {
        let Some(mut range) = range else { return Ok(None) };
        let bytes = range.read().map_err(|error| os_error(error, "read", None))?;
        *file.lock().unwrap() = Some(range).filter(|range| range.remaining() > 0);
        Ok(Some(Bytes(bytes)))
    });
    Ok(ops::start(js, done, job))
}

fn close_asset(_: &mut Js, file: OpenAsset) -> Result<()> {
    let _dropped_unlocked = file.lock().unwrap().take();
    Ok(())
}

struct AssetResponse(Response<AssetBody>);

impl<'s> IntoJs<'s> for AssetResponse {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        let (head, content) = self.0.into_parts();
        let record = ObjectBuilder::new(js)
            .with(js, "status", head.status.as_u16())?
            .with(js, "statusText", head.status.canonical_reason().unwrap_or_default())?
            .with(js, "headers", header_list(&head.headers))?;
        match content {
            AssetBody::Whole(bytes) => record.with(js, "bytes", Bytes(bytes.into()))?,
            AssetBody::Streamed(range) => record.with(js, "file", OpenAsset::new(Some(range).into()))?,
        }
        .into_js(js)
    }
}
