//! The X.509 and PEM functions of AWS-LC, which `aws-lc-sys` compiles but leaves out of its portable bindings.

use std::ffi::{c_char, c_int, c_long, c_ulong, c_void};
use std::ptr::NonNull;

use aws_lc_sys::{CBS, EVP_PKEY};

use super::TlsError;

/// Any object of AWS-LC's whose fields are private.
pub type Object = *mut c_void;

pub type PasswordCallback = unsafe extern "C" fn(*mut c_char, c_int, c_int, *mut c_void) -> c_int;

/// Declares functions under the prefix that `aws-lc-sys` gives its symbols. `Cargo.toml` pins that version.
macro_rules! functions {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) $(-> $result:ty)?;)*) => {
        unsafe extern "C" {$(
            #[link_name = concat!("aws_lc_0_48_0_", stringify!($name))]
            pub fn $name($($argument: $kind),*) $(-> $result)?;
        )*}
    };
}

functions! {
    fn BIO_new_mem_buf(bytes: *const u8, length: isize) -> Object;
    fn BIO_vfree(bio: Object);
    fn OPENSSL_sk_new_null() -> Object;
    fn OPENSSL_sk_push(stack: Object, item: Object) -> usize;
    fn OPENSSL_sk_num(stack: Object) -> usize;
    fn OPENSSL_sk_value(stack: Object, index: usize) -> Object;
    fn OPENSSL_sk_free(stack: Object);
    fn PEM_read_bio_PrivateKey(bio: Object, reused: Object, ask: PasswordCallback, data: Object) -> *mut EVP_PKEY;
    fn PKCS12_get_key_and_certs(key: *mut *mut EVP_PKEY, stack: Object, der: *mut CBS, password: *const c_char) -> c_int;
    fn d2i_X509(reused: Object, der: *mut *const u8, length: c_long) -> Object;
    fn d2i_X509_AUX(reused: Object, der: *mut *const u8, length: c_long) -> Object;
    fn d2i_X509_CRL(reused: Object, der: *mut *const u8, length: c_long) -> Object;
    fn i2d_X509(certificate: Object, der: *mut *mut u8) -> c_int;
    fn X509_check_host(certificate: Object, name: *const u8, length: usize, flags: u32, found: Object) -> c_int;
    fn X509_check_ip(certificate: Object, address: *const u8, length: usize, flags: u32) -> c_int;
    fn X509_cmp(one: Object, other: Object) -> c_int;
    fn X509_get_ext_by_NID(certificate: Object, kind: c_int, after: c_int) -> c_int;
    fn X509_free(certificate: Object);
    fn X509_get0_pubkey(certificate: Object) -> *mut EVP_PKEY;
    fn X509_get_signature_info(certificate: Object, digest: Object, key: Object, bits: *mut c_int, flags: Object) -> c_int;
    fn X509_get_subject_name(certificate: Object) -> Object;
    fn X509_get_issuer_name(certificate: Object) -> Object;
    fn X509_NAME_cmp(one: Object, other: Object) -> c_int;
    fn X509_NAME_get0_der(name: Object, der: *mut *const u8, length: *mut usize) -> c_int;
    fn X509_CRL_free(list: Object);
    fn X509_STORE_new() -> Object;
    fn X509_STORE_add_cert(store: Object, certificate: Object) -> c_int;
    fn X509_STORE_free(store: Object);
    fn X509_STORE_CTX_new() -> Object;
    fn X509_STORE_CTX_init(check: Object, store: Object, leaf: Object, untrusted: Object) -> c_int;
    fn X509_STORE_CTX_set_default(check: Object, purpose: *const c_char) -> c_int;
    fn X509_STORE_CTX_set_depth(check: Object, depth: c_int);
    fn X509_STORE_CTX_set_flags(check: Object, flags: c_ulong);
    fn X509_STORE_CTX_set0_crls(check: Object, lists: Object);
    fn X509_STORE_CTX_get_error(check: Object) -> c_int;
    fn X509_STORE_CTX_get0_chain(check: Object) -> Object;
    fn X509_STORE_CTX_free(check: Object);
    fn X509_verify(certificate: Object, key: *mut EVP_PKEY) -> c_int;
    fn X509_verify_cert(check: Object) -> c_int;
    fn X509_verify_cert_error_string(error: c_long) -> *const c_char;
}

/// An object of AWS-LC's, which is freed when this is dropped.
#[derive(Debug)]
pub struct OwnedObject {
    pointer: NonNull<c_void>,
    free: unsafe extern "C" fn(Object),
}

// SAFETY: the objects must be usable from any thread. AWS-LC's belong to no thread, and those that are shared here
// (certificates, lists and stores) are not changed once they are built, except under AWS-LC's own locks.
unsafe impl Send for OwnedObject {}
// SAFETY: as for `Send`.
unsafe impl Sync for OwnedObject {}

impl OwnedObject {
    /// Returns `None` for a null pointer, and then empties the thread's queue of AWS-LC's errors.
    ///
    /// # Safety
    /// The caller must own `pointer`, and `free` must be the function that frees objects of its type.
    pub unsafe fn new(pointer: Object, free: unsafe extern "C" fn(Object)) -> Option<Self> {
        if pointer.is_null() {
            clear_errors();
        }
        Some(Self { pointer: NonNull::new(pointer)?, free })
    }

    /// A stack that borrows `items`, which must outlive every use of the stack.
    pub fn stack(items: &[Self]) -> Result<Self, TlsError> {
        // SAFETY: the new stack is ours, and `OPENSSL_sk_free` frees a stack without its items.
        let stack = unsafe { Self::new(OPENSSL_sk_new_null(), OPENSSL_sk_free) }.ok_or_else(out_of_memory)?;
        // SAFETY: the stack is live, and pushing only stores the pointer.
        let is_whole = items.iter().all(|item| unsafe { OPENSSL_sk_push(stack.get(), item.get()) } != 0);
        is_whole.then_some(stack).ok_or_else(out_of_memory)
    }

    pub fn get(&self) -> Object {
        self.pointer.as_ptr()
    }
}

impl Drop for OwnedObject {
    fn drop(&mut self) {
        // SAFETY: `new` was promised that the object is ours, and that this function frees it.
        unsafe { (self.free)(self.get()) }
    }
}

/// The items of a stack, which still belong to whoever owned them.
///
/// # Safety
/// `stack` must be null or a live stack.
pub unsafe fn items_of(stack: Object) -> Vec<Object> {
    // SAFETY: the caller vouches for the stack, and each index is below its length, which is zero for null.
    unsafe { (0..OPENSSL_sk_num(stack)).map(|index| OPENSSL_sk_value(stack, index)).collect() }
}

pub fn clear_errors() {
    // SAFETY: this takes no arguments, and touches only the calling thread's queue.
    unsafe { aws_lc_sys::ERR_clear_error() }
}

pub fn out_of_memory() -> TlsError {
    TlsError::new("OUT_OF_MEM", "out of memory")
}
