"""The one result of a run of a project's tests, with what its instruments recorded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from physics.core.test_results import FAILED, PASSED, Results
from physics.core.trace import Trace
from physics.execution.protocol import Failure, Fault
from physics.runners.requests import Observations
from physics.runners.syntax import Atom


class Returned(NamedTuple):
    """A function of the source ended at this line."""

    path: str
    line: int
    kind: str
    """This is the name of the value's type. It is empty if the function raised."""
    is_outermost: bool
    """This is true if no other function of the source had called it."""


class Call(NamedTuple):
    """A call on traced lines, with the plain values in its arguments and its result."""

    path: str
    line: int
    arguments: Sequence[Atom]
    returned: Sequence[Atom]


class AwarenessCheck(NamedTuple):
    """A traced line did something that a program has no need to do, unless it is tested."""

    kind: str
    path: str
    line: int
    what: str
    test: str
    """This is the first test in which it was seen. It is empty if modules were still loading."""
    evidence: str = ""


class TracedTest(NamedTuple):
    """What one test ran of the source, and how long it took."""

    seconds: float
    lines: Mapping[str, frozenset[int]]
    returns: Sequence[Returned]
    calls: Sequence[Call]
    has_children: bool
    """This is true if the test ran another process, in which nothing was traced."""


@dataclass(frozen=True)
class RunResult:
    """What came of one run of some tests, or of several runs that were joined."""

    results: Results | None = None
    """The outcome of each test. It is None if the tool did not finish."""
    explanations: Mapping[str, str] = field(default_factory=dict)
    """Why each test failed. Under the empty name is why the tool did not finish."""
    observations: Observations = field(default_factory=Observations)
    trace: Trace | None = None
    """What the record would hold of the run. It is None if the run had no outcome."""
    failure: Failure | None = None
    """Why the run's worker ended, if it did."""
    unknown: str = ""
    """Why the run had no outcome, if the machine is to blame."""
    has_lost_a_worker: bool = False
    """Whether the run had to be made again, because its first worker was lost."""
    printed: str = ""
    cpu_s: float = 0
    wall_s: float = 0
    load_s: float = 0

    @property
    def has_overrun(self) -> bool:
        """Return whether the run was ended for going over one of its budgets."""
        return self.failure is not None and self.failure.fault == Fault.OVERRAN

    @property
    def is_out_of_time(self) -> bool:
        """Return whether the run went over a limit that a busy machine could explain."""
        failure = self.failure
        return failure is not None and (failure.is_timeout or failure.detail == "load_s")

    def joined(self, other: "RunResult") -> "RunResult":
        """Return the result of two traced runs that each had a part of the tests."""
        first, second = self.results or Results(), other.results or Results()
        results = Results(first.tests | second.tests, sorted({*first.errors, *second.errors}))
        traced = [run.observations.get("tracing", {}) for run in (self, other)]
        noted = [
            list(event)
            for event in dict.fromkeys([*self.awareness_checks, *other.awareness_checks])
        ]
        return RunResult(
            self.results and other.results and results,
            {**self.explanations, **other.explanations},
            {
                "tracing": {**traced[0], **traced[1]},
                "awareness": {"checks": noted, "plugin": self.is_a_plugin or other.is_a_plugin},
            },
        )

    def passed(self, name: str) -> bool:
        """Return whether the tool finished and this test passed."""
        return self.results is not None and self.results.outcome(name) == PASSED

    def failed(self, name: str) -> bool:
        """Return whether a test failed, its file did not load, or the tool did not finish."""
        results = self.results
        return (
            not results
            or results.outcome(name) == FAILED
            or bool(results.collection_error_for(name))
        )

    def why(self, name: str) -> str:
        """Return the failure message of a test, or else that of its file or of the whole run."""
        explanations = (self.explanations.get(key) for key in (name, name.partition("::")[0], ""))
        return next(filter(None, explanations), "It is no longer found, or did not run.")

    @property
    def traced_tests(self) -> dict[str, TracedTest]:
        """Return the trace of each test that passed."""
        return {
            name: TracedTest(
                float(trace["seconds"]),
                {path: frozenset(lines) for path, lines in trace["lines"].items()},
                [Returned(*row) for row in trace["returns"]],
                [Call(*row) for row in trace.get("calls", ())],
                bool(trace.get("children")),
            )
            for name, trace in self.observations.get("tracing", {}).items()
            if self.passed(name)
        }

    @property
    def lines_run_on_load(self) -> dict[str, set[int]]:
        """Return the traced lines that ran while modules were loading."""
        lines = self.observations.get("tracing", {}).get("", {}).get("lines", {})
        return {path: set(numbers) for path, numbers in lines.items()}

    @property
    def awareness_checks(self) -> list[AwarenessCheck]:
        """Return each place where the source checked whether it was under test."""
        found = self.observations.get("awareness")
        return [AwarenessCheck(*row) for row in found["checks"]] if found else []

    @property
    def is_a_plugin(self) -> bool:
        """Return whether the project is a plugin of its own test runner."""
        found = self.observations.get("awareness")
        return bool(found and found["plugin"])
