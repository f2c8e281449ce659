"""Which figures are published, in what order, and in what words."""

from dataclasses import dataclass

from figures import Cell, Record
from scaling import SIZES
from schedulers import PROCS

NAMES = {"workerd": "workerd", "node": "Node", "deno": "Deno", "bun": "Bun", "nginx": "nginx", "piscina": "Piscina", "tokio": "Tokio", "go": "Go", "isoproc": "isoproc"}
GROWTH = {"start_ms": ("Starting each", "ms"), "rss_kib": ("Memory for each", "KiB"), "trip_us": ("A round trip to one", "µs")}
OPERATIONS = {"spawn_ns": "Spawn and join", "yield_ns": "Yield", "ring_ns": "A hop round a ring"}
EVERYDAY = {
    "url": "Parsing a URL and reading a parameter",
    "headers": "Making and listing `Headers`",
    "request_json": "Making a `Request` and reading its JSON",
    "response_json": "`Response.json`, read as bytes",
    "text_coding": "Text to UTF-8 and back",
    "base64": "`btoa`, `atob` and a Buffer in base64",
    "uuid": "`crypto.randomUUID`",
    "hmac": "An HMAC by Web Crypto",
    "sha256": "SHA-256 by `node:crypto`",
    "gzip": "`gzipSync`",
    "clone": "`structuredClone`",
    "web_stream": "50 chunks through a `TransformStream`",
    "node_stream": "50 chunks through `pipeline`",
    "multipart": "A form with a file of 64 KiB, and back",
    "abort": "An `AbortController` with a listener",
    "timer": "Setting and clearing a timer",
    "context": "`AsyncLocalStorage` across an `await`",
    "emit": "`emit` to one listener",
    "read_file": "`stat` and `readFile`",
    "fetch": "`fetch` from a server in the same process",
    "node_http": "The same by `node:http`",
}

# For each table, its rows' workload, figure, label and unit.
TABLES = {
    "apps": [
        ("app", "api_us", "An API call, with a token and a schema", "µs"),
        ("app", "page_us", "A page rendered by React", "µs"),
        ("app-two-cores", "api_us", "That API call, on both cores", "µs"),
        ("app-two-cores", "page_us", "That page, on both cores", "µs"),
        ("many-apps", "page_us", "A page, among 100 apps", "µs"),
        ("many-apps", "cold_ms", "An app's first start", "ms"),
        ("many-apps", "restart_ms", "An app's start after a restart", "ms"),
        ("many-apps", "idle_pss_kib", "An idle app's memory", "KiB"),
        ("many-apps", "busy_pss_kib", "A busy app's memory", "KiB"),
        ("proxy", "request_us", "A request passed on by `fetch`", "µs"),
        ("static-files", "small_us", "A static file of 4 KiB", "µs"),
        ("static-files", "large_us", "A static file of 1 MiB", "µs"),
    ],
    "programs": [
        ("tsc", "later_ms", "`tsc` on a small project", "ms"),
        ("tsc", "first_ms", "The first run of `tsc`", "ms"),
        ("eslint", "later_ms", "ESLint on a small project", "ms"),
        ("eslint", "first_ms", "The first run of ESLint", "ms"),
        ("test-files", "wall_ms", "`--test` on 200 small files", "ms"),
        ("pool-jobs", "minify_ms", "Minifying a package on a pool", "ms"),
        ("pool-jobs", "minify_peak_mib", "Peak memory while minifying", "MiB"),
        ("pool-jobs", "search_ms", "Long searches on a pool", "ms"),
        ("pool-jobs", "search_peak_mib", "Peak memory while searching", "MiB"),
    ],
    "everyday": [("everyday", f"{name}_us", label, "µs") for name, label in EVERYDAY.items()],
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
        ("hello-two-cores", "request_us", "A request among 4 tenants, on both cores", "µs"),
        ("first-request", "latency_ms", "A small tenant's first request", "ms"),
        ("many-tenants", "request_us", "A request among 500 tenants", "µs"),
        ("many-tenants", "cold_ms", "A tenant's cold start", "ms"),
        ("many-tenants", "pss_kib", "A tenant's memory", "KiB"),
        ("websockets", "echo_us", "A WebSocket's echo, in CPU time", "µs"),
        ("websockets", "early_echo_us", "The same, among a tenant's first 200", "µs"),
        ("websockets", "trip_us", "A WebSocket's round trip", "µs"),
        ("websockets", "pss_kib", "An idle WebSocket's memory", "KiB"),
        ("noisy", "light_p50_ms", "A light tenant's median, beside 16 busy ones", "ms"),
        ("noisy", "light_p99_ms", "A light tenant's 99th percentile", "ms"),
        ("noisy", "ms_per_spin", "A busy tenant's request", "ms"),
        ("burst", "light_worst_ms", "A light tenant's slowest request", "ms"),
        ("burst", "heavy_mean_ms", "A heavy request's mean", "ms"),
        ("service-calls", "request_us", "A request passed on through a service binding, on both cores", "µs"),
        ("service-calls", "fetch_us", "A service binding's `fetch`, on both cores", "µs"),
        ("service-calls", "method_us", "A call of another tenant's method, on both cores", "µs"),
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

# The README's rows, by workload and figure. They are fixed, so that a loss shows there as a lead does.
HEADLINES = [
    ("app", "api_us"),
    ("app", "page_us"),
    ("many-apps", "page_us"),
    ("many-apps", "cold_ms"),
    ("many-apps", "idle_pss_kib"),
    ("proxy", "request_us"),
    ("static-files", "small_us"),
    ("static-files", "large_us"),
    ("tsc", "later_ms"),
    ("eslint", "later_ms"),
    ("pool-jobs", "minify_ms"),
    ("hello", "request_us"),
    ("noisy", "light_p50_ms"),
    ("idle-workers", "start_ms"),
    ("ring", "hop_us"),
    ("startup", "startup_ms"),
]


@dataclass
class Row:
    workload: str
    figure: str
    label: str
    unit: str
    route: str
    cells: dict[str, Cell]


def rows(table: str, records: list[Record]) -> list[Row]:
    """Each figure that has been measured, once for each route."""
    return [
        Row(workload, figure, label, unit, record.route, record.figures[figure])
        for workload, figure, label, unit in TABLES[table]
        for record in records
        if record.workload == workload and figure in record.figures
    ]


def times(lead: float) -> str:
    return f"{lead:.2f}x" if lead < 1.095 else f"{lead:.1f}x"


def is_loss(lead: float) -> bool:
    return round(lead, 2) < 1
