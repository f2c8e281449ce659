//! Carries a body from one G to another. Small writes are joined, and a writer that is far ahead waits.

use std::future::poll_fn;
use std::mem;
use std::task::{Context, Poll, Waker};

use super::HttpError;
use crate::sched::{self, UnstoppableMutex, Wait};

/// How many unread bytes make the writer wait.
const HIGH_WATER: usize = 128 << 10;

/// The most that a script writes at once. See `PIECE` in `js/internal/fetch/pump.js`.
const PIECE: usize = 128 << 10;

#[derive(Default)]
pub struct Pipe(UnstoppableMutex<BodyPipeState>);

pub struct Chunk {
    pub bytes: Vec<u8>,
    pub is_last: bool,
}

#[derive(Default)]
struct BodyPipeState {
    bytes: Vec<u8>,
    /// How the writer ended the body. The reader gets this after the last bytes.
    end: Option<Result<(), HttpError>>,
    /// The most unread bytes that there may be, if the writer has stated the length of the body.
    capacity: Option<u64>,
    /// The reader has left.
    closed: bool,
    /// The reader has read since the last call of `has_moved`.
    moved: bool,
    reader: Option<Waker>,
    writer: Option<Waker>,
}

impl BodyPipeState {
    fn is_wanted(&self) -> bool {
        !self.closed && self.end.is_none()
    }

    fn is_complete(&self) -> bool {
        matches!(self.end, Some(Ok(())))
    }
}

impl Pipe {
    /// Returns whether more may be written without waiting for [`room`](Self::room).
    pub fn write(&self, bytes: impl AsRef<[u8]> + Into<Vec<u8>>) -> bool {
        self.tell_reader(|state| {
            if state.capacity.is_some_and(|most| (state.bytes.len() + bytes.as_ref().len()) as u64 > most) {
                state.end.get_or_insert(Err(HttpError::Aborted));
            }
            if !state.is_wanted() {
                return false;
            }
            if state.bytes.is_empty() {
                state.bytes = bytes.into();
            } else {
                state.bytes.extend_from_slice(bytes.as_ref());
            }
            state.bytes.len() < HIGH_WATER
        })
    }

    /// Like [`write`](Self::write), but aborts the body if the writer ignores backpressure, as a script that replaces
    /// builtins can.
    pub fn write_for_script(&self, bytes: &[u8]) -> bool {
        if bytes.len() > PIECE || self.0.lock().bytes.len() >= HIGH_WATER {
            self.end(Err(HttpError::Aborted));
        }
        self.write(bytes)
    }

    /// Aborts the body if the pipe would ever hold more than `length`, so that a short body can be charged as short.
    pub fn hold_at_most(&self, length: u64) {
        self.0.lock().capacity = Some(length);
    }

    /// Waits until more may be written. False if the reader has left, or the body has ended.
    pub async fn room(&self) -> bool {
        poll_fn(|cx| {
            let mut state = self.0.lock();
            if !state.is_wanted() || state.bytes.len() < HIGH_WATER {
                return Poll::Ready(state.is_wanted());
            }
            let _dropped_unlocked = state.writer.replace(cx.waker().clone());
            drop(state);
            sched::park(Wait::Io)
        })
        .await
    }

    /// Ends the body. Only the first call counts.
    pub fn end(&self, outcome: Result<(), HttpError>) {
        self.tell_reader(|state| _ = state.end.get_or_insert(outcome));
    }

    /// All that has been written since the last read.
    pub fn poll_read(&self, cx: &mut Context) -> Poll<Result<Chunk, HttpError>> {
        let mut state = self.0.lock();
        if state.bytes.is_empty() {
            match &mut state.end {
                Some(Ok(())) => {}
                Some(Err(error)) => return Poll::Ready(Err(mem::replace(error, HttpError::Aborted))),
                None => {
                    let _dropped_unlocked = state.reader.replace(cx.waker().clone());
                    drop(state);
                    return sched::park(Wait::Io);
                }
            }
        }
        drop(state);
        Poll::Ready(Ok(self.tell_writer(|state| {
            state.moved = true;
            Chunk { bytes: mem::take(&mut state.bytes), is_last: state.is_complete() }
        })))
    }

    /// All that is unread, if the writer has completed the body.
    pub fn take_if_complete(&self) -> Option<Vec<u8>> {
        self.0.with(|state| state.is_complete().then(|| mem::take(&mut state.bytes)))
    }

    /// Marks the reader as gone, after which writes are discarded.
    pub fn close(&self) {
        self.tell_writer(|state| state.closed = true);
    }

    /// Whether anything has been read since this was last asked.
    pub fn has_moved(&self) -> bool {
        mem::take(&mut self.0.lock().moved)
    }

    fn tell_reader<T>(&self, change: impl FnOnce(&mut BodyPipeState) -> T) -> T {
        self.update(|state| (change(state), state.reader.take()))
    }

    fn tell_writer<T>(&self, change: impl FnOnce(&mut BodyPipeState) -> T) -> T {
        self.update(|state| (change(state), state.writer.take()))
    }

    fn update<T>(&self, change: impl FnOnce(&mut BodyPipeState) -> (T, Option<Waker>)) -> T {
        let (result, waker) = change(&mut self.0.lock());
        if let Some(waker) = waker {
            waker.wake();
        }
        result
    }
}
