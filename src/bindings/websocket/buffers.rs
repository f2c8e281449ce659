//! The memory that an isolate's sockets hold for their peers: messages that have half arrived or wait for the script,
//! and frames that wait to be read.
//!
//! Peers decide how much that is. So beside each socket's own limits, all together may take only half of the isolate's
//! budget. Past that, the sockets that hold the most are closed, and the isolate lives.

use std::cell::{OnceCell, RefCell};
use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use crate::engine::budget::{self, Budget, Charge};
use crate::engine::native::Js;
use crate::engine::realm::{RealmState, state};
use crate::net::websocket::WebSocketChannel;
use crate::sched::UnstoppableMutex;

/// The bytes that a queued frame takes beside its own.
const FRAME_OVERHEAD: usize = 128;

#[derive(Default)]
struct IsolateBuffers {
    total: OnceCell<Arc<BufferTotal>>,
    /// A broadcast sends one frame many times, and then needs it in memory only once.
    last_frame: RefCell<Weak<ChargedFrame>>,
}

impl RealmState for IsolateBuffers {}

/// What all of an isolate's sockets hold. Their drivers change it from any thread.
struct BufferTotal {
    bytes: AtomicUsize,
    limit: usize,
    /// The total at which sockets are next closed. For a while after some have been, it is above `limit`, since their
    /// memory is not freed at once.
    threshold: AtomicUsize,
    sockets: UnstoppableMutex<Vec<Weak<SocketInput>>>,
}

impl BufferTotal {
    fn of(js: &Js) -> Arc<Self> {
        let create = || {
            let limit = Budget::of(js).map_or(usize::MAX / 2, |budget| budget.room() / 2);
            let sockets = UnstoppableMutex::new(Vec::new());
            Arc::new(Self { bytes: 0.into(), limit, threshold: limit.into(), sockets })
        };
        state::<IsolateBuffers>(js).total.get_or_init(create).clone()
    }

    fn grow(&self, bytes: usize) {
        let before = self.bytes.fetch_add(bytes, Relaxed);
        if before < self.limit {
            self.threshold.store(self.limit, Relaxed);
        }
        if before + bytes > self.threshold.load(Relaxed) {
            self.threshold.store(before + bytes + self.limit / 8, Relaxed);
            self.close_largest_holders();
        }
    }

    /// Frees a quarter of the limit. Every socket that holds half as much as the largest holder goes too, because the
    /// slow readers of a broadcast share their frames, and closing one of them frees nothing.
    fn close_largest_holders(&self) {
        let sockets = self.sockets.lock().clone();
        let holding =
            |socket: Arc<SocketInput>| Some((socket.channel.backlog()? + socket.bytes.load(Relaxed), socket));
        let mut holders: Vec<_> = sockets.iter().filter_map(Weak::upgrade).filter_map(holding).collect();
        holders.sort_unstable_by_key(|(held, _)| Reverse(*held));
        let largest = holders.first().map_or(0, |(held, _)| *held);
        let mut freed = 0;
        for (held, socket) in holders {
            if held <= largest / 2 && (freed >= self.limit / 4 || held < self.limit / sockets.len() / 2) {
                break;
            }
            socket.channel.fail_for_memory();
            freed += held;
        }
    }
}

/// Counts what a socket has received. The socket's driver and its script each keep a reference.
pub struct SocketInput {
    channel: Arc<WebSocketChannel>,
    bytes: AtomicUsize,
    /// Only the driver takes this lock.
    charge: Mutex<BufferCharge>,
}

impl SocketInput {
    pub fn new(js: &Js, channel: Arc<WebSocketChannel>) -> Arc<Self> {
        let input = Arc::new(Self { channel, bytes: 0.into(), charge: BufferCharge::new(js, 0).into() });
        BufferTotal::of(js).sockets.with(|sockets| {
            if sockets.len() == sockets.capacity() {
                sockets.retain(|socket| socket.strong_count() > 0);
                sockets.reserve(sockets.len());
            }
            sockets.push(Arc::downgrade(&input));
        });
        input
    }

    pub fn channel(&self) -> &Arc<WebSocketChannel> {
        &self.channel
    }

    pub fn set_size(&self, bytes: usize) {
        if self.bytes.swap(bytes, Relaxed) != bytes {
            self.charge.lock().unwrap().resize(bytes);
        }
    }
}

pub struct ChargedFrame {
    content: FrameContent,
    _charge: BufferCharge,
}

enum FrameContent {
    Own(Vec<u8>),
    SameAs(Arc<ChargedFrame>),
}

impl ChargedFrame {
    pub fn new(js: &Js, bytes: Vec<u8>) -> Arc<Self> {
        let buffers = state::<IsolateBuffers>(js);
        let mut last_frame = buffers.last_frame.borrow_mut();
        if let Some(same) = last_frame.upgrade().filter(|last| (**last).as_ref() == bytes) {
            let _charge = BufferCharge::new(js, FRAME_OVERHEAD);
            return Arc::new(Self { content: FrameContent::SameAs(same), _charge });
        }
        let _charge = BufferCharge::new(js, FRAME_OVERHEAD + bytes.len());
        let frame = Arc::new(Self { content: FrameContent::Own(bytes), _charge });
        *last_frame = Arc::downgrade(&frame);
        frame
    }
}

impl AsRef<[u8]> for ChargedFrame {
    fn as_ref(&self) -> &[u8] {
        match &self.content {
            FrameContent::Own(bytes) => bytes,
            FrameContent::SameAs(frame) => (**frame).as_ref(),
        }
    }
}

/// Bytes that count against the budget, and towards the total of the isolate's sockets.
struct BufferCharge {
    bytes: usize,
    charge: Charge,
    total: Arc<BufferTotal>,
}

impl BufferCharge {
    fn new(js: &Js, bytes: usize) -> Self {
        let mut charge = Self { bytes: 0, charge: budget::charge(js, 0), total: BufferTotal::of(js) };
        charge.resize(bytes);
        charge
    }

    fn resize(&mut self, bytes: usize) {
        self.charge.resize(bytes);
        match std::mem::replace(&mut self.bytes, bytes) {
            before if before < bytes => self.total.grow(bytes - before),
            before => _ = self.total.bytes.fetch_sub(before - bytes, Relaxed),
        }
    }
}

impl Drop for BufferCharge {
    fn drop(&mut self) {
        self.resize(0);
    }
}
