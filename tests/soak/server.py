"""A server under test, and its folder of tenants."""

import contextlib
import json
import re
import shutil
import sys
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from pathlib import Path

from crew import Crew, expect
from process import Process

TENANT = Path(__file__).with_name("tenant.mjs").read_text()

# Good tenants are far from their limits, even on a busy machine. Those that are seldom asked get evicted.
SETTINGS = """
server = { shrink_after = "1s", evict_after = "5s" }
limits = { cpu = "30s", wall = "10m", startup = "10m", background = "100%" }
"""

# It counts its requests. Each takes a while, so it is hardly ever idle and is not evicted.
STATEFUL = """
let count = 0;
export default { fetch: () => new Promise((done) => setTimeout(() => done(new Response(++count)), 200)) };
"""


@dataclass
class Tenant:
    name: str
    is_link: bool = False
    # The newest version that is on disk, and the newest that the server is known to run.
    written: int = 0
    live: int = 0


@dataclass
class Reply:
    status: int
    headers: HTTPMessage
    body: bytes

    def __repr__(self) -> str:
        return f"{self.status} {dict(self.headers)} {self.body[:2000]!r}"


class Server(Process):
    def __init__(self, name: str, binary: Path, folder: Path) -> None:
        self.root = folder / name
        self.tenants = [Tenant(f"good{n}", is_link=n % 2 == 1) for n in range(16)]
        self.fickle = Tenant("fickle")
        self.write("isoproc.toml", SETTINGS)
        self.write("stateful/index.mjs", STATEFUL)
        self.stateful_count = 0
        for tenant in self.tenants:
            self.publish(tenant)
        super().__init__(name, [binary, "serve", self.root, "--listen", "0", "--admin", "0"], folder)

    def await_ports(self, crew: Crew) -> None:
        def ports() -> list[str]:
            expect(self.child.poll() is None, f"{self.name} did not start")
            return re.findall(r" on http://127\.0\.0\.1:(\d+)\n", self.read_log())

        crew.until(f"{self.name} to listen", lambda: len(ports()) == 2)
        self.port, self.admin = map(int, ports())
        self.kept_alive = self.connect()

    def write(self, name: str, text: str) -> None:
        """In one step."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        (draft := path.with_name(f".{path.name}")).write_text(text)
        draft.rename(path)

    def publish(self, tenant: Tenant) -> None:
        tenant.written += 1
        code = TENANT.replace("NAME VERSION", f"{tenant.name} {tenant.written}")
        if not tenant.is_link:
            return self.write(f"{tenant.name}/index.mjs", code)
        self.write(f".releases/{tenant.name}/{tenant.written}/index.mjs", code)
        (link := self.root / f".{tenant.name}").symlink_to(f".releases/{tenant.name}/{tenant.written}")
        link.rename(self.root / tenant.name)
        shutil.rmtree(self.root / f".releases/{tenant.name}/{tenant.written - 20}", ignore_errors=True)

    def connect(self) -> HTTPConnection:
        return HTTPConnection("127.0.0.1", self.port)

    def get(self, tenant: str, path: str) -> Reply:
        with contextlib.closing(self.connect()) as connection:
            return exchange(connection, "GET", tenant, path)

    def ask_admin(self, method: str, path: str, timeout: int | None = None) -> Reply:
        with contextlib.closing(HTTPConnection("127.0.0.1", self.admin, timeout)) as connection:
            return exchange(connection, method, "localhost", path)

    def stats(self) -> dict:
        return json.loads(self.ask_admin("GET", "/stats").body)

    def finish(self, crew: Crew) -> None:
        def is_at_rest() -> bool:
            stats = self.stats()
            held = [stats["connections"], stats["websockets"], *(t["in_flight"] for t in stats["tenants"].values())]
            return stats["pid"] and not any(held)

        self.kept_alive.close()
        crew.until(f"{self.name} to let go of every connection and request", is_at_rest)
        stats = self.stats()
        print(f"{self.name}: {stats['worker_restarts']} worker restarts, strikes {stats['strikes']}")
        expect(not any(tenant.name in stats["strikes"] for tenant in self.tenants), "a good tenant has a strike")
        self.child.terminate()
        self.await_exit(crew)

    def dump(self) -> None:
        self.dump_threads()
        self.dump_log()
        with contextlib.suppress(OSError, AttributeError):
            stats = json.loads(self.ask_admin("GET", "/stats", timeout=10).body)
            stats["tenants"] = {name: (t["in_flight"], t["load_error"]) for name, t in stats["tenants"].items()}
            print(f"\n== {self.name}: statistics, with each tenant's requests and error\n{stats}", file=sys.stderr)


def exchange(connection: HTTPConnection, method: str, host: str, path: str, body: object = None) -> Reply:
    connection.request(method, path, body, {"Host": f"{host}.localhost"})
    response = connection.getresponse()
    return Reply(response.status, response.headers, response.read())
