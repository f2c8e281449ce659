//! Asynchronous natives: a future runs as its own G, and its result comes back as a callback.

use std::cell::RefCell;

use slab::Slab;

use super::event_loop::callback;
use super::native::{IntoJs, Js, Result};
use super::realm::{Realm, State, state};
use crate::sched::{self, JoinHandle, Wait};

/// Runs `future`, then calls `done(error)` or `done(null, value)` from the loop, which stays alive until then.
pub fn start<T>(
    js: &mut Js,
    done: v8::Local<v8::Function>,
    future: impl Future<Output = Result<T>> + Send + 'static,
) where
    T: for<'s> IntoJs<'s> + Send + 'static,
{
    let (ops, handle) = (state::<Ops>(js), Realm::of(js).handle.clone());
    let done = v8::Global::new(js, done);
    let mut pending = ops.0.borrow_mut();
    let entry = pending.vacant_entry();
    let id = entry.key();
    let task = sched::spawn("op", async move {
        let result = future.await;
        handle.post(move |js| callback(js, |js| finish(js, id, result)));
    });
    entry.insert(Op { done, task: Some(task) });
}

fn finish<'s>(js: &mut Js<'s, '_>, id: usize, result: Result<impl IntoJs<'s>>) -> Result<()> {
    let op = state::<Ops>(js).0.borrow_mut().remove(id);
    let done = v8::Local::new(js, op.done);
    let realm = Realm::of(js);
    match result.and_then(|value| value.into_js(js)) {
        Ok(value) => realm.invoke(js, done, &[v8::null(js).into(), value]),
        Err(throw) => throw.into_js(js).and_then(|error| realm.invoke(js, done, &[error])),
    }
    .map(drop)
}

/// The reason for a loop with ops in flight to wait.
pub(super) fn waiting_for(realm: &Realm) -> Option<Wait> {
    realm.find::<Ops>().filter(|ops| !ops.0.borrow().is_empty()).map(|_| Wait::Io)
}

#[derive(Default)]
struct Ops(RefCell<Slab<Op>>);

struct Op {
    done: v8::Global<v8::Function>,
    task: Option<JoinHandle<()>>,
}

impl State for Ops {
    fn release(&self) {
        if let Ok(mut pending) = self.0.try_borrow_mut() {
            pending.iter_mut().filter_map(|(_, op)| op.task.take()).for_each(JoinHandle::cancel);
        }
    }
}
