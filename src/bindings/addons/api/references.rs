//! References, finalizers, externals, and the promises that an addon settles later.

use super::super::lifetimes::{FinalizerId, can_be_collected};
use super::prelude::*;

#[unsafe(no_mangle)]
extern "C" fn napi_create_reference(
    env: EnvArg,
    value: NapiValue,
    count: u32,
    result: Out<NapiRef>,
) -> NapiStatus {
    env.scoped(|env, js| {
        result.require()?;
        if env.version < 10 && !can_be_collected(value.get()?) {
            return Err(NapiStatus::InvalidArg);
        }
        result.set(env.addons().lifetimes.add(js, value.get()?, count, None))
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_delete_reference(env: EnvArg, reference: NapiRef) -> NapiStatus {
    env.plain(|env| env.addons().lifetimes.remove(reference))
}

#[unsafe(no_mangle)]
extern "C" fn napi_reference_ref(env: EnvArg, reference: NapiRef, result: Out<u32>) -> NapiStatus {
    env.scoped(|env, js| {
        env.addons().lifetimes.adjust(js, reference, 1).map(|count| result.set_if_wanted(count))
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_reference_unref(env: EnvArg, reference: NapiRef, result: Out<u32>) -> NapiStatus {
    env.scoped(|env, js| {
        env.addons().lifetimes.adjust(js, reference, -1).map(|count| result.set_if_wanted(count))
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_reference_value(
    env: EnvArg,
    reference: NapiRef,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scoped(|env, js| {
        result.set(env.addons().lifetimes.value(js, reference)?.map_or(NapiValue::NULL, NapiValue::from))
    })
}

/// Ties the finalizer to the object, and makes a weak reference to the object if the addon wants one.
pub fn add_finalizer(
    js: &mut Js,
    object: v8::Local<v8::Object>,
    finalizer: Finalizer,
    result: Out<NapiRef>,
) -> FinalizerId {
    let addons = finalizer.env().addons();
    let id = addons.finalize_with(js, object.into(), finalizer);
    if result.is_wanted() {
        result.set_if_wanted(addons.lifetimes.add(js, object.into(), 0, Some(id)));
    }
    id
}

#[unsafe(no_mangle)]
extern "C" fn napi_add_finalizer(
    env: EnvArg,
    object: NapiValue,
    data: Opaque,
    finalize: Option<NapiFinalize>,
    hint: Opaque,
    result: Out<NapiRef>,
) -> NapiStatus {
    env.scoped(|env, js| {
        finalize.ok_or(NapiStatus::InvalidArg)?;
        add_finalizer(
            js,
            object.cast(NapiStatus::InvalidArg)?,
            Finalizer::new(env, finalize, data, hint),
            result,
        );
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn node_api_post_finalizer(
    env: EnvArg,
    finalize: Option<NapiFinalize>,
    data: Opaque,
    hint: Opaque,
) -> NapiStatus {
    env.plain(|env| {
        let id = env.addons().finalize_later(Finalizer::new(env, finalize, data, hint));
        env.addons().jobs.post(move |js, addons| addons.finalize(js, id));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_external(
    env: EnvArg,
    data: Opaque,
    finalize: Option<NapiFinalize>,
    hint: Opaque,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scoped(|env, js| {
        let id = env.addons().finalize_later(Finalizer::new(env, finalize, data, hint));
        let external = v8::External::new(js, std::ptr::without_provenance_mut(id));
        env.addons().finalize_after(js, external.into(), id);
        result.set(external)
    })
}

/// An external holds the number of its finalizer, which has the addon's pointer and the external's type tag.
pub fn id_of_external(value: NapiValue) -> NapiResult<FinalizerId> {
    Ok(value.cast::<v8::External>(NapiStatus::InvalidArg)?.value().addr())
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_value_external(env: EnvArg, value: NapiValue, result: Out<Opaque>) -> NapiStatus {
    env.plain(|env| {
        result.set(env.addons().lifetimes.data_of(id_of_external(value)?).ok_or(NapiStatus::InvalidArg)?)
    })
}

/// A `napi_deferred` is a reference to the promise's resolver.
#[unsafe(no_mangle)]
extern "C" fn napi_create_promise(
    env: EnvArg,
    deferred: Out<NapiRef>,
    promise: Out<NapiValue>,
) -> NapiStatus {
    env.scripted(|env, js| {
        deferred.require()?;
        let resolver = v8::PromiseResolver::new(js).or_fail()?;
        promise.set(resolver.get_promise(js))?;
        deferred.set(env.addons().lifetimes.add(js, resolver.into(), 1, None))
    })
}

fn take_resolver<'s>(
    env: &NapiEnv,
    js: &mut Js<'s, '_>,
    deferred: NapiRef,
) -> NapiResult<v8::Local<'s, v8::PromiseResolver>> {
    let lifetimes = &env.addons().lifetimes;
    let resolver =
        lifetimes.value(js, deferred)?.filter(|value| value.is_promise()).ok_or(NapiStatus::InvalidArg)?;
    lifetimes.remove(deferred)?;
    // SAFETY: to V8, a resolver is its promise.
    Ok(unsafe { std::mem::transmute::<Value<'s>, v8::Local<'s, v8::PromiseResolver>>(resolver) })
}

#[unsafe(no_mangle)]
extern "C" fn napi_resolve_deferred(env: EnvArg, deferred: NapiRef, value: NapiValue) -> NapiStatus {
    env.scripted(|env, js| take_resolver(env, js, deferred)?.resolve(js, value.get()?).map(drop).or_fail())
}

#[unsafe(no_mangle)]
extern "C" fn napi_reject_deferred(env: EnvArg, deferred: NapiRef, reason: NapiValue) -> NapiStatus {
    env.scripted(|env, js| take_resolver(env, js, deferred)?.reject(js, reason.get()?).map(drop).or_fail())
}
