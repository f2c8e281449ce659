//! A body decodes alike however the network splits it, and to what was encoded unless it is damaged.

use hyper::HeaderMap;
use hyper::body::Bytes;
use hyper::header::CONTENT_ENCODING;

use super::HttpError;
use super::decode::{ContentDecoder, MAX_CODINGS};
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
        _ => codec::brotli_encoder([(1, 1), (2, 16)]),
    };
    encoder.unwrap().step(bytes, Flush::Finish, usize::MAX).unwrap().output
}

fn decode(case: &DecodeCase, mut piece_size: impl FnMut() -> usize) -> Result<Vec<u8>, HttpError> {
    let headers = HeaderMap::from_iter([(CONTENT_ENCODING, case.codings.join(", ").parse().unwrap())]);
    let mut decoder = ContentDecoder::new(&headers, &NetAccess::default())?;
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
