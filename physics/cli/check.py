"""The commands that audit and repair the record: `check` and `purge`."""

from dataclasses import asdict
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

from typer import Option

import physics
from physics.api import help_texts
from physics.cli.app import AsJson, Exit, Jobs, Junit, command
from physics.cli.options import Allow, Text, argument, option
from physics.cli.terminal import (
    progress_bar,
    say,
    say_json,
    say_notes,
    say_outcome,
    slow_test_notices,
)
from physics.core.invariants import CLAIMS, COVERAGE, LINEAGE
from physics.core.words import abbreviate_list, pluralize

if TYPE_CHECKING:
    from physics.core.results import Checked

DETAIL_LINES = 14
"""A breach with a longer detail has its repair first, so that the first screen shows it."""

_OF_THE_FILES = (CLAIMS, COVERAGE, LINEAGE)
"""A breach of these invariants is repaired in the project, and not in the record."""


@command
def check(
    since: Annotated[Text, option("REV", help_texts.CHECK_SINCE)] = None,
    replay: Annotated[bool, Option("--replay", help=help_texts.CHECK_REPLAY)] = False,
    live: Annotated[
        bool, Option("--live", help="Replay, and call even a model that does not repeat itself.")
    ] = False,
    current: Annotated[bool, Option("--current", help=help_texts.CHECK_CURRENT)] = False,
    allow_deaths: Annotated[Text, option("DIGEST", "Accept exactly these deaths.")] = None,
    allow: Allow = "",
    rewrite: Annotated[
        bool,
        Option(
            "--rewrite", help="First restore scenario and residue files, and .gitignore's rules."
        ),
    ] = False,
    set_aside: Annotated[
        bool, Option("--set-aside", help="First give up, on the record, what cannot be repaired.")
    ] = False,
    why: Annotated[Text, option("TEXT", "The reason for --set-aside.")] = None,
    jobs: Jobs = None,
    junit: Junit = None,
    as_json: AsJson = False,
) -> Exit:
    """Verify that the record is intact and valid, and say how to repair each breach.

    \b
    physics check --current
    physics check --since origin/main --replay
    """
    from physics.cli import ci, describe

    with (
        ci.reporting("check", junit) as suites,
        progress_bar("replaying") as progress,
        slow_test_notices() as running,
    ):
        if why is not None and not set_aside:
            raise physics.Refusal("--why is the reason for --set-aside.", "Give both, or neither.")
        workspace = physics.Workspace()
        aside = {"set_aside": workspace.set_aside(why or "")} if set_aside else {}
        if aside and not as_json:
            say(describe.set_aside(aside["set_aside"]))
            say(
                "Next: physics click. Then commit; `check --since` lists this as a death.\n", "cyan"
            )
        checked = workspace.check(
            since=since,
            replay=replay,
            live=live,
            current=current,
            allow_deaths=allow_deaths,
            allow=allow,
            rewrite=rewrite,
            options=physics.Options(jobs=jobs, progress=progress, running=running),
        )
        suites += ci.suites_for_checked(checked)
    if as_json:
        say_json(checked.to_json() | aside)
    else:
        is_project = describe.is_project(workspace)
        _show_checked(checked, is_project)
        if is_project and any(b.invariant not in _OF_THE_FILES for b in checked.other_breaches):
            say(f"\nRun any repair of the record's own files in {workspace.root}.", "dim")
    if checked.breaches:
        return Exit.RED
    return Exit.UNKNOWN if checked.is_unknown else Exit.DONE


def _show_checked(checked: "Checked", is_project: bool) -> None:
    """Print a check's headline, its breaches with their repairs, its deaths and any leftovers."""
    from physics.cli import describe
    from physics.cli.describe import BREACHES_SHOWN
    from physics.cli.outcomes import show_hunt_of_replay

    replay = checked.replay
    breaches = checked.other_breaches
    if checked.breaches:
        say_outcome(describe.breaches_headline(checked), Exit.RED)
    elif checked.is_unknown:
        say_outcome(
            "unknown: the record is intact, but not everything could be checked", Exit.UNKNOWN
        )
    elif replay and is_project:
        say_outcome("no breach; the tests pass when run afresh", Exit.DONE)
    else:
        replayed = f"; {pluralize(replay.contacts, 'scenario')} replayed" if replay else ""
        say_outcome(f"no breach{replayed}", Exit.DONE)
    if checked.needs_approval:
        step = (
            f"If a person accepts every death listed, add: --allow-deaths {checked.deaths_digest}"
        )
        say(step, "cyan")
    last_repair = ""
    for breach in breaches[:BREACHES_SHOWN]:
        say(f"\n{breach.invariant}  {breach.path}", "bold")
        lines = [(indent(breach.detail, "  "), "")]
        if breach.repair != last_repair:  # One step often repairs several.
            last_repair = breach.repair
            is_long = breach.detail.count("\n") > DETAIL_LINES
            lines.insert(0 if is_long else 1, (indent(f"repair: {breach.repair}", "  "), "cyan"))
        for line in lines:
            say(*line)
    if len(breaches) > BREACHES_SHOWN:
        say(f"\n… and {len(breaches) - BREACHES_SHOWN:,} more; --json lists all")
    if checked.deaths and not checked.needs_approval:
        count = pluralize(len(checked.deaths), "death")
        say(f"\n{count}, accepted with the digest {checked.deaths_digest}", "bold")
    for entry in describe.deaths(checked.deaths):
        title, _, evidence = entry.partition("\n")
        say(f"\ndied: {title}", "bold")
        if evidence:
            say(evidence)
    say_notes(replay.notes if replay else ())
    if replay and replay.hunt:
        show_hunt_of_replay(replay.hunt)
    if checked.leftovers:
        say(
            f"\n{pluralize(len(checked.leftovers), 'harmless leftover')}, named by no entry:", "dim"
        )
        say(indent("\n".join(checked.leftovers[:5]), "  "), "dim")


@command
def purge(
    path: Annotated[Path, argument("PATH", "The file, whether or not it is still there.")],
    why: Annotated[str, option("TEXT", "The reason. A purge is a death.")] = "",
    as_json: AsJson = False,
) -> None:
    """Remove every version of a file from the record, for a secret that got in.

    \b
    physics purge settings.py --why "It held a token"
    """
    purged = physics.Workspace().purge(path.absolute(), why=why)
    if as_json:
        return say_json(asdict(purged))
    quoting = pluralize(len(purged.rewritten), "stored file")
    versions = pluralize(purged.versions, "version")
    say(f"purged {versions} of {purged.path}, and its lines in {quoting}")
    for label in purged.deaths:
        say(f"died on the record: {label}", "yellow")
    if purged.copies:
        copies = abbreviate_list(purged.copies)
        say(
            f"The same content is still stored as {copies}. Purge that too.",
            "yellow",
        )
    if purged.named_in:
        say(
            f"The ledger still has its values in the names of {abbreviate_list(purged.named_in)}.",
            "yellow",
        )
    say("Commit the workspace. Earlier commits still hold what they held, so revoke the secret.")
    return None
