//! Hashes and HMACs, whole or in steps. A hash with a key is an HMAC.

use std::sync::Mutex;

use aws_lc_rs::{digest, hmac};
use md5::Md5;
use md5::digest::{FixedOutput, KeyInit, Update};

use super::{failed, linear, unsupported};
use crate::bindings::job::{self, CopiedBytes, Done, exclusive};
use crate::engine::native::{BufferView, Bytes, Js, Resource, Result};

type OpenHash = Resource<Mutex<Hash>>;

pub fn digest(
    js: &mut Js,
    name: String,
    key: Option<BufferView>,
    data: CopiedBytes,
    done: Done,
) -> Result<Option<Bytes>> {
    let mut hash = Hash::new(&name, key.as_ref().map(|key| key.bytes(js)))?;
    job::run(js, done, move || {
        hash.update(&data);
        Ok(Bytes(hash.finish(<[u8]>::to_vec)))
    })
}

/// Writes the digest into `target`, because a new `ArrayBuffer` costs more than hashing a short input.
pub fn digest_into(
    js: &mut Js,
    name: String,
    key: Option<BufferView>,
    data: BufferView,
    target: BufferView,
) -> Result<usize> {
    let mut hash = Hash::new(&name, key.as_ref().map(|key| key.bytes(js)))?;
    linear(data.byte_length(), || hash.update(data.bytes(js)));
    Ok(hash.finish_into(target))
}

pub fn hash_start(js: &mut Js, name: String, key: Option<BufferView>) -> Result<OpenHash> {
    Ok(Resource::new(Mutex::new(Hash::new(&name, key.as_ref().map(|key| key.bytes(js)))?)))
}

pub fn hash_update(js: &mut Js, hash: OpenHash, data: BufferView) -> Result<()> {
    let mut hash = exclusive(&hash)?;
    linear(data.byte_length(), || hash.update(data.bytes(js)));
    Ok(())
}

pub fn hash_copy(_: &mut Js, hash: OpenHash) -> Result<OpenHash> {
    Ok(Resource::new(Mutex::new(exclusive(&hash)?.clone())))
}

pub fn hash_finish(_: &mut Js, hash: OpenHash, target: BufferView) -> Result<usize> {
    Ok(exclusive(&hash)?.clone().finish_into(target))
}

pub fn sha(name: &str) -> Result<&'static digest::Algorithm> {
    Ok(match name {
        "sha1" => &digest::SHA1_FOR_LEGACY_USE_ONLY,
        "sha224" => &digest::SHA224,
        "sha256" => &digest::SHA256,
        "sha384" => &digest::SHA384,
        "sha512" => &digest::SHA512,
        "sha512-256" => &digest::SHA512_256,
        "sha3-256" => &digest::SHA3_256,
        "sha3-384" => &digest::SHA3_384,
        "sha3-512" => &digest::SHA3_512,
        _ => return Err(unsupported(format_args!("This use of {name}"))),
    })
}

#[derive(Clone)]
pub enum Hash {
    Sha(digest::Context),
    ShaMac(hmac::Context),
    Md5(Md5),
    Md5Mac(::hmac::Hmac<Md5>),
}

impl Hash {
    fn new(name: &str, key: Option<&[u8]>) -> Result<Self> {
        let Some(key) = key else {
            return Ok(if name == "md5" {
                Self::Md5(Md5::default())
            } else {
                Self::Sha(digest::Context::new(sha(name)?))
            });
        };
        let algorithm = match name {
            "md5" => return KeyInit::new_from_slice(key).map(Self::Md5Mac).map_err(failed("HMAC")),
            "sha1" => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
            "sha224" => hmac::HMAC_SHA224,
            "sha256" => hmac::HMAC_SHA256,
            "sha384" => hmac::HMAC_SHA384,
            "sha512" => hmac::HMAC_SHA512,
            _ => return Err(unsupported(format_args!("HMAC with {name}"))),
        };
        Ok(Self::ShaMac(hmac::Context::with_key(&linear(key.len(), || hmac::Key::new(algorithm, key)))))
    }

    fn update(&mut self, data: &[u8]) {
        match self {
            Self::Sha(state) => state.update(data),
            Self::ShaMac(state) => state.update(data),
            Self::Md5(state) => state.update(data),
            Self::Md5Mac(state) => state.update(data),
        }
    }

    fn finish<T>(self, take: impl FnOnce(&[u8]) -> T) -> T {
        match self {
            Self::Sha(state) => take(state.finish().as_ref()),
            Self::ShaMac(state) => take(state.sign().as_ref()),
            Self::Md5(state) => take(&state.finalize_fixed()),
            Self::Md5Mac(state) => take(&state.finalize_fixed()),
        }
    }

    fn finish_into(self, mut target: BufferView) -> usize {
        self.finish(|digest| {
            // SAFETY: no other slice of the same memory may be in use. The hash has finished reading its input.
            let target = unsafe { target.bytes_mut() };
            let length = digest.len().min(target.len());
            target[..length].copy_from_slice(&digest[..length]);
            length
        })
    }
}
