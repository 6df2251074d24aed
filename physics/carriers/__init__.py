"""Carriers: the ways in which a body can be worn. `docs/carriers.md` says how to add one."""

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
"""What a carrier in another package needs."""

GROUP = "physics.carriers"
_SUITE = "physics.carriers.suite:SuiteCarrier"
_BUILT_IN = {
    "python": "physics.carriers.python:PythonCarrier",
    "process": "physics.carriers.process:ProcessCarrier",
    "pytest": _SUITE,
    "slot-prompt": "physics.talk.slot_prompt:SlotPromptCarrier",
}
"""These are entry points too. Naming them here spares every command a search of all packages."""


class Exchange(Protocol):
    """One contact under way. A body's faults are endings; only `Unknown` is ever raised.

    If it has an attribute `ending`, a stepped world stops as soon as that is not `RETURNED`.
    """

    def step(self, stimulus: Json) -> list[Event]:
        """Let the body answer a stimulus. That of a one-step contact is None."""

    def close(self) -> tuple[Json, Ending]:
        """`out`, and how the contact ended."""


class Opener(Protocol):
    """All of a carrier that a contact needs, once the body is loaded."""

    def open(self, runnable: Runnable, given: Json) -> Exchange: ...


class Carrier(Protocol):
    """The first two methods run in the command; the last two in a confined worker.

    One that passes `build` on to its runnable says so with the attribute `builds = True`.
    """

    def claims(self, bundle: Bundle) -> list[Claim]: ...

    def compile(self, bundle: Bundle) -> Runnable:
        """Everything that the body's behaviour depends on. It must run none of the body."""

    def load(self, runnable: Runnable, folder: Path) -> None:
        """Import or build the body, whose files are in `folder`. It has a budget of its own."""

    def open(self, runnable: Runnable, given: Json) -> Exchange: ...


@runtime_checkable
class Describing(Protocol):
    """A carrier may also have this. It runs in the command."""

    def describe(self, runnable: Runnable, given: Json, trace: Trace | None) -> dict[str, Json]:
        """More for `physics show` to print: of one contact; or, with no trace, of the body."""


def explain(failures: Mapping[str, str]) -> None:
    """For a carrier that runs tests: say why each failed. It need not repeat, so is in no trace."""
    from physics.carriers.emit import recorder
    from physics.execution.inside import steady

    if failures:
        recorder.blobs.append(encode({name: steady(why) for name, why in failures.items()}))


def carrier_names(wanted: str) -> dict[str, str]:
    """Where each carrier is, by name. Other packages are searched only if `wanted` needs that."""
    if wanted in _BUILT_IN:
        return _BUILT_IN
    from importlib.metadata import entry_points

    from physics.runners import runner_names

    others = {point.name: point.value for point in entry_points(group=GROUP)}
    return dict.fromkeys(runner_names(), _SUITE) | others | _BUILT_IN


@cache
def place_of(name: str) -> str:
    if (place := carrier_names(name).get(name)) is None:
        raise Refusal(f"The carrier {name!r} is not installed.", "Install the package that has it.")
    return place


def find_carrier(name: str, place: str = "") -> Carrier:
    """A worker is told its `place`, since searching the packages is slow."""
    module, _, attribute = (place or place_of(name)).partition(":")
    carrier: Carrier = getattr(import_module(module), attribute)()
    return carrier
