//! WebSockets that tenants accept: the protocol, limits, billing, and how each kind of ending reaches the client.

use std::io::{Read, Write};

use serde_json::json;
use tungstenite::Message;
use tungstenite::protocol::frame::Frame;
use tungstenite::protocol::frame::coding::{Data, OpCode};

use crate::containment::CRASH;
use crate::harness::{STATEFUL, Server, eventually, send_signal};
use crate::websocket_client::{HANDSHAKE, Socket, room};

const ECHO: &str = "socket.send(data);";

/// An echo server that reads and writes short frames itself, as the package `ws` does.
const NODE_ECHO: &str = "import { createServer } from 'node:http';
    createServer((request, response) => response.end('plain')).on('upgrade', (request, socket) => {
      if (request.url === '/refused') return socket.end('HTTP/1.1 401 No\\r\\ncontent-length: 0\\r\\n\\r\\n');
      socket.write('HTTP/1.1 101 Switching Protocols\\r\\nupgrade: websocket\\r\\nx-node: yes\\r\\n\\r\\n');
      socket.on('close', () => console.log('socket closed'));
      socket.on('data', (frame) => {
        const payload = frame.subarray(6).map((byte, index) => byte ^ frame[2 + (index % 4)]);
        if (`${payload}` === 'spin') for (;;);
        if (`${payload}` === 'throw') throw new Error('in a listener');
        if (`${payload}` === 'pause') return socket.pause();
        if (`${payload}` === 'half') return socket.write(Buffer.from([0x81, 100, 65]));
        if (`${payload}` === 'flood') for (let n = 0; n < 1000; n++) socket.write(Buffer.alloc(65_004).fill('827efde8', 0, 4, 'hex'));
        socket.write(Buffer.from([frame[0], payload.length]));
        socket.write(payload);
      });
    }).listen(3000);";

/// Passes `/NAME` on to the tenant of that name.
const GATEWAY: &str =
    "export default { fetch: (request, env) => env[new URL(request.url).pathname.slice(1)].fetch(request) };";
const GATEWAY_SETTINGS: &str = "permissions.call = ['room', 'node']
    services = [{ binding = 'room', service = 'room' }, { binding = 'node', service = 'node' }]";

fn start(settings: &str, on_message: &str) -> Server {
    Server::start(&[
        ("isoproc.toml", settings),
        ("room/index.mjs", &room(on_message)),
        ("node/index.mjs", NODE_ECHO),
        ("other/index.mjs", STATEFUL),
        ("gateway/index.mjs", GATEWAY),
        ("gateway.toml", GATEWAY_SETTINGS),
    ])
}

#[test]
fn messages_of_every_size_and_shape_come_back_in_order() {
    let server = start("", ECHO);
    let mut socket = Socket::open(server.port, "room", "/");
    assert_eq!(socket.head.header("x-room"), "yes");
    for size in [0, 125, 126, 65_535, 65_536, 8 << 20] {
        let bytes: Vec<_> = (0..size).map(|index| index as u8).collect();
        for message in [Message::binary(bytes), Message::text("é".repeat(size / 2))] {
            assert!(socket.send(message.clone()).next() == message, "{size}");
        }
    }
    // A character is split between two frames, with a ping between them.
    socket.send(Message::Frame(Frame::message(vec![b'a', 0xc3], OpCode::Data(Data::Text), false)));
    assert_eq!(socket.send(Message::Ping("ping".into())).next(), Message::Pong("ping".into()));
    assert_eq!(
        socket.send(Message::Frame(Frame::message(vec![0xa9], OpCode::Data(Data::Continue), true))).text(),
        "aé"
    );
    (0..5000).for_each(|number| socket.inner.write(number.to_string().into()).unwrap());
    socket.close_with(4000, "bye");
    (0..5000).for_each(|number| assert_eq!(socket.text(), number.to_string()));
    assert_eq!(socket.close_code(), 4000);
    server.await_log("closed 4000 bye true");
}

#[test]
fn a_malformed_frame_closes_its_socket_with_the_protocols_code() {
    let server = start("limits.websocket_message = '1KiB'", ECHO);
    let mut bystander = Socket::open(server.port, "room", "/");
    let fragments =
        [&[0x01, 0xfe, 2, 0, 0, 0, 0, 0][..], &[b'a'; 512], &[0x80, 0xfe, 2, 1, 0, 0, 0, 0]].concat();
    for (tenant, bytes, code) in [
        ("room", &[0x81, 0x01, b'a'][..], 1002),
        ("room", &[0xc1, 0x80, 0, 0, 0, 0], 1002),
        ("room", &[0x83, 0x80, 0, 0, 0, 0], 1002),
        ("room", &[0x80, 0x80, 0, 0, 0, 0], 1002),
        ("room", &[0x09, 0x80, 0, 0, 0, 0], 1002),
        ("room", &[0x89, 0xfe, 0, 126, 0, 0, 0, 0], 1002),
        ("room", &[0x88, 0x81, 0, 0, 0, 0, 3], 1002),
        ("room", &[0x88, 0x82, 0, 0, 0, 0, 0, 1], 1002),
        ("room", &[0x81, 0x81, 0, 0, 0, 0, 0xff], 1007),
        ("room", &[0x82, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0], 1009),
        ("room", &fragments, 1009),
        ("node", &[0x83, 0x80, 0, 0, 0, 0], 1002),
        ("node", &[0x82, 0xfe, 4, 1, 0, 0, 0, 0], 1009),
    ] {
        let mut socket = Socket::open(server.port, tenant, "/");
        socket.inner.get_mut().write_all(bytes).unwrap();
        assert_eq!(socket.close_code(), code, "{bytes:?}");
    }
    bystander.assert_echoes();
    eventually(|| server.get("room", "/members").body == "1");
    server.await_log("error event: The WebSocket has failed: a message is over the limit of 1024 bytes");
    eventually(|| server.stats()["tenants"]["room"]["limits"] == json!({ "websocket_message": 2 }));
}

#[test]
fn only_a_right_handshake_is_upgraded_and_a_failed_one_closes_the_apps_socket() {
    let server = start("", ECHO);
    for (path, headers, status) in [
        ("/", "accept: */*".into(), 500),
        ("/throw", HANDSHAKE.into(), 500),
        ("/", HANDSHAKE.replace("keep-alive, Upgrade", "keep-alive"), 400),
        ("/", HANDSHAKE.replace("dGhl", ""), 400),
        ("/", HANDSHAKE.replace(": 13", ": 8"), 426),
    ] {
        assert_eq!(
            Socket::ask(server.port, "room", path, &headers).err().unwrap().status,
            status,
            "{headers}"
        );
    }
    eventually(|| server.get("room", "/members").body == "0");
    assert_eq!(Socket::ask(server.port, "node", "/refused", HANDSHAKE).err().unwrap().status, 401);
    assert_eq!(Socket::ask(server.port, "other", "/", HANDSHAKE).err().unwrap().status, 200);
    assert_eq!(server.get("node", "/").body, "plain");
    eventually(|| server.stats()["websockets"] == 0);
}

#[test]
fn the_cpu_limit_is_for_each_message_and_the_socket_is_billed_for_all() {
    let on_message = "await new Promise((done) => setTimeout(done)); console.log('heard'); spin(Number(data)); socket.send(data);";
    let server = start("[limits]\ncpu = '300ms'\nwall = '500ms'\nbackground = '0%'", on_message);
    let mut socket = Socket::open(server.port, "room", "/");
    let cpu = || server.stats()["tenants"]["room"]["cpu_seconds"].as_f64().unwrap();
    let mut messages = 0;
    while cpu() < 1.2 {
        assert_eq!(socket.send("50").text(), "50");
        messages += 1;
    }
    let stats = &server.stats()["tenants"]["room"];
    assert_eq!([&stats["websockets"], &stats["websocket_messages"], &stats["in_flight"]], [1, messages, 0]);
    assert_eq!(socket.close_with(1000, "").close_code(), 1000);
    let record = server.record_of(&socket.head);
    assert_eq!(
        [&record["status"], &record["bytes_in"], &record["bytes_out"]],
        [101, 8 * messages + 8, 4 * messages + 4]
    );
    assert!(record["cpu_ms"].as_f64().unwrap() > 600.0, "{record}");
    let id = socket.head.header("isoproc-request-id");
    assert_eq!(
        server.log().lines().filter(|line| line.contains("heard") && line.contains(id)).count(),
        messages as usize
    );

    for (tenant, message) in [("room", "Infinity"), ("node", "spin")] {
        let mut bystander = Socket::open(server.port, tenant, "/");
        let mut culprit = Socket::open(server.port, tenant, "/");
        assert_eq!((culprit.send(message).close_code(), bystander.close_code()), (1011, 1011));
        assert_eq!(server.record_of(&culprit.head)["limit"], "cpu");
        assert_eq!(Socket::open(server.port, tenant, "/").send("1").text(), "1");
    }
}

#[test]
fn an_exception_in_a_listener_is_logged_and_closes_only_a_socket_whose_parser_it_has_left() {
    let server = start("", "if (data === 'throw') throw new Error('in a listener'); socket.send(data);");
    Socket::open(server.port, "room", "/").send("throw").assert_echoes();
    assert_eq!(Socket::open(server.port, "node", "/").send("throw").close_code(), 1011);
    eventually(|| server.log().lines().filter(|line| line.contains("in a listener")).count() == 2);
}

#[test]
fn a_slow_reader_loses_its_own_socket_only() {
    let broadcast = "const bytes = new Uint8Array(1 << 20); members.forEach((member) => (bytes[0]++, member.send(bytes)));";
    // The first server has a low limit for each socket, and the second has too little memory for many full ones.
    for (settings, limit) in
        [("websocket_buffer = '4MiB'", "websocket_buffer"), ("memory = '64MiB'", "memory")]
    {
        let server = start(&format!("[limits]\n{settings}"), broadcast);
        let mut reader = Socket::open(server.port, "room", "/");
        let slow: Vec<_> = (0..8).map(|_| Socket::open(server.port, "room", "/")).collect();
        eventually(|| {
            assert_eq!(reader.send("go").next().len(), 1 << 20);
            server.get("room", "/members").body == "1"
        });
        assert!(slow.iter().any(|socket| server.record_of(&socket.head)["limit"] == limit));
        assert!(!server.log().contains("its isolate was ended"));
    }
    let server = start("limits.websocket_buffer = '1MiB'", "");
    let mut socket = Socket::open(server.port, "node", "/");
    assert_eq!(server.record_of(&socket.send("flood").head)["limit"], "websocket_buffer");
    server.await_log("socket closed");
}

#[test]
fn half_sent_messages_cannot_end_the_tenant() {
    let server = start("limits.memory = '48MiB'", ECHO);
    let mut bystander = Socket::open(server.port, "room", "/");
    let header = [&[0x82, 0xff][..], &(16u64 << 20).to_be_bytes(), &[0; 4]].concat();
    let mut sockets: Vec<_> = (0..8).map(|_| Socket::open(server.port, "room", "/")).collect();
    for socket in &mut sockets {
        // The write fails if the server has closed meanwhile.
        let _ = socket.inner.get_mut().write_all(&[&header[..], &vec![0; 15 << 20]].concat());
    }
    eventually(|| server.stats()["tenants"]["room"]["limits"]["memory"].as_u64() >= Some(7));
    bystander.assert_echoes();
    drop(sockets);

    // A socket that holds nearly all that is allowed makes way for a smaller message.
    eventually(|| server.get("room", "/members").body == "1");
    let mut holder = Socket::open(server.port, "room", "/");
    let header = [&[0x82, 0xff][..], &(30u64 << 20).to_be_bytes(), &[0; 4]].concat();
    holder.inner.get_mut().write_all(&[header, vec![0; 23 << 20]].concat()).unwrap();
    eventually(|| server.stats()["tenants"]["room"]["memory_bytes"].as_u64() > Some(23 << 20));
    assert_eq!(bystander.send(vec![0; 2 << 20]).next().len(), 2 << 20);
    assert_eq!(holder.close_code(), 1013);
}

#[test]
fn a_socket_that_its_app_does_not_read_ends_when_its_client_has_gone() {
    let server = start("server.idle_timeout = '200ms'\nlimits.wait_until = '100ms'", "");
    let mut socket = Socket::open(server.port, "node", "/");
    socket.send("pause");
    for _ in 0..4 {
        socket.send(vec![0; 64 << 10]);
    }
    drop(socket);
    eventually(|| server.stats()["websockets"] == 0);
}

#[test]
fn the_number_of_sockets_is_limited_for_a_tenant_and_for_the_server() {
    let server =
        start("server = { websockets = 5, connections = 3 }\n[tenants.room.limits]\nwebsockets = 3", ECHO);
    let refusal = |tenant| Socket::ask(server.port, tenant, "/", HANDSHAKE).err().unwrap();
    let mut sockets = Vec::new();
    for (tenant, count, limit) in [("room", 3, "websockets"), ("node", 2, "server.websockets")] {
        sockets.extend((0..count).map(|_| Socket::open(server.port, tenant, "/")));
        let reply = refusal(tenant);
        assert_eq!((reply.failure(), reply.header("isoproc-limit")), ((503, "overload"), limit));
        assert_eq!(server.record_of(&reply)["status"], 503);
    }
    eventually(|| server.get("room", "/members").body == "3");
    sockets.iter_mut().for_each(Socket::assert_echoes);
    drop(sockets.remove(0));
    eventually(|| Socket::ask(server.port, "room", "/", HANDSHAKE).is_ok());
}

#[test]
fn a_socket_keeps_its_tenant_loaded_until_its_peer_stops_answering() {
    let server = start("[server]\nevict_after = '100ms'\nshrink_after = '50ms'\nidle_timeout = '2s'", ECHO);
    let mut sockets = ["room", "node"].map(|tenant| Socket::open(server.port, tenant, "/"));
    for _ in 0..3 {
        for socket in &mut sockets {
            assert!(socket.inner.read().unwrap().is_ping());
            socket.inner.flush().unwrap();
        }
    }
    // The Node server would have echoed a pong, had it seen one.
    sockets.iter_mut().for_each(Socket::assert_echoes);
    for socket in &mut sockets {
        socket.inner.get_mut().read_to_end(&mut Vec::new()).unwrap();
        assert_eq!(server.record_of(&socket.head)["limit"], "idle_timeout");
    }
    server.await_log("closed 1006  false");
    assert!(!server.log().contains("error event"));
    eventually(|| server.stats()["tenants"] == json!({}));
}

#[test]
fn a_redeploy_a_new_process_and_a_stop_each_close_with_their_code() {
    let mut server = start("", ECHO);
    let open = |server: &Server| {
        let mut sockets = ["room", "node"].map(|tenant| Socket::open(server.port, tenant, "/"));
        sockets.iter_mut().for_each(Socket::assert_echoes);
        // A frame that the app has only begun must not spoil the Close frame.
        sockets[1].send("half");
        sockets
    };
    let mut sockets = open(&server);
    server.write("room/index.mjs", room(ECHO) + "// new");
    assert_eq!(server.ask_admin("POST /tenants/node/reload").status, 200);
    assert_eq!(sockets.each_mut().map(Socket::close_code), [1012; 2]);
    server.await_log("closed 1012 the app is restarting true");

    let mut sockets = open(&server);
    server.signal(libc::SIGHUP);
    assert_eq!(sockets.each_mut().map(Socket::close_code), [1012; 2]);
    eventually(|| server.stats()["worker_processes"] == 1);

    let mut sockets = open(&server);
    let _never_answers = open(&server);
    server.signal(libc::SIGTERM);
    assert_eq!(sockets.each_mut().map(Socket::close_code), [1001; 2]);
    assert_eq!(server.await_exit(), Some(0));
    assert!(!server.log().contains("cut short"));
}

#[test]
fn sockets_work_through_a_service_binding() {
    let settings =
        "[tenants.room]\npermissions.call = ['other']\nservices = [{ binding = 'OTHER', service = 'other' }]
        [limits]\ncpu = '1m'";
    let on_message = "for (let n = 0; data === 'call' && n < 5100; n++) await env.OTHER.fetch('http://any/'); socket.send(data);";
    let server = start(settings, on_message);
    let mut socket = Socket::open(server.port, "gateway", "/room");
    assert_eq!(socket.head.header("x-room"), "yes");
    let large = Message::binary(vec![7; 3 << 20]);
    assert!(socket.send(large.clone()).next() == large);
    // Together these are more calls than one request may lead to.
    for _ in 0..2 {
        assert_eq!(socket.send("call").text(), "call");
    }
    assert_eq!(socket.close_with(4000, "bye").close_code(), 4000);
    server.await_log("closed 4000 bye true");

    for reloaded in ["node", "gateway"] {
        let mut socket = Socket::open(server.port, "gateway", "/node");
        socket.assert_echoes();
        assert_eq!(server.ask_admin(&format!("POST /tenants/{reloaded}/reload")).status, 200);
        assert_eq!(socket.close_code(), 1012);
    }
    drop(Socket::open(server.port, "gateway", "/room"));
    eventually(|| server.stats()["websockets"] == 0);
}

#[test]
fn a_socket_that_is_passed_on_goes_at_its_readers_pace() {
    let server = start(
        "[tenants.gateway.limits]\nwebsocket_buffer = '256KiB'",
        "for (let n = 0; n < 200; n++) socket.send(new Uint8Array(1e5)); console.log('sent');",
    );
    let mut socket = Socket::open(server.port, "gateway", "/room");
    socket.send("go");
    server.await_log("sent");
    std::thread::sleep(std::time::Duration::from_millis(500));
    (0..200).for_each(|_| assert_eq!(socket.next().len(), 100_000));
}

#[test]
fn sockets_work_through_quarantine() {
    let on_message =
        format!("if (data !== 'crash') return socket.send(data); {}", &CRASH[CRASH.find("'x'").unwrap()..]);
    let mut server = start("limits.memory = '1GiB'", &on_message);
    let main_process = server.stats()["pid"].clone();
    let open = |server: &Server| {
        let mut socket = None;
        eventually(|| {
            socket = Socket::ask(server.port, "room", "/", HANDSHAKE).ok();
            socket.is_some()
        });
        socket.unwrap()
    };
    for stops in 1..=3 {
        assert_eq!(open(&server).send("crash").close_code(), 1011);
        eventually(|| server.log().matches("was stopped for good").count() == stops);
    }
    eventually(|| server.stats()["strikes"]["room"] == 1);
    eventually(|| server.get("room", "/members").status == 200 && server.stats()["worker_processes"] == 2);

    let mut socket = open(&server);
    let large = Message::binary(vec![7; 3 << 20]);
    assert!(socket.send(large.clone()).next() == large);
    assert_eq!(socket.close_with(4001, "").close_code(), 4001);
    assert_eq!(server.record_of(&socket.head)["status"], 101);

    let mut sockets = [open(&server), Socket::open(server.port, "gateway", "/room")];
    sockets.iter_mut().for_each(Socket::assert_echoes);
    assert_eq!(server.ask_admin("POST /tenants/room/reload").status, 200);
    assert_eq!(sockets.each_mut().map(Socket::close_code), [1012; 2]);

    let mut socket = open(&server);
    let log = server.log();
    let quarantine =
        log.rsplit("worker process ").find_map(|rest| rest.split_once(" has started")).unwrap().0;
    assert_ne!(quarantine, main_process.to_string());
    send_signal(quarantine.parse().unwrap(), libc::SIGKILL);
    assert_eq!(socket.close_code(), 1011);

    let mut socket = open(&server);
    socket.assert_echoes();
    server.signal(libc::SIGTERM);
    assert_eq!(socket.close_code(), 1001);
    assert_eq!(server.await_exit(), Some(0));
}
