//! Rewrites the frames of `error.stack`.
//!
//! V8 formats the stack as usual, and only the positions in that text are replaced. No builtin JavaScript takes
//! part, so it works when a script has changed the prototypes or has nearly used up its stack.

use std::fmt::Write;

use super::cache::Maps;
use crate::engine::contexts::ContextSlot;
use crate::engine::native::{Eternal, IntoJs, Js, Result, Throw, Value, caught, get, key};
use crate::engine::realm::{Realm, RealmState, state};
use crate::engine::v8_internals::callbacks::{MaybeValue, set_prepare_stack_trace_callback};

/// A longer stack is left as it is, since its copies here would count against no budget.
const MAX_STACK_LENGTH: usize = 1 << 20;
/// How many `(` a function's name may hold.
const MAX_PARENTHESES: usize = 8;
const FRAME_START: &str = "\n    at ";

struct Intrinsics {
    error_class: Eternal<v8::Object>,
    stack_getter: Eternal<v8::Function>,
    return_this: Eternal<v8::Function>,
}

impl RealmState for Intrinsics {}

/// Has V8 call `prepare_stack_trace` for this isolate's stacks. Does nothing after the first call.
pub fn install_callback(js: &mut Js) {
    let realm = Realm::of(js);
    if realm.find::<Intrinsics>().is_none()
        && let Ok(Ok(intrinsics)) = caught(js, find_intrinsics)
    {
        realm.insert(intrinsics);
        set_prepare_stack_trace_callback(js, prepare_stack_trace);
    }
    realm.resume_stopping(js);
}

fn find_intrinsics(js: &mut Js) -> Result<Intrinsics> {
    let error = v8::Exception::error(js, v8::String::empty(js)).try_cast::<v8::Object>();
    let error = error.map_err(|_| Throw::Pending)?;
    let descriptor = error.get_own_property_descriptor(js, key(js, "stack")?.into());
    let descriptor = descriptor.and_then(|descriptor| descriptor.try_cast().ok()).ok_or(Throw::Pending)?;
    let stack_getter = get(js, descriptor, "get")?;
    let error_class = get(js, error, "constructor")?;
    let return_this = |_: &mut Js, arguments: v8::FunctionCallbackArguments, mut result: v8::ReturnValue| {
        result.set(arguments.this().into());
    };
    let return_this = v8::Function::new(js, return_this).ok_or(Throw::Pending)?;
    Ok(Intrinsics {
        return_this: Eternal::new(js, return_this),
        error_class: Eternal::new(js, error_class),
        stack_getter: Eternal::new(js, stack_getter),
    })
}

extern "C" fn prepare_stack_trace<'s>(
    context: v8::Local<'s, v8::Context>,
    error: Value<'s>,
    frames: v8::Local<'s, v8::Array>,
) -> MaybeValue<'s> {
    v8::callback_scope!(unsafe js, context);
    format_stack(js, context, error, frames).map_err(|throw| throw.raise(js)).ok().into()
}

fn format_stack<'s>(
    js: &mut Js<'s, '_>,
    context: v8::Local<'s, v8::Context>,
    error: Value<'s>,
    frames: v8::Local<'s, v8::Array>,
) -> Result<Value<'s>> {
    let intrinsics = Realm::of(js).find::<Intrinsics>().expect("they are found before the callback is set");
    // Once it has a callback, V8 no longer calls `Error.prepareStackTrace` itself. As in Node, a context of
    // `node:vm` that has none uses the main context's.
    let own_class = ContextSlot::ErrorClass.get(js, context).map(|class| class.cast::<v8::Object>());
    for error_class in own_class.into_iter().chain([intrinsics.error_class.get(js)]) {
        let Ok(custom) = get::<Value>(js, error_class, "prepareStackTrace")?.try_cast::<v8::Function>()
        else {
            continue;
        };
        // After `Error.captureStackTrace(globalThis)`, `error` is V8's inner global object, which no script may
        // hold. V8 replaces it with `globalThis` when it is the receiver of a call.
        let error = intrinsics.return_this.get(js).call(js, error, &[]).ok_or(Throw::Pending)?;
        return custom.call(js, error_class.into(), &[error, frames.into()]).ok_or(Throw::Pending);
    }
    // Inside the callback, reading a stack gives V8's own format.
    let stack = intrinsics.stack_getter.get(js).call(js, error, &[]).ok_or(Throw::Pending)?;
    let text = stack.try_cast::<v8::String>().ok().filter(|text| text.length() <= MAX_STACK_LENGTH);
    match text.and_then(|text| rewrite(js, &text.to_rust_string_lossy(js), frames.length() as usize)) {
        Some(rewritten) => rewritten.into_js(js),
        None => Ok(stack),
    }
}

/// Maps the positions in `stack` to their sources. `None` if no frame has a source map.
/// Lines before the last `frame_count` are the message, whatever they say.
fn rewrite(js: &Js, stack: &str, frame_count: usize) -> Option<String> {
    let maps = state::<Maps>(js);
    let (start, _) = stack.rmatch_indices('\n').take(frame_count).last()?;
    let mut rewritten = String::with_capacity(stack.len());
    let mut copied = 0;
    let mut line_start = start;
    for line in stack[start + 1..].split('\n') {
        let frame_start = line_start + FRAME_START.len();
        line_start += 1 + line.len();
        let Some(frame) = line.strip_prefix(&FRAME_START[1..]).and_then(FrameText::parse) else { continue };
        let found = frame.name_starts().find_map(|at| Some((at, maps.map_of(js, &frame.head[at..])?)));
        let Some((name_start, Some(map))) = found else { continue };
        let Some(origin) = map.origin_of(frame.line, frame.column) else { continue };
        rewritten.push_str(&stack[copied..frame_start + name_start]);
        let [line, column] = [origin.line, origin.column].map(|index| u64::from(index) + 1);
        write!(rewritten, "{}:{line}:{column}", origin.file).ok()?;
        copied = line_start - usize::from(frame.is_parenthesized);
        if rewritten.len() > MAX_STACK_LENGTH {
            break;
        }
    }
    (copied > 0).then(|| rewritten + &stack[copied..])
}

/// One line of a stack, after `at`: `function (script:line:column)`, or `script:line:column` with or without `async ` before it.
struct FrameText<'a> {
    /// All that comes before the line number and its colon.
    head: &'a str,
    is_parenthesized: bool,
    /// Counted from zero, as `column` is.
    line: u32,
    column: u32,
}

impl<'a> FrameText<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let inner = text.strip_suffix(')');
        let (rest, column) = inner.unwrap_or(text).rsplit_once(':')?;
        let (head, line) = rest.rsplit_once(':')?;
        let [line, column] = [line, column].map(|number| number.parse::<u32>().ok()?.checked_sub(1));
        Some(Self { head, is_parenthesized: inner.is_some(), line: line?, column: column? })
    }

    /// The offsets in `head` where the script's name may start. A function's name and a path may both hold `(`.
    fn name_starts(&self) -> impl Iterator<Item = usize> {
        let bare = if self.head.starts_with("async ") { "async ".len() } else { 0 };
        let openings = self.head.match_indices('(').map(|(offset, _)| offset + 1);
        (!self.is_parenthesized).then_some(bare).into_iter().chain(openings.take(MAX_PARENTHESES))
    }
}
