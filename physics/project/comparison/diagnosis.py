"""Telling a regression from a flaky test, or from a test that was failing already.

A failing test is rerun on the new source, and on a control: a source on which it should pass.
"""

from collections.abc import Collection, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from physics.core.test_results import FAILED, Results
from physics.project.comparison.reruns import MOST_RERUN, ROUNDS, Reruns
from physics.project.runs.results import RunResult
from physics.runners.timeouts import STOPPED

MORE_ROUNDS = 32
"""So many rounds are run on the steady side, once a test has varied on the other."""


class Cause(Enum):
    """Why a test did not pass on the new source."""

    BROKEN = auto()
    """The test fails every time, and it passes on the control if there is one."""
    UNSTABLE = auto()
    """The test varies on the new source, and never on the control."""
    FLAKY = auto()
    """The test has passed too. It varies on the control as well, or there is no control."""
    MASKED = auto()
    """The test never passes, but it varies on the control; or all that were rerun were flaky."""
    INHERITED = auto()
    """The test fails on the control too."""


class Control(NamedTuple):
    """The same tests on a source on which they should pass."""

    variants: Sequence[Reruns]
    """These run without and with today's untracked files and renames. A pass in any counts."""
    names: Mapping[str, str]
    """This has the control's name for each test that it has."""


class Diagnosis(NamedTuple):
    """The cause of one test's failure, with what the reruns showed."""

    cause: Cause
    passed_on_control: bool = False
    order_note: str = ""
    """If the test passes alone, this sentence names the tests after which it fails."""


def diagnose(
    failed: Collection[str],
    result: RunResult,
    reruns: Reruns,
    suite: Results,
    control: Control | None,
    *,
    is_settled: bool = False,
) -> dict[str, Diagnosis]:
    """Rerun the tests that `failed` in `result`, and return the cause of each failure.

    `reruns` runs them on the new source, `control` on one where they should pass, and `suite` lists
    the tests that ran with them. A test that passes after all, in the whole suite or with more
    time, is left out. If the outcome `is_settled` by another failure, no time is spent on telling
    whether these tests are flaky.
    """
    on_control = _ControlResults(failed, control)
    found = {name: Diagnosis(Cause.INHERITED) for name in on_control.failing}
    rest = sorted(name for name in failed if name not in found)
    if needing_others := on_control.passing.difference(on_control.passing_alone):
        whole = reruns.run_whole_suite()  # The first run may have had only some of the tests.
        rest = [name for name in rest if not (name in needing_others and whole.passed(name))]
    if stopped := [name for name in rest if result.why(name).startswith(STOPPED)]:
        # By now the control has shown how long they usually take.
        (again,) = reruns.run("stopped", stopped)
        rest = [name for name in rest if name not in stopped or not again.passed(name)]
    found |= {name: Diagnosis(Cause.BROKEN, name in on_control.passing) for name in rest}
    # A file that does not compile or load is no matter of chance.
    results = result.results or Results()
    rest = [
        name
        for name in rest
        if results.outcome(name) == FAILED or not results.collection_error_for(name)
    ]
    maybe_flaky = [
        name
        for name in rest
        if name not in stopped and (name in on_control.passing or results.outcome(name) == FAILED)
    ]
    tried = maybe_flaky[:MOST_RERUN]
    if is_settled or not tried:
        return found
    found |= _diagnose_by_reruns(tried, reruns, suite, on_control)
    if all(found[name].cause in (Cause.FLAKY, Cause.MASKED) for name in tried):
        found |= {
            name: found[name]._replace(cause=Cause.MASKED) for name in maybe_flaky[MOST_RERUN:]
        }
    return found


class _ControlResults:
    """What some failed tests do on the control. A skipped one neither passes nor fails."""

    def __init__(self, failed: Collection[str], control: Control | None) -> None:
        """Run the failed tests on the control, and sort them into passing and failing.

        A test that fails there alone is tried in the control's whole suite too. With no control,
        nothing runs and all the sets are empty.
        """
        known = control.names if control else {}
        self._names = {name: known[name] for name in failed if name in known}
        self.passing_alone: set[str] = set()
        self.passing: set[str] = set()
        """These pass on the control, whether alone or only in its whole suite."""
        self.failing: set[str] = set()
        self._reruns: Reruns | None = None
        if not (control and self._names):
            return
        failing = set(self._names)
        for variant in control.variants:
            (alone,) = variant.run("control", [self._names[name] for name in failing])
            passing = {name for name in failing if alone.passed(self._names[name])}
            if self._reruns is None or len(passing) > len(self.passing_alone):
                self._reruns = variant
            self.passing_alone |= passing
            if not (failing := {name for name in failing if alone.failed(self._names[name])}):
                break
        hanging = {name for name in failing if alone.why(self._names[name]).startswith(STOPPED)}
        self.failing = hanging | self.failing_among_the_others(failing - hanging)
        self.passing = self.passing_alone | (failing - self.failing)

    def failing_among_the_others(self, names: Collection[str]) -> set[str]:
        """Return those of some tests that do not pass when the control's whole suite runs."""
        if not (self._reruns and names):
            return set()
        whole = self._reruns.run_whole_suite()
        return {name for name in names if not whole.passed(self._names[name])}

    def outcomes(self, names: Collection[str], rounds: int = ROUNDS) -> dict[str, set[bool]]:
        """Rerun some tests on the control, and return whether each passed: both, if it varies."""
        if not (self._reruns and names):
            return {}
        seen = self._reruns.outcomes({name: self._names[name] for name in names}, rounds)
        return {name: {*seen[name], name in self.passing_alone} for name in names}


def _diagnose_by_reruns(
    tried: Collection[str], reruns: Reruns, suite: Results, on_control: _ControlResults
) -> dict[str, Diagnosis]:
    """Diagnose some failed tests by rerunning them on both the new source and the control."""
    varying, order_notes = reruns.classify({name: name for name in tried}, suite)
    control_outcomes = on_control.outcomes(
        [name for name in tried if name in on_control.passing and name not in order_notes]
    )
    control_outcomes |= on_control.outcomes(
        [name for name in varying if control_outcomes.get(name) == {True}], rounds=MORE_ROUNDS
    )
    flaky = {name for name, outcomes in control_outcomes.items() if len(outcomes) > 1}
    more = reruns.outcomes({name: name for name in flaky - varying}, MORE_ROUNDS)
    varying |= {name for name, outcomes in more.items() if True in outcomes}
    polluted_on_control = on_control.failing_among_the_others(
        on_control.passing.intersection(order_notes)
    )

    def cause_of(name: str) -> Cause:
        """Return the cause that the reruns show for one test."""
        if name in polluted_on_control:
            return Cause.INHERITED
        if name in varying:
            return Cause.UNSTABLE if control_outcomes.get(name) == {True} else Cause.FLAKY
        return Cause.MASKED if name in flaky else Cause.BROKEN

    return {
        name: Diagnosis(cause_of(name), name in on_control.passing, order_notes.get(name, ""))
        for name in tried
    }
