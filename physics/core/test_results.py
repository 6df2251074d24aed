"""Test results: what a suite's trace says of each test. A project's claims come from it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Self

from physics.core.encoding import Json
from physics.core.ids import hash_value
from physics.core.state import OUT as OUT
from physics.core.state import Commitment
from physics.core.trace import End, Trace

SUITE = {"suite": "all"}
"""The one setup that an adopted project has."""

PASSED, FAILED, UNRUN, LEFT_OUT = "passed", "failed", "unrun", "out"
"""The other outcomes are `skipped` and `xfailed`."""

VARIES = "varies"
SAYS = "The test passes."

OWN_DIGITS = 8
"""So much of an identity depends on nothing but the test's own syntax."""


def identity_of(commitment: Commitment) -> str | None:
    """Of the test that a term stands for, if it is a test's claim."""
    is_a_test = isinstance(commitment.value, dict) and "test" in commitment.value
    return str(commitment.value["test"]) if is_a_test else None


def is_under(name: str, collector: str) -> bool:
    """Whether a test is in a folder, file or class."""
    return collector in ("", ".") or name.startswith((f"{collector}::", f"{collector}/"))


def function_of(name: str) -> str:
    """A test's name, less that of its case."""
    file, colons, rest = name.partition("::")
    return file + colons + rest.partition("[")[0]


@dataclass(frozen=True)
class Results:
    tests: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The outcome and the identity of each, by name, in the order in which they run."""
    errors: list[str] = field(default_factory=list)
    """The files and classes that could not be collected."""
    uncollected: list[str] = field(default_factory=list)
    """Those that skipped themselves whole."""
    shared: dict[str, str] = field(default_factory=dict)
    """A digest of the hooks or settings in each file that has any. They are in every identity."""
    functions: dict[str, str] = field(default_factory=dict)
    """For each function that has cases: an identity that covers none of their values."""

    @cached_property
    def places(self) -> dict[str, tuple[str, int]]:
        """For each case: its function, and its number among that function's cases."""
        places, counts = {}, Counter[str]()
        for name in self.tests:
            if (function := function_of(name)) in self.functions:
                places[name] = function, counts[function]
                counts[function] += 1
        return places

    def identities(self, name: str) -> list[str]:
        """A test's own. A case has a second, by its place, for when its values never repeat."""
        found = [self.tests[name][1]]
        if name in self.places:
            function, number = self.places[name]
            shared = self.functions[function]
            found.append(shared[:OWN_DIGITS] + hash_value("case", [shared, number])[:32])
        return found

    @cached_property
    def names(self) -> dict[str, str]:
        """By either identity."""
        return {identity: name for name in self.tests for identity in self.identities(name)}

    def agreed_with(self, others: Sequence["Results"]) -> dict[str, tuple[str, str]]:
        """`tests`, with what several runs have in common: `VARIES`, where they disagree."""
        varying = {
            function_of(name)
            for name, (_, identity) in self.tests.items()
            if any(identity not in other.names for other in others)
        }
        agreed = {}
        for name, (outcome, _) in self.tests.items():
            identity = self.identities(name)[-1 if function_of(name) in varying else 0]
            theirs = {other.outcome(other.names.get(identity, "")) for other in others}
            agreed[name] = outcome if theirs <= {outcome} else VARIES, identity
        return agreed

    def outcome(self, name: str) -> str:
        return self.tests.get(name, (UNRUN,))[0]

    def having(self, outcome: str) -> list[str]:
        return sorted(name for name, (its, _) in self.tests.items() if its == outcome)

    @property
    def left_out(self) -> list[str]:
        return self.having(LEFT_OUT)

    def error_over(self, name: str) -> str | None:
        """The folder, file or class round a test that could not be collected, if there is one."""
        return next((each or "." for each in self.errors if is_under(name, each)), None)

    def to_json(self) -> Json:
        """The encoding sorts `tests`, so `order` gives the place of each in the run."""
        position = {name: number for number, name in enumerate(self.tests)}
        order = [position[name] for name in sorted(self.tests)]
        return {**{each.name: getattr(self, each.name) for each in fields(self)}, "order": order}

    @classmethod
    def of(cls, trace: Trace) -> Self | None:
        """None if the trace holds no results: it came from a worker, and can hold anything."""
        try:
            out: Json = trace.out if trace.ending.kind == End.RETURNED else None
            order = out.get("order") or range(len(out["tests"]))
            rows = sorted(zip(order, sorted(out["tests"].items()), strict=True))
            return cls(
                {name: (str(outcome), str(identity)) for _, (name, (outcome, identity)) in rows},
                list(map(str, out.get("errors", ()))),
                list(map(str, out.get("uncollected", ()))),
                dict(out.get("shared", {})),
                {name: str(identity) for name, identity in out.get("functions", {}).items()},
            )
        except (TypeError, KeyError, ValueError, AttributeError):
            return None


@dataclass(frozen=True)
class Summary:
    """What a press of a suite shows, besides its deltas."""

    passed: tuple[str, ...]
    waiting: dict[str, str]
    """The outcome of each test that is no claim, by name."""
    births: tuple[Commitment, ...]
    """What a click would add to the live terms. They have no origin yet."""
    revived: tuple[Commitment, ...]
    kept: tuple[Commitment, ...] = ()
    """The claims that passed from the store, since the tree no longer has their tests."""

    @property
    def joined(self) -> list[str]:
        return [commitment.label for commitment in self.births if identity_of(commitment)]

    def to_json(self) -> Json:
        counts = {"passed": len(self.passed), "joined": len(self.joined)}
        return {
            **counts,
            "waiting": self.waiting,
            **({"kept": len(self.kept)} if self.kept else {}),
        }
