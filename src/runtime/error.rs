//! What can go wrong for an embedder.

pub use crate::dispatch::Exception;

/// Why a runtime, an isolate or a call failed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The JavaScript that was called threw, or its promise was rejected. The isolate goes on.
    #[error(transparent)]
    Exception(Box<Exception>),
    /// The field of [`Limits`](super::Limits) or [`CallLimits`](super::CallLimits) with this name was passed.
    #[error("the \"{0}\" limit was reached")]
    LimitExceeded(&'static str),
    /// The module cannot be read, has a mistake, or threw while it loaded.
    #[error("the module did not load: {0}")]
    Load(String),
    /// The isolate has ended, for this reason, and takes no more calls.
    #[error("the isolate has ended: {0}")]
    Ended(String),
    /// A setting, a request or a value is not of the form that is needed.
    #[error("{0}")]
    Invalid(String),
    /// V8 gave up on the main isolate of a [`Script`](super::Script).
    #[error("out of memory: {0}")]
    OutOfMemory(&'static str),
    /// The system has no thread, descriptor or memory for a runtime or an isolate.
    #[error("cannot start: {0}")]
    Start(String),
    /// The runtime has been shut down.
    #[error("the runtime has been shut down")]
    ShutDown,
    /// This many threads outlived the shutdown, in a host function or in code that ignores interrupts.
    #[error("{0} of the runtime's threads did not finish")]
    Stuck(usize),
}
