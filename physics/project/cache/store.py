"""The one cache of test results. It is kept in the index, so it can be deleted at any time.

A result is reused in one of two ways. It stands as it is for the very same files and request. Or a
`CachedSuite` holds it with the test's dependencies, and it stands while none of those changes.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace

from physics.core.bundle import Files
from physics.core.encoding import Json
from physics.core.errors import Unknown
from physics.core.ids import hash_value
from physics.core.test_results import Results
from physics.core.trace import Trace
from physics.project.cache.entries import CachedSuite, CachedTest
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.results import RunResult
from physics.project.runs.targets import SuiteOnSource
from physics.runners import find_runner
from physics.runners.requests import DependencyRecording, RunRequest

_AS_WRITTEN = DependencyRecording(
    skip=[], files=[], first=[], backwards=False, apart=[], stretches=None
)


@dataclass(frozen=True)
class ResultCache:
    """The cached results that hold in a candidate's environment."""

    executor: SuiteExecutor

    def load(self, slot: str, conditions: Json = None) -> Json:
        """Return what a slot holds, if it was saved in this environment under these conditions.

        Otherwise return None, as always when the command uses no cache.
        """
        session = self.executor.session
        saved = session.store.index.recall(f"tests: {slot}") if session.options.cache else None
        return saved[1] if saved and saved[0] == self._key(conditions) else None

    def save(self, slot: str, value: Json, conditions: Json = None) -> None:
        """Store a value in a slot of the index, valid for this environment and these conditions."""
        self.executor.session.store.index.remember(f"tests: {slot}", [self._key(conditions), value])

    def load_result(self, slot: str) -> RunResult | None:
        """Return the outcomes and explanations that `save_result` left in a slot."""
        saved = self.load(slot)
        return RunResult(Results.of(Trace(out=saved[0])), saved[1]) if saved else None

    def save_result(self, slot: str, result: RunResult) -> None:
        """Keep a run's outcomes and explanations, if its tool finished."""
        if result.results:
            self.save(slot, [result.results.to_json(), result.explanations])

    def run(
        self,
        target: SuiteOnSource,
        names: Collection[str],
        label: str = "",
        *,
        is_a_rerun: bool = False,
    ) -> RunResult:
        """Run some tests, unless they have run on the very same files under the same label.

        A failure is cached only for a rerun, which needs the outcome and not its explanation.
        """
        slot = self._slot(target, target.request(names), label)
        if cached := self.load_result(slot):
            return cached
        result = target.run(names, terse=True) if is_a_rerun else target.run(names)
        if is_a_rerun or all(map(result.passed, names)):
            self.save_result(slot, result)
        return result

    def run_whole_suite(self, target: SuiteOnSource) -> RunResult:
        """Run all the tests, at most once in a command. No later command uses the result."""
        slot, memo = self._slot(target, target.request()), self.executor.session.memo
        if slot not in memo:
            memo[slot] = target.run()
        result: RunResult = memo[slot]
        return result

    def list_tests(self, source: Files, suite: Suite) -> Results | None:
        """Return the tests and their identities, with none run; or None if the tool fails."""
        request, memo = RunRequest(only_lists=True), self.executor.session.memo
        slot = self._slot(SuiteOnSource(self.executor, source, suite), request)
        result: RunResult | None = memo.get(slot) or self.load_result(slot)
        if result is None:
            result = self.executor.run(source, suite, request)
            if result.unknown:
                raise Unknown(f"The tests could not be listed: {result.unknown}.", "Try again.")
            self.save_result(slot, replace(result, explanations={}))
        memo[slot] = result
        return result.results

    def _slot(self, target: SuiteOnSource, request: RunRequest, label: str = "") -> str:
        """Return the name of the slot for one request on some exact files."""
        files = self.executor.body_of(target.source, target.suite).run
        return hash_value("test results", [files, request.to_json(), label])

    def _key(self, conditions: Json) -> str:
        """Return a digest of the environment and the conditions under which a slot is valid."""
        return hash_value("test cache", [self.executor.body.environment_key, conditions])


def run_group(target: SuiteOnSource, names: Collection[str], group: str) -> RunResult | None:
    """Run a group of earlier tests, unless nothing that any of them depends on has changed.

    A group runs in one process and one order, so one run shows all its dependencies. Return None if
    a plain run must decide, as after a failure that recording them may have caused. `group` names
    the cache slot in which a passing run is saved. None is also returned, with nothing run, if this
    command or this runner uses no cache.
    """
    session, suite = target.executor.session, target.suite
    dependency_analysis = find_runner(suite.carrier).dependency_analysis
    cache = ResultCache(target.executor)
    if not (dependency_analysis and session.commit and session.options.cache):
        return None
    conditions = [suite.entry, sorted(names)]
    if saved := cache.load(group, conditions):
        cached = CachedSuite.from_json(saved)
        edit = cached.edit_to(target.source, suite, target.executor)
        changed = dependency_analysis.changed_dependencies(edit) if edit else None
        if changed and cached.unaffected_tests(changed).issuperset(names):
            return RunResult(cached.results)
    result = target.run(names, dependencies=_AS_WRITTEN)
    if (results := result.results or Results()).errors:
        return result  # A file fails to load, as it would in a plain run.
    if not all(map(result.passed, names)):
        return None
    with suppress(KeyError, TypeError):  # A runner may not report dependencies.
        recorded = result.observations["dependencies"]
        cached = CachedSuite(target.source, suite.files, results)
        cached.global_dependencies = set(map(str, recorded.get("everywhere", ())))
        bits = sum(cached.bits_of(set(map(str, recorded["names"]))))
        cached.tests = dict.fromkeys(recorded["tests"], CachedTest(0, bits, None))
        cache.save(group, cached.to_json(), conditions)
    return result
