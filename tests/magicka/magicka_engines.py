"""The engines as functions, for tests of the semantics that need no workspace."""

import importlib.util
import sys
import tempfile
from functools import cache
from pathlib import Path

from physics_examples.magicka import bodies, derived

derive = derived.derive()


def load(body):
    """Import a body under a name of its own, and return its `solve`."""
    with tempfile.TemporaryDirectory() as folder:
        bodies.write_body(Path(folder), body)
        name, source = Path(folder).name, Path(folder, "body", "engine", "__init__.py")
        spec = importlib.util.spec_from_file_location(name, source)
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module.solve


@cache
def engine(name):
    """Return the `solve` function of the engine "plain", "fast" or "reference"."""
    return derive.reference.solve if name == "reference" else load(getattr(bodies, name)())
