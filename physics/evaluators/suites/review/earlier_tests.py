"""`earlier-tests`: a test that passed at the base does not pass on the new source."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import unified_diff

from physics.data.review import Finding, Rule, finding_id
from physics.data.suite import FAILED, PASSED, UNRUN, Results, function_of
from physics.data.words import cut, some
from physics.evaluators.suites.earlier import EarlierRun, Outcome
from physics.evaluators.suites.flakes import MORE_ROUNDS
from physics.evaluators.suites.kept import SOURCE_CHARACTERS, text_of
from physics.evaluators.suites.planting import varying
from physics.evaluators.suites.reruns import MOST_RERUN, Reruns
from physics.evaluators.suites.review.change import Change, by_function, more, own_of, place_of

RULE = Rule.EARLIER_TESTS


def broken(change: Change) -> dict[str, str]:
    """With the explanation of each."""
    if not (names := _suspects(change)):
        return {}
    base = change.at_base.results or Results()
    found = _run(names, base, change)
    if not (found.red or found.flaky):  # they may fail only after others
        found = _run(base.having(PASSED), base, change)
    red = [name for name in found.red if name not in found.inherited]
    first, here = red[:MOST_RERUN], change.earlier(red, base).on(change.new.body, change.tests)
    change.flaky |= varying(first, here.probe) | varying(first, change.base)
    at_base = Reruns(change.tests, change.old.body, change.base.suite, base.places, "base")
    seen = at_base.outcomes({name: name for name in found.flaky[:MOST_RERUN]}, MORE_ROUNDS)
    if steady := [name for name in seen if all(seen[name])]:
        change.is_unknown = True
        change.messages.append(f"These vary on the new source, not at the base: {some(steady)}.")
    change.flaky.update(set(found.flaky).difference(steady))
    return {name: found.red[name] for name in red if name not in change.flaky}


def _suspects(change: Change) -> list[str]:
    """The base's whole suite runs on its own source only if there may be some."""
    if change.old.body == change.new.body:
        return []
    here = (change.crossed or change.ran).results or Results()
    unpassed = [name for name in change.listed.tests if here.outcome(name) != PASSED]
    are_skipped = not any(here.outcome(name) in (FAILED, UNRUN) for name in unpassed)
    if not unpassed or (are_skipped and not any(map(change.base.run(unpassed).passed, unpassed))):
        return []
    passing = (change.at_base.results or Results()).having(PASSED)
    return [name for name in passing if here.outcome(name) != PASSED]


def _run(names: Iterable[str], base: Results, change: Change) -> Outcome:
    run = EarlierRun(change.earlier(names, base), change.new.body, change.tests)
    run.run()
    return run.outcome(change.old.body)


def findings(red: Mapping[str, str], change: Change) -> Iterator[Finding]:
    """One for each function, however many cases it has."""
    for function, cases in by_function(red).items():
        first, base = cases[0], change.at_base.results or Results()
        yield Finding(
            finding_id(RULE, function, own_of(first, base), str(len(cases))),
            RULE,
            first,
            *place_of(first, change.tree if first in change.results.tests else change.base),
            f"{first} passed at the base, and fails on the new source{more(cases)}",
            f"{red[first]}\n{fate_of(first, base, change)}",
        )


def fate_of(name: str, base: Results, change: Change) -> str:
    """What the change did to one of the base's tests."""
    now, store = change.results, change.tests.session.store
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
