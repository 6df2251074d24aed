"""stamp: the sha of a bundle with a set of scenarios."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from physics.core.bundle import Bundle
from physics.core.encoding import encode
from physics.core.ids import hash_bytes, hash_value
from physics.core.scenario import Label, Scenario


class Organs(NamedTuple):
    """All that a sha identifies."""

    bundle: Bundle
    scenarios: Iterable[Scenario]


def stamp(organs: Organs) -> str:
    """BLAKE3 over the whole bundle and the scenario set, and never the environment.

    A scenario counts with its classes and tags, because they decide which claims watch it.
    """

    @cache
    def labelled(labels: tuple[Label, ...]) -> bytes:
        return encode(sorted({(label.cls, label.tags) for label in labels}))

    lines = sorted(b"%b %b\n" % (s.id.encode(), labelled(s.labels)) for s in organs.scenarios)
    return hash_value("sha", [organs.bundle.id, hash_bytes("scenarios", b"".join(lines))])
