"""Checks the lab against what it models: the simulator against real runs, and a replayed log against a real server."""

import json
import math
import random
import statistics
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

import client
from figures import Figures
from launch import BOTH_CORES, ONE_CORE, folder_of, serving
from open_loop import Request, latencies_ms
from runtimes import HERE, ISOPROC

# A workload with more classes than this is compared as a whole.
MOST_CLASSES = 3
SECONDS = 30
# Two real runs of the same requests can differ by more than a prediction should, so both figures are medians.
ROUNDS = 3


@dataclass
class Tenant:
    label: str
    per_second: float
    # Each request takes from half of this to one and a half times as much.
    cpu_ms: float
    wait_ms: int = 0


@dataclass
class Setup:
    sched: str = "fair"
    cpus: str = ONE_CORE
    # By the tenant's number.
    weights: dict[int, int] = field(default_factory=dict)


# Together they take 70% of a core.
TENANTS = [Tenant("api", 100, 1.5), Tenant("shop", 40, 3, wait_ms=5), Tenant("search", 15, 15), Tenant("reports", 7, 30)]
# The log is recorded under the default setup.
RERUNS = {
    "Nothing": Setup(),
    "`--sched go`": Setup(sched="go"),
    "`reports` has weight 8": Setup(weights={3: 8}),
    "Two cores": Setup(cpus=BOTH_CORES),
}


def simulation() -> Figures:
    """Mean latency in milliseconds, by workload, class and preset. Both kinds of run have the same arrivals."""
    found: Figures = {}
    for workload in (line.split()[0] for line in lab("--list").splitlines()):
        for kind, options in (("real", []), ("simulated", ["--simulate"])):
            for contender in contenders(workload, "--procs=2", "--repeats=1", "--duration=1s", "--warmup=200ms", *options):
                classes = contender["classes"] if len(contender["classes"]) <= MOST_CLASSES else {"all": contender["overall"]}
                for name, metrics in classes.items():
                    found.setdefault(f"{workload}/{name}/{contender['name']}", {})[kind] = millis(metrics["latency_mean_ns"])
    return found


def replay() -> Figures:
    """Latency in milliseconds, by what was changed, tenant and percentile."""
    with folder_of(len(TENANTS), HERE / "tenants/work.mjs") as root:
        requests = schedule(steps_per_ms(root))
        rounds = [replay_and_rerun(root, requests) for _ in range(ROUNDS)]
    return {
        figure: {kind: statistics.median(found[figure][kind] for found in rounds) for kind in cells}
        for figure, cells in rounds[0].items()
    }


def replay_and_rerun(root: Path, requests: list[Request]) -> Figures:
    """Records one log, and compares its replay under each change with a new server that has the change."""
    found: Figures = {}
    recorded = root / "recorded.log"
    serve(root, Setup(), requests, recorded)
    for change, setup in RERUNS.items():
        weights = [f"--weight=t{tenant}={weight}" for tenant, weight in setup.weights.items()]
        [predicted] = contenders(recorded, "--simulate", f"--sched={setup.sched}", f"--procs={len(setup.cpus.split(','))}", *weights)
        rerun = serve(root, setup, requests, root / "rerun.log")
        parts = [("all", predicted["overall"], rerun)]
        for number, tenant in enumerate(TENANTS):
            own = [latency for request, latency in zip(requests, rerun) if request.tenant == number]
            parts.append((tenant.label, predicted["classes"][f"t{number}"], own))
        for label, metrics, latencies in parts:
            for percent in (50, 99):
                cells = {"predicted": millis(metrics[f"latency_p{percent}_ns"]), "measured": percentile(latencies, percent)}
                found[f"{change}/{label}/p{percent}"] = cells
    return found


def steps_per_ms(root: Path) -> float:
    """How fast this machine runs the tenants' loop."""
    steps = 10_000_000
    with serving("isoproc", root, ONE_CORE) as (port, _):
        connection = client.connect(port)
        return steps / min(client.get(connection, 0, f"/?steps={steps}") for _ in range(20))


def schedule(steps_per_ms: float) -> list[Request]:
    """Poisson arrivals, which are the same every time."""
    draws = random.Random(1)
    requests = []
    for number, tenant in enumerate(TENANTS):
        at = 0.0
        while (at := at + draws.expovariate(tenant.per_second)) < SECONDS:
            steps = round(tenant.cpu_ms * draws.uniform(0.5, 1.5) * steps_per_ms / 2) * 2
            requests.append(Request(at, number, f"/?steps={steps}&wait={tenant.wait_ms}"))
    return sorted(requests)


def serve(root: Path, setup: Setup, requests: list[Request], log: Path) -> list[float]:
    """Each request's latency on a new server, once that has warmed up. The log has only these requests."""
    for number in range(len(TENANTS)):
        (root / f"t{number}.toml").write_text(f"weight = {setup.weights.get(number, 1)}")
    with serving("isoproc", root, setup.cpus, ["--sched", setup.sched, "--access-log", log]) as (port, _):
        latencies_ms(port, [request for request in requests if request.at < 1.5])
        # Records are written a moment after their responses.
        time.sleep(0.2)
        log.write_text("")
        latencies = latencies_ms(port, requests)
        time.sleep(0.2)
    return latencies


def contenders(*arguments: Path | str) -> list[dict]:
    return json.loads(lab(*arguments, "--json"))["points"][0]["contenders"]


def lab(*arguments: Path | str) -> str:
    return subprocess.check_output([ISOPROC, "lab", *arguments], text=True, timeout=120)


def millis(metric: dict | None) -> float | str:
    """The lab gives no latency for a queue that grows without bound."""
    return float(f"{metric['median'] / 1e6:.4g}") if metric else "unstable"


def percentile(values: list[float], percent: float) -> float:
    return float(f"{sorted(values)[math.ceil(len(values) * percent / 100) - 1]:.4g}")


WORKLOADS = {"lab-simulation": simulation, "lab-replay": replay}
