//! What asymmetric keys do: sign, verify, encrypt, decrypt and agree.

use aws_lc_rs::digest::{Digest, SHA1_FOR_LEGACY_USE_ONLY};
use aws_lc_rs::rsa::{self, RsaPssSaltLength, RsaSignaturePadding};
use aws_lc_rs::signature::{
    ED25519, EcdsaCurve, EcdsaSignatureFormat, EcdsaSigningAlgorithm,
    RSA_PKCS1_2048_8192_SHA1_FOR_LEGACY_USE_ONLY, RsaSignatureEncoding, VerificationAlgorithm,
};
use aws_lc_rs::{agreement, error::Unspecified};

use super::digest::sha;
use super::keys::{AsymmetricKey, KeyFamily, Private, Signer};
use super::{failed, unsupported};
use crate::bindings::job::{self, CopiedBytes, Done};
use crate::engine::native::{Bytes, FromJs, Js, Resource, Result, Throw, Value, get};

/// How a signature is made. The message is the digest by `hash`, except for Ed25519, which has none.
pub struct Scheme {
    hash: Option<String>,
    /// Selects PSS. As in OpenSSL, -1 is the size of the digest, and -2 is all that fits or, to verify, any.
    salt: Option<i32>,
    /// Whether an ECDSA signature is in DER, or just the two numbers.
    der: bool,
}

pub fn sign(
    js: &mut Js,
    key: Resource<AsymmetricKey>,
    scheme: Scheme,
    message: CopiedBytes,
    done: Done,
) -> Result<Option<Bytes>> {
    job::run(js, done, move || {
        let signature = match &private(&key)?.signer {
            Some(Signer::Ed25519(pair)) => {
                pair.try_sign(&message).map(|signature| signature.as_ref().to_vec())
            }
            Some(Signer::Ec(pair)) => {
                let digest = scheme.digest(&message)?;
                let algorithm = scheme.ecdsa(pair.algorithm().curve(), &digest)?;
                let pair = pair.with_algorithm(algorithm).map_err(failed("Signing"))?;
                pair.sign_digest(&digest).map(|signature| signature.as_ref().to_vec())
            }
            Some(Signer::Rsa(pair)) => {
                let digest = scheme.digest(&message)?;
                let mut signature = vec![0; pair.public_modulus_len()];
                let encoding =
                    RsaSignatureEncoding::get(scheme.padding(), digest.algorithm()).ok_or_else(no_sha1)?;
                let encoding = encoding.copy_with_pss_salt_length(scheme.salt_length());
                pair.sign_digest(&encoding, &digest, &mut signature).map(|()| signature)
            }
            None => return Err(unsupported("Signing with an X25519 key")),
        };
        signature.map(Bytes).map_err(failed("Signing"))
    })
}

pub fn verify(
    js: &mut Js,
    key: Resource<AsymmetricKey>,
    scheme: Scheme,
    message: CopiedBytes,
    signature: CopiedBytes,
    done: Done,
) -> Result<Option<bool>> {
    job::run(js, done, move || match key.family {
        KeyFamily::Ed25519 => Ok(ED25519.verify_sig(&key.public, &message, &signature).is_ok()),
        KeyFamily::Ec(curve, _) => {
            let digest = scheme.digest(&message)?;
            let algorithm = scheme.ecdsa(curve, &digest)?.verification_algorithm();
            Ok(algorithm.verify_digest_sig(&key.public, &digest, &signature).is_ok())
        }
        KeyFamily::Rsa => verify_rsa(&key.public, &scheme, &scheme.digest(&message)?, &signature),
        KeyFamily::X25519 => Err(unsupported("Verifying with an X25519 key")),
    })
}

fn verify_rsa(public: &[u8], scheme: &Scheme, digest: &Digest, signature: &[u8]) -> Result<bool> {
    let parameters = if scheme.salt.is_none() && *digest.algorithm() == SHA1_FOR_LEGACY_USE_ONLY {
        &RSA_PKCS1_2048_8192_SHA1_FOR_LEGACY_USE_ONLY
    } else {
        rsa::RsaParameters::get(scheme.padding(), digest.algorithm(), rsa::KeySize::Rsa2048)
            .ok_or_else(no_sha1)?
    };
    let verifies = |salt| {
        parameters.copy_with_pss_salt_length(salt).verify_digest_sig(public, digest, signature).is_ok()
    };
    // The library cannot read the salt's length out of a signature, so "any" tries each, the usual ones first.
    let mut others =
        [RsaPssSaltLength::Digest].into_iter().chain((0..public.len() as u16).map(RsaPssSaltLength::Custom));
    Ok(verifies(scheme.salt_length()) || (scheme.salt == Some(-2) && others.any(verifies)))
}

/// RSA-OAEP.
pub fn rsa_crypt(
    js: &mut Js,
    key: Resource<AsymmetricKey>,
    encrypt: bool,
    hash: String,
    label: Option<CopiedBytes>,
    data: CopiedBytes,
    done: Done,
) -> Result<Option<Bytes>> {
    let algorithm = match hash.as_str() {
        "sha1" => &rsa::OAEP_SHA1_MGF1SHA1,
        "sha256" => &rsa::OAEP_SHA256_MGF1SHA256,
        "sha384" => &rsa::OAEP_SHA384_MGF1SHA384,
        "sha512" => &rsa::OAEP_SHA512_MGF1SHA512,
        _ => return Err(unsupported(format_args!("RSA-OAEP with {hash}"))),
    };
    let crypt = move || {
        // The public key holds the modulus, so it is longer than any output.
        let mut output = vec![0; key.public.len()];
        let written = if encrypt {
            let key = rsa::OaepPublicEncryptingKey::new(rsa::PublicEncryptingKey::from_der(&key.spki)?)?;
            key.encrypt(algorithm, &data, &mut output, label.as_deref())?
        } else {
            let key = rsa::PrivateDecryptingKey::from_pkcs8(&key.private.as_ref().ok_or(Unspecified)?.pkcs8)?;
            rsa::OaepPrivateDecryptingKey::new(key)?.decrypt(
                algorithm,
                &data,
                &mut output,
                label.as_deref(),
            )?
        };
        Ok::<_, Unspecified>(Bytes(written.to_vec()))
    };
    job::run(js, done, move || crypt().map_err(failed("RSA-OAEP")))
}

pub fn agree(
    js: &mut Js,
    own: Resource<AsymmetricKey>,
    other: Resource<AsymmetricKey>,
    done: Done,
) -> Result<Option<Bytes>> {
    let agree = move || {
        let secret = &own.private.as_ref().ok_or(Unspecified)?.secret;
        let own = agreement::PrivateKey::from_private_key(own.family.agreement()?, secret)?;
        let other = agreement::UnparsedPublicKey::new(other.family.agreement()?, &other.public);
        agreement::agree(&own, other, Unspecified, |shared| Ok(Bytes(shared.to_vec())))
    };
    job::run(js, done, move || agree().map_err(failed("Key agreement")))
}

fn private(key: &AsymmetricKey) -> Result<&Private> {
    key.private
        .as_ref()
        .ok_or_else(|| Throw::type_error("ERR_CRYPTO_INVALID_KEY_OBJECT_TYPE", "The key is not private"))
}

fn no_sha1() -> Throw {
    unsupported("This signature with SHA-1")
}

impl Scheme {
    fn digest(&self, bytes: &[u8]) -> Result<Digest> {
        Digest::import_less_safe(bytes, sha(self.hash.as_deref().unwrap_or("no hash"))?)
            .map_err(failed("Hashing"))
    }

    fn ecdsa(&self, curve: EcdsaCurve, digest: &Digest) -> Result<&'static EcdsaSigningAlgorithm> {
        let format = if self.der { EcdsaSignatureFormat::ASN1 } else { EcdsaSignatureFormat::Fixed };
        EcdsaSigningAlgorithm::get(curve, digest.algorithm(), format).ok_or_else(no_sha1)
    }

    fn padding(&self) -> RsaSignaturePadding {
        if self.salt.is_some() { RsaSignaturePadding::PSS } else { RsaSignaturePadding::PKCS1 }
    }

    fn salt_length(&self) -> RsaPssSaltLength {
        match self.salt {
            None | Some(-1) => RsaPssSaltLength::Digest,
            Some(-2) => RsaPssSaltLength::Max,
            // A length that is out of range becomes `u16::MAX`, which is too long for any key.
            Some(length) => RsaPssSaltLength::Custom(length.try_into().unwrap_or(u16::MAX)),
        }
    }
}

impl<'s> FromJs<'s> for Scheme {
    const EXPECTED: &'static str = "a signature scheme";

    fn from_js(js: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        let object = value.try_cast().ok()?;
        let hash = get(js, object, "hash").ok()?;
        let salt = get(js, object, "salt").ok()?;
        Some(Self { hash, salt, der: get(js, object, "der").ok()? })
    }
}
