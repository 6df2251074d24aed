"""A first guess at which of a project's files are its body and which are its tests."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from configparser import Error as BadIni
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from physics.core.bundle import Project
from physics.core.errors import Refusal
from physics.runners import Choice, Listing, anchored
from physics.runners.pytest.builds import reader
from physics.runners.pytest.environments import python_for
from physics.runners.pytest.inprocess.cases import is_for_unittest
from physics.runners.pytest.parts import parts_in
from physics.runners.pytest.settings import OWN_FILES, SHARED_FILES, settings_in
from physics.runners.several import NAME as SEVERAL
from physics.runners.shared.commands import entry_for

_TEST_FILES = ["test_*.py", "*_test.py"]
_SNAPSHOTS = ("__snapshots__", "__inline_snapshot__", "snapshots", "cassettes")
_BUILT = (".py", ".so", ".mo")
_DOCUMENTATION = ("doc", "docs")
_is_for_tests = re.compile(r"(.*[_-])?(unit)?(tests?|specs?|testing)([_-].*)?", re.I).fullmatch
_is_prose = re.compile(r"docs?|(readme|change|history|news|licen[cs]e).*", re.I).fullmatch
_may_hold_tests = re.compile(r"(.*/)?(tests?/.*|[^/]*(test|spec|check)[^/]*)").fullmatch
_imports_pytest = re.compile(rb"(?m)^(import|from) pytest\b").search
_words_in_strings = re.compile(rb"""(?<=["'/])[\w-][\w.-]*(?=["'/])""").findall


def detect(project: Listing, arguments: Sequence[str]) -> Choice | None:
    folder, files, settings = project.folder, project.files, _settings(project.folder)
    if not (settings or project.is_asked or any(path.endswith(".py") for path in files)):
        return None
    patterns = [*settings.get("python_files", _TEST_FILES), "conftest.py"]
    code = [path for path in files if path.endswith(".py")]
    tests = {p for p in code if any(fnmatchcase(os.path.basename(p), each) for each in patterns)}
    others = set() if "python_files" in settings else _for_unittest(folder, {*code} - tests)
    candidates = set(filter(_may_hold_tests, code))
    parts = [] if arguments else parts_in(project, tests | others | candidates, settings)
    for part in parts:
        named = _settings(folder / part).get("python_files", ())
        inside = (path for path in code if path.startswith(part))
        others.update(p for p in inside for its in named if fnmatchcase(os.path.basename(p), its))
    tests |= others
    parts = [part for part in parts if any(path.startswith(part) for path in tests)]
    at_the_top = [path for path in tests if not path.startswith(tuple(parts))]
    folders = _folders_of(tests, code, parts)
    folders += _snapshots_beside(tests, folders, files)
    loose = sorted(path for path in others if not path.startswith(tuple(folders)))
    tests.update(path for path in code if path.startswith(tuple(folders)))
    source = [p for p in code if p not in tests and p.split("/")[0] not in _DOCUMENTATION]
    helpers = [path for path in source if _is_a_helper(folder / path)]
    packages = sorted({path.split("/")[0] + "/" for path in source if "/" in path})

    tops = {path.split("/")[0] + "/" * ("/" in path) for path in files if not path.endswith(".py")}
    tops -= {*folders, *packages, *OWN_FILES, *SHARED_FILES}
    words = [*arguments, *(word for some in settings.values() for word in some)]
    by_tests, by_source = _named(folder, [*tests, *helpers], tops), _named(folder, source, tops)
    by_source |= {top for top in tops if any(_means(word, top) for word in words)}
    data = {top for top in by_tests - by_source if not _is_prose(top.rstrip("/"))}

    own = [part + name for part in ["", *parts] for name in OWN_FILES if part + name in files]
    folders = [path for path in folders if not f"/{path}".endswith("/tests/")]
    places = [*folders, *loose, *helpers, *sorted(data), *own]
    derive = ["tests/", *patterns, *map(anchored, places)]
    shared = [name for name in SHARED_FILES if name in files]
    body = ["*.py", *map(anchored, [*packages, *shared, *sorted((by_tests | by_source) - data)])]
    ignored = [f"--ignore={part.rstrip('/')}" for part in parts]
    runs = [("", ["pytest", *_search_path(folder, settings), *ignored, *arguments])]
    runs = runs * bool(at_the_top or not parts) + [(part, ["pytest"]) for part in parts]
    reads = _built(folder, packages, project.ignored)
    has_tests = bool(tests or settings)
    carrier, chosen = SEVERAL if runs[1:] else "pytest", Project(body, derive, python_for(folder))
    return Choice(carrier, entry_for(runs), chosen, reads, has_tests)


def _for_unittest(folder: Path, code: Iterable[str]) -> set[str]:
    """Return the files in which unittest finds tests. `inprocess/unittests.py` collects them."""
    named, read = (p for p in code if os.path.basename(p).startswith("test")), reader(folder)
    return {path for path in named if is_for_unittest(path, read(path) or b"")}


def _settings(folder: Path) -> dict[str, list[str]]:
    for name in (*OWN_FILES, *SHARED_FILES):
        try:
            with suppress(FileNotFoundError):
                if found := settings_in(name, (folder / name).read_bytes()):
                    return found
        except (ValueError, BadIni) as error:
            raise Refusal(f"{name} cannot be read: {error}.", "Mend it.") from None
    return {}


def _folders_of(tests: set[str], code: Sequence[str], parts: Sequence[str]) -> list[str]:
    """The outermost folders that are named for the tests in them, or that hold no other code."""
    others = [PurePosixPath(p) for p in code if p not in tests]
    mixed = {above for path in others if path.name != "__init__.py" for above in path.parents}
    packages = {above for path in others for above in path.parents}
    packages.update(above for part in parts for above in PurePosixPath(part, "_").parents)
    found = set()
    for test in map(PurePosixPath, tests):
        for above in test.parents[-2::-1] if test.parent.name else ():
            is_named = _is_for_tests(above.name)
            is_plain = above.name in ("test", "tests") or not above.parent.name
            if above not in packages or (is_named and (is_plain or above not in mixed)):
                found.add(f"{above}/")
                break
    return sorted(found)


def _snapshots_beside(tests: set[str], folders: Sequence[str], files: Sequence[str]) -> list[str]:
    """Where plugins keep what tests expect, for the tests that lie among the source."""
    loose = [PurePosixPath(path) for path in tests if not path.startswith(tuple(folders))]
    places = {test.parent / name for test in loose for name in (*_SNAPSHOTS, test.stem)}
    packages = {PurePosixPath(path).parent for path in files if path.endswith("/__init__.py")}
    found = {above for path in files for above in PurePosixPath(path).parents if above in places}
    return sorted(f"{place}/" for place in found - packages)


def _is_a_helper(path: Path) -> bool:
    """A module that is in no package, and that uses pytest."""
    is_loose = path.is_file() and not path.with_name("__init__.py").exists()
    return is_loose and bool(_imports_pytest(path.read_bytes()))


def _named(folder: Path, code: Iterable[str], tops: set[str]) -> set[str]:
    """Those of some files and folders that the code has a string for. None is hidden."""
    paths = (folder / path for path in code if path != "setup.py")
    words = {w for path in paths if path.is_file() for w in _words_in_strings(path.read_bytes())}
    return {top for top in tops if os.fsencode(top.rstrip("/")) in words}


def _means(word: str, top: str) -> bool:
    """Whether an argument or a setting names it, as `--doctest-glob=*.md` names README.md."""
    pattern = word.rpartition("=")[2].strip("'\"").removeprefix("./").split("/")[0]
    return top == pattern if top.startswith(".") else fnmatchcase(top.rstrip("/"), pattern)


def _built(folder: Path, packages: Sequence[str], ignored: Iterable[str]) -> list[str]:
    """What an install leaves in the project, and differs from one machine to the next."""
    metadata = (p for pattern in ("*.egg-info", "*/*.egg-info") for p in folder.glob(pattern))
    inside = tuple(packages)
    modules = (p for p in ignored if p.endswith(_BUILT if p.startswith(inside) else ".so"))
    return sorted([*modules, *(str(path.relative_to(folder)) for path in metadata)])


def _search_path(folder: Path, settings: dict[str, list[str]]) -> list[str]:
    """Arguments that do what the caller's `PYTHONPATH` does for the project's own folders."""
    places = (Path(each).resolve() for each in os.environ.get("PYTHONPATH", "").split(os.pathsep))
    ours = [str(each.relative_to(folder)) for each in places if each.is_relative_to(folder)]
    known = settings.get("pythonpath", [])
    more = [each for each in ours if each not in (".", "src", *known) and (folder / each).is_dir()]
    return ["-o", f"pythonpath={shlex.join([*known, *more])}"] if more else []
