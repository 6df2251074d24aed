"""The worker's handles on the processes that run programs, one for each side of a change."""

import marshal
import os
import socket
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from physics.core.differences import Effect
from physics.runners.pytest.differences.programs import Program, is_an_import, mentions
from physics.runners.pytest.differences.translation import Translation
from physics.runners.pytest.messages import SideRequest

_START = (
    f"import sys; sys.path[0] = {str(Path(__file__).parents[1])!r}; "
    "import inprocess.differences.side as side; del sys.path[0]; side.main()"
)


NEAR = 2
"""This is the nearness of a statement that ran a changed function. One that ran a caller has 1."""

Place = tuple[str, int]


class SideEnded(Exception):
    """A side's process has ended or failed, so nothing more can be run on it."""


class Manner(NamedTuple):
    """How some programs are to be run."""

    looks: bool = False
    """If true, each variable's public parts are looked at afterwards."""
    looks_from_afar: bool = False
    """If true, that is done even if the program passed no probe."""
    is_alone: bool = False
    """If true, each program gets a fork of its own, the real clock and unseeded chance."""
    counted: int = 0
    """The calls of one program in so many are counted, which slows it."""
    is_exact: bool = False
    """If true, the last value's own `repr` is wanted."""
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
    nearness: Sequence[int] = ()
    """Each statement says how near it came to the change."""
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
    computed: Mapping[str, int] = {}
    steps: int = 0
    """These five are the fields of the side's `Probes`."""
    calls: int = 0


class Places(NamedTuple):
    """Where one side has changed, and where its probes are."""

    distances: Sequence[int]
    """Each probe has its distance in calls from a changed function, or -1 if it is at a site."""
    sites: Mapping[int, Place]
    """The probe before each site has the path and line of its change."""
    lines: Mapping[Place, bool]
    """Each changed line says whether it is in a function."""
    owners: Mapping[Place, Sequence[str]]
    """Each changed line has the names of the definition that holds it."""
    names: Sequence[str]
    """These are the names of the changed definitions and of their callers."""

    def named_in(self, program: Program) -> list[Place]:
        """Return the changed lines of the definitions that a program names."""
        return [place for place, names in self.owners.items() if mentions(program, names)]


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
        self._unread: list[str] = []
        self._answered: dict[str, Any] = {}
        self._write(request)
        if request["changed"]:
            self.send("places")

    @cached_property
    def places(self) -> Places:
        """Return where this side has changed, once it has loaded."""
        return Places(**self.receive("places"))

    def reached(self, run: Run) -> frozenset[Place]:
        """Return the changed lines that a run on this side reached."""
        sites = self.places.sites
        return frozenset(sites[probe] for probe in sites.keys() & run.counts.keys())

    def send(self, name: str, *arguments: object) -> None:
        """Make a request, whose answer `receive` returns."""
        if "run" in self._unread:  # Its long answer must not block the request, nor be blocked.
            self._read_answers()
        self._write((name, *arguments))
        self._unread.append(name)

    def receive(self, name: str) -> Any:
        """Return the answer to the latest request of a name. Raise `SideEnded` if there is none."""
        self._read_answers()
        return self._answered.pop(name)

    def ask(self, name: str, *arguments: object) -> Any:
        """Make a request and return its answer."""
        self.send(name, *arguments)
        return self.receive(name)

    def load(self, programs: Iterable[Program]) -> None:
        """Have the side import what some programs do, so that its forks need not."""
        statements = dict.fromkeys(one for program in programs for one in program)
        if new := [one for one in statements if is_an_import(one) and one not in self._imported]:
            self._imported.update(new)
            self.send("load", new)

    def reached_on_load(self) -> frozenset[Place]:
        """Return the changed lines that have run while modules were imported."""
        return self.reached(Run((), counts=self.ask("counts")))

    def start(self, programs: Sequence[Program], manner: Manner) -> None:
        """Have the side start on some programs. `finish` waits for them."""
        self.load(programs)
        self._lengths = [len(program) for program in programs]
        self.send("run", programs, manner._asdict())

    def finish(self) -> list[Run]:
        """Return the runs of the programs that were started."""
        return list(map(_run_of, self.receive("run"), self._lengths))

    def close(self) -> None:
        """End the process."""
        self._process.kill()
        self._process.wait()
        self._answers.close()
        self._socket.close()

    def _read_answers(self) -> None:
        """Wait for the answers to all the requests so far."""
        try:
            while self._unread:
                size = int.from_bytes(self._answers.read(8))
                self._answered[self._unread.pop(0)], error = marshal.loads(self._answers.read(size))
                if error:
                    raise SideEnded(f"The project could not be examined:\n{error.rstrip()}")
        except (OSError, EOFError, ValueError):
            raise SideEnded("A process ended while it imported the project.") from None

    def _write(self, message: Any) -> None:
        """Send one message. If the process has ended, `receive` says so."""
        data = marshal.dumps(message)
        with suppress(OSError):
            self._socket.sendall(len(data).to_bytes(8) + data)


def _run_of(answer: bytes, length: int) -> Run:
    """Return the run of a program with `length` statements, given a side's answer.

    If its process died, the last statement is blamed. A shorter program then shows if it was not.
    """
    fields = marshal.loads(answer)
    if "ending" in fields:
        outcomes = [*[Outcome(Effect.RETURNS)] * (length - 1), Outcome(fields["ending"])]
        return Run(outcomes, is_late=fields["is_late"])
    fields["outcomes"] = list(map(Outcome._make, fields["outcomes"]))
    return Run(**fields)


class Pair(NamedTuple):
    """What one program did at the base and on the new source."""

    base: Run
    new: Run

    @property
    def is_alike(self) -> bool:
        """Return whether the statements did the same on both sides, and computed the same."""
        return self.base.outcomes == self.new.outcomes and not self.disagreements()

    def disagreements(self) -> frozenset[str]:
        """Return the keys of what both sides computed on the way, and found to be different."""
        base, new = self.base.computed, self.new.computed
        return frozenset(key for key, digest in base.items() if new.get(key, digest) != digest)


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

    def run_on_the_base(self, programs: Iterable[Program], manner: Manner) -> list[Run]:
        """Run some programs on the base alone."""
        self.base.start(list(map(self.translation.for_the_base, programs)), manner)
        return self.base.finish()

    def run(self, programs: Iterable[Program], manner: Manner) -> list[Pair]:
        """Run some programs on both sides at once."""
        self.start(list(programs), manner)
        return self.finish()
