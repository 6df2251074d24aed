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
from physics.execution.inside import ending_of, prepend_import_path


class PythonCarrier:
    """The carrier for a body that is a Python function."""

    def claims(self, bundle: Bundle) -> list[Claim]:
        """Return the claims of `claims.yaml`, unchanged."""
        return list(bundle.claims)

    def compile(self, bundle: Bundle) -> Runnable:
        """Return the runnable, or refuse an entry that names no module of the body."""
        if not re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", bundle.entry):
            cause = f"the entry {bundle.entry!r} is not MODULE:FUNCTION."
            raise Refusal(cause, "For solve() in body/sorter.py, write `entry: sorter:solve`.")
        module = bundle.entry.partition(":")[0].replace(".", "/")
        if not {f"{module}.py", f"{module}/__init__.py"} & bundle.body.keys():
            cause = f"the entry names body/{module}.py, which is not there."
            raise Refusal(cause, "Add that file, or correct `entry`.")
        return Runnable(bundle.carrier, bundle.entry, bundle.body)

    def load(self, runnable: Runnable, folder: Path) -> None:
        """Import the entry's module from the body's folder, and look up its function."""
        module, _, function = runnable.entry.partition(":")
        prepend_import_path(folder)
        self._solve: Callable[[Json], Json] = reduce(  # type: ignore[assignment]
            getattr, function.split("."), import_module(module)
        )

    def open(self, runnable: Runnable, given: Json) -> "Call":
        """Start a contact that will call the function with `given`."""
        return Call(self._solve, given)


class Call:
    """One contact with a Python function.

    A one-step contact is one call. In a stepped contact, each `yield` waits for a stimulus.
    """

    __slots__ = ("_given", "_out", "_solve", "_steps", "ending")

    def __init__(self, solve: Callable[[Json], Json], given: Json) -> None:
        self._solve = solve
        self._given = given
        self._steps: Generator[object, Json, object] | None = None
        self._out = None
        self.ending = RETURNED

    def step(self, stimulus: Json) -> list[Event]:
        """Call or resume the body's function, and return the events that it emits.

        With no stimulus it is called, and its result is kept for `close`. An exception, or an event
        that cannot be stored, becomes the contact's ending and is not raised.
        """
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
        """Send a stimulus to the body's generator, which is started on the first step.

        A generator that has returned answers with nothing, like a program that has halted. If the
        function gives no generator, the contact ends as malformed.
        """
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
        """Return the function's result, and how the contact ended."""
        return self._out, self.ending
