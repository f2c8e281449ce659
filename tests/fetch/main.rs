//! `fetch` against servers on loopback. Each test runs the script of its name, which has the cases.

#![cfg(feature = "js")]

#[path = "../common/mod.rs"]
mod common;
mod routes;
mod server;

use std::net::TcpStream;
use std::process::Command;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd};

/// The script gets two origins, as `A` and `B` in its environment.
fn script(name: &str) -> Command {
    let mut command = common::isoproc();
    command.arg("run").arg(format!("tests/fetch/{name}.mjs"));
    command.envs(["A", "B"].map(|name| (name, format!("http://127.0.0.1:{}", server::start(None)))));
    command
}

fn check(command: &mut Command) {
    let outcome = common::finish(command.spawn().unwrap());
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
}

#[test]
fn exchanges() {
    check(&mut script("exchanges"));
}

#[test]
fn redirects() {
    check(&mut script("redirects"));
}

#[test]
fn streams() {
    check(&mut script("streams"));
}

#[test]
fn failures() {
    // The port of a connection's near end is ours for as long as it is open, and nothing listens on it.
    let connection = TcpStream::connect(("127.0.0.1", server::start(None))).unwrap();
    check(script("failures").env("CLOSED", format!("http://{}", connection.local_addr().unwrap())));
}

#[test]
fn certificates() {
    let subject = |name: &str, is_ca| {
        let mut params = CertificateParams::new([name.to_owned()]).unwrap();
        params.distinguished_name.push(DnType::CommonName, format!("{name} {is_ca:?}"));
        params.is_ca = is_ca;
        params
    };
    let (leaf, authority) = (|name| subject(name, IsCa::NoCa), IsCa::Ca(BasicConstraints::Unconstrained));
    let issuer =
        |name| CertifiedIssuer::self_signed(subject(name, authority), KeyPair::generate().unwrap()).unwrap();
    let (trusted, stranger, own_authority) = (issuer("trusted"), issuer("stranger"), issuer("localhost"));
    let mut expired = leaf("localhost");
    expired.not_after = date_time_ymd(2001, 1, 1);

    let key = KeyPair::generate().unwrap();
    let signed = |params: CertificateParams, issuer: &CertifiedIssuer<KeyPair>| {
        params.signed_by(&key, issuer).unwrap().der().clone()
    };
    let servers = [
        ("GOOD", vec![signed(leaf("localhost"), &trusted)], &key),
        ("OWN_AUTHORITY", vec![own_authority.der().clone()], own_authority.key()),
        ("CERT_HAS_EXPIRED", vec![signed(expired, &trusted)], &key),
        ("ERR_TLS_CERT_ALTNAME_INVALID", vec![signed(leaf("other.invalid"), &trusted)], &key),
        ("UNABLE_TO_VERIFY_LEAF_SIGNATURE", vec![signed(leaf("localhost"), &stranger)], &key),
        (
            "SELF_SIGNED_CERT_IN_CHAIN",
            vec![signed(leaf("localhost"), &stranger), stranger.der().clone()],
            &key,
        ),
        (
            "DEPTH_ZERO_SELF_SIGNED_CERT",
            vec![leaf("localhost").self_signed(&key).unwrap().der().clone()],
            &key,
        ),
    ];

    // As an editor on Windows would save it.
    let bundle = format!("\u{feff}{}{}", trusted.pem(), own_authority.pem()).replace('\n', "\r\n");
    let directory = common::write_files(&[("my roots.pem", &bundle)]);
    let mut command = script("certificates");
    command.env("NODE_EXTRA_CA_CERTS", directory.path().join("my roots.pem"));
    for (name, chain, key) in servers {
        let config =
            rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = config.with_single_cert(chain, key.serialize_der().try_into().unwrap()).unwrap();
        command.env(name, format!("https://localhost:{}", server::start(Some(config.into()))));
    }
    check(&mut command);
}
