//! The response for one file: its type, its ETag, and all of it or a range.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use http_range_header::{RangeUnsatisfiableError, parse_range_header_with_max_ranges};
use hyper::body::Bytes;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Method, Response, StatusCode};
use xxhash_rust::xxh3::xxh3_128;

use super::AssetRequest;
use super::folder::{Asset, Folder};

/// A file up to this size is read whole, and its ETag is a hash of its content. A larger file is streamed.
const MAX_WHOLE: u64 = 256 << 10;
const CHUNK: u64 = 128 << 10;

pub enum AssetBody {
    Whole(Bytes),
    Streamed(FileRange),
}

/// The part of an open file that has not been read. A deploy that replaces the file does not disturb it.
pub struct FileRange {
    file: File,
    range: Range<u64>,
}

impl FileRange {
    pub fn remaining(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// The next bytes, or none at the end. This may block, and fails if the file has been truncated.
    pub fn read(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.remaining().min(CHUNK) as usize];
        self.file.read_exact_at(&mut bytes, self.range.start)?;
        self.range.start += bytes.len() as u64;
        Ok(bytes)
    }
}

pub fn respond(
    folder: &Folder,
    asset: &Asset,
    status: StatusCode,
    request: &AssetRequest,
) -> io::Result<Response<AssetBody>> {
    let file = folder.open(asset)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(ErrorKind::NotFound.into());
    }
    let size = metadata.len();
    let whole = if size <= MAX_WHOLE { Some(read_whole(&file, size)?) } else { None };
    let hash = whole.as_deref().map_or_else(|| identity_of(&metadata), xxh3_128);
    let etag = format!("\"{hash:032x}\"");

    let mut response = super::empty(status);
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, type_of(&asset.name));
    headers.insert(header::ETAG, ascii(etag.clone()));
    if !request.headers.contains_key(header::AUTHORIZATION) {
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("public, max-age=0, must-revalidate"));
    }
    let mut range = 0..size;
    if status == StatusCode::OK {
        headers.insert(header::ACCEPT_RANGES, HeaderValue::from_static("bytes"));
        if is_unchanged(&request.headers, &etag) {
            *response.status_mut() = StatusCode::NOT_MODIFIED;
            return Ok(response);
        }
        match wanted_range(request, &etag, size) {
            Ok(None) => {}
            Ok(Some(part)) => {
                headers.insert(
                    header::CONTENT_RANGE,
                    ascii(format!("bytes {}-{}/{size}", part.start, part.end - 1)),
                );
                *response.status_mut() = StatusCode::PARTIAL_CONTENT;
                range = part;
            }
            Err(Unsatisfiable) => {
                headers.insert(header::CONTENT_RANGE, ascii(format!("bytes */{size}")));
                *response.status_mut() = StatusCode::RANGE_NOT_SATISFIABLE;
                return Ok(response);
            }
        }
    }
    response.headers_mut().insert(header::CONTENT_LENGTH, (range.end - range.start).into());
    if request.method != Method::HEAD {
        *response.body_mut() = match whole {
            Some(bytes) => AssetBody::Whole(bytes.slice(range.start as usize..range.end as usize)),
            None => AssetBody::Streamed(FileRange { file, range }),
        };
    }
    Ok(response)
}

fn read_whole(file: &File, size: u64) -> io::Result<Bytes> {
    let mut bytes = vec![0; size as usize];
    file.read_exact_at(&mut bytes, 0)?;
    Ok(bytes.into())
}

/// The hash for a large file's ETag. It uses ctime and not mtime, since build tools may give every file the same
/// mtime.
fn identity_of(file: &Metadata) -> u128 {
    let facts = [file.ino(), file.len(), file.ctime().cast_unsigned(), file.ctime_nsec().cast_unsigned()];
    xxh3_128(facts.map(u64::to_le_bytes).as_flattened())
}

fn type_of(name: &Path) -> HeaderValue {
    match mime_guess::from_path(name).first_raw() {
        _ if name.extension().is_some_and(|extension| extension == "map") => {
            HeaderValue::from_static("application/json")
        }
        Some("application/javascript") => HeaderValue::from_static("text/javascript; charset=utf-8"),
        Some(text) if text.starts_with("text/") => ascii(format!("{text}; charset=utf-8")),
        other => HeaderValue::from_static(other.unwrap_or("application/octet-stream")),
    }
}

/// Whether `If-None-Match` names `etag`. The weak form counts too, because a proxy that compresses makes the tag
/// weak.
fn is_unchanged(headers: &HeaderMap, etag: &str) -> bool {
    let lists = headers.get_all(header::IF_NONE_MATCH).iter().filter_map(|list| list.to_str().ok());
    let mut tags = lists.flat_map(|list| list.split(',')).map(str::trim);
    tags.any(|tag| tag == "*" || tag.strip_prefix("W/").unwrap_or(tag) == etag)
}

struct Unsatisfiable;

/// `None` for the whole file, which also answers a malformed header and one with several ranges.
fn wanted_range(request: &AssetRequest, etag: &str, size: u64) -> Result<Option<Range<u64>>, Unsatisfiable> {
    let applies =
        request.method == Method::GET && request.headers.get(header::IF_RANGE).is_none_or(|tag| tag == etag);
    let header = request.headers.get(header::RANGE).and_then(|value| value.to_str().ok());
    let Some(header) = header.filter(|_| applies && size > 0) else { return Ok(None) };
    match parse_range_header_with_max_ranges(header, NonZeroUsize::MIN)
        .and_then(|ranges| ranges.validate(size))
    {
        Ok(ranges) => Ok(ranges.first().map(|range| *range.start()..range.end() + 1)),
        Err(RangeUnsatisfiableError::Unsatisfiable) => Err(Unsatisfiable),
        Err(_) => Ok(None),
    }
}

fn ascii(text: String) -> HeaderValue {
    HeaderValue::try_from(text).expect("it is printable ASCII")
}
