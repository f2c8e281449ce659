//! The limits on requests, and what a desk does when one is passed or its program ends.

use std::sync::Arc;
use std::time::Duration;

use futures_channel::oneshot;
use serde::{Deserialize, Serialize};

use super::{Desk, Phase};
use crate::bindings::handler::ledger::{Key, Overrun};
use crate::bindings::handler::{Exchange, Failure, Level, dispatch};
use crate::engine::Exit;
use crate::sched::{self, JoinHandle, nanotime, within};

/// How often a program that is waited for is looked at.
const TICK: Duration = Duration::from_millis(10);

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
    pub(in super::super) fn expire(self: &Arc<Self>, key: Key, exchange: &Exchange) {
        let mut books = self.lock();
        let failure = match books.ledger.get(key).is_some() {
            false if self.room(&books) == 0 => Failure::CONCURRENT,
            false if self.is_queued() && books.ledger.owner().is_none() => Failure::TOO_LATE,
            _ => Failure::WALL,
        };
        // Under the same lock, so that a request which is refused as never started cannot start after all.
        books.queue.retain(|(queued, _)| *queued != key);
        drop(books);
        if !exchange.give_up(failure) {
            return;
        }
        let mut books = self.lock();
        let was_passed_over = books.last_dispatch < exchange.arrived && books.is_called;
        let seems_stuck = books.ledger.owner() == Some(key) || was_passed_over;
        let needs_probe = seems_stuck && !std::mem::replace(&mut books.is_probed, true);
        drop(books);
        let RequestLimits { wall, concurrent, .. } = self.limits;
        let reason = match failure {
            Failure::CONCURRENT => {
                format!("a request waited {wall:?} at the concurrent limit of {concurrent}")
            }
            Failure::TOO_LATE => format!("a request waited {wall:?} for a processor"),
            _ => format!("no response started within the wall limit of {wall:?}"),
        };
        self.observer.notice(Level::Error, Some(exchange.id), &reason);
        if failure == Failure::WALL {
            self.post(move |js| dispatch::abort(js, key, true));
        }
        if needs_probe {
            sched::spawn("probe", self.clone().end_if_stuck());
        }
    }

    /// Half of `wall`, so that a request which comes meanwhile still has time for a new isolate.
    async fn end_if_stuck(self: Arc<Self>) {
        let ((answer, mut answered), patience) = (oneshot::channel(), self.limits.wall / 2);
        let callbacks = self.lock().callbacks;
        self.post(move |_| Ok(_ = answer.send(())));
        let has_answered = self.within_own_time(patience, &mut answered).await.is_some();
        let mut books = self.lock();
        // The question may be behind a long batch of callbacks.
        if has_answered || books.callbacks != callbacks {
            return books.is_probed = false;
        }
        let (culprit, wall) = (books.ledger.owner(), self.limits.wall);
        drop(books);
        self.end(
            Failure::WALL,
            culprit,
            &format!("it stayed in one callback {patience:?} past the wall limit of {wall:?}"),
        );
    }

    /// Waits for `future` until the program has computed or waited for `limit`. Time for which other programs keep
    /// it from a P does not count.
    pub async fn within_own_time<T>(
        &self,
        limit: Duration,
        future: &mut (impl Future<Output = T> + Unpin),
    ) -> Option<T> {
        let (mut spent, mut used, mut pause) = (Duration::ZERO, self.meter.used(), TICK);
        while spent < limit {
            if let Some(output) = within(pause, &mut *future).await {
                return Some(output);
            }
            let (computed, is_queued) = (self.meter.used() - used, self.is_queued());
            used += computed;
            let is_waiting = self.handle.get().is_some_and(|handle| handle.is_waiting());
            spent +=
                if is_waiting || (computed.is_zero() && !is_queued) { computed.max(TICK) } else { computed };
            // Thousands may be queued, and looking at them must not take the CPU that they wait for.
            pause = if is_queued { (2 * pause).min(32 * TICK) } else { TICK };
        }
        None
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
