"""The workloads that run what people run from a shell: tools on a small project, and batches of work on a pool."""

import json
import statistics
import tempfile
import time
from functools import partial

from race import Sample
from runtimes import HERE, PEERS, output

# `install-peers` copies the folder `tools` here, and installs its packages.
PROJECT = PEERS / "tools"
LATER_RUNS = 3


def tool(script: str, arguments: list[str], runtime: str) -> Sample:
    """Wall time, first with empty code caches and then with what that run has left in them."""
    with tempfile.TemporaryDirectory() as caches:
        times = []
        for _ in range(1 + LATER_RUNS):
            start = time.perf_counter()
            output(runtime, PROJECT / "node_modules" / script, *arguments, caches=caches, folder=PROJECT)
            times.append((time.perf_counter() - start) * 1000)
    return {"later_ms": statistics.median(times[1:]), "first_ms": times[0]}


def pool_jobs(runtime: str) -> Sample:
    minify, search = (json.loads(output(runtime, HERE / "workloads/pool-jobs.mjs", job)) for job in ("minify", "search"))
    return minify | search


WORKLOADS = {
    "tsc": (partial(tool, "typescript/bin/tsc", ["--project", "."]), ["node"]),
    "eslint": (partial(tool, "eslint/bin/eslint.js", ["src"]), ["node"]),
    "pool-jobs": (pool_jobs, ["node"]),
}
