#!/usr/bin/env python3
"""Runs the Web Platform Tests and Node's own tests, and compares the results with the lists of known failures.

The run fails if a test fails that is not listed, or if a listed one passes or no longer exists.
docs/testing.md says where to get the suites.
"""

import argparse
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from known_failures import KnownFailures
from sandbox import Sandbox
from suites import NodeSuite, Result, WptSuite

# A file that is known to hang gets this part of the time limit, so that a run is not spent waiting for those.
HANG_PATIENCE = 0.1


def main():
    options = parse_arguments()
    suites = []
    if options.wpt:
        suites.append(WptSuite(options.wpt.resolve()))
    if options.node:
        suites.append(NodeSuite(options.node.resolve()))
    files = {suite: select_files(suite, options.only) for suite in suites}
    for prefix in options.only:
        if not any(file.startswith(prefix) for suite in suites for file in files[suite]):
            sys.exit(f"no test's name starts with {prefix}")

    sandbox = Sandbox(options.binary.resolve())
    sandbox.check()
    surprises = sum(check_suite(suite, files[suite], sandbox, options) for suite in suites if files[suite])
    if options.update:
        print(f"{surprises} results differed from the lists, which are now rewritten")
        return 0
    print(f"{surprises} results differ from the lists")
    return 1 if surprises else 0


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="run only the files whose names start so, as in url/ or test-fs-")
    parser.add_argument("--binary", type=Path, default=Path("target/release/isoproc"))
    parser.add_argument("--wpt", type=Path, help="the folder that holds resources/testharness.js")
    parser.add_argument("--node", type=Path, help="the folder that holds common, fixtures and parallel")
    parser.add_argument("--jobs", type=int, default=2, help="how many files run at once")
    parser.add_argument("--timeout", type=float, default=60, help="the seconds that each file may take")
    parser.add_argument("--update", action="store_true", help="rewrite the lists to match this run")
    options = parser.parse_intermixed_args()
    if not options.wpt and not options.node:
        parser.error("name a suite with --wpt or --node (for make: WPT=path or NODE=path)")
    return options


def select_files(suite, prefixes):
    return [file for file in suite.files() if is_selected(file, prefixes)]


def is_selected(name, prefixes):
    return not prefixes or name.startswith(tuple(prefixes))


def check_suite(suite, files, sandbox, options):
    """Runs the files, prints each result that differs from the suite's list, and returns how many did."""
    known = KnownFailures(Path(__file__).with_name(f"{suite.name}-failures.txt"))

    def run_file(file):
        patience = HANG_PATIENCE if known.hangs(file) else 1
        return suite.run(file, sandbox, options.timeout * patience)

    results: list[Result] = []
    surprises = 0
    pool = ThreadPoolExecutor(options.jobs)
    try:
        for file_results in pool.map(run_file, files):
            results += file_results
            for result in file_results:
                if complaint := known.complaint(result):
                    print(complaint, flush=True)
                    surprises += 1
    finally:
        pool.shutdown(cancel_futures=True)

    ran = {result.name for result in results}
    missing = [name for name in known.names() if is_selected(name, options.only) and name not in ran]
    for name in missing:
        print(f"LISTED, BUT DID NOT RUN {name}")
    if options.update:
        known.rewrite(results, missing)
    print_totals(suite, results)
    return surprises + len(missing)


def print_totals(suite, results):
    counted = [result for result in results if result.is_counted]
    totals = Counter(suite.area(result.name) for result in counted)
    passes = Counter(suite.area(result.name) for result in counted if result.failure is None)
    for area, total in sorted(totals.items()):
        print(f"{area:24}{passes[area]:6} of {total}")
    print(f"{suite.name}: {passes.total()} of {totals.total()} pass", flush=True)


if __name__ == "__main__":
    sys.exit(main())
