"""What a manifest stops declaring, which tests that still run and pass cannot show."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from physics.core.bundle import Bundle
from physics.core.review import Unchecked
from physics.project.comparison.accounting import is_left_out
from physics.project.comparison.change import Change
from physics.project.comparison.excuses import leaving_out


class _Declared(NamedTuple):
    what: str
    manifests: tuple[str, ...]
    pattern: bytes
    endings: tuple[str, ...]
    """Of its files. It may go when they do."""
    stand_in: str = "the old install"


_OF_PYTHON = ("pyproject.toml", "setup.py", "setup.cfg")
_DECLARED = (
    _Declared(
        "the package",
        _OF_PYTHON,
        rb"(?m)^\[(project|metadata|tool\.(poetry|flit\.metadata))\]|setup\([^)]*\bname *=",
        (".py",),
    ),
    _Declared(
        "its compiled modules",
        _OF_PYTHON,
        rb"ext.modules|rust_extensions|meson|maturin|scikit.build",
        (".c", ".cc", ".cpp", ".pyx", ".rs"),
    ),
    _Declared(
        "a `test` script",  # but for the one that `npm init` writes, which only echoes
        ("package.json",),
        rb'"scripts"\s*:\s*\{(\s*"([^"\\]|\\.)*"\s*[:,])*?\s*"test"\s*:\s*"(?!echo)',
        (".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx"),
        "another command",
    ),
)


def undeclared(change: Change) -> Iterator[Unchecked]:
    """Yield what the base's manifests declared and the change's do not, though its files remain."""
    for path in (path for path in change.manifests if not is_left_out(path, change.new)):
        if lost := next((each for each in _DECLARED if _is_lost(each, path, change)), None):
            cause = f"{path} no longer declares {lost.what}"
            step = leaving_out((f"/{path}",), change.tests)
            yield Unchecked(
                f"{cause}, and the tests ran with {lost.stand_in}.",
                f"Declare that again. Or {step}",
                (path,),
            )


def _is_lost(declared: _Declared, path: str, change: Change) -> bool:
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
    return b"\n".join(change.tests.read(file.id) for file in files if file)
