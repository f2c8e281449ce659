//! `fetch`: single HTTP exchanges, and the formats that the Fetch standard builds on.

mod exchange;
mod formats;

pub(super) use self::exchange::{OpenDownload, header_list, header_map, latin1_bytes};
use self::exchange::{
    cancel, end_upload, forward_download, new_upload, read, send, upload_room, write_upload,
};
use self::formats::{digest, parse_data_url, parse_mime};
use crate::engine::native::{Binding, natives};

pub const BINDING: Binding = Binding {
    name: "fetch",
    natives: natives! {
        "send" => send(host, port, verifies, head, body, done),
        "read" => read(download, done),
        "forward" => forward_download(download, pipe, length, done),
        "cancel" => cancel(download),
        "newUpload" => new_upload(),
        "writeUpload" => write_upload(upload, bytes),
        "uploadRoom" => upload_room(upload, done),
        "endUpload" => end_upload(upload, complete),
        "parseDataURL" => parse_data_url(url),
        "parseMime" => parse_mime(text),
        "digest" => digest(bits, bytes),
    },
};
