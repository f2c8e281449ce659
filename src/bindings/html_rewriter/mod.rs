//! `HTMLRewriter`, on lol_html.
//!
//! lol_html calls its handlers in the middle of parsing, and a script's handlers may be asynchronous. So each
//! piece of a document goes through two rewriters that have the same selectors. The first only lists the tokens
//! that handlers would get. JavaScript runs its handlers on those copies for as long as it likes, and lists their
//! edits. The second rewriter then meets the same tokens, and applies the edits. The two agree because lol_html
//! matches selectors against the input, whatever has been changed or removed.
//!
//! Rejected: a thread or a second stack for each document, on which lol_html could wait.

mod edits;
mod footprint;
mod passes;
mod rules;
mod tokens;
mod transform;

use std::sync::Mutex;

use edits::check_edit;
use rules::{Rule, check_selector};
use tokens::Token;
use transform::Transform;

use crate::engine::native::{Binding, BufferView, Bytes, Js, JsErrorClass, Resource, Result, Throw, natives};
use crate::program::Charged;

pub const BINDING: Binding = Binding {
    name: "html_rewriter",
    natives: natives! {
        "checkSelector" => check_selector(selector),
        "checkEdit" => check_edit(charset, action, text),
        "open" => open(rules, charset),
        "read" => read(transform, piece),
        "write" => write(transform, edits),
        "close" => close(transform),
    },
};

/// A document that is being rewritten. The slot is empty once the transform is closed or has failed.
type OpenTransform = Resource<Mutex<Option<Transform>>>;

fn open(js: &mut Js, rules: Vec<Rule>, charset: String) -> Result<OpenTransform> {
    Ok(Resource::new(Mutex::new(Some(Transform::new(js, &rules, &charset)?))))
}

/// The tokens of the next piece of the document, or of its end if there is no piece. `write` must follow.
fn read(js: &mut Js, handle: OpenTransform, piece: Option<BufferView>) -> Result<Vec<Token>> {
    step(&handle, |transform| transform.read(piece.as_ref().map(|piece| piece.bytes(js))))
}

/// The output for the piece that was read last.
fn write<'s>(
    js: &mut Js<'s, '_>,
    handle: OpenTransform,
    edits: v8::Local<'s, v8::Array>,
) -> Result<Charged<Bytes>> {
    let Charged(edits, _charge) = edits::from_array(js, edits)?;
    step(&handle, |transform| transform.write(edits))
}

fn close(_: &mut Js, handle: OpenTransform) -> Result<()> {
    handle.lock().unwrap().take();
    Ok(())
}

/// lol_html panics if it is used after an error, so a transform is put back only if the step succeeds.
fn step<T>(handle: &OpenTransform, body: impl FnOnce(&mut Transform) -> Result<T>) -> Result<T> {
    let transform = handle.lock().unwrap().take();
    let mut transform =
        transform.ok_or_else(|| Throw::error("ERR_INVALID_STATE", "The rewriter is closed"))?;
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| body(&mut transform)));
    let value = outcome.map_err(|_| parser_error("The parser has failed."))??;
    *handle.lock().unwrap() = Some(transform);
    Ok(value)
}

/// A parser error, worded as in Cloudflare Workers.
fn parser_error(reason: impl std::fmt::Display) -> Throw {
    Throw::new(JsErrorClass::Type, format!("Parser error: {reason}"))
}

fn encoding_of(charset: &str) -> Result<lol_html::AsciiCompatibleEncoding> {
    let encoding = encoding_rs::Encoding::for_label_no_replacement(charset.as_bytes());
    let encoding = encoding.ok_or_else(|| parser_error("Unknown character encoding has been provided."))?;
    lol_html::AsciiCompatibleEncoding::new(encoding)
        .ok_or_else(|| parser_error("Expected ASCII-compatible encoding."))
}
