"""`earlier-tests` and `tests-pass`: a comparison's failures, as a review shows them."""

from collections.abc import Iterator, Sequence
from difflib import unified_diff

from physics.core.review import Finding, Rule, finding_id
from physics.core.test_results import FAILED, PASSED, Results, function_of
from physics.core.words import cut
from physics.project.comparison.change import Change, by_function, more_cases, own_digest, place_of
from physics.project.comparison.compare import Failure
from physics.project.kept.versions import SOURCE_CHARACTERS, text_of


def findings(failures: Sequence[Failure], change: Change) -> Iterator[Finding]:
    """Yield one for each function, however many cases it has."""
    base, now = change.base_listing, change.results
    earlier = {each.name: each.why for each in failures if each.earlier}
    for function, cases in by_function(earlier).items():
        first = cases[0]
        yield Finding(
            finding_id(Rule.EARLIER_TESTS, function, own_digest(first, base), str(len(cases))),
            Rule.EARLIER_TESTS,
            first,
            *place_of(first, change.current if first in now.tests else change.base),
            f"{first} passed at the base, and fails on the new source{more_cases(cases)}",
            f"{earlier[first]}\n{describe_test_change(first, base, change)}",
        )
    own, rule = {each.name: each.why for each in failures if not each.earlier}, Rule.TESTS_PASS
    if "" in own:
        path = min(change.lines or change.new.derive or [""])
        yield Finding(finding_id(rule), rule, None, path, 1, "the suite does not finish", own[""])
    for name in (name for name in own if name and name not in now.tests):
        path, detail = name.partition("::")[0], f"{name} does not load"
        yield Finding(finding_id(rule, name), rule, None, path, 1, detail, own[name])
    for function, cases in by_function(name for name in own if name in now.tests).items():
        first = cases[0]
        yield Finding(
            finding_id(rule, function, own_digest(first, now), str(len(cases))),
            rule,
            first,
            *place_of(first, change.current),
            f"{first} fails{more_cases(cases)}",
            own[first].strip(),
        )


def describe_test_change(name: str, base: Results, change: Change) -> str:
    now, store = change.results, change.executor.session.store
    same = next(filter(None, map(now.names.get, base.identities(name))), None)
    outcome = now.outcome(same or name)
    if same and outcome in (PASSED, FAILED):
        hidden = ", where something else makes it pass" * (outcome == PASSED)
        return f"The test is as it was in the tree{hidden}."
    then, mine = text_of(name, change.old, store), text_of(name, change.new, store)
    if then and mine and then != mine:
        lines = list(unified_diff(then.split("\n"), mine.split("\n"), n=2, lineterm=""))[3:]
        return cut("\n".join(["The test was edited:", *lines]), SOURCE_CHARACTERS)
    if (same or name) in now.tests:
        if outcome not in (PASSED, FAILED):
            return f"In the tree its outcome is: {outcome}."
        return "The tree has other helpers, data, hooks or settings for it."
    if any(function_of(other) == function_of(name) for other in now.tests):
        return "This case was dropped."
    return "The test no longer runs: it was " + ("deselected." if mine else "deleted or renamed.")
