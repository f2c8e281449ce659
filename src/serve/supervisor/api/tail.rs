//! `wrangler tail`: a call that gives the address of a WebSocket, and that WebSocket, which carries a tenant's events.

use std::sync::Arc;
use std::time::Duration;

use async_tungstenite::WebSocketStream;
use futures_lite::StreamExt;
use futures_lite::future::or;
use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::{Request, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tungstenite::Message;
use tungstenite::protocol::frame::coding::CloseCode;
use tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};

use super::access::Ticket;
use super::call::ApiCall;
use super::{PREFIX, success};
use crate::net::TcpStream;
use crate::net::http::HyperIo;
use crate::net::websocket::answer_to;
use crate::sched::{self, within};
use crate::serve::cron::format_time;
use crate::serve::supervisor::Supervisor;
use crate::serve::supervisor::admin::Reply;
use crate::serve::supervisor::tails::TailEvents;
use crate::serve::supervisor::uploads::{ApiError, ApiResult};

/// How many tails a tenant may have on one instance.
const TAILS_AT_ONCE: usize = 10;

/// The filters travel in the WebSocket's address.
const MAX_FILTER_BYTES: usize = 2048;

/// How often a tail checks that its token still holds.
const CHECK_PERIOD: Duration = Duration::from_secs(1);

/// Wrangler pings every ten seconds. A client that reads nothing, or says nothing, for this long is taken to have gone.
const SILENCE_LIMIT: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
struct TailGrant {
    #[serde(default)]
    filters: Vec<TailFilter>,
}

/// What an event must have in order to be sent.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum TailFilter {
    SamplingRate(f64),
    Outcome(Vec<String>),
    Method(Vec<String>),
    ClientIp(Vec<String>),
    /// Text that is in a logged line.
    Query(String),
    #[serde(rename = "scriptVersion")]
    ScriptVersion(String),
    Header(Value),
}

pub async fn create(call: &mut ApiCall, name: &str) -> ApiResult<Reply> {
    let grant: TailGrant = call.json().await?;
    if json!(grant).to_string().len() > MAX_FILTER_BYTES {
        return Err(ApiError::too_large(format_args!("the filters may have {MAX_FILTER_BYTES} bytes")));
    }
    for filter in &grant.filters {
        match filter {
            TailFilter::Header(_) => return Err(ApiError::unsupported("--header: tails carry no headers")),
            TailFilter::ClientIp(addresses) if addresses.iter().any(|address| address == "self") => {
                return Err(ApiError::unsupported("--ip self: give your address"));
            }
            _ => {}
        }
    }
    let change = call.begin_change(name).await?;
    if !call.supervisor.catalog.lock().await.folders().contains(name) {
        change.deployed()?;
    }
    let ticket = Ticket::new(name, &call.author, grant);
    let scheme = if call.header("x-forwarded-proto") == "https" { "wss" } else { "ws" };
    let url =
        format!("{scheme}://{}{PREFIX}tails/{}", call.header(header::HOST), ticket.sign(&change.record));
    // A tenant that runs from a folder may have no record yet, for the key that has signed the ticket.
    change.commit("a first tail was begun").await?;
    success(json!({ "id": "tail", "url": url, "expires_at": format_time(ticket.exp * 1000) }))
}

pub async fn connect(
    supervisor: Arc<Supervisor>,
    request: Request<Incoming>,
    ticket: &str,
) -> ApiResult<Reply> {
    let ticket = Ticket::<TailGrant>::verify(&supervisor, ticket).await?;
    let accept_key =
        answer_to(&request).map_err(|_| ApiError::invalid("the request must be for a WebSocket"))?;
    let too_many = || ApiError::too_many(format_args!("a tenant may have {TAILS_AT_ONCE} tails at once"));
    let events = supervisor.start_tail(&ticket.tenant, TAILS_AT_ONCE).ok_or_else(too_many)?;
    supervisor.log_change(&ticket.tenant, &ticket.author(), "a tail was opened");
    let mut reply = Reply::default();
    *reply.status_mut() = StatusCode::SWITCHING_PROTOCOLS;
    reply.headers_mut().extend([
        (header::CONNECTION, HeaderValue::from_static("upgrade")),
        (header::UPGRADE, HeaderValue::from_static("websocket")),
        (header::SEC_WEBSOCKET_ACCEPT, accept_key),
    ]);
    if request.headers().contains_key(header::SEC_WEBSOCKET_PROTOCOL) {
        reply.headers_mut().insert(header::SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static("trace-v1"));
    }
    sched::spawn("tail", async move {
        match hyper::upgrade::on(request).await.map(|upgraded| upgraded.downcast::<HyperIo<TcpStream>>()) {
            Ok(Ok(parts)) => {
                stream_events(&supervisor, &ticket, parts.io.0, parts.read_buf.into(), events).await
            }
            _ => drop(events),
        }
        supervisor.announce_tails();
    });
    Ok(reply)
}

async fn stream_events(
    supervisor: &Supervisor,
    ticket: &Ticket<TailGrant>,
    stream: TcpStream,
    early: Vec<u8>,
    mut events: TailEvents,
) {
    // Wrangler does not mask its one message.
    let config = WebSocketConfig::default().accept_unmasked_frames(true).read_buffer_size(4096);
    let config = config.max_message_size(Some(4096)).max_frame_size(Some(4096));
    let socket = WebSocketStream::from_partially_read(stream, early, Role::Server, Some(config)).await;
    let (mut sender, mut receiver) = socket.split();
    // Each of these gives the code with which to close, unless the client has gone. Reading also answers pings.
    let read = async {
        while let Some(Some(Ok(_))) = within(SILENCE_LIMIT, receiver.next()).await {}
        None
    };
    let write = async {
        while let Some(event) = events.next().await {
            if ticket.grant.allows(&event) {
                within(SILENCE_LIMIT, sender.send(Message::text(&*event))).await?.ok()?;
            }
        }
        None
    };
    if let Some(code) = or(async { Some(wait_for_end(supervisor, ticket).await) }, or(read, write)).await {
        within(CHECK_PERIOD, sender.close(Some(CloseFrame { code, reason: "".into() }))).await;
    }
}

/// Waits until a tail must end, and returns the code to close it with. Wrangler connects again after any code but the
/// normal one.
async fn wait_for_end(supervisor: &Supervisor, ticket: &Ticket<TailGrant>) -> CloseCode {
    let mut checked = None;
    while !supervisor.pool.lock().unwrap().is_stopping {
        sched::sleep(CHECK_PERIOD).await;
        let revision = supervisor.uploads.revision_in_force(&ticket.tenant);
        // While the store cannot be reached, nothing can have been revoked.
        if (revision.is_none() || revision != checked)
            && let Ok(record) = supervisor.read_record(&ticket.tenant).await
        {
            let record = record.map(|(_, record)| record);
            if record.is_none() || supervisor.check_author(&ticket.author(), record.as_ref()).await.is_err() {
                return CloseCode::Normal;
            }
            checked = revision;
        }
    }
    CloseCode::Away
}

impl TailGrant {
    fn allows(&self, event: &str) -> bool {
        if self.filters.is_empty() {
            return true;
        }
        let event: Value = serde_json::from_str(event).unwrap_or_default();
        let request = &event["event"]["request"];
        let is_among = |value: &Value, allowed: &[String]| {
            allowed
                .iter()
                .any(|allowed| value.as_str().is_some_and(|value| value.eq_ignore_ascii_case(allowed)))
        };
        let passes = |filter: &TailFilter| match filter {
            TailFilter::SamplingRate(rate) => fastrand::f64() < *rate,
            TailFilter::Outcome(outcomes) => is_among(&event["outcome"], outcomes),
            TailFilter::Method(methods) => is_among(&request["method"], methods),
            TailFilter::ClientIp(addresses) => is_among(&request["headers"]["cf-connecting-ip"], addresses),
            TailFilter::Query(text) => {
                let mut lines = event["logs"].as_array().into_iter().flatten();
                lines.any(|line| line["message"][0].as_str().is_some_and(|line| line.contains(text)))
            }
            TailFilter::ScriptVersion(id) => event["scriptVersion"]["id"] == **id,
            TailFilter::Header(_) => false,
        };
        event["event"]["type"] == "overload" || self.filters.iter().all(passes)
    }
}
