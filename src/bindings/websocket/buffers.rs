//! The memory that an isolate's sockets hold for their peers: messages that have half arrived, and frames that wait to
//! be read.
//!
//! Peers decide how much that is. So beside each socket's own limits, all together may take only half of the isolate's
//! budget. Past that, a socket that holds much and wants more fails, and the isolate lives.

use std::cell::RefCell;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use crate::engine::budget::{self, Budget, Charge};
use crate::engine::native::Js;
use crate::engine::realm::{RealmState, state};
use crate::net::MemoryGauge;

/// A socket that holds no more than this is not the cause of a shortage.
const SMALL_HOLDING: usize = 16 << 10;
/// The bytes that a frame takes beside its own.
const FRAME_OVERHEAD: usize = 128;

#[derive(Default)]
struct SocketBuffers {
    total: Arc<AtomicUsize>,
    /// A broadcast sends one frame many times, and then needs it in memory only once.
    last_frame: RefCell<Weak<ChargedFrame>>,
}

impl RealmState for SocketBuffers {}

pub struct ChargedFrame {
    bytes: Vec<u8>,
    _charge: BufferCharge,
}

impl AsRef<[u8]> for ChargedFrame {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Counts a frame that is to be sent on a socket, where `unsent` bytes wait already. `None` if that socket must fail.
pub fn charge_frame(js: &Js, bytes: Vec<u8>, unsent: impl FnOnce() -> usize) -> Option<Arc<ChargedFrame>> {
    let buffers = state::<SocketBuffers>(js);
    let mut last_frame = buffers.last_frame.borrow_mut();
    if let Some(same) = last_frame.upgrade().filter(|last| last.bytes == bytes) {
        return Some(same);
    }
    let mut charge = BufferCharge::new(js, &buffers);
    if !charge.resize(bytes.len() + FRAME_OVERHEAD) && unsent() > SMALL_HOLDING {
        return None;
    }
    let frame = Arc::new(ChargedFrame { bytes, _charge: charge });
    *last_frame = Arc::downgrade(&frame);
    Some(frame)
}

/// Counts what a socket has received.
pub fn input_gauge(js: &Js) -> MemoryGauge {
    let mut charge = BufferCharge::new(js, &state::<SocketBuffers>(js));
    Box::new(move |bytes| {
        let is_allowed = bytes == charge.bytes || {
            let is_modest = bytes < charge.bytes.max(SMALL_HOLDING);
            charge.resize(bytes) || is_modest
        };
        if is_allowed { Ok(()) } else { Err(io::ErrorKind::QuotaExceeded.into()) }
    })
}

/// Bytes that count against the budget, and against the total of the isolate's sockets.
struct BufferCharge {
    bytes: usize,
    charge: Charge,
    total: Arc<AtomicUsize>,
    max_total: usize,
}

impl BufferCharge {
    fn new(js: &Js, buffers: &SocketBuffers) -> Self {
        let max_total = Budget::of(js).map_or(usize::MAX, |budget| budget.room() / 2);
        Self { bytes: 0, charge: budget::charge(js, 0), total: buffers.total.clone(), max_total }
    }

    /// Returns whether the total is still within its bound.
    fn resize(&mut self, bytes: usize) -> bool {
        self.charge.resize(bytes);
        let change = bytes.wrapping_sub(std::mem::replace(&mut self.bytes, bytes));
        self.total.fetch_add(change, Relaxed).wrapping_add(change) <= self.max_total
    }
}

impl Drop for BufferCharge {
    fn drop(&mut self) {
        self.total.fetch_sub(self.bytes, Relaxed);
    }
}
