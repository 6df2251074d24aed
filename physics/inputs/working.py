"""The working bundle: the folder that a user edits, or an adopted project's own files."""

from pathlib import Path

from physics.core.bundle import Bundle
from physics.core.errors import Refusal
from physics.core.storage import layout
from physics.core.storage.index import Index
from physics.core.storage.marker import bundle_place
from physics.core.storage.store import Store
from physics.inputs.changes import Folder
from physics.inputs.load import load_bundle


def working_folder(store: Store) -> Folder:
    """Return the folder that holds the working bundle of an open store."""
    return working_folder_in(store.root, store.index)


def working_folder_in(root: Path, index: Index | None = None) -> Folder:
    """Return the folder that holds the working bundle of the workspace at `root`."""
    place = bundle_place(root, index=index)
    if place == layout.PROJECT:
        return Folder(root.parent, layout.PROJECT_WORKSPACE, index)
    return Folder(root / place, place)


def working_bundle(working: Folder, store: Store) -> tuple[Bundle | None, str | None]:
    """Return the working bundle and None, or else None and the reason why it does not load."""
    try:
        return load_bundle(working.applied_to(dict), working.name, index=store.index)[0], None
    except Refusal as refusal:
        return None, str(refusal)
