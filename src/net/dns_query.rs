//! Sends one DNS message to one name server, and returns the answer. The caller writes and reads the messages.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::{fs, io};

use futures_lite::{AsyncReadExt, AsyncWriteExt};
use mio::net::UdpSocket;

use super::{NetAccess, dial_from};
use crate::sched::{self, Direction, Io, Wait};

/// The bit, in a message's third byte, that says that the message did not fit in a datagram.
const TRUNCATED: u8 = 2;

/// Asks over UDP, and again over TCP if the answer is truncated. Waits for as long as the caller does.
pub async fn query_name_server(
    server: SocketAddr,
    local: Option<IpAddr>,
    query: &[u8],
    access: NetAccess,
) -> io::Result<Vec<u8>> {
    let any = if server.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let local = SocketAddr::new(local.unwrap_or(any), 0);
    let token = access.wait_for_socket().await?;
    let answer = ask_over_udp(server, local, query).await?;
    if answer.get(2).is_none_or(|flags| flags & TRUNCATED == 0) {
        return Ok(answer);
    }
    let mut stream = dial_from(Some(local), server, access, token).await?;
    let length = u16::try_from(query.len()).map_err(|_| io::ErrorKind::InvalidInput)?;
    stream.write_all(&[&length.to_be_bytes(), query].concat()).await?;
    let mut length = [0; 2];
    stream.read_exact(&mut length).await?;
    let mut answer = vec![0; u16::from_be_bytes(length).into()];
    stream.read_exact(&mut answer).await?;
    Ok(answer)
}

/// Each query has a socket of its own, so a forged answer must guess the port as well as the query's identifier.
async fn ask_over_udp(server: SocketAddr, local: SocketAddr, query: &[u8]) -> io::Result<Vec<u8>> {
    let socket = UdpSocket::bind(local)?;
    socket.connect(server)?;
    socket.send(query)?;
    let socket = Io::new(socket)?;
    loop {
        let receive = |socket: &UdpSocket| {
            let mut answer = vec![0; u16::MAX.into()];
            socket.recv(&mut answer).map(|length| answer[..length].to_vec())
        };
        let answer = socket.when_ready(Direction::Read, receive).await?;
        if answer.get(..2) == query.get(..2) {
            return Ok(answer);
        }
    }
}

/// The addresses in `/etc/resolv.conf`.
pub fn system_name_servers() -> Vec<String> {
    let text = sched::blocking(Wait::File, || fs::read("/etc/resolv.conf")).unwrap_or_default();
    let address_in = |line: &str| {
        let mut words = line.split_whitespace();
        words.next().filter(|&word| word == "nameserver").and(words.next()).map(str::to_owned)
    };
    String::from_utf8_lossy(&text).lines().filter_map(address_in).collect()
}
