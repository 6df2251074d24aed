"""What git knows: what the stores held before, and where a lost file can be had."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from physics.model.errors import Refusal
from physics.model.ids import short
from physics.storage import layout
from physics.storage.git import GitFailed, git

_ADDITIONS = (
    "--full-history --diff-filter=A --no-renames --name-only --relative --root"
    " --no-show-signature --format=%H"
).split()


def stored_before(root: Path, revision: str) -> dict[str, str]:
    """Each stored file that HEAD has inherited in common with `revision`, and a commit with it."""
    return {
        path: short(base)
        for base in _merge_bases(root, revision)
        for path in git(root, "ls-tree", "-rz", "--name-only", base, *layout.STORES).split("\0")
        if layout.is_stored(path)
    }


def displaced(root: Path, revision: str) -> Iterator[tuple[str, str, list[str]]]:
    """The workspaces of the merge base whose place this one has taken, by a move or by stealth.

    For each: a commit, its folder from the repository's top, and its ledger files.
    """
    bases = _merge_bases(root, revision)
    top = Path(git(root, "rev-parse", "--show-toplevel").strip()).resolve()
    for base in bases:
        paths = git(top, "ls-tree", "-rz", "--name-only", base).split("\0")
        folders = [top / os.path.dirname(p) for p in paths if Path(p).name == layout.MARKER]
        for folder in set(folders) - {root}:
            now = folder.resolve()
            gone = now != folder or not (folder / layout.MARKER).is_file()
            if gone and (root not in folders or now.is_relative_to(root)):
                name = os.path.relpath(folder, top)
                inside = os.path.normpath(f"{name}/ledger") + "/"
                files = ["ledger/" + p.removeprefix(inside) for p in paths if p.startswith(inside)]
                yield short(base), name, list(filter(layout.is_stored, files))


def _merge_bases(root: Path, revision: str) -> list[str]:
    try:
        shallow = git(root, "rev-parse", "--is-shallow-repository").strip() == "true"
    except GitFailed as failure:
        cause = f"--since needs git's history: {failure.cause}"
        raise Refusal(cause, "Run it in a clone.") from None
    if shallow:
        raise Refusal(
            "This clone is shallow, so git cannot say what the stores held before.",
            "Run `git fetch --unshallow`. On GitHub Actions, check out with `fetch-depth: 0`.",
        )
    try:
        commit = git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        return git(root, "merge-base", "--all", commit.strip(), "HEAD").split()
    except GitFailed:
        cause = f"{revision!r} is not a revision that shares history with HEAD."
        raise Refusal(cause, "Fetch it first, as in: git fetch origin main") from None


def lost(root: Path, before: Mapping[str, str]) -> dict[str, str]:
    """The files that went when the ledger shrank, ledger files first.

    While every old ledger file is there, their hashes vouch for all the rest. So a branch is free
    to mend a file that was committed damaged, and to delete one that nothing names.
    """
    gone = {path: commit for path, commit in before.items() if not (root / path).is_file()}
    records = {path: commit for path, commit in gone.items() if path.startswith("ledger/")}
    return records | gone if records else {}


def additions(root: Path) -> dict[str, str]:
    """The commit that first added each stored file: behind HEAD if one did, or else anywhere."""
    added, commit = {}, ""
    for revisions in (["--all", "--reflog"], ["HEAD"]):
        try:
            log = git(root, "log", *revisions, *_ADDITIONS, "--", *layout.STORES)
        except Refusal:
            continue  # no git, no repository or no commit
        for line in filter(None, log.splitlines()):
            if "/" in line:
                added[line] = short(commit)
            else:
                commit = line
    return added


def content(root: Path, commit: str, path: str) -> bytes:
    return os.fsencode(git(root, "cat-file", "blob", f"{commit}:./{path}"))
