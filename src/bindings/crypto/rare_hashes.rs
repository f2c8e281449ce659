//! The hashes and HMACs that aws-lc-rs has no type for: from AWS-LC's C interface, and from RustCrypto.

use std::ptr::null_mut;

use aws_lc_sys as lc;
use blake2::{Blake2b512, Blake2s256};
use hmac::SimpleHmac;
use md5::digest::{FixedOutput, KeyInit, Update};
use ripemd::Ripemd160;

use super::library::{LibraryObject, check, hash_method};
use super::{failed, unsupported};
use crate::engine::native::Result;

pub trait RareHash: Send {
    fn absorb(&mut self, data: &[u8]);

    /// Writes the digest and returns its length. SHAKE fills the target, and any other needs room for 64 bytes.
    fn finish(self: Box<Self>, target: &mut [u8]) -> usize;

    fn copy(&self) -> Box<dyn RareHash>;
}

pub fn rare_hash(name: &str) -> Result<Box<dyn RareHash>> {
    Ok(match name {
        "blake2b512" => Box::new(Blake2b512::default()),
        "blake2s256" => Box::new(Blake2s256::default()),
        _ => {
            let hash = LibraryHash::new();
            // SAFETY: the context is new, and the method is static.
            check(unsafe { lc::EVP_DigestInit_ex(hash.0.raw(), hash_method(name)?, null_mut()) })?;
            Box::new(hash)
        }
    })
}

pub fn rare_mac(name: &str, key: &[u8]) -> Result<Box<dyn RareHash>> {
    fn keyed<T: KeyInit + RareHash + 'static>(key: &[u8]) -> Result<Box<dyn RareHash>> {
        Ok(Box::new(T::new_from_slice(key).map_err(failed("HMAC"))?))
    }
    match name {
        "blake2b512" => keyed::<SimpleHmac<Blake2b512>>(key),
        "blake2s256" => keyed::<SimpleHmac<Blake2s256>>(key),
        "ripemd160" => keyed::<SimpleHmac<Ripemd160>>(key),
        _ => {
            let mac = LibraryMac::new();
            let method = hash_method(name)?;
            // SAFETY: the context is new, the method is static, and the key is passed with its length.
            let status =
                unsafe { lc::HMAC_Init_ex(mac.0.raw(), key.as_ptr().cast(), key.len(), method, null_mut()) };
            check(status).map_err(|_| unsupported(format_args!("HMAC with {name}")))?;
            Ok(Box::new(mac))
        }
    }
}

impl Clone for Box<dyn RareHash> {
    fn clone(&self) -> Self {
        self.copy()
    }
}

impl<T: Update + FixedOutput + Clone + Send + 'static> RareHash for T {
    fn absorb(&mut self, data: &[u8]) {
        self.update(data);
    }

    fn finish(self: Box<Self>, target: &mut [u8]) -> usize {
        copy_digest(&self.finalize_fixed(), target)
    }

    fn copy(&self) -> Box<dyn RareHash> {
        Box::new(self.clone())
    }
}

pub fn copy_digest(digest: &[u8], target: &mut [u8]) -> usize {
    let length = digest.len().min(target.len());
    target[..length].copy_from_slice(&digest[..length]);
    length
}

// Once a context has been started, the calls below fail only for want of a few hundred bytes of memory.

struct LibraryHash(LibraryObject<lc::EVP_MD_CTX>);

impl LibraryHash {
    fn new() -> Self {
        // SAFETY: the call returns null or a new context, which that function frees.
        Self(
            unsafe { LibraryObject::new(lc::EVP_MD_CTX_new(), lc::EVP_MD_CTX_free) }
                .expect("there is memory"),
        )
    }
}

impl RareHash for LibraryHash {
    fn absorb(&mut self, data: &[u8]) {
        // SAFETY: the context is started, and the data is passed with its length.
        unsafe { lc::EVP_DigestUpdate(self.0.raw(), data.as_ptr().cast(), data.len()) };
    }

    fn finish(self: Box<Self>, target: &mut [u8]) -> usize {
        let (mut digest, mut length) = ([0; lc::EVP_MAX_MD_SIZE as usize], 0);
        // SAFETY: the context is started. SHAKE writes the length that it is given, and no other digest is longer than
        // `digest`.
        unsafe {
            if lc::EVP_MD_flags(lc::EVP_MD_CTX_md(self.0.raw())) & lc::EVP_MD_FLAG_XOF as u32 != 0 {
                lc::EVP_DigestFinalXOF(self.0.raw(), target.as_mut_ptr(), target.len());
                return target.len();
            }
            lc::EVP_DigestFinal_ex(self.0.raw(), digest.as_mut_ptr(), &mut length);
        }
        copy_digest(&digest[..length as usize], target)
    }

    fn copy(&self) -> Box<dyn RareHash> {
        let copy = Self::new();
        // SAFETY: both contexts are live.
        assert_eq!(unsafe { lc::EVP_MD_CTX_copy_ex(copy.0.raw(), self.0.raw()) }, 1, "there is memory");
        Box::new(copy)
    }
}

struct LibraryMac(LibraryObject<lc::HMAC_CTX>);

impl LibraryMac {
    fn new() -> Self {
        // SAFETY: the call returns null or a new context, which that function frees.
        Self(unsafe { LibraryObject::new(lc::HMAC_CTX_new(), lc::HMAC_CTX_free) }.expect("there is memory"))
    }
}

impl RareHash for LibraryMac {
    fn absorb(&mut self, data: &[u8]) {
        // SAFETY: the context is started, and the data is passed with its length.
        unsafe { lc::HMAC_Update(self.0.raw(), data.as_ptr(), data.len()) };
    }

    fn finish(self: Box<Self>, target: &mut [u8]) -> usize {
        let (mut digest, mut length) = ([0; lc::EVP_MAX_MD_SIZE as usize], 0);
        // SAFETY: the context is started, and no digest is longer than `digest`.
        unsafe { lc::HMAC_Final(self.0.raw(), digest.as_mut_ptr(), &mut length) };
        copy_digest(&digest[..length as usize], target)
    }

    fn copy(&self) -> Box<dyn RareHash> {
        let copy = Self::new();
        // SAFETY: both contexts are live.
        unsafe { lc::HMAC_CTX_copy_ex(copy.0.raw(), self.0.raw()) };
        Box::new(copy)
    }
}
