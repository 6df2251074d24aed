"""Running failed tests again, to see whether they vary, or fail only after some others."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, takewhile
from time import perf_counter

from physics.core.bundle import Files
from physics.core.test_results import Results
from physics.core.words import abbreviate_list
from physics.project.cache.store import ResultCache
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.results import RunResult
from physics.project.runs.targets import SuiteOnSource

ROUNDS = 4
"""The worst case, a test that fails half of the time, gets past two such series once in 256."""

ROUNDS_S = 20
"""No more rounds of a series begin after this long."""

MOST_RERUN = 20
"""So many failures are rerun. One regression among them settles the outcome, and if all are flaky,
the rest are taken to be.
"""

_AT_ONCE = 2


@dataclass(frozen=True)
class Reruns:
    """Reruns the tests of one suite on one source.

    Where tests are given as a mapping, its values are their names here, and the answer uses its
    keys.
    """

    executor: SuiteExecutor
    source: Files
    suite: Suite
    places: Mapping[str, tuple[str, int]]
    salt: str
    """Reruns with another salt are not taken from the cache."""

    @property
    def target(self) -> SuiteOnSource:
        """Return the suite and source that are rerun."""
        return SuiteOnSource(self.executor, self.source, self.suite, self.places)

    def run(self, label: str, *parts: Iterable[str]) -> "Runs":
        """Run each group of tests by itself, side by side. Results are cached under the label."""
        runs = Runs([RunResult()] * len(parts))

        def run(number: int) -> None:
            """Run one of the groups, and store its result."""
            part_label = f"{self.salt} {label} {number}"
            runs[number] = ResultCache(self.executor).run(
                self.target, list(parts[number]), part_label, is_a_rerun=True
            )

        self.executor.in_parallel([partial(run, number) for number in range(len(parts))])
        return runs

    def run_whole_suite(self) -> RunResult:
        """Run the whole suite, except the killed tests. A command does that at most once."""
        session = self.executor.session
        target = replace(self.target, killed=session.state.left_out)
        return ResultCache(self.executor).run_whole_suite(target)

    def outcomes(self, names: Mapping[str, str], rounds: int = ROUNDS) -> dict[str, set[bool]]:
        """Rerun only some tests, and return whether each passed: both answers, if it varies.

        `names` maps each key of the answer to a test's name in this suite. Fewer than `rounds` runs
        are made if every test has varied, or if `ROUNDS_S` has passed.
        """
        seen: dict[str, set[bool]] = {key: set() for key in names}
        deadline = perf_counter() + ROUNDS_S
        for done in count(0, _AT_ONCE) if names else ():
            all_vary = all(len(passes) > 1 for passes in seen.values())
            if done >= rounds or perf_counter() > deadline or all_vary:
                break
            run = self.run(f"{done} of {rounds}", *[names.values()] * _AT_ONCE)
            for key, name in names.items():
                seen[key].update(run.passes(name))
        return seen

    def classify(
        self, failed: Mapping[str, str], suite: Results
    ) -> tuple[set[str], dict[str, str]]:
        """Rerun some failed tests, and return those that are flaky and those that need an order.

        The first value has the keys of the flaky tests. The second has a sentence for each test
        that always passes alone, if earlier tests of `suite` were found to make one of those fail.
        """
        seen, order_notes = self.outcomes(failed), {}
        steady = {key: failed[key] for key in seen if seen[key] == {True}}
        if steady and (polluters := self._find_polluters(next(iter(steady.values())), suite)):
            run = self.run("all", [*polluters, *steady.values()]) if len(steady) > 1 else None
            for key, name in steady.items():
                is_polluted = not (run and any(run.passes(name)))
                order_notes[key] = (
                    _describe_polluters(polluters) if is_polluted else "It passes alone."
                )
        return {key for key in seen if any(seen[key]) and key not in order_notes}, order_notes

    def _find_polluters(self, name: str, suite: Results) -> list[str]:
        """Return the fewest earlier tests, or other files, after which a test always fails.

        The list is empty if there are none. Each step keeps the half that the test fails after, so
        this costs about two runs of the suite.
        """
        earlier = list(takewhile(name.__ne__, suite.tests))
        loaded = {_file(name), *map(_file, earlier)}
        suspects = [*sorted({*map(_file, suite.tests)} - loaded), *earlier]

        def fails_after(label: str, *groups: Sequence[str]) -> list[bool]:
            """Run the test after each group, and return whether it failed each time."""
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
    """The results of several reruns."""

    def passes(self, name: str) -> list[bool]:
        """Return whether a test passed in each of the runs."""
        return [run.passed(name) for run in self]


def _describe_polluters(polluters: Sequence[str]) -> str:
    """Return the sentence that names the tests or the file after which a test fails."""
    if len(polluters) == 1 and "::" not in polluters[0]:
        return f"It passes alone, and fails once {polluters[0]} is loaded."
    return f"It passes alone, and fails after {abbreviate_list(polluters)}."


def _file(name: str) -> str:
    """Return the path of the file that a test's name starts with."""
    return name.partition("::")[0]
