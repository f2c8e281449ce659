//! Why a call about an uploaded tenant has failed. The codes are Cloudflare's, since wrangler acts on some of them.

use std::fmt::Display;

use hyper::StatusCode;

use crate::store::StoreError;

pub type ApiResult<T> = Result<T, ApiError>;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    pub status: StatusCode,
    pub code: u32,
    /// The caller sees this, so it holds no secret, and nothing of other tenants.
    pub message: String,
}

impl ApiError {
    /// The code of [`changed_meanwhile`](Self::changed_meanwhile), after which a call can be made again.
    pub const CHANGED_MEANWHILE: u32 = 10035;

    pub fn new(status: StatusCode, code: u32, message: impl Display) -> Self {
        Self { status, code, message: message.to_string() }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, 10026, message)
    }

    pub fn unsupported(what: impl Display) -> Self {
        Self::invalid(format_args!("isoproc does not support {what}"))
    }

    pub fn too_large(message: impl Display) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, 10028, message)
    }

    pub fn too_many(message: impl Display) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, 10429, message)
    }

    /// Cloudflare's own code for this would make wrangler ask Cloudflare about the token.
    pub fn forbidden(message: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, 10023, message)
    }

    pub fn bad_token() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, 10001, "the token is missing, wrong or revoked")
    }

    pub fn not_found(message: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, 10009, message)
    }

    pub fn no_worker(name: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, 10007, format_args!("nothing has been deployed as {name:?}"))
    }

    pub fn changed_meanwhile() -> Self {
        Self::new(StatusCode::CONFLICT, Self::CHANGED_MEANWHILE, "another change came first: try again")
    }

    /// The server cannot do this now, through no fault of the caller's.
    pub fn unavailable(message: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, 10013, message)
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Held(_) => Self::new(StatusCode::CONFLICT, 10026, error),
            StoreError::OverQuota { .. } | StoreError::AnswerTooLarge => Self::too_large(error),
            _ => Self::unavailable(format_args!("the store has failed: {error}")),
        }
    }
}

impl From<std::io::Error> for ApiError {
    fn from(error: std::io::Error) -> Self {
        // Only the kind is given, since the full text may hold a path.
        Self::unavailable(format_args!("the server cannot use its state folder: {}", error.kind()))
    }
}
