"""Test results: what a suite's trace says of each test. A project's claims come from it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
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
"""This many leading digits of a test's identity depend only on the test's own syntax."""


def identity_of(commitment: Commitment) -> str | None:
    """Return the identity of the test that a commitment stands for, or None if it is no test."""
    is_a_test = isinstance(commitment.value, dict) and "test" in commitment.value
    return str(commitment.value["test"]) if is_a_test else None


def is_under(name: str, collector: str) -> bool:
    """Return whether the named test is inside a folder, file or class."""
    return collector in ("", ".") or name.startswith((f"{collector}::", f"{collector}/"))


def function_of(name: str) -> str:
    """Return a test's name without the bracketed name of its case."""
    file, colons, rest = name.partition("::")
    return file + colons + rest.partition("[")[0]


@lru_cache(1 << 17)
def _identity_by_position(function: str, number: int) -> str:
    """Return the identity of a function's case with this number. Each run has the same ones."""
    return function[:OWN_DIGITS] + hash_value("case", [function, number])[:32]


@dataclass(frozen=True)
class Results:
    """The outcome and identity of every test in one run of a suite."""

    tests: dict[str, tuple[str, str]] = field(default_factory=dict)
    """This maps each test's name to its outcome and identity, in the order of the run."""
    errors: list[str] = field(default_factory=list)
    """These files and classes could not be collected."""
    uncollected: list[str] = field(default_factory=list)
    """These files and classes skipped themselves as a whole."""
    shared: dict[str, str] = field(default_factory=dict)
    """This holds a digest of each file's hooks or settings. They are part of every identity."""
    functions: dict[str, str] = field(default_factory=dict)
    """This holds, for each function with cases, an identity that covers none of their values."""

    @cached_property
    def case_positions(self) -> dict[str, tuple[str, int]]:
        """Return, for each case of a test, its function and its position among the cases."""
        places, counts = {}, Counter[str]()
        for name in self.tests:
            if (function := function_of(name)) in self.functions:
                places[name] = function, counts[function]
                counts[function] += 1
        return places

    def identities(self, name: str) -> list[str]:
        """Return the identities by which a test can be recognised.

        A case has a second one, by its position, for when its values differ from run to run.
        """
        found = [self.tests[name][1]]
        if name in self.case_positions:
            function, number = self.case_positions[name]
            found.append(_identity_by_position(self.functions[function], number))
        return found

    @cached_property
    def names(self) -> dict[str, str]:
        """Return a mapping from each identity that a test has to that test's name."""
        return {identity: name for name in self.tests for identity in self.identities(name)}

    def agreed_with(self, others: Sequence["Results"]) -> dict[str, tuple[str, str]]:
        """Return each test's outcome and identity as several runs agree on them.

        The outcome is `VARIES` where they disagree. Cases whose values vary go by their position.
        """
        varying = {
            function_of(name)
            for name, (_, identity) in self.tests.items()
            if any(identity not in other.names for other in others)
        }
        agreed = {}
        for name, (outcome, _) in self.tests.items():
            identity = self.identities(name)[-1 if function_of(name) in varying else 0]
            other_outcomes = {other.outcome(other.names.get(identity, "")) for other in others}
            agreed[name] = outcome if other_outcomes <= {outcome} else VARIES, identity
        return agreed

    def outcome(self, name: str) -> str:
        """Return a test's outcome, or `UNRUN` if the run has no such test."""
        return self.tests.get(name, (UNRUN,))[0]

    def having(self, outcome: str) -> list[str]:
        """Return the sorted names of the tests with this outcome."""
        return sorted(name for name, (actual, _) in self.tests.items() if actual == outcome)

    @property
    def left_out(self) -> list[str]:
        """Return the sorted names of the tests that were left out of the run."""
        return self.having(LEFT_OUT)

    def collection_error_for(self, name: str) -> str | None:
        """Return the folder, file or class around a test that failed to be collected, if any."""
        return next((place or "." for place in self.errors if is_under(name, place)), None)

    def to_json(self) -> Json:
        """Return the results as a trace's `out`.

        The encoding sorts `tests` by name, so `order` gives the position of each in the run.
        """
        position = {name: number for number, name in enumerate(self.tests)}
        order = [position[name] for name in sorted(self.tests)]
        return {key.name: getattr(self, key.name) for key in fields(self)} | {"order": order}

    @classmethod
    def of(cls, trace: Trace) -> Self | None:
        """Return the results in a trace, or None if it holds none.

        The trace came from a worker, so its `out` can be anything.
        """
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
    """What a press of a suite shows besides its deltas."""

    passed: tuple[str, ...]
    waiting: dict[str, str]
    """This holds the outcome of each test that is not a claim, by name."""
    births: tuple[Commitment, ...]
    """A click would add these to the live commitments. They have no origin yet."""
    revived: tuple[Commitment, ...]
    kept: tuple[Commitment, ...] = ()
    """These claims passed from the store, since the project no longer has their tests."""

    @property
    def joined(self) -> list[str]:
        """Return the names of the tests that a click would make claims."""
        return [commitment.label for commitment in self.births if identity_of(commitment)]

    def to_json(self) -> Json:
        """Return the counts of tests, and the outcome of each test that is not a claim."""
        counts = {"passed": len(self.passed), "joined": len(self.joined)}
        return {
            **counts,
            "waiting": self.waiting,
            **({"kept": len(self.kept)} if self.kept else {}),
        }
