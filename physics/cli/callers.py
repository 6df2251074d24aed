"""The commands about what callers say: land and residue."""

from typing import Annotated

from typer import Argument, Option

import physics
from physics.cli import describe
from physics.cli.app import AsJson, command
from physics.cli.records import LISTED, Limit, print_list
from physics.cli.terminal import say, say_json
from physics.model.ids import short


@command
def land(
    text: Annotated[str, Argument(help="What a caller said.")], as_json: AsJson = False
) -> None:
    """Map a caller's text onto the working bundle's intents, or queue it in residue."""
    landing = physics.Workspace().land(text)
    if as_json:
        say_json(landing.to_json())
    elif landing.residue:
        say(f"UNLANDED; it is in residue as {short(landing.residue)}")
    else:
        say("\n".join(instance.name for instance in landing.landed))


@command
def residue(
    kind: Annotated[str | None, Option(metavar="K", help="unlanded, uncitable or failing.")] = None,
    limit: Limit = LISTED,
    as_json: AsJson = False,
) -> None:
    """List what nobody foresaw, the most often met first."""
    print_list("residue", physics.Workspace().residue(kind=kind), describe.item, limit, as_json)
