//! One call whose author is known, and the reading of its body.
//!
//! A large body is first received into a file, so a slow sender holds no memory that others wait for.

use std::convert::Infallible;
use std::io::{Read, Seek, Write};
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;
use futures_lite::future::block_on;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::http::request::Parts;
use hyper::{Request, StatusCode, header};
use serde::de::DeserializeOwned;
use tempfile::SpooledTempFile;

use crate::sched::{Wait, blocking, within};
use crate::serve::cron::parameter;
use crate::serve::settings::is_tenant_name;
use crate::serve::supervisor::Supervisor;
use crate::serve::supervisor::admin::{KeptUntilSent, Reply};
use crate::serve::supervisor::uploads::{
    ApiError, ApiResult, Author, MemoryPermit, TenantChange, TenantRecord,
};

/// A body up to this size stays in memory, and needs no permit.
pub const SMALL_BODY: u64 = 1 << 20;

/// The limit on a body that is read into memory whole. It is Cloudflare's.
pub const LARGE_BODY: u64 = 100 << 20;

const STALL_TIMEOUT: Duration = Duration::from_secs(30);

pub struct ApiCall {
    pub supervisor: Arc<Supervisor>,
    pub author: Author,
    pub head: Parts,
    body: Incoming,
    /// The body once it has come, for a call that is begun again.
    received: Option<SpooledTempFile>,
    counted: Arc<()>,
}

/// What has been made of a body, and the permit under which that may be in memory.
pub struct InMemory<T>(pub T, pub Option<MemoryPermit>);

/// One part of a `multipart/form-data` body.
pub struct FormPart {
    pub name: String,
    /// Its media type, without parameters.
    pub kind: String,
    pub content: Vec<u8>,
}

impl ApiCall {
    pub fn new(supervisor: Arc<Supervisor>, request: Request<Incoming>, author: Author) -> ApiResult<Self> {
        let (head, body) = request.into_parts();
        Ok(Self {
            counted: supervisor.api_calls.admit(&author)?,
            supervisor,
            author,
            head,
            body,
            received: None,
        })
    }

    /// Fails unless the author may touch this tenant. The answer does not depend on whether there is such a tenant.
    pub fn check_tenant(&self, name: &str) -> ApiResult<()> {
        match &self.author {
            Author::Token { tenant, .. } if tenant != name => {
                Err(ApiError::forbidden(format_args!("this token is for the Worker {tenant:?} alone")))
            }
            _ if !is_tenant_name(name) => Err(ApiError::invalid("that cannot be a tenant's name")),
            _ => Ok(()),
        }
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        parameter(self.head.uri.query().unwrap_or_default(), name)
    }

    pub fn header(&self, name: impl header::AsHeaderName) -> &str {
        self.head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// The error for a call that has no route.
    pub fn unknown(&self) -> ApiError {
        let message = format!(
            "isoproc does not support {} {}. It has what wrangler needs for deploy, secret, versions, deployments, \
             rollback, tail, delete and kv",
            self.head.method,
            self.head.uri.path()
        );
        ApiError::new(StatusCode::NOT_FOUND, 7003, message)
    }

    /// The record of a tenant that has a deployed version.
    pub async fn deployed_record(&self, name: &str) -> ApiResult<TenantRecord> {
        let record = self.supervisor.read_record(name).await?.map(|(_, record)| record);
        self.supervisor.check_author(&self.author, record.as_ref()).await?;
        record.filter(|record| record.deployed().is_some()).ok_or_else(|| ApiError::no_worker(name))
    }

    pub async fn begin_change(&self, name: &str) -> ApiResult<TenantChange> {
        self.supervisor.begin_change(name, &self.author).await
    }

    pub async fn begin_code_change(&self, name: &str) -> ApiResult<TenantChange> {
        self.supervisor.begin_code_change(name, &self.author).await
    }

    /// Receives the whole body, and returns it from its start.
    pub async fn receive(&mut self, limit: u64) -> ApiResult<&mut SpooledTempFile> {
        let file = match self.received.take() {
            Some(file) => file,
            None => self.receive_anew(limit).await?,
        };
        let file = self.received.insert(file);
        file.rewind()?;
        Ok(file)
    }

    async fn receive_anew(&mut self, limit: u64) -> ApiResult<SpooledTempFile> {
        let too_large =
            || ApiError::too_large(format_args!("the request's body may have {}", ByteSize(limit)));
        if self.body.size_hint().lower() > limit {
            return Err(too_large());
        }
        let folder = self.supervisor.uploads.folder();
        let mut file = SpooledTempFile::new_in(SMALL_BODY as usize, folder);
        let mut size = 0;
        let stalled = || ApiError::new(StatusCode::REQUEST_TIMEOUT, 10026, "the request's body has stalled");
        while let Some(frame) = within(STALL_TIMEOUT, self.body.frame()).await.ok_or_else(stalled)? {
            let frame = frame.map_err(|_| ApiError::invalid("the request's body was cut short"))?;
            let bytes = frame.into_data().unwrap_or_default();
            size += bytes.len() as u64;
            if size > limit {
                return Err(too_large());
            }
            blocking(Wait::File, || {
                if size > SMALL_BODY && !file.is_rolled() {
                    self.supervisor.state.prepare(folder)?;
                }
                file.write_all(&bytes)
            })?;
        }
        Ok(file)
    }

    /// Reads the body into memory, and gives it to `parse`, which may take long.
    pub async fn parse<T>(
        &mut self,
        limit: u64,
        parse: impl FnOnce(Vec<u8>) -> ApiResult<T>,
    ) -> ApiResult<InMemory<T>> {
        let is_large = self.receive(limit).await?.is_rolled();
        let permit = if is_large { Some(self.memory_permit().await) } else { None };
        let file = self.receive(limit).await?;
        blocking(Wait::File, || {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            Ok(InMemory(parse(bytes)?, permit))
        })
    }

    pub async fn memory_permit(&self) -> MemoryPermit {
        self.supervisor.uploads.memory_permit(self.author.tenant().unwrap_or_default()).await
    }

    /// Makes the call count until its reply has been sent. A large reply is refused if the tenant has others that are
    /// not being read.
    pub fn keep_counted(&self, mut reply: Reply) -> ApiResult<Reply> {
        let is_large = reply.body().size_hint().lower() > SMALL_BODY;
        let large =
            is_large.then(|| self.supervisor.api_calls.admit_large_reply(&self.author)).transpose()?;
        reply.extensions_mut().insert(KeptUntilSent(Arc::new((self.counted.clone(), large))));
        Ok(reply)
    }

    pub async fn json<T: DeserializeOwned>(&mut self) -> ApiResult<T> {
        Ok(self.parse(SMALL_BODY, |bytes| from_json(&bytes)).await?.0)
    }

    pub async fn form(&mut self, most_parts: usize) -> ApiResult<InMemory<Vec<FormPart>>> {
        let invalid =
            |error| ApiError::invalid(format_args!("the body must be multipart/form-data: {error}"));
        let boundary = multer::parse_boundary(self.header(header::CONTENT_TYPE)).map_err(invalid)?;
        let read_parts = async |bytes: Vec<u8>| {
            let mut form =
                multer::Multipart::new(futures_lite::stream::once(Ok::<_, Infallible>(bytes)), boundary);
            let mut parts = Vec::new();
            while let Some(field) = form.next_field().await.map_err(invalid)? {
                if parts.len() == most_parts {
                    return Err(ApiError::too_large("the body has too many parts: see `upload_files`"));
                }
                let name = field.name().unwrap_or_default().to_owned();
                let kind = field.content_type().map(|kind| kind.essence_str().to_owned()).unwrap_or_default();
                parts.push(FormPart { name, kind, content: field.bytes().await.map_err(invalid)?.into() });
            }
            Ok(parts)
        };
        // The whole body is at hand, so the parser never waits.
        self.parse(LARGE_BODY, |bytes| block_on(read_parts(bytes))).await
    }
}

/// Parses JSON that a caller has sent, which may start with a byte order mark. The error quotes no text, which could be
/// a secret.
pub fn from_json<T: DeserializeOwned>(bytes: &[u8]) -> ApiResult<T> {
    serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0).map_err(|error| {
        let text = error.to_string();
        let reason = match (text.find('"'), text.rfind('"')) {
            (Some(start), Some(end)) => [text[..start].trim_end(), &text[end + 1..]].concat(),
            _ => text,
        };
        ApiError::invalid(format_args!("the JSON is not as expected: {reason}"))
    })
}
