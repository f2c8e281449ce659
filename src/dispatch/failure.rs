//! Why an event was not answered by its handler, or why its response was cut short.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Failure {
    pub status: u16,
    /// The kind of failure. There is none when the client is at fault.
    pub error: Option<&'static str>,
    /// The name of the limit that was hit.
    pub limit: Option<&'static str>,
}

impl Failure {
    pub const CPU: Self = Self::over(500, "cpu", "cpu");
    pub const BACKGROUND: Self = Self::over(500, "cpu", "background");
    pub const MEMORY: Self = Self::over(500, "memory", "memory");
    pub const WALL: Self = Self::over(504, "wall", "wall");
    pub const STARTUP: Self = Self::over(500, "startup", "startup");
    pub const UNLOADABLE: Self = Self::of(500, "startup");
    pub const EXCEPTION: Self = Self::of(500, "exception");
    pub const CRASH: Self = Self::of(500, "crash");
    pub const SUSPENDED: Self = Self::of(403, "suspended");
    pub const QUEUED: Self = Self::overload("queued");
    /// The request was still queued when its time ran out.
    pub const CONCURRENT: Self = Self::overload("concurrent");
    /// The request has not started, and would not be answered within `wall`.
    pub const TOO_LATE: Self = Self::overload("wall");
    /// The server has no memory for the isolate.
    pub const NO_ROOM: Self = Self::overload("server.memory");
    pub const BODY_TOO_LARGE: Self = Self { limit: Some("body"), ..Self::refusal(413) };
    pub const BODY_STALLED: Self = Self { limit: Some("stall_timeout"), ..Self::refusal(408) };
    /// The client has left. The status is the one that nginx logs for this, and is never sent.
    pub const CLIENT_LEFT: Self = Self::refusal(499);

    pub const fn overload(limit: &'static str) -> Self {
        Self::over(503, "overload", limit)
    }

    /// A failure that is the client's fault.
    pub const fn refusal(status: u16) -> Self {
        Self { status, error: None, limit: None }
    }

    /// The same failure as a 503, for a request that was caught up in it without causing it, and may be tried again.
    pub const fn for_bystander(self) -> Self {
        Self { status: 503, ..self }
    }

    const fn of(status: u16, error: &'static str) -> Self {
        Self { status, error: Some(error), limit: None }
    }

    const fn over(status: u16, error: &'static str, limit: &'static str) -> Self {
        Self { limit: Some(limit), ..Self::of(status, error) }
    }
}
