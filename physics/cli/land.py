"""The commands about what callers say: `land`, `residue` and `draft`."""

import json
import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import physics
from physics.api import help_texts
from physics.cli.app import AsJson, command
from physics.cli.options import Text, argument, limit_option, option
from physics.cli.terminal import progress_bar, say, say_json
from physics.core.errors import Refusal
from physics.core.ids import short
from physics.core.words import pluralize

if TYPE_CHECKING:
    from physics.core.results import Draft, Instance, Landing, ResidueGroup

GROUPS_LISTED = 20
ITEMS_OF_A_GROUP = 3
"""This many items show what a group is about. An agent pays for every line that it reads."""


@command
def land(
    text: Annotated[Text, argument("TEXT", "What a caller said.")] = None,
    file: Annotated[
        Path | None, Option("--file", metavar="FILE", help="A text on each line; - for stdin.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Map a caller's text onto the working bundle's intents, or queue it in residue.

    \b
    physics land "where is order A-1042?"
    physics land --file calls.txt --json
    """
    if (text is None) == (file is None):
        raise Refusal("Land either one text or a file of them.", "Give TEXT or --file FILE.")
    workspace = physics.Workspace()
    texts = _lines_of(file) if file else [text or ""]
    with progress_bar("landing") as progress:
        landings = workspace.land_all(texts, progress=progress)
    for landing in landings:
        if as_json:
            say_json(landing.to_json())
        else:
            say(_describe_landing(landing))


def _lines_of(file: Path) -> list[str]:
    """Read a file's lines. Only a newline ends one, so the answers line up as `wc` counts."""
    from physics.core.documents.text import as_text, read_input

    content = as_text(read_input(Path("/dev/stdin") if str(file) == "-" else file), str(file))
    lines = content.removesuffix("\n").split("\n") if content else []
    return [line.removesuffix("\r") for line in lines]


def _describe_landing(landing: "Landing") -> str:
    """Say which intents a text landed on, or which came nearest."""
    if landing.landed:
        return "; ".join(map(_describe_instance, landing.landed))
    nearest = f"; nearest: {', '.join(landing.nearest)}" if landing.nearest else ""
    queued = f"; it is in residue as {short(landing.residue)}" if landing.residue else ""
    return f"UNLANDED{nearest}{queued}"


def _describe_instance(instance: "Instance") -> str:
    """Describe a landed intent with its slots, and where in the text each was said."""
    from physics.cli import describe

    slots = (
        "{}={} [{}:{}]".format(name, json.dumps(value, ensure_ascii=False), *instance.spans[name])
        for name, value in instance.slots.items()
    )
    where = "{} [{}:{}]".format(instance.name, *instance.span)
    return "  ".join([where, *slots]) + describe.english_only_note(instance)


@command
def residue(
    kind: Annotated[Text, option("K", help_texts.RESIDUE_KIND)] = None,
    like: Annotated[Text, option("ID", help_texts.RESIDUE_LIKE)] = None,
    only_open: Annotated[bool, Option("--open", help=help_texts.RESIDUE_OPEN)] = False,
    limit: Annotated[int, limit_option("The most groups; 0 for every item.")] = GROUPS_LISTED,
    as_json: AsJson = False,
) -> None:
    """List what nobody foresaw in groups of similar items, the largest first.

    An item is resolved once the head lands or names it, or its setup is minted. A project's
    difference is resolved once a test pins it, or its changed line is gone.
    """
    with progress_bar("grouping") as progress:
        listing = physics.Workspace().residue_groups(
            kind=kind,
            like=like,
            only_open=only_open,
            most_groups=limit or None,
            most_items=ITEMS_OF_A_GROUP if limit and like is None else None,
            progress=progress,
        )
    if as_json:
        return say_json(listing.to_json())
    lines = [line for group in listing.groups for line in _group_lines(group, only_open)]
    if unlisted := listing.group_count - len(listing.groups):
        lines.append(f"… and {pluralize(unlisted, 'more group')}; -n 0 lists all")
    say("\n".join(lines) or "no residue")
    if any(item["kind"] == "difference" and not item["resolved"] for item in listing.items):
        say("next: physics show ID, and then physics pin ID, with --new if it is meant", "cyan")
    members = listing.groups[0].items if like and listing.groups else []
    if waiting := [item for item in members if item["kind"] == "unlanded" and not item["resolved"]]:
        flag = " --open" if only_open else ""
        say(f"next: physics draft {short(waiting[0]['id'])}{flag}", "cyan")
    return None


def _group_lines(group: "ResidueGroup", only_open: bool) -> list[str]:
    """Return the lines that list one group of residue."""
    from physics.cli import describe

    lines = [
        describe.residue_item(item) + ("  (resolved)" if item["resolved"] else "")
        for item in group.items
    ]
    if group.size == 1:
        return lines
    if unlisted := group.size - len(lines):
        flag = " --open" if only_open else ""
        again = f"physics residue{flag} --like {short(group.items[0]['id'])}"
        lines.append(f"… and {unlisted:,} more: {again}")
    heading = f"{group.size:,} similar items, met {group.count:,} times"
    return [heading, *(f"  {line}" for line in lines)]


@command
def draft(
    item: Annotated[str, argument("ID", help_texts.DRAFT_ITEM)],
    name: Annotated[Text, argument("NAME", help_texts.DRAFT_NAME)] = None,
    only_open: Annotated[bool, Option("--open", help=help_texts.DRAFT_OPEN)] = False,
    dry_run: Annotated[bool, Option("--dry-run", help=help_texts.DRAFT_DRY_RUN)] = False,
    as_json: AsJson = False,
) -> None:
    """Turn a group of residue into a draft intent, with examples and a file of scenarios.

    It edits names.yaml and writes drafts/NAME.jsonl. Read both, then mint and click.

    \b
    physics draft 0148e9b7 student_discount
    """
    workspace = physics.Workspace()
    with progress_bar("drafting") as progress:
        drafted = workspace.draft(
            item, name, only_open=only_open, dry_run=dry_run, progress=progress
        )
    if as_json:
        return say_json(drafted.to_json())
    say("\n".join(_draft_lines(drafted, dry_run)))
    if not dry_run:
        setups = shlex.quote(os.path.relpath(workspace.root / drafted.setups_file))
        mint = f"physics mint --setups {setups} --hide intent --tag {shlex.quote(drafted.name)}"
        say(f"next: read both files; then {mint}", "cyan")
    return None


def _draft_lines(drafted: "Draft", dry_run: bool) -> Iterator[str]:
    """Yield the lines that describe a draft intent."""
    yield f"{'would draft' if dry_run else 'drafted'} {drafted.name}"
    yield f"  {pluralize(len(drafted.examples), 'example')} in {drafted.names_file}"
    yield from _first_texts(drafted.examples)
    yield f"  {pluralize(len(drafted.scenarios), 'scenario')} in {drafted.setups_file}"
    if drafted.astray:
        yield f"  not landing on it yet: {len(drafted.astray)} of those"
        yield from _first_texts(drafted.astray)


def _first_texts(texts: Sequence[str]) -> Iterator[str]:
    """Yield the first few texts, each quoted, cut short and indented."""
    return (f"    {text!r:.100}" for text in texts[:ITEMS_OF_A_GROUP])
