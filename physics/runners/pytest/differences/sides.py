"""The worker's handles on the processes that run programs, one for each side of a change."""

import marshal
import os
import socket
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from physics.core.differences import Effect
from physics.runners.pytest.differences.programs import Program, is_an_import
from physics.runners.pytest.differences.translation import Translation
from physics.runners.pytest.messages import SideRequest

_START = (
    f"import sys; sys.path[0] = {str(Path(__file__).parents[1])!r}; "
    "import inprocess.differences.side as side; del sys.path[0]; side.main()"
)


class SideEnded(Exception):
    """A side's process has ended, so nothing more can be run on it."""


class Manner(NamedTuple):
    """How some programs are to be run."""

    looks: bool = False
    """If true, each variable's public parts are looked at afterwards."""
    is_alone: bool = False
    """If true, each program gets a fork of its own."""
    counts_calls: bool = False
    is_exact: bool = False
    """If true, chance is not seeded, and the last value's own `repr` is wanted."""
    cpu_s: float = 0.25
    wall_s: float = 1.5


class Outcome(NamedTuple):
    """What one statement did."""

    effect: str
    text: str = ""
    """This shows the value, or is the error's message."""
    error: str = ""
    """This is the error's class, as `module:Name`."""
    is_deliberate: bool = False
    """This is true if the project chose to raise the error."""
    printed: str = ""
    warned: str = ""
    """This has the class and the message of the first warning that the project gave."""


class Run(NamedTuple):
    """What one program did on one side."""

    outcomes: Sequence[Outcome]
    """A program that hangs has fewer outcomes than statements."""
    busy: Sequence[bool] = ()
    """Each statement says whether it passed a probe."""
    kinds: Mapping[str, str] = {}
    views: Mapping[str, str] = {}
    exact: str = ""
    class_name: str = ""
    """An exact run has the `repr` of its last value, and the name of that value's class."""
    is_late: bool = False
    is_refused: bool = False
    """This is true if it tried to write a file, start a process or use the network."""
    counts: Mapping[int, int] = {}
    sorts: Sequence[tuple[int, str]] = ()
    compared: Sequence[tuple[Any, Any]] = ()
    computed: object = None
    steps: int = 0
    """These five are the fields of the side's `Probes`."""
    calls: int = 0


class Places(NamedTuple):
    """Where one side has changed, and where its probes are."""

    distances: Sequence[int]
    """Each probe has its distance in calls from a changed function, or -1 if it is at a site."""
    sites: Mapping[int, tuple[str, int]]
    """The probe before each site has the path and line of its change."""
    lines: Mapping[tuple[str, int], bool]
    """Each changed line says whether it is in a function."""
    names: Sequence[str]
    """These are the names of the changed definitions and of their callers."""


class Side:
    """A process of the project's interpreter that has one version of the project loaded."""

    def __init__(self, python: str, request: SideRequest, hash_seed: int = 0) -> None:
        """Start the process. It loads while the caller goes on."""
        os.makedirs(request["temporary"], exist_ok=True)
        self._socket, other_end = socket.socketpair()
        with other_end:
            self._process = subprocess.Popen(
                [python, "-c", _START],
                stdin=other_end.fileno(),
                stdout=subprocess.DEVNULL,
                env={**os.environ, "PYTHONHASHSEED": str(hash_seed)},
            )
        self._answers = self._socket.makefile("rb")
        self._imported: set[str] = set()
        self._unread = 0
        self._write(request)

    def send(self, name: str, *arguments: object) -> None:
        """Make a request, whose answer `receive` returns if no later one is made."""
        self._write((name, *arguments))
        self._unread += 1

    def receive(self) -> Any:
        """Return the answer to the latest request. Raise `SideEnded` if there will be none."""
        try:
            while self._unread:
                self._unread -= 1
                size = int.from_bytes(self._answers.read(8))
                answer = marshal.loads(self._answers.read(size))
        except (OSError, EOFError, ValueError):
            raise SideEnded from None
        return answer

    def ask(self, name: str, *arguments: object) -> Any:
        """Make a request and return its answer."""
        self.send(name, *arguments)
        return self.receive()

    def start(self, programs: Sequence[Program], manner: Manner) -> None:
        """Have the side start on some programs. `finish` waits for them."""
        statements = dict.fromkeys(one for program in programs for one in program)
        if new := [one for one in statements if is_an_import(one) and one not in self._imported]:
            self._imported.update(new)
            self.send("load", new)
        self._lengths = [len(program) for program in programs]
        self.send("run", programs, manner._asdict())

    def finish(self) -> list[Run]:
        """Return the runs of the programs that were started."""
        return list(map(_run_of, self.receive(), self._lengths))

    def close(self) -> None:
        """End the process."""
        self._process.kill()
        self._process.wait()
        self._answers.close()
        self._socket.close()

    def _write(self, message: Any) -> None:
        """Send one message. If the process has ended, `receive` says so."""
        data = marshal.dumps(message)
        with suppress(OSError):
            self._socket.sendall(len(data).to_bytes(8) + data)


def _run_of(fields: dict[str, Any], length: int) -> Run:
    """Return the run of a program with `length` statements, given a side's answer.

    If its process died, the last statement is blamed. A shorter program then shows if it was not.
    """
    if "ending" in fields:
        outcomes = [*[Outcome(Effect.RETURNS)] * (length - 1), Outcome(fields["ending"])]
        return Run(outcomes, is_late=fields["is_late"])
    fields["outcomes"] = list(map(Outcome._make, fields["outcomes"]))
    return Run(**fields)


class Pair(NamedTuple):
    """What one program did at the base and on the new source."""

    base: Run
    new: Run


class Sides(NamedTuple):
    """Both sides of a change. Programs have today's names, which are translated for the base."""

    base: Side
    new: Side
    translation: Translation

    def start(self, programs: Sequence[Program], manner: Manner) -> None:
        """Have both sides start on some programs."""
        self.base.start(list(map(self.translation.for_the_base, programs)), manner)
        self.new.start(programs, manner)

    def finish(self) -> list[Pair]:
        """Return what the programs that were started did on both sides."""
        return list(map(Pair, self.base.finish(), self.new.finish()))

    def run(self, programs: Iterable[Program], manner: Manner) -> list[Pair]:
        """Run some programs on both sides at once."""
        self.start(list(programs), manner)
        return self.finish()
