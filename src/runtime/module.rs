//! The code that an isolate is to load, and the terms on which it runs.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{CallLimits, Limits};
pub use crate::bindings::host::HostError;
use crate::bindings::host::HostFunction;
use crate::permissions::Permissions;

/// A module for [`Runtime::start`](super::Runtime::start). It has a tenant's limits and permissions until
/// they are changed.
#[derive(Clone)]
#[must_use]
pub struct Module {
    pub(super) code: ModuleCode,
    pub(super) permissions: Option<Permissions>,
    pub(super) limits: Limits,
    pub(super) call_limits: CallLimits,
    pub(super) env: BTreeMap<String, String>,
    pub(super) functions: BTreeMap<String, HostFunction>,
    pub(super) on_output: Option<OnOutput>,
}

#[derive(Clone, Debug)]
pub(super) enum ModuleCode {
    File(PathBuf),
    Source { name: String, code: String },
}

pub(super) type OnOutput = Arc<dyn Fn(Stream, &str) + Send + Sync>;

/// Where a module has written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// As with `console.log`.
    Stdout,
    /// As with `console.error`. Exceptions that no call waits for go here too.
    Stderr,
}

impl Module {
    /// An ES module, CommonJS or TypeScript. It may read and import all that is in the file's folder.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self::new(ModuleCode::File(path.into()))
    }

    /// An ES module in JavaScript, which may read no file. Stack traces show its `name`.
    pub fn source(name: impl Into<String>, code: impl Into<String>) -> Self {
        Self::new(ModuleCode::Source { name: name.into(), code: code.into() })
    }

    fn new(code: ModuleCode) -> Self {
        Self {
            code,
            permissions: None,
            limits: Limits::default(),
            call_limits: CallLimits::default(),
            env: BTreeMap::new(),
            functions: BTreeMap::new(),
            on_output: None,
        }
    }

    /// Replaces the module's permissions. A [`file`](Self::file) must be among what they let the module read, and a
    /// [`source`](Self::source) imports from their `home`.
    pub fn permissions(self, permissions: Permissions) -> Self {
        Self { permissions: Some(permissions), ..self }
    }

    /// Limits the isolate and all that it starts, over its whole life.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Limits the module's loading, and each call.
    pub fn call_limits(self, call_limits: CallLimits) -> Self {
        Self { call_limits, ..self }
    }

    /// Adds a variable to `process.env` and to the `env` that `fetch` is given. The module sees no other variables.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Calls `listener` with each write to the module's standard output and error, which is otherwise dropped. The
    /// text has no white space at its end, and is cut short at 16 KiB. `listener` must not block.
    pub fn on_output(self, listener: impl Fn(Stream, &str) + Send + Sync + 'static) -> Self {
        Self { on_output: Some(Arc::new(listener)), ..self }
    }

    /// Exports a function from `isoproc/host`. `A` is the tuple of its arguments.
    ///
    /// It runs on the thread of the isolate or worker that calls it, and may block. An error or a panic
    /// becomes an exception.
    ///
    /// ```
    /// # let module = isoproc::Module::source("a.js", "import { parse } from 'isoproc/host'");
    /// module.function("parse", |(text, radix): (String, u32)| Ok(i32::from_str_radix(&text, radix)?));
    /// ```
    pub fn function<A: DeserializeOwned, R: Serialize>(
        mut self,
        name: impl Into<String>,
        function: impl Fn(A) -> Result<R, HostError> + Send + Sync + 'static,
    ) -> Self {
        self.functions.insert(name.into(), HostFunction::sync(function));
        self
    }

    /// Like [`function`](Self::function), but JavaScript gets a promise.
    ///
    /// The runtime's scheduler polls the future, and drops it if the isolate ends. One that needs another
    /// executor's timers or sockets must be spawned there, and its handle awaited here.
    pub fn async_function<A: DeserializeOwned, R: Serialize, F>(
        mut self,
        name: impl Into<String>,
        function: impl Fn(A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<R, HostError>> + Send + 'static,
    {
        self.functions.insert(name.into(), HostFunction::asynchronous(function));
        self
    }
}

/// Leaves out the environment variables, which may be secrets.
impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Module").field("code", &self.code).finish_non_exhaustive()
    }
}
