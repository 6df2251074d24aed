"""The stage on which an example's story is played. Its `story.py` defines `tell(stage)`."""

import shlex
import subprocess
import sys
from pathlib import Path
from textwrap import fill

from physics.cli.terminal import say
from physics.core.encoding import Json
from physics.execution.extras import install_command

_PROGRAMS = {"physics": [sys.executable, "-P", "-m", "physics"], "python": [sys.executable]}


class OffScript(Exception):
    """Raised when a command does not end as the story says it will."""


class Stage:
    """Prints a story as comments, commands that a reader can type, and their real output."""

    def __init__(self, folder: Path, *, quiet: bool) -> None:
        """Prepare to run commands in `folder`. If `quiet`, they are only kept in `steps`."""
        self.folder = folder
        self.steps: list[Json] = []
        self._quiet = quiet
        self._has_begun = False

    def narrate(self, text: str) -> None:
        """Print a paragraph as a shell comment."""
        self._say("\n" + fill(text, 98, initial_indent="# ", subsequent_indent="# "), "dim")

    def suggest(self, text: str, extra: str) -> None:
        """Say that something is left out, and how to install it."""
        self.narrate(text)
        self._say(f"#   {install_command(extra)}", "dim")

    def run(self, command: str, *, expect: int = 0) -> str:
        """Print a command, run it in the workspace with no shell, and print and return its output.

        It is added to `steps`. Raise `OffScript` if its exit code is not `expect`.
        """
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
        """Print a text unless the stage is quiet. Before the first, show the `cd` to the folder."""
        if self._quiet:
            return
        if not self._has_begun:
            self._has_begun = True
            say(f"$ cd {shlex.quote(str(self.folder))}", "bold cyan")
        say(text, style)
