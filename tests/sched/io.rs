use std::io::{Read, Write};
use std::task::Context;

use isoproc::sched::{Direction, Io};
use mio::net::UnixStream;

use super::*;

async fn read_to_end(stream: &Io<UnixStream>) -> Vec<u8> {
    let (mut all, mut chunk) = (Vec::new(), [0; 4096]);
    loop {
        match stream.when_ready(Direction::Read, |mut stream| stream.read(&mut chunk)).await.unwrap() {
            0 => return all,
            count => all.extend(&chunk[..count]),
        }
    }
}

#[test]
fn a_reader_and_a_writer_share_one_p() {
    let sent: Vec<u8> = (0..3_000_000_u32).map(|n| (n % 251) as u8).collect();
    let copy = sent.clone();
    let received = run(config(1), async move {
        let [reader, writer] = <[_; 2]>::from(UnixStream::pair().unwrap()).map(|end| Io::new(end).unwrap());
        sched::spawn("writer", async move {
            let mut rest = copy.as_slice();
            while !rest.is_empty() {
                rest = &rest
                    [writer.when_ready(Direction::Write, |mut stream| stream.write(rest)).await.unwrap()..];
            }
        });
        read_to_end(&reader).await
    });
    assert!(received == sent);
}

#[test]
fn input_arrives_when_idle_and_when_every_p_is_hogged() {
    for hogs in [0, 4] {
        let received = run(config(2), async move {
            let stop = Flag::default();
            (0..hogs).for_each(|_| drop(stop.hog(Spawn::new("hog"))));
            let (reader, mut writer) = UnixStream::pair().unwrap();
            std::thread::spawn(move || {
                std::thread::sleep(Duration::from_millis(100));
                writer.write_all(b"late").unwrap();
            });
            let received = read_to_end(&Io::new(reader).unwrap()).await;
            stop.set();
            received
        });
        assert_eq!(received, b"late");
    }
}

#[test]
fn a_read_that_stops_at_urgent_data_is_not_taken_for_the_last() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut writer = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let reader = listener.accept().unwrap().0;
    reader.set_nonblocking(true).unwrap();
    writer.set_nodelay(true).unwrap();
    writer.write_all(b"ab").unwrap();
    // SAFETY: the call reads one byte, and the literal has one.
    unsafe { libc::send(std::os::fd::AsRawFd::as_raw_fd(&writer), b"!".as_ptr().cast(), 1, libc::MSG_OOB) };
    writer.write_all(b"cd").unwrap();
    let received = run(config(1), async move {
        let reader = Io::new(mio::net::TcpStream::from_std(reader)).unwrap();
        // The one event for all the bytes arrives before the first read.
        sched::sleep(Duration::from_millis(50)).await;
        let mut all = Vec::<u8>::new();
        while all.len() < 4 {
            let mut chunk = [0; 16];
            let read = |cx: &mut Context| reader.poll_read_with(cx, 16, |mut stream| stream.read(&mut chunk));
            let count = std::future::poll_fn(read).await.unwrap();
            all.extend(&chunk[..count]);
        }
        all
    });
    assert_eq!(received, b"abcd");
}
