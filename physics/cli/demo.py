"""The command `demo`, which plays the story of an example."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Option

from physics.cli.app import AsJson, Exit, command
from physics.cli.options import argument
from physics.cli.stories import OffScript, Stage
from physics.cli.terminal import complain, say, say_json
from physics.core.errors import PhysicsError, Refusal
from physics.core.words import did_you_mean
from physics.execution.environment import EXAMPLES


@command
def demo(
    name: Annotated[str, argument("[NAME]", "An example; `list` names them.")] = "",
    directory: Annotated[
        Path | None,
        Option("--dir", metavar="DIR", help="An empty folder; the default is a new one."),
    ] = None,
    as_json: AsJson = False,
) -> Exit:
    """Copy an example into a new workspace and play its story."""
    return _play(name, directory, as_json=as_json)


def _play(name: str, directory: Path | None, *, as_json: bool) -> Exit:
    """Play the named story in an empty folder, or list the examples if the name is `list`."""
    names = [item.name for item in files(EXAMPLES).iterdir() if item.joinpath("story.py").is_file()]
    if name == "list":
        about = {
            example: import_module(f"{EXAMPLES}.{example}").__doc__ for example in sorted(names)
        }
        lines = (f"{example:10}{says}" for example, says in about.items())
        if as_json:
            say_json({"examples": about})
        else:
            say("\n".join(lines))
        return Exit.DONE
    name = name or import_module(EXAMPLES).FIRST
    if name not in names:
        raise Refusal(f"There is no example {name!r}.", did_you_mean(name, names))
    with _empty_folder(name, directory) as folder:
        stage = Stage(folder, quiet=as_json)
        code = Exit.DONE
        try:
            import_module(f"{EXAMPLES}.{name}.story").tell(stage)
        except OffScript as error:
            complain(str(error))
            code = Exit.RED
    if as_json:
        say_json({"workspace": str(folder), "steps": stage.steps})
    return code


@contextmanager
def _empty_folder(name: str, directory: Path | None) -> Iterator[Path]:
    """Yield an empty folder for a story. On a refusal, remove the folders made for it."""
    folder = (directory or Path(tempfile.mkdtemp(prefix=f"{name}-"))).resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refusal(f"{folder} is not an empty folder.", "Name a new one with --dir.")
    new_folders = (
        [p for p in (folder, *folder.parents) if not p.exists()] if directory else [folder]
    )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Refusal(f"{folder}: {error.strerror}.", "Name another with --dir.") from None
    try:
        yield folder
    except PhysicsError:
        with suppress(OSError):
            for created in new_folders:
                created.rmdir()
        raise
