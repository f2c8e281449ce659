"""Tenants on a schedule, which are also redeployed and run by hand. The log shows whether runs overlap or repeat."""

import json
import re
import time
from collections import Counter
from random import Random

from crew import Crew, expect
from server import Server

NAMES = [f"cron{n}" for n in range(6)]
CRONS = ["* * * * *", "*/1 * * * *"]

# A run that is left without its `waitUntil` work never logs its end.
JOB = """
const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
export default {
  async scheduled({ cron, scheduledTime }, env, ctx) {
    console.log(`cron began ${Date.now()} ${scheduledTime} ${cron}`);
    ctx.waitUntil(sleep(Math.random() * 300).then(() => console.log(`cron ended ${Date.now()} ${scheduledTime} ${cron}`)));
    if (cron === 'throw') throw new Error('on purpose');
  },
}; // VERSION
"""


def start(server: Server, crew: Crew) -> None:
    for name in NAMES:
        server.write(f"{name}/main.mjs", JOB)
        server.write(f"{name}/wrangler.toml", f"main = 'main.mjs'\ntriggers.crons = {json.dumps(CRONS)}")
    crew.until(f"{server.name} to find the schedules", lambda: set(NAMES) <= server.stats()["cron"].keys())
    first_minute = int(time.time()) // 60 + 1
    crew.start(f"{server.name}: cron by hand", lambda rng: run_by_hand(server, rng), pause=0.2)
    crew.start(f"{server.name}: cron redeploy", lambda rng: redeploy(server, rng), pause=1)
    crew.start(f"{server.name}: cron log", lambda _: check_log(server, first_minute), pause=5)


def run_by_hand(server: Server, rng: Random) -> str:
    cron = rng.choice(["hand", "throw"])
    reply = server.ask_admin("POST", f"/tenants/{rng.choice(NAMES)}/scheduled?cron={cron}&time={rng.getrandbits(48)}")
    if reply.status == 409:
        return "a run by hand met another"
    expect(json.loads(reply.body).get("outcome") == {"hand": "ok", "throw": "exception"}[cron], reply)
    return "a run by hand"


def redeploy(server: Server, rng: Random) -> None:
    server.write(f"{rng.choice(NAMES)}/main.mjs", JOB.replace("VERSION", str(rng.random())))


def check_log(server: Server, first_minute: int) -> None:
    # Every occurrence up to this minute has had half a minute to run.
    last_minute = (int(time.time()) - 30) // 60
    log = server.read_log()
    for name in NAMES:
        lines = re.findall(rf"tenant={name} .*: cron (began|ended) (\d+) (\d+) (.*)\n", log)
        began = Counter((int(due), cron) for what, _, due, cron in lines if what == "began")
        expect(max(began.values(), default=1) == 1, f"{name} has repeated a run: {began.most_common(1)}")
        due = {(minute * 60_000, cron) for minute in range(first_minute, last_minute + 1) for cron in CRONS}
        expect(due <= began.keys(), f"{name} has missed {due - began.keys()}")
        # Two worker processes may write their lines out of order, so the times in the lines count.
        times = {(what, due, cron): int(at) for what, at, due, cron in lines}
        spans = sorted((times["began", due, cron], at) for (what, due, cron), at in times.items() if what == "ended")
        expect(all(one[1] <= other[0] for one, other in zip(spans, spans[1:])), f"runs of {name} have overlapped")
