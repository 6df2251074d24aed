"""What a shell offers on Tab: the ids, claims and seats of the workspace at hand."""

import re
from collections.abc import Callable

from typer import Context

import physics
from physics.data.errors import PhysicsError

_is_inert = re.compile(r"[\w.:/@+=,-]+").fullmatch
"""Shells evaluate what they are offered, and anyone can write a claim's id or a seat's name."""


def completing(*kinds: str) -> Callable[[Context, str], list[str]] | None:
    """For a parameter's `autocompletion`. Where there is no workspace, it offers nothing."""

    def offer(context: Context, incomplete: str) -> list[str]:
        directory = context.find_root().params.get("directory") or "."
        try:
            return list(filter(_is_inert, physics.Workspace(directory).complete(incomplete, kinds)))
        except PhysicsError:
            return []

    return offer if kinds else None
