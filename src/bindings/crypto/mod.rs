//! The primitives behind `node:crypto` and `crypto.subtle`. They come from libraries, apart from a few constructions
//! on top of them in `derive.rs` and `pkcs1.rs`.
//!
//! What the libraries cannot do, and what is over a limit, fails with `ERR_UNSUPPORTED_OPERATION` or
//! `ERR_OUT_OF_RANGE`. Web Crypto turns these codes into its own exceptions.

mod cipher;
mod derive;
mod digest;
mod keys;
mod library;
mod numbers;
mod operations;
mod pkcs1;
mod rare_hashes;
mod uuid;

use aws_lc_rs::constant_time::verify_slices_are_equal;

use self::cipher::{aes_wrap, cipher, cipher_finish, cipher_pad, cipher_start, cipher_tag, cipher_update};
use self::derive::{hkdf, pbkdf2, scrypt};
use self::digest::{digest, digest_into, hash_copy, hash_finish, hash_start, hash_update};
use self::keys::{curve_parameters, generate_key, parse_key};
use self::numbers::{check_prime, generate_prime, power};
use self::operations::{agree, rsa_crypt, sign, verify};
use self::uuid::random_uuids;
use super::job::{self, Done};
use super::room::zeroes;
use crate::engine::budget;
use crate::engine::native::{Binding, BufferView, Bytes, Js, Result, Throw, natives};
use crate::program::Charged;
use crate::sched::{Wait, blocking};

pub const BINDING: Binding = Binding {
    name: "crypto",
    natives: natives! {
        "fillRandom" => fill_random(target),
        "randomBytes" => random_bytes(length, done),
        "randomUuids" => random_uuids(),
        "equal" => equal(left, right),
        "digest" => digest(name, key, data, done),
        "digestInto" => digest_into(name, key, data, target),
        "hashStart" => hash_start(name, key),
        "hashUpdate" => hash_update(hash, data),
        "hashCopy" => hash_copy(hash),
        "hashFinish" => hash_finish(hash, target),
        "pbkdf2" => pbkdf2(name, password, salt, iterations, length, done),
        "hkdf" => hkdf(name, secret, salt, info, length, done),
        "scrypt" => scrypt(password, salt, cost, length, done),
        "cipher" => cipher(settings, data, done),
        "aesWrap" => aes_wrap(wrap, key, data, iv),
        "cipherStart" => cipher_start(settings),
        "cipherUpdate" => cipher_update(cipher, data, associated),
        "cipherPad" => cipher_pad(cipher, padded),
        "cipherFinish" => cipher_finish(cipher, tag),
        "cipherTag" => cipher_tag(cipher),
        "power" => power(base, exponent, modulus),
        "checkPrime" => check_prime(candidate, checks, done),
        "generatePrime" => generate_prime(bits, is_safe, congruence, done),
        "parseKey" => parse_key(der, is_private),
        "generateKey" => generate_key(family, bits, detail, done),
        "curveParameters" => curve_parameters(family),
        "sign" => sign(key, scheme, message, done),
        "verify" => verify(key, scheme, message, signature, done),
        "rsaCrypt" => rsa_crypt(key, operation, scheme, data, done),
        "agree" => agree(private, public, done),
    },
};

fn fill_random(_: &mut Js, mut target: BufferView) -> Result<()> {
    // SAFETY: no other slice of the same memory may be in use, and `target` is this native's only view.
    let target = unsafe { target.bytes_mut() };
    linear(target.len(), || aws_lc_rs::rand::fill(target)).map_err(failed("Making random bytes"))
}

fn random_bytes(js: &mut Js, length: u32, done: Done) -> Result<Option<Charged<Bytes>>> {
    let charge = budget::try_charge(js, length as usize)?;
    job::run(js, done, move || {
        let mut bytes = zeroes(length as usize)?;
        aws_lc_rs::rand::fill(&mut bytes).map_err(failed("Making random bytes"))?;
        Ok(Charged(Bytes(bytes), charge))
    })
}

fn equal(js: &mut Js, left: BufferView, right: BufferView) -> Result<bool> {
    Ok(left.read_with(&right, js, verify_slices_are_equal).is_ok())
}

/// Runs `pass`, whose cost is linear in `length` bytes. Only a long pass counts as blocking: a short one ends
/// before another thread could use the P.
fn linear<T>(length: usize, pass: impl FnOnce() -> T) -> T {
    if length < 64 << 10 { pass() } else { blocking(Wait::Native, pass) }
}

/// Makes the function for `map_err` that reports `what` as failed. AWS-LC deliberately gives no reason for a
/// failure.
fn failed<E>(what: &'static str) -> impl Fn(E) -> Throw {
    move |_| Throw::error("ERR_CRYPTO_OPERATION_FAILED", format!("{what} failed"))
}

fn unsupported(what: impl std::fmt::Display) -> Throw {
    Throw::error("ERR_UNSUPPORTED_OPERATION", format!("{what} is not supported by isoproc"))
}
