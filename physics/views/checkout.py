"""Restore a stored bundle to a folder, without losing any work that is there."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from physics.core.candidate import Candidate
from physics.core.claims.kinds import WHOLE_PROJECT
from physics.core.documents.text import read_input
from physics.core.errors import Command, Refusal
from physics.core.ids import hash_value
from physics.core.state import Kind
from physics.core.storage import layout
from physics.core.storage.branches import uncommitted
from physics.core.storage.store import Store
from physics.core.test_results import is_under
from physics.core.words import abbreviate_list
from physics.inputs.folders import (
    Content,
    Snapshot,
    read_folder,
    stored_snapshot,
    tree_of,
    write_folder,
)
from physics.inputs.projects.snapshot import (
    SETTINGS,
    by_project_path,
    is_project,
    patterns,
    snapshot_of,
)
from physics.inputs.projects.trees import Tree, working_tree


def restore(
    candidate: Candidate, folder: Path, store: Store, changing: Callable[[dict[str, str]], None]
) -> None:
    """Make the bundle in `folder` that of a candidate. Refuse if that would lose anything.

    Before a project's files change, `changing` is told what will happen to each.
    """
    if layout.is_in_a_store(folder, store.root):
        raise Refusal(f"{folder} is inside a store.", "Name another folder.")
    if folder.exists() and not folder.is_dir():
        raise Refusal(f"{folder} is a file.", "Name a folder.")
    wanted = stored_snapshot(candidate.tree, store)
    if candidate.bundle.project:
        return _restore_project(candidate, wanted, folder, store, changing)
    present = read_folder(folder, str(folder)) if folder.exists() else {}
    _require_recorded(present, wanted, folder, store)
    places = {
        folder / place for path in present for place in (Path(path), *Path(path).parents[:-1])
    }
    links = {place for place in places if place.is_symlink()}
    for link in sorted(links, reverse=True):
        link.unlink(missing_ok=True)
    for path in present.keys() - wanted.keys():
        (folder / path).unlink(missing_ok=True)
    for place in sorted(places, reverse=True):
        with suppress(OSError):
            os.rmdir(place)
    return write_folder(folder, wanted)


def _restore_project(
    candidate: Candidate,
    snapshot: Snapshot,
    folder: Path,
    store: Store,
    changing: Callable[[dict[str, str]], None],
) -> None:
    """Restore a project, changing only files that differ and that the record or a commit holds."""
    tree = working_tree(folder) if is_project(folder) else None
    before = snapshot_of(tree, read_input(folder / SETTINGS)) if tree else {}
    present, wanted = by_project_path(before), by_project_path(snapshot)
    written = {p: file for p, file in wanted.items() if present.get(p) != file and not file.missing}
    if tree:  # A copy that stands for a link changes when the link's target does.
        links = [
            path
            for path, file in tree.files.items()
            if file.link and not present.get(path, Content(b"")).link
        ]
        written = {p: e for p, e in written.items() if not any(is_under(f"{p}/", k) for k in links)}
        present = {p: e for p, e in present.items() if not any(is_under(f"{p}/", k) for k in links)}
    could_hold = _could_hold(candidate, store)
    removed = [p for p in present.keys() - wanted.keys() if could_hold(p) and not present[p].blob]
    changes = {path: "rewritten" if path in present else "added" for path in written}
    changes = dict(sorted((changes | dict.fromkeys(removed, "removed")).items()))
    only_on_disk = {p for p in changes if p not in present and os.path.lexists(folder / p)}
    if tree:
        unsaved = _uncommitted(changes, tree, store)
        if unsaved and not store.entries_with(Kind.HATCH, "tree", _tree_id(before), limit=1):
            listed = abbreviate_list(f"{path} ({change})" for path, change in changes.items())
            cause = f"{folder} holds work that was never hatched. A checkout changes {listed}."
            raise _never_hatched(cause)
        only_on_disk |= tree.skipped | {
            p for p in unsaved & present.keys() if not store.is_stored(present[p].file.id)
        }
    for path in changes:
        is_inside = (folder / path).parent.resolve().is_relative_to(folder.resolve())
        if path in only_on_disk or not is_inside:
            cause = f"{folder / path} is in no snapshot, and a checkout would overwrite it."
            raise Refusal(cause, "Move it away, or check out with --to DIR.")
    changing(changes if tree else {})
    for path in removed:
        (folder / path).unlink(missing_ok=True)
    write_folder(folder, written)


def _uncommitted(paths: Iterable[str], tree: Tree, store: Store) -> set[str]:
    """Return those of the paths that differ from git's HEAD. Outside git, that is all of them."""
    if not tree.is_in_git:
        return set(paths)
    differing = {str(p.relative_to(tree.folder)) for p in uncommitted(tree.folder, store.root)}
    return {
        p for p in paths if p in differing or any(is_under(p, changed) for changed in differing)
    }


def _could_hold(candidate: Candidate, store: Store) -> Callable[[str], bool]:
    """Return a test of whether a candidate's snapshot would have included a path, had it existed.

    A snapshot from before every tracked file was included says nothing of the other files.
    """
    project, clicks = candidate.bundle.project, store.entries_of_kind(Kind.SHA_TRANSITION)
    widened = [c.depth for c in clicks if any(t["label"] == WHOLE_PROJECT for t in c["births"])]
    depth = store.entries_about(Kind.HATCH, candidate.id)[-1].depth
    if project is None or any(depth >= widened_at for widened_at in widened):
        return lambda path: True
    return patterns([*project.body, *project.derive]).match_file


def _tree_id(snapshot: Snapshot) -> str:
    """Return the id that a snapshot's tree has in the record, or would have."""
    return hash_value("object", tree_of(snapshot))


def _require_recorded(present: Snapshot, wanted: Snapshot, folder: Path, store: Store) -> None:
    """Refuse if a checkout would overwrite files that were never hatched."""
    at_risk = any(wanted.get(path) != content for path, content in present.items())
    if at_risk and not store.entries_with(Kind.HATCH, "tree", _tree_id(present), limit=1):
        cause = f"{folder} holds work that was never hatched, and a checkout would overwrite it."
        raise _never_hatched(cause)


def _never_hatched(cause: str) -> Refusal:
    """Return the refusal to overwrite work, with the ways to save it first."""
    keep = "Keep it first with `", Command("hatch"), "` or `", Command("press")
    return Refusal(cause, *keep, "`, or check out with --to DIR.")
