//! What an isolate does when its budget is short of sockets or files: it closes idle connections, and collects
//! its garbage, which may hold an unread response or a forgotten file.

use std::cell::{Cell, OnceCell, RefCell};

use super::{Budget, Counted};
use crate::engine::event_loop::callback;
use crate::engine::native::{IntoJs, Js, Result};
use crate::engine::realm::{Realm, RealmState, state};
use crate::sched::{Nanos, nanotime};

/// While a shortage lasts, an isolate collects about this often at least.
pub(super) const LONGEST_PAUSE: Nanos = 5_000_000_000;

/// After a collection, this many times its length must pass before a shortage brings another.
const PAUSE_FACTOR: Nanos = 10;

#[derive(Default)]
pub struct ShortageHooks {
    /// Closes the idle connections that natives keep.
    pub close_idle: OnceCell<fn(&v8::Isolate)>,
    /// Functions that each close idle connections that JavaScript keeps.
    pub idle_hooks: RefCell<Vec<v8::Global<v8::Function>>>,
    /// A function that is called with `true` before a collection and `false` after it, and then returns whether it
    /// wants another collection.
    pub collection_hook: OnceCell<v8::Global<v8::Function>>,
    /// When the last collection ended, and how long it took.
    last_collection: Cell<Option<(Nanos, Nanos)>>,
}

impl RealmState for ShortageHooks {}

/// Tells all the budget's isolates of a shortage. With a `pause`, each isolate that has not collected for that long
/// collects.
pub(super) fn announce(budget: &Budget, counted: Counted, pause: Option<Nanos>) {
    if !matches!(counted, Counted::Sockets | Counted::Files) {
        return;
    }
    for handle in budget.isolates.handles() {
        handle.post(move |js| {
            let shortage_hooks = state::<ShortageHooks>(js);
            if counted == Counted::Sockets {
                if let Some(close) = shortage_hooks.close_idle.get() {
                    close(js);
                }
                let hooks = shortage_hooks.idle_hooks.borrow().clone();
                hooks.iter().try_for_each(|hook| call(js, hook, true).map(drop))?;
            }
            if pause.is_some_and(|pause| shortage_hooks.has_paused(pause)) { collect(js) } else { Ok(()) }
        });
    }
}

/// Frees what can be freed in the middle of a native call, where no JavaScript may run.
pub(super) fn free_now(isolate: &mut v8::Isolate, counted: Counted) {
    let shortage_hooks = state::<ShortageHooks>(isolate);
    if counted == Counted::Sockets
        && let Some(close) = shortage_hooks.close_idle.get()
    {
        close(isolate);
    }
    if shortage_hooks.has_paused(0) {
        let start = nanotime();
        isolate.low_memory_notification();
        shortage_hooks.note_collection(start);
    }
}

/// Collects garbage, and calls the collection hook. The caller must be an event of the loop, with no JavaScript on the
/// stack.
pub fn collect(js: &mut Js) -> Result<()> {
    let shortage_hooks = state::<ShortageHooks>(js);
    let start = nanotime();
    let ask = |js: &mut Js, is_start| {
        shortage_hooks.collection_hook.get().map_or(Ok(false), |hook| call(js, hook, is_start))
    };
    ask(js, true)?;
    loop {
        js.clear_kept_objects();
        js.low_memory_notification();
        if !ask(js, false)? {
            shortage_hooks.note_collection(start);
            return Ok(());
        }
    }
}

fn call(js: &mut Js, hook: &v8::Global<v8::Function>, argument: bool) -> Result<bool> {
    let mut answer = false;
    callback(js, |js| {
        let hook = v8::Local::new(js, hook);
        let argument = argument.into_js(js)?;
        answer = Realm::of(js).invoke(js, hook, &[argument])?.is_true();
        Ok(())
    })?;
    Ok(answer)
}

impl ShortageHooks {
    fn has_paused(&self, pause: Nanos) -> bool {
        let Some((end, length)) = self.last_collection.get() else { return true };
        nanotime() - end >= pause.min(LONGEST_PAUSE).max(PAUSE_FACTOR * length)
    }

    fn note_collection(&self, start: Nanos) {
        let now = nanotime();
        self.last_collection.set(Some((now, now - start)));
    }
}
