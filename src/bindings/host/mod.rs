//! The natives between an embedder, which is called the *host*, and its module. Each calls the other's functions,
//! with values as JSON. `functions.rs` has the host's functions, which `isoproc/host` exports. `calls.rs` has the
//! host's calls of the module's exports, which `js/internal/handler/embedded.js` runs.

mod calls;
mod functions;

use std::collections::BTreeMap;
use std::sync::Arc;

use calls::{on_call, returned, threw};
pub use functions::{HostError, HostFunction};
use functions::{call, list, start};

use crate::engine::native::{Binding, Js, Result, Throw, natives};
use crate::program::{IsolateInfo, SharedState};

pub const BINDING: Binding = Binding {
    name: "host",
    natives: natives! {
        "list" => list(),
        "call" => call(name, json),
        "start" => start(name, json, done),
        "onCall" => on_call(hook),
        "returned" => returned(key, json, is_last),
        "threw" => threw(name, message, code, stack),
    },
};

type JsString<'s> = v8::Local<'s, v8::String>;

/// The embedder's side of a program.
pub struct Host {
    functions: BTreeMap<String, HostFunction>,
    /// The most bytes of JSON that may cross at once.
    pub value_limit: usize,
}

impl SharedState for Arc<Host> {}

impl Host {
    pub fn new(functions: BTreeMap<String, HostFunction>, value_limit: usize) -> Arc<Self> {
        Arc::new(Self { functions, value_limit })
    }

    fn of(js: &Js) -> Result<Arc<Self>> {
        let host = IsolateInfo::of(js).program.state.find::<Arc<Self>>().cloned();
        host.ok_or_else(|| Throw::error("ERR_INVALID_STATE", "This program has no host"))
    }

    /// Copies `json` out of the isolate. Returns `None` if it is over `value_limit`.
    fn copy(&self, js: &mut Js, json: JsString) -> Option<String> {
        let fits = json.length() <= self.value_limit && json.utf8_length(js) <= self.value_limit;
        fits.then(|| json.to_rust_string_lossy(js))
    }
}
