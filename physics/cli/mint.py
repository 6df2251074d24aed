"""The command `mint`."""

import sys
from collections.abc import Sequence
from typing import Annotated

from typer import Option

import physics
from physics.api import help_texts
from physics.cli import options as takes
from physics.cli.app import AsJson, Exit, Jobs, command
from physics.cli.options import Texts, argument, option, requested_setups
from physics.cli.terminal import complain, progress_bar, say, say_json
from physics.core.errors import BLANK, Command, Refusal
from physics.core.ids import short
from physics.core.words import pluralize


@command
def mint(
    deltas: Annotated[Texts, argument("[DELTA]...", help_texts.MINT_IDS)] = None,
    setups: takes.SetupsFile = None,
    world: takes.World = None,
    seeds: takes.Seeds = None,
    tag: Annotated[Texts, option("T", help_texts.MINT_TAGS)] = None,
    hide: takes.Hide = None,
    text: takes.TextKey = None,
    dry_run: Annotated[bool, Option("--dry-run", help=help_texts.MINT_DRY_RUN)] = False,
    passing: Annotated[bool, Option("--passing", help=help_texts.MINT_PASSING)] = False,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> Exit:
    """Freeze setups as scenarios, for ever.

    \b
    physics mint --setups setups.jsonl --tag large
    physics mint --setups tickets.csv --text text --hide label --passing
    physics mint --setups taps.yaml --world worlds.Panel --seeds 1:1000
    physics mint 7c01d2
    """
    from physics.cli.outcomes import exit_code, show_pressed, show_warnings

    requested = requested_setups(setups, world, tag, hide, text, seeds)
    of_setups = world or hide or text or seeds or dry_run or passing
    if bool(deltas) == bool(requested) or (deltas and of_setups):
        raise Refusal(
            "Mint takes either deltas or a file of setups.",
            *("Use one of:\n  ", Command("mint", [f"DELTA{BLANK}"]), " [--tag T]\n  "),
            *(Command("mint", options={"setups": "FILE"}), " [options]"),
        )
    workspace = physics.Workspace()
    warn = show_warnings if dry_run or as_json else _warn_and_ask
    with progress_bar("pressing") as progress:
        if requested:
            options = physics.Options(jobs=jobs, progress=progress)
            minted = workspace.mint(
                requested, dry_run=dry_run, passing=passing, options=options, warn=warn
            )
        else:
            minted = workspace.mint_from(*deltas or (), tags=tag or (), warn=warn)
    pressed = minted.pressed
    if as_json:
        say_json(minted.to_json())
    else:
        if pressed:
            show_pressed(pressed, frozen=False)
        ids = f": {' '.join(map(short, minted.minted))}" if 0 < len(minted.minted) <= 3 else ""
        known = f"; {minted.known:,} frozen already" if minted.known else ""
        known += f", of which {minted.tagged:,} gained a tag" if minted.tagged else ""
        waiting = f"; {len(minted.residue):,} in residue" if minted.residue else ""
        say(f"minted {pluralize(len(minted.minted), 'scenario')}{ids}{known}{waiting}")
    if pressed and (dry_run or not pressed.is_complete):
        return exit_code([pressed])
    return Exit.UNKNOWN if pressed and pressed.unknown else Exit.DONE


def _warn_and_ask(warnings: Sequence[str]) -> None:
    """Print warnings, and at a terminal ask whether to go on. Refuse unless the answer is yes.

    With no terminal there is no question, and the mint goes ahead.
    """
    from physics.cli.outcomes import show_warnings

    show_warnings(warnings)
    if all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
        complain("Freeze them as they are? [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise Refusal("Nothing was minted.", "Mint them with --hide, or answer y.")
