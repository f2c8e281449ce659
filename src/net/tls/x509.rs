//! Judges certificate chains by AWS-LC's path validation.
//!
//! That is OpenSSL's, so it accepts what Node accepts and webpki does not: version 1 certificates, and authorities that
//! serve as their own leaves. AWS-LC has no minimum for the strength of keys and digests, so webpki's is added here.

use std::ffi::{CStr, c_long, c_ulong};
use std::net::IpAddr;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use aws_lc_sys as lc;
use rustls::DistinguishedName;
use rustls::pki_types::CertificateDer;

use super::ffi::{self, Object, OwnedObject};
use super::{TlsError, Trust};

const CHECK_REVOCATION_OF_ALL: c_ulong = 0x4 | 0x8;
const PARTIAL_CHAIN: c_ulong = 0x80000;
const SUBJECT_ALT_NAME: i32 = 85;
const MAX_INTERMEDIATES: i32 = 8;

/// Trusted certificates.
#[derive(Debug)]
pub struct Authorities {
    store: OwnedObject,
    certificates: Vec<OwnedObject>,
}

/// What a chain is judged by.
pub struct ChainPolicy {
    /// `None` stands for the default authorities, which are read only if a chain is ever judged.
    pub authorities: Option<Arc<Authorities>>,
    pub revocation_lists: Vec<OwnedObject>,
    /// Whether a trusted certificate ends a chain even if it is not self-signed.
    pub allows_partial_chain: bool,
}

pub struct ChainVerdict {
    /// The leaf and its issuers, as far as they were found.
    pub chain: Vec<CertificateDer<'static>>,
    pub failure: Option<TlsError>,
}

impl Authorities {
    /// A certificate may be followed by OpenSSL's settings of trust, as in a `TRUSTED CERTIFICATE`.
    pub fn new(certificates: &[CertificateDer]) -> Result<Self, TlsError> {
        let parsed = certificates.iter().map(|der| parse(der, ffi::d2i_X509_AUX, ffi::X509_free));
        Self::of_parsed(parsed.collect::<Result<_, _>>()?)
    }

    fn of_parsed(certificates: Vec<OwnedObject>) -> Result<Self, TlsError> {
        // SAFETY: the new store is ours, and this is the function that frees it.
        let store = unsafe { OwnedObject::new(ffi::X509_STORE_new(), ffi::X509_STORE_free) };
        let store = store.ok_or_else(ffi::out_of_memory)?;
        for certificate in &certificates {
            // SAFETY: both objects are live, and the store takes a reference of its own.
            if unsafe { ffi::X509_STORE_add_cert(store.get(), certificate.get()) } == 0 {
                return Err(ffi::out_of_memory());
            }
        }
        Ok(Self { store, certificates })
    }

    /// Passes over any certificate that cannot be parsed.
    pub fn of_parsable(certificates: &[CertificateDer]) -> Result<Self, TlsError> {
        Self::of_parsed(certificates.iter().filter_map(|der| parse_certificate(der).ok()).collect())
    }

    fn contains(&self, certificate: &OwnedObject) -> bool {
        // SAFETY: both certificates are live.
        self.certificates.iter().any(|own| unsafe { ffi::X509_cmp(own.get(), certificate.get()) } == 0)
    }

    pub fn subjects(&self) -> Vec<DistinguishedName> {
        let subject_of = |certificate: &OwnedObject| {
            let mut der = null();
            let mut length = 0;
            // SAFETY: the certificate is live, and owns its name and that name's bytes, which are copied at once.
            unsafe {
                let name = ffi::X509_get_subject_name(certificate.get());
                (ffi::X509_NAME_get0_der(name, &mut der, &mut length) == 1)
                    .then(|| std::slice::from_raw_parts(der, length).to_vec().into())
            }
        };
        self.certificates.iter().filter_map(subject_of).collect()
    }
}

impl ChainPolicy {
    /// Judges the certificates that a peer has sent, of which the first is its own.
    pub fn judge(&self, sent: &[CertificateDer<'static>], is_of_server: bool) -> ChainVerdict {
        let verdict = self.build_chain(sent, if is_of_server { c"ssl_server" } else { c"ssl_client" });
        ffi::clear_errors();
        verdict.unwrap_or_else(|failure| ChainVerdict { chain: sent.to_vec(), failure: Some(failure) })
    }

    fn build_chain(&self, sent: &[CertificateDer], purpose: &CStr) -> Result<ChainVerdict, TlsError> {
        let sent = sent.iter().map(parse_certificate).collect::<Result<Vec<_>, _>>()?;
        let (leaf, others) = sent.split_first().ok_or_else(|| failure_of(UNABLE_TO_GET_ISSUER_CERT))?;
        let authorities = self.authorities.clone().map_or_else(|| Trust::system().authorities(), Ok)?;
        let untrusted = OwnedObject::stack(others)?;
        let lists = OwnedObject::stack(&self.revocation_lists)?;
        // AWS-LC does not count a certificate as self-signed unless it may sign certificates, but OpenSSL does.
        let is_self_signed = is_self_signed(leaf);
        let is_own_authority = is_self_signed && authorities.contains(leaf);
        let flags = if self.revocation_lists.is_empty() { 0 } else { CHECK_REVOCATION_OF_ALL }
            | if self.allows_partial_chain || is_own_authority { PARTIAL_CHAIN } else { 0 };
        // SAFETY: the check borrows the store, the leaf and both stacks, which are declared before it and so outlive
        // it. The chain belongs to the check, and is read only while the check is live.
        unsafe {
            let check = OwnedObject::new(ffi::X509_STORE_CTX_new(), ffi::X509_STORE_CTX_free);
            let check = check.ok_or_else(ffi::out_of_memory)?;
            if ffi::X509_STORE_CTX_init(check.get(), authorities.store.get(), leaf.get(), untrusted.get())
                != 1
                || ffi::X509_STORE_CTX_set_default(check.get(), purpose.as_ptr()) != 1
            {
                return Err(ffi::out_of_memory());
            }
            ffi::X509_STORE_CTX_set_depth(check.get(), MAX_INTERMEDIATES);
            ffi::X509_STORE_CTX_set_flags(check.get(), flags);
            ffi::X509_STORE_CTX_set0_crls(check.get(), lists.get());
            let is_valid = ffi::X509_verify_cert(check.get()) == 1;
            let chain = ffi::items_of(ffi::X509_STORE_CTX_get0_chain(check.get()));
            let failure = match ffi::X509_STORE_CTX_get_error(check.get()) {
                _ if is_valid => weakness_of(&chain),
                _ if is_self_signed && !is_own_authority => Some(failure_of(DEPTH_ZERO_SELF_SIGNED_CERT)),
                UNABLE_TO_GET_ISSUER_CERT_LOCALLY if chain.len() == 1 => {
                    Some(failure_of(UNABLE_TO_VERIFY_LEAF_SIGNATURE))
                }
                error => Some(failure_of(error)),
            };
            Ok(ChainVerdict { chain: chain.into_iter().map(|item| encode(item)).collect(), failure })
        }
    }
}

fn is_self_signed(certificate: &OwnedObject) -> bool {
    let certificate = certificate.get();
    // SAFETY: the certificate is live, and owns both names and the key, which is checked for null.
    unsafe {
        let key = ffi::X509_get0_pubkey(certificate);
        ffi::X509_NAME_cmp(ffi::X509_get_subject_name(certificate), ffi::X509_get_issuer_name(certificate))
            == 0
            && !key.is_null()
            && ffi::X509_verify(certificate, key) == 1
    }
}

/// Finds a key that is too short, or a signature with MD5 or SHA-1. Nothing relies on the last signature.
///
/// # Safety
/// `chain` must hold live certificates.
unsafe fn weakness_of(chain: &[Object]) -> Option<TlsError> {
    chain.iter().enumerate().find_map(|(depth, &certificate)| {
        let mut bits = 0;
        // SAFETY: the certificate is live and owns its key, and the results that are not wanted may be null.
        let (has_strong_key, is_understood) = unsafe {
            let key = ffi::X509_get0_pubkey(certificate);
            let has_strong_key = !key.is_null()
                && match lc::EVP_PKEY_id(key) {
                    lc::EVP_PKEY_EC | lc::EVP_PKEY_ED25519 => lc::EVP_PKEY_bits(key) >= 250,
                    _ => lc::EVP_PKEY_bits(key) >= 2048,
                };
            let found =
                ffi::X509_get_signature_info(certificate, null_mut(), null_mut(), &mut bits, null_mut());
            (has_strong_key, found == 1)
        };
        if !has_strong_key {
            let code = if depth == 0 { "EE_KEY_TOO_SMALL" } else { "CA_KEY_TOO_SMALL" };
            return Some(TlsError::new(code, "certificate key too weak"));
        }
        // A signature that has no separate digest, such as Ed25519's, has no count of bits.
        let is_weak = !is_understood || (1..112).contains(&bits);
        (is_weak && depth + 1 < chain.len())
            .then(|| TlsError::new("CA_MD_TOO_WEAK", "CA signature digest algorithm too weak"))
    })
}

/// Whether a certificate can be parsed, and has no `subjectAltName`.
pub fn lacks_alternative_names(der: &CertificateDer) -> bool {
    // SAFETY: the certificate is live.
    let position =
        |parsed: OwnedObject| unsafe { ffi::X509_get_ext_by_NID(parsed.get(), SUBJECT_ALT_NAME, -1) };
    parse_certificate(der).is_ok_and(|parsed| position(parsed) == -1)
}

/// Whether a certificate names `host`, which is a DNS name or an address.
pub fn is_certificate_for(der: &[u8], host: &str) -> bool {
    let Ok(certificate) = parse_certificate(&der.into()) else { return false };
    // SAFETY: the certificate is live, each slice is given with its length, and the name that matched is not asked for.
    let outcome = unsafe {
        match host.parse() {
            Ok(IpAddr::V4(ip)) => ffi::X509_check_ip(certificate.get(), ip.octets().as_ptr(), 4, 0),
            Ok(IpAddr::V6(ip)) => ffi::X509_check_ip(certificate.get(), ip.octets().as_ptr(), 16, 0),
            // A length of zero would stand for a string that ends in a null byte.
            Err(_) if host.is_empty() => 0,
            Err(_) => ffi::X509_check_host(certificate.get(), host.as_ptr(), host.len(), 0, null_mut()),
        }
    };
    ffi::clear_errors();
    outcome == 1
}

pub fn parse_certificate(der: &CertificateDer) -> Result<OwnedObject, TlsError> {
    parse(der, ffi::d2i_X509, ffi::X509_free)
}

pub fn parse_revocation_list(der: &[u8]) -> Result<OwnedObject, TlsError> {
    parse(der, ffi::d2i_X509_CRL, ffi::X509_CRL_free)
        .map_err(|_| TlsError::new("ERR_CRYPTO_OPERATION_FAILED", "Failed to parse CRL"))
}

/// `read` and `free` are a pair of AWS-LC's functions for one type.
fn parse(
    der: &[u8],
    read: unsafe extern "C" fn(Object, *mut *const u8, c_long) -> Object,
    free: unsafe extern "C" fn(Object),
) -> Result<OwnedObject, TlsError> {
    let mut cursor = der.as_ptr();
    // SAFETY: `read` gets the slice's own bounds, and returns null or a new object of the type that `free` frees.
    let parsed = unsafe { OwnedObject::new(read(null_mut(), &mut cursor, der.len() as c_long), free) };
    (parsed.filter(|_| cursor == der.as_ptr_range().end))
        .ok_or_else(|| TlsError::new("ERR_OSSL_PEM_ASN1_LIB", "A certificate is not valid X.509"))
}

/// # Safety
/// `certificate` must be a live certificate.
pub unsafe fn encode(certificate: Object) -> CertificateDer<'static> {
    let mut der = null_mut();
    // SAFETY: given a null pointer, `i2d_X509` allocates as many bytes as it returns, which are copied and then freed.
    unsafe {
        let Ok(length @ 1..) = usize::try_from(ffi::i2d_X509(certificate, &mut der)) else {
            return Vec::new().into();
        };
        let copy = std::slice::from_raw_parts(der, length).to_vec();
        lc::OPENSSL_free(der.cast());
        copy.into()
    }
}

const UNABLE_TO_GET_ISSUER_CERT: i32 = 2;
const DEPTH_ZERO_SELF_SIGNED_CERT: i32 = 18;
const UNABLE_TO_GET_ISSUER_CERT_LOCALLY: i32 = 20;
const UNABLE_TO_VERIFY_LEAF_SIGNATURE: i32 = 21;

/// Node's codes for the `X509_V_ERR_` numbers from 2 on.
const CODES: &str = "UNABLE_TO_GET_ISSUER_CERT UNABLE_TO_GET_CRL UNABLE_TO_DECRYPT_CERT_SIGNATURE \
    UNABLE_TO_DECRYPT_CRL_SIGNATURE UNABLE_TO_DECODE_ISSUER_PUBLIC_KEY CERT_SIGNATURE_FAILURE CRL_SIGNATURE_FAILURE \
    CERT_NOT_YET_VALID CERT_HAS_EXPIRED CRL_NOT_YET_VALID CRL_HAS_EXPIRED ERROR_IN_CERT_NOT_BEFORE_FIELD \
    ERROR_IN_CERT_NOT_AFTER_FIELD ERROR_IN_CRL_LAST_UPDATE_FIELD ERROR_IN_CRL_NEXT_UPDATE_FIELD OUT_OF_MEM \
    DEPTH_ZERO_SELF_SIGNED_CERT SELF_SIGNED_CERT_IN_CHAIN UNABLE_TO_GET_ISSUER_CERT_LOCALLY \
    UNABLE_TO_VERIFY_LEAF_SIGNATURE CERT_CHAIN_TOO_LONG CERT_REVOKED INVALID_CA PATH_LENGTH_EXCEEDED INVALID_PURPOSE \
    CERT_UNTRUSTED CERT_REJECTED";

fn failure_of(error: i32) -> TlsError {
    let index = usize::try_from(error - UNABLE_TO_GET_ISSUER_CERT).ok();
    let code = index.and_then(|index| CODES.split(' ').nth(index));
    // SAFETY: the function returns a static C string for any number.
    let message = unsafe { CStr::from_ptr(ffi::X509_verify_cert_error_string(error.into())) };
    TlsError::new(
        code.unwrap_or("UNSPECIFIED"),
        message.to_string_lossy().replace("self signed", "self-signed"),
    )
}
