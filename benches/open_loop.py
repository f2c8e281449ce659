"""Sends requests to a server on 127.0.0.1 at set times, however slowly it answers."""

import contextlib
import os
import select
import socket
import struct
import time
from dataclasses import dataclass

from launch import OTHER_CORE

# A request that finds this many others waiting fails the run.
CONNECTIONS = 400
# The server closes a connection that has been silent for long, so one that has been idle for this long is not used.
IDLE_SECONDS = 3
LAST_ANSWER_SECONDS = 20
# From Linux's asm-generic/socket.h: each read comes with the time at which its data arrived.
SO_TIMESTAMPNS = 35
TIMESPEC = struct.Struct("ll")


@dataclass(order=True)
class Request:
    # Seconds from the start.
    at: float
    tenant: int
    path: str


def latencies_ms(port: int, requests: list[Request]) -> list[float]:
    """The time from sending each request until its answer reached the socket, however late this process then woke.
    An answer must be a 200 in one small piece."""
    latencies = [0.0] * len(requests)
    with contextlib.ExitStack() as stack:
        stack.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, {int(OTHER_CORE)})
        idle: list[tuple[socket.socket, float]] = []
        # Each request's index, and when it was sent.
        waiting: dict[socket.socket, tuple[int, int]] = {}
        sent = 0
        start = time.perf_counter() + 0.2
        while sent < len(requests) or waiting:
            due = start + (requests[sent].at if sent < len(requests) else requests[-1].at + LAST_ANSWER_SECONDS)
            # Unlike epoll, select takes a timeout of less than a millisecond.
            for connection in select.select(list(waiting), [], [], max(due - time.perf_counter(), 0))[0]:
                index, sent_ns = waiting.pop(connection)
                latencies[index] = (answered_ns(connection) - sent_ns) / 1e6
                idle.append((connection, time.perf_counter()))
            if time.perf_counter() >= due:
                if sent == len(requests) or len(waiting) == CONNECTIONS:
                    raise ValueError("the server has fallen too far behind")
                if idle and time.perf_counter() - idle[-1][1] < IDLE_SECONDS:
                    connection, _ = idle.pop()
                else:
                    connection = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
                    connection.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
                head = f"GET {requests[sent].path} HTTP/1.1\r\nHost: t{requests[sent].tenant}.localhost\r\n\r\n".encode()
                waiting[connection] = (sent, time.time_ns())
                connection.sendall(head)
                sent += 1
    return latencies


def answered_ns(connection: socket.socket) -> int:
    """Reads an answer, and returns when it arrived."""
    answer, stamps, _, _ = connection.recvmsg(65536, socket.CMSG_SPACE(TIMESPEC.size))
    if not answer.startswith(b"HTTP/1.1 200"):
        raise ValueError(f"a request was answered with {answer[:40]!r}")
    seconds, nanos = TIMESPEC.unpack(stamps[0][2])
    return seconds * 10**9 + nanos
