//! Names to addresses and back, by the system's resolver, and queries to name servers.

use std::io;
use std::time::Duration;

use super::datagram::check_may_use_udp;
use super::{failed, net_access, socket_address};
use crate::engine::native::{Binding, BufferView, Bytes, IntoJs, Js, JsErrorClass, Result, Throw, natives};
use crate::engine::ops::{self, OpId};
use crate::net::{self, IpFamily, LookupError};
use crate::sched::within;

pub const BINDING: Binding = Binding {
    name: "dns",
    natives: natives! {
        "lookup" => lookup(host, family, hints, done),
        "lookupService" => lookup_service(ip, port, done),
        "nameServers" => name_servers(),
        "query" => query(ip, port, local_ip, message, timeout, done),
    },
};

fn lookup(js: &mut Js, host: String, family: u8, hints: i32, done: v8::Local<v8::Function>) -> Result<OpId> {
    let family = match family {
        4 => IpFamily::V4,
        6 => IpFamily::V6,
        _ => IpFamily::Any,
    };
    use_resolver(js, host, "getaddrinfo", done, move |host| {
        Ok(net::lookup(host, family, hints)?.iter().map(ToString::to_string).collect::<Vec<_>>())
    })
}

fn lookup_service(js: &mut Js, ip: String, port: u16, done: v8::Local<v8::Function>) -> Result<OpId> {
    let address = socket_address(&ip, port).map_err(failed("getnameinfo"))?;
    use_resolver(js, ip, "getnameinfo", done, move |_| net::lookup_service(address))
}

/// Starts an op that calls `resolve` with `host`, once the program's permissions and quotas allow a lookup.
fn use_resolver<T: for<'s> IntoJs<'s> + Send + 'static>(
    js: &mut Js,
    host: String,
    syscall: &'static str,
    done: v8::Local<v8::Function>,
    resolve: impl FnOnce(&str) -> Result<T, LookupError> + Send + 'static,
) -> Result<OpId> {
    let net_access = net_access(js);
    let socket = net_access.permit.check_lookup(&host).map(|()| net_access.wait_for_socket());
    Ok(ops::start(js, done, async move {
        let admission = async { io::Result::Ok((socket?.await?, net_access.admit_lookup(&host).await?)) };
        let _tokens = admission.await.map_err(failed(syscall))?;
        resolve(&host).map_err(|error| {
            Throw::new(JsErrorClass::Error, format!("{syscall} {} {host}", error.code()))
                .with("code", error.code())
                .with("syscall", syscall)
                .with("hostname", host)
        })
    }))
}

fn name_servers(js: &mut Js) -> Result<Vec<String>> {
    check_may_use_udp(js).map_err(failed("query"))?;
    Ok(net::system_name_servers())
}

/// Sends a DNS message to a name server. `done` gets no answer if `timeout` milliseconds pass.
fn query(
    js: &mut Js,
    ip: String,
    port: u16,
    local_ip: Option<String>,
    message: BufferView,
    timeout: u32,
    done: v8::Local<v8::Function>,
) -> Result<OpId> {
    check_may_use_udp(js).map_err(failed("query"))?;
    let server = socket_address(&ip, port).map_err(failed("query"))?;
    let local = local_ip.and_then(|ip| ip.parse().ok());
    let message = message.bytes(js).to_vec();
    let net_access = net_access(js);
    Ok(ops::start(js, done, async move {
        let asking = net::query_name_server(server, local, &message, net_access);
        let answer = within(Duration::from_millis(timeout.into()), asking).await;
        answer.transpose().map(|answer| answer.map(Bytes)).map_err(failed("query"))
    }))
}
