"""The workload that holds many WebSockets open, and has a few of them echo."""

import contextlib
import itertools
import os
import resource
import socket
import statistics
import time
from pathlib import Path

from launch import ONE_CORE, family, pss_kib, server
from runtimes import HERE

TEXT = b'{"name":"Ada","text":"Good day to you all"}'
# A text frame, as a client sends it with a mask of zeros, and as it comes back.
MESSAGE = bytes([0x81, 0x80 | len(TEXT), 0, 0, 0, 0]) + TEXT
ECHO = bytes([0x81, len(TEXT)]) + TEXT
PING, PONG = 0x89, 0x8A


def websockets(runtime: str, tenants: int = 500, count: int = 10_000) -> dict[str, float]:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    if runtime == "workerd":
        # Under a limit of 20,000 descriptors it drops every socket after 9,993.
        count = min(count, (most // 2 - 1) // tenants * tenants)
    with server(runtime, tenants, ONE_CORE, HERE / "tenants/echo.mjs") as (port, pid), contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(open_socket(port, tenant)) for tenant in range(tenants)]
        echo(sockets)
        before = pss_kib(pid)
        sockets += [stack.enter_context(open_socket(port, n % tenants)) for n in range(tenants, count)]
        after = pss_kib(pid)

        rounds = [sockets[start : start + tenants] for start in range(0, count, tenants)]

        def echo_us(each_tenant: int) -> float:
            used = cpu_seconds(pid)
            echoes = sum(map(echo, itertools.islice(itertools.cycle(rounds), each_tenant)))
            return (cpu_seconds(pid) - used) * 1e6 / echoes

        early, _, later = echo_us(200), echo_us(600), echo_us(200)

        trips = []
        for one in sockets:
            start = time.perf_counter()
            echo([one])
            trips.append((time.perf_counter() - start) * 1e6)
        return {
            "early_echo_us": early,
            "echo_us": later,
            "trip_us": statistics.median(trips),
            "pss_kib": (after - before) / (count - tenants),
        }


def open_socket(port: int, tenant: int) -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", port), timeout=60)
    connection.sendall(
        f"GET / HTTP/1.1\r\nHost: t{tenant}.localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
        "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n".encode()
    )
    if not (head := connection.recv(4096)).startswith(b"HTTP/1.1 101"):
        raise ValueError(f"the handshake was answered with {head[:40]!r}")
    return connection


def echo(sockets: list[socket.socket]) -> int:
    """Sends a message on each socket, and then waits for all to come back. Returns how many there were."""
    for connection in sockets:
        connection.send(MESSAGE)
    for connection in sockets:
        answer = connection.recv(4096)
        while answer and answer[0] == PING:
            connection.send(bytes([PONG, 0x80 | answer[1], 0, 0, 0, 0]) + answer[2 : 2 + answer[1]])
            answer = answer[2 + answer[1] :] or connection.recv(4096)
        if answer != ECHO:
            raise ValueError(f"the echo was {answer[:40]!r}")
    return len(sockets)


def cpu_seconds(root: int) -> float:
    """The CPU time so far of a server's processes."""
    stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in family(root))
    return sum(int(fields[11]) + int(fields[12]) for fields in stats) / os.sysconf("SC_CLK_TCK")
