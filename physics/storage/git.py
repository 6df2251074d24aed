"""Running git, which keeps the history of the stores and applies patches."""

import os
import subprocess
from pathlib import Path

from physics.model.errors import Refusal

_SET_BY_HOOKS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
"""In a git hook these would make git take any folder that it runs in for the repository's top."""


class GitFailed(Refusal):
    """Git ran, and said no."""


def git(folder: Path, *arguments: str, stdin: bytes = b"", alone: bool = False) -> str:
    """Git's output. With `alone`, git sees no repository around `folder`, and no settings."""
    environment = {key: value for key, value in os.environ.items() if key not in _SET_BY_HOOKS}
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
