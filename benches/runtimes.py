"""How to run the isoproc in $ISOPROC and the peers that `install-peers` puts in $PEERS, and what they are."""

import json
import os
import platform
import re
import subprocess
import tempfile
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent
ISOPROC = Path(os.environ.get("ISOPROC") or HERE.parent / "target/release/isoproc").resolve()
PEERS = Path(os.environ.get("PEERS", Path.home() / ".cache/isoproc-peers"))
COMMANDS = {
    "node": [PEERS / "node/bin/node", "--no-warnings"],
    "deno": [PEERS / "node_modules/@deno/linux-x64-glibc/deno", "run", "-A", "--no-config"],
    "bun": [PEERS / "node_modules/.bin/bun", "--no-install"],
    "isoproc": [ISOPROC, "run"],
}
# No figure depends on what an earlier benchmark has left in a cache.
CACHES = tempfile.TemporaryDirectory()
os.environ.update(DENO_NO_UPDATE_CHECK="1", DO_NOT_TRACK="1", NO_COLOR="1", PEERS=str(PEERS))


def output(runtime: str, file: Path | str, *arguments: str, caches: str | None = None, folder: Path | None = None) -> bytes:
    """Runs a script in `folder`. With `caches`, Node's compile cache is on, and that folder has every runtime's cache."""
    env = {"XDG_CACHE_HOME": caches, "NODE_COMPILE_CACHE": caches} if caches else {"XDG_CACHE_HOME": CACHES.name}
    return subprocess.check_output([*COMMANDS[runtime], file, *arguments], cwd=folder, env=os.environ | env, timeout=120)


def route() -> str:
    return "libnode" if b"libnode" in subprocess.check_output(["ldd", ISOPROC]) else "static"


def machine() -> str:
    cpus = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.+)", cpus, re.M)
    kind = "virtual machine" if " hypervisor" in cpus else "machine"
    return f"a {kind} with {len(os.sched_getaffinity(0))} {model[1] if model else platform.machine()} cores"


def version(peer: str) -> str:
    if peer == "node":
        return subprocess.check_output([*COMMANDS["node"], "--print", "process.versions.node"], text=True).strip()
    if peer == "nginx":
        return re.findall(r"nginx/(\S+)", subprocess.check_output(["nginx", "-v"], stderr=subprocess.STDOUT, text=True))[0]
    if peer == "go":
        return subprocess.check_output([PEERS / "go/bin/go", "env", "GOVERSION"], text=True).strip().removeprefix("go")
    if peer == "tokio":
        lock = tomllib.loads((HERE / "schedulers/tokio/Cargo.lock").read_text())
        return next(package["version"] for package in lock["package"] if package["name"] == "tokio")
    return json.loads((PEERS / "node_modules" / peer / "package.json").read_text())["version"]
