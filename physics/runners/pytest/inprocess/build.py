"""A script that compiles the modules of a copy of the project, with the project's own backend.

It reads its order from standard input, and writes `answer.json` in the folder that it is given.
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
from typing import Any

_is_a_module = re.compile(r".*\.(so(\.\d+)*|dylib)").fullmatch
_LICENCE = re.compile(rb"""(?m)^license(-files)?\s*=\s*(".*"|'.*'|\[[^]]*\])""")
_ROOTS = ("src", "lib", "python", ".")


def _borrow_setuptools(place: Path, parts: list[str]) -> None:
    if parts and not find_spec("setuptools"):
        (place / "spare").mkdir()
        for part in parts:
            (place / "spare" / os.path.basename(part)).symlink_to(part)
        sys.path.append(str(place / "spare"))


def _drop_the_licence(page: Path) -> None:
    """An older setuptools refuses the newer way to name a licence, which no compiler needs."""
    if page.is_file():
        page.write_bytes(_LICENCE.sub(b"", page.read_bytes()))


def _in_place(project: Path) -> dict[str, str]:
    """Build with setuptools, which can compile the modules alone and put each where it belongs."""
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
        p: at for p, at in found.items() if _is_a_module(p) and "build" not in p.split("/")[:-1]
    }


def _from_a_wheel(project: Path, order: Any) -> dict[str, str]:
    sys.path[:0] = map(os.path.abspath, order["backend_path"])
    module, _, inside = order["backend"].partition(":")
    backend: Any = reduce(getattr, filter(None, inside.split(".")), import_module(module))
    (out := project.parent / "out").mkdir()
    found = {}
    with zipfile.ZipFile(out / backend.build_wheel(str(out))) as wheel:
        for name in filter(_is_a_module, wheel.namelist()):
            top = name.partition("/")[0]
            root = next((each for each in _ROOTS if Path(each, top).is_dir()), ".")
            found[os.path.normpath(f"{order['root']}{root}/{name}")] = wheel.extract(name, out)
    return found


def _imported(project: Path) -> set[str]:
    files = (Path(getattr(each, "__file__", None) or "/") for each in list(sys.modules.values()))
    return {str(file.relative_to(project)) for file in files if file.is_relative_to(project)}


def main(place: Path) -> None:
    order, here = json.load(sys.stdin), sys.path.pop(0)
    project, paths = Path(order["project"]), set(order["paths"])
    for path in order["sources"]:
        if path.endswith(".pyx") and path.startswith(order["root"]):
            if not re.search(r"(^|/)(docs?|examples?|benchmarks?)/", path):
                import_module(
                    "Cython"
                )  # Without it, setuptools takes C that was generated earlier.
            os.utime(project / path, (time.time() + 2,) * 2)
    _borrow_setuptools(place, order["spare"])
    _drop_the_licence(Path("pyproject.toml"))
    watch = None
    with suppress(OSError, AttributeError):
        watch = runpy.run_path(f"{here}/opened.py")["Opened"](str(project), paths)
    if order["backend"].startswith("setuptools.build_meta"):
        modules = _in_place(project)
    else:
        modules = _from_a_wheel(project, order)
    opened = set(watch.take()) if watch else {"*"}
    opened = paths if "*" in opened else opened & paths
    # A build copies all of the Python, so only the modules that it runs are among its inputs.
    opened = {path for path in opened if not path.endswith(".py")} | (_imported(project) & paths)
    (place / "answer.json").write_text(json.dumps({"modules": modules, "opened": sorted(opened)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
