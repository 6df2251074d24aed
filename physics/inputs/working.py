"""The working bundle: the folder that a user edits, or an adopted project's own files."""

from pathlib import Path
from typing import TYPE_CHECKING

from physics.core.storage import layout
from physics.core.storage.index import Index
from physics.core.storage.marker import bundle_place
from physics.core.storage.store import Store
from physics.inputs.changes import Folder

if TYPE_CHECKING:
    pass

from physics.core.bundle import Bundle
from physics.core.errors import Refusal
from physics.inputs.load import load_bundle


def working_folder(store: Store) -> Folder:
    return working_folder_in(store.root, store.index)


def working_folder_in(root: Path, index: Index | None = None) -> Folder:
    place = bundle_place(root, index=index)
    if place == layout.PROJECT:
        return Folder(root.parent, layout.ASIDE, index)
    return Folder(root / place, place)


def working_bundle(working: Folder, store: Store) -> tuple[Bundle | None, str | None]:
    """The bundle, or else why it does not load."""
    try:
        return load_bundle(working.applied_to(dict), working.name, index=store.index)[0], None
    except Refusal as refusal:
        return None, str(refusal)
