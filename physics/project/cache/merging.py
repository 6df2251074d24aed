"""What the parts of a run say, joined with what is remembered."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from physics.core.bundle import Bundle
from physics.core.encoding import Json
from physics.core.test_results import FAILED, LEFT_OUT, UNRUN, Results, function_of
from physics.core.trace import Trace
from physics.project.cache.entries import CachedSuite, CachedTest, file_of
from physics.project.runs.results import RunResult
from physics.runners.dependencies import ANYTHING
from physics.runners.requests import RecordedDependencies


@dataclass
class RecordedTest:
    seconds: float
    dependencies: list[str]
    note: Json = None


@dataclass
class MergedRun:
    """One run of the suite, as its parts and the memory tell it."""

    results: Results
    parts: Sequence[RunResult] = ()
    tests: dict[str, RecordedTest] = field(default_factory=dict)
    """Of those that ran."""
    global_dependencies: set[str] = field(default_factory=set)
    checksums: Counter[str] = field(default_factory=Counter)
    leaks: set[str] = field(default_factory=set)
    leaked_values: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls, parts: Sequence[RunResult], memory: CachedSuite, spared: Collection[str], lists: bool
    ) -> Self | None:
        """None unless each has a whole answer. They come from workers, and can hold anything."""
        joined, outcomes = (
            cls(memory.results, parts),
            {name: memory.results.outcome(name) for name in spared},
        )
        if not lists:  # A run of a few tests says nothing of the killed ones.
            outcomes |= dict.fromkeys(memory.results.left_out, LEFT_OUT)
        try:
            for part in parts:
                if (results := part.results) is None:
                    return None
                if lists and part is parts[0]:
                    joined.results = results
                elif results.errors:
                    return None
                outcomes |= {n: its for n, (its, _) in results.tests.items() if its != UNRUN}
                joined._add(part.observations["dependencies"])
        except (TypeError, KeyError, IndexError, ValueError, AttributeError):
            return None
        tests = joined.results.tests.items()
        joined.results = replace(
            joined.results, tests={n: (outcomes.get(n, UNRUN), row[1]) for n, row in tests}
        )
        return joined

    def _add(self, touch: RecordedDependencies) -> None:
        things = list(map(str, touch["names"]))
        for name, (seconds, numbers, *note) in touch["tests"].items():
            self.tests[name] = RecordedTest(float(seconds), [things[n] for n in numbers], *note)
        self.global_dependencies.update(map(str, touch.get("everywhere", ())))
        self.checksums.update(touch.get("checksums", {}))
        self.leaks.update(map(str, touch.get("leaks", ())))
        self.leaked_values += map(str, touch.get("values", ()))

    def as_one_run(self) -> RunResult:
        """Return the result for the whole suite: the tests that ran, and the cached ones."""
        parts = self.parts
        return RunResult(
            self.results,
            {name: why for part in parts for name, why in part.explanations.items()},
            trace=Trace(out=self.results.to_json()),
            cpu_s=sum(part.cpu_s for part in parts),
            wall_s=max((part.wall_s for part in parts), default=0),
            load_s=max((part.load_s for part in parts), default=0),
        )


def update_cached_suite(
    memory: CachedSuite,
    bundle: Bundle,
    runs: Sequence[MergedRun],
    results: Sequence[Results],
    doubted: Mapping[str, bool],
) -> None:
    """Bring a memory up to a green click. `doubted` says whether each such test passes alone."""
    (first, second), suite = runs, results[0]
    memory.source, memory.test_files, memory.results = bundle.body, bundle.derive, suite
    memory.ordered_files.update(map(file_of, doubted))
    memory.leaks |= first.leaks | second.leaks
    memory.global_dependencies |= first.global_dependencies | second.global_dependencies
    memory.global_dependencies |= {
        t for t in first.checksums | second.checksums if first.checksums[t] != second.checksums[t]
    }
    for name, its in first.tests.items():
        things = {*its.dependencies, *[ANYTHING] * (not doubted.get(name, True))}
        memory.tests[name] = CachedTest(
            round(its.seconds, 4), sum(memory.bits_of(things)), its.note
        )
    agreed = suite.agreed_with(results[1:])
    varying = {function_of(name) for name, row in suite.tests.items() if agreed[name] != row}
    memory.varies = bool(varying)
    memory.tests = {
        name: known
        for name, known in memory.tests.items()
        if suite.outcome(name) not in (FAILED, UNRUN, LEFT_OUT) and function_of(name) not in varying
    }
