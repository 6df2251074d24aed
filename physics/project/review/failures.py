"""`earlier-tests` and `tests-pass`: a comparison's failures, as a review shows them."""

from collections.abc import Iterator, Sequence
from difflib import unified_diff

from physics.core.review import Finding, Rule, finding_id
from physics.core.test_results import FAILED, PASSED, Results, function_of
from physics.core.words import pluralize, truncate
from physics.project.comparison.change import Change, by_function, own_digest
from physics.project.comparison.verdicts import Failure
from physics.project.kept.versions import SOURCE_CHARACTERS, text_of
from physics.project.review.locations import place_of


def findings(failures: Sequence[Failure], change: Change) -> Iterator[Finding]:
    """Yield one finding for each failing test function, however many of its cases fail.

    A test file that does not load gets one too, and so does a suite that does not finish.
    """
    base, now = change.base_listing, change.results
    earlier = {failure.name: failure.why for failure in failures if failure.earlier}
    for function, cases in by_function(earlier).items():
        first = cases[0]
        yield Finding(
            finding_id(Rule.EARLIER_TESTS, function, own_digest(first, base), str(len(cases))),
            Rule.EARLIER_TESTS,
            first,
            *place_of(first, change.current if first in now.tests else change.base),
            f"{first} passed at the base, and fails on the new source{_more_cases(cases)}",
            f"{earlier[first]}\n{describe_test_change(first, base, change)}",
        )
    current = {failure.name: failure.why for failure in failures if not failure.earlier}
    rule = Rule.TESTS_PASS
    if "" in current:
        path = min(change.lines or change.new.derive or [""])
        yield Finding(
            finding_id(rule), rule, None, path, 1, "the suite does not finish", current[""]
        )
    for name in (name for name in current if name and name not in now.tests):
        path, detail = name.partition("::")[0], f"{name} does not load"
        yield Finding(finding_id(rule, name), rule, None, path, 1, detail, current[name])
    for function, cases in by_function(name for name in current if name in now.tests).items():
        first = cases[0]
        yield Finding(
            finding_id(rule, function, own_digest(first, now), str(len(cases))),
            rule,
            first,
            *place_of(first, change.current),
            f"{first} fails{_more_cases(cases)}",
            current[first].strip(),
        )


def _more_cases(cases: Sequence[str]) -> str:
    """Return a clause that counts a test's other failing cases, or "" if there is only one."""
    return f", with {pluralize(len(cases) - 1, 'more case')}" if len(cases) > 1 else ""


def describe_test_change(name: str, base: Results, change: Change) -> str:
    """Say what the change did to one of the base's tests, such as editing or deleting it."""
    now, store = change.results, change.executor.session.store
    same = next(filter(None, map(now.names.get, base.identities(name))), None)
    outcome = now.outcome(same or name)
    if same and outcome in (PASSED, FAILED):
        hidden = ", where something else makes it pass" if outcome == PASSED else ""
        return f"The test is unchanged among the current tests{hidden}."
    old_text, new_text = text_of(name, change.old, store), text_of(name, change.new, store)
    if old_text and new_text and old_text != new_text:
        lines = list(unified_diff(old_text.split("\n"), new_text.split("\n"), n=2, lineterm=""))[3:]
        return truncate("\n".join(["The test was edited:", *lines]), SOURCE_CHARACTERS)
    if (same or name) in now.tests:
        if outcome not in (PASSED, FAILED):
            return f"Among the current tests its outcome is: {outcome}."
        return "Its file, or its helpers, data, hooks or settings, have changed."
    if any(function_of(other) == function_of(name) for other in now.tests):
        return "This case was dropped."
    return "The test no longer runs: it was " + (
        "deselected." if new_text else "deleted or renamed."
    )
