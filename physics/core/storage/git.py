"""Running git, which keeps the history of the stores and applies patches."""

import os
import re
import subprocess
from pathlib import Path

from physics.core.errors import Refusal

SET_BY_HOOKS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
"""In a git hook these would make git take any folder that it runs in for the repository's top."""
_skipped_a_rules_file = re.compile("warning: unable to access '[^/]").search
"""Git warns so when it cannot read a file of rules, and then answers as if it were empty."""


class GitFailed(Refusal):
    """Git ran and reported an error."""


def in_repository(folder: Path) -> bool:
    """Return whether a folder, or any folder above it, has a `.git`.

    Git itself is not asked, because it also says no in a damaged repository.
    """
    folder = folder.resolve()
    return any(os.path.lexists(above / ".git") for above in (folder, *folder.parents))


def git(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    alone: bool = False,
    or_none: bool = False,
    index: Path | None = None,
) -> str:
    """Run git in a folder and return its output, or raise `GitFailed`.

    With `alone`, git sees no repository around `folder`, and none of the user's settings. `or_none`
    is for commands such as `check-ignore`, which exit with 1 when they find nothing. `index` is a
    file to use in place of the repository's own index.
    """
    environment = {key: value for key, value in os.environ.items() if key not in SET_BY_HOOKS}
    if alone:
        environment = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
        environment["GIT_CEILING_DIRECTORIES"] = str(folder.parent)
    if index:
        environment["GIT_INDEX_FILE"] = str(index)
    environment["LANGUAGE"] = "C"
    try:
        result = subprocess.run(
            ["git", *arguments], cwd=folder, input=stdin, capture_output=True, env=environment
        )
    except FileNotFoundError:
        raise Refusal("This needs git, which is not on the PATH.", "Install git.") from None
    stderr = os.fsdecode(result.stderr).strip()
    accepted = (0, 1) if or_none else (0,)
    if result.returncode not in accepted or _skipped_a_rules_file(stderr):
        raise GitFailed(stderr or f"git {arguments[0]} exited with {result.returncode}")
    return os.fsdecode(result.stdout)


def top_of(folder: Path) -> Path:
    """Return the top of the git working tree that a folder is in."""
    return Path(git(folder, "rev-parse", "--show-toplevel").removesuffix("\n")).resolve()
