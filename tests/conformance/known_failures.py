"""A suite's list of known failures. Each line is a comment, or one of these words and a test's name:

fails   The test must fail.
hangs   The test must fail, and is expected to run until it is killed.
flaky   The test may pass or fail. Only a person adds or removes such a line.
"""

import sys

from sandbox import TIMED_OUT

KINDS = ("fails", "hangs", "flaky")


class KnownFailures:
    def __init__(self, path):
        self.path = path
        self.comments = []
        self.kinds = {}
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if line.startswith("#"):
                self.comments.append(line)
                continue
            kind, _, name = line.partition(" ")
            if kind not in KINDS or not name or name in self.kinds:
                sys.exit(f"{path}:{number}: expected one of {', '.join(KINDS)}, then a name that is not yet listed")
            self.kinds[name] = kind

    def names(self):
        return list(self.kinds)

    def hangs(self, name):
        return self.kinds.get(name) == "hangs"

    def complaint(self, result):
        """What to print if the result differs from the list, or else None."""
        kind = self.kinds.get(result.name)
        if kind is None and result.failure is not None:
            return f"FAILED {result.name}\n    {result.failure}"
        if kind in ("fails", "hangs") and result.failure is None:
            return f"LISTED, BUT PASSED {result.name}"
        return None

    def rewrite(self, results, missing):
        """Makes the list match the results, and drops the missing names. Comments move to the top."""
        for name in missing:
            del self.kinds[name]
        for result in results:
            if self.kinds.get(result.name) == "flaky":
                continue
            if result.failure is None:
                self.kinds.pop(result.name, None)
            else:
                self.kinds[result.name] = "hangs" if result.failure == TIMED_OUT else "fails"
        entries = [f"{kind} {name}" for name, kind in sorted(self.kinds.items())]
        self.path.write_text("".join(f"{line}\n" for line in self.comments + entries))
