"""The workloads that serve what people deploy: an application built on popular libraries, a proxy and static files."""

import random
import tempfile
import time
from pathlib import Path

from client import connect, get, request_us
from launch import BOTH_CORES, ONE_CORE, OTHER_CORE, folder_of, pss_kib, server, serving
from race import Sample
from runtimes import HERE, PEERS

# `install-peers` makes this from tenants/shop.mjs.
SHOP = PEERS / "shop.bundle.mjs"
ROUTES = {"api_us": "/api?sort=price&page=2", "page_us": "/page"}
FILE_SIZES = {"small": 4 << 10, "large": 1 << 20}
IDLE_SECONDS = 15


def app(runtime: str) -> Sample:
    with server(runtime, 1, ONE_CORE, SHOP) as (port, _):
        return {figure: request_us(port, 1, path) for figure, path in ROUTES.items()}


def app_two_cores(runtime: str, count: int = 4) -> Sample:
    with server(runtime, count, BOTH_CORES, SHOP) as (port, _):
        return {figure: request_us(port, count, path, BOTH_CORES, warming_seconds=5) for figure, path in ROUTES.items()}


def many_apps(runtime: str, count: int = 100) -> Sample:
    def start_ms(port: int, launched: float) -> float:
        """From launching the server until each tenant has rendered a page, for each tenant."""
        connection = connect(port)
        for tenant in range(count):
            get(connection, tenant, "/page")
        return (time.perf_counter() - launched) * 1000 / count

    with folder_of(count, SHOP) as root:
        launched = time.perf_counter()
        with serving(runtime, root, ONE_CORE) as (port, pid):
            sample = {"cold_ms": start_ms(port, launched)}
            time.sleep(IDLE_SECONDS)
            sample["idle_pss_kib"] = pss_kib(pid) / count
            sample["page_us"] = request_us(port, count, "/page")
            sample["busy_pss_kib"] = pss_kib(pid) / count
        launched = time.perf_counter()
        with serving(runtime, root, ONE_CORE) as (port, _):
            return sample | {"restart_ms": start_ms(port, launched)}


def proxy(runtime: str) -> Sample:
    with server("bun", 1, OTHER_CORE) as (upstream, _), server(runtime, 1, ONE_CORE, HERE / "tenants/proxy.mjs") as (port, _):
        return {"request_us": request_us(port, 1, f"/{upstream}")}


def static_files(runtime: str) -> Sample:
    with tempfile.TemporaryDirectory() as folder:
        site = Path(folder) / "t0"
        site.mkdir()
        (site / "index.html").write_text("hello")
        for name, size in FILE_SIZES.items():
            (site / f"{name}.png").write_bytes(random.randbytes(size))
        with serving(runtime, Path(folder), ONE_CORE) as (port, _):
            return {f"{name}_us": request_us(port, 1, f"/{name}.png") for name in FILE_SIZES}


WORKLOADS = {
    "app": (app, ["workerd", "deno", "bun"]),
    "app-two-cores": (app_two_cores, ["deno", "bun"]),
    "many-apps": (many_apps, ["workerd"]),
    "proxy": (proxy, ["workerd", "deno", "bun"]),
    "static-files": (static_files, ["nginx"]),
}
