"""Sparing a group of earlier tests, while nothing that any of them touched has changed.

A group runs in one process and one order, so all that it touched is known from one run.
"""

from collections.abc import Collection
from contextlib import suppress

from physics.core.test_results import Results
from physics.project.cache.entries import CachedSuite, CachedTest
from physics.project.cache.store import ResultCache
from physics.project.runs.results import RunResult
from physics.project.runs.targets import SuiteOnSource
from physics.runners import find_runner
from physics.runners.requests import DependencyRecording

_AS_WRITTEN = DependencyRecording(skip=[], files=[], first=[], backwards=False, apart=[])


def run_group(probe: SuiteOnSource, names: Collection[str], group: str) -> RunResult | None:
    """None leaves it to a plain run, as for a failure that the watching may have caused."""
    session, suite = probe.executor.session, probe.suite
    dependency_analysis, cache = (
        find_runner(suite.carrier).dependency_analysis,
        ResultCache(probe.executor),
    )
    if not (dependency_analysis and session.commit and session.options.cache):
        return None
    conditions = [suite.entry, sorted(names)]
    if kept := cache.load(group, conditions):
        memory = CachedSuite.from_json(kept)
        edited = memory.edit_to(probe.source, suite, probe.executor)
        altered = dependency_analysis.changed_dependencies(edited) if edited else None
        if altered and memory.unaffected_tests(altered).issuperset(names):
            return RunResult(memory.results)
    probed = probe.run(names, dependencies=_AS_WRITTEN)
    if (results := probed.results or Results()).errors:
        return probed  # a file does not load, however it is run
    if not all(map(probed.passed, names)):
        return None
    with suppress(KeyError, TypeError):  # a runner may not say
        touch, memory = (
            probed.observations["dependencies"],
            CachedSuite(probe.source, suite.files, results),
        )
        memory.global_dependencies = set(map(str, touch.get("everywhere", ())))
        touched = sum(memory.bits_of(set(map(str, touch["names"]))))
        memory.tests = dict.fromkeys(touch["tests"], CachedTest(0, touched, None))
        cache.save(group, memory.to_json(), conditions)
    return probed
