"""The `python` carrier: `entry: module:function`, called with `given`; what it returns is `out`."""

import re
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import reduce
from importlib import import_module
from pathlib import Path

from physics.carriers.emit import recorder
from physics.core.bundle import Bundle, Claim, Runnable
from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.core.trace import RETURNED, End, Ending, Event
from physics.execution.inside import ending_of, put_first


class PythonCarrier:
    def claims(self, bundle: Bundle) -> list[Claim]:
        return list(bundle.claims)

    def compile(self, bundle: Bundle) -> Runnable:
        if not re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", bundle.entry):
            cause = f"the entry {bundle.entry!r} is not MODULE:FUNCTION."
            raise Refusal(cause, "For solve() in body/sorter.py, write `entry: sorter:solve`.")
        module = bundle.entry.partition(":")[0].replace(".", "/")
        if not {f"{module}.py", f"{module}/__init__.py"} & bundle.body.keys():
            cause = f"the entry names body/{module}.py, which is not there."
            raise Refusal(cause, "Add that file, or mend `entry`.")
        return Runnable(bundle.carrier, bundle.entry, bundle.body)

    def load(self, runnable: Runnable, folder: Path) -> None:
        module, _, function = runnable.entry.partition(":")
        put_first(folder)
        self._solve: Callable[[Json], Json] = reduce(  # type: ignore[assignment]
            getattr, function.split("."), import_module(module)
        )

    def open(self, runnable: Runnable, given: Json) -> "Call":
        return Call(self._solve, given)


class Call:
    """A contact of one step is one call. In a stepped one, each `yield` waits for a stimulus."""

    __slots__ = ("_given", "_out", "_solve", "_steps", "ending")

    def __init__(self, solve: Callable[[Json], Json], given: Json) -> None:
        self._solve = solve
        self._given = given
        self._steps: Generator[object, Json, object] | None = None
        self._out = None
        self.ending = RETURNED

    def step(self, stimulus: Json) -> list[Event]:
        events = recorder.events = []
        try:
            if stimulus is None:
                self._out = self._solve(self._given)
            else:
                self._resume(stimulus)
        except BaseException as error:
            self.ending = ending_of(error)
        finally:
            recorder.events = None
            unstorable, recorder.unstorable = recorder.unstorable, None
        if unstorable:
            self._out, self.ending = None, Ending(End.UNSTORABLE, unstorable)
        return events

    def _resume(self, stimulus: Json) -> None:
        """A body that has returned is like a program that has halted: it answers with nothing."""
        starts = self._steps is None
        steps = self._steps = self._steps or self._solve(self._given)
        if not isinstance(steps, Generator):
            self.ending = Ending(End.MALFORMED, "a stepped world needs an entry that has a `yield`")
            return
        with suppress(StopIteration):
            if starts:
                next(steps)
            steps.send(stimulus)

    def close(self) -> tuple[Json, Ending]:
        return self._out, self.ending
