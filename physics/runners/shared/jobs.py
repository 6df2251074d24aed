"""One run of a tool, in a worker: its copy of the project, its processes and its report."""

import os
import re
import signal
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import NamedTuple, Self

from physics.core.encoding import Json
from physics.core.test_results import FAILED, PASSED, function_of
from physics.core.trace import End, Ended, Ending
from physics.core.words import without_colours
from physics.execution.inside import normalize_text
from physics.execution.processes import Process, start_process
from physics.execution.working_copy import Content, Link
from physics.runners.shared.commands import Command, Step
from physics.runners.shared.hangs import HangMonitor, Overdue
from physics.runners.timeouts import Timeouts, stopped_message

POLL_BYTES = 16 << 20
"""At most this much of a running tool's output is read at a time."""
LAST_LINES, LAST_CHARACTERS = 20, 100_000
"""An explanation shows at most this much of the end of a tool's output."""
POLL_S = 0.2
"""A running tool is checked for hangs this often."""

PLACEHOLDERS = r"(?:%[a-zA-Z#$]|\$\{.*?\}|\$[\w.]+)+"
"""In a test's title, a placeholder such as `%s` or `${name}` stands for any text."""

_durations = re.compile(r"[ \t]*\(?\b\d+(\.\d+)? ?m?s\b\)?$", re.M)


class ReportedTest(NamedTuple):
    """The result of one test, as its tool reported it."""

    path: str
    """This is the test's file, relative to the project. `Job.project_path` gives that form."""
    titles: Sequence[str]
    """These are the titles of the enclosing suites, of the test, and of any subtest, in that order.
    With the path they make up the test's name, as in `path::suite::test`."""
    outcome: str
    """The outcome is `PASSED`, `FAILED` or `"skipped"`; or `UNRUN` for a test that is only
    listed."""
    explanation: str = ""
    """If the test failed, this says why. Pass the tool's text through `Job.tidy` first."""
    seconds: float = 0
    """The test's time sets its limit in later runs."""
    text: str = ""
    """This is the code of a test that is not a function, such as a doctest."""


@dataclass
class Report:
    """What `Tool.test` returns: the results of one run of the tool.

    A test that is not in the report has not passed, so a tool that stops early cannot look green.
    """

    tests: list[ReportedTest] = field(default_factory=list)
    errors: dict[str, str] = field(default_factory=dict)
    """For each file that did not load or did not finish, this says why."""
    seconds: dict[str, float] = field(default_factory=dict)
    """These are the times of whole files, packages or commands, each under the name that its
    `HangMonitor` uses. They set the limits of later runs."""
    uncompiled: dict[str, str] = field(default_factory=dict)
    """This has the compiler's message for each test function that a lenient job left out."""

    def fail(self, path: str, why: str) -> None:
        """Record that a whole file failed, and mark its passing tests as failed too."""
        self.errors[path] = why
        for number, test in enumerate(self.tests):
            if (test.path, test.outcome) == (path, PASSED):
                self.tests[number] = test._replace(outcome=FAILED, explanation=why)

    @property
    def is_green(self) -> bool:
        """Return whether no test and no file has failed."""
        return not (self.errors or any(test.outcome == FAILED for test in self.tests))


class Selector(NamedTuple):
    """Selects a test function, with all its cases. If it has no titles, it selects a whole file."""

    path: str
    titles: tuple[str, ...]

    @classmethod
    def of(cls, name: str) -> Self:
        """Return the selector for a test's name or a file's path."""
        path, *titles = function_of(name).split("::")
        return cls(path, tuple(titles))

    @property
    def pattern(self) -> str:
        """Return a regular expression for a tool's filter that matches the test's own title.

        It matches whatever the title's placeholders become, and so may match other titles too.
        """
        parts = re.split(PLACEHOLDERS, self.titles[-1] if self.titles else "${}")
        return r"[\s\S]*".join(re.sub(r"\W+", r"\\W*", part, flags=re.ASCII) for part in parts)


class Completed(NamedTuple):
    """A process that has ended, or that was stopped because something in it hung."""

    status: int
    output: str
    """This holds both standard output and standard error."""
    hung: Sequence[Overdue] = ()
    """If the process was stopped, these were overdue."""


@dataclass
class Job:
    """What `Tool.test` is given: a copy of the project, the tests to run, and a way to run them.

    A simple runner calls `run_earlier_steps()`, then `call(job.words)`, and parses the output. It
    may ignore every field from `selected` on: results that were not asked for are discarded, so
    those fields only save time and catch more faults.
    """

    command: Command
    """This is the parsed `entry` of bundle.yaml."""
    machine: Json
    """This is the `Tools.machine` that the tool's `find` returned."""
    files: Mapping[str, Content | Link]
    """These are the files of the copy, by their paths in the project."""
    project: Path
    """This is the writable copy of the project. No other job uses its parent folder meanwhile, and
    that folder outlasts the run, so a tool can keep its builds there."""
    shared_cache: Path
    """This folder outlasts the run too, but is shared with the jobs that run at the same time."""
    selected: Sequence[Selector] | None
    """These tests must run, and others may. None means all, and an empty list means only build."""
    killed: Sequence[Selector]
    """These tests were killed or left out, so the tool should skip them if it can."""
    most_s: float
    """A tool that compiles passes this limit to the `call` that runs its tests."""
    timeouts: Timeouts
    """These are the limits of single tests, for a `HangMonitor`."""
    cached: Sequence[Selector] = ()
    """These tests have cached results. A tool that cannot select files may skip them by name."""
    is_traced: bool = False
    """If true, the code logs the lines that it runs, so a process must run one test at a time."""
    only_lists: bool = False
    """If true, no outcome is needed, so the tool may name its tests without running them."""
    stands_for_all: bool = False
    """If true, raise `exit_error` when the tool fails although none of its tests does."""
    mutant_s: float | None = None
    """If the source is a mutant, its tests have this many seconds."""
    variables: dict[str, str] = field(default_factory=dict)
    """These environment variables are set for every process that the job starts."""
    is_lenient: bool = False
    """If true, the tool should leave out the test code that does not compile, and run the rest."""
    test_paths: Collection[str] = ()
    """These files are tests, or their helpers or data. The others are source."""

    @property
    def folder(self) -> Path:
        """Return the folder of the copy in which the command runs."""
        return self.project / self.command.folder

    @property
    def words(self) -> Sequence[str]:
        """Return the test tool's command line, as the entry gives it."""
        return self.command.last.words

    def read(self, path: str) -> bytes:
        """Return the contents of a project's file, or no bytes if it is absent or a link."""
        file = self.files.get(path)
        return file.data if isinstance(file, Content) else b""

    def project_path(self, place: str) -> str:
        """Return a path relative to the project, given one that is absolute or from `folder`."""
        return os.path.relpath(self.folder / place, self.project)

    def run_earlier_steps(self) -> None:
        """Run the entry's steps that come before the test tool. Raise `Ended` if one fails."""
        for step in self.command.before:
            completed = self._call(step, None, None)
            if completed.status:
                raise self.exit_error(completed, f"in {step.words[0]}")

    def call(
        self,
        words: Sequence[str],
        most_s: float | None = None,
        *,
        builds: bool = False,
        monitor: HangMonitor | None = None,
    ) -> Completed:
        """Run a program in the command's folder, and return its status and output.

        It is stopped as soon as `monitor` finds a hang, which the result's `hung` then names.
        `Ended` is raised if it cannot start, or runs for longer than `most_s` (`mutant_s`, for a
        mutant). A call that `builds` has no such limit, because slow compiling must not be taken
        for a mutant that hangs.
        """
        most_s = None if builds else self.mutant_s or most_s
        return self._call(Step(self.command.last.variables, words), most_s, monitor)

    def _call(self, step: Step, most_s: float | None, monitor: HangMonitor | None) -> Completed:
        """Run one step of the command until it ends, or until something in it hangs.

        Return its status and output. Raise `Ended` if it cannot start, or runs for longer than
        `most_s`.
        """
        with ExitStack() as stack:
            try:
                variables = {**self.variables, **step.variables}
                process = stack.enter_context(start_process(step.words, self.folder, variables))
            except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
                why = f"before it began: {self.tidy(str(error.filename))}: {error.strerror}"
                raise Ended(Ending(End.EXITED, why)) from None
            hung = _wait_for(process, most_s, monitor)
            status = -signal.SIGKILL if hung else process.wait(step.words[0])
            output = without_colours(process.output().decode(errors="replace"))
            return Completed(status, output, hung)

    def tidy(self, text: str) -> str:
        """Return a tool's text without colours, or the paths that differ from run to run."""
        text = without_colours(text).replace(f"file://{self.project}/", "")
        text = text.replace(f"{self.project}/", "").replace(str(self.project), ".")
        return normalize_text(text.replace(str(self.project.parent), "…")).strip("\n").rstrip()

    def last_lines(self, completed: Completed, most: int = LAST_LINES) -> list[str]:
        """Return the last lines of a process's output, tidied and without durations."""
        lines = _durations.sub("", self.tidy(completed.output[-LAST_CHARACTERS:])).splitlines()
        return list(filter(str.strip, lines))[-most:]

    def exit_error(self, completed: Completed, circumstance: str) -> Ended:
        """Return the error to raise when the tool exits without a usable report.

        Its text is "with status N, ", then `circumstance`, and then the end of the tool's output.
        """
        detail = [f"with status {completed.status}, {circumstance}", *self.last_lines(completed)]
        return Ended(Ending(End.EXITED, "\n".join(detail)))

    def hang_error(self, completed: Completed) -> Ended:
        """Return the error to raise when the tool hangs outside any test or file that it names."""
        first = f"in `{completed.hung[0].name}`. {stopped_message(completed.hung[0].seconds)}"
        return Ended(Ending(End.EXITED, "\n".join([first, *self.last_lines(completed)])))


def _wait_for(process: Process, most_s: float | None, monitor: HangMonitor | None) -> list[Overdue]:
    """Wait until a process ends, or until a test in it is overdue. Return the overdue tests.

    Raise `Ended` if it runs for longer than `most_s`. The process is never stopped here.
    """
    started = monotonic()
    position = 0
    while True:
        has_ended = process.has_ended(POLL_S)
        output = process.output(position, POLL_BYTES) if monitor else b""
        position += len(output)
        hung = monitor.poll(output) if monitor else []
        if has_ended:
            return []
        if hung:
            return hung
        if most_s is not None and monotonic() - started > most_s:
            raise Ended(Ending(End.OVERRAN, "wall_s"))
