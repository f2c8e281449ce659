"""Which files of each suite are run, how one is run, and what counts as a pass."""

import json
import re
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent


@dataclass
class Result:
    name: str
    # Why the test failed, or None if it passed.
    failure: str | None
    # False for the result of a whole file whose subtests are what the totals count.
    is_counted: bool = True


@dataclass(frozen=True)
class WptSuite:
    """The `.any.js` files of the Web Platform Tests. Each file has a result, and so has each of its subtests."""

    root: Path
    name = "wpt"

    FOLDERS = """
        FileAPI compression console dom/abort dom/events encoding fetch/api/headers fetch/api/request
        fetch/api/response hr-time html/webappapis performance-timeline streams url urlpattern user-timing webidl
    """.split()
    NEEDS_SERVER = re.compile(
        r"/(header-values|request-(bad-port|cache|init-priority)|response-headers-guard)"
        r"|/(replacement|unsupported)-encodings\.|/send-file-formdata"
    )
    NEEDS_BROWSER = re.compile(r"shadowrealm|video-frame|response-blob-realm")

    def files(self):
        for needed in ["resources/testharness.js", *self.FOLDERS]:
            if not (self.root / needed).exists():
                sys.exit(f"{self.root} has no {needed}: see docs/testing.md")
        paths = [path for folder in self.FOLDERS for path in (self.root / folder).rglob("*.any.js")]
        names = sorted(path.relative_to(self.root).as_posix() for path in paths)
        return [name for name in names if not self.NEEDS_SERVER.search(name) and not self.NEEDS_BROWSER.search(name)]

    def area(self, name):
        return next(folder for folder in self.FOLDERS if name.startswith(f"{folder}/"))

    def run(self, file, sandbox, timeout):
        with tempfile.TemporaryDirectory() as scratch:
            report_path = Path(scratch, "report.json")
            outcome = sandbox.run([HERE / "wpt_host.cjs", self.root, file, report_path], scratch, {}, timeout)
            if outcome.code != 0 or not report_path.exists():
                return [Result(file, outcome.failure() or "exited without a report")]
            report = json.loads(report_path.read_text())

        results = [Result(file, report["failure"] and printable(report["failure"]), is_counted=False)]
        seen = Counter()
        for subtest in report["subtests"]:
            title = printable(subtest["name"]).strip()
            seen[title] += 1
            repeat = f" (#{seen[title]})" if seen[title] > 1 else ""
            results.append(Result(f"{file} | {title}{repeat}", subtest["failure"] and printable(subtest["failure"])))
        return results


@dataclass(frozen=True)
class NodeSuite:
    """Node's `test/parallel`. A file passes if it exits with 0 and did not skip itself."""

    root: Path
    name = "node"

    # A file's area is the word after `test-`. Modules that isoproc does not have are left out.
    AREAS = """
        assert async buffer child cluster console crypto dgram diagnostics dns event eventemitter events eventtarget fs
        http https module net next os path perf performance process promise querystring readline require sqlite stdin
        stdout stream stream2 stream3 string timers tls url util v8 vm webcrypto webstream webstreams whatwg worker zlib
    """.split()
    NEEDS_NODE_ITSELF = re.compile(r"^// Flags:|['\"]internal/|internalBinding|process\.binding\(", re.MULTILINE)
    SKIPPED = re.compile(r"^1\.\.0 # (Skipped.*)", re.MULTILINE)

    def files(self):
        for needed in ["common/index.js", "fixtures", "parallel"]:
            if not (self.root / needed).exists():
                sys.exit(f"{self.root} has no {needed}: see docs/testing.md")
        paths = [path for path in (self.root / "parallel").glob("test-*js") if self.area(path.name) in self.AREAS]
        return sorted(path.name for path in paths if not self.NEEDS_NODE_ITSELF.search(path.read_text("latin-1")))

    def area(self, name):
        return re.split(r"[-.]", name)[1]

    def run(self, file, sandbox, timeout):
        with tempfile.TemporaryDirectory() as scratch:
            env = {
                "NODE_SKIP_FLAG_CHECK": "1",
                "NODE_TEST_DIR": scratch,
            }
            outcome = sandbox.run([self.root / "parallel" / file], self.root.parent, env, timeout)
        skipped = self.SKIPPED.search(outcome.output)
        return [Result(file, skipped[1] if skipped else outcome.failure())]


def printable(text):
    """The text on one line of ASCII. Subtests' names hold control characters and lone surrogates."""
    return text.encode("unicode_escape").decode()
