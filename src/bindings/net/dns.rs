//! Host names to addresses.

use super::{failed, net_access};
use crate::engine::native::{Binding, Js, JsErrorClass, Result, Throw, natives};
use crate::engine::ops::{self, OpId};
use crate::net::{self, IpFamily};

pub const BINDING: Binding =
    Binding { name: "dns", natives: natives! { "lookup" => lookup(host, family, hints, done) } };

fn lookup(js: &mut Js, host: String, family: u8, hints: i32, done: v8::Local<v8::Function>) -> Result<OpId> {
    let family = match family {
        4 => IpFamily::V4,
        6 => IpFamily::V6,
        _ => IpFamily::Any,
    };
    let net_access = net_access(js);
    let socket = net_access.permit.check_lookup(&host).map(|()| net_access.wait_for_socket());
    Ok(ops::start(js, done, async move {
        let admission =
            async { std::io::Result::Ok((socket?.await?, net_access.admit_lookup(&host).await?)) };
        let _tokens = admission.await.map_err(failed("getaddrinfo"))?;
        match net::lookup(&host, family, hints) {
            Ok(addresses) => Ok(addresses.iter().map(ToString::to_string).collect::<Vec<_>>()),
            Err(error) => Err(Throw::new(JsErrorClass::Error, error.to_string())
                .with("code", error.code())
                .with("syscall", "getaddrinfo")
                .with("hostname", host)),
        }
    }))
}
