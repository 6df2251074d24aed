"""Running only the tests that a change can affect. `docs/reference/cache.md` gives the reasoning.

Whenever the cache cannot vouch for a result, the caller runs the whole suite plainly instead.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property, partial

from physics.core.encoding import Json
from physics.core.test_results import PASSED, Results
from physics.core.words import abbreviate_list
from physics.project.cache.audit import newly_broken, order_dependent_tests
from physics.project.cache.entries import CachedSuite, MergedRun, file_of, update_cached_suite
from physics.project.cache.leaks import KnownLeaks
from physics.project.cache.plans import Plan, RunVariant, SelectivePlan
from physics.project.cache.sharing import SharedState, mentions_in
from physics.project.cache.store import ResultCache
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.results import RunResult
from physics.runners.dependencies import (
    ChangedDependencies,
    DependencyAnalysis,
    ProjectEdit,
)
from physics.runners.requests import RunRequest

PLAIN_CLICKS = 20
"""A suite that cannot use the cache is tried again after so many clicks, in case it is fixed."""

_SUITE_SLOT, _FAILURES_SLOT, _PLAIN_CLICKS_SLOT = "memory", "red", "plain"
_FILES_KEEP_ORDER = "The tests of these files need their order, and keep it: {}."
_SUITE_KEEPS_ORDER = (
    "The suite depends on its order, so each click runs all of it, as it is written. In another"
    " order, or alone, these act otherwise: {}."
)


class IncrementalRunner:
    """Runs a candidate's suite while skipping cached tests, and then updates the cache."""

    def __init__(
        self,
        executor: SuiteExecutor,
        dependency_analysis: DependencyAnalysis,
        killed: Collection[str],
    ) -> None:
        """Prepare to run the executor's candidate, except for the `killed` tests."""
        self._executor = executor
        self._analysis = dependency_analysis
        self._killed = killed
        self._conditions = [executor.candidate.bundle.entry, sorted(killed)]
        self._plan = Plan(killed)
        self._runs: list[MergedRun] = []
        self._order_dependent: dict[str, bool] = {}
        """These tests depend on the order. Each is mapped to whether it passes alone."""
        self._sharing: SharedState | None = None
        self._cannot_record = False
        self.cached_count = 0
        """So many tests were skipped because their results were cached."""
        self.traced: RunResult | None = None
        """This is the second run, if it traced the lines that are new since the parent."""

    def _load(self, slot: str) -> Json:
        """Return what a cache slot holds for this test command and these killed tests."""
        return ResultCache(self._executor).load(slot, self._conditions)

    def _save(self, slot: str, value: Json) -> None:
        """Fill a cache slot, for this test command and these killed tests."""
        ResultCache(self._executor).save(slot, value, self._conditions)

    @cached_property
    def cached(self) -> CachedSuite:
        """Return the cached suite, which is empty if none was saved under these conditions."""
        saved = self._load(_SUITE_SLOT)
        return CachedSuite.from_json(saved) if saved else CachedSuite()

    def run(self, times: int) -> list[RunResult]:
        """Run the affected tests once or twice, and return a whole suite's result for each run.

        Cached outcomes stand for the tests that were skipped. An empty list means that the caller
        must run the suite plainly. If the first run ended early in a way that a plain run would
        too, only that result is returned.
        """
        executor, cached = self._executor, self.cached
        if plain_clicks := self._load(_PLAIN_CLICKS_SLOT):
            is_a_click = times > 1
            self._save(_PLAIN_CLICKS_SLOT, plain_clicks - 1 if is_a_click else plain_clicks)
            return []
        if times == 1 and not cached.tests:  # It takes two runs to fill the cache.
            return []
        bundle = executor.candidate.bundle
        edit = cached.edit_to(bundle.body, Suite.of(bundle), executor) if cached.tests else None
        results = self._run_affected(edit, times) if edit else self._execute_plan(times)
        if results and self._runs:
            self.cached_count = len(self._plan.cached_tests & self._runs[0].results.tests.keys())
        return results

    def _run_affected(self, edit: ProjectEdit, times: int) -> list[RunResult]:
        """Run the tests that an edit can affect, and then any more that shared state calls for."""
        changed = self._analysis.changed_dependencies(edit)
        sharing = SharedState(self.cached, self._analysis, edit, changed or ChangedDependencies())
        self._sharing, most_parts = sharing, self._executor.runs_at_once // times
        plan_for = partial(
            SelectivePlan, self._killed, self.cached, self._analysis, changed, sharing
        )
        urgent = set(self._load(_FAILURES_SLOT) or ())
        for _ in range(2):  # The tests may turn out to use other state than they did.
            self._plan = plan_for(urgent, most_parts)
            results = self._execute_plan(times)
            if not (results and self._runs) or self._plan.is_as_written:
                return results
            first = self._runs[0]
            if newly_broken(first.results, self.cached):
                return results
            needed = sharing.with_companions(sharing.affected_in(first), first)
            needed &= self._plan.cached_tests
            if not needed:
                if not sharing.has_changed(first, self._run_on_cached_files):
                    return results
                break
            urgent |= needed
        self._plan = Plan(self._killed)
        return self._execute_plan(times)

    def _run_on_cached_files(self) -> MergedRun | None:
        """Run the plan on the files as they were before the change.

        Return None if that fails, or if running the whole suite would cost little more.
        """
        plan, cached = self._plan, self.cached
        if plan.is_whole or plan.runs_most_of(cached):
            return None
        suite = Suite.of(self._executor.candidate.bundle)._replace(files=cached.test_files)
        variant = RunVariant(backwards=False, files=(cached.source, suite))
        return next(iter(self._merge(plan.execute([variant], cached, self._executor))), None)

    def _execute_plan(self, times: int) -> list[RunResult]:
        """Run the plan forwards, and backwards too if `times` is 2, and audit the runs.

        Return a result for the whole suite from each run; or only the result of a run that ended
        early; or none, if the suite must be run plainly.
        """
        variants = [RunVariant(backwards=False), RunVariant(backwards=True)][:times]
        if times > 1 and self._analysis.traces_while_recording and self._executor.candidate.parent:
            parts = self._run_twice_and_trace()
        else:
            parts = self._plan.execute(variants, self.cached, self._executor)
        self._runs = self._merge(parts)
        self._order_dependent = {}
        if not self._runs:
            self._cannot_record = any(part.results and not part.observations for part in parts[0])
            return self._early_ending(parts[0])
        return [run.as_one_run() for run in self._audited_runs(variants)]

    def _early_ending(self, parts: Sequence[RunResult]) -> list[RunResult]:
        """Return the part that overran or ended as a plain run would have, if there is one."""
        is_plain = self._plan.is_whole and not self._analysis.shares_a_process
        has_ended = is_plain and parts[0].trace and not (parts[0].results or parts[0].failure)
        return [part for part in parts if has_ended or part.has_overrun][:1]

    def _audited_runs(self, variants: Sequence[RunVariant]) -> list[MergedRun]:
        """Return the runs that can stand for plain ones, or none if the order may have mattered.

        Finding that out may rerun tests. Those that depend on the order are remembered for `save`.
        """
        if not self._analysis.shares_a_process:
            return self._runs
        first = self._runs[0]
        new_errors = {*first.results.errors} - {*self.cached.results.errors}
        if new_errors and (not self._plan.is_whole or self._loads_plainly(new_errors)):
            # The recording may be why a file does not load.
            self._cannot_record = not self.cached.tests
            self._runs = []
            return []
        results = [run.results for run in self._runs]
        self._order_dependent = order_dependent_tests(
            results, self._plan, self.cached, self._executor
        )
        if not self._order_dependent:
            return self._runs
        all_passed = all(first.results.outcome(name) == PASSED for name in self._order_dependent)
        is_plain = self._plan.is_as_written and all_passed
        if is_plain and len(self._runs) > 1 and (second := self._repeat_their_files(variants)):
            return [first, second]
        repeated = self._repeat_in_swapped_workers(variants)
        if not repeated:
            return []
        if not self._order_dependent:  # No difference repeated, so the order is not to blame.
            return self._runs
        all_passed = all(first.results.outcome(name) == PASSED for name in self._order_dependent)
        # Two runs in the written order are as good as plain runs.
        return [first, repeated[0]] if self._plan.is_as_written and all_passed else []

    def _repeat_their_files(self, variants: Sequence[RunVariant]) -> MergedRun | None:
        """Run only the files of the order-dependent tests again, each order in the other's workers.

        If all their outcomes repeat, return the second run with those files in their written order.
        """
        forwards, backwards = (run.results for run in self._runs)
        files = set(map(file_of, self._order_dependent))
        names = [name for name in forwards.tests if file_of(name) in files]
        plan = Plan(self._killed)
        plan.parts, plan.lists_suite = [names], False
        others = [name for name in backwards.tests if file_of(name) not in files]
        parts = plan.execute(variants[::-1], self.cached, self._executor)[::-1]
        again = [MergedRun.of(one, CachedSuite(results=backwards), others, False) for one in parts]
        has_repeated = all(
            later and later.results.outcome(name) == earlier.outcome(name)
            for earlier, later in zip((forwards, backwards), again, strict=True)
            for name in names
        )
        return again[0] if has_repeated else None

    def _loads_plainly(self, files: set[str]) -> bool:
        """Return whether any of some test files loads while nothing is being recorded."""
        bundle = self._executor.candidate.bundle
        listed = self._executor.run(bundle.body, Suite.of(bundle), RunRequest(only_lists=True))
        return not (listed.results and files <= {*listed.results.errors})

    def _run_twice_and_trace(self) -> list[list[RunResult]]:
        """Run the plan forwards and backwards, and trace the changed lines in the second run."""
        from physics.project.cache import line_tracing

        plan, cached, executor = self._plan, self.cached, self._executor
        instruments = line_tracing.instruments_for(executor, cached if plan.cached_tests else None)
        variant = RunVariant(backwards=True, instruments=instruments)
        parts = plan.execute([RunVariant(backwards=False), variant], cached, executor)
        if variant.instruments:
            parts[1] = line_tracing.undisturbed_second_run(parts, variant, plan, cached, executor)
        self.traced = line_tracing.traced_result(*parts)
        return parts

    def _merge(self, results: Sequence[Sequence[RunResult]]) -> list[MergedRun]:
        """Merge each run's parts with the cache. Return no runs if any of them is incomplete."""
        runs = [
            MergedRun.of(parts, self.cached, self._plan.cached_tests, self._plan.lists_suite)
            for parts in results
        ]
        return list(filter(None, runs)) if all(runs) else []

    def _repeat_in_swapped_workers(self, variants: Sequence[RunVariant]) -> list[MergedRun]:
        """Run each order again, in the other order's workers, and return those runs.

        A test whose outcome does not repeat varied by chance, and stops counting as
        order-dependent.
        """
        again = self._merge(self._plan.execute(variants[::-1], self.cached, self._executor))[::-1]
        for earlier, later in zip(self._runs, again, strict=False):
            self._order_dependent = {
                name: passes_alone
                for name, passes_alone in self._order_dependent.items()
                if earlier.results.outcome(name) == later.results.outcome(name)
            }
        return again

    def save_failures(self, names: Collection[str]) -> None:
        """Remember the tests that failed, so that they run first next time, whatever changes."""
        self._save(_FAILURES_SLOT, sorted(names))

    def save(self, results: Sequence[Results]) -> list[str]:
        """Update the cache from the two runs of a green click, and return any notes.

        If the suite turned out to need its order, or its dependencies cannot be recorded, the cache
        is emptied instead, and the next `PLAIN_CLICKS` clicks do without it.
        """
        files = set(map(file_of, self._order_dependent))
        has_failed = any(
            run.outcome(name) != PASSED for run in results for name in self._order_dependent
        )
        needs_order = has_failed or bool(files & self.cached.ordered_files)
        if needs_order or self._cannot_record:
            self._save(_PLAIN_CLICKS_SLOT, PLAIN_CLICKS)
            self._save(_SUITE_SLOT, None)
            self.cached = CachedSuite()
            note = _SUITE_KEEPS_ORDER.format(abbreviate_list(self._order_dependent))
            return [note] if needs_order else []
        if len(self._runs) == len(results):
            leaks = self._leaks_after(self._runs[0])
            if self._plan.is_whole:
                self.cached = CachedSuite(ordered_files=self.cached.ordered_files)
            self.cached.leaks = leaks
            update_cached_suite(
                self.cached,
                self._executor.candidate.bundle,
                self._runs,
                results,
                self._order_dependent,
            )
            self._save(_SUITE_SLOT, self.cached.to_json())
            self.save_failures(())
        return [_FILES_KEEP_ORDER.format(abbreviate_list(files))] if files else []

    def _leaks_after(self, run: MergedRun) -> KnownLeaks:
        """Return what is known of the suite's leaks after the first run of a green click."""
        sharing, bundle = self._sharing, self._executor.candidate.bundle
        if sharing and not self._plan.is_as_written:
            leaks = sharing.updated(run)
        else:
            leaks = KnownLeaks.of(run.stretches)
        if (mentions := sharing.mentions_of(leaks.words()) if sharing else None) is None:
            files = self._executor.session.executor.contents(bundle.body | bundle.derive)
            whole = ProjectEdit(files, {}, bundle.derive, (), bundle.entry)
            mentions = mentions_in(files, leaks.words(), self._analysis, whole)
        return replace(leaks, mentions=mentions)
