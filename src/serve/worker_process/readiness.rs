//! Whether this process could serve a new client.

use super::Server;
use super::shortage::shortage;
use crate::sched;

/// Returns why this process could not serve a new client, if it could not. It waits for a tick of sysmon first, so a
/// scheduler that has hung gives no answer.
pub async fn why_not_ready(server: &Server) -> Option<String> {
    sched::sysmon_tick().await;
    if server.connections.len() >= server.shared.read().unwrap().server.connections {
        return Some("the server is at its limit of connections".into());
    }
    if server.resources.is_refusing_loads(server) {
        return Some("the server has no room to load a tenant".into());
    }
    server.log.blockage().or_else(|| Some(shortage()?.to_string()))
}
