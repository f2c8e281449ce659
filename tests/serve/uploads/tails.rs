//! The WebSocket behind `wrangler tail`.

use serde_json::{Value, json};
use tungstenite::Message;

use super::client::{Api, assert_refused, result, start};
use crate::harness::handler;
use crate::postgres::also_on_postgres;
use crate::websocket_client::{HANDSHAKE, Socket};

also_on_postgres!(a_tail_shows_its_tenants_events_until_its_token_is_revoked);

pub struct Tail(Socket);

impl Tail {
    pub fn open(api: &Api, tenant: &str, filters: Value) -> Self {
        let url =
            result(api.call(&format!("POST workers/scripts/{tenant}/tails"), json!({ "filters": filters })))
                ["url"]
                .take();
        let path = url.as_str().unwrap().strip_prefix(&format!("ws://localhost:{}", api.port)).unwrap();
        Self(Socket::ask(api.port, "admin", path, HANDSHAKE).unwrap())
    }

    /// `None` once the server has closed the tail.
    pub fn next(&mut self) -> Option<Value> {
        match self.0.inner.read().unwrap() {
            Message::Text(text) => serde_json::from_str(&text).unwrap(),
            _ => None,
        }
    }
}

#[test]
fn a_tail_shows_its_tenants_events_until_its_token_is_revoked() {
    let code = handler(
        "console.log('at', path); if (path === '/throw') throw new TypeError('no'); return new Response('')",
    );
    let server = start(&[("other/index.mjs", &code)]);
    let operator = Api::operator(&server);
    let (api, id) = operator.issue("shop");
    let version = api.deploy(
        "shop",
        &code.replace("{ async fetch", "{ scheduled() { console.error('ran') }, async fetch"),
    );
    let mut all = Tail::open(&api, "shop", json!([]));
    let mut failures = Tail::open(&api, "shop", json!([{ "outcome": ["exception"] }, { "method": ["get"] }]));
    let by_header = json!({ "filters": [{ "header": { "key": "a" } }] });
    assert_refused(api.call("POST workers/scripts/shop/tails", by_header), 400, "--header");

    server.get("other", "/private");
    server.get("shop", "/first?private");
    let event = all.next().unwrap();
    assert_eq!((&event["outcome"], &event["scriptVersion"]["id"]), (&json!("ok"), &json!(version)));
    assert_eq!(event["event"]["request"]["url"], "http://shop.localhost/first");
    assert_eq!(
        (&event["logs"][0]["message"], &event["event"]["response"]["status"]),
        (&json!(["at /first"]), &json!(200))
    );

    server.get("shop", "/throw");
    let event = failures.next().unwrap();
    assert_eq!(
        (&event["exceptions"][0]["name"], &event["exceptions"][0]["message"]),
        (&json!("TypeError"), &json!("no"))
    );
    assert_eq!(all.next().unwrap(), event);
    operator.admin("POST /tenants/shop/scheduled?cron=now");
    let event = all.next().unwrap();
    assert_eq!((&event["event"]["cron"], &event["logs"][0]["level"]), (&json!("now"), &json!("error")));

    operator.admin(&format!("DELETE /tenants/shop/tokens/{id}"));
    assert_eq!([all.next(), failures.next()], [None, None]);
}

#[test]
fn a_flood_of_events_is_cut_with_a_notice() {
    let floods = handler(
        "for (let line = 0; line < 1000; line++) console.log('x'.repeat(2000)); return new Response('')",
    );
    let server = start(&[("isoproc.toml", "limits.cpu = '1m'"), ("shop/index.mjs", &floods)]);
    let mut tail = Tail::open(&Api::operator(&server), "shop", json!([]));
    server.get("shop", "/");
    assert!(std::iter::from_fn(|| tail.next()).take(10).any(|event| event["event"]["type"] == "overload"));
}
