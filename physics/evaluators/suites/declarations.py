"""Tests run in the environment that was installed, so they cannot show that an install is gone."""

import os
import re
from collections.abc import Iterator

from physics.data.bundle import Bundle
from physics.data.review import Unchecked
from physics.evaluators.suites.accounting import is_left_out
from physics.evaluators.suites.excuses import leaving_out
from physics.evaluators.suites.review.change import Change

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_DECLARED = {
    "the package": (
        rb"(?m)^\[(project|metadata|tool\.(poetry|flit\.metadata))\]|setup\([^)]*\bname *=",
        (".py",),
    ),
    "its compiled modules": (
        rb"ext.modules|rust_extensions|meson|maturin|scikit.build",
        (".c", ".cc", ".cpp", ".pyx", ".rs"),
    ),
}
"""For each thing that a manifest declares: how it does, and the endings of that thing's files."""


def undeclared(change: Change) -> Iterator[Unchecked]:
    """Yield what the base's manifests declared and the change's do not, though its files remain."""
    edited = (path for path in change.manifests if os.path.basename(path) in _MANIFESTS)
    for path in (path for path in edited if not is_left_out(path, change.new)):
        folder = path.removesuffix(os.path.basename(path))
        then, now = (_text_of(folder, side, change) for side in (change.old, change.new))
        for what, (pattern, endings) in _DECLARED.items():
            is_there = any(p.startswith(folder) and p.endswith(endings) for p in change.new.body)
            if is_there and re.search(pattern, then) and not re.search(pattern, now):
                cause = f"{path} no longer declares {what}, and the tests ran with the old install."
                step = leaving_out((f"/{path}",), change.tests)
                yield Unchecked(cause, f"Declare that again. Or {step}", (path,))
                break


def _text_of(folder: str, side: Bundle, change: Change) -> bytes:
    files = (side.body.get(folder + name) or side.derive.get(folder + name) for name in _MANIFESTS)
    return b"\n".join(change.tests.read(file.id) for file in files if file)
