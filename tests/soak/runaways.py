"""Tenants that run away, and the `isoproc-error` that each must get."""

from random import Random

from crew import expect
from server import Server

SPINS, GROWS, ABORTS = "cpu = '100ms'", "memory = '24MiB'", "memory = '1GiB'"
KEEP = "for (const kept = []; ; ) kept.push"

# A refused allocation throws, so a hog of buffers may end either way.
CONTAINED = {
    "loop": (SPINS, "for (;;);", "cpu"),
    "microtasks": (SPINS, "for (;;) await null;", "cpu"),
    "regex": (SPINS, "/^(a+)+$/.test('a'.repeat(60) + '!');", "cpu"),
    "bigint": (SPINS, "for (;;) (7n ** 100_000_000n).toString();", "cpu"),
    "task": (SPINS, "await (await import('isoproc')).go(() => { for (;;); });", "cpu"),
    "worker": (SPINS, "new (await import('node:worker_threads')).Worker('for (;;);', { eval: true }); await never;", "cpu"),
    "silent": ("wall = '300ms'", "await never;", "wall"),
    "stuck": ("wall = '300ms'", "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);", "wall"),
    "recursion": ("", "(function down() { down(); })();", "exception"),
    "exit": ("", "process.exit(1);", "exception"),
    "objects": (GROWS, KEEP + "({ x: Math.random() });", "memory"),
    "buffers": (GROWS, KEEP + "(new Uint8Array(2 ** 22).fill(1));", "memory exception"),
    "wasm": (GROWS, KEEP + "(new Uint8Array(new WebAssembly.Memory({ initial: 64 }).buffer).fill(1));", "memory exception"),
    "intl": (GROWS, KEEP + "(new Intl.Segmenter().segment('x'.repeat(2 ** 20)));", "memory"),
}

# These cost their process a thread, and from the third time on are quarantined and backed off.
DAMAGING = {
    "deaf": (SPINS, "Array.prototype.lastIndexOf.call({ length: 2 ** 53 - 1 }, 1);", "cpu"),
    "abort": (ABORTS, "'x'.repeat(2 ** 28).split('');", "crash"),
}

# Each either finishes far over its budget or costs a thread.
MISTAKES = {
    name: (GROWS, code + " for (;;) await new Promise((done) => setTimeout(done));", "memory crash")
    for name, code in {
        "rows": KEEP + "(new Array(100));",
        "fill": "new Array(1e8).fill(0);",
        "keys": "for (const key in Buffer.alloc(1e7));",
        "parse": "globalThis.rows = JSON.parse(`[${'{},'.repeat(2e6)}{}]`);",
        "split": "'x'.repeat(6e7).split('');",
        "double": "for (let list = [1]; ; ) list = list.concat(list);",
    }.items()
}


def run_away(server: Server, rng: Random) -> str:
    return provoke(server, *rng.choice(list(CONTAINED.items())))


def do_damage(server: Server, rng: Random) -> str:
    return provoke(server, *rng.choice(list(DAMAGING.items())))


def make_a_mistake(server: Server, rng: Random) -> str:
    return provoke(server, *rng.choice(list(MISTAKES.items())))


ACTIVITIES = [(run_away, 0.3), (do_damage, 2), (make_a_mistake, 1)]


def provoke(server: Server, name: str, case: tuple[str, str, str]) -> str:
    settings, code, errors = case
    if not (server.root / name).exists():
        server.write(f"{name}.toml", settings)
        handler = f"async fetch() {{ const never = new Promise(() => {{}}); {code} }}"
        server.write(f"{name}/index.mjs", f"export default {{ {handler} }};")
    reply = server.get(name, "/")
    error = reply.headers["isoproc-error"]
    if name not in CONTAINED and (reply.status, error) == (503, "crash"):
        expect(name in server.stats()["strikes"], f"{name} is backed off without a strike")
        return f"runaway {name}: backed off"
    expect(error in errors.split() and reply.status == (504 if error == "wall" else 500), f"{name} gave {reply}")
    return f"runaway {name}: {error}"
