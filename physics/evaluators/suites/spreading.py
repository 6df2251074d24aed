"""Whether a change may reach, through shared state, tests that did not run beside it."""

import re
from collections.abc import Callable, Sequence

from physics.evaluators.suites.joined import Joined
from physics.evaluators.suites.memory import Memory, file_of
from physics.runners.footprints import Altered, Edited, Footprints


def may_spread(
    runs: Sequence[Joined],
    as_before: Callable[[], Sequence[Joined]],
    memory: Memory,
    footprints: Footprints,
    altered: Altered,
    edited: Edited,
) -> bool:
    """`as_before` makes the same runs of the remembered files.

    A few tests that run by themselves fill caches that others would have filled. That shows in
    those runs too, and is not the change's doing.
    """
    places = memory.left.union(*(run.left for run in runs))
    words = {word for place in places for word in re.findall(r"\w+", place.partition(":")[2])}

    def names_a_place(things: set[str]) -> bool:
        return bool(words) and footprints.naming(things, words, edited)

    loaded = {thing for run in runs for thing in run.everywhere}
    effects = (thing for thing in loaded - memory.everywhere if thing.endswith("<effects>"))
    if any(file_of(thing) not in edited.before for thing in effects):
        return True
    now = {name: set(its.things) for name, its in runs[0].tests.items() if name in memory.tests}
    ran = loaded.union(*(its.things for run in runs for its in run.tests.values()))
    if names_a_place({t for t in altered.things if t in ran or t in edited.derive}):
        return True

    def differs_from(left: set[str], touched: Callable[[str], Sequence[str]]) -> bool:
        others = {thing for name in now for thing in now[name] ^ {*touched(name)}}
        return any(run.left - left for run in runs) or names_a_place(others)

    if not differs_from(memory.left, lambda name: memory.things_in(memory.tests[name].touched)):
        return False
    if not (before := as_before()) or now.keys() - before[0].tests.keys():
        return True
    left = memory.left.union(*(run.left for run in before))
    return differs_from(left, lambda name: before[0].tests[name].things)
