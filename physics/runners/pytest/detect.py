"""A first guess at which of a project's files are its body and which are its tests."""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from configparser import Error as BadIni
from contextlib import suppress
from fnmatch import fnmatchcase
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

from physics.data.bundle import Project
from physics.data.errors import Refusal
from physics.runners import Choice, Listing, anchored
from physics.runners.pytest.settings import OWN_FILES, SHARED_FILES, settings_in

_TEST_FILES = ["test_*.py", "*_test.py"]
_ENVIRONMENTS = (".venv", "venv", "env", ".env")
_DOCUMENTATION = ("doc", "docs")
_is_for_tests = re.compile(r"(.*[_-])?(unit)?(tests?|specs?|testing)([_-].*)?", re.I).fullmatch
_is_prose = re.compile(r"docs?|(readme|change|history|news|licen[cs]e).*", re.I).fullmatch
_imports_pytest = re.compile(rb"(?m)^(import|from) pytest\b").search
_words_in_strings = re.compile(rb"""(?<=["'/])[\w-][\w.-]*(?=["'/])""").findall


def detect(project: Listing, arguments: Sequence[str]) -> Choice | None:
    folder, files, settings = project.folder, project.files, _settings(project.folder)
    if not (settings or arguments or any(path.endswith(".py") for path in files)):
        return None
    patterns = [*settings.get("python_files", _TEST_FILES), "conftest.py"]
    code = [path for path in files if path.endswith(".py")]
    tests = {p for p in code if any(fnmatchcase(os.path.basename(p), each) for each in patterns)}
    folders = _folders_of(tests, code)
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

    own = [name for name in OWN_FILES if name in files]
    folders = [path for path in folders if not f"/{path}".endswith("/tests/")]
    derive = ["tests/", *patterns, *map(anchored, [*folders, *helpers, *sorted(data), *own])]
    shared = [name for name in SHARED_FILES if name in files]
    body = ["*.py", *map(anchored, [*packages, *shared, *sorted((by_tests | by_source) - data)])]
    chosen, reads = (
        Project(body, derive, _python(folder)),
        _built(folder, packages, project.ignored),
    )
    return Choice("pytest", shlex.join(["pytest", *arguments]), chosen, reads)


def _settings(folder: Path) -> dict[str, list[str]]:
    for name in (*OWN_FILES, *SHARED_FILES):
        try:
            with suppress(FileNotFoundError):
                if found := settings_in(name, (folder / name).read_bytes()):
                    return found
        except (ValueError, BadIni) as error:
            raise Refusal(f"{name} cannot be read: {error}.", "Mend it.") from None
    return {}


def _folders_of(tests: set[str], code: Sequence[str]) -> list[str]:
    """The outermost folders that are named for the tests in them, or that hold no other code."""
    others = [PurePosixPath(p) for p in code if p not in tests]
    mixed = {above for path in others if path.name != "__init__.py" for above in path.parents}
    packages = {above for path in others for above in path.parents}
    found = set()
    for test in map(PurePosixPath, tests):
        for above in test.parents[-2::-1] if test.parent.name else ():
            is_named = _is_for_tests(above.name)
            is_plain = above.name in ("test", "tests") or not above.parent.name
            if above not in packages or (is_named and (is_plain or above not in mixed)):
                found.add(f"{above}/")
                break
    return sorted(found)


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
    return not top.startswith(".") and fnmatchcase(top.rstrip("/"), pattern)


def _built(folder: Path, packages: Sequence[str], ignored: Iterable[str]) -> list[str]:
    """What an install leaves in the project, and differs from one machine to the next."""
    metadata = (p for pattern in ("*.egg-info", "*/*.egg-info") for p in folder.glob(pattern))
    modules = (p for p in ignored if p.startswith(tuple(packages)) and p.endswith((".py", ".so")))
    return sorted([*modules, *(str(path.relative_to(folder)) for path in metadata)])


def _python(folder: Path) -> str:
    for name in _ENVIRONMENTS:
        if (folder / name / "bin/python").exists():
            return f"{name}/bin/python"
    active = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX") or sys.prefix
    is_ours = os.path.realpath(active) == os.path.realpath(sys.prefix)
    theirs = any(Path(active).glob("lib/python*/site-packages/pytest"))
    return "" if find_spec("pytest") and (is_ours or not theirs) else "python3"
