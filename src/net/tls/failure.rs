//! TLS errors under the codes that Node gives them, which programs match.

use std::io;

use rustls::pki_types::pem;
use rustls::{
    AlertDescription as Alert, CertificateError as Certificate, Error, OtherError, PeerIncompatible as Lack,
};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct TlsError {
    pub code: &'static str,
    pub message: String,
}

impl TlsError {
    pub(super) fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    /// The TLS error inside an I/O error. `None` if the underlying connection failed instead.
    pub fn of(error: &io::Error) -> Option<Self> {
        let inner = error.get_ref()?;
        inner.downcast_ref().cloned().or_else(|| inner.downcast_ref::<Error>().cloned().map(Self::from))
    }
}

impl From<Error> for TlsError {
    fn from(error: Error) -> Self {
        if let Error::InvalidCertificate(Certificate::Other(OtherError(verdict))) = &error
            && let Some(failure) = verdict.downcast_ref::<Self>()
        {
            return failure.clone();
        }
        let code = match &error {
            Error::InvalidCertificate(error) => code_of_certificate(error),
            Error::AlertReceived(Alert::HandshakeFailure) => "ERR_SSL_SSL/TLS_ALERT_HANDSHAKE_FAILURE",
            Error::AlertReceived(Alert::ProtocolVersion) => "ERR_SSL_TLSV1_ALERT_PROTOCOL_VERSION",
            Error::AlertReceived(Alert::UnknownCA) => "ERR_SSL_TLSV1_ALERT_UNKNOWN_CA",
            Error::AlertReceived(Alert::CertificateRequired) => "ERR_SSL_TLSV13_ALERT_CERTIFICATE_REQUIRED",
            Error::AlertReceived(Alert::NoApplicationProtocol) => {
                "ERR_SSL_TLSV1_ALERT_NO_APPLICATION_PROTOCOL"
            }
            Error::AlertReceived(Alert::AccessDenied) => "ERR_SSL_TLSV1_ALERT_ACCESS_DENIED",
            Error::AlertReceived(Alert::BadCertificate) => "ERR_SSL_SSL/TLS_ALERT_BAD_CERTIFICATE",
            Error::AlertReceived(Alert::InternalError) => "ERR_SSL_TLSV1_ALERT_INTERNAL_ERROR",
            Error::AlertReceived(Alert::UnrecognisedName) => "ERR_SSL_TLSV1_UNRECOGNIZED_NAME",
            Error::DecryptError => "ERR_SSL_DECRYPTION_FAILED_OR_BAD_RECORD_MAC",
            Error::NoApplicationProtocol => "ERR_SSL_NO_APPLICATION_PROTOCOL",
            Error::NoCertificatesPresented => "ERR_SSL_PEER_DID_NOT_RETURN_A_CERTIFICATE",
            Error::PeerIncompatible(Lack::NoCipherSuitesInCommon) => "ERR_SSL_NO_SHARED_CIPHER",
            Error::PeerIncompatible(Lack::NoKxGroupsInCommon) => "ERR_SSL_NO_SUITABLE_KEY_SHARE",
            Error::PeerIncompatible(Lack::NoSignatureSchemesInCommon) => {
                "ERR_SSL_NO_SHARED_SIGNATURE_ALGORITHMS"
            }
            Error::PeerIncompatible(
                Lack::ServerDoesNotSupportTls12Or13
                | Lack::ServerTlsVersionIsDisabledByOurConfig
                | Lack::SignatureAlgorithmsExtensionRequired
                | Lack::SupportedVersionsExtensionRequired
                | Lack::Tls12NotOffered
                | Lack::Tls12NotOfferedOrEnabled,
            ) => "ERR_SSL_UNSUPPORTED_PROTOCOL",
            Error::InvalidMessage(_) => "ERR_SSL_WRONG_VERSION_NUMBER",
            Error::InconsistentKeys(_) => "ERR_OSSL_X509_KEY_VALUES_MISMATCH",
            _ => "EPROTO",
        };
        Self::new(code, error.to_string())
    }
}

fn code_of_certificate(error: &Certificate) -> &'static str {
    match error {
        Certificate::Expired | Certificate::ExpiredContext { .. } => "CERT_HAS_EXPIRED",
        Certificate::NotValidYet | Certificate::NotValidYetContext { .. } => "CERT_NOT_YET_VALID",
        Certificate::NotValidForName | Certificate::NotValidForNameContext { .. } => {
            "ERR_TLS_CERT_ALTNAME_INVALID"
        }
        Certificate::InvalidPurpose | Certificate::InvalidPurposeContext { .. } => "INVALID_PURPOSE",
        Certificate::BadSignature => "CERT_SIGNATURE_FAILURE",
        _ => "CERT_REJECTED",
    }
}

impl From<pem::Error> for TlsError {
    fn from(error: pem::Error) -> Self {
        Self::new("ERR_OSSL_PEM_NO_START_LINE", format!("Cannot read a PEM certificate or key: {error}"))
    }
}
