"""The `pytest` carrier: a project is the body, and its tests the claims. See `docs/adopt.md`."""

import shlex
from pathlib import Path

from physics.carriers import Exchange
from physics.data.bundle import Bundle, Claim, Needs, Runnable
from physics.data.encoding import Json
from physics.data.errors import Refusal


class PytestCarrier:
    package = "pytest"
    """What the project's interpreter must have."""

    def claims(self, bundle: Bundle) -> list[Claim]:
        """None yet: finding tests runs the project's code, so the trace is what supplies them."""
        return []

    def compile(self, bundle: Bundle) -> Runnable:
        if bundle.project is None:
            raise Refusal("this carrier needs a `project`.", "To write one: physics adopt")
        try:
            command, *arguments = shlex.split(bundle.entry)
        except ValueError as error:
            raise Refusal(f"the entry is not a command: {error}.", "Mend its quotes.") from None
        if command != "pytest":
            cause = f"the entry {bundle.entry!r} does not start with `pytest`."
            raise Refusal(cause, "Write it as in: `entry: pytest --doctest-modules`.")
        config = {"arguments": arguments, "derive": sorted(bundle.derive)}
        files, needs = bundle.body | bundle.derive, Needs(python=bundle.project.python)
        return Runnable(bundle.carrier, bundle.entry, files, config, needs, calls_the_roll=True)

    def load(self, runnable: Runnable, folder: Path) -> None:
        self._folder = folder

    def open(self, runnable: Runnable, given: Json) -> Exchange:
        from physics.runners.pytest.running import Session

        return Session(runnable, self._folder, given)
