"""Which of a workspace's files git ignores, and by what rule."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from physics.core.storage import layout
from physics.core.storage.git import git, in_repository

LET_IN = f"!/{layout.PROJECT_WORKSPACE}/"
"""In a project's own `.gitignore`, this line outranks every rule that ignores its workspace."""


class Rule(NamedTuple):
    """One line of a git ignore file."""

    file: str
    """This path is relative to the repository's top."""
    line: str
    pattern: str

    def __str__(self) -> str:
        """Return the rule's pattern with its file and line, for a message."""
        return f"`{self.pattern}` at {self.file}:{self.line}"


def rule_for(folder: Path, path: str) -> Rule | None:
    """Return the rule by which git ignores a path or a folder above it, or None.

    The path need not exist. One that is outside git, or is a repository itself, has no rule.
    """
    if not in_repository(folder) or (folder / path / ".git").exists():
        return None
    query = f"{path}\0".encode()
    output = git(folder, "check-ignore", "-vz", "--no-index", "--stdin", stdin=query, or_none=True)
    rule = Rule(*output.split("\0")[:3]) if output else None
    return None if rule is None or rule.pattern.startswith("!") else rule


def is_kept(folder: Path) -> bool:
    """Return whether git has, or would add, any file in a folder. If not, no clone will have it."""
    return in_repository(folder) and bool(git(folder, "ls-files", "-co", "--exclude-standard"))


def ignored(folder: Path, places: Iterable[str]) -> list[str]:
    """Return the files under these paths that git neither tracks nor would add."""
    if not in_repository(folder):
        return []
    return git(folder, "ls-files", "-zoi", "--exclude-standard", "--", *places).split("\0")[:-1]
