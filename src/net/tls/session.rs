//! One TLS connection, of either side, that does no I/O: its owner carries the records.
//!
//! The handshake accepts any certificate whose key the peer holds. The owner calls [`TlsSession::judge_peer`] before it
//! sends or delivers a byte, because Node lets a program see the verdict and overrule it.

use std::collections::VecDeque;
use std::io::{self, BufRead, IoSlice, Write};
use std::mem;
use std::net::Ipv4Addr;
use std::sync::Arc;

use rustls::pki_types::{CertificateDer, ServerName};
use rustls::server::{Accepted, AcceptedAlert, Acceptor};
use rustls::{ClientConnection, Connection};

use super::configure::{self, HandshakeRecords, TlsClientOptions, TlsServerOptions};
use super::x509::ChainVerdict;
use super::{TlsContext, TlsError, server_name};

/// A record with the fatal alert `handshake_failure`.
const HANDSHAKE_FAILURE: [u8; 7] = [21, 3, 3, 0, 2, 2, 40];
/// A record with the fatal alert `no_application_protocol`.
const NO_APPLICATION_PROTOCOL: [u8; 7] = [21, 3, 3, 0, 2, 2, 120];

#[derive(Default)]
pub struct TlsSession {
    stage: SessionStage,
    /// Records that rustls has not taken yet.
    incoming: VecDeque<u8>,
    /// The alert for a ClientHello that was refused.
    alert: Vec<u8>,
    /// The context that the peer's certificate is judged by.
    trust: Option<Arc<TlsContext>>,
    pub records: HandshakeRecords,
}

#[derive(Default)]
enum SessionStage {
    AwaitingHello(Box<Acceptor>),
    HasHello(Box<Accepted>),
    Connected(Box<Connection>),
    #[default]
    Over,
}

/// What a client has asked for.
pub struct HelloSummary {
    pub server_name: Option<String>,
    pub protocols: Vec<Vec<u8>>,
}

impl TlsSession {
    pub fn client(context: Arc<TlsContext>, options: TlsClientOptions) -> Result<Self, TlsError> {
        let name = match &options.server_name {
            Some(name) => server_name(name)?,
            None => ServerName::from(Ipv4Addr::UNSPECIFIED),
        };
        let mut records = HandshakeRecords::default();
        let config = configure::client(&context, options, &mut records)?;
        let connection = ClientConnection::new(Arc::new(config), name)?;
        let stage = SessionStage::Connected(Box::new(connection.into()));
        Ok(Self { stage, trust: Some(context), records, ..Self::default() })
    }

    pub fn server() -> Self {
        Self { stage: SessionStage::AwaitingHello(Box::default()), ..Self::default() }
    }

    /// Queues records from the peer, and returns the size of the queue's memory.
    pub fn receive(&mut self, records: &[u8]) -> usize {
        if self.incoming.is_empty() {
            self.incoming.shrink_to(2 * records.len());
        }
        self.incoming.extend(records);
        self.incoming.capacity()
    }

    /// The records that are to be sent. After a failure, they hold the alert for the peer.
    pub fn take_records(&mut self) -> Vec<u8> {
        let mut records = mem::take(&mut self.alert);
        if let SessionStage::Connected(connection) = &mut self.stage {
            while connection.wants_write() && connection.write_tls(&mut records).is_ok() {}
        }
        records
    }

    /// On a server: the ClientHello, once all of it has arrived. [`Self::accept`] answers it.
    pub fn read_hello(&mut self) -> Result<Option<HelloSummary>, TlsError> {
        while !self.incoming.is_empty() {
            let SessionStage::AwaitingHello(acceptor) = &mut self.stage else { return Err(wrong_stage()) };
            acceptor.read_tls(&mut self.incoming).map_err(protocol_error)?;
            let Some(accepted) = acceptor.accept().map_err(|failure| self.refuse(failure))? else { continue };
            let hello = accepted.client_hello();
            let summary = HelloSummary {
                server_name: hello.server_name().map(str::to_owned),
                protocols: hello.alpn().into_iter().flatten().map(<[u8]>::to_vec).collect(),
            };
            self.stage = SessionStage::HasHello(Box::new(accepted));
            return Ok(Some(summary));
        }
        Ok(None)
    }

    /// Answers the ClientHello with the algorithms of `context`. `named`, which was chosen by the server name, gives the
    /// certificates if it has any, and judges the client if it has authorities or revocation lists.
    pub fn accept(
        &mut self,
        context: Arc<TlsContext>,
        named: Arc<TlsContext>,
        options: TlsServerOptions,
    ) -> Result<(), TlsError> {
        let SessionStage::HasHello(accepted) = mem::take(&mut self.stage) else { return Err(wrong_stage()) };
        let shown = if named.chain().is_empty() { &context } else { &named };
        if shown.chain().is_empty() {
            self.alert = HANDSHAKE_FAILURE.into();
            let message = "no suitable signature algorithm: the server has no certificate with its key";
            return Err(TlsError::new("ERR_SSL_NO_SUITABLE_SIGNATURE_ALGORITHM", message));
        }
        let has_policy = named.policy.authorities.is_some() || !named.policy.revocation_lists.is_empty();
        let trust = if has_policy { &named } else { &context };
        let config = configure::server(&context, shown, trust, options, &self.records)?;
        self.trust = Some(trust.clone());
        let connection =
            accepted.into_connection(Arc::new(config)).map_err(|failure| self.refuse(failure))?;
        self.stage = SessionStage::Connected(Box::new(connection.into()));
        Ok(())
    }

    /// Answers the ClientHello by refusing all of its protocols.
    pub fn refuse_protocols(&mut self) -> TlsError {
        self.stage = SessionStage::Over;
        self.alert = NO_APPLICATION_PROTOCOL.into();
        rustls::Error::NoApplicationProtocol.into()
    }

    fn refuse(&mut self, (error, mut alert): (rustls::Error, AcceptedAlert)) -> TlsError {
        self.stage = SessionStage::Over;
        // Writing to a vector cannot fail.
        _ = alert.write_all(&mut self.alert);
        error.into()
    }

    /// Advances the handshake with the records received so far, and returns whether the handshake is complete.
    pub fn handshake(&mut self) -> Result<bool, TlsError> {
        while self.connection()?.is_handshaking() {
            if !self.process()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Gives rustls more of the records received, and returns whether there were any.
    fn process(&mut self) -> Result<bool, TlsError> {
        let SessionStage::Connected(connection) = &mut self.stage else { return Err(wrong_stage()) };
        if self.incoming.is_empty() || connection.read_tls(&mut self.incoming).map_err(protocol_error)? == 0 {
            return Ok(false);
        }
        connection.process_new_packets()?;
        Ok(true)
    }

    /// Reads up to one record, and returns its length: zero after the peer's `close_notify`, and `None` if more records
    /// are needed.
    pub fn read(&mut self, target: &mut [u8]) -> Result<Option<usize>, TlsError> {
        loop {
            let mut reader = self.connection()?.reader();
            match reader.fill_buf() {
                Ok(bytes) => {
                    let count = bytes.len().min(target.len());
                    target[..count].copy_from_slice(&bytes[..count]);
                    reader.consume(count);
                    return Ok(Some(count));
                }
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(protocol_error(error)),
                Err(_) => {}
            }
            if !self.process()? {
                return Ok(None);
            }
        }
    }

    /// Encrypts as much of `parts` as rustls will buffer, which is 64 KiB, and returns how much that was.
    pub fn write(&mut self, parts: &[IoSlice]) -> Result<usize, TlsError> {
        self.connection()?.writer().write_vectored(parts).map_err(protocol_error)
    }

    pub fn judge_peer(&mut self) -> Result<ChainVerdict, TlsError> {
        let trust = self.trust.clone().ok_or_else(wrong_stage)?;
        let connection = self.connection()?;
        let is_of_server = matches!(connection, Connection::Client(_));
        Ok(trust.policy.judge(connection.peer_certificates().unwrap_or_default(), is_of_server))
    }

    /// The certificate that a server has chosen.
    pub fn own_certificate(&self) -> Option<&CertificateDer<'static>> {
        self.records.identity.get()?.cert.first()
    }

    pub fn connection(&mut self) -> Result<&mut Connection, TlsError> {
        match &mut self.stage {
            SessionStage::Connected(connection) => Ok(connection),
            _ => Err(wrong_stage()),
        }
    }
}

fn protocol_error(error: io::Error) -> TlsError {
    TlsError::new("EPROTO", error.to_string())
}

fn wrong_stage() -> TlsError {
    TlsError::new("ERR_TLS_INVALID_STATE", "TLS socket connection must be securely established")
}
