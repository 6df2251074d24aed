"""The order in which the rules are held against a change, and the time that they get."""

from collections.abc import Iterator
from itertools import chain
from time import monotonic

from physics.data.errors import Refusal
from physics.data.review import Finding
from physics.data.suite import FAILED, PASSED
from physics.data.words import count, some
from physics.evaluators.suites.planting import Budget
from physics.evaluators.suites.review import (
    can_fail,
    earlier_tests,
    keeps_teeth,
    noticed,
    plays_fair,
    tests_pass,
)
from physics.evaluators.suites.review.change import Change

DELTAS_S = 60
"""For the bugs that can make a delta, unless the suite itself takes longer."""

NOTES_S = 1
"""The same, for those that can make only a note."""


def all_findings(change: Change, seconds: float | None) -> Iterator[Finding]:
    """Lazily, so that each can be shown as it is found. `seconds` is for all planted bugs."""
    started = monotonic()
    change.start()
    suite_s = sum(seen.seconds for seen in change.reach.seen.values())
    _require_tests(change)
    broken = earlier_tests.broken(change)
    failures = chain(earlier_tests.findings(broken, change), tests_pass.findings(change, broken))
    yield from (each for each in failures if change.wants(each.id))
    if change.ran.results is not None:
        yield from plays_fair.findings(change)
        budget = Budget(max(DELTAS_S, monotonic() - started) if seconds is None else seconds)
        yield from chain(can_fail.findings(change, budget), keeps_teeth.findings(change, budget))
        is_brief = seconds is None and not change.only
        yield from noticed.findings(
            change, Budget(max(NOTES_S, suite_s / 2)) if is_brief else budget
        )
    _say_how_the_base_is(change)
    if change.flaky:
        change.messages.append(f"Flaky, and so no witness: {some(change.flaky)}.")


def _require_tests(change: Change) -> None:
    if change.results.having(PASSED) or (change.at_base.results or change.results).having(PASSED):
        return
    why = next((text for name, text in sorted(change.ran.said.items()) if name), "")
    if change.ran.results and not (change.results.tests or why):
        cause = f"{change.new.carrier} finds no test, here or at the base."
    else:
        cause = f"No test passes, here or at the base.\n{why or change.ran.why('')}"
    hint = (
        "Install the project's dependencies. For Python, name the interpreter that has them with"
        " --python. Or give the runner arguments, as in:\n  physics review main -- tests"
    )
    raise Refusal(cause, hint)


def _say_how_the_base_is(change: Change) -> None:
    is_red_here = change.results.errors or change.results.having(FAILED)
    if change.listed.tests and not (is_red_here or change.listed.errors):
        return
    base, say = change.at_base.results, change.messages.append
    if base is None or (base.errors and not base.having(PASSED)):
        why = change.at_base.why(base.errors[0] if base else "")
        say(f"The base's suite does not run here, so its tests could not be tried:\n{why}")
        change.is_unknown = True
    elif red := [*base.errors, *base.having(FAILED)]:
        say(f"The base is red: {count(len(red), 'failure')} there, left aside: {some(red)}.")
    elif not base.tests:
        say("The base has no tests.")
