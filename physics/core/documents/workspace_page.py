"""What may be written in `physics.yaml`."""

from typing import Literal

from physics.core.documents.validate import Page, Text


class WorkspacePage(Page):
    format: Literal[1]
    bundle: Text = "bundle"
