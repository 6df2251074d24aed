"""Reading `physics.yaml`, the file that marks a folder as a workspace."""

from pathlib import Path, PurePosixPath

from physics.core.documents.text import as_text, read_input
from physics.core.errors import Refusal
from physics.core.ids import hash_bytes
from physics.core.storage import layout
from physics.core.storage.index import Index


def bundle_place(root: Path, *, index: Index | None = None) -> str:
    """Return the working bundle's folder, as `physics.yaml` gives it.

    Refuse a folder that is outside the workspace or among its stores. The answer is cached in
    `index`, because the parser is slow to import.
    """
    data = read_input(root / layout.MARKER)
    key = hash_bytes("place", data)
    if index and (cached := index.recall(key)):
        return str(cached)

    from physics.core.documents.validate import validated
    from physics.core.documents.workspace_page import WorkspacePage
    from physics.core.documents.yaml12 import read_one

    document = read_one(as_text(data, layout.MARKER), layout.MARKER)
    if isinstance(document.value, dict):
        layout.require_format(document.value.get("format"), layout.MARKER)
    place = PurePosixPath(validated(WorkspacePage, document, layout.MARKER).bundle)
    reserved = (*layout.STORES, layout.LOCAL)
    is_outside = ".." in place.parts and (root.name, str(place)) != (
        layout.PROJECT_WORKSPACE,
        layout.PROJECT,
    )
    if place.is_absolute() or is_outside or str(place).split("/")[0] in reserved:
        cause = f"{layout.MARKER}:{document.line_of(['bundle'])}: the bundle cannot be in {place}."
        raise Refusal(cause, "Name a folder inside the workspace, and outside its stores.")
    if index:
        index.remember(key, str(place))
    return str(place)
