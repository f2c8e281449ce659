//! Key derivation. These calls cannot be interrupted, so each is limited to some seconds of work.

use std::num::NonZeroU32;

use aws_lc_rs::{hkdf, pbkdf2};

use super::{failed, unsupported};
use crate::bindings::job::{self, CopiedBytes, Done};
use crate::bindings::room::zeroes;
use crate::engine::budget;
use crate::engine::native::{Bytes, Js, Result, Throw};

const MAX_KEY_BYTES: u128 = 1 << 20;
/// Iterations times blocks of output. OWASP asks for 1.3 million at most.
const MAX_PBKDF2_ROUNDS: u128 = 1 << 24;
/// Just enough for N = 2^20 with r = 8, the highest setting in RFC 7914.
const MAX_SCRYPT_BYTES: u128 = 1025 << 20;
const MAX_SCRYPT_ROUNDS: u128 = 1 << 24;

pub fn pbkdf2(
    js: &mut Js,
    name: String,
    password: CopiedBytes,
    salt: CopiedBytes,
    iterations: u32,
    length: usize,
    done: Done,
) -> Result<Option<Bytes>> {
    let (algorithm, block) = match name.as_str() {
        "sha1" => (pbkdf2::PBKDF2_HMAC_SHA1, 20),
        "sha256" => (pbkdf2::PBKDF2_HMAC_SHA256, 32),
        "sha384" => (pbkdf2::PBKDF2_HMAC_SHA384, 48),
        "sha512" => (pbkdf2::PBKDF2_HMAC_SHA512, 64),
        _ => return Err(unsupported(format_args!("PBKDF2 with {name}"))),
    };
    check_lengths(&salt, length)?;
    // The salt is hashed again for each block.
    let rounds = (u128::from(iterations) + salt.len() as u128 / 128) * length.div_ceil(block) as u128;
    at_most("The number of PBKDF2 iterations, times the blocks of output,", rounds, MAX_PBKDF2_ROUNDS)?;
    let iterations = NonZeroU32::try_from(iterations).map_err(failed("PBKDF2"))?;
    job::run(js, done, move || {
        let mut key = zeroes(length)?;
        if length > 0 {
            pbkdf2::derive(algorithm, iterations, &salt, &password, &mut key);
        }
        Ok(Bytes(key))
    })
}

pub fn hkdf(
    js: &mut Js,
    name: String,
    secret: CopiedBytes,
    salt: CopiedBytes,
    info: CopiedBytes,
    length: usize,
    done: Done,
) -> Result<Option<Bytes>> {
    struct Length(usize);
    impl hkdf::KeyType for Length {
        fn len(&self) -> usize {
            self.0
        }
    }

    let algorithm = match name.as_str() {
        "sha1" => hkdf::HKDF_SHA1_FOR_LEGACY_USE_ONLY,
        "sha256" => hkdf::HKDF_SHA256,
        "sha384" => hkdf::HKDF_SHA384,
        "sha512" => hkdf::HKDF_SHA512,
        _ => return Err(unsupported(format_args!("HKDF with {name}"))),
    };
    check_lengths(&salt, length)?;
    at_most("The length of the info in bytes", info.len() as u128, MAX_KEY_BYTES)?;
    job::run(js, done, move || {
        let mut key = zeroes(length)?;
        let extracted = hkdf::Salt::new(algorithm, &salt).extract(&secret);
        extracted
            .expand(&[&info], Length(length))
            .and_then(|output| output.fill(&mut key))
            .map_err(failed("HKDF"))?;
        Ok(Bytes(key))
    })
}

/// `cost` is log2(N), r and p.
pub fn scrypt(
    js: &mut Js,
    password: CopiedBytes,
    salt: CopiedBytes,
    cost: Vec<u32>,
    length: usize,
    done: Done,
) -> Result<Option<Bytes>> {
    let [log_n @ ..32, r, p] = cost[..] else { return Err(failed("scrypt")(())) };
    let rows = 1u128 << log_n;
    let row_bytes = 128 * u128::from(r);
    let lanes = u128::from(p);
    check_lengths(&salt, length)?;
    let memory = row_bytes * (rows + lanes);
    at_most("The memory for scrypt in bytes", memory, MAX_SCRYPT_BYTES)?;
    // The two PBKDF2 passes hash the salt, then all the lanes, once for each 32 bytes that they make.
    let hashed = row_bytes * lanes / 32 * (salt.len() + length + 256) as u128;
    let rounds = rows * u128::from(r) * lanes + hashed / 128;
    at_most("The work for scrypt, about N * r * p,", rounds, MAX_SCRYPT_ROUNDS)?;
    let parameters = scrypt::Params::new(log_n as u8, r, p).map_err(failed("scrypt"))?;
    let charge = budget::try_charge(js, memory as usize)?;
    job::run(js, done, move || {
        let _while_it_runs = charge;
        let mut key = zeroes(length)?;
        if length > 0 {
            scrypt::scrypt(&password, &salt, &parameters, &mut key).map_err(failed("scrypt"))?;
        }
        Ok(Bytes(key))
    })
}

fn check_lengths(salt: &[u8], length: usize) -> Result<()> {
    at_most("The length of the salt in bytes", salt.len() as u128, MAX_KEY_BYTES)?;
    at_most("The length of a derived key in bytes", length as u128, MAX_KEY_BYTES)
}

fn at_most(what: &str, amount: u128, limit: u128) -> Result<()> {
    if amount <= limit {
        return Ok(());
    }
    Err(Throw::range_error("ERR_OUT_OF_RANGE", format!("{what} must be at most {limit}. Received {amount}")))
}
