//! Resuming sessions: the tickets that a server issues, and the sessions that a client is given.

use std::sync::{Arc, Mutex};

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use rustls::NamedGroup;
use rustls::client::{ClientSessionStore, Tls12ClientSessionValue, Tls13ClientSessionValue};
use rustls::pki_types::{ServerName, UnixTime};
use rustls::server::ProducesTickets;

/// The most sessions that wait to be taken from a connection. Later ones are dropped.
const MAX_ISSUED: usize = 4;
/// A ticket must fit in a ClientHello with everything else.
const MAX_TICKET: usize = 16 << 10;

/// Seals a server's sessions into tickets. A ticket is a nonce, followed by the session and the time of its expiry,
/// encrypted.
#[derive(Debug)]
pub struct TicketSealer {
    key: RandomizedNonceKey,
    /// A ticket opens only for a server with the same scope.
    scope: Vec<u8>,
    seconds: u32,
}

impl TicketSealer {
    /// `keys` is Node's 48 bytes, of which the first 16 name the rest.
    pub fn new(keys: &[u8], scope: &[u8], seconds: u32) -> Option<Self> {
        let (name, secret) = keys.split_at_checked(16)?;
        let key = RandomizedNonceKey::new(&AES_256_GCM, secret).ok()?;
        Some(Self { key, scope: [name, scope].concat(), seconds })
    }
}

impl ProducesTickets for TicketSealer {
    fn enabled(&self) -> bool {
        true
    }

    fn lifetime(&self) -> u32 {
        self.seconds
    }

    fn encrypt(&self, session: &[u8]) -> Option<Vec<u8>> {
        if session.len() > MAX_TICKET {
            return None;
        }
        let expiry = UnixTime::now().as_secs() + u64::from(self.seconds);
        let mut sealed = [session, &expiry.to_be_bytes()].concat();
        let nonce = self.key.seal_in_place_append_tag(Aad::from(&self.scope), &mut sealed).ok()?;
        Some([&nonce.as_ref()[..], &sealed].concat())
    }

    fn decrypt(&self, ticket: &[u8]) -> Option<Vec<u8>> {
        let (nonce, sealed) = ticket.split_first_chunk::<NONCE_LEN>()?;
        let mut sealed = sealed.to_vec();
        let opened = self.key.open_in_place(Nonce::from(nonce), Aad::from(&self.scope), &mut sealed).ok()?;
        let (session, expiry) = opened.split_last_chunk()?;
        (UnixTime::now().as_secs() <= u64::from_be_bytes(*expiry)).then(|| session.to_vec())
    }
}

/// A session that a client can offer to a server. rustls cannot serialise one.
#[derive(Debug)]
pub enum SavedSession {
    Tls12(Tls12ClientSessionValue),
    /// Empty once it has been offered, since a ticket of TLS 1.3 is for one use.
    Tls13(Mutex<Option<Tls13ClientSessionValue>>),
}

/// The session that one connection offers, and those that the server has issued to it.
#[derive(Debug, Default)]
pub struct SessionExchange {
    pub offered: Option<Arc<SavedSession>>,
    pub issued: Mutex<Vec<SavedSession>>,
}

impl SessionExchange {
    fn keep(&self, session: SavedSession) {
        let mut issued = self.issued.lock().unwrap();
        if issued.len() < MAX_ISSUED {
            issued.push(session);
        }
    }
}

impl ClientSessionStore for SessionExchange {
    fn set_kx_hint(&self, _: ServerName<'static>, _: NamedGroup) {}

    fn kx_hint(&self, _: &ServerName) -> Option<NamedGroup> {
        None
    }

    fn set_tls12_session(&self, _: ServerName<'static>, session: Tls12ClientSessionValue) {
        self.keep(SavedSession::Tls12(session));
    }

    fn tls12_session(&self, _: &ServerName) -> Option<Tls12ClientSessionValue> {
        match self.offered.as_deref()? {
            SavedSession::Tls12(session) => Some(session.clone()),
            SavedSession::Tls13(_) => None,
        }
    }

    fn remove_tls12_session(&self, _: &ServerName<'static>) {}

    fn insert_tls13_ticket(&self, _: ServerName<'static>, ticket: Tls13ClientSessionValue) {
        self.keep(SavedSession::Tls13(Mutex::new(Some(ticket))));
    }

    fn take_tls13_ticket(&self, _: &ServerName<'static>) -> Option<Tls13ClientSessionValue> {
        match self.offered.as_deref()? {
            SavedSession::Tls12(_) => None,
            SavedSession::Tls13(ticket) => ticket.lock().unwrap().take(),
        }
    }
}
