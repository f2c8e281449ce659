//! The limits on requests, and what a desk does when one is passed or its program ends.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Desk, Phase};
use crate::bindings::handler::ledger::{Key, Overrun};
use crate::bindings::handler::{Exchange, Failure, Level, dispatch};
use crate::engine::Exit;
use crate::sched::{self, JoinHandle, nanotime};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RequestLimits {
    pub cpu: Duration,
    /// Until the response starts.
    pub wall: Duration,
    /// For loading.
    pub startup: Duration,
    /// From the end of the response.
    pub wait_until: Duration,
    /// The part of a core that may be used outside any request.
    pub background: f64,
    /// Requests that have started and have not been answered.
    pub concurrent: usize,
    pub queued: usize,
    /// Bytes of a request's body.
    pub body: u64,
}

impl Default for RequestLimits {
    fn default() -> Self {
        let [cpu, wall, startup, wait_until] = [5, 30, 5, 30].map(Duration::from_secs);
        Self {
            cpu,
            wall,
            startup,
            wait_until,
            background: 0.05,
            concurrent: 1024,
            queued: 1024,
            body: 100 << 20,
        }
    }
}

impl Desk {
    /// Ends the program if it is over a limit of CPU time.
    pub fn audit(&self) {
        let mut books = self.lock();
        let is_loading = matches!(books.phase, Phase::Loading(_));
        let overrun = if is_loading { None } else { books.ledger.audit(self.clocks(), nanotime()) };
        drop(books);
        match overrun {
            Some(Overrun::Request(key)) => {
                let reason = format!("a request went over the cpu limit of {:?}", self.limits.cpu);
                self.end(Failure::CPU, Some(key), &reason);
            }
            Some(Overrun::Background) => {
                let percent = self.limits.background * 100.0;
                let reason =
                    format!("cpu use outside any request went over the background limit of {percent}%");
                self.end(Failure::BACKGROUND, None, &reason);
            }
            None => {}
        }
    }

    pub fn on_exit(&self, exit: Exit) {
        let culprit = self.lock().ledger.owner();
        match exit {
            Exit::OutOfMemory(cause) => {
                self.end(Failure::MEMORY, culprit, &format!("it went over the memory limit: {cause}"))
            }
            Exit::Crashed(cause) => self.end(Failure::CRASH, culprit, cause),
            Exit::Code(code) => self.end(Failure::EXCEPTION, culprit, &format!("it exited with code {code}")),
            Exit::OutOfTime(limit, length) => {
                let failure = if limit == "cpu" { Failure::CPU } else { Failure::WALL };
                self.end(failure, None, &format!("its life went over the {limit} limit of {length:?}"))
            }
            Exit::Terminated => self.end(Failure::CRASH, None, "it was terminated"),
        }
    }

    /// Stops the program, fails the requests that it has started, and gives back the others.
    pub fn end(&self, failure: Failure, culprit: Option<Key>, reason: &str) {
        let mut books = self.lock();
        let phase = std::mem::replace(&mut books.phase, Phase::Ended);
        let (open, queue) = (books.ledger.close_all(self.clocks()), std::mem::take(&mut books.queue));
        self.observer.count_request_cpu(open.iter().map(|(.., cpu)| cpu).sum());
        drop(books);
        self.program.stop(Exit::Terminated);
        match phase {
            Phase::Loading(loaded) => {
                let failure = if failure == Failure::EXCEPTION { Failure::UNLOADABLE } else { failure };
                drop(loaded.send(Err((failure, reason.into()))));
            }
            Phase::Serving | Phase::Retiring => {
                let id =
                    open.iter().find(|(key, ..)| Some(*key) == culprit).map(|(_, open, _)| open.exchange.id);
                self.observer.ended(failure, id, reason, !open.is_empty());
            }
            Phase::Unloading | Phase::Ended => {}
        }
        for (key, open, cpu) in open {
            let is_bystander = culprit.is_some_and(|culprit| culprit != key);
            open.exchange.fail(if is_bystander { failure.for_bystander() } else { failure });
            open.release(cpu);
        }
        queue.iter().for_each(|(_, exchange)| exchange.give_back(failure.for_bystander()));
    }

    /// The response has not started in time, so the request fails. The isolate is ended only if it is stuck.
    pub(in super::super) fn expire(&self, key: Key, exchange: &Exchange) {
        let mut books = self.lock();
        let had_no_room = books.ledger.get(key).is_none() && self.room(&books) == 0;
        drop(books);
        if !exchange.give_up(if had_no_room { Failure::CONCURRENT } else { Failure::WALL }) {
            return;
        }
        let mut books = self.lock();
        let was_passed_over = books.last_dispatch < exchange.arrived && books.is_called;
        let is_stuck = books.ledger.owner() == Some(key) || was_passed_over;
        books.queue.retain(|(queued, _)| *queued != key);
        drop(books);
        let reason = format!("no response started within the wall limit of {:?}", self.limits.wall);
        if is_stuck {
            return self.end(Failure::WALL, Some(key), &reason);
        }
        if had_no_room {
            let RequestLimits { wall, concurrent, .. } = self.limits;
            let reason = format!("a request waited {wall:?} at the concurrent limit of {concurrent}");
            return self.observer.notice(Level::Error, Some(exchange.id), &reason);
        }
        self.observer.notice(Level::Error, Some(exchange.id), &reason);
        self.post(move |js| dispatch::abort(js, key, true));
    }

    /// The client has all that it will get. What the request still does, it does under a deadline.
    pub(in super::super) fn leave(self: &Arc<Self>, key: Key, is_complete: bool) {
        let mut books = self.lock();
        if books.ledger.get(key).is_none() {
            books.queue.retain(|(queued, _)| *queued != key);
            return self.carry_on(books);
        }
        books.ledger.set_sharing(key, true, self.clocks());
        // A handler whose client left early is still at work, and keeps its place.
        if is_complete {
            books.note_answered(key);
        }
        self.carry_on(books);
        if !is_complete {
            self.post(move |js| dispatch::abort(js, key, false));
        }
        let desk = self.clone();
        let deadline = sched::spawn("waitUntil deadline", async move {
            sched::sleep(desk.limits.wait_until).await;
            desk.stop_waiting_for(key);
        });
        let mut deadline = Some(deadline);
        if let Some(open) = self.lock().ledger.get(key) {
            open.deadline = deadline.take();
        }
        deadline.into_iter().for_each(JoinHandle::cancel);
    }

    fn stop_waiting_for(&self, key: Key) {
        let Some(exchange) = self.exchange(key) else { return };
        let reason = format!("work went on past the wait_until limit of {:?}", self.limits.wait_until);
        self.observer.notice(Level::Warn, Some(exchange.id), &reason);
        exchange.fail(Failure { limit: Some("wait_until"), ..Failure::CLIENT_LEFT });
        self.close(key, self.clocks());
        self.post(move |js| dispatch::forget(js, key));
    }
}
