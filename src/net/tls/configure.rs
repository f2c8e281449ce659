//! Makes rustls's configuration for one connection, from a context and the options of that connection.

use std::fmt::Write;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use rustls::client::Resumption;
use rustls::server::{ClientHello, NoServerSessionStorage, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::{ClientConfig, KeyLog, ServerConfig, SupportedProtocolVersion};

use super::context::Identities;
use super::possession::PossessionVerifier;
use super::resumption::{SavedSession, SessionExchange, TicketSealer};
use super::{TlsContext, TlsError};

pub struct TlsClientOptions {
    /// The name to send. An address is never sent.
    pub server_name: Option<String>,
    pub alpn: Vec<Vec<u8>>,
    pub session: Option<Arc<SavedSession>>,
    pub logs_keys: bool,
    pub wants_ocsp: bool,
}

pub struct TlsServerOptions {
    pub alpn: Vec<Vec<u8>>,
    pub requests_certificate: bool,
    pub requires_certificate: bool,
    pub prefers_own_order: bool,
    /// `None` turns resumption off.
    pub tickets: Option<TicketSealer>,
    pub logs_keys: bool,
    pub ocsp_response: Option<Vec<u8>>,
}

/// What rustls reports through its configuration, in the course of one connection.
#[derive(Default)]
pub struct HandshakeRecords {
    pub keys: Arc<KeyLines>,
    pub sessions: Arc<SessionExchange>,
    pub stapled: Arc<OnceLock<Vec<u8>>>,
    /// The identity that a server has chosen.
    pub identity: Arc<OnceLock<Arc<CertifiedKey>>>,
}

pub fn client(
    context: &TlsContext,
    options: TlsClientOptions,
    records: &mut HandshakeRecords,
) -> Result<ClientConfig, TlsError> {
    // rustls resumes a session only with the very verifier that began it, so connections share this one.
    static VERIFIER: LazyLock<Arc<PossessionVerifier>> = LazyLock::new(Arc::default);
    let verifier = if options.wants_ocsp {
        Arc::new(PossessionVerifier { stapled: Some(records.stapled.clone()), ..Default::default() })
    } else {
        VERIFIER.clone()
    };
    let mut config = ClientConfig::builder_with_provider(context.provider.clone())
        .with_protocol_versions(&versions_of(context)?)?
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_client_cert_resolver(context.identities.clone());
    records.sessions = Arc::new(SessionExchange { offered: options.session, ..Default::default() });
    config.resumption = Resumption::store(records.sessions.clone());
    config.alpn_protocols = options.alpn;
    if options.logs_keys {
        config.key_log = records.keys.clone();
    }
    Ok(config)
}

/// `context` gives the algorithms, `shown` the certificates, and `trust` the authorities to name to the client.
pub fn server(
    context: &TlsContext,
    shown: &TlsContext,
    trust: &TlsContext,
    options: TlsServerOptions,
    records: &HandshakeRecords,
) -> Result<ServerConfig, TlsError> {
    let builder = ServerConfig::builder_with_provider(context.provider.clone())
        .with_protocol_versions(&versions_of(context)?)?;
    let builder = if options.requests_certificate {
        builder.with_client_cert_verifier(Arc::new(PossessionVerifier {
            is_mandatory: options.requires_certificate,
            subjects: trust.subjects.clone(),
            stapled: None,
        }))
    } else {
        builder.with_no_client_auth()
    };
    let mut config = builder.with_cert_resolver(Arc::new(IdentityChooser {
        identities: shown.identities.clone(),
        ocsp_response: options.ocsp_response,
        chosen: records.identity.clone(),
    }));
    config.alpn_protocols = options.alpn;
    config.ignore_client_order = options.prefers_own_order;
    config.session_storage = Arc::new(NoServerSessionStorage {});
    if let Some(tickets) = options.tickets {
        config.ticketer = Arc::new(tickets);
    }
    if options.logs_keys {
        config.key_log = records.keys.clone();
    }
    Ok(config)
}

fn versions_of(context: &TlsContext) -> Result<Vec<&'static SupportedProtocolVersion>, TlsError> {
    let suites = &context.provider.cipher_suites;
    if suites.is_empty() {
        let message = "The options allow neither TLS 1.2 nor TLS 1.3, and no other version is supported";
        return Err(TlsError::new("ERR_SSL_NO_PROTOCOLS_AVAILABLE", message));
    }
    let all = rustls::ALL_VERSIONS.iter().copied();
    Ok(all.filter(|&version| suites.iter().any(|suite| suite.version() == version)).collect())
}

#[derive(Debug)]
struct IdentityChooser {
    identities: Arc<Identities>,
    ocsp_response: Option<Vec<u8>>,
    chosen: Arc<OnceLock<Arc<CertifiedKey>>>,
}

impl ResolvesServerCert for IdentityChooser {
    fn resolve(&self, hello: ClientHello) -> Option<Arc<CertifiedKey>> {
        // Given an identity that does not suit the client, rustls sends the alert that says why.
        let identity = self.identities.choose(hello.signature_schemes()).or(self.identities.0.first())?;
        self.chosen.get_or_init(|| identity.clone());
        Some(match &self.ocsp_response {
            Some(response) => Arc::new(CertifiedKey { ocsp: Some(response.clone()), ..(**identity).clone() }),
            None => identity.clone(),
        })
    }
}

/// A handshake's secrets, as lines of an `SSLKEYLOGFILE`.
#[derive(Debug, Default)]
pub struct KeyLines(pub Mutex<Vec<String>>);

impl KeyLog for KeyLines {
    /// No early data is ever sent or accepted.
    fn will_log(&self, label: &str) -> bool {
        !label.contains("EARLY")
    }

    fn log(&self, label: &str, client_random: &[u8], secret: &[u8]) {
        let mut line = label.to_owned();
        for bytes in [client_random, secret] {
            line.push(' ');
            bytes.iter().for_each(|byte| _ = write!(line, "{byte:02x}"));
        }
        self.0.lock().unwrap().push(line + "\n");
    }
}
