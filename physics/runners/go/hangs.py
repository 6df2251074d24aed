"""Following the events of `go test -json`, to see which tests and packages are overdue."""

import json
from collections.abc import Callable
from contextlib import suppress

from physics.core.test_results import function_of
from physics.runners.shared.hangs import Watch
from physics.runners.timeouts import Timeouts


class GoWatch(Watch):
    """A test is not timed while it is paused, or has subtests under way; nor is its package."""

    def __init__(self, timeouts: Timeouts, name_of: Callable[[str, str], str]) -> None:
        super().__init__(timeouts)
        self._name_of = name_of
        self._open: dict[tuple[str, str], set[str]] = {}
        """For each test or package under way, the tests directly in it that are too."""

    def hear(self, line: str) -> None:
        if '"Action":"output"' in line[:80]:
            return
        with suppress(ValueError, TypeError, KeyError):
            event = json.loads(line)
            action, package, test = event["Action"], event["Package"], event.get("Test", "")
            above = self._above(package, test)
            if action in ("start", "run", "cont"):
                self._open.setdefault((package, test), set())
                self._begin(package, test)
                if test:
                    self._open.setdefault(above, set()).add(test)
                    self.end(above)
            elif action in ("pause", "pass", "fail", "skip"):
                self.end((package, test))
                if action != "pause":
                    self._open.pop((package, test), None)
                if test:
                    self._open[above].discard(test)
                    if not self._open[above]:
                        self._begin(*above)
                else:  # a program that dies says nothing of the tests that were under way
                    for key in [key for key in self._open if key[0] == package]:
                        self.end(key)

    def _above(self, package: str, test: str) -> tuple[str, str]:
        """A subtest's own title may have a slash in it."""
        while test:
            test = test.rpartition("/")[0]
            if (package, test) in self._open:
                break
        return package, test

    def _begin(self, package: str, test: str) -> None:
        name = self._name_of(package, test)
        limits = map(self.timeouts.limit_s, (name, function_of(name)))
        self.begin((package, test), name, max(limits))
