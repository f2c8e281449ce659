//! Uses the public key of a certificate that webpki may refuse to judge: one of X.509 version 1, as
//! `openssl x509 -req` makes, or one with an unknown critical extension. Nothing here decides on trust.

use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, SubjectPublicKeyInfoDer};
use rustls::sign::CertifiedKey;
use rustls::{CertificateError, DigitallySignedStruct, Error, InconsistentKeys, PeerMisbehaved};

/// The public key of a certificate. It uses webpki's parser for trust anchors, the only one that reads version 1
/// certificates and unknown critical extensions.
pub fn of(certificate: &CertificateDer) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    let anchor = webpki::anchor_from_trusted_cert(certificate).map_err(|_| CertificateError::BadEncoding)?;
    Ok(webpki::spki_for_anchor(&anchor))
}

/// Verifies a TLS 1.2 signature with a raw key, which rustls offers only for TLS 1.3. In TLS 1.2 a scheme names no
/// curve, so each of the scheme's algorithms is tried.
pub fn verify_tls12_signature(
    message: &[u8],
    key: &SubjectPublicKeyInfoDer,
    signed: &DigitallySignedStruct,
    supported: &WebPkiSupportedAlgorithms,
) -> Result<HandshakeSignatureValid, Error> {
    let key = webpki::RawPublicKeyEntity::try_from(key).map_err(|_| CertificateError::BadEncoding)?;
    let (_, algorithms) = (supported.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme))
        .ok_or(PeerMisbehaved::SignedHandshakeWithUnadvertisedSigScheme)?;
    if algorithms
        .iter()
        .any(|&algorithm| key.verify_signature(algorithm, message, signed.signature()).is_ok())
    {
        Ok(HandshakeSignatureValid::assertion())
    } else {
        Err(CertificateError::BadSignature.into())
    }
}

/// Joins a client's chain to its private key, which must be that of the first certificate.
pub fn pair(
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
    provider: &CryptoProvider,
) -> Result<CertifiedKey, Error> {
    let key = provider.key_provider.load_private_key(key)?;
    let certified = of(chain.first().ok_or(Error::NoCertificatesPresented)?)?;
    if key.public_key().is_some_and(|own| own != certified) {
        return Err(InconsistentKeys::KeyMismatch.into());
    }
    Ok(CertifiedKey::new(chain, key))
}
