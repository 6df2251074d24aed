"""What an installer has copied or built from a project's own folders into its environment."""

import csv
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlparse

from physics.sandbox.survey import is_within

_ROOTS = ("src", "lib", "python", ".")
"""Where a package keeps what is imported."""


class Copy(NamedTuple):
    root: str
    """The project's folder that has the originals."""
    compiled: dict[str, str]
    """Each compiled module, by the place that it would have among them."""


def copies(installed: Iterable[os.DirEntry[str]], home: str) -> Iterator[Copy]:
    """The project's paths are from `home`."""
    for info in sorted(Path(entry) for entry in installed if entry.name.endswith(".dist-info")):
        if not is_within(origin := _origin(info), [home]):
            continue
        modules = [path for path in _recorded(info) if path.endswith((".py", ".so"))]
        folder = origin if os.path.isdir(origin) else home  # or it is a wheel that was built here
        roots = (os.path.relpath(f"{folder}/{name}", home) for name in _ROOTS)
        tops = {path.partition("/")[0] for path in modules} - {"", ".."}
        if root := next((r for r in roots if any(Path(home, r, t).exists() for t in tops)), None):
            built = (path for path in modules if path.endswith(".so") and path[0] not in "./")
            yield Copy(root, {f"{root}/{path}": f"{info.parent}/{path}" for path in built})


def _origin(info: Path) -> str:
    with suppress(OSError, ValueError, KeyError):
        url = urlparse(json.loads((info / "direct_url.json").read_bytes())["url"])
        return os.path.realpath(unquote(url.path)) if url.scheme == "file" else ""
    return ""


def _recorded(info: Path) -> list[str]:
    with suppress(OSError), (info / "RECORD").open(encoding="utf-8", errors="replace") as file:
        return [row[0] for row in csv.reader(file) if row]
    return []
