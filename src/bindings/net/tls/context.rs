//! Secure contexts, and the keys and certificates that they are made from.

use std::ffi::CString;
use std::sync::Arc;

use super::{Options, copies};
use crate::bindings::permits::permit;
use crate::engine::budget;
use crate::engine::native::{BufferView, Bytes, Js, Resource, Result, Throw, get};
use crate::net::tls::{self, TlsContext, TlsContextOptions};
use crate::program::Charged;
use crate::sched::{self, Wait};

/// About how many times its DER a certificate takes once AWS-LC has parsed it.
const PARSED_SIZE: usize = 6;
/// The most bytes of a file with a key, and of all that a context is made from. Parsing them cannot be interrupted.
const MAX_KEY_FILE: usize = 1 << 20;
const MAX_CONTEXT: usize = 32 << 20;
const MAX_CERTIFICATES: usize = 2048;
const MAX_IDENTITIES: usize = 16;

pub type ContextResource = Resource<Charged<Arc<TlsContext>>>;

/// The system's authorities, or those in `NODE_EXTRA_CA_CERTS`.
pub fn authorities(_: &mut Js, are_extra: bool) -> Result<Vec<Bytes>> {
    let (system, extra) = tls::default_authorities();
    Ok(if are_extra { extra } else { system }.iter().map(|der| Bytes(der.to_vec())).collect())
}

/// The first private key in a PEM file, as plain PKCS #8.
pub fn read_key(js: &mut Js, pem: BufferView, passphrase: Option<String>) -> Result<Bytes> {
    let pem = copy_key_file(js, pem)?;
    if !tls::is_encrypted(&pem) {
        return Ok(Bytes(tls::read_pem_key(&pem, None)?));
    }
    check_may_decrypt(js, "An encrypted private key")?;
    let passphrase = passphrase.map(to_c_string).transpose()?;
    Ok(Bytes(sched::blocking(Wait::File, || tls::read_pem_key(&pem, passphrase.as_deref()))?))
}

/// The private key of a PKCS #12 file, as plain PKCS #8, and the file's certificates.
pub fn read_pfx(js: &mut Js, der: BufferView, passphrase: Option<String>) -> Result<(Bytes, Vec<Bytes>)> {
    check_may_decrypt(js, "The TLS option pfx")?;
    let der = copy_key_file(js, der)?;
    let passphrase = to_c_string(passphrase.unwrap_or_default())?;
    let (key, certificates) = sched::blocking(Wait::File, || tls::read_pfx(&der, &passphrase))?;
    Ok((Bytes(key), certificates.iter().map(|der| Bytes(der.to_vec())).collect()))
}

/// An encrypted file can ask for minutes of key derivation, which no limit on CPU time could interrupt.
fn check_may_decrypt(js: &mut Js, what: &str) -> Result<()> {
    if !permit(js).is_restricted() {
        return Ok(());
    }
    let message = format!("{what} is not supported in a restricted program: give a plain PEM key");
    Err(Throw::error("ERR_UNSUPPORTED_OPERATION", message))
}

fn copy_key_file(js: &mut Js, file: BufferView) -> Result<Vec<u8>> {
    check_limit("bytes in a file with a key", file.byte_length(), MAX_KEY_FILE)?;
    Ok(file.bytes(js).to_vec())
}

fn to_c_string(passphrase: String) -> Result<CString> {
    CString::new(passphrase).map_err(|_| {
        Throw::type_error("ERR_INVALID_ARG_VALUE", "A passphrase must not hold a null character")
    })
}

pub fn create_context<'s>(js: &mut Js<'s, '_>, options: Options<'s>) -> Result<ContextResource> {
    let chains: Vec<Vec<BufferView>> = get(js, options, "chains")?;
    let keys: Vec<BufferView> = get(js, options, "keys")?;
    let authorities: Option<Vec<BufferView>> = get(js, options, "authorities")?;
    let lists: Vec<BufferView> = get(js, options, "revocationLists")?;
    let all = || chains.iter().chain(&authorities).chain([&keys, &lists]).flatten();
    let size = all().map(BufferView::byte_length).sum();
    check_limit("keys or chains in a secure context", keys.len().max(chains.len()), MAX_IDENTITIES)?;
    check_limit("certificates in a secure context", all().count(), MAX_CERTIFICATES)?;
    check_limit("bytes in a secure context", size, MAX_CONTEXT)?;
    let charge = budget::try_charge(js, size * PARSED_SIZE)?;
    let context = TlsContext::new(TlsContextOptions {
        chains: chains.iter().map(|chain| copies(js, chain)).collect(),
        keys: copies(js, &keys),
        authorities: authorities.map(|all| copies(js, &all)),
        revocation_lists: copies(js, &lists),
        allows_partial_chain: get(js, options, "allowsPartialChain")?,
        suites: get(js, options, "suites")?,
        groups: get(js, options, "groups")?,
    })?;
    Ok(Resource::new(Charged(Arc::new(context), charge)))
}

pub fn chain_of(_: &mut Js, context: ContextResource) -> Result<Vec<Bytes>> {
    Ok(context.chain().iter().map(|der| Bytes(der.to_vec())).collect())
}

pub fn is_certificate_for(js: &mut Js, certificate: BufferView, host: String) -> Result<bool> {
    check_limit("bytes in a certificate", certificate.byte_length(), MAX_KEY_FILE)?;
    let copy = certificate.bytes(js).to_vec();
    Ok(tls::is_certificate_for(&copy, &host))
}

pub fn check_limit(what: &str, count: usize, limit: usize) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    Err(Throw::range_error(
        "ERR_OUT_OF_RANGE",
        format!("There may be at most {limit} {what}. Received {count}"),
    ))
}
