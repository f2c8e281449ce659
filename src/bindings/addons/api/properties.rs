//! Reading, writing and listing the properties of objects.

use v8::PropertyFilter;

use super::prelude::*;
use super::strings::name;

/// Runs `body` on a value, which is converted to an object first.
fn on_object(
    env: EnvArg,
    object: NapiValue,
    body: impl FnOnce(&mut Js, v8::Local<v8::Object>) -> NapiResult,
) -> NapiStatus {
    let mut is_object = true;
    let status = env.scripted(|_, js| {
        let object = object.get()?.to_object(js);
        is_object = object.is_some();
        body(js, object.or_fail()?)
    });
    // The conversion of `null` or `undefined` has thrown too, and that exception stays pending.
    if is_object { status } else { env.plain(|_| Err(NapiStatus::ObjectExpected)) }
}

#[unsafe(no_mangle)]
extern "C" fn napi_set_property(
    env: EnvArg,
    object: NapiValue,
    key: NapiValue,
    value: NapiValue,
) -> NapiStatus {
    on_object(env, object, |js, object| object.set(js, key.get()?, value.get()?).map(drop).or_fail())
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_property(
    env: EnvArg,
    object: NapiValue,
    key: NapiValue,
    result: Out<NapiValue>,
) -> NapiStatus {
    on_object(env, object, |js, object| result.set(object.get(js, key.get()?).or_fail()?))
}

#[unsafe(no_mangle)]
extern "C" fn napi_has_property(
    env: EnvArg,
    object: NapiValue,
    key: NapiValue,
    result: Out<bool>,
) -> NapiStatus {
    on_object(env, object, |js, object| result.set(object.has(js, key.get()?).or_fail()?))
}

#[unsafe(no_mangle)]
extern "C" fn napi_has_own_property(
    env: EnvArg,
    object: NapiValue,
    key: NapiValue,
    result: Out<bool>,
) -> NapiStatus {
    on_object(env, object, |js, object| {
        result.set(object.has_own_property(js, key.cast(NapiStatus::NameExpected)?).or_fail()?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_delete_property(
    env: EnvArg,
    object: NapiValue,
    key: NapiValue,
    result: Out<bool>,
) -> NapiStatus {
    on_object(env, object, |js, object| {
        object.delete(js, key.get()?).map(|is_gone| result.set_if_wanted(is_gone)).or_fail()
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_set_named_property(
    env: EnvArg,
    object: NapiValue,
    key: In<u8>,
    value: NapiValue,
) -> NapiStatus {
    on_object(env, object, |js, object| {
        object.set(js, name(js, key, AUTO_LENGTH)?.into(), value.get()?).map(drop).or_fail()
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_named_property(
    env: EnvArg,
    object: NapiValue,
    key: In<u8>,
    result: Out<NapiValue>,
) -> NapiStatus {
    on_object(env, object, |js, object| {
        result.set(object.get(js, name(js, key, AUTO_LENGTH)?.into()).or_fail()?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_has_named_property(
    env: EnvArg,
    object: NapiValue,
    key: In<u8>,
    result: Out<bool>,
) -> NapiStatus {
    on_object(env, object, |js, object| {
        result.set(object.has(js, name(js, key, AUTO_LENGTH)?.into()).or_fail()?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_set_element(env: EnvArg, object: NapiValue, index: u32, value: NapiValue) -> NapiStatus {
    on_object(env, object, |js, object| object.set_index(js, index, value.get()?).map(drop).or_fail())
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_element(
    env: EnvArg,
    object: NapiValue,
    index: u32,
    result: Out<NapiValue>,
) -> NapiStatus {
    on_object(env, object, |js, object| result.set(object.get_index(js, index).or_fail()?))
}

#[unsafe(no_mangle)]
extern "C" fn napi_has_element(env: EnvArg, object: NapiValue, index: u32, result: Out<bool>) -> NapiStatus {
    on_object(env, object, |js, object| result.set(object.has_index(js, index).or_fail()?))
}

#[unsafe(no_mangle)]
extern "C" fn napi_delete_element(
    env: EnvArg,
    object: NapiValue,
    index: u32,
    result: Out<bool>,
) -> NapiStatus {
    on_object(env, object, |js, object| {
        object.delete_index(js, index).map(|is_gone| result.set_if_wanted(is_gone)).or_fail()
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_prototype(env: EnvArg, object: NapiValue, result: Out<NapiValue>) -> NapiStatus {
    on_object(env, object, |js, object| result.set(object.get_prototype(js).or_fail()?))
}

#[unsafe(no_mangle)]
extern "C" fn node_api_set_prototype(env: EnvArg, object: NapiValue, prototype: NapiValue) -> NapiStatus {
    on_object(env, object, |js, object| object.set_prototype(js, prototype.get()?).map(drop).or_fail())
}

#[unsafe(no_mangle)]
extern "C" fn napi_object_freeze(env: EnvArg, object: NapiValue) -> NapiStatus {
    on_object(env, object, |js, object| {
        object.set_integrity_level(js, v8::IntegrityLevel::Frozen).map(drop).or_fail()
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_object_seal(env: EnvArg, object: NapiValue) -> NapiStatus {
    on_object(env, object, |js, object| {
        object.set_integrity_level(js, v8::IntegrityLevel::Sealed).map(drop).or_fail()
    })
}

// The values of `napi_key_collection_mode` and `napi_key_conversion`.
const INCLUDE_PROTOTYPES: u32 = 0;
const OWN_ONLY: u32 = 1;
const KEEP_NUMBERS: u32 = 0;
const NUMBERS_TO_STRINGS: u32 = 1;

/// The bits of `napi_key_filter`, from the lowest.
const FILTERS: [PropertyFilter; 5] = [
    PropertyFilter::ONLY_WRITABLE,
    PropertyFilter::ONLY_ENUMERABLE,
    PropertyFilter::ONLY_CONFIGURABLE,
    PropertyFilter::SKIP_STRINGS,
    PropertyFilter::SKIP_SYMBOLS,
];
const ENUMERABLE_STRINGS: u32 = 0b10010;

#[unsafe(no_mangle)]
extern "C" fn napi_get_property_names(env: EnvArg, object: NapiValue, result: Out<NapiValue>) -> NapiStatus {
    napi_get_all_property_names(
        env,
        object,
        INCLUDE_PROTOTYPES,
        ENUMERABLE_STRINGS,
        NUMBERS_TO_STRINGS,
        result,
    )
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_all_property_names(
    env: EnvArg,
    object: NapiValue,
    mode: u32,
    filter: u32,
    conversion: u32,
    result: Out<NapiValue>,
) -> NapiStatus {
    on_object(env, object, |js, object| {
        let chosen = (0..).zip(FILTERS).filter(|(bit, _)| filter & (1 << bit) != 0);
        let options = v8::GetPropertyNamesArgs {
            mode: match mode {
                INCLUDE_PROTOTYPES => v8::KeyCollectionMode::IncludePrototypes,
                OWN_ONLY => v8::KeyCollectionMode::OwnOnly,
                _ => return Err(NapiStatus::InvalidArg),
            },
            property_filter: chosen.fold(PropertyFilter::ALL_PROPERTIES, |all, (_, filter)| all | filter),
            index_filter: v8::IndexFilter::IncludeIndices,
            key_conversion: match conversion {
                KEEP_NUMBERS => v8::KeyConversionMode::KeepNumbers,
                NUMBERS_TO_STRINGS => v8::KeyConversionMode::ConvertToString,
                _ => return Err(NapiStatus::InvalidArg),
            },
        };
        result.set(object.get_property_names(js, options).or_fail()?)
    })
}
