//! The paths at which `isoproc dev` starts a run by hand, which are those of `wrangler dev`.

use hyper::header::{CONTENT_TYPE, HeaderValue, X_CONTENT_TYPE_OPTIONS};
use hyper::{Response, StatusCode};
use serde_json::json;

use crate::dispatch::{Exchange, HandlerRequest};
use crate::net::http::Upload;
use crate::serve::cron::{ManualRun, ManualRunAnswer, parameter};
use crate::serve::protocol::ProcessMessage;
use crate::serve::worker_process::body::BodySource;
use crate::serve::worker_process::tenant::Tenant;

/// wrangler's present path, and its two earlier ones. The answer is the run's outcome.
const OUTCOME_PATHS: [&str; 3] =
    ["/cdn-cgi/local/scheduled", "/cdn-cgi/handler/scheduled", "/cdn-cgi/mf/scheduled"];

/// The path of `wrangler dev --test-scheduled`. The answer is a fixed text, or the error.
const TEST_PATH: &str = "/__scheduled";

const TEXT: &str = "text/plain; charset=utf-8";

/// Whether a request asks for a run.
pub fn is_trigger(exchange: &Exchange) -> bool {
    let (path, _) = exchange.with_request(path_and_query).unwrap_or_default();
    path == TEST_PATH || OUTCOME_PATHS.contains(&&*path)
}

pub async fn answer_trigger(tenant: &Tenant, exchange: &Exchange) -> Response<BodySource> {
    let (path, query) = exchange.with_request(path_and_query).unwrap_or_default();
    let (status, kind, body) = run(tenant, &path, &query).await;
    let mut response = Response::new(BodySource::Whole(Upload::Whole(body.into())));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

/// Returns the status, the content type and the body of the answer.
async fn run(tenant: &Tenant, path: &str, query: &str) -> (StatusCode, &'static str, String) {
    let mut request = match ManualRun::from_query(tenant.name(), query) {
        Ok(request) => request,
        Err(error) => return (StatusCode::BAD_REQUEST, TEXT, error),
    };
    request.cron.get_or_insert_default();
    let outcome = match tenant.server.supervisor.ask(ProcessMessage::RunByHand(request)).await {
        Some(ManualRunAnswer::Over(outcome)) => outcome,
        Some(ManualRunAnswer::Busy) => return (StatusCode::CONFLICT, TEXT, ManualRunAnswer::BUSY.into()),
        Some(ManualRunAnswer::NoTenant) | None => {
            return (StatusCode::NOT_FOUND, TEXT, "the project has gone".into());
        }
    };
    let status = if outcome.is_ok() { StatusCode::OK } else { StatusCode::INTERNAL_SERVER_ERROR };
    if path == TEST_PATH {
        (status, TEXT, outcome.error.unwrap_or_else(|| "Ran scheduled event".into()))
    } else if parameter(query, "format").as_deref() == Some("json") {
        (
            status,
            "application/json",
            json!({ "outcome": outcome.outcome, "noRetry": outcome.no_retry }).to_string(),
        )
    } else {
        (status, TEXT, outcome.outcome)
    }
}

fn path_and_query(request: &HandlerRequest) -> (String, String) {
    let target = String::from_utf8_lossy(request.target());
    let (path, query) = target.split_once('?').unwrap_or((&target, ""));
    (path.into(), query.into())
}
