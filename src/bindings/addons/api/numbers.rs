//! Numbers and BigInts.

use super::prelude::*;

#[unsafe(no_mangle)]
extern "C" fn napi_create_double(env: EnvArg, value: f64, result: Out<NapiValue>) -> NapiStatus {
    env.scoped(|_, js| result.set(v8::Number::new(js, value)))
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_int32(env: EnvArg, value: i32, result: Out<NapiValue>) -> NapiStatus {
    env.scoped(|_, js| result.set(v8::Integer::new(js, value)))
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_uint32(env: EnvArg, value: u32, result: Out<NapiValue>) -> NapiStatus {
    env.scoped(|_, js| result.set(v8::Integer::new_from_unsigned(js, value)))
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_int64(env: EnvArg, value: i64, result: Out<NapiValue>) -> NapiStatus {
    napi_create_double(env, value as f64, result)
}

fn number<'s>(value: NapiValue) -> NapiResult<v8::Local<'s, v8::Number>> {
    value.cast(NapiStatus::NumberExpected)
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_value_double(env: EnvArg, value: NapiValue, result: Out<f64>) -> NapiStatus {
    env.plain(|_| result.set(number(value)?.value()))
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_value_int32(env: EnvArg, value: NapiValue, result: Out<i32>) -> NapiStatus {
    env.scoped(|_, js| result.set(number(value)?.int32_value(js).or_fail()?))
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_value_uint32(env: EnvArg, value: NapiValue, result: Out<u32>) -> NapiStatus {
    env.scoped(|_, js| result.set(number(value)?.uint32_value(js).or_fail()?))
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_value_int64(env: EnvArg, value: NapiValue, result: Out<i64>) -> NapiStatus {
    env.plain(|_| {
        let number = number(value)?.value();
        result.set(if number.is_finite() { number as i64 } else { 0 })
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_bigint_int64(env: EnvArg, value: i64, result: Out<NapiValue>) -> NapiStatus {
    env.scoped(|_, js| result.set(v8::BigInt::new_from_i64(js, value)))
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_bigint_uint64(env: EnvArg, value: u64, result: Out<NapiValue>) -> NapiStatus {
    env.scoped(|_, js| result.set(v8::BigInt::new_from_u64(js, value)))
}

#[unsafe(no_mangle)]
extern "C" fn napi_create_bigint_words(
    env: EnvArg,
    sign: i32,
    count: usize,
    words: In<u64>,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scripted(|_, js| {
        if count > i32::MAX as usize || words.is_null() {
            return Err(NapiStatus::InvalidArg);
        }
        result.set(v8::BigInt::new_from_words(js, sign % 2 != 0, words.array(count)?).or_fail()?)
    })
}

fn bigint<'s>(value: NapiValue) -> NapiResult<v8::Local<'s, v8::BigInt>> {
    value.cast(NapiStatus::BigintExpected)
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_value_bigint_int64(
    env: EnvArg,
    value: NapiValue,
    result: Out<i64>,
    lossless: Out<bool>,
) -> NapiStatus {
    env.plain(|_| {
        let (number, is_whole) = bigint(value)?.i64_value();
        result.set(number).and(lossless.set(is_whole))
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_value_bigint_uint64(
    env: EnvArg,
    value: NapiValue,
    result: Out<u64>,
    lossless: Out<bool>,
) -> NapiStatus {
    env.plain(|_| {
        let (number, is_whole) = bigint(value)?.u64_value();
        result.set(number).and(lossless.set(is_whole))
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_value_bigint_words(
    env: EnvArg,
    value: NapiValue,
    sign: Out<i32>,
    count: Out<usize>,
    words: Out<u64>,
) -> NapiStatus {
    env.plain(|_| {
        let bigint = bigint(value)?;
        if sign.is_wanted() || words.is_wanted() {
            let mut all = vec![0; bigint.word_count()];
            let (is_negative, all) = bigint.to_words_array(&mut all);
            sign.set(is_negative)?;
            for (place, word) in words.array(count.initial()?)?.iter_mut().zip(all) {
                place.write(*word);
            }
        }
        count.set(bigint.word_count())
    })
}
