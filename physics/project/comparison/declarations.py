"""Finding what a manifest no longer declares, which passing tests cannot show."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from physics.core.bundle import Bundle
from physics.core.review import IncompleteCheck
from physics.project.comparison.accounting import is_left_out
from physics.project.comparison.change import Change
from physics.project.comparison.excuses import leave_out_step


class _Declaration(NamedTuple):
    """Something that a manifest declares, and that an old install can hide the loss of."""

    what: str
    manifests: tuple[str, ...]
    pattern: bytes
    endings: tuple[str, ...]
    """Its files have these endings. The declaration may go when they do."""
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
        "a `test` script",  # The script that `npm init` writes only echoes, and does not count.
        ("package.json",),
        rb'"scripts"\s*:\s*\{(\s*"([^"\\]|\\.)*"\s*[:,])*?\s*"test"\s*:\s*"(?!echo)',
        (".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx"),
        "another command",
    ),
)


def lost_declarations(change: Change) -> Iterator[IncompleteCheck]:
    """Yield an unknown outcome for each manifest that dropped a declaration but kept its files.

    The declarations are of a package, its compiled modules, or a `test` script.
    """
    for path in (path for path in change.manifests if not is_left_out(path, change.new)):
        if lost := next(
            (declaration for declaration in _DECLARATIONS if _is_lost(declaration, path, change)),
            None,
        ):
            cause = f"{path} no longer declares {lost.what}"
            step = leave_out_step((f"/{path}",), change.executor)
            yield IncompleteCheck(
                f"{cause}, and the tests ran with {lost.stand_in}.",
                f"Declare that again. Or {step}",
                (path,),
            )


def _is_lost(declared: _Declaration, path: str, change: Change) -> bool:
    """Return whether the manifests beside `path` lost a declaration whose files are still there."""
    if (name := os.path.basename(path)) not in declared.manifests:
        return False
    folder = path.removesuffix(name)
    places = [folder + manifest for manifest in declared.manifests]
    before, after = (
        re.search(declared.pattern, _text_of(places, side, change))
        for side in (change.old, change.new)
    )
    remains = any(p.startswith(folder) and p.endswith(declared.endings) for p in change.new.body)
    return remains and bool(before) and not after


def _text_of(paths: Iterable[str], side: Bundle, change: Change) -> bytes:
    """Return the joined content of those of some paths that a bundle has."""
    files = (side.body.get(path) or side.derive.get(path) for path in paths)
    return b"\n".join(change.executor.read(file.id) for file in files if file)
