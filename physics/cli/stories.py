"""Playing an example's story. An example has one if it has `story.py`, with `tell(stage)` in it."""

import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from textwrap import fill

from physics.cli.app import Exit
from physics.cli.terminal import complain, say, say_json
from physics.core.encoding import Json
from physics.core.errors import PhysicsError, Refusal
from physics.core.words import nearest
from physics.execution.environment import EXAMPLES
from physics.execution.extras import install_command

_PROGRAMS = {"physics": [sys.executable, "-P", "-m", "physics"], "python": [sys.executable]}


class OffScript(Exception):
    """A command did not end as the story says."""


class Stage:
    """A story prints only comments, commands that a reader can type, and their real output."""

    def __init__(self, folder: Path, *, quiet: bool) -> None:
        self.folder = folder
        self.steps: list[Json] = []
        self._quiet = quiet
        self._has_begun = False

    def narrate(self, text: str) -> None:
        self._say("\n" + fill(text, 98, initial_indent="# ", subsequent_indent="# "), "dim")

    def suggest(self, text: str, extra: str) -> None:
        """Say that something is left out, and how to install it."""
        self.narrate(text)
        self._say(f"#   {install_command(extra)}", "dim")

    def run(self, command: str, *, expect: int = 0) -> str:
        """Run a command in the workspace, with no shell, and return its output."""
        self._say(f"$ {command}", "bold cyan")
        program, *arguments = shlex.split(command)
        result = subprocess.run(
            [*_PROGRAMS.get(program, [program]), *arguments],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        if result.stdout:
            self._say(result.stdout.rstrip(), "")
        self.steps.append({"command": command, "exit": result.returncode, "output": result.stdout})
        if result.returncode != expect:
            raise OffScript(f"`{command}` exited with {result.returncode}, not {expect}.")
        return result.stdout

    def _say(self, text: str, style: str) -> None:
        if self._quiet:
            return
        if not self._has_begun:
            self._has_begun = True
            say(f"$ cd {shlex.quote(str(self.folder))}", "bold cyan")
        say(text, style)


def play(name: str, directory: Path | None, *, as_json: bool) -> Exit:
    names = [item.name for item in files(EXAMPLES).iterdir() if item.joinpath("story.py").is_file()]
    if name == "list":
        about = {each: import_module(f"{EXAMPLES}.{each}").__doc__ for each in sorted(names)}
        lines = (f"{each:10}{says}" for each, says in about.items())
        say_json({"examples": about}) if as_json else say("\n".join(lines))
        return Exit.DONE
    name = name or import_module(EXAMPLES).FIRST
    if name not in names:
        raise Refusal(f"There is no example {name!r}.", nearest(name, names))
    with _empty_folder(name, directory) as folder:
        stage, code = Stage(folder, quiet=as_json), Exit.DONE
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
    """A story that refuses to begin leaves none of the folders that were made for it."""
    folder = (directory or Path(tempfile.mkdtemp(prefix=f"{name}-"))).resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refusal(f"{folder} is not an empty folder.", "Name a new one with --dir.")
    made = [p for p in (folder, *folder.parents) if not p.exists()] if directory else [folder]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Refusal(f"{folder}: {error.strerror}.", "Name another with --dir.") from None
    try:
        yield folder
    except PhysicsError:
        with suppress(OSError):
            for each in made:
                each.rmdir()
        raise
