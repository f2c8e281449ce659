//! Errors, the pending exception, and the status of the last call.

use std::io::Write;

use super::super::env::ErrorInfo;
use super::prelude::*;
use super::strings::name;
use crate::engine::native::key;
use crate::engine::realm::Realm;

type ErrorMaker = for<'s> fn(&Js<'s, '_>, v8::Local<v8::String>) -> Value<'s>;

fn new_error<'s>(
    js: &mut Js<'s, '_>,
    make: ErrorMaker,
    code: NapiValue,
    message: NapiValue,
) -> NapiResult<Value<'s>> {
    let error = make(js, message.cast(NapiStatus::StringExpected)?);
    if code.get().is_ok() {
        let code = code.cast::<v8::String>(NapiStatus::StringExpected)?;
        let key = key(js, "code").ok().or_fail()?;
        error.cast::<v8::Object>().create_data_property(js, key.into(), code.into());
    }
    Ok(error)
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_error(
    env: EnvArg,
    code: NapiValue,
    message: NapiValue,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scoped(|_, js| result.set(new_error(js, v8::Exception::error, code, message)?))
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_type_error(
    env: EnvArg,
    code: NapiValue,
    message: NapiValue,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scoped(|_, js| result.set(new_error(js, v8::Exception::type_error, code, message)?))
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_range_error(
    env: EnvArg,
    code: NapiValue,
    message: NapiValue,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scoped(|_, js| result.set(new_error(js, v8::Exception::range_error, code, message)?))
}

#[unsafe(no_mangle)]
extern "C" fn node_api_create_syntax_error(
    env: EnvArg,
    code: NapiValue,
    message: NapiValue,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scoped(|_, js| result.set(new_error(js, v8::Exception::syntax_error, code, message)?))
}

/// Unlike Node's, this succeeds while the isolate is stopping. C++ addons end the process if they cannot throw.
fn throw(env: &NapiEnv, js: &Js, error: Value) -> NapiResult {
    if env.exception.borrow().is_some() {
        return Err(NapiStatus::PendingException);
    }
    env.throw(js, error);
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn napi_throw(env: EnvArg, error: NapiValue) -> NapiStatus {
    env.scoped(|env, js| throw(env, js, error.get()?))
}

fn throw_new(env: EnvArg, make: ErrorMaker, code: In<u8>, message: In<u8>) -> NapiStatus {
    env.scoped(|env, js| {
        let code = if code.is_null() { NapiValue::NULL } else { name(js, code, AUTO_LENGTH)?.into() };
        let message = name(js, message, AUTO_LENGTH)?;
        let error = new_error(js, make, code, message.into())?;
        throw(env, js, error)
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_throw_error(env: EnvArg, code: In<u8>, message: In<u8>) -> NapiStatus {
    throw_new(env, v8::Exception::error, code, message)
}

#[unsafe(no_mangle)]
extern "C" fn napi_throw_type_error(env: EnvArg, code: In<u8>, message: In<u8>) -> NapiStatus {
    throw_new(env, v8::Exception::type_error, code, message)
}

#[unsafe(no_mangle)]
extern "C" fn napi_throw_range_error(env: EnvArg, code: In<u8>, message: In<u8>) -> NapiStatus {
    throw_new(env, v8::Exception::range_error, code, message)
}

#[unsafe(no_mangle)]
extern "C" fn node_api_throw_syntax_error(env: EnvArg, code: In<u8>, message: In<u8>) -> NapiStatus {
    throw_new(env, v8::Exception::syntax_error, code, message)
}

#[unsafe(no_mangle)]
extern "C" fn napi_is_error(env: EnvArg, value: NapiValue, result: Out<bool>) -> NapiStatus {
    env.plain(|_| result.set(value.get()?.is_native_error()))
}

#[unsafe(no_mangle)]
extern "C" fn napi_is_exception_pending(env: EnvArg, result: Out<bool>) -> NapiStatus {
    env.plain(|env| result.set(env.exception.borrow().is_some()))
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_and_clear_last_exception(env: EnvArg, result: Out<NapiValue>) -> NapiStatus {
    env.scoped(|env, js| {
        result.require()?;
        result.set(env.exception.take().map_or(v8::undefined(js).into(), |error| v8::Local::new(js, error)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_last_error_info(env: EnvArg, result: Out<*const ErrorInfo>) -> NapiStatus {
    let Some(env) = env.0 else { return NapiStatus::InvalidArg };
    let mut info = env.last_error.get();
    info.message = info.status.message().map_or(std::ptr::null(), |message| message.as_ptr());
    env.last_error.set(info);
    NapiStatus::of(result.set(env.last_error.as_ptr().cast_const()))
}

#[unsafe(no_mangle)]
extern "C" fn napi_fatal_exception(env: EnvArg, error: NapiValue) -> NapiStatus {
    env.scripted(|_, js| {
        let reported =
            Realm::of(js).call_builtin(js, "internal/errors/uncaught", "reportUncaught", error.get()?);
        reported.ok().map(drop).or_fail()
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_fatal_error(
    place: In<u8>,
    place_length: usize,
    message: In<u8>,
    message_length: usize,
) -> ! {
    let [place, message] = [place.text(place_length), message.text(message_length)]
        .map(|text| String::from_utf8_lossy(text.unwrap_or_default()));
    let _ = writeln!(std::io::stderr(), "FATAL ERROR: {place} {message}");
    std::process::abort()
}
