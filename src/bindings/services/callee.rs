//! A call, in the isolate that answers it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;

use http_body_util::Either;

use super::MAX_TEXT;
use crate::bindings::handler::HandlerState;
use crate::dispatch::{EventKey, Failure, Incoming, ServiceCall, Services};
use crate::engine::budget::{self, Budget};
use crate::engine::native::{IntoJs, Js, Result, Value, latin1};
use crate::engine::realm::{RealmState, state};
use crate::program::IsolateInfo;
use crate::sched::{Nanos, nanotime};

/// For how long after a call has come its timers are taken to be still working on it, and how many calls are kept.
const RECENT: Nanos = 500_000_000;
const MAX_RECENT: usize = 256;

/// A value that a call brings may take the receiver's memory limit divided by this. The estimate of its size is a low
/// one, and its text needs memory too.
const VALUE_PART: usize = 4;

/// The calls that the isolate has lately been given, and when. It is empty unless the isolate can make calls too.
#[derive(Default)]
struct RecentCalls(RefCell<VecDeque<(EventKey, Arc<ServiceCall>, Nanos)>>);

impl RealmState for RecentCalls {}

/// Converts a call to an `IncomingCall` (see `js/types/bindings/services.d.ts`), or to `undefined` if the callee can
/// treat it as any request. A method's arguments are taken out of `body` if they are short text.
pub fn present_call<'s>(
    js: &mut Js<'s, '_>,
    key: EventKey,
    call: &Arc<ServiceCall>,
    body: &mut Incoming,
) -> Result<Value<'s>> {
    if IsolateInfo::of(js).program.state.find::<Arc<Services>>().is_some() {
        let recent = state::<RecentCalls>(js);
        let mut recent = recent.0.borrow_mut();
        if recent.len() == MAX_RECENT {
            recent.pop_front();
        }
        recent.push_back((key, call.clone(), nanotime()));
    }
    if !call.needs_code() && call.binding.props.is_none() {
        return ().into_js(js);
    }
    let text = match body {
        Either::Right(body) if call.member.is_some() => body.take_whole_if(|bytes| {
            // `js/internal/services/messages.js` starts a message that is not plain JSON with a zero.
            bytes.len() <= MAX_TEXT && bytes.is_ascii() && bytes.first() != Some(&0)
        }),
        _ => None,
    };
    let text = text.map(|text| latin1(js, &text)).transpose()?;
    (call.binding.entrypoint.as_deref(), call.binding.props.as_deref(), call.member.as_deref(), text)
        .into_js(js)
}

/// The call whose event set up the running code, and has since closed. A cycle that passes through a timer would
/// otherwise start again at depth one each time round.
pub fn recent_call(js: &mut Js) -> Option<Arc<ServiceCall>> {
    let key = HandlerState::of(js).ok()?.current_event(js)?;
    let recent = state::<RecentCalls>(js);
    let recent = recent.0.borrow();
    let (_, call, at) = recent.iter().rfind(|(known, ..)| *known == key)?;
    (nanotime() - at <= RECENT).then(|| call.clone())
}

/// Records that a method has thrown. The exception itself is the body of the response.
pub fn note_exception(js: &mut Js, key: EventKey) -> Result<()> {
    if let Some(exchange) = HandlerState::of(js)?.dispatcher.exchange(key) {
        exchange.note_failure(Failure::EXCEPTION);
    }
    Ok(())
}

/// How many bytes of heap are left, once `json` has been parsed, for a value that another program has sent. The result
/// is negative if `json` must not be parsed.
pub fn room_for_value(js: &mut Js, json: v8::Local<v8::String>) -> Result<f64> {
    let Some(budget) = Budget::of(js) else { return Ok(f64::INFINITY) };
    Ok((budget.room() / VALUE_PART) as f64 - budget::least_json_size(js, json) as f64)
}
