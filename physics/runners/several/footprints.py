"""What a change alters for several runners: all that it does for any of them."""

import shlex
from collections.abc import Collection, Iterable

from physics.runners.dependencies import Altered, Edited, Footprints
from physics.runners.several import parts_in


class SeveralFootprints(Footprints):
    shares_a_process = True

    def altered(self, edited: Edited) -> Altered | None:
        parts, whole = parts_in(edited.entry), Altered()
        for part in parts:
            own = {path for path in edited.with_tests if part.has(path, parts)}
            its = edited._replace(with_tests=own, entry=shlex.join(part.words))
            footprints = getattr(part.runner, "footprints", None)
            altered = footprints.altered(its) if footprints else None
            altered = altered or Altered(set(), own, True)
            whole.things |= altered.things
            whole.paths |= altered.paths
            whole.must_list |= altered.must_list or bool(own & altered.paths)
        return whole

    def naming(self, things: Iterable[str], words: Collection[str], edited: Edited) -> bool:
        return any(each.naming(things, words, edited) for each in _sharing(edited))


def _sharing(edited: Edited) -> list[Footprints]:
    every = (getattr(part.runner, "footprints", None) for part in parts_in(edited.entry))
    return [each for each in every if each and each.shares_a_process]
