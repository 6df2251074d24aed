"""The role that builds a world. It reads a setup, and answers with its fixtures."""

from functools import partial
from random import Random

from physics.core.encoding import Json, decode, encode
from physics.core.scenario import STIMULI
from physics.engine.roles.derive import import_from_derive, role
from physics.execution.protocol import STEPPED
from physics.execution.serve import Answer
from physics.world import World, generator, world


@role
def load(config: Json) -> Answer:
    """Import a world, and return the function that builds the fixtures of one setup."""
    if not config["code"]:
        module = config["world"].rpartition(".")[0]
        raise ImportError(f"there is no derive/{module.replace('.', '/')}.py")
    build = import_from_derive(config["world"])
    mark = b""
    if isinstance(build, type) and issubclass(build, World):
        # A stepped world writes the trace, so its code is pinned with its fixtures.
        build = partial(_stepped_fixtures, build)
        mark = b"%b%b " % (STEPPED, config["code"].encode())
    return lambda setup: mark + encode(world(decode(setup), build=build))


def create_stepped_world(setup: Json, build: type[World]) -> tuple[World, list[Json]]:
    """Create a stepped world from a setup, and return it with the setup's stimuli.

    The world is not shown the stimuli, so any prefix of them plays the same way.
    """
    start = dict(setup)
    if not isinstance(stimuli := start.pop(STIMULI, []), list):
        raise TypeError(f"`{STIMULI}` must be a list, and is {stimuli!r:.60}")
    return build(start, generator(start)), stimuli


def _stepped_fixtures(build: type[World], setup: Json, _: Random) -> Json:
    """Return a stepped world's fixtures, after checking that it admits the setup's stimuli."""
    stepped, stimuli = create_stepped_world(setup, build)
    for stimulus in stimuli:
        stepped.admit(stimulus)
    return stepped.given
