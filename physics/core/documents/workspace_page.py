"""The schema of `physics.yaml`.

It is apart from its reader, `storage/marker.py`, so that pydantic is imported only when the file
has changed.
"""

from typing import Literal

from physics.core.documents.validate import Page, Text


class WorkspacePage(Page):
    """The file that marks a workspace: its format's version, and its bundle's folder."""

    format: Literal[1, 2]
    bundle: Text = "bundle"
