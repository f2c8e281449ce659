"""The workloads that run what people run from a shell: tools on a small project, and batches of work on a pool."""

import json
import os
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

from race import Sample
from runtimes import HERE, PEERS, output

# `install-peers` copies the folder `tools` here, and installs its packages.
PROJECT = PEERS / "tools"
LATER_RUNS = 3
TEST_FILES = 200
TEST_FILE = """\
import assert from 'node:assert/strict';
import { beforeEach, describe, it } from 'node:test';
import { slug } from '../slug.mjs';

describe('part NUMBER', () => {
  let titles;
  beforeEach(() => { titles = ['Part NUMBER', 'A  B']; });
  it('joins words', () => assert.equal(slug(titles[0]), 'part-NUMBER'));
  it('maps a list', () => assert.deepEqual(titles.map(slug), ['part-NUMBER', 'a-b']));
  it('refuses a number', () => assert.throws(() => slug(NUMBER), TypeError));
  it('works in a promise', async () => assert.equal(await Promise.resolve('A B').then(slug), 'a-b'));
});
"""


def tool(script: str, arguments: list[str], runtime: str) -> Sample:
    """Wall time, first with empty code caches and then with what that run has left in them."""
    with tempfile.TemporaryDirectory() as caches:
        times = []
        for _ in range(1 + LATER_RUNS):
            start = time.perf_counter()
            output(runtime, PROJECT / "node_modules" / script, *arguments, caches=caches, folder=PROJECT)
            times.append((time.perf_counter() - start) * 1000)
    return {"later_ms": statistics.median(times[1:]), "first_ms": times[0]}


def test_files(runtime: str) -> Sample:
    """Wall time of `--test`. Node leaves one core idle unless it is told otherwise, so both are told to use all."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "slug.mjs").write_text("export const slug = (title) => title.toLowerCase().split(/ +/).join('-');\n")
        (folder / "test").mkdir()
        for number in range(TEST_FILES):
            (folder / f"test/{number}.test.mjs").write_text(TEST_FILE.replace("NUMBER", str(number)))
        start = time.perf_counter()
        report = output(runtime, "--test", f"--test-concurrency={len(os.sched_getaffinity(0))}", folder=folder)
        elapsed = time.perf_counter() - start
    if f" pass {4 * TEST_FILES}\n".encode() not in report:
        raise ValueError("some tests did not run")
    return {"wall_ms": elapsed * 1000}


def pool_jobs(runtime: str) -> Sample:
    minify, search = (json.loads(output(runtime, HERE / "workloads/pool-jobs.mjs", job)) for job in ("minify", "search"))
    return minify | search


WORKLOADS = {
    "tsc": (partial(tool, "typescript/bin/tsc", ["--project", "."]), ["node"]),
    "eslint": (partial(tool, "eslint/bin/eslint.js", ["src"]), ["node"]),
    "test-files": (test_files, ["node"]),
    "pool-jobs": (pool_jobs, ["node"]),
}
