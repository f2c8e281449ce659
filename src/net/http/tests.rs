//! Tests of the client's timeouts, which are too long to wait for through `fetch`.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::thread;

use super::*;
use crate::sched::Config;

const SHORT: Duration = Duration::from_millis(20);
const LONG: Duration = Duration::from_secs(60);

/// Asks a server that sends `answer` and falls silent. Returns once the client has closed the connection.
fn ask(timeouts: Timeouts, secure: bool, answer: &'static str) -> Result<(), Option<&'static str>> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = HttpOrigin { secure, host: "127.0.0.1".into(), port: listener.local_addr().unwrap().port() };
    let server = thread::spawn(move || {
        let mut socket = listener.accept().unwrap().0;
        socket.set_read_timeout(Some(LONG / 2)).unwrap();
        // The client may have given up before it wrote anything.
        if socket.read(&mut [0; 4096]).unwrap() > 0 {
            _ = socket.write_all(answer.as_bytes());
        }
        let kept_open = |error: std::io::Error| error.kind() == std::io::ErrorKind::WouldBlock;
        assert!(!socket.read_to_end(&mut Vec::new()).is_err_and(kept_open));
    });
    let test = async move {
        let client = Arc::new(HttpClient { timeouts, ..HttpClient::default() });
        let outcome = async {
            let request = ClientRequest::new(b"GET\n/", Upload::Whole(Default::default())).unwrap();
            let (_, download) = client.send(origin, request).await?;
            while !download.read().await?.is_last {}
            Ok(())
        };
        let outcome = outcome.await.map_err(|error: HttpError| error.code());
        sched::blocking(sched::Wait::Join, || server.join()).unwrap();
        outcome
    };
    Config::default().block_on(test).unwrap()
}

#[test]
fn a_silent_server_is_given_up_on() {
    let patient = Timeouts { connect: LONG, silence: LONG, idle: LONG };
    assert_eq!(ask(Timeouts { connect: SHORT, ..patient }, true, ""), Err(Some("UND_ERR_CONNECT_TIMEOUT")));
    assert_eq!(ask(Timeouts { silence: SHORT, ..patient }, false, ""), Err(Some("UND_ERR_HEADERS_TIMEOUT")));
    // The `silence` limit also applies to the head, so it must be long enough for the head to arrive.
    let half = "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nx";
    assert_eq!(
        ask(Timeouts { silence: 50 * SHORT, ..patient }, false, half),
        Err(Some("UND_ERR_BODY_TIMEOUT"))
    );
}

#[test]
fn an_idle_connection_is_closed() {
    let timeouts = Timeouts { connect: LONG, silence: LONG, idle: SHORT };
    assert_eq!(ask(timeouts, false, "HTTP/1.1 204 No Content\r\n\r\n"), Ok(()));
}
