"""Calls between tenants, beside workerd's service bindings, on both cores.

Each runtime has one caller and one callee for each core: isoproc by `isolates = 2`, and workerd, which has one thread,
by two processes that share the port.
"""

import contextlib
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from client import connect, get, request_us
from launch import BOTH_CORES, serving
from runtimes import HERE, PEERS

# How many calls the paths of tenants/caller.mjs make that show the cost of a call alone.
BATCH = 20

SETTINGS = """isolates = 2
[tenants.t0]
permissions.call = ["prices"]
services = [{ binding = "PRICES", service = "prices" }]
"""

WORKERD_CONFIG = """using W = import "/workerd/workerd.capnp";
const config :W.Config = (
  services = [
    (name = "t0", worker = (modules = [(name = "index.mjs", esModule = embed "t0/index.mjs")],
      compatibilityDate = "2026-01-01", bindings = [(name = "PRICES", service = "prices")])),
    (name = "prices", worker = (modules = [(name = "index.mjs", esModule = embed "prices/index.mjs")],
      compatibilityDate = "2026-01-01"))],
  sockets = [(name = "http", http = (), service = "t0")]);"""


def service_calls(runtime: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for tenant, code in ("t0", "caller.mjs"), ("prices", "callee.mjs"):
            (root / tenant).mkdir()
            (root / tenant / "index.mjs").write_text((HERE / "tenants" / code).read_text())
        (root / "isoproc.toml").write_text(SETTINGS)
        with two_workerds(root) if runtime == "workerd" else serving(runtime, root, BOTH_CORES) as (port, _):
            get(connect(port), 0)

            def cost(path: str) -> float:
                return request_us(port, 1, path, BOTH_CORES, warming_seconds=1)

            return {
                "request_us": cost("/"),
                "fetch_us": cost(f"/fetch/{BATCH}") / BATCH,
                "method_us": cost(f"/method/{BATCH}") / BATCH,
            }


@contextlib.contextmanager
def two_workerds(root: Path) -> Iterator[tuple[int, None]]:
    """Yields the port. Each process has a socket of its own, so that the kernel divides the connections evenly."""
    (root / "config.capnp").write_text(WORKERD_CONFIG)
    workerd = PEERS / "node_modules/@cloudflare/workerd-linux-64/bin/workerd"
    port = 0
    with contextlib.ExitStack() as stack:
        for _ in range(2):
            listener = stack.enter_context(socket.create_server(("127.0.0.1", port), reuse_port=True))
            port, fd = listener.getsockname()[1], listener.fileno()
            command = ["taskset", "-c", BOTH_CORES, workerd, "serve", root / "config.capnp", f"--socket-fd=http={fd}"]
            child = stack.enter_context(subprocess.Popen(command, pass_fds=[fd], stderr=subprocess.DEVNULL))
            stack.callback(child.kill)
        yield port, None


WORKLOADS = {"service-calls": (service_calls, ["workerd"])}
