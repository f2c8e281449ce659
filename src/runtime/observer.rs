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
    /// Why the isolate was ended.
    reason: OnceCell<String>,
}

impl EmbedderObserver {
    pub fn new(on_output: Option<OnOutput>) -> Arc<Self> {
        Arc::new(Self { on_output, reason: OnceCell::new() })
    }

    /// For a dispatcher that has been ended, whose reason may still be on its way.
    pub async fn ending(&self) -> Error {
        Error::Ended(self.reason.wait().await.clone())
    }

    /// The limit that a call is itself to blame for, if any.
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
            // It may hold the embedder's locks, and must not unwind into V8. The panic hook has reported it.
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
