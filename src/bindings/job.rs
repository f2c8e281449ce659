//! Long computations, which a native does either at once or as an op, and the bytes that they own.

use std::ops::Deref;
use std::sync::{Mutex, MutexGuard};

use super::room::try_copy;
use crate::engine::budget;
use crate::engine::native::{BufferView, FromJs, IntoJs, Js, Result, Throw, Value};
use crate::engine::ops;
use crate::program::Charged;
use crate::sched::{Wait, blocking};

/// The callback of an asynchronous call. A synchronous one has none.
pub type Done<'s> = Option<v8::Local<'s, v8::Function>>;

/// Runs `work` as an op that calls `done`, or, with no `done`, runs `work` now and returns the result. In both
/// cases the P can be handed to another thread.
pub fn run<T>(js: &mut Js, done: Done, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Option<T>>
where
    T: for<'s> IntoJs<'s> + Send + 'static,
{
    let Some(done) = done else { return blocking(Wait::Native, work).map(Some) };
    let job = budget::job(js, Wait::Native, work);
    ops::start(js, done, job);
    Ok(None)
}

/// A copy of a view's bytes, which a script can no longer change or detach.
pub struct CopiedBytes(Charged<Vec<u8>>);

impl<'s> FromJs<'s> for CopiedBytes {
    const EXPECTED: &'static str = "bytes that fit in memory twice";

    fn from_js(js: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        let bytes = BufferView::from_js(js, value)?.read(js, try_copy).ok()?;
        let charge = budget::charge(js, bytes.len());
        Some(Self(Charged(bytes, charge)))
    }
}

impl From<CopiedBytes> for Vec<u8> {
    fn from(input: CopiedBytes) -> Self {
        input.0.0
    }
}

impl Deref for CopiedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// Locks the state of a computation that runs in steps. Steps must not overlap, so a lock that is held is an error
/// and is not waited for.
pub fn exclusive<T>(state: &Mutex<T>) -> Result<MutexGuard<'_, T>> {
    state.try_lock().map_err(|_| Throw::error("ERR_INVALID_STATE", "Another operation is in progress"))
}
