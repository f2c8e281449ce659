"""Long trials of `isoproc serve`. Each returns its result in words, and stops at a request that fails.

All traffic stays on 127.0.0.1.
"""

import contextlib
import json
import os
import re
import signal
import statistics
import subprocess
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from client import connect, get
from launch import family
from runtimes import ISOPROC

HELLO = "export default { fetch: () => new Response('hello') };"


class Server:
    def __init__(self, root: Path, pid: int, port: int, admin: int) -> None:
        self.root, self.pid, self.port, self.admin = root, pid, port, admin

    def ask_admin(self, path: str, method: str = "GET") -> dict:
        request = urllib.request.Request(f"http://127.0.0.1:{self.admin}{path}", method=method)
        return json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))

    def total(self, field: str) -> int:
        """A line of /proc/PID/status, summed over the server's processes."""
        total = 0
        for pid in family(self.pid):
            with contextlib.suppress(OSError, IndexError):
                total += int(re.findall(rf"^{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text(), re.M)[0])
        return total

    def status(self, tenant: str) -> int:
        connection = connect(self.port)
        connection.request("GET", "/", headers={"Host": f"{tenant}.localhost"})
        return connection.getresponse().status


def write(root: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@contextlib.contextmanager
def serving(files: dict[str, str]) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        root, log = Path(folder), Path(folder) / ".log"
        write(root, files)
        command = [ISOPROC, "serve", root, "--listen", "0", "--admin", "0"]
        child = subprocess.Popen(command, stderr=log.open("w"))
        try:
            while len(ports := re.findall(r" on http://127.0.0.1:(\d+)\n", log.read_text())) < 2:
                if child.poll() is not None:
                    raise ValueError(f"the server did not start: {log.read_text()}")
                time.sleep(0.01)
            yield Server(root, child.pid, *map(int, ports))
        finally:
            while child.poll() is None:
                child.terminate()
                time.sleep(0.1)


@contextlib.contextmanager
def repeating(action: Callable[[], object], pause: float, clients: int = 1) -> Iterator[list]:
    """Collects what `action` returns, and raises what it raises."""
    results, done = [], threading.Event()

    def repeat() -> None:
        while not done.wait(pause):
            results.append(action())

    with ThreadPoolExecutor(clients) as pool:
        futures = [pool.submit(repeat) for _ in range(clients)]
        try:
            yield results
        finally:
            done.set()
        for future in futures:
            future.result()


def asking(server: Server, tenant: int) -> contextlib.AbstractContextManager[list]:
    own = threading.local()
    return repeating(lambda: get(own.__dict__.setdefault("connection", connect(server.port)), tenant), 0.001, 4)


def span(values: list[int]) -> str:
    return f"{min(values)} to {max(values)}" if min(values) < max(values) else str(values[0])


def tenants(count: int = 20_000) -> str:
    files = {f"t{n}/index.mjs": HELLO for n in range(count)} | {"isoproc.toml": "[server]\nmemory = '2GiB'"}
    with serving(files) as server, repeating(lambda: server.total("VmRSS"), 0.5) as sizes:
        connection, start = connect(server.port), time.monotonic()
        slowest = max(get(connection, tenant) for tenant in range(count))
        took, resident = time.monotonic() - start, len(server.ask_admin("/stats")["tenants"])
    return f"{took:.0f} s, the slowest answer {slowest:.0f} ms, a peak of {max(sizes) >> 10:,} MiB, and {resident:,} tenants resident at the end"


def redeploys(count: int = 1000) -> str:
    with serving({"t0/index.mjs": HELLO}) as server, asking(server, 0) as answers:
        sizes, versions = [], set()
        for number in range(count):
            write(server.root, {"t0/.next": f"export {{ default }} from './{number}.mjs';", f"t0/{number}.mjs": HELLO})
            (server.root / "t0/.next").rename(server.root / "t0/index.mjs")
            versions.add(server.ask_admin("/tenants/t0/reload", "POST")["version"])
            if (number + 1) % (count // 5) == 0:
                sizes.append(server.total("VmRSS") >> 10)
    return f"{span(sizes)} MiB throughout, over {len(versions):,} versions and {len(answers):,} requests"


def crashes(seconds: int = 60) -> str:
    crash = "export default { fetch: () => 'x'.repeat(2 ** 28).split('') };"
    with serving({"t0/index.mjs": HELLO, "bad/index.mjs": crash, "bad.toml": "memory = '1GiB'"}) as server:
        with asking(server, 0) as answers, repeating(lambda: server.status("bad"), 0.01, 2) as statuses:
            samples = [(time.sleep(seconds / 6), server.total("VmRSS") >> 10, server.total("Threads"))[1:] for _ in range(6)]
        stats = server.ask_admin("/stats")
    sizes, threads = map(list, zip(*samples))
    return (
        f"{len(statuses):,} requests, {stats['strikes']['bad']} strikes, replacements of the main worker: {stats['worker_restarts']}; "
        f"{span(sizes)} MiB and {span(threads)} threads; the neighbour's slowest answer {max(answers):.0f} ms"
    )


def kills(count: int = 9) -> str:
    with serving({"t0/index.mjs": HELLO}) as server:
        times = []
        for _ in range(count):
            time.sleep(0.5)
            os.kill(server.ask_admin("/stats")["pid"], signal.SIGKILL)
            start = time.perf_counter()
            time.sleep(0.005)
            get(connect(server.port), 0)
            times.append((time.perf_counter() - start) * 1000)
    return f"An answer after {statistics.median(times):.0f} ms, and {max(times):.0f} at worst of {count}"


def weights(seconds: int = 8) -> str:
    """The work is counted by the tenants themselves."""
    tenant = """import { Worker } from 'node:worker_threads';
        const done = new Int32Array(new SharedArrayBuffer(4));
        const spin = `const done = require('node:worker_threads').workerData;
          const work = () => { let x = 1; for (let n = 0; n < 1e5; n++) x = (Math.imul(x, 31) + n) | 0; return x; };
          for (;;) Atomics.add(done, 0, work() === 0 ? 2 : 1);`;
        for (let n = 0; n < process.env.WORKERS; n++) new Worker(spin, { eval: true, workerData: done });
        export default { fetch: () => Response.json(Atomics.load(done, 0)) };"""
    ratios = []
    for workers in (2, 8):
        settings = f"limits.background = '9999%'\ntenants.a.env.WORKERS = '{workers}'\ntenants.b = {{ weight = 3, env.WORKERS = '2' }}"
        with serving({"a/index.mjs": tenant, "b/index.mjs": tenant, "isoproc.toml": settings}) as server:
            counts = []
            for pause in (5, seconds, 0):
                connections = {name: connect(server.port) for name in "ab"}
                for name, connection in connections.items():
                    connection.request("GET", "/", headers={"Host": f"{name}.localhost"})
                counts.append([int(connection.getresponse().read()) for connection in connections.values()])
                time.sleep(pause)
        ratios.append(f"1 to {(counts[2][1] - counts[1][1]) / (counts[2][0] - counts[1][0]):.2f} when the first has {workers} workers")
    return ", and ".join(ratios)


TRIALS: dict[str, Callable[[], str]] = {trial.__name__: trial for trial in (tenants, redeploys, crashes, kills, weights)}
