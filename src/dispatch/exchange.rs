//! One event and its reply, shared by the G that submitted the event and the isolate that answers it. Each side drops
//! its reference when it has finished, and the last drop sends the report to the observer.

use std::net::IpAddr;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use hyper::body::Body;
use hyper::{Method, Response};

use super::{
    AcceptedWebSocket, EventObserver, EventReply, Failure, HandlerRequest, IsolateEvent, ScriptError,
    ServiceCall,
};
use crate::net::http::{BodyProgress, HttpError, Pipe, Upload};
use crate::net::websocket::WebSocketTraffic;
use crate::sched::{self, Nanos, UnstoppableGuard, UnstoppableMutex, Wait, nanotime};

pub struct Exchange {
    pub id: u64,
    pub arrived: Nanos,
    /// Present if another program has sent the event.
    pub call: Option<Arc<ServiceCall>>,
    /// The least size of a request's body, according to its head. It is zero for other events.
    pub(super) size: u64,
    pub(super) is_scheduled: bool,
    state: UnstoppableMutex<ExchangeState>,
}

struct ExchangeState {
    /// The event, until an isolate starts on it.
    event: Option<IsolateEvent>,
    script_error: Option<ScriptError>,
    reply: Option<EventReply>,
    /// Wakes the G that waits for `reply`.
    client: Option<Waker>,
    /// The body of a response that streams.
    pipe: Option<Arc<Pipe>>,
    /// Whether a dispatcher has the event, queued or started.
    is_held: bool,
    /// When the event's last callback ended, unless one is running or none has.
    waiting_since: Option<Nanos>,
    observer: Option<Arc<dyn EventObserver>>,
    report: EventReport,
}

/// What became of an event.
#[derive(Default)]
pub struct EventReport {
    pub id: u64,
    pub line: Option<Box<RequestLine>>,
    pub call: Option<Arc<ServiceCall>>,
    /// The HTTP status, or zero until the event is answered.
    pub status: u16,
    /// The first thing that went wrong, before or after the answer.
    pub failure: Option<Failure>,
    pub arrived: Nanos,
    /// The time from the event's arrival until its handler was called.
    pub queue_delay: Option<Nanos>,
    /// The part of that delay in which its tenant was being loaded.
    pub loading: Nanos,
    /// The time between the event's callbacks, until it was answered.
    pub waiting: Nanos,
    /// The time from the event's arrival until it was answered.
    pub latency: Nanos,
    pub cpu: Nanos,
    /// How many bytes of the response's body were sent.
    pub bytes_sent: u64,
    /// How many bytes came over the request's WebSocket.
    pub websocket_bytes_received: u64,
}

/// What the access log says about a request.
pub struct RequestLine {
    pub client: Option<IpAddr>,
    pub method: Method,
    pub host: Option<String>,
    pub path: String,
    /// How much of the request's body has been read.
    pub body: Option<Arc<BodyProgress>>,
    /// When the request's head reached its socket, if the kernel noted that.
    pub reached_socket: Option<Nanos>,
}

impl Exchange {
    pub fn new(id: u64, event: IsolateEvent, line: Option<Box<RequestLine>>) -> Arc<Self> {
        let size = match &event {
            IsolateEvent::Request(request) => request.body.size_hint().lower(),
            _ => 0,
        };
        let is_scheduled = matches!(event, IsolateEvent::Scheduled(_));
        let call = if let IsolateEvent::Request(request) = &event { request.call.clone() } else { None };
        let arrived = nanotime();
        let report = EventReport { id, line, call: call.clone(), arrived, ..EventReport::default() };
        let state = ExchangeState {
            event: Some(event),
            script_error: None,
            reply: None,
            client: None,
            pipe: None,
            is_held: false,
            waiting_since: None,
            observer: None,
            report,
        };
        Arc::new(Self { id, arrived, call, size, is_scheduled, state: UnstoppableMutex::new(state) })
    }

    /// Sets the observer that gets the report.
    pub fn report_to(&self, observer: Option<Arc<dyn EventObserver>>) {
        let _dropped_unlocked = std::mem::replace(&mut self.lock().observer, observer);
    }

    pub fn take_request(&self) -> Option<HandlerRequest> {
        match self.lock().event.take()? {
            IsolateEvent::Request(request) => Some(request),
            _ => None,
        }
    }

    /// Calls `look` with the request. Returns `None` once an isolate has started on the request.
    pub fn with_request<T>(&self, look: impl FnOnce(&HandlerRequest) -> T) -> Option<T> {
        match self.lock().event.as_ref()? {
            IsolateEvent::Request(request) => Some(look(request)),
            _ => None,
        }
    }

    /// Records a response that no isolate made, such as a static file.
    pub fn note_answered(&self, status: u16) {
        let report = &mut self.lock().report;
        report.status = status;
        report.latency = nanotime() - self.arrived;
    }

    /// Adds CPU time that was spent on the request outside any isolate.
    pub fn add_cpu(&self, cpu: Nanos) {
        self.lock().report.cpu += cpu;
    }

    /// Adds time for which the event waited for its tenant to be loaded.
    pub fn add_loading(&self, time: Nanos) {
        self.lock().report.loading += time;
    }

    /// Notes that one of the event's callbacks has ended, or with `is_running` that one has started.
    pub(super) fn note_callback(&self, is_running: bool) {
        let mut state = self.lock();
        if state.report.status == 0 {
            let now = nanotime();
            state.end_wait(now);
            state.waiting_since = (!is_running).then_some(now);
        }
    }

    pub fn note_sent(&self, bytes: u64) {
        self.lock().report.bytes_sent = bytes;
    }

    /// Records what went over the request's WebSocket, which has closed.
    pub fn note_websocket_traffic(&self, traffic: WebSocketTraffic) {
        let report = &mut self.lock().report;
        report.bytes_sent = traffic.bytes_sent;
        report.websocket_bytes_received = traffic.bytes_received;
        let over_limit = traffic.limit.map(|limit| Failure { limit: Some(limit), ..Failure::CLIENT_LEFT });
        report.failure = report.failure.or(over_limit);
    }

    /// Records that the client gets `failure` in place of the reply.
    pub fn replace_answer(&self, failure: Failure) {
        let report = &mut self.lock().report;
        report.status = failure.status;
        report.failure = Some(failure);
    }

    pub fn poll_reply(&self, cx: &mut Context) -> Poll<EventReply> {
        let mut state = self.lock();
        if let Some(reply) = state.reply.take() {
            return Poll::Ready(reply);
        }
        let _dropped_unlocked = state.client.replace(cx.waker().clone());
        drop(state);
        sched::park(Wait::Message)
    }

    /// Whether the event is a call for which its own callee may be waiting.
    pub(super) fn is_reentrant(&self) -> bool {
        self.call.as_ref().is_some_and(|call| call.is_reentrant())
    }

    pub fn is_websocket(&self) -> bool {
        self.lock().report.status == 101
    }

    /// The first thing that has gone wrong.
    pub fn failure(&self) -> Option<Failure> {
        self.lock().report.failure
    }

    /// Records a failure for which the handler sends a response of its own.
    pub fn note_failure(&self, failure: Failure) {
        self.lock().report.failure.get_or_insert(failure);
    }

    /// Answers with `failure`. If the response has already started, a body that still streams is cut short.
    pub fn fail(&self, failure: Failure) {
        let mut state = self.lock();
        state.report.failure.get_or_insert(failure);
        if state.pipe.is_some() {
            return Self::cut_short(state);
        }
        self.answer(state, failure.status, EventReply::Failed(failure));
    }

    /// Answers with `failure` and returns true, unless the event has been answered already.
    pub(super) fn give_up(&self, failure: Failure) -> bool {
        let mut state = self.lock();
        if state.report.status == 0 {
            state.report.failure = Some(failure);
        }
        self.answer(state, failure.status, EventReply::Failed(failure))
    }

    /// Answers a request with `response` and returns true, unless the request has been answered already.
    pub fn respond(&self, response: Response<Upload>) -> bool {
        let mut state = self.lock();
        if state.report.status == 0 {
            state.pipe = response.body().pipe();
        }
        self.answer(state, response.status().as_u16(), EventReply::Response(response))
    }

    /// Answers a request with a WebSocket and returns true, unless the request has been answered already.
    pub fn upgrade(&self, websocket: Box<AcceptedWebSocket>) -> bool {
        self.answer(self.lock(), 101, EventReply::Upgraded(websocket))
    }

    /// Answers an [`IsolateEvent::Call`], unless it has been answered already.
    pub fn return_value(&self, json: Option<String>) {
        self.answer(self.lock(), 200, EventReply::Value(json));
    }

    /// Records why the event has no result. A logged text replaces only an earlier logged text.
    pub fn set_script_error(&self, error: ScriptError) {
        let recorded = &mut self.lock().script_error;
        if !matches!(error, ScriptError::Logged(_)) || matches!(recorded, None | Some(ScriptError::Logged(_)))
        {
            *recorded = Some(error);
        }
    }

    pub fn take_script_error(&self) -> Option<ScriptError> {
        self.lock().script_error.take()
    }

    /// Notes that a dispatcher has taken the event, and that `observer` gets the report.
    pub(super) fn hold(&self, observer: &Arc<dyn EventObserver>) {
        let mut state = self.lock();
        state.is_held = true;
        let _dropped_unlocked = state.observer.replace(observer.clone());
        drop(state);
    }

    pub(super) fn is_held(&self) -> bool {
        self.lock().is_held
    }

    /// Whether an isolate has taken the event.
    pub fn has_started(&self) -> bool {
        self.lock().event.is_none()
    }

    /// Takes the event for the isolate to run. Returns `None` if the event was answered while it was queued.
    pub fn start(&self, now: Nanos) -> Option<IsolateEvent> {
        let mut state = self.lock();
        state.report.queue_delay = Some(now.saturating_sub(self.arrived));
        let event = state.event.take();
        let is_wanted = state.report.status == 0;
        drop(state);
        event.filter(|_| is_wanted)
    }

    /// Notes that the isolate has finished with the event, having used `cpu`. A response body that is unfinished is
    /// cut short.
    pub(super) fn release(&self, cpu: Nanos) {
        let mut state = self.lock();
        state.is_held = false;
        state.report.cpu += cpu;
        Self::cut_short(state);
    }

    /// Returns an event that never started to its submitter, which may give it to another isolate.
    pub(super) fn give_back(&self, failure: Failure) {
        let mut state = self.lock();
        state.is_held = false;
        if state.report.status == 0 {
            Self::deliver(state, EventReply::NotStarted(failure));
        }
    }

    fn answer(&self, mut state: UnstoppableGuard<ExchangeState>, status: u16, reply: EventReply) -> bool {
        let is_first = state.report.status == 0;
        if is_first {
            let now = nanotime();
            state.end_wait(now);
            state.report.status = status;
            state.report.latency = now - self.arrived;
            Self::deliver(state, reply);
        } else {
            drop(state);
        }
        is_first
    }

    fn cut_short(mut state: UnstoppableGuard<ExchangeState>) {
        let pipe = state.pipe.take();
        drop(state);
        if let Some(pipe) = pipe {
            pipe.end(Err(HttpError::Aborted));
        }
    }

    fn deliver(mut state: UnstoppableGuard<ExchangeState>, reply: EventReply) {
        state.reply = Some(reply);
        let client = state.client.take();
        drop(state);
        if let Some(client) = client {
            client.wake();
        }
    }

    fn lock(&self) -> UnstoppableGuard<'_, ExchangeState> {
        self.state.lock()
    }
}

impl ExchangeState {
    fn end_wait(&mut self, now: Nanos) {
        self.report.waiting += self.waiting_since.take().map_or(0, |since| now - since);
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if let ExchangeState { observer: Some(observer), report, .. } = self.state.get_mut() {
            if report.status == 0 {
                report.status = Failure::CLIENT_LEFT.status;
                report.latency = nanotime() - self.arrived;
            }
            observer.report(report);
        }
    }
}
