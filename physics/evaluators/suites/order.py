"""Finding what makes a test fail in its suite, when it passes alone."""

from collections.abc import Sequence
from itertools import takewhile

from physics.data.suite import Results
from physics.data.words import some
from physics.evaluators.suites.runs import Reruns

CONFIRMATIONS = 4
"""With as many passes alone, chance gives a flaky test this pattern once in 256 at most."""


def spoilers(name: str, suite: Results, reruns: Reruns, salt: str) -> list[str]:
    """The fewest earlier tests, or other files, after which it always fails; or none.

    Each step keeps the half that it fails after, so the search costs about two runs of the suite.
    """
    earlier = list(takewhile(name.__ne__, suite.tests))
    loaded = {_file(name), *map(_file, earlier)}
    suspects = [*sorted({*map(_file, suite.tests)} - loaded), *earlier]

    def fails_after(label: str, *groups: Sequence[str]) -> list[bool]:
        trial = reruns.run(f"{salt} {label}", *([*group, name] for group in groups))
        return [not passed for passed in trial.passes(name)]

    while len(suspects) > 1:
        halves = suspects[len(suspects) // 2 :], suspects[: len(suspects) // 2]
        if not any(fails := fails_after("halves", *halves)):
            break
        suspects = halves[fails.index(True)]
    for times in (1, CONFIRMATIONS - 1):
        if not suspects or not all(fails_after(f"{times} times", *[suspects] * times)):
            return []
    if len(suspects) == 1 and (file := _file(suspects[0])) not in (suspects[0], _file(name)):
        return [file] if all(fails_after("loaded", [file])) else suspects
    return suspects


def explanation(found: Sequence[str]) -> str:
    if "::" not in found[0] and len(found) == 1:
        return f"It passes alone, and fails once {found[0]} is loaded."
    return f"It passes alone, and fails after {some(found)}."


def _file(name: str) -> str:
    return name.partition("::")[0]
