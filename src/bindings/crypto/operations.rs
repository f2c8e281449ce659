//! What asymmetric keys do: sign, verify, encrypt, decrypt and agree.

use std::ffi::c_int;
use std::ptr::{null, null_mut};

use aws_lc_sys as lc;

use super::keys::AsymmetricKey;
use super::library::{LibraryObject, check, hash_method, library_error, succeeded};
use super::pkcs1;
use crate::bindings::job::{self, CopiedBytes, Done};
use crate::engine::native::{Bytes, FromJs, Js, Resource, Result, Value, get};

type KeyHandle = Resource<AsymmetricKey>;

/// The options of a signature, or of RSA encryption.
pub struct Scheme {
    /// For a signature, the message is the digest by this hash. Ed25519 has none.
    hash: Option<String>,
    /// One of OpenSSL's numbers, for RSA only.
    padding: Option<i32>,
    /// For PSS. As in OpenSSL, -1 is the size of the digest, and -2 is all that fits or, to verify, any.
    salt: Option<i32>,
    /// For PSS and OAEP, if it differs from `hash`.
    mask_hash: Option<String>,
    /// For OAEP.
    label: Option<CopiedBytes>,
}

/// Signatures by ECDSA and DSA are in DER.
pub fn sign(
    js: &mut Js,
    key: KeyHandle,
    scheme: Scheme,
    message: CopiedBytes,
    done: Done,
) -> Result<Option<Bytes>> {
    // SAFETY: the key and each context are live, and each buffer is passed with its length.
    job::run(js, done, move || unsafe {
        let (from, length) = (message.as_ptr(), message.len());
        if scheme.hash.is_none() {
            let context = whole_message_context(&key, lc::EVP_DigestSignInit)?;
            return key
                .output(|to, room| lc::EVP_DigestSign(context.raw(), to, room, from, length))
                .map(Bytes);
        }
        let context = scheme.context(&key, lc::EVP_PKEY_sign_init)?;
        key.output(|to, room| lc::EVP_PKEY_sign(context.raw(), to, room, from, length)).map(Bytes)
    })
}

pub fn verify(
    js: &mut Js,
    key: KeyHandle,
    scheme: Scheme,
    message: CopiedBytes,
    signature: CopiedBytes,
    done: Done,
) -> Result<Option<bool>> {
    // SAFETY: the key and each context are live, and each buffer is passed with its length.
    job::run(js, done, move || unsafe {
        let (from, length) = (message.as_ptr(), message.len());
        Ok(succeeded(if scheme.hash.is_none() {
            let context = whole_message_context(&key, lc::EVP_DigestVerifyInit)?;
            lc::EVP_DigestVerify(context.raw(), signature.as_ptr(), signature.len(), from, length)
        } else {
            let context = scheme.context(&key, lc::EVP_PKEY_verify_init)?;
            lc::EVP_PKEY_verify(context.raw(), signature.as_ptr(), signature.len(), from, length)
        }))
    })
}

/// `operation` is the name of one of Node's four functions, such as `publicEncrypt`.
pub fn rsa_crypt(
    js: &mut Js,
    key: KeyHandle,
    operation: String,
    mut scheme: Scheme,
    data: CopiedBytes,
    done: Done,
) -> Result<Option<Bytes>> {
    let (start, crypt): (unsafe extern "C" fn(_) -> _, unsafe extern "C" fn(_, _, _, _, _) -> _) =
        match operation.as_str() {
            "publicEncrypt" => (lc::EVP_PKEY_encrypt_init, lc::EVP_PKEY_encrypt),
            "privateDecrypt" => (lc::EVP_PKEY_decrypt_init, lc::EVP_PKEY_decrypt),
            "privateEncrypt" => (lc::EVP_PKEY_sign_init, lc::EVP_PKEY_sign),
            _ => (lc::EVP_PKEY_verify_recover_init, lc::EVP_PKEY_verify_recover),
        };
    let hides_failure = operation == "privateDecrypt" && scheme.padding == Some(lc::RSA_PKCS1_PADDING);
    if hides_failure {
        scheme.padding = Some(lc::RSA_NO_PADDING);
    }
    job::run(js, done, move || {
        let context = scheme.context(&key, start)?;
        // SAFETY: the context is live and started for this function, and each buffer is passed with its length.
        let output = key.output(|to, room| unsafe {
            crypt(context.raw(), to, room as *mut usize, data.as_ptr(), data.len())
        })?;
        Ok(Bytes(if hides_failure { pkcs1::unpad(&key, &data, &output)? } else { output }))
    })
}

pub fn agree(js: &mut Js, own: KeyHandle, other: KeyHandle, done: Done) -> Result<Option<Bytes>> {
    // SAFETY: the keys and the context are live, and the buffer is passed with its length.
    job::run(js, done, move || unsafe {
        let context = own.context(lc::EVP_PKEY_derive_init)?;
        check(lc::EVP_PKEY_derive_set_peer(context.raw(), other.raw()))?;
        own.output(|to, room| lc::EVP_PKEY_derive(context.raw(), to, room)).map(Bytes)
    })
}

type WholeMessageStart = unsafe extern "C" fn(
    *mut lc::EVP_MD_CTX,
    *mut *mut lc::EVP_PKEY_CTX,
    *const lc::EVP_MD,
    *mut lc::ENGINE,
    *mut lc::EVP_PKEY,
) -> c_int;

fn whole_message_context(
    key: &AsymmetricKey,
    start: WholeMessageStart,
) -> Result<LibraryObject<lc::EVP_MD_CTX>> {
    // SAFETY: the context is new, and keeps a reference to the key.
    unsafe {
        let context = LibraryObject::new(lc::EVP_MD_CTX_new(), lc::EVP_MD_CTX_free)?;
        check(start(context.raw(), null_mut(), null(), null_mut(), key.raw()))?;
        Ok(context)
    }
}

impl Scheme {
    fn context(
        &self,
        key: &AsymmetricKey,
        start: unsafe extern "C" fn(*mut lc::EVP_PKEY_CTX) -> c_int,
    ) -> Result<LibraryObject<lc::EVP_PKEY_CTX>> {
        let context = key.context(start)?;
        let raw = context.raw();
        // SAFETY: the context is live, and the library refuses an option that does not suit it. It takes the copy of
        // the label if it accepts it.
        unsafe {
            if let Some(padding) = self.padding {
                check(lc::EVP_PKEY_CTX_set_rsa_padding(raw, padding))?;
            }
            if let Some(hash) = &self.hash {
                let is_oaep = self.padding == Some(lc::RSA_PKCS1_OAEP_PADDING);
                let set = if is_oaep {
                    lc::EVP_PKEY_CTX_set_rsa_oaep_md
                } else {
                    lc::EVP_PKEY_CTX_set_signature_md
                };
                check(set(raw, hash_method(hash)?))?;
            }
            if let Some(hash) = &self.mask_hash {
                check(lc::EVP_PKEY_CTX_set_rsa_mgf1_md(raw, hash_method(hash)?))?;
            }
            if let Some(salt) = self.salt {
                check(lc::EVP_PKEY_CTX_set_rsa_pss_saltlen(raw, salt))?;
            }
            if let Some(label) = self.label.as_ref().filter(|label| !label.is_empty()) {
                let copy = lc::OPENSSL_memdup(label.as_ptr().cast(), label.len());
                if copy.is_null() || lc::EVP_PKEY_CTX_set0_rsa_oaep_label(raw, copy.cast(), label.len()) != 1
                {
                    lc::OPENSSL_free(copy);
                    return Err(library_error());
                }
            }
        }
        Ok(context)
    }
}

impl<'s> FromJs<'s> for Scheme {
    const EXPECTED: &'static str = "the options of an asymmetric operation";

    fn from_js(js: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        let object = value.try_cast().ok()?;
        Some(Self {
            hash: get(js, object, "hash").ok()?,
            padding: get(js, object, "padding").ok()?,
            salt: get(js, object, "salt").ok()?,
            mask_hash: get(js, object, "maskHash").ok()?,
            label: get(js, object, "label").ok()?,
        })
    }
}
