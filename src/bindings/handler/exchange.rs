//! One request, between the G that has its client and the isolate that answers it.
//!
//! Each side lets go when it has finished, and whichever does so last makes the report.

use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};

use hyper::body::Body;
use hyper::{Method, Request, Response};

use super::incoming::Incoming;
use super::{Failure, Observer};
use crate::net::http::{BodyProgress, Error, Pipe, Upload};
use crate::sched::{self, Nanos, Wait, nanotime};

pub struct Exchange {
    pub id: u64,
    pub arrived: Nanos,
    /// Of the request's body, as far as its head tells.
    pub(super) size: u64,
    state: Mutex<State>,
}

struct State {
    /// Until an isolate starts on it.
    request: Option<Request<Incoming>>,
    reply: Option<Reply>,
    client: Option<Waker>,
    /// The body of a response that streams.
    pipe: Option<Arc<Pipe>>,
    /// An isolate has it, queued or started.
    is_held: bool,
    observer: Option<Arc<dyn Observer>>,
    report: Report,
}

pub enum Reply {
    Response(Response<Upload>),
    Failed(Failure),
    /// The isolate ended before it had started on the request, so another may.
    Returned(Failure),
}

/// What became of a request.
#[derive(Default)]
pub struct Report {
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
    pub fn new(id: u64, request: Request<Incoming>, line: Option<Box<RequestLine>>) -> Arc<Self> {
        let size = request.body().size_hint().lower();
        let (request, report) = (Some(request), Report { id, line, ..Report::default() });
        let state =
            State { request, reply: None, client: None, pipe: None, is_held: false, observer: None, report };
        Arc::new(Self { id, arrived: nanotime(), size, state: Mutex::new(state) })
    }

    /// Says who gets the report.
    pub fn report_to(&self, observer: Option<Arc<dyn Observer>>) {
        let _dropped_unlocked = std::mem::replace(&mut self.lock().observer, observer);
    }

    pub fn take_request(&self) -> Option<Request<Incoming>> {
        self.lock().request.take()
    }

    /// `None` once an isolate has started on the request.
    pub fn with_request<T>(&self, look: impl FnOnce(&Request<Incoming>) -> T) -> Option<T> {
        self.lock().request.as_ref().map(look)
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

    pub fn poll_reply(&self, cx: &mut Context) -> Poll<Reply> {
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
        self.answer(state, failure.status, Reply::Failed(failure));
    }

    /// Answers with the failure, unless an answer has just come. Returns whether it did.
    pub(super) fn give_up(&self, failure: Failure) -> bool {
        let mut state = self.lock();
        if state.report.status == 0 {
            state.report.failure = Some(failure);
        }
        self.answer(state, failure.status, Reply::Failed(failure))
    }

    /// False if it has been answered already.
    pub(super) fn respond(&self, response: Response<Upload>) -> bool {
        let mut state = self.lock();
        if state.report.status == 0 {
            state.pipe = response.body().pipe();
        }
        self.answer(state, response.status().as_u16(), Reply::Response(response))
    }

    pub(super) fn hold(&self, observer: &Arc<dyn Observer>) {
        let mut state = self.lock();
        state.is_held = true;
        let _dropped_unlocked = state.observer.replace(observer.clone());
        drop(state);
    }

    pub(super) fn is_held(&self) -> bool {
        self.lock().is_held
    }

    /// Gives the request to the isolate, unless it has been answered meanwhile.
    pub(super) fn start(&self, now: Nanos) -> Option<Request<Incoming>> {
        let mut state = self.lock();
        state.report.queue_delay = Some(now.saturating_sub(self.arrived));
        let (request, is_wanted) = (state.request.take(), state.report.status == 0);
        drop(state);
        request.filter(|_| is_wanted)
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
            Self::deliver(state, Reply::Returned(failure));
        }
    }

    fn answer(&self, mut state: MutexGuard<State>, status: u16, reply: Reply) -> bool {
        let is_first = state.report.status == 0;
        if is_first {
            (state.report.status, state.report.latency) = (status, nanotime() - self.arrived);
            Self::deliver(state, reply);
        } else {
            drop(state);
        }
        is_first
    }

    fn cut_short(mut state: MutexGuard<State>) {
        let pipe = state.pipe.take();
        drop(state);
        pipe.iter().for_each(|pipe| pipe.end(Err(Error::Aborted)));
    }

    fn deliver(mut state: MutexGuard<State>, reply: Reply) {
        state.reply = Some(reply);
        let client = state.client.take();
        drop(state);
        client.into_iter().for_each(Waker::wake);
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if let Ok(State { observer: Some(observer), report, .. }) = self.state.get_mut() {
            if report.status == 0 {
                (report.status, report.latency) = (Failure::CLIENT_LEFT.status, nanotime() - self.arrived);
            }
            observer.report(report);
        }
    }
}
