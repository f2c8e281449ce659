//! Hears what an embedded isolate does, and turns its dispatcher's failures into an embedder's errors.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use async_lock::OnceCell;

use super::module::OnOutput;
use super::{Error, Stream};
use crate::dispatch::{EventObserver, EventReport, Failure, Level};
use crate::sched;

pub struct EmbedderObserver {
    on_output: Option<OnOutput>,
    /// Why the isolate was ended, once it has been.
    reason: OnceCell<String>,
}

impl EmbedderObserver {
    pub fn new(on_output: Option<OnOutput>) -> Arc<Self> {
        Arc::new(Self { on_output, reason: OnceCell::new() })
    }

    /// The error for calls to an isolate that has ended. This waits for the reason, which the dispatcher gives just
    /// after it ends.
    pub async fn ending(&self) -> Error {
        Error::Ended(self.reason.wait().await.clone())
    }

    /// The error for the limit that a call passed. `None` if `failure` names no limit, or if another call caused it.
    pub fn limit_of(failure: Failure) -> Option<Error> {
        let is_bystander = failure != Failure::QUEUED && failure == failure.for_bystander();
        failure.limit.filter(|_| !is_bystander).map(Error::LimitExceeded)
    }
}

impl EventObserver for EmbedderObserver {
    fn report(&self, _: &EventReport) {}

    fn output(&self, level: Level, _: Option<u64>, text: &str) {
        let stream = if level == Level::Info { Stream::Stdout } else { Stream::Stderr };
        if let Some(listener) = &self.on_output {
            // The listener may hold the embedder's locks, so no signal may stop it, and it must not unwind into V8.
            // The panic hook has already reported a panic.
            _ = sched::unstoppable(|| catch_unwind(AssertUnwindSafe(|| listener(stream, text))));
        }
    }

    fn notice(&self, level: Level, _: Option<u64>, text: &str) {
        self.output(level, None, text);
    }

    fn ended(&self, _: Failure, _: Option<u64>, reason: &str, _: bool) {
        _ = self.reason.set_blocking(reason.into());
    }
}
