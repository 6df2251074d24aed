"""The application, and what all of its commands share."""

import os
import traceback
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer
from typer.core import TyperCommand

from physics.cli import terminal
from physics.core.errors import Exit as Exit
from physics.core.errors import PhysicsError, Unknown

app = typer.Typer(
    help="A ratchet for code and prompts: a change gets a sha only if no claim is contradicted"
    " on any scenario that the project has ever collected.",
    epilog="Exit codes: 0 done; 1 deltas or breaches; 2 refused, nothing recorded; 3 unknown;"
    " 130 interrupted.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

AsJson: TypeAlias = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
Jobs: TypeAlias = Annotated[
    int | None,
    typer.Option(
        "--jobs",
        "-j",
        min=1,
        max=1024,
        metavar="N",
        help="Contacts at once; the default is all cores.",
    ),
]
Junit: TypeAlias = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write JUnit XML too, with a case for each claim."),
]

AFTER_DASHES = "physics.after-dashes"
"""A key of the context's `meta`."""

_KEPT = "The contacts that finished are kept."
_FAULT = "That is a fault of physics, and says nothing of your change. Please report it."


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        from physics.execution.extras import DISTRIBUTION

        terminal.say(f"physics {version(DISTRIBUTION)}")
        raise typer.Exit


@app.callback()
def common(
    directory: Annotated[
        Path | None, typer.Option("-C", metavar="DIR", help="Run as if started in DIR.")
    ] = None,
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    if directory is not None:
        try:
            os.chdir(directory)
        except OSError as error:
            terminal.complain(f"-C {directory}: {error.strerror}.")
            raise typer.Exit(Exit.REFUSED) from None


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """The parser drops `--`, so the words after it are noted here."""
        ctx.meta[AFTER_DASHES] = args[args.index("--") + 1 :] if "--" in args else []
        return super().parse_args(ctx, args)


def command(function: Callable[..., Exit | None]) -> Callable[..., Exit | None]:
    """Register a command. What it returns or raises becomes the exit code."""

    @wraps(function)
    def guarded(**arguments: Any) -> None:
        error = None
        try:
            code = function(**arguments) or Exit.DONE
        except PhysicsError as said:
            error = said
        except KeyboardInterrupt:
            error = PhysicsError("Interrupted.", _KEPT)
            error.exit = Exit.INTERRUPTED
        except Exception as fault:  # Python would exit with 1, which means deltas
            terminal.complain(traceback.format_exc().rstrip())
            error = Unknown(f"physics itself failed: {fault!r}.", _FAULT)
        if error:
            terminal.complain(str(error))
            if arguments["as_json"]:
                terminal.say_json(error.to_json())
        raise typer.Exit(error.exit if error else code)

    summary = (function.__doc__ or "").partition("\n")[0]
    app.command(function.__name__, short_help=summary, cls=_Command)(guarded)
    return function
