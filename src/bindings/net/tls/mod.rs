//! TLS for `node:tls`. JavaScript carries the records, so it runs over any stream.

mod context;
mod session;

use context::{authorities, chain_of, create_context, is_certificate_for, read_key, read_pfx};
use session::{
    accept, close, connect, describe, export_keying_material, handshake, judge_peer, own_certificate, read,
    read_hello, receive, refuse_protocols, serve, shutdown, take_key_lines, take_records, take_sessions,
    write,
};

use crate::engine::native::{Binding, BufferView, Js, Throw, natives};
use crate::net::tls::TlsError;

pub const BINDING: Binding = Binding {
    name: "tls",
    natives: natives! {
        "authorities" => authorities(are_extra),
        "readKey" => read_key(pem, passphrase),
        "readPfx" => read_pfx(der, passphrase),
        "createContext" => create_context(options),
        "chainOf" => chain_of(context),
        "isCertificateFor" => is_certificate_for(certificate, host),
        "connect" => connect(context, options),
        "serve" => serve(),
        "readHello" => read_hello(session),
        "accept" => accept(session, context, named, options),
        "refuseProtocols" => refuse_protocols(session),
        "receive" => receive(session, records),
        "takeRecords" => take_records(session),
        "handshake" => handshake(session),
        "read" => read(session, target),
        "write" => write(session, chunks),
        "shutdown" => shutdown(session),
        "close" => close(session),
        "judgePeer" => judge_peer(session),
        "describe" => describe(session),
        "ownCertificate" => own_certificate(session),
        "takeKeyLines" => take_key_lines(session),
        "takeSessions" => take_sessions(session),
        "exportKeyingMaterial" => export_keying_material(session, length, label, context),
    },
};

type Options<'s> = v8::Local<'s, v8::Object>;

fn copies(js: &mut Js, views: &[BufferView]) -> Vec<Vec<u8>> {
    BufferView::bytes_of_each(views, js).map(<[u8]>::to_vec).collect()
}

impl From<TlsError> for Throw {
    fn from(failure: TlsError) -> Self {
        Self::error(failure.code, failure.message)
    }
}
