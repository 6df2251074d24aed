"""The role that builds a world: a setup in, its fixtures out."""

from functools import partial
from random import Random

from physics.core.encoding import Json, decode, encode
from physics.core.scenario import STIMULI
from physics.engine.roles.derive import named_in_derive, role
from physics.execution.protocol import STEPPED
from physics.execution.serve import Answer
from physics.world import World, generator, world


@role
def load(config: Json) -> Answer:
    if not config["code"]:
        module = config["world"].rpartition(".")[0]
        raise ImportError(f"there is no derive/{module.replace('.', '/')}.py")
    build, mark = named_in_derive(config["world"]), b""
    if isinstance(build, type) and issubclass(build, World):
        # A stepped world writes the trace, so its code is pinned with its fixtures.
        build, mark = partial(_given_by, build), b"%b%b " % (STEPPED, config["code"].encode())
    return lambda setup: mark + encode(world(decode(setup), build=build))


def enter(setup: Json, build: type[World]) -> tuple[World, list[Json]]:
    """A stepped world, and its stimuli. It cannot foresee them, so any prefix plays alike."""
    start = dict(setup)
    if not isinstance(stimuli := start.pop(STIMULI, []), list):
        raise TypeError(f"`{STIMULI}` must be a list, and is {stimuli!r:.60}")
    return build(start, generator(start)), stimuli


def _given_by(build: type[World], setup: Json, _: Random) -> Json:
    stepped, stimuli = enter(setup, build)
    for stimulus in stimuli:
        stepped.admit(stimulus)
    return stepped.given
