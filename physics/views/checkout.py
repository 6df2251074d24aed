"""Restoring a bundle to a folder."""

import os
from contextlib import suppress
from pathlib import Path

from physics.data.candidate import Candidate
from physics.data.encoding import plain
from physics.data.errors import Command, Refusal
from physics.data.ids import hash_value
from physics.data.state import Kind
from physics.inputs.folders import Snapshot, listing, read_folder, stored_snapshot, write_folder
from physics.inputs.projects import as_it_lies, is_project, read_project
from physics.storage import layout
from physics.storage.store import Store


def restore(candidate: Candidate, folder: Path, store: Store) -> None:
    """Make the bundle in `folder` this candidate's, unless that would lose anything."""
    if layout.is_in_a_store(folder, store.root):
        raise Refusal(f"{folder} is inside a store.", "Name another folder.")
    if folder.exists() and not folder.is_dir():
        raise Refusal(f"{folder} is a file.", "Name a folder.")
    wanted = stored_snapshot(candidate.tree, store)
    if candidate.bundle.project:
        return _restore_project(wanted, folder, store)
    present = read_folder(folder, str(folder)) if folder.exists() else {}
    _require_kept(present, wanted, folder, store)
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


def _restore_project(snapshot: Snapshot, folder: Path, store: Store) -> None:
    """Only the files that differ are touched, and never one that its bundle leaves out."""
    before = read_project(folder) if is_project(folder) else {}
    _require_kept(before, snapshot, folder, store)
    present, wanted = as_it_lies(before), as_it_lies(snapshot)
    changed = {path: content for path, content in wanted.items() if present.get(path) != content}
    for path in changed:
        is_unknown = path not in present and os.path.lexists(folder / path)
        if is_unknown or not (folder / path).parent.resolve().is_relative_to(folder.resolve()):
            cause = f"{folder / path} is in no snapshot, and a checkout would overwrite it."
            raise Refusal(cause, "Move it away, or check out with --to DIR.")
    for path in present.keys() - wanted.keys():
        (folder / path).unlink(missing_ok=True)
    write_folder(folder, changed)


def _require_kept(present: Snapshot, wanted: Snapshot, folder: Path, store: Store) -> None:
    tree = hash_value("object", plain(listing(present)))
    at_risk = any(wanted.get(path) != content for path, content in present.items())
    if at_risk and not store.having(Kind.HATCH, "tree", tree, limit=1):
        raise Refusal(
            f"{folder} holds work that was never hatched, and a checkout would overwrite it.",
            *("Keep it first with `", Command("hatch"), "` or `", Command("press")),
            "`, or check out with --to DIR.",
        )
