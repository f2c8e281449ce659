#!/usr/bin/env python3
"""Has thousands of tenants come due in one minute, and measures what that does to a neighbour. See docs/cron.md.

All traffic stays on 127.0.0.1.
"""

import argparse
import os
import re
import time
from collections import Counter
from datetime import datetime
from pathlib import Path

from client import connect
from endurance import Server, repeating, serving, write
from launch import family

# It counts its requests, so a new isolate shows as a count that starts again.
NEIGHBOUR = "let count = 0; export default { fetch: () => new Response(++count) };"

JOBS = {
    "brief": "",
    "sleeping": "await new Promise((done) => setTimeout(done, 5000));",
    "computing": "for (let n = 0; n < 2e7; n++) globalThis.sink = n;",
}

# The neighbour is measured alone for this many seconds before the minute.
QUIET_SECONDS = 5
PATIENCE_SECONDS = 600


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenants", type=int, default=5000)
    parser.add_argument("--job", choices=JOBS, default="brief")
    parser.add_argument("--memory", default="2GiB", help="the setting server.memory")
    options = parser.parse_args()
    code = f"export default {{ async scheduled() {{ console.log('started'); {JOBS[options.job]} }} }};"
    files = {f"t{n}/main.mjs": code for n in range(options.tenants)}
    files |= {"neighbour/index.mjs": NEIGHBOUR, "idle/index.mjs": NEIGHBOUR}
    with serving(files | {"isoproc.toml": f"server.memory = '{options.memory}'"}) as server:
        due = (time.time() + QUIET_SECONDS + 8) // 60 * 60 + 60
        wrangler = f"main = 'main.mjs'\ntriggers.crons = ['{int(due // 60 % 60)} * * * *']"
        write(server.root, {f"t{n}/wrangler.toml": wrangler for n in range(options.tenants)})
        measure(server, options.tenants, due)


def measure(server: Server, tenants: int, due: float) -> None:
    time.sleep(max(0, due - QUIET_SECONDS - time.time()))
    connection = connect(server.port)

    def ask(tenant: str) -> tuple[float, float, int]:
        """When the request was sent, how many milliseconds it took, and the tenant's count."""
        sent, start = time.time(), time.perf_counter()
        connection.request("GET", "/", headers={"Host": f"{tenant}.localhost"})
        count = int(connection.getresponse().read())
        return sent, (time.perf_counter() - start) * 1000, count

    def log() -> bytes:
        return (server.root / ".log").read_bytes()

    ask("idle")
    cpu_before = cpu_seconds(server)
    with repeating(lambda: ask("neighbour"), 0.002) as answers, repeating(lambda: server.total("VmRSS"), 0.5) as sizes:
        while log().count(b": started\n") < tenants and time.time() < due + PATIENCE_SECONDS:
            time.sleep(0.5)
    cpu_used = cpu_seconds(server) - cpu_before
    while any(tenant["pending"] for tenant in server.ask_admin("/stats")["cron"].values()):
        time.sleep(1)

    starts = re.findall(r"^(\S+) INFO tenant=(\S+) .*: started$", log().decode(), re.M)
    once = sum(count == 1 for count in Counter(name for _, name in starts).values())
    delays = sorted(datetime.fromisoformat(at).timestamp() - due for at, _ in starts)
    outcomes = sum((Counter(tenant["runs"]) for tenant in server.ask_admin("/stats")["cron"].values()), Counter())
    print(f"{once} of {tenants} tenants ran exactly once: {dict(outcomes)}")
    print(f"the first started after {delays[0]:.2f} s, and the last after {delays[-1]:.1f} s")
    for name, is_during in ("before", False), ("during", True):
        times = sorted(took for sent, took, _ in answers if (sent >= due) == is_during)
        median, p99 = times[len(times) // 2], times[len(times) * 99 // 100]
        print(f"the neighbour {name}: median {median:.2f} ms, p99 {p99:.2f} ms, slowest {times[-1]:.1f} ms")
    print(f"the neighbour kept its isolate: {answers[-1][2] == len(answers)}, and so did an idle one: {ask('idle')[2] == 2}")
    print(f"the server's peak: {max(sizes) >> 10} MiB, and its CPU time, with the neighbour's: {cpu_used:.1f} s")


def cpu_seconds(server: Server) -> float:
    stats = [Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split() for pid in family(server.pid)]
    return sum(int(fields[11]) + int(fields[12]) for fields in stats) / os.sysconf("SC_CLK_TCK")


if __name__ == "__main__":
    main()
