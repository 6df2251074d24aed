"""Reading what `cargo test` prints: its JSON messages, its errors, and which tests are running."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from physics.core.encoding import Json
from physics.runners.shared.hangs import UNTIMED_FACTOR, HangMonitor
from physics.runners.shared.jobs import Completed
from physics.runners.timeouts import Timeouts

program_heading = re.compile(r" +Running .*\((.*)\)$| +Doc-tests ").match
"""Cargo prints this line before each test program. The group is its path, or None for doctests."""

_is_for_people = re.compile(r"(?!\{| +(Compiling|Finished|Running|Executable|Locking) )").match


def json_messages(output: str) -> Iterator[Json]:
    """Yield the JSON objects in the output, even one that follows a child process's text."""
    for line in output.split("\n"):
        start = 0 if line.startswith("{") else max(line.find('{ "type": '), 0)
        with suppress(ValueError):
            if isinstance(message := json.loads(line[start:]), dict):
                yield message


def compiler_errors(output: str) -> list[str]:
    """Return the text of each distinct error that the compiler reported."""
    messages = json_messages(output)
    diagnostics = (m["message"] for m in messages if m.get("reason") == "compiler-message")
    return list(dict.fromkeys(d["rendered"] for d in diagnostics if d["level"] == "error"))


def readable(completed: Completed) -> Completed:
    """Return a copy of a Cargo process's result, with its output cut down for people to read.

    That leaves the compiler's errors or, if there are none, all but the JSON and progress lines.
    """
    lines = compiler_errors(completed.output) or filter(
        _is_for_people, completed.output.split("\n")
    )
    return completed._replace(output="\n".join(lines))


class CargoMonitor(HangMonitor):
    """Times Rust's tests and test programs.

    A key is the program's name, or None for a doctest, and the test's name, or "" for the program.
    """

    def __init__(self, timeouts: Timeouts, name_of: Callable[[str | None, str], str]) -> None:
        """Start with no clocks. `name_of(program, test)` gives the name that a limit goes by."""
        super().__init__(timeouts)
        self._name_of = name_of
        self._program: str | None = None
        self._open: set[str] = set()

    def read_line(self, line: str) -> None:
        """Start or stop the clocks of tests and test programs for one line of Cargo's output."""
        if found := program_heading(line):
            for test in ("", *self._open):
                self.end((self._program, test))
            self._program = found[1] and os.path.basename(found[1])
            self._open = set()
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
        else:  # A program with its own harness reports no tests, so it is timed as a whole.
            name = self._name_of(self._program, "")
            self.begin((self._program, ""), name, UNTIMED_FACTOR * self.timeouts.other_s)

    def _begin(self, program: str | None, test: str) -> None:
        """Start a test's clock. A doctest compiles on that clock, so it gets a new test's time."""
        name = self._name_of(program, test)
        least_s = self.timeouts.other_s if program is None else 0
        self.begin((program, test), name, max(least_s, self.timeouts.limit_s(name)))
