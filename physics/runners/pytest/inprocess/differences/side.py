"""A process that loads one side of a change, and runs programs on it in forks of itself.

Requests and answers are marshalled over the socket that is its standard input.
`runners/pytest/differences/sides.py` is the other end.
"""

from __future__ import annotations

import gc
import marshal
import os
import re
import shutil
import signal
import sys
import tempfile
import traceback
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from importlib import import_module
from importlib.machinery import SourceFileLoader
from typing import TYPE_CHECKING, Any, BinaryIO

from ..bytecode import BytecodeCache, path_finder
from .catalog import Catalog
from .focus import Focus
from .guard import limit_resources
from .probes import Prober, Probes
from .public_names import PublicNames
from .running import Executor
from .views import Viewer

if TYPE_CHECKING:
    from physics.runners.pytest.messages import SideRequest

IMPORT_S = 60
"""An import gets this many seconds."""


class Side:
    """One version of the project. Its public methods answer the requests of the same names."""

    def __init__(self, request: SideRequest) -> None:
        """Make the project importable, with probes around the change unless it is to be exact."""
        self._request = request
        # Where an object lies in a page of memory is not random, and its hash comes from that.
        shift = int(os.environ["PYTHONHASHSEED"])
        self._padding = [bytes(size) for size in range(2, 480, 16) for _ in range(shift)]
        os.chdir(request["project"])
        os.environ.update(PWD=request["project"], TMPDIR=request["temporary"])
        self._path_of = cache(path_finder(request["project"]))
        folders = request["import_folders"]
        sys.path[:] = [*folders, *(one for one in sys.path if one not in request["hidden"])]
        sys.meta_path.sort(key=lambda finder: "editable" in getattr(finder, "__module__", ""))
        source = frozenset(request["source_paths"])
        self._names = PublicNames(self._path_of, source)
        self._viewer, self._catalog = Viewer(self._names, set()), Catalog(self._names)
        self._probes = Probes()
        self._executor = Executor(
            self._viewer, self._catalog, self._probes, lambda file: self._path_of(file) in source
        )
        self._imported: set[str] = set()
        BytecodeCache(f"{request['bytecode']}/__pycache__", self._path_of)  # The guard allows that.
        if request["changed"]:
            self._add_probes()

    def places(self) -> dict[str, Any]:
        """Return the fields of `Places`."""
        focus = self._probed
        return {
            "distances": self._prober.distances,
            "sites": self._prober.places,
            "lines": focus.lines,
            "owners": focus.owners(),
            "names": sorted({n for unit in [*focus.distances, *focus.changed] for n in unit.names}),
        }

    def warm_up(self) -> None:
        """Import each module of the focus, and the modules that reading its clues needs."""
        self._import_focus()
        import_module(f"{__package__}.clues")

    def clues(self, attributes: Sequence[str]) -> dict[str, Any]:
        """Return the fields of `Clues`. `attributes` are looked at from now on, on any object."""
        from .clues import clues

        self._import_focus()
        self._viewer.attributes.update(attributes)
        own = filter(self._names.is_own_module, sorted(sys.modules))
        modules = {
            self._path_of(sys.modules[name].__file__) or "": sys.modules[name] for name in own
        }
        found = {"entries": self._catalog.entries(self._focus), "classes": self._catalog.classes()}
        return clues(self._focus, modules) | found

    def examples(self, words: Sequence[str]) -> list[list[str]]:
        """Return the examples in docstrings and documents that have any of some words."""
        from .clues import examples

        has_a_word = re.compile(rf"\b({'|'.join(words)})\b").search
        return examples(self._focus, self._names, self._request["source_paths"], has_a_word)

    def counts(self) -> dict[int, int]:
        """Return how often imports have passed each probe. Programs run in forks, and add none."""
        return self._probes.counts

    def members(self, kind: str) -> dict[str, Any]:
        """Return what can be done with a kind of value."""
        return self._catalog.members(kind)

    def load(self, statements: Sequence[str]) -> None:
        """Run some imports here, so that no fork has to."""
        namespace: dict[str, Any] = {}
        for statement in statements:
            if statement not in self._imported:
                self._imported.add(statement)
                self._import(statement, namespace, is_guarded=False)

    def run(self, programs: Sequence[Sequence[str]], manner: dict[str, Any]) -> list[Any]:
        """Run some programs, and return the fields of each one's `Run`, marshalled."""
        self._names.own(None)  # This brings the index up to date, so that no fork has to.
        gc.freeze()
        results: list[Any] = []
        while len(results) < len(programs):
            waiting = programs[len(results) :][: 1 if manner["is_alone"] else None]
            results += self._run_in_a_fork(waiting, manner)
        if os.listdir(folder := self._request["temporary"]):
            shutil.rmtree(folder, ignore_errors=True)
            os.makedirs(folder, exist_ok=True)
        return results

    def _run_in_a_fork(
        self, programs: Sequence[Sequence[str]], manner: dict[str, Any]
    ) -> list[Any]:
        """Run programs in one fork until it dies or one is stopped, and return what they gave."""
        with tempfile.TemporaryFile() as answers:
            if not (child := os.fork()):
                try:
                    limit_resources()
                    for number, program in enumerate(programs):
                        counts_calls = manner["counted"] and not number % manner["counted"]
                        result = self._executor.run(
                            program, manner | {"counts_calls": counts_calls}
                        )
                        os.write(answers.fileno(), _framed(result))
                        if result.get("is_late"):  # It may have been stopped while it held a lock.
                            break
                    os.write(answers.fileno(), _framed(None))
                finally:
                    os._exit(0)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            answers.seek(0)
            results = list(iter(lambda: _next_frame(answers), b""))
        if results and marshal.loads(results[-1]) is None:
            return results[:-1]
        effect = "hangs" if status == -signal.SIGPROF else "crashes"
        return [*results, marshal.dumps({"ending": effect, "is_late": effect == "hangs"})][
            : len(programs)
        ]

    @cached_property
    def _focus(self) -> Focus:
        """Return the focus as it was written, with no probes in its trees."""
        return self._find_focus()

    def _find_focus(self) -> Focus:
        """Parse the code around the change."""
        request = self._request
        return Focus(
            request["project"], request["other"], request["changed"], request["source_paths"]
        )

    def _add_probes(self) -> None:
        """Find the focus, and have its modules compiled with probes."""
        self._probed = focus = self._find_focus()
        self._prober = Prober(focus)
        probed = {unit.path: focus.trees[unit.path] for unit in focus.distances}
        get_code = SourceFileLoader.get_code

        def get_probed_code(loader: Any, name: str) -> Any:
            """Return a module's code, which has probes if it is in the focus."""
            if tree := probed.get(self._path_of(loader.path) or ""):
                with suppress(SyntaxError, ValueError, RecursionError):
                    return compile(tree, loader.path, "exec", dont_inherit=True)
            return get_code(loader, name)

        SourceFileLoader.get_code = get_probed_code  # type: ignore[method-assign,assignment]

    def _import_focus(self) -> None:
        """Import each module of the focus. No test may ever have, so it is guarded."""
        project = self._request["project"]
        folders = sorted(self._request["import_folders"], key=len, reverse=True)
        for path in sorted({unit.path for unit in [*self._focus.distances, *self._focus.changed]}):
            file = f"{project}/{path}"
            folder = next((one for one in folders if file.startswith(f"{one}/")), project)
            parts = file[len(folder) + 1 : -len(".py")].removesuffix("/__init__").split("/")
            is_a_script = parts[-1] == "setup" or (
                parts[-1] == "__main__" and not (len(parts) > 1 and self._focus.has_a_guard(path))
            )
            if all(map(str.isidentifier, parts)) and not is_a_script:
                self._import(f"import {'.'.join(parts)}", {}, is_guarded=True)

    def _import(self, statement: str, namespace: dict[str, Any], *, is_guarded: bool) -> None:
        """Run an import, and ignore its failure."""
        guard = self._executor.guard
        with suppress(BaseException), guard.watching(IMPORT_S, IMPORT_S):
            guard.is_on = is_guarded
            exec(statement, namespace)


def main() -> None:
    """Load the side that the first message describes, and answer each later one."""
    with open(os.dup(0), "rb") as requests, open(os.dup(0), "wb") as answers:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        side = Side(marshal.loads(_next_frame(requests)))
        while frame := _next_frame(requests):
            name, *arguments = marshal.loads(frame)
            try:
                answer = getattr(side, name)(*arguments), ""
            except Exception:
                answer = None, traceback.format_exc(limit=-3)
            answers.write(_framed(answer))
            answers.flush()
    os._exit(0)


def _framed(message: Any) -> bytes:
    """Return a message marshalled, after its length."""
    data = marshal.dumps(message)
    return len(data).to_bytes(8, "big") + data


def _next_frame(stream: BinaryIO) -> bytes:
    """Return the next marshalled message, which is empty if there are no more."""
    return stream.read(int.from_bytes(stream.read(8), "big"))
