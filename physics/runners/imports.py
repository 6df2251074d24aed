"""Which files of code the tests load, by the imports that always run. Nothing is executed.

This decides whether an untracked file may be stored, so it errs towards saying no.
"""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import PurePosixPath

_SCRIPTS = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
CODE = (".py", ".go", ".rs", *_SCRIPTS)

is_named_a_test = re.compile(
    r"(.*/)?(test_[^/]*\.py|[^/]*_test\.(py|go)|tests\.py"
    r"|([^/]*[._-](test|spec)|test-[^/]*|test|__tests__/[^/]*)\.[cm]?[jt]sx?|tests/[^/]*\.rs)"
).fullmatch
_is_loaded_unasked = re.compile(
    r"(.*/)?(conftest\.py|(lib|main|build)\.rs|(vitest|vite|jest)\.config\.\w+)"
).fullmatch
_python_imports = re.compile(
    r"(?m)^(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*|[^#\n]*)"
).findall
_script_imports = re.compile(
    r"""(?m)^(?:(?:import|export)\b[^;'"(]*|(?:const|let|var)\b[^;'"(]*\brequire\(|require\()"""
    r"""["']([^"'\n]+)"""
).findall
_rust_modules = re.compile(r"(?m)^[ \t]*(?:#\[.*\]\s*)*(?:pub\S*\s+)?mod\s+(\w+)\s*;").findall
_go_imports = re.compile(r'(?m)^(?:import\s+|\t)(?:[\w.]+ )?"([^"\n]+)"$').findall


def loaded_by_tests(paths: Collection[str], read: Callable[[str], bytes]) -> set[str]:
    code = {path for path in paths if path.endswith(CODE)}
    by_folder: dict[str, list[str]] = {}
    for path in code:
        by_folder.setdefault(os.path.dirname(path), []).append(path)
    found = {path for path in code if is_named_a_test(path) or _is_loaded_unasked(path)}
    waiting = list(found)
    while waiting:
        text = read(path := waiting.pop()).decode(errors="replace")
        new = code.intersection(_imported(path, text, by_folder)) - found
        found |= new
        waiting += new
    return found


def _imported(path: str, text: str, by_folder: Mapping[str, list[str]]) -> Iterator[str]:
    """Yield each path that an import may mean, whether or not there is such a file."""
    above = [str(folder) for folder in PurePosixPath(path).parents]
    here, stem = above[0], PurePosixPath(path).stem
    if path.endswith(".py"):
        roots = [f"{folder}/{inside}" for folder in above for inside in (".", "src", "lib")]
        places = [f"{here}/__init__.py", *_python_files(text, above, roots)]
    elif path.endswith(".rs"):
        stems = (f"{at}/{name}" for name in _rust_modules(text) for at in (here, f"{here}/{stem}"))
        places = [each + ending for each in stems for ending in (".rs", "/mod.rs")]
    elif path.endswith(".go"):
        packages = [f"/{name}" for name in _go_imports(text)]
        folders = [f for f in by_folder if f and any(p.endswith(f"/{f}") for p in packages)]
        files = (file for folder in (os.path.dirname(path), *folders) for file in by_folder[folder])
        places = [file for file in files if file.endswith(".go")]
    else:
        places = list(_script_files(text, above))
    return map(os.path.normpath, places)


def _python_files(text: str, above: list[str], roots: list[str]) -> Iterator[str]:
    for package, names in _python_imports(text):
        dots = len(package) - len(package.lstrip("."))
        for name in re.findall(r"(?:^|[,(])\s*([\w.]+|\*)", names):
            parts = list(filter(None, f"{package}.{name}".split(".")))
            for root in above[dots - 1 : dots] if dots else roots:
                for end in range(1, len(parts) + 1):
                    module = "/".join([root, *parts[:end]])
                    yield from (f"{module}.py", f"{module}/__init__.py")


def _script_files(text: str, above: list[str]) -> Iterator[str]:
    for name in _script_imports(text):
        bare = re.sub(r"\.[cm]?[jt]sx?$", "", name)
        stems = [f"{above[0]}/{bare}"] if name.startswith(".") else []
        if name.startswith(("@/", "~/")):  # these aliases usually stand for `src/`
            stems = [f"{folder}/src/{bare[2:]}" for folder in above]
        yield from (
            s + part + ending for s in stems for part in ("", "/index") for ending in _SCRIPTS
        )
