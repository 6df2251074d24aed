"""world: build a scenario's world, the same every time."""

from collections.abc import Callable, Collection
from random import Random

from physics.model.encoding import Json, require_plain
from physics.model.ids import hash_value


def world(
    setup: Json, *, build: Callable[[Json, Random], Json] | None = None, hide: Collection[str] = ()
) -> Json:
    """The fixtures: all that the body is given.

    With no `build` they are the setup, less its hidden keys. With one, they are what it makes of
    the setup and of a generator that the setup alone has seeded.
    """
    if build is None:
        return {key: value for key, value in setup.items() if key not in hide}
    fixtures = build(setup, Random(int(hash_value("seed", setup), 16)))
    require_plain(fixtures)
    return fixtures
