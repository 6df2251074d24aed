"""Turns the facts that pytest's process wrote into a report, or into the ending of a broken run."""

import re
import signal

from physics.core.errors import Unknown
from physics.core.test_results import FAILED, LEFT_OUT, PASSED, UNRUN, Results
from physics.core.trace import End, Ended, Ending
from physics.runners.pytest.messages import Facts, Identified
from physics.runners.requests import Observations, RunReport
from physics.runners.timeouts import stopped_message

LAST_LINES = 12
"""The ending of a broken run quotes this many lines from the end of pytest's output."""

_ORDINARY_STATUSES = ("OK", "TESTS_FAILED", "INTERRUPTED", "NO_TESTS_COLLECTED")
"""The tests' own outcomes explain these exit codes. Any other code is about the whole suite."""

_BROKEN_STATUSES = (3, 4)
"""After an internal error or a usage error, not even the list of tests can be trusted."""


def report_of(
    facts: Facts, identities: Identified, observations: Observations, *, only_lists: bool
) -> RunReport:
    """Return the report of a run that finished. A test with no outcome counts as not run."""
    outcomes = facts["outcomes"]
    names = [test["name"] for test in facts["tests"]] or identities["tests"]
    results = Results(
        {name: (outcomes.get(name, UNRUN), identities["tests"][name]) for name in names},
        sorted(facts["errors"]),
        sorted(facts.get("uncollected", ())),
        identities.get("shared", {}),
        identities.get("functions", {}),
    )
    explanations = facts["explanations"]
    if "interrupted" in facts and not only_lists:
        reason = f"It did not run: pytest was interrupted by {facts['interrupted']}"
        explanations = dict.fromkeys(results.having(UNRUN), reason) | explanations
    durations = {
        name: round(seconds, 3)
        for name, seconds in facts["seconds"].items()
        if outcomes.get(name, PASSED) == PASSED
    }
    return RunReport(results, explanations, observations, durations)


def has_finished(facts: Facts, *, is_whole_suite: bool) -> bool:
    """Return whether pytest collected the tests and ended in a way that lets its results stand.

    A plugin's own exit code counts only against the whole suite, since it may judge a total that
    a selection of the tests cannot reach.
    """
    if "modules" not in facts:
        return False
    if facts["status_name"] in _ORDINARY_STATUSES:
        return True
    return not is_whole_suite and facts["status"] not in _BROKEN_STATUSES


def misses_a_threshold(facts: Facts) -> bool:
    """Return whether the suite failed though no test did, as it does for too little coverage."""
    outcomes = facts["outcomes"].values()
    if facts["errors"] or FAILED in outcomes:
        return False
    if "coverage_shortfall" in facts:
        return True
    # Detecting test awareness adds tests that fail on purpose. A test that is left out makes a
    # snapshot plugin fail the run for its unused snapshots.
    is_our_doing = "awareness" in facts.get("observations", ()) or LEFT_OUT in outcomes
    return facts["status_name"] == "TESTS_FAILED" and not is_our_doing


def fail_stopped_tests(facts: Facts) -> None:
    """Mark each test that ran out of time as failed in `facts`, and explain where it was.

    It fails even if it caught or expected the error. A test that is left out keeps its outcome.
    """
    for name, (seconds, where) in facts["stopped"].items():
        facts["explanations"][name] = f"{stopped_message(seconds)}\n{where}".strip()
        if name not in facts["errors"] and facts["outcomes"].get(name) != LEFT_OUT:
            facts["outcomes"][name] = FAILED


def hung_at_start(seconds: float, where: str) -> Ended:
    """Return the error for a run that had to be stopped before it came to any test."""
    return Ended(
        Ending(End.EXITED, f"before any test ran\n{stopped_message(seconds)}\n{where}".strip())
    )


def ending_of(status: int, facts: Facts, output: str) -> Ending:
    """Return the ending of a broken pytest run. Raise `Unknown` if it was killed from outside.

    The text goes into a trace, so rewording it would change ids.
    """
    if -status in (signal.SIGKILL, signal.SIGTERM):
        raise Unknown("pytest was killed from outside")
    if status < 0:
        return Ending(End.CRASHED, f"on signal {-status} ({signal.strsignal(-status)})")
    if "coverage_shortfall" in facts:
        return Ending(End.EXITED, f"with too little coverage: {facts['coverage_shortfall']}")
    if facts:
        meaning = facts["status_name"].lower().replace("_", " ") or "set by a plugin or a test"
        summary = f"with pytest's code {facts['status']} ({meaning})"
    else:
        summary = f"with status {status}, before pytest had finished"
    lines = re.sub(r" in \d+\.\d+s.*", "", output).strip().splitlines()[-LAST_LINES:]
    return Ending(End.EXITED, "\n".join([summary, *filter(None, lines)]))
