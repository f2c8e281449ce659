"""The workloads that measure the server itself, with tenants that do next to nothing or only compute."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from client import connect, get, request_us
from launch import BOTH_CORES, ONE_CORE, pss_kib, server
from sockets import websockets


def hello(runtime: str) -> dict[str, float]:
    with server(runtime, 1, ONE_CORE) as (port, _):
        return {"request_us": request_us(port, 1)}


def hello_two_cores(runtime: str, count: int = 4) -> dict[str, float]:
    with server(runtime, count, BOTH_CORES) as (port, _):
        return {"request_us": request_us(port, count, cpus=BOTH_CORES)}


def first_request(runtime: str, count: int = 30) -> dict[str, float]:
    """The latency of a tenant's first request, on a server that has answered another tenant and is idle."""
    with server(runtime, count + 1, BOTH_CORES) as (port, _):
        connection = connect(port)
        get(connection, 0)
        waits = []
        for tenant in range(1, count + 1):
            time.sleep(0.1)
            waits.append(get(connection, tenant))
        return {"latency_ms": statistics.median(waits)}


def many_tenants(runtime: str, count: int = 500) -> dict[str, float]:
    start = time.perf_counter()
    with server(runtime, count, ONE_CORE) as (port, pid):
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
    with server(runtime, count + 1, BOTH_CORES) as (port, _), ThreadPoolExecutor(count) as pool:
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
    with server(runtime, hogs + 1, BOTH_CORES) as (port, _):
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
    "hello-two-cores": (hello_two_cores, ["node", "deno", "bun"]),
    "first-request": (first_request, ["node"]),
    "many-tenants": (many_tenants, ["workerd", "node"]),
    "websockets": (websockets, ["workerd", "deno", "bun"]),
    "noisy": (noisy, ["workerd", "node"]),
    "burst": (burst, ["node"]),
}
