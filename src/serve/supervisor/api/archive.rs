//! The upload of a built folder, as a tar archive that may be compressed with gzip. Cloudflare has no such call.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::FileExt;

use flate2::bufread::MultiGzDecoder;
use serde_json::{Value, json};
use tar::EntryType;

use super::call::ApiCall;
use super::success_with;
use super::versions::check_annotations;
use crate::sched::{Wait, blocking};
use crate::serve::settings::UploadLimits;
use crate::serve::supervisor::admin::Reply;
use crate::serve::supervisor::uploads::{
    ApiError, ApiResult, FileWriter, MAX_FILE_BYTES, Manifest, ManifestEntry, NewVersion, VersionBinding,
    VersionDescription, clean_path,
};

const GZIP_SIGNATURE: [u8; 2] = [0x1f, 0x8b];

/// Room in an archive for each file's headers, padding and folders.
const BYTES_PER_ENTRY: u64 = 4096;

/// An archive's files, with each content once.
struct UnpackedArchive {
    manifest: Manifest,
    /// The contents, one after another, with the id and the size of each.
    contents: File,
    order: Vec<(String, usize)>,
}

pub async fn deploy(call: &mut ApiCall, name: &str) -> ApiResult<Reply> {
    let parameters = url::form_urlencoded::parse(call.head.uri.query().unwrap_or_default().as_bytes());
    if let Some((unknown, _)) =
        parameters.into_iter().find(|(key, _)| !["main", "assets", "message"].contains(&&**key))
    {
        return Err(ApiError::invalid(format_args!(
            "the parameters are main, assets and message, and not {unknown:?}"
        )));
    }
    let setting = |key| {
        let path = call.parameter(key);
        path.map(|path| if path == "." { Ok(path) } else { clean_path(path.trim_end_matches('/')) })
            .transpose()
    };
    let (main, assets) = (setting("main")?, setting("assets")?);
    let annotations =
        check_annotations([("workers/message".into(), call.parameter("message"))].into(), "upload")?;
    let limits = call.supervisor.catalog.lock().await.upload_limits(name);
    call.receive(largest_archive(limits)).await?;

    let mut change = call.begin_code_change(name).await?;
    change.remove_leftovers().await?;
    let supervisor = call.supervisor.clone();
    let permit = call.memory_permit().await;
    let body = call.receive(largest_archive(limits)).await?;
    let UnpackedArchive { manifest, contents, order } = blocking(Wait::File, || {
        supervisor.state.prepare(supervisor.uploads.folder())?;
        unpack(body, tempfile::tempfile_in(supervisor.uploads.folder())?, limits)
    })?;
    let mut files = change.file_writer().await?;
    let mut offset = 0;
    for (id, size) in order {
        if files.size_of(&id).is_none() {
            let mut content = vec![0; size];
            blocking(Wait::File, || contents.read_exact_at(&mut content, offset))?;
            files.add_as(id, content).await?;
        }
        offset += size as u64;
    }
    let manifest = change.store_manifest(&mut files, &manifest).await?;
    drop(permit);

    let mut bindings = change.deployed_description().await?.bindings;
    bindings.retain(|_, binding| matches!(binding, VersionBinding::SecretText { .. }));
    let description =
        VersionDescription { bindings, is_folder: true, main, assets, ..VersionDescription::default() };
    let (version, warnings) = change.add_version(NewVersion { manifest, description, annotations }).await?;
    change.deploy(&version.id, version.annotations.clone());
    change.record.is_unlisted = false;
    change.commit(&format!("version {} was uploaded as a folder and deployed", version.id)).await?;
    success_with(json!({ "id": name, "deployment_id": version.id }), Value::Null, &warnings)
}

fn largest_archive(limits: UploadLimits) -> u64 {
    limits.size + (limits.files as u64 + 8) * BYTES_PER_ENTRY
}

fn unpack(body: impl Read, contents: File, limits: UploadLimits) -> ApiResult<UnpackedArchive> {
    let damaged = |error: io::Error| {
        // The reader's own text may quote the archive's bytes.
        ApiError::invalid(format_args!(
            "the body must be a whole tar archive, plain or with gzip: {}",
            error.kind()
        ))
    };
    let mut body = BufReader::new(body);
    let is_compressed = body.fill_buf()?.starts_with(&GZIP_SIGNATURE);
    let reader: Box<dyn Read> =
        if is_compressed { Box::new(MultiGzDecoder::new(body)) } else { Box::new(body) };
    // The reader holds an entry's long name in memory, however long. So each entry gets only as many bytes as it needs.
    let allowance = std::cell::Cell::new(0);
    let mut archive =
        tar::Archive::new(AllowedBytes { reader: reader.take(largest_archive(limits)), left: &allowance });
    let mut unpacked = UnpackedArchive { manifest: Manifest::default(), contents, order: Vec::new() };
    let mut known = HashSet::new();
    let mut entries = archive.entries().map_err(damaged)?;
    loop {
        allowance.set(1 << 20);
        let Some(mut entry) = entries.next().transpose().map_err(damaged)? else { break };
        let text = |bytes: &[u8]| {
            String::from_utf8(bytes.into())
                .map_err(|_| ApiError::invalid("the names in the archive must be UTF-8"))
        };
        let kind = entry.header().entry_type();
        if matches!(kind, EntryType::Directory | EntryType::XGlobalHeader) {
            continue;
        }
        let path = clean_path(&text(&entry.path_bytes())?)?;
        let target = text(&entry.link_name_bytes().unwrap_or_default())?;
        let new = match kind {
            EntryType::Symlink => ManifestEntry::Link { target },
            EntryType::Link => match unpacked.manifest.entries().get(&clean_path(&target)?) {
                Some(same) => same.clone(),
                None => {
                    return Err(ApiError::invalid(format_args!(
                        "{path:?} is a hard link to no earlier file"
                    )));
                }
            },
            EntryType::Regular => {
                let size = entry.size();
                unpacked.manifest.check_room(&path, size, limits)?;
                allowance.set(MAX_FILE_BYTES);
                let mut content = vec![0; size as usize];
                entry.read_exact(&mut content).map_err(damaged)?;
                let id = FileWriter::id_of(&content);
                if known.insert(id.clone()) {
                    unpacked.contents.write_all(&content)?;
                    unpacked.order.push((id.clone(), content.len()));
                }
                ManifestEntry::File { id, size }
            }
            _ => return Err(ApiError::invalid(format_args!("{path:?} is not a file, a folder or a link"))),
        };
        unpacked.manifest.add(path, new, limits)?;
    }
    // A whole archive ends with two empty blocks, of which the reader has taken one. Reading on also checks gzip's sum.
    let mut rest = archive.into_inner().reader;
    if io::copy(&mut rest, &mut io::sink()).map_err(damaged)? < 512 {
        return Err(damaged(io::ErrorKind::UnexpectedEof.into()));
    }
    Ok(unpacked)
}

/// A reader that ends when its allowance is used up.
struct AllowedBytes<'a, R> {
    reader: R,
    left: &'a std::cell::Cell<u64>,
}

impl<R: Read> Read for AllowedBytes<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (&mut self.reader).take(self.left.get()).read(buffer)?;
        self.left.set(self.left.get() - count as u64);
        Ok(count)
    }
}
