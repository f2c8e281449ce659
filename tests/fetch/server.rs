//! A server with a thread for each connection, which leaves the bytes of its answers to `routes`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::thread;

use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::routes::{self, Counters};

/// Returns the port. The server lives as long as the test program.
pub fn start(tls: Option<Arc<ServerConfig>>) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, counters) = (listener.local_addr().unwrap().port(), Arc::<Counters>::default());
    thread::spawn(move || {
        for (id, socket) in listener.incoming().flatten().enumerate() {
            socket.set_nodelay(true).unwrap();
            let stream: Box<dyn Stream> = match &tls {
                Some(config) => {
                    Box::new(StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket))
                }
                None => Box::new(socket),
            };
            let (mut peer, counters) =
                (Peer { stream: BufReader::new(stream), id, served: 0 }, counters.clone());
            thread::spawn(move || {
                while peer.read_head().and_then(|head| routes::answer(&mut peer, &head, &counters)).is_ok() {
                    peer.served += 1;
                }
            });
        }
    });
    port
}

pub trait Stream: Read + Write + Send {}
impl<S: Read + Write + Send> Stream for S {}

pub struct Peer {
    pub stream: BufReader<Box<dyn Stream>>,
    pub id: usize,
    /// How many requests this connection has had answered.
    pub served: usize,
}

pub struct Head {
    pub method: String,
    pub target: url::Url,
    pub headers: Vec<(String, String)>,
}

impl Head {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.0 == name).map(|header| &header.1[..])
    }

    pub fn query(&self, name: &str) -> Option<String> {
        self.target.query_pairs().find(|pair| pair.0 == name).map(|pair| pair.1.into())
    }
}

impl Peer {
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        self.stream.get_mut().write_all(bytes.as_ref())?;
        self.stream.get_mut().flush()
    }

    /// `headers` are whole lines.
    pub fn respond(&mut self, status: &str, headers: &str, body: &[u8]) -> io::Result<()> {
        let head = format!("HTTP/1.1 {status} Fine\r\n{headers}content-length: {}\r\n\r\n", body.len());
        self.send([head.as_bytes(), body].concat())
    }

    pub fn send_chunk(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.send([format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat())
    }

    pub fn read_body(&mut self, head: &Head) -> io::Result<Vec<u8>> {
        if head.header("transfer-encoding").is_none() {
            return self
                .read_bytes(head.header("content-length").map_or(0, |length| length.parse().unwrap()));
        }
        let mut body = Vec::new();
        loop {
            match self.read_chunk()? {
                chunk if chunk.is_empty() => return Ok(body),
                chunk => body.extend(chunk),
            }
        }
    }

    pub fn read_chunk(&mut self) -> io::Result<Vec<u8>> {
        let length = usize::from_str_radix(&self.read_line()?, 16).unwrap();
        let chunk = self.read_bytes(length)?;
        self.read_line().and(Ok(chunk))
    }

    fn read_head(&mut self) -> io::Result<Head> {
        let line = self.read_line()?;
        let [method, path, _] = line.split(' ').collect::<Vec<_>>()[..] else { return Err(hang_up()) };
        let mut headers = Vec::new();
        while let Some((name, value)) = self.read_line()?.split_once(": ") {
            headers.push((name.to_lowercase(), value.to_owned()));
        }
        Ok(Head { method: method.into(), target: format!("http://server{path}").parse().unwrap(), headers })
    }

    fn read_line(&mut self) -> io::Result<String> {
        let mut line = Vec::new();
        self.stream.read_until(b'\n', &mut line)?;
        Ok(line.strip_suffix(b"\r\n").ok_or_else(hang_up)?.iter().map(|&byte| char::from(byte)).collect())
    }

    fn read_bytes(&mut self, count: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; count];
        self.stream.read_exact(&mut bytes).and(Ok(bytes))
    }
}

/// Any error closes the connection.
pub fn hang_up() -> io::Error {
    io::ErrorKind::ConnectionAborted.into()
}
