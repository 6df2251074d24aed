"""world: build a scenario's world, the same every time."""

from collections.abc import Callable, Collection
from random import Random

from physics.core.encoding import Json, require_plain
from physics.core.ids import hash_value
from physics.core.trace import Event


class World:
    """A world that answers back. `docs/guides/worlds.md` shows how to write one.

    The trace holds what the world emits, and nothing of the body's. All of its time is `now`.
    """

    given: Json = None
    """The body starts with these fixtures."""
    now: float = 0
    """This is the virtual time, in any unit. Each event is marked with it."""
    send: Callable[[Json], list[Event]]
    """Send the body a stimulus, and return the events with which it answers."""

    def __init__(self, setup: Json, random: Random) -> None:
        """Build the world. Neither argument depends on the setup's `stimuli`.

        The body is not running yet, so `send` cannot be used here.
        """

    def start(self) -> None:
        """Do whatever happens before the first stimulus comes from outside. By default, nothing."""

    def admit(self, stimulus: Json) -> None:
        """Raise if `step` could not take this stimulus, and change nothing.

        By default every stimulus is admitted.
        """

    def step(self, stimulus: Json) -> None:
        """Take one stimulus from outside: an item of the setup's `stimuli`, or a seat's move.

        A subclass that takes stimuli overrides this, which raises `NotImplementedError`.
        """
        raise NotImplementedError(f"{type(self).__name__} takes no stimuli")

    def observe(self, query: Json) -> Json:
        """Answer a query about the world's state, from a person or agent who steps it by hand.

        It runs on a copy of the world. Unless a subclass overrides it, it raises
        `NotImplementedError`.
        """
        raise NotImplementedError(f"{type(self).__name__} has no `observe`")

    def close(self) -> Json:
        """Do whatever happens after the last stimulus, and return the trace's `out`."""


def world(
    setup: Json, *, build: Callable[[Json, Random], Json] | None = None, hide: Collection[str] = ()
) -> Json:
    """Return the fixtures for a setup, which are all that the body is given.

    With no `build`, they are the setup without its hidden keys. Otherwise they are what `build`
    makes of the setup and of a random generator that the setup alone has seeded.
    """
    if build is None:
        return {key: value for key, value in setup.items() if key not in hide}
    fixtures = build(setup, generator(setup))
    require_plain(fixtures)
    return fixtures


def generator(setup: Json) -> Random:
    """Return the random generator that a setup seeds. It is a world's only source of chance."""
    return Random(int(hash_value("seed", setup), 16))
