//! A response whose stream has already ended is sent whole. Any other streams, and must give the same bytes.

use crate::harness::{Server, handler};

const STREAMS: &str = "
    const bytes = (text) => new TextEncoder().encode(text);
    const giving = (chunks, type) => ({ type, start(c) { for (const chunk of chunks) c.enqueue(chunk); c.close(); } });
    const shared = new Uint8Array(1);
    let letter = 97;
    const make = {
      '/queued': () => giving([bytes('a'), bytes(''), bytes('bc')]),
      '/queued-bytes': () => giving([bytes('xabcx').subarray(1, 4)], 'bytes'),
      '/empty': () => giving([]),
      '/pulled': () => ({ type: 'bytes', pull(c) { c.enqueue(bytes('ab')); c.enqueue(bytes('c')); c.close(); } }),
      '/late': () => ({ start(c) { c.enqueue(bytes('a')); c.enqueue(bytes('b')); }, async pull(c) { await sleep(5); c.enqueue(bytes('c')); c.close(); } }),
      '/reused': () => ({ pull(c) { shared[0] = letter; letter++ < 100 ? c.enqueue(shared) : c.close(); } }),
      '/longest': () => giving([bytes('a'.repeat(1 << 17)), bytes('b'.repeat(1 << 17))]),
      '/too-long': () => giving([bytes('a'.repeat(1 << 18)), bytes('b'), bytes('c')]),
      '/failing': () => ({ pull(c) { c.enqueue(bytes('a')); c.error(new Error('midway')); } }),
      '/not-bytes': () => giving([bytes('a'), 'b']),
    };
    if (path === '/rewrapped') return new Response(new Response('é'.repeat(1 << 18)).body);
    const stream = new ReadableStream(make[path](), { highWaterMark: 0 });
    await sleep(1);
    return new Response(stream, { headers: { 'content-length': '1' } });";

fn start() -> Server {
    Server::start(&[("a/index.mjs", &handler(STREAMS))])
}

#[test]
fn only_a_short_stream_that_has_ended_gets_a_length() {
    let server = start();
    let mut client = server.connect();
    for (path, length, body) in [
        ("/queued", "3", "abc"),
        ("/queued-bytes", "3", "abc"),
        ("/pulled", "3", "abc"),
        ("/longest", "262144", &("a".repeat(1 << 17) + &"b".repeat(1 << 17))),
        ("/rewrapped", "524288", &"é".repeat(1 << 18)),
        ("/late", "", "abc"),
        ("/reused", "", "abc"),
        ("/too-long", "", &("a".repeat(1 << 18) + "bc")),
        ("/empty", "0", ""),
    ] {
        let reply = client.get("a", path);
        assert_eq!((reply.status, reply.header("content-length")), (200, length), "{path}");
        assert!(reply.body == body, "{path}");
        assert_eq!(server.record_of(&reply)["bytes_out"], body.len(), "{path}");
    }
}

#[test]
fn a_stream_that_fails_at_once_is_cut_short() {
    let server = start();
    for (path, logged) in [("/failing", "midway"), ("/not-bytes", "Uint8Array")] {
        let mut received = String::new();
        // The server may reset the connection, and may do so before it has sent the head.
        let _ = std::io::Read::read_to_string(&mut server.begin("a", path).0, &mut received);
        assert!(!received.contains("content-length") && !received.ends_with("0\r\n\r\n"), "{received}");
        server.await_log(logged);
    }
}
