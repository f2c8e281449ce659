//! Builds the answer to a request from a stored response: the whole body, ranges of the body, or a 304.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

use hyper::StatusCode;
use hyper::body::Bytes;

use super::entries::HttpCacheEntry;
use super::{CacheHeaders, CachedHead};
use crate::sched::Nanos;

pub struct CachedResponse {
    pub head: CachedHead,
    /// The body, in parts that share the stored bytes.
    pub body: VecDeque<Bytes>,
}

pub fn answer(entry: &HttpCacheEntry, request: &CacheHeaders, now: Nanos) -> CachedResponse {
    let mut answer = CachedResponse { head: entry.head.clone(), body: VecDeque::new() };
    answer.head.fields.set("age", entry.terms.age(now).as_secs());
    answer.head.fields.set("cf-cache-status", "HIT");
    answer.head.fields.remove("content-length");
    let is_ok = entry.head.status == 200;
    if is_ok && is_unchanged(request, &entry.head.fields) {
        answer.set_status(StatusCode::NOT_MODIFIED);
        return answer;
    }
    let ranges = if is_ok { wanted_ranges(request, entry) } else { None };
    match ranges {
        Some(ranges) => answer.add_ranges(&entry.body, &ranges),
        None => answer.body.push_back(entry.body.clone()),
    }
    if entry.head.status != 204 {
        answer.head.fields.set("content-length", answer.body.iter().map(Bytes::len).sum::<usize>());
    }
    answer
}

fn is_unchanged(request: &CacheHeaders, stored: &CacheHeaders) -> bool {
    if request.get("if-none-match").is_some() {
        let own = stored.get("etag").map(|tag| tag.trim_start_matches("W/"));
        return request
            .list("if-none-match")
            .any(|tag| tag == "*" || Some(tag.trim_start_matches("W/")) == own);
    }
    let dates = stored.date("last-modified").zip(request.date("if-modified-since"));
    dates.is_some_and(|(modified, since)| modified <= since)
}

/// `None` asks for the whole body, as a malformed `Range` does. An empty list cannot be satisfied.
fn wanted_ranges(request: &CacheHeaders, entry: &HttpCacheEntry) -> Option<Vec<Range<usize>>> {
    let ranges = http_range_header::parse_range_header(request.get("range")?).ok()?;
    let is_current = |validator: &str| {
        let mut own = ["etag", "last-modified"].iter().filter_map(|name| entry.head.fields.get(name));
        !validator.starts_with("W/") && own.any(|own| own == validator)
    };
    if !request.get("if-range").is_none_or(is_current) {
        return None;
    }
    let size = entry.body.len();
    let ranges = ranges.validate(size as u64).unwrap_or_default().into_iter();
    let within_body =
        ranges.map(|range| *range.start() as usize..size.min((*range.end() as usize).saturating_add(1)));
    Some(within_body.filter(|range| !range.is_empty()).collect())
}

impl CachedResponse {
    fn add_ranges(&mut self, whole: &Bytes, ranges: &[Range<usize>]) {
        let describe =
            |range: &Range<usize>| format!("bytes {}-{}/{}", range.start, range.end - 1, whole.len());
        self.set_status(StatusCode::PARTIAL_CONTENT);
        match ranges {
            [] => {
                self.set_status(StatusCode::RANGE_NOT_SATISFIABLE);
                // The stored headers would let a downstream cache keep this error response.
                self.head.fields = CacheHeaders::default();
                self.head.fields.set("cf-cache-status", "HIT");
                self.head.fields.set("content-range", format!("bytes */{}", whole.len()));
            }
            [range] => {
                self.head.fields.set("content-range", describe(range));
                self.body.push_back(whole.slice(range.clone()));
            }
            _ => {
                let boundary = format!("{:016x}", RandomState::new().hash_one(()));
                let kind = self.head.fields.get("content-type").unwrap_or("application/octet-stream");
                let opening = Bytes::from(format!("--{boundary}\r\nContent-Type: {kind}\r\n"));
                for range in ranges {
                    let place = format!("Content-Range: {}\r\n\r\n", describe(range));
                    self.body.extend([
                        opening.clone(),
                        place.into(),
                        whole.slice(range.clone()),
                        "\r\n".into(),
                    ]);
                }
                self.body.push_back(format!("--{boundary}--").into());
                self.head.fields.set("content-type", format!("multipart/byteranges; boundary={boundary}"));
            }
        }
    }

    fn set_status(&mut self, status: StatusCode) {
        self.head.status = status.as_u16();
        self.head.reason = status.canonical_reason().unwrap_or_default().into();
    }
}
