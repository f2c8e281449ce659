//! An isolate's WebSockets.
//!
//! The request that opens a socket stays open for as long as the socket does, like one whose response streams. So what
//! the socket's callbacks use and print is billed and logged as that request's. Each message renews its CPU limit.

use std::sync::Arc;

use super::{Dispatcher, DispatcherPhase, DispatcherState, unlock_with_progress};
use crate::dispatch::EventKey;
use crate::net::websocket::{CloseCause, WebSocketChannel};
use crate::sched::{Nanos, nanotime};

/// How an isolate uses WebSockets.
#[derive(Default)]
pub(super) struct WebSocketUse {
    /// How many of its open events are sockets.
    pub accepted: usize,
    /// When it last heard from any of them.
    pub last_heard: Nanos,
}

impl Dispatcher {
    /// Notes that a request is about to be answered with this socket.
    pub fn add_websocket(&self, key: EventKey, channel: &Arc<WebSocketChannel>) {
        let mut state = self.lock();
        if state.accounts.get(key).is_some_and(|open| open.websocket.replace(channel.clone()).is_none()) {
            state.websockets.accepted += 1;
        }
        let is_serving = matches!(state.phase, DispatcherPhase::Serving);
        drop(state);
        self.stop_sharing(key);
        if !is_serving {
            channel.close_because(CloseCause::RESTART);
        }
    }

    /// Counts a socket that the program has opened as a client, until the result is dropped.
    pub fn count_dialled_websocket(&self) -> Arc<()> {
        self.dialled_websockets.clone()
    }

    pub fn has_dialled_websockets(&self) -> bool {
        Arc::strong_count(&self.dialled_websockets) > 1
    }

    /// Like [`switch`](Self::switch), for a callback that handles a message or other news from a socket. If no event is
    /// charged, the caller must still call `switch` when the callback is over.
    pub fn start_websocket_callback(&self, opener: Option<EventKey>) -> Option<EventKey> {
        let clocks = self.own_clocks();
        let mut state = self.lock();
        state.accounts.switch(opener, clocks);
        state.accounts.renew_limit(clocks);
        state.websockets.last_heard = nanotime();
        let owner = state.accounts.owner();
        unlock_with_progress(state);
        owner
    }

    pub fn last_heard_from_websocket(&self) -> Nanos {
        self.lock().websockets.last_heard
    }

    /// How many events are queued or open, apart from sockets.
    pub fn requests(&self) -> usize {
        let state = self.lock();
        state.queue.len() + state.open_requests()
    }

    pub(super) fn close_websockets(&self, cause: CloseCause) {
        let channels: Vec<_> =
            self.lock().accounts.values().filter_map(|open| open.websocket.clone()).collect();
        channels.iter().for_each(|channel| channel.close_because(cause));
    }
}

impl DispatcherState {
    pub(super) fn open_requests(&self) -> usize {
        self.accounts.len() - self.websockets.accepted
    }
}
