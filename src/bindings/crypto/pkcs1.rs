//! Removes the padding of RSAES-PKCS1-v1_5 with *implicit rejection*, which AWS-LC lacks.
//!
//! Whoever can tell a bad padding from a good one can decrypt other messages. So a bad one gives no error, but a
//! message that is derived from the key and the ciphertext, and no branch or index depends on which it was. The
//! derivation is that of draft-irtf-cfrg-rsa-guidance, so the results are the same as OpenSSL's.

use aws_lc_rs::{digest, hmac};
use aws_lc_sys as lc;
use subtle::{Choice, ConditionallySelectable, ConstantTimeEq, ConstantTimeGreater};

use super::failed;
use super::keys::AsymmetricKey;
use super::library::check;
use crate::engine::native::Result;

/// Two bytes of header and eight of padding come before the zero that ends the padding.
const EARLIEST_SEPARATOR: u16 = 10;

/// `padded` is the decryption of `ciphertext` by the private `key`. Both are as long as the modulus.
pub fn unpad(key: &AsymmetricKey, ciphertext: &[u8], padded: &[u8]) -> Result<Vec<u8>> {
    let size = u16::try_from(padded.len()).ok().filter(|&size| size > EARLIEST_SEPARATOR);
    let size = size.ok_or(()).map_err(failed("Decrypting"))?;
    let mut exponent = vec![0; padded.len()];
    // SAFETY: the key has just decrypted, so it is a private RSA key. The call writes exactly that many bytes.
    check(unsafe {
        let private = lc::RSA_get0_d(lc::EVP_PKEY_get0_RSA(key.raw()));
        lc::BN_bn2bin_padded(exponent.as_mut_ptr(), exponent.len(), private)
    })?;
    let hashed = digest::digest(&digest::SHA256, &exponent);
    let secret = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, hashed.as_ref()), ciphertext);
    let secret = hmac::Key::new(hmac::HMAC_SHA256, secret.as_ref());

    let length_bound = size - EARLIEST_SEPARATOR;
    let mask = u16::MAX >> length_bound.leading_zeros();
    let mut substitute_length = 0;
    for pair in expand(&secret, b"length", 256).as_chunks().0 {
        let candidate = u16::from_be_bytes(*pair) & mask;
        substitute_length.conditional_assign(&candidate, length_bound.ct_gt(&candidate));
    }

    let mut separator = 0;
    let mut is_found = Choice::from(0);
    for (index, byte) in (0..size).zip(padded).skip(2) {
        separator.conditional_assign(&index, !is_found & byte.ct_eq(&0));
        is_found |= byte.ct_eq(&0);
    }
    let is_valid = padded[..2].ct_eq(&[0, 2]) & separator.ct_gt(&(EARLIEST_SEPARATOR - 1));

    let mut message = expand(&secret, b"message", size);
    message.iter_mut().zip(padded).for_each(|(byte, real)| byte.conditional_assign(real, is_valid));
    let start = u16::conditional_select(&(size - substitute_length), &(separator + 1), is_valid);
    Ok(message.split_off(start.into()))
}

fn expand(secret: &hmac::Key, label: &[u8], length: u16) -> Vec<u8> {
    let block = |index: u16| {
        let input = [&index.to_be_bytes(), label, &(length * 8).to_be_bytes()].concat();
        hmac::sign(secret, &input).as_ref().to_vec()
    };
    (0..).flat_map(block).take(length.into()).collect()
}
