//! The table behind the Web Locks API, which all the isolates of a program share.
//!
//! Each name has its holders and a queue. Requests are granted strictly in the order of the queue, so shared requests
//! cannot starve an exclusive one.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use crate::engine::IsolateHandle;
use crate::engine::budget::{self, Charge};
use crate::engine::event_loop::callback;
use crate::engine::native::{Binding, IntoJs, Js, Result, natives};
use crate::engine::realm::{Realm, RealmState};
use crate::program::{IsolateInfo, Program, SharedState};
use crate::sched::UnstoppableMutex;

pub const BINDING: Binding = Binding {
    name: "locks",
    natives: natives! {
        "request" => request(name, id, is_shared, steal, if_available),
        "release" => release(name, id),
        "list" => list(),
    },
};

/// The bytes charged for a request, besides its name.
const REQUEST_SIZE: usize = 384;

#[derive(Default)]
struct LockTable(UnstoppableMutex<BTreeMap<String, NamedLock>>);

impl SharedState for LockTable {}

#[derive(Default)]
struct NamedLock {
    holders: Vec<LockRequest>,
    queue: VecDeque<LockRequest>,
}

struct LockRequest {
    thread_id: u32,
    /// The number that the isolate has given the request.
    id: u64,
    is_shared: bool,
    isolate: Arc<IsolateHandle>,
    _charge: Charge,
}

/// News for a request's isolate, which is sent once the table is unlocked.
struct LockNotice {
    isolate: Arc<IsolateHandle>,
    id: u64,
    /// An export of `internal/worker/locks`.
    hook: &'static str,
}

/// The state of an isolate that has asked for a lock. Gives up its locks and requests when the isolate ends.
struct LockClient {
    program: Arc<Program>,
    thread_id: u32,
}

impl RealmState for LockClient {
    fn release(&self) {
        update(&self.program, |locks, notices| {
            locks.retain(|_, lock| {
                lock.holders.retain(|request| request.thread_id != self.thread_id);
                lock.queue.retain(|request| request.thread_id != self.thread_id);
                lock.grant(notices)
            });
        });
    }
}

/// Returns false, and does nothing, if `if_available` is set and the request would have to wait.
fn request(
    js: &mut Js,
    name: String,
    id: u64,
    is_shared: bool,
    steal: bool,
    if_available: bool,
) -> Result<bool> {
    let info = IsolateInfo::of(js);
    let realm = Realm::of(js);
    let thread_id = info.thread_id;
    if realm.find::<LockClient>().is_none() {
        realm.insert(LockClient { program: info.program.clone(), thread_id });
    }
    let _charge = budget::try_charge(js, REQUEST_SIZE + name.len())?;
    let request = LockRequest { thread_id, id, is_shared, isolate: realm.handle.clone(), _charge };
    Ok(update(&info.program, |locks, notices| {
        let lock = locks.entry(name).or_default();
        if steal {
            notices.extend(lock.holders.drain(..).map(|holder| holder.notice("onStolen")));
            lock.queue.push_front(request);
        } else if !if_available || (lock.queue.is_empty() && lock.admits(&request)) {
            lock.queue.push_back(request);
        } else {
            return false;
        }
        lock.grant(notices)
    }))
}

/// Gives up a lock that is held, or a request that is waiting.
fn release(js: &mut Js, name: String, id: u64) -> Result<()> {
    let info = IsolateInfo::of(js);
    let is_own = |request: &LockRequest| request.thread_id == info.thread_id && request.id == id;
    update(&info.program, |locks, notices| {
        let Some(lock) = locks.get_mut(&name) else { return };
        match lock.holders.iter().position(is_own) {
            Some(index) => drop(lock.holders.remove(index)),
            None => lock.queue.retain(|request| !is_own(request)),
        }
        if !lock.grant(notices) {
            locks.remove(&name);
        }
    });
    Ok(())
}

/// `[name, threadId, isShared, isHeld]` for each request.
fn list(js: &mut Js) -> Result<Vec<(String, u32, bool, bool)>> {
    Ok(update(&IsolateInfo::of(js).program, |locks, _| {
        let mut all = Vec::new();
        for (name, lock) in locks {
            let row = |request: &LockRequest, is_held| {
                (name.clone(), request.thread_id, request.is_shared, is_held)
            };
            all.extend(lock.holders.iter().map(|request| row(request, true)));
            all.extend(lock.queue.iter().map(|request| row(request, false)));
        }
        all
    }))
}

fn update<T>(
    program: &Program,
    change: impl FnOnce(&mut BTreeMap<String, NamedLock>, &mut Vec<LockNotice>) -> T,
) -> T {
    let mut notices = Vec::new();
    let result = program.state.get_or_default::<LockTable>().0.with(|locks| change(locks, &mut notices));
    for LockNotice { isolate, id, hook } in notices {
        isolate.post(move |js| {
            callback(js, |js| {
                let id = id.into_js(js)?;
                Realm::of(js).call_builtin(js, "internal/worker/locks", hook, id).map(drop)
            })
        });
    }
    result
}

impl NamedLock {
    fn admits(&self, request: &LockRequest) -> bool {
        self.holders.first().is_none_or(|holder| holder.is_shared && request.is_shared)
    }

    /// Grants the requests at the front of the queue that need not wait. Returns whether the lock is held.
    fn grant(&mut self, notices: &mut Vec<LockNotice>) -> bool {
        while self.queue.front().is_some_and(|request| self.admits(request))
            && let Some(request) = self.queue.pop_front()
        {
            notices.push(request.notice("onGranted"));
            self.holders.push(request);
        }
        !self.holders.is_empty()
    }
}

impl LockRequest {
    fn notice(&self, hook: &'static str) -> LockNotice {
        LockNotice { isolate: self.isolate.clone(), id: self.id, hook }
    }
}
