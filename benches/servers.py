"""The workloads that put load on a server. They need wrk, and all traffic stays on 127.0.0.1."""

import contextlib
import http.client
import os
import re
import shutil
import signal
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from runtimes import COMMANDS, HERE, ISOPROC, PEERS


def workerd_config(root: Path, names: list[str], port: int) -> str:
    def service(name: str, file: str, extra: str = "") -> str:
        files = sorted({root / file, *(root / name).glob("*.mjs")})
        modules = ", ".join(f'(name = "{f.name}", esModule = embed "{f.relative_to(root)}")' for f in files)
        return f'(name = "{name}", worker = (modules = [{modules}], compatibilityDate = "2026-01-01"{extra}))'

    services = [service(name, f"{name}/index.mjs") for name in names]
    if len(names) > 1:
        bindings = ", ".join(f'(name = "{name}", service = "{name}")' for name in names)
        services.append(service("router", "router.mjs", f", bindings = [{bindings}]"))
    front = "router" if len(names) > 1 else names[0]
    return f"""using W = import "/workerd/workerd.capnp";
const config :W.Config = (services = [{", ".join(services)}],
  sockets = [(name = "http", address = "127.0.0.1:{port}", http = (), service = "{front}")]);"""


def server_command(runtime: str, root: Path, names: list[str], port: int) -> list[str]:
    first = str(root / names[0] / "index.mjs")
    if runtime == "isoproc":
        return [ISOPROC, "serve", str(root), "--listen", f"127.0.0.1:{port}"]
    if runtime == "node":
        return [*COMMANDS["node"], str(HERE / "tenants/node-server.mjs"), str(port)]
    if runtime == "deno":
        return [COMMANDS["deno"][0], "serve", "--no-config", "--host", "127.0.0.1", "--port", str(port), first]
    if runtime == "bun":
        serve = f"Bun.serve({{hostname: '127.0.0.1', port: {port}, ...(await import('{first}')).default}})"
        return [*COMMANDS["bun"], "-e", serve]
    (root / "router.mjs").write_text("export default { fetch: (r, env) => env[r.headers.get('host').split('.')[0]].fetch(r) }")
    (root / "config.capnp").write_text(workerd_config(root, names, port))
    return [f"{PEERS}/node_modules/@cloudflare/workerd-linux-64/bin/workerd", "serve", str(root / "config.capnp")]


def family(pid: int) -> list[int]:
    """A process and all its descendants."""
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, check=False).stdout.split()
    return [pid, *(member for child in children for member in family(int(child)))]


@contextlib.contextmanager
def server(runtime: str, tenants: int, cpus: str) -> Iterator[tuple[int, int]]:
    """Yields the port and process id of a server for tenants t0, t1, ..., routed by Host."""
    with tempfile.TemporaryDirectory() as folder:
        root, names = Path(folder), [f"t{n}" for n in range(tenants)]
        for name in names:
            (root / name).mkdir()
            shutil.copyfile(HERE / "tenants/tenant.mjs", root / name / "index.mjs")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = ["taskset", "-c", cpus, *server_command(runtime, root, names, port)]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)
        try:
            deadline = time.monotonic() + 60
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                if child.poll() is not None or time.monotonic() > deadline:
                    raise ValueError("the server did not start")
                time.sleep(0.01)
            yield port, child.pid
        finally:
            for pid in family(child.pid):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            child.wait()


def get(connection: http.client.HTTPConnection, tenant: int, path: str = "/") -> float:
    """Milliseconds that one successful request took."""
    start = time.perf_counter()
    connection.request("GET", path, headers={"Host": f"t{tenant}.localhost"})
    response = connection.getresponse()
    body = response.read()
    if response.status != 200 or (path == "/" and body != b"hello"):
        raise ValueError(f"status {response.status}")
    return (time.perf_counter() - start) * 1000


def connect(port: int) -> http.client.HTTPConnection:
    return http.client.HTTPConnection("127.0.0.1", port, timeout=60)


def pss_kib(root: int) -> int:
    rollups = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in family(root))
    return sum(map(int, re.findall(r"^Pss:\s+(\d+)", rollups, re.M)))


def request_us(port: int, tenants: int) -> float:
    """Microseconds per request at saturation, with wrk on the core that the server does not use."""
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as lua:
        lua.write(f"""local all, n = {{}}, 0
init = function() for t = 0, {tenants - 1} do all[t] = wrk.format("GET", "/", {{Host = "t" .. t .. ".localhost"}}) end end
request = function() n = (n + 1) % {tenants}; return all[n] end""")
        lua.flush()
        for seconds in (2, 4):  # The first pass warms up.
            wrk = ["taskset", "-c", "1", "wrk", "-t1", "-c64", f"-d{seconds}s", "-s", lua.name, f"http://127.0.0.1:{port}"]
            report = subprocess.check_output(wrk, text=True)
    if "Non-2xx" in report or "Socket errors" in report:
        raise ValueError("requests failed")
    return 1e6 / float(report.split("Requests/sec:")[1].split()[0])


def hello(runtime: str) -> dict[str, float]:
    with server(runtime, 1, "0") as (port, _):
        return {"request_us": request_us(port, 1)}


def many_tenants(runtime: str, count: int = 500) -> dict[str, float]:
    start = time.perf_counter()
    with server(runtime, count, "0") as (port, pid):
        connection = connect(port)
        for tenant in range(count):
            get(connection, tenant)
        return {
            "cold_ms": (time.perf_counter() - start) * 1000 / count,
            "pss_kib": pss_kib(pid) / count,
            "request_us": request_us(port, count),
        }


def burst(runtime: str, count: int = 128) -> dict[str, float]:
    """Latency of a light tenant when many idle ones each get a heavy request at the same moment."""
    with server(runtime, count + 1, "0,1") as (port, _), ThreadPoolExecutor(count) as pool:
        light, *others = connections = [connect(port) for _ in range(count + 1)]
        # The first round loads the tenants, and takes so long that some servers close the idle connections.
        for _ in range(2):
            for tenant, connection in enumerate(connections):
                connection.close()
                get(connection, tenant)
        heavy = [pool.submit(get, connection, tenant, "/spin") for tenant, connection in enumerate(others, 1)]
        waits = []
        while not all(request.done() for request in heavy):
            waits.append(get(light, 0))
            time.sleep(0.005)
        return {"light_worst_ms": max(waits), "heavy_mean_ms": statistics.mean(request.result() for request in heavy)}


def noisy(runtime: str, hogs: int = 16) -> dict[str, float]:
    """Latency of a light tenant while other tenants keep both cores busy."""
    with server(runtime, hogs + 1, "0,1") as (port, _):
        connection = connect(port)
        for tenant in range(hogs + 1):
            get(connection, tenant)
        end = time.monotonic() + 6

        def hog(tenant: int) -> int:
            own, done = connect(port), 0
            while time.monotonic() < end:
                get(own, tenant, "/spin")
                done += 1
            return done

        start = time.perf_counter()
        with ThreadPoolExecutor(hogs) as pool:
            counts = pool.map(hog, range(1, hogs + 1))
            time.sleep(0.5)
            light = []
            while time.monotonic() < end:
                light.append(get(connection, 0))
                time.sleep(0.005)
            spins = list(counts)
        if min(spins) * 3 < max(spins):
            raise ValueError(f"the hogs were served unevenly: {spins}")
        light.sort()
        return {
            "light_p50_ms": light[len(light) // 2],
            "light_p99_ms": light[len(light) * 99 // 100],
            "ms_per_spin": (time.perf_counter() - start) * 1000 / sum(spins),
        }


WORKLOADS = {
    "hello": (hello, ["workerd", "node", "deno", "bun"]),
    "many-tenants": (many_tenants, ["workerd", "node"]),
    "noisy": (noisy, ["workerd", "node"]),
    "burst": (burst, ["node"]),
}
