//! TLS, on rustls. [`TlsClient`] connects over a stream, for `fetch` and the like. [`TlsSession`] is either side of a
//! connection for `node:tls`, which has Node's options and its rules for certificates.

mod configure;
mod context;
mod failure;
mod ffi;
mod key_files;
mod possession;
mod public_key;
mod resumption;
mod session;
mod trust;
mod verifier;
mod x509;

use std::io;
use std::sync::Arc;

use futures_lite::{AsyncRead, AsyncWrite};
use futures_rustls::TlsConnector;
pub use futures_rustls::client::TlsStream;
use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::SingleCertAndKey;

pub use self::configure::{TlsClientOptions, TlsServerOptions};
pub use self::context::{MAX_MESSAGE_PART, TlsContext, TlsContextOptions};
pub use self::failure::TlsError;
pub use self::key_files::{is_encrypted, read_pem_key, read_pfx};
pub use self::resumption::{SavedSession, TicketSealer};
pub use self::session::TlsSession;
use self::trust::Trust;
use self::verifier::Verifier;
pub use self::x509::is_certificate_for;

/// Settings for any number of connections, which may resume each other's sessions.
#[derive(Clone)]
pub struct TlsClient {
    connector: TlsConnector,
}

/// The options of a TLS client. Certificates and keys are PEM.
#[derive(Default)]
pub struct TlsOptions {
    /// The authorities to trust instead of the system's.
    pub ca: Option<Vec<u8>>,
    /// The client's certificate chain, and its private key.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
    pub alpn: Vec<Vec<u8>>,
    /// Connect whatever the server's certificate is.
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
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(verifier);
        let mut config = match &options.identity {
            Some((chain, key)) => {
                let pair =
                    public_key::pair(certificates(chain)?, PrivateKeyDer::from_pem_slice(key)?, &provider)?;
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(pair)))
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = options.alpn;
        Ok(Self { connector: Arc::new(config).into() })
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
}

/// The authorities that a client trusts unless it is given its own: the system's, and those in `NODE_EXTRA_CA_CERTS`.
pub fn default_authorities() -> (Vec<CertificateDer<'static>>, Vec<CertificateDer<'static>>) {
    let trust = Trust::system();
    let (system, extra) = trust.certificates.split_at(trust.certificates.len() - trust.extra_count);
    (system.to_vec(), extra.to_vec())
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
