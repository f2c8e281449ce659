//! Handle scopes, and asynchronous contexts.
//!
//! An addon has no loop of its own here, so every call that it makes is inside a callback of ours, after which ticks and
//! microtasks run. A callback scope therefore only sets the context.

use super::super::env::OpenScope;
use super::calls::napi_call_function;
use super::prelude::*;

/// `napi_handle_scope` and its escapable kind: how many scopes are open, counting this one.
type ScopeDepth = usize;

fn open(env: &NapiEnv, js: &mut Js, escape_slot: Option<NapiValue>, result: Out<ScopeDepth>) -> NapiResult {
    result.require()?;
    let isolate: &mut v8::Isolate = js;
    // SAFETY: the lifetime only keeps the isolate from being used meanwhile, which is what the addon opens the scope for.
    // V8 needs scopes to be closed in order: `napi_close_handle_scope` and `NapiEnv::enter` check that.
    let isolate: &'static mut v8::Isolate = unsafe { &mut *std::ptr::from_mut(isolate) };
    let mut scope = Box::pin(v8::HandleScope::new(isolate));
    scope.as_mut().init();
    let mut scopes = env.handle_scopes.borrow_mut();
    scopes.push(OpenScope { _scope: scope, escape_slot });
    result.set(scopes.len())
}

#[unsafe(no_mangle)]
extern "C" fn napi_open_handle_scope(env: EnvArg, result: Out<ScopeDepth>) -> NapiStatus {
    env.scoped(|env, js| open(env, js, None, result))
}

#[unsafe(no_mangle)]
extern "C" fn napi_open_escapable_handle_scope(env: EnvArg, result: Out<ScopeDepth>) -> NapiStatus {
    env.scoped(|env, js| {
        let slot = v8::Local::new(js, v8::undefined(js));
        open(env, js, Some(slot.into()), result)
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_close_handle_scope(env: EnvArg, depth: ScopeDepth) -> NapiStatus {
    env.plain(|env| {
        let mut scopes = env.handle_scopes.borrow_mut();
        match depth {
            0 => Err(NapiStatus::InvalidArg),
            _ if depth != scopes.len() => Err(NapiStatus::HandleScopeMismatch),
            _ => scopes.pop().map(drop).or_fail(),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_close_escapable_handle_scope(env: EnvArg, depth: ScopeDepth) -> NapiStatus {
    napi_close_handle_scope(env, depth)
}

#[unsafe(no_mangle)]
extern "C" fn napi_escape_handle(
    env: EnvArg,
    depth: ScopeDepth,
    value: NapiValue,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.plain(|env| {
        let value = value.get()?;
        let mut scopes = env.handle_scopes.borrow_mut();
        let scope = scopes.get_mut(depth.wrapping_sub(1)).ok_or(NapiStatus::InvalidArg)?;
        let slot = scope.escape_slot.take().ok_or(NapiStatus::EscapeCalledTwice)?;
        // SAFETY: the slot was made for this, in a scope that is still open.
        unsafe { slot.overwrite(value) };
        result.set(slot)
    })
}

/// A reference to the current asynchronous context.
fn save_context(env: &NapiEnv, js: &mut Js) -> NapiRef {
    let context = js.get_continuation_preserved_embedder_data();
    env.addons().lifetimes.add(js, context, 1, None)
}

fn enter_context(env: &NapiEnv, js: &mut Js, context: NapiRef) -> NapiResult {
    if context != NapiRef::NULL {
        let context = env.addons().lifetimes.value(js, context)?.or_fail()?;
        js.set_continuation_preserved_embedder_data(context);
    }
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn napi_async_init(
    env: EnvArg,
    _resource: NapiValue,
    name: NapiValue,
    result: Out<NapiRef>,
) -> NapiStatus {
    env.scoped(|env, js| {
        name.get().and(result.require())?;
        result.set(save_context(env, js))
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_async_destroy(env: EnvArg, context: NapiRef) -> NapiStatus {
    env.plain(|env| env.addons().lifetimes.remove(context))
}

/// A `napi_callback_scope` is a reference to the context outside it.
#[unsafe(no_mangle)]
extern "C" fn napi_open_callback_scope(
    env: EnvArg,
    _resource: NapiValue,
    context: NapiRef,
    result: Out<NapiRef>,
) -> NapiStatus {
    env.scoped(|env, js| {
        result.require()?;
        result.set(save_context(env, js))?;
        enter_context(env, js, context)
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_close_callback_scope(env: EnvArg, outer: NapiRef) -> NapiStatus {
    env.scoped(|env, js| {
        enter_context(env, js, outer).map_err(|_| NapiStatus::CallbackScopeMismatch)?;
        env.addons().lifetimes.remove(outer)
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_make_callback(
    env: EnvArg,
    context: NapiRef,
    this: NapiValue,
    function: NapiValue,
    count: usize,
    values: In<NapiValue>,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scoped(|own, js| {
        let outer = js.get_continuation_preserved_embedder_data();
        enter_context(own, js, context)?;
        let status = napi_call_function(env, this, function, count, values, result);
        js.set_continuation_preserved_embedder_data(outer);
        if status == NapiStatus::Ok { Ok(()) } else { Err(status) }
    })
}
