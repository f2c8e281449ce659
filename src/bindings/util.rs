//! What `node:util`, `node:assert` and a few small APIs ask of the engine and the system.

use super::os_error::describe;
use crate::engine::native::{Binding, Js, ObjectBuilder, Result, natives};

pub const BINDING: Binding = Binding {
    name: "util",
    natives: natives! {
        "callSites" => call_sites(count),
        "collectGarbage" => collect_garbage(),
        "frameSource" => frame_source(depth),
        "setPromiseHooks" => set_promise_hooks(init, before, after, settled),
        "systemErrors" => system_errors(),
    },
};

type LocalStackFrame<'s> = v8::Local<'s, v8::StackFrame>;

fn call_sites<'s>(js: &mut Js<'s, '_>, count: u16) -> Result<Vec<ObjectBuilder<'s>>> {
    frames(js, count).into_iter().map(|frame| call_site(js, frame)).collect()
}

fn call_site<'s>(js: &mut Js<'s, '_>, frame: LocalStackFrame<'s>) -> Result<ObjectBuilder<'s>> {
    let [function, script] = [frame.get_function_name(js), frame.get_script_name(js)]
        .map(|name| name.unwrap_or_else(|| v8::String::empty(js)));
    ObjectBuilder::new(js)
        .with(js, "functionName", function)?
        .with(js, "scriptId", frame.get_script_id().to_string())?
        .with(js, "scriptName", script)?
        .with(js, "lineNumber", frame.get_line_number())?
        .with(js, "columnNumber", frame.get_column())
}

/// The text of the script that a frame is in, as V8 compiled it, with the frame's line and column.
fn frame_source<'s>(
    js: &mut Js<'s, '_>,
    depth: u8,
) -> Result<Option<(v8::Local<'s, v8::String>, usize, usize)>> {
    let frame = frames(js, u16::from(depth) + 1).get(usize::from(depth)).copied();
    Ok(frame
        .and_then(|frame| Some((frame.get_script_source(js)?, frame.get_line_number(), frame.get_column()))))
}

/// The top `count` frames of the stack. The frames come from V8, so `Error.prepareStackTrace` and
/// `Error.stackTraceLimit` have no effect.
fn frames<'s>(js: &Js<'s, '_>, count: u16) -> Vec<LocalStackFrame<'s>> {
    let Some(stack) = v8::StackTrace::current_stack_trace(js, count.into()) else { return Vec::new() };
    (0..stack.get_frame_count()).filter_map(|index| stack.get_frame(js, index)).collect()
}

/// The global `gc` of `--expose-gc`.
fn collect_garbage(js: &mut Js) -> Result<()> {
    js.low_memory_notification();
    Ok(())
}

type PromiseHook<'s> = Option<v8::Local<'s, v8::Function>>;

fn set_promise_hooks(
    js: &mut Js,
    init: PromiseHook,
    before: PromiseHook,
    after: PromiseHook,
    settled: PromiseHook,
) -> Result<()> {
    js.set_promise_hooks(init, before, after, settled);
    Ok(())
}

fn system_errors(_: &mut Js) -> Result<Vec<(i32, &'static str, &'static str)>> {
    Ok((1..=255).filter_map(|errno| describe(errno).map(|(code, words)| (-errno, code, words))).collect())
}
