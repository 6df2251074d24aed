"""The command `hunt`."""

from textwrap import indent
from typing import TYPE_CHECKING, Annotated

from typer import Option

import physics
from physics.api import help_texts
from physics.cli.app import AsJson, Exit, Jobs, command
from physics.cli.options import Text, Texts, argument, option
from physics.cli.terminal import progress_bar, say, say_json, say_notes, say_outcome
from physics.core.ids import short

if TYPE_CHECKING:
    from physics.core.hunt import Hunted


@command
def hunt(
    candidate: Annotated[Text, argument("[CANDIDATE]", help_texts.CANDIDATE)] = None,
    most: Annotated[
        int | None,
        Option("--count", "-n", metavar="N", help=help_texts.HUNT_COUNT),
    ] = None,
    seed: Annotated[Text, option("TEXT", help_texts.HUNT_SEED)] = None,
    strategy: Annotated[Texts, option("MODULE.NAME", help_texts.HUNT_STRATEGIES)] = None,
    dry_run: Annotated[bool, Option("--dry-run", help=help_texts.HUNT_DRY_RUN)] = False,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> Exit:
    """Press fresh setups, shrink a red one to the smallest, and mint it.

    \b
    physics hunt --dry-run
    physics hunt head --count 10000
    """
    with progress_bar("hunting") as progress:
        hunted = physics.Workspace().hunt(
            candidate,
            count=most,
            seed=seed,
            strategies=strategy or (),
            dry_run=dry_run,
            options=physics.Options(jobs=jobs, progress=progress),
        )
    if as_json:
        say_json(hunted.to_json())
    else:
        _show_hunted(hunted, dry_run=dry_run)
    return _exit_code(hunted)


def _exit_code(hunted: "Hunted") -> Exit:
    """Return the exit code for a hunt."""
    if hunted.deltas:
        return Exit.RED
    return Exit.UNKNOWN if hunted.unknown else Exit.DONE


def _show_hunted(hunted: "Hunted", *, dry_run: bool) -> None:
    """Print a hunt's deltas, each with the setup that shows it."""
    from physics.cli.outcomes import describe_find, hunt_summary, show_delta

    say_outcome(f"{hunt_summary(hunted)}; candidate {short(hunted.candidate)}", _exit_code(hunted))
    finds = {find.delta: find for find in hunted.found}
    for delta in hunted.deltas:
        say(f"\n{delta.cites or 'uncitable'}  {hunted.says[delta.cites]}", "bold")
        show_delta(delta, frozen=not dry_run)
        if find := finds.get(delta):
            say(indent(describe_find(find, hunted), "  "))
            if dry_run:
                say(f"  freeze: physics mint {short(delta.id)}", "cyan")
    say_notes(hunted.notes)
    say(f"again: physics hunt {short(hunted.candidate)} {hunted.again}", "cyan")
