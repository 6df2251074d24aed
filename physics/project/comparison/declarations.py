"""What a manifest stops declaring, which tests that still run and pass cannot show."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from physics.core.bundle import Bundle
from physics.core.review import Unchecked
from physics.project.comparison.accounting import is_left_out
from physics.project.comparison.change import Change
from physics.project.comparison.excuses import leave_out_step


class _Declaration(NamedTuple):
    what: str
    manifests: tuple[str, ...]
    pattern: bytes
    endings: tuple[str, ...]
    """Of its files. It may go when they do."""
    stand_in: str = "the old install"


_PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_DECLARATIONS = (
    _Declaration(
        "the package",
        _PYTHON_MANIFESTS,
        rb"(?m)^\[(project|metadata|tool\.(poetry|flit\.metadata))\]|setup\([^)]*\bname *=",
        (".py",),
    ),
    _Declaration(
        "its compiled modules",
        _PYTHON_MANIFESTS,
        rb"ext.modules|rust_extensions|meson|maturin|scikit.build",
        (".c", ".cc", ".cpp", ".pyx", ".rs"),
    ),
    _Declaration(
        "a `test` script",  # but for the one that `npm init` writes, which only echoes
        ("package.json",),
        rb'"scripts"\s*:\s*\{(\s*"([^"\\]|\\.)*"\s*[:,])*?\s*"test"\s*:\s*"(?!echo)',
        (".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx"),
        "another command",
    ),
)


def lost_declarations(change: Change) -> Iterator[Unchecked]:
    """Yield what the base's manifests declared and the change's do not, though its files remain."""
    for path in (path for path in change.manifests if not is_left_out(path, change.new)):
        if lost := next((each for each in _DECLARATIONS if _is_lost(each, path, change)), None):
            cause = f"{path} no longer declares {lost.what}"
            step = leave_out_step((f"/{path}",), change.executor)
            yield Unchecked(
                f"{cause}, and the tests ran with {lost.stand_in}.",
                f"Declare that again. Or {step}",
                (path,),
            )


def _is_lost(declared: _Declaration, path: str, change: Change) -> bool:
    if (name := os.path.basename(path)) not in declared.manifests:
        return False
    folder = path.removesuffix(name)
    places = [folder + each for each in declared.manifests]
    then, now = (
        re.search(declared.pattern, _text_of(places, side, change))
        for side in (change.old, change.new)
    )
    remains = any(p.startswith(folder) and p.endswith(declared.endings) for p in change.new.body)
    return remains and bool(then) and not now


def _text_of(paths: Iterable[str], side: Bundle, change: Change) -> bytes:
    files = (side.body.get(path) or side.derive.get(path) for path in paths)
    return b"\n".join(change.executor.read(file.id) for file in files if file)
