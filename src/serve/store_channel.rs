//! The connection on which a worker process calls the supervisor's store.
//!
//! It is apart from the [`Link`](super::link::Link), so that large values cannot delay a heartbeat. A message is a list
//! of *parts*: JSON first, and then each value as bytes. Parts travel in frames of bounded size, and tenants take turns
//! frame by frame, so one tenant's large value delays another's call by little more than the socket's buffer. A
//! tenant's reads and its writes take turns likewise.
//!
//! | Bytes of a frame | Hold |
//! |---|---|
//! | 8 | The id of the call, which its answer repeats |
//! | 4 | The length of the part |
//! | 4 | Where in the part this frame's bytes go |
//! | 1 | Whether the part is the message's last |
//! | Up to `FRAME_BYTES` | As much of the part as fits |

use std::collections::{HashMap, VecDeque};
use std::future::poll_fn;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use futures_lite::future::or;
use futures_lite::io::BufReader;
use futures_lite::{AsyncReadExt, AsyncWriteExt};
use serde::{Deserialize, Serialize};

use super::socket;
use crate::net::TcpStream;
use crate::sched::{self, Nanos, UnstoppableMutex, Wait};
use crate::store::{
    KvCaller, KvEntry, KvOperation, KvWrite, MAX_KEYS_TO_GET, MAX_VALUE_BYTES, RoundRobin, StoreError,
    StoreResult,
};

const HEADER_BYTES: usize = 17;
const FRAME_BYTES: usize = 64 << 10;

pub type MessageParts = Vec<Vec<u8>>;

/// The messages of one lane arrive in order. An answer, and the message that abandons a read, use their call's lane.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Lane {
    pub tenant: Arc<str>,
    pub is_for_writes: bool,
}

pub struct StoreChannel {
    stream: TcpStream,
    /// An isolate's thread sends too, and must not be stopped while it holds this.
    outbox: UnstoppableMutex<Outbox>,
}

#[derive(Default)]
struct Outbox {
    messages: RoundRobin<OutgoingMessage, Lane>,
    writer: Option<Waker>,
    is_closed: bool,
}

struct OutgoingMessage {
    id: u64,
    parts: VecDeque<Vec<u8>>,
    /// How much of the first of `parts` has been sent.
    offset: usize,
    _held: Box<dyn Send>,
}

impl StoreChannel {
    pub fn new(socket: OwnedFd) -> io::Result<Self> {
        Ok(Self { stream: socket::stream(socket)?, outbox: UnstoppableMutex::default() })
    }

    /// Queues a message. `held` is dropped once the message has been sent, or the other side has gone.
    pub fn send(&self, lane: Lane, id: u64, parts: MessageParts, held: impl Send + 'static) {
        let message = OutgoingMessage { id, parts: parts.into(), offset: 0, _held: Box::new(held) };
        // A thread that was stopped between taking the waker and waking it would leave the writer asleep for good.
        sched::unstoppable(|| {
            let mut outbox = self.outbox.lock();
            if outbox.is_closed {
                return;
            }
            outbox.messages.push(lane, message);
            let writer = outbox.writer.take();
            drop(outbox);
            // Whatever else is ready to send a message goes first, so that one write carries them all.
            sched::without_hurry(|| writer.into_iter().for_each(Waker::wake));
        });
    }

    /// Sends and receives until the other side has gone, or breaks the protocol.
    pub async fn run(&self, on_message: impl FnMut(u64, MessageParts)) {
        let _ended = or(self.read_frames(on_message), self.write_frames()).await;
        let closed = Outbox { is_closed: true, ..Outbox::default() };
        let _dropped_unlocked = self.outbox.with(|outbox| std::mem::replace(outbox, closed));
    }

    async fn write_frames(&self) -> io::Result<()> {
        let mut stream = self.stream.clone();
        let mut frames = Vec::new();
        loop {
            poll_fn(|cx| self.poll_messages(cx.waker())).await;
            while frames.len() < FRAME_BYTES
                && let Some((lane, mut message)) = self.outbox.with(|outbox| outbox.messages.pop())
            {
                message.add_frame_to(&mut frames);
                if !message.parts.is_empty() {
                    self.outbox.lock().messages.put_back(lane, message);
                }
            }
            stream.write_all(&frames).await?;
            if frames.len() >= FRAME_BYTES {
                sched::yield_now().await;
            }
            frames.clear();
        }
    }

    fn poll_messages(&self, waker: &Waker) -> Poll<()> {
        let mut outbox = self.outbox.lock();
        if !outbox.messages.is_empty() {
            return Poll::Ready(());
        }
        outbox.writer.get_or_insert_with(|| waker.clone());
        sched::park(Wait::Message)
    }

    async fn read_frames(&self, mut on_message: impl FnMut(u64, MessageParts)) -> io::Result<()> {
        let mut stream = BufReader::with_capacity(FRAME_BYTES, self.stream.clone());
        let mut unfinished = HashMap::<u64, MessageParts>::new();
        let mut bytes_since_yield = 0;
        loop {
            let mut header = [0; HEADER_BYTES];
            stream.read_exact(&mut header).await?;
            let number = |at: usize, size: usize| {
                header[at..at + size].iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
            };
            let id = number(0, 8);
            let length = number(8, 4) as usize;
            let offset = number(12, 4) as usize;
            let is_last_part = number(16, 1) == 1;

            let mut parts = unfinished.remove(&id).unwrap_or_default();
            if length > MAX_VALUE_BYTES || offset > length || parts.len() > 2 + MAX_KEYS_TO_GET {
                return Err(io::ErrorKind::InvalidData.into());
            }
            if offset == 0 {
                parts.push(Vec::with_capacity(length));
            }
            let part =
                parts.last_mut().filter(|part| part.len() == offset).ok_or(io::ErrorKind::InvalidData)?;
            let end = length.min(offset + FRAME_BYTES);
            part.resize(end, 0);
            stream.read_exact(&mut part[offset..]).await?;
            if is_last_part && end == length {
                on_message(id, parts);
            } else {
                unfinished.insert(id, parts);
            }

            bytes_since_yield += HEADER_BYTES + end - offset;
            if bytes_since_yield >= FRAME_BYTES {
                bytes_since_yield = 0;
                sched::yield_now().await;
            }
        }
    }
}

impl OutgoingMessage {
    fn add_frame_to(&mut self, frames: &mut Vec<u8>) {
        let Some(part) = self.parts.front() else { return };
        let end = part.len().min(self.offset + FRAME_BYTES);
        frames.extend(self.id.to_be_bytes());
        frames.extend((part.len() as u32).to_be_bytes());
        frames.extend((self.offset as u32).to_be_bytes());
        frames.push((self.parts.len() == 1).into());
        frames.extend_from_slice(&part[self.offset..end]);
        self.offset = end;
        if end == part.len() {
            self.parts.pop_front();
            self.offset = 0;
        }
    }
}

/// The message that a worker process sends.
#[derive(Serialize, Deserialize)]
pub struct KvCall {
    pub caller: KvCaller,
    pub namespace: String,
    pub operation: KvOperation,
}

impl KvCall {
    pub fn lane(&self) -> Lane {
        Lane {
            tenant: self.caller.tenant.clone(),
            is_for_writes: matches!(self.operation, KvOperation::Write(_)),
        }
    }

    pub fn into_parts(mut self) -> MessageParts {
        let value = self.value().map(std::mem::take);
        [to_json(&self)].into_iter().chain(value).collect()
    }

    pub fn from_parts(parts: MessageParts) -> StoreResult<Self> {
        let mut parts = parts.into_iter();
        let mut call: Self = from_json(parts.next())?;
        if let Some(value) = call.value() {
            *value = parts.next().unwrap_or_default();
        }
        Ok(call)
    }

    fn value(&mut self) -> Option<&mut Vec<u8>> {
        match &mut self.operation {
            KvOperation::Write(KvWrite::Put(entry)) => Some(&mut entry.value),
            _ => None,
        }
    }
}

/// The message by which a worker process says that nobody awaits the read with the same id. That is still answered.
pub const ABANDON_READ: [Vec<u8>; 1] = [Vec::new()];

/// The empty values at the end of an answer are left out, so a list has none. The last part is `cpu`, the store's time
/// that the tenant is to be charged.
pub fn answer_into_parts(answer: StoreResult<Vec<KvEntry>>, cpu: Nanos) -> MessageParts {
    let json = to_json(&answer);
    let mut entries = answer.unwrap_or_default();
    while entries.pop_if(|entry| entry.value.is_empty()).is_some() {}
    [json]
        .into_iter()
        .chain(entries.into_iter().map(|entry| entry.value))
        .chain([cpu.to_be_bytes().into()])
        .collect()
}

/// Takes the last part off an answer.
pub fn take_cpu_time(parts: &mut MessageParts) -> Duration {
    Duration::from_nanos(parts.pop().and_then(|part| part.try_into().ok()).map_or(0, Nanos::from_be_bytes))
}

pub fn answer_from_parts(parts: MessageParts) -> StoreResult<Vec<KvEntry>> {
    let mut parts = parts.into_iter();
    let mut entries = from_json::<StoreResult<Vec<KvEntry>>>(parts.next())??;
    entries.iter_mut().zip(parts).for_each(|(entry, value)| entry.value = value);
    Ok(entries)
}

fn to_json(message: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(message).expect("calls and answers hold only text and numbers")
}

fn from_json<T: serde::de::DeserializeOwned>(part: Option<Vec<u8>>) -> StoreResult<T> {
    serde_json::from_slice(&part.unwrap_or_default())
        .map_err(|_| StoreError::Failed("a message between processes is malformed".into()))
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixStream;

    use futures_lite::StreamExt;

    use super::*;

    #[test]
    fn a_small_message_passes_a_large_one_unless_both_are_in_one_lane() {
        let large: Vec<u8> = (0..5 * FRAME_BYTES + 1).map(|index| (index % 251) as u8).collect();
        let messages = [
            (("a", true), vec![vec![], large, vec![2; FRAME_BYTES]]),
            (("a", true), vec![vec![3]]),
            (("b", true), vec![vec![4], vec![]]),
            (("a", false), vec![vec![5]]),
        ];
        let sent = messages.clone();
        let received = sched::Config::default().block_on(async move {
            let ends = <[_; 2]>::from(UnixStream::pair().unwrap());
            let [sender, receiver] = ends.map(|end| StoreChannel::new(end.into()).unwrap());
            for (id, ((tenant, is_for_writes), parts)) in (0..).zip(sent) {
                sender.send(Lane { tenant: tenant.into(), is_for_writes }, id, parts, ());
            }
            let (arrivals, arrived) = futures_channel::mpsc::unbounded();
            sched::spawn("sender", async move { sender.run(|_, _| {}).await });
            sched::spawn("receiver", async move {
                receiver.run(|id, parts| arrivals.unbounded_send((id, parts)).unwrap()).await;
            });
            arrived.take(4).collect::<Vec<_>>().await
        });
        assert!(received.unwrap() == [3, 2, 0, 1].map(|id| (id as u64, messages[id].1.clone())));
    }
}
