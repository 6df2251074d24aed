"""A script that compiles the extension modules of a project's copy, with the project's backend.

It reads a `BuildRequest` from standard input, and writes `answer.json` in the folder that it is
given. The answer has the `modules` that were made, and the files that the build `opened`.
"""

from __future__ import annotations

import json
import os
import re
import runpy
import sys
import time
import zipfile
from contextlib import suppress
from functools import reduce
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from physics.runners.pytest.messages import BuildRequest

_is_a_module = re.compile(r".*\.(so(\.\d+)*|dylib)").fullmatch
_LICENCE = re.compile(rb"""(?m)^license(-files)?\s*=\s*(".*"|'.*'|\[[^]]*\])""")
_ROOTS = ("src", "lib", "python", ".")


def _borrow_setuptools(place: Path, parts: list[str]) -> None:
    """Make the given copy of setuptools importable, if the environment has none of its own.

    `parts` are its folders. They are linked into a folder under `place`, which goes on `sys.path`.
    """
    if parts and not find_spec("setuptools"):
        (place / "fallback").mkdir()
        for part in parts:
            (place / "fallback" / os.path.basename(part)).symlink_to(part)
        sys.path.append(str(place / "fallback"))


def _drop_the_licence(pyproject: Path) -> None:
    """Remove the licence from a pyproject.toml, since older setuptools rejects its newer form."""
    if pyproject.is_file():
        pyproject.write_bytes(_LICENCE.sub(b"", pyproject.read_bytes()))


def _build_in_place(project: Path) -> dict[str, str]:
    """Compile only the extension modules with setuptools. Return their locations by path."""
    started = {path: path.stat().st_mtime_ns for path in project.rglob("*") if path.is_file()}
    setuptools = import_module("setuptools")
    sys.path.insert(0, os.getcwd())
    sys.argv[:] = ["setup.py", "build_ext", "--inplace", "--force"]
    if os.path.exists("setup.py"):
        runpy.run_path("setup.py", run_name="__main__")
    else:
        setuptools.setup()
    made = (p for p in project.rglob("*") if p.is_file() and p.stat().st_mtime_ns != started.get(p))
    found = {str(path.relative_to(project)): str(path) for path in made}
    return {
        p: location
        for p, location in found.items()
        if _is_a_module(p) and "build" not in p.split("/")[:-1]
    }


def _build_wheel(project: Path, request: BuildRequest) -> dict[str, str]:
    """Build a wheel with another backend. Return the locations of its compiled modules by path."""
    sys.path[:0] = map(os.path.abspath, request["backend_path"])
    module, _, attributes = request["backend"].partition(":")
    backend: Any = reduce(getattr, filter(None, attributes.split(".")), import_module(module))
    (out := project.parent / "out").mkdir()
    found = {}
    with zipfile.ZipFile(out / backend.build_wheel(str(out))) as wheel:
        for name in filter(_is_a_module, wheel.namelist()):
            top = name.partition("/")[0]
            root = next((folder for folder in _ROOTS if Path(folder, top).is_dir()), ".")
            found[os.path.normpath(f"{request['root']}{root}/{name}")] = wheel.extract(name, out)
    return found


def _imported(project: Path) -> set[str]:
    """Return the paths of the project's modules that this process has imported."""
    files = (
        Path(getattr(module, "__file__", None) or "/") for module in list(sys.modules.values())
    )
    return {str(file.relative_to(project)) for file in files if file.is_relative_to(project)}


def main(place: Path) -> None:
    """Compile the extension modules that the `BuildRequest` on standard input asks for.

    Write `answer.json` in the folder `place`, with the modules and the files that the build used.
    """
    request: BuildRequest = json.load(sys.stdin)
    here = sys.path.pop(0)
    project = Path(request["project"])
    paths = set(request["paths"])
    for path in request["sources"]:
        if path.endswith(".pyx") and path.startswith(request["root"]):
            if not re.search(r"(^|/)(docs?|examples?|benchmarks?)/", path):
                # Fail if Cython is missing, or setuptools would use C that was generated earlier.
                import_module("Cython")
            os.utime(project / path, (time.time() + 2,) * 2)
    _borrow_setuptools(place, request["fallback_setuptools"])
    _drop_the_licence(Path("pyproject.toml"))
    events = None
    with suppress(OSError, AttributeError):
        events = runpy.run_path(f"{here}/file_events.py")["FileEvents"](str(project), paths)
    if request["backend"].startswith("setuptools.build_meta"):
        modules = _build_in_place(project)
    else:
        modules = _build_wheel(project, request)
    opened = set(events.take()) if events else {"*"}
    opened = paths if "*" in opened else opened & paths
    # A build copies all of the Python, so only the modules that it runs are among its inputs.
    opened = {path for path in opened if not path.endswith(".py")} | (_imported(project) & paths)
    (place / "answer.json").write_text(json.dumps({"modules": modules, "opened": sorted(opened)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
