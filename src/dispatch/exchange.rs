//! One request, between the G that has its client and the isolate that answers it.
//!
//! Each side lets go when it has finished, and whichever does so last makes the report.

use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};

use hyper::body::Body;
use hyper::{Method, Request, Response};

use super::{Event, EventObserver, EventReply, Failure, Incoming, ScriptError};
use crate::net::http::{BodyProgress, Error, Pipe, Upload};
use crate::sched::{self, Nanos, Wait, nanotime};

pub struct Exchange {
    pub id: u64,
    pub arrived: Nanos,
    /// Of the request's body, as far as its head tells.
    pub(super) size: u64,
    state: Mutex<ExchangeState>,
}

struct ExchangeState {
    /// Until an isolate starts on it.
    event: Option<Event>,
    script_error: Option<ScriptError>,
    reply: Option<EventReply>,
    client: Option<Waker>,
    /// The body of a response that streams.
    pipe: Option<Arc<Pipe>>,
    /// An isolate has it, queued or started.
    is_held: bool,
    observer: Option<Arc<dyn EventObserver>>,
    report: EventReport,
}

/// What became of a request.
#[derive(Default)]
pub struct EventReport {
    pub id: u64,
    pub line: Option<Box<RequestLine>>,
    /// Zero until it is answered.
    pub status: u16,
    /// The first thing that went wrong, before or after the answer.
    pub failure: Option<Failure>,
    /// From its arrival until its handler was called, and until it was answered.
    pub queue_delay: Option<Nanos>,
    pub latency: Nanos,
    pub cpu: Nanos,
    /// Of the response's body.
    pub bytes_sent: u64,
}

pub struct RequestLine {
    pub client: Option<IpAddr>,
    pub method: Method,
    pub host: Option<String>,
    pub path: String,
    /// It tells how much of the request's body has been read.
    pub body: Option<Arc<BodyProgress>>,
}

impl Exchange {
    pub fn new(id: u64, event: Event, line: Option<Box<RequestLine>>) -> Arc<Self> {
        let size = match &event {
            Event::Request(request) => request.body().size_hint().lower(),
            Event::Call(_) => 0,
        };
        let report = EventReport { id, line, ..EventReport::default() };
        let state = ExchangeState {
            event: Some(event),
            script_error: None,
            reply: None,
            client: None,
            pipe: None,
            is_held: false,
            observer: None,
            report,
        };
        Arc::new(Self { id, arrived: nanotime(), size, state: Mutex::new(state) })
    }

    /// Says who gets the report.
    pub fn report_to(&self, observer: Option<Arc<dyn EventObserver>>) {
        let _dropped_unlocked = std::mem::replace(&mut self.lock().observer, observer);
    }

    pub fn take_request(&self) -> Option<Request<Incoming>> {
        match self.lock().event.take()? {
            Event::Request(request) => Some(request),
            Event::Call(_) => None,
        }
    }

    /// `None` once an isolate has started on the request.
    pub fn with_request<T>(&self, look: impl FnOnce(&Request<Incoming>) -> T) -> Option<T> {
        match self.lock().event.as_ref()? {
            Event::Request(request) => Some(look(request)),
            Event::Call(_) => None,
        }
    }

    /// For a response that no isolate made.
    pub fn note_answered(&self, status: u16) {
        let report = &mut self.lock().report;
        (report.status, report.latency) = (status, nanotime() - self.arrived);
    }

    /// For work that was done for the request outside any isolate.
    pub fn add_cpu(&self, cpu: Nanos) {
        self.lock().report.cpu += cpu;
    }

    pub fn note_sent(&self, bytes: u64) {
        self.lock().report.bytes_sent = bytes;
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

    /// The first thing that has gone wrong.
    pub fn failure(&self) -> Option<Failure> {
        self.lock().report.failure
    }

    /// Answers with the failure. If it is too late for that, a body that still streams is cut short.
    pub fn fail(&self, failure: Failure) {
        let mut state = self.lock();
        state.report.failure.get_or_insert(failure);
        if state.pipe.is_some() {
            return Self::cut_short(state);
        }
        self.answer(state, failure.status, EventReply::Failed(failure));
    }

    /// Answers with the failure, unless an answer has just come. Returns whether it did.
    pub(super) fn give_up(&self, failure: Failure) -> bool {
        let mut state = self.lock();
        if state.report.status == 0 {
            state.report.failure = Some(failure);
        }
        self.answer(state, failure.status, EventReply::Failed(failure))
    }

    /// False if it has been answered already.
    pub fn respond(&self, response: Response<Upload>) -> bool {
        let mut state = self.lock();
        if state.report.status == 0 {
            state.pipe = response.body().pipe();
        }
        self.answer(state, response.status().as_u16(), EventReply::Response(response))
    }

    /// Answers an [`Event::Call`], unless it has been answered already.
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

    /// Gives the request to the isolate, unless it has been answered meanwhile.
    pub fn start(&self, now: Nanos) -> Option<Event> {
        let mut state = self.lock();
        state.report.queue_delay = Some(now.saturating_sub(self.arrived));
        let event = state.event.take();
        let is_wanted = state.report.status == 0;
        drop(state);
        event.filter(|_| is_wanted)
    }

    /// A body that is still unfinished never will be.
    pub(super) fn release(&self, cpu: Nanos) {
        let mut state = self.lock();
        state.is_held = false;
        state.report.cpu += cpu;
        Self::cut_short(state);
    }

    pub(super) fn give_back(&self, failure: Failure) {
        let mut state = self.lock();
        state.is_held = false;
        if state.report.status == 0 {
            Self::deliver(state, EventReply::NotStarted(failure));
        }
    }

    fn answer(&self, mut state: MutexGuard<ExchangeState>, status: u16, reply: EventReply) -> bool {
        let is_first = state.report.status == 0;
        if is_first {
            (state.report.status, state.report.latency) = (status, nanotime() - self.arrived);
            Self::deliver(state, reply);
        } else {
            drop(state);
        }
        is_first
    }

    fn cut_short(mut state: MutexGuard<ExchangeState>) {
        let pipe = state.pipe.take();
        drop(state);
        pipe.iter().for_each(|pipe| pipe.end(Err(Error::Aborted)));
    }

    fn deliver(mut state: MutexGuard<ExchangeState>, reply: EventReply) {
        state.reply = Some(reply);
        let client = state.client.take();
        drop(state);
        client.into_iter().for_each(Waker::wake);
    }

    fn lock(&self) -> MutexGuard<'_, ExchangeState> {
        self.state.lock().unwrap()
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if let Ok(ExchangeState { observer: Some(observer), report, .. }) = self.state.get_mut() {
            if report.status == 0 {
                (report.status, report.latency) = (Failure::CLIENT_LEFT.status, nanotime() - self.arrived);
            }
            observer.report(report);
        }
    }
}
