"""Import the shipped bundle's `derive/`, for reports that measure what is already on the record.

Only a worker ever runs the `derive/` of the bundle being judged.
"""

import sys
from functools import cache
from importlib import import_module
from types import SimpleNamespace

from .bodies import BUNDLE

DERIVE = BUNDLE / "derive"


@cache
def derive() -> SimpleNamespace:
    """Import every module of `derive/`, and leave none of their plain names importable."""
    sources = [*DERIVE.glob("*.py"), *(file.parent for file in DERIVE.glob("*/__init__.py"))]
    names = sorted(source.stem for source in sources)
    sys.path.insert(0, str(DERIVE))
    try:
        return SimpleNamespace(**{name: import_module(name) for name in names})
    finally:
        sys.path.remove(str(DERIVE))
        for name in [name for name in sys.modules if name.partition(".")[0] in names]:
            del sys.modules[name]
