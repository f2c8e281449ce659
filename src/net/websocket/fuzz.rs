//! Messages come out as they went in, however frames and the network split them, and damage only ever gives a fault.

use tungstenite::Message;
use tungstenite::protocol::frame::{Frame, FrameHeader};

use super::decode::MessageDecoder;
use super::{Control, Data, FrameSplitter, OpCode, Role};
use crate::fuzz::{self, Rng, size};

const MAX_MESSAGE: usize = 1 << 17;

#[derive(Debug)]
struct FrameCase {
    wire: Vec<u8>,
    /// `None` once the bytes have been damaged.
    messages: Option<Vec<Message>>,
    /// Seeds the sizes of the pieces in which the bytes arrive.
    pace: u64,
}

#[test]
fn frames() {
    fuzz::run(300, generate, |case| {
        let rng = &mut Rng::with_seed(case.pace);
        let whole = decode(&case.wire, || usize::MAX);
        assert_eq!(whole, decode(&case.wire, || 1 + size(rng, 12)));
        if let Some(messages) = &case.messages {
            assert_eq!(whole, (messages.clone(), None));
        }
    });
}

fn generate(rng: &mut Rng) -> FrameCase {
    let mut wire = Vec::new();
    let mut messages = Vec::new();
    let mut write = |opcode, is_final, payload: &[u8], mask: u32| {
        let header =
            FrameHeader { opcode, is_final, mask: Some(mask.to_ne_bytes()), ..FrameHeader::default() };
        Frame::from_payload(header, payload.to_vec().into()).format(&mut wire).unwrap();
    };
    for _ in 0..rng.usize(1..5) {
        let text = "é😀a".repeat(size(rng, 14));
        let (mut kind, message) = if rng.bool() {
            (Data::Text, Message::text(&text))
        } else {
            (Data::Binary, Message::binary(text.clone()))
        };
        let mut rest = text.as_bytes();
        while rng.bool() {
            let part = rest.split_off(..rng.usize(..=rest.len())).unwrap();
            write(OpCode::Data(std::mem::replace(&mut kind, Data::Continue)), false, part, rng.u32(..));
            if rng.bool() {
                write(OpCode::Control(Control::Ping), true, b"ping", rng.u32(..));
                messages.push(Message::Ping("ping".into()));
            }
        }
        write(OpCode::Data(kind), true, rest, rng.u32(..));
        messages.push(message);
    }
    let is_damaged = rng.bool();
    if is_damaged {
        let index = size(rng, 8) % wire.len();
        wire[index] = rng.u8(..);
    }
    FrameCase { wire, messages: (!is_damaged).then_some(messages), pace: rng.u64(..) }
}

/// The messages, and the code of the fault that follows them, if any.
fn decode(mut wire: &[u8], mut piece_size: impl FnMut() -> usize) -> (Vec<Message>, Option<u16>) {
    let mut splitter = FrameSplitter::new(MAX_MESSAGE);
    let mut decoder = MessageDecoder::new(Role::Server);
    let mut messages = Vec::new();
    while let Some(piece @ [_, ..]) = wire.split_off(..piece_size().min(wire.len())) {
        let outcome = splitter.push(piece, |header, frame| {
            messages.extend(decoder.decode(frame, header.is_final)?);
            Ok(())
        });
        if let Err(fault) = outcome {
            return (messages, fault.code);
        }
        assert!(splitter.incomplete_length() <= MAX_MESSAGE + 256);
    }
    (messages, None)
}
