"""Which of a workspace's files git ignores, and by what rule."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from physics.core.storage import layout
from physics.core.storage.git import git, in_repository

LET_IN = f"!/{layout.ASIDE}/"
"""In a project's own `.gitignore`, this outranks every rule that ignores its workspace's folder."""


class Rule(NamedTuple):
    file: str
    """From the repository's top."""
    line: str
    pattern: str

    def __str__(self) -> str:
        return f"`{self.pattern}` at {self.file}:{self.line}"


def rule_for(folder: Path, path: str) -> Rule | None:
    """The rule by which git ignores a path, or a folder above it. The path need not exist."""
    if not in_repository(folder) or (folder / path / ".git").exists():
        return None
    asked = f"{path}\0".encode()
    said = git(folder, "check-ignore", "-vz", "--no-index", "--stdin", stdin=asked, or_none=True)
    rule = Rule(*said.split("\0")[:3]) if said else None
    return None if rule is None or rule.pattern.startswith("!") else rule


def is_kept(folder: Path) -> bool:
    """Whether git has, or would add, any file in a folder. If not, no clone will look for it."""
    return in_repository(folder) and bool(git(folder, "ls-files", "-co", "--exclude-standard"))


def ignored(folder: Path, places: Iterable[str]) -> list[str]:
    """The files in these places that git neither has nor would add."""
    if not in_repository(folder):
        return []
    return git(folder, "ls-files", "-zoi", "--exclude-standard", "--", *places).split("\0")[:-1]
