//! Why an exchange failed, under the codes that Node's `fetch` uses where it has one.

use std::error::Error as _;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;

use super::connection::{MAX_HEAD_BYTES, MAX_HEADERS};
use super::decode::{FREE_BYTES, MAX_CODINGS, MAX_RATIO};
use crate::net::{LookupError, tls};

#[derive(Debug, thiserror::Error)]
pub enum HttpError {
    #[error(transparent)]
    Lookup(#[from] LookupError),
    #[error("Cannot connect to {address}: {source}")]
    Connect { address: SocketAddr, source: io::Error },
    #[error(transparent)]
    Tls(#[from] tls::TlsError),
    #[error(transparent)]
    Socket(io::Error),
    #[error("The server closed the connection before the response was complete")]
    Closed,
    #[error("The response is not valid HTTP/1.1: {0}")]
    Malformed(String),
    #[error("The response's head has more than {} KiB or {MAX_HEADERS} headers", MAX_HEAD_BYTES >> 10)]
    HeadTooLarge,
    #[error("No connection was made within {0:?}")]
    ConnectTimeout(Duration),
    #[error("No response came within {0:?}")]
    HeadersTimeout(Duration),
    #[error("No more of the body came within {0:?}")]
    BodyTimeout(Duration),
    #[error("The response has more than {MAX_CODINGS} content codings")]
    TooManyCodings,
    #[error("The body cannot be decompressed: {0}")]
    Coding(String),
    #[error("The body ends in the middle of its compressed data")]
    CodingCutShort,
    #[error("The body decompresses to more than {} MiB plus {MAX_RATIO} times its size", FREE_BYTES >> 20)]
    Bomb,
    #[error("The request was abandoned")]
    Aborted,
}

impl HttpError {
    /// `None` for a failed system call, whose error number is its code.
    pub fn code(&self) -> Option<&'static str> {
        Some(match self {
            Self::Connect { .. } | Self::Socket(_) => return None,
            Self::Lookup(error) => error.code(),
            Self::Tls(failure) => failure.code,
            Self::Closed => "UND_ERR_SOCKET",
            Self::Malformed(_) => "ERR_HTTP_INVALID_RESPONSE",
            Self::HeadTooLarge => "UND_ERR_HEADERS_OVERFLOW",
            Self::ConnectTimeout(_) => "UND_ERR_CONNECT_TIMEOUT",
            Self::HeadersTimeout(_) => "UND_ERR_HEADERS_TIMEOUT",
            Self::BodyTimeout(_) => "UND_ERR_BODY_TIMEOUT",
            Self::TooManyCodings | Self::Bomb => "ERR_DECOMPRESSION_LIMIT",
            Self::Coding(_) => "Z_DATA_ERROR",
            Self::CodingCutShort => "Z_BUF_ERROR",
            Self::Aborted => "UND_ERR_ABORTED",
        })
    }

    pub(super) fn is_hangup(&self) -> bool {
        match self {
            Self::Socket(error) => matches!(error.kind(), ErrorKind::ConnectionReset | ErrorKind::BrokenPipe),
            other => matches!(other, Self::Closed),
        }
    }

    fn of_stream(error: &io::Error) -> Self {
        match (tls::TlsError::of(error), error.raw_os_error()) {
            (Some(failure), _) => Self::Tls(failure),
            (None, Some(errno)) => Self::Socket(io::Error::from_raw_os_error(errno)),
            _ => Self::Closed,
        }
    }
}

impl From<io::Error> for HttpError {
    fn from(error: io::Error) -> Self {
        Self::of_stream(&error)
    }
}

impl From<hyper::Error> for HttpError {
    fn from(error: hyper::Error) -> Self {
        error.source().and_then(|source| source.downcast_ref()).map_or(Self::Closed, Self::of_stream)
    }
}
