//! What the test server answers, by path.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::Mutex;

use flate2::Compression;
use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
use serde_json::json;

use crate::server::{Head, Peer, hang_up};

/// How scripts learn what the server has seen.
pub type Counters = Mutex<HashMap<String, usize>>;

const CHUNKED: &str = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n";

pub fn answer(peer: &mut Peer, head: &Head, counters: &Counters) -> io::Result<()> {
    let query = |name| head.query(name).unwrap_or_default();
    let count = |event: &str, amount| {
        *counters.lock().unwrap().entry(format!("{} {event}", query("tag"))).or_default() += amount;
    };
    count("requests", 1);
    match head.target.path() {
        "/counters" => {
            let counters = json!(*counters.lock().unwrap());
            peer.respond("200", "", counters.to_string().as_bytes())
        }
        "/redirect" => {
            peer.read_body(head)?;
            let location = head.query("to").unwrap_or(head.target[url::Position::BeforePath..].into());
            peer.respond(&query("status"), &format!("location: {location}\r\n"), b"moved")
        }
        // Sends the query's `bytes`, and closes.
        "/raw" => peer.send(query("bytes")).and(Err(hang_up())),
        // Sends them, and waits for the client to leave.
        "/stall" => {
            peer.send(query("bytes"))?;
            _ = io::copy(&mut peer.stream, &mut io::sink());
            count("closed", 1);
            Err(hang_up())
        }
        // Reads nothing, ever.
        "/deaf" => loop {
            std::thread::park();
        },
        "/endless" => {
            peer.send(CHUNKED)?;
            while peer.send_chunk(&[b'x'; 1 << 16]).is_ok() {
                count("bytes", 1 << 16);
            }
            count("closed", 1);
            Err(hang_up())
        }
        // Sends each chunk back as it comes.
        "/duplex" => {
            peer.send(CHUNKED)?;
            loop {
                let chunk = peer.read_chunk()?;
                peer.send_chunk(&chunk)?;
                if chunk.is_empty() {
                    return Ok(());
                }
            }
        }
        // Sends the request's body back, encoded, as `members` streams in a row less `cut` bytes.
        "/encode" => {
            let codings = query("as");
            let encoded =
                codings.split(',').fold(peer.read_body(head)?, |bytes, coding| encode(coding, &bytes));
            let mut body = encoded.repeat(query("members").parse().unwrap_or(1));
            body.truncate(body.len() - query("cut").parse().unwrap_or(0));
            peer.respond(
                "200",
                &format!("content-encoding: {}\r\n", head.query("named").unwrap_or(codings)),
                &body,
            )
        }
        // As if the connection's idle time had run out just as the request came.
        "/only-fresh" if peer.served > 0 => peer.read_body(head).and(Err(hang_up())),
        _ => {
            let body = peer.read_body(head)?;
            let echo = json!({
                "method": head.method,
                "path": head.target[url::Position::BeforePath..],
                "headers": head.headers,
                "body": String::from_utf8_lossy(&body),
                "connection": peer.id,
            });
            peer.respond("200", "", echo.to_string().as_bytes())
        }
    }
}

fn encode(coding: &str, bytes: &[u8]) -> Vec<u8> {
    let mut encoder: Box<dyn Read> = match coding {
        "gzip" => Box::new(GzEncoder::new(bytes, Compression::default())),
        "deflate" => Box::new(ZlibEncoder::new(bytes, Compression::default())),
        "raw" => Box::new(DeflateEncoder::new(bytes, Compression::default())),
        "br" => Box::new(brotli::CompressorReader::new(bytes, 4096, 1, 20)),
        "zstd" => Box::new(zstd::stream::read::Encoder::new(bytes, 1).unwrap()),
        _ => Box::new(bytes),
    };
    let mut encoded = Vec::new();
    encoder.read_to_end(&mut encoded).unwrap();
    encoded
}
