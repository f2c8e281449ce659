//! `node:tls` and `node:https` against rustls servers on loopback. The cases are in `tls/client.mjs`.

#![cfg(feature = "js")]

mod common;
#[path = "fetch/routes.rs"]
mod routes;
#[path = "fetch/server.rs"]
mod server;

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{RootCertStore, ServerConfig};

const VERSION_1: &str = include_str!("tls/version1.pem");

fn subject(name: &str) -> CertificateParams {
    let mut params = CertificateParams::new([name.to_owned(), "::1".to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    params.not_before = date_time_ymd(2001, 2, 3);
    params
}

#[test]
fn client() {
    let mut authority = subject("authority");
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = subject("localhost").signed_by(&key, &authority).unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let mut roots = RootCertStore::empty();
    roots.add(authority.der().clone()).unwrap();

    let mut command = common::isoproc();
    command.args(["run", "tests/tls/client.mjs"]).env_remove("NODE_TLS_REJECT_UNAUTHORIZED");
    command.envs([("CA", authority.pem()), ("CERT", certificate.pem()), ("KEY", key.serialize_pem())]);
    for (name, clients) in [
        ("OPEN", WebPkiClientVerifier::no_client_auth()),
        (
            "MUTUAL",
            WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build().unwrap(),
        ),
    ] {
        let mut config = ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(clients)
            .with_single_cert(vec![certificate.der().clone()], key.serialize_der().try_into().unwrap())
            .unwrap();
        config.alpn_protocols = vec![b"http/1.1".into()];
        command.env(name, server::start(Some(Arc::new(config))).to_string());
    }
    let old_chain = vec![CertificateDer::from_pem_slice(VERSION_1.as_bytes()).unwrap()];
    let old_key = PrivateKeyDer::from_pem_slice(VERSION_1.as_bytes()).unwrap();
    let wrong_key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap().serialize_der();
    for (name, key) in [("OLD", old_key), ("OLD_WITH_WRONG_KEY", wrong_key.try_into().unwrap())] {
        let pair = CertifiedKey::new(old_chain.clone(), provider.key_provider.load_private_key(key).unwrap());
        let config = ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(pair)));
        command.env(name, server::start(Some(Arc::new(config))).to_string());
    }
    command.env("VERSION_1", VERSION_1);
    let outcome = common::finish(command.spawn().unwrap());
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
}
