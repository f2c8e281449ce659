//! The client's side of TLS, on rustls.

mod failure;
mod public_key;
mod trust;
mod verifier;

use std::io;
use std::sync::Arc;

use futures_lite::{AsyncRead, AsyncWrite};
use futures_rustls::TlsConnector;
pub use futures_rustls::client::TlsStream;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::sign::SingleCertAndKey;
use rustls::{ClientConfig, SupportedProtocolVersion};

pub use self::failure::TlsError;
use self::trust::Trust;
use self::verifier::Verifier;

/// Settings for any number of connections, which may resume each other's sessions.
#[derive(Clone)]
pub struct TlsClient {
    connector: TlsConnector,
    verifier: Arc<Verifier>,
}

/// The options of a TLS client. Certificates and keys are PEM.
#[derive(Default)]
pub struct TlsOptions {
    /// The authorities to trust instead of the system's.
    pub ca: Option<Vec<u8>>,
    /// The client's certificate chain, and its private key.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
    pub alpn: Vec<Vec<u8>>,
    /// `None` allows TLS 1.2 and 1.3.
    pub only_version: Option<&'static SupportedProtocolVersion>,
    /// Connect whatever the server's certificate is. [`TlsClient::verify`] still reports whether the certificate is
    /// trusted.
    pub skip_verification: bool,
}

impl TlsClient {
    /// The first client in the process that trusts the system's authorities reads them from disk.
    pub fn new(options: TlsOptions) -> Result<Self, TlsError> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let verifier = Arc::new(Verifier {
            trust: match &options.ca {
                Some(pem) => Arc::new(Trust::new(certificates(pem)?)),
                None => Trust::system(),
            },
            algorithms: provider.signature_verification_algorithms,
            enforced: !options.skip_verification,
        });
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(
                options.only_version.as_ref().map_or(rustls::ALL_VERSIONS, std::slice::from_ref),
            )?
            .dangerous()
            .with_custom_certificate_verifier(verifier.clone());
        let mut config = match &options.identity {
            Some((chain, key)) => {
                let pair =
                    public_key::pair(certificates(chain)?, PrivateKeyDer::from_pem_slice(key)?, &provider)?;
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(pair)))
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = options.alpn;
        Ok(Self { connector: Arc::new(config).into(), verifier })
    }

    /// Makes the TLS handshake with `host`, a name or an address. [`TlsError::of`] extracts the errors that are TLS's
    /// own.
    pub async fn connect<S: AsyncRead + AsyncWrite + Unpin>(
        &self,
        host: &str,
        stream: S,
    ) -> io::Result<TlsStream<S>> {
        self.connector.connect(server_name(host).map_err(io::Error::other)?, stream).await
    }

    /// Whether the certificate that the server showed is trusted, and is for `host`.
    pub fn verify<S>(&self, host: &str, stream: &TlsStream<S>) -> Result<(), TlsError> {
        let chain = stream.get_ref().1.peer_certificates().and_then(<[_]>::split_first);
        let (leaf, intermediates) = chain.ok_or(rustls::Error::NoCertificatesPresented)?;
        self.verifier.check(leaf, intermediates, &server_name(host)?, UnixTime::now())
    }
}

/// The authorities that a client trusts unless it is given its own.
pub fn default_authorities() -> Vec<CertificateDer<'static>> {
    Trust::system().certificates.clone()
}

fn server_name(host: &str) -> Result<ServerName<'static>, TlsError> {
    ServerName::try_from(host.to_owned()).map_err(|_| {
        TlsError::new("ERR_INVALID_ARG_VALUE", format!("'{host}' is not a valid TLS server name"))
    })
}

fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, rustls::pki_types::pem::Error> {
    let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem);
    let all = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>()?;
    if all.is_empty() { Err(rustls::pki_types::pem::Error::NoItemsFound) } else { Ok(all) }
}
