//! Answering a request from a tenant's static files, with no isolate.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use hyper::Response;
use hyper::body::Bytes;
use url::Url;

use super::body::BodySource;
use super::resources;
use super::shortage::SHORTAGE;
use super::tenant::Tenant;
use super::version::Version;
use crate::assets::{AssetBody, AssetRequest, FileRange};
use crate::dispatch::{EventObserver, Exchange, Failure, Level};
use crate::engine::budget::usage::ServerDescriptor;
use crate::loader::is_out_of_descriptors;
use crate::net::http::{HttpError, Upload};
use crate::sched::{self, Spawn, Wait, blocking, nanos};

/// A file on its way to a client. It counts as one of the tenant's requests, and holds a descriptor.
pub struct Download {
    file: FileRange,
    /// The request's access record is written when this reference is dropped.
    exchange: Arc<Exchange>,
    tenant_downloads: Arc<AtomicUsize>,
    _descriptor: ServerDescriptor,
}

/// Answers a request from the version's static files. `None` if the request is for the tenant's code.
pub async fn answer(
    tenant: &Tenant,
    version: &Version,
    exchange: &Arc<Exchange>,
) -> Result<Option<Response<BodySource>>, Failure> {
    let Some(assets) = version.app.assets.clone() else { return Ok(None) };
    exchange.report_to(Some(version.observer.clone()));
    let request = request_of(exchange).ok_or(Failure::refusal(400))?;
    let has_code = version.app.entry.is_some();
    // The tenant wrote the rules and chose the files, so the lookup's CPU time comes out of its share.
    let look_up = Spawn::new("static file").group(tenant.group.clone()).spawn(async move {
        let found = blocking(Wait::File, || match has_code {
            true => assets.answer_before_code(&request),
            false => assets.answer(&request).map(Some),
        });
        (found, sched::cpu_clock())
    });
    let (found, cpu) = look_up.await;
    exchange.add_cpu(nanos(cpu));
    version.observer.count_request_cpu(nanos(cpu));
    let found = found.map_err(|error| {
        version.observer.notice(
            Level::Error,
            Some(exchange.id),
            &format!("a static file cannot be served: {error}"),
        );
        if is_out_of_descriptors(&error) { SHORTAGE } else { Failure::EXCEPTION }
    });
    let Some(response) = found? else { return Ok(None) };

    let limits = version.spec.settings.limits;
    let is_streamed = matches!(response.body(), AssetBody::Streamed(_));
    if is_streamed && tenant.downloads.load(Relaxed) >= limits.concurrent + limits.queued {
        return Err(Failure::QUEUED);
    }
    if is_streamed && resources::refuses_descriptor(tenant.downloads.load(Relaxed)) {
        return Err(SHORTAGE);
    }
    exchange.note_answered(response.status().as_u16());
    Ok(Some(response.map(|content| match content {
        AssetBody::Whole(bytes) => BodySource::Whole(Upload::Whole(bytes)),
        AssetBody::Streamed(file) => {
            tenant.downloads.fetch_add(1, Relaxed);
            BodySource::File(Download {
                file,
                exchange: exchange.clone(),
                tenant_downloads: tenant.downloads.clone(),
                _descriptor: ServerDescriptor::count(),
            })
        }
    })))
}

fn request_of(exchange: &Exchange) -> Option<AssetRequest> {
    exchange.with_request(|request| {
        let target = str::from_utf8(request.target()).ok()?;
        let url = Url::parse(&format!("http://{}{target}", request.host())).ok()?;
        Some(AssetRequest { method: request.method.clone(), url, headers: request.headers() })
    })?
}

impl Download {
    pub fn remaining(&self) -> u64 {
        self.file.remaining()
    }

    /// Reads the next chunk of the file. `None` at the end.
    pub fn next(&mut self) -> Option<Result<Bytes, HttpError>> {
        if self.remaining() == 0 {
            return None;
        }
        let bytes = blocking(Wait::File, || self.file.read());
        Some(bytes.map(Bytes::from).map_err(|_| HttpError::Aborted))
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        if self.remaining() > 0 {
            self.exchange.fail(Failure::CLIENT_LEFT);
        }
        self.tenant_downloads.fetch_sub(1, Relaxed);
    }
}
