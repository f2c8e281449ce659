//! `cloudflare:sockets` against servers on loopback. The cases are in `sockets.mjs`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::common;
use crate::harness::Server;

#[test]
fn sockets_work_within_a_tenants_permissions_and_limits() {
    let (authority, tls) = certify_localhost();
    let peer = Arc::new(Peer::new(tls));
    let (port, tls_port) = (peer.listen(Peer::obey), peer.listen(Peer::shout_over_tls));
    let settings = format!(
        "env = {{ PORT = '{port}', TLS_PORT = '{tls_port}' }}
        [tenants.app]
        permissions.connect = ['127.0.0.1']
        limits = {{ sockets = 4, memory = '48MiB', cpu = '30s' }}"
    );
    let cases = include_str!("sockets.mjs");
    let files = [("isoproc.toml", &*settings), ("app/index.mjs", cases), ("usual/index.mjs", cases)];
    let (mut command, trusted) = (common::isoproc(), common::write_files(&[("ca.pem", &authority)]));
    command.env("NODE_EXTRA_CA_CERTS", trusted.path().join("ca.pem"));
    let server = Server::start_by(command, common::write_files(&files).into(), &[]);
    for case in ["plain", "tls", "halfOpen", "closing", "backpressure", "mistakes", "limit"] {
        assert_eq!(server.get("app", &format!("/{case}")).body, "passed", "{case}");
    }
    assert_eq!(server.get("usual", "/denied").body, "passed");
    assert!(!server.log().contains(r#""level":"error""#));
}

/// The authority's certificate, and the settings of a server that it vouches for.
fn certify_localhost() -> (String, ServerConfig) {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "authority");
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let leaf = CertificateParams::new(["localhost".into()]).unwrap().signed_by(&key, &authority).unwrap();
    let builder = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    (authority.pem(), builder.with_single_cert(vec![leaf.into()], key.into()).unwrap())
}

struct Peer {
    tls: Arc<ServerConfig>,
    /// What clients sent after `bye`, for `recall` to tell.
    heard: mpsc::Sender<Vec<u8>>,
    untold: Mutex<mpsc::Receiver<Vec<u8>>>,
}

impl Peer {
    fn new(tls: ServerConfig) -> Self {
        let (heard, untold) = mpsc::channel();
        Self { tls: tls.into(), heard, untold: untold.into() }
    }

    fn listen(self: &Arc<Self>, serve: fn(&Self, TcpStream) -> io::Result<()>) -> u16 {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, peer) = (listener.local_addr().unwrap().port(), self.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let peer = peer.clone();
                thread::spawn(move || serve(&peer, stream));
            }
        });
        port
    }

    fn obey(&self, mut stream: TcpStream) -> io::Result<()> {
        let mut command = String::new();
        // A larger buffer would take bytes that follow the line.
        BufReader::with_capacity(1, &stream).read_line(&mut command)?;
        match command.trim_end() {
            "shout" => shout(&mut stream),
            "flood" => io::copy(&mut io::repeat(0).take(128 << 20), &mut stream).map(drop),
            "starttls" => {
                // Plain text that follows the consent must not turn up in the secure stream.
                stream.write_all(b"S and more")?;
                self.shout_over_tls(stream)
            }
            "bye" => {
                stream.write_all(b"bye")?;
                stream.shutdown(Shutdown::Write)?;
                let mut rest = Vec::new();
                if stream.read_to_end(&mut rest)? > 0 {
                    self.heard.send(rest).unwrap();
                }
                Ok(())
            }
            "recall" => stream.write_all(&self.untold.lock().unwrap().recv().unwrap()),
            _ => Ok(()),
        }
    }

    fn shout_over_tls(&self, stream: TcpStream) -> io::Result<()> {
        let mut stream = StreamOwned::new(ServerConnection::new(self.tls.clone()).unwrap(), stream);
        shout(&mut stream)?;
        stream.conn.send_close_notify();
        stream.flush()
    }
}

/// Reads to the end, and answers with the same in capitals.
fn shout(stream: &mut (impl Read + Write)) -> io::Result<()> {
    let mut text = Vec::new();
    stream.read_to_end(&mut text)?;
    stream.write_all(&text.to_ascii_uppercase())
}
