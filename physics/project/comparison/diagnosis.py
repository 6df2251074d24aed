"""The one way to tell a regression from a flaky test, or from one that was failing already."""

from collections.abc import Collection, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from physics.core.test_results import FAILED, Results
from physics.project.comparison.reruns import MOST_RERUN, Reruns
from physics.project.runs.results import RunResult
from physics.runners.timeouts import STOPPED

MORE_ROUNDS = 32
"""These are run on the side that has been steady, once a test has varied on the other."""


class Cause(Enum):
    BROKEN = auto()
    """It fails here every time, and it passes on the control if there is one."""
    UNSTABLE = auto()
    """It varies here, and never on the control."""
    FLAKY = auto()
    """It has passed here too. It varies on the control as well, or there is none."""
    MASKED = auto()
    """It never passes here, but it varies on the control; or all that were rerun were flaky."""
    INHERITED = auto()
    """It fails on the control too."""


class Control(NamedTuple):
    """The same tests on a source on which they should pass."""

    variants: Sequence[Reruns]
    """Without today's untracked files, and with them. A test passes there if it does either way."""
    names: Mapping[str, str]
    """The control's name for each test that it has."""


class Diagnosis(NamedTuple):
    cause: Cause
    passed_on_control: bool = False
    order_note: str = ""
    """A sentence that names the other tests after which it fails, if it passes alone."""


def diagnose(
    red: Collection[str],
    ran: RunResult,
    here: Reruns,
    among: Results,
    control: Control | None,
    *,
    is_settled: bool = False,
) -> dict[str, Diagnosis]:
    """Say why each test did not pass in a run of the tests `among`. One that does is left out.

    Once something `is_settled` as broken, no time is spent in asking whether more is flaky.
    """
    there = _ControlResults(red, control)
    found = {name: Diagnosis(Cause.INHERITED) for name in there.failing}
    rest = sorted(name for name in red if name not in found)
    if needing_others := there.passing.difference(there.passing_alone):
        whole = here.run_whole_suite()  # the run may have had only some of the tests
        rest = [name for name in rest if not (name in needing_others and whole.passed(name))]
    if stopped := [name for name in rest if ran.why(name).startswith(STOPPED)]:
        (again,) = here.run("stopped", stopped)  # by now the control has shown their usual time
        rest = [name for name in rest if name not in stopped or not again.passed(name)]
    found |= {name: Diagnosis(Cause.BROKEN, name in there.passing) for name in rest}
    # A file that does not compile or load is no matter of chance.
    outcome, is_unloaded = (results := ran.results or Results()).outcome, results.error_over
    rest = [name for name in rest if outcome(name) == FAILED or not is_unloaded(name)]
    doubtful = [
        n for n in rest if n not in stopped and (n in there.passing or outcome(n) == FAILED)
    ]
    if is_settled or not (tried := doubtful[:MOST_RERUN]):
        return found
    found |= _diagnose_by_reruns(tried, here, among, there)
    if all(found[name].cause in (Cause.FLAKY, Cause.MASKED) for name in tried):
        found |= {name: found[name]._replace(cause=Cause.MASKED) for name in doubtful[MOST_RERUN:]}
    return found


class _ControlResults:
    """A test that the control skips is neither passing nor failing there."""

    def __init__(self, red: Collection[str], control: Control | None) -> None:
        self._names = {n: control.names[n] for n in red if n in control.names} if control else {}
        self.passing_alone, self.passing, self.failing = set[str](), set[str](), set[str]()
        self._reruns: Reruns | None = None
        if not (control and self._names):
            return
        failing = set(self._names)
        for way in control.variants:
            (alone,) = way.run("control", [self._names[name] for name in failing])
            passing = {name for name in failing if alone.passed(self._names[name])}
            if self._reruns is None or len(passing) > len(self.passing_alone):
                self._reruns = way
            self.passing_alone |= passing
            if not (failing := {name for name in failing if alone.failed(self._names[name])}):
                break
        hanging = {n for n in failing if alone.why(self._names[n]).startswith(STOPPED)}
        self.failing = hanging | self.failing_among_the_others(failing - hanging)
        self.passing = self.passing_alone | (failing - self.failing)

    def failing_among_the_others(self, names: Collection[str]) -> set[str]:
        if not (self._reruns and names):
            return set()
        whole = self._reruns.run_whole_suite()
        return {name for name in names if not whole.passed(self._names[name])}

    def outcomes(self, names: Collection[str], **how: int) -> dict[str, set[bool]]:
        if not (self._reruns and names):
            return {}
        seen = self._reruns.outcomes({name: self._names[name] for name in names}, **how)
        return {name: {*seen[name], name in self.passing_alone} for name in names}


def _diagnose_by_reruns(
    tried: Collection[str], here: Reruns, among: Results, there: _ControlResults
) -> dict[str, Diagnosis]:
    varying, after = here.classify({name: name for name in tried}, among)
    seen = there.outcomes([name for name in tried if name in there.passing and name not in after])
    seen |= there.outcomes([n for n in varying if seen.get(n) == {True}], rounds=MORE_ROUNDS)
    flaky = {name for name, outcomes in seen.items() if len(outcomes) > 1}
    more = here.outcomes({name: name for name in flaky - varying}, MORE_ROUNDS)
    varying |= {name for name, outcomes in more.items() if True in outcomes}
    spoiled_there = there.failing_among_the_others(there.passing.intersection(after))

    def cause_of(name: str) -> Cause:
        if name in spoiled_there:
            return Cause.INHERITED
        if name in varying:
            return Cause.UNSTABLE if seen.get(name) == {True} else Cause.FLAKY
        return Cause.MASKED if name in flaky else Cause.BROKEN

    return {n: Diagnosis(cause_of(n), n in there.passing, after.get(n, "")) for n in tried}
