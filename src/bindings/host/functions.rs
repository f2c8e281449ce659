//! An embedder's closures, as JavaScript calls them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use futures_lite::FutureExt;
use futures_lite::future::Boxed;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Host, JsString};
use crate::engine::native::{Js, Result, Throw};
use crate::engine::{budget, ops};
use crate::sched::{self, Wait};

/// The failure of a host function. JavaScript gets an `Error` with its text as the message.
pub type HostError = Box<dyn std::error::Error + Send + Sync>;

/// An embedder's function, wrapped to take the JSON of its arguments and give the JSON of its result.
#[derive(Clone)]
pub enum HostFunction {
    Sync(JsonFn<HostResult>),
    Async(JsonFn<Result<Boxed<HostResult>, HostFault>>),
}

type JsonFn<T> = Arc<dyn Fn(&str) -> T + Send + Sync>;
type HostResult = Result<String, HostFault>;

pub enum HostFault {
    Arguments(serde_json::Error),
    Failed(String),
    Result(serde_json::Error),
    Panicked,
}

impl HostFunction {
    pub fn sync<A: DeserializeOwned, R: Serialize>(
        function: impl Fn(A) -> Result<R, HostError> + Send + Sync + 'static,
    ) -> Self {
        Self::Sync(Arc::new(move |json| encode(function(decode(json)?))))
    }

    pub fn asynchronous<A: DeserializeOwned, R: Serialize, F>(
        function: impl Fn(A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<R, HostError>> + Send + 'static,
    {
        Self::Async(Arc::new(move |json| {
            let future = function(decode(json)?);
            Ok(async { encode(future.await) }.boxed())
        }))
    }
}

fn decode<A: DeserializeOwned>(json: &str) -> Result<A, HostFault> {
    match serde_json::from_str(json) {
        // To serde, the empty tuple is `null`.
        Err(error) if json == "[]" => serde_json::from_str("null").map_err(|_| HostFault::Arguments(error)),
        decoded => decoded.map_err(HostFault::Arguments),
    }
}

fn encode(result: Result<impl Serialize, HostError>) -> HostResult {
    serde_json::to_string(&result.map_err(|error| HostFault::Failed(error.to_string()))?)
        .map_err(HostFault::Result)
}

/// Lists the name of each host function, and whether the function is asynchronous.
pub fn list(js: &mut Js) -> Result<Vec<(String, bool)>> {
    let Ok(host) = Host::of(js) else { return Ok(Vec::new()) };
    let functions = host.functions.iter();
    Ok(functions.map(|(name, function)| (name.clone(), matches!(function, HostFunction::Async(_)))).collect())
}

pub fn call(js: &mut Js, name: String, json: JsString) -> Result<String> {
    let host = Host::of(js)?;
    let Some(HostFunction::Sync(function)) = host.functions.get(&name) else { return Err(unknown(&name)) };
    let json = host.copy(js, json).ok_or_else(|| host.too_large())?;
    host.deliver(&name, shielded(|| function(&json)))
}

/// Starts an asynchronous host function. The closure is called at once, so that the embedder sees calls in their
/// order, and its future runs as an op.
pub fn start(js: &mut Js, name: String, json: JsString, done: v8::Local<v8::Function>) -> Result<ops::OpId> {
    let host = Host::of(js)?;
    let Some(HostFunction::Async(function)) = host.functions.get(&name) else { return Err(unknown(&name)) };
    let json = host.copy(js, json).ok_or_else(|| host.too_large())?;
    // The arguments are charged, since the future holds them and a script can start any number of calls.
    let charge = budget::try_charge(js, json.len())?;
    let future = shielded(|| function(&json)).map_err(|fault| fault.into_throw(&name))?;
    Ok(ops::start(js, done, async move {
        let answer = AssertUnwindSafe(future).catch_unwind().await;
        drop(charge);
        host.deliver(&name, answer.unwrap_or(Err(HostFault::Panicked)))
    }))
}

/// Calls the embedder's code, and catches its panics. That code may block and may hold its own locks, so it gives up
/// its P when it is slow, and no signal stops it.
fn shielded<T>(call: impl FnOnce() -> Result<T, HostFault>) -> Result<T, HostFault> {
    let caught = || catch_unwind(AssertUnwindSafe(call)).unwrap_or(Err(HostFault::Panicked));
    sched::blocking(Wait::Io, || sched::unstoppable(caught))
}

impl Host {
    fn deliver(&self, name: &str, answer: HostResult) -> Result<String> {
        let json = answer.map_err(|fault| fault.into_throw(name))?;
        if json.len() > self.value_limit { Err(self.too_large()) } else { Ok(json) }
    }

    fn too_large(&self) -> Throw {
        budget::exceeded("value", format_args!("{} bytes", self.value_limit))
    }
}

impl HostFault {
    fn into_throw(self, name: &str) -> Throw {
        match self {
            Self::Arguments(error) => Throw::type_error(
                "ERR_INVALID_ARG_TYPE",
                format!("The arguments of {name} do not fit: {error}"),
            ),
            Self::Failed(message) => Throw::error("ERR_HOST_FUNCTION", message),
            Self::Result(error) => Throw::type_error(
                "ERR_INVALID_RETURN_VALUE",
                format!("The result of {name} is not JSON: {error}"),
            ),
            // A panic's message was not written for the script to read.
            Self::Panicked => Throw::error("ERR_HOST_PANIC", format!("The host function {name} panicked")),
        }
    }
}

fn unknown(name: &str) -> Throw {
    Throw::type_error("ERR_INVALID_ARG_VALUE", format!("The host has no such function as {name}"))
}
