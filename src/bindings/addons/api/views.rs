//! Typed arrays and DataViews.

use std::ops::Deref;

use super::prelude::*;

struct ArrayKind {
    item_size: usize,
    is: fn(&v8::Value) -> bool,
    new: for<'s> fn(&Js<'s, '_>, v8::Local<v8::ArrayBuffer>, usize, usize) -> Option<Value<'s>>,
}

/// The `v8` crate has no conversion from a `Float16Array`.
fn as_value<'s, T: Deref<Target = v8::TypedArray>>(array: v8::Local<'s, T>) -> Value<'s> {
    // SAFETY: handles of all types have one layout, and a typed array is a value.
    unsafe { std::mem::transmute::<v8::Local<'s, T>, Value<'s>>(array) }
}

macro_rules! array_kinds {
    ($($class:ident $item_size:literal $is:ident,)*) => {
        [$(ArrayKind {
            item_size: $item_size,
            is: v8::Value::$is,
            new: |js, buffer, offset, length| v8::$class::new(js, buffer, offset, length).map(as_value),
        }),*]
    };
}

/// In the order of `napi_typedarray_type`.
const KINDS: [ArrayKind; 12] = array_kinds! {
    Int8Array 1 is_int8_array,
    Uint8Array 1 is_uint8_array,
    Uint8ClampedArray 1 is_uint8_clamped_array,
    Int16Array 2 is_int16_array,
    Uint16Array 2 is_uint16_array,
    Int32Array 4 is_int32_array,
    Uint32Array 4 is_uint32_array,
    Float32Array 4 is_float32_array,
    Float64Array 8 is_float64_array,
    BigInt64Array 8 is_big_int64_array,
    BigUint64Array 8 is_big_uint64_array,
    Float16Array 2 is_float16_array,
};

/// The buffer that a new view is to be over, if the view fits in it.
fn buffer_with_room<'s>(
    value: NapiValue,
    offset: usize,
    byte_length: usize,
) -> NapiResult<Option<v8::Local<'s, v8::ArrayBuffer>>> {
    let (buffer, size) = match value.cast::<v8::SharedArrayBuffer>(NapiStatus::InvalidArg) {
        // SAFETY: to V8 both kinds of buffer are one class, and its functions that make views take either.
        Ok(shared) => (
            unsafe {
                std::mem::transmute::<v8::Local<v8::SharedArrayBuffer>, v8::Local<v8::ArrayBuffer>>(shared)
            },
            shared.byte_length(),
        ),
        Err(status) => value.cast::<v8::ArrayBuffer>(status).map(|buffer| (buffer, buffer.byte_length()))?,
    };
    Ok((offset.saturating_add(byte_length) <= size).then_some(buffer))
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_typedarray(
    env: EnvArg,
    kind: u32,
    length: usize,
    buffer: NapiValue,
    offset: usize,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scripted(|env, js| {
        let ArrayKind { item_size, new, .. } = KINDS.get(kind as usize).ok_or(NapiStatus::InvalidArg)?;
        let error = match buffer_with_room(buffer, offset, length.saturating_mul(*item_size))? {
            _ if !offset.is_multiple_of(*item_size) => Throw::range_error(
                "ERR_NAPI_INVALID_TYPEDARRAY_ALIGNMENT",
                format!("The start offset should be a multiple of {item_size}"),
            ),
            None => Throw::range_error("ERR_NAPI_INVALID_TYPEDARRAY_LENGTH", "Invalid typed array length"),
            Some(buffer) => return result.set(new(js, buffer, offset, length).or_fail()?),
        };
        Err(env.throw_new(js, error))
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_dataview(
    env: EnvArg,
    length: usize,
    buffer: NapiValue,
    offset: usize,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scripted(|env, js| match buffer_with_room(buffer, offset, length)? {
        Some(buffer) => result.set(v8::DataView::new(js, buffer, offset, length)),
        None => {
            let message = "The DataView would end outside its ArrayBuffer";
            Err(env.throw_new(js, Throw::range_error("ERR_NAPI_INVALID_DATAVIEW_ARGS", message)))
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_is_typedarray(env: EnvArg, value: NapiValue, result: Out<bool>) -> NapiStatus {
    env.plain(|_| result.set(value.get()?.is_typed_array()))
}

#[unsafe(no_mangle)]
extern "C" fn napi_is_dataview(env: EnvArg, value: NapiValue, result: Out<bool>) -> NapiStatus {
    env.plain(|_| result.set(value.get()?.is_data_view()))
}

fn locate(
    js: &Js,
    view: v8::Local<v8::ArrayBufferView>,
    data: Out<Opaque>,
    buffer: Out<NapiValue>,
    offset: Out<usize>,
) -> NapiResult {
    // Asking for either moves a small array off V8's heap, so neither is asked for needlessly.
    if data.is_wanted() {
        data.set(Opaque(view.data()))?;
    }
    if buffer.is_wanted() {
        buffer.set(view.buffer(js).or_fail()?)?;
    }
    offset.set_if_wanted(view.byte_offset());
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_typedarray_info(
    env: EnvArg,
    value: NapiValue,
    kind: Out<u32>,
    length: Out<usize>,
    data: Out<Opaque>,
    buffer: Out<NapiValue>,
    offset: Out<usize>,
) -> NapiStatus {
    env.scoped(|_, js| {
        let array = value.cast::<v8::TypedArray>(NapiStatus::InvalidArg)?;
        kind.set_if_wanted(KINDS.iter().position(|kind| (kind.is)(&array)).or_fail()? as u32);
        length.set_if_wanted(array.length());
        locate(js, array.into(), data, buffer, offset)
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_dataview_info(
    env: EnvArg,
    value: NapiValue,
    length: Out<usize>,
    data: Out<Opaque>,
    buffer: Out<NapiValue>,
    offset: Out<usize>,
) -> NapiStatus {
    env.scoped(|_, js| {
        let view = value.cast::<v8::DataView>(NapiStatus::InvalidArg)?;
        length.set_if_wanted(view.byte_length());
        locate(js, view.into(), data, buffer, offset)
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_buffer_info(
    env: EnvArg,
    value: NapiValue,
    data: Out<Opaque>,
    length: Out<usize>,
) -> NapiStatus {
    env.plain(|_| {
        let view = value.cast::<v8::ArrayBufferView>(NapiStatus::InvalidArg)?;
        if data.is_wanted() {
            data.set(Opaque(view.data()))?;
        }
        length.set_if_wanted(view.byte_length());
        Ok(())
    })
}
