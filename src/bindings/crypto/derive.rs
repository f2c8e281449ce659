//! Key derivation. These calls cannot be interrupted, so each is limited to some seconds of work.

use std::num::NonZeroU32;

use aws_lc_rs::pbkdf2;

use super::digest::Hash;
use super::failed;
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
    let algorithm = match name.as_str() {
        "sha1" => Some(pbkdf2::PBKDF2_HMAC_SHA1),
        "sha256" => Some(pbkdf2::PBKDF2_HMAC_SHA256),
        "sha384" => Some(pbkdf2::PBKDF2_HMAC_SHA384),
        "sha512" => Some(pbkdf2::PBKDF2_HMAC_SHA512),
        _ => None,
    };
    let block = Hash::with_key(&name, &[])?.finish_to_vec().len();
    check_lengths(&salt, length)?;
    // The salt is hashed again for each block.
    let rounds = (u128::from(iterations) + salt.len() as u128 / 128) * length.div_ceil(block) as u128;
    at_most("The number of PBKDF2 iterations, times the blocks of output,", rounds, MAX_PBKDF2_ROUNDS)?;
    let iterations = NonZeroU32::try_from(iterations).map_err(failed("PBKDF2"))?;
    job::run(js, done, move || {
        let mut key = zeroes(length)?;
        match algorithm {
            _ if length == 0 => {}
            Some(algorithm) => pbkdf2::derive(algorithm, iterations, &salt, &password, &mut key),
            None => pbkdf2_with(&Hash::with_key(&name, &password)?, &salt, iterations, key.chunks_mut(block)),
        }
        Ok(Bytes(key))
    })
}

/// RFC 8018, section 5.2, for the hashes that the library's function does not take.
fn pbkdf2_with(mac: &Hash, salt: &[u8], iterations: NonZeroU32, blocks: std::slice::ChunksMut<u8>) {
    for (number, block) in (1u32..).zip(blocks) {
        let mut link = [salt, &number.to_be_bytes()].concat();
        for _ in 0..iterations.get() {
            link = mac_of(mac, &[&link]);
            block.iter_mut().zip(&link).for_each(|(sum, byte)| *sum ^= byte);
        }
    }
}

fn mac_of(keyed: &Hash, parts: &[&[u8]]) -> Vec<u8> {
    let mut mac = keyed.clone();
    parts.iter().for_each(|part| mac.update(part));
    mac.finish_to_vec()
}

/// RFC 5869, for any hash that has an HMAC.
pub fn hkdf(
    js: &mut Js,
    name: String,
    secret: CopiedBytes,
    salt: CopiedBytes,
    info: CopiedBytes,
    length: usize,
    done: Done,
) -> Result<Option<Bytes>> {
    check_lengths(&salt, length)?;
    at_most("The length of the info in bytes", info.len() as u128, MAX_KEY_BYTES)?;
    let salted = Hash::with_key(&name, &salt)?;
    job::run(js, done, move || {
        let extracted = Hash::with_key(&name, &mac_of(&salted, &[&secret]))?;
        let (mut key, mut block) = (Vec::new(), Vec::new());
        for number in 1..=u8::MAX {
            block = mac_of(&extracted, &[&block, &info, &[number]]);
            key.extend(&block);
            if key.len() >= length {
                return Ok(Bytes(key[..length].to_vec()));
            }
        }
        Err(failed("HKDF")(()))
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
