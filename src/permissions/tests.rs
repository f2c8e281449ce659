//! The rules for addresses, as pure functions, and the meaning of grants. Nothing here opens a connection.

use std::fs;
use std::net::SocketAddr;
use std::os::unix::fs::symlink;

use super::public::is_public;
use super::*;

#[test]
fn public_addresses() {
    let public = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 \
        169.253.255.255 172.15.255.255 172.32.0.0 192.0.1.0 192.167.255.255 198.17.255.255 198.20.0.0 \
        223.255.255.255 2001:200:: 2001:db9:: 2003:: 2606:4700::1 2a00:1450::1 3fff:1000::";
    let special = "0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 \
        127.255.255.255 168.63.129.16 169.254.169.254 172.16.0.0 172.31.255.255 192.0.0.192 192.0.2.1 \
        192.88.99.1 192.168.0.1 198.18.0.0 198.19.255.255 198.51.100.1 203.0.113.1 224.0.0.1 239.255.255.255 \
        240.0.0.0 255.255.255.255 :: ::1 ::10.0.0.1 ::1.0.0.1 ::ffff:127.0.0.1 ::ffff:1.0.0.1 ::ffff:0:10.0.0.1 \
        64:ff9b::10.0.0.1 64:ff9b:1::1 100::1 2001::1 2001:2::1 2001:1ff::1 2001:db8::1 2002:7f00:1:: 3fff::1 \
        3fff:fff::1 5f00::1 fc00::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1";
    for (addresses, expected) in [(public, true), (special, false)] {
        for address in addresses.split(' ') {
            assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
        }
    }
}

#[test]
fn endpoints_are_parsed_and_survive_serialisation() {
    for (text, inside, outside) in [
        ("public", "1.0.0.1:25", "10.0.0.1:25"),
        ("public:443", "[2606:4700::1]:443", "1.0.0.1:80"),
        ("10.0.0.0/8", "[::ffff:10.9.9.9]:1", "11.0.0.0:1"),
        ("10.1.0.0/16:443", "10.1.2.3:443", "10.1.2.3:444"),
        ("127.0.0.1", "127.0.0.1:0", "127.0.0.2:0"),
        ("127.0.0.1:5432", "127.0.0.1:5432", "127.0.0.1:0"),
        ("[::1]:80", "[::1]:80", "127.0.0.1:80"),
        ("::1", "[::1]:9", "[::2]:9"),
        ("::/0", "[fd00::1]:9", "[::ffff:127.0.0.1]:9"),
        ("fd00::/8:443", "[fd12::1]:443", "[fd12::1]:80"),
        ("[fd00::/8]:443", "[fd12::1]:443", "[fc00::1]:443"),
    ] {
        let endpoints: Endpoints = text.parse().unwrap();
        assert_eq!(
            [inside, outside].map(|address| endpoints.contains(address.parse().unwrap())),
            [true, false],
            "{text}"
        );
        assert_eq!(serde_json::from_value::<Endpoints>(serde_json::json!(endpoints)).unwrap(), endpoints);
    }
}

#[test]
fn bad_endpoints_say_what_is_wrong() {
    for (text, fault) in [
        ("", "is no address"),
        ("example.com:443", "is no address"),
        ("10.0.0.0/33", "is no address"),
        ("public:", "has no port"),
        ("public:0", "has no port"),
        ("127.0.0.1:65536", "has no port"),
        ("10.1.2.3/8", "has bits beyond its prefix"),
        ("::ffff:10.0.0.1", "is IPv4 written as IPv6"),
    ] {
        let message = text.parse::<Endpoints>().unwrap_err().to_string();
        assert!(message.contains(fault) && message.contains("\"10.0.0.0/8\""), "{message}");
    }
}

#[test]
fn what_may_be_dialled() {
    const ALL: &str = "0.0.0.0/0 ::/0";
    let is_local = |address: SocketAddr| address.ip().to_canonical().to_string() == "192.0.2.7";
    for (connect, never, address, expected) in [
        ("public", "", "1.0.0.1:80", true),
        ("public", "", "0.0.0.0:80", false),
        ("", "", "1.0.0.1:80", false),
        ("127.0.0.1", "", "0.0.0.0:80", true),
        ("0.0.0.0/8", "", "0.0.0.0:80", false),
        (ALL, "127.0.0.1:9", "127.0.0.1:9", false),
        (ALL, "127.0.0.1:9", "[::ffff:127.0.0.1]:9", false),
        (ALL, "127.0.0.1:9", "0.0.0.0:9", false),
        (ALL, "127.0.0.1:9", "[::ffff:0.0.0.0]:9", false),
        (ALL, "127.0.0.1:9", "127.0.0.1:10", true),
        (ALL, "127.0.0.1:9", "192.0.2.7:9", true),
        (ALL, "[::ffff:127.0.0.1]:9", "127.0.0.1:9", false),
        (ALL, "[::1]:9", "[::]:9", false),
        (ALL, "0.0.0.0:9", "127.8.8.8:9", false),
        (ALL, "0.0.0.0:9", "192.0.2.7:9", false),
        (ALL, "[::]:9", "[::ffff:192.0.2.7]:9", false),
        (ALL, "[::]:9", "192.0.2.8:9", true),
    ] {
        let permissions =
            Permissions { connect: list(connect), never: list(never), ..Permissions::new("/".into()) };
        assert_eq!(
            permissions.may_connect(address.parse().unwrap(), is_local),
            expected,
            "{connect} {never} {address}"
        );
    }
    assert!(network::is_local("[::ffff:127.0.0.1]:9".parse().unwrap()));
}

#[test]
fn a_sandbox_covers_what_it_has_allowed() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().canonicalize().unwrap().join(name);
    fs::create_dir(path("home")).unwrap();
    symlink(path("store"), path("shared")).unwrap();
    symlink("/", path("home/planted")).unwrap();
    let read = vec![path("shared")];
    let write = vec!["data".into(), "planted".into()];
    let permissions = Permissions { read, write, ..Permissions::new(path("home")) };

    let mut sandbox = Sandbox { read: vec![path("")], ..Sandbox::default() };
    assert!(!sandbox.covers(&permissions) && sandbox.covers(&Permissions::new(path("home"))));
    sandbox = Sandbox::default();
    sandbox.allow(&permissions);
    assert_eq!(
        sandbox,
        Sandbox { read: vec![path("home"), path("store")], write: vec![path("home/data")], own: Vec::new() }
    );
    assert!(sandbox.covers(&permissions) && !sandbox.covers(&Permissions::new(path("home2"))));
}

fn list<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> Vec<T> {
    text.split_whitespace().map(|item| item.parse().unwrap()).collect()
}
