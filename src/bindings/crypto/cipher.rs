//! Symmetric ciphers, through AWS-LC's C interface. The safe one fixes the sizes of GCM's nonce and tag, cannot run
//! GCM in steps, and has no key wrap for 192 bits; Node and Web Crypto need all of these.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use aws_lc_sys as lc;

use super::library::{LibraryObject, check, succeeded};
use super::{failed, linear, unsupported};
use crate::bindings::job::{self, CopiedBytes, Done, exclusive};
use crate::bindings::room::zeroes;
use crate::engine::native::{BufferView, Bytes, FromJs, Js, Resource, Result, Throw, Value, get};

const BLOCK: usize = 16;

type OpenCipher = Resource<Mutex<Cipher>>;

pub struct CipherSettings {
    encrypt: bool,
    /// As in OpenSSL, such as `aes-128-gcm`.
    name: String,
    key: CopiedBytes,
    iv: CopiedBytes,
    associated: Option<CopiedBytes>,
    /// The length of the tag, which follows the ciphertext of a whole message.
    tag_length: Option<usize>,
}

/// Encrypts or decrypts a whole message, which is the only way to use CCM.
pub fn cipher(js: &mut Js, settings: CipherSettings, data: CopiedBytes, done: Done) -> Result<Option<Bytes>> {
    job::run(js, done, move || {
        let mut cipher = Cipher::new(&settings)?;
        let end = data.len().checked_sub(if settings.encrypt { 0 } else { cipher.tag_length });
        let (text, tag) = data.split_at(end.ok_or_else(not_authentic)?);
        let is_ccm = settings.name.ends_with("ccm");
        if is_ccm {
            cipher.expect_tag(tag)?;
            // SAFETY: the context is live. With no input and no output, the call only takes the length.
            check(unsafe {
                lc::EVP_CipherUpdate(cipher.context.raw(), null_mut(), &mut 0, null(), to_length(text)?)
            })?;
        }
        if let Some(associated) = settings.associated.as_ref().filter(|associated| !associated.is_empty()) {
            cipher.update(associated, true)?;
        }
        let mut output = cipher
            .update(text, false)
            .map_err(|error| if is_ccm && !settings.encrypt { not_authentic() } else { error })?;
        if !is_ccm {
            output.extend(cipher.finish(tag)?);
        }
        if settings.encrypt && cipher.tag_length > 0 {
            output.extend(cipher.tag()?);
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
    let cipher = exclusive(&cipher)?;
    // SAFETY: the call needs a live context, and `cipher` owns its context until it is dropped.
    unsafe { lc::EVP_CIPHER_CTX_set_padding(cipher.context.raw(), padded.into()) };
    Ok(())
}

pub fn cipher_finish(_: &mut Js, cipher: OpenCipher, tag: Option<CopiedBytes>) -> Result<Bytes> {
    exclusive(&cipher)?.finish(tag.as_deref().unwrap_or_default()).map(Bytes)
}

pub fn cipher_tag(_: &mut Js, cipher: OpenCipher) -> Result<Bytes> {
    exclusive(&cipher)?.tag().map(Bytes)
}

/// RFC 3394. With no `iv`, it uses the default initial value.
pub fn aes_wrap(
    _: &mut Js,
    wrap: bool,
    key: CopiedBytes,
    data: CopiedBytes,
    iv: Option<CopiedBytes>,
) -> Result<Bytes> {
    let mut output = zeroes(data.len() + 8)?;
    let mut schedule = MaybeUninit::<lc::AES_KEY>::zeroed();
    let bits = u32::try_from(key.len() * 8).unwrap_or(0);
    let iv = iv.map(|iv| <[u8; 8]>::try_from(&*iv)).transpose().map_err(|_| invalid_iv())?;
    let iv = iv.as_ref().map_or(null(), |iv| iv.as_ptr());
    let schedule = schedule.as_mut_ptr();
    let from = data.as_ptr();
    let to = output.as_mut_ptr();
    // SAFETY: the key has `bits` bits, the schedule is used only once set, the IV is null or has 8 bytes, and wrapping
    // adds 8 bytes.
    let length = linear(data.len(), || unsafe {
        match wrap {
            true if lc::AES_set_encrypt_key(key.as_ptr(), bits, schedule) == 0 => {
                lc::AES_wrap_key(schedule, iv, to, from, data.len())
            }
            false if lc::AES_set_decrypt_key(key.as_ptr(), bits, schedule) == 0 => {
                lc::AES_unwrap_key(schedule, iv, to, from, data.len())
            }
            _ => -1,
        }
    });
    output.truncate(usize::try_from(length).map_err(failed("AES-KW"))?);
    Ok(Bytes(output))
}

pub struct Cipher {
    context: LibraryObject<lc::EVP_CIPHER_CTX>,
    encrypt: bool,
    /// Zero for a cipher that does not authenticate.
    tag_length: usize,
}

impl Cipher {
    fn new(CipherSettings { encrypt, name, key, iv, tag_length, .. }: &CipherSettings) -> Result<Self> {
        let method = cipher_method(name)?;
        // SAFETY: the call returns null or a new context, which that function frees.
        let context = unsafe { LibraryObject::new(lc::EVP_CIPHER_CTX_new(), lc::EVP_CIPHER_CTX_free) }?;
        let cipher = Self { context, encrypt: *encrypt, tag_length: tag_length.unwrap_or(0).min(BLOCK) };
        let context = cipher.context.raw();
        let direction = c_int::from(*encrypt);
        let control = |operation, number| {
            // SAFETY: the context is live, and both operations take a length with a null pointer.
            succeeded(unsafe { lc::EVP_CIPHER_CTX_ctrl(context, operation, number, null_mut()) })
        };
        // SAFETY: the context is live, and the key and IV are read only if they have the sizes that it expects.
        unsafe {
            check(lc::EVP_CipherInit_ex(context, method, null_mut(), null(), null(), direction))?;
            let fits = (cipher.tag_length == 0 || control(lc::EVP_CTRL_AEAD_SET_IVLEN, to_length(iv)?))
                && lc::EVP_CIPHER_CTX_key_length(context) as usize == key.len()
                && lc::EVP_CIPHER_CTX_iv_length(context) as usize == iv.len()
                && (!name.ends_with("ccm") || control(lc::EVP_CTRL_AEAD_SET_TAG, cipher.tag_length as c_int));
            if !fits {
                return Err(invalid_iv());
            }
            check(lc::EVP_CipherInit_ex(context, null(), null_mut(), key.as_ptr(), iv.as_ptr(), direction))?;
        }
        Ok(cipher)
    }

    fn update(&mut self, data: &[u8], associated: bool) -> Result<Vec<u8>> {
        let length = to_length(data)?;
        if associated && self.tag_length == 0 {
            return Err(unsupported("Associated data in this mode"));
        }
        // One spare block is for the cipher's output, and the second for the padding or tag that `cipher` appends.
        let mut output = zeroes(if associated { 0 } else { data.len() + 2 * BLOCK })?;
        let to = if associated { null_mut() } else { output.as_mut_ptr() };
        let mut written = 0;
        // SAFETY: at most one block more than the input is written, and associated data makes no output.
        let status =
            unsafe { lc::EVP_CipherUpdate(self.context.raw(), to, &mut written, data.as_ptr(), length) };
        output.truncate(written as usize);
        succeeded(status)
            .then_some(output)
            .ok_or_else(|| Throw::error("ERR_CRYPTO_INVALID_STATE", "Invalid state"))
    }

    /// Gives a decipher the tag to check.
    fn expect_tag(&mut self, tag: &[u8]) -> Result<()> {
        if self.encrypt || self.tag_length == 0 {
            return Ok(());
        }
        let (context, length) = (self.context.raw(), self.tag_length as c_int);
        // SAFETY: the context is live, and the tag is only read, once it is known to have that length.
        let is_set = tag.len() == self.tag_length
            && succeeded(unsafe {
                lc::EVP_CIPHER_CTX_ctrl(context, lc::EVP_CTRL_AEAD_SET_TAG, length, tag.as_ptr() as _)
            });
        if is_set { Ok(()) } else { Err(not_authentic()) }
    }

    fn finish(&mut self, tag: &[u8]) -> Result<Vec<u8>> {
        self.expect_tag(tag)?;
        let mut output = vec![0; 2 * BLOCK];
        let mut written = 0;
        // SAFETY: the context is live, and there is room for the last block.
        let finished =
            check(unsafe { lc::EVP_CipherFinal_ex(self.context.raw(), output.as_mut_ptr(), &mut written) });
        output.truncate(written as usize);
        finished.map(|()| output).map_err(|error| if self.tag_length > 0 { not_authentic() } else { error })
    }

    fn tag(&mut self) -> Result<Vec<u8>> {
        let mut tag = vec![0; self.tag_length];
        let (context, length) = (self.context.raw(), self.tag_length as c_int);
        // SAFETY: the context is live, and the call writes as many bytes as `tag` has.
        check(unsafe {
            lc::EVP_CIPHER_CTX_ctrl(context, lc::EVP_CTRL_AEAD_GET_TAG, length, tag.as_mut_ptr().cast())
        })?;
        Ok(tag)
    }
}

/// The library's static description of a cipher. `js/internal/crypto/ciphers.js` lists those that scripts may name.
fn cipher_method(name: &str) -> Result<*const lc::EVP_CIPHER> {
    let c_name = std::ffi::CString::new(name).map_err(failed("Finding the cipher"))?;
    // SAFETY: the name ends in a null byte, and the other functions have no preconditions.
    let method = unsafe {
        match name {
            "aes-128-ccm" => lc::EVP_aes_128_ccm(),
            "aes-192-ccm" => lc::EVP_aes_192_ccm(),
            "aes-256-ccm" => lc::EVP_aes_256_ccm(),
            "aes-128-cfb8" => lc::EVP_aes_128_cfb8(),
            "aes-192-cfb8" => lc::EVP_aes_192_cfb8(),
            "aes-256-cfb8" => lc::EVP_aes_256_cfb8(),
            "chacha20" => lc::EVP_chacha20(),
            "des-ede3" => lc::EVP_des_ede3(),
            _ => lc::EVP_get_cipherbyname(c_name.as_ptr()),
        }
    };
    if method.is_null() { Err(unsupported(name)) } else { Ok(method) }
}

fn to_length(data: &[u8]) -> Result<c_int> {
    let with_output = c_int::try_from(data.len() + 2 * BLOCK);
    with_output.map(|_| data.len() as c_int).map_err(|_| unsupported("A cipher on 2 GiB or more at once"))
}

fn invalid_iv() -> Throw {
    Throw::type_error("ERR_CRYPTO_INVALID_IV", "Invalid initialization vector")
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
            name: get(js, object, "name").ok()?,
            key: get(js, object, "key").ok()?,
            iv: get(js, object, "iv").ok()?,
            associated: get(js, object, "associated").ok()?,
            tag_length: get(js, object, "tagLength").ok()?,
        })
    }
}
