"""Which figures are published, in what order, and in what words."""

from dataclasses import dataclass

from figures import Cell, Record
from scaling import SIZES
from schedulers import PROCS

NAMES = {"workerd": "workerd", "node": "Node", "deno": "Deno", "bun": "Bun", "piscina": "Piscina", "tokio": "Tokio", "go": "Go", "isoproc": "isoproc"}
GROWTH = {"start_ms": ("Starting each", "ms"), "rss_kib": ("Memory for each", "KiB"), "trip_us": ("A round trip to one", "µs")}
OPERATIONS = {"spawn_ns": "Spawn and join", "yield_ns": "Yield", "ring_ns": "A hop round a ring"}

# For each table, its rows' workload, figure, label and unit.
TABLES = {
    "runtimes": [
        ("idle-workers", "start_ms", "Starting a worker", "ms"),
        ("idle-workers", "rss_kib", "An idle worker's resident memory", "KiB"),
        ("churn", "cycle_ms", "Starting, asking and ending a worker", "ms"),
        ("ring", "hop_us", "A message's hop in a ring of 64 workers", "µs"),
        ("fanout", "task_us", "A tiny task, by `go` or by Piscina", "µs"),
        ("short-turns", "handler_us", "A brief handler between idle spells", "µs"),
        ("compute", "compute_ms", "16 workers computing at once", "ms"),
        ("startup", "startup_ms", "Running a one-line script", "ms"),
    ],
    "serving": [
        ("hello", "request_us", "A request to the only tenant", "µs"),
        ("many-tenants", "request_us", "A request among 500 tenants", "µs"),
        ("many-tenants", "cold_ms", "A tenant's cold start", "ms"),
        ("many-tenants", "pss_kib", "A tenant's memory", "KiB"),
        ("noisy", "light_p50_ms", "A light tenant's median latency", "ms"),
        ("noisy", "light_p99_ms", "A light tenant's 99th percentile", "ms"),
        ("noisy", "ms_per_spin", "A busy tenant's request", "ms"),
        ("burst", "light_worst_ms", "A light tenant's slowest request", "ms"),
        ("burst", "heavy_mean_ms", "A heavy request's mean", "ms"),
    ],
    "scaling": [("scaling", f"{figure}/{size}", f"{label} of {size:,} workers", unit) for figure, (label, unit) in GROWTH.items() for size in SIZES],
    "endurance": [
        ("tenants", "result", "20,000 tenants, asked in turn under a ceiling of 2 GiB", ""),
        ("redeploys", "result", "1,000 redeploys under load", ""),
        ("crashes", "result", "A tenant that crashes V8 on every request for a minute", ""),
        ("kills", "result", "`kill -9` of the worker process", ""),
        ("weights", "result", "Work done at weights 1 and 3", ""),
    ],
    "schedulers": [
        ("schedulers", f"{figure}/{procs}", f"{label} on {procs} processor{'s' * (procs > 1)}", "ns")
        for figure, label in OPERATIONS.items()
        for procs in PROCS
    ],
    "parallel": [
        ("parallel-tasks", "speedup", "The speed of CPU-bound tasks on two processors, over that on one", ""),
        ("parallel-tasks", "channel_us", "A number's hop between two isolates by channel", "µs"),
        ("parallel-tasks", "port_us", "The same by `postMessage`", "µs"),
        ("parallel-tasks", "awaited_port_us", "The same by `postMessage`, if the answer is awaited", "µs"),
        ("million-tasks", "peak_mib", "Peak resident memory of a million calls of `go` in one `Promise.all`", "MiB"),
    ],
}


@dataclass
class Row:
    workload: str
    label: str
    unit: str
    route: str
    cells: dict[str, Cell]


def rows(table: str, records: list[Record]) -> list[Row]:
    """Each figure that has been measured, once for each route."""
    return [
        Row(workload, label, unit, record.route, record.figures[figure])
        for workload, figure, label, unit in TABLES[table]
        for record in records
        if record.workload == workload and figure in record.figures
    ]


def times(lead: float) -> str:
    return f"{lead:.2f}x" if lead < 1.095 else f"{lead:.1f}x"


def is_loss(lead: float) -> bool:
    return round(lead, 2) < 1
