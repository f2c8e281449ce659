use std::io::{Read, Write};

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
