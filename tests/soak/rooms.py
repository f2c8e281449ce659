"""Clients that chat over WebSockets with tenants that are being redeployed, and that leave in every way."""

import socket
import struct
from random import Random
from typing import BinaryIO

from crew import expect
from server import Server

TEXT, BINARY, CLOSE = 1, 2, 8
RESTART = 1012

ROOM = """
const members = new Set();
export default { fetch() {
  const [client, socket] = Object.values(new WebSocketPair());
  socket.accept();
  members.add(socket);
  socket.addEventListener('close', () => members.delete(socket));
  socket.addEventListener('message', ({ data }) => {
    if (data === 'shout') members.forEach((member) => member.send('shouted'));
    else socket.send(data);
  });
  return new Response(null, { status: 101, webSocket: client });
} }; // VERSION
"""
ROOMS = ["room0", "room1"]


def publish(server: Server) -> None:
    for room in ROOMS:
        server.write(f"{room}/index.mjs", ROOM)


def redeploy_a_room(server: Server, rng: Random) -> None:
    server.write(f"{rng.choice(ROOMS)}/index.mjs", ROOM.replace("VERSION", str(rng.random())))


def chat(server: Server, rng: Random) -> str:
    """Each message comes back whole and in order, until the server says that it restarts."""
    with socket.create_connection(("127.0.0.1", server.port)) as connection, connection.makefile("rb") as incoming:
        connection.sendall(
            f"GET / HTTP/1.1\r\nHost: {rng.choice(ROOMS)}.localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
            "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n".encode()
        )
        head = b"".join(iter(lambda: incoming.readline().removesuffix(b"\r\n"), b""))
        expect(head.startswith(b"HTTP/1.1 101"), head)
        for _ in range(rng.randint(0, 40)):
            message = rng.randbytes(rng.choice([0, 10, 1000, 100_000]))
            connection.sendall(frame(TEXT, b"shout") + frame(BINARY, message))
            if (answer := next_answer(incoming)) != (BINARY, message):
                expect(close_code(answer) == RESTART, answer[1][:200])
                return "a socket: restarted"

        ending = rng.choice(["closed", "malformed", "vanished", "vanished mid-frame"])
        if ending == "vanished mid-frame":
            connection.sendall(frame(BINARY, bytes(100_000))[:50_000])
        elif ending != "vanished":
            last, code = (frame(CLOSE, struct.pack(">H", 4000)), 4000) if ending == "closed" else (frame(TEXT, b"\xff"), 1007)
            connection.sendall(last)
            expect(close_code(answer := next_answer(incoming)) in (code, RESTART), answer)
        return f"a socket: {ending}"


def frame(opcode: int, payload: bytes) -> bytes:
    """With a mask of zeros."""
    length = len(payload)
    size = bytes([0x80 | length]) if length < 126 else struct.pack(">BQ", 0xFF, length)
    return bytes([0x80 | opcode]) + size + bytes(4) + payload


def next_answer(incoming: BinaryIO) -> tuple[int, bytes]:
    """The opcode and the payload of the next frame that is neither a shout nor a ping."""
    while True:
        expect(len(start := incoming.read(2)) == 2, "the socket ended without a Close frame")
        opcode, length = start[0] & 15, start[1]
        if length >= 126:
            length = int.from_bytes(incoming.read(2 if length == 126 else 8))
        payload = incoming.read(length)
        if opcode in (BINARY, CLOSE):
            return opcode, payload


def close_code(answer: tuple[int, bytes]) -> int | None:
    return int.from_bytes(answer[1][:2]) if answer[0] == CLOSE else None


ACTIVITIES = [(chat, 0.02), (redeploy_a_room, 2)]
