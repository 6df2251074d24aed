"""`earlier-tests` and `tests-pass`: a comparison's failures, as a review shows them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from physics.core.causes import (
    EDITS_SHOWN,
    causes_of,
    grouped,
    key_lines,
    others_line,
    reading_order,
)
from physics.core.review import Finding, Rule, finding_id
from physics.core.test_results import FAILED, PASSED, Results, function_of
from physics.core.words import pluralize
from physics.project.comparison.change import Change, by_function, own_digest
from physics.project.comparison.verdicts import Failure
from physics.project.kept.edits import Edit, Edits, Side, other_edits
from physics.project.review.locations import place_of


class _Failing(NamedTuple):
    """A finding, with what is needed to tell its cause and to show it briefly."""

    finding: Finding
    names: Sequence[str]
    """These are the failing cases of its test, or else its file."""
    failure: str
    edit: Edit
    story: str = ""
    """This says what the branch did to the test."""


def findings(failures: Sequence[Failure], change: Change) -> Iterator[Finding]:
    """Yield one finding for each failing test function, however many of its cases fail.

    A test file that does not load gets one too, and so does a suite that does not finish. The
    findings that have one cause share a `brief`, which stands for them all.
    """
    found = [*_earlier_tests(failures, change), *_current_tests(failures, change)]
    found = [one for one in found if change.is_selected(one.finding.id)]
    signs = [
        [(one.finding.cites, sign) for sign in one.edit.signs(one.names[0], one.failure)]
        for one in found
    ]
    causes = causes_of(signs, [one.names[0] for one in found])
    for group in grouped(zip(causes, found, strict=True), lambda pair: pair[0]):
        (cause, first), *others = group
        names = [name for _, one in group for name in one.names]
        lines = [others_line(names) if others else "", key_lines(first.failure), first.story]
        edits = [(one.names[0], one.edit) for _, one in others]
        brief = "\n".join(filter(None, [*lines, *other_edits(first.edit, edits, EDITS_SHOWN)]))
        yield from (replace(one.finding, cause=cause, brief=brief) for _, one in group)


def _earlier_tests(failures: Sequence[Failure], change: Change) -> Iterator[_Failing]:
    """Yield each test function of the base that fails on the new source."""
    base, now = change.base_listing, change.results
    earlier = {failure.name: failure.why for failure in failures if failure.earlier}
    edits = _edits_in(change)
    for function, cases in by_function(earlier).items():
        first = cases[0]
        story = _story(first, base, change, edits)
        why = earlier[min(cases, key=reading_order)]
        finding = Finding(
            finding_id(Rule.EARLIER_TESTS, function, own_digest(first, base), str(len(cases))),
            Rule.EARLIER_TESTS,
            first,
            *place_of(first, change.current if first in now.tests else change.base),
            f"{first} passed at the base, and fails on the new source{_more_cases(cases)}",
            f"{why}\n{story}",
        )
        yield _Failing(finding, cases, why, edits.of(first), story)


def _current_tests(failures: Sequence[Failure], change: Change) -> Iterator[_Failing]:
    """Yield each current test function that fails, each file that does not load, and the suite."""
    now = change.results
    current = {failure.name: failure.why for failure in failures if not failure.earlier}
    rule, unedited = Rule.TESTS_PASS, Edit("", "", "")
    if "" in current:
        path = min(change.lines or change.new.derive or [""])
        detail = "the suite does not finish"
        finding = Finding(finding_id(rule), rule, None, path, 1, detail, current[""])
        yield _Failing(finding, [""], current[""], unedited)
    for name in (name for name in current if name and name not in now.tests):
        path, detail = name.partition("::")[0], f"{name} does not load"
        finding = Finding(finding_id(rule, name), rule, None, path, 1, detail, current[name])
        yield _Failing(finding, [name], current[name], unedited)
    for function, cases in by_function(name for name in current if name in now.tests).items():
        first = cases[0]
        why = current[min(cases, key=reading_order)].strip()
        finding = Finding(
            finding_id(rule, function, own_digest(first, now), str(len(cases))),
            rule,
            first,
            *place_of(first, change.current),
            f"{first} fails{_more_cases(cases)}",
            why,
        )
        yield _Failing(finding, cases, why, unedited)


def _more_cases(cases: Sequence[str]) -> str:
    """Return a clause that counts a test's other failing cases, or "" if there is only one."""
    return f", with {pluralize(len(cases) - 1, 'more case')}" if len(cases) > 1 else ""


def _edits_in(change: Change) -> Edits:
    """Return the comparison of the base's tests with the current ones."""
    old, new = Side(change.old, change.base_listing.tests), Side(change.new, change.results.tests)
    return Edits(old, new, change.executor.session.store)


def describe_test_change(name: str, base: Results, change: Change) -> str:
    """Say what the change did to one of the base's tests, such as editing or deleting it."""
    return _story(name, base, change, _edits_in(change))


def _story(name: str, base: Results, change: Change, edits: Edits) -> str:
    """Say whether one of the base's tests still runs, and show how it or its files changed."""
    now = change.results
    same = next(filter(None, map(now.names.get, base.identities(name))), None)
    outcome = now.outcome(same or name)
    if same and outcome == FAILED:
        return "The test is unchanged among the current tests."
    edit, status = edits.of(name), ""
    if same and outcome == PASSED:
        status = (
            "The test is unchanged among the current tests, where something else makes it pass."
        )
    elif edit.is_edited or not edit.successor:
        pass  # The edit says it all.
    elif (same or name) in now.tests:
        if outcome not in (PASSED, FAILED):
            status = f"Among the current tests its outcome is: {outcome}."
    elif any(function_of(other) == function_of(name) for other in now.tests):
        status = "This case was dropped."
    elif function_of(edit.successor) == function_of(name):
        status = "The test no longer runs: it was deselected."
    return "\n".join(filter(None, [status, edit.describe(name)]))
