"""Running only the tests that a change can reach. `docs/cache.md` gives the reasoning.

Whatever it cannot vouch for is left to plain runs of the whole suite.
"""

from collections.abc import Collection, Sequence
from functools import cached_property

from physics.core.encoding import Json
from physics.core.test_results import PASSED, Results
from physics.core.words import first_few
from physics.project.cache.audit import newly_broken, order_dependent_tests
from physics.project.cache.entries import CachedSuite, file_of
from physics.project.cache.merging import MergedRun, update_cached_suite
from physics.project.cache.plans import Plan, RunVariant, SelectivePlan
from physics.project.cache.shared_state import SharedStateCheck
from physics.project.cache.store import ResultCache
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.results import RunResult
from physics.runners.dependencies import (
    UNSEEN,
    ChangedDependencies,
    DependencyAnalysis,
    ProjectEdit,
)

PLAIN_CLICKS = 20
"""A suite that must run plainly is tried otherwise after so many clicks, in case it is mended."""

_MEMORY, _RED, _PLAIN = "memory", "red", "plain"
_FILES_KEEP_ORDER = "The tests of these files need their order, and keep it: {}."
_SUITE_KEEPS_ORDER = (
    "The suite depends on its order, so each click runs all of it, as it is written. In another"
    " order, or alone, these act otherwise: {}."
)


class IncrementalRunner:
    def __init__(
        self, tests: SuiteExecutor, dependency_analysis: DependencyAnalysis, out: Collection[str]
    ) -> None:
        self._tests, self._footprints, self._out = tests, dependency_analysis, out
        self._conditions = [tests.candidate.bundle.entry, sorted(out)]
        self._plan = Plan(out)
        self._runs: list[MergedRun] = []
        self._doubted: dict[str, bool] = {}
        self._is_unwatchable = False
        self.cached_count = 0
        """How many results came from the memory."""
        self.traced: RunResult | None = None
        """The lines that are new since the parent, as the second run saw them."""

    def _recall(self, slot: str) -> Json:
        return ResultCache(self._tests).load(slot, self._conditions)

    def _keep(self, slot: str, value: Json) -> None:
        ResultCache(self._tests).save(slot, value, self._conditions)

    @cached_property
    def cached(self) -> CachedSuite:
        kept = self._recall(_MEMORY)
        return CachedSuite.from_json(kept) if kept else CachedSuite()

    def run(self, times: int) -> list[RunResult]:
        """One for each run; or none; or only a first that did not get through."""
        tests, memory, altered = self._tests, self.cached, None
        if left := self._recall(_PLAIN):
            self._keep(_PLAIN, left - (times > 1))
        if left or (times == 1 and not memory.tests):  # it takes two runs to learn anything
            return []
        bundle = tests.candidate.bundle
        edited = memory.edit_to(bundle.body, Suite.of(bundle), tests) if memory.tests else None
        if edited:
            altered, red = self._footprints.changed_dependencies(edited), self._recall(_RED) or ()
            most = tests.runs_at_once // times
            self._plan = SelectivePlan(self._out, memory, self._footprints, altered, set(red), most)
            if SharedStateCheck(
                memory, self._footprints, edited, self._plan.cached_tests
            ).is_known_to_share():
                self._plan = Plan(self._out)
        replies = self._carry_out(times)
        if replies and edited and self._may_spread(altered or ChangedDependencies(), edited):
            memory.leaks.update(*(run.leaks for run in self._runs))
            self._plan = Plan(self._out)
            replies = self._carry_out(times)
        if replies and self._runs:
            self.cached_count = len(self._plan.cached_tests & self._runs[0].results.tests.keys())
        return replies

    def _carry_out(self, times: int) -> list[RunResult]:
        plan, orders = self._plan, [RunVariant(False), RunVariant(True)][:times]
        if times > 1 and self._footprints.traces_while_recording and self._tests.candidate.parent:
            replies = self._both_and_watch()
        else:
            replies = plan.execute(orders, self.cached, self._tests)
        self._runs, self._doubted = self._joined(replies), {}
        if not self._runs:
            first = replies[0]
            self._is_unwatchable = any(part.results and not part.observations for part in first)
            is_plain = plan.is_whole and not self._footprints.shares_a_process
            has_ended = is_plain and first[0].trace and not (first[0].results or first[0].failure)
            return [part for part in first if has_ended or part.has_overrun][:1]
        if self._footprints.shares_a_process:
            errors = {*self._runs[0].results.errors} - {*self.cached.results.errors}
            if errors and self.cached.tests:  # The counting may be why a file does not load.
                self._runs = []
                return []
            results = [run.results for run in self._runs]
            self._doubted = order_dependent_tests(results, plan, self.cached, self._tests)
        standing = self._runs
        if self._doubted and (again := self._repeated(orders)):
            is_sound = all(self._runs[0].results.outcome(name) == PASSED for name in self._doubted)
            if self._doubted and not (plan.is_as_written and is_sound):
                return []
            standing = [self._runs[0], again[0]] if self._doubted else standing
        elif self._doubted:
            return []
        return [run.as_one_run() for run in standing]

    def _both_and_watch(self) -> list[list[RunResult]]:
        from physics.project.cache import line_tracing

        plan, memory, tests = self._plan, self.cached, self._tests
        way = RunVariant(
            True, line_tracing.instruments_for(tests, memory if plan.cached_tests else None)
        )
        replies = plan.execute([RunVariant(False), way], memory, tests)
        if way.instruments:
            replies[1] = line_tracing.undisturbed_second_run(replies, way, plan, memory, tests)
        self.traced = line_tracing.traced_result(*replies)
        return replies

    def _joined(self, replies: Sequence[Sequence[RunResult]]) -> list[MergedRun]:
        runs = [
            MergedRun.of(its, self.cached, self._plan.cached_tests, self._plan.lists_suite)
            for its in replies
        ]
        return list(filter(None, runs)) if all(runs) else []

    def _repeated(self, orders: Sequence[RunVariant]) -> list[MergedRun]:
        """Each order, in the other's processes. A failure that does not repeat was chance."""
        again = self._joined(self._plan.execute(orders[::-1], self.cached, self._tests))[::-1]
        for then, now in zip(self._runs, again, strict=False):
            outcomes = then.results.outcome, now.results.outcome
            self._doubted = {
                n: its for n, its in self._doubted.items() if outcomes[0](n) == outcomes[1](n)
            }
        return again

    def _may_spread(self, altered: ChangedDependencies, edited: ProjectEdit) -> bool:
        plan, memory, runs, tests = self._plan, self.cached, self._runs, self._tests

        def as_before() -> list[MergedRun]:
            suite = Suite.of(tests.candidate.bundle)._replace(files=memory.test_files)
            ways = [
                RunVariant(backwards, files=(memory.source, suite)) for backwards in (False, True)
            ]
            return self._joined(plan.execute(ways[: len(runs)], memory, tests))

        if plan.is_as_written or not runs or newly_broken(runs[0].results, memory):
            return False
        return SharedStateCheck(
            memory, self._footprints, edited, plan.cached_tests
        ).was_seen_to_share(runs, altered, as_before)

    def save_failures(self, names: Collection[str]) -> None:
        """These run first next time, whatever changes."""
        self._keep(_RED, sorted(names))

    def save(self, results: Sequence[Results]) -> list[str]:
        """From the two runs of a click in which every claim passed. Return any notes."""
        files = set(map(file_of, self._doubted))
        is_spoiled = any(its.outcome(name) != PASSED for its in results for name in self._doubted)
        needs_order = is_spoiled or bool(files & self.cached.ordered_files)
        if needs_order or self._is_unwatchable:
            self._keep(_PLAIN, PLAIN_CLICKS)
            self._keep(_MEMORY, None)
            self.cached = CachedSuite()
            return [_SUITE_KEEPS_ORDER.format(first_few(self._doubted))] * needs_order
        if len(self._runs) == len(results):
            if self._plan.is_whole:
                self.cached = CachedSuite(
                    leaks=self.cached.leaks - {UNSEEN}, ordered_files=self.cached.ordered_files
                )
            update_cached_suite(
                self.cached, self._tests.candidate.bundle, self._runs, results, self._doubted
            )
            self._keep(_MEMORY, self.cached.to_json())
            self.save_failures(())
        return [_FILES_KEEP_ORDER.format(first_few(files))] * bool(files)
