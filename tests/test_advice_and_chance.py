"""Advice is given only for tests that need it, and not for those that pass with it by chance."""

from itertools import chain, repeat

import pytest

from physics.core.advice import ENV, Advice
from physics.core.test_results import FAILED, PASSED, Results
from physics.project.adoption.advising import BEYOND_CHANCE, REPEATS, _AdviceSearch
from physics.project.runs.results import RunResult


class ScriptedSearch(_AdviceSearch):
    """`needy` passes just when it has the advice. `lucky` has scripted outcomes either way."""

    def __init__(self, with_advice=(), without_advice=()):
        self.lucky = {
            True: chain(with_advice, repeat(PASSED)),
            False: chain(without_advice, repeat(FAILED)),
        }
        self.runs = 0

    def _run(self, given):
        self.runs += 1
        outcomes = {"needy": PASSED if given else FAILED, "lucky": next(self.lucky[bool(given)])}
        return RunResult(Results({name: (outcome, name) for name, outcome in outcomes.items()}))


def advice_for(*tests):
    return Advice("Tests do not see your variable MODE.", ENV, "MODE", tests, tried=True)


@pytest.mark.parametrize(
    "script",
    [
        pytest.param({"without_advice": [PASSED]}, id="it passes without the advice"),
        pytest.param({"with_advice": [FAILED]}, id="it fails with the advice"),
        pytest.param({"with_advice": [PASSED] * (REPEATS - 1) + [FAILED]}, id="at the last try"),
    ],
)
def test_a_test_that_passed_by_chance_gets_no_advice(script):
    assert ScriptedSearch(**script)._without_flaky_tests([advice_for("lucky")]) == []
    both = advice_for("lucky", "needy")
    assert ScriptedSearch(**script)._without_flaky_tests([both]) == [advice_for("needy")]


def test_a_test_that_needs_the_advice_keeps_it():
    search = ScriptedSearch()
    assert search._without_flaky_tests([advice_for("needy")]) == [advice_for("needy")]
    assert search.runs == 2 * REPEATS


def test_advice_that_helps_many_tests_is_not_tried_again():
    search = ScriptedSearch()
    advice = advice_for(*(f"test_{number}" for number in range(BEYOND_CHANCE)))
    assert search._without_flaky_tests([advice]) == [advice]
    assert search.runs == 0
