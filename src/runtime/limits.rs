//! What a program may use.

use std::time::Duration;

use super::Error;
use crate::dispatch::RequestLimits;
use crate::engine::{Lifetime, Quotas};

/// Limits on a program and all that it starts, over its whole life. `docs/workers.md` says what each covers.
///
/// ```
/// use std::time::Duration;
/// use isoproc::{Limits, Script};
///
/// let limits = Limits { cpu: Some(Duration::from_secs(2)), memory: 64 << 20, ..Limits::default() };
/// let script = Script::file("plugin.mjs").limits(limits);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// CPU time in all. By default there is no limit.
    pub cpu: Option<Duration>,
    /// Time since the start. By default there is no limit.
    pub wall: Option<Duration>,
    /// Bytes, on the heap and off it. The default is 128 MiB.
    pub memory: usize,
    /// Workers at once. The default is 16.
    pub workers: usize,
    /// Pending timers and immediates. The default is 100,000.
    pub timers: usize,
    /// Open sockets. More wait. The default is 64.
    pub sockets: usize,
    /// Open files. More wait, unless the call is synchronous. The default is 64.
    pub files: usize,
}

impl Default for Limits {
    fn default() -> Self {
        let Quotas { memory, workers, timers, sockets, files } = Quotas::default();
        Self { cpu: None, wall: None, memory, workers, timers, sockets, files }
    }
}

impl Limits {
    pub(super) fn split(self) -> (Quotas, Lifetime) {
        let Self { cpu, wall, memory, workers, timers, sockets, files } = self;
        (Quotas { memory, workers, timers, sockets, files }, Lifetime { cpu, wall })
    }
}

/// Limits on the loading of a [`Module`](super::Module), and on each call. The defaults are a tenant's.
///
/// ```
/// use std::time::Duration;
/// use isoproc::{CallLimits, Module};
///
/// let limits = CallLimits { cpu: Duration::from_millis(50), ..CallLimits::default() };
/// let module = Module::file("plugin/index.js").call_limits(limits);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CallLimits {
    /// A call's CPU time, past which the isolate is ended. The default is 5 s.
    pub cpu: Duration,
    /// Time until a call's whole result is there. The isolate is ended only if it is stuck. The default is 30 s.
    pub wall: Duration,
    /// Time for loading. The default is 5 s.
    pub startup: Duration,
    /// How long a call's work may go on after its result, or after it was cancelled. The default is 30 s.
    pub wait_until: Duration,
    /// The part of a core that may be used outside any call, past which the isolate is ended. The default is 0.05.
    pub background: f64,
    /// Calls that have started and have no result yet. More wait. The default is 1,024.
    pub concurrent: usize,
    /// Calls that wait. The default is 1,024.
    pub queued: usize,
    /// Bytes in the body of a request or of a response. The default is 100 MiB.
    pub body: u64,
    /// Bytes of JSON in the arguments or in the result of an export or a host function. The default is 8 MiB.
    pub value: usize,
}

impl Default for CallLimits {
    fn default() -> Self {
        let RequestLimits { cpu, wall, startup, wait_until, background, concurrent, queued, body, .. } =
            RequestLimits::default();
        Self { cpu, wall, startup, wait_until, background, concurrent, queued, body, value: 8 << 20 }
    }
}

impl CallLimits {
    pub(super) fn to_request_limits(self) -> Result<RequestLimits, Error> {
        let Self { cpu, wall, startup, wait_until, background, concurrent, queued, body, value: _ } = self;
        if concurrent == 0 {
            return Err(Error::Invalid("the \"concurrent\" limit must be at least 1".into()));
        }
        if !(0.0..).contains(&background) {
            return Err(Error::Invalid("the \"background\" limit must be a number from 0 up".into()));
        }
        let queued = queued.min(usize::MAX - concurrent);
        Ok(RequestLimits {
            cpu,
            wall,
            startup,
            wait_until,
            background,
            concurrent,
            queued,
            body,
            ..RequestLimits::default()
        })
    }
}
