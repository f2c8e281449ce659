//! Calls from JavaScript to an addon, and from an addon to JavaScript.

use super::prelude::*;
use super::strings::name;

pub type NapiCallback = unsafe extern "C" fn(*const NapiEnv, *const CallbackInfo) -> NapiValue;

/// What `napi_callback_info` points to.
pub struct CallbackInfo<'s> {
    arguments: v8::FunctionCallbackArguments<'s>,
    data: Opaque,
}

/// What one of an addon's functions calls.
struct CallTarget {
    env: *const NapiEnv,
    callback: NapiCallback,
    data: Opaque,
}

/// The data for a function whose callback is [`call_addon`]. It is freed with the function.
pub fn function_data<'s>(
    env: &NapiEnv,
    js: &mut Js<'s, '_>,
    callback: NapiCallback,
    data: Opaque,
) -> Value<'s> {
    unsafe extern "C" fn free(_: *const NapiEnv, target: Opaque, _: Opaque) {
        // SAFETY: the pointer came from `Box::into_raw`, and a finalizer runs once, when no call can come any more.
        drop(unsafe { Box::from_raw(target.0.cast::<CallTarget>()) });
    }
    let target = Box::into_raw(Box::new(CallTarget { env, callback, data })).cast();
    let external = v8::External::new(js, target).into();
    env.addons().finalize_with(js, external, Finalizer::new(env, Some(free), Opaque(target), Opaque::NULL));
    external
}

pub unsafe extern "C" fn call_addon(info: *const v8::FunctionCallbackInfo) {
    // SAFETY: V8 passes call information that stays valid until this returns.
    let info = unsafe { &*info };
    v8::callback_scope!(unsafe js, info);
    let arguments = v8::FunctionCallbackArguments::from_function_callback_info(info);
    // SAFETY: the data is from `function_data`. The running function keeps it alive, and its isolate keeps the environment.
    let (target, env) = unsafe {
        let target = &*arguments.data().cast::<v8::External>().value().cast::<CallTarget>();
        (target, &*target.env)
    };
    let call = CallbackInfo { arguments, data: target.data };
    // SAFETY: the addon gave this function to be called with its environment and a call's information.
    let returned = env.enter(js, || unsafe { (target.callback)(env, &raw const call) });
    if let Ok(Ok(value)) = returned.map(NapiValue::get) {
        v8::ReturnValue::from_function_callback_info(info).set(value);
    }
}

pub fn new_function<'s>(
    env: &NapiEnv,
    js: &mut Js<'s, '_>,
    callback: NapiCallback,
    data: Opaque,
) -> NapiResult<v8::Local<'s, v8::Function>> {
    let data = function_data(env, js, callback, data);
    v8::Function::builder_raw(call_addon).data(data).build(js).or_fail()
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_function(
    env: EnvArg,
    text: In<u8>,
    length: usize,
    callback: Option<NapiCallback>,
    data: Opaque,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scripted(|env, js| {
        let function = new_function(env, js, callback.ok_or(NapiStatus::InvalidArg)?, data)?;
        if !text.is_null() {
            function.set_name(name(js, text, length)?);
        }
        result.set(function)
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_cb_info(
    env: EnvArg,
    call: Option<&CallbackInfo>,
    count: Out<usize>,
    values: Out<NapiValue>,
    this: Out<NapiValue>,
    data: Out<Opaque>,
) -> NapiStatus {
    env.plain(|_| {
        let call = call.ok_or(NapiStatus::InvalidArg)?;
        if values.is_wanted() {
            for (index, place) in (0..).zip(values.array(count.initial()?)?) {
                place.write(call.arguments.get(index).into());
            }
        }
        count.set_if_wanted(call.arguments.length() as usize);
        this.set_if_wanted(call.arguments.this());
        data.set_if_wanted(call.data);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_new_target(
    env: EnvArg,
    call: Option<&CallbackInfo>,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.plain(|_| {
        let target = call.ok_or(NapiStatus::InvalidArg)?.arguments.new_target();
        result.set(if target.is_undefined() { NapiValue::NULL } else { target.into() })
    })
}

pub fn arguments<'s>(values: In<NapiValue>, count: usize) -> NapiResult<Vec<Value<'s>>> {
    values.array(count)?.iter().map(|value| value.get()).collect()
}

#[unsafe(no_mangle)]
pub extern "C" fn napi_call_function(
    env: EnvArg,
    this: NapiValue,
    function: NapiValue,
    count: usize,
    values: In<NapiValue>,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scripted(|_, js| {
        let function = function.cast::<v8::Function>(NapiStatus::InvalidArg)?;
        result.set_if_wanted(function.call(js, this.get()?, &arguments(values, count)?).or_fail()?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_new_instance(
    env: EnvArg,
    constructor: NapiValue,
    count: usize,
    values: In<NapiValue>,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scripted(|_, js| {
        let constructor = constructor.cast::<v8::Function>(NapiStatus::InvalidArg)?;
        result.set(constructor.new_instance(js, &arguments(values, count)?).or_fail()?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_instanceof(
    env: EnvArg,
    object: NapiValue,
    constructor: NapiValue,
    result: Out<bool>,
) -> NapiStatus {
    env.scripted(|env, js| {
        result.set(false)?;
        if !constructor.get()?.is_function() {
            env.throw_new(js, Throw::type_error("ERR_NAPI_CONS_FUNCTION", "Constructor must be a function"));
            return Err(NapiStatus::FunctionExpected);
        }
        result.set(object.get()?.instance_of(js, constructor.get()?.cast()).or_fail()?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_run_script(env: EnvArg, source: NapiValue, result: Out<NapiValue>) -> NapiStatus {
    env.scripted(|_, js| {
        let script = v8::Script::compile(js, source.cast(NapiStatus::StringExpected)?, None).or_fail()?;
        result.set(script.run(js).or_fail()?)
    })
}
