//! What the users of AWS-LC's C interface share: owning its objects, and reading its errors.

use std::ffi::{CStr, c_int};
use std::ptr::NonNull;

use aws_lc_sys as lc;

use super::{failed, unsupported};
use crate::engine::native::{Result, Throw};

/// An object of the library's, which is freed when this is dropped.
pub struct LibraryObject<T> {
    object: NonNull<T>,
    free: unsafe extern "C" fn(*mut T),
}

// SAFETY: AWS-LC ties no object to a thread.
unsafe impl<T> Send for LibraryObject<T> {}

impl<T> LibraryObject<T> {
    /// Fails with the library's error if `object` is null.
    ///
    /// # Safety
    /// The caller must own `object`, and `free` must be the function that frees it.
    pub unsafe fn new(object: *mut T, free: unsafe extern "C" fn(*mut T)) -> Result<Self> {
        NonNull::new(object).map(|object| Self { object, free }).ok_or_else(library_error)
    }

    pub fn raw(&self) -> *mut T {
        self.object.as_ptr()
    }
}

impl<T> Drop for LibraryObject<T> {
    fn drop(&mut self) {
        // SAFETY: this is the object's only owner, and `new` was given the function that frees it.
        unsafe { (self.free)(self.raw()) }
    }
}

/// Turns any status but 1 into the library's error.
pub fn check(status: c_int) -> Result<()> {
    if status == 1 { Ok(()) } else { Err(library_error()) }
}

/// Whether the status is 1, for a call whose failure is an answer and no error.
pub fn succeeded(status: c_int) -> bool {
    // SAFETY: the call only empties this thread's queue of errors.
    unsafe { lc::ERR_clear_error() };
    status == 1
}

/// Takes the thread's latest error, and gives it a code as Node does.
pub fn library_error() -> Throw {
    // SAFETY: the calls use only this thread's queue of errors, and return null or static text.
    let (packed, texts) = unsafe {
        let packed = lc::ERR_peek_last_error();
        lc::ERR_clear_error();
        let texts = [lc::ERR_lib_error_string(packed), lc::ERR_reason_error_string(packed)];
        (packed, texts.map(|text| text.as_ref().map(|text| CStr::from_ptr(text).to_string_lossy())))
    };
    let (1.., [Some(library), Some(name)]) = (packed, texts) else { return failed("The operation")(()) };
    let prefix = match packed >> 24 {
        3 => "BN_",
        4 => "RSA_",
        6 => "EVP_",
        10 => "DSA_",
        15 => "EC_",
        _ => "",
    };
    let reason = name.to_lowercase().replace('_', " ");
    let code = format!("ERR_OSSL_{prefix}{}", name.to_uppercase().replace(' ', "_"));
    Throw::error(&code, format!("{library}: {reason}")).with("library", library).with("reason", reason)
}

/// Collects what `write` puts in a byte builder.
pub fn marshal(write: impl FnOnce(*mut lc::CBB) -> c_int) -> Result<Vec<u8>> {
    // SAFETY: the builder is initialised before its use and cleaned up after, and its data is read only while it lives.
    unsafe {
        let mut builder: lc::CBB = std::mem::zeroed();
        let builder = &raw mut builder;
        check(lc::CBB_init(builder, 256))?;
        let written = check(write(builder)).and_then(|()| check(lc::CBB_flush(builder)));
        let bytes = written
            .map(|()| std::slice::from_raw_parts(lc::CBB_data(builder), lc::CBB_len(builder)).to_vec());
        lc::CBB_cleanup(builder);
        bytes
    }
}

/// The library's static description of a hash.
pub fn hash_method(name: &str) -> Result<*const lc::EVP_MD> {
    let method = match name {
        "md5" => lc::EVP_md5,
        "md5-sha1" => lc::EVP_md5_sha1,
        "ripemd160" => lc::EVP_ripemd160,
        "sha1" => lc::EVP_sha1,
        "sha224" => lc::EVP_sha224,
        "sha256" => lc::EVP_sha256,
        "sha384" => lc::EVP_sha384,
        "sha512" => lc::EVP_sha512,
        "sha512-224" => lc::EVP_sha512_224,
        "sha512-256" => lc::EVP_sha512_256,
        "sha3-224" => lc::EVP_sha3_224,
        "sha3-256" => lc::EVP_sha3_256,
        "sha3-384" => lc::EVP_sha3_384,
        "sha3-512" => lc::EVP_sha3_512,
        "shake128" => lc::EVP_shake128,
        "shake256" => lc::EVP_shake256,
        _ => return Err(unsupported(format_args!("This use of {name}"))),
    };
    // SAFETY: these functions have no preconditions.
    Ok(unsafe { method() })
}
