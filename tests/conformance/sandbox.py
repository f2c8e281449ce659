"""Runs isoproc in network and process namespaces of its own.

Some of Node's tests dial outside addresses, and some signal their whole process group. In the sandbox a test
reaches only its own loopback and signals only itself. The file system is not confined.
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

TIMED_OUT = "timed out"
# The shell stays as process 1, since the kernel ignores the signals that process 1 has no handler for.
INIT = 'ip link set lo up && "$@"; exit $?'
MAX_OUTPUT = 1 << 20


@dataclass
class Outcome:
    # None if the process was killed for taking too long.
    code: int | None
    # The start of its standard output and standard error, mixed.
    output: str

    def failure(self):
        """Why the process failed, in one line, or None if it exited with 0."""
        if self.code is None:
            return TIMED_OUT
        if self.code == 0:
            return None
        return f"exit {self.code}: {' '.join(self.output.split())[:400]}"


@dataclass
class Sandbox:
    binary: Path

    def check(self):
        """Ends the run if isoproc cannot start in the sandbox, which would look like every test failing."""
        if failure := self.run(["--version"], cwd="/", env={}, timeout=60).failure():
            sys.exit(f"cannot run {self.binary} under unshare, which needs root or user namespaces: {failure}")

    def run(self, arguments, cwd, env, timeout):
        unshare = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
        if os.geteuid() != 0:
            unshare.append("--map-root-user")
        # Nothing else is inherited, so that the caller's locale, proxies and options change no result.
        base_env = {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin", "HOME": str(Path.home()), "ISOMAXPROCS": "2"}
        with tempfile.TemporaryFile() as output:
            try:
                code = subprocess.run(
                    [*unshare, "sh", "-c", INIT, "sh", self.binary, *arguments],
                    cwd=cwd,
                    env=base_env | env,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    timeout=timeout,
                    process_group=0,
                ).returncode
            except subprocess.TimeoutExpired:
                code = None
            output.seek(0)
            return Outcome(code, output.read(MAX_OUTPUT).decode(errors="replace"))
