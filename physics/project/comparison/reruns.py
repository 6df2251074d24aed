"""Running failed tests again, to see whether they vary, or fail only after some others."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, takewhile
from time import perf_counter

from physics.core.bundle import Files
from physics.core.test_results import Results
from physics.core.words import first_few
from physics.project.cache.store import ResultCache
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.results import RunResult
from physics.project.runs.targets import SuiteOnSource

ROUNDS = 4
"""The worst case, a test that fails half of the time, gets past two such series once in 256."""

ROUNDS_S = 20
"""No more rounds of a series begin after this long."""

MOST_RERUN = 20
"""One regression among these settles the matter. If all are flaky, the rest are taken to be."""

_AT_ONCE = 2


@dataclass(frozen=True)
class Reruns:
    """Tests are given as mappings to their names, from keys of the caller's."""

    executor: SuiteExecutor
    source: Files
    suite: Suite
    places: Mapping[str, tuple[str, int]]
    salt: str
    """Reruns with another salt are not taken from the cache."""

    @property
    def probe(self) -> SuiteOnSource:
        return SuiteOnSource(self.executor, self.source, self.suite, self.places)

    def run(self, label: str, *parts: Iterable[str]) -> "Runs":
        """Each part is a run of its own."""
        runs = Runs([RunResult()] * len(parts))

        def run(number: int) -> None:
            its = f"{self.salt} {label} {number}"
            runs[number] = ResultCache(self.executor).run(
                self.probe, list(parts[number]), its, is_a_rerun=True
            )

        self.executor.in_parallel([partial(run, number) for number in range(len(parts))])
        return runs

    def run_whole_suite(self) -> RunResult:
        """Run the whole suite, but for the tests that were killed. A command does that once."""
        session = self.executor.session
        probe = replace(self.probe, killed=session.state.left_out)
        return ResultCache(self.executor).run_whole_suite(probe)

    def outcomes(self, names: Mapping[str, str], rounds: int = ROUNDS) -> dict[str, set[bool]]:
        """Whether each passed by itself: both answers, if it varies."""
        seen: dict[str, set[bool]] = {key: set() for key in names}
        deadline = perf_counter() + ROUNDS_S
        for done in count(0, _AT_ONCE) if names else ():
            if (
                done >= rounds
                or perf_counter() > deadline
                or all(len(s) > 1 for s in seen.values())
            ):
                break
            run = self.run(f"{done} of {rounds}", *[names.values()] * _AT_ONCE)
            for key, name in names.items():
                seen[key].update(run.passes(name))
        return seen

    def classify(self, red: Mapping[str, str], among: Results) -> tuple[set[str], dict[str, str]]:
        """Those that vary; and for those that fail only after others, a sentence that says so."""
        seen, after = self.outcomes(red), {}
        steady = {key: red[key] for key in seen if seen[key] == {True}}
        if steady and (found := self._find_polluters(next(iter(steady.values())), among)):
            run = self.run("all", [*found, *steady.values()]) if len(steady) > 1 else None
            for key, name in steady.items():
                is_spoiled = not (run and any(run.passes(name)))
                after[key] = _describe_polluters(found) if is_spoiled else "It passes alone."
        return {key for key in seen if any(seen[key]) and key not in after}, after

    def _find_polluters(self, name: str, among: Results) -> list[str]:
        """The fewest earlier tests, or other files, after which a test always fails; or none.

        Each step keeps the half that it fails after, so this costs about two runs of the suite.
        """
        earlier = list(takewhile(name.__ne__, among.tests))
        loaded = {_file(name), *map(_file, earlier)}
        suspects = [*sorted({*map(_file, among.tests)} - loaded), *earlier]

        def fails_after(label: str, *groups: Sequence[str]) -> list[bool]:
            run = self.run(label, *([*group, name] for group in groups))
            return [not passed for passed in run.passes(name)]

        while len(suspects) > 1:
            halves = suspects[len(suspects) // 2 :], suspects[: len(suspects) // 2]
            if not any(fails := fails_after("halves", *halves)):
                break
            suspects = halves[fails.index(True)]
        for times in (1, ROUNDS - 1):
            if not suspects or not all(fails_after(f"{times} times", *[suspects] * times)):
                return []
        if len(suspects) == 1 and (file := _file(suspects[0])) not in (suspects[0], _file(name)):
            return [file] if all(fails_after("loaded", [file])) else suspects
        return suspects


class Runs(list[RunResult]):
    def passes(self, name: str) -> list[bool]:
        return [run.passed(name) for run in self]


def _describe_polluters(spoilers: Sequence[str]) -> str:
    if len(spoilers) == 1 and "::" not in spoilers[0]:
        return f"It passes alone, and fails once {spoilers[0]} is loaded."
    return f"It passes alone, and fails after {first_few(spoilers)}."


def _file(name: str) -> str:
    return name.partition("::")[0]
