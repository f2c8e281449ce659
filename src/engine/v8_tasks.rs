//! V8's own tasks, as the event loop runs them. Only a compilation of WebAssembly keeps the loop alive.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::contexts::ContextSlot;
use super::event_loop::callback;
use super::native::{Js, Result};
use super::realm::{Realm, RealmState, state};
use crate::sched::Nanos;

#[derive(Default)]
struct DelayedTasks(RefCell<BTreeMap<Nanos, Vec<v8::Task>>>);

impl RealmState for DelayedTasks {}

pub fn run(js: &mut Js, task: v8::Task) -> Result<()> {
    task.run();
    callback(js, |_| Ok(()))
}

pub fn delay(js: &mut Js, deadline: Nanos, task: v8::Task) -> Result<()> {
    state::<DelayedTasks>(js).0.borrow_mut().entry(deadline).or_default().push(task);
    Realm::of(js).next_task.update(|next| next.min(deadline));
    Ok(())
}

pub fn run_due(js: &mut Js, realm: &Realm, now: Nanos) -> Result<()> {
    while realm.next_task.get() <= now {
        let delayed = state::<DelayedTasks>(js);
        let due = delayed.0.borrow_mut().pop_first();
        realm.next_task.set(delayed.0.borrow().keys().next().copied().unwrap_or(Nanos::MAX));
        if let Some((_, tasks)) = due {
            for task in tasks {
                run(js, task)?;
            }
        }
    }
    Ok(())
}

/// About how many tasks are waiting for their time.
pub fn delayed(realm: &Realm) -> usize {
    realm.find::<DelayedTasks>().map_or(0, |delayed| delayed.0.borrow().len())
}

/// Whether WebAssembly is being compiled in the background. `has_wasm` is read first, since asking V8 takes a lock that
/// all isolates share.
#[inline]
pub fn is_compiling(js: &mut Js, realm: &Realm) -> bool {
    realm.has_wasm.get() && js.has_pending_background_tasks()
}

pub fn install_callbacks(isolate: &mut v8::Isolate) {
    extern "C" fn before_compiling(context: v8::Local<v8::Context>, _: v8::Local<v8::String>) -> bool {
        v8::callback_scope!(unsafe js, context);
        Realm::of(js).has_wasm.set(true);
        v8::scope!(let js, js);
        ContextSlot::RefusesWasm.get(js, context).is_none()
    }
    isolate.set_allow_wasm_code_generation_callback(before_compiling);
}
