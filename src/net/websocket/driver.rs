//! The G that reads and writes one socket, keeps it alive, and sees that closing it ends.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_lite::{AsyncReadExt, AsyncWriteExt, FutureExt};
use hyper::body::Bytes;
use tungstenite::Message;

use super::channel::READ_AHEAD;
use super::decode::MessageDecoder;
use super::{
    ByteStream, Control, FORCED_CLOSE_TIME, FrameSplitter, LINGER, OpCode, OutgoingFrame, STALL_TIME,
    SocketArrival, SocketFault, SocketFraming, UpgradedStream, WebSocketChannel, WebSocketTraffic,
};
use crate::sched::{self, Nanos, Sleep, nanos, nanotime, within};

const READ_SIZE: usize = 16 << 10;
const FRAMES_PER_WRITE: usize = 64;
/// Nothing can preempt a driver, so it yields after this many reads, or writes.
const CALLS_PER_TURN: usize = 4;

/// The payload of the driver's own pings.
const PING: &[u8] = b"isoproc";
const NEVER: Nanos = Nanos::MAX;

/// The right to serve a channel. If it is dropped unused, the script hears that its connection was lost.
pub struct WebSocketDriver {
    pub channel: Arc<WebSocketChannel>,
    /// A peer that has been silent for half of this time is pinged, and after all of it is given up.
    pub idle_timeout: Option<Duration>,
    /// Is told how many bytes have been received, and not yet taken by the script.
    pub count_input: Box<dyn Fn(usize) + Send + Sync>,
}

impl Drop for WebSocketDriver {
    fn drop(&mut self) {
        self.channel.deliver(SocketArrival::Ended(Some(SocketFault::lost("the connection was lost"))));
    }
}

impl WebSocketDriver {
    /// Serves the socket until it has closed.
    pub async fn run(self, UpgradedStream { stream, early }: UpgradedStream) -> WebSocketTraffic {
        let mut socket = DrivenSocket {
            splitter: FrameSplitter::new(self.channel.limits.message),
            decoder: MessageDecoder::new(self.channel.role),
            driver: self,
            stream,
            writing: VecDeque::new(),
            written: 0,
            is_write_blocked: false,
            is_reading: true,
            has_sent_close: false,
            has_received_close: false,
            fault: None,
            last_heard: nanotime(),
            last_ping: 0,
            closing_since: NEVER,
            forced_close_at: NEVER,
            alarm: None,
            traffic: WebSocketTraffic::default(),
        };
        socket.receive(&early);
        drop(early);
        let lost = poll_fn(|cx| socket.poll(cx)).await.err();
        let DrivenSocket { driver, mut stream, fault, mut traffic, .. } = socket;
        let is_reachable = lost.is_none();
        let fault = fault.or(lost);
        traffic.limit = fault.as_ref().and_then(|fault| fault.limit);
        driver.channel.deliver(SocketArrival::Ended(fault));
        if is_reachable {
            let linger = async {
                stream.close().await?;
                let mut buffer = vec![0; READ_SIZE];
                while stream.read(&mut buffer).await? > 0 {
                    sched::yield_now().await;
                }
                io::Result::Ok(())
            };
            Box::pin(within(LINGER, linger)).await;
        }
        traffic
    }
}

struct DrivenSocket {
    driver: WebSocketDriver,
    stream: Pin<Box<dyn ByteStream>>,
    splitter: FrameSplitter,
    decoder: MessageDecoder,
    /// The frames that are being written, of the first of which `written` bytes have been.
    writing: VecDeque<OutgoingFrame>,
    written: usize,
    is_write_blocked: bool,
    /// False while the script is too far behind for more to be read.
    is_reading: bool,
    /// Whether a Close frame has joined `writing`.
    has_sent_close: bool,
    has_received_close: bool,
    /// Once this is set, input is discarded.
    fault: Option<SocketFault>,
    /// When the peer last sent bytes, or made room for some.
    last_heard: Nanos,
    last_ping: Nanos,
    /// When closing began, or last made progress.
    closing_since: Nanos,
    forced_close_at: Nanos,
    alarm: Option<Sleep>,
    traffic: WebSocketTraffic,
}

/// What the channel's state calls for.
struct ChannelStatus {
    has_more_frames: bool,
    is_closing: bool,
    is_abandoned: bool,
    wants_flush_report: bool,
    inbox_size: usize,
}

impl DrivenSocket {
    /// Is ready when the protocol is over, or with an error when the peer cannot be reached.
    fn poll(&mut self, cx: &mut Context) -> Poll<Result<(), SocketFault>> {
        let now = nanotime();
        let mut status = self.sync_with_channel(cx, now);
        let is_flushed = self.poll_write(cx, now).map_err(SocketFault::lost)?.is_ready();
        if is_flushed && status.has_more_frames {
            cx.waker().wake_by_ref();
        } else if is_flushed {
            if status.wants_flush_report {
                self.report_flush();
            }
            if status.is_abandoned
                || (self.has_sent_close && (self.has_received_close || self.fault.is_some()))
            {
                return Poll::Ready(Ok(()));
            }
        }
        let is_reading = status.inbox_size < READ_AHEAD && !self.has_received_close;
        if !std::mem::replace(&mut self.is_reading, is_reading) && is_reading {
            self.last_heard = now;
        }
        let outcome = if is_reading { self.read(cx, now, &mut status.inbox_size) } else { Ok(()) };
        (self.driver.count_input)(status.inbox_size + self.splitter.incomplete_length());
        outcome?;
        if status.is_closing || self.has_received_close {
            self.closing_since = self.closing_since.min(now);
        }
        self.poll_deadlines(cx, now).map(Err)
    }

    /// Takes frames to write and requests to close from the channel, and has it wake this G at its next change.
    fn sync_with_channel(&mut self, cx: &Context, now: Nanos) -> ChannelStatus {
        let channel = &self.driver.channel;
        let mut state = channel.lock();
        let _dropped_unlocked = state.driver.replace(cx.waker().clone());
        let new_fault = state.fault.as_ref().filter(|_| self.fault.is_none()).cloned();
        let cause = state.cause.take();
        if let Some(cause) = cause.filter(|_| !state.is_outbox_closed) {
            state.outbox.push_back(cause.to_frame(channel.role));
            state.is_outbox_closed = true;
        }
        state.take_frames(&mut self.writing, FRAMES_PER_WRITE);
        let status = ChannelStatus {
            has_more_frames: !state.outbox.is_empty(),
            is_closing: state.is_outbox_closed,
            is_abandoned: state.is_abandoned,
            wants_flush_report: state.wants_flush_report,
            inbox_size: state.inbox_size,
        };
        drop(state);
        if let Some(fault) = new_fault {
            self.fail(fault);
        }
        self.has_sent_close |= self.writing.back().is_some_and(|frame| frame.is_close);
        if let Some(fault) = self.fault.as_ref().filter(|_| !self.has_sent_close) {
            self.writing.push_back(OutgoingFrame::close(
                self.driver.channel.role,
                fault.code,
                &fault.message,
            ));
            self.has_sent_close = true;
        }
        if cause.is_some() || self.fault.is_some() {
            self.forced_close_at = self.forced_close_at.min(now + nanos(FORCED_CLOSE_TIME));
        }
        status
    }

    fn poll_write(&mut self, cx: &mut Context, now: Nanos) -> Poll<io::Result<()>> {
        for _ in 0..CALLS_PER_TURN {
            if self.writing.is_empty() {
                self.writing.shrink_to(1);
                return self.stream.as_mut().poll_flush(cx);
            }
            let mut parts = [IoSlice::new(&[]); FRAMES_PER_WRITE];
            let count = self.writing.len().min(FRAMES_PER_WRITE);
            parts
                .iter_mut()
                .zip(&self.writing)
                .for_each(|(part, frame)| *part = IoSlice::new(frame.as_bytes()));
            parts[0].advance(self.written);
            let was_blocked = std::mem::replace(&mut self.is_write_blocked, true);
            let size = ready!(self.stream.as_mut().poll_write_vectored(cx, &parts[..count]))?;
            self.is_write_blocked = false;
            if size == 0 {
                return Poll::Ready(Err(io::ErrorKind::WriteZero.into()));
            }
            if was_blocked {
                self.last_heard = now;
                self.closing_since = self.closing_since.max(now);
            }
            self.note_written(size);
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    fn note_written(&mut self, size: usize) {
        self.traffic.bytes_sent += size as u64;
        self.written += size;
        let mut data_length = 0;
        while let Some(frame) = self.writing.pop_front_if(|frame| frame.as_bytes().len() <= self.written) {
            self.written -= frame.as_bytes().len();
            data_length += frame.data_length;
        }
        self.driver.channel.lock().unsent -= data_length;
    }

    fn report_flush(&self) {
        let mut state = self.driver.channel.lock();
        if state.outbox.is_empty() {
            state.wants_flush_report = false;
            drop(state);
            self.driver.channel.deliver(SocketArrival::Flushed);
        }
    }

    /// Reads once. `inbox_size` is what the script has yet to take.
    fn read(&mut self, cx: &mut Context, now: Nanos, inbox_size: &mut usize) -> Result<(), SocketFault> {
        let mut buffer = [0; READ_SIZE];
        for calls in 1.. {
            match self.stream.as_mut().poll_read(cx, &mut buffer) {
                Poll::Pending => break,
                Poll::Ready(Ok(0)) => return Err(SocketFault::lost("the peer left without a Close frame")),
                Poll::Ready(Err(error)) => return Err(SocketFault::lost(error)),
                Poll::Ready(Ok(size)) => {
                    self.last_heard = now;
                    *inbox_size += self.receive(&buffer[..size]);
                }
            }
            // Input may call for a reply, or end the protocol.
            let is_urgent = self.has_received_close || (!self.writing.is_empty() && !self.is_write_blocked);
            if is_urgent || calls == CALLS_PER_TURN || *inbox_size > READ_SIZE {
                cx.waker().wake_by_ref();
                break;
            }
        }
        Ok(())
    }

    /// Acts on input. Returns about how many bytes that has given the script.
    fn receive(&mut self, bytes: &[u8]) -> usize {
        self.traffic.bytes_received += bytes.len() as u64;
        if self.fault.is_some() {
            return 0;
        }
        let size = self.splitter.incomplete_length() + bytes.len();
        let mut splitter = std::mem::replace(&mut self.splitter, FrameSplitter::new(0));
        let outcome = splitter.push(bytes, |header, frame| match self.driver.channel.framing {
            _ if self.has_received_close => Ok(()),
            SocketFraming::Messages => self.receive_part_of_message(frame, header.is_final),
            SocketFraming::Frames => self.pass_on(frame, header.opcode),
        });
        self.splitter = splitter;
        if let Err(fault) = outcome {
            self.fail(fault);
        }
        size - self.splitter.incomplete_length()
    }

    fn receive_part_of_message(&mut self, frame: &[u8], is_final: bool) -> Result<(), SocketFault> {
        let channel = &self.driver.channel;
        match self.decoder.decode(frame, is_final)? {
            Some(Message::Text(text)) => channel.deliver(SocketArrival::Text(text)),
            Some(Message::Binary(bytes)) => channel.deliver(SocketArrival::Binary(bytes)),
            Some(Message::Ping(payload)) => self.send_control(Control::Pong, &payload),
            Some(Message::Close(close)) => {
                self.has_received_close = true;
                let code = close.as_ref().map(|close| close.code.into());
                channel
                    .deliver(SocketArrival::Close(code, close.map(|close| close.reason).unwrap_or_default()));
            }
            Some(Message::Pong(_) | Message::Frame(_)) | None => {}
        }
        Ok(())
    }

    /// Gives the script a frame, unless that answers one of the driver's own pings.
    fn pass_on(&mut self, frame: &[u8], opcode: OpCode) -> Result<(), SocketFault> {
        self.has_received_close = opcode == OpCode::Control(Control::Close);
        let is_own_pong = opcode == OpCode::Control(Control::Pong)
            && self.decoder.decode(frame, true)? == Some(Message::Pong(PING.into()));
        if !is_own_pong {
            self.driver.channel.deliver(SocketArrival::Binary(Bytes::copy_from_slice(frame)));
        }
        Ok(())
    }

    /// Sends a ping or a pong ahead of the channel's queue. A peer that reads none gets only so many.
    fn send_control(&mut self, opcode: Control, payload: &[u8]) {
        if !self.has_sent_close && self.writing.len() < 4 * FRAMES_PER_WRITE {
            self.writing.push_back(OutgoingFrame::control(self.driver.channel.role, opcode, payload));
        }
    }

    fn fail(&mut self, fault: SocketFault) {
        self.splitter = FrameSplitter::new(0);
        self.decoder = MessageDecoder::new(self.driver.channel.role);
        self.fault.get_or_insert_with(|| fault.clone());
        self.driver.channel.fail(fault);
    }

    /// Sends a ping if one is due. Is ready when the peer has run out of time.
    fn poll_deadlines(&mut self, cx: &mut Context, now: Nanos) -> Poll<SocketFault> {
        let close_at = self.closing_since.saturating_add(nanos(STALL_TIME)).min(self.forced_close_at);
        let half = self.driver.idle_timeout.map_or(NEVER, |timeout| nanos(timeout) / 2);
        // The peer's time to answer counts from the ping, which this G may have been late to send.
        let is_pinged = self.last_ping > self.last_heard;
        let idle_at = self.last_ping.max(self.last_heard).saturating_add(half);
        if now >= close_at {
            return Poll::Ready(SocketFault::lost("the closing handshake was not finished in time"));
        }
        // While nothing is read, no answer can be heard. But a ping then still fails if the peer has gone.
        if now >= idle_at && is_pinged && self.is_reading {
            let fault = SocketFault::lost("the peer did not answer a ping");
            return Poll::Ready(SocketFault { limit: Some("idle_timeout"), ..fault });
        }
        if now >= idle_at {
            self.last_ping = now;
            self.send_control(Control::Ping, PING);
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        // Each message moves the deadline, so the alarm is set again only once it has gone off, or would be too late.
        let deadline = close_at.min(idle_at);
        let is_set =
            self.alarm.as_ref().is_some_and(|alarm| (now + 1..=deadline).contains(&alarm.deadline()));
        if !is_set && deadline != NEVER && self.alarm.insert(sched::sleep_until(deadline)).poll(cx).is_ready()
        {
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    }
}
