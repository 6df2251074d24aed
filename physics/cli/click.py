"""The commands that try a change: `hatch`, `press` and `click`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import physics
from physics.api import help_texts
from physics.cli import options as takes
from physics.cli.app import AsJson, Exit, Jobs, Junit, command
from physics.cli.options import Text, Texts, option, parse_seeds, requested_setups
from physics.cli.terminal import complain, progress_bar, say, say_json, slow_test_notices
from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.core.ids import short

if TYPE_CHECKING:
    from physics.core.results import Clicked, Pressed


@contextmanager
def _run_options(
    jobs: int | None, no_cache: bool, fail_fast: bool, on: Text, as_json: bool
) -> Iterator["physics.Options"]:
    """Yield the options for a press or a click, and show its progress while the block runs."""
    from physics.cli.outcomes import show_first_failure

    with progress_bar("pressing") as progress, slow_test_notices() as running:
        yield physics.Options(
            jobs=jobs,
            cache=not no_cache,
            fail_fast=fail_fast,
            progress=progress,
            on=on,
            running=running,
            failing=None if as_json else show_first_failure,
        )


def _requested_change(
    message: str, parent: Text, folder: Path | None, patch: Path | None, kill: Texts, why: Texts
) -> "physics.Change":
    """Return the change that the options describe, pairing each `--kill` with its reason."""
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
    """Store the current files, another folder or a patch as a candidate, and run nothing.

    \b
    physics hatch -m "Sort in place"
    physics hatch --patch faster.diff
    """
    from physics.cli import describe
    from physics.cli.outcomes import already_buried

    workspace = physics.Workspace()
    candidate = workspace.hatch(_requested_change(message, parent, folder, patch, kill, why))
    grave = workspace.burial(candidate)
    if as_json:
        return say_json({"candidate": candidate.id, "parent": candidate.parent, "buried": grave})
    lineage = f"from {short(candidate.parent)}" if candidate.parent else "with no parent"
    say(f"candidate {short(candidate.id)}, {lineage}")
    if grave:
        say(already_buried(grave, is_project=describe.is_project(workspace)), "yellow")
        return say(f"next: physics show {short(grave['candidate'])}")
    return say(f"next: physics click {short(candidate.id)}")


@command
def press(
    candidates: takes.Candidates = None,
    tag: Annotated[Texts, option("T", help_texts.PRESS_TAGS)] = None,
    scenario: Annotated[Texts, option("ID", help_texts.PRESS_SCENARIOS)] = None,
    same: takes.Same = False,
    no_differences: takes.NoDifferences = False,
    only: Annotated[Text, option("ID", help_texts.PRESS_ONLY)] = None,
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
    """Try the current files, or candidates, and show what fails. This makes no sha.

    \b
    physics press
    physics press 41c9e0 --scenario 9be2d1
    physics press --setups fresh.jsonl
    physics press --tag taps --seeds 1001:5000
    """
    from physics.cli import ci
    from physics.cli.outcomes import exit_code, show_pressed, show_warnings

    warnings: list[str] = []

    def warn(found: Sequence[str]) -> None:
        """Print warnings about the setups, and keep them for the JSON."""
        warnings.extend(found)
        show_warnings(found)

    def report(pressed: "Pressed") -> None:
        """Print one candidate's result, and add it to the report for CI."""
        frozen = not (setups or seeds)
        suites.append(ci.suite_for_pressed(pressed, frozen=frozen))
        if as_json:
            say_json(pressed.to_json() | ({"warnings": warnings} if setups else {}))
        else:
            show_pressed(pressed, frozen=frozen)

    with (
        ci.reporting("press", junit) as suites,
        _run_options(jobs, no_cache, fail_fast, on, as_json) as options,
    ):
        requested = requested_setups(setups, world, tag, hide, text, seeds)
        if (world or hide or text) and not requested:
            cause = "--world, --hide and --text describe a file of setups."
            raise Refusal(cause, "Add --setups FILE.")
        results = physics.Workspace().press(
            *candidates or (),
            tags=() if requested else tag or (),
            scenarios=scenario or (),
            setups=requested,
            seeds=None if requested else parse_seeds(seeds),
            options=replace(options, same=same, differences=not no_differences, only=only or ""),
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
    revive: Annotated[Texts, option("TEST", help_texts.REVIVE)] = None,
    allow: takes.Allow = "",
    same: takes.Same = False,
    no_differences: takes.NoDifferences = False,
    jobs: Jobs = None,
    no_cache: takes.NoCache = False,
    fail_fast: takes.FailFast = False,
    on: takes.On = None,
    junit: Junit = None,
    as_json: AsJson = False,
) -> Exit:
    """Check a change against everything, and give it a sha or put it in the graveyard.

    With no candidate, the change is the current files.

    \b
    physics click -m "Sort in place"
    physics click --same -m "Extract a helper"
    physics click --kill same-items --why "Duplicates are now dropped"
    """
    from physics.cli import ci, describe
    from physics.cli.outcomes import already_buried, exit_code, show_clicked

    graves: dict[str, Json] = {}

    def warn(found: dict[str, Json]) -> None:
        """Warn that some candidates are buried already, and keep their graves for the JSON."""
        graves.update(found)
        for grave in found.values():
            complain(already_buried(grave, is_project=describe.is_project(workspace)))
            complain("It will run again, in case the machine has changed.\n")

    def report(clicked: "Clicked") -> None:
        """Print one candidate's result, and add it to the report for CI."""
        suites.append(ci.suite_for_clicked(clicked))
        grave = graves.get(clicked.pressed.candidate.id)
        if as_json:
            say_json({**clicked.to_json(), "buried": grave})
        else:
            show_clicked(clicked)

    with (
        ci.reporting("click", junit) as suites,
        _run_options(jobs, no_cache, fail_fast, on, as_json) as options,
    ):
        change = _requested_change(message, parent, folder, patch, kill, why)
        workspace = physics.Workspace()
        results = workspace.click(
            *candidates or (),
            change=replace(change, revive=revive or (), allow=allow),
            options=replace(options, same=same, differences=not no_differences),
            each=report,
            buried=warn,
        )
    return exit_code(results)
