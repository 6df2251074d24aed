"""The commands that say where the work stands: `status` and `brief`."""

from textwrap import indent
from typing import Annotated

import physics
from physics.cli.app import AsJson, command
from physics.cli.options import option
from physics.cli.terminal import say, say_json
from physics.core.ids import short
from physics.core.words import pluralize

BRIEF_CHARACTERS = 8000
STANDINGS = {
    "clicked": "is the head",
    "behind": "is the head's, and the record has moved on since it clicked",
    "older": "is an older sha's; a click would revert the head to it",
    "changed": "has not clicked",
    "buried": "is in the graveyard",
    "invalid": "cannot be hatched:",
}


@command
def status(as_json: AsJson = False) -> None:
    """Say where the work stands, and what to run next."""
    from physics.cli import describe
    from physics.views.status import STANDINGS_IN_A_PROJECT

    workspace = physics.Workspace()
    now = workspace.status()
    if as_json:
        return say_json(now.to_json())
    say(f"head {short(now.head)}" if now.head else "no sha yet", "bold")
    if describe.is_project(workspace):
        graves = pluralize(now.graves, "failed change")
        say(f"{pluralize(len(now.claims), 'claim')} must hold, and the graveyard has {graves}.")
        if now.kept:
            say(f"Each click also runs {pluralize(now.kept, 'earlier test version')}.")
        if now.differences:
            waiting = pluralize(
                now.differences, "change of behaviour has", "changes of behaviour have"
            )
            say(f"{waiting} no test yet: physics residue --open", "yellow")
        say(STANDINGS_IN_A_PROJECT[now.working])
    else:
        counts = pluralize(now.scenarios, "scenario"), pluralize(len(now.claims), "live claim")
        say(f"{', '.join(counts)}, {pluralize(now.graves, 'grave')}, {now.residue:,} in residue")
        say(f"the working bundle {STANDINGS[now.working]}")
    if now.problem:
        say(indent(now.problem, "  "), "red")
    return say(f"next: {now.next}", "cyan")


@command
def brief(
    chars: Annotated[
        int, option("N", f"The most characters; the default is {BRIEF_CHARACTERS:,}.")
    ] = BRIEF_CHARACTERS,
    as_json: AsJson = False,
) -> None:
    """Print what an agent should know first: what must hold, and what has been tried and failed.

    \b
    physics brief --chars 2000
    """
    text = physics.Workspace().brief(chars)
    if as_json:
        say_json({"brief": text})
    else:
        say(text.removesuffix("\n"))
