//! An embedder's handle to an isolate. The isolate has a dispatcher, as a tenant's does, but no server in front of
//! it.

mod call;
mod start;

use std::fmt;
use std::sync::Arc;

use http::header::{HOST, HeaderValue};
use http::{Request, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::jobs::Jobs;
use super::observer::EmbedderObserver;
use super::{Error, Pending};
use crate::dispatch::{Dispatcher, ExportCall, Failure};

/// A module that has loaded. Clones are the same isolate, and calls from any threads may overlap.
///
/// When the last clone is dropped, the isolate finishes its calls and ends.
#[derive(Clone)]
pub struct Isolate(Arc<IsolateInner>);

struct IsolateInner {
    dispatcher: Arc<Dispatcher>,
    observer: Arc<EmbedderObserver>,
    jobs: Arc<Jobs>,
    /// The most bytes of JSON in the arguments of a call.
    value_limit: usize,
}

impl Isolate {
    /// Calls an exported function, or else a method of the default export, and awaits what it returns.
    ///
    /// `arguments` is a tuple: `()`, `(one,)`, `(one, two)`. Values cross as JSON, with `undefined` as `null`.
    pub fn call<R: DeserializeOwned + 'static>(&self, name: &str, arguments: impl Serialize) -> Pending<R> {
        let isolate = self.0.clone();
        let name = name.to_owned();
        let invocation = self.invocation(&name, arguments);
        let json = self.0.jobs.run("call", async move { isolate.invoke(invocation?).await });
        Pending::new(async move {
            serde_json::from_str(&json.await?)
                .map_err(|error| Error::Invalid(format!("the result of {name} does not fit: {error}")))
        })
    }

    /// Gives a request to the module's `export default { fetch }`, and reads the whole response.
    ///
    /// The host in `request.url` is the URI's, or else the `Host` header's, or else `localhost`.
    pub fn fetch(&self, request: Request<impl Into<Vec<u8>>>) -> Pending<Response<Vec<u8>>> {
        let isolate = self.0.clone();
        let request = as_from_a_client(request.map(Into::into));
        Pending::new(self.0.jobs.run("fetch", async move { isolate.fetch(request?).await }))
    }

    /// Ends the isolate now, whatever it is doing. Its calls fail with [`Error::Ended`].
    pub fn stop(&self) {
        stop(&self.0.dispatcher);
    }

    /// Whether a limit, the script, [`stop`](Self::stop) or a shutdown has ended the isolate.
    pub fn has_ended(&self) -> bool {
        self.0.dispatcher.has_ended()
    }

    fn invocation(&self, name: &str, arguments: impl Serialize) -> Result<ExportCall, Error> {
        let invalid = |fault| Error::Invalid(format!("the arguments for {name} {fault}"));
        let json =
            serde_json::to_string(&arguments).map_err(|error| invalid(format!("are not JSON: {error}")))?;
        let arguments = match json.as_str() {
            "null" => "[]".into(),
            _ if !json.starts_with('[') => return Err(invalid("must be a tuple, as in (value,)".into())),
            _ if json.len() > self.0.value_limit => return Err(Error::LimitExceeded("value")),
            _ => json,
        };
        Ok(ExportCall { name: name.into(), arguments })
    }
}

fn stop(dispatcher: &Dispatcher) {
    dispatcher.end(Failure::CRASH, None, "it was stopped");
}

/// Checks the request's URL, and copies its host and scheme into headers, which is where a handler takes them from.
fn as_from_a_client<B>(request: Request<B>) -> Result<Request<B>, Error> {
    let (mut head, body) = request.into_parts();
    let host = match (head.uri.authority(), head.headers.get(HOST)) {
        (Some(authority), _) => authority.as_str().as_bytes(),
        (None, header) => header.map_or(&b"localhost"[..], HeaderValue::as_bytes),
    };
    let is_host = http::uri::Authority::try_from(host).is_ok() && !host.contains(&b'@');
    let is_http = matches!(head.uri.scheme_str(), None | Some("http" | "https"));
    let (true, Ok(value)) =
        (is_host && is_http && head.uri.path().starts_with('/'), HeaderValue::from_bytes(host))
    else {
        let host = String::from_utf8_lossy(host);
        return Err(Error::Invalid(format!("'{}' at the host '{host}' is not an HTTP URL", head.uri)));
    };
    head.headers.insert(HOST, value);
    if head.uri.scheme_str() == Some("https") {
        head.headers.insert("x-forwarded-proto", HeaderValue::from_static("https"));
    }
    Ok(Request::from_parts(head, body))
}

impl Drop for IsolateInner {
    fn drop(&mut self) {
        self.dispatcher.retire();
    }
}

impl fmt::Debug for Isolate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Isolate").field("has_ended", &self.has_ended()).finish_non_exhaustive()
    }
}
