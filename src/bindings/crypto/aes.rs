//! AES, through AWS-LC's C interface. The safe one fixes the sizes of GCM's nonce and tag, cannot run
//! GCM in steps, and has no key wrap for 192 bits; Node and Web Crypto need all of these.

use std::ffi::{CString, c_int};
use std::mem::MaybeUninit;
use std::ptr::{NonNull, null, null_mut};
use std::sync::Mutex;

use aws_lc_sys as lc;

use super::{failed, linear, unsupported};
use crate::bindings::job::{self, CopiedBytes, Done, exclusive};
use crate::bindings::room::zeroes;
use crate::engine::native::{BufferView, Bytes, FromJs, Js, Resource, Result, Throw, Value, get};

const BLOCK: usize = 16;

type OpenCipher = Resource<Mutex<Cipher>>;

pub struct CipherSettings {
    encrypt: bool,
    /// As in OpenSSL's names: `cbc`, `gcm` and so on.
    mode: String,
    key: CopiedBytes,
    iv: CopiedBytes,
    associated: Option<CopiedBytes>,
    /// How much of GCM's tag follows the ciphertext.
    tag_length: Option<usize>,
}

/// Encrypts or decrypts a whole message.
pub fn aes(js: &mut Js, settings: CipherSettings, data: CopiedBytes, done: Done) -> Result<Option<Bytes>> {
    job::run(js, done, move || {
        let mut cipher = Cipher::new(&settings)?;
        if let Some(associated) = &settings.associated {
            cipher.update(associated, true)?;
        }
        let tag_length = settings.tag_length.unwrap_or(0).min(BLOCK);
        let end = data.len().checked_sub(if settings.encrypt { 0 } else { tag_length });
        let (text, tag) = data.split_at(end.ok_or_else(not_authentic)?);
        let mut output = cipher.update(text, false)?;
        output.extend(cipher.finish(tag)?);
        if settings.encrypt && tag_length > 0 {
            output.extend(&cipher.tag()?[..tag_length]);
        }
        Ok(Bytes(output))
    })
}

pub fn cipher_start(_: &mut Js, settings: CipherSettings) -> Result<OpenCipher> {
    Ok(Resource::new(Mutex::new(Cipher::new(&settings)?)))
}

pub fn cipher_update(js: &mut Js, cipher: OpenCipher, data: BufferView, associated: bool) -> Result<Bytes> {
    let mut cipher = exclusive(&cipher)?;
    linear(data.byte_length(), || cipher.update(data.bytes(js), associated)).map(Bytes)
}

pub fn cipher_pad(_: &mut Js, cipher: OpenCipher, padded: bool) -> Result<()> {
    let mut cipher = exclusive(&cipher)?;
    cipher.padded = padded;
    // SAFETY: the call needs a live context, and `cipher` owns its context until it is dropped.
    unsafe { lc::EVP_CIPHER_CTX_set_padding(cipher.context.as_ptr(), padded.into()) };
    Ok(())
}

pub fn cipher_finish(_: &mut Js, cipher: OpenCipher, tag: Option<CopiedBytes>) -> Result<Bytes> {
    exclusive(&cipher)?.finish(tag.as_deref().unwrap_or_default()).map(Bytes)
}

pub fn cipher_tag(_: &mut Js, cipher: OpenCipher) -> Result<Bytes> {
    Ok(Bytes(exclusive(&cipher)?.tag()?.into()))
}

/// RFC 3394, with its default initial value.
pub fn aes_wrap(_: &mut Js, wrap: bool, key: CopiedBytes, data: CopiedBytes) -> Result<Bytes> {
    let mut output = zeroes(data.len() + 8)?;
    let mut schedule = MaybeUninit::<lc::AES_KEY>::zeroed();
    let bits = u32::try_from(key.len() * 8).unwrap_or(0);
    let schedule = schedule.as_mut_ptr();
    let from = data.as_ptr();
    let to = output.as_mut_ptr();
    // SAFETY: the key has `bits` bits, the schedule is used only once set, and wrapping adds 8 bytes.
    let length = linear(data.len(), || unsafe {
        match wrap {
            true if lc::AES_set_encrypt_key(key.as_ptr(), bits, schedule) == 0 => {
                lc::AES_wrap_key(schedule, null(), to, from, data.len())
            }
            false if lc::AES_set_decrypt_key(key.as_ptr(), bits, schedule) == 0 => {
                lc::AES_unwrap_key(schedule, null(), to, from, data.len())
            }
            _ => -1,
        }
    });
    output.truncate(usize::try_from(length).map_err(failed("AES-KW"))?);
    Ok(Bytes(output))
}

pub struct Cipher {
    context: NonNull<lc::EVP_CIPHER_CTX>,
    encrypt: bool,
    authenticated: bool,
    padded: bool,
}

// SAFETY: a `Cipher` is the only owner of its context, and AWS-LC does not tie a context to a thread.
unsafe impl Send for Cipher {}

impl Cipher {
    fn new(CipherSettings { encrypt, mode, key, iv, .. }: &CipherSettings) -> Result<Self> {
        let name = format!("aes-{}-{mode}", key.len() * 8);
        let c_name = CString::new(&*name).map_err(failed("AES"))?;
        // SAFETY: the name must end in a null byte, which `CString` guarantees.
        let kind = unsafe { lc::EVP_get_cipherbyname(c_name.as_ptr()) };
        // SAFETY: `EVP_CIPHER_CTX_new` has no preconditions, and its result is checked for null.
        let context = unsafe { lc::EVP_CIPHER_CTX_new() };
        let context = NonNull::new(context).ok_or(()).map_err(failed("AES"))?;
        let cipher = Self { context, encrypt: *encrypt, authenticated: mode == "gcm", padded: true };
        if kind.is_null() {
            return Err(unsupported(name));
        }
        let context = context.as_ptr();
        let direction = c_int::from(*encrypt);
        let iv_length = c_int::try_from(iv.len()).map_err(failed("AES"))?;
        // SAFETY: the context is live, and the key and IV are read only if they have the sizes that it expects.
        let ready = unsafe {
            lc::EVP_CipherInit_ex(context, kind, null_mut(), null(), null(), direction) == 1
                && (!cipher.authenticated
                    || lc::EVP_CIPHER_CTX_ctrl(context, lc::EVP_CTRL_AEAD_SET_IVLEN, iv_length, null_mut())
                        == 1)
                && lc::EVP_CIPHER_CTX_key_length(context) as usize == key.len()
                && lc::EVP_CIPHER_CTX_iv_length(context) as usize == iv.len()
                && lc::EVP_CipherInit_ex(context, null(), null_mut(), key.as_ptr(), iv.as_ptr(), direction)
                    == 1
        };
        ready
            .then_some(cipher)
            .ok_or_else(|| Throw::type_error("ERR_CRYPTO_INVALID_IV", "Invalid initialization vector"))
    }

    fn update(&mut self, data: &[u8], associated: bool) -> Result<Vec<u8>> {
        let length = c_int::try_from(data.len() + 2 * BLOCK).map(|_| data.len() as c_int);
        let length = length.map_err(|_| unsupported("AES on 2 GiB or more at once"))?;
        if associated && !self.authenticated {
            return Err(unsupported("Associated data in this mode"));
        }
        // One spare block is for the cipher's output, and the second for the padding or tag that `aes` appends.
        let mut output = zeroes(if associated { 0 } else { data.len() + 2 * BLOCK })?;
        let to = if associated { null_mut() } else { output.as_mut_ptr() };
        let mut written = 0;
        // SAFETY: at most one block more than the input is written, and GCM takes no output for associated data.
        let status =
            unsafe { lc::EVP_CipherUpdate(self.context.as_ptr(), to, &mut written, data.as_ptr(), length) };
        output.truncate(written as usize);
        (status == 1)
            .then_some(output)
            .ok_or_else(|| Throw::error("ERR_CRYPTO_INVALID_STATE", "Invalid state"))
    }

    fn finish(&mut self, tag: &[u8]) -> Result<Vec<u8>> {
        let context = self.context.as_ptr();
        let mut output = vec![0; 2 * BLOCK];
        let mut written = 0;
        let checks_tag = self.authenticated && !self.encrypt;
        let tag_length = tag.len().min(BLOCK) as c_int;
        // SAFETY: the tag is only read, up to its length, and there is room for the last block.
        let finished = unsafe {
            (!checks_tag
                || lc::EVP_CIPHER_CTX_ctrl(context, lc::EVP_CTRL_AEAD_SET_TAG, tag_length, tag.as_ptr() as _)
                    == 1)
                && lc::EVP_CipherFinal_ex(context, output.as_mut_ptr(), &mut written) == 1
        };
        output.truncate(written as usize);
        match (finished, checks_tag) {
            (true, _) => Ok(output),
            (false, true) => Err(not_authentic()),
            _ if self.padded => {
                Err(Throw::error("ERR_OSSL_BAD_DECRYPT", "bad decrypt: the key, length or padding is wrong"))
            }
            _ => Err(Throw::error("ERR_OSSL_WRONG_FINAL_BLOCK_LENGTH", "wrong final block length")),
        }
    }

    fn tag(&mut self) -> Result<[u8; BLOCK]> {
        let context = self.context.as_ptr();
        let mut tag = [0; BLOCK];
        // SAFETY: the call writes `BLOCK` bytes, which is the size of `tag`, and the context is live.
        let status = unsafe {
            lc::EVP_CIPHER_CTX_ctrl(
                context,
                lc::EVP_CTRL_AEAD_GET_TAG,
                BLOCK as c_int,
                tag.as_mut_ptr().cast(),
            )
        };
        (status == 1).then_some(tag).ok_or(()).map_err(failed("Getting the tag"))
    }
}

impl Drop for Cipher {
    fn drop(&mut self) {
        // SAFETY: a context must be freed once and not used afterwards. This `Cipher` is its only owner.
        unsafe { lc::EVP_CIPHER_CTX_free(self.context.as_ptr()) }
    }
}

fn not_authentic() -> Throw {
    Throw::error("ERR_CRYPTO_OPERATION_FAILED", "Unsupported state or unable to authenticate data")
}

impl<'s> FromJs<'s> for CipherSettings {
    const EXPECTED: &'static str = "the settings of a cipher";

    fn from_js(js: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        let object = value.try_cast().ok()?;
        Some(Self {
            encrypt: get(js, object, "encrypt").ok()?,
            mode: get(js, object, "mode").ok()?,
            key: get(js, object, "key").ok()?,
            iv: get(js, object, "iv").ok()?,
            associated: get(js, object, "associated").ok()?,
            tag_length: get(js, object, "tagLength").ok()?,
        })
    }
}
