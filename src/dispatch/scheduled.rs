//! The event that calls a `scheduled` handler, and its result.

use serde::{Deserialize, Serialize};

/// One occurrence of a cron expression.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Occurrence {
    /// The expression, exactly as it was written.
    pub cron: String,
    /// When the occurrence was due, in milliseconds since 1970.
    pub time: i64,
}

/// What a `scheduled` handler and its `waitUntil` work came to. Its JSON is the event's
/// [`Value`](super::EventReply::Value), which is sent only when all that work is over.
#[derive(Serialize, Deserialize)]
pub struct ScheduledResult {
    /// The first exception, as text.
    pub error: Option<String>,
    /// Whether the handler has called `noRetry`.
    pub no_retry: bool,
}
