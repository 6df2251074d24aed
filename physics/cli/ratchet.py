"""The commands that record: mint, hatch, press and click."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import physics
from physics.cli import options as takes
from physics.cli.app import AsJson, Exit, Jobs, Junit, command
from physics.cli.options import Text, Texts, argument, option
from physics.cli.terminal import complain, following_tests, progress_bar, say, say_json
from physics.core.encoding import Json
from physics.core.errors import BLANK, Command, Refusal
from physics.core.ids import short
from physics.core.words import count

if TYPE_CHECKING:
    from physics.core.results import Clicked, Pressed


@command
def mint(
    deltas: Annotated[
        Texts, argument("[DELTA]...", "Deltas, recordings or residue to freeze.")
    ] = None,
    setups: takes.SetupsFile = None,
    world: takes.World = None,
    seeds: takes.Seeds = None,
    tag: Annotated[Texts, option("T", "A tag for claims to watch. Repeatable.")] = None,
    hide: takes.Hide = None,
    text: takes.TextKey = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only show what the head does on them.")
    ] = False,
    passing: Annotated[bool, Option("--passing", help="Leave the red ones in residue.")] = False,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> Exit:
    """Freeze setups as scenarios, for ever.

    \b
    physics mint --setups setups.jsonl --tag large
    physics mint --setups tickets.csv --text text --hide label --passing
    physics mint --setups taps.yaml --world worlds.ClaimWorkers --seeds 1:1000
    physics mint 7c01d2
    """
    from physics.cli.outcomes import exit_code, show_pressed

    wanted = _setups(setups, world, tag, hide, text, seeds)
    of_setups = world or hide or text or seeds or dry_run or passing
    if bool(deltas) == bool(wanted) or (deltas and of_setups):
        raise Refusal(
            "Mint takes either deltas or a file of setups.",
            *("Use one of:\n  ", Command("mint", [f"DELTA{BLANK}"]), " [--tag T]\n  "),
            *(Command("mint", options={"setups": "FILE"}), " [options]"),
        )
    workspace = physics.Workspace()
    warn = _warn if dry_run or as_json else _warn_and_ask
    with progress_bar("pressing") as progress:
        if wanted:
            options = physics.Options(jobs=jobs, progress=progress)
            minted = workspace.mint(
                wanted, dry_run=dry_run, passing=passing, options=options, warn=warn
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
        say(f"minted {count(len(minted.minted), 'scenario')}{ids}{known}{waiting}")
    if pressed and (dry_run or not pressed.is_complete):
        return exit_code([pressed])
    return Exit.UNKNOWN if pressed and pressed.unknown else Exit.DONE


def _warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        complain(f"warning: {warning}")


def _warn_and_ask(warnings: Sequence[str]) -> None:
    """Only a person at a terminal is asked. A program's mint goes ahead."""
    _warn(warnings)
    if all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
        complain("Freeze them as they are? [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise Refusal("Nothing was minted.", "Mint them with --hide, or answer y.")


def _seeds(text: str | None) -> range | None:
    if text is None:
        return None
    from physics.bundles.setups.seeds import read_seeds

    return read_seeds(text)


def _setups(
    file: Path | None, world: Text, tag: Texts, hide: Texts, text: Text, seeds: Text
) -> "physics.Setups | None":
    """A world and some seeds need no file: each setup is then a seed alone."""
    if not (file or (world and seeds)):
        return None
    return physics.Setups(
        file or [{}], world=world, tags=tag or (), hide=hide or (), text=text, seeds=_seeds(seeds)
    )


def _change(
    message: str, parent: Text, folder: Path | None, patch: Path | None, kill: Texts, why: Texts
) -> "physics.Change":
    kill, why = kill or [], why or []
    if len(why) not in (len(kill), 1 if kill else 0):
        cause = "Each --kill needs a --why." if kill else "--why is the reason for a --kill."
        raise Refusal(cause, 'Give one --why "…" for all of the deaths, or one for each.')
    reasons = dict(zip(kill, why if len(why) == len(kill) else why * len(kill), strict=True))
    return physics.Change(message, parent=parent, folder=folder, patch=patch, kill=reasons or None)


@command
def hatch(
    message: takes.Message = "",
    parent: takes.Parent = None,
    folder: takes.From = None,
    patch: takes.PatchFile = None,
    kill: takes.Kills = None,
    why: takes.Whys = None,
    as_json: AsJson = False,
) -> None:
    """Make a candidate of the working bundle, another folder, or a patch.

    \b
    physics hatch -m "Sort in place"
    physics hatch --patch faster.diff
    """
    from physics.cli.outcomes import already_buried

    workspace = physics.Workspace()
    candidate = workspace.hatch(_change(message, parent, folder, patch, kill, why))
    grave = workspace.burial(candidate)
    if as_json:
        return say_json({"candidate": candidate.id, "parent": candidate.parent, "buried": grave})
    lineage = f"from {short(candidate.parent)}" if candidate.parent else "with no parent"
    say(f"candidate {short(candidate.id)}, {lineage}")
    if grave:
        say(already_buried(grave), "yellow")
        return say(f"next: physics show {short(grave['candidate'])}")
    return say(f"next: physics click {short(candidate.id)}")


@command
def press(
    candidates: takes.Candidates = None,
    tag: Annotated[Texts, option("T", "Only this tag; or, with --setups, their tag.")] = None,
    scenario: Annotated[Texts, option("ID", "Only this scenario. Repeatable.")] = None,
    setups: takes.SetupsFile = None,
    world: takes.World = None,
    seeds: takes.Seeds = None,
    hide: takes.Hide = None,
    text: takes.TextKey = None,
    jobs: Jobs = None,
    no_cache: takes.NoCache = False,
    fail_fast: takes.FailFast = False,
    on: takes.On = None,
    junit: Junit = None,
    as_json: AsJson = False,
) -> Exit:
    """Replay candidates, or the working bundle, and show their deltas. This makes no sha.

    \b
    physics press
    physics press 41c9e0 --scenario 9be2d1
    physics press --setups fresh.jsonl
    physics press --tag taps --seeds 1001:5000
    """
    from physics.cli import cases, ci
    from physics.cli.outcomes import exit_code, show_first_failure, show_pressed

    warnings: list[str] = []

    def warn(found: Sequence[str]) -> None:
        warnings.extend(found)
        _warn(found)

    def report(pressed: "Pressed") -> None:
        frozen = not (setups or seeds)
        suites.append(cases.of_pressed(pressed, frozen=frozen))
        if as_json:
            say_json(pressed.to_json() | ({"warnings": warnings} if setups else {}))
        else:
            show_pressed(pressed, frozen=frozen)

    with (
        ci.reporting("press", junit) as suites,
        progress_bar("pressing") as progress,
        following_tests() as running,
    ):
        wanted = _setups(setups, world, tag, hide, text, seeds)
        if (world or hide or text) and not wanted:
            cause = "--world, --hide and --text describe a file of setups."
            raise Refusal(cause, "Add --setups FILE.")
        results = physics.Workspace().press(
            *candidates or (),
            tags=() if wanted else tag or (),
            scenarios=scenario or (),
            setups=wanted,
            seeds=None if wanted else _seeds(seeds),
            options=physics.Options(
                jobs=jobs,
                cache=not no_cache,
                fail_fast=fail_fast,
                progress=progress,
                on=on,
                running=running,
                failing=None if as_json else show_first_failure,
            ),
            each=report,
            warn=warn,
        )
    return exit_code(results)


@command
def click(
    candidates: takes.Candidates = None,
    message: takes.Message = "",
    parent: takes.Parent = None,
    folder: takes.From = None,
    patch: takes.PatchFile = None,
    kill: takes.Kills = None,
    why: takes.Whys = None,
    revive: Annotated[
        Texts, option("TEST", "Let a killed test in again. Repeatable; takes globs.")
    ] = None,
    allow: takes.Allow = "",
    jobs: Jobs = None,
    no_cache: takes.NoCache = False,
    fail_fast: takes.FailFast = False,
    on: takes.On = None,
    junit: Junit = None,
    as_json: AsJson = False,
) -> Exit:
    """Press the full set; then a sha, or a grave. With no candidate, hatch first.

    \b
    physics click -m "Sort in place"
    physics click --kill same-items --why "Duplicates are now dropped"
    """
    from physics.cli import cases, ci
    from physics.cli.outcomes import already_buried, exit_code, show_clicked, show_first_failure

    graves: dict[str, Json] = {}

    def warn(found: dict[str, Json]) -> None:
        graves.update(found)
        for grave in found.values():
            complain(
                f"{already_buried(grave)}\npressing it again, in case the machine has changed\n"
            )

    def report(clicked: "Clicked") -> None:
        suites.append(cases.of_clicked(clicked))
        grave = graves.get(clicked.pressed.candidate.id)
        say_json({**clicked.to_json(), "buried": grave}) if as_json else show_clicked(clicked)

    with (
        ci.reporting("click", junit) as suites,
        progress_bar("pressing") as progress,
        following_tests() as running,
    ):
        change = _change(message, parent, folder, patch, kill, why)
        results = physics.Workspace().click(
            *candidates or (),
            change=replace(change, revive=revive or (), allow=allow),
            options=physics.Options(
                jobs=jobs,
                cache=not no_cache,
                fail_fast=fail_fast,
                progress=progress,
                on=on,
                running=running,
                failing=None if as_json else show_first_failure,
            ),
            each=report,
            buried=warn,
        )
    return exit_code(results)
