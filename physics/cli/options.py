"""How a parameter is declared, and those that several commands take."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from typer import Argument, Context, Option

import physics
from physics.core.errors import PhysicsError

_is_inert = re.compile(r"[\w.:/@+=,-]+").fullmatch
"""Shells evaluate what they are offered, and anyone can write a claim's id or a seat's name."""


def completing(*kinds: str) -> Callable[[Context, str], list[str]] | None:
    """For a parameter's `autocompletion`. Where there is no workspace, it offers nothing."""

    def offer(context: Context, incomplete: str) -> list[str]:
        directory = context.find_root().params.get("directory") or "."
        try:
            return list(filter(_is_inert, physics.Workspace(directory).complete(incomplete, kinds)))
        except PhysicsError:
            return []

    return offer if kinds else None


BUNDLES = ("sha", "candidate")


def option(metavar: str, about: str, *completes: str) -> Any:
    """Named as its parameter is. On Tab, a shell offers the kinds of name that it `completes`."""
    return Option(metavar=metavar, help=about, autocompletion=completing(*completes))


def argument(metavar: str, about: str, *completes: str) -> Any:
    return Argument(metavar=metavar, help=about, autocompletion=completing(*completes))


def limit_option(about: str) -> Any:
    return Option("--limit", "-n", min=0, metavar="N", help=about)


Text: TypeAlias = str | None
Texts: TypeAlias = list[str] | None
Candidates: TypeAlias = Annotated[
    Texts, argument("[CANDIDATE]...", "Candidates or shas.", *BUNDLES)
]
Message: TypeAlias = Annotated[
    str, Option("--message", "-m", metavar="TEXT", help="What changed, and why.")
]
Parent: TypeAlias = Annotated[Text, option("SHA", "The default is the head.", "sha")]
From: TypeAlias = Annotated[Path | None, Option("--from", metavar="DIR", help="A bundle's folder.")]
PatchFile: TypeAlias = Annotated[Path | None, option("FILE", "A unified diff on the parent.")]
Kills: TypeAlias = Annotated[
    Texts, option("ID", "Let this claim die. Repeatable; takes globs.", "claim")
]
Whys: TypeAlias = Annotated[Texts, option("TEXT", "The reason: one for all, or one for each.")]
Allow: TypeAlias = Annotated[
    str, option("DIGEST", "Accept exactly these deltas of can-fail and plays-fair.")
]
SetupsFile: TypeAlias = Annotated[
    Path | None, option("FILE", "Setups, as JSON Lines, JSON, YAML or CSV.")
]
World: TypeAlias = Annotated[
    Text, option("MODULE.NAME", "Each setup's world: a function or a class.")
]
Seeds: TypeAlias = Annotated[
    Text, option("A:B", "Take each setup once for each seed, A and B included.")
]
Hide: TypeAlias = Annotated[Texts, option("KEY", "A key that only claims may see.")]
TextKey: TypeAlias = Annotated[Text, option("KEY", "The key that holds what a caller says.")]
NoCache: TypeAlias = Annotated[bool, Option("--no-cache", help="Run every contact afresh.")]
On: TypeAlias = Annotated[
    Text, option("ADDRESS", "Run on a Dask cluster, as in tcp://scheduler:8786.")
]
FailFast: TypeAlias = Annotated[
    bool, Option("--fail-fast", help="Stop a candidate at its first delta.")
]


Runners = Annotated[
    Texts,
    option(
        "NAME", "pytest, vitest, jest, node, go, cargo, command or junit. The default is all found."
    ),
]
Reads: TypeAlias = Annotated[Texts, option("PATH", "Let the tests read this where it lies.")]
Env: TypeAlias = Annotated[Texts, option("NAME", "Let the tests see this variable.")]
LeaveOut: TypeAlias = Annotated[
    Texts, option("WHAT", "A suite's command, a file of tests or a test that need not run.")
]
TestSeconds: TypeAlias = Annotated[
    float | None,
    Option(metavar="SECONDS", min=1, help="Stop a test that was never timed after this, not 60."),
]
