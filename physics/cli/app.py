"""The Typer application, and the handling of errors and exit codes that all commands share."""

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
    help="A ratchet for code and prompts: a change is accepted, and gets an id called a sha, only"
    " if it passes every test and claim that the project has ever collected. In a project with"
    " tests, start with `review` or `adopt`.",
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
        help="Run this many workers at once. The default is one for each core.",
    ),
]
Junit: TypeAlias = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write JUnit XML too, with a case for each claim."),
]

AFTER_DASHES = "physics.after-dashes"
"""Under this key, a context's `meta` holds the words that came after `--`."""

_KEPT = "The results that had finished are kept."
_FAULT = "That is a fault of physics, and says nothing of your change. Please report it."


def _print_version(wanted: bool) -> None:
    """Print the version and exit, if `--version` was given."""
    if wanted:
        from importlib.metadata import version

        from physics.execution.extras import DISTRIBUTION

        terminal.say(f"physics {version(DISTRIBUTION)}")
        raise typer.Exit


@app.callback()
def global_options(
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
    """Apply the options that come before a command's name."""
    if directory is not None:
        try:
            os.chdir(directory)
        except OSError as error:
            terminal.complain(f"-C {directory}: {error.strerror}.")
            raise typer.Exit(Exit.REFUSED) from None


class _Command(TyperCommand):
    """A command that remembers which of its words came after `--`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Note the words after `--`, which the parser drops, and then parse as usual."""
        ctx.meta[AFTER_DASHES] = args[args.index("--") + 1 :] if "--" in args else []
        return super().parse_args(ctx, args)


def command(function: Callable[..., Exit | None]) -> Callable[..., Exit | None]:
    """Register a command. What it returns or raises becomes the exit code."""

    @wraps(function)
    def guarded(**arguments: Any) -> None:
        """Run the command, print any error, and exit with the right code."""
        error = None
        try:
            code = function(**arguments) or Exit.DONE
        except PhysicsError as raised:
            error = raised
        except KeyboardInterrupt:
            error = PhysicsError("Interrupted.", _KEPT)
            error.exit = Exit.INTERRUPTED
        except Exception as fault:  # Python would exit with 1, which means deltas.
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
