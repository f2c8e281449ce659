//! A WebSocket client for tests: tungstenite's, on the harness's connection.

use std::net::TcpStream;

use tungstenite::protocol::{Role, WebSocketConfig};
use tungstenite::{Message, WebSocket};

use crate::harness::{Client, Reply};

pub const HANDSHAKE: &str = "connection: keep-alive, Upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13\r\n\
    sec-websocket-key: dGhlIHNhbXBsZSBub25jZQ==";

/// A tenant that runs `body` for each message, with `socket`, `data`, `members` and `path` in scope. It logs how each
/// socket closes.
pub fn room(body: &str) -> String {
    format!(
        "const members = new Set(), spin = (ms) => {{ for (const end = Date.now() + ms; Date.now() < end;); }};
        export default {{ fetch(request, env, ctx) {{
          const path = new URL(request.url).pathname;
          if (path === '/members') return new Response(members.size);
          const [client, socket] = Object.values(new WebSocketPair());
          socket.accept();
          members.add(socket);
          socket.onclose = ({{ code, reason, wasClean }}) => {{
            members.delete(socket);
            console.log('closed', code, reason, wasClean);
          }};
          socket.onerror = ({{ message }}) => console.log('error event:', message);
          socket.onmessage = async ({{ data }}) => {{ {body} }};
          if (path === '/throw') throw new Error('no room');
          return new Response(null, {{ status: 101, webSocket: client, headers: {{ 'x-room': 'yes' }} }});
        }} }};"
    )
}

pub struct Socket {
    pub inner: WebSocket<TcpStream>,
    pub head: Reply,
}

impl Socket {
    #[track_caller]
    pub fn open(port: u16, tenant: &str, path: &str) -> Self {
        Self::ask(port, tenant, path, HANDSHAKE).unwrap()
    }

    /// The error is the response, if that is no 101.
    pub fn ask(port: u16, tenant: &str, path: &str, headers: &str) -> Result<Self, Reply> {
        let mut client = Client::to(port);
        let head = client
            .send(format!("GET {path} HTTP/1.1\r\nhost: {tenant}.localhost\r\n{headers}\r\n\r\n"))
            .head();
        if head.status != 101 {
            return Err(head);
        }
        assert_eq!(head.header("sec-websocket-accept"), "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=");
        let early = client.0.buffer().to_vec();
        let config = WebSocketConfig::default().max_frame_size(None);
        Ok(Self {
            inner: WebSocket::from_partially_read(client.0.into_inner(), early, Role::Client, Some(config)),
            head,
        })
    }

    pub fn send(&mut self, message: impl Into<Message>) -> &mut Self {
        self.inner.send(message.into()).unwrap();
        self
    }

    /// The next message or Close frame. Pings are answered on the way.
    #[track_caller]
    pub fn next(&mut self) -> Message {
        loop {
            match self.inner.read().unwrap() {
                Message::Ping(_) => {}
                message => return message,
            }
        }
    }

    #[track_caller]
    pub fn text(&mut self) -> String {
        let Message::Text(text) = self.next() else { panic!("the next frame is not text") };
        text.to_string()
    }

    #[track_caller]
    pub fn assert_echoes(&mut self) {
        assert_eq!(self.send("héllo").text(), "héllo");
    }

    /// Skips messages until the server's Close frame, answers that, and returns its code.
    #[track_caller]
    pub fn close_code(&mut self) -> u16 {
        loop {
            if let Message::Close(close) = self.next() {
                // The answer fails if the server has not waited for it.
                let _ = self.inner.flush();
                return close.map_or(1005, |close| close.code.into());
            }
        }
    }

    pub fn close_with(&mut self, code: u16, reason: &str) -> &mut Self {
        let close = tungstenite::protocol::CloseFrame { code: code.into(), reason: reason.into() };
        self.send(Message::Close(Some(close)))
    }
}
