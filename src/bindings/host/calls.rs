//! The natives with which a module takes an embedder's calls, and reports what they returned or threw.

use super::{Host, JsString};
use crate::bindings::handler::{HandlerState, current_exchange};
use crate::dispatch::{EventKey, Exception, ScriptError};
use crate::engine::native::{Eternal, Js, Result};

/// The most UTF-16 units that are kept of each part of an exception.
const MAX_TEXT: usize = 16 << 10;

/// `hook` is called with `(key, name, arguments)` for each call of an export.
pub fn on_call(js: &mut Js, hook: v8::Local<v8::Function>) -> Result<()> {
    HandlerState::of(js)?.on_call.get_or_init(|| Eternal::new(js, hook));
    Ok(())
}

/// Answers a call. There is no `json` if the call threw. `is_last` closes the event too.
pub fn returned(js: &mut Js, key: EventKey, json: Option<JsString>, is_last: bool) -> Result<()> {
    let host = Host::of(js)?;
    let handler = HandlerState::of(js)?;
    let Some(exchange) = handler.dispatcher.exchange(key) else { return Ok(()) };
    let result = json.and_then(|json| host.copy(js, json));
    if json.is_some() && result.is_none() {
        exchange.set_script_error(ScriptError::ResultTooLarge);
    }
    if is_last {
        handler.close(key);
    }
    exchange.return_value(result);
    Ok(())
}

/// Records an exception for the event in whose asynchronous context the running code is.
pub fn threw(
    js: &mut Js,
    name: JsString,
    message: JsString,
    code: Option<JsString>,
    stack: Option<JsString>,
) -> Result<()> {
    let clip = |text: JsString| {
        let mut units = vec![0; text.length().min(MAX_TEXT)];
        text.write_v2(js, 0, &mut units, v8::WriteFlags::empty());
        String::from_utf16_lossy(&units)
    };
    let exception =
        Exception { name: clip(name), message: clip(message), code: code.map(clip), stack: stack.map(clip) };
    if let Some(exchange) = current_exchange(js) {
        exchange.set_script_error(ScriptError::Threw(Box::new(exception)));
    }
    Ok(())
}
