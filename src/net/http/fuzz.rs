//! A body decodes alike however the network splits it, and to what was encoded unless it is damaged.

use hyper::body::Bytes;

use super::HttpError;
use super::decode::{ContentDecoder, MAX_CODINGS};
use super::framing::BodyFraming;
use super::response_head::ResponseHead;
use crate::codec::{self, DeflateOptions, Flush, Framing};
use crate::fuzz::{self, Rng, pick, size};
use crate::net::NetAccess;

#[derive(Debug)]
struct DecodeCase {
    codings: Vec<&'static str>,
    body: Vec<u8>,
    /// `None` once the body has been damaged.
    content: Option<Vec<u8>>,
    /// Seeds the sizes of the pieces in which the body arrives.
    pace: u64,
}

#[test]
fn content_codings() {
    fuzz::run(60, generate, |case| {
        let rng = &mut Rng::with_seed(case.pace);
        let whole = decode(case, || usize::MAX);
        let split = decode(case, || 1 + size(rng, 8));
        // libzstd has a shortcut for a frame that arrives whole, which notices other kinds of damage.
        let may_differ = case.content.is_none() && case.codings.contains(&"zstd");
        assert!(
            may_differ || whole.as_ref().ok() == split.as_ref().ok(),
            "{:?} and {:?}",
            whole.err(),
            split.err()
        );
        match (whole, &case.content) {
            (whole, Some(content)) => assert!(whole.unwrap() == *content),
            (Err(error), None) => {
                assert!(matches!(error, HttpError::Coding(_) | HttpError::CodingCutShort | HttpError::Bomb))
            }
            (Ok(_), None) => {}
        }
    });
}

fn generate(rng: &mut Rng) -> DecodeCase {
    let content = fuzz::payload(rng);
    let codings: Vec<_> =
        (0..rng.usize(1..=MAX_CODINGS)).map(|_| pick(rng, &["gzip", "deflate", "br", "zstd"])).collect();
    let mut body = codings.iter().fold(content.clone(), |body, coding| encode(coding, &body, rng));
    let is_intact = rng.bool();
    if !is_intact {
        let other = body.clone();
        fuzz::edit(rng, &mut body, b"\x1f\x8b", &other);
    }
    DecodeCase { codings, body, content: is_intact.then_some(content), pace: rng.u64(..) }
}

fn encode(coding: &str, bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let options = DeflateOptions { level: rng.i32(0..3), ..Default::default() };
    let encoder = match coding {
        "gzip" | "zstd" if rng.u8(..3) == 0 => {
            let members: [_; 2] = bytes.split_at(rng.usize(..=bytes.len())).into();
            return members.map(|member| encode(coding, member, rng)).concat();
        }
        "zstd" => return zstd::encode_all(bytes, 1).unwrap(),
        "gzip" => codec::deflater(Framing::Gzip, options),
        "deflate" => codec::deflater(pick(rng, &[Framing::Raw, Framing::Zlib]), options),
        _ => codec::brotli_encoder([(1, 1), (2, 16)], &[]),
    };
    encoder.unwrap().step(bytes, Flush::Finish, usize::MAX).unwrap().output
}

fn decode(case: &DecodeCase, mut piece_size: impl FnMut() -> usize) -> Result<Vec<u8>, HttpError> {
    let mut decoder = ContentDecoder::new(case.codings.join(", ").as_bytes(), &NetAccess::default())?;
    let mut body = Bytes::from(case.body.clone());
    let mut content = Vec::new();
    while !body.is_empty() {
        decoder.feed(body.split_to(piece_size().min(body.len())));
        while let Some(bytes) = decoder.step()? {
            content.extend_from_slice(&bytes);
        }
    }
    decoder.finish().map(|()| content)
}

#[derive(Debug)]
struct ChunkedCase {
    response: Vec<u8>,
    /// `None` once the response has been damaged.
    content: Option<Vec<u8>>,
    pace: u64,
}

#[test]
fn chunked_responses() {
    fuzz::run(300, generate_chunked, |case| {
        let rng = &mut Rng::with_seed(case.pace);
        let whole = receive(&case.response, || usize::MAX).ok();
        assert!(whole == receive(&case.response, || 1 + size(rng, 8)).ok());
        assert!(case.content.is_none() || whole == case.content);
    });
}

#[test]
fn broken_chunks_are_refused() {
    let long = "x".repeat(20_000);
    let long_extension = format!("1;{long}\r\nx\r\n0\r\n\r\n");
    let many_trailers = format!("0\r\n{}\r\n", "a: b\r\n".repeat(5000));
    for body in [
        "\r\n\r\n",
        "1\nx\r\n0\r\n\r\n",
        "1\r\nxy\r\n0\r\n\r\n",
        "1\r\nx\n0\r\n\r\n",
        "-1\r\nx\r\n0\r\n\r\n",
        "10000000000000001\r\nx\r\n0\r\n\r\n",
        "0\r\n\n",
        &long_extension,
        &many_trailers,
    ] {
        let outcome = receive(&[CHUNKED_HEAD, body.as_bytes()].concat(), || usize::MAX);
        assert!(matches!(outcome, Err(HttpError::Malformed(_))), "{body:.40?}");
    }
}

const CHUNKED_HEAD: &[u8] = b"HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n";

fn generate_chunked(rng: &mut Rng) -> ChunkedCase {
    let content = fuzz::payload(rng);
    let mut response = CHUNKED_HEAD.to_vec();
    for chunk in content.chunks(1 + size(rng, 12)) {
        let extension = pick(rng, &["", "", " ", ";a=b"]);
        response.extend([format!("{:X}{extension}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
    }
    response.extend(pick(rng, &["0\r\n\r\n", "00\r\na: b\r\nc: d\r\n\r\n"]).as_bytes());
    let is_intact = rng.bool();
    if !is_intact {
        fuzz::edit(rng, &mut response, b"\r\n", CHUNKED_HEAD);
    }
    ChunkedCase { response, content: is_intact.then_some(content), pace: rng.u64(..) }
}

/// The body of a response that arrives in pieces, after which the connection closes.
fn receive(response: &[u8], mut piece_size: impl FnMut() -> usize) -> Result<Vec<u8>, HttpError> {
    let mut arrived = 0usize;
    let mut used = 0;
    let mut framing = None;
    let mut content = Vec::new();
    while framing != Some(BodyFraming::ENDED) {
        if arrived == response.len() {
            return if framing == Some(BodyFraming::UntilClosed) {
                Ok(content)
            } else {
                Err(HttpError::Closed)
            };
        }
        arrived = arrived.saturating_add(piece_size()).min(response.len());
        if framing.is_none()
            && let Some((head, size)) = ResponseHead::parse(&response[..arrived], false)?
        {
            framing = Some(head.framing);
            used = size;
        }
        let Some(framing) = &mut framing else { continue };
        let mut input = &response[used..arrived];
        while let piece @ [_, ..] = framing.next(&mut input)? {
            content.extend_from_slice(piece);
        }
        used = arrived - input.len();
    }
    Ok(content)
}
