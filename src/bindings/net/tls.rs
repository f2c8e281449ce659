//! A TLS client that does no I/O. JavaScript carries its records, so it runs over any stream.
//!
//! The handshake accepts any certificate. `internal/tls/socket` calls `verify` before it sends or
//! delivers a byte, because Node lets a program see the verdict and overrule it.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use futures_lite::{AsyncRead, AsyncWrite, future};
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::server::ParsedCertificate;
use rustls::version::{TLS12, TLS13};
use rustls::{HandshakeKind, ProtocolVersion};

use crate::engine::budget::{self, Charge};
use crate::engine::native::{
    Binding, BufferView, Bytes, Js, ObjectBuilder, Resource, Result, Throw, natives,
};
use crate::net::tls::{self, TlsClient, TlsError, TlsOptions, TlsStream};
use crate::program::Charged;

pub const BINDING: Binding = Binding {
    name: "tls",
    natives: natives! {
        "createClient" => create_client(ca, chain, key, alpn, only_version),
        "start" => start(client, host),
        "receive" => receive(session, records),
        "takeRecords" => take_records(session),
        "handshake" => handshake(session),
        "read" => read(session, target),
        "write" => write(session, bytes),
        "shutdown" => shutdown(session),
        "verify" => verify(client, session, host),
        "describe" => describe(session),
        "defaultAuthorities" => default_authorities(),
        "isCertificateFor" => is_certificate_for(certificate, host),
    },
};

struct Session {
    transport: TlsTransport,
    stage: Mutex<TlsStage>,
}

enum TlsStage {
    Handshake(future::Boxed<io::Result<TlsStream<TlsTransport>>>),
    Open(Box<TlsStream<TlsTransport>>),
    Failed,
}

fn create_client(
    js: &mut Js,
    ca: Option<String>,
    chain: Option<String>,
    key: Option<String>,
    alpn: Vec<BufferView>,
    only_version: Option<String>,
) -> Result<Resource<Charged<TlsClient>>> {
    let texts = [&ca, &chain, &key].into_iter().flatten().map(String::len);
    let charge = budget::try_charge(js, texts.chain(alpn.iter().map(|name| name.byte_length())).sum())?;
    let client = TlsClient::new(TlsOptions {
        ca: ca.map(Into::into),
        identity: chain.map(Into::into).zip(key.map(Into::into)),
        alpn: BufferView::bytes_of_each(&alpn, js).map(<[u8]>::to_vec).collect(),
        only_version: only_version.map(|version| if version == "TLSv1.2" { &TLS12 } else { &TLS13 }),
        skip_verification: true,
    });
    client.map(|client| Resource::new(Charged(client, charge))).map_err(throw)
}

fn start(js: &mut Js, client: Resource<Charged<TlsClient>>, host: String) -> Result<Resource<Session>> {
    let transport =
        TlsTransport(Arc::new(Mutex::new(Records { charge: budget::charge(js, 0), ..Records::default() })));
    let stream = transport.clone();
    let handshake = Box::pin(async move { client.connect(&host, stream).await });
    Ok(Resource::new(Session { transport, stage: Mutex::new(TlsStage::Handshake(handshake)) }))
}

fn receive(js: &mut Js, session: Resource<Session>, records: BufferView) -> Result<()> {
    let transport = &mut *session.transport.0.lock().unwrap();
    transport.incoming.extend(records.bytes(js));
    transport.charge.resize(transport.incoming.capacity());
    Ok(())
}

fn take_records(_: &mut Js, session: Resource<Session>) -> Result<Option<Bytes>> {
    let records = std::mem::take(&mut session.transport.0.lock().unwrap().outgoing);
    Ok((!records.is_empty()).then_some(Bytes(records)))
}

/// Advances the handshake with the records received so far, and returns whether the handshake is complete.
fn handshake(_: &mut Js, session: Resource<Session>) -> Result<bool> {
    let mut stage = session.stage.lock().unwrap();
    let TlsStage::Handshake(handshake) = &mut *stage else { return Err(not_open()) };
    let Poll::Ready(outcome) = handshake.as_mut().poll(&mut Context::from_waker(Waker::noop())) else {
        return Ok(false);
    };
    *stage = TlsStage::Failed;
    *stage = TlsStage::Open(Box::new(outcome.map_err(throw_io)?));
    Ok(true)
}

/// Returns the number of bytes read: zero after the peer's `close_notify`, and `None` if more records are needed.
fn read(_: &mut Js, session: Resource<Session>, mut target: BufferView) -> Result<Option<usize>> {
    // SAFETY: no other slice of the same memory may be in use, and `target` is this native's only view.
    session.poll(|stream, cx| stream.poll_read(cx, unsafe { target.bytes_mut() }))
}

/// Encrypts up to 64 KiB of `bytes`, and returns the number of bytes consumed.
fn write(js: &mut Js, session: Resource<Session>, bytes: BufferView) -> Result<Option<usize>> {
    let bytes = bytes.bytes(js);
    session.poll(|stream, cx| stream.poll_write(cx, &bytes[..bytes.len().min(64 << 10)]))
}

fn shutdown(_: &mut Js, session: Resource<Session>) -> Result<()> {
    session.poll(|stream, cx| stream.poll_close(cx)).map(drop)
}

/// Checks first that the peer's chain is trusted, and then that the certificate is valid for `host`.
fn verify(
    _: &mut Js,
    client: Resource<Charged<TlsClient>>,
    session: Resource<Session>,
    host: String,
) -> Result<()> {
    session.with(|stream| client.verify(&host, stream).map_err(throw))
}

fn describe<'s>(js: &mut Js<'s, '_>, session: Resource<Session>) -> Result<ObjectBuilder<'s>> {
    session.with(|stream| {
        let connection = stream.get_ref().1;
        let chain = connection.peer_certificates().unwrap_or_default();
        let is_latest = connection.protocol_version() == Some(ProtocolVersion::TLSv1_3);
        ObjectBuilder::new(js)
            .with(js, "protocol", if is_latest { "TLSv1.3" } else { "TLSv1.2" })?
            .with(
                js,
                "cipher",
                connection.negotiated_cipher_suite().and_then(|suite| suite.suite().as_str()),
            )?
            .with(
                js,
                "alpn",
                connection.alpn_protocol().map(|name| String::from_utf8_lossy(name).into_owned()),
            )?
            .with(js, "resumed", connection.handshake_kind() == Some(HandshakeKind::Resumed))?
            .with(js, "chain", chain.iter().map(|der| Bytes(der.to_vec())).collect::<Vec<_>>())
    })
}

fn is_certificate_for(js: &mut Js, certificate: BufferView, host: String) -> Result<bool> {
    let der = CertificateDer::from(certificate.bytes(js).to_vec());
    let parsed = ParsedCertificate::try_from(&der).map_err(|error| throw(error.into()))?;
    Ok(ServerName::try_from(host)
        .is_ok_and(|name| rustls::client::verify_server_name(&parsed, &name).is_ok()))
}

/// The default root certificates, each in base64.
fn default_authorities(_: &mut Js) -> Result<Vec<String>> {
    Ok(tls::default_authorities().iter().map(|der| base64_simd::STANDARD.encode_to_string(der)).collect())
}

impl Session {
    fn with<T>(&self, call: impl FnOnce(&mut TlsStream<TlsTransport>) -> Result<T>) -> Result<T> {
        match &mut *self.stage.lock().unwrap() {
            TlsStage::Open(stream) => call(stream),
            _ => Err(not_open()),
        }
    }

    fn poll<T>(
        &self,
        poll: impl FnOnce(Pin<&mut TlsStream<TlsTransport>>, &mut Context) -> Poll<io::Result<T>>,
    ) -> Result<Option<T>> {
        self.with(|stream| match poll(Pin::new(stream), &mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => result.map(Some).map_err(throw_io),
            Poll::Pending => Ok(None),
        })
    }
}

/// Buffers TLS records in each direction. No waker is ever woken, because JavaScript polls again after adding
/// records.
#[derive(Clone)]
struct TlsTransport(Arc<Mutex<Records>>);

#[derive(Default)]
struct Records {
    incoming: VecDeque<u8>,
    outgoing: Vec<u8>,
    /// The charge for `incoming`. `outgoing` is not charged, because JavaScript empties it after each write.
    charge: Charge,
}

impl AsyncRead for TlsTransport {
    fn poll_read(self: Pin<&mut Self>, _: &mut Context, target: &mut [u8]) -> Poll<io::Result<usize>> {
        let incoming = &mut self.0.lock().unwrap().incoming;
        if incoming.is_empty() { Poll::Pending } else { Poll::Ready(incoming.read(target)) }
    }
}

impl AsyncWrite for TlsTransport {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.0.lock().unwrap().outgoing.extend(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

fn throw(failure: TlsError) -> Throw {
    Throw::error(failure.code, failure.message)
}

fn throw_io(error: io::Error) -> Throw {
    TlsError::of(&error).map_or_else(|| Throw::error("EPROTO", error.to_string()), throw)
}

fn not_open() -> Throw {
    Throw::error("ERR_TLS_INVALID_STATE", "TLS socket connection must be securely established")
}
