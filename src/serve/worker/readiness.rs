//! Whether this process could serve a new client.

use super::Server;
use super::shortage::shortage;
use crate::sched;

/// Why it could not. The answer comes by way of sysmon, so a scheduler that has hung gives none.
pub async fn obstacle(server: &Server) -> Option<String> {
    sched::sysmon_tick().await;
    if server.connections.len() >= server.shared.read().unwrap().server.connections {
        return Some("the server is at its limit of connections".into());
    }
    if server.janitor.is_refusing_loads(server) {
        return Some("the server has no room to load a tenant".into());
    }
    server.log.blockage().or_else(|| Some(shortage()?.to_string()))
}
