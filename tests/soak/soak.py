#!/usr/bin/env python3
"""Abuses one `isoproc run` and two `isoproc serve` at once, and checks every answer. See docs/testing.md."""

import argparse
import contextlib
import json
import random
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

import clients
import cron
import deploys
import rooms
import runaways
import services
import shortages
import stores
from crew import Crew, expect
from gauges import Gauges
from process import Process
from server import Server

HERE = Path(__file__).resolve().parent

# A shorter run is still warming up as it ends.
SHORTEST_JUDGED = 120


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=HERE.parent.parent / "target/release/isoproc")
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--seed", type=int, default=random.randrange(2**31))
    parser.add_argument("--stall", type=int, default=90, help="seconds that any one step may take")
    options = parser.parse_args()
    if not options.binary.is_file():
        parser.error(f"{options.binary} is not a file")
    for ending in signal.SIGTERM, signal.SIGHUP:
        signal.signal(ending, signal.default_int_handler)
    print(f"soak: seed {options.seed}, {options.seconds} s", flush=True)

    crew, processes = Crew(options.seed, options.stall), []
    with tempfile.TemporaryDirectory(prefix="isoproc-soak-", ignore_cleanup_errors=True) as folder:
        try:
            soak(options, Path(folder), crew, processes)
        except Exception:
            traceback.print_exc()
            crew.stop()
            for process in processes:
                process.dump()
            print(f"soak: FAILED with seed {options.seed}", file=sys.stderr)
            return 1
        finally:
            crew.stop()
            for process in processes:
                process.kill()
    print("soak: passed")
    return 0


def soak(options: argparse.Namespace, folder: Path, crew: Crew, processes: list[Process]) -> None:
    binary = options.binary.resolve()
    processes.append(program := Program(binary, folder, options.seed))
    crew.start("program: output", lambda _: program.listen(crew), pause=0)
    # A new worker process hides the leaks of the last, so one server is left to keep its own.
    for name in "steady", "replaced":
        processes.append(server := Server(name, binary, folder))
        server.await_ports(crew)
        rooms.publish(server)
        stores.start(server, crew, binary)
        for activity, pause in clients.ACTIVITIES + deploys.ACTIVITIES + runaways.ACTIVITIES + rooms.ACTIVITIES:
            crew.start(f"{name}: {activity.__name__}", lambda rng, a=activity, s=server: a(s, rng), pause)
        services.prepare(server)
        for activity, pause in services.ACTIVITIES:
            crew.start(f"{name}: {activity.__name__}", lambda rng, a=activity, s=server: a(s, rng), pause)
        cron.start(server, crew)
        if name == "steady":
            crew.start("steady: check_state", lambda _, s=server: clients.check_state(s), pause=0)
    crew.start("replaced: hang_up", lambda _: deploys.hang_up(server), pause=10)

    gauges, end = Gauges(list(processes)), time.monotonic() + options.seconds
    # Its levels rise and fall with each shortage, so it checks its own ceiling and has no gauges.
    processes.append(crowded := Server("crowded", binary, folder))
    shortages.start(crowded, crew)
    while time.monotonic() < end:
        time.sleep(1)
        crew.check()
        gauges.sample()
    program.child.stdin.close()
    crew.finish()
    for process in processes:
        process.finish(crew)
    print(crew.report(), gauges.report(), sep="\n\n", end="\n\n")
    if options.seconds >= SHORTEST_JUDGED:
        expect(not (growing := gauges.growing()), f"these did not level off: {growing}")
    else:
        print(f"soak: growth is not judged in under {SHORTEST_JUDGED} s")


class Program(Process):
    """It checks its own answers, prints how many steps each activity has done, and ends with its input."""

    def __init__(self, binary: Path, folder: Path, seed: int) -> None:
        command = [binary, "run", HERE / "program.mjs", str(seed)]
        super().__init__("program", command, folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def listen(self, crew: Crew) -> None:
        if line := self.child.stdout.readline():
            for activity, steps in json.loads(line).items():
                crew.note(f"program: {activity}", steps)
        else:
            expect(self.child.stdin.closed, "the program has ended early")

    def finish(self, crew: Crew) -> None:
        self.await_exit(crew)

    def dump(self) -> None:
        self.dump_threads()
        # It prints every G.
        self.child.send_signal(signal.SIGQUIT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.child.wait(5)
        self.dump_log()


if __name__ == "__main__":
    sys.exit(main())
