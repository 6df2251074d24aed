"""Following what `cargo test` prints, to see which tests and programs are overdue."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress

from physics.runners.shared.hangs import UNTIMED_COMMAND, Watch
from physics.runners.timeouts import Timeouts

running = re.compile(r" +Running .*\((.*)\)$| +Doc-tests ").match
"""Its group has the path of the program, or is None for doctests."""


class CargoWatch(Watch):
    """A test's key is its program's name, or None for a doctest, and its own."""

    def __init__(self, timeouts: Timeouts, name_of: Callable[[str | None, str], str]) -> None:
        super().__init__(timeouts)
        self._name_of = name_of
        self._program: str | None = None
        self._open: set[str] = set()

    def hear(self, line: str) -> None:
        if found := running(line):
            for test in ("", *self._open):
                self.end((self._program, test))
            self._program, self._open = found[1] and os.path.basename(found[1]), set()
        elif (start := line.find('{ "type": "test"')) >= 0:
            with suppress(ValueError, KeyError):
                event = json.loads(line[start:])
                key = self._program, event["name"]
                if event["event"] == "started":
                    self._open.add(event["name"])
                    self._begin(*key)
                elif event["event"] != "timeout":
                    self._open.discard(event["name"])
                    self.end(key)
        if self._open or self._program is None:
            self.end((self._program, ""))
        else:  # a program with a harness of its own says nothing of its tests
            name = self._name_of(self._program, "")
            self.begin((self._program, ""), name, UNTIMED_COMMAND * self.timeouts.other_s)

    def _begin(self, program: str | None, test: str) -> None:
        """A doctest is compiled after it has begun, so it never has less than a new test."""
        name = self._name_of(program, test)
        least_s = self.timeouts.other_s if program is None else 0
        self.begin((program, test), name, max(least_s, self.timeouts.limit_s(name)))
