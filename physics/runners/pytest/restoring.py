"""What earlier tests need of the source as it was: tests that lie in it, and what steers pytest."""

import ast
import re
from collections.abc import Collection, Iterator
from configparser import Error as BadIni
from contextlib import suppress
from pathlib import PurePosixPath
from typing import TypeAlias

from physics.core.test_results import function_of
from physics.runners.imports import CODE
from physics.runners.pytest.inprocess.cases import is_for_unittest
from physics.runners.pytest.manifests import is_compiled
from physics.runners.pytest.settings import OWN_FILES, SHARED_FILES, settings_in
from physics.runners.pytest.splicing import Splice, over, spliced, start_of, text_of
from physics.runners.pytest.statements import Function, parsed
from physics.runners.versions import Read, Restored

Documented: TypeAlias = ast.Module | ast.ClassDef | Function

_FOR_PYTHON = {"sitecustomize", "usercustomize"}
_is_a_snapshot = re.compile(r"(.*[/.])?(test_[^/]*|[^/]*_test)[/.].*").fullmatch
"""Plugins name these after a test or its file. Some lie among the source."""
_is_for_tests = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test)\.py").fullmatch


class Restoring:
    def __init__(self, changed: Collection[str], then: Read, now: Read) -> None:
        self._changed, self._then, self._now = changed, then, now
        self._splices: dict[str, list[Splice]] = {}
        self._restored = Restored({}, {})

    def for_tests(self, names: Collection[str]) -> Restored:
        paths = {name.partition("::")[0] for name in names}
        above = {folder for path in paths for folder in PurePosixPath(path).parents}
        for name in dict.fromkeys(map(function_of, names)):
            if name.partition("::")[0] in self._changed:
                self._put_back(name)
        files = self._restored.files
        for path, splices in self._splices.items():
            files.setdefault(path, spliced(self._now(path) or b"", splices))
        files.update({p: self._then(p) for p in self._changed if self._steers(p, above)})
        return self._restored

    def _steers(self, path: str, above: Collection[PurePosixPath]) -> bool:
        """Whether it is read for where it lies, though neither source nor tests ask for it."""
        place, is_new = PurePosixPath(path), self._then(path) is None
        if place.name == "__init__.py" and place.parent in above:
            return is_new
        if _is_a_snapshot(path) and not (is_new or is_compiled(path) or path.endswith(CODE)):
            return True
        if place.name in (*OWN_FILES, *SHARED_FILES):
            is_read = place.parent in above and "/" in path  # for those at the top, there is `-c`
            is_alike = settings_of(path, self._then) == settings_of(path, self._now)
            return is_read and (is_new or not is_alike)
        return place.name == "conftest.py" or (is_new and _module_of(path)[-1] in _FOR_PYTHON)

    def _put_back(self, name: str) -> None:
        path, _, inside = name.partition("::")
        is_for_tests = _is_for_tests(path) or is_for_unittest(path, self._then(path) or b"")
        if is_for_tests or not path.endswith(".py"):
            self._restored.files[path] = self._then(path)
        elif old := parsed(self._then(path) or b""):
            parts = _module_of(path)
            for start in range(len(parts)):
                if f"{inside}.".startswith((module := ".".join(parts[start:])) + "."):
                    return self._put_doctest(name, old, inside.removeprefix(module), parts[start])
            self._put_definition(path, old, inside.partition("::")[0])
        return None

    def _put_definition(self, path: str, old: ast.Module, name: str) -> None:
        """An earlier test takes the place of today's, or else it comes at the end of the file."""
        if not (tree := self._tree(path)):
            return
        was, now = ([n for n in its.body if getattr(n, "name", "") == name] for its in (old, tree))
        if was:
            text = text_of(was[-1:], self._then(path) or b"")
            end = (self._now(path) or b"").count(b"\n") + 2, 0
            splice = over(now[-1:], text) if now else Splice(end, end, f"\n{text}\n")
            self._splices.setdefault(path, []).append(splice)

    def _put_doctest(self, name: str, old: ast.Module, owner: str, package: str) -> None:
        """It follows its function or class to another module, where pytest gives it a new name."""
        path = name.partition("::")[0]
        if not (was := dict(_documented(old)).get(owner)):
            return
        text = ast.get_docstring(was, clean=False) or ""
        homes = [path] if owner in _owners(self._now(path)) else self._new_homes(path, owner, text)
        if not (homes and (tree := self._tree(homes[0]))):
            return
        node = dict(_documented(tree))[owner]
        written = text_of(was.body[:1], self._then(path) or b"") if text else '""'
        self._splices.setdefault(homes[0], []).append(_documenting(node, written))
        if homes[0] != path:
            parts = _module_of(homes[0])
            module = ".".join(parts[parts.index(package) if package in parts else -1 :])
            self._restored.places[name] = f"{homes[0]}::{module}{owner}", 0

    def _new_homes(self, path: str, owner: str, text: str) -> list[str]:
        """The modules that have gained a definition of this name, the likeliest first."""
        ranks = {}
        for other in (each for each in self._changed if each.endswith(".py")):
            node = _owners(self._now(other)).get(owner)
            if node and owner not in _owners(self._then(other)):
                is_same = ast.get_docstring(node, clean=False) == text
                is_namesake = _module_of(other)[-1] == _module_of(path)[-1]
                if owner or is_same or is_namesake:
                    ranks[other] = not is_same, not is_namesake, other
        return sorted(ranks, key=ranks.__getitem__)

    def _tree(self, path: str) -> ast.Module | None:
        file = self._now(path)
        return parsed(file) if file else None


def _documenting(node: Documented, docstring: str) -> Splice:
    if ast.get_docstring(node) is not None:
        return over(node.body[:1], docstring)
    start = start_of(node.body[0]) if node.body else (1, 0)
    is_simple = node.body and not hasattr(node.body[0], "body")
    return Splice(start, start, docstring + ("; " if is_simple else "\n" + " " * start[1]))


def settings_of(path: str, read: Read) -> dict[str, list[str]] | None:
    with suppress(ValueError, BadIni):
        return settings_in(path, read(path) or b"")
    return None


def _module_of(path: str) -> list[str]:
    return path.removesuffix(".py").removesuffix("/__init__").split("/")


def _owners(file: bytes | None) -> dict[str, Documented]:
    tree = None if file is None else parsed(file)
    return dict(_documented(tree)) if tree else {}


def _documented(node: ast.AST, name: str = "") -> Iterator[tuple[str, Documented]]:
    """All that can have a docstring, by what follows the module's name in a doctest's."""
    if isinstance(node, ast.ClassDef | Function):
        name += f".{node.name}"
    if isinstance(node, Documented):
        is_an_accessor = any(  # a property's docstring is its getter's
            getattr(each, "attr", "") in ("setter", "deleter")
            for each in getattr(node, "decorator_list", ())
        )
        if not is_an_accessor:
            yield name, node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _documented(child, name)
