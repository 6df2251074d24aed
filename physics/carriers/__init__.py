"""Carriers: the ways to run a body. `docs/reference/carriers.md` says how to add one."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Protocol, runtime_checkable

from physics.core.bundle import Bundle, Claim, Needs, Project, Runnable
from physics.core.encoding import Json, encode
from physics.core.errors import Refusal, Unknown
from physics.core.test_results import Results
from physics.core.trace import RETURNED, End, Ending, Event, Trace

__all__ = [
    "RETURNED",
    "Bundle",
    "Carrier",
    "Claim",
    "End",
    "Ending",
    "Event",
    "Exchange",
    "Needs",
    "Project",
    "Refusal",
    "Results",
    "Runnable",
    "Trace",
    "Unknown",
    "explain",
]
"""A carrier in another package can import all that it needs from here."""

GROUP = "physics.carriers"
_SUITE = "physics.carriers.suite:SuiteCarrier"
_BUILT_IN = {
    "python": "physics.carriers.python:PythonCarrier",
    "process": "physics.carriers.process:ProcessCarrier",
    "pytest": _SUITE,
    "slot-prompt": "physics.talk.slot_prompt:SlotPromptCarrier",
}
"""These are entry points too. Listing them here saves every command a search of all packages."""


class Exchange(Protocol):
    """One contact under way. A body's faults are endings; only `Unknown` is ever raised.

    If it has an attribute `ending`, a stepped world stops as soon as that is not `RETURNED`.
    """

    def step(self, stimulus: Json) -> list[Event]:
        """Send the body a stimulus, and return its events. A one-step contact sends None."""

    def close(self) -> tuple[Json, Ending]:
        """End the contact, and return the body's `out` and how it ended."""


class Opener(Protocol):
    """The part of a carrier that a contact needs, once the body is loaded."""

    def open(self, runnable: Runnable, given: Json) -> Exchange:
        """Start a contact in which the body receives `given`."""


class Carrier(Protocol):
    """A way to run a body, such as calling a function or starting a program.

    `claims` and `compile` run in the command. `load` and `open` run in a confined worker. A carrier
    that passes `build` on to its runnable says so with the attribute `builds = True`.
    """

    def claims(self, bundle: Bundle) -> list[Claim]:
        """Return the claims that the bundle's traces are compared with."""

    def compile(self, bundle: Bundle) -> Runnable:
        """Return all that the body's behaviour depends on, without running any of the body."""

    def load(self, runnable: Runnable, folder: Path) -> None:
        """Import or build the body, whose files are in `folder`. It has a budget of its own."""

    def open(self, runnable: Runnable, given: Json) -> Exchange:
        """Start a contact in which the loaded body receives `given`."""


@runtime_checkable
class Describing(Protocol):
    """A carrier that has more for `physics show` to print. Its method runs in the command."""

    def describe(self, runnable: Runnable, given: Json, trace: Trace | None) -> dict[str, Json]:
        """Return extra fields to show for one contact or, with no trace, for the body."""


def explain(failures: Mapping[str, str]) -> None:
    """Record why each test failed, for a carrier that runs tests.

    The messages are stored beside the trace and not in it, so they may differ between runs.
    `failures` has a message for each test's name. They are added to the running contact as one
    blob, unless there are none.
    """
    from physics.carriers.emit import recorder
    from physics.execution.inside import normalize_text

    if failures:
        recorder.blobs.append(encode({name: normalize_text(why) for name, why in failures.items()}))


def carrier_names(wanted: str) -> dict[str, str]:
    """Return the `module:class` of each carrier, by name.

    Installed packages are searched only if `wanted` is not a built-in carrier.
    """
    if wanted in _BUILT_IN:
        return _BUILT_IN
    from importlib.metadata import entry_points

    from physics.runners import runner_names

    others = {point.name: point.value for point in entry_points(group=GROUP)}
    return dict.fromkeys(runner_names(), _SUITE) | others | _BUILT_IN


@cache
def place_of(name: str) -> str:
    """Return the `module:class` of a carrier, or refuse if it is not installed."""
    if (place := carrier_names(name).get(name)) is None:
        raise Refusal(f"The carrier {name!r} is not installed.", "Install the package that has it.")
    return place


def find_carrier(name: str, place: str = "") -> Carrier:
    """Return a new instance of the named carrier.

    A worker passes the `module:class` as `place`, since searching the installed packages is slow.
    Without a `place`, a `Refusal` is raised if the carrier is not installed.
    """
    module, _, attribute = (place or place_of(name)).partition(":")
    carrier: Carrier = getattr(import_module(module), attribute)()
    return carrier
