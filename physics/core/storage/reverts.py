"""Finding the reverts in git's history, which took some of a project's record out of its files.

`git revert` removes the ledger files that a commit added, along with its changes to the source.
Those files still count. They are read from git until a command that writes puts them back.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.core.storage import layout
from physics.core.storage.git import git, in_repository
from physics.core.storage.index import Index

MEMO = "reverts"
"""The keys of what the index caches here start with this. None of it depends on the ledger."""

MOST_PATHS = 100
"""Git is asked which commits added so many of a revert's ledger files."""

_LOG = "log", "--full-history", "--no-renames", "--no-show-signature", "--no-follow", "--format=%H"
_DIFF = "-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--relative"
_says_revert = re.compile(r"\A\W*revert|^This reverts commit |^Reverts \S*#\d", re.I | re.M).search


class Revert(NamedTuple):
    """A commit that undid another, and so removed the files that the other had recorded."""

    commit: str
    """This is empty while git is still in the middle of the revert."""
    subject: str
    files: dict[str, str]
    """This has git's id for the content of each removed file, by its path in the workspace."""

    @property
    def ledger_files(self) -> list[str]:
        """Return the paths of the ledger files that it removed."""
        return [path for path in self.files if path.startswith("ledger/")]


class _Change(NamedTuple):
    """One file that a commit changed, by its path in the project, with git's ids for it."""

    path: str
    before: str
    after: str
    status: str


def reverts_of_checkout(root: Path, index: Index | None = None) -> list[Revert]:
    """Return the reverts in HEAD's history and any that is under way, the latest first.

    There are none if git cannot say. With an `index`, only new commits are searched.
    """
    if root.name != layout.PROJECT_WORKSPACE or not in_repository(root):
        return []
    with suppress(Refusal):
        queries = "--is-shallow-repository", "--git-path", "REVERT_HEAD", "--verify", "HEAD"
        shallow, under_way, head = git(root, "rev-parse", *queries).splitlines()
        # What a shallow clone shows is not cached, since fetching more would change it.
        found = reverts_in(root, head, None if shallow == "true" else index)
        if (root / under_way).exists():
            changes = _changes(git(root.parent, "diff-index", *_DIFF, "--cached", head))
            found.insert(0, Revert("", "Revert", _stored(changes, "D")))
        return found
    return []


def reverts_in(root: Path, commit: str, index: Index | None = None) -> list[Revert]:
    """Return the reverts in a commit's history, the latest first, less any that were undone.

    With an `index`, the last answer is reused if no commit between the two could change it.
    """
    if root.name != layout.PROJECT_WORKSPACE:
        return []
    last = index and index.recall(f"{MEMO} last")
    if last and (last["commit"] == commit or _is_unchanged(root, commit, last)):
        answer = last | {"commit": commit}
    else:
        every = _search(root, commit, index)
        standing = [revert for revert in every if not _is_undone(root, revert, commit)]
        paths = [revert.ledger_files[0] for revert in every]
        answer = {"commit": commit, "reverts": standing, "paths": paths}
    if index and answer != last:
        index.remember(f"{MEMO} last", answer)
    return [Revert(*row) for row in answer["reverts"]]


def _is_unchanged(root: Path, commit: str, last: Json) -> bool:
    """Return whether the `last` answer holds for a commit too, as far as git can tell.

    It does unless a commit that only one of them has deletes a ledger file, or adds a reverted one.
    """
    between = [f"{last['commit']}...{commit}"]
    with suppress(Refusal):
        has_added = last["paths"] and _commits(root, "A", between, last["paths"])
        return not has_added and not _commits(root, "D", between, ["ledger"])
    return False


def _search(root: Path, commit: str, index: Index | None) -> list[Revert]:
    """Return the reverts in a commit's history, the latest first, since the record last began.

    It begins again if the workspace is removed, or its ledger files are replaced by others.
    """
    reverts, beginnings = [], []
    for deleting in _commits(root, "D", [commit], ["ledger"]):
        key = f"{MEMO} {deleting}"
        if not (known := index and index.recall(key)):
            known = _examine(root, deleting)
            if index:
                index.remember(key, known)
        revert, begins_again = known
        if revert:
            reverts.append(Revert(*revert))
        elif begins_again:
            beginnings.append(f"^{deleting}")
    if reverts and beginnings:
        later = set(_commits(root, "D", [commit, *beginnings], ["ledger"]))
        return [revert for revert in reverts if revert.commit in later]
    return reverts


def _examine(root: Path, commit: str) -> tuple[Revert | None, bool]:
    """Return a commit that deletes ledger files as a revert or None, and if it begins a record.

    A revert puts some file back as it was before the commits that added those ledger files. If its
    message calls it one, it need only change a file that they changed, if they changed any.
    """
    changes = _changes_of(root, [commit])
    marker = f"{layout.PROJECT_WORKSPACE}/{layout.MARKER}"
    if any(change.path == marker and change.status == "D" for change in changes):
        return None, True
    message = git(root, "cat-file", "commit", commit).partition("\n\n")[2]
    revert = Revert(commit, message.partition("\n")[0], _stored(changes, "D"))
    if not revert.ledger_files:
        return None, False
    adding = _commits(root, "A", [f"{commit}^"], revert.ledger_files[:MOST_PATHS])
    reverted = list(filter(_is_of_the_project, _changes_of(root, adding)))
    versions = {(change.path, change.before) for change in reverted}
    paths = {change.path for change in reverted}
    is_related = not paths or any(change.path in paths for change in changes)
    restores = any((change.path, change.after) in versions for change in changes)
    if restores or (is_related and _says_revert(message)):
        return revert, False
    return None, any(path.startswith("ledger/") for path in _stored(changes, "A"))


def _is_undone(root: Path, revert: Revert, head: str) -> bool:
    """Return whether a commit since a revert brought its ledger files back, and added no other."""
    for commit in _commits(root, "A", [head, f"^{revert.commit}"], revert.ledger_files[:1]):
        if _stored(_changes_of(root, [commit]), "A").keys() <= revert.files.keys():
            return True
    return False


def _commits(root: Path, status: str, revisions: Sequence[str], paths: Sequence[str]) -> list[str]:
    """Return the commits that added (`A`) or deleted (`D`) any of these paths, the latest first."""
    return git(root, *_LOG, f"--diff-filter={status}", "-s", *revisions, "--", *paths).split()


def _changes_of(root: Path, commits: Sequence[str]) -> list[_Change]:
    """Return what each of these commits changed in the project whose workspace is at `root`."""
    listed = "".join(f"{commit}\n" for commit in commits).encode()
    options = "--stdin", "--root", "--no-commit-id", *_DIFF
    return _changes(git(root.parent, "diff-tree", *options, stdin=listed))


def _changes(raw: str) -> list[_Change]:
    """Parse git's raw format for a diff."""
    words = raw.split("\0")
    pairs = zip(words[0::2], words[1::2], strict=False)
    return [_Change(path, *facts.split()[2:]) for facts, path in pairs]


def _path_in_the_workspace(change: _Change) -> str:
    """Return a changed file's path in the workspace, or "" if it is not a stored file."""
    folder, _, path = change.path.partition("/")
    return path if folder == layout.PROJECT_WORKSPACE and layout.is_stored(path) else ""


def _is_of_the_project(change: _Change) -> bool:
    """Return whether a changed file is one that people write, and not a stored file."""
    return not _path_in_the_workspace(change)


def _stored(changes: Iterable[_Change], status: str) -> dict[str, str]:
    """Return git's id for the earlier content of each stored file that has this status, by path."""
    found = ((_path_in_the_workspace(change), change) for change in changes)
    return {path: change.before for path, change in found if path and change.status == status}


def files_to_recover(root: Path, reverts: Sequence[Revert]) -> dict[str, str]:
    """Return git's id for each file that is still missing since one of these reverts, by path.

    A revert whose ledger files are all back has none, since a purge may have removed the others.
    """
    found: dict[str, str] = {}
    for revert in reversed(reverts):
        if not all((root / path).is_file() for path in revert.ledger_files):
            found |= {p: blob for p, blob in revert.files.items() if not (root / p).exists()}
    return found
