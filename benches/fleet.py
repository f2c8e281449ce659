#!/usr/bin/env python3
"""Measures what a fleet's work costs its database: PostgreSQL's CPU time for each operation, and how long deploys and
a new instance take. The database is in $TMPDIR, which must be on a disk for writes to mean anything."""

import argparse
import concurrent.futures
import contextlib
import http.client
import io
import json
import os
import re
import shutil
import socket
import statistics
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOKEN = "bench"
NOBODY = {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}

APP = """export default {
  async fetch(request, { KV }) {
    const [, call, count] = new URL(request.url).pathname.split('/');
    for (let done = 0; done < count; done++) await KV[call](`key-${done % 1000}`, call === 'put' ? 'v'.repeat(100) : 'text');
    return new Response('WORD');
  },
  scheduled() {},
};"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=HERE.parent / "target/release/isoproc")
    parser.add_argument("--tenants", type=int, default=5000)
    options = parser.parse_args()
    names = [f"t{number}" for number in range(options.tenants)]
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        root = Path(folder)
        url, database = stack.enter_context(postgres(root))
        start = lambda name: stack.enter_context(instance(options.binary, root / name, url))
        first, second = start("first"), start("second")

        def report(what: str, count: float, work: Callable[[], object]) -> None:
            began, cpu = time.monotonic(), cpu_seconds(database)
            work()
            wall, cpu = time.monotonic() - began, cpu_seconds(database) - cpu
            print(f"{what}: {cpu / count * 1e6:.0f} µs of the database's CPU, {wall / count * 1e6:.0f} µs", flush=True)

        deploy(first, "t0", "first")
        report("a second of an idle instance", 40, lambda: time.sleep(20))
        report("put, one at a time", 5000, lambda: ask(first["port"], "GET", "/put/5000", "t0"))
        report("get, one at a time", 20000, lambda: ask(first["port"], "GET", "/get/20000", "t0"))

        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda name: deploy(first, name, "first"), names))
            await_word(second, names[-1], "first")
            puts = lambda name: ask(first["port"], "GET", "/put/1000", name)
            report("put, by 8 tenants at once", 8000, lambda: list(pool.map(puts, names[:8])))
        delays = []

        def deploy_and_wait() -> None:
            for number in range(20):
                time.sleep(0.013 * number)
                deploy(first, "t0", f"v{number}")
                began = time.monotonic()
                await_word(second, "t0", f"v{number}")
                delays.append(time.monotonic() - began)

        report(f"a deploy among {len(names)} tenants, followed by 2 instances", 20, deploy_and_wait)
        print(f"  live on the other instance after {statistics.median(delays):.2f} s, and at most {max(delays):.2f} s")
        run = lambda: [ask(first["admin"], "POST", "/tenants/t0/scheduled?cron=x") for _ in range(2000)]
        report("a run's claim and its end", 2000, run)

        def use_500() -> None:
            for _ in range(10):
                for name in names[:500]:
                    ask(first["port"], "GET", "/", name)
                ask(first["admin"], "GET", "/tenants/t0/usage?to=2000-01-01")

        report("a tenant's usage saved", 10 * len(names[:500]), use_500)
        report(f"a new instance's start, with {len(names)} tenants", 1, lambda: await_word(start("third"), names[-1], "first"))


def ask(port: int, method: str, path: str, tenant: str = "admin", body: bytes | None = None) -> str:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=300)) as connection:
        connection.request(method, path, body, {"Host": f"{tenant}.localhost", "Authorization": f"Bearer {TOKEN}"})
        response = connection.getresponse()
        text = response.read().decode()
        if response.status not in (200, 404):
            raise ValueError(f"{path}: {response.status} {text}")
        return text


def deploy(server: dict[str, int], name: str, word: str) -> None:
    files = {"index.mjs": APP.replace("WORD", word), "wrangler.json": json.dumps({"kv_namespaces": [{"binding": "KV"}]})}
    with tarfile.open(fileobj=(body := io.BytesIO()), mode="w") as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    ask(server["admin"], "PUT", f"/client/v4/accounts/any/workers/scripts/{name}/folder", body=body.getvalue())


def await_word(server: dict[str, int], name: str, word: str) -> None:
    end = time.monotonic() + 120
    while ask(server["port"], "GET", "/", name) != word:
        if time.monotonic() > end:
            raise TimeoutError(f"{name} never said {word}")
        time.sleep(0.005)


def cpu_seconds(parent: int) -> float:
    """The CPU time of the database's processes that are alive."""
    children = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
    return sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in [parent, *children]) / 1e9


@contextlib.contextmanager
def running(command: list[object], **options: object) -> Iterator[subprocess.Popen]:
    with subprocess.Popen(list(map(str, command)), **options) as child:
        try:
            yield child
        finally:
            child.terminate()


@contextlib.contextmanager
def postgres(root: Path) -> Iterator[tuple[str, int]]:
    root.chmod(0o777)
    tools = Path(shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))).resolve().parent
    quiet = {"cwd": root, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **NOBODY}
    subprocess.run([tools / "initdb", "-D", "data", "-U", "bench", "-E", "UTF8"], check=True, **quiet)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # Autovacuum's processes are short-lived, and so would not be counted fairly.
    with running([tools / "postgres", "-D", "data", "-k", root, "-p", port, "-c", "autovacuum=off"], **quiet) as child:
        time.sleep(2)
        yield f"postgres://bench@127.0.0.1:{port}/postgres", child.pid


@contextlib.contextmanager
def instance(binary: Path, folder: Path, url: str) -> Iterator[dict[str, int]]:
    folder.mkdir()
    (folder / "isoproc.toml").write_text(f"server.store = '{url}'\nlimits = {{ cpu = '1m', wall = '5m' }}")
    log = folder / ".log"
    command = [binary, "serve", folder, "--listen", "0", "--admin", "0"]
    with log.open("w") as output, running(command, stderr=output, env=os.environ | {"ISOPROC_ADMIN_TOKEN": TOKEN}) as child:
        while not (ports := re.search(r"listening on .*:(\d+)\n.*admin on .*:(\d+)\n", log.read_text())):
            if child.poll() is not None:
                raise ValueError(log.read_text())
            time.sleep(0.01)
        yield {"port": int(ports[1]), "admin": int(ports[2])}


if __name__ == "__main__":
    main()
