//! The natives of `js/internal/websocket/`. A socket is named by a number, and one that has ended is ignored.

mod buffers;
mod open;
mod send;
mod sockets;

use open::{accept, accept_key, adopt, new_key};
use send::{abandon, buffered_amount, close, fail_if_over_buffer, has_room, send, send_frames};
use sockets::{discard, set_reading};

use crate::engine::native::{Binding, natives};

pub const BINDING: Binding = Binding {
    name: "websocket",
    natives: natives! {
        "newKey" => new_key(),
        "acceptKey" => accept_key(key),
        "adopt" => adopt(body, on_arrival),
        "accept" => accept(key, headers, passes_frames, idle_timeout, on_arrival),
        "setReading" => set_reading(id, is_reading),
        "send" => send(id, data),
        "sendFrames" => send_frames(id, chunks),
        "hasRoom" => has_room(id),
        "bufferedAmount" => buffered_amount(id),
        "failIfOverBuffer" => fail_if_over_buffer(id, bytes),
        "close" => close(id, code, reason),
        "abandon" => abandon(id),
        "discard" => discard(id),
    },
};
