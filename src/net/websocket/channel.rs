//! What a script and a socket's driver share: a queue in each direction, and how far closing has come.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;

use hyper::body::Bytes;
use tungstenite::Utf8Bytes;
use tungstenite::protocol::frame::FrameHeader;

use super::frames::parse_header;
use super::{CloseCause, OpCode, OutgoingFrame, Role, WebSocketLimits};
use crate::sched::{self, UnstoppableGuard, UnstoppableMutex};

/// The driver stops reading at this many bytes for the script, until the script has taken them all.
pub(super) const READ_AHEAD: usize = 64 << 10;
/// The driver takes about this many bytes at a time, which a failure can then no longer drop.
const WRITE_SIZE: usize = 64 << 10;
/// The bytes that a queued item takes beside its data.
const ITEM_OVERHEAD: usize = 64;
/// An emptied queue keeps room for this many items.
const KEPT_ITEMS: usize = 4;

pub struct WebSocketChannel {
    pub role: Role,
    pub framing: SocketFraming,
    pub limits: WebSocketLimits,
    state: UnstoppableMutex<SocketQueues>,
}

/// What a script sends and receives.
#[derive(Clone, Copy, PartialEq)]
pub enum SocketFraming {
    Messages,
    /// Undecoded frames, for a package that speaks the protocol itself.
    Frames,
}

/// What a script takes from a channel.
pub enum SocketArrival {
    Text(Utf8Bytes),
    /// A binary message, or under [`SocketFraming::Frames`] any frame.
    Binary(Bytes),
    /// The peer's Close frame, under [`SocketFraming::Messages`]. The script is to answer it.
    Close(Option<u16>, Utf8Bytes),
    /// All that the script had sent has been written. This follows [`WebSocketChannel::report_flush`].
    Flushed,
    /// The last arrival. It has a fault unless both sides have closed as they should.
    Ended(Option<SocketFault>),
}

impl SocketArrival {
    /// Whether this is a message, or the last frame of one.
    pub fn is_message(&self, framing: SocketFraming) -> bool {
        match (self, framing) {
            (Self::Binary(frame), SocketFraming::Frames) => matches!(
                parse_header(frame),
                Ok(Some((FrameHeader { is_final: true, opcode: OpCode::Data(_), .. }, ..)))
            ),
            _ => matches!(self, Self::Text(_) | Self::Binary(_)),
        }
    }
}

/// Why a socket has failed.
#[derive(Clone, Debug)]
pub struct SocketFault {
    /// The code to tell the peer. `None` if the peer cannot be reached.
    pub code: Option<u16>,
    /// The name of the limit that was hit.
    pub limit: Option<&'static str>,
    pub message: String,
}

/// What went over a socket, for the access log.
#[derive(Default)]
pub struct WebSocketTraffic {
    pub bytes_received: u64,
    pub bytes_sent: u64,
    /// The name of the limit that ended the socket.
    pub limit: Option<&'static str>,
}

#[derive(Default)]
pub(super) struct SocketQueues {
    pub outbox: VecDeque<OutgoingFrame>,
    /// The script's data in `outbox`, and in the frames that the driver has taken and not yet written.
    pub unsent: usize,
    /// Whether nothing more may join `outbox`.
    pub is_outbox_closed: bool,
    /// Whether the script has ended the connection, without waiting for the peer's Close frame.
    pub is_abandoned: bool,
    pub wants_flush_report: bool,
    /// A request to close that the driver has yet to act on.
    pub cause: Option<CloseCause>,
    pub fault: Option<SocketFault>,
    inbox: VecDeque<SocketArrival>,
    /// The size of all that has joined `inbox` since it was last empty.
    pub inbox_size: usize,
    has_ended: bool,
    pub driver: Option<Waker>,
    script: Option<Waker>,
}

/// The script's end. No method waits.
impl WebSocketChannel {
    pub fn new(role: Role, framing: SocketFraming, limits: WebSocketLimits) -> Arc<Self> {
        Arc::new(Self { role, framing, limits, state: UnstoppableMutex::new(SocketQueues::default()) })
    }

    /// Queues a frame, or drops it if the socket is closing. A socket that is over its `buffer` limit fails.
    pub fn send(&self, frame: OutgoingFrame) {
        let mut state = self.lock();
        if state.is_outbox_closed {
            return drop(state);
        }
        if !frame.is_close && state.backlog() > self.limits.buffer {
            drop(state);
            return self.fail(SocketFault::buffer_full(self.limits.buffer));
        }
        state.is_outbox_closed = frame.is_close;
        state.unsent += frame.data_length;
        state.outbox.push_back(frame);
        wake_driver(state);
    }

    /// How many bytes of the script's data have not been written.
    pub fn unsent(&self) -> usize {
        self.lock().unsent
    }

    /// About how much memory the unsent frames take. `None` once the socket has failed.
    pub fn backlog(&self) -> Option<usize> {
        let state = self.lock();
        state.fault.is_none().then(|| state.backlog())
    }

    /// Asks for one [`SocketArrival::Flushed`].
    pub fn report_flush(&self) {
        self.change(|state| state.wants_flush_report = true);
    }

    /// Ends the connection once what is queued has been written, with no Close frame of its own.
    pub fn abandon(&self) {
        self.change(|state| {
            state.is_outbox_closed = true;
            state.is_abandoned = true;
        });
    }

    /// Closes the socket within a few seconds. Any thread may call this, and so may a signal handler.
    pub fn close_because(&self, cause: CloseCause) {
        self.change(|state| _ = state.cause.get_or_insert(cause));
    }

    /// Drops the queued frames, and closes the socket with the fault's code.
    pub fn fail(&self, fault: SocketFault) {
        let mut state = self.lock();
        if state.fault.is_some() || state.has_ended {
            return drop(state);
        }
        let _dropped_unlocked = state.close_outbox();
        state.fault = Some(fault);
        wake_driver(state);
    }

    /// Fails the socket, and drops the messages that wait for the script too.
    pub fn fail_for_memory(&self) {
        let message = "the app has no memory to spare for this socket's data".into();
        self.fail(SocketFault { code: Some(1013), limit: Some("memory"), message });
        let mut state = self.lock();
        let end = state.inbox.pop_back_if(|last| matches!(last, SocketArrival::Ended(_)));
        let _dropped_unlocked = std::mem::replace(&mut state.inbox, end.into_iter().collect());
        state.inbox_size = 0;
        wake_driver(state);
    }

    /// Takes the next arrival, or only a flush unless `is_reading`. If there is none, `waker` is woken at the next.
    pub fn take(&self, is_reading: bool, waker: &Waker) -> Option<SocketArrival> {
        let mut state = self.lock();
        let Some(arrival) =
            state.inbox.pop_front_if(|next| is_reading || matches!(next, SocketArrival::Flushed))
        else {
            let _dropped_unlocked = state.script.replace(waker.clone());
            drop(state);
            return None;
        };
        if state.inbox.is_empty() {
            state.inbox.shrink_to(KEPT_ITEMS);
            // The driver may be waiting for room. If not, it still has to stop counting the memory.
            if std::mem::take(&mut state.inbox_size) > READ_AHEAD / 64 {
                wake_driver(state);
            }
        }
        Some(arrival)
    }

    fn change(&self, change: impl FnOnce(&mut SocketQueues)) {
        let mut state = self.lock();
        change(&mut state);
        wake_driver(state);
    }

    pub(super) fn lock(&self) -> UnstoppableGuard<'_, SocketQueues> {
        self.state.lock()
    }
}

/// The driver's end.
impl WebSocketChannel {
    /// Queues an arrival for the script, unless the socket has ended.
    pub(super) fn deliver(&self, arrival: SocketArrival) {
        let mut state = self.lock();
        if state.has_ended {
            return drop(state);
        }
        let mut _dropped_unlocked = VecDeque::new();
        state.inbox_size += ITEM_OVERHEAD;
        match &arrival {
            SocketArrival::Text(text) => state.inbox_size += text.len(),
            SocketArrival::Binary(bytes) => state.inbox_size += bytes.len(),
            SocketArrival::Close(..) | SocketArrival::Flushed => {}
            SocketArrival::Ended(_) => {
                state.has_ended = true;
                _dropped_unlocked = state.close_outbox();
            }
        }
        match arrival {
            SocketArrival::Flushed => state.inbox.push_front(arrival),
            _ => state.inbox.push_back(arrival),
        }
        let script = state.script.take();
        drop(state);
        if let Some(script) = script {
            // Other sockets that are ready go first, so that the isolate takes all their messages in one turn.
            sched::without_hurry(|| script.wake());
        }
    }
}

impl SocketQueues {
    /// Moves frames from `outbox` to `writing`, until that has `count` of them or enough bytes for one write.
    pub fn take_frames(&mut self, writing: &mut VecDeque<OutgoingFrame>, count: usize) {
        let mut size: usize = writing.iter().map(|frame| frame.data_length).sum();
        while let Some(frame) = self.outbox.pop_front_if(|_| writing.len() < count && size < WRITE_SIZE) {
            size += frame.data_length;
            writing.push_back(frame);
        }
        if self.outbox.len() < self.outbox.capacity() / 4 {
            self.outbox.shrink_to(KEPT_ITEMS.max(2 * self.outbox.len()));
        }
    }

    fn backlog(&self) -> usize {
        self.unsent + ITEM_OVERHEAD * self.outbox.len()
    }

    /// Returns the frames that will now never be written.
    fn close_outbox(&mut self) -> VecDeque<OutgoingFrame> {
        self.is_outbox_closed = true;
        std::mem::take(&mut self.outbox)
    }
}

fn wake_driver(mut state: UnstoppableGuard<SocketQueues>) {
    // A thread that was stopped between taking the waker and calling it would leave the socket open.
    sched::unstoppable(|| {
        let driver = state.driver.take();
        drop(state);
        if let Some(driver) = driver {
            sched::without_hurry(|| driver.wake());
        }
    });
}

impl SocketFault {
    pub(super) fn message_too_long(limit: u64) -> Self {
        let message = format!("a message is over the limit of {limit} bytes");
        Self { code: Some(1009), limit: Some("websocket_message"), message }
    }

    pub fn buffer_full(limit: usize) -> Self {
        let message = format!("more than {limit} bytes are waiting for the peer to read them");
        Self { code: Some(1008), limit: Some("websocket_buffer"), message }
    }

    pub(super) fn lost(message: impl ToString) -> Self {
        Self { code: None, limit: None, message: message.to_string() }
    }
}

impl From<tungstenite::Error> for SocketFault {
    fn from(error: tungstenite::Error) -> Self {
        let code = if matches!(error, tungstenite::Error::Utf8(_)) { 1007 } else { 1002 };
        Self { code: Some(code), limit: None, message: error.to_string() }
    }
}
