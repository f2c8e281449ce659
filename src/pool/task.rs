//! A task that has not started, and the way back to its caller.

use std::sync::Arc;
use std::time::Duration;

use super::scope::CancelScope;
use crate::engine::IsolateHandle;
use crate::engine::event_loop::callback;
use crate::engine::native::{FromJs, Js, Result, Throw, Value};
use crate::messaging::{Message, Transfer};
use crate::program::Env;
use crate::sched::UnstoppableMutex;

/// Identifies the source text of a task's function, within one pool.
pub type CodeId = u32;

pub type TaskId = u64;

pub struct QueuedTask {
    pub code: CodeId,
    pub arguments: TaskArguments,
    pub reply: OutcomeSender,
    /// `None` for an *ordinary* task, which nothing can cancel.
    pub scoped: Option<Box<ScopedTask>>,
}

/// The extra fields of a task that can be cancelled.
pub struct ScopedTask {
    pub scope: Arc<CancelScope>,
    /// With a timeout, the task gets a scope of its own inside `scope` when it starts.
    pub timeout: Option<Duration>,
    /// The caller's `process.env`. Ordinary tasks share the pool's, so a caller with its own submits scoped tasks.
    pub env: Env,
}

pub enum TaskArguments {
    /// The only argument.
    Sole(Message),
    /// One message for each argument. No argument is an object, so none needs V8's serializer.
    Each(Vec<Message>),
    /// One array, so that objects which several arguments share stay shared.
    All(Message),
}

/// Where a task's outcomes go.
#[derive(Clone)]
pub struct OutcomeSender {
    pub id: TaskId,
    pub results: Arc<OutcomeQueue>,
}

/// The outcomes that one caller has yet to take.
pub struct OutcomeQueue {
    pub caller: Arc<IsolateHandle>,
    /// Runs in the caller's isolate, to take what is in `ready`.
    pub deliver: fn(&mut Js) -> Result<()>,
    pub ready: UnstoppableMutex<Vec<(TaskId, TaskOutcome)>>,
}

/// A number from `internal/tasks/outcomes`, which describes each.
pub type OutcomeKind = u32;
pub const LOST: OutcomeKind = 2;
pub const CANCELLED: OutcomeKind = 3;
pub const TIMED_OUT: OutcomeKind = 4;
/// Outcomes of this kind or a higher one are interim, such as what a generator yields: the task goes on.
pub const FIRST_INTERIM: OutcomeKind = 5;

pub enum TaskOutcome {
    Sent(OutcomeKind, Message),
    /// The runner ended while it ran the task, as when it reaches its memory limit.
    Lost(Throw),
    Cancelled,
    TimedOut,
}

impl TaskArguments {
    /// Clones the arguments in `array`.
    pub fn from_array<'s>(
        js: &mut Js<'s, '_>,
        array: Value<'s>,
        transfer: Option<Transfer<'s>>,
    ) -> Result<Self> {
        let each = Vec::<Value>::from_js(js, array).filter(|_| transfer.is_none()).and_then(|each| {
            each.into_iter()
                .map(|value| Message::simple(js, value).transpose())
                .collect::<Option<Result<_>>>()
        });
        Ok(match each {
            Some(each) => Self::Each(each?),
            None => Self::All(Message::serialize_compact(js, array, transfer)?),
        })
    }

    /// Whether an argument has a `SharedArrayBuffer` in it.
    pub fn has_shared_memory(&self) -> bool {
        matches!(self, Self::Sole(message) | Self::All(message) if message.shares_memory())
    }

    /// Deserializes the arguments, and appends them to `call`.
    pub fn revive<'s>(self, js: &mut Js<'s, '_>, call: &mut Vec<Value<'s>>) -> Result<()> {
        match self {
            Self::Sole(message) => call.push(message.deserialize(js)?.0),
            Self::Each(each) => {
                for message in each {
                    call.push(message.deserialize(js)?.0);
                }
            }
            Self::All(all) => {
                let array = all.deserialize(js)?.0;
                call.extend(Vec::<Value>::from_js(js, array).unwrap_or_default());
            }
        }
        Ok(())
    }
}

impl OutcomeSender {
    /// Whether the caller's isolate is still alive.
    pub fn is_wanted(&self) -> bool {
        self.results.caller.exit().is_none()
    }

    /// Queues `outcome`. Only the first of a batch wakes the caller, which then takes them all.
    pub fn send(self, outcome: TaskOutcome) {
        let mut ready = self.results.ready.lock();
        ready.push((self.id, outcome));
        let is_first = ready.len() == 1;
        drop(ready);
        if is_first {
            let deliver = self.results.deliver;
            self.results.caller.post(move |js| callback(js, deliver));
        }
    }
}
