"""What git knows: that the stores have only grown, and where a lost file can be had."""

import shlex
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from physics.audit import invariant_for
from physics.model.errors import Refusal
from physics.model.results import Breach
from physics.scenarios import UNMINTED
from physics.storage import layout
from physics.storage.git import GitFailed, git


class Repairs:
    """The command that mends each kind of damage."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._stores_in: dict[str, list[str]] = {}

    @cached_property
    def _added_in(self) -> dict[str, str]:
        """The commit, on any branch, that first added each stored file."""
        try:
            options = [
                "--all",
                "--reflog",
                "--diff-filter=A",
                "--no-renames",
                "--name-only",
                "--relative",
            ]
            log = git(self._root, "log", *options, "--format=%h", "--", *layout.STORES)
        except Refusal:
            return {}
        added, commit = {}, ""
        for line in filter(None, log.splitlines()):
            if "/" in line:
                added[line] = commit
            else:
                commit = line
        return added

    def for_damage(self, path: str, problem: str) -> str:
        if problem == UNMINTED:
            return (
                f"Delete it, and give its setup to `physics mint --setups`: rm {shlex.quote(path)}"
            )
        if problem.startswith("is named by no"):
            return f"Restore the ledger file that named it, or delete it: rm {shlex.quote(path)}"
        if commit := self._added_in.get(path):
            return self.restore(commit, path, problem)
        return "Restore it from a backup or another clone; git has no record of it here."

    def restore(self, commit: str, path: str, problem: str) -> str:
        """A missing file seldom went alone, so this brings back all that the commit had."""
        paths = [path]
        if problem == "is missing":
            if commit not in self._stores_in:
                listing = git(self._root, "ls-tree", "--name-only", commit, *layout.STORES)
                self._stores_in[commit] = listing.split()
            paths = self._stores_in[commit]
        return f"git checkout {commit} -- {shlex.join(paths)}"


def merge_base(root: Path, revision: str) -> str:
    try:
        shallow = git(root, "rev-parse", "--is-shallow-repository").strip() == "true"
    except GitFailed as failure:
        raise Refusal(
            f"--since needs git's history: {failure.cause}", "Run it in a clone."
        ) from None
    if shallow:
        raise Refusal(
            "This clone is shallow, so git cannot say what the stores held before.",
            "Run `git fetch --unshallow`. On GitHub Actions, check out with `fetch-depth: 0`.",
        )
    try:
        commit = git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        return git(root, "merge-base", commit.strip(), "HEAD").strip()
    except GitFailed:
        cause = f"{revision!r} is not a revision that shares history with HEAD."
        raise Refusal(cause, "Fetch it first, as in: git fetch origin main") from None


def stored_at(root: Path, commit: str) -> dict[str, str]:
    """Git's id for each stored file in a commit."""
    listing = git(root, "ls-tree", "-r", "-z", commit, "--", *layout.STORES)
    rows = (row.split(maxsplit=3) for row in listing.split("\0") if row)
    return {path: blob for _, _, blob, path in rows}


def shrinkage(root: Path, base: str, before: dict[str, str], repairs: Repairs) -> Iterator[Breach]:
    """The stored files of the merge base that have changed or gone."""
    kept = [path for path in before if layout.is_stored(path)]
    present = [path for path in kept if (root / path).is_file()]
    paths = "".join(f"{root / path}\n" for path in present).encode(errors="surrogateescape")
    hashes = git(root, "hash-object", "--no-filters", "--stdin-paths", stdin=paths).split()
    now = dict(zip(present, hashes, strict=True))
    for path in kept:
        if now.get(path) != before[path]:
            problem = "has changed" if path in now else "is missing"
            detail = f"It was in {base[:12]}, and {problem}."
            yield Breach(
                invariant_for(path), path, detail, repairs.restore(base[:12], path, problem)
            )
