"""The cache of exact test runs, in front of an executor that only counts its runs."""

from types import SimpleNamespace

import pytest

from physics.core.bundle import File
from physics.core.encoding import plain
from physics.core.options import Options
from physics.core.storage.store import Store
from physics.core.test_results import FAILED, PASSED, Results
from physics.core.trace import Trace
from physics.project.cache.store import ResultCache
from physics.project.runs.executor import Suite
from physics.project.runs.results import RunResult
from physics.project.runs.targets import SuiteOnSource

TEST = "test_a.py::test_a"


class CountingExecutor:
    def __init__(self, store):
        self.session = SimpleNamespace(store=store, options=Options(), memo={})
        self.body = SimpleNamespace(environment_key="python 3.11")
        self.outcome = PASSED
        self.runs = 0

    def body_of(self, source, suite):
        return SimpleNamespace(run=plain(source | suite.files))

    def run(self, source, suite, request, most_s=None):
        self.runs += 1
        messages = {TEST: "assert 1 == 2"} if self.outcome == FAILED else {}
        return RunResult(Results({TEST: (self.outcome, "identity")}), messages, trace=Trace())


@pytest.fixture
def executor(tmp_path):
    with Store(tmp_path, scratch=tmp_path) as store:
        yield CountingExecutor(store)


def target(executor, source="1", test="1"):
    suite = Suite({"test_a.py": File(test)}, "pytest", "pytest")
    return SuiteOnSource(executor, {"a.py": File(source)}, suite)


def run(executor, label="", is_a_rerun=False, **files):
    cache = ResultCache(executor)
    return cache.run(target(executor, **files), [TEST], label, is_a_rerun=is_a_rerun)


def test_a_pass_on_the_same_files_is_not_run_again(executor):
    run(executor)
    assert run(executor).passed(TEST)
    assert executor.runs == 1


@pytest.mark.parametrize("change", [{"source": "2"}, {"test": "2"}, {"label": "second"}])
def test_other_files_or_another_label_run_again(executor, change):
    run(executor)
    executor.outcome = FAILED
    assert run(executor, **change).failed(TEST)
    assert run(executor).passed(TEST)
    assert executor.runs == 2


def test_another_environment_runs_again(executor):
    run(executor)
    executor.body.environment_key, executor.outcome = "python 3.12", FAILED
    assert run(executor).failed(TEST)


def test_a_failure_is_not_kept(executor):
    executor.outcome = FAILED
    run(executor)
    executor.outcome = PASSED
    assert run(executor).passed(TEST)


def test_a_failure_in_a_rerun_is_kept(executor):
    executor.outcome = FAILED
    run(executor, is_a_rerun=True)
    assert run(executor, is_a_rerun=True).why(TEST) == "assert 1 == 2"
    assert executor.runs == 1


def test_with_the_cache_off_every_run_is_made(executor):
    run(executor)
    executor.session.options = Options(cache=False)
    run(executor)
    run(executor)
    assert executor.runs == 3


def test_a_slot_holds_its_value_only_under_the_same_conditions(executor):
    cache = ResultCache(executor)
    cache.save("slot", [1], conditions="pytest -x")
    assert cache.load("slot", "pytest -x") == [1]
    assert cache.load("slot", "pytest") is None


def test_the_whole_suite_runs_once_in_each_command(executor):
    cache = ResultCache(executor)
    cache.run_whole_suite(target(executor))
    cache.run_whole_suite(target(executor))
    assert executor.runs == 1
    executor.session.memo = {}
    cache.run_whole_suite(target(executor))
    assert executor.runs == 2
