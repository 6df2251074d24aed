"""What a change did to one of the base's tests, in a sentence."""

from difflib import unified_diff

from physics.data.suite import FAILED, PASSED, Results, function_of
from physics.data.words import cut
from physics.evaluators.suites.kept import SOURCE_CHARACTERS, text_of
from physics.evaluators.suites.review.change import Change


def fate_of(name: str, base: Results, change: Change) -> str:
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
