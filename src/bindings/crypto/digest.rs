//! Hashes and HMACs, whole or in steps. A hash with a key is an HMAC.

use std::sync::Mutex;

use aws_lc_rs::{digest, hmac};
use md5::Md5;
use md5::digest::{FixedOutput, KeyInit, Update};

use super::rare_hashes::{RareHash, copy_digest, rare_hash, rare_mac};
use super::{failed, linear};
use crate::bindings::buffer::utf8;
use crate::bindings::job::{self, CopiedBytes, Done, exclusive};
use crate::bindings::room::zeroes;
use crate::engine::native::{BufferView, Bytes, FromJs, Js, Resource, Result, Value};

type OpenHash = Resource<Mutex<Hash>>;

/// What is hashed. Text counts as UTF-8.
pub enum HashInput<'s> {
    Bytes(BufferView<'s>),
    Text(v8::Local<'s, v8::String>),
}

impl<'s> FromJs<'s> for HashInput<'s> {
    const EXPECTED: &'static str = "a string or bytes";

    fn from_js(js: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        value.try_cast().ok().map(Self::Text).or_else(|| BufferView::from_js(js, value).map(Self::Bytes))
    }
}

pub fn digest(
    js: &mut Js,
    name: String,
    key: Option<BufferView>,
    data: CopiedBytes,
    done: Done,
) -> Result<Option<Bytes>> {
    let mut hash = Hash::start(js, &name, key)?;
    job::run(js, done, move || {
        hash.update(&data);
        Ok(Bytes(hash.finish_to_vec()))
    })
}

/// Writes the digest into `target`, because a new `ArrayBuffer` costs more than hashing a short input.
pub fn digest_into(
    js: &mut Js,
    name: String,
    key: Option<BufferView>,
    data: HashInput,
    target: BufferView,
) -> Result<usize> {
    let mut hash = Hash::start(js, &name, key)?;
    hash.feed(js, data)?;
    Ok(hash.finish_into(target))
}

pub fn hash_start(js: &mut Js, name: String, key: Option<BufferView>) -> Result<OpenHash> {
    Ok(Resource::new(Mutex::new(Hash::start(js, &name, key)?)))
}

pub fn hash_update(js: &mut Js, hash: OpenHash, data: HashInput) -> Result<()> {
    exclusive(&hash)?.feed(js, data)
}

pub fn hash_copy(_: &mut Js, hash: OpenHash) -> Result<OpenHash> {
    Ok(Resource::new(Mutex::new(exclusive(&hash)?.clone())))
}

pub fn hash_finish(_: &mut Js, hash: OpenHash, target: BufferView) -> Result<usize> {
    Ok(exclusive(&hash)?.clone().finish_into(target))
}

fn sha(name: &str) -> Option<&'static digest::Algorithm> {
    Some(match name {
        "sha1" => &digest::SHA1_FOR_LEGACY_USE_ONLY,
        "sha224" => &digest::SHA224,
        "sha256" => &digest::SHA256,
        "sha384" => &digest::SHA384,
        "sha512" => &digest::SHA512,
        "sha512-256" => &digest::SHA512_256,
        "sha3-256" => &digest::SHA3_256,
        "sha3-384" => &digest::SHA3_384,
        "sha3-512" => &digest::SHA3_512,
        _ => return None,
    })
}

#[derive(Clone)]
pub enum Hash {
    Sha(digest::Context),
    ShaMac(hmac::Context),
    Md5(Md5),
    Md5Mac(::hmac::Hmac<Md5>),
    Rare(Box<dyn RareHash>),
}

impl Hash {
    fn start(js: &mut Js, name: &str, key: Option<BufferView>) -> Result<Self> {
        match key {
            Some(key) => key.read(js, |key| Self::with_key(name, key)),
            None if name == "md5" => Ok(Self::Md5(Md5::default())),
            None => match sha(name) {
                Some(algorithm) => Ok(Self::Sha(digest::Context::new(algorithm))),
                None => rare_hash(name).map(Self::Rare),
            },
        }
    }

    pub fn with_key(name: &str, key: &[u8]) -> Result<Self> {
        let algorithm = match name {
            "md5" => return KeyInit::new_from_slice(key).map(Self::Md5Mac).map_err(failed("HMAC")),
            "sha1" => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
            "sha224" => hmac::HMAC_SHA224,
            "sha256" => hmac::HMAC_SHA256,
            "sha384" => hmac::HMAC_SHA384,
            "sha512" => hmac::HMAC_SHA512,
            _ => return linear(key.len(), || rare_mac(name, key)).map(Self::Rare),
        };
        Ok(Self::ShaMac(hmac::Context::with_key(&linear(key.len(), || hmac::Key::new(algorithm, key)))))
    }

    fn feed(&mut self, js: &mut Js, input: HashInput) -> Result<()> {
        match input {
            HashInput::Bytes(view) => {
                linear(view.byte_length(), || view.read(js, |bytes| self.update(bytes)))
            }
            HashInput::Text(text) => {
                let mut bytes = zeroes(text.utf8_length(js))?;
                utf8::write(js, text, &mut bytes);
                linear(bytes.len(), || self.update(&bytes));
            }
        }
        Ok(())
    }

    pub fn update(&mut self, data: &[u8]) {
        match self {
            Self::Sha(state) => state.update(data),
            Self::ShaMac(state) => state.update(data),
            Self::Md5(state) => state.update(data),
            Self::Md5Mac(state) => state.update(data),
            Self::Rare(state) => state.absorb(data),
        }
    }

    /// Writes the digest and returns its length. SHAKE fills the target.
    fn finish(self, target: &mut [u8]) -> usize {
        match self {
            Self::Sha(state) => copy_digest(state.finish().as_ref(), target),
            Self::ShaMac(state) => copy_digest(state.sign().as_ref(), target),
            Self::Md5(state) => copy_digest(&state.finalize_fixed(), target),
            Self::Md5Mac(state) => copy_digest(&state.finalize_fixed(), target),
            Self::Rare(state) => linear(target.len(), || state.finish(target)),
        }
    }

    pub fn finish_to_vec(self) -> Vec<u8> {
        let mut digest = [0; digest::MAX_OUTPUT_LEN];
        let length = self.finish(&mut digest);
        digest[..length].to_vec()
    }

    fn finish_into(self, mut target: BufferView) -> usize {
        // SAFETY: no other slice of the same memory may be in use. The hash has finished reading its input.
        self.finish(unsafe { target.bytes_mut() })
    }
}
