//! Making simple values, telling types apart, and converting between them.

use super::prelude::*;

#[unsafe(no_mangle)]
extern "C" fn napi_get_undefined(env: EnvArg, result: Out<NapiValue>) -> NapiStatus {
    env.scoped(|_, js| result.set(v8::undefined(js)))
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_null(env: EnvArg, result: Out<NapiValue>) -> NapiStatus {
    env.scoped(|_, js| result.set(v8::null(js)))
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_global(env: EnvArg, result: Out<NapiValue>) -> NapiStatus {
    env.scoped(|_, js| result.set(js.get_current_context().global(js)))
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_boolean(env: EnvArg, value: bool, result: Out<NapiValue>) -> NapiStatus {
    env.scoped(|_, js| result.set(v8::Boolean::new(js, value)))
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_value_bool(env: EnvArg, value: NapiValue, result: Out<bool>) -> NapiStatus {
    env.plain(|_| result.set(value.cast::<v8::Boolean>(NapiStatus::BooleanExpected)?.is_true()))
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_object(env: EnvArg, result: Out<NapiValue>) -> NapiStatus {
    env.scoped(|_, js| result.set(v8::Object::new(js)))
}

#[unsafe(no_mangle)]
extern "C" fn node_api_create_object_with_properties(
    env: EnvArg,
    prototype: NapiValue,
    names: In<NapiValue>,
    values: In<NapiValue>,
    count: usize,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scoped(|_, js| {
        let prototype = prototype.get().unwrap_or(v8::null(js).into());
        if !prototype.is_object() && !prototype.is_null() {
            return Err(NapiStatus::ObjectExpected);
        }
        let names: NapiResult<Vec<_>> =
            names.array(count)?.iter().map(|name| name.cast(NapiStatus::NameExpected)).collect();
        let values = super::calls::arguments(values, count)?;
        result.set(v8::Object::with_prototype_and_properties(js, prototype, &names?, &values))
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_array(env: EnvArg, result: Out<NapiValue>) -> NapiStatus {
    napi_create_array_with_length(env, 0, result)
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_array_with_length(
    env: EnvArg,
    length: usize,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scoped(|_, js| result.set(v8::Array::new(js, length as i32)))
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_array_length(env: EnvArg, value: NapiValue, result: Out<u32>) -> NapiStatus {
    env.plain(|_| result.set(value.cast::<v8::Array>(NapiStatus::ArrayExpected)?.length()))
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_date(env: EnvArg, time: f64, result: Out<NapiValue>) -> NapiStatus {
    env.scripted(|_, js| result.set(v8::Date::new(js, time).or_fail()?))
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_date_value(env: EnvArg, value: NapiValue, result: Out<f64>) -> NapiStatus {
    env.plain(|_| result.set(value.cast::<v8::Date>(NapiStatus::DateExpected)?.value_of()))
}

/// `napi_valuetype`.
#[repr(C)]
enum NapiType {
    Undefined,
    Null,
    Boolean,
    Number,
    String,
    Symbol,
    Object,
    Function,
    External,
    BigInt,
}

#[unsafe(no_mangle)]
extern "C" fn napi_typeof(env: EnvArg, value: NapiValue, result: Out<NapiType>) -> NapiStatus {
    env.plain(|_| {
        result.set(match value.get()? {
            value if value.is_number() => NapiType::Number,
            value if value.is_string() => NapiType::String,
            value if value.is_function() => NapiType::Function,
            value if value.is_external() => NapiType::External,
            value if value.is_object() => NapiType::Object,
            value if value.is_boolean() => NapiType::Boolean,
            value if value.is_undefined() => NapiType::Undefined,
            value if value.is_null() => NapiType::Null,
            value if value.is_symbol() => NapiType::Symbol,
            _ => NapiType::BigInt,
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_is_array(env: EnvArg, value: NapiValue, result: Out<bool>) -> NapiStatus {
    env.plain(|_| result.set(value.get()?.is_array()))
}

#[unsafe(no_mangle)]
extern "C" fn napi_is_date(env: EnvArg, value: NapiValue, result: Out<bool>) -> NapiStatus {
    env.plain(|_| result.set(value.get()?.is_date()))
}

#[unsafe(no_mangle)]
extern "C" fn napi_is_promise(env: EnvArg, value: NapiValue, result: Out<bool>) -> NapiStatus {
    env.plain(|_| result.set(value.get()?.is_promise()))
}

#[unsafe(no_mangle)]
extern "C" fn napi_strict_equals(
    env: EnvArg,
    left: NapiValue,
    right: NapiValue,
    result: Out<bool>,
) -> NapiStatus {
    env.plain(|_| result.set(left.get()?.strict_equals(right.get()?)))
}

#[unsafe(no_mangle)]
extern "C" fn napi_coerce_to_bool(env: EnvArg, value: NapiValue, result: Out<NapiValue>) -> NapiStatus {
    env.scoped(|_, js| result.set(value.get()?.to_boolean(js)))
}

#[unsafe(no_mangle)]
extern "C" fn napi_coerce_to_number(env: EnvArg, value: NapiValue, result: Out<NapiValue>) -> NapiStatus {
    env.scripted(|_, js| result.set(value.get()?.to_number(js).or_fail()?))
}

#[unsafe(no_mangle)]
extern "C" fn napi_coerce_to_object(env: EnvArg, value: NapiValue, result: Out<NapiValue>) -> NapiStatus {
    env.scripted(|_, js| result.set(value.get()?.to_object(js).or_fail()?))
}

#[unsafe(no_mangle)]
extern "C" fn napi_coerce_to_string(env: EnvArg, value: NapiValue, result: Out<NapiValue>) -> NapiStatus {
    env.scripted(|_, js| result.set(value.get()?.to_string(js).or_fail()?))
}
