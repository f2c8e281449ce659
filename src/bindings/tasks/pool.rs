//! The pool: its queues, and waking, starting and stopping its hosts. `placement.rs` makes the decisions.
//!
//! About one host for each P is *awake*, which is to say taking tasks. A submitter pushes, fences and reads that
//! count. A host lowers it, fences and looks at the queues. One of them sees the other.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize, fence};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use crossbeam_deque::Injector;

use super::code::Texts;
use super::host::Host;
use super::hosting::Hosting;
use super::placement::{Choice, Mode, Need, Offer, Placement, Record, Settings};
use super::queue::SortedQueue;
use super::scope::{Cancellation, Scope, ScopeId};
use super::setups::Setups;
use super::task::{Outcome, Results, Task};
use super::watch::{self, Usage};
use crate::bindings::domain::Domain;
use crate::bindings::env::Env;
use crate::bindings::program::{Member, Program};
use crate::engine::native::{Js, Result, Throw};
use crate::engine::{Activity, Exit};
use crate::sched::{Nanos, Scheduler, nanotime};

const MAX_HOSTS: usize = 1024;
/// Under a budget there is one host for this much memory, so that hosts leave most of it to their tasks.
const MEMORY_PER_HOST: usize = 8 << 20;
/// How many tasks are sorted at a time, which bounds how long the lock is held.
const SORT_BATCH: usize = 4096;

/// How long the pool waits to replace hosts after a waiting task was cancelled. A caller that cancels a long queue
/// one task at a time would otherwise kill each new host in turn.
const AFTER_CANCELLING: Nanos = 5_000_000;

pub struct Pool {
    program: Weak<Program>,
    domain: Weak<Domain>,
    pub(super) scheduler: Scheduler,
    pub(super) activity: Arc<Activity>,
    /// The `process.env` of the domain's leader, which ordinary tasks share.
    pub(super) env: Env,
    argv: Vec<String>,
    pub(super) texts: Mutex<Texts>,
    pub(super) setups: Setups,
    /// Ordinary tasks arrive here.
    unsorted: Injector<Task>,
    placement: Mutex<Placement>,
    /// How many hosts are `Awake`. This and the next two are written under the lock.
    awake: AtomicUsize,
    is_sorting: AtomicBool,
    has_sorted_tasks: AtomicBool,
    /// The G of `watch.rs` is running.
    pub(super) watched: AtomicBool,
}

impl Pool {
    pub(super) fn of(js: &mut Js) -> Arc<Self> {
        let member = Member::of(js);
        let create = || {
            let room = member.domain.budget.as_ref().map_or(usize::MAX, |budget| budget.room());
            let max_hosts = (room / MEMORY_PER_HOST).clamp(1, MAX_HOSTS);
            Self {
                domain: Arc::downgrade(&member.domain),
                program: Arc::downgrade(&member.program),
                scheduler: Scheduler::current(),
                activity: member.program.activity.clone(),
                env: member.domain.env.get().cloned().unwrap_or_else(|| member.env()),
                argv: member.argv.clone(),
                texts: Mutex::default(),
                setups: Setups::default(),
                unsorted: Injector::new(),
                placement: Mutex::new(Placement {
                    hosts: Vec::new(),
                    queue: SortedQueue::default(),
                    long_codes: Vec::new(),
                    procs: 1,
                    limit: max_hosts,
                    max_hosts,
                    settings: Settings::default(),
                    next_growth: 0,
                    has_started: false,
                    is_retiring: false,
                }),
                awake: AtomicUsize::new(0),
                is_sorting: AtomicBool::new(false),
                has_sorted_tasks: AtomicBool::new(false),
                watched: AtomicBool::new(false),
            }
        };
        member.domain.pool.get_or_init(|| Arc::new(create())).clone()
    }

    /// Repeating the settings is allowed, since the module that makes them may also be loaded in a host.
    pub(super) fn configure(&self, settings: Settings) -> Result<()> {
        let mut placement = self.lock();
        if placement.settings == settings {
            return Ok(());
        }
        if placement.has_started || placement.settings != Settings::default() {
            let message = "The pool can be configured only once, and only before its first task";
            return Err(Throw::error("ERR_INVALID_STATE", message));
        }
        placement.max_hosts = placement.max_hosts.min(settings.max_hosts.unwrap_or(MAX_HOSTS));
        placement.limit = placement.limit.min(placement.max_hosts);
        placement.settings = settings;
        Ok(())
    }

    pub(super) fn submit(self: &Arc<Self>, task: Task) {
        if let Some(scoped) = &task.scoped {
            let mut placement = self.lock();
            if scoped.scope.is_cancelled() {
                drop(placement);
                return task.reply.send(Outcome::Cancelled);
            }
            placement.queue.push(task);
            self.sort(&mut placement);
        } else {
            self.unsorted.push(task);
        }
        self.dispatch(Need::Usual);
        watch::start(self);
    }

    /// `None` puts the host to sleep until it is woken.
    pub(super) fn next_task(self: &Arc<Self>, host: &Arc<Host>) -> Option<Task> {
        host.progress.fetch_add(1, Relaxed);
        let takes_any = host.live() == 0
            && !host.stalled.load(Relaxed)
            && !self.is_sorting.load(Relaxed)
            && self.awake.load(Relaxed) <= self.scheduler.procs();
        let task = takes_any.then(|| self.pop_unsorted()).flatten().or_else(|| self.take_or_sleep(host));
        self.dispatch(Need::Usual);
        task
    }

    fn take_or_sleep(&self, host: &Arc<Host>) -> Option<Task> {
        let mut placement = self.lock();
        let index = placement.position(host)?;
        let record = &mut placement.hosts[index];
        let ignores_holds = std::mem::take(&mut record.ignores_holds);
        record.usage = Usage::default();
        self.set_mode(record, Mode::Asleep);
        fence(SeqCst);
        self.sort(&mut placement);
        if self.awake.load(Relaxed) >= placement.procs || !self.has_tasks() {
            return None;
        }
        let mut task = match placement.offer(index, ignores_holds)? {
            Offer::Unsorted => self.pop_unsorted()?,
            Offer::Sorted(key) => placement.queue.take(key)?,
            Offer::Grow => return None,
        };
        self.publish(&placement);
        let record = &mut placement.hosts[index];
        if let Some(scoped) = &mut task.scoped {
            if scoped.timeout.is_some() {
                scoped.scope = Scope::within([&scoped.scope]);
            }
            record.scope = Some(scoped.scope.clone());
        }
        host.note_start(&task);
        self.set_mode(record, Mode::Awake);
        Some(task)
    }

    /// Wakes or starts a host, if tasks are waiting and too few are awake.
    pub(super) fn dispatch(self: &Arc<Self>, need: Need) {
        fence(SeqCst);
        if self.awake.load(Relaxed) >= self.scheduler.procs() || !self.has_tasks() {
            return;
        }
        let mut placement = self.lock();
        self.sort(&mut placement);
        if self.awake.load(Relaxed) >= placement.procs || !self.has_tasks() || placement.is_closed() {
            return;
        }
        let choice = placement.choose(need);
        let index = match choice {
            Some(Choice::Wake(index)) => index,
            Some(Choice::Grow) => {
                placement.hosts.push(Record::new());
                placement.hosts.len() - 1
            }
            None => {
                drop(placement);
                return watch::start(self);
            }
        };
        let record = &mut placement.hosts[index];
        record.ignores_holds = need == Need::IgnoreHolds;
        record.usage.is_idle = false;
        self.set_mode(record, Mode::Awake);
        let host = record.host.clone();
        if let Some(Choice::Grow) = choice {
            self.launch(placement, host);
        } else {
            drop(placement);
            host.wake();
        }
        watch::start(self);
    }

    fn launch(self: &Arc<Self>, mut placement: MutexGuard<Placement>, host: Arc<Host>) {
        let limits = placement.settings.limits;
        let was_retiring = std::mem::replace(&mut placement.is_retiring, true);
        placement.has_started = true;
        drop(placement);
        if !was_retiring {
            super::retire::start(self.clone());
        }
        let domain = self.domain.upgrade().filter(|domain| !domain.is_ending());
        let Some((program, domain)) = self.program.upgrade().zip(domain) else {
            self.remove_host(&mut self.lock(), &host);
            return self.close();
        };
        let (own, ending) = ((self.clone(), host.clone()), (self.clone(), host.clone()));
        let launched = Member::join_domain(&program, domain, self.argv.clone(), self.env.clone(), limits)
            .launch(
                "task pool",
                "bootstrap/task_host",
                move |realm| Hosting::install(realm, own.0, own.1),
                move |exit| ending.0.host_ended(&ending.1, &exit),
            );
        let Err(error) = launched else { return };
        let mut placement = self.lock();
        self.remove_host(&mut placement, &host);
        placement.limit = placement.limit.min(placement.hosts.len().max(1));
        let mut hopeless = Vec::new();
        if placement.hosts.is_empty() {
            hopeless = placement.queue.remove_all();
            hopeless.extend(std::iter::from_fn(|| self.pop_unsorted()));
            self.publish(&placement);
        }
        drop(placement);
        for task in hopeless {
            let message = format!("Cannot start an isolate for the task: {error}");
            task.reply.send(Outcome::Lost(Throw::error("ERR_WORKER_INIT_FAILED", message)));
        }
        self.dispatch(Need::Usual);
    }

    fn host_ended(self: &Arc<Self>, host: &Arc<Host>, exit: &Exit) {
        self.remove_host(&mut self.lock(), host);
        host.fail_started_tasks(exit);
        self.dispatch(Need::Usual);
    }

    /// Drops the waiting tasks of a scope and its descendants, and stops the hosts that run the others.
    pub(super) fn cancel(self: &Arc<Self>, scope: &Arc<Scope>) {
        let cancellation = Arc::new(Cancellation::default());
        let mut placement = self.lock();
        let waiting: Vec<_> =
            scope.cancel().iter().flat_map(|scope| placement.queue.remove_scope(scope.id)).collect();
        self.publish(&placement);
        if !waiting.is_empty() && !placement.queue.is_empty() {
            placement.next_growth = nanotime() + AFTER_CANCELLING;
        }
        let is_doomed = |record: &&Record| record.scope.as_ref().is_some_and(|scope| scope.is_cancelled());
        let hosts: Vec<_> =
            placement.hosts.iter().filter(is_doomed).map(|record| record.host.clone()).collect();
        for host in &hosts {
            *host.cancellation.lock().unwrap() = Some(cancellation.clone());
            self.remove_host(&mut placement, host);
        }
        drop(placement);
        waiting.into_iter().for_each(|task| cancellation.add(task.reply, Outcome::Cancelled));
        if !hosts.is_empty() {
            hosts
                .iter()
                .filter_map(|host| host.handle.get())
                .for_each(|handle| handle.stop(Exit::Terminated));
            let hosts: Vec<_> = hosts.iter().map(Arc::downgrade).collect();
            cancellation.limit_wait(move || {
                hosts
                    .iter()
                    .filter_map(Weak::upgrade)
                    .for_each(|host| host.fail_started_tasks(&Exit::Terminated));
            });
        }
    }

    /// Drops the waiting tasks that one caller has submitted in a scope, and lets the others go on.
    pub(super) fn withdraw(&self, scope: ScopeId, results: &Arc<Results>) {
        let mut placement = self.lock();
        let waiting =
            placement.queue.remove_from_scope(scope, |task| Arc::ptr_eq(&task.reply.results, results));
        self.publish(&placement);
        drop(placement);
        waiting.into_iter().for_each(|task| task.reply.send(Outcome::Cancelled));
    }

    /// Ends every host, and starts no more.
    pub fn close(&self) {
        let mut placement = self.lock();
        placement.limit = 0;
        let handles: Vec<_> =
            placement.hosts.iter().filter_map(|record| record.host.handle.get().cloned()).collect();
        drop(placement);
        handles.iter().for_each(|handle| handle.stop(Exit::Terminated));
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Placement> {
        let mut placement = self.placement.lock().unwrap();
        placement.procs = self.scheduler.procs();
        placement
    }

    pub(super) fn has_tasks(&self) -> bool {
        !self.unsorted.is_empty() || self.has_sorted_tasks.load(SeqCst)
    }

    /// Moves ordinary tasks to the sorted queue, while that is in use.
    pub(super) fn sort(&self, placement: &mut Placement) {
        if placement.is_sorting() {
            // Set first, so that `has_tasks` never overlooks a task that is between the queues.
            self.has_sorted_tasks.store(true, SeqCst);
            std::iter::from_fn(|| self.pop_unsorted())
                .take(SORT_BATCH)
                .for_each(|task| placement.queue.push(task));
        }
        self.publish(placement);
    }

    /// Updates the flags that are read without the lock.
    fn publish(&self, placement: &Placement) {
        for (flag, value) in [
            (&self.is_sorting, placement.is_sorting()),
            (&self.has_sorted_tasks, !placement.queue.is_empty()),
        ] {
            // Every submitter reads these, so a needless store would cost each a cache miss.
            if flag.load(Relaxed) != value {
                flag.store(value, SeqCst);
            }
        }
    }

    fn pop_unsorted(&self) -> Option<Task> {
        std::iter::repeat_with(|| self.unsorted.steal()).find(|attempt| !attempt.is_retry())?.success()
    }

    pub(super) fn remove_host(&self, placement: &mut Placement, host: &Arc<Host>) {
        if let Some(index) = placement.position(host) {
            self.set_mode(&mut placement.hosts.remove(index), Mode::Asleep);
        }
    }

    pub(super) fn set_mode(&self, record: &mut Record, mode: Mode) {
        let awake = self.awake.load(Relaxed) + usize::from(mode == Mode::Awake)
            - usize::from(record.mode == Mode::Awake);
        self.awake.store(awake, Relaxed);
        record.host.stalled.store(mode == Mode::Stalled, Relaxed);
        record.mode = mode;
    }
}
