//! The natives behind service bindings: see `src/dispatch/services/` and `js/internal/services/`.
//!
//! `caller.rs` sends a call, `reply.rs` brings its response back, and `callee.rs` presents a call to the isolate that
//! answers it.

mod callee;
mod caller;
mod reply;

pub(super) use self::callee::present_call;
use self::callee::{note_exception, room_for_value};
use self::caller::send;
pub(super) use self::reply::StreamedReply;
use self::reply::{forward_reply, read, relay};
use crate::engine::native::{Binding, natives};

pub const BINDING: Binding = Binding {
    name: "services",
    natives: natives! {
        "send" => send(index, member, head, body, length, done),
        "relay" => relay(body, done),
        "read" => read(body, done),
        "forward" => forward_reply(body, pipe, length, done),
        "noteException" => note_exception(key),
        "roomForValue" => room_for_value(json),
    },
};

/// A whole body of ASCII up to this length crosses as a string, which V8 makes and collects far faster than a buffer.
const MAX_TEXT: usize = 32 << 10;
