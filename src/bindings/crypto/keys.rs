//! Asymmetric keys: generated or parsed and checked here, and handed to JavaScript in every encoding.

use aws_lc_rs::encoding::{
    AsBigEndian, AsDer, Curve25519SeedBin, EcPrivateKeyBin, Pkcs8V1Der, PublicKeyX509Der,
};
use aws_lc_rs::error::Unspecified;
use aws_lc_rs::signature::{
    ED25519, EcdsaCurve, EcdsaKeyPair, EcdsaSignatureFormat, EcdsaSigningAlgorithm, Ed25519KeyPair, KeyPair,
    ParsedPublicKey,
};
use aws_lc_rs::{agreement, digest, rsa};

use super::{failed, unsupported};
use crate::bindings::job::{self, CopiedBytes, Done};
use crate::engine::native::{Bytes, IntoJs, Js, ObjectBuilder, Resource, Result, Throw, Value};
use crate::sched::{Wait, blocking};

const FAMILIES: [(&str, KeyFamily); 6] = [
    ("rsa", KeyFamily::Rsa),
    ("P-256", KeyFamily::Ec(EcdsaCurve::P256, &agreement::ECDH_P256)),
    ("P-384", KeyFamily::Ec(EcdsaCurve::P384, &agreement::ECDH_P384)),
    ("P-521", KeyFamily::Ec(EcdsaCurve::P521, &agreement::ECDH_P521)),
    ("ed25519", KeyFamily::Ed25519),
    ("x25519", KeyFamily::X25519),
];

/// The encodings of an X25519 key, less its 32 bytes (RFC 8410). The library cannot write them.
const X25519_SPKI: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x6e\x03\x21\x00";
const X25519_PKCS8: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x6e\x04\x22\x04\x20";
/// Three times the largest RSA key that the library takes. Checking a key costs far more than its size.
const MAX_KEY_BYTES: usize = 16 << 10;

type Checked<T> = Result<T, Unspecified>;

#[derive(Clone, Copy, PartialEq)]
pub enum KeyFamily {
    Rsa,
    Ec(EcdsaCurve, &'static agreement::Algorithm),
    Ed25519,
    X25519,
}

pub struct AsymmetricKey {
    pub family: KeyFamily,
    /// PKCS #1 for RSA, an uncompressed point for EC, and otherwise 32 bytes.
    pub public: Vec<u8>,
    pub spki: Vec<u8>,
    pub private: Option<Private>,
}

pub struct Private {
    /// The scalar or the seed. RSA has none.
    pub secret: Vec<u8>,
    pub pkcs8: Vec<u8>,
    pub signer: Option<Signer>,
}

pub enum Signer {
    Rsa(rsa::KeyPair),
    Ec(EcdsaKeyPair),
    Ed25519(Ed25519KeyPair),
}

/// `format` is `public` or `secret`, for the fields of those names, or `spki` or `pkcs8`. With no family, any
/// will do, and `pkcs8` also takes the older encodings of private keys: PKCS #1 and SEC 1.
pub fn parse_key(
    _: &mut Js,
    format: String,
    bytes: CopiedBytes,
    family: Option<String>,
) -> Result<AsymmetricKey> {
    let parse = |candidate| match format.as_str() {
        "public" => {
            AsymmetricKey::public(candidate, &bytes).ok().filter(|key| bytes.len() <= key.public.len())
        }
        "spki" => AsymmetricKey::public(candidate, &bytes)
            .ok()
            .filter(|key| bytes.starts_with(b"\x30") && *bytes != key.public),
        "secret" => AsymmetricKey::from_secret(candidate, &bytes).ok(),
        _ => AsymmetricKey::from_der(candidate, &bytes, family.is_none()).ok(),
    };
    let wanted = FAMILIES.into_iter().filter(|(name, _)| family.as_ref().is_none_or(|family| family == name));
    let find = || wanted.map(|(_, candidate)| candidate).find_map(parse);
    if bytes.len() > MAX_KEY_BYTES {
        return Err(invalid_key());
    }
    blocking(Wait::Native, find).ok_or_else(invalid_key)
}

/// The components are those of a JWK: n and e, then for a private key d, p, q, dp, dq and qi.
pub fn rsa_key(_: &mut Js, components: Vec<CopiedBytes>) -> Result<AsymmetricKey> {
    let build = || match components.iter().map(|component| &**component).collect::<Vec<_>>()[..] {
        ref all if all.concat().len() > MAX_KEY_BYTES => Err(Unspecified),
        [n, e] => AsymmetricKey::public(KeyFamily::Rsa, &spki(&rsa::PublicKeyComponents { n, e })?),
        [n, e, d, p, q, dp, dq, qi] => {
            let public_key = rsa::PublicKeyComponents { n, e };
            let components = rsa::KeyPairComponents { public_key, d, p, q, dP: dp, dQ: dq, qInv: qi };
            AsymmetricKey::rsa(rsa::KeyPair::from_components(&components)?)
        }
        _ => Err(Unspecified),
    };
    blocking(Wait::Native, build).map_err(|_| invalid_key())
}

pub fn generate_key(js: &mut Js, family: String, bits: u32, done: Done) -> Result<Option<AsymmetricKey>> {
    let known = FAMILIES.into_iter().find(|(name, _)| *name == family);
    let (_, family) = known.ok_or_else(|| unsupported(format_args!("A key of the kind {family}")))?;
    let size = match bits {
        3072 => rsa::KeySize::Rsa3072,
        4096 => rsa::KeySize::Rsa4096,
        _ if bits == 2048 || family != KeyFamily::Rsa => rsa::KeySize::Rsa2048,
        _ => return Err(unsupported("Generating an RSA key of other than 2048, 3072 or 4096 bits")),
    };
    let generate = move || match family {
        KeyFamily::Rsa => AsymmetricKey::rsa(rsa::KeyPair::generate(size)?),
        KeyFamily::Ec(_, algorithm) => {
            AsymmetricKey::agreeing(family, &agreement::PrivateKey::generate(algorithm)?)
        }
        KeyFamily::X25519 => {
            AsymmetricKey::agreeing(family, &agreement::PrivateKey::generate(&agreement::X25519)?)
        }
        KeyFamily::Ed25519 => AsymmetricKey::ed25519(Ed25519KeyPair::generate()?),
    };
    job::run(js, done, move || generate().map_err(failed("Generating a key")))
}

fn invalid_key() -> Throw {
    let kinds = "RSA (2048 to 8192 bits), P-256, P-384, P-521, Ed25519 and X25519";
    Throw::error(
        "ERR_OSSL_UNSUPPORTED",
        format!("The key is malformed or of the wrong kind. isoproc reads {kinds} keys"),
    )
}

impl KeyFamily {
    pub fn agreement(self) -> Checked<&'static agreement::Algorithm> {
        match self {
            Self::Ec(_, algorithm) => Ok(algorithm),
            Self::X25519 => Ok(&agreement::X25519),
            Self::Rsa | Self::Ed25519 => Err(Unspecified),
        }
    }
}

impl AsymmetricKey {
    /// Parses a public key. AWS-LC accepts both bare keys and SPKI.
    fn public(family: KeyFamily, bytes: &[u8]) -> Checked<Self> {
        let tail = |spki: Vec<u8>, length: usize| (spki[spki.len().saturating_sub(length)..].to_vec(), spki);
        let (public, spki) = match family {
            KeyFamily::Rsa => {
                let key = rsa::PublicKey::from_der(bytes)?;
                // Reject an unsupported size now. With such a key, every signature would fail to verify with no
                // explanation.
                if !(256..=1024).contains(&key.modulus_len()) {
                    return Err(Unspecified);
                }
                (key.as_ref().to_vec(), spki(&key)?)
            }
            KeyFamily::Ec(curve, _) => {
                let key = ParsedPublicKey::new(ecdsa(curve)?.verification_algorithm(), bytes)?;
                let length = match curve {
                    EcdsaCurve::P384 => 97,
                    EcdsaCurve::P521 => 133,
                    _ => 65,
                };
                tail(spki(&key)?, length)
            }
            KeyFamily::Ed25519 => tail(spki(&ParsedPublicKey::new(&ED25519, bytes)?)?, 32),
            KeyFamily::X25519 => {
                agreement::ParsedPublicKey::try_from(agreement::UnparsedPublicKey::new(
                    &agreement::X25519,
                    bytes,
                ))?;
                let (public, _) = tail(bytes.to_vec(), 32);
                tail([X25519_SPKI, &public].concat(), 32)
            }
        };
        Ok(Self { family, public, spki, private: None })
    }

    fn from_secret(family: KeyFamily, bytes: &[u8]) -> Checked<Self> {
        match family {
            KeyFamily::Ed25519 if bytes.len() == 32 => {
                Self::ed25519(Ed25519KeyPair::from_seed_unchecked(bytes)?)
            }
            _ => {
                Self::agreeing(family, &agreement::PrivateKey::from_private_key(family.agreement()?, bytes)?)
            }
        }
    }

    fn from_der(family: KeyFamily, bytes: &[u8], older_too: bool) -> Checked<Self> {
        match family {
            KeyFamily::Rsa => match rsa::KeyPair::from_pkcs8(bytes) {
                Err(_) if older_too => Self::rsa(rsa::KeyPair::from_der(bytes)?),
                parsed => Self::rsa(parsed?),
            },
            KeyFamily::Ec(curve, algorithm) => {
                if !older_too {
                    EcdsaKeyPair::from_pkcs8(ecdsa(curve)?, bytes)?;
                }
                Self::agreeing(family, &agreement::PrivateKey::from_private_key_der(algorithm, bytes)?)
            }
            KeyFamily::Ed25519 => Self::ed25519(Ed25519KeyPair::from_pkcs8_maybe_unchecked(bytes)?),
            KeyFamily::X25519 => {
                Self::from_secret(family, bytes.strip_prefix(X25519_PKCS8).ok_or(Unspecified)?)
            }
        }
    }

    fn rsa(pair: rsa::KeyPair) -> Checked<Self> {
        let public = Self::public(KeyFamily::Rsa, pair.public_key().as_ref())?;
        Ok(public.with(&[], pkcs8(&pair)?, Some(Signer::Rsa(pair))))
    }

    fn ed25519(pair: Ed25519KeyPair) -> Checked<Self> {
        let public = Self::public(KeyFamily::Ed25519, pair.public_key().as_ref())?;
        let seed = pair.seed()?.as_be_bytes()?;
        Ok(public.with(seed.as_ref(), pkcs8(&pair)?, Some(Signer::Ed25519(pair))))
    }

    fn agreeing(family: KeyFamily, key: &agreement::PrivateKey) -> Checked<Self> {
        let public = Self::public(family, key.compute_public_key()?.as_ref())?;
        let KeyFamily::Ec(curve, _) = family else {
            let seed: Curve25519SeedBin = key.as_be_bytes()?;
            return Ok(public.with(seed.as_ref(), [X25519_PKCS8, seed.as_ref()].concat(), None));
        };
        let scalar: EcPrivateKeyBin = key.as_be_bytes()?;
        let der = pkcs8(key)?;
        let signer = Signer::Ec(EcdsaKeyPair::from_pkcs8(ecdsa(curve)?, &der)?);
        Ok(public.with(scalar.as_ref(), der, Some(signer)))
    }

    fn with(self, secret: &[u8], pkcs8: Vec<u8>, signer: Option<Signer>) -> Self {
        Self { private: Some(Private { secret: secret.to_vec(), pkcs8, signer }), ..self }
    }
}

/// A placeholder algorithm for the curve, since AWS-LC ties each key to an algorithm. Signing and verifying
/// substitute the real algorithm.
fn ecdsa(curve: EcdsaCurve) -> Checked<&'static EcdsaSigningAlgorithm> {
    EcdsaSigningAlgorithm::get(curve, &digest::SHA256, EcdsaSignatureFormat::Fixed).ok_or(Unspecified)
}

fn spki(key: &impl AsDer<PublicKeyX509Der<'static>>) -> Checked<Vec<u8>> {
    Ok(key.as_der()?.as_ref().to_vec())
}

fn pkcs8(key: &impl AsDer<Pkcs8V1Der<'static>>) -> Checked<Vec<u8>> {
    Ok(key.as_der()?.as_ref().to_vec())
}

impl<'s> IntoJs<'s> for AsymmetricKey {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        let name = FAMILIES.into_iter().find(|(_, family)| *family == self.family).map(|(name, _)| name);
        let private = self.private.as_ref();
        ObjectBuilder::new(js)
            .with(js, "family", name)?
            .with(js, "public", Bytes(self.public.clone()))?
            .with(js, "spki", Bytes(self.spki.clone()))?
            .with(js, "secret", private.map(|private| Bytes(private.secret.clone())))?
            .with(js, "pkcs8", private.map(|private| Bytes(private.pkcs8.clone())))?
            .with(js, "handle", Resource::new(self))?
            .into_js(js)
    }
}
