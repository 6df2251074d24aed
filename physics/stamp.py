"""stamp: compute the sha of a bundle with a set of scenarios."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from physics.core.bundle import Bundle
from physics.core.encoding import encode
from physics.core.ids import hash_bytes, hash_value
from physics.core.scenario import Label, Scenario


class Organs(NamedTuple):
    """The bundle and the scenarios, which are all that a sha identifies."""

    bundle: Bundle
    scenarios: Iterable[Scenario]


def stamp(organs: Organs) -> str:
    """Return the sha: a BLAKE3 hash of the bundle and the scenarios, and nothing of the machine.

    A scenario is hashed with its classes and tags, because they decide which claims watch it.
    """

    @cache
    def encode_labels(labels: tuple[Label, ...]) -> bytes:
        """Return the encoding of a scenario's distinct labels, in sorted order."""
        return encode(sorted({(label.cls, label.tags) for label in labels}))

    lines = sorted(
        b"%b %b\n" % (scenario.id.encode(), encode_labels(scenario.labels))
        for scenario in organs.scenarios
    )
    return hash_value("sha", [organs.bundle.id, hash_bytes("scenarios", b"".join(lines))])
