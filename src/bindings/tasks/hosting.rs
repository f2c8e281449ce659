//! A host's own side: it starts one task after another, and sends their outcomes.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::host::{Host, Started};
use super::placement::Need;
use super::pool::Pool;
use super::scope::Scope;
use super::task::{FIRST_INTERIM, Kind, Outcome, Task};
use super::timeout::Timeout;
use crate::bindings::messaging::{Message, Transfer};
use crate::bindings::program::Member;
use crate::engine::event_loop::callback;
use crate::engine::native::{Eternal, IntoJs, Js, Result, Throw, Value, caught};
use crate::engine::realm::{Realm, State};
use crate::sched::{Nanos, nanotime};

/// After this long a host lets its timers and I/O in.
const BATCH: Nanos = 1_000_000;

/// Bits that say what the isolate has pending, besides its tasks' own code.
type Leftovers = u32;
const TIMERS: Leftovers = 1;
const WAITS: Leftovers = 2;

/// The functions that `setHostHooks` takes, in order.
#[derive(Clone, Copy)]
pub enum Hook {
    Run,
    Retire,
    ReportLeftovers,
}

pub struct Hosting {
    pool: Arc<Pool>,
    host: Arc<Host>,
    hooks: OnceCell<[Eternal<v8::Function>; 3]>,
    draining: Cell<bool>,
    /// The scope of the live tasks, which the tasks that they submit inherit.
    pub scope: RefCell<Option<Arc<Scope>>>,
    /// `process.env` may be another caller's than the pool's.
    has_switched_env: Cell<bool>,
}

impl State for Hosting {}

impl Hosting {
    pub fn install(realm: &Realm, pool: Arc<Pool>, host: Arc<Host>) {
        host.handle.get_or_init(|| realm.handle.clone());
        realm.insert(Self {
            pool,
            host,
            hooks: OnceCell::new(),
            draining: Cell::new(false),
            scope: RefCell::default(),
            has_switched_env: Cell::new(false),
        });
    }

    fn call(&self, js: &mut Js, hook: Hook, arguments: &[Value]) -> Result<()> {
        let hook = self.hooks.get().ok_or(Throw::Pending)?[hook as usize].get(js);
        Realm::of(js).invoke(js, hook, arguments).map(drop)
    }

    fn start(&self, js: &mut Js, task: Task) -> Result<()> {
        self.host.note_start(&task);
        let Task { code, arguments, reply, scoped } = task;
        let mut timeout = None;
        if let Some(scoped) = scoped {
            timeout = scoped.timeout.map(|length| Box::new(Timeout::new(scoped.scope.clone(), length)));
            self.scope.replace(Some(scoped.scope));
            Member::of(js).set_env(scoped.env);
            self.has_switched_env.set(true);
        } else if !reply.is_wanted() {
            return Ok(());
        } else if self.has_switched_env.take() {
            Member::of(js).set_env(self.pool.env.clone());
        }
        let has_timeout = timeout.is_some();
        let slot = self.host.change_started(false, |started| started.insert(Started { reply, timeout }));
        let mut call = Vec::with_capacity(4);
        call.extend([slot.into_js(js)?, code.into_js(js)?]);
        if let Err(error) = caught(js, |js| arguments.revive(js, &mut call))? {
            // The code's place tells `run` that this is the task's failure.
            call[1] = error;
        }
        if has_timeout {
            self.restart_timeout(slot, Duration::ZERO);
        }
        self.call(js, Hook::Run, &call)
    }

    fn restart_timeout(&self, slot: usize, at_least: Duration) {
        let mut started = self.host.started.lock().unwrap();
        if let Some(timeout) = started.get_mut(slot).and_then(|task| task.timeout.as_mut()) {
            timeout.restart(&self.pool, at_least);
        }
    }

    /// Takes a task off the host. `None` if its scope has been cancelled, and the host is about to stop.
    fn finish(&self, slot: usize, leftovers: Leftovers) -> Option<Started> {
        self.host.has_timers.store(leftovers & TIMERS != 0, Relaxed);
        let remove = || self.host.change_started(leftovers & WAITS != 0, |started| started.try_remove(slot));
        if self.scope.borrow().is_none() {
            return remove();
        }
        // Under the pool's lock, so that a host is never stopped for a scope that it has left.
        let mut placement = self.pool.lock();
        let index = placement.position(&self.host)?;
        let task = remove();
        if !self.host.has_started_tasks() {
            placement.hosts[index].scope = None;
            self.scope.take();
        }
        task
    }

    /// Lets the pool know that this host may have room for a task.
    fn offer_room(&self) {
        if !self.draining.get() {
            self.pool.dispatch(Need::Usual);
        }
    }
}

fn hosting(js: &mut Js) -> Result<Rc<Hosting>> {
    Realm::of(js).find().ok_or_else(|| Throw::error("ERR_INVALID_STATE", "This isolate is not in the pool"))
}

pub fn call_hook(js: &mut Js, hook: Hook) -> Result<()> {
    callback(js, |js| hosting(js)?.call(js, hook, &[]))
}

pub fn drain(js: &mut Js) -> Result<()> {
    let (hosting, deadline) = (hosting(js)?, nanotime() + BATCH);
    let host = &hosting.host;
    hosting.draining.set(true);
    while !host.paused.load(Relaxed)
        && let Some(task) = hosting.pool.next_task(host)
    {
        callback(js, |js| hosting.start(js, task))?;
        if nanotime() > deadline && !host.paused.load(Relaxed) {
            host.wake();
            break;
        }
    }
    hosting.draining.set(false);
    Ok(())
}

/// `run` gets `(slot, code, ...arguments)` for each task. `report` is to call `noteLeftovers`.
pub fn set_host_hooks(
    js: &mut Js,
    run: v8::Local<v8::Function>,
    retire: v8::Local<v8::Function>,
    report: v8::Local<v8::Function>,
) -> Result<()> {
    hosting(js)?
        .hooks
        .get_or_init(|| [Eternal::new(js, run), Eternal::new(js, retire), Eternal::new(js, report)]);
    Ok(())
}

/// Starts or resumes taking tasks.
pub fn serve(js: &mut Js) -> Result<()> {
    let hosting = hosting(js)?;
    hosting.host.paused.store(false, Relaxed);
    if !hosting.draining.get() {
        hosting.host.wake();
    }
    Ok(())
}

pub fn pause(js: &mut Js) -> Result<()> {
    hosting(js)?.host.paused.store(true, Relaxed);
    Ok(())
}

/// Starts a task's timeout again, if it has one, and makes it at least so many milliseconds long.
pub fn restart_timeout(js: &mut Js, slot: usize, at_least: u32) -> Result<()> {
    hosting(js)?.restart_timeout(slot, Duration::from_millis(at_least.into()));
    Ok(())
}

/// Sends the caller an outcome. If the value cannot be cloned this throws, and the task is still to be finished.
pub fn send<'s>(
    js: &mut Js<'s, '_>,
    slot: usize,
    kind: Kind,
    value: Value<'s>,
    transfer: Option<Transfer<'s>>,
    leftovers: Leftovers,
) -> Result<()> {
    let outcome = Outcome::Sent(kind, Message::serialize_compact(js, value, transfer)?);
    let hosting = hosting(js)?;
    if kind >= FIRST_INTERIM {
        let reply = hosting.host.started.lock().unwrap().get(slot).map(|task| task.reply.clone());
        if let Some(reply) = reply {
            reply.send(outcome);
        }
    } else if let Some(task) = hosting.finish(slot, leftovers) {
        task.reply.send(outcome);
        hosting.offer_room();
    }
    Ok(())
}

pub fn note_leftovers(js: &mut Js, leftovers: Leftovers) -> Result<()> {
    let hosting = hosting(js)?;
    if !hosting.host.has_started_tasks() {
        hosting.host.has_timers.store(leftovers & TIMERS != 0, Relaxed);
        hosting.host.change_started(leftovers & WAITS != 0, |_| ());
        hosting.offer_room();
    }
    Ok(())
}

/// Has the domain's leader revive an error's description, and treat it as uncaught.
pub fn raise<'s>(js: &mut Js<'s, '_>, error: Value<'s>) -> Result<()> {
    let message = Message::serialize(js, error, None)?;
    if let Some(leader) = Member::of(js).domain.leader.get() {
        leader.post(|js| {
            callback(js, |js| {
                let description = message.deserialize(js)?.0;
                Realm::of(js).call_builtin(js, "internal/worker/errors", "raise", description).map(drop)
            })
        });
    }
    Ok(())
}
