//! TLS connections. `internal/tls/handshake` calls `judge_peer` before it lets a byte pass.

use std::io::IoSlice;
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard};

use rustls::{HandshakeKind, ProtocolVersion};

use super::context::{ContextResource, check_limit};
use super::{Options, copies};
use crate::engine::budget::{self, Charge};
use crate::engine::native::{BufferView, Bytes, Js, ObjectBuilder, Resource, Result, Throw, get};
use crate::net::tls::{
    MAX_MESSAGE_PART, SavedSession, TicketSealer, TlsClientOptions, TlsError, TlsServerOptions, TlsSession,
};
use crate::program::Charged;

/// What rustls holds for an open connection: its keys, and room for a record.
const CONNECTION_SIZE: usize = 24 << 10;
/// The most that rustls keeps of a handshake: a message that is arriving, and the peer's certificates.
const MAX_HANDSHAKE_SIZE: usize = 128 << 10;

pub struct ChargedSession {
    session: TlsSession,
    charge: Charge,
    /// The bytes that have arrived during the handshake.
    handshake_size: usize,
    /// Keeps the charges of the contexts, which the session keeps in memory.
    contexts: Vec<ContextResource>,
}

type SessionResource = Resource<Mutex<ChargedSession>>;
type SavedResource = Resource<Charged<Arc<SavedSession>>>;

pub fn connect<'s>(
    js: &mut Js<'s, '_>,
    context: ContextResource,
    options: Options<'s>,
) -> Result<SessionResource> {
    let saved: Option<SavedResource> = get(js, options, "session")?;
    let options = TlsClientOptions {
        server_name: get(js, options, "serverName")?,
        alpn: protocols(js, options)?,
        session: saved.map(|saved| Arc::clone(&saved.0.0)),
        logs_keys: get(js, options, "logsKeys")?,
        wants_ocsp: get(js, options, "wantsOcsp")?,
    };
    hold(js, TlsSession::client(Arc::clone(&context.0.0), options)?, vec![context])
}

pub fn serve(js: &mut Js) -> Result<SessionResource> {
    hold(js, TlsSession::server(), Vec::new())
}

fn hold(js: &mut Js, session: TlsSession, contexts: Vec<ContextResource>) -> Result<SessionResource> {
    let charge = budget::try_charge(js, CONNECTION_SIZE)?;
    Ok(Resource::new(Mutex::new(ChargedSession { session, charge, handshake_size: 0, contexts })))
}

/// Only the isolate that owns a session takes its lock, and runs no JavaScript meanwhile.
fn lock(resource: &SessionResource) -> MutexGuard<'_, ChargedSession> {
    resource.lock().unwrap()
}

fn protocols<'s>(js: &mut Js<'s, '_>, options: Options<'s>) -> Result<Vec<Vec<u8>>> {
    let mut names: Vec<BufferView> = get(js, options, "alpn")?;
    names.retain(|name| (1..=255).contains(&name.byte_length()));
    check_limit(
        "bytes of ALPN protocols",
        names.iter().map(BufferView::byte_length).sum(),
        MAX_MESSAGE_PART / 4,
    )?;
    Ok(copies(js, &names))
}

/// The server name and the protocols that the client asks for, once its ClientHello has arrived.
pub fn read_hello(_: &mut Js, session: SessionResource) -> Result<Option<(Option<String>, Vec<Bytes>)>> {
    let hello = lock(&session).session.read_hello()?;
    Ok(hello.map(|hello| (hello.server_name, hello.protocols.into_iter().map(Bytes).collect())))
}

pub fn accept<'s>(
    js: &mut Js<'s, '_>,
    session: SessionResource,
    context: ContextResource,
    named: ContextResource,
    options: Options<'s>,
) -> Result<()> {
    let ticket_keys: Option<BufferView> = get(js, options, "ticketKeys")?;
    let ticket_scope: String = get(js, options, "ticketScope")?;
    let ticket_seconds = get(js, options, "ticketSeconds")?;
    let stapled: Option<BufferView> = get(js, options, "ocspResponse")?;
    check_limit("bytes in an OCSP response", stapled.map_or(0, |view| view.byte_length()), MAX_MESSAGE_PART)?;
    let options = TlsServerOptions {
        alpn: protocols(js, options)?,
        requests_certificate: get(js, options, "requestsCertificate")?,
        requires_certificate: get(js, options, "requiresCertificate")?,
        prefers_own_order: get(js, options, "prefersOwnOrder")?,
        tickets: ticket_keys
            .and_then(|keys| TicketSealer::new(keys.bytes(js), ticket_scope.as_bytes(), ticket_seconds)),
        logs_keys: get(js, options, "logsKeys")?,
        ocsp_response: stapled.map(|view| view.bytes(js).to_vec()).filter(|bytes| !bytes.is_empty()),
    };
    let mut held = lock(&session);
    held.session.accept(Arc::clone(&context.0.0), Arc::clone(&named.0.0), options)?;
    held.contexts = vec![context, named];
    Ok(())
}

/// Always throws, and leaves the alert for the client among the records to send.
pub fn refuse_protocols(_: &mut Js, session: SessionResource) -> Result<()> {
    Err(lock(&session).session.refuse_protocols().into())
}

pub fn receive(js: &mut Js, session: SessionResource, records: BufferView) -> Result<()> {
    let held = &mut *lock(&session);
    if !held.session.connection().is_ok_and(|connection| !connection.is_handshaking()) {
        held.handshake_size = MAX_HANDSHAKE_SIZE.min(held.handshake_size + records.byte_length());
    }
    let queued = held.session.receive(records.bytes(js));
    held.charge.resize(CONNECTION_SIZE + held.handshake_size + queued);
    Ok(())
}

pub fn take_records(_: &mut Js, session: SessionResource) -> Result<Option<Bytes>> {
    let records = lock(&session).session.take_records();
    Ok((!records.is_empty()).then_some(Bytes(records)))
}

pub fn handshake(_: &mut Js, session: SessionResource) -> Result<bool> {
    Ok(lock(&session).session.handshake()?)
}

pub fn read(_: &mut Js, session: SessionResource, mut target: BufferView) -> Result<Option<usize>> {
    // SAFETY: no other slice of the same memory may be in use, and `target` is this native's only view.
    Ok(lock(&session).session.read(unsafe { target.bytes_mut() })?)
}

pub fn write(js: &mut Js, session: SessionResource, chunks: Vec<BufferView>) -> Result<usize> {
    let parts: Vec<_> = BufferView::bytes_of_each(&chunks, js).map(IoSlice::new).collect();
    Ok(lock(&session).session.write(&parts)?)
}

pub fn shutdown(_: &mut Js, session: SessionResource) -> Result<()> {
    lock(&session).session.connection()?.send_close_notify();
    Ok(())
}

/// Frees the session's memory, without waiting for a collection.
pub fn close(_: &mut Js, session: SessionResource) -> Result<()> {
    let mut held = lock(&session);
    held.session = TlsSession::default();
    held.contexts.clear();
    held.charge.resize(0);
    Ok(())
}

/// The peer's certificate with its issuers, and the error that says why the certificate is not trusted.
pub fn judge_peer(_: &mut Js, session: SessionResource) -> Result<(Vec<Bytes>, Option<Throw>)> {
    let verdict = lock(&session).session.judge_peer()?;
    Ok((verdict.chain.iter().map(|der| Bytes(der.to_vec())).collect(), verdict.failure.map(Throw::from)))
}

pub fn describe<'s>(js: &mut Js<'s, '_>, session: SessionResource) -> Result<ObjectBuilder<'s>> {
    let session = &mut lock(&session).session;
    let stapled = session.records.stapled.get().cloned();
    let connection = session.connection()?;
    let is_latest = connection.protocol_version() == Some(ProtocolVersion::TLSv1_3);
    let alpn = connection.alpn_protocol().map(|name| String::from_utf8_lossy(name).into_owned());
    ObjectBuilder::new(js)
        .with(js, "protocol", if is_latest { "TLSv1.3" } else { "TLSv1.2" })?
        .with(js, "suite", connection.negotiated_cipher_suite().map(|suite| u16::from(suite.suite())))?
        .with(js, "group", connection.negotiated_key_exchange_group().map(|group| u16::from(group.name())))?
        .with(js, "alpn", alpn)?
        .with(js, "resumed", connection.handshake_kind() == Some(HandshakeKind::Resumed))?
        .with(js, "ocspResponse", stapled.map(Bytes))
}

pub fn own_certificate(_: &mut Js, session: SessionResource) -> Result<Option<Bytes>> {
    Ok(lock(&session).session.own_certificate().map(|der| Bytes(der.to_vec())))
}

pub fn take_key_lines(_: &mut Js, session: SessionResource) -> Result<Vec<String>> {
    Ok(mem::take(&mut *lock(&session).session.records.keys.0.lock().unwrap()))
}

/// The sessions that the server has issued since the last call.
pub fn take_sessions(js: &mut Js, session: SessionResource) -> Result<Vec<SavedResource>> {
    let held = lock(&session);
    let issued = mem::take(&mut *held.session.records.sessions.issued.lock().unwrap());
    // A session keeps the server's certificates, and a ticket that arrived in one read or in the handshake.
    let size = held.charge.bytes().saturating_sub(CONNECTION_SIZE);
    let save = |saved| Resource::new(Charged(Arc::new(saved), budget::charge(js, size)));
    Ok(issued.into_iter().map(save).collect())
}

pub fn export_keying_material(
    js: &mut Js,
    session: SessionResource,
    length: usize,
    label: String,
    context: Option<BufferView>,
) -> Result<Bytes> {
    check_limit("bytes of keying material", length, u16::MAX.into())?;
    check_limit("bytes in a label", label.len(), 249)?;
    check_limit("bytes in a context", context.map_or(0, |view| view.byte_length()), u16::MAX.into())?;
    let context = context.map(|view| view.bytes(js).to_vec());
    let mut held = lock(&session);
    let connection = held.session.connection()?;
    let material = connection.export_keying_material(vec![0; length], label.as_bytes(), context.as_deref());
    Ok(Bytes(material.map_err(TlsError::from)?))
}
