"""The workloads that run unchanged on isoproc and on other runtimes. Every figure is a cost."""

import json
import statistics
import tempfile
import time

from race import Sample
from runtimes import HERE, output

SCRIPTS = HERE / "workloads"
WORKLOADS = ["idle-workers", "churn", "ring", "fanout", "short-turns", "compute", "startup", "everyday"]
PEERS_OF = {name: ["node", "deno", "bun"] for name in WORKLOADS}
# Piscina does not start on Deno.
PEERS_OF["fanout"].remove("deno")
# With another engine, the figure would measure its compiler and not the time-slicing.
PEERS_OF["compute"].remove("bun")


def measure(workload: str, runtime: str) -> Sample:
    return startup(runtime) if workload == "startup" else json.loads(output(runtime, SCRIPTS / f"{workload}.mjs"))


def startup(runtime: str) -> Sample:
    with tempfile.NamedTemporaryFile("w", suffix=".mjs") as file:
        file.write("console.log(6 * 7)")
        file.flush()
        times = []
        for _ in range(15):
            start = time.perf_counter()
            if output(runtime, file.name) != b"42\n":
                raise ValueError("wrong output")
            times.append(time.perf_counter() - start)
    return {"startup_ms": statistics.median(times) * 1000}
