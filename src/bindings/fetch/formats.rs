//! `data:` URLs, MIME types and integrity digests.

use aws_lc_rs::digest::{SHA256, SHA384, SHA512};
use data_url::DataUrl;
use data_url::mime::Mime;

use crate::engine::native::{BufferView, Bytes, Js, Result, Throw};
use crate::sched::{self, Wait};

/// Returns the MIME type and the content of a `data:` URL.
pub fn parse_data_url(_: &mut Js, url: String) -> Result<(String, Bytes)> {
    let invalid =
        |reason: String| Throw::type_error("ERR_INVALID_URL", format!("Invalid data: URL: {reason}"));
    let url = DataUrl::process(&url).map_err(|error| invalid(error.to_string()))?;
    let (bytes, _fragment) = url.decode_to_vec().map_err(|error| invalid(error.to_string()))?;
    Ok((url.mime_type().to_string(), Bytes(bytes)))
}

/// The serialization, the essence and the `boundary` parameter.
pub fn parse_mime(_: &mut Js, text: String) -> Result<Option<(String, String, Option<String>)>> {
    // The length is limited because parsing is quadratic: each parameter is compared with all earlier ones.
    const MAX_LENGTH: usize = 4096;
    let mime = if text.len() <= MAX_LENGTH { text.parse::<Mime>().ok() } else { None };
    Ok(mime.map(|mime| {
        let essence = format!("{}/{}", mime.type_, mime.subtype);
        (mime.to_string(), essence, mime.get_parameter("boundary").map(str::to_owned))
    }))
}

/// SHA-2, in base64url without padding.
pub fn digest(js: &mut Js, bits: u32, bytes: BufferView) -> Result<String> {
    let algorithm = match bits {
        256 => &SHA256,
        384 => &SHA384,
        _ => &SHA512,
    };
    let digest = sched::blocking(Wait::Native, || aws_lc_rs::digest::digest(algorithm, bytes.bytes(js)));
    Ok(base64_simd::URL_SAFE_NO_PAD.encode_to_string(digest))
}
