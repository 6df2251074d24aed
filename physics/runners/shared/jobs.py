"""One run of a tool, in a worker: its copy of the project, its processes and its report."""

import os
import re
import signal
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import NamedTuple, Self

from physics.core.encoding import Json
from physics.core.test_results import FAILED, PASSED, function_of
from physics.core.trace import End, Ended, Ending
from physics.execution.inside import steady
from physics.execution.processes import Process, start_process
from physics.execution.working_copy import Content, Link
from physics.runners.shared.commands import Command, Step
from physics.runners.shared.hangs import Hung, Watch
from physics.runners.timeouts import Timeouts, stopped

LOOKED_BYTES = 16 << 20
LAST_LINES, LAST_CHARACTERS = 20, 100_000
LOOK_S = 0.2
"""How often a tool that is running is looked at."""

PLACEHOLDERS = r"(?:%[a-zA-Z#$]|\$\{.*?\}|\$[\w.]+)+"
"""What stands for any text in the title of a test."""

_colours = re.compile(r"\x1b\[[\d;]*m")
_durations = re.compile(r"[ \t]*\(?\b\d+(\.\d+)? ?m?s\b\)?$", re.M)


class Reported(NamedTuple):
    """What a tool says of one test."""

    path: str
    titles: Sequence[str]
    """Those of its scopes, its own, and those of the subtests that it is."""
    outcome: str
    said: str = ""
    seconds: float = 0
    text: str = ""
    """Its own statements, if it is no function: a doctest's, say."""


@dataclass
class Report:
    tests: list[Reported] = field(default_factory=list)
    errors: dict[str, str] = field(default_factory=dict)
    """Why each file did not load, or did not get to its end."""
    seconds: dict[str, float] = field(default_factory=dict)
    """How long each file, package or command took, by the name that its limit goes by."""

    def fail(self, path: str, why: str) -> None:
        """A file failed, and none of its tests says so. Those that passed do not count."""
        self.errors[path] = why
        for number, test in enumerate(self.tests):
            if (test.path, test.outcome) == (path, PASSED):
                self.tests[number] = test._replace(outcome=FAILED, said=why)

    @property
    def is_green(self) -> bool:
        return not (self.errors or any(test.outcome == FAILED for test in self.tests))


class Wanted(NamedTuple):
    """A test's function, as its name has it. With no titles, a whole file."""

    path: str
    titles: tuple[str, ...]

    @classmethod
    def of(cls, name: str) -> Self:
        path, *titles = function_of(name).split("::")
        return cls(path, tuple(titles))

    @property
    def pattern(self) -> str:
        """For any tool's filter: all that its own title can become, and a little more."""
        parts = re.split(PLACEHOLDERS, self.titles[-1] if self.titles else "${}")
        return r"[\s\S]*".join(re.sub(r"\W+", r"\\W*", part, flags=re.ASCII) for part in parts)


class Done(NamedTuple):
    status: int
    printed: str
    """On both streams."""
    hung: Sequence[Hung] = ()
    """What it was stopped for."""


@dataclass
class Job:
    command: Command
    machine: Json
    """What the tool's `find` gave."""
    files: Mapping[str, Content | Link]
    project: Path
    """The copy. What lies beside it is this job's alone while it runs, and is kept."""
    kept: Path
    """Shared with the jobs that run beside it."""
    wanted: Sequence[Wanted] | None
    """None for all. A tool may run more than these. With none, it only builds."""
    unwanted: Sequence[Wanted]
    most_s: float
    """For the tests of a tool that builds."""
    timeouts: Timeouts
    spared: Sequence[Wanted] = ()
    """Tests whose results are known, for a tool that cannot be told which files to run."""
    is_watched: bool = False
    only_lists: bool = False
    """No outcome is wanted, so a tool that can name its tests without running them may do so."""
    stands_for_all: bool = False
    """If so, a tool that fails though no test does has failed the suite."""
    bug_s: float | None = None
    """For the tests, if a bug is planted."""
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        return self.project / self.command.folder

    @property
    def words(self) -> Sequence[str]:
        return self.command.last.words

    def read(self, path: str) -> bytes:
        file = self.files.get(path)
        return file.data if isinstance(file, Content) else b""

    def inside(self, place: str) -> str:
        """From the project's folder, given a path that is absolute or from the command's."""
        return os.path.relpath(self.folder / place, self.project)

    def prepare(self) -> None:
        """Run the steps that come before the tool."""
        for step in self.command.before:
            if (done := self._call(step, None, None)).status:
                raise self.ended(done, f"in {step.words[0]}")

    def call(
        self,
        words: Sequence[str],
        most_s: float | None = None,
        *,
        builds: bool = False,
        watch: Watch | None = None,
    ) -> Done:
        """One that `builds` has no limit here: slow compiling must not pass for a bug's hang."""
        most_s = None if builds else self.bug_s or most_s
        return self._call(Step(self.command.last.variables, words), most_s, watch)

    def _call(self, step: Step, most_s: float | None, watch: Watch | None) -> Done:
        """Run one step of the command until it ends, or until something in it hangs."""
        with ExitStack() as stack:
            try:
                variables = {**self.variables, **step.variables}
                process = stack.enter_context(start_process(step.words, self.folder, variables))
            except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
                why = f"before it began: {self.tidy(str(error.filename))}: {error.strerror}"
                raise Ended(Ending(End.EXITED, why)) from None
            hung = _wait_for(process, most_s, watch)
            status = -signal.SIGKILL if hung else process.wait(step.words[0])
            return Done(status, process.output().decode(errors="replace"), hung)

    def tidy(self, text: str) -> str:
        """Without colours, or the paths that differ from run to run."""
        text = _colours.sub("", text).replace(f"file://{self.project}/", "")
        text = text.replace(f"{self.project}/", "").replace(str(self.project), ".")
        return steady(text.replace(str(self.project.parent), "…")).strip("\n").rstrip()

    def last_lines(self, done: Done, most: int = LAST_LINES) -> list[str]:
        lines = _durations.sub("", self.tidy(done.printed[-LAST_CHARACTERS:])).splitlines()
        return list(filter(str.strip, lines))[-most:]

    def ended(self, done: Done, how: str) -> Ended:
        """For a tool that did not get through."""
        detail = [f"with status {done.status}, {how}", *self.last_lines(done)]
        return Ended(Ending(End.EXITED, "\n".join(detail)))

    def stopped(self, done: Done) -> Ended:
        """For a tool that hung outside any test or file that it can name."""
        first = f"in `{done.hung[0].name}`. {stopped(done.hung[0].seconds)}"
        return Ended(Ending(End.EXITED, "\n".join([first, *self.last_lines(done)])))


def _wait_for(process: Process, most_s: float | None, watch: Watch | None) -> list[Hung]:
    """Wait until a process ends, or until a test in it is overdue. Return the overdue tests."""
    started, position = monotonic(), 0
    while True:
        has_ended = process.has_ended(LOOK_S)
        output = process.output(position, LOOKED_BYTES) if watch else b""
        position += len(output)
        hung = watch.look(output) if watch else []
        if has_ended:
            return []
        if hung:
            return hung
        if most_s is not None and monotonic() - started > most_s:
            raise Ended(Ending(End.OVERRAN, "wall_s"))
