//! Giving events to an isolate: admission, limits, the billing of CPU time, and failures.
//!
//! A caller wraps an [`IsolateEvent`] in an [`Exchange`], and submits it to the isolate's [`Dispatcher`] with
//! [`InFlightEvent::submit`]. The dispatcher queues the event, and posts a [`HandlerCommand`] to wake the isolate.
//! `bindings/handler/events.rs` then runs the event, and its [`EventReply`] comes back through the exchange.

mod cpu_accounts;
mod dispatcher;
mod event;
mod exchange;
mod failure;
mod in_flight;
mod local_body;
mod observer;
mod request;
mod scheduled;
mod services;

pub use cpu_accounts::EventKey;
pub use dispatcher::{Dispatcher, HandlerCommand, Loaded, Ready, Refusal, RequestLimits};
pub use event::{
    AcceptedWebSocket, EventReply, Exception, ExportCall, IsolateEvent, STALL_TIMEOUT, ScriptError,
};
pub use exchange::{EventReport, Exchange, RequestLine};
pub use failure::Failure;
pub use in_flight::InFlightEvent;
pub use local_body::LocalBody;
pub use observer::{EventObserver, Level};
pub use request::{HandlerRequest, Incoming};
pub use scheduled::{Occurrence, ScheduledResult};
pub use services::{
    CallLimit, CallTree, PendingReply, ReplyBody, ServiceBinding, ServiceCall, ServiceRouter, Services,
};
