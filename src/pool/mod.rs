//! The task pool behind `go()`: light tasks on a set of isolates, which are called *runners*.
//!
//! A task waits in the pool's queue until a runner starts it, so no task is ever stuck behind another. This file has
//! the queues, and wakes, starts and stops runners. `placement.rs` decides which runner takes which task, and
//! `runner_loop.rs` runs tasks inside a runner. `watch.rs` and `retire.rs` grow and shrink the pool, and `scope.rs`
//! says which tasks are cancelled together.
//!
//! About one runner for each P is *awake*, which is to say taking tasks. A submitter pushes its task, fences and
//! reads the count of awake runners. A runner that goes to sleep lowers the count, fences and looks at the queues. At
//! least one of the two sees the other's write, so no task is overlooked.

mod placement;
mod queue;
mod retire;
mod runner;
mod runner_loop;
mod scope;
mod task;
mod timeout;
mod watch;

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize, fence};
use std::sync::{Arc, Weak};

use crossbeam_deque::Injector;
pub use placement::PoolSettings;
use placement::{PoolState, RunnerChoice, RunnerMode, RunnerNeed, RunnerOffer, RunnerRecord};
use queue::SortedQueue;
use runner::Runner;
pub use runner_loop::{Leftovers, RunnerLoop};
use scope::Cancellation;
pub use scope::{CancelScope, ScopeId};
pub use task::{
    CANCELLED, CodeId, LOST, OutcomeKind, OutcomeQueue, OutcomeSender, QueuedTask, ScopedTask, TIMED_OUT,
    TaskArguments, TaskId, TaskOutcome,
};
use watch::RunnerUsage;

use crate::engine::native::{Js, Result, Throw};
use crate::engine::{BusyCounter, Exit};
use crate::program::{Env, IsolateInfo, Program, ResourceGroup, SharedState};
use crate::sched::{Nanos, Scheduler, UnstoppableGuard, UnstoppableMutex, nanotime};

const MAX_RUNNERS: usize = 1024;
/// Under a budget there is one runner for this much memory, so that runners leave most of it to their tasks.
const MEMORY_PER_RUNNER: usize = 8 << 20;
/// How many tasks are sorted at a time, which bounds how long the lock is held.
const SORT_BATCH: usize = 4096;

/// How long the pool waits to replace runners after a waiting task was cancelled. A caller that cancels a long queue
/// one task at a time would otherwise kill each new runner in turn.
const AFTER_CANCELLING: Nanos = 5_000_000;

pub struct TaskPool {
    program: Weak<Program>,
    resource_group: Weak<ResourceGroup>,
    scheduler: Scheduler,
    busy_counter: Arc<BusyCounter>,
    /// The `process.env` of the resource group's leader, which ordinary tasks share.
    pub env: Env,
    argv: Vec<String>,
    /// The lock-free queue for ordinary tasks, which are those without a scope.
    unsorted: Injector<QueuedTask>,
    placement: UnstoppableMutex<PoolState>,
    /// How many runners are `Awake`. It is written only under the lock.
    awake: AtomicUsize,
    /// A copy of `PoolState::is_sorting` that can be read without the lock.
    is_sorting: AtomicBool,
    /// Whether the sorted queue has tasks. It is written only under the lock.
    has_sorted_tasks: AtomicBool,
    /// Whether the G of `watch.rs` is running.
    watched: AtomicBool,
}

impl SharedState for Arc<TaskPool> {
    fn release(&self) {
        self.close();
    }
}

impl TaskPool {
    /// The pool of the isolate's resource group, which is made on first use.
    pub fn of(js: &mut Js) -> Arc<Self> {
        let info = IsolateInfo::of(js);
        let create = || {
            let room = info.resource_group.budget.as_ref().map_or(usize::MAX, |budget| budget.room());
            let max_runners = (room / MEMORY_PER_RUNNER).clamp(1, MAX_RUNNERS);
            Self {
                resource_group: Arc::downgrade(&info.resource_group),
                program: Arc::downgrade(&info.program),
                scheduler: Scheduler::current(),
                busy_counter: info.program.busy_counter.clone(),
                env: info.resource_group.env.get().cloned().unwrap_or_else(|| info.env()),
                argv: info.argv.clone(),
                unsorted: Injector::new(),
                placement: UnstoppableMutex::new(PoolState {
                    runners: Vec::new(),
                    queue: SortedQueue::default(),
                    long_codes: Vec::new(),
                    procs: 1,
                    limit: max_runners,
                    max_runners,
                    settings: PoolSettings::default(),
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
        info.resource_group.state.get_or_init(|| Arc::new(create())).clone()
    }

    /// Applies `go.configure`. Repeating the same settings is allowed, since the module that sets them may also be
    /// loaded in a runner.
    pub fn configure(&self, settings: PoolSettings) -> Result<()> {
        let mut placement = self.lock();
        if placement.settings == settings {
            return Ok(());
        }
        if placement.has_started || placement.settings != PoolSettings::default() {
            let message = "The pool can be configured only once, and only before its first task";
            return Err(Throw::error("ERR_INVALID_STATE", message));
        }
        placement.max_runners = placement.max_runners.min(settings.max_runners.unwrap_or(MAX_RUNNERS));
        placement.limit = placement.limit.min(placement.max_runners);
        placement.settings = settings;
        Ok(())
    }

    pub fn submit(self: &Arc<Self>, task: QueuedTask) {
        if let Some(scoped) = &task.scoped {
            let mut placement = self.lock();
            if scoped.scope.is_cancelled() {
                drop(placement);
                return task.reply.send(TaskOutcome::Cancelled);
            }
            placement.queue.push(task);
            self.sort(&mut placement);
        } else {
            self.unsorted.push(task);
        }
        self.dispatch(RunnerNeed::Usual);
        watch::start(self);
    }

    /// Takes the next task for `runner`. With `None`, the runner is asleep until it is woken.
    fn next_task(self: &Arc<Self>, runner: &Arc<Runner>) -> Option<QueuedTask> {
        runner.progress.fetch_add(1, Relaxed);
        let takes_any = runner.live() == 0
            && !runner.stalled.load(Relaxed)
            && !self.is_sorting.load(Relaxed)
            && self.awake.load(Relaxed) <= self.scheduler.procs();
        let unsorted = if takes_any { self.pop_unsorted() } else { None };
        let task = unsorted.or_else(|| self.take_or_sleep(runner));
        self.dispatch(RunnerNeed::Usual);
        task
    }

    fn take_or_sleep(&self, runner: &Arc<Runner>) -> Option<QueuedTask> {
        let mut placement = self.lock();
        let index = placement.position(runner)?;
        let record = &mut placement.runners[index];
        let ignores_holds = std::mem::take(&mut record.ignores_holds);
        record.usage = RunnerUsage::default();
        self.set_mode(record, RunnerMode::Asleep);
        fence(SeqCst);
        self.sort(&mut placement);
        if self.awake.load(Relaxed) >= placement.procs || !self.has_tasks() {
            return None;
        }
        let mut task = match placement.offer(index, ignores_holds)? {
            RunnerOffer::Unsorted => self.pop_unsorted()?,
            RunnerOffer::Sorted(key) => placement.queue.take(key)?,
            RunnerOffer::Grow => return None,
        };
        self.publish(&placement);
        let record = &mut placement.runners[index];
        if let Some(scoped) = &mut task.scoped {
            if scoped.timeout.is_some() {
                scoped.scope = CancelScope::within([&scoped.scope]);
            }
            record.scope = Some(scoped.scope.clone());
        }
        runner.note_start(&task);
        self.set_mode(record, RunnerMode::Awake);
        Some(task)
    }

    /// Wakes or starts a runner, if tasks are waiting and too few are awake.
    fn dispatch(self: &Arc<Self>, need: RunnerNeed) {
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
            Some(RunnerChoice::Wake(index)) => index,
            Some(RunnerChoice::Grow) => {
                placement.runners.push(RunnerRecord::new());
                placement.runners.len() - 1
            }
            None => {
                drop(placement);
                return watch::start(self);
            }
        };
        let record = &mut placement.runners[index];
        record.ignores_holds = need == RunnerNeed::IgnoreHolds;
        record.usage.is_idle = false;
        self.set_mode(record, RunnerMode::Awake);
        let runner = record.runner.clone();
        if let Some(RunnerChoice::Grow) = choice {
            self.launch(placement, runner);
        } else {
            drop(placement);
            runner.wake();
        }
        watch::start(self);
    }

    fn launch(self: &Arc<Self>, mut placement: UnstoppableGuard<PoolState>, runner: Arc<Runner>) {
        let limits = placement.settings.limits;
        let was_retiring = std::mem::replace(&mut placement.is_retiring, true);
        placement.has_started = true;
        drop(placement);
        if !was_retiring {
            retire::start(self.clone());
        }
        let resource_group =
            self.resource_group.upgrade().filter(|resource_group| !resource_group.is_ending());
        let Some((program, resource_group)) = self.program.upgrade().zip(resource_group) else {
            self.remove_runner(&mut self.lock(), &runner);
            return self.close();
        };
        let setup = {
            let pool = self.clone();
            let runner = runner.clone();
            move |realm: &_| RunnerLoop::install(realm, pool, runner)
        };
        let on_exit = {
            let pool = self.clone();
            let runner = runner.clone();
            move |exit| pool.runner_ended(&runner, &exit)
        };
        let launched =
            IsolateInfo::join_group(&program, resource_group, self.argv.clone(), self.env.clone(), limits)
                .launch("task pool", "bootstrap/task_runner", setup, on_exit);
        let Err(error) = launched else { return };
        let mut placement = self.lock();
        self.remove_runner(&mut placement, &runner);
        placement.limit = placement.limit.min(placement.runners.len().max(1));
        let mut hopeless = Vec::new();
        if placement.runners.is_empty() {
            hopeless = placement.queue.remove_all();
            hopeless.extend(std::iter::from_fn(|| self.pop_unsorted()));
            self.publish(&placement);
        }
        drop(placement);
        for task in hopeless {
            let message = format!("Cannot start an isolate for the task: {error}");
            task.reply.send(TaskOutcome::Lost(Throw::error("ERR_WORKER_INIT_FAILED", message)));
        }
        self.dispatch(RunnerNeed::Usual);
    }

    fn runner_ended(self: &Arc<Self>, runner: &Arc<Runner>, exit: &Exit) {
        self.remove_runner(&mut self.lock(), runner);
        runner.fail_started_tasks(exit);
        self.dispatch(RunnerNeed::Usual);
    }

    /// Drops the waiting tasks of a scope and its descendants, and stops the runners that run the others.
    pub fn cancel(self: &Arc<Self>, scope: &Arc<CancelScope>) {
        let cancellation = Arc::new(Cancellation::default());
        let mut placement = self.lock();
        let waiting: Vec<_> =
            scope.cancel().iter().flat_map(|scope| placement.queue.remove_scope(scope.id)).collect();
        self.publish(&placement);
        if !waiting.is_empty() && !placement.queue.is_empty() {
            placement.next_growth = nanotime() + AFTER_CANCELLING;
        }
        let is_doomed =
            |record: &&RunnerRecord| record.scope.as_ref().is_some_and(|scope| scope.is_cancelled());
        let runners: Vec<_> =
            placement.runners.iter().filter(is_doomed).map(|record| record.runner.clone()).collect();
        for runner in &runners {
            *runner.cancellation.lock() = Some(cancellation.clone());
            self.remove_runner(&mut placement, runner);
        }
        drop(placement);
        waiting.into_iter().for_each(|task| cancellation.add(task.reply, TaskOutcome::Cancelled));
        if !runners.is_empty() {
            runners
                .iter()
                .filter_map(|runner| runner.handle.get())
                .for_each(|handle| handle.stop(Exit::Terminated));
            let runners: Vec<_> = runners.iter().map(Arc::downgrade).collect();
            cancellation.limit_wait(move || {
                runners
                    .iter()
                    .filter_map(Weak::upgrade)
                    .for_each(|runner| runner.fail_started_tasks(&Exit::Terminated));
            });
        }
    }

    /// Drops the waiting tasks that one caller has submitted in a scope, and lets the others go on.
    pub fn withdraw(&self, scope: ScopeId, results: &Arc<OutcomeQueue>) {
        let mut placement = self.lock();
        let waiting =
            placement.queue.remove_from_scope(scope, |task| Arc::ptr_eq(&task.reply.results, results));
        self.publish(&placement);
        drop(placement);
        waiting.into_iter().for_each(|task| task.reply.send(TaskOutcome::Cancelled));
    }

    /// Ends every runner, and starts no more.
    fn close(&self) {
        let mut placement = self.lock();
        placement.limit = 0;
        let handles: Vec<_> =
            placement.runners.iter().filter_map(|record| record.runner.handle.get().cloned()).collect();
        drop(placement);
        handles.iter().for_each(|handle| handle.stop(Exit::Terminated));
    }

    fn lock(&self) -> UnstoppableGuard<'_, PoolState> {
        let mut placement = self.placement.lock();
        placement.procs = self.scheduler.procs();
        placement
    }

    fn has_tasks(&self) -> bool {
        !self.unsorted.is_empty() || self.has_sorted_tasks.load(SeqCst)
    }

    /// Moves ordinary tasks to the sorted queue, if the pool is sorting.
    fn sort(&self, placement: &mut PoolState) {
        if placement.is_sorting() {
            // The flag is set before tasks move, so that `has_tasks` never overlooks a task that is between the
            // queues.
            self.has_sorted_tasks.store(true, SeqCst);
            std::iter::from_fn(|| self.pop_unsorted())
                .take(SORT_BATCH)
                .for_each(|task| placement.queue.push(task));
        }
        self.publish(placement);
    }

    /// Updates the flags that are read without the lock.
    fn publish(&self, placement: &PoolState) {
        for (flag, value) in [
            (&self.is_sorting, placement.is_sorting()),
            (&self.has_sorted_tasks, !placement.queue.is_empty()),
        ] {
            // Every submitter reads these flags, so a needless store would cost each a cache miss.
            if flag.load(Relaxed) != value {
                flag.store(value, SeqCst);
            }
        }
    }

    fn pop_unsorted(&self) -> Option<QueuedTask> {
        std::iter::repeat_with(|| self.unsorted.steal()).find(|attempt| !attempt.is_retry())?.success()
    }

    fn remove_runner(&self, placement: &mut PoolState, runner: &Arc<Runner>) {
        if let Some(index) = placement.position(runner) {
            self.set_mode(&mut placement.runners.remove(index), RunnerMode::Asleep);
        }
    }

    fn set_mode(&self, record: &mut RunnerRecord, mode: RunnerMode) {
        let awake = self.awake.load(Relaxed) + usize::from(mode == RunnerMode::Awake)
            - usize::from(record.mode == RunnerMode::Awake);
        self.awake.store(awake, Relaxed);
        record.runner.stalled.store(mode == RunnerMode::Stalled, Relaxed);
        record.mode = mode;
    }
}
