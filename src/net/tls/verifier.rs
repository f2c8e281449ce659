//! Judges a server's certificate. The checks are webpki's, and this adds Node's names for their failures. webpki
//! refuses every certificate that has no `subjectAltName`, so such a one is judged as `node:tls` judges it.

use std::iter;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, OtherError, SignatureScheme};

use super::x509::{self, ChainPolicy};
use super::{TlsError, Trust, public_key};

#[derive(Debug)]
pub struct Verifier {
    pub trust: Arc<Trust>,
    pub algorithms: WebPkiSupportedAlgorithms,
    /// Whether a bad certificate ends the handshake.
    pub enforced: bool,
}

impl Verifier {
    fn check(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        now: UnixTime,
    ) -> Result<(), TlsError> {
        if x509::lacks_alternative_names(leaf) {
            return self.check_by_common_name(leaf, intermediates, name);
        }
        let parsed = ParsedCertificate::try_from(leaf)?;
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &self.trust.roots,
            intermediates,
            now,
            self.algorithms.all,
        ) {
            Ok(()) => {}
            // `openssl req -x509` marks its certificate as an authority, and people serve with it and trust
            // that very certificate. webpki has checked its dates by the time it objects.
            Err(error) if is_authority(&error) && self.trust.certificates.contains(leaf) => {}
            Err(error) if is_authority(&error) && is_self_issued(leaf) => return Err(untrusted(leaf, &[])),
            Err(Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
                return Err(untrusted(leaf, intermediates));
            }
            Err(error) => return Err(error.into()),
        }
        Ok(verify_server_name(&parsed, name)?)
    }

    fn check_by_common_name(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
    ) -> Result<(), TlsError> {
        let authorities = Some(self.trust.authorities()?);
        let policy = ChainPolicy { authorities, revocation_lists: Vec::new(), allows_partial_chain: false };
        let sent: Vec<_> =
            iter::once(leaf).chain(intermediates).map(|der| der.clone().into_owned()).collect();
        match policy.judge(&sent, true).failure {
            Some(failure) => Err(failure),
            None if x509::is_certificate_for(leaf, name.to_str().trim_end_matches('.')) => Ok(()),
            None => Err(Error::from(CertificateError::NotValidForName).into()),
        }
    }
}

fn is_authority(error: &Error) -> bool {
    matches!(error, Error::InvalidCertificate(CertificateError::Other(OtherError(error)))
        if error.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity))
}

fn is_self_issued(certificate: &CertificateDer) -> bool {
    webpki::EndEntityCert::try_from(certificate).is_ok_and(|parsed| parsed.issuer() == parsed.subject())
}

/// The error for a chain that leads to no trusted root. OpenSSL, and so Node, distinguishes four kinds.
fn untrusted(leaf: &CertificateDer, intermediates: &[CertificateDer]) -> TlsError {
    let (code, message) = match intermediates.last() {
        _ if is_self_issued(leaf) => ("DEPTH_ZERO_SELF_SIGNED_CERT", "self-signed certificate"),
        None => ("UNABLE_TO_VERIFY_LEAF_SIGNATURE", "unable to verify the first certificate"),
        Some(top) if is_self_issued(top) => {
            ("SELF_SIGNED_CERT_IN_CHAIN", "self-signed certificate in certificate chain")
        }
        Some(_) => ("UNABLE_TO_GET_ISSUER_CERT_LOCALLY", "unable to get local issuer certificate"),
    };
    TlsError::new(code, message)
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.enforced {
            self.check(leaf, intermediates, name, now)
                .map_err(|failure| CertificateError::Other(OtherError(Arc::new(failure))))?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        public_key::verify_tls12_signature(
            message,
            &public_key::of(certificate)?,
            signature,
            &self.algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature_with_raw_key(
            message,
            &public_key::of(certificate)?,
            signature,
            &self.algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
