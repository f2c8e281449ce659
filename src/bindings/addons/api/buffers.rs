//! ArrayBuffers, SharedArrayBuffers and Buffers.

use std::ffi::c_void;
use std::sync::Arc;

use super::super::jobs::JobQueue;
use super::super::lifetimes::FinalizerId;
use super::prelude::*;

type ArrayBuffer<'s> = v8::Local<'s, v8::ArrayBuffer>;

fn data_of(buffer: ArrayBuffer) -> Opaque {
    buffer.data().map_or(Opaque::NULL, |data| Opaque(data.as_ptr()))
}

/// V8 would end the isolate for a length that it cannot have.
fn check_length(env: &NapiEnv, js: &mut Js, length: usize) -> NapiResult {
    if length <= v8::TypedArray::MAX_BYTE_LENGTH {
        return Ok(());
    }
    Err(env.throw_new(
        js,
        Throw::range_error("ERR_BUFFER_TOO_LARGE", format!("Cannot create a buffer of {length} bytes")),
    ))
}

fn allocate<'s>(
    env: &NapiEnv,
    js: &mut Js<'s, '_>,
    length: usize,
    data: Out<Opaque>,
) -> NapiResult<ArrayBuffer<'s>> {
    // V8's own function would end the isolate for lack of memory, where the constructor throws.
    let length = v8::Number::new(js, length as f64);
    let view = env.addons().buffer_class.get(js).new_instance(js, &[length.into()]).or_fail()?;
    let buffer = view.cast::<v8::Uint8Array>().buffer(js).or_fail()?;
    data.set_if_wanted(data_of(buffer));
    Ok(buffer)
}

/// A buffer over the addon's memory, whose finalizer runs when V8 lets go of that.
fn borrow<'s>(js: &mut Js<'s, '_>, length: usize, finalizer: Finalizer) -> NapiResult<ArrayBuffer<'s>> {
    type Owner = (Arc<JobQueue>, FinalizerId);
    /// V8 calls this once, on any thread.
    unsafe extern "C" fn release(_: *mut c_void, _: usize, owner: *mut c_void) {
        // SAFETY: the pointer came from `Box::into_raw`, and is used only here.
        let (jobs, id) = *unsafe { Box::from_raw(owner.cast::<Owner>()) };
        jobs.post(move |js, addons| addons.finalize(js, id));
    }
    let env = finalizer.env();
    check_length(env, js, length)?;
    let addons = env.addons();
    if finalizer.data == Opaque::NULL {
        // V8 calls no deleter for a null pointer. As in Node, such a buffer is detached from the start.
        let buffer = v8::ArrayBuffer::new(js, 0);
        addons.finalize_with(js, buffer.into(), finalizer);
        return buffer.detach(None).map(|_| buffer).or_fail();
    }
    let owner: Box<Owner> = Box::new((addons.jobs.clone(), addons.finalize_later(finalizer)));
    // SAFETY: the addon keeps `length` bytes at this address until its finalizer runs.
    let store = unsafe {
        v8::ArrayBuffer::new_backing_store_from_ptr(
            finalizer.data.0,
            length,
            release,
            Box::into_raw(owner).cast(),
        )
    };
    let buffer = v8::ArrayBuffer::with_backing_store(js, &store.make_shared());
    buffer.set_detach_key(addons.detach_key.get(js).into());
    buffer.set_private(js, addons.external_key.get(js), v8::Boolean::new(js, true).into());
    Ok(buffer)
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_arraybuffer(
    env: EnvArg,
    length: usize,
    data: Out<Opaque>,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scripted(|env, js| result.set(allocate(env, js, length, data)?))
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_external_arraybuffer(
    env: EnvArg,
    data: Opaque,
    length: usize,
    finalize: Option<NapiFinalize>,
    hint: Opaque,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scripted(|env, js| result.set(borrow(js, length, Finalizer::new(env, finalize, data, hint))?))
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_arraybuffer_info(
    env: EnvArg,
    value: NapiValue,
    data: Out<Opaque>,
    length: Out<usize>,
) -> NapiStatus {
    env.plain(|_| {
        let store = match value.cast::<v8::SharedArrayBuffer>(NapiStatus::InvalidArg) {
            Ok(shared) => {
                length.set_if_wanted(shared.byte_length());
                shared.get_backing_store().data()
            }
            Err(status) => {
                let buffer = value.cast::<v8::ArrayBuffer>(status)?;
                length.set_if_wanted(buffer.byte_length());
                buffer.data()
            }
        };
        data.set_if_wanted(store.map_or(Opaque::NULL, |data| Opaque(data.as_ptr())));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_detach_arraybuffer(env: EnvArg, value: NapiValue) -> NapiStatus {
    env.scoped(|env, js| {
        let buffer = value.cast::<v8::ArrayBuffer>(NapiStatus::ArraybufferExpected)?;
        let addons = env.addons();
        let is_external = buffer.has_private(js, addons.external_key.get(js)) == Some(true);
        let key = is_external.then(|| addons.detach_key.get(js).into());
        // A buffer with another key, such as the pool of Buffers, throws.
        v8::tc_scope!(let _js, js);
        (buffer.is_detachable() && buffer.detach(key).is_some())
            .then_some(())
            .ok_or(NapiStatus::DetachableArraybufferExpected)
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_is_detached_arraybuffer(env: EnvArg, value: NapiValue, result: Out<bool>) -> NapiStatus {
    env.plain(|_| {
        result.set(value.get()?.try_cast::<v8::ArrayBuffer>().is_ok_and(|buffer| buffer.was_detached()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_is_arraybuffer(env: EnvArg, value: NapiValue, result: Out<bool>) -> NapiStatus {
    env.plain(|_| result.set(value.get()?.is_array_buffer()))
}

#[unsafe(no_mangle)]
extern "C" fn node_api_is_sharedarraybuffer(env: EnvArg, value: NapiValue, result: Out<bool>) -> NapiStatus {
    env.plain(|_| result.set(value.get()?.is_shared_array_buffer()))
}

#[unsafe(no_mangle)]
extern "C" fn napi_is_buffer(env: EnvArg, value: NapiValue, result: Out<bool>) -> NapiStatus {
    env.plain(|_| result.set(value.get()?.is_array_buffer_view()))
}

#[unsafe(no_mangle)]
extern "C" fn node_api_create_sharedarraybuffer(
    env: EnvArg,
    length: usize,
    data: Out<Opaque>,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scripted(|env, js| {
        check_length(env, js, length)?;
        let buffer = v8::SharedArrayBuffer::new(js, length).or_fail()?;
        data.set_if_wanted(
            buffer.get_backing_store().data().map_or(Opaque::NULL, |data| Opaque(data.as_ptr())),
        );
        result.set(buffer)
    })
}

type SharedFinalize = unsafe extern "C" fn(Opaque, Opaque);

#[unsafe(no_mangle)]
extern "C" fn node_api_create_external_sharedarraybuffer(
    env: EnvArg,
    data: Opaque,
    length: usize,
    finalize: Option<SharedFinalize>,
    hint: Opaque,
    result: Out<NapiValue>,
) -> NapiStatus {
    unsafe extern "C" fn release(data: *mut c_void, _: usize, owner: *mut c_void) {
        // SAFETY: the pointer came from `Box::into_raw`, and the addon gave its function to be called once, on any thread.
        unsafe {
            if let (Some(finalize), hint) = *Box::from_raw(owner.cast::<(Option<SharedFinalize>, Opaque)>()) {
                finalize(Opaque(data), hint);
            }
        }
    }
    env.scripted(|env, js| {
        check_length(env, js, length)?;
        let owner = Box::into_raw(Box::new((finalize, hint))).cast();
        // SAFETY: the addon keeps `length` bytes at this address until its finalizer runs.
        let store =
            unsafe { v8::SharedArrayBuffer::new_backing_store_from_ptr(data.0, length, release, owner) };
        result.set(v8::SharedArrayBuffer::with_backing_store(js, &store.make_shared()))
    })
}

fn node_buffer(
    env: &NapiEnv,
    js: &mut Js,
    memory: ArrayBuffer,
    offset: usize,
    length: usize,
) -> NapiResult<NapiValue> {
    let [offset, length] = [offset, length].map(|number| v8::Number::new(js, number as f64).into());
    // A view cannot be made over a detached buffer.
    let arguments = if memory.was_detached() { &[][..] } else { &[memory.into(), offset, length] };
    let buffer = env.addons().buffer_class.get(js).new_instance(js, arguments).or_fail()?;
    Ok(buffer.into())
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_buffer(
    env: EnvArg,
    length: usize,
    data: Out<Opaque>,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scripted(|env, js| {
        let memory = allocate(env, js, length, data)?;
        result.set(node_buffer(env, js, memory, 0, length)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_buffer_copy(
    env: EnvArg,
    length: usize,
    bytes: In<u8>,
    data: Out<Opaque>,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scripted(|env, js| {
        let bytes = bytes.array(length)?;
        let memory = allocate(env, js, length, data)?;
        if let Some(copy) = memory.data() {
            // SAFETY: the buffer is new, and has room for the bytes.
            unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), copy.as_ptr().cast(), length) };
        }
        result.set(node_buffer(env, js, memory, 0, length)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_external_buffer(
    env: EnvArg,
    length: usize,
    data: Opaque,
    finalize: Option<NapiFinalize>,
    hint: Opaque,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scripted(|env, js| {
        let memory = borrow(js, length, Finalizer::new(env, finalize, data, hint))?;
        result.set(node_buffer(env, js, memory, 0, memory.byte_length())?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn node_api_create_buffer_from_arraybuffer(
    env: EnvArg,
    memory: NapiValue,
    offset: usize,
    length: usize,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scripted(|env, js| {
        let memory = memory.cast::<v8::ArrayBuffer>(NapiStatus::InvalidArg)?;
        if offset.saturating_add(length) > memory.byte_length() {
            let error =
                Throw::range_error("ERR_OUT_OF_RANGE", "The Buffer would end outside its ArrayBuffer");
            return Err(env.throw_new(js, error));
        }
        result.set(node_buffer(env, js, memory, offset, length)?)
    })
}
