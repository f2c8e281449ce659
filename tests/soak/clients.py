"""Clients of the good tenants: those whose every answer is checked, and those that vanish."""

import contextlib
import socket
import struct
import time
from http.client import HTTPConnection
from random import Random

from crew import expect
from server import Server, Tenant, exchange

ROUTES = {"plain": 20, "echo": 4, "stream": 4, "sleep": 2, "later": 2, "task": 1, "worker": 1}


def keep_alive(server: Server, rng: Random) -> None:
    ask(server.kept_alive, pick(server, rng), rng)


def connect_anew(server: Server, rng: Random) -> None:
    ask_once(server, pick(server, rng), rng)


def vanish(server: Server, rng: Random) -> str:
    host, upload = f"Host: {pick(server, rng).name}.localhost\r\n", "x" * rng.randrange(100_000)
    head = f"GET /plain/0 HTTP/1.1\r\n{host}\r\n"
    scripts = {
        "mid-headers": head[: rng.randrange(len(head))],
        "mid-upload": f"POST /echo/0 HTTP/1.1\r\n{host}Content-Length: 200000\r\n\r\n{upload}",
        "mid-chunk": f"POST /echo/0 HTTP/1.1\r\n{host}Transfer-Encoding: chunked\r\n\r\nfffff\r\n{upload}",
        "mid-wait": f"GET /sleep/500 HTTP/1.1\r\n{host}\r\n",
        "mid-download": f"GET /endless/0 HTTP/1.1\r\n{host}\r\n",
        "mid-pipeline": head * 20,
    }
    when, how = rng.choice(list(scripts)), rng.choice(["close", "reset", "half-close"])
    size, pause = rng.randrange(1, 300_000), rng.choice([0, 0.001, 0.05])
    with socket.create_connection(("127.0.0.1", server.port)) as client:
        client.sendall(scripts[when].encode())
        if when == "mid-download":
            with client.makefile("rb") as answer:
                start = answer.read(size + 12)
            expect(start.startswith(b"HTTP/1.1 200") and len(start) == size + 12, start[:500])
        if how == "half-close":
            client.shutdown(socket.SHUT_WR)
        if how == "reset":
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        time.sleep(pause)
    return f"vanished {when}"


ACTIVITIES = [(keep_alive, 0.002), (connect_anew, 0.005), (vanish, 0.02)]


def check_state(server: Server) -> None:
    """For a server whose worker process nobody replaces on purpose."""
    server.stateful_count += 1
    reply = server.get("stateful", "/")
    expect(reply.body == str(server.stateful_count).encode(), f"a good tenant has lost its state: {reply}")


def pick(server: Server, rng: Random) -> Tenant:
    """A few get most of the requests, and the last get so few that they are evicted in between."""
    return rng.choices(server.tenants, [0.6**n for n in range(len(server.tenants))])[0]


def ask_once(server: Server, tenant: Tenant, rng: Random) -> int:
    with contextlib.closing(server.connect()) as connection:
        return ask(connection, tenant, rng)


def ask(connection: HTTPConnection, tenant: Tenant, rng: Random) -> int:
    """Returns the version that answered."""
    route, n = rng.choices(list(ROUTES), list(ROUTES.values()))[0], rng.randrange(40)
    path, oldest = f"/{route}/{n}/{rng.getrandbits(64):x}", tenant.live
    upload = rng.randbytes(n * n * 200) if route == "echo" else None
    # An iterator is sent in chunks.
    body = iter([upload[:n], upload[n:]]) if upload and n % 2 else upload
    reply = exchange(connection, "GET" if upload is None else "POST", tenant.name, path, body)

    complaint = f"{tenant.name}{path} gave {reply}"
    expect(reply.status == 200, complaint)
    line, _, rest = reply.body.partition(b"\n")
    name, version, echoed = line.decode().split(" ")
    expect((name, echoed, rest) == (tenant.name, path, upload or rest_of(route, n)), complaint)
    # A worker process that drains is not told of reloads.
    oldest = 1 if reply.headers["connection"] == "close" else oldest
    expect(oldest <= int(version) <= tenant.written, f"{complaint}, not a version from {oldest} to {tenant.written}")
    return int(version)


def rest_of(route: str, n: int) -> bytes:
    if route == "stream":
        return b"".join(bytes([piece]) * 16384 for piece in range(n))
    return str(n * n).encode() if route in ("task", "worker") else b""
