"""Calls between tenants, while the callee is redeployed and some calls are cancelled or go round in a cycle."""

import contextlib
import socket
import time
from pathlib import Path
from random import Random

from crew import expect
from server import Server, exchange

CODE = Path(__file__).with_name("services.mjs").read_text()
SETTINGS = 'permissions.call = ["callee"]\nservices = [{ binding = "CALLEE", service = "callee" }]'


def prepare(server: Server) -> None:
    for name in "caller", "callee":
        server.write(f"{name}.toml", SETTINGS)
        server.write(f"{name}/index.mjs", CODE)


def call(server: Server, rng: Random) -> str:
    kind = rng.choices(["fetch", "method", "stream", "flood", "throw", "abort", "cycle"], [10, 10, 4, 1, 2, 2, 1])[0]
    upload = rng.randbytes(rng.choice([1, 100, 100_000, 600_000]))
    with contextlib.closing(server.connect()) as connection:
        reply = exchange(connection, "POST", "caller", f"/{kind}", upload)
    expect((reply.status, reply.body) == (200, upload), f"a call of the kind {kind} gave {reply}")
    return f"call: {kind}"


def leave_a_call(server: Server, rng: Random) -> None:
    with socket.create_connection(("127.0.0.1", server.port)) as client:
        client.sendall(f"GET /{rng.choice(['wait', 'endless'])} HTTP/1.1\r\nHost: caller.localhost\r\n\r\n".encode())
        time.sleep(rng.choice([0, 0.001, 0.05]))


def redeploy_a_side(server: Server, rng: Random) -> None:
    server.write(f"{rng.choice(['caller', 'callee'])}/index.mjs", f"{CODE}// {rng.random()}")


ACTIVITIES = [(call, 0.02), (leave_a_call, 0.1), (redeploy_a_side, 3)]
