//! The side that calls `go()`: submits tasks, cancels them, and takes their outcomes in batches.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use crate::bindings::worker::read_limits;
use crate::engine::native::{Eternal, FromJs, IntoJs, Js, Result, Throw, Value, caught, get};
use crate::engine::realm::{Realm, RealmState};
use crate::messaging::{Message, Transfer};
use crate::pool::{
    CANCELLED, CancelScope, CodeId, LOST, OutcomeQueue, OutcomeSender, PoolSettings, QueuedTask, RunnerLoop,
    ScopeId, ScopedTask, TIMED_OUT, TaskArguments, TaskId, TaskOutcome, TaskPool,
};
use crate::program::IsolateInfo;
use crate::sched::UnstoppableMutex;

/// What an isolate that submits tasks keeps in its realm.
struct TaskCaller {
    pool: Arc<TaskPool>,
    info: Rc<IsolateInfo>,
    /// Set if this isolate is itself a runner.
    runner_loop: Option<Rc<RunnerLoop>>,
    results: Arc<OutcomeQueue>,
    listener: Eternal<v8::Function>,
    /// Encloses every scope that this isolate makes, and is cancelled if the isolate ends before its tasks.
    root: Arc<CancelScope>,
    /// The scopes that JavaScript has made and not yet dropped.
    scopes: RefCell<HashMap<ScopeId, Arc<CancelScope>>>,
    /// Tasks that wait for their group's limit.
    postponed: RefCell<HashMap<TaskId, QueuedTask>>,
}

impl RealmState for TaskCaller {
    fn release(&self) {
        let _dropped_unborrowed =
            self.postponed.try_borrow_mut().map(|mut tasks| std::mem::take(&mut *tasks));
        // Each unfinished task has a reference to `results`.
        if Arc::strong_count(&self.results) > 1 {
            self.pool.cancel(&self.root);
        }
    }
}

impl TaskCaller {
    fn scope(&self, id: ScopeId) -> Option<Arc<CancelScope>> {
        self.scopes.borrow().get(&id).cloned()
    }

    fn inherited_scope(&self) -> Option<Arc<CancelScope>> {
        self.runner_loop.as_ref()?.scope.borrow().clone()
    }

    fn scope_task(&self, scope: Option<ScopeId>, timeout: Option<Duration>) -> Option<Box<ScopedTask>> {
        let scope = scope.and_then(|id| self.scope(id));
        // A runner has one `process.env` at a time, so a caller with its own needs a scope to keep its tasks apart.
        let needs_scope = timeout.is_some() || !self.info.has_env(&self.pool.env);
        let scope =
            scope.or_else(|| self.inherited_scope()).or_else(|| needs_scope.then(|| self.root.clone()))?;
        Some(Box::new(ScopedTask { scope, timeout, env: self.info.env() }))
    }
}

/// Sets the function that gets the outcomes of this isolate's tasks, in batches of `[id, kind, value, ...]`.
pub fn set_listener(js: &mut Js, listener: v8::Local<v8::Function>) -> Result<()> {
    let realm = Realm::of(js);
    let results =
        Arc::new(OutcomeQueue { caller: realm.handle.clone(), deliver, ready: UnstoppableMutex::default() });
    realm.insert(TaskCaller {
        pool: TaskPool::of(js),
        info: IsolateInfo::of(js),
        runner_loop: realm.find(),
        results,
        listener: Eternal::new(js, listener),
        root: CancelScope::within([]),
        scopes: RefCell::default(),
        postponed: RefCell::default(),
    });
    Ok(())
}

fn caller(js: &mut Js) -> Result<Rc<TaskCaller>> {
    Realm::of(js).find().ok_or_else(|| Throw::error("ERR_INVALID_STATE", "Tasks have no listener"))
}

/// Implements `go.configure`. `options` has `maxIsolates` and `resourceLimits`.
pub fn configure(js: &mut Js, options: v8::Local<v8::Object>) -> Result<()> {
    let settings =
        PoolSettings { max_runners: get(js, options, "maxIsolates")?, limits: read_limits(js, options)? };
    TaskPool::of(js).configure(settings)
}

/// Submits a task. `arguments` is an array, or with `is_sole` the only argument. `get_terms` returns `[scope,
/// timeout, isPostponed]`, and is called after the arguments have been cloned, since signals among them decide the
/// scope.
pub fn submit<'s>(
    js: &mut Js<'s, '_>,
    id: TaskId,
    code: CodeId,
    arguments: Value<'s>,
    is_sole: bool,
    transfer: Option<Transfer<'s>>,
    get_terms: Option<v8::Local<'s, v8::Function>>,
) -> Result<()> {
    let arguments = match is_sole {
        true => TaskArguments::Sole(Message::serialize_compact(js, arguments, transfer)?),
        false => TaskArguments::from_array(js, arguments, transfer)?,
    };
    let terms =
        get_terms.map(|get_terms| SubmitOptions::read(js, get_terms)).transpose()?.unwrap_or_default();
    let caller = caller(js)?;
    let reply = OutcomeSender { id, results: caller.results.clone() };
    let task = QueuedTask { code, arguments, reply, scoped: caller.scope_task(terms.scope, terms.timeout) };
    if terms.is_postponed {
        caller.postponed.borrow_mut().insert(id, task);
    } else {
        caller.pool.submit(task);
    }
    Ok(())
}

#[derive(Default)]
struct SubmitOptions {
    scope: Option<ScopeId>,
    timeout: Option<Duration>,
    is_postponed: bool,
}

impl SubmitOptions {
    fn read<'s>(js: &mut Js<'s, '_>, get_terms: v8::Local<'s, v8::Function>) -> Result<Self> {
        let receiver = ().into_js(js)?;
        let terms = get_terms.call(js, receiver, &[]).ok_or(Throw::Pending)?;
        let Some(&[scope, timeout, is_postponed]) = Vec::<Value>::from_js(js, terms).as_deref() else {
            return Err(Throw::error("ERR_INVALID_STATE", "A task's terms are malformed"));
        };
        Ok(Self {
            scope: ScopeId::from_js(js, scope),
            timeout: f64::from_js(js, timeout).and_then(|ms| Duration::try_from_secs_f64(ms / 1e3).ok()),
            is_postponed: is_postponed.is_true(),
        })
    }
}

/// Queues a postponed task, or cancels it.
pub fn resume(js: &mut Js, id: TaskId, is_wanted: bool) -> Result<()> {
    let caller = caller(js)?;
    let task = caller.postponed.borrow_mut().remove(&id);
    match task {
        Some(task) if is_wanted => caller.pool.submit(task),
        Some(task) => task.reply.send(TaskOutcome::Cancelled),
        None => {}
    }
    Ok(())
}

/// Creates a scope, which lasts until `dropScope`.
pub fn create_scope(js: &mut Js) -> Result<ScopeId> {
    let caller = caller(js)?;
    let scope = CancelScope::within(caller.inherited_scope().iter().chain([&caller.root]));
    let id = scope.id;
    caller.scopes.borrow_mut().insert(id, scope);
    Ok(id)
}

pub fn drop_scope(js: &mut Js, scope: ScopeId) -> Result<()> {
    caller(js)?.scopes.borrow_mut().remove(&scope);
    Ok(())
}

/// Cancels a scope. Each of its unfinished tasks still gets an outcome, once none of them is running.
pub fn cancel(js: &mut Js, scope: ScopeId) -> Result<()> {
    let caller = caller(js)?;
    if let Some(scope) = caller.scope(scope) {
        caller.pool.cancel(&scope);
    }
    Ok(())
}

/// Cancels only the tasks that this isolate has submitted in the scope and that have not started.
pub fn withdraw(js: &mut Js, scope: ScopeId) -> Result<()> {
    let caller = caller(js)?;
    caller.pool.withdraw(scope, &caller.results);
    Ok(())
}

/// Gives the listener every outcome that has arrived.
fn deliver(js: &mut Js) -> Result<()> {
    let caller = caller(js)?;
    let ready = std::mem::take(&mut *caller.results.ready.lock());
    let mut batch = Vec::with_capacity(3 * ready.len());
    for (id, outcome) in ready {
        let (kind, value) = match outcome {
            TaskOutcome::Sent(kind, message) => match caught(js, |js| Ok(message.deserialize(js)?.0))? {
                Ok(value) => (kind, value),
                Err(error) => (LOST, error),
            },
            TaskOutcome::Lost(throw) => (LOST, throw.into_js(js)?),
            TaskOutcome::Cancelled => (CANCELLED, ().into_js(js)?),
            TaskOutcome::TimedOut => (TIMED_OUT, ().into_js(js)?),
        };
        batch.extend([id.into_js(js)?, kind.into_js(js)?, value]);
    }
    let listener = caller.listener.get(js);
    let batch = batch.into_js(js)?;
    Realm::of(js).invoke(js, listener, &[batch]).map(drop)
}
