#!/usr/bin/env python3
"""Measures KV's calls, in microseconds. The store is in $TMPDIR, which must be on a disk for writes to mean anything."""

import argparse
import contextlib
import json
import os
import socket
import statistics
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from client import connect, get
from launch import BOTH_CORES, folder_of, serving
from runtimes import HERE, PEERS

WORKLOADS = ["get", "get_64", "put", "put_64", "list_1000"]
WRANGLER_FILE = "name = 'kv'\nmain = 'index.mjs'\ncompatibility_date = '2026-01-01'\nkv_namespaces = [{ binding = 'KV' }]"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wrangler", type=Path, help="also measure `wrangler dev`, with this executable")
    options = parser.parse_args()
    with folder_of(2, HERE / "tenants/kv.mjs") as root:
        for tenant in "t0", "t1":
            (root / tenant / "wrangler.toml").write_text(WRANGLER_FILE)
        with serving("isoproc", root, BOTH_CORES) as (port, _):
            print("isoproc", calls(port))
            print("isoproc, a request with one get:", small_requests(port))
            with large_values(port):
                print("the same, while a neighbour puts and gets 25 MiB values:", small_requests(port))
        if options.wrangler:
            with wrangler_dev(options.wrangler.absolute(), root / "t0") as port:
                print("wrangler dev", calls(port))


def calls(port: int) -> dict[str, float]:
    def ask(name: str) -> float:
        with contextlib.closing(connect(port)) as connection:
            connection.request("GET", f"/{name}", headers={"Host": "t0.localhost"})
            return json.load(connection.getresponse())

    ask("fill")
    return {name: round(statistics.median(ask(name) for _ in range(3)), 1) for name in WORKLOADS}


def small_requests(port: int) -> dict[str, int]:
    times, end = [], time.monotonic() + 3
    with contextlib.closing(connect(port)) as connection:
        while time.monotonic() < end:
            times.append(get(connection, 0, "/small") * 1000)
            time.sleep(0.001)
    return {"median": round(statistics.median(times)), "p99": round(statistics.quantiles(times, n=100)[98])}


@contextlib.contextmanager
def large_values(port: int) -> Iterator[None]:
    is_over = threading.Event()

    def repeat() -> None:
        while not is_over.is_set():
            get(connection, 1, "/large")

    with contextlib.closing(connect(port)) as connection:
        get(connection, 1, "/large")
        (thread := threading.Thread(target=repeat)).start()
        try:
            yield
            if not thread.is_alive():
                raise ValueError("the neighbour's requests failed")
        finally:
            is_over.set()
            thread.join()


@contextlib.contextmanager
def wrangler_dev(wrangler: Path, project: Path) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    offline = {"WRANGLER_SEND_METRICS": "false", "CLOUDFLARE_CF_FETCH_ENABLED": "false"}
    environment = os.environ | offline | {"PATH": f"{PEERS}/node/bin:{os.environ['PATH']}"}
    command = [wrangler, "dev", "--ip", "127.0.0.1", "--port", str(port), "--inspector-port", "0"]
    with subprocess.Popen(command, cwd=project, env=environment, stdout=subprocess.PIPE, text=True) as child:
        try:
            if not any("Ready on" in line for line in child.stdout):
                raise ValueError("wrangler did not start")
            yield port
        finally:
            child.terminate()


if __name__ == "__main__":
    main()
