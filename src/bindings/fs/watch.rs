//! inotify, on the netpoller.
//!
//! An isolate's watchers share one inotify instance, since a user may have only about a hundred instances. Unread
//! changes wait in the kernel, whose queue is bounded.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::mem::MaybeUninit;
use std::sync::Arc;

use mio::unix::pipe::Receiver;
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

use super::{READ, at};
use crate::bindings::os_error::{os_error, over_limit};
use crate::bindings::permits::ScriptPath;
use crate::engine::budget::{self, Budget, Counted, QuotaPermit};
use crate::engine::native::{Bytes, Js, Result};
use crate::engine::ops::{self, OpId};
use crate::engine::realm::{RealmState, state};
use crate::sched::{self, Direction, Io, Wait};

const CHANGES: WatchFlags = WatchFlags::ATTRIB
    .union(WatchFlags::MODIFY)
    .union(WatchFlags::CREATE)
    .union(WatchFlags::DELETE)
    .union(WatchFlags::DELETE_SELF)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::MOVE_SELF);

/// An isolate's inotify instance. The descriptor is only read, so mio's pipe `Receiver` can wrap it.
#[derive(Default)]
struct Inotify {
    instance: RefCell<Option<Arc<Io<Receiver>>>>,
    instance_permit: RefCell<QuotaPermit>,
    /// The quota that each watch holds, by the id of the watch.
    watch_permits: RefCell<BTreeMap<i32, QuotaPermit>>,
}

impl RealmState for Inotify {
    fn release(&self) {
        if let Ok(mut instance) = self.instance.try_borrow_mut() {
            *instance = None;
        }
        if let Ok(mut instance_permit) = self.instance_permit.try_borrow_mut() {
            *instance_permit = QuotaPermit::default();
        }
        if let Ok(mut watch_permits) = self.watch_permits.try_borrow_mut() {
            watch_permits.clear();
        }
    }
}

/// Returns an id, which is the same for every path of one file.
pub fn add_watch(js: &mut Js, path: ScriptPath) -> Result<i32> {
    let fail = |error| os_error(error, "watch", Some(path.name()));
    let quota_permit = budget::take(js, Counted::Files)?;
    let io = instance(js).map_err(fail)?;
    let add = |path: &std::path::Path| Ok(inotify::add_watch(io.get_ref(), path, CHANGES)?);
    let id = sched::blocking(Wait::File, || at(&path, READ, add)).map_err(fail)?;
    state::<Inotify>(js).watch_permits.borrow_mut().insert(id, quota_permit);
    Ok(id)
}

pub fn remove_watch(js: &mut Js, id: i32) -> Result<()> {
    state::<Inotify>(js).watch_permits.borrow_mut().remove(&id);
    // Removal fails if the file has been deleted, which has removed the watch already.
    let _ = instance(js).map(|io| inotify::remove_watch(io.get_ref(), id));
    Ok(())
}

/// Waits for changes, and answers with the id, the mask and the name of each.
pub fn next_changes(js: &mut Js, done: v8::Local<v8::Function>) -> Result<OpId> {
    let fail = |error| os_error(error, "watch", None);
    let io = instance(js).map_err(fail)?;
    Ok(ops::start(js, done, async move { io.when_ready(Direction::Read, read_changes).await.map_err(fail) }))
}

/// Closes the isolate's inotify instance, which blocks in the kernel for some milliseconds. An isolate with a
/// budget keeps its instance open, or it could open instances faster than they close.
pub fn stop_watching(js: &mut Js) -> Result<()> {
    if Budget::of(js).is_some() {
        return Ok(());
    }
    let instance = state::<Inotify>(js).instance.take();
    sched::spawn("close inotify", async move { sched::blocking(Wait::File, || drop(instance)) });
    Ok(())
}

fn instance(js: &mut Js) -> io::Result<Arc<Io<Receiver>>> {
    let inotify = state::<Inotify>(js);
    let mut slot = inotify.instance.borrow_mut();
    let io = match slot.take() {
        Some(io) => io,
        None => {
            let quota_permit = budget::take(js, Counted::Watchers).map_err(over_limit)?;
            let io = Io::new(inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?.into())?;
            *inotify.instance_permit.borrow_mut() = quota_permit;
            Arc::new(io)
        }
    };
    Ok(slot.insert(io).clone())
}

fn read_changes(source: &Receiver) -> io::Result<Vec<(i32, u32, Option<Bytes>)>> {
    let mut buffer = [MaybeUninit::uninit(); 16 << 10];
    let mut reader = inotify::Reader::new(source, &mut buffer);
    let mut changes = Vec::new();
    while changes.is_empty() || !reader.is_buffer_empty() {
        let event = reader.next()?;
        changes.push((
            event.wd(),
            event.events().bits(),
            event.file_name().map(|name| Bytes(name.to_bytes().into())),
        ));
    }
    Ok(changes)
}
