"""The command `hunt`, and how a hunt is shown wherever there was one."""

from textwrap import indent
from typing import TYPE_CHECKING, Annotated

from typer import Option

import physics
from physics.cli.app import AsJson, Exit, Jobs, command
from physics.cli.options import Text, Texts, argument, option
from physics.cli.terminal import progress_bar, say, say_json, say_notes, say_outcome
from physics.core.ids import short
from physics.core.words import count, cut

if TYPE_CHECKING:
    from physics.core.hunt import Find, Hunted

SETUP_CHARACTERS = 600


@command
def hunt(
    candidate: Annotated[
        Text, argument("[CANDIDATE]", "The default is the working bundle.")
    ] = None,
    most: Annotated[
        int | None,
        Option("--count", "-n", metavar="N", help="For each strategy. Default: `fresh`, or 100."),
    ] = None,
    seed: Annotated[Text, option("TEXT", "The same seed draws the same setups.")] = None,
    strategy: Annotated[Texts, option("MODULE.NAME", "Only this strategy. Repeatable.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Mint nothing.")] = False,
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
    say_json(hunted.to_json()) if as_json else _show_hunted(hunted, dry_run=dry_run)
    return _exit_code(hunted)


def _exit_code(hunted: "Hunted") -> Exit:
    return Exit.RED if hunted.deltas else Exit.UNKNOWN if hunted.unknown else Exit.DONE


def _show_hunted(hunted: "Hunted", *, dry_run: bool) -> None:
    from physics.cli.outcomes import show_delta

    say_outcome(f"{_summary(hunted)}; candidate {short(hunted.candidate)}", _exit_code(hunted))
    finds = {find.delta: find for find in hunted.found}
    for delta in hunted.deltas:
        say(f"\n{delta.cites or 'uncitable'}  {hunted.says[delta.cites]}", "bold")
        show_delta(delta, frozen=not dry_run)
        if find := finds.get(delta):
            say(indent(_drawn(find, hunted), "  "))
            if dry_run:
                say(f"  freeze: physics mint {short(delta.id)}", "cyan")
    say_notes(hunted.notes)
    say(f"again: physics hunt {short(hunted.candidate)} {hunted.again}", "cyan")


def show_hunt_beside(hunted: "Hunted") -> None:
    """After the result of a click, which shows the deltas."""
    say(f"hunt: {_summary(hunted)}", "" if hunted.found else "dim")
    for find in hunted.found:
        say(indent(_drawn(find, hunted), "  "))
    say_notes(hunted.notes)


def show_hunt_of_replay(hunted: "Hunted") -> None:
    say(f"hunt: {_summary(hunted)}\nagain: physics hunt --dry-run {hunted.again}", "dim")
    say_notes(hunted.notes)


def _summary(hunted: "Hunted") -> str:
    deltas = count(len(hunted.deltas), "delta") if hunted.deltas else "no delta"
    unknown = f", {hunted.unknown:,} with no outcome" if hunted.unknown else ""
    tries = f", shrunk in {count(hunted.tries, 'try', 'tries')}" if hunted.tries else ""
    return (
        f"{deltas} in {count(hunted.contacts, 'fresh setup')}{unknown}{tries}; seed {hunted.seed}"
    )


def _drawn(find: "Find", hunted: "Hunted") -> str:
    setup = cut(find.setup.setup.decode(errors="replace"), SETUP_CHARACTERS)
    fate = "minted" if find.setup.id in hunted.minted else "found"
    return f"{fate} {short(find.setup.id)}, from {find.strategy}: {setup}"
