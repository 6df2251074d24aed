"""Running git, which keeps the history of the stores and applies patches."""

import os
import subprocess
from pathlib import Path

from physics.model.errors import Refusal


class GitFailed(Refusal):
    """Git ran, and said no."""


def git(folder: Path, *arguments: str, stdin: bytes = b"", alone: bool = False) -> str:
    """Git's output. With `alone`, git sees no repository around `folder`, and no settings."""
    environment = dict(os.environ)
    if alone:
        environment = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
        environment["GIT_CEILING_DIRECTORIES"] = str(folder.parent)
    try:
        result = subprocess.run(
            ["git", *arguments], cwd=folder, input=stdin, capture_output=True, env=environment
        )
    except FileNotFoundError:
        raise Refusal("This needs git, which is not on the PATH.", "Install git.") from None
    if result.returncode:
        raise GitFailed(os.fsdecode(result.stderr).strip())
    return os.fsdecode(result.stdout)
