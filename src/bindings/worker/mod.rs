//! Workers: each is an isolate, and a G in its parent's group.

mod limits;
pub mod locks;
mod threads;

use std::cell::RefCell;
use std::sync::Arc;

pub(super) use limits::read_limits;
use slab::Slab;
use threads::{DirectoryEntry, cpu_time, idle_time, life_stages, measure_heap, send_request};

use crate::engine::budget::{self, Counted, exceeded};
use crate::engine::event_loop::callback;
use crate::engine::native::{Binding, IntoJs, Js, ObjectBuilder, Result, Throw, Value, caught, get, natives};
use crate::engine::realm::{Realm, RealmState, state};
use crate::engine::{Exit, IsolateHandle, IsolateLimits};
use crate::messaging::{Message, MessagePort, PortId, Ports};
use crate::program::Env;
use crate::program::IsolateInfo;
use crate::program::ResourceGroup;
use crate::sched::UnstoppableMutex;

pub const BINDING: Binding = Binding {
    name: "worker",
    natives: natives! {
        "spawn" => spawn(port, options, listener),
        "terminate" => terminate(id),
        "limitsOf" => limits_of(id),
        "goOnline" => go_online(),
        "reportError" => report_error(error),
        "offerOutput" => offer_output(id, fd, port),
        "takeOutput" => take_output(fd),
        "sendRequest" => send_request(thread_id, port),
        "cpuTime" => cpu_time(thread_id),
        "lifeStages" => life_stages(thread_id),
        "idleTime" => idle_time(thread_id),
        "measureHeap" => measure_heap(id),
    },
};

type WorkerId = usize;

#[derive(Default)]
struct Children(RefCell<Slab<Child>>);

struct Child {
    handle: Arc<IsolateHandle>,
    limits: IsolateLimits,
    listener: v8::Global<v8::Function>,
    outputs: Arc<OfferedOutputs>,
    _entry: DirectoryEntry,
}

/// Ports that a parent has left for its running worker, each with the descriptor whose output it is to carry.
type OfferedOutputs = UnstoppableMutex<Vec<(u8, MessagePort)>>;

impl RealmState for Children {
    fn release(&self) {
        if let Ok(children) = self.0.try_borrow() {
            for (_, child) in children.iter() {
                child.handle.stop(Exit::Terminated);
            }
        }
    }
}

/// The parent isolate and the id by which a worker reports to its `Worker` object.
#[derive(Clone)]
struct Parent {
    handle: Arc<IsolateHandle>,
    id: WorkerId,
}

/// What a worker knows of its own start.
struct WorkerStart {
    parent: Parent,
    port: PortId,
    outputs: Arc<OfferedOutputs>,
}

impl RealmState for WorkerStart {}

/// Gives `port` to a new worker. Returns `[id, threadId]`.
fn spawn<'s>(
    js: &mut Js<'s, '_>,
    port: PortId,
    options: v8::Local<'s, v8::Object>,
    listener: v8::Local<v8::Function>,
) -> Result<(WorkerId, u32)> {
    let port =
        Ports::of(js).disown(port).ok_or_else(|| Throw::error("ERR_INVALID_STATE", "The port is closed"))?;
    let own = IsolateInfo::of(js);
    let children = state::<Children>(js);
    let quota_permit = budget::take(js, Counted::Workers)?;
    let charge = get(js, options, "textSize").and_then(|size| budget::try_charge(js, size))?;
    let resource_group = limits::read_budget(js, options)?
        .map_or(own.resource_group.clone(), |budget| ResourceGroup::new(Some(budget)));
    let argv = get(js, options, "argv")?;
    let env = read_env(js, options, &own.env())?;
    let info = IsolateInfo::join_group(&own.program, resource_group, argv, env, read_limits(js, options)?);
    let thread_id = info.thread_id;
    let limits = info.limits;
    let has_budget = info.resource_group.budget.is_some();
    let title: String = get(js, options, "title")?;

    let parent = Parent { handle: Realm::of(js).handle.clone(), id: children.0.borrow().vacant_key() };
    let id = parent.id;
    let reporter = parent.clone();
    let outputs = Arc::<OfferedOutputs>::default();
    let offered = outputs.clone();
    let setup = move |realm: &Realm| {
        let port = realm.insert(Ports::default()).adopt(realm, port);
        realm.insert(WorkerStart { parent, port, outputs: offered });
    };
    let handle = info
        .launch(format!("worker {thread_id} {title}"), "bootstrap/worker", setup, move |exit| {
            drop((quota_permit, charge));
            reporter.report_exit(exit, has_budget);
        })
        .map_err(|error| Throw::error("ERR_WORKER_INIT_FAILED", format!("Cannot start a worker: {error}")))?;
    let _entry = DirectoryEntry::new(own.program.clone(), thread_id, handle.clone());
    let listener = v8::Global::new(js, listener);
    children.0.borrow_mut().insert(Child { handle, limits, listener, outputs, _entry });
    Ok((id, thread_id))
}

fn read_env(js: &mut Js, options: v8::Local<v8::Object>, own: &Env) -> Result<Env> {
    Ok(match get::<Option<Vec<String>>>(js, options, "env")? {
        Some(flat) => flat.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect(),
        None if get(js, options, "shareEnv")? => own.clone(),
        None => own.fork(),
    })
}

fn handle_of(js: &Js, id: WorkerId) -> Option<Arc<IsolateHandle>> {
    Some(state::<Children>(js).0.borrow().get(id)?.handle.clone())
}

fn terminate(js: &mut Js, id: WorkerId) -> Result<()> {
    if let Some(worker) = handle_of(js, id) {
        worker.stop(Exit::Terminated);
    }
    Ok(())
}

/// Leaves a port for a worker to find when it next writes to the descriptor `fd`.
fn offer_output(js: &mut Js, id: WorkerId, fd: u8, port: PortId) -> Result<()> {
    if let (Some(port), Some(child)) = (Ports::of(js).disown(port), state::<Children>(js).0.borrow().get(id))
    {
        child.outputs.lock().push((fd, port));
    }
    Ok(())
}

/// The port that this isolate's parent has left for the descriptor `fd`, if there is one.
fn take_output(js: &mut Js, fd: u8) -> Result<Option<PortId>> {
    let realm = Realm::of(js);
    let offer = realm.find::<WorkerStart>().and_then(|start| {
        start.outputs.with(|outputs| outputs.extract_if(.., |(offered, _)| *offered == fd).next())
    });
    Ok(offer.map(|(_, port)| Ports::of(js).adopt(&realm, port)))
}

/// The `resourceLimits` of a child, or of this isolate.
fn limits_of<'s>(js: &mut Js<'s, '_>, id: Option<WorkerId>) -> Result<ObjectBuilder<'s>> {
    let of_child = id.and_then(|id| Some(state::<Children>(js).0.borrow().get(id)?.limits));
    let limits = of_child.unwrap_or_else(|| IsolateInfo::of(js).limits).resolved();
    limits::describe(js, limits)
}

/// Tells the parent that this worker runs. Returns `[port, threadId]`.
fn go_online(js: &mut Js) -> Result<(PortId, u32)> {
    let worker_start = worker_start(js)?;
    worker_start.parent.tell("online", |js| ().into_js(js));
    Ok((worker_start.port, IsolateInfo::of(js).thread_id))
}

fn report_error<'s>(js: &mut Js<'s, '_>, error: Value<'s>) -> Result<()> {
    let message = Message::serialize(js, error, None)?;
    worker_start(js)?.parent.tell("error", |js| Ok(message.deserialize(js)?.0));
    Ok(())
}

fn worker_start(js: &mut Js) -> Result<std::rc::Rc<WorkerStart>> {
    Realm::of(js).find().ok_or_else(|| Throw::error("ERR_INVALID_STATE", "This isolate is not a worker"))
}

impl Parent {
    fn report_exit(self, exit: Exit, has_budget: bool) {
        let error = match exit {
            Exit::OutOfMemory(cause) | Exit::Crashed(cause) => {
                let message = format!("Worker terminated due to reaching memory limit: {cause}");
                let error = Throw::error("ERR_WORKER_OUT_OF_MEMORY", message);
                Some(if has_budget { error.with("limit", "memory") } else { error })
            }
            Exit::OutOfTime(limit, time) => Some(exceeded(limit, format_args!("{time:?}"))),
            Exit::Code(_) | Exit::Terminated => None,
        };
        if let Some(error) = error {
            self.tell("error", |js| error.into_js(js));
        }
        let code = if let Exit::Code(code) = exit { code } else { 1 };
        self.tell("exit", move |js| code.into_js(js));
    }

    /// Calls the parent's listener with an event and its value. `exit` is the last that it gets.
    fn tell(
        &self,
        event: &'static str,
        value: impl for<'s> FnOnce(&mut Js<'s, '_>) -> Result<Value<'s>> + Send + 'static,
    ) {
        let id = self.id;
        self.handle.post(move |js| {
            callback(js, |js| {
                let children = state::<Children>(js);
                // The answer to a query can come after `exit`, if another thread has reported that.
                let listener = children.0.borrow().get(id).map(|child| v8::Local::new(js, &child.listener));
                let Some(listener) = listener else { return Ok(()) };
                if event == "exit" {
                    children.0.borrow_mut().remove(id);
                }
                let arguments = [event.into_js(js)?, caught(js, value)?.unwrap_or_else(|failure| failure)];
                Realm::of(js).invoke(js, listener, &arguments).map(drop)
            })
        });
    }
}
