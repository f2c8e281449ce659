"""Crowds of tenants that are each within their limits, and together want more than the server has."""

import itertools
import re
import resource
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from crew import Crew, expect
from server import Reply, Server

CEILING_MIB, DESCRIPTORS = 512, 1024
SETTINGS = f"""
server = {{ memory = "{CEILING_MIB}MiB" }}
limits = {{ cpu = "30s", wall = "10m", startup = "10m", background = "100%" }}
"""

# How many tenants keep what.
CROWDS = {
    "buffers": (12, "Buffer.alloc(6e7, 1)"),
    "heaps": (12, "Array.from({ length: 600 }, () => new Array(12_000).fill(0.5))"),
    "mappings": (24, "Array.from({ length: 1500 }, () => new ArrayBuffer(1024, { maxByteLength: 65536 }))"),
    "files": (24, "Array.from({ length: 60 }, () => fs.openSync('index.mjs'))"),
}

# How many idle tenants each get a request of 50 ms at the same moment.
BURST = 100
REPORT = """
const used = (start) => Object.values(process.cpuUsage(start)).reduce((sum, time) => sum + time);
export default { fetch() {
  for (const start = process.cpuUsage(); used(start) < 50_000; ) for (let n = 0; n < 2e4; n++) globalThis.x = n;
  return new Response();
} };
"""


def start(server: Server, crew: Crew) -> None:
    server.await_ports(crew)
    server.write("isoproc.toml", SETTINGS)
    server.write("counter/index.mjs", "let count = 0; export default { fetch: () => Response.json(++count) };")
    for kind, (count, kept) in CROWDS.items():
        handler = f"async fetch() {{ globalThis.kept ??= {kept}; await sleep(300); return new Response(); }}"
        imports = "import fs from 'node:fs'; import { setTimeout as sleep } from 'node:timers/promises';"
        for n in range(count):
            server.write(f"{kind}{n}/index.mjs", f"{imports} export default {{ {handler} }};")
    for n in range(BURST):
        server.write(f"report{n}/index.mjs", REPORT)
    # A reload reads the settings, so that they apply before the first crowd comes.
    expect(server.ask_admin("POST", "/tenants/counter/reload").status == 200, "the counter did not load")
    pid, counts = server.stats()["pid"], itertools.count(1)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))
    # The worker process sees the new limit only when it next works out its thresholds.
    time.sleep(2.5)
    crew.start(f"{server.name}: count", lambda _: ask_counter(server, next(counts)), 0.1)
    crew.start(f"{server.name}: crowd", lambda rng: send_crowd(server, pid, rng), 8)
    crew.start(f"{server.name}: burst", lambda _: send_burst(server), 20)


def ask_counter(server: Server, count: int) -> None:
    reply = server.get("counter", "/")
    expect(reply.body == b"%d" % count, f"the small tenant should have counted to {count}, and gave {reply}")


def send_crowd(server: Server, pid: int, rng: Random) -> str:
    kind, (count, _) = rng.choice(list(CROWDS.items()))
    with ThreadPoolExecutor(count) as pool:
        for reply in pool.map(lambda n: server.get(f"{kind}{n}", "/"), range(count)):
            expect(reply.status == 200 or is_shortage(reply), f"a tenant with {kind} gave {reply}")
    peak = int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) >> 10
    expect(peak < CEILING_MIB * 4 // 3, f"{server.name} reached {peak} MiB")
    return f"crowd: {kind}"


def send_burst(server: Server) -> None:
    with ThreadPoolExecutor(BURST) as pool:
        for reply in pool.map(lambda n: server.get(f"report{n}", "/"), range(BURST)):
            expect(reply.status == 200 or is_shortage(reply), f"a tenant in a burst gave {reply}")


def is_shortage(reply: Reply) -> bool:
    return reply.status == 503 and reply.headers["isoproc-limit"] in ("server.memory", "server.resources")
