"""`earlier-tests` and `tests-pass`: the tests that fail, and did not at the base."""

from collections.abc import Iterator, Mapping
from difflib import unified_diff

from physics.data.review import Finding, Rule, finding_id
from physics.data.suite import FAILED, PASSED, Results, function_of
from physics.data.words import count, cut, some
from physics.evaluators.suites.earlier import EarlierRun, finish
from physics.evaluators.suites.kept import SOURCE_CHARACTERS, text_of
from physics.evaluators.suites.reruns import MOST_RERUN, Reruns
from physics.evaluators.suites.review.change import Change, by_function, own_of, place_of

BASE_ROUNDS = 32
"""A test that varies here and passes so often at the base is no mere flake of the base's."""


def findings(change: Change) -> Iterator[Finding]:
    broken = _earlier_tests(change)
    yield from _of_earlier_tests(broken, change)
    yield from _of_the_tree(broken, change)


def _earlier_tests(change: Change) -> dict[str, str]:
    """Those that pass at the base and not on the new source, with the explanation of each."""
    if change.old.body == change.new.body:
        return {}
    here = change.crossed or change.ran
    suspects = [name for name in change.listed.tests if not here.passed(name)]
    outcome = (here.results or Results()).outcome
    if not any(outcome(name) in (FAILED, "unrun") for name in suspects):
        skipping = change.base.run(suspects) if suspects else None  # most were skipped there too
        if not (skipping and any(map(skipping.passed, suspects))):
            return {}
    base = change.at_base.results or Results()
    if not (names := [name for name in base.having(PASSED) if not here.passed(name)]):
        return {}
    finish(
        [run := EarlierRun(change.earlier(names, base), change.new.body, change.tests)],
        change.tests,
    )
    found = run.outcome(change.old.body)
    if not (found.red or found.flaky):  # they fail only after others
        run = EarlierRun(change.earlier(base.having(PASSED), base), change.new.body, change.tests)
        finish([run], change.tests)
        found = run.outcome(change.old.body)
    red = {name: why for name, why in found.red.items() if name not in found.inherited}
    at_base = Reruns(change.tests, change.old.body, change.base.suite, base.places, "base")
    varying = {
        name for name, seen in _outcomes(at_base, red).items() if False in seen and True in seen
    }
    seen = _outcomes(at_base, dict.fromkeys(found.flaky, ""), BASE_ROUNDS)
    if steady := [name for name in seen if seen[name] == {True}]:
        change.is_unknown = True
        change.messages.append(
            f"These vary on the new source, and not at the base: {some(steady)}."
        )
    _say_flaky({*found.flaky, *varying}.difference(steady), change)
    return {name: why for name, why in red.items() if name not in varying}


def _outcomes(reruns: Reruns, names: Mapping[str, str], *rounds: int) -> dict[str, set[bool]]:
    first = {name: name for name in list(names)[:MOST_RERUN]}
    return reruns.outcomes(first, *rounds) if first else {}


def _say_flaky(names: set[str], change: Change) -> None:
    if names:
        change.messages.append(f"Flaky, and so no witness: {some(names)}.")


def _of_earlier_tests(broken: Mapping[str, str], change: Change) -> Iterator[Finding]:
    """One for each function, however many cases it has."""
    base, rule = (change.at_base.results if broken else None) or Results(), Rule.EARLIER_TESTS
    for function, cases in by_function(broken).items():
        first = cases[0]
        more = f", as do {count(len(cases) - 1, 'more case')}" * (len(cases) > 1)
        yield Finding(
            finding_id(rule, function, own_of(first, base), str(len(cases))),
            rule,
            first,
            *place_of(first, change.tree if first in change.results.tests else change.base),
            f"{first} passed at the base, and fails on the new source{more}",
            f"{broken[first]}\n{fate_of(first, base, change)}",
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


def _of_the_tree(broken: Mapping[str, str], change: Change) -> Iterator[Finding]:
    ran, now, rule = change.ran, change.results, Rule.TESTS_PASS
    if ran.results is None:
        if not broken and change.at_base.results:
            path = min(change.lines or change.new.derive or [""])
            why = "the suite does not get to its end"
            yield Finding(finding_id(rule), rule, None, path, 1, why, ran.why(""))
        return
    if not (now.errors or now.having(FAILED)):
        return
    base = change.at_base.results or Results()
    told = {name.partition("::")[0] for name in broken if not change.crossed}
    for path in (path for path in now.errors if path not in (*base.errors, *told)):
        why = f"{path} does not load"
        yield Finding(
            finding_id(rule, path), rule, None, path.partition("::")[0], 1, why, ran.why(path)
        )
    old = {*broken, *base.having(FAILED)}

    def is_old(name: str) -> bool:
        """It is told already, or fails at the base too."""
        same = name if name in base.tests and own_of(name, base) == own_of(name, now) else None
        return (base.names.get(now.tests[name][1]) or same) in old

    red = {name: name for name in now.having(FAILED) if not is_old(name)}
    reruns = Reruns(change.tests, change.new.body, change.tree.suite, now.places, "tree")
    varying, after = reruns.study(dict(list(red.items())[:MOST_RERUN]), now) if red else (set(), {})
    _say_flaky(varying, change)
    for function, cases in by_function(red.keys() - varying).items():
        first, more = cases[0], f", as do {count(len(cases) - 1, 'more case')}" * (len(cases) > 1)
        yield Finding(
            finding_id(rule, function, own_of(first, now), str(len(cases))),
            rule,
            first,
            *place_of(first, change.tree),
            f"{first} fails{more}",
            f"{ran.why(first)}\n{after.get(first, '')}".strip(),
        )
