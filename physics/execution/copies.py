"""What an installer has copied or built from a project's own folders into its environment."""

import csv
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlparse

from physics.execution.survey import is_within

ROOTS = ("src", "lib", "python", ".")
"""Where a package keeps what is imported."""


class Copy(NamedTuple):
    root: str | None
    """The project's folder that has the originals, if anything was copied."""
    compiled: dict[str, str]
    """Each compiled module, by the place that it would have among them."""
    project: str
    """The folder that has the manifest, with a slash at its end. It is empty for the top."""


def copies(installed: Iterable[os.DirEntry[str]], trees: Sequence[str]) -> Iterator[Copy]:
    """`trees` are the project's own folder, and any other that it may be installed from."""
    home = trees[0]
    for info in sorted(Path(entry) for entry in installed if entry.name.endswith(".dist-info")):
        if not is_within(origin := _origin(info), trees):
            continue
        modules = [path for path in _recorded(info) if path.endswith((".py", ".so"))]
        # If the origin is no folder, it is a wheel that was built here.
        folder = from_the_top(origin, trees) if os.path.isdir(origin) else "."
        roots = (os.path.normpath(f"{folder}/{name}") for name in ROOTS)
        tops = {path.partition("/")[0] for path in modules} - {"", ".."}
        root = next((r for r in roots if any(Path(home, r, t).exists() for t in tops)), None)
        built = [path for path in modules if path.endswith(".so") and path[0] not in "./"]
        compiled = {os.path.normpath(f"{root or folder}/{p}"): f"{info.parent}/{p}" for p in built}
        project = "" if folder == "." else f"{folder}/"
        yield Copy(root or (folder if built else None), compiled, project)


def from_the_top(path: str, trees: Sequence[str]) -> str:
    """Return the path inside the first tree that has it. A worktree may lie in the main tree."""
    return os.path.relpath(path, next(tree for tree in trees if is_within(path, [tree])))


def _origin(info: Path) -> str:
    with suppress(OSError, ValueError, KeyError):
        url = urlparse(json.loads((info / "direct_url.json").read_bytes())["url"])
        return os.path.realpath(unquote(url.path)) if url.scheme == "file" else ""
    return ""


def _recorded(info: Path) -> list[str]:
    with suppress(OSError), (info / "RECORD").open(encoding="utf-8", errors="replace") as file:
        return [row[0] for row in csv.reader(file) if row]
    return []
