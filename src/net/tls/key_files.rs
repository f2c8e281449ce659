//! Reads private keys from PEM and PKCS #12, encrypted or not, and gives them as plain PKCS #8.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::null_mut;

use aws_lc_sys as lc;
use rustls::pki_types::CertificateDer;

use super::TlsError;
use super::ffi::{self, Object, OwnedObject};
use super::x509::encode;

/// The first private key in `pem`. The file chooses how long decrypting it takes.
pub fn read_pem_key(pem: &[u8], mut passphrase: Option<&CStr>) -> Result<Vec<u8>, TlsError> {
    // SAFETY: the BIO borrows `pem`, and is dropped first. `give_passphrase` gets the pointer that it expects, which is
    // used only during the call. The key that is returned is ours.
    let key = unsafe {
        let bio = OwnedObject::new(ffi::BIO_new_mem_buf(pem.as_ptr(), pem.len() as isize), ffi::BIO_vfree);
        let bio = bio.ok_or_else(ffi::out_of_memory)?;
        let key = ffi::PEM_read_bio_PrivateKey(
            bio.get(),
            null_mut(),
            give_passphrase,
            (&raw mut passphrase).cast(),
        );
        OwnedObject::new(key.cast(), free_key)
    };
    match key {
        Some(key) => to_pkcs8(&key),
        None if is_encrypted(pem) => Err(TlsError::new(
            "ERR_OSSL_BAD_DECRYPT",
            "bad decrypt: the private key's passphrase is missing or wrong",
        )),
        None => Err(TlsError::new("ERR_OSSL_UNSUPPORTED", "The key is not a private key in PEM format")),
    }
}

pub fn is_encrypted(pem: &[u8]) -> bool {
    memchr::memmem::find(pem, b"ENCRYPTED").is_some()
}

/// The private key and the certificates of a PKCS #12 file. The file chooses how long decrypting it takes.
pub fn read_pfx(der: &[u8], passphrase: &CStr) -> Result<(Vec<u8>, Vec<CertificateDer<'static>>), TlsError> {
    let stack = OwnedObject::stack(&[])?;
    let mut input = lc::CBS { data: der.as_ptr(), len: der.len() };
    let mut key = null_mut();
    // SAFETY: every pointer is to a live local. On success the key and the certificates on the stack are ours, and
    // on failure there are none.
    let (key, certificates) = unsafe {
        if ffi::PKCS12_get_key_and_certs(&mut key, stack.get(), &mut input, passphrase.as_ptr()) != 1 {
            ffi::clear_errors();
            let message = "mac verify failure: the PFX data is damaged, or its passphrase is wrong";
            return Err(TlsError::new("ERR_CRYPTO_OPERATION_FAILED", message));
        }
        let items = ffi::items_of(stack.get()).into_iter();
        let owned = items.filter_map(|item| OwnedObject::new(item, ffi::X509_free));
        (OwnedObject::new(key.cast(), free_key), owned.map(|item| encode(item.get())).collect())
    };
    let missing = || TlsError::new("ERR_CRYPTO_OPERATION_FAILED", "Unable to load private key from PFX data");
    Ok((to_pkcs8(&key.ok_or_else(missing)?)?, certificates))
}

fn to_pkcs8(key: &OwnedObject) -> Result<Vec<u8>, TlsError> {
    // Room for an RSA key of 16,384 bits, which is the largest that AWS-LC reads.
    let mut der = vec![0; 16 << 10];
    let mut builder = MaybeUninit::uninit();
    // SAFETY: the builder is initialised first, writes only within `der`, and owns no memory. The key is live.
    let length = unsafe {
        (lc::CBB_init_fixed(builder.as_mut_ptr(), der.as_mut_ptr(), der.len()) == 1
            && lc::EVP_marshal_private_key(builder.as_mut_ptr(), key.get().cast()) == 1)
            .then(|| lc::CBB_len(builder.as_ptr()))
    };
    ffi::clear_errors();
    let length =
        length.ok_or_else(|| TlsError::new("ERR_OSSL_UNSUPPORTED", "The type of key is unsupported"))?;
    Ok(der[..length].to_vec())
}

/// # Safety
/// `key` must be an `EVP_PKEY` that the caller owns.
unsafe extern "C" fn free_key(key: Object) {
    // SAFETY: the caller vouches for the key.
    unsafe { lc::EVP_PKEY_free(key.cast()) }
}

/// Answers AWS-LC's request for a passphrase, which it would otherwise ask the terminal for.
///
/// # Safety
/// `target` must have `room` bytes, and `data` must point to an `Option<&CStr>`.
unsafe extern "C" fn give_passphrase(target: *mut c_char, room: c_int, _: c_int, data: *mut c_void) -> c_int {
    // SAFETY: the caller vouches for both pointers, and the copy is checked to fit.
    unsafe {
        match *data.cast::<Option<&CStr>>() {
            Some(passphrase) if passphrase.count_bytes() < room as usize => {
                target.copy_from_nonoverlapping(passphrase.as_ptr(), passphrase.count_bytes());
                passphrase.count_bytes() as c_int
            }
            _ => -1,
        }
    }
}
