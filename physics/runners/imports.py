"""Finds the source files that tests load, by reading the imports that always run.

Nothing is executed. The answer decides whether an untracked file may be stored, so in case of
uncertainty a file counts as not loaded.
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
_is_loaded_implicitly = re.compile(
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


_TEST_PATTERNS = {
    (".py",): rb"(?m)^(async )?def test|^class (Test|\w+\(.*Test)",
    (".go",): rb"(?m)^func Test(?!Main\()",
    (".rs",): rb"#\[(\w+::)*test\b",
    _SCRIPTS: rb"(?m)^\s*(await )?(describe|it|test|suite)[.(]|node:test",
}
"""This has the pattern of a test in each language, by the suffixes of the language's files."""


def language_suffixes(path: str) -> tuple[str, ...]:
    """Return the file suffixes of a path's language, or none if the language is unknown."""
    return next((endings for endings in _TEST_PATTERNS if path.endswith(endings)), ())


def has_tests(path: str, text: bytes) -> bool:
    """Return whether a file's text defines tests. A file in an unknown language is assumed to."""
    suffixes = language_suffixes(path)
    return not suffixes or bool(re.search(_TEST_PATTERNS[suffixes], text))


def loaded_by_tests(
    paths: Collection[str], read: Callable[[str], bytes], untracked: Collection[str] = ()
) -> set[str]:
    """Return the test files among `paths`, and all the source files that they import.

    An untracked file counts as a test file only if it defines a test and is in a folder where the
    project keeps tests. The files that a tool loads by name, such as `conftest.py` and `lib.rs`,
    are included too, with their imports.
    """
    tracked = [path for path in paths if path not in untracked and is_named_a_test(path)]
    test_folders = {str(above) for path in tracked for above in PurePosixPath(path).parents[:-1]}
    test_folders |= {os.path.dirname(path) for path in tracked}

    def is_a_test(path: str) -> bool:
        """Return whether a file that is named like a test file counts as one."""
        if path not in untracked:
            return True
        places = {os.path.dirname(path), *map(str, PurePosixPath(path).parents[:-1])}
        return has_tests(path, read(path)) and not (tracked and test_folders.isdisjoint(places))

    roots = {p for p in paths if (is_named_a_test(p) and is_a_test(p)) or _is_loaded_implicitly(p)}
    return loaded_by(roots, paths, read)


def loaded_by(
    roots: Collection[str], paths: Collection[str], read: Callable[[str], bytes]
) -> set[str]:
    """Return the source files among `roots`, and all that they import, directly or not."""
    code = {path for path in paths if path.endswith(CODE)}
    by_folder: dict[str, list[str]] = {}
    for path in code:
        by_folder.setdefault(os.path.dirname(path), []).append(path)
    found = code.intersection(roots)
    waiting = list(found)
    while waiting:
        path = waiting.pop()
        text = read(path).decode(errors="replace")
        new = code.intersection(_import_candidates(path, text, by_folder)) - found
        found |= new
        waiting += new
    return found


def _import_candidates(path: str, text: str, by_folder: Mapping[str, list[str]]) -> Iterator[str]:
    """Yield each path that a file's imports may refer to, whether or not that path exists."""
    above = [str(folder) for folder in PurePosixPath(path).parents]
    here, stem = above[0], PurePosixPath(path).stem
    if path.endswith(".py"):
        roots = [f"{folder}/{inside}" for folder in above for inside in (".", "src", "lib")]
        places = [f"{here}/__init__.py", *_python_candidates(text, above, roots)]
    elif path.endswith(".rs"):
        stems = (f"{at}/{name}" for name in _rust_modules(text) for at in (here, f"{here}/{stem}"))
        places = [base + ending for base in stems for ending in (".rs", "/mod.rs")]
    elif path.endswith(".go"):
        packages = [f"/{name}" for name in _go_imports(text)]
        folders = [f for f in by_folder if f and any(p.endswith(f"/{f}") for p in packages)]
        files = (file for folder in (os.path.dirname(path), *folders) for file in by_folder[folder])
        places = [file for file in files if file.endswith(".go")]
    else:
        places = list(_script_candidates(text, above))
    return map(os.path.normpath, places)


def _python_candidates(text: str, above: list[str], roots: list[str]) -> Iterator[str]:
    """Yield each path that the top-level imports of a Python module may refer to."""
    for package, names in _python_imports(text):
        dots = len(package) - len(package.lstrip("."))
        for name in re.findall(r"(?:^|[,(])\s*([\w.]+|\*)", names):
            parts = list(filter(None, f"{package}.{name}".split(".")))
            for root in above[dots - 1 : dots] if dots else roots:
                for end in range(1, len(parts) + 1):
                    module = "/".join([root, *parts[:end]])
                    yield from (f"{module}.py", f"{module}/__init__.py")


def _script_candidates(text: str, above: list[str]) -> Iterator[str]:
    """Yield each path that the imports of a JavaScript or TypeScript module may refer to."""
    for name in _script_imports(text):
        bare = re.sub(r"\.[cm]?[jt]sx?$", "", name)
        stems = [f"{above[0]}/{bare}"] if name.startswith(".") else []
        if name.startswith(("@/", "~/")):  # These aliases usually stand for `src/`.
            stems = [f"{folder}/src/{bare[2:]}" for folder in above]
        yield from (
            s + part + ending for s in stems for part in ("", "/index") for ending in _SCRIPTS
        )
