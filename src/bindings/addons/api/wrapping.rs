//! Tying an addon's pointer, or a type tag, to an object.

use super::super::lifetimes::{FinalizerId, TypeTag};
use super::prelude::*;
use super::references::{add_finalizer, id_of_external};

/// The finalizer that holds the pointer which `napi_wrap` tied to the object.
fn wrapping(env: &NapiEnv, js: &mut Js, object: v8::Local<v8::Object>) -> Option<FinalizerId> {
    let id = object.get_private(js, env.addons().wrap_key.get(js))?;
    Some(id.try_cast::<v8::Number>().ok()?.value() as FinalizerId)
}

#[unsafe(no_mangle)]
extern "C" fn napi_wrap(
    env: EnvArg,
    object: NapiValue,
    data: Opaque,
    finalize: Option<NapiFinalize>,
    hint: Opaque,
    result: Out<NapiRef>,
) -> NapiStatus {
    env.scoped(|env, js| {
        let object = object.cast::<v8::Object>(NapiStatus::InvalidArg)?;
        if object.is_external()
            || wrapping(env, js, object).is_some()
            || (result.is_wanted() && finalize.is_none())
        {
            return Err(NapiStatus::InvalidArg);
        }
        let id = add_finalizer(js, object, Finalizer::new(env, finalize, data, hint), result);
        let id = v8::Number::new(js, id as f64);
        object.set_private(js, env.addons().wrap_key.get(js), id.into()).map(drop).or_fail()
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_unwrap(env: EnvArg, object: NapiValue, result: Out<Opaque>) -> NapiStatus {
    env.scoped(|env, js| {
        let id = wrapping(env, js, object.cast(NapiStatus::InvalidArg)?);
        result.set(id.and_then(|id| env.addons().lifetimes.data_of(id)).ok_or(NapiStatus::InvalidArg)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_remove_wrap(env: EnvArg, object: NapiValue, result: Out<Opaque>) -> NapiStatus {
    env.scoped(|env, js| {
        let (addons, object) = (env.addons(), object.cast(NapiStatus::InvalidArg)?);
        let id = wrapping(env, js, object).ok_or(NapiStatus::InvalidArg)?;
        result.set_if_wanted(addons.lifetimes.data_of(id).ok_or(NapiStatus::InvalidArg)?);
        // The entry stays, since the references to the object are cleared when it goes.
        addons.lifetimes.update(id, |pending| pending.finalizer.callback = None);
        object.delete_private(js, addons.wrap_key.get(js)).map(drop).or_fail()
    })
}

fn tag_of(env: &NapiEnv, js: &mut Js, value: NapiValue) -> NapiResult<Option<TypeTag>> {
    if let Ok(id) = id_of_external(value) {
        return env.addons().lifetimes.update(id, |pending| pending.tag).ok_or(NapiStatus::InvalidArg);
    }
    let object = value.get()?.to_object(js).or_fail()?;
    let tag = object.get_private(js, env.addons().tag_key.get(js)).or_fail()?;
    Ok(tag.try_cast::<v8::BigInt>().ok().map(|tag| {
        let mut words = TypeTag::default();
        tag.to_words_array(&mut words);
        words
    }))
}

#[unsafe(no_mangle)]
extern "C" fn napi_type_tag_object(env: EnvArg, value: NapiValue, tag: Option<&TypeTag>) -> NapiStatus {
    env.scripted(|env, js| {
        let object = value.cast::<v8::Object>(NapiStatus::ObjectExpected)?;
        let (Some(tag), None) = (tag, tag_of(env, js, value)?) else { return Err(NapiStatus::InvalidArg) };
        if let Ok(id) = id_of_external(value) {
            return env.addons().lifetimes.update(id, |pending| pending.tag = Some(*tag)).or_fail();
        }
        let tag = v8::BigInt::new_from_words(js, false, tag).or_fail()?;
        object.set_private(js, env.addons().tag_key.get(js), tag.into()).map(drop).or_fail()
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_check_object_type_tag(
    env: EnvArg,
    value: NapiValue,
    tag: Option<&TypeTag>,
    result: Out<bool>,
) -> NapiStatus {
    env.scripted(|env, js| {
        result.set(tag_of(env, js, value)?.as_ref() == Some(tag.ok_or(NapiStatus::InvalidArg)?))
    })
}
