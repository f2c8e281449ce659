//! The calls that `everywhere` has asked every runner to make. A runner makes those that it has not made yet before
//! it runs an export of their module, so the list is kept for runners that start later.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::engine::budget;
use crate::engine::native::{Js, Result, Throw, Value};
use crate::messaging::Message;
use crate::program::{Charged, IsolateInfo, SharedState};

const MAX_SETUPS: usize = 10_000;

/// The URL of a call's module, and the call's `[name, arguments]`.
type SetupCall = (Charged<String>, Message);

#[derive(Default)]
struct Setups {
    /// `None` for a call that has been dropped.
    calls: Mutex<Vec<Option<SetupCall>>>,
    /// The length of `calls`, which runners read for every task.
    count: AtomicUsize,
}

impl SharedState for Setups {}

impl Setups {
    fn of(info: &IsolateInfo) -> &Self {
        info.resource_group.state.get_or_default()
    }
}

/// Adds a call for every runner to make, and returns the call's index.
pub fn add_setup<'s>(js: &mut Js<'s, '_>, url: String, call: Value<'s>) -> Result<usize> {
    let message = Message::serialize_compact(js, call, None)?;
    let charge = budget::charge(js, url.len());
    let info = IsolateInfo::of(js);
    let setups = Setups::of(&info);
    let mut calls = setups.calls.lock().unwrap();
    if calls.len() == MAX_SETUPS {
        let message = format!("A program may call everywhere() at most {MAX_SETUPS} times");
        return Err(Throw::range_error("ERR_OUT_OF_RANGE", message));
    }
    calls.push(Some((Charged(url, charge), message)));
    setups.count.store(calls.len(), SeqCst);
    Ok(calls.len() - 1)
}

pub fn drop_setup(js: &mut Js, index: usize) -> Result<()> {
    let _dropped_unlocked =
        Setups::of(&IsolateInfo::of(js)).calls.lock().unwrap().get_mut(index).and_then(Option::take);
    Ok(())
}

pub fn setup_count(js: &mut Js) -> Result<usize> {
    Ok(Setups::of(&IsolateInfo::of(js)).count.load(SeqCst))
}

/// A copy of the call at `index`, if it is for the module at `url`.
pub fn setup<'s>(js: &mut Js<'s, '_>, url: String, index: usize) -> Result<Option<Value<'s>>> {
    let message = match Setups::of(&IsolateInfo::of(js)).calls.lock().unwrap().get(index) {
        Some(Some((own, message))) if own.0 == url => message.copy()?,
        _ => return Ok(None),
    };
    Ok(Some(message.deserialize(js)?.0))
}
