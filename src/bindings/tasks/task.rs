//! A task that has not started, and the way back to its caller.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::caller::deliver;
use super::code::CodeId;
use super::scope::Scope;
use crate::bindings::env::Env;
use crate::bindings::messaging::{Message, Transfer};
use crate::engine::Handle;
use crate::engine::event_loop::callback;
use crate::engine::native::{FromJs, Js, Result, Throw, Value};

pub type TaskId = u64;

pub struct Task {
    pub code: CodeId,
    pub arguments: Arguments,
    pub reply: Reply,
    /// `None` for an *ordinary* task, which nothing can cancel.
    pub scoped: Option<Box<Scoped>>,
}

/// What a task that can be cancelled has besides.
pub struct Scoped {
    pub scope: Arc<Scope>,
    /// With a timeout, the task gets a scope of its own inside `scope` when it starts.
    pub timeout: Option<Duration>,
    /// The caller's `process.env`.
    pub env: Env,
}

pub enum Arguments {
    Sole(Message),
    /// None is an object, so each can go without V8's serializer.
    Each(Vec<Message>),
    /// One array, so that objects which several arguments share stay shared.
    All(Message),
}

/// Where a task's outcomes go.
#[derive(Clone)]
pub struct Reply {
    pub id: TaskId,
    pub results: Arc<Results>,
}

/// The outcomes that one caller has yet to take.
pub struct Results {
    pub caller: Arc<Handle>,
    pub ready: Mutex<Vec<(TaskId, Outcome)>>,
}

/// A number from `internal/tasks/outcomes`, which describes each.
pub type Kind = u32;
pub const LOST: Kind = 2;
pub const CANCELLED: Kind = 3;
pub const TIMED_OUT: Kind = 4;
/// After an outcome of this kind or a higher one, the task goes on.
pub const FIRST_INTERIM: Kind = 5;

pub enum Outcome {
    Sent(Kind, Message),
    Lost(Throw),
    Cancelled,
    TimedOut,
}

impl Arguments {
    pub fn several<'s>(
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

    pub fn share_memory(&self) -> bool {
        matches!(self, Self::Sole(message) | Self::All(message) if message.shares_memory())
    }

    /// Adds the arguments to a call.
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

impl Reply {
    pub fn is_wanted(&self) -> bool {
        self.results.caller.exit().is_none()
    }

    pub fn send(self, outcome: Outcome) {
        let mut ready = self.results.ready.lock().unwrap();
        ready.push((self.id, outcome));
        let is_first = ready.len() == 1;
        drop(ready);
        if is_first {
            self.results.caller.post(|js| callback(js, deliver));
        }
    }
}
