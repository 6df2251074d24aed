"""The command `pin`."""

from typing import Annotated

from typer import Option

import physics
from physics.api import help_texts
from physics.cli.app import AsJson, command
from physics.cli.options import argument
from physics.cli.terminal import say, say_json
from physics.core.words import truncate


@command
def pin(
    difference: Annotated[str, argument("ID", help_texts.PIN_ID)],
    new: Annotated[bool, Option("--new", help=help_texts.PIN_NEW)] = False,
    as_json: AsJson = False,
) -> None:
    """Write a difference as an ordinary test that expects the old behaviour. It needs no workspace.

    \b
    physics pin 4c1f09
    physics pin 4c1f09 --new
    """
    pinned = physics.Review.pin(difference, new=new)
    if as_json:
        return say_json(pinned.to_json())
    say(f"wrote {pinned.test}" if pinned.written else f"{pinned.test} pins it already", "bold")
    say(f"  it expects the {'new' if new else 'old'} behaviour: {truncate(pinned.expects, 200)}")
    step = "commit it with the change" if new else "fix the source until that test passes"
    return say(f"next: {step}", "cyan")
