"""One run of a tool, in a worker: its copy of the project, its processes and its report."""

import fcntl
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from time import monotonic
from typing import IO, NamedTuple, Self

from physics.core.encoding import Json
from physics.core.errors import Unknown
from physics.core.test_results import FAILED, PASSED, function_of
from physics.core.trace import End, Ended, Ending
from physics.execution.folders import remove_tree
from physics.execution.inside import steady
from physics.runners.shared.commands import Command, Step
from physics.runners.shared.hangs import Hung, Watch
from physics.runners.timeouts import Patience, stopped

MOST_PRINTED_BYTES = 256 << 20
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


class Link(NamedTuple):
    target: str


class Content(NamedTuple):
    data: bytes
    executable: bool = False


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
    patience: Patience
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
        """Its output goes to a file, since what a test leaves running would hold a pipe open."""
        with tempfile.TemporaryFile() as printed:
            try:
                process = subprocess.Popen(
                    step.words,
                    cwd=self.folder,
                    env={**os.environ, "PWD": str(self.folder), **self.variables, **step.variables},
                    stdin=subprocess.DEVNULL,
                    stdout=printed,
                    stderr=printed,
                    start_new_session=True,
                )
            except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
                why = f"before it began: {self.tidy(str(error.filename))}: {error.strerror}"
                raise Ended(Ending(End.EXITED, why)) from None
            try:
                hung = _wait_for(process, printed, most_s, watch)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            if process.returncode == -signal.SIGKILL and not hung:
                raise Unknown(f"{step.words[0]} was killed from outside")
            printed.seek(0)
            text = printed.read(MOST_PRINTED_BYTES).decode(errors="replace")
            return Done(process.returncode or len(hung), text, hung)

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


def _wait_for(
    process: "subprocess.Popen[bytes]",
    printed: IO[bytes],
    most_s: float | None,
    watch: Watch | None,
) -> list[Hung]:
    """Wait until a process ends, or until something in it is overdue. Return what is."""
    started, at = monotonic(), 0
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(LOOK_S)
        new = os.pread(printed.fileno(), LOOKED_BYTES, at) if watch else b""
        hung, at = watch.look(new) if watch else [], at + len(new)
        if process.returncode is not None:
            return []
        if hung:
            return hung
        if most_s is not None and monotonic() - started > most_s:
            raise Ended(Ending(End.OVERRAN, "wall_s"))


@contextmanager
def lent(kept: Path) -> Iterator[Path]:
    """The first numbered folder that no other job has. Builds know their files by their paths."""
    for number in count():
        (folder := kept / str(number)).mkdir(parents=True, exist_ok=True)
        with (folder / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield folder
            return


def lay_out(folder: Path, files: Mapping[str, Content | Link]) -> None:
    """Leave just these in a folder. One that is right already keeps its time, and so its build."""
    folders = {str(above) for path in files for above in Path(path).parents}
    missing = dict(files)

    def tidy(place: str, path: str) -> None:
        if path in folders and os.path.isdir(place) and not os.path.islink(place):
            os.chmod(place, 0o755)
            for name in os.listdir(place):
                tidy(f"{place}/{name}", name if path == "." else f"{path}/{name}")
        elif path in files and files[path] == found_at(place):
            del missing[path]
        elif os.path.isdir(place) and not os.path.islink(place):
            remove_tree(place)
        elif os.path.lexists(place):
            os.unlink(place)

    tidy(str(folder), ".")
    folder.mkdir(exist_ok=True)
    for path, file in missing.items():
        (target := folder / path).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(file, Link):
            target.symlink_to(file.target)
        else:
            target.write_bytes(file.data)
            target.chmod(0o755 if file.executable else 0o644)


def found_at(place: str) -> Content | Link | None:
    if os.path.islink(place):
        return Link(os.readlink(place))
    if os.path.isfile(place) and os.access(place, os.R_OK):
        return Content(Path(place).read_bytes(), os.access(place, os.X_OK))
    return None
