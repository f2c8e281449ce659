//! The requests that one isolate has been given.
//!
//! Any thread may end a desk, and that answers all its requests at once. Nothing here waits for the
//! isolate, which may never run again.

mod limits;
mod pace;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};
use std::time::Duration;

use futures_channel::oneshot;
pub use limits::RequestLimits;
use pace::Pace;

use super::ledger::{Clocks, Key, Ledger};
use super::{Exchange, Failure, Observer, dispatch};
use crate::bindings::Program;
use crate::engine::native::{Js, Result};
use crate::engine::{Exit, Handle};
use crate::loader::LoadedFile;
use crate::sched::{self, JoinHandle, Meter, Nanos, nanos};

/// A program that has asked to wind up is ended this long after its last request, if it has not exited.
/// It is a little more than the times in `js/internal/handler/unload.js` together.
const UNLOAD_TIME: Duration = Duration::from_secs(36);

/// With those that have been answered and are not over, an isolate may have this many times `concurrent` open.
const OPEN_FACTOR: usize = 16;

/// The error is the failure and its explanation.
pub type Loaded = Result<Ready, (Failure, String)>;

/// What is known of a program at the moment when it has loaded.
#[derive(Default)]
pub struct Ready {
    pub warnings: Vec<String>,
    pub files: Vec<LoadedFile>,
}

pub struct Desk {
    pub limits: RequestLimits,
    pub program: Arc<Program>,
    pub meter: Arc<Meter>,
    pub(super) observer: Arc<dyn Observer>,
    handle: OnceLock<Arc<Handle>>,
    this: Weak<Self>,
    books: Mutex<Books>,
}

struct Books {
    phase: Phase,
    queue: VecDeque<(Key, Arc<Exchange>)>,
    last_key: Key,
    /// The isolate has been told to look at the queue, and has not yet found it empty.
    is_called: bool,
    ledger: Ledger<Open>,
    /// How many of the open requests count against `concurrent`.
    unanswered: usize,
    /// When the isolate last came back for a request.
    last_dispatch: Nanos,
    /// When it had loaded. The `wall` of a request that came earlier counts from then.
    opened_at: Nanos,
    pace: Pace,
    /// How often a callback has started or ended.
    callbacks: u64,
    /// It seems stuck, and has been given some time to show that it is not.
    is_probed: bool,
    /// Whether the program has asked to be told when it retires.
    wants_unload: bool,
    /// What the program says that it waits for, while it loads.
    reason_for_waiting: Option<String>,
}

enum Phase {
    Loading(oneshot::Sender<Loaded>),
    Serving,
    /// It takes no more requests, and ends with its last.
    Retiring,
    /// It has had its last request, and is winding up.
    Unloading,
    Ended,
}

struct Open {
    exchange: Arc<Exchange>,
    is_answered: bool,
    /// Enforces `wait_until`, once the response is over.
    deadline: Option<JoinHandle<()>>,
}

pub enum Refusal {
    Closed,
    Over(Failure),
}

impl Desk {
    pub fn new(
        this: Weak<Self>,
        limits: RequestLimits,
        program: Arc<Program>,
        meter: Arc<Meter>,
        observer: Arc<dyn Observer>,
        loaded: oneshot::Sender<Loaded>,
    ) -> Self {
        let (phase, ledger) = (Phase::Loading(loaded), Ledger::new(nanos(limits.cpu), limits.background));
        let books = Books {
            phase,
            queue: VecDeque::new(),
            last_key: 0,
            is_called: false,
            ledger,
            unanswered: 0,
            last_dispatch: 0,
            opened_at: 0,
            pace: Pace::new(nanos(limits.wall)),
            callbacks: 0,
            is_probed: false,
            wants_unload: false,
            reason_for_waiting: None,
        };
        Self { limits, program, meter, observer, handle: OnceLock::new(), this, books: Mutex::new(books) }
    }

    /// Queues a request.
    pub(super) fn submit(self: &Arc<Self>, exchange: &Arc<Exchange>) -> Result<Key, Refusal> {
        if exchange.size > self.limits.body {
            return Err(Refusal::Over(Failure::BODY_TOO_LARGE));
        }
        let mut books = self.lock();
        if !matches!(books.phase, Phase::Serving) {
            return Err(Refusal::Closed);
        }
        if books.queue.len() >= self.room(&books) + self.limits.queued {
            return Err(Refusal::Over(Failure::QUEUED));
        }
        if self.time_to_answer(&mut books) > nanos(self.limits.wall) {
            return Err(Refusal::Over(Failure::TOO_LATE));
        }
        let key = books.new_key();
        exchange.hold(&self.observer);
        books.queue.push_back((key, exchange.clone()));
        self.carry_on(books);
        Ok(key)
    }

    /// How many requests it has. `None` if it takes no more.
    pub fn load(&self) -> Option<usize> {
        let books = self.lock();
        matches!(books.phase, Phase::Serving).then(|| books.queue.len() + books.ledger.len())
    }

    /// Lets the requests that it has finish, and then ends the program.
    pub fn retire(&self) {
        let mut books = self.lock();
        if matches!(books.phase, Phase::Loading(_) | Phase::Serving) {
            books.phase = Phase::Retiring;
            if books.wants_unload {
                drop(books);
                self.post(|js| dispatch::unload(js, false));
                books = self.lock();
            }
        }
        self.carry_on(books);
    }

    pub fn reason_for_waiting(&self) -> Option<String> {
        self.lock().reason_for_waiting.clone()
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.lock().phase, Phase::Ended)
    }

    /// What the program has of its budget.
    pub fn memory(&self) -> usize {
        self.program.budget.as_ref().map_or(0, |budget| budget.memory())
    }

    /// The CPU time so far of the requests that are not over.
    pub fn cpu_in_flight(&self) -> Nanos {
        self.lock().ledger.total(self.clocks())
    }

    pub fn memory_limit(&self) -> usize {
        self.program.startup.quotas.unwrap_or_default().memory
    }

    /// Collects garbage and returns spare memory to the system.
    pub fn shrink(&self) {
        self.post(dispatch::shrink);
    }

    /// Whether the main isolate is waiting for a P, to go on or to start.
    fn is_queued(&self) -> bool {
        self.handle.get().is_none_or(|handle| handle.is_queued())
    }

    /// For a request that comes now, as far as queues tell.
    fn time_to_answer(&self, books: &mut Books) -> Nanos {
        if books.queue.is_empty() {
            // Those who waited may have left without starting.
            books.pace.reset();
        }
        let for_a_p = self.handle.get().map_or(0, |handle| nanos(handle.expected_wait()));
        for_a_p.max(books.pace.time_to_answer(books.queue.len()))
    }

    /// How many more requests may start now.
    fn room(&self, books: &Books) -> usize {
        let concurrent = self.limits.concurrent;
        (concurrent - books.unanswered).min(concurrent.saturating_mul(OPEN_FACTOR) - books.ledger.len())
    }

    /// Calls the isolate if it has a request to start, and ends it if it has retired.
    fn carry_on(&self, mut books: MutexGuard<Books>) {
        if books.queue.is_empty() && books.ledger.len() == 0 && matches!(books.phase, Phase::Retiring) {
            let wants_unload = books.wants_unload;
            books.phase = if wants_unload { Phase::Unloading } else { Phase::Ended };
            drop(books);
            if wants_unload { self.unload() } else { self.program.stop(Exit::Terminated) }
        } else if !books.is_called && !books.queue.is_empty() && self.room(&books) > 0 {
            books.is_called = true;
            drop(books);
            sched::without_hurry(|| self.post(dispatch::take_requests));
        }
    }

    /// Lets the program wind up, and ends it if it has not exited in time.
    fn unload(&self) {
        self.post(|js| dispatch::unload(js, true));
        let desk = self.this.clone();
        sched::spawn("unload deadline", async move {
            sched::sleep(UNLOAD_TIME).await;
            if let Some(desk) = desk.upgrade() {
                desk.on_exit(Exit::Terminated);
            }
        });
    }

    /// As another thread sees them.
    fn clocks(&self) -> Clocks {
        // In this order, since the main isolate is charged before the meter.
        let total = nanos(self.meter.used());
        let main = self.handle.get().map_or(0, |handle| nanos(handle.cpu_time()));
        Clocks { main, rest: total.saturating_sub(main) }
    }

    fn lock(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap()
    }
}

/// What the isolate calls.
impl Desk {
    pub(super) fn attach(&self, handle: Arc<Handle>) {
        self.handle.get_or_init(|| handle);
    }

    pub(super) fn want_unload(&self) {
        self.lock().wants_unload = true;
    }

    pub(super) fn set_reason_for_waiting(&self, reason: String) {
        self.lock().reason_for_waiting = Some(reason);
    }

    pub(super) fn open_for_requests(&self, warnings: Vec<String>) {
        let ready = Ready { warnings, files: self.program.loaded_files() };
        let mut books = self.lock();
        (books.reason_for_waiting, books.opened_at) = (None, sched::nanotime());
        books.ledger.excuse(self.own_clocks());
        match std::mem::replace(&mut books.phase, Phase::Serving) {
            Phase::Loading(loaded) => {
                drop(books);
                drop(loaded.send(Ok(ready)));
            }
            other => books.phase = other,
        }
    }

    /// Opens the next request, whose callback must follow. After a batch it calls the isolate again.
    pub(super) fn next(&self, is_batch_over: bool, now: Nanos) -> Option<(Key, Arc<Exchange>)> {
        let mut books = self.lock();
        let has_room = !is_batch_over && self.room(&books) > 0;
        let Some((key, exchange)) = books.queue.pop_front_if(|_| has_room) else {
            books.is_called = false;
            self.carry_on(books);
            return None;
        };
        books.last_dispatch = now;
        books.unanswered += 1;
        books.callbacks += 1;
        let open = Open { exchange: exchange.clone(), is_answered: false, deadline: None };
        books.ledger.open(key, open, self.own_clocks());
        let too_late = books.take_too_late(now, nanos(self.limits.wall));
        drop(books);
        too_late.iter().for_each(|exchange| exchange.fail(Failure::TOO_LATE));
        Some((key, exchange))
    }

    pub(super) fn exchange(&self, key: Key) -> Option<Arc<Exchange>> {
        Some(self.lock().ledger.get(key)?.exchange.clone())
    }

    /// Returns whom the callback that starts now is charged to.
    pub(super) fn switch(&self, owner: Option<Key>) -> Option<Key> {
        let mut books = self.lock();
        books.callbacks += 1;
        books.ledger.switch(owner, self.own_clocks());
        books.ledger.owner()
    }

    /// The response has started, and its body streams.
    pub(super) fn stop_sharing(&self, key: Key) {
        let mut books = self.lock();
        books.ledger.set_sharing(key, false, self.own_clocks());
        books.note_answered(key);
        self.carry_on(books);
    }

    pub(super) fn excuse(&self) {
        self.lock().ledger.excuse(self.own_clocks());
    }

    pub(super) fn close(&self, key: Key, clocks: Clocks) {
        let mut books = self.lock();
        books.note_answered(key);
        let closed = books.ledger.close(key, clocks);
        closed.iter().for_each(|(_, cpu)| self.observer.count_request_cpu(*cpu));
        self.carry_on(books);
        closed.into_iter().for_each(|(open, cpu)| open.release(cpu));
    }

    pub(super) fn own_clocks(&self) -> Clocks {
        Clocks { main: nanos(sched::cpu_clock()), ..self.clocks() }
    }

    fn post(&self, event: impl FnOnce(&mut Js) -> Result<()> + Send + 'static) {
        if let Some(handle) = self.handle.get() {
            handle.post(event);
        }
    }
}

impl Books {
    fn note_answered(&mut self, key: Key) {
        if self.ledger.get(key).is_some_and(|open| !std::mem::replace(&mut open.is_answered, true)) {
            self.unanswered -= 1;
        }
    }

    /// A request has started. Takes those out of the queue that would not be answered within `wall`.
    fn take_too_late(&mut self, now: Nanos, wall: Nanos) -> Vec<Arc<Exchange>> {
        let Self { queue, pace, opened_at, .. } = self;
        pace.note_start(now, !queue.is_empty());
        let is_late = |exchange: &Exchange, ahead| {
            now.saturating_sub(exchange.arrived.max(*opened_at)).saturating_add(pace.time_to_answer(ahead))
                > wall
        };
        let (mut too_late, mut ahead) = (Vec::new(), 0);
        if pace.time_to_answer(0) > 0 && queue.front().is_some_and(|(_, oldest)| is_late(oldest, queue.len()))
        {
            queue.retain(|(_, exchange)| {
                let is_kept = !is_late(exchange, ahead);
                if is_kept {
                    ahead += 1
                } else {
                    too_late.push(exchange.clone())
                }
                is_kept
            });
        }
        too_late
    }

    fn new_key(&mut self) -> Key {
        loop {
            self.last_key = self.last_key % (1 << 30) + 1;
            if self.ledger.get(self.last_key).is_none() {
                return self.last_key;
            }
        }
    }
}

impl Open {
    fn release(self, cpu: Nanos) {
        self.exchange.release(cpu);
        self.deadline.into_iter().for_each(JoinHandle::cancel);
    }
}
