//! An embedder's `call` or `fetch`, as the G that submits the event and waits for its reply sees it.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use http::{Request, Response};
use http_body_util::{BodyExt, Either};

use super::IsolateInner;
use crate::dispatch::{
    EventReply, Exchange, ExportCall, Failure, HandlerRequest, InFlightEvent, IsolateEvent, Refusal,
    ScriptError,
};
use crate::net::http::Upload;
use crate::runtime::observer::EmbedderObserver;
use crate::runtime::{Error, Exception};
use crate::sched::{nanos, nanotime, within};

/// An exchange's id names it in a server's logs. An embedder has no use for one.
const NO_ID: u64 = 0;

impl IsolateInner {
    /// Calls an export, and returns the JSON of its result.
    pub async fn invoke(&self, call: ExportCall) -> Result<String, Error> {
        let exchange = Exchange::new(NO_ID, IsolateEvent::Call(call), None);
        let (in_flight, reply) = self.submit(&exchange).await?;
        in_flight.complete();
        match reply {
            EventReply::Value(Some(json)) => Ok(json),
            other => Err(self.explain_reply(other, &exchange).await),
        }
    }

    /// Gives the module a request, and reads the whole response.
    pub async fn fetch(&self, request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>, Error> {
        let request = HandlerRequest::new(request.map(|body| Either::Right(body.into())));
        let exchange = Exchange::new(NO_ID, IsolateEvent::Request(request), None);
        let (in_flight, reply) = self.submit(&exchange).await?;
        let (head, body) = match reply {
            EventReply::Response(response) => response.into_parts(),
            other => {
                in_flight.complete();
                return Err(self.explain_reply(other, &exchange).await);
            }
        };
        let time_left = nanos(self.dispatcher.limits.wall).saturating_sub(nanotime() - exchange.arrived);
        let body = within(Duration::from_nanos(time_left), read(body, self.dispatcher.limits.body)).await;
        let body = match body.unwrap_or(Err(Some("wall"))) {
            Ok(body) => body,
            Err(Some(limit)) => return Err(Error::LimitExceeded(limit)),
            Err(None) => {
                return Err(self.explain(exchange.failure().unwrap_or(Failure::EXCEPTION), &exchange).await);
            }
        };
        in_flight.complete();
        match exchange.take_script_error() {
            Some(ScriptError::Threw(exception)) => Err(Error::Exception(exception)),
            _ => Ok(Response::from_parts(head, body)),
        }
    }

    /// Submits an event and waits for its reply, which is a failure once the `wall` limit has passed.
    async fn submit(&self, exchange: &Arc<Exchange>) -> Result<(InFlightEvent, EventReply), Error> {
        let in_flight = match InFlightEvent::submit(self.dispatcher.clone(), exchange) {
            Ok(in_flight) => in_flight,
            Err(Refusal::Closed) => return Err(self.ending().await),
            Err(Refusal::Over(failure)) => return Err(self.explain(failure, exchange).await),
        };
        let wait_for_reply = || poll_fn(|cx| exchange.poll_reply(cx));
        let reply = match within(self.dispatcher.limits.wall, wait_for_reply()).await {
            Some(reply) => reply,
            None => {
                in_flight.expire();
                wait_for_reply().await
            }
        };
        Ok((in_flight, reply))
    }

    /// The error for a reply that does not have the result which the event asked for.
    async fn explain_reply(&self, reply: EventReply, exchange: &Exchange) -> Error {
        match reply {
            EventReply::Failed(failure) | EventReply::NotStarted(failure) => {
                self.explain(failure, exchange).await
            }
            EventReply::Response(_) | EventReply::Upgraded(_) | EventReply::Value(_) => {
                script_error(exchange)
            }
        }
    }

    async fn explain(&self, failure: Failure, exchange: &Exchange) -> Error {
        match EmbedderObserver::limit_of(failure) {
            Some(error) => error,
            None if self.dispatcher.has_ended() => self.ending().await,
            None => script_error(exchange),
        }
    }

    async fn ending(&self) -> Error {
        if self.jobs.is_closed() { Error::ShutDown } else { self.observer.ending().await }
    }
}

/// Reads a whole response body. The error is the name of the limit that the body passed, or `None` if the body was
/// cut short.
async fn read(mut body: Upload, limit: u64) -> Result<Vec<u8>, Option<&'static str>> {
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        bytes.extend_from_slice(&frame.map_err(|_| None)?.into_data().unwrap_or_default());
        if bytes.len() as u64 > limit {
            return Err(Some("body"));
        }
    }
    Ok(bytes)
}

fn script_error(exchange: &Exchange) -> Error {
    let message = match exchange.take_script_error() {
        Some(ScriptError::Threw(exception)) => return Error::Exception(exception),
        Some(ScriptError::ResultTooLarge) => return Error::LimitExceeded("value"),
        Some(ScriptError::Logged(text)) => text,
        None => "The call ended without a result".into(),
    };
    Error::Exception(Box::new(Exception { name: "Error".into(), message, code: None, stack: None }))
}
